"""Ratings under several modalities, with readers and cases both random."""

from collections.abc import Iterator

import auditkit as ak

from .section import TITLE, between_audits, reader_study


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="reader_study",
        description="The AUC of the makers' ratings, by modality and against the machine.",
        options=ak.ComparisonOptions,
        run=reader_study,
        standalone=between_audits,
        roles=("maker", "rating", "outcome"),
        uses=("modality", "score", "features", "protected"),
        title=TITLE,
        part="readers",
        order=10,
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("readers", "Ratings and agreement", order=18)
