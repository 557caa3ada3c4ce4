"""What the report says of the four policies."""

from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import ClusteredSample, Estimate, Rates

from .evaluation import Evaluation
from .gains import Gain, sketch
from .sample import PolicyCases

TITLE = "Which way of deciding works best?"
POLICIES = {
    "humans": "The [makers], as now",
    "handover": "The handover",
    "machine": "The machine alone",
    "combined": "Score and decision together",
}
_ADVICE = {
    "handover": "Handing the machine the [cases] of the [makers] whom it beats",
    "machine": "Flagging by the machine's score alone",
    "combined": "Combining each [maker]'s decision with the machine's score",
}
QUESTION = "Would another way of deciding do better?"
_ASSUMPTIONS = [
    "Future [cases] must resemble these, and the [makers] must go on deciding as they did. People who know "
    "that a rule will follow their decision may decide differently, so try a policy before adopting it.",
    "Every [event] counts the same here, and so does every false alarm. A policy may move flags between "
    "[makers] and between kinds of [case], so read what it does to each protected category (--protected).",
]


def comparison_section(
    evaluation: Evaluation,
    training: PolicyCases,
    held_out: PolicyCases,
    handed: int,
    behind: dict[str, ak.Behind],
    level: float,
    sampled: bool,
) -> ak.Section:
    """The recommendation, policies.csv, the curves, and where each gain comes from."""
    winner, complete = evaluation.winner(level), held_out.known() is held_out
    sample = ClusteredSample.of(held_out.outcome, held_out.cluster)
    rates = [
        Rates.of(sample, held_out.flag),
        *(Rates.of(sample, e.probability) for e in evaluation.entries.values()),
    ]
    tpr, fpr, f1 = (Estimate.stack([r.measure(name) for r in rates]) for name in ("tpr", "fpr", "f1"))
    none = Estimate(*np.array([[0], [0], [np.nan], [np.nan]]))
    gain = Estimate.stack([none, *(_estimate(e.gains) for e in evaluation.entries.values())])
    blank, added = Estimate.missing(), _estimate([evaluation.from_decisions])
    at_human_fpr = [
        Rates.of(sample, e.gains[0].probability).measure("tpr") for e in evaluation.entries.values()
    ]
    at_human_fpr = [tpr[:1], *at_human_fpr]
    makers = dict.fromkeys(POLICIES, len(held_out.maker)) | ({"handover": handed} if handed else {})

    def tally(name: str) -> ak.Column:
        return ak.count([r.counts[name][0] for r in rates], shown=False)

    columns = {
        "policy": ak.label(list(POLICIES), shown=False),
        "description": ak.text(list(POLICIES.values()), "Policy", basis=()),
        "makers": ak.count(list(makers.values()), shown=False),
        **{name: tally(name) for name in ("n", "positives", "negatives", "tp", "fp")},
        "tpr": ak.estimate_column(ak.rate, tpr, "[Events] caught"),
        "fpr": ak.estimate_column(ak.rate, fpr, "False alarms"),
        "f1": ak.estimate_column(ak.rate, f1, shown=False),
        "tpr_at_human_fpr": ak.estimate_column(
            ak.rate, Estimate.stack(at_human_fpr), "Caught at the [makers]' false alarm rate", shown=complete
        ),
        "gain": ak.estimate_column(ak.points, gain, "Gain, points"),
        "assured_gain": ak.points(
            [np.nan, *(evaluation.assured(p, level) for p in evaluation.entries)], "Assured gain"
        ),
        "error_removed": ak.estimate_column(ak.rate, Estimate.stack([blank] * 3 + [added]), shown=False),
        "recommended": ak.yes_no([policy == winner for policy in POLICIES], "Recommended"),
    }
    caption = (
        "The first two figures are those of each rule as it was fixed beforehand. The gain puts all on one "
        "footing, with as many false alarms as the [makers] had. The assured gain is a lower limit from "
        "every [case] that the policy was not fitted on, which allows for having tried three policies. A "
        "policy is recommended only if that is positive and the gain's interval lies above 0."
        + ak.BOUNDS_CAPTION
        * (not complete)
    )
    tables = [
        ak.Table(
            "policies",
            "The policies on held-out [cases]",
            columns,
            caption=caption,
            annex=True,
            support=held_out.support,
            behind=ak.Behind.stack([*behind.values()]),
        )
    ]
    basis = ak.Finding(
        "The policies were set on {kept:[case]|[cases]} and tried on {n} others, of which {events} had the "
        "[event]." + " These are random samples of the [cases]." * sampled,
        {
            "kept": ak.count(len(training)),
            "n": ak.count(len(held_out)),
            "events": ak.count(rates[0].counts["positives"]),
        },
        support=held_out.support,
    )
    owed = ak.Finding(
        "The machine can also work alone, with its own threshold for each [maker]. Using the decisions too "
        "removed {added} of its error in forecasting the [event]. The combination is recommended only if "
        "that is clearly above 0 and it also catches more, "
        + ("and both hold." if evaluation.decisions_help else "which was not shown."),
        {"added": ak.estimate_column(ak.rate, added)},
        support=held_out.support,
    )
    return ak.Section(
        TITLE,
        part="policies",
        findings=[
            replace(_recommendation(winner, evaluation, gain, held_out.support), behind=behind[winner]),
            basis,
            owed,
        ],
        figures=[_figure(evaluation, held_out, tpr, fpr, behind["handover"])] if complete else [],
        tables=[*tables, _sources(evaluation, held_out)] if complete else tables,
        assumptions=_ASSUMPTIONS,
    )


