"""makers.csv, and what each dossier says of its own row."""

from dataclasses import replace

import numpy as np
import pandas as pd

import auditkit as ak

WATCH_LEVEL = 0.05

_RANGES = " Where outcomes are unknown, the gain is given as its bounds, and sorts by the lower."
_MEANINGS = pd.Index(
    [
        "This is grounds for a review of these [cases]. It is not a finding of fault.",
        "This [maker] uses something that the machine lacks, and it may be worth learning what.",
        "More [cases] could settle it either way.",
        "Nothing should be concluded from comparing this [maker] with the machine, for or against.",
    ]
)


def on_watch(verdicts: ak.Verdicts) -> ak.Bools:
    """Inconclusive, though p_machine alone would have been significant."""
    if verdicts.p_machine is None:
        return np.zeros(len(verdicts.verdict), dtype=bool)
    return np.asarray((verdicts.p_machine <= WATCH_LEVEL) & (verdicts.names == "inconclusive"))


def makers_table(context: ak.Context, tipping: ak.Floats) -> ak.Table:
    """One row a maker. Its shown columns are the report's list of makers."""
    evidence, verdicts = context.evidence, context.verdicts()
    counts, comparison, rates = evidence.counts, evidence.comparison, evidence.rates
    side, gain = comparison.against_machine, comparison.gain()
    tested, seen = verdicts.q_machine is not None, not evidence.flags_unseen
    blank = np.full(len(counts.n), np.nan)

    def pvalues(name: str, heading: str = "") -> ak.Column:
        values = getattr(verdicts, name)
        return ak.p_value(blank if values is None else values, heading, shown=bool(heading) and tested)

    columns = {
        "maker": ak.maker_id(evidence.maker_ids, "[Maker]"),
        "verdict": ak.verdict(verdicts.names, "Verdict"),
        "n": ak.count(counts.n, "[Cases]"),
        "flags": ak.count(counts.flags, "Flagged"),
        "positives": ak.count(counts.positives, "[Events]" if not counts.unknown.any() else "Known [events]"),
        "tp": ak.count(counts.tp, "Caught", shown=seen),
        **{name: ak.count(getattr(counts, name), shown=False) for name in ("fp", "fn", "tn", "unknown")},
        "tpr": ak.estimate_column(ak.rate, rates.tpr, shown=False),
        "fpr": ak.estimate_column(ak.rate, rates.fpr, shown=False),
        "gain": ak.estimate_column(ak.count, gain, "Machine's gain", shown=seen),
        "gain_se": ak.number(np.sqrt(side.variance), shown=False),
        "differing": ak.count(comparison.differing, shown=False),
        "human_only": ak.count(side.human_only, shown=False),
        "machine_only": ak.count(side.machine_only, shown=False),
        "statistic": ak.number(verdicts.statistic, "Statistic", shown=not tested),
        "p_machine": pvalues("p_machine"),
        "p_human": pvalues("p_human"),
        "q_machine": pvalues("q_machine", "q, machine"),
        "q_human": pvalues("q_human", "q, human"),
        "watch": ak.yes_no(on_watch(verdicts), "Watch", shown=tested),
        "tipping_point": ak.count(tipping, "Tipping point", shown=bool(np.isfinite(tipping).any())),
        "reason": ak.text(verdicts.reason, shown=False),
        "threshold": ak.number(
            ak.ScoreScale.of(context.settings).sign * verdicts.point.threshold, shown=False
        ),
        "tie_share": ak.number(verdicts.point.share, shown=False),
    }
    if counts.unknown.any():
        columns |= ak.bound_columns("gain", ak.count, gain)
        columns |= ak.bound_columns("tpr", ak.rate, rates.tpr) | ak.bound_columns("fpr", ak.rate, rates.fpr)
    caption = (
        "The machine's gain is how many more [events] it catches with as many flags on the same [cases]; "
        "a negative gain favours the [maker]. Its range is the 95% interval. The tipping point is "
        "how many wrongly recorded outcomes would overturn a verdict."
    )
    return ak.Table(
        "makers",
        "Every [maker]",
        columns,
        caption=caption + _RANGES * bool(counts.unknown.any()) if seen else "",
        scope="maker",
        role="roster",
        shown=False,
    )


