"""What would have happened had the machine taken over from the makers whom it beats."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

import auditkit as ak

from .experiment import Experiment, flags_after, handed_over, try_handover
from .protocols import ByCell, ByCluster, Holdout
from .section import QUESTION, TITLE, describe


class HandoverOptions(ak.Options):
    """The options of `handover`."""

    split: Literal["cluster", "cell"] = "cluster"
    """Hold out whole clusters at random, or a share of each confusion cell as the paper does (biased)."""
    held_out: float = Field(default=0.3, gt=0, lt=1)
    """The share of cases set aside."""
    criterion: ak.Several[str] = ()
    """Who is handed over; a list tries each. By default the verdict's criterion, or all of a preset's."""
    min_cases: ak.Several[PositiveInt] = (100, 300, 500)
    """Repeat the experiment among the makers with at least this many cases."""
    steps: int = Field(default=20, ge=1, le=1000)
    """The steps of the sweep along a criterion's segment."""


def handover(context: ak.Context, options: HandoverOptions) -> list[ak.Section]:
    """Run the experiment for each criterion and minimum caseload. The first of each is the headline."""
    criteria = _criteria(context, options)
    caseload, floor = context.evidence.counts.n, context.settings.min_cases
    if caseload.max() < floor:
        raise ak.CannotCompute("No [maker] has as many [cases] as the audit's minimum.")
    by_cell = options.split == "cell"
    protocol = (
        ByCell(context, options.held_out, criteria) if by_cell else ByCluster(context, options.held_out)
    )

    experiments: list[Experiment] = []
    failed: list[tuple[str, int, str]] = []
    papers_held_out = None
    for minimum in _minimums(caseload, floor, options):
        try:
            holdout = protocol.divide(caseload >= minimum, everyone_held_out=minimum == floor)
        except ak.CannotCompute as reason:
            if not experiments:
                raise
            failed += [(criterion, minimum, str(reason)) for criterion in criteria]
            continue
        for criterion, verdicts in holdout.judge(criteria).items():
            if not experiments:
                headline = _share(context, holdout, verdicts, by_cell)
                papers_held_out = holdout.held_out if by_cell else None
            if isinstance(verdicts, str):
                failed.append((criterion, minimum, verdicts))
            else:
                experiments.append(try_handover(holdout, verdicts, criterion, minimum, options.steps))
    # The comparison of policies includes the handover, and answers for both on the first page.
    chosen = context.settings.analysis
    compared = (not chosen or "policies" in chosen) and not by_cell and not context.evidence.flags_unseen
    sections = [describe(experiments, failed, papers_held_out, first_page=not compared)]
    if headline.handed.any() and not compared:
        evidence, rows = context.evidence, headline.rows
        sections += ak.category_effects(
            context.cases,
            rows,
            evidence.outcome[rows],
            evidence.flag[rows],
            {"handover": headline.chance},
            name="handover",
            part="policies",
            baseline="the [makers]",
            recommended="handover",
            question=QUESTION,
        )
    return sections


def _share(context: ak.Context, holdout: Holdout, verdicts: ak.Verdicts | str, by_cell: bool) -> ak.Handover:
    """Leave the headline experiment for other analyses. Raises CannotCompute if it judged nobody."""
    if isinstance(verdicts, str):
        raise ak.CannotCompute(verdicts)
    rows, probability = np.flatnonzero(holdout.aside), flags_after(holdout, verdicts)
    headline = ak.Handover(rows, holdout.score, probability, handed_over(verdicts), verdicts.point, by_cell)
    context.provide(headline)
    if not verdicts.judged.any():
        raise ak.CannotCompute(
            "No [maker] could be judged on the [cases] kept for judging, so there is nobody to hand over. "
            f"The most common reason: {verdicts.reason.value_counts().idxmax()}"
        )
    return headline


def _minimums(caseload: ak.Ints, floor: int, options: HandoverOptions) -> list[int]:
    """The audit's own, then those higher ones that select other makers."""
    asked = options.min_cases
    lowest = {(caseload >= m).sum(): m for m in sorted({floor, *asked}, reverse=True) if m >= floor}
    return sorted(minimum for makers, minimum in lowest.items() if makers)


def _criteria(context: ak.Context, options: HandoverOptions) -> list[str]:
    """A preset's protocol hands over by each criterion that it names."""
    named = context.settings.criterion if context.settings.preset else ()
    own = [criterion.name for criterion in context.criteria if criterion.name in named]
    return list(dict.fromkeys(options.criterion)) or own or [context.criteria[0].name]


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="handover",
        provides=(ak.Handover,),
        description="Give the machine the held-out cases of the makers whom it beats; what changes?",
        options=HandoverOptions,
        run=handover,
        title=TITLE,
        part="policies",
        order=20,
    )
