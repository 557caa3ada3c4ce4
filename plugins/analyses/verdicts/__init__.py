"""The heart of the report: each maker's counts and verdict, and the machine that they were held to."""

from collections.abc import Iterator

import auditkit as ak

from .combined import combined_verdicts
from .criteria_table import criteria_section
from .machine import machine_section
from .scorecard import scorecard_section


def _run(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    machine = machine_section(context)
    return [scorecard_section(context, machine), machine, criteria_section(context)]


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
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


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("verdicts", "Findings", order=10)
    yield ak.Chapter("criteria", "Other criteria", order=80, annex=True)
