"""The public edition: nothing about a single maker, and no small count shown or derivable.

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

from ..arrays import Bools, Floats, Ints
from ..cases import Cases, Labels
from ..errors import InputError
from .columns import Column, Kind
from .figures import Figure, Layer, group_key
from .formatting import SMALL_COUNT
from .record import Results
from .sections import Finding, Section, Table

COUNT_STEP = 20
FEWEST_MAKERS = 3
"""With fewer, a pooled figure tells one maker about the other."""
_NAMES = (Kind.LABEL, Kind.GROUP)
_WHOLE_NUMBER = r"(?<![\w.])\d+(?!\w|\.\d|%)"
"""In prose, it may be a count, which cannot be rounded there."""


def check_publishable(cases: Cases) -> None:
    """Refuse cases whose pooled figures, overall, by group or by category, would be a single maker's."""
    if len(cases.groups) > 1:
        raise InputError(
            "A public edition takes one --group column. With two, a group less those inside it, such as a "
            "region less its larger hospitals, can be a single maker."
        )
    if (maker := cases.maker) is None:
        return
    if len(maker) < FEWEST_MAKERS:
        raise InputError(
            f"A public edition needs at least {FEWEST_MAKERS} makers: with {len(maker)}, "
            "every figure would be about a single maker."
        )
    for attribute, labels in cases.protected.items():
        published = np.bincount(labels.codes, minlength=len(labels)) > SMALL_COUNT
        lone = published & (makers_behind(labels.codes, len(labels), maker) < FEWEST_MAKERS)
        if lone.any():
            raise InputError(
                f"Fewer than {FEWEST_MAKERS} makers have cases whose {attribute} is "
                f"{labels.names[lone][0]!r}, so a public edition would give their own figures. Merge that "
                "category with another."
            )


