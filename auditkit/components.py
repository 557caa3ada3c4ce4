"""The five kinds of component that a plugin can provide."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from .settings.fields import Options

if TYPE_CHECKING:
    import numpy as np

    from .arrays import Floats
    from .context import Context
    from .evidence import Evidence
    from .reading.records import Records, Source
    from .results.record import Results
    from .results.sections import Part, Section
    from .scoring import ScoringTask
    from .verdicts import Verdicts


@dataclass(frozen=True, kw_only=True)
class Component:
    """A named method. Its name is unique among all kinds, since --set NAME.OPTION=VALUE names no kind."""

    kind: ClassVar[str]
    name: str
    description: str
    """One line."""
    options: type[Options] = Options


@dataclass(frozen=True, kw_only=True)
class Adapter(Component):
    """Reads one kind of source."""

    kind = "adapter"
    claims: Callable[[Source], bool]
    read: Callable[[Source, Any], Records]


@dataclass(frozen=True, kw_only=True)
class Scorer(Component):
    """Gives the machine's scores. The core makes the folds, so a scorer never sees what it is scored on."""

    kind = "scorer"
    score: Callable[[ScoringTask, Any], Floats]
    fits: bool = True
    """False when it learns nothing from the outcomes, and so needs no folds."""


@dataclass(frozen=True, kw_only=True)
class Criterion(Component):
    """Judges all makers at once."""

    kind = "criterion"
    judge: Callable[[Evidence, Any, np.random.Generator], Verdicts]
    guarantee: str = "Its author does not say which error rates it controls."
    """Which error rates it does and does not control, in plain words for the report's first page."""
    unseen_only: bool = False
    """True runs it, unless it is asked for, only where flagged cases have no known outcome."""


@dataclass(frozen=True, kw_only=True)
class Step(Component):
    """A component that adds sections to the report."""

    run: Callable[[Context, Any], Sequence[Section]]
    title: str = ""
    part: Part = "more"
    """With `title`, where the report says why when `run` raises CannotCompute."""
    order: int = 50
    """Its place inside that part. Names break ties."""
    requires: tuple[str, ...] = ()
    """It runs only when at least one of these settings is given."""
    needs: tuple[str, ...] = ()
    """The estimators or analyses whose results it reads."""
    per_outcome: bool = True
    """False runs it once, with the first outcome, for results that belong to no outcome."""


@dataclass(frozen=True, kw_only=True)
class Estimator(Step):
    """Estimates something from a randomised trial. It runs when --treatment is given."""

    kind = "estimator"
    part: Part = "trial"


@dataclass(frozen=True, kw_only=True)
class Analysis(Step):
    """Builds on the verdicts. It runs when makers are compared with a machine."""

    kind = "analysis"
    standalone: Callable[[Sequence[Results], Any], Sequence[Section]] | None = None
    """What it can say with no cases, from its options and any saved audits (oldest first)."""
