"""Human and machine together: what the decisions add, and which way of deciding wins on held-out cases."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

import auditkit as ak

from .comparison_section import POLICIES, QUESTION, TITLE, comparison_section
from .evaluation import evaluate_policies
from .information_section import information_section
from .rule_section import rule_section
from .sample import PolicyCases

FEWEST_EVENTS = 5
_FITTED = (
    "The thresholds are on the scale of a score that was fitted for this audit and is not kept. Before "
    "applying the rule, fix the model that will be used, and audit its score with --score."
)


class PolicyOptions(ak.Options):
    """The options of `policies`."""

    level: float = Field(default=0.05, gt=0, lt=0.5)
    """The chance of recommending a policy that is no better than the makers."""
    most_cases: int = Field(default=1_000_000, ge=1000)
    """Each step reads a random sample of at most this many cases."""


def policies(context: ak.Context, options: PolicyOptions) -> list[ak.Section]:
    """Whether the decisions add information; the comparison of policies; and the rule, if one wins."""
    evidence = context.evidence
    if evidence.flags_unseen:
        raise ak.CannotCompute(
            "No flagged [case] has a known outcome. Nothing shows what a flag says about risk, or what would "
            "follow if a policy passed a [case] that was flagged, so no policy can be fitted or recommended."
        )

    def some(cases: int) -> ak.Rows:
        if cases <= options.most_cases:
            return slice(None)
        return np.sort(context.rng.choice(cases, options.most_cases, replace=False))

    everything = PolicyCases.of(evidence, some(len(evidence.cases)))
    if everything.support < FEWEST_EVENTS:
        raise ak.CannotCompute("Too few [cases] have the [event], or too few lack it, to compare policies.")
    sampled = len(everything) < len(evidence.cases)
    informed = information_section(everything, sampled)
    try:
        shared = context.product(ak.Handover)
        if shared.by_cell:
            raise ak.CannotCompute(
                "The [cases] were set aside by decision and outcome, as the paper does. That copies each "
                "[maker]'s luck into them, so they cannot show whether a policy wins."
            )
        kept = np.ones(len(evidence.cases), dtype=bool)
        kept[shared.rows] = False
        tried = some(len(shared.rows))
        # The audit's own fitted scores have seen held-out outcomes, and the handover's have not.
        parts = np.flatnonzero(kept)[some(len(kept) - len(shared.rows))], shared.rows[tried]
        training, held_out = (PolicyCases.of(evidence, rows, shared.score[rows]) for rows in parts)
        if min(training.support, held_out.support) < FEWEST_EVENTS:
            raise ak.CannotCompute(
                "Too few [cases] have the [event], or too few lack it, to fit a policy on some and try it on "
                "the rest."
            )
    except ak.CannotCompute as reason:
        return [informed, ak.Section(TITLE, part="policies", reason=str(reason))]
    evaluation = evaluate_policies(training, held_out, shared.chance[tried], context.rng)
    handed, aside = int(shared.handed.sum()), ak.Behind(context.cases, rows=shared.rows)
    changed = aside & ak.Behind(context.cases, rows=shared.rows, makers=shared.handed)
    behind = {name: changed if name == "handover" else aside for name in POLICIES}
    sections = [
        informed,
        comparison_section(evaluation, training, held_out, handed, behind, options.level, sampled),
    ]
    if (winner := evaluation.winner(options.level)) != "humans":
        rule = rule_section(winner, evaluation, everything, shared, ak.ScoreScale.of(context.settings))
        # The cases that are out of sample for it: the held-out ones, after the others if those count too.
        probability = evaluation.entries[winner].evidence.probability
        rows = np.concatenate(parts)[-len(probability) :]
        sections += ak.category_effects(
            context.cases,
            rows,
            evidence.outcome[rows],
            evidence.flag[rows],
            {winner: probability},
            name="policy",
            part="policies",
            baseline="the [makers]",
            recommended=winner,
            question=QUESTION,
        )
        sections.append(replace(rule, annex=True, assumptions=[_FITTED] * context.fits))
    return sections


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="policies",
        description="Do the decisions add information, and which policy wins on held-out cases?",
        options=PolicyOptions,
        run=policies,
        title=TITLE,
        part="policies",
        order=60,
        needs=(ak.Handover,),
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("policies", "Who should decide", order=50)
