"""The public edition: what `Disclosure` allows of the results, rounded, and a word on what it does not.

Withholding small cells is not enough, because totals and exact rates give them back. So every count
that stays is rounded to a multiple of 20, every other number is coarsened, and whatever a plugin did
not declare is dropped.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..model.arrays import Bools
from ..model.cases import Cases, Labels
from .behind import Behind, ruling_on
from .cells import repeated_subjects
from .columns import Column, Kind, label, number
from .disclosure import SMALL_COUNT, Ruling
from .figures import Axis, Figure, Layer, Panel, group_key
from .formatting import COUNT_STEP
from .identifiers import guarded, maker_ids, without_own_levels
from .record import Results
from .rounding import NAMES, coarse_axis, coarse_columns, coarse_layer, thinned
from .rulings import Disclosure
from .sections import Finding, Section, Table

_UNNAMED = "(unnamed "
_WHOLE = Behind.stack([]).all()
_WHY = "could tell of a single [maker], or of a few [cases]."


def public_cases(cases: Cases) -> Cases:
    """The cases that components see: a level that could be a maker's name has a number in its place."""
    numbers: dict[str, int] = {}
    return without_own_levels(
        cases, lambda name: f"{_UNNAMED}{numbers.setdefault(name, len(numbers) + 1)})", public=True
    )


def public_edition(
    results: Results,
    cases: Cases | None = None,
    secret: frozenset[float] = frozenset(),
    ids: Iterable[str] = (),
) -> Results:
    """What may be published. A report of saved audits has no cases, but their `secret` counts and `ids`."""
    redactor = _Redactor(cases, Disclosure(cases, secret))
    sections = list(filter(None, map(redactor.section, results.sections)))
    return guarded(replace(results.without_names(), sections=sections), maker_ids(results, cases).union(ids))