def dossier_tables(context: ak.Context, makers: ak.Table) -> list[ak.Table]:
    """The verdict in sentences, then the counts that it rests on."""
    evidence, verdicts, listed = context.evidence, context.verdicts(), makers.columns
    counts = evidence.counts
    complete = counts.unknown == 0

    def where(shown: ak.Bools, values: ak.Floats | ak.Ints) -> ak.Floats:
        return np.where(shown, values, np.nan)

    gain, comparison = listed["gain"], evidence.comparison
    differs = complete & (comparison.differing > 0)
    bounded = ~complete & (not evidence.flags_unseen)
    said = {
        name: listed[name]
        for name in (
            "maker",
            "n",
            "flags",
            "positives",
            "verdict",
            "reason",
            "differing",
            "human_only",
            "tipping_point",
        )
    }
    said |= {
        # Where tied scores share a flag, this keeps the rounded counts in step with the rounded gain.
        "machine_only": ak.count(
            listed["machine_only"].values
            + np.floor(listed["human_only"].values + 0.5 + 1e-9)
            - listed["human_only"].values
        ),
        "caught": ak.count(where(complete, counts.tp)),
        "machine": ak.count(where(complete, counts.tp + gain.values)),
        "gain": ak.count(
            where(differs, gain.values), lower=where(differs, gain.lower), upper=where(differs, gain.upper)
        ),
        "unknown": ak.count(where(~complete, counts.unknown)),
        "least": ak.count(comparison.against_machine.gain),
        "most": ak.count(comparison.against_human.gain),
        "bounded": ak.count(
            np.full(len(gain), np.nan), lower=where(bounded, gain.lower), upper=where(bounded, gain.upper)
        ),
        "meaning": ak.text(pd.Categorical.from_codes(verdicts.verdict, _MEANINGS)),
        "nought": ak.count(where(differs & _reaches_zero(gain, verdicts), 0 * counts.n)),
        "watch_p": ak.p_value(where(on_watch(verdicts), listed["p_machine"].values)),
    }
    bounds = (
        "Whatever it was, the machine's gain with as many flags lies between {least} and {most} [events]."
    )
    if evidence.flags_unseen:
        bounds = (
            "A verdict can therefore rest only on a comparison with colleagues' [cases], as set out below."
        )
    sentences = (
        (
            "On {n:[case]|[cases]}, {maker} flagged {flags} and caught {caught} of"
            " {positives:[event]|[events]}. With {flags:flag|flags} the machine would have caught {machine}."
        ),
        "On {n:[case]|[cases]}, {maker} flagged {flags}. The outcome of {unknown} is not known. " + bounds,
        "Allowing for chance as well, the range is {bounded}.",
        (
            "The [maker] and the machine each flagged {differing:[case]|[cases]} that the other did not. "
            "Among those, the [maker] caught {human_only:[event]|[events]} and the machine {machine_only}, "
            "so the machine's gain is {gain}."
        ),
        "{reason} {meaning}",
        (
            "The range in brackets reaches {nought} all the same. It is rounded and allows for error on both"
            " sides, while a verdict tests one side."
        ),
        (
            "The verdict takes the recorded outcomes as right. It would fall if {tipping_point} of them, on"
            " the [cases] that matter most, {tipping_point:?was|were} wrong."
        ),
        (
            "Taken alone, the machine's lead would be unusual (p: {watch_p}). Among this many [makers] some"
            " such leads arise by chance, so it is a reason to watch the next period and no more."
        ),
    )
    story = ak.Table(
        "verdict", "", said, scope="maker", role="headline", sentences=sentences, shown=False, exported=False
    )
    return [story, _counts_table(evidence, listed)]


def _reaches_zero(gain: ak.Column, verdicts: ak.Verdicts) -> ak.Bools:
    """Who has a verdict by a one-sided test, though the interval as it is printed holds 0."""
    assert gain.lower is not None and gain.upper is not None
    decided = (verdicts.machine_wins | verdicts.human_wins) & (verdicts.p_machine is not None)
    return np.asarray(decided & (gain.lower < 0.5) & (gain.upper >= -0.5))


def _counts_table(evidence: ak.Evidence, listed: dict[str, ak.Column]) -> ak.Table:
    headings = {
        "tp": "Flagged, had the [event]",
        "fn": "Not flagged, had the [event]",
        "fp": "Flagged, had no [event]",
        "tn": "Not flagged, had no [event]",
        "unknown": "Outcome not known",
        "tpr": "Share of [events] caught",
        "fpr": "False alarm rate",
        "q_machine": "q for a machine lead",
        "q_human": "q for a human lead",
        "statistic": "The criterion's statistic",
    }
    shown = ["fn", "tn"] if evidence.flags_unseen else ["tp", "fn", "fp", "tn", "tpr", "fpr"]
    shown += ["unknown"] if evidence.counts.unknown.any() else []
    shown += [name for name in ("q_machine", "q_human", "statistic") if listed[name].shown]
    columns = {name: replace(listed[name], heading=headings[name], shown=True) for name in shown}
    return ak.Table(
        "own_counts", "The counts", {"maker": listed["maker"], **columns}, scope="maker", exported=False
    )
