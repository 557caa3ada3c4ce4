"""How makers treat advice that they see: who overrides it, which way, for whom, and to what effect."""

from collections.abc import Iterator

import auditkit as ak

from .change import between_audits
from .combined import combined_oversight
from .options import OversightOptions
from .section import TITLE, oversight_sections


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="oversight",
        background=True,
        partitioned=True,
        description="Who overrides the machine's advice, which way and for whom, and whether that helps.",
        options=OversightOptions,
        run=oversight_sections,
        standalone=between_audits,
        combined=combined_oversight,
        roles=("decision", "recommendation"),
        uses=("outcome", "score", "protected"),
        answers="who overrides a tool's advice, and for whom",
        title=TITLE,
        part="oversight",
        order=95,
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("oversight", TITLE, order=11)
