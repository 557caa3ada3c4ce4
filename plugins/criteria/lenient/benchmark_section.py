"""The check of random assignment, and each maker's failure rate beside the bounds on the machine's."""

import numpy as np

import auditkit as ak

from .assignment import AssignmentCheck
from .criterion import BenchmarkVerdicts
from .curves import failure_curves

_ASSIGNMENT = "Do [cases] reach [makers] at random?"
_READING = (
    "A failure is a [case] that was not flagged and had the [event], as a share of all [cases]; lower is "
    "better. The band holds the machine's failure rate at each flag rate, whatever the unseen outcomes were. "
    "A mark just above it may be there by chance, so a place on this figure is not a verdict."
)


def assignment_section(check: AssignmentCheck, refuted: bool) -> ak.Section:
    """What was checked, worst first."""
    if not check.variables:
        reason = "The [makers] share too few [cases] of one kind for it to be checked. It is taken on trust."
        return ak.Section(_ASSIGNMENT, part="verdicts", reason=reason)
    order = np.argsort(check.p, kind="stable")
    values = {"variable": ak.label(check.variables[order[0]]), "p": ak.p_value(check.p[order[0]])}
    if refuted:
        sentence = (
            "No: the [makers]' [cases] differ more than chance allows, most clearly in “{variable}” (p: "
            "{p}). One [maker]'s [cases] cannot stand for another's, so the lenient benchmark gives no "
            "verdicts. If assignment is random only inside a place, a shift or a period, name it with "
            "--within."
        )
    else:
        sentence = (
            "Nothing that was recorded clearly contradicts it; the least even is “{variable}” (p: {p}). This "
            "cannot show that [cases] are alike in what was not recorded."
        )
    findings = [ak.Finding(sentence, values, support=check.rows)]
    if check.unusual.any() and not refuted:
        findings.append(
            ak.Finding(
                "The [cases] of {unusual:[maker]|[makers]} have clearly higher or lower scores than their "
                "colleagues'. The lenient benchmark gives them no verdict.",
                {"unusual": ak.count(check.unusual.sum())},
                support=len(check.unusual),
            )
        )
    table = ak.Table(
        "assignment",
        "How evenly the [cases] are spread",
        {
            "variable": ak.label(np.array(check.variables)[order], "What was compared"),
            "ratio": ak.number(check.ratio[order], "Differences, against chance"),
            "p": ak.p_value(check.p[order], "p"),
        },
        caption="Under random assignment the differences, as a multiple of what chance gives, are near 1. "
        "The p-values allow for the number of comparisons.",
        support=check.rows,
    )
    return ak.Section(_ASSIGNMENT, part="verdicts", findings=findings, tables=[table])


def benchmark_section(evidence: ak.Evidence, verdicts: BenchmarkVerdicts) -> ak.Section:
    """failure_rates.csv, the dossiers' sentences, and the figures."""
    failures, rows = verdicts.failures, verdicts.benchmark
    low, high, compared = failures.against_human, failures.against_machine, ~np.isnan(verdicts.statistic)
    n = np.where(compared, failures.n, np.nan)
    flag_rate, own = ak.ratio(failures.flags, n), ak.ratio(high.own, n)
    least, most, lower, upper = np.where(compared, failures.machine_rate().ends, np.nan)
    excess_lower, excess_upper = (end / n for end in failures.excess_interval())
    exact, blank = high.own == low.own, np.full(len(n), np.nan)
    columns = {
        "maker": ak.maker_id(evidence.maker_ids, "[Maker]"),
        "n": ak.count(failures.n, "[Cases] compared"),
        "flags": ak.count(failures.flags, "Flagged"),
        "failures": ak.count(high.own, "Known failures"),
        "failure_rate": ak.rate(np.where(exact, own, np.nan), "Failure rate"),
        "failure_rate_min": ak.rate(own, shown=False),
        "failure_rate_max": ak.rate(low.own / n, shown=False),
        "machine_failure_rate": ak.rate(blank, "The machine's", lower=lower, upper=upper),
        "machine_min": ak.rate(least, shown=False),
        "machine_max": ak.rate(most, shown=False),
        "excess": ak.points(blank, "Excess, points", lower=excess_lower, upper=excess_upper),
        "verdict": ak.verdict(verdicts.names, shown=False),
    }
    sentences = (
        "On {n:[case]|[cases]} that can be compared, {maker} flagged {flags}. Of the rest, {failures} "
        "{failures:?is|are} known to have had the [event]: a failure rate of {failure_rate_min} of all the "
        "[cases].",
        "Flagging the same share of the most lenient colleagues' [cases], the machine would have had a "
        "failure rate between {machine_min} and {machine_max}, depending on outcomes that were not seen. "
        "Allowing for chance too, the [maker]'s rate minus the machine's is {excess:point|points}.",
    )
    table = ak.Table(
        "failure_rates", "Failure rates", columns, scope="maker", sentences=sentences, shown=False
    )
    lenient = len(np.unique(evidence.maker[rows]))
    behind = ak.Behind(evidence.cases, rows=rows)
    finding = ak.Finding(
        "The machine was run on {n:[case]|[cases]} of the {lenient} most lenient [makers], who flagged "
        "{share} of them. A [maker] is judged worse only if they clearly have more failures than the machine "
        "would even if every unseen outcome went against it. Nobody is compared with their own [cases].",
        {
            "n": ak.count(len(rows)),
            "lenient": ak.count(lenient),
            "share": ak.rate(evidence.flag[rows].mean()),
        },
        support=lenient,
        behind=behind,
    )
    return ak.Section(
        "The machine on the lenient [makers]' [cases]",
        part="verdicts",
        findings=[finding, _same_time(evidence, verdicts.strata.block)],
        figures=_figures(evidence, verdicts, flag_rate, own, behind.support(lenient)),
        tables=[table],
        assumptions=[
            "The lenient benchmark needs [cases] to reach [makers] as good as at random, and an unflagged "
            "[case] to turn out the same whoever passed it."
        ],
    )


