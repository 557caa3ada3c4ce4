"""Weighted means for all levels of a column at once, with variances that respect clusters and fitted weights.

Means that are found together share one covariance matrix, so their sums, products and ratios get a
delta-method variance with no further pass over the cases. A cluster moves a mean in two ways: directly,
and through its influence on the parameters of a model.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from auditkit import Bools, Floats, Ints, Labels, ratio
from auditkit.stats import Estimate, Runs, cross_codes, effective_clusters, group_sum

from .delta_method import Differentiable, SandwichFit, differentiable

ALPHA = 0.05
REFUTING_P = 0.01
"""The p-value below which the data is taken to contradict an assumption."""


@dataclass(frozen=True)
class TrialEstimate(Estimate):
    """An estimate with what estimates.csv also says of it. Stacking or indexing leaves that behind."""

    se: Floats | float = np.nan
    exported: Literal["value", "bounds", "both"] = "value"

    @classmethod
    def between(cls, least: "TrialEstimate", most: "TrialEstimate") -> Self:
        """Bounds from estimates of their two ends. Where the ends meet there is an estimate too."""
        se = np.where(least.value == most.value, least.se, np.nan)
        return cls(least.value, most.value, least.lower, most.upper, se, "both")

    @property
    def sign(self) -> Ints:
        """1 or -1 where the interval lies wholly on that side of 0, and otherwise 0."""
        return np.select([self.lower > 0, self.upper < 0], [1, -1], 0)

    def only(self, where: Bools) -> "TrialEstimate":
        """The same, and missing at the other levels."""
        least, most, lower, upper, se = (np.where(where, values, np.nan) for values in (*self.ends, self.se))
        return TrialEstimate(least, most, lower, upper, se, self.exported)

    def clip(self, least: float, most: float) -> "TrialEstimate":
        return replace(self, lower=np.clip(self.lower, least, most), upper=np.clip(self.upper, least, most))

    def __neg__(self) -> "TrialEstimate":
        return replace(self, least=-self.most, most=-self.least, lower=-self.upper, upper=-self.lower)


def t_critical(dof: Floats | float, alpha: float = ALPHA) -> Floats:
    """Student's two-sided critical value."""
    return np.asarray(stdtrit(dof, 1 - alpha / 2))


@dataclass(frozen=True)
class Weights:
    """Weights that are normalised in each segment, which is a level or one arm of a level."""

    weight: Differentiable
    segments: Runs
    mass: Floats
    influence: Floats
    """Each case's share of its segment's weight over √(1 - h), where h is its cell's share.

    That is the CR2 correction, and for single rows it gives Neyman's s²/n.
    """
    clusters: Floats | None
    """Kish's effective number of clusters in each segment, if there are clusters."""

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        """Kish's effective number of cases, and the degrees of freedom (Σ w²)² / Σ w⁴.

        Unequal weights rest the variance on that few cases. For weights of 0 or 1 they are infinite.
        """
        squares = self.weight.value**2
        dof = effective_clusters(squares, total=self.segments.total)
        plain = (squares == self.weight.value).all()
        return ratio(self.mass**2, self.segments.total(squares)), np.where(plain, np.inf, dof)


