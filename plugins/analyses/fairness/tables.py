"""The tables of the fairness section."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Estimate, cross_codes

from .breakdown import PolicyGaps, RatesByCategory
from .categories import MergedCases
from .disparities import BASIS, MEASURES

POLICIES = {
    "humans": "As decided",
    "machine": "The machine",
    "humans_held_out": "As decided (held out)",
    "handover": "After handover (held out)",
}
HEADINGS = {
    "flag_rate": "Flagged",
    "impact_ratio": "Impact ratio",
    "tpr": "[Events] caught (TPR)",
    "fpr": "False alarms (FPR)",
    "precision": "Flags that were right",
}
_IN_DOSSIERS = ("category", "decided_by", "n", "flag_rate", "tpr", "fpr")
_DOSSIER_CAPTION = (
    "The machine has the same [cases] and the same number of flags, so its rows show how much of a gap the "
    "[cases] themselves bring. Small counts give wide intervals, and among many rows some will differ by "
    "chance. A gap is a reason to look closer, not a finding of discrimination."
)


def has_unknown(parts: Sequence[RatesByCategory]) -> bool:
    """Whether some of these rates are only bounds."""
    return any(part.counts["unknown"].any() for part in parts)


def overall_table(parts: Sequence[RatesByCategory]) -> ak.Table:
    """fairness.csv."""
    title = "Rates and gaps by protected attribute"
    return ak.Table("fairness", title, _columns(parts, ()), shown=False, behind=_behind(parts))


def policy_table(parts: Sequence[RatesByCategory], title: str, caption: str) -> ak.Table:
    """One policy's rows, for the page."""
    columns = _columns(parts, ("category", "n", *HEADINGS))
    caption += ak.BOUNDS_CAPTION * has_unknown(parts)
    name = f"fairness_{parts[0].policy}"
    return ak.Table(name, title, columns, caption=caption, detail=True, exported=False, behind=_behind(parts))


def group_table(
    parts: Sequence[RatesByCategory], grouping: str, group: ak.Labels, cases: MergedCases
) -> ak.Table:
    """fairness_groups.csv, and each group's own rows."""
    owner = np.concatenate([part.owner for part in parts])
    order = np.argsort(owner, kind="stable")
    assert cases.maker is not None
    makers = np.bincount(cross_codes(cases.maker, cases.codes(group)).second, minlength=len(group))
    columns = {
        "grouping": ak.label([grouping] * len(owner), shown=False),
        "group": ak.group_id(group.names[owner[order]], "Group"),
        "makers": ak.count(makers[owner[order]], shown=False),
    }
    return ak.Table(
        "fairness_groups",
        f"Rates by protected attribute, by {grouping}",
        columns | _columns(parts, _IN_DOSSIERS, order),
        caption=_DOSSIER_CAPTION + ak.BOUNDS_CAPTION * has_unknown(parts),
        scope="group",
        overview=False,
        behind=_behind(parts)[order],
    )


def maker_table(parts: Sequence[RatesByCategory], makers: ak.Texts) -> ak.Table:
    """fairness_makers.csv, and each maker's own rows."""
    owner = np.concatenate([part.owner for part in parts])
    order = np.argsort(owner, kind="stable")
    return ak.Table(
        "fairness_makers",
        "Rates by protected attribute",
        {"maker": ak.maker_id(makers[owner[order]], "[Maker]")} | _columns(parts, _IN_DOSSIERS, order),
        caption=_DOSSIER_CAPTION + ak.BOUNDS_CAPTION * has_unknown(parts),
        scope="maker",
    )


