"""The work on one outcome: scores and verdicts, each computed once and on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, TypeVar, cast

import numpy as np

from ..errors import CannotCompute, InputError
from ..model.arrays import Floats, Ints, Rows
from ..model.cases import UNKNOWN, Cases, Labels
from ..model.components import ALL, Component, Criterion
from ..model.curve import RocCurve
from ..model.evidence import Evidence
from ..model.partitions import Partitioned, kept, partitions_of
from ..model.sums import mapped
from ..model.verdicts import Verdicts
from ..settings.model import Settings
from .catalog import Catalog
from .checks.outcomes import refuse_late_outcomes, refuse_reversed_flags, refuse_unverified
from .checks.thresholds import find_blocks
from .randomness import stream
from .scoring import Machine
from .workers import Workers

T = TypeVar("T")


@dataclass
class OutcomeAudit:
    """The state behind every `Context` of one outcome."""

    cases: Cases
    outcome: str
    """The outcome's column, or "" where there is none."""
    settings: Settings
    registry: Catalog
    workers: Workers
    used: dict[str, Component] = field(default_factory=dict)
    _computed: dict[object, Any] = field(default_factory=dict)
    _locks: dict[object, RLock] = field(default_factory=dict)

    def once(self, key: object, work: Callable[[], T]) -> T:
        """What `work` gave for this key. Other threads that ask meanwhile wait for it."""
        with self._locks.setdefault(key, RLock()):
            if key not in self._computed:
                self._computed[key] = work()
        return cast(T, self._computed[key])

    @property
    def partitioned(self) -> bool:
        return partitions_of(self.cases.row) is not None

    def admit(self, component: Component) -> None:
        """Raise CannotCompute if it needs all the cases in one process, and they are not."""
        if self.partitioned and not component.partitioned:
            raise CannotCompute(f"The {component.kind} {component.name} does not run under --partitioned.")

    @cached_property
    def seen(self) -> Ints:
        """The outcome as far as it tells what would have happened without a flag."""
        if not self.outcome:
            raise CannotCompute("It needs to know what happened in each [case]. Name that with --outcome.")
        recorded = self.cases.outcomes[self.outcome]
        return (
            np.where(self.cases.flag, np.int8(UNKNOWN), recorded)
            if self.settings.outcome_affected
            else recorded
        )

    @cached_property
    def machine(self) -> Machine:
        machine = Machine(self.cases, self.outcome, self.seen, self.settings, self.registry, self.workers)
        self.used[machine.scorer.name] = machine.scorer
        machine.check_features()
        return machine

    @cached_property
    def evidence(self) -> Evidence:
        """All the cases with their scores, once they have passed the checks."""
        evidence = self._evidence(self.cases, self.seen, self.machine.out_of_fold(slice(None)))
        self.machine.check_scores(evidence.score)
        self._check_outcomes(evidence)
        block = find_blocks(self.cases, evidence.score)
        return evidence if block is None else replace(evidence, cases=replace(evidence.cases, block=block))

    @cached_property
    def checked(self) -> Ints:
        """`seen`, once it has passed the checks on outcomes, with or without a machine."""
        if self.settings.audits_makers:
            return self.evidence.outcome
        cases, seen = self.cases, self.seen
        if self.settings.outcome_affected is None:
            seen = np.where(cases.flag, np.int8(UNKNOWN), seen)
        if cases.maker is None:
            # The check on reversed flags takes makers as its sample, so even parts stand in for them.
            cases = replace(cases, maker=Labels.of(np.arange(len(cases)) % 20))
        try:
            self._check_outcomes(
                self._evidence(cases, seen, cases.scores.get(self.outcome, np.zeros_like(seen, float)))
            )
        except InputError as fault:
            if self.settings.treatment:
                # The trial's own estimates compare arms, and do not rest on these checks.
                raise CannotCompute(str(fault)) from None
            raise
        return seen

    def _check_outcomes(self, evidence: Evidence) -> None:
        if "complete-outcomes" not in self.settings.assume:
            refuse_late_outcomes(evidence, self.outcome)
            refuse_unverified(evidence, self.outcome)
        if "right-decisions" not in self.settings.assume:
            refuse_reversed_flags(evidence, self.outcome)

    def subset(
        self,
        rows: Rows,
        *,
        score: Floats | None = None,
        curve: RocCurve | None = None,
        min_cases: int | None = None,
    ) -> Evidence:
        score = self.machine.out_of_fold(rows) if score is None else score
        cases = replace(self.evidence.cases, scores={}).take(rows)
        least = self.settings.min_cases if min_cases is None else min_cases
        cases, seen, score = mapped((cases, self.seen[rows], score), Partitioned, kept)
        return replace(self._evidence(cases, seen, score), min_cases=least, reference_curve=curve)

    def _evidence(self, cases: Cases, outcome: Ints, score: Floats) -> Evidence:
        return Evidence(
            # The scores are the largest column, so the subset shares one copy of them.
            cases=replace(cases, scores={self.outcome: score}),
            outcome=outcome,
            score=score,
            min_cases=self.settings.min_cases,
            random_assignment=self.settings.random_assignment,
        )

    @cached_property
    def criteria(self) -> list[Criterion]:
        asked = self.settings.criterion
        names = [name for name in asked if name != ALL]
        if ALL in asked or not asked:
            unseen = self.evidence.flags_unseen
            first = "lenient_benchmark" if unseen and self.settings.random_assignment else "matched_workload"
            applicable = [c for c in self.registry.all(Criterion) if unseen or not c.unseen_only]
            wanted = [c.name for c in applicable if asked or not c.on_request or c.name in self.settings.set]
            names += [first, *wanted]
        return [self.registry.get(Criterion, name) for name in dict.fromkeys(names)]

    def judge(self, evidence: Evidence, name: str) -> Verdicts:
        criterion = self.used[name] = self.registry.get(Criterion, name)
        self.admit(criterion)
        options = self.registry.options(name, self.settings.set)
        return self.registry.judge(criterion, evidence, options, stream(self.settings.seed, name))

    def verdicts(self, name: str) -> Verdicts:
        return self.once(name, lambda: self.judge(self.evidence, name))
