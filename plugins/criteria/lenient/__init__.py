"""Outcomes that were not seen: what they leave open, and the lenient benchmark where a flag hides them."""

from collections.abc import Iterator

import auditkit as ak

from .benchmark_section import assignment_section, benchmark_section
from .criterion import NAME, BenchmarkVerdicts, LenientOptions, lenient_benchmark
from .unknown_section import TITLE, unknown_section


def unseen(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    """Nothing when every outcome is known."""
    evidence = context.evidence
    if not evidence.counts.unknown.any():
        return []
    wanted = evidence.flags_unseen or any(criterion.name == NAME for criterion in context.criteria)
    verdicts = context.verdicts(NAME) if wanted else None
    if not isinstance(verdicts, BenchmarkVerdicts):
        return [unknown_section(context, refuted=False)]
    refuted = verdicts.check.fails(context.options(NAME).assignment_level)
    sections = [unknown_section(context, refuted), assignment_section(verdicts.check, refuted)]
    return sections if refuted else [*sections, benchmark_section(evidence, verdicts)]


@ak.hookimpl
def auditkit_criteria() -> Iterator[ak.Criterion]:
    yield ak.Criterion(
        name=NAME,
        description="Where a flag hides the outcome: the machine is run on the most lenient makers' cases.",
        options=LenientOptions,
        judge=lenient_benchmark,
        unseen_only=True,
        guarantee=(
            "Each [maker] is compared with the machine run on the [cases] of their most lenient colleagues, "
            "with every unknown outcome counted against the verdict. It holds only if [cases] reach [makers] "
            "at random, and is fair only between [makers] who sat at the same time. A verdict needs a lead "
            "that chance is unlikely to give."
        ),
    )


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="unseen",
        description="How many outcomes are unknown, what that cost, and bounds on the machine's failures.",
        run=unseen,
        title=TITLE,
        part="verdicts",
        order=30,
    )
