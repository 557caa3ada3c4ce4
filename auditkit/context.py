"""What an estimator or an analysis can see and do."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Floats, Ints, Rows
from .cases import Cases
from .components import Criterion, Step
from .curve import RocCurve
from .errors import CannotCompute, PluginError
from .evidence import Evidence
from .randomness import split, stream
from .results.sections import Section
from .settings.model import Settings
from .verdicts import Verdicts
from .workers import Workers

if TYPE_CHECKING:
    from .inquiry import Inquiry


class Context:
    """One component's view of one outcome. Every `rows` argument counts in `cases`."""

    def __init__(self, inquiry: "Inquiry", step: Step) -> None:
        self._inquiry, self._step = inquiry, step
        self.settings: Settings = inquiry.settings
        self.workers: Workers = inquiry.workers
        self.cases: Cases = inquiry.cases
        self.outcome: str = inquiry.outcome
        """The outcome's column. `cases.outcomes[outcome]` holds it as recorded."""

    @cached_property
    def rng(self) -> np.random.Generator:
        """This component's own random stream."""
        return stream(self.settings.seed, self._step.name)

    def split(self, shares: Sequence[float]) -> Ints:
        """Deal the cases at random into parts 0, 1, ... of these relative sizes, by `cases.unit`."""
        return split(len(self.cases), self.cases.unit, shares, self.rng)

    @property
    def evidence(self) -> Evidence:
        """All cases, with given or out-of-fold scores."""
        return self._inquiry.evidence

    @property
    def criteria(self) -> list[Criterion]:
        """The criteria of this audit. The first gives the verdict."""
        return self._inquiry.criteria

    def options(self, component: str) -> Any:
        """Any component's options."""
        return self._inquiry.registry.options(component, self.settings.set)

    def verdicts(self, criterion: str | None = None) -> Verdicts:
        """A criterion's verdicts on all cases; by default the audit's own. It may raise CannotCompute."""
        return self._inquiry.verdicts(criterion or self.criteria[0].name)

    @property
    def fits(self) -> bool:
        """Whether the scores are learnt from the outcomes, rather than given."""
        return self._inquiry.machine.scorer.fits

    def score(self, train: Rows, test: Rows) -> Floats:
        """Scores for `test` from a machine that has seen only the outcomes of `train`."""
        return self._inquiry.machine.score(train, test)

    def subset(
        self,
        rows: Rows,
        *,
        score: Floats | None = None,
        curve: RocCurve | None = None,
        min_cases: int | None = None,
    ) -> Evidence:
        """The evidence of these rows alone.

        Without `score`, one for each of the rows, a fitted machine is refitted out of fold inside them,
        so that no other row's outcome reaches it. `curve` replaces their own curve.
        """
        return self._inquiry.subset(rows, score=score, curve=curve, min_cases=min_cases)

    def judge(self, evidence: Evidence, criterion: str | None = None) -> Verdicts:
        """Apply any installed criterion, by default the audit's own. It may raise CannotCompute."""
        return self._inquiry.judge(evidence, criterion or self.criteria[0].name)

    def share(self, value: object) -> None:
        """Leave a working result for the components that need this one. It is not saved."""
        self._inquiry.shared[self._step.name] = value

    def shared(self, component: str) -> Any:
        """What a component in `needs` shared. Raises CannotCompute, with its reason, if it shared nothing."""
        reasons = [section.reason for section in self.sections(component) if section.reason]
        if component not in self._inquiry.shared:
            raise CannotCompute(" ".join(reasons) or f"It builds on {component}, which gave no result.")
        return self._inquiry.shared[component]

    def sections(self, component: str) -> list[Section]:
        """What a component in `needs` reported; nothing if the roles do not allow it."""
        if component not in self._step.needs:
            raise PluginError(f"{self._step.name!r} reads {component!r} without listing it in `needs`.")
        return self._inquiry.sections(component)
