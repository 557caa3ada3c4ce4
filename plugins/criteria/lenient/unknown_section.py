"""How many outcomes are unknown, and what allowing for them cost."""

import numpy as np

import auditkit as ak

TITLE = "Outcomes that were not seen"
_QUESTION = "Which outcomes were not seen?"


def unknown_section(context: ak.Context, refuted: bool) -> ak.Section:
    """The counts, the bounds on the machine's gain over all makers, and filling against dropping.

    `refuted` is whether the check of random assignment failed.
    """
    evidence, counts = context.evidence, context.evidence.counts
    comparison, n, unknown = evidence.comparison, int(counts.n.sum()), int(counts.unknown.sum())
    unseen = ak.Behind(evidence.cases, rows=evidence.outcome == ak.UNKNOWN)
    values = {
        "n": ak.count(n),
        "unknown": ak.count(unknown),
        "share": ak.rate(unknown / n),
        "unknown_flagged": ak.count(counts.unknown_flagged.sum(), behind=unseen),
        "gain_min": ak.count(comparison.against_machine.gain.sum()),
        "gain_max": ak.count(comparison.against_human.gain.sum()),
    }
    support = min(unknown, n - unknown)
    if not evidence.flags_unseen:
        answer = "The matched comparison counts each against its own claim, so it holds whatever they were."
    elif refuted:
        answer = "No fair benchmark is left, because [cases] clearly do not reach [makers] at random."
    elif evidence.random_assignment:
        answer = (
            "So the machine can be tried only on the [cases] of the most lenient [makers], within bounds."
        )
    else:
        answer = "So a [maker]'s own [cases] give bounds, and no verdict that can be relied on."
    among = ", among them every flagged one" if evidence.flags_unseen else ""
    findings = [
        ak.Finding(
            f"The outcome of {{unknown}} of {{n:[case]|[cases]}} ({{share}}) is not known{among}. {answer}",
            {name: values[name] for name in ("unknown", "n", "share")},
            question=_QUESTION,
            support=support,
        ),
        ak.Finding(
            "With as many flags on each [maker]'s own [cases], the machine's gain over them all lies between "
            "{gain_min} and {gain_max} [events]; a negative gain favours the [makers]. Those [cases] cannot "
            "say where in that range it is.",
            {name: values[name] for name in ("gain_min", "gain_max")},
            support=support,
        ),
    ]
    tables = [ak.Table("unseen", "Unknown outcomes", values, shown=False)]
    if evidence.flags_unseen:
        findings += _flags_unseen(evidence.random_assignment, n)
    else:
        finding, table = _cost_of_filling(context)
        findings, tables = [*findings, finding], [*tables, *table]
    return ak.Section(TITLE, part="verdicts", findings=findings, tables=tables)


def _flags_unseen(random_assignment: bool, support: int) -> list[ak.Finding]:
    sentences = [
        "Nobody sees what a flagged [case] would have done without the flag. Dropping those [cases] would "
        "leave no flag to judge, so it is not an alternative here. And since [makers] see things that the "
        "machine does not, the unflagged [cases] do not stand for the flagged ones with the same score."
    ]
    if not random_assignment:
        sentences.append(
            "Verdicts are possible if [cases] reach [makers] as good as at random, as under a rota. If they "
            "do, say so with --random-assignment, and name what the rota depends on with --within."
        )
    return [ak.Finding(sentence, support=support) for sentence in sentences]


def _cost_of_filling(context: ak.Context) -> tuple[ak.Finding, list[ak.Table]]:
    evidence = context.evidence
    known, makers = np.flatnonzero(evidence.outcome != ak.UNKNOWN), len(evidence.makers)
    try:
        dropped = context.judge(context.subset(known, score=evidence.score[known]))
    except ak.CannotCompute:
        return ak.Finding(
            "Too few outcomes are known to show what dropping the rest would give.", support=makers
        ), []
    filled = context.verdicts()
    lost = (dropped.machine_wins & ~filled.machine_wins) | (dropped.human_wins & ~filled.human_wins)
    finding = ak.Finding(
        "Dropping the [cases] with no outcome would have given {lost:[maker]|[makers]} a verdict that they "
        "do not get here. Dropping is safe only if outcomes go missing for reasons unrelated to what they "
        "were. No test can show that, and where it is untrue a few missing outcomes give many false "
        "verdicts.",
        {"lost": ak.count(lost.sum())},
        support=makers,
    )
    columns = {
        "verdict": ak.verdict([kind.name for kind in ak.Verdict], "Verdict"),
        "filled": ak.count(np.bincount(filled.verdict, minlength=len(ak.Verdict)), "[Makers], in this audit"),
        "dropped": ak.count(np.bincount(dropped.verdict, minlength=len(ak.Verdict)), "Had they been dropped"),
    }
    return finding, [ak.Table("filling_cost", "What allowing for the unknown outcomes cost", columns)]
