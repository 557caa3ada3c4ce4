"""How makers treat advice that they see: who overrides it, which way, for whom, and to what effect."""

from collections.abc import Iterator

from auditkit import Analysis, Chapter, hookimpl

from .change import between_audits
from .combined import combined_oversight
from .options import OversightOptions
from .section import TITLE, oversight_sections


@hookimpl
def auditkit_analyses() -> Iterator[Analysis]:
    yield Analysis(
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


@hookimpl
def auditkit_chapters() -> Iterator[Chapter]:
    yield Chapter("oversight", TITLE, order=11)
