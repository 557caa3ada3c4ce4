"""Who moved against their colleagues, from one period or saved audit to the next."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import adjust_pvalues

from .comparison import PeerComparison
from .funnel import ALARMS
from .options import PeerOptions
from .tables import dispersion_table, peers_table, statuses

TITLE, QUESTION = "[Makers] against their colleagues, over time", "Who changed against their colleagues?"
MOST_PERIODS, FALSE_DISCOVERY = 120, 0.05
Period = tuple[pd.DataFrame, dict[str, ak.Column]]
"""peers.csv, and the row of dispersion.csv."""


def between_periods(comparison: PeerComparison) -> ak.Section:
    """Each period has its own funnel, and all share the audit's case-mix model."""
    labels, periods = comparison.context.cases.period, {}
    assert labels is not None
    if len(present := np.flatnonzero(np.bincount(labels.codes))) > MOST_PERIODS:
        reason = (
            f"The period column has more than {MOST_PERIODS} values. Use longer periods, such as quarters."
        )
        return ak.Section(TITLE, part="peers", reason=reason)
    kept = []
    for code in present:
        try:
            funnel = comparison.funnel(np.flatnonzero(labels.codes == code))
        except ak.CannotCompute:
            continue
        kept.append(code)
        periods[labels.names[code]] = (
            peers_table(funnel, comparison.maker, brief=False).to_frame(),
            dispersion_table(funnel).columns,
        )
    if len(periods) < 2:
        return ak.Section(TITLE, part="peers", reason="Fewer than two periods have [makers] to compare.")
    section = _section(periods, ak.Behind(comparison.context.cases, by=labels)[kept])
    if len(kept) < len(present):
        left_out = ak.label([", ".join(labels.names[np.setdiff1d(present, kept)])])
        text = "These periods had one [maker], or one decision, and are left out: {periods}."
        section.findings.append(ak.Finding(text, {"periods": left_out}, support=len(labels.codes)))
    return section


def between_audits(saved: Sequence[ak.Results], options: PeerOptions) -> list[ak.Section]:
    """Nothing where the audits have verdicts, whose changes say more."""
    names, periods = options.names_of(saved), {}
    if any(results.criterion or results.settings.get("treatment") for results in saved):
        return []
    if len({used.options["method"] for r in saved for used in r.components if used.name == "peers"}) > 1:
        raise ak.CannotCompute("The audits differ in peers.method. Run them with the same one.")
    for name, results in zip(names, saved, strict=True):
        tables = {table.name: table for _, table in results.tables()}
        if "peers" not in tables:
            raise ak.CannotCompute(
                "In one of the audits, the [makers] could not be compared with one another."
            )
        periods[name] = tables["peers"].to_frame(), tables["dispersion"].columns
    # Two audits that differ by a few makers' cases would give those away.
    n = (
        pd.concat([frame.set_index("maker")["n"] for frame, _ in periods.values()], axis=1)
        .fillna(0)
        .to_numpy()
        .T
    )
    parts = [[own, *np.abs(own - n[:later])] for later, own in enumerate(n)]
    behind = ak.Behind.stack(
        [ak.Behind.stack([ak.Behind.counts(part) for part in each]).all() for each in parts]
    )
    return [_section(periods, behind)]