class Grouping:
    """The cases by the levels of one column. A cell is one cluster's cases at one level."""

    def __init__(self, name: str, labels: Labels, shown: Bools, cluster: Labels | None) -> None:
        self.name, self.labels, self.shown, self.levels = name, labels, shown, len(labels)
        self.by_level = self.cells = Runs(labels.codes.astype(np.intp), self.levels)
        self.by_arm = self.by_level.split(shown, 2)
        self.cell: Ints | None = None
        self.cell_unit: Ints | slice = slice(len(shown))
        if cluster is not None:
            self.cell, cell_level, self.cell_unit = cross_codes(labels.codes, cluster.codes)
            self.cells = Runs(cell_level, self.levels)

    def arm_totals(self, values: Floats | Bools) -> Floats:
        """The sum in each arm at each level: without the recommendation, and with it."""
        return self.by_arm.total(values).reshape(-1, 2).T

    @property
    def arm_sizes(self) -> Floats:
        return self.equal_in_arms.mass.reshape(-1, 2).T

    @property
    def smaller_arm(self) -> Floats:
        return np.asarray(self.arm_sizes.min(axis=0))

    @cached_property
    def arm_dof(self) -> list[tuple[Floats, Floats]]:
        """For each arm: the part of each cell that is in it, and its degrees of freedom at each level.

        With h a cluster's share of the arm, those are (Σ h²)² / Σ h⁴ - 1, which is right when a cluster's
        cases are all alike and cautious otherwise. A single cluster gives none.
        """
        found, sizes = [], self._by_cell(np.ones(len(self.shown)), self.shown, 2)
        for size in sizes:
            dof = np.maximum(effective_clusters(size**2, total=self.cells.total) - 1, 1)
            found.append((size / sizes.sum(axis=0), np.where(self.cells.total(size > 0) > 1, dof, np.nan)))
        return found

    def weigh(self, weights: Differentiable | Floats | Bools, *, in_arms: bool = False) -> Weights:
        """These weights, normalised at each level or in each arm of it."""
        weight, segments = differentiable(weights), self.by_arm if in_arms else self.by_level
        mass, clusters = segments.total(weight.value), None
        share = leverage = weight.value * segments.broadcast(ratio(1, mass))
        if self.cell is not None:
            side = self.shown * 1 if in_arms else 0
            of_cell = self._by_cell(share, side, 1 + in_arms)
            clusters = np.column_stack([effective_clusters(h, total=self.cells.total) for h in of_cell])
            leverage, clusters = of_cell[side, self.cell], clusters.ravel()
        rest = 1 - leverage
        rest[rest <= 1e-9] = np.nan
        return Weights(weight, segments, mass, share / np.sqrt(rest, out=rest), clusters)

    @cached_property
    def equal(self) -> Weights:
        return self.weigh(np.ones(len(self.shown)))

    @cached_property
    def equal_in_arms(self) -> Weights:
        return self.weigh(np.ones(len(self.shown)), in_arms=True)

    def means(
        self,
        values: Iterable[Differentiable | Floats],
        weights: Sequence[Weights] = (),
        *,
        leverage: bool = True,
    ) -> list["Linearised"]:
        """Σ w v / Σ w at each level for each of these values, with its own weights or else equal ones.

        A cell's direct influence is Σ w (v - mean) / Σ w, with the CR2 correction if `leverage`.
        """
        weights = weights or [self.equal] * len(values := list(values))
        direct, means, gradients, fit = np.empty((len(weights), len(self.cells.codes))), [], {}, None
        for row, (value, by) in enumerate(zip(map(differentiable, values), weights, strict=True)):
            weighted = value if by is self.equal else value * by.weight.value
            # Dividing last keeps a share of 1 exact.
            means.append(ratio(self.by_level.total(weighted.value), by.mass))
            residual = value.value - self.by_level.broadcast(means[-1])
            if (moving := weighted + by.weight * residual if by.weight.fit else weighted).fit:
                gradients[row], fit = ratio(moving.gradient(self.by_level), by.mass[:, None]), moving.fit
            residual *= by.influence if leverage else self.by_level.broadcast(ratio(1, by.mass))
            direct[row] = self._by_cell(residual)
        gradient = np.zeros((self.levels, len(means), len(fit.covariance) if fit else 0))
        for row, own in gradients.items():
            gradient[:, row] = own
        joint = self._covariance(direct, gradient, fit)
        jacobians = np.eye(len(means))[:, None] + joint.undefined.T[:, :, None]
        return [Linearised(joint, *each) for each in zip(means, jacobians, strict=True)]

    @cached_property
    def each_arm(self) -> list[Weights]:
        """Equal weights on the cases without the recommendation, and on those with it."""
        return [self.weigh(~self.shown), self.weigh(self.shown)]

    def difference(self, values: Differentiable | Floats) -> "Linearised":
        """The mean with the recommendation less that without."""
        without, shown = self.means([values] * 2, self.each_arm)
        return shown - without

    def shares(self, category: Ints | Bools, hits: Bools, by: Weights) -> list[list["Linearised"]]:
        """For each row of `hits`, the weighted share of the categories that it marks, on each side of `by`.

        All follow from the sums in each category, however many rows there are.
        """
        sides, categories, fit = by.segments.size // self.levels, hits.shape[1], by.weight.fit
        classes, shape = by.segments.split(category, categories), (self.levels, sides * categories)
        gradient = ratio(by.weight.gradient(classes), by.mass.repeat(categories)[:, None]).reshape(
            *shape, -1 if fit else 0
        )
        if self.cell is None:
            # No case is in two categories, so they covary through the model alone.
            direct = classes.total(by.influence**2).reshape(*shape, 1)
            shared = classes.products(by.influence[None], fit.influence[self.cell_unit]) if fit else gradient
            diagonal = np.where(np.eye(shape[1]), direct, 0)
            joint = Covariance(self, [diagonal], shared.reshape(gradient.shape), gradient, fit)
        else:
            joint = self._covariance(
                self._by_cell(by.influence, classes.codes % shape[1], shape[1]), gradient, fit
            )
        mass = classes.total(by.weight.value).reshape(self.levels, sides, categories)
        values = ratio((hits[:, None, None] * mass).sum(axis=-1), mass.sum(axis=-1))
        undefined = joint.undefined.reshape(mass.shape)

        def share(hit: Bools, value: Floats, side: int) -> Linearised:
            jacobian = np.zeros(mass.shape)
            jacobian[:, side] = hit - value[:, [side]] + undefined[:, side]
            return Linearised(joint, value[:, side], jacobian.reshape(shape))

        return [[share(*each, side) for side in range(sides)] for each in zip(hits, values, strict=True)]

    def _by_cell(self, values: Floats, part: Ints | Bools | int = 0, parts: int = 1) -> Floats:
        """The sums in each part of each cell, as [part, cell]."""
        if self.cell is None:
            return values[None]
        cells = len(self.cells.codes)
        return group_sum(part * cells + self.cell, values, parts * cells).reshape(parts, cells)

    def _covariance(self, direct: Floats, gradient: Floats, fit: SandwichFit | None) -> "Covariance":
        shared = self.cells.products(direct, fit.influence[self.cell_unit]) if fit else gradient
        if self.cell is None:
            return Covariance(self, [self.cells.products(direct, direct.T)], shared, gradient, fit)
        by_arm = [self.cells.products(direct * part, direct.T) for part, _ in self.arm_dof]
        return Covariance(self, by_arm, shared, gradient, fit, direct)


