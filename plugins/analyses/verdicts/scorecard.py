"""The verdicts taken together: the first page's answers, the tally and the funnel."""

import numpy as np

import auditkit as ak
from auditkit.stats import Z95, ClusterSums

from .assumptions import assumptions, checks_found, taken_on_trust
from .glossary import TERMS
from .makers_table import dossier_tables, makers_table, on_watch
from .tipping import tipping_points

_MOST_NAMED = 5
_MEANINGS = (
    "The machine did better, by more than the criterion puts down to chance.",
    "The [maker] did better, by more than the criterion puts down to chance.",
    "Neither was shown to be better. This is not the same as equal.",
    "The [cases] could not have shown a difference, so no test was made.",
)


def scorecard_section(context: ak.Context, machine: ak.Section) -> ak.Section:
    evidence, verdicts = context.evidence, context.verdicts()
    tipping = tipping_points(context)
    makers = makers_table(context, tipping)
    names = np.array([v.name for v in ak.Verdict], dtype=object)
    theirs = ak.Behind(context.cases, makers=ak.Labels(verdicts.verdict, names))
    tally = {
        "verdict": ak.verdict(names, "Verdict", basis=()),
        "makers": ak.count(np.bincount(verdicts.verdict, minlength=len(ak.Verdict)), "[Makers]"),
        "cases": ak.count(
            np.bincount(verdicts.verdict, evidence.counts.n, len(ak.Verdict)), "Their [cases]", behind=theirs
        ),
        "meaning": ak.text(_MEANINGS, "What it means", basis=()),
    }
    return ak.Section(
        "Verdicts",
        part="verdicts",
        findings=[*_answers(context, machine), *checks_found(context), *taken_on_trust(context, tipping)],
        figures=[] if evidence.flags_unseen else [_funnel(context)],
        tables=[
            ak.Table(
                "verdict_counts",
                "How the verdicts fall",
                tally,
                role="tally",
                annex=True,
                behind=ak.Behind(context.cases),
            ),
            makers,
            *dossier_tables(context, makers),
            ak.sums_table("maker_sums", {"maker": makers.columns["maker"]}, evidence.comparison),
        ],
        assumptions=assumptions(context),
        terms={t: m for t, m in TERMS.items() if t != "Watch" or context.settings.edition == "internal"},
        # The answers fill the first page, which comes just before this section.
        repeat_answers=False,
    )


def _answers(context: ak.Context, machine: ak.Section) -> list[ak.Finding]:
    evidence, verdicts, settings = context.evidence, context.verdicts(), context.settings
    counts, criterion = evidence.counts, context.criteria[0]
    cases = int(counts.n.sum())
    tally = {v.name: ak.count(np.count_nonzero(verdicts.verdict == v)) for v in ak.Verdict}
    audited, who = "Of them all, {flags} {flags:?was|were} flagged.", {"flags": ak.count(counts.flags.sum())}
    if not counts.unknown.any():
        audited, who["events"] = (
            "Of them all, {flags} {flags:?was|were} flagged and {events} had the [event].",
            ak.count(counts.positives.sum()),
        )
        if evidence.cases.case is not None and len(evidence.cases.case) < cases:
            event = evidence.outcome == 1
            sums = ClusterSums.of(np.zeros_like(event, np.int8), 1, evidence.cases.case.codes, event, event)
            audited += " The latter are {distinct:[case]|different [cases]}, counted for each decision."
            who["distinct"] = ak.count(sums.settled().clusters)

    named: dict[str, ak.Column]
    if context.fits:
        against, named = (
            "A model fitted to these records, which scored each [case] without having seen it.",
            {},
        )
    elif not settings.score:
        against, named = "A fixed rule, applied to the features of each [case].", {}
    else:
        column = settings.score_of(context.outcome)
        against, named = "The machine's score in the column {score}.", {"score": ak.label(column)}
    if machine.findings:
        against += " Its accuracy (AUC) is {auc}, where 0.5 is guessing and 1 is perfect."
        named["auc"] = machine.findings[0].values["auc"]

    found = (
        "The machine did better than {machine_better:[maker]|[makers]}, and {human_better} did better than"
        " the machine."
    )
    rest = (
        " The result is inconclusive for {inconclusive}, which does not mean as good as the machine, and"
        " {insufficient} had too little evidence to test."
    )
    follows = (
        "A verdict for the machine is grounds to review that [maker]'s work with them, not proof of fault."
    )
    watched = {}
    # These sentences would tell the public edition's reader whether a withheld count is zero.
    if settings.edition == "internal":
        if not (verdicts.machine_wins | verdicts.human_wins).any():
            found = "No [maker] was shown to be better or worse than the machine."
        if not verdicts.machine_wins.any():
            follows = (
                "No verdict gives grounds to review anyone. That does not show that all equal the machine."
            )
        if near := on_watch(verdicts).sum():
            follows += (
                " {watched:[maker]|[makers]} came close to a verdict, and {watched:?is|are} marked to watch."
            )
            watched = {"watched": ak.count(near)}
    elif min(each.values[0] for each in tally.values()) <= ak.SMALL_COUNT:
        rest += f" “{ak.SMALL_COUNT} or fewer” can mean none."
    sure, level = error_promise(context.error_control)
    return [
        ak.Finding(audited, who, question="Who was audited?", support=cases),
        ak.Finding(
            against,
            named,
            question="Against what?",
            in_dossiers=True,
            support=machine.findings[0].support if machine.findings else cases,
        ),
        ak.Finding(found + rest, tally, question="What was found?", support=cases),
        *_untestable(context),
        ak.Finding(
            f"{criterion.guarantee}{sure}", level, question="How sure is it?", in_dossiers=True, support=cases
        ),
        ak.Finding(follows, watched, question="What follows?", support=cases),
    ]


