"""Each machine by protected category, group and period."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Estimate, mover_difference, normal_critical_value

from .compared import ComparedMachine
from .delong import FEWEST, ScoredCases, auc_difference
from .difference import paired_differences

MOST_LEVELS, _MOST_DRAWN = 200, 24
_TITLE = "Does it work as well everywhere?"


@dataclass(frozen=True)
class _Row:
    """One machine in one level of one column."""

    column: str
    level: str
    machine: ComparedMachine
    counts: tuple[float, ...]
    """Cases, events, and the makers' and the machine's catches."""
    auc: Estimate
    auc_difference: Estimate
    sensitivity: Estimate
    specificity: Estimate
    behind: ak.Behind


def subgroup_section(
    context: ak.Context, machines: Sequence[ComparedMachine], leads: bool
) -> list[ak.Section]:
    cases = context.cases
    kinds: dict[Literal["category", "group", "period"], dict[str, ak.Labels]] = {
        "category": dict(cases.protected),
        "group": dict(cases.groups),
        "period": {} if cases.period is None else {"period": cases.period},
    }
    if not any(kinds.values()):
        return []
    flags = [m.evidence.machine_weight if m.shipped is None else m.shipped for m in machines]
    section = ak.Section(_TITLE, part="machines")
    for kind, columns in kinds.items():
        rows = [row for name, by in columns.items() for row in _rows(cases, name, by, machines, flags)]
        if rows:
            cut = any(len(by) > MOST_LEVELS for by in columns.values())
            section.tables.append(_table(kind, rows, len(machines), cut))
        if rows and kind == "category":
            section.findings += _gap(rows, leads)
            section.figures += _figure(rows, machines)
    return [section]


def _rows(
    cases: ak.Cases,
    column: str,
    by: ak.Labels,
    machines: Sequence[ComparedMachine],
    flags: Sequence[ak.Floats | ak.Bools],
) -> Iterator[_Row]:
    whole = _members(by.codes, len(by))
    members = [whole if each.scored_all else _members(by.codes[each.rows], len(by)) for each in machines]
    behinds = []
    for machine, flagged in zip(machines, flags, strict=True):
        some = None if isinstance(machine.rows, slice) else machine.rows
        behinds.append(ak.Behind(cases, rows=some, by=by) & ak.Behind(cases, rows=some, by=by, flags=flagged))
    for code in np.sort(np.argsort(-np.diff(whole[1]), kind="stable")[:MOST_LEVELS]):
        for machine, flagged, (order, edges), behind in zip(machines, flags, members, behinds, strict=True):
            if not len(rows := order[edges[code] : edges[code + 1]]):
                continue
            evidence = machine.evidence
            cluster = None if evidence.cluster is None else pd.factorize(evidence.cluster[rows])[0]
            scored = ScoredCases(evidence.score[rows], evidence.outcome[rows], cluster)
            if not machine.place:
                own = scored
            enough, difference = min(scored.sizes) >= FEWEST, Estimate.missing()
            if machine.place and enough:
                beside = own
                if not isinstance(machine.rows, slice):
                    beside = replace(scored, score=machines[0].evidence.score[machine.rows[rows]])
                paired = auc_difference(scored, beside)
                difference = Estimate.point(*np.array([[paired.value], [paired.lower], [paired.upper]]))
            events = rows[scored.outcome == 1]
            counts = (
                len(rows),
                len(events),
                evidence.flag[events].sum(),
                round(float(flagged[events].sum()), 6),
            )
            lead = np.subtract(flagged[rows], evidence.flag[rows], dtype=float)
            rates = paired_differences(lead, scored.outcome, evidence.maker[rows], cluster)
            yield _Row(
                column,
                by.names[code],
                machine,
                counts,
                scored.auc() if enough else Estimate.missing(),
                difference,
                rates[0].estimate(),
                rates[1].estimate(),
                behind[code].support(min(scored.sizes)),
            )


def _members(codes: ak.Ints, levels: int) -> tuple[ak.Ints, ak.Ints]:
    """The cases in order of level, and where each level begins."""
    # NumPy sorts codes of up to 16 bits by counting.
    order = np.argsort(codes.astype(np.min_scalar_type(levels)), kind="stable")
    return order, np.cumulative_sum(np.bincount(codes, minlength=levels), include_initial=True)


def _table(kind: str, rows: Sequence[_Row], machines: int, cut: bool) -> ak.Table:
    def stacked(name: str) -> Estimate:
        return Estimate.stack([getattr(row, name) for row in rows])

    columns, levels = [row.column for row in rows], [row.level for row in rows]
    keys = {
        "category": {"attribute": ak.label(columns, "Attribute"), "category": ak.label(levels, "Category")},
        "group": {
            "grouping": ak.label(columns, shown=len(set(columns)) > 1),
            "group": ak.group_id(levels, "Group"),
        },
        "period": {"period": ak.label(levels, "Period")},
    }[kind]
    n, events, theirs, caught = np.transpose([row.counts for row in rows])
    values = {
        "machine": ak.label([row.machine.name for row in rows], "Machine", shown=machines > 1),
        "n": ak.count(n, shown=False),
        "events": ak.count(events, "[Events]"),
        "auc": ak.estimate_column(ak.number, stacked("auc"), "AUC"),
        "auc_difference": ak.estimate_column(ak.number, stacked("auc_difference"), shown=False),
        "makers_caught": ak.count(theirs, "[Makers] caught"),
        "machine_caught": ak.count(caught, "Machine caught"),
        "sensitivity_difference": ak.estimate_column(
            ak.points, stacked("sensitivity"), "Sensitivity, points"
        ),
        "specificity_difference": ak.estimate_column(
            ak.points, stacked("specificity"), "Specificity, points"
        ),
    }
    caption = (
        "A machine flags as shipped or, with no threshold, as many of all their [cases] as each [maker] did."
        " Differences are the machine less the [makers]. Intervals are 95%, each on its own, so one in twenty"
        f" misses by chance. An AUC needs {FEWEST} [cases] with the [event] and {FEWEST} without."
    )
    caption += f" Only the {MOST_LEVELS} largest are listed." * cut
    caption += (ak.BOUNDS_CAPTION + " An AUC counts only the known ones.") * bool(
        rows[0].machine.evidence.counts.unknown.any()
    )
    return ak.Table(
        f"machines_by_{kind}",
        f"The machine{'s' * (machines > 1)} by {'protected ' * (kind == 'category')}{kind}",
        keys | values,
        caption=caption,
        scope="group" if kind == "group" else "audit",
        detail=kind == "group",
        behind=ak.Behind.stack([row.behind for row in rows]),
    )


def _gap(rows: Sequence[_Row], leads: bool) -> list[ak.Finding]:
    """The widest clear gap in AUC between a category and its attribute's largest, over all the machines."""
    families: dict[tuple[str, int], list[_Row]] = {}
    for row in rows:
        if row.level != "unknown" and np.isfinite(row.auc.lower[0]):
            families.setdefault((row.column, row.machine.place), []).append(row)
    ordered = [sorted(family, key=lambda row: -row.counts[0]) for family in families.values()]
    pairs = [(row, family[0]) for family in ordered for row in family[1:]]
    # Where outcomes are unknown, a gap among the known ones may come from which those are.
    if not pairs or rows[0].machine.evidence.counts.unknown.any():
        return []
    gap = mover_difference(*(Estimate.stack([row.auc for row in side]) for side in zip(*pairs, strict=True)))
    widening = normal_critical_value(1 - 0.05 / len(pairs)) / normal_critical_value()
    clear = np.abs(gap.value) > widening * np.where(
        gap.value > 0, gap.value - gap.lower, gap.upper - gap.value
    )
    if not clear.any():
        text = "No AUC is shown to differ by protected category. That does not show that they are equal."
        return [ak.Finding(text, behind=rows[0].machine.behind)]
    row, largest = pairs[np.argmax(np.abs(gap.value) * clear)]
    values = {"machine": ak.label(row.machine.name), "attribute": ak.label(row.column)}
    for name, each in (("one", row), ("other", largest)):
        values |= {name: ak.label(each.level), f"{name}_auc": ak.estimate_column(ak.number, each.auc)}
    finding = ak.Finding(
        "By {attribute}, the AUC of {machine} is {one_auc} for {one} and {other_auc} for {other}. That is"
        " beyond chance, though a different mix of [cases] can cause it.",
        values,
        question="Does the machine work as well for everyone?" * leads,
        behind=row.behind & largest.behind,
    )
    return [finding]


def _figure(rows: Sequence[_Row], machines: Sequence[ComparedMachine]) -> list[ak.Figure]:
    rows = [row for row in rows if np.isfinite(row.auc.value[0])]
    places = list(dict.fromkeys(ak.group_key(row.column, row.level) for row in rows))
    if not 0 < len(places) <= _MOST_DRAWN:
        return []
    layers = [
        ak.estimate_layer(
            Estimate.stack([row.auc for row in own]),
            [places.index(ak.group_key(row.column, row.level)) for row in own],
            machine.name,
            machine.style()[0],
            behind=ak.Behind.stack([row.behind for row in own]),
        )
        for machine in machines
        if (own := [row for row in rows if row.machine is machine])
    ]
    caption = "Further right, a machine ranks that category's [cases] better. Whiskers are 95% intervals."
    panel = ak.Panel(ak.Axis("AUC"), ak.Axis("", categories=tuple(places)), layers)
    return [
        ak.Figure("auc_by_category", "AUC by protected category", caption, [panel], behind=machines[0].behind)
    ]