def makers_behind(level: Ints, levels: int, maker: Labels) -> Ints:
    """How many makers have a case in each level."""
    pairs = pd.unique(level.astype(np.int64) * len(maker) + maker.codes)
    return np.bincount(pairs // len(maker), minlength=levels)


def public_edition(results: Results) -> Results:
    """What of these results may be published."""
    small = _small_groups(table for _, table in results.tables())
    sections = [(section, _section(section, small)) for section in results.sections]
    kept = [
        left
        for whole, left in sections
        if _has_content(left) or (left.assumptions and not _has_content(whole))
    ]
    return replace(results.without_names(), sections=kept)


def _has_content(section: Section) -> bool:
    return bool(section.findings or section.figures or section.tables or section.reason)


def _supported(item: Finding | Figure | Table) -> bool:
    return item.support is not None and item.support > SMALL_COUNT


def _section(section: Section, small_groups: set[str]) -> Section:
    has_numbers = re.search(r"\d", section.reason)
    return replace(
        section,
        reason="The reason is given in the internal edition." if has_numbers else section.reason,
        findings=list(filter(None, map(_finding, section.findings))),
        figures=list(filter(None, map(_figure, section.figures))),
        tables=[t for table in section.tables if (t := _table(table, small_groups)) is not None],
    )


def _finding(finding: Finding) -> Finding | None:
    if not _supported(finding) or any(v.kind in (None, Kind.MAKER) for v in finding.values.values()):
        return None
    values = _coarse_columns(finding.values, np.zeros(1, dtype=bool))
    lost = (v.kind is not Kind.COUNT and pd.isna(v.values[0]) for v in values.values())
    text = " ".join(said for said in re.split(r"(?<=\.) ", finding.text) if "dossier" not in said)
    return None if any(lost) or not text else replace(finding, text=text, values=values, support=None)


def _figure(figure: Figure) -> Figure | None:
    if figure.scope != "audit" or not _supported(figure):
        return None
    panels = [
        replace(panel, layers=[_layer(layer) for layer in panel.layers if layer.owners is None])
        for panel in figure.panels
    ]
    return replace(figure, panels=panels, support=None) if all(panel.layers for panel in panels) else None


def _layer(layer: Layer) -> Layer:
    numbers = {name: _digits(getattr(layer, name), 2) for name in ("x", "y", "lower", "upper", "shade")}
    worded = layer.text is not None and not layer.text.categories.str.contains(r"\d").any()
    return replace(layer, text=layer.text if worded else None, **numbers)


def _table(table: Table, small_groups: set[str]) -> Table | None:
    kinds = {column.kind for column in table.columns.values()}
    counted = table.support is None and Kind.COUNT in kinds
    if Kind.MAKER in kinds or not (counted or _supported(table)):
        return None
    declared = {
        name: column
        for name, column in table.columns.items()
        if column.kind is not None and (column.kind is not Kind.TEXT or _supported(table))
    }
    if table.scope == "group":
        if not declared.keys() >= {"grouping", "group"}:
            return None
        rows = np.array([key not in small_groups for key in table.owners()], dtype=bool)
        declared = {name: column.take(rows) for name, column in declared.items()}
    if not declared or not len(next(iter(declared.values()))):
        return None
    makers = declared.get("makers")
    few = np.zeros(len(next(iter(declared.values()))), dtype=bool)
    if makers is not None and makers.kind is Kind.COUNT:
        few = makers.values <= SMALL_COUNT
    columns = _coarse_columns(declared, few)
    if makers is not None and few.any() and (many := makers.values > SMALL_COUNT).any():
        # The totals less the other rows would give the few makers' own counts, so one more row loses its.
        beside = np.arange(len(few)) == np.where(many, makers.values, np.inf).argmin()
        counts = [name for name, column in columns.items() if column.kind is Kind.COUNT and name != "makers"]
        columns |= {name: _coarse(columns[name], beside) for name in counts}
    numbers = [column.values for column in columns.values() if column.shown and not column.is_text]
    ends = [column.lower for column in columns.values() if column.shown and column.lower is not None]
    blank = bool(numbers) and bool(np.isnan([*numbers, *ends]).all())
    return replace(table, columns=columns, sentences=(), support=None, shown=table.shown and not blank)


def _small_groups(tables: Iterable[Table]) -> set[str]:
    """Groups of few makers, and enough others that the total less the rest is not one maker's."""
    small = set()
    for table in tables:
        if table.scope == "group" and "makers" in table.columns:
            sizes = table.to_frame().groupby(["grouping", "group"], observed=True)["makers"].max()
            for _, groups in sizes.sort_values(kind="stable").groupby(level=0, observed=True):
                hidden = 0
                for key, makers in groups.items():
                    if makers <= SMALL_COUNT or 0 < hidden < FEWEST_MAKERS:
                        small.add(group_key(*key))  # type: ignore[misc]
                        hidden += makers
    return small


def _coarse_columns(columns: dict[str, Column], withheld: Bools) -> dict[str, Column]:
    counts = {name: np.abs(column.values) for name, column in columns.items() if column.kind is Kind.COUNT}

    def basis(column: Column) -> list[Any]:
        return [counts[name] for name in (counts if column.basis is None else column.basis) if name in counts]

    rates = {name: column for name, column in columns.items() if column.kind is Kind.RATE and basis(column)}
    telling = {name: _implies_small_count(column.values, basis(column)) for name, column in rates.items()}
    # The other measures of a row, such as a ratio, would give a withheld rate back.
    given_back = [tells & (rates[name].values % 1 > 0) for name, tells in telling.items()]

    def hidden(name: str, column: Column) -> Bools:
        small = [(behind > 0) & (behind <= SMALL_COUNT) for behind in basis(column)]
        if column.kind is Kind.COUNT:
            own = withheld | (counts[name] <= SMALL_COUNT)
            return np.asarray(np.logical_or.reduce([own, *(small if column.basis else [])]))
        if column.kind is Kind.TEXT:
            numbered = column.values.categories.map(lambda said: bool(re.search(_WHOLE_NUMBER, said)))
            small.append(np.isin(column.values.codes, np.flatnonzero(numbered)))
        reasons = [withheld, telling.get(name, withheld), *small, *([] if column.is_text else given_back)]
        return np.asarray(np.logical_or.reduce(reasons))

    return {
        name: column
        if column.kind in _NAMES or (column.is_text and column.basis == ())
        else _coarse(column, hidden(name, column))
        for name, column in columns.items()
    }


def _implies_small_count(rate: Floats, basis: list[Any]) -> Bools:
    """Whether the rate, or its complement, is a small count out of a total that could be its own."""
    lesser, totals = np.minimum(rate, 1 - rate), np.array(basis, dtype=float)
    implied = lesser * totals
    could_be_total = (np.abs(implied - np.rint(implied)) < 1e-6) & (totals > 0) | (
        totals == totals.max(axis=0)
    )
    return np.asarray((could_be_total & (implied <= SMALL_COUNT + 1e-6)).any(axis=0))


def _coarse(column: Column, hide: Bools) -> Column:
    if column.is_text:
        codes = np.where(hide, -1, column.values.codes)
        return replace(column, values=pd.Categorical.from_codes(codes, column.values.categories))

    def coarsen(values: Any) -> Any:
        if values is None:
            return None
        if column.kind is Kind.COUNT:
            values = np.rint(values / COUNT_STEP) * COUNT_STEP
        elif column.kind in (Kind.RATE, Kind.POINTS):
            values = np.round(values, 2 if column.kind is Kind.RATE else 3)
        else:
            values = _digits(values, 1 if column.kind is Kind.P_VALUE else 2)
        return np.where(hide, np.nan, values)

    return replace(
        column, values=coarsen(column.values), lower=coarsen(column.lower), upper=coarsen(column.upper)
    )


def _digits(values: Any, digits: int) -> Any:
    return None if values is None else np.char.mod(f"%.{digits}g", values).astype(float)