def _estimate(gains: list[Gain]) -> Estimate:
    """The gain with its 95% interval, over each way of filling the unknown outcomes."""
    ends = np.array([[g.value + side * g.margin(0.025) for side in (0, 0, -1, 1)] for g in gains]).clip(-1, 1)
    return Estimate.envelope([Estimate(*row[:, None]) for row in ends])


def _recommendation(winner: str, evaluation: Evaluation, gain: Estimate, support: int) -> ak.Finding:
    if winner == "humans":
        sentence = (
            "No change is recommended. On [cases] that they were not fitted on, neither a handover nor the "
            "machine alone clearly beat the [makers], and no combination clearly beat both them and the "
            "machine."
        )
        if evaluation.entries["combined"].gains[0].clear and not evaluation.decisions_help:
            sentence += (
                " The combination did beat the [makers], but not clearly the machine with its own threshold "
                "for each [maker]. Such thresholds may be worth a trial."
            )
        return ak.Finding(sentence, question=QUESTION, support=support)
    return ak.Finding(
        f"{_ADVICE[winner]} is recommended for a trial. On [cases] kept aside, and set to give as many false "
        "alarms as the [makers] did, it raised the share of [events] caught by {gain:point|points}. Unlike "
        "the machine in the verdicts, it may move flags between [makers].",
        {"gain": ak.estimate_column(ak.points, gain[np.array([list(POLICIES).index(winner)])])},
        question=QUESTION,
        rests_on="[cases] and decisions staying as they were. If not, the gain may not come",
        support=support,
    )


def _sources(evaluation: Evaluation, held_out: PolicyCases) -> ak.Table:
    split = {name: (e.gains[0], e.same_workload) for name, e in evaluation.entries.items() if e.same_workload}
    parts = [(ranking, whole.beyond(ranking, held_out), whole) for whole, ranking in split.values()]
    ranking, thresholds, whole = (
        Estimate.stack([_estimate([g]) for g in part]) for part in zip(*parts, strict=True)
    )
    return ak.Table(
        "policy_gains",
        "Where the gain comes from, in points",
        {
            "policy": ak.label(list(split), shown=False),
            "description": ak.text([POLICIES[name] for name in split], "Policy"),
            "ranking": ak.estimate_column(ak.points, ranking, "Better ranking"),
            "thresholds": ak.estimate_column(ak.points, thresholds, "Better thresholds"),
            "gain": ak.estimate_column(ak.points, whole, "Together"),
        },
        detail=True,
        caption=(
            "Better ranking is what the policy gains by choosing which of each [maker]'s [cases] to flag, "
            "while strict [makers] stay strict and lenient ones lenient. Better thresholds is what it gains "
            "beyond that by moving flags between [makers]. With few [cases] a [maker] there is little to "
            "re-rank, and the second takes more of the credit."
        ),
        annex=True,
        support=held_out.support,
    )


def _figure(
    evaluation: Evaluation, held_out: PolicyCases, tpr: Estimate, fpr: Estimate, changed: ak.Behind
) -> ak.Figure:
    machine, combined = (evaluation.entries[name].risk for name in ("machine", "combined"))
    assert machine is not None and combined is not None
    layers = [
        ak.Layer("line", *sketch(machine, held_out), POLICIES["machine"], "machine"),
        ak.Layer("line", *sketch(combined, held_out), POLICIES["combined"], "accent", dashed=True),
        ak.Layer("points", fpr.value[1], tpr.value[1], POLICIES["handover"], "ink", behind=changed),
        ak.estimate_layer(fpr.value[0], tpr[:1], POLICIES["humans"], "human"),
    ]
    negatives, positives = (int(np.count_nonzero(held_out.outcome == value)) for value in (0, 1))
    widest = float(np.clip(3 * fpr.value.max(), 0.02, 1))
    lowest = float(np.clip(1 - 3 * (1 - tpr.lower.min()), 0, 0.9))
    return ak.Figure(
        "policies",
        "The policies on held-out [cases]",
        "Higher and further left is better. Each line shows a policy as its threshold moves. Its height "
        "above the [makers]' mark is its gain; the whisker is the 95% interval of the [makers]' own rate.",
        [
            ak.Panel(
                ak.Axis("False alarms", "rate", limits=(0, widest), total=negatives),
                ak.Axis("[Events] caught", "rate", limits=(lowest, 1), total=positives),
                layers,
            )
        ],
        support=held_out.support // 10,
    )