def gap_tables(gaps: Sequence[PolicyGaps], shown: Collection[str], note: str, where: str) -> list[ak.Table]:
    """fairness_gaps.csv, and its rows for the `shown` policies laid out for the page."""
    rows = [(g, name, gap) for g in gaps for name, gap in g.measures.items() if gap is not None]
    if not rows:
        return []
    size = Estimate.stack([gap.size for _, _, gap in rows])
    behind = ak.Behind.stack([g.behind(name) for g, name, _ in rows])
    within, within_behind = zip(*(g.gap_within(name) for g, name, _ in rows), strict=True)
    exported = {
        "attribute": ak.label([g.attribute.name for g, _, _ in rows]),
        "policy": ak.label([g.policy for g, _, _ in rows]),
        "measure": ak.label([name for _, name, _ in rows]),
        "higher": ak.label([g.attribute.labels.names[gap.higher] for g, _, gap in rows], behind=behind),
        "lower": ak.label([g.attribute.labels.names[gap.lower] for g, _, gap in rows], behind=behind),
        "gap": ak.estimate_column(ak.points, size),
        **(ak.bound_columns("gap", ak.points, size) if note else {}),
        "ceiling": ak.points(
            [gap.upper_bound for _, _, gap in rows],
            behind=ak.Behind.stack([g.categories[g.compared].all() for g, _, _ in rows]),
        ),
        "fewest": ak.count([gap.fewest for _, _, gap in rows]),
        "gap_within": ak.estimate_column(
            ak.points, Estimate.stack(within), behind=ak.Behind.stack(within_behind)
        ),
    }
    headings = {
        "higher": "Higher for",
        "lower": "Than for",
        "gap": "Gap, in points",
        "gap_within": "Like for like",
    }
    page = {
        "attribute": replace(exported["attribute"], heading="Attribute"),
        "measure": ak.text([HEADINGS[name] for _, name, _ in rows], "Measure", basis=()),
        "policy": ak.label([POLICIES[g.policy] for g, _, _ in rows], "Decided by"),
        **{name: replace(exported[name], heading=heading) for name, heading in headings.items()},
        "fewest": replace(exported["fewest"], shown=False),
    }
    caption = (
        "For each measure, the two categories that differ most clearly. The intervals allow for every pair "
        f"having been tried, and one that holds 0 is within chance. Like for like is the same gap {where}: "
        "one that vanishes there comes from where the [cases] went, and one below 0 is reversed."
    )
    summary = ak.Table("fairness_gap_summary", "The clearest gaps", page, exported=False, behind=behind)
    summary = replace(summary, caption=caption + note).take(
        np.flatnonzero([g.policy in shown for g, _, _ in rows])
    )
    title = "The clearest gaps, with their categories"
    return [summary, ak.Table("fairness_gaps", title, exported, shown=False, behind=behind)]


def _behind(parts: Sequence[RatesByCategory]) -> ak.Behind:
    return ak.Behind.stack([part.behind for part in parts])


def _columns(
    parts: Sequence[RatesByCategory], shown: Collection[str], order: ak.Ints | slice = slice(None)
) -> dict[str, ak.Column]:
    part_of = np.repeat(np.arange(len(parts)), [len(part.category) for part in parts])[order]

    def each_part(names: list[str]) -> object:
        return pd.Categorical(names).take(part_of)

    several = len({part.attribute.name for part in parts}) > 1
    names = np.concatenate([part.attribute.labels.names[part.category] for part in parts])[order]
    columns = {
        "attribute": ak.label(each_part([p.attribute.name for p in parts]), "Attribute", shown=several),
        "category": ak.label(names, "Category"),
        "policy": ak.label(each_part([part.policy for part in parts]), shown=False),
        "reference": ak.label(
            each_part([p.attribute.labels.names[p.attribute.reference] for p in parts]), shown=False
        ),
    }
    if "decided_by" in shown:
        columns["decided_by"] = ak.label(each_part([POLICIES[part.policy] for part in parts]), "Decided by")
    for name in parts[0].counts:
        values = np.concatenate([part.counts[name] for part in parts])[order]
        columns[name] = ak.count(np.round(values, 6), "[Cases]" if name == "n" else "", shown=name in shown)
    for name in parts[0].estimates:
        estimate = Estimate.stack([part.estimates[name] for part in parts])[order]
        is_ratio = name.startswith("impact_ratio")
        kind = ak.number if is_ratio else ak.points if "_gap" in name else ak.rate
        basis = BASIS["flag_rate" if is_ratio else name.partition("_gap")[0]]
        columns[name] = ak.estimate_column(
            kind, estimate, HEADINGS.get(name, ""), basis=basis, shown=name in shown
        )
        if name in parts[0].compared:
            columns[name].behind = ak.Behind.stack([p.behind & p.compared[name] for p in parts])[order]
        if has_unknown(parts) and name in MEASURES[1:]:
            columns |= ak.bound_columns(name, kind, estimate)
    return columns
