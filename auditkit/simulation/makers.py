"""Decision makers whose skill against the machine is known.

Each case has a hidden liability z ~ N(0, 1), and the event happens when z plus the maker's case-mix
shift passes a cut. The machine sees rho z plus noise; a maker sees skill * rho z plus noise of the same
distribution. At skill 1 the two are exchangeable, so the maker is exactly as good as the machine on their
own cases, while still deciding many of them differently.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import ndtr, ndtri

from ..model.arrays import Floats, Ints
from ..model.cases import Cases, Labels
from ..model.evidence import Evidence
from ..settings.fields import Options
from .signals import coarsen, correlated, correlation_for, numbered, risk_given

ROLES = {role: role for role in ("maker", "decision", "outcome", "score")} | {"outcome_affected": False}
"""The settings that read simulated cases."""
_INFORMATIVE_FEATURES = 8


class World(Options):
    """What makers to simulate, and how they compare with the machine.

    Each case has a hidden normal liability, which the machine and the maker see through noise of one
    distribution. At skill 1 the maker is exactly as good as the machine on their own cases, while still
    deciding many of them differently.
    """

    makers: int = Field(default=100, ge=1)
    """How many makers there are."""
    cases: int = Field(default=500, ge=1)
    """The median caseload."""
    caseload_spread: float = Field(default=0, ge=0)
    """The standard deviation of the log caseload."""
    prevalence: float = Field(default=0.054, gt=0, lt=1)
    """The share of cases with the event."""
    auc: float = Field(default=0.7, ge=0.5, le=0.999)
    """The machine's AUC on one maker's cases."""
    skill: float = Field(default=1, ge=0)
    """The makers' mean skill: 0 decides at random, 1 equals the machine, and more beats it."""
    skill_spread: float = Field(default=0, ge=0)
    """The standard deviation of skill."""
    flag_rate: float = Field(default=0.2, gt=0, lt=1)
    """The share of cases that the median maker flags."""
    threshold_spread: float = Field(default=0.25, ge=0)
    """The standard deviation of the makers' thresholds, on the probit scale."""
    case_mix: float = Field(default=0, ge=0)
    """The standard deviation of the makers' mean liability."""
    shared_noise: float = Field(default=0.3, ge=0, le=1)
    """The correlation of the makers' errors with the machine's. At 1 they know nothing it does not."""
    score_levels: int = Field(default=0, ge=0)
    """Coarsen what the machine and the makers see to this many tied levels. 0 leaves it continuous."""
    rows_per_patient: int = Field(default=1, ge=1)
    """Rows that share a patient, and with it the outcome and most of both signals."""
    regions: int = Field(default=0, ge=0)
    """How many regions the makers work in."""
    minority: float = Field(default=0, ge=0, lt=1)
    """The share of cases in group B of the protected attribute `community`. 0 leaves it out."""
    bias: float = 0
    """How much more readily the makers flag group B, on the probit scale."""
    features: int = Field(default=0, ge=0)
    """Feature columns. The score is a function of the first eight, and the rest are noise."""
    rivals: int = Field(default=0, ge=0)
    """Rival machines, whose errors are as like the machine's as the makers' are."""
    rival_skill: float = Field(default=1, ge=0)
    """Their skill, on the makers' scale."""


@dataclass(frozen=True)
class Simulated:
    """Simulated cases, and the truth about each maker."""

    cases: pd.DataFrame
    """maker, decision, outcome and score; and patient, region, community, x1... and rival1... if wanted."""
    makers: pd.DataFrame
    """maker, caseload, skill, flag_rate, case_mix; and region."""

    def evidence(self) -> Evidence:
        """The cases as a criterion takes them, without the reading or the sorting that a real source gets."""
        frame, outcome = self.cases, self.cases["outcome"].to_numpy()
        decision = frame["decision"].to_numpy()
        cases = Cases(
            row=np.arange(len(frame)),
            decision=decision,
            decision_levels=("0", "1"),
            flag=decision > 0,
            outcomes={"outcome": outcome},
            scores={"outcome": frame["score"].to_numpy()},
            maker=Labels(frame["maker"].cat.codes.to_numpy(np.int32), self.makers["maker"].to_numpy(object)),
            cluster=Labels.of(frame["patient"]) if "patient" in frame else None,
        )
        return Evidence(cases=cases, outcome=outcome, score=frame["score"].to_numpy())