def _same_time(evidence: ak.Evidence, block: str) -> ak.Finding:
    question = ""
    if block:
        text = (
            f"The [makers] sat at different times, so each is compared only with those of the same {block}."
        )
    elif evidence.cases.date is None and evidence.cases.period is None:
        question = "What was taken on trust?"
        text = (
            "That the [makers] sat at the same time, or that [cases] did not change over time. If neither "
            "holds, a [maker] can be blamed for a bad year. With dates or periods it could be checked."
        )
    else:
        text = "The records show no change over time that would fall on some [makers] more than others."
    return ak.Finding(text, question=question, in_dossiers=bool(question), support=len(evidence.cases))


def _figures(
    evidence: ak.Evidence,
    verdicts: BenchmarkVerdicts,
    flag_rate: ak.Floats,
    own: ak.Floats,
    behind: ak.Behind,
) -> list[ak.Figure]:
    # In tenths, since the axis would otherwise give the strictest maker's flag rate.
    widest = min(float(np.ceil(10 * np.fmax.reduce(flag_rate, initial=0.1) + 0.2)) / 10, 1)
    curves = failure_curves(evidence, verdicts.benchmark, verdicts.strata.level, np.linspace(0, widest, 41))
    band = ak.Layer(
        "band",
        curves.flag_rate,
        None,
        "Bounds on the machine",
        "machine",
        lower=curves.least,
        upper=curves.most,
    )
    contraction = ak.Layer("line", curves.flag_rate, curves.contraction, "Contraction", "muted", dashed=True)
    x = ak.Axis("Share of [cases] flagged", "rate", limits=(0, widest), total=len(verdicts.benchmark))
    y = ak.Axis("Failure rate", "rate", total=len(verdicts.benchmark))
    pooled = ""
    if verdicts.strata.level.any():
        own = np.interp(flag_rate, curves.flag_rate, curves.most) + verdicts.statistic
        pooled = (
            " The band pools all kinds of [case], so each mark is adjusted for the kinds that its [maker] "
            "sees: its distance from the band's upper edge is their own."
        )
    return [
        ak.Figure(
            "failure_rates",
            "Failure rates: the [makers] and the machine",
            f"{_READING}{pooled} Contraction lets the machine add flags to those of the lenient [makers]. It "
            "credits the machine with what they knew, and is shown only for comparison.",
            [ak.Panel(x, y, [band, contraction, *ak.by_verdict(flag_rate, own, evidence.makers, verdicts)])],
            support=int((evidence.outcome[verdicts.benchmark] == 1).sum()) // 10,
            behind=behind,
        ),
        ak.Figure(
            "own_failure_rate",
            "Failure rate beside the machine's",
            _READING + pooled,
            [
                ak.Panel(
                    x,
                    y,
                    [band, ak.Layer("points", flag_rate, own, "This [maker]", "own", owners=evidence.makers)],
                )
            ],
            scope="maker",
        ),
    ]
