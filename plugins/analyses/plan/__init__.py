"""How many cases it takes to show a difference: before an audit or a trial, and after an audit."""

from collections.abc import Iterator

from auditkit import Analysis, hookimpl

from .foresight import foresight
from .hindsight import TITLE, hindsight
from .options import PlanOptions


@hookimpl
def auditkit_analyses() -> Iterator[Analysis]:
    yield Analysis(
        name="plan",
        description="What shortfall each inconclusive maker's cases could have shown, and the cases needed.",
        options=PlanOptions,
        run=hindsight,
        standalone=foresight,
        title=TITLE,
        part="verdicts",
        order=55,
    )
