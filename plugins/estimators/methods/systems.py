"""Makers alone, makers with the machine, and the machine alone (Ben-Michael et al. 2024, arXiv:2403.12108).

A false negative is a case that is not flagged and has the event. A false positive is one that is flagged
and would not have had it. Both are shares of all cases, and the loss is FN + l FP.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditkit import Bools, Floats, Ints

from .arms import arms, augmented
from .means import Estimate, Grouping, Measured, critical
from .models import out_of_fold
from .trial import Trial


@dataclass(frozen=True)
class Expected:
    """For every case, under one arm: P(flag | x), and P(event | no flag, x)."""

    flag: Floats
    event: Floats

    def released(self, with_event: bool) -> Floats:
        return (1 - self.flag) * (self.event if with_event else 1 - self.event)


@dataclass(frozen=True)
class Nuisance:
    """What is expected in one arm: overall, and where the machine would not and would flag."""

    overall: Expected
    cleared: Expected
    flagged: Expected


@dataclass(frozen=True)
class Errors:
    """One system's false negatives and false positives, less another's."""

    fn: Estimate
    fp: Estimate

    @cached_property
    def _covariance(self) -> Floats:
        return ((self.fn + self.fp).variance - self.fn.variance - self.fp.variance) / 2

    def weighted(self, fn: float, fp: Floats | float) -> Measured:
        """fn FN + fp FP: at one weight for every level, or at many weights for one level.

        The interval adds 2/(n + 2)² to each arm's variance, about what Wilson's would with no errors
        at all, so that rare errors and small caseloads do not seem certain.
        """
        value = fn * self.fn.value + fp * self.fp.value
        variance = fn**2 * self.fn.variance + 2 * fn * fp * self._covariance + fp**2 * self.fp.variance
        variance = np.maximum(variance, 0)
        floor = (fn**2 + fp**2) * sum(2 / (size + 2) ** 2 for size in self.fn.grouping.arm_sizes)
        margin = critical(np.minimum(self.fn.freedom, self.fp.freedom)) * np.sqrt(variance + floor)
        return Measured.point(value, np.sqrt(variance), value - margin, value + margin)


@dataclass(frozen=True)
class Comparison:
    """The two ends of the bounds on `Errors`. They are one object where the difference is identified."""

    least: Errors
    most: Errors

    @property
    def fn(self) -> Measured:
        return self._weighted(1, 0)

    @property
    def fp(self) -> Measured:
        return self._weighted(0, 1)

    def loss(self, loss_ratio: Floats | float) -> Measured:
        return self._weighted(1, loss_ratio)

    def _weighted(self, fn: float, fp: Floats | float) -> Measured:
        least = self.least.weighted(fn, fp)
        if self.least is self.most:
            return least
        most = self.most.weighted(fn, fp)
        # Ends that cross by more than chance refute the assumptions, and bound nothing.
        return Measured.between(least, most).only(least.lower <= most.upper)


@dataclass(frozen=True)
class Systems:
    """Each case's term in each difference, as the pair (FN, FP)."""

    assisted: tuple[Floats, Floats]
    machine: Sequence[Sequence[tuple[Floats, Floats]]]
    """Against each arm: the lower and the upper bound, or one identified difference."""

    def assisted_minus_alone(self, grouping: Grouping) -> Comparison:
        return _averaged(grouping, [self.assisted])

    def machine_minus(self, arm: int, grouping: Grouping) -> Comparison:
        return _averaged(grouping, self.machine[arm])


def fit_nuisance(trial: Trial, fold: Ints) -> list[Nuisance]:
    """Cross-fit what is expected in each arm, separately for each recommendation if there is one."""
    flag, advised = trial.flag, trial.advised

    def expect(among: Bools) -> Expected:
        x = trial.design.x
        return Expected(out_of_fold(x, flag, among, fold), out_of_fold(x, trial.event, among & ~flag, fold))

    if advised is None:
        return [Nuisance(*[expect(arm)] * 3) for arm in trial.sides]
    pairs = ((expect(arm & ~advised), expect(arm & advised)) for arm in trial.sides)
    return [
        Nuisance(Expected(np.where(advised, b.flag, a.flag), np.where(advised, b.event, a.event)), a, b)
        for a, b in pairs
    ]