def _untestable(context: ak.Context) -> list[ak.Finding]:
    """Whoever flags nothing or everything escapes a verdict, and would pass for one with few cases."""
    counts, untested = context.evidence.counts, ~context.verdicts().judged
    usual = counts.flags.sum() / counts.n.sum()
    # The chance of so one-sided a record at everyone's rate, allowing for the number of makers.
    p = np.where(counts.flags == 0, 1 - usual, usual) ** counts.n * len(counts.n)
    extreme = untested & ((counts.flags == 0) | (counts.flags == counts.n)) & (p < 0.05)
    if context.settings.edition == "public" or not extreme.any():
        return []
    ids = context.evidence.maker_ids[extreme] if extreme.sum() <= _MOST_NAMED else []
    values = {"makers": ak.count(extreme.sum())} | {
        f"maker{n}": ak.maker_id([name]) for n, name in enumerate(ids)
    }
    names = f" ({', '.join(f'{{maker{n}}}' for n in range(len(ids)))})" * bool(len(ids))
    sentence = (
        f"Of those not tested, {{makers}}{names} flagged none or all of their [cases], which leaves nothing"
        " to test but calls for a look."
    )
    return [ak.Finding(sentence, values, question="What was found?")]


def error_promise(control: ak.ErrorControl | None) -> tuple[str, dict[str, ak.Column]]:
    if control is None:
        return "", {}
    promise = {
        "holm": " The chance of even one wrong verdict in each direction is at most {level}.",
        "none": " Of the [makers] who equal the machine, up to {level} get a wrong verdict in each "
        "direction.",
    }
    fdr = " On average at most {level} of the verdicts in each direction are expected to be wrong."
    return promise.get(control.multiplicity, fdr), {"level": ak.rate(control.level)}


def _funnel(context: ak.Context) -> ak.Figure:
    evidence, verdicts = context.evidence, context.verdicts()
    comparison = evidence.comparison
    least, most = comparison.against_machine.gain, comparison.against_human.gain
    informative = np.linspace(0, np.sqrt(max(comparison.informative.max() * 1.05, 4)), 30) ** 2
    null_limit = np.minimum(Z95 * np.sqrt(informative), informative)
    layers = [
        ak.Layer(
            "band",
            informative,
            None,
            "Roughly what chance alone gives",
            "muted",
            lower=-null_limit,
            upper=null_limit,
        ),
        ak.Layer("rule", y=[0]),
        *ak.by_verdict(comparison.informative, np.clip(0, least, most), evidence.maker_ids, verdicts),
    ]
    filled = (
        " Where outcomes are unknown, the gain is the bound nearest to zero."
        if evidence.counts.unknown.any()
        else ""
    )
    return ak.Figure(
        "funnel",
        "The machine's gain over each [maker]",
        "Each mark is one [maker]. Above the line the machine caught more with the same number of flags;"
        " below it the [maker] did. The funnel widens because more evidence allows larger chance gaps. It is"
        f" a guide: the marks show the verdicts.{filled}",
        [
            ak.Panel(
                ak.Axis("Informative [cases]: [events] that only one of the two flagged"),
                ak.Axis("Machine's gain, in [events] caught"),
                layers,
            )
        ],
    )
