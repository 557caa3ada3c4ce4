"""Principal fairness: how far decisions differ between protected groups inside one stratum."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

import auditkit as ak
from auditkit.stats import Crossing, group_sum

from .arms import shares
from .grouping import Grouping
from .principal import Strata, summary_effect
from .trial_estimate import ALPHA, TrialEstimate, t_critical

FEWEST = 10
"""The effective cases that a group needs on each side to be compared."""
MOST_GROUPS = 12


@dataclass(frozen=True)
class PairwiseGaps:
    """Signed gaps between every two groups, at each cut-off, on each side (such as each arm)."""

    compared: ak.Ints
    dof: ak.Floats
    """For each side."""
    rates: ak.Floats
    covariance: ak.Floats
    contrasts: ak.Floats
    """[side, gap, rate]. Each gap stands with its negative, so their maximum is the largest absolute gap."""
    of_leniency: bool = False
    """Whether the rates are those of the most lenient decision, and not of strict ones."""

    def pair(self, side: int) -> ak.Ints:
        """The two groups of the largest gap, with the one that is treated more strictly first."""
        contrast = self.contrasts[side][np.argmax(self.contrasts[side] @ self.rates)]
        pair: ak.Ints = self.compared[np.array([contrast.argmax(), contrast.argmin()]) % len(self.compared)]
        return pair[::-1] if self.of_leniency else pair

    def largest(self, side: int, alpha: float = ALPHA) -> TrialEstimate:
        """The largest gap, with the range that it takes over simultaneous intervals for the signed gaps."""
        contrasts = self.contrasts[side]
        gap, se = contrasts @ self.rates, np.sqrt(((contrasts @ self.covariance) * contrasts).sum(axis=1))
        margin = t_critical(self.dof[side], alpha / (len(gap) / 2)) * se
        return _estimate(gap.max(), (gap - margin).max(), (gap + margin).max()).clip(0, 1)

    def change(self, alpha: float = ALPHA) -> TrialEstimate:
        """The largest gap on side 1 less that on side 0, which is max_j min_i (gap1_j - gap0_i).

        Putting interval ends in for those differences bounds it. Each end needs the differences to hold
        together over one of i and j only, so Bonferroni's factor is the number of signed gaps.
        """
        before, after = self.contrasts
        difference = (after @ self.rates)[:, None] - before @ self.rates
        own_after, own_before = (((c @ self.covariance) * c).sum(axis=1) for c in (after, before))
        variance = own_after[:, None] + own_before - 2 * after @ self.covariance @ before.T
        margin = t_critical(self.dof.min(), alpha / len(after)) * np.sqrt(variance)
        return _estimate(*((difference + s * margin).min(axis=1).max() for s in (0, -1, 1))).clip(-1, 1)


def pairwise_gaps(
    strata: Strata,
    grouping: Grouping,
    stratum: int,
    decision: ak.Ints,
    *,
    in_arms: bool = True,
    every_cutoff: bool = False,
    factor: ak.Floats | None = None,
) -> PairwiseGaps | None:
    """Gaps in P(D >= r | R=r, group); in P(D=0) for the safe, and P(D=k) for the risky.

    None where fewer than two groups have enough cases. Of many groups, the twelve largest are compared.
    A `factor` multiplies the stratum's weights.
    """
    k, weight = strata.trial.k, strata.weights[stratum]
    hits = ~np.tri(k, k + 1, dtype=bool) if every_cutoff else summary_effect(stratum, k)[1][None]
    by = grouping.weigh(weight if factor is None else weight * factor, in_arms=in_arms)
    sides = list(zip(*shares(grouping, decision, hits, by), strict=True))
    rates = [rate for side in sides for rate in side]
    size = np.min([rate.cases for rate in rates], axis=0)
    dof = np.array([rate.estimate.dof for rate in rates])
    measurable = ~np.isnan(dof + [rate.estimate.variance for rate in rates]).any(axis=0)
    enough = np.flatnonzero((size >= FEWEST) & strata.present(grouping, stratum) & measurable)
    compared = np.sort(enough[np.argsort(-size[enough], kind="stable")[:MOST_GROUPS]])
    if len(compared) < 2:
        return None
    covariance = rates[0].estimate.covariance.across([rate.estimate for rate in rates], compared)
    # As adding a success and a failure would, this keeps a rate of 0 or 1 from seeming certain.
    floor = np.concatenate([(rate.size[compared] + 2) ** -2.0 for rate in rates])
    groups = np.eye(len(compared))
    pairs = np.kron(np.eye(len(hits)), np.array([one - other for one, other in permutations(groups, 2)]))
    return PairwiseGaps(
        compared,
        dof[:, compared].reshape(len(sides), -1).min(axis=1),
        np.concatenate([rate.estimate.value[compared] for rate in rates]),
        covariance + np.diag(floor),
        np.stack([np.kron(side[None], pairs) for side in np.eye(len(sides))]),
        stratum == 0 and not every_cutoff,
    )


def balancing_weights(weight: ak.Floats, pairs: Crossing, compared: ak.Ints) -> ak.Floats:
    """The factor of `weight` that gives these groups one mix of cells: for two, Mantel and Haenszel's.

    `pairs` cross the cells with the groups. A cell counts by the harmonic mean of the groups' weights in
    it, so not at all if one is missing.
    """
    inverse = np.nan_to_num(ak.ratio(np.isin(pairs.second, compared), group_sum(pairs.cell, weight)))
    full = group_sum(pairs.first, inverse > 0) == len(compared)
    common = np.nan_to_num(ak.ratio(full, group_sum(pairs.first, inverse)))
    return np.asarray((len(compared) * common[pairs.first] * inverse).take(pairs.cell))


def _estimate(*value_and_interval: float) -> TrialEstimate:
    value, lower, upper = np.array(value_and_interval)[:, None]
    return TrialEstimate.point(value, lower, upper)
