"""A randomised trial of machine assistance, with every potential decision and outcome known.

A case's risk is R* = x'α + ε2, and the event happens under decision d when R* passes the threshold δ_d.
In arm z the maker's severity is D* = x'β_z + ε1, cut into decisions. The errors are standard normal with
correlation `confounding`. Unaided, makers weigh the covariates badly and are harder on community B;
the recommendation moves β towards α and takes some of that bias away.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import ndtri

from ..model.arrays import Floats, ratio
from ..settings.fields import Options
from .signals import numbered


class TrialWorld(Options):
    """What randomised trial of machine assistance to simulate.

    Unaided, makers weigh the covariates badly and are harder on community B. The recommendation moves them
    towards the true risk, and takes some of that bias away.
    """

    cases: int = Field(default=6000, ge=2)
    """How many cases there are in all."""
    makers: int = Field(default=12, ge=1)
    """How many makers share them."""
    days: int = Field(default=200, ge=1)
    """How many days the trial runs."""
    assignment: Literal["case", "maker", "day"] = "case"
    """What is randomised."""
    shown: float = Field(default=0.5, gt=0, lt=1)
    """The share of the randomised units that see the recommendation."""
    levels: int = Field(default=3, ge=2, le=10)
    """How many decisions there are, from 0, the most lenient."""
    covariates: int = Field(default=4, ge=2)
    """Covariate columns. The first two carry risk, the third misleads the makers, and the rest are noise."""
    prevalence: float = Field(default=0.35, gt=0, lt=1)
    """The share of cases that would have the event under the most lenient decision."""
    prevention: float = 1.5
    """How far the strictest decision lowers the risk, on the probit scale. At 0 the decision cannot
    change the outcome, and below 0 it causes the event."""
    flag_rate: float = Field(default=0.4, gt=0, lt=1)
    """The share of cases that get more than the most lenient decision, in either arm."""
    uptake: float = Field(default=0.7, ge=-1, le=1)
    """How far the recommendation moves the makers towards the true risk. At 0 it changes nothing."""
    minority: float = Field(default=0.35, gt=0, lt=1)
    """The share of cases in group B of the protected attribute `community`."""
    bias: float = 0.6
    """How much harder unaided makers are on group B, on the probit scale."""
    confounding: float = Field(default=0, ge=-0.9, le=0.9)
    """The correlation rho between what makers see beyond the covariates and the risk beyond them."""
    cluster_share: float = Field(default=0.03, ge=0, lt=1)
    """The share of the variance of makers' noise that is the maker's, or the day's if days are randomised."""
    spillover: float = 0
    """How much stricter makers are after a day with every case shown than after one with none."""

    @model_validator(mode="after")
    def _check_variance(self) -> Self:
        if self.cluster_share + self.confounding**2 > 1:
            raise ValueError("The cluster share and the square of the confounding must add up to 1 or less.")
        return self


@dataclass(frozen=True)
class SimulatedTrial:
    """A simulated trial, and what would have happened to each case in either arm."""

    cases: pd.DataFrame
    """maker, shown, decision, outcome, recommendation, day, community and x1, x2, ..."""
    potential: pd.DataFrame
    """For each case: decision_0, decision_1, outcome_0 and outcome_1 by arm, and its stratum, the number
    of decisions under which it has the event."""
    levels: int
    """How many decisions there are."""

    @property
    def shares(self) -> Floats:
        """P(R = r) among these cases, for r from 0 (safe) to `levels` (risky)."""
        return np.bincount(self.potential["stratum"], minlength=self.levels + 1) / len(self.potential)

    @property
    def effects(self) -> Floats:
        """effects[d, r] = P(D(1) = d | R = r) - P(D(0) = d | R = r) among these cases."""
        shape = self.levels, self.levels + 1
        cells = (
            np.ravel_multi_index((self.potential[f"decision_{z}"], self.potential["stratum"]), shape)
            for z in (0, 1)
        )
        without, shown = (np.bincount(cell, minlength=np.prod(shape)).reshape(shape) for cell in cells)
        return ratio(shown - without, shown.sum(axis=0))


def simulate_trial(world: TrialWorld, seed: int | np.random.Generator = 0) -> SimulatedTrial:
    """Draw one trial, with every potential decision and outcome known.

    Examples
    --------
    >>> trial = simulate_trial(TrialWorld(cases=500, uptake=0))
    >>> trial.potential["decision_0"].equals(trial.potential["decision_1"])
    True
    """
    rng, n = np.random.default_rng(seed), world.cases
    maker, day = rng.integers(world.makers, size=n), np.sort(rng.integers(world.days, size=n))
    unit, units = {"case": (np.arange(n), n), "maker": (maker, world.makers), "day": (day, world.days)}[
        world.assignment
    ]
    shown = (rng.permutation(units) < round(world.shown * units))[unit]
    x = rng.standard_normal((world.covariates, n))
    in_minority = rng.random(n) < world.minority

    alpha, unaided = np.zeros((2, world.covariates))
    alpha[:2], unaided[:3] = (0.7, 0.5), (0.2, 0.0, 0.6)[: world.covariates]
    unseen_risk = rng.standard_normal(n)
    risk = alpha @ x
    thresholds = -ndtri(world.prevalence) * np.sqrt(1 + alpha @ alpha)
    events = (risk + unseen_risk)[:, None] > thresholds + np.linspace(0, world.prevention, world.levels)

    cluster, clusters = (day, world.days) if world.assignment == "day" else (maker, world.makers)
    shown_by_day = np.nan_to_num(
        ratio(np.bincount(day, shown, world.days), np.bincount(day, minlength=world.days)), nan=world.shown
    )
    unobserved = (
        world.confounding * unseen_risk
        + np.sqrt(world.cluster_share) * rng.standard_normal(clusters)[cluster]
        + np.sqrt(1 - world.cluster_share - world.confounding**2) * rng.standard_normal(n)
        + world.spillover * np.append(0, shown_by_day - world.shown)[day]
    )
    stricter = world.flag_rate * np.arange(world.levels - 1, 0, -1) / (world.levels - 1)
    potential = {}
    for arm, uptake in enumerate((0, world.uptake)):
        beta, bias = (1 - uptake) * unaided + uptake * 1.5 * alpha, (1 - uptake) * world.bias
        spread = np.sqrt(1 + beta @ beta + bias**2 * world.minority * (1 - world.minority))
        severity = beta @ x + bias * (in_minority - world.minority) + unobserved
        decision = np.searchsorted(-ndtri(stricter) * spread, severity).astype(np.int8)
        potential[f"decision_{arm}"] = decision
        potential[f"outcome_{arm}"] = events[np.arange(n), decision].astype(np.int8)

    seen = {
        name: np.where(shown, potential[f"{name}_1"], potential[f"{name}_0"])
        for name in ("decision", "outcome")
    }
    cases = {
        "maker": pd.Categorical.from_codes(maker, numbered("J-", world.makers)),
        "shown": shown.astype(np.int8),
        **seen,
        "recommendation": (risk > -ndtri(world.flag_rate) * np.sqrt(alpha @ alpha)).astype(np.int8),
        "day": day + 1,
        "community": pd.Categorical.from_codes(in_minority.astype(np.int8), pd.Index(["A", "B"])),
        **{f"x{number}": column for number, column in enumerate(x, 1)},
    }
    stratum = events.sum(axis=1).astype(np.int8)
    return SimulatedTrial(pd.DataFrame(cases), pd.DataFrame(potential | {"stratum": stratum}), world.levels)
