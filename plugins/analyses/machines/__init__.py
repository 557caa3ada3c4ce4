"""The machine against the makers as a whole, and against its rivals."""

from collections.abc import Iterator

import auditkit as ak

from . import overall, section
from .change import between_audits
from .combined import combined_overall
from .compared import ComparedMachines
from .options import OverallOptions


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="overall",
        partitioned=True,
        description="Whether the machine is better than the makers as a whole, or no worse than a margin.",
        options=OverallOptions,
        run=overall.overall_sections,
        standalone=between_audits,
        combined=combined_overall,
        provides=(ComparedMachines,),
        uses=("other_score", "threshold"),
        title=overall.TITLE,
        part="verdicts",
        order=5,
    )
    yield ak.Analysis(
        name="machines",
        description="Rival machines' accuracy, calibration and net benefit, by category, group and period.",
        run=section.machines_sections,
        needs=(ComparedMachines,),
        uses=("other_score", "threshold"),
        title=section.TITLE,
        part="machines",
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("machines", "Judging the machine", order=12)
