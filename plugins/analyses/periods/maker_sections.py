"""Whose performance changed, and whose verdict."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import auditkit as ak

from .history import History
from .trend import before, two_sided

QUESTION = "Did anyone's performance change between periods?"
_UNLIKE = "The audits' verdicts are not comparable, because they differ in {settings}."
_VERDICTS: pd.Index = pd.Index([member.name for member in ak.Verdict])
_CHANGES = pd.Index(["worse", "better", "no clear change"])
_CHANGE_WORDS = pd.Index(
    [
        "worse than in the earlier periods, beyond chance. This is grounds for review, not a finding of "
        "fault",
        "better than in the earlier periods, beyond chance",
        "not clearly different from the earlier periods. That does not show that nothing changed",
    ]
)


def performance_section(history: History) -> ak.Section:
    """The test of change, with a row for each maker in each period."""
    worse, better, tested = history.worse, history.better, ~np.isnan(history.q)
    changed, makers = worse | better, int(tested.any(axis=0).sum())
    own_only = (history.q_own <= history.options.level).any(axis=0) & ~changed.any(axis=0)
    counts = {"worse": ak.count(worse.any(axis=0).sum()), "better": ak.count(better.any(axis=0).sum())}
    unlike = _unlike(history)
    findings = [
        ak.Finding(
            "Of {makers:[maker]|[makers]} who could be compared across {periods:period|periods}, {worse} got "
            "worse beyond chance and {better} got better." + (f" {_UNLIKE}" if unlike else ""),
            {"makers": ak.count(makers), "periods": ak.number(len(history.periods)), **counts, **unlike},
            question=QUESTION,
            in_dossiers=True,
            support=makers,
        )
        if makers
        else _no_test(history)
    ]
    if trusted := history.obstacles.trusted:
        sentence, question = f"That {'; that '.join(trusted)}.", "What was taken on trust?"
        findings.append(
            ak.Finding(sentence, question=question, in_dossiers=True, support=len(history.makers))
        )
    if own_only.any():
        findings.append(
            ak.Finding(
                "The accuracy of {makers:other [maker]|other [makers]} moved beyond chance, but not clearly "
                "against the machine's on the same [cases]. Harder or easier [cases] would do that too, so "
                "it is not counted as a change in them.",
                {"makers": ak.count(own_only.sum())},
                support=int(own_only.sum()),
            )
        )
    if moved := int((history.threshold_moved.any(axis=0) & ~changed.any(axis=0)).sum()):
        findings.append(
            ak.Finding(
                "The results of {makers:other [maker]|other [makers]} moved, but flagging more or less "
                "readily with the same skill could explain that, so it is not counted as a change.",
                {"makers": ak.count(moved)},
                support=moved,
            )
        )
    if history.obstacles.pooled:
        findings.append(
            ak.Finding(
                "A later audit may include an earlier one's [cases]: no [maker] has fewer [cases] of any "
                "kind in it. If so, a change that is reported still stands, but others may be missed. Audit "
                "each period's own [cases], or all of them at once with --period.",
                support=int(history.present[-1].sum()),
            )
        )
    listed = _list(
        "performance_changes",
        "Who changed beyond chance",
        _performance_columns(history, changed),
        "Earlier figures add up all of that [maker]'s earlier periods. q is the evidence, after allowing for "
        "the number of [makers] and of looks; smaller is stronger.",
    )
    return ak.Section(
        "Changes in performance",
        part="periods",
        findings=findings,
        figures=[_figure(history)] if np.isfinite(history.shifts[0].value[tested]).any() else [],
        tables=[listed, *_own_tables(history)],
        assumptions=[
            "Each period is set against the [maker]'s earlier ones together. A change counts only if both "
            "their own accuracy and their standing against the machine moved the same way, so that harder "
            "[cases], a new machine or a new flag rate does not pass for one. A [maker] who slips just as "
            "the machine does is missed.",
            _looks_assumption(history),
        ],
    )


def verdict_section(history: History) -> ak.Section:
    """Who came and went, whose verdict changed, and who lost to the machine more than once."""
    last, makers = history.periods[-1].name, int(history.present[-1].sum())
    moved, changed = history.new | history.left, history.verdict_changed
    findings = [
        ak.Finding(
            "In the latest period ({last}) there {makers:?was|were} {makers:[maker]|[makers]}, of whom {new} "
            "had not been seen before. Since the period before, {left} had left, and the verdict on "
            "{changed} had changed. A verdict can change by chance or with the caseload, while the [maker] "
            "stays the same.",
            {
                "last": ak.label(last),
                "makers": ak.count(makers),
                "new": ak.count(history.new[-1].sum()),
                "left": ak.count(history.left[-1].sum()),
                "changed": ak.count(changed[-1].sum()),
            },
            support=makers,
        )
    ]
    if unlike := _unlike(history):
        findings.append(ak.Finding(f"{_UNLIKE} That alone may change one.", unlike, support=makers))
    verdicts = {
        "verdict_before": ak.verdict(_verdicts(history.previous_verdict[changed]), "The period before"),
        "verdict": ak.verdict(_verdicts(history.verdict[changed]), "Verdict"),
        "n_before": ak.count(np.roll(history.records.n, 1, axis=0)[changed], "[Cases] before"),
        "n": ak.count(history.records.n[changed], "[Cases]"),
    }
    status = pd.Categorical.from_codes(history.left[moved].astype(int), pd.Index(["new", "left"]))
    repeat_findings, repeats = _repeats(history)
    return ak.Section(
        "Changes in verdicts",
        part="periods",
        findings=findings + repeat_findings,
        tables=[
            repeats,
            _list("verdict_changes", "Whose verdict changed", _who(history, changed) | verdicts),
            _list(
                "turnover",
                "Who is new, and who left",
                _who(history, moved) | {"status": ak.label(status, "Status")},
            ),
        ],
    )


def _unlike(history: History) -> dict[str, ak.Column]:
    differing = history.obstacles.settings
    return {"settings": ak.label(", ".join(differing))} if differing else {}


def _no_test(history: History) -> ak.Finding:
    values = {}
    if history.obstacles.counting:
        why = (
            "The audits are not comparable: they differ in {settings}, which changes what their counts mean. "
            "If a setting differs only in spelling, or only picks the period, the auditor can have it"
            " ignored."
        )
        values["settings"] = ak.label(", ".join(history.obstacles.counting))
    elif history.present.sum(axis=0).max() < 2:
        why = "It cannot be told: no [maker] appears in more than one period."
    elif not np.nansum(history.records.tp + history.records.fp):
        why = "It cannot be told: no flagged [case] has a known outcome, so no [maker]'s accuracy is known."
    else:
        why = "It cannot be told: no [maker] has enough [cases] with and without the [event] in two periods."
    return ak.Finding(why, values, question=QUESTION, in_dossiers=True, support=len(history.makers))


def _looks_assumption(history: History) -> str:
    if history.options.looks is None:
        return (
            "The chance of a false report is shared among the periods compared here. Each further comparison "
            "adds to it, unless periods.looks says how many are planned."
        )
    if history.options.looks == "open":
        return (
            "The chance of a false report is shared among all comparisons, past and future, provided that "
            "each is given every period since the first."
        )
    return "The chance of a false report is shared equally among all the comparisons that were planned."


def _repeats(history: History) -> tuple[list[ak.Finding], ak.Table]:
    times, lasting = history.machine_better.sum(axis=0), history.lasting_q
    stands = np.where(np.isnan(lasting), np.nan, lasting <= history.options.level)
    if history.obstacles.pooled:
        sentence = "The same [cases] may lie behind two audits, so a repeat is no new evidence."
    else:
        sentence = "It did so more than once against {repeated}."
    if not np.isnan(lasting).all():
        sentence += " After allowing for the number of audits, the verdict on {stands} stands."
    finding = ak.Finding(
        "The machine did better than {ever:[maker]|[makers]} in at least one period. " + sentence,
        {
            "ever": ak.count(np.count_nonzero(times)),
            "repeated": ak.count(np.count_nonzero(times > 1)),
            "stands": ak.count(np.count_nonzero(stands[times > 0] == 1)),
        },
        support=int(np.count_nonzero(times)),
    )
    rows = np.lexsort((lasting, -times))[: np.count_nonzero(times)]
    columns = {
        "maker": ak.maker_id(history.makers[rows], "[Maker]"),
        "periods": ak.count(history.present.sum(axis=0)[rows], "Periods audited"),
        "machine_better": ak.count(times[rows], "Periods the machine was better"),
        "repeated": ak.yes_no(
            np.full(len(rows), np.nan) if history.obstacles.pooled else times[rows] > 1, shown=False
        ),
        "latest": ak.verdict(_verdicts(history.verdict[-1][rows]), "Latest verdict"),
        "q": ak.p_value(lasting[rows], "q over all looks"),
        "stands": ak.yes_no(stands[rows], "Stands"),
    }
    caption = "A verdict stands if it is strong enough even after allowing for every audit in the series."
    table = _list("repeated_verdicts", "Where the machine did better, and how often", columns, caption)
    return [finding] if times.any() else [], table


def _who(history: History, where: ak.Bools) -> dict[str, ak.Column]:
    period, maker = np.nonzero(where)
    names = pd.Index([p.name for p in history.periods])
    return {
        "maker": ak.maker_id(pd.Categorical.from_codes(maker, history.makers), "[Maker]"),
        "period": ak.label(pd.Categorical.from_codes(period, names), "Period"),
    }


def _list(name: str, title: str, columns: dict[str, ak.Column], caption: str = "") -> ak.Table:
    """A list of makers for the main report. An empty one is still exported."""
    return ak.Table(name, title, columns, caption=caption, shown=len(columns["maker"]) > 0)


def _verdicts(numbers: ak.Ints) -> pd.Categorical:
    return pd.Categorical.from_codes(numbers, _VERDICTS)


def _change(history: History, where: ak.Bools, words: pd.Index) -> pd.Categorical:
    codes = np.select([history.worse, history.better, ~np.isnan(history.q)], [0, 1, 2], -1)
    return pd.Categorical.from_codes(codes[where], words)


def _performance_columns(history: History, where: ak.Bools) -> dict[str, ak.Column]:
    r, makers = history.records, where.any(axis=0)

    def share(hits: ak.Floats, misses: ak.Floats, add_up: Callable[[ak.Floats], ak.Floats]) -> ak.Floats:
        hit, miss = (add_up(np.nan_to_num(cells[:, makers]))[where[:, makers]] for cells in (hits, misses))
        return ak.ratio(hit, hit + miss)

    return _who(history, where) | {
        "change": ak.label(_change(history, where, _CHANGES), "Change"),
        "tpr_before": ak.rate(share(r.tp, r.fn, before), "Caught earlier"),
        "tpr": ak.rate(share(r.tp, r.fn, np.asarray), "Caught then"),
        "fpr_before": ak.rate(share(r.fp, r.tn, before), "False alarms earlier"),
        "fpr": ak.rate(share(r.fp, r.tn, np.asarray), "False alarms then"),
        "q": ak.p_value(history.q[where], "q"),
    }


def _own_tables(history: History) -> list[ak.Table]:
    r, where = history.records, history.present
    gain = np.where(r.gain_min == r.gain_max, r.gain_min, np.nan)
    columns = _who(history, where) | {
        "n": ak.count(r.n[where], "[Cases]"),
        "flags": ak.count(r.flags[where], shown=False),
        "positives": ak.count((r.tp + r.fn)[where], "[Events]"),
        "tp": ak.count(r.tp[where], "Caught"),
        "fp": ak.count(r.fp[where], shown=False),
        "gain": ak.count(gain[where], "Machine's gain", lower=r.gain_lower[where], upper=r.gain_upper[where]),
        "risk": ak.rate(history.risk[where].round(3), "Risk rank", shown=not np.isnan(history.risk).all()),
        "verdict": ak.verdict(_verdicts(history.verdict[where]), "Verdict"),
        "change": ak.label(_change(history, where, _CHANGES), shown=False),
        "p": ak.p_value(two_sided(history.z[where]), shown=False),
        "q": ak.p_value(history.q[where], shown=False),
        "q_own": ak.p_value(history.q_own[where], shown=False),
    }
    for name, shift in zip(("own_shift", "standing_shift"), history.shifts, strict=True):
        columns[name] = ak.estimate_column(ak.number, shift[where], shown=False)
    caption = "The machine's gain is how many more [events] it catches with as many flags."
    if columns["risk"].shown:
        caption += " The risk rank places these [cases] among everyone's in the first period; 50% is typical."
    told = history.worse | history.better | history.latest_test
    said = _performance_columns(history, told) | {"change": ak.text(_change(history, told, _CHANGE_WORDS))}
    sentence = (
        "In the period {period} this [maker] caught {tpr} of [events], with false alarms on {fpr} of other "
        "[cases]; earlier it was {tpr_before} and {fpr_before}. Their performance was {change}."
    )
    return [
        ak.Table("own_change", "", said, scope="maker", sentences=(sentence,), shown=False, exported=False),
        ak.Table("maker_periods", "Period by period", columns, caption=caption, scope="maker"),
    ]


def _figure(history: History) -> ak.Figure:
    own, standing = (shift.value for shift in history.shifts)
    steady = history.latest_test & ~(history.worse | history.better).any(axis=0)
    kinds: list[tuple[ak.Bools, str, ak.Tone]] = [
        (steady, "No clear change (latest period)", "muted"),
        (history.worse, "Worse", "machine"),
        (history.better, "Better", "human"),
    ]
    layers = [ak.Layer("rule", x=[0], tone="muted"), ak.Layer("rule", y=[0], tone="muted")]
    layers += [
        ak.Layer(
            "points", own[where], standing[where], name, tone, owners=history.makers[np.nonzero(where)[1]]
        )
        for where, name, tone in kinds
        if where.any()
    ]
    return ak.Figure(
        "changes",
        "Each [maker] against their own earlier periods",
        "Each mark is one [maker]. To the left, they told [cases] with the [event] from the others less well "
        "than before; lower down, they lost ground to the machine. Both are in standard deviations of "
        "separation (d′). A small caseload scatters widely by chance, so distance alone is not evidence.",
        [ak.Panel(ak.Axis("Change in own accuracy"), ak.Axis("Change against the machine"), layers)],
    )
