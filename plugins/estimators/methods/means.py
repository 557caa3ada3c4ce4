"""Weighted means for all levels of a column at once, with variances that respect clusters and fitted weights.

Means that are found together share one covariance matrix, so their sums, products and ratios get a
delta-method variance with no further pass over the cases. A cluster moves a mean in two ways: directly,
and through its influence on the parameters of a model.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

import auditkit as ak

from .delta_method import Differentiable, SandwichFit, differentiable
from .grouping import Grouping, Weights
from .trial_estimate import ALPHA, TrialEstimate, t_critical


@dataclass(frozen=True)
class Covariance:
    """Of some basic estimates at each level. The arrays are [level, estimate, estimate or parameter]."""

    grouping: Grouping
    direct: Sequence[ak.Floats]
    """The cross products of the cells' direct influences: with clusters, a part for each arm."""
    shared: ak.Floats
    """The products of those with their influence on the model's parameters."""
    gradient: ak.Floats
    fit: SandwichFit | None
    by_cell: ak.Floats | None = None
    """The direct influences themselves, where clusters can tie one level to another."""

    @classmethod
    def of(cls, grouping: Grouping, direct: ak.Floats, gradient: ak.Floats, fit: SandwichFit | None) -> Self:
        """From the direct influences, as [estimate, cell]."""
        products = grouping.cells.products
        shared = products(direct, fit.influence[grouping.cell_unit]) if fit else gradient
        if grouping.cell is None:
            return cls(grouping, [products(direct, direct.T)], shared, gradient, fit)
        by_arm = [products(direct * part, direct.T) for part, _ in grouping.arm_dof]
        return cls(grouping, by_arm, shared, gradient, fit, direct)

    @cached_property
    def total(self) -> ak.Floats:
        return np.asarray(sum(self.direct) + self._through_model(self.shared, self.gradient))

    @cached_property
    def undefined(self) -> ak.Floats:
        """NaN for a basic estimate that has no variance and otherwise 0, to be added to a Jacobian."""
        return 0 * self.total.diagonal(axis1=1, axis2=2)

    def across(self, estimates: Sequence["Linearised"], levels: ak.Ints) -> ak.Floats:
        """The covariance matrix of these estimates at a few levels, by estimate and then by level."""
        jacobian = np.stack([estimate.jacobian[levels] for estimate in estimates])
        size, grouping = len(estimates) * len(levels), self.grouping
        shared, gradient = (
            np.einsum("elm,lmp->elp", jacobian, each[levels]).reshape(size, each.shape[2])
            for each in (self.shared, self.gradient)
        )
        if self.by_cell is None:
            inside = np.einsum("elm,lmn,fln->elf", jacobian, self.direct[0][levels], jacobian)
            direct = (inside[..., None] * np.eye(len(levels))[:, None]).reshape(size, size)
        else:
            unit = np.asarray(grouping.cell_unit)
            by_unit = np.zeros((len(estimates), len(levels), unit.max() + 1))
            for place, level in enumerate(levels):
                here = grouping.cells.codes == level
                by_unit[:, place, unit[here]] = jacobian[:, place] @ self.by_cell[:, here]
            direct = by_unit.reshape(size, -1) @ by_unit.reshape(size, -1).T
        return np.asarray(direct + self._through_model(shared, gradient))

    def _through_model(self, shared: ak.Floats, gradient: ak.Floats) -> ak.Floats | float:
        if self.fit is None:
            return 0
        half = (shared + gradient @ self.fit.covariance / 2) @ gradient.mT
        return np.asarray(half + half.mT)


