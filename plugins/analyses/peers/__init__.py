"""Makers against their colleagues: how much it matters who decides, and who is unusual."""

from collections.abc import Iterator

import auditkit as ak

from .changes import between_audits, between_periods
from .combined import combined_peers
from .comparison import PeerComparison
from .options import PeerOptions
from .section import TITLE, peers_section


def _run(context: ak.Context, options: PeerOptions) -> list[ak.Section]:
    comparison = PeerComparison(context, options)
    brief = context.settings.audits_makers or bool(context.settings.treatment)
    sections = [peers_section(comparison, comparison.funnel(), brief)]
    if context.cases.period is not None and not brief:
        sections.append(between_periods(comparison))
    return sections


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="peers",
        background=True,
        partitioned=True,
        description="How much it matters who decides, after case mix, and a funnel of who is unusual.",
        options=PeerOptions,
        run=_run,
        standalone=between_audits,
        combined=combined_peers,
        roles=("maker", "decision"),
        uses=("score", "features", "covariates", "within", "group", "period"),
        answers="how much it matters who decides, and who is unusual",
        per_outcome=False,
        title=TITLE,
        part="peers",
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("peers", "Among colleagues", order=13)
