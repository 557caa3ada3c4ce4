"""Estimators and analyses, which add sections to the report, and how each is run once."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..errors import CannotCompute, PluginError, flag_of
from ..model.components import Component
from ..results.columns import text
from ..results.record import Results
from ..results.sections import Finding, Section
from ..settings.model import Settings
from .context import Context, Output
from .outcome_audit import OutcomeAudit

_MOST_CASES_BESIDE = 5_000_000
"""Two steps at once hold two sets of working arrays, which a larger audit may have no room for."""


@dataclass(frozen=True, kw_only=True)
class Step(Component):
    """A component that adds sections to the report."""

    run: Callable[[Context, Any], Sequence[Section]]
    """`(context, options)`: gives its sections. It is called once for each outcome."""
    title: str = ""
    """The heading under which the report says why, if `run` raises CannotCompute."""
    part: str = "more"
    """The chapter in which it does so."""
    question: str = ""
    """The first page's question that it answers, where the reason is given too, so that it never vanishes."""
    order: int = 50
    """Its place inside that chapter. Names break ties."""
    roles: tuple[str, ...] = ()
    """It runs only when all of these settings are given. "score|features" asks for either."""
    requires: tuple[str, ...] = ()
    """It also needs at least one of these."""
    uses: tuple[str, ...] = ()
    """Further roles that it uses when they are given. A role that nothing would use stops the run."""
    answers: str = ""
    """What it would tell, in a few words. The first page offers that when just one role is lacking."""
    needs: tuple[type | str, ...] = ()
    """The types of product that it uses, or the names of components whose sections it reads."""
    always: bool = False
    """True runs it even when the user names others."""
    per_outcome: bool = True
    """False runs it once, with the first outcome, for results that belong to no outcome."""
    background: bool = False
    """True lets it run in another thread, beside other steps, unless it has `needs`."""

    @property
    def reads(self) -> set[str]:
        """Every role that it needs or uses."""
        return {name for role in (*self.roles, *self.requires, *self.uses) for name in role.split("|")}

    def unanswered(self, reason: str, cases: int) -> Section:
        """What stands in its place when it cannot be computed."""
        # The public edition cannot round a number inside a reason.
        support = 0 if re.search(r"\d", reason) else cases
        answer = Finding(
            "Not answered. {why}", {"why": text([reason])}, question=self.question, support=support
        )
        findings, title = [answer] if self.question else [], self.title or self.description
        return Section(title, part=self.part, findings=findings, reason=reason, repeat_answers=False)

    def lacks(self, settings: Settings) -> list[str]:
        """The flags that it needs and was not given."""
        wanted = [*(role.split("|") for role in self.roles), self.requires]
        unmet = (names for names in wanted if names and not any(getattr(settings, name) for name in names))
        return [" or ".join(map(flag_of, names)) for names in unmet]


@dataclass(frozen=True, kw_only=True)
class Estimator(Step):
    """Estimates something from a randomised trial. It has the fields of an `Analysis`, but the last two."""

    kind = "estimator"
    part: str = "trial"
    """The chapter in which the report says why, if `run` raises CannotCompute."""
    roles: tuple[str, ...] = ("treatment", "decision", "outcome")
    """It runs only when all of these settings are given."""


@dataclass(frozen=True, kw_only=True)
class Analysis(Step):
    """Any other part of an audit. By default it runs when makers are compared with a machine."""

    kind = "analysis"
    roles: tuple[str, ...] = ("maker", "decision", "outcome", "score|features")
    """It runs only when all of these settings are given. "score|features" asks for either."""
    standalone: Callable[[Sequence[Results], Any], Sequence[Section]] | None = None
    """`(saved_results, options)`: what changed between saved audits, oldest first.

    `compare` calls it if the analysis ran in all of them and they count the same things. It gets the last
    audit's options, and those flags of `compare` that its options have; `names` is always given.
    """
    combined: Callable[[Any, Any], Sequence[Section]] | None = None
    """`(pool, options)`: what many institutions' audits show together, from a `Pool` of their tables.

    `combine` calls it for each outcome, if some audit ran the analysis.
    """


class Steps:
    """Runs the estimators and analyses of one outcome, each when it is first asked for."""

    def __init__(self, audit: OutcomeAudit) -> None:
        self.audit = audit
        self._outputs: dict[str, Output | None] = {}
        self._started: dict[str, Future[Output]] = {}

    def sections(self, steps: Sequence[Step]) -> list[tuple[Step, Section]]:
        """Run them all. Other threads take the background steps from the last, this one from the first."""
        audit = self.audit
        for step in steps:
            if step.provides and audit.cases.features is not None:
                # It may fit the machine again, which takes every core and a copy of the features for each.
                self.output(step.name)
        background = [s for s in steps if s.background and not s.needs and s.name not in self._outputs]
        pool = ThreadPoolExecutor(max(1, audit.workers.cores - 1))
        try:
            if audit.workers.cores > 1 and not audit.partitioned and len(audit.cases) <= _MOST_CASES_BESIDE:
                self._started = {step.name: pool.submit(self._run, step) for step in background[::-1]}
            # With no other thread they go first, before the others' products take up memory.
            order = sorted(steps, key=lambda step: (step.name in self._started, not step.background))
            return [(step, section) for step in order for section in self.output(step.name).sections]
        finally:
            pool.shutdown(cancel_futures=True)

    def output(self, name: str) -> Output:
        """What this component gives. It is empty if the roles do not allow it."""
        if (started := self._started.pop(name, None)) and not started.cancel():
            self._outputs[name] = started.result()
        if name not in self._outputs:
            self._outputs[name] = None
            step = self.audit.registry.get(Step, name)
            self._outputs[name] = Output() if step.lacks(self.audit.settings) else self._run(step)
        if (output := self._outputs[name]) is None:
            raise PluginError(f"The `needs` of {name!r} lead back to itself.")
        return output

    def _run(self, step: Step) -> Output:
        audit, output = self.audit, Output()
        audit.used[step.name] = step
        options = audit.registry.options(step.name, audit.settings.set)
        with audit.workers.step(step.name.replace("_", " ").capitalize()), audit.registry.running(step):
            try:
                audit.admit(step)
                sections = step.run(Context(audit, step.name, output, partial(self._needed, step)), options)
            except CannotCompute as reason:
                sections = [step.unanswered(str(reason), len(audit.cases))]
            audit.registry.chapters(sections)  # Here, so that an unknown one is blamed on this step.
            outcome = (audit.outcome or None) if step.per_outcome else None
            output.sections = [
                replace(section, outcome=None if section.outcome == "" else outcome, component=step.name)
                for section in sections
            ]
        return output

    def _needed(self, step: Step, need: type | str) -> Output:
        name = need if isinstance(need, str) else need.__name__
        if need not in step.needs:
            raise PluginError(f"{step.name!r} reads {name!r} without listing it in `needs`.")
        if isinstance(need, str):
            return self.output(need)
        registry = self.audit.registry
        providers = [component for component in registry.all(Component) if need in component.provides]
        if len(providers) > 1:
            raise PluginError(f"Both {providers[0].name!r} and {providers[1].name!r} provide {name}.")
        if not providers:
            return Output()
        if isinstance(providers[0], Step):
            return self.output(providers[0].name)
        return Output(products=[registry.options(providers[0].name, self.audit.settings.set)])