@dataclass(frozen=True)
class Linearised:
    """A value for each level, with its derivatives in the basic estimates of one `Covariance`."""

    covariance: Covariance
    value: ak.Floats
    jacobian: ak.Floats

    def __add__(self, other: "Linearised") -> "Linearised":
        assert other.covariance is self.covariance, "Only estimates that were found together can be combined."
        return Linearised(self.covariance, self.value + other.value, self.jacobian + other.jacobian)

    def __sub__(self, other: "Linearised") -> "Linearised":
        return self + other.times(-1)

    def __mul__(self, other: "Linearised") -> "Linearised":
        return replace(self.times(other.value) + other.times(self.value), value=self.value * other.value)

    def __truediv__(self, other: "Linearised") -> "Linearised":
        value = ak.ratio(self.value, other.value)
        return replace((self - other.times(value)).times(ak.ratio(1, other.value)), value=value)

    def times(self, factor: ak.Floats | float) -> "Linearised":
        return Linearised(self.covariance, self.value * factor, (self.jacobian.T * factor).T)

    @property
    def grouping(self) -> Grouping:
        return self.covariance.grouping

    @cached_property
    def variance(self) -> ak.Floats:
        return self._quadratic(self.covariance.total)

    @cached_property
    def dof(self) -> ak.Floats:
        """Welch's degrees of freedom. Infinite without clusters: Wilson's interval allows for few cases."""
        grouping = self.grouping
        if grouping.cell is None:
            return np.full(grouping.levels, np.inf)
        # The small term shares the degrees of freedom equally where nothing varies.
        variances = np.array([self._quadratic(part) for part in self.covariance.direct]) + 1e-30
        welch = variances.sum(axis=0) ** 2 / (variances**2 / [dof for _, dof in grouping.arm_dof]).sum(axis=0)
        return np.asarray(np.minimum(welch, np.bincount(grouping.cells.codes, minlength=len(welch)) - 1))

    def interval(self, alpha: float = ALPHA) -> TrialEstimate:
        """With the interval value ± t se."""
        se = np.sqrt(self.variance)
        margin = t_critical(self.dof, alpha) * se
        return TrialEstimate(self.value, self.value, self.value - margin, self.value + margin, se)

    def _quadratic(self, matrix: ak.Floats) -> ak.Floats:
        """J M J' at each level. What is only the rounding of terms that cancel is 0."""
        terms = self.jacobian[:, :, None] * self.jacobian[:, None]
        terms = np.where(terms == 0, 0, terms * matrix)
        total = terms.sum(axis=(1, 2))
        return np.where(total < 1e-14 * np.abs(terms).sum(axis=(1, 2)), 0, total)


def means(
    grouping: Grouping,
    values: Iterable[Differentiable | ak.Floats],
    weights: Sequence[Weights] = (),
    *,
    leverage: bool = True,
    summed: tuple[SandwichFit, ak.Floats] | None = None,
) -> list[Linearised]:
    """Σ w v / Σ w at each level for each of these values, with its own weights or else equal ones.

    A cell's direct influence is Σ w (v - mean) / Σ w, with the CR2 correction if `leverage`. For plain arrays
    that depend on a model, `summed` is its fit and their sums' gradients, as [level, value, parameter].
    """
    weights, levels = weights or [grouping.equal] * len(values := list(values)), grouping.by_level
    direct, found, gradients, fit = np.empty((len(weights), len(grouping.cells.codes))), [], {}, None
    for row, (value, by) in enumerate(zip(map(differentiable, values), weights, strict=True)):
        weighted = value if by is grouping.equal else value * by.weight.value
        # Dividing last keeps a share of 1 exact.
        found.append(ak.ratio(levels.total(weighted.value), by.mass))
        residual = value.value - levels.broadcast(found[-1])
        if (moving := weighted + by.weight * residual if by.weight.fit else weighted).fit:
            gradients[row], fit = ak.ratio(moving.gradient(levels), by.mass[:, None]), moving.fit
        residual *= by.influence if leverage else levels.broadcast(ak.ratio(1, by.mass))
        direct[row] = grouping.by_cell(residual)
    fixed = np.zeros((levels.size, len(fit.covariance) if fit else 0))
    gradient = np.stack([gradients.get(row, fixed) for row in range(len(found))], axis=1)
    if summed:
        fit, gradient = summed[0], ak.ratio(summed[1], grouping.equal.mass[:, None, None])
    joint = Covariance.of(grouping, direct, gradient, fit)
    jacobians = np.eye(len(found))[:, None] + joint.undefined.T[:, :, None]
    return [Linearised(joint, *each) for each in zip(found, jacobians, strict=True)]


def mean_difference(grouping: Grouping, values: Differentiable | ak.Floats) -> Linearised:
    """The mean with the recommendation less that without."""
    without, shown = means(grouping, [values] * 2, grouping.each_arm)
    return shown - without
