"""The tables and figure of selection rates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from .selection import FLAGGED, PASSED, ImpactRatios, Selection, SelectionRates

FOUR_FIFTHS = 0.8
_CAPTION = (
    "An impact ratio is a category's rate over the highest rate of its attribute. Unknown and excluded "
    "categories have none. The ranges are 95% intervals."
)
_MOST_DRAWN = 12


def stacked(name: str, parts: Sequence[SelectionRates], within_is_published: bool = False) -> ak.Table:
    """Every entry of every part, with all its selections, and nothing shown."""
    names = [part.labels.names[part.category] for part in parts]
    columns = {
        "attribute": ak.label(
            np.repeat([p.attribute for p in parts], [len(p.n) for p in parts]), "Attribute"
        ),
        "category": ak.label(np.concatenate(names), "Category"),
        "n": ak.count(np.concatenate([part.n for part in parts]), "[Cases]"),
        "excluded": ak.yes_no(np.concatenate([part.excluded for part in parts]), "Excluded", basis=("n",)),
    }
    for selection in parts[0].selections:
        found, basis = [part.selections[selection] for part in parts], ("n", selection.count)
        behind = ak.Behind.stack([part.ratio_behind(selection) for part in parts])
        rates, ratios = Estimate.stack([f.rate for f in found]), Estimate.stack([f.ratio for f in found])
        columns |= {
            selection.count: ak.count(
                np.concatenate([f.selected for f in found]), selection.words.capitalize()
            ),
            selection.rate: ak.estimate_column(ak.rate, rates, f"Share {selection.words}", basis=basis),
            selection.ratio: ak.estimate_column(
                ak.number, ratios, "Impact ratio", basis=basis, behind=behind
            ),
        }
        if found[0].within is not None:
            within = Estimate.stack([part.ratio_within(selection) for part in parts])
            behind = behind & _within_behind(found) if within_is_published else behind.support(0)
            column = ak.estimate_column(
                ak.number, within, "The same two, like for like", basis=basis, behind=behind
            )
            columns[f"{selection.ratio}_within"] = column
    return ak.Table(
        name, "Selection rates", columns, shown=False, behind=ak.Behind.stack([p.behind for p in parts])
    )


def _within_behind(found: Sequence[ImpactRatios]) -> ak.Behind:
    pairs = [(f.within, own, bar) for f in found for own, bar in enumerate(f.highest.tolist())]
    return ak.Behind.stack([within.behind(own, bar) for within, own, bar in pairs if within])


def exported(table: ak.Table) -> ak.Table:
    """selection_rates.csv has the decision's columns even where there is only a score."""
    blank = np.full(len(table), np.nan)
    absent = [name for s in (FLAGGED, PASSED) for name in (s.rate, s.ratio) if name not in table.columns]
    return replace(table, columns=table.columns | {name: ak.number(blank) for name in absent})


def for_page(table: ak.Table, selection: Selection, where: str) -> ak.Table:
    """One selection's columns."""
    names = ["attribute", "category", "n", selection.count, selection.rate, selection.ratio]
    names += [f"{selection.ratio}_within"] + ["excluded"] * bool(table.columns["excluded"].values.any())
    return replace(
        table,
        name=f"selection_{selection.count}",
        title=f"[Cases] {selection.words}, by protected category",
        columns={name: table.columns[name] for name in names if name in table.columns},
        caption=_CAPTION
        + f" Like for like compares the same two {where}; above 1, their order is reversed." * bool(where),
        shown=True,
        exported=False,
    )


def by_owner(
    parts: Sequence[SelectionRates],
    owner: ak.Labels,
    role: str,
    shown: Sequence[Selection],
    grouping: str = "",
) -> ak.Table:
    """The rows of each group, period or maker. A maker has only the categories that are compared."""
    table = stacked(f"selection_rates_{role}s", parts)
    code = np.concatenate([np.arange(len(part.n)) // len(part.labels) for part in parts])
    kept: ak.Bools = np.concatenate([part.compared if role == "maker" else part.n > 0 for part in parts])
    rows = np.flatnonzero(kept)[np.argsort(code[kept], kind="stable")]
    table, names = table.take(rows), owner.names[code[rows]]
    on_page = {"attribute", "category", "n", *(name for s in shown for name in (s.rate, s.ratio))}
    columns = {name: replace(column, shown=name in on_page) for name, column in table.columns.items()}
    table = replace(table, columns=columns, caption=_CAPTION)
    if role == "period":
        return replace(table, columns={"period": ak.label(names, "Period")} | columns)
    if role == "maker":
        return replace(
            table, columns={"maker": ak.maker_id(names, "[Maker]")} | columns, scope="maker", shown=True
        )
    keys = {"grouping": ak.label([grouping] * len(rows), shown=False), "group": ak.group_id(names, "Group")}
    return replace(table, columns=keys | columns, scope="group", shown=True, overview=False)


def ratio_figure(position: int, part: SelectionRates, shown: Sequence[Selection]) -> ak.Figure:
    compared = np.flatnonzero(part.compared)
    drawn = np.sort(compared[np.argsort(-part.n[compared], kind="stable")[:_MOST_DRAWN]])

    def panel(selection: Selection) -> ak.Panel:
        ratio, behind = part.selections[selection].ratio[drawn], part.ratio_behind(selection)[drawn]
        marks = ak.estimate_layer(ratio, np.arange(len(drawn)), behind=behind)
        rule = ak.Layer("rule", [FOUR_FIFTHS], None, "Four fifths", "muted", dashed=True)
        categories = ak.Axis("", categories=tuple(part.labels.names[drawn]))
        axis = ak.Axis("Impact ratio", "number", limits=(0, 1))
        return ak.Panel(axis, categories, [rule, marks], title=selection.words.capitalize())

    return ak.Figure(
        f"impact_ratios_{position}",
        f"Impact ratios by {part.attribute}",
        "The category with the highest rate stands at 1. The further left a mark, the lower that category's "
        "rate beside it. Whiskers are 95% intervals."
        + " Only the largest categories are drawn."
        * (len(drawn) < len(compared)),
        [panel(selection) for selection in shown],
        support=int(part.n.sum()),
    )
