"""What would have happened had the machine taken over from the makers whom it beats."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field, PositiveInt

from auditkit import Analysis, CannotCompute, Context, Options, Section, hookimpl

from .experiment import Handover, flags_after, handed_over, try_handover
from .protocols import ByCell, ByCluster
from .section import TITLE, describe

__all__ = ["Handover", "HandoverOptions", "handover"]


class HandoverOptions(Options):
    """The options of `handover`."""

    split: Literal["cluster", "cell"] = "cluster"
    """Hold out whole clusters at random, or a share of each confusion cell as the paper does (biased)."""
    held_out: float = Field(default=0.3, gt=0, lt=1)
    """The share of cases set aside."""
    criterion: str | tuple[str, ...] = ()
    """Who is handed over; a list tries each. By default the verdict's criterion, or all of a preset's."""
    min_cases: PositiveInt | tuple[PositiveInt, ...] = (100, 300, 500)
    """Repeat the experiment among the makers with at least this many cases."""
    steps: int = Field(default=20, ge=1, le=1000)
    """The steps of the sweep along a criterion's segment."""


def handover(context: Context, options: HandoverOptions) -> list[Section]:
    """Run the experiment for each criterion and minimum caseload. The first of each is the headline."""
    criteria = _criteria(context, options)
    caseload, floor = context.evidence.counts.n, context.settings.min_cases
    if caseload.max() < floor:
        raise CannotCompute("No [maker] has as many [cases] as the audit's minimum.")
    by_cell = options.split == "cell"
    protocol = (ByCell if by_cell else ByCluster)(context, options.held_out)

    main = protocol.divide(caseload >= floor, everyone_held_out=True)
    verdicts = context.judge(main.judged, criteria[0])
    chance = flags_after(main, verdicts)
    context.share(Handover(main.rows, main.held_out.score, chance, handed_over(verdicts), by_cell))
    if not verdicts.judged.any():
        raise CannotCompute(
            "No [maker] could be judged on the [cases] kept for judging, so there is nobody to hand over. "
            f"The most common reason: {verdicts.reason.value_counts().idxmax()}"
        )
    experiments = [try_handover(main, verdicts, criteria[0], floor, options.steps)]

    failed: list[tuple[str, int, str]] = []
    minimums = (options.min_cases,) if isinstance(options.min_cases, int) else options.min_cases
    # Of the minimums that select the same makers, the lowest is enough.
    distinct = {(caseload >= m).sum(): m for m in sorted({floor, *minimums}, reverse=True) if m >= floor}
    for minimum in sorted(m for makers, m in distinct.items() if makers):
        division = main if minimum == floor else None
        for criterion in criteria[minimum == floor :]:
            try:
                division = division or protocol.divide(caseload >= minimum)
                judged = context.judge(division.judged, criterion)
                experiments.append(try_handover(division, judged, criterion, minimum, options.steps))
            except CannotCompute as reason:
                failed.append((criterion, minimum, str(reason)))
    return [describe(experiments, failed, main.held_out if by_cell else None)]


def _criteria(context: Context, options: HandoverOptions) -> list[str]:
    chosen = (options.criterion,) if isinstance(options.criterion, str) else options.criterion
    own = context.criteria if context.settings.preset else context.criteria[:1]
    return list(dict.fromkeys(chosen)) or [criterion.name for criterion in own]


@hookimpl
def auditkit_analyses() -> Iterator[Analysis]:
    yield Analysis(
        name="handover",
        description="Give the machine the held-out cases of the makers whom it beats; what changes?",
        options=HandoverOptions,
        run=handover,
        title=TITLE,
        part="policies",
        order=20,
    )