def compare_systems(trial: Trial, nuisance: Sequence[Nuisance], share_shown: float) -> Systems:
    """With S_z[W; μ] = μ + 1{Z=z}(W - μ)/P(Z=z), A the recommendation and φ_zy = S_z[(1-D) 1{Y=y}]:

        assisted - alone:  FN = φ_11 - φ_01,   FP = φ_00 - φ_10
        machine - arm z:   C_1 - φ_z1 <= FN <= 1 - A - C_0 - φ_z1,   FP = FN + G_z

    C_y = (1-A) S_z*[(1-D) 1{Y=y}], in the arm z* where that is expected to be larger, and
    G_z = A S_z[1-D] - (1-A) S_z[D]. Where every outcome is seen whatever the decision, C_1 is (1-A) Y.
    """
    flag, advised = trial.flag, trial.advised

    def score(z: int, values: Bools, expected: Floats) -> Floats:
        return augmented(trial.sides[z], values, expected, share_shown if z else 1 - share_shown).value

    def released(z: int, y: bool, expected: Expected) -> Floats:
        return score(z, ~flag & (trial.event == y), expected.released(y))

    missed = [released(z, True, nuisance[z].overall) for z in (0, 1)]
    spared = [released(z, False, nuisance[z].overall) for z in (0, 1)]
    assisted = (missed[1] - missed[0], spared[0] - spared[1])
    if advised is None:
        return Systems(assisted, [])

    def surely(y: bool) -> Floats:
        without, shown = nuisance[0].cleared, nuisance[1].cleared
        larger = shown.released(y) >= without.released(y)
        return np.where(advised, 0, np.where(larger, released(1, y, shown), released(0, y, without)))

    seen = not trial.affected and not trial.unknown.any()
    ends = [1.0 * (~advised & trial.event)] if seen else [surely(True), ~advised - surely(False)]
    machine = []
    for z, expected in enumerate(nuisance):
        more = np.where(
            advised, score(z, ~flag, 1 - expected.flagged.flag), -score(z, flag, expected.cleared.flag)
        )
        machine.append([(end - missed[z], end - missed[z] + more) for end in ends])
    return Systems(assisted, machine)


def plain_difference(trial: Trial, grouping: Grouping) -> Comparison:
    """Assisted less alone as a difference in means: FN = ΔP(D=0, Y=1) and FP = -ΔP(D=0, Y=0)."""
    missed, spared = (
        arms(grouping, ~trial.flag & outcome).estimate for outcome in (trial.event, ~trial.event)
    )
    errors = Errors(missed, spared.times(-1))
    return Comparison(errors, errors)


def preferences(comparison: Comparison) -> list[tuple[int, float, float]]:
    """The stretches of loss ratios from 0.01 to 100 over which the interval lies on one side of 0.

    Each is (sign, first, last), on a grid of all numbers with two significant digits.
    """
    ratios = np.r_[np.outer(10.0 ** np.arange(-3, 1), np.arange(10, 100)).ravel(), 100]
    signs = comparison.loss(ratios).sign
    runs = np.split(np.arange(len(ratios)), np.flatnonzero(np.diff(signs)) + 1)
    return [
        (int(signs[run[0]]), float(ratios[run[0]]), float(ratios[run[-1]])) for run in runs if signs[run[0]]
    ]


def _averaged(grouping: Grouping, ends: Sequence[tuple[Floats, Floats]]) -> Comparison:
    errors = [Errors(*(grouping.mean(terms, leverage=False) for terms in end)) for end in ends]
    return Comparison(errors[0], errors[-1])