def national_caseloads(rng: np.random.Generator, scale: int = 1) -> Ints:
    """Caseloads shaped like the paper's: 1,137,010 cases and 28,716 makers, 584 of whom hold 584,181.

    `scale` multiplies all four numbers. Pass the result to `simulate` as `caseloads`.
    """

    def deal(makers: int, cases: int, least: int, spread: float) -> Ints:
        weight = np.exp(spread * np.clip(rng.standard_normal(makers * scale), -3, 2.3))
        return least + rng.multinomial((cases - least * makers) * scale, weight / weight.sum())

    return rng.permutation(np.concatenate([deal(584, 584_181, 300, 0.9), deal(28_132, 552_829, 1, 1.4)]))


def simulate(
    world: World,
    seed: int | np.random.Generator = 0,
    *,
    caseloads: ArrayLike | None = None,
    skill: ArrayLike | None = None,
) -> Simulated:
    """Draw one audit's worth of cases.

    Parameters
    ----------
    caseloads, skill
        One for each maker, in place of the world's draws.

    Examples
    --------
    >>> found = simulate(World(), seed=1, caseloads=[100, 50], skill=[0.5, 1])
    >>> found.cases.columns.tolist(), len(found.cases)
    (['maker', 'decision', 'outcome', 'score'], 150)
    """
    rng = np.random.default_rng(seed)
    if caseloads is None:
        caseloads = np.maximum(
            np.rint(world.cases * rng.lognormal(0, world.caseload_spread, world.makers)), 1
        )
    loads = np.asarray(caseloads, dtype=np.int64)
    makers = len(loads)
    skills = np.maximum(rng.normal(world.skill, world.skill_spread, makers) if skill is None else skill, 0.0)
    thresholds = rng.normal(-ndtri(world.flag_rate), world.threshold_spread, makers)
    mix = rng.normal(0, world.case_mix, makers)
    names = numbered("D-", makers)
    truth = pd.DataFrame(
        {"maker": names, "caseload": loads, "skill": skills, "flag_rate": ndtr(-thresholds), "case_mix": mix}
    )

    maker = np.repeat(np.arange(makers, dtype=np.int32), loads)
    rows = len(maker)
    patient = None
    if world.rows_per_patient > 1:
        place = np.arange(rows) - np.repeat(np.cumsum(loads) - loads, loads)
        patient = np.cumsum(place % world.rows_per_patient == 0) - 1

    def draw(repeats: float) -> Floats:
        fresh = rng.standard_normal(rows)
        return fresh if patient is None else correlated(repeats, rng.standard_normal(rows)[patient], fresh)

    liability, noise = draw(1), draw(0.95)
    own_noise = correlated(world.shared_noise, noise, draw(0.95))
    rho = correlation_for(world.auc, world.prevalence)
    own_rho = np.minimum(truth["skill"].to_numpy() * rho, 0.9999)[maker]
    seen = coarsen(correlated(rho, liability, noise), world.score_levels)
    own = coarsen(correlated(own_rho, liability, own_noise), world.score_levels)
    if world.score_levels:
        own = ndtri(ndtr(own) + rng.uniform(-0.499, 0.499, rows) / world.score_levels)
    margin = (mix + ndtri(world.prevalence) * np.hypot(1, world.case_mix))[maker]

    extra: dict[str, Any] = {} if patient is None else {"patient": patient}
    if world.regions:
        region = pd.Categorical.from_codes(
            rng.integers(world.regions, size=makers), numbered("R-", world.regions)
        )
        truth["region"], extra["region"] = region, region[maker]
    if world.minority:
        in_minority = draw(1) < ndtri(world.minority)
        own = own + world.bias * in_minority
        extra["community"] = pd.Categorical.from_codes(in_minority.astype(np.int8), pd.Index(["A", "B"]))
    columns = {
        "maker": pd.Categorical.from_codes(maker, names),
        "decision": (own > thresholds[maker]).astype(np.int8),
        "outcome": (liability + margin > 0).astype(np.int8),
        "score": risk_given(seen, rho, margin),
    }
    if world.features:
        extra |= _features(seen + mix[maker] / max(rho, 0.05), world.features, rng)
    rival_rho = min(world.rival_skill * rho, 0.9999)
    for number in range(1, world.rivals + 1):
        error = correlated(world.shared_noise, noise, draw(0.95))
        signal = coarsen(correlated(rival_rho, liability, error), world.score_levels)
        extra[f"rival{number}"] = risk_given(signal, rival_rho, margin)
    return Simulated(pd.DataFrame(columns | extra, copy=False), truth)


def _features(signal: Floats, many: int, rng: np.random.Generator) -> dict[str, Floats]:
    values = rng.standard_normal((many, len(signal)), dtype=np.float32)
    informative = values[:_INFORMATIVE_FEATURES]
    informative += (signal / np.sqrt(len(informative)) - informative.mean(axis=0)).astype(np.float32)
    return {f"x{number}": column for number, column in enumerate(values, 1)}
