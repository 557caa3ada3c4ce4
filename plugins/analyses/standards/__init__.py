"""Each maker's indicators against declared standards and against colleagues. It needs no machine."""

from collections.abc import Iterator

import auditkit as ak

from .change import between_audits
from .options import Standards
from .section import TITLE, combined_standards, standards_sections


class _Standards(ak.Analysis):
    def lacks(self, settings: ak.Settings) -> list[str]:
        """A standard for the flag rate needs no outcome."""
        spared = ak.flag_of("outcome") if self.name in settings.set else None
        return [flag for flag in super().lacks(settings) if flag != spared]


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield _Standards(
        name="standards",
        background=True,
        partitioned=True,
        description="Each maker's sensitivity and other indicators, against standards and colleagues.",
        options=Standards,
        run=standards_sections,
        standalone=between_audits,
        combined=combined_standards,
        roles=("maker", "decision", "outcome"),
        answers="each [maker]'s sensitivity and other indicators",
        title=TITLE,
        part="standards",
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("standards", TITLE, order=12)
