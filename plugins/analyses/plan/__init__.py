"""How many cases it takes to show a difference: before an audit or a trial, and after an audit."""

from collections.abc import Iterator

import auditkit as ak

from .command import PLAN
from .detectable_effect import TITLE, detectable_shortfalls
from .options import PlanOptions


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="plan",
        description="What shortfall each inconclusive maker's cases could have shown, and the cases needed.",
        options=PlanOptions,
        run=detectable_shortfalls,
        title=TITLE,
        part="verdicts",
        order=55,
    )


@ak.hookimpl
def auditkit_commands() -> Iterator[ak.Command]:
    yield PLAN
