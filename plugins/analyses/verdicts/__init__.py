"""The heart of the report: each maker's counts and verdict, and the machine that they were held to."""

from collections.abc import Iterator

from auditkit import Analysis, Chapter, Context, Options, Section, hookimpl

from .combined import combined_verdicts
from .criteria_table import criteria_section
from .machine import machine_section
from .scorecard import scorecard_section


def _run(context: Context, options: Options) -> list[Section]:
    machine = machine_section(context)
    return [scorecard_section(context, machine), machine, criteria_section(context)]


@hookimpl
def auditkit_analyses() -> Iterator[Analysis]:
    yield Analysis(
        name="verdicts",
        partitioned=True,
        description="Each maker's counts, gain and verdict, and the machine's curve. It always runs.",
        run=_run,
        combined=combined_verdicts,
        title="Verdicts",
        part="verdicts",
        order=0,
        always=True,
        background=True,
        answers="who does better or worse than a machine",
    )


@hookimpl
def auditkit_chapters() -> Iterator[Chapter]:
    yield Chapter("verdicts", "Findings", order=10)
    yield Chapter("criteria", "Other criteria", order=80, annex=True)
