"""What the unknown outcomes leave open, and what can be said in spite of them."""

from collections.abc import Iterator

from auditkit import Analysis, Context, Options, Section, hookimpl

from ...criteria import lenient
from .benchmark_section import assignment_section, benchmark_section
from .unknown_section import TITLE, unknown_section


def unseen(context: Context, options: Options) -> list[Section]:
    """Nothing when every outcome is known."""
    evidence = context.evidence
    if not evidence.counts.unknown.any():
        return []
    wanted = evidence.flags_unseen or any(criterion.name == lenient.NAME for criterion in context.criteria)
    verdicts = context.verdicts(lenient.NAME) if wanted else None
    if not isinstance(verdicts, lenient.BenchmarkVerdicts):
        return [unknown_section(context, refuted=False)]
    refuted = verdicts.check.fails(context.options(lenient.NAME).assignment_level)
    sections = [unknown_section(context, refuted), assignment_section(verdicts.check, refuted)]
    return sections if refuted else [*sections, benchmark_section(evidence, verdicts)]


@hookimpl
def auditkit_analyses() -> Iterator[Analysis]:
    yield Analysis(
        name="unseen",
        description="How many outcomes are unknown, what that cost, and bounds on the machine's failures.",
        run=unseen,
        title=TITLE,
        part="verdicts",
        order=30,
    )
