"""What an estimator or an analysis can see and do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..errors import CannotCompute
from ..model.arrays import Bools, Floats, Ints, Rows
from ..model.cases import Cases
from ..model.components import Criterion
from ..model.curve import RocCurve
from ..model.evidence import Evidence
from ..model.products import ErrorControl
from ..model.verdicts import Verdicts
from ..results.sections import Section
from ..settings.model import Settings
from .outcome_audit import OutcomeAudit
from .randomness import split, stream
from .workers import Workers

T = TypeVar("T")


@dataclass
class Output:
    """What one component gave."""

    sections: list[Section] = field(default_factory=list)
    products: list[object] = field(default_factory=list)

    def product(self, kind: type[T], name: str) -> T:
        for product in reversed(self.products):
            if isinstance(product, kind):
                return product
        reasons = " ".join(section.reason for section in self.sections if section.reason)
        raise CannotCompute(reasons or f"It builds on {name}, which gave no result.")


class Context:
    """What an estimator's or an analysis's `run` is given, for one outcome.

    Every `rows` argument counts in `cases`.

    Attributes
    ----------
    cases
        The `Cases`.
    outcome
        The outcome's column. `cases.outcomes[outcome]` holds it as recorded.
    settings
        The audit's `Settings`.
    workers
        The `Workers`, which fan work out over cores or a cluster.
    """

    def __init__(
        self, audit: OutcomeAudit, name: str, output: Output, needed: Callable[[type | str], Output]
    ) -> None:
        self._audit, self._name, self._output, self._needed = audit, name, output, needed
        self.settings: Settings = audit.settings
        self.workers: Workers = audit.workers
        self.cases: Cases = audit.cases
        self.outcome: str = audit.outcome

    @cached_property
    def rng(self) -> np.random.Generator:
        """This component's own random stream."""
        return stream(self.settings.seed, self._name)

    def split(self, shares: Sequence[float]) -> Ints:
        """Deal the cases at random into parts 0, 1, ... of these relative sizes, by `cases.unit`."""
        return split(len(self.cases), self.cases.unit, shares, self.rng)

    @property
    def evidence(self) -> Evidence:
        """All cases, with given or out-of-fold scores. It needs a maker, an outcome and a machine."""
        return self._audit.evidence

    @property
    def seen(self) -> Ints:
        """The outcome once it has passed the checks, and UNKNOWN where a flag may have changed it.

        It needs no machine.
        """
        return self._audit.checked

    @property
    def criteria(self) -> list[Criterion]:
        """The criteria of this audit. The first gives the verdict."""
        return self._audit.criteria

    def criterion(self, name: str) -> Criterion:
        """Any installed criterion, such as one that the user named in an option."""
        return self._audit.registry.get(Criterion, name)

    @property
    def error_control(self) -> ErrorControl | None:
        """The options of the audit's own criterion if they are an `ErrorControl`, or else None."""
        options = self.options(self.criteria[0].name)
        return options if isinstance(options, ErrorControl) else None

    def options(self, component: str) -> Any:
        """Any component's options."""
        return self._audit.registry.options(component, self.settings.set)

    def verdicts(self, criterion: str | None = None) -> Verdicts:
        """A criterion's verdicts on all cases; by default the audit's own. It may raise CannotCompute."""
        return self._audit.verdicts(criterion or self.criteria[0].name)

    @property
    def fits(self) -> bool:
        """Whether the scores are learnt from the outcomes, rather than given."""
        return self._audit.machine.scorer.fits

    def score(self, train: Rows, test: Rows) -> Floats:
        """Scores for `test` from a machine that has seen only the outcomes of `train`."""
        return self._audit.machine.score(train, test)

    def learnt_from(self, kept: Bools) -> Floats:
        """Scores for all cases from the outcomes of `kept` alone, which are themselves scored out of fold."""
        return self._audit.machine.learnt_from(kept)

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
        return self._audit.subset(rows, score=score, curve=curve, min_cases=min_cases)

    def judge(self, evidence: Evidence, criterion: str | None = None) -> Verdicts:
        """Apply any installed criterion, by default the audit's own. It may raise CannotCompute."""
        return self._audit.judge(evidence, criterion or self.criteria[0].name)

    def once(self, work: Callable[["Context"], T]) -> T:
        """`work(context)`, computed for the first component of this outcome that asks, and kept for the rest.

        It must not draw from `rng`. Components in other threads wait for it, and then share the result.
        """
        return self._audit.once(work, lambda: work(self))

    def provide(self, product: object) -> None:
        """Offer a product of a type that is listed in `provides`. It is not saved."""
        self._output.products.append(product)

    def product(self, kind: type[T]) -> T:
        """The product of a type that is listed in `needs`.

        The one component that lists the type in `provides` is run, if it has not run yet. If it gives
        nothing, CannotCompute has its reason.
        """
        return self._needed(kind).product(kind, kind.__name__)

    share = provide
    """The same as `provide`, for those who ask by name, with `shared`."""

    def shared(self, component: str) -> Any:
        """Whatever the component of this name in `needs` provided."""
        return self._needed(component).product(object, component)

    def sections(self, component: str) -> list[Section]:
        """What the component of this name in `needs` reported; nothing if the roles do not allow it."""
        return self._needed(component).sections
