"""A share in each arm, and the difference between the arms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import auditkit as ak
from auditkit.stats import Runs, wilson_interval

from .delta_method import Differentiable, differentiable
from .grouping import Grouping, Weights
from .means import Covariance, Linearised
from .trial_estimate import ALPHA, TrialEstimate, t_critical

_HIT = np.array([[False, True]])


@dataclass(frozen=True)
class ArmShare:
    """A weighted share of the cases at each level, with the effective sizes of its `Weights`."""

    estimate: Linearised
    cases: ak.Floats
    clusters: ak.Floats
    dof: ak.Floats

    @cached_property
    def size(self) -> ak.Floats:
        """How many independent cases would give this variance: p(1 - p) / V.

        A few clusters can agree exactly by chance, so it stops at four times Kish's (Σ w)² / Σ w². Where
        the share is 0 or 1, and there is no variance to go by, each cluster counts once.
        """
        p = self.estimate.value
        matched = np.fmin(ak.ratio(p * (1 - p), self.estimate.variance), 4 * self.cases)
        return np.where(p * (1 - p) > 1e-12, matched, self.clusters)

    def interval(self, alpha: float = ALPHA, dof: ak.Floats | None = None) -> TrialEstimate:
        """With Wilson's interval at that size, which stays honest for rare events and few cases."""
        p, se = self.estimate.value, np.sqrt(self.estimate.variance)
        t = t_critical(np.minimum(self.estimate.dof if dof is None else dof, self.dof), alpha)
        return TrialEstimate(p, p, *wilson_interval(p * self.size, self.size, critical_value=t), se)


@dataclass(frozen=True)
class Arms:
    """One share without the recommendation and with it."""

    without: ArmShare
    shown: ArmShare

    @cached_property
    def estimate(self) -> Linearised:
        return self.shown.estimate - self.without.estimate

    def difference(self, alpha: float = ALPHA) -> TrialEstimate:
        """Newcombe's interval, scaled by √(V / (V0 + V1)) where clusters or a model tie the arms together."""
        without, shown = (arm.interval(alpha, self.estimate.dof) for arm in (self.without, self.shown))
        value = self.estimate.value
        se, apart = np.sqrt(self.estimate.variance), np.hypot(without.se, shown.se)
        scale = np.where(se > 1e-9, ak.ratio(se, apart), 1)
        lower = value - scale * np.hypot(shown.value - shown.lower, without.upper - without.value)
        upper = value + scale * np.hypot(shown.upper - shown.value, without.value - without.lower)
        return TrialEstimate(value, value, lower, upper, se).clip(-1, 1)


def shares(
    grouping: Grouping, category: ak.Ints | ak.Bools, hits: ak.Bools, by: Weights
) -> list[list[ArmShare]]:
    """For each row of `hits`, the weighted share of the categories that it marks, on each side of `by`.

    The basic estimates are the weights of the categories, however many rows there are.
    """
    shape = grouping.levels, by.segments.size // grouping.levels, hits.shape[1]
    classes = by.segments.split(category, shape[2])
    joint, mass = _class_covariance(grouping, classes, by), classes.total(by.weight.value).reshape(shape)
    values = ak.ratio((hits[:, None, None] * mass).sum(axis=-1), mass.sum(axis=-1))
    sizes = by.sizes.reshape(3, *shape[:2])

    def on_side(hit: ak.Bools, value: ak.Floats, side: int) -> ArmShare:
        jacobian = np.zeros(shape)
        jacobian[:, side] = hit - value[:, [side]] + joint.undefined.reshape(shape)[:, side]
        return ArmShare(Linearised(joint, value[:, side], jacobian.reshape(shape[0], -1)), *sizes[..., side])

    return [[on_side(*each, side) for side in range(shape[1])] for each in zip(hits, values, strict=True)]


def _class_covariance(grouping: Grouping, classes: Runs, by: Weights) -> Covariance:
    """Of the weight of each class, over that of its segment. A class is a category in one segment."""
    width, fit = classes.size // grouping.levels, by.weight.fit
    gradient = ak.ratio(by.weight.gradient(classes), by.mass.repeat(classes.size // len(by.mass))[:, None])
    gradient = gradient.reshape(grouping.levels, width, gradient.shape[1])
    if grouping.cell is not None:
        return Covariance.of(
            grouping, grouping.by_cell(by.influence, classes.codes % width, width), gradient, fit
        )
    # No case is in two classes, so they covary through the model alone.
    direct = np.where(np.eye(width), classes.total(by.influence**2).reshape(-1, width, 1), 0)
    shared = classes.products(by.influence[None], fit.influence[grouping.cell_unit]) if fit else gradient
    return Covariance(grouping, [direct], shared.reshape(gradient.shape), gradient, fit)


def share(grouping: Grouping, hit: ak.Bools, by: Weights) -> ArmShare:
    """The weighted share of the cases for which `hit` holds."""
    return shares(grouping, hit, _HIT, by)[0][0]


def arms(grouping: Grouping, hit: ak.Bools, among: ak.Bools | None = None) -> Arms:
    """That share in each arm, of all its cases or of some."""
    by = grouping.equal_in_arms if among is None else grouping.weigh(among, in_arms=True)
    return Arms(*shares(grouping, hit, _HIT, by)[0])


@dataclass(frozen=True)
class Contrast:
    """A share in each arm and their difference, as bounds where some cases could go either way."""

    without: TrialEstimate
    shown: TrialEstimate
    difference: TrialEstimate


def contrast(
    grouping: Grouping, hit: ak.Bools, unknown: ak.Bools | None = None, alpha: float = ALPHA
) -> Contrast:
    """Compare the arms. For each end of the bounds, the `unknown` cases count as hits in one arm only."""
    if unknown is None or not unknown.any():
        both = arms(grouping, hit)
        return Contrast(both.without.interval(alpha), both.shown.interval(alpha), both.difference(alpha))
    low, high = (
        contrast(grouping, hit | (unknown & arm), alpha=alpha) for arm in (~grouping.shown, grouping.shown)
    )
    return Contrast(
        TrialEstimate.between(high.without, low.without),
        TrialEstimate.between(low.shown, high.shown),
        TrialEstimate.between(low.difference, high.difference),
    )


def augmented(
    arm: ak.Bools, values: Differentiable | ak.Floats | ak.Bools, expected: ak.Floats, probability: float
) -> Differentiable:
    """μ + 1{Z = z} (W - μ) / P(Z = z), whose mean estimates that of W under arm z whatever μ is."""
    return (differentiable(values) - expected) * (arm / probability) + expected
