"""Impact ratios from one period, or one saved audit, to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Z95, Estimate, mover_difference, normal_critical_value

from .disparities import simultaneous_level
from .selection import Selection, favourable_selections

_QUESTION = "Did the impact ratios change?"


def trend(table: ak.Table, periods: Sequence[str], shown: Sequence[Selection], answer: bool) -> ak.Section:
    """`table` has a row for each period and category. The last two periods are compared."""
    findings = [_change(table, periods[-2], periods[-1], shown)] if len(periods) > 1 else []
    return ak.Section(
        "Selection rates over time",
        part="fairness",
        findings=[replace(finding, question=_QUESTION if answer else "") for finding in findings],
        tables=[replace(table, title="Selection rates in each period", shown=True, detail=True)],
    )


def _fewest(frame: pd.DataFrame, selection: Selection) -> ak.Floats:
    """The smallest count behind each ratio: of its own category, and of the one that sets its bar."""
    own = frame[selection.count].clip(upper=frame["n"] - frame[selection.count])
    bar = (
        own.where(frame[selection.ratio] == 1).groupby([frame["period"], frame["attribute"]]).transform("min")
    )
    return np.asarray(np.minimum(own.to_numpy(float), bar.to_numpy(float)))


def _change(table: ak.Table, before: str, after: str, shown: Sequence[Selection]) -> ak.Finding:
    frame = table.to_frame().reset_index(names="row")
    earlier, later = (frame[frame["period"] == name] for name in (before, after))
    pairs = pd.merge(earlier, later, on=["attribute", "category"])
    rows = pairs[["row_x", "row_y"]].to_numpy().T
    ratios = [table.columns[selection.ratio] for selection in shown]
    old, new = (Estimate.stack([ak.estimate_of(c)[r] for c in ratios]) for r in rows)
    fewest = np.concatenate([_fewest(frame, s)[rows].min(axis=0) for s in shown])
    change = mover_difference(new, old)
    margin = np.where(change.value > 0, change.value - change.lower, change.upper - change.value)
    z = np.abs(change.value) / np.where((margin > 0) & (fewest > ak.SMALL_COUNT), margin / Z95, np.nan)
    values = {"before": ak.label([before]), "after": ak.label([after])}
    if np.isnan(z).all():
        sentence = "No category has enough [cases] in both {before} and {after} to compare its impact ratio."
        return ak.Finding(sentence, values, behind=ak.Behind.stack([]))
    which, pair = divmod(best := int(np.nanargmax(z)), len(pairs))
    clear = z[best] > normal_critical_value(simultaneous_level(int((~np.isnan(z)).sum())))
    values |= {name: ak.label([pairs[name].iloc[pair]]) for name in ("attribute", "category")}
    values |= {"old": ak.number(old.value[best]), "new": ak.number(new.value[best])}
    behind = ratios[which].behind
    assert behind is not None
    return ak.Finding(
        ("Yes. The clearest change" if clear else "Not beyond chance. The nearest to a change")
        + f" from {{before}} to {{after}} is by {{attribute}}, for {{category}}: the impact ratio for being "
        f"{shown[which].words} went from {{old}} to {{new}}.",
        values,
        behind=behind[rows[:, pair]],
    )


def of_saved_audits(saved: Sequence[ak.Results], given: ak.ComparisonOptions) -> list[ak.Section]:
    """Nothing unless every audit has selection rates of one kind."""
    if len(saved) < 2 or not all("selection_rates" in results.exported() for results in saved):
        return []
    frames = [results.frame("selection_rates") for results in saved]
    settings, names = saved[-1].settings, given.names_of(saved)
    options = next(used.options for used in saved[-1].components if used.name == "selection_rates")
    wanted = favourable_selections(options["favourable"], settings["score_direction"])
    if not (shown := [s for s in wanted if all(s.count in frame for frame in frames)]):
        return []
    frame = pd.concat(frames, ignore_index=True)
    audit = np.repeat(np.arange(len(saved)), [len(each) for each in frames])
    frame["period"] = np.array(names)[audit]
    # Without the cases nothing shows that a category is not one maker's, unless its own audit checked that.
    checked = np.array([results.public or not results.settings["maker"] for results in saved])[audit]
    behind = ak.Behind.stack([]).all().support(frame["n"] * checked)
    columns: dict[str, ak.Column] = {
        "period": ak.label(frame["period"], "Audit"),
        "attribute": ak.label(frame["attribute"].astype(str), "Attribute"),
        "category": ak.label(frame["category"].astype(str), "Category"),
        "n": ak.count(frame["n"], "[Cases]"),
    }

    for selection in shown:
        basis = ("n", selection.count)
        columns[selection.count] = ak.count(frame[selection.count], shown=False)
        for name, kind, heading, own in (
            (selection.rate, ak.rate, f"Share {selection.words}", behind),
            (selection.ratio, ak.number, "Impact ratio", behind.support(_fewest(frame, selection))),
        ):
            lower, upper = frame[f"{name}_lower"], frame[f"{name}_upper"]
            columns[name] = kind(frame[name], heading, lower=lower, upper=upper, basis=basis, behind=own)
    return [trend(ak.Table("selection_rates_periods", "", columns, behind=behind), names, shown, answer=True)]