@dataclass(frozen=True)
class Covariance:
    """Of some basic estimates at each level. The arrays are [level, estimate, estimate or parameter]."""

    grouping: Grouping
    direct: Sequence[Floats]
    """The cross products of the cells' direct influences: with clusters, a part for each arm."""
    shared: Floats
    """The products of those with their influence on the model's parameters."""
    gradient: Floats
    fit: SandwichFit | None
    by_cell: Floats | None = None
    """The direct influences themselves, where clusters can tie one level to another."""

    @cached_property
    def total(self) -> Floats:
        return np.asarray(sum(self.direct) + self._through_model(self.shared, self.gradient))

    @cached_property
    def undefined(self) -> Floats:
        """NaN for a basic estimate that has no variance and otherwise 0, to be added to a Jacobian."""
        return 0 * self.total.diagonal(axis1=1, axis2=2)

    def across(self, estimates: Sequence["Linearised"], levels: Ints) -> Floats:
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

    def _through_model(self, shared: Floats, gradient: Floats) -> Floats | float:
        if self.fit is None:
            return 0
        half = (shared + gradient @ self.fit.covariance / 2) @ gradient.mT
        return np.asarray(half + half.mT)


@dataclass(frozen=True)
class Linearised:
    """A value for each level, with its derivatives in the basic estimates of one `Covariance`."""

    covariance: Covariance
    value: Floats
    jacobian: Floats

    def __add__(self, other: "Linearised") -> "Linearised":
        assert other.covariance is self.covariance, "Only estimates that were found together can be combined."
        return Linearised(self.covariance, self.value + other.value, self.jacobian + other.jacobian)

    def __sub__(self, other: "Linearised") -> "Linearised":
        return self + other.times(-1)

    def __mul__(self, other: "Linearised") -> "Linearised":
        return replace(self.times(other.value) + other.times(self.value), value=self.value * other.value)

    def __truediv__(self, other: "Linearised") -> "Linearised":
        value = ratio(self.value, other.value)
        return replace((self - other.times(value)).times(ratio(1, other.value)), value=value)

    def times(self, factor: Floats | float) -> "Linearised":
        return Linearised(self.covariance, self.value * factor, (self.jacobian.T * factor).T)

    @property
    def grouping(self) -> Grouping:
        return self.covariance.grouping

    @cached_property
    def variance(self) -> Floats:
        return self._quadratic(self.covariance.total)

    @cached_property
    def dof(self) -> Floats:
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

    def _quadratic(self, matrix: Floats) -> Floats:
        """J M J' at each level. What is only the rounding of terms that cancel is 0."""
        terms = self.jacobian[:, :, None] * self.jacobian[:, None]
        terms = np.where(terms == 0, 0, terms * matrix)
        total = terms.sum(axis=(1, 2))
        return np.where(total < 1e-14 * np.abs(terms).sum(axis=(1, 2)), 0, total)


class Key(NamedTuple):
    """What names some rows of estimates.csv: one for each level of the grouping."""

    estimand: str
    grouping: Grouping
    decision: int | None = None
    stratum: int | None = None
    arm: int | None = None
    rho: float | None = None
    loss_ratio: float | None = None


Estimates = dict[Key, TrialEstimate]