def change_pvalues(change: ak.Floats, variance: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
    """Each change in log odds less the weighted median of all, which few makers cannot move, and its p."""
    weight = 1 / variance
    relative = change - np.quantile(change, 0.5, weights=weight, method="inverted_cdf")
    return relative, 2 * ndtr(-np.abs(relative) / np.sqrt(variance + np.pi / 2 / weight.sum()))


def _history(periods: dict[str, Period]) -> pd.DataFrame:
    """A row for each maker in each period, with the change since the period before."""
    frames = [
        frame.astype({"maker": str, "status": str})
        .set_index("maker")
        .assign(period=name, change=np.nan, p=np.nan)
        for name, (frame, _) in periods.items()
    ]
    for earlier, later in pairwise(frames):
        old, new = (each.index[each["status"] != "insufficient"] for each in (earlier, later))
        if len(both := new.intersection(old)) > 1:
            before, after = (
                f.loc[both, ["log_odds_ratio", "log_odds_ratio_se"]].to_numpy().T for f in (earlier, later)
            )
            found = change_pvalues(after[0] - before[0], after[1] ** 2 + before[1] ** 2)
            later.loc[both, ["change", "p"]] = np.column_stack(found)
    history = pd.concat(frames).reset_index()
    return history.assign(q=adjust_pvalues(history["p"].to_numpy()))


def _section(periods: dict[str, Period], behind: ak.Behind) -> ak.Section:
    history = _history(periods)
    changed, alarms = history["q"] <= FALSE_DISCOVERY, history[history["status"].isin(ALARMS)]
    direction = np.where(history["change"] > 0, "stricter", "more lenient")
    columns = {
        "maker": ak.maker_id(history["maker"], "[Maker]"),
        "period": ak.label(history["period"], "Period"),
        "status": ak.verdict(history["status"], "Status", statuses=statuses(history["maker"].nunique())),
        "n": ak.count(history["n"], "[Cases]"),
        "flags": ak.count(history["flags"], "Flagged"),
        "expected": ak.number(history["expected"], "Expected"),
        "ratio": ak.number(
            history["ratio"], "Ratio", lower=history["ratio_lower"], upper=history["ratio_upper"]
        ),
        "change": ak.label(
            pd.Series(np.where(changed, direction, "none shown")).where(history["q"].notna()), "Change"
        ),
        "odds_ratio": ak.number(np.exp(history["change"]), shown=False),
        "q": ak.p_value(history["q"], "q"),
    }
    caption = "A change is since the period before, and beyond that of the typical colleague."
    own = ak.Table("peer_periods", "In each period", columns, caption=caption, scope="maker")
    moved = ak.Table(
        "peer_changes", "Who changed", own.take(np.flatnonzero(changed)).columns, caption=caption
    )
    values = {
        "makers": ak.count(history["maker"][history["q"].notna()].nunique()),
        "stricter": ak.count(history["maker"][changed & (history["change"] > 0)].nunique()),
        "lenient": ak.count(history["maker"][changed & (history["change"] < 0)].nunique()),
        "again": ak.count((alarms.groupby(["maker", "status"]).size() > 1).groupby("maker").any().sum()),
    }
    text = (
        "Of {makers:[maker]|[makers]} seen in consecutive periods, {stricter} grew stricter and {lenient} "
        "more lenient at some point, beyond chance and beyond their colleagues. The same alarm was raised "
        "more than once by {again}."
    )
    findings = [ak.Finding(text, values, question=QUESTION, support=int(history["n"].sum()))]
    spreads = [spread for _, spread in periods.values()]
    overall = {
        "period": ak.label(list(periods), "Period"),
        "n": ak.count([frame["n"].sum() for frame, _ in periods.values()], "[Cases]"),
        "flags": ak.count([frame["flags"].sum() for frame, _ in periods.values()], "Flagged"),
        **{name: ak.Column.stack([spread[name] for spread in spreads]) for name in spreads[0]},
    }
    known = [
        ak.Behind.weights(1 / (spread["sd"].values ** 2 + frame["log_odds_ratio_se"].to_numpy() ** 2))
        for frame, spread in periods.values()
    ]
    behind &= ak.Behind.stack(known)
    first, last = (spreads[place]["median_odds_ratio"] for place in (0, -1))
    text = "The median odds ratio between [makers] was {first} in the first period and {last} in the last."
    findings.append(
        ak.Finding(text, {"first": first, "last": last}, question=QUESTION, behind=behind[[0, -1]])
    )
    spread = ak.Table("dispersion_periods", "The spread in each period", overall, behind=behind)
    return ak.Section(TITLE, part="peers", findings=findings, tables=[spread, moved, own])
