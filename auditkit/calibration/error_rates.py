"""Runs criteria on simulated audits, and counts their verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from ..engine.randomness import stream
from ..engine.registry import Registry
from ..engine.workers import Workers
from ..errors import CannotCompute, InputError
from ..model.arrays import Floats
from ..model.cases import UNKNOWN
from ..model.components import ALL, Criterion
from ..model.evidence import Evidence
from .scenarios import STANDARD, Scenario

NOMINAL = 0.05
RATES = ("p_machine", "machine_better", "human_better")
_TRUTHS = {-1: "worse", 0: "equal", 1: "better"}
_AUDITS_A_TASK = 5


def calibrate(
    scenarios: Sequence[Scenario] = STANDARD,
    *,
    criterion: str | Sequence[str] = (),
    set: Mapping[str, Mapping[str, Any]] | None = None,
    plugin: Iterable[object] = (),
    min_cases: int = 1,
    audits: int | None = None,
    seed: int = 0,
    workers: Workers | None = None,
) -> pd.DataFrame:
    """Measure criteria's false-verdict rates and power on simulated audits.

    Parameters
    ----------
    scenarios
        The worlds to try, each with a name of its own.
    criterion
        The names of the criteria. By default all, but for those that are `unseen_only`.
    set, plugin, min_cases
        As the settings of an audit.
    audits
        How many to simulate of each world, at least 2. By default `Scenario.audits`.
    workers
        By default one core is used.

    Returns
    -------
    DataFrame
        One row for each `world`, `truth` (`equal`, `worse` or `better`) and `criterion`. `machine_better`,
        `human_better` and `p_machine` (an unadjusted p of at most 0.05; missing where the criterion has no p)
        are shares of all the `makers` of that truth, each with a 95% interval. Where a criterion could not be
        applied to an audit it gave no verdict there, and `reason` says why.

    Examples
    --------
    >>> from auditkit.simulation import World
    >>> guessing = Scenario("guessing", "All guess", World(makers=20, prevalence=0.3, auc=0.9), skills=(0,))
    >>> table = calibrate([guessing], criterion="matched_workload", audits=2)
    >>> table[["truth", "makers", "machine_better"]].to_dict("records")
    [{'truth': 'worse', 'makers': 40, 'machine_better': 1.0}]
    """
    if audits is not None and audits < 2:
        raise InputError(f"--audits cannot be {audits}: an interval needs at least 2.")
    if len({scenario.name for scenario in scenarios}) < max(len(scenarios), 1):
        raise InputError("Give at least one world, and give each a name of its own.")
    plugins, options = tuple(plugin), set or {}
    registry = Registry(plugins)
    asked = (criterion,) if isinstance(criterion, str) else criterion
    every = [found.name for found in registry.all(Criterion) if not found.unseen_only]
    names = tuple(dict.fromkeys(name for one in asked or [ALL] for name in (every if one == ALL else [one])))
    for name in names:
        registry.get(Criterion, name)
    for name in options:
        registry.options(name, options)

    tasks = []
    for scenario in scenarios:
        numbers = range(audits or scenario.audits)
        tasks += [
            _Task(scenario, numbers[first : first + _AUDITS_A_TASK], names, options, plugins, min_cases, seed)
            for first in numbers[::_AUDITS_A_TASK]
        ]
    done = (workers or Workers(jobs=1)).map(_Task.run, tasks, "Simulating audits")
    tallies = pd.DataFrame([tally for task in done for tally in task])
    return pd.DataFrame(
        dict(zip(("world", "truth", "criterion"), key, strict=True)) | _summary(group)
        for key, group in tallies.groupby(["world", "truth", "criterion"], sort=False)
    )


def clustered_interval(hits: Floats, makers: Floats) -> tuple[float, float]:
    """A 95% interval for Σ hits / Σ makers, from independent audits whose makers are not independent.

    It is Korn and Graubard's: Clopper and Pearson's interval, at the number of independent makers that
    would give the variance seen between audits, and never more makers than there are.
    """
    audits, size = len(hits), float(makers.sum())
    share = float(hits.sum()) / size
    variance = audits / (audits - 1) * float(((hits - share * makers) ** 2).sum()) / size**2
    if variance > 0:
        size = min(size, share * (1 - share) / variance * (ndtri(0.975) / stdtrit(audits - 1, 0.975)) ** 2)
    x = share * size
    return (
        float(betaincinv(x, size - x + 1, 0.025)) if share > 0 else 0.0,
        float(betaincinv(x + 1, size - x, 0.975)) if share < 1 else 1.0,
    )


@dataclass(frozen=True)
class _Task:
    """A few audits of one scenario, with all that another process needs to run them."""

    scenario: Scenario
    numbers: range
    criteria: tuple[str, ...]
    options: Mapping[str, Mapping[str, Any]]
    plugins: tuple[object, ...]
    min_cases: int
    seed: int

    def run(self) -> list[dict[str, Any]]:
        registry, tallies = Registry(self.plugins), []
        truth = np.sign(np.resize(self.scenario.skills, self.scenario.makers) - 1)
        for number in self.numbers:
            audit = f"{self.scenario.name}/{number}"
            try:
                # One for all the criteria, which then share its curve and its counts.
                evidence = replace(self.scenario.draw(stream(self.seed, audit))[0], min_cases=self.min_cases)
                stop = ""
            except InputError as error:
                stop = f"A check stopped it. {error}"
            for name in self.criteria:
                marks, reason = (
                    (_unjudged(len(truth)), stop) if stop else self._judge(registry, name, evidence, audit)
                )
                tallies += [
                    {"world": self.scenario.name, "truth": _TRUTHS[side], "criterion": name, "reason": reason}
                    | {key: mark[truth == side].sum() for key, mark in marks.items()}
                    for side in np.unique(truth)
                ]
        return tallies

    def _judge(
        self, registry: Registry, name: str, evidence: Evidence, audit: str
    ) -> tuple[dict[str, Any], str]:
        """Masks over makers, and the reason if the criterion could not be applied."""
        criterion = registry.get(Criterion, name)
        if criterion.unseen_only:
            evidence = replace(evidence, outcome=np.where(evidence.flag, np.int8(UNKNOWN), evidence.outcome))
        options, rng = registry.options(name, self.options), stream(self.seed, f"{audit}/{name}")
        try:
            found = registry.judge(criterion, evidence, options, rng)
        except CannotCompute as reason:
            return _unjudged(len(evidence.makers)), str(reason)
        marks = _unjudged(len(evidence.makers)) | {"judged": found.judged}
        marks |= {"machine_better": found.machine_wins, "human_better": found.human_wins}
        if found.p_machine is not None:
            marks["p_machine"] = found.p_machine <= NOMINAL
        return marks, "" if found.judged.any() else str(found.reason[0])


def _unjudged(makers: int) -> dict[str, Any]:
    return {"makers": np.ones(makers, bool)} | dict.fromkeys(("judged", *RATES[1:]), np.zeros(makers, bool))


def _summary(tallies: pd.DataFrame) -> dict[str, Any]:
    makers = tallies["makers"].to_numpy(float)
    row: dict[str, Any] = {"audits": len(tallies)} | {n: int(tallies[n].sum()) for n in ("makers", "judged")}
    for name in RATES:
        estimate = np.nan, np.nan, np.nan
        if name in tallies and tallies[name].notna().any():
            hits = tallies[name].fillna(0).to_numpy(float)
            estimate = hits.sum() / makers.sum(), *clustered_interval(hits, makers)
        row |= dict(zip((name, f"{name}_lower", f"{name}_upper"), estimate, strict=True))
    return row | {"reason": next(filter(None, tallies["reason"]), "")}