class _Redactor:
    def __init__(self, cases: Cases | None, rule: Disclosure) -> None:
        self._rule, self._rows_a_case = rule, 1.0
        self._groups: dict[str, bool] = {}
        self._levels: dict[str, list[Behind]] = {}
        """By each way of writing a level of a column, its cases."""
        self._whole = rule.of_whole()
        if cases is None:
            return
        if (subjects := repeated_subjects(cases)) is not None:
            self._rows_a_case = len(cases) / len(subjects)
        # What is asked first is withheld last, so the groups come before all that cuts across them.
        for name, groups in cases.groups.items():
            allowed = ruling_on(Behind(cases, by=groups), rule).allowed
            self._groups |= {group_key(name, g): bool(a) for g, a in zip(groups.names, allowed, strict=True)}
        others: list[tuple[str, Labels | None]] = [
            ("", by) for by in (cases.period, cases.within, cases.modality)
        ]
        for name, labels in (*cases.groups.items(), *cases.protected.items(), *others):
            if labels is not None:
                each = Behind(cases, by=labels)
                for code, level in enumerate(labels.names):
                    for written in (level, group_key(name, level), f"{name}={level}"):
                        self._levels.setdefault(written, []).append(each[code])
        for labels in cases.protected.values():
            ruling_on(Behind(cases, by=labels), rule)

    def section(self, section: Section) -> Section | None:
        """None if it is about single makers and nothing else."""
        findings = [(finding, self._finding(finding)) for finding in section.findings]
        figures = [(figure, self._figure(figure)) for figure in section.figures if figure.scope == "audit"]
        tables = [
            (table, self._table(table))
            for table in section.tables
            if not table.may_name_makers and all(c.kind is not Kind.MAKER for c in table.columns.values())
        ]
        said = [
            left or Finding(f"The answer is withheld, since it {_WHY}", question=whole.question)
            for whole, left in findings
            if left or whole.question
        ]
        said += self._withheld_groups(whole for whole, _ in tables)
        lost = [left is None for whole, left in findings if not whole.question]
        lost += [left is None for _, left in figures]
        lost += [left is None or not left.shown for whole, left in tables if whole.shown and whole.overview]
        if any(lost):
            said.append(Finding(f"Some results here are withheld, since they {_WHY}"))
        has_numbers = re.search(r"\d", section.reason)
        left = replace(
            section,
            reason="The reason is given in the internal edition." if has_numbers else section.reason,
            findings=said,
            figures=[figure for _, figure in figures if figure is not None],
            tables=[table for _, table in tables if table is not None],
        )
        only_assumes = section.assumptions and not (section.figures or section.tables)
        return left if said or left.figures or left.tables or left.reason or only_assumes else None

    def _withheld_groups(self, tables: Iterable[Table]) -> list[Finding]:
        listed = (table for table in tables if table.scope == "group" and table.shown and table.overview)
        keys = [
            key for key in dict.fromkeys(k for t in listed for k in t.owners()) if not self._groups.get(key)
        ]
        named = sorted(key for key in keys if _UNNAMED not in key)
        sentence = (
            "{groups:group is|groups are} withheld"
            + " ({named})" * bool(named)
            + f". A group is withheld if it has {SMALL_COUNT} [makers] or fewer, if one or two of them have "
            "most of its [cases], or if subtracting it from other figures would leave such a group."
            + " One that could point to a [maker] is not named."
            * (len(named) < len(keys))
        )
        values = {"groups": number(len(keys)), "named": label("; ".join(named))}
        return [Finding(sentence, values)] if keys else []

    def _ask(self, behind: Behind, length: int) -> Ruling:
        ruling = ruling_on(behind, self._rule)
        if (sets := len(ruling.allowed)) not in (1, length):
            raise ValueError(f"`behind` has {sets} sets for {length} rows. Index it, or use .all().")
        return ruling & Ruling.of(np.ones(length))

    def _ask_names(self, names: Iterable[str]) -> Ruling:
        """Where nothing was declared, a figure is taken to rest on the levels that stand beside it."""
        names = list(names)
        each = Behind.stack([Behind.stack(self._levels.get(name, [])).all() for name in names])
        return self._ask(each, len(names)) & Ruling.of([_UNNAMED not in name for name in names])

    def _ask_rows(self, columns: dict[str, Column], behind: Behind | None, length: int) -> Ruling:
        ruling = self._ask(behind or _WHOLE, length)
        for column in columns.values():
            if behind is None and column.kind in NAMES:
                ruling &= self._ask_names([*column.values.categories, ""]).take(column.values.codes)
        return ruling

    def _declared(self, item: Finding | Figure | Table) -> bool:
        return item.behind is not None if item.support is None else not self._whole.hides(item.support)[0]

    def _coarse(self, columns: dict[str, Column], rows: Ruling) -> dict[str, Column]:
        own = {name: self._ask(c.behind, len(c)) if c.behind else rows for name, c in columns.items()}
        return coarse_columns(columns, own)

    def _finding(self, finding: Finding) -> Finding | None:
        values, behind = finding.values, finding.behind and finding.behind.all()
        if not self._declared(finding) or any(value.kind in (None, Kind.MAKER) for value in values.values()):
            return None
        if not (ruling := self._ask_rows(values, behind, 1)).allowed[0]:
            return None
        coarse = self._coarse(values, ruling)
        for name, value in values.items():
            # A sentence gives a missing count as "10 or fewer", which must be true.
            is_small = value.kind is Kind.COUNT and abs(value.values[0]) <= SMALL_COUNT
            if pd.isna(coarse[name].values[0]) and not is_small and not _is_range(coarse[name]):
                return None
        return replace(finding, values=coarse, support=None, behind=None, internal="")

    def _figure(self, figure: Figure) -> Figure | None:
        if not self._declared(figure) or (figure.behind and not self._ask(figure.behind.all(), 1).allowed[0]):
            return None
        panels = [self._panel(panel, figure) for panel in figure.panels]
        if not all(any(layer.mark != "rule" for layer in panel.layers) for panel, _ in panels):
            return None
        note = f" Some marks are withheld, since they {_WHY}" * any(cut for _, cut in panels)
        drawn = [panel for panel, _ in panels]
        return replace(figure, caption=figure.caption + note, panels=drawn, support=None, behind=None)

    def _panel(self, panel: Panel, figure: Figure) -> tuple[Panel, bool]:
        """What is left of it, and whether any mark with no owner was withheld."""
        layers, cut, axes = [], False, {"x": panel.x, "y": panel.y}
        for layer in (layer for layer in panel.layers if layer.owners is None):
            if layer.behind is not None:
                allowed = self._ask(layer.behind, len(layer)).allowed
            else:
                names = [panel.title, layer.label]
                allowed = np.full(len(layer), self._ask_names(names).allowed.all())
                for name, axis in axes.items():
                    if axis.categories and layer.mark != "rule":
                        allowed &= self._ask_names(axis.categories).allowed[getattr(layer, name).astype(int)]
            left = thinned(layer.take(allowed), panel, figure.support, self._rows_a_case)
            cut |= not allowed.all() or (len(layer) > 0 and not len(left))
            if len(left):
                layers.append(replace(coarse_layer(left, panel), groups=None))
        for name, axis in axes.items():
            if axis.categories and cut:
                axes[name], layers = _without_empty_places(axis, name, layers)
        x, y = map(coarse_axis, axes.values())
        return replace(panel, x=x, y=y, layers=layers), cut

    def _table(self, table: Table) -> Table | None:
        counted = table.support is None and any(c.kind is Kind.COUNT for c in table.columns.values())
        declared = {
            name: column
            for name, column in table.columns.items()
            if column.kind is not None and (column.kind is not Kind.TEXT or self._declared(table))
        }
        keys = {"grouping", "group"} if table.scope == "group" else set()
        if not (counted or self._declared(table)) or not declared or not declared.keys() >= keys:
            return None
        rows = self._ask_rows(declared, table.behind, len(table))
        listed = np.ones(len(table), bool)
        if table.scope == "group":
            listed = np.array([self._groups.get(key, False) for key in table.owners()], dtype=bool)
        if table.behind is None:
            rows &= Ruling.of(self._allows_undeclared(table))
            if (makers := declared.get("makers")) and makers.kind is Kind.COUNT and table.scope != "group":
                rows &= Ruling.of(_enough_makers(makers.values))
                declared["makers"] = replace(makers, behind=makers.behind or _WHOLE)
        if not listed.any():
            return None
        columns = {name: column.take(listed) for name, column in self._coarse(declared, rows).items()}
        if table.exported:
            note = f"counts are rounded to the nearest {COUNT_STEP}; a blank may be withheld"
            columns["public_edition"] = label([note] * int(listed.sum()), shown=False)
        numbers = [column.values for column in columns.values() if column.shown and not column.is_text]
        ends = [column.lower for column in columns.values() if column.shown and column.lower is not None]
        prose = [column.values.codes for column in columns.values() if column.kind is Kind.TEXT]
        empty = np.isnan([*numbers, *ends]).all() if numbers else prose and (np.array(prose) < 0).all()
        shown = table.shown and not empty
        return replace(table, columns=columns, sentences=(), support=None, behind=None, shown=shown)

    def _allows_undeclared(self, table: Table) -> Bools:
        """With no word on whose cases a row has, nothing shows that a part of a group is safe."""
        allowed = np.ones(len(table), bool)
        if table.scope == "group":
            own = {*self._groups, *table.columns["group"].values.categories}
            for name, column in table.columns.items():
                if column.kind is Kind.LABEL and name != "grouping":
                    parts = [level for level in column.values.categories if level in self._levels]
                    allowed &= ~column.values.isin(set(parts) - own)
        return allowed


def _enough_makers(makers: Any) -> Bools:
    """Rows that count their makers. The total less the others would give a small one, so one more goes."""
    enough = np.asarray(makers > SMALL_COUNT)
    if 0 < np.nansum(makers[~enough]) <= SMALL_COUNT:
        enough[np.where(enough, makers, np.inf).argmin()] = False
    return enough


def _is_range(column: Column) -> bool:
    return column.lower is not None and not np.isnan(column.lower[0])


def _without_empty_places(axis: Axis, along: str, layers: list[Layer]) -> tuple[Axis, list[Layer]]:
    """A withheld mark's place in an order would tell of its value."""
    places: list[Any] = [getattr(layer, along) for layer in layers if layer.mark != "rule"]
    kept = np.unique(np.concatenate([[], *places])).astype(int)
    moved: Any = [
        {} if la.mark == "rule" else {along: kept.searchsorted(getattr(la, along))} for la in layers
    ]
    layers = [replace(layer, **change) for layer, change in zip(layers, moved, strict=True)]
    return replace(axis, categories=tuple(axis.categories[place] for place in kept)), layers
