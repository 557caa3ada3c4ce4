"""Weighted means for all levels of a column at once, with variances that respect clusters and fitted weights.

An estimate is carried with its influence function, so that sums, products and ratios of estimates get
their delta-method variance. The influence has two parts: each cluster's own pull on the mean, and the
mean's slope in the parameters of a model times that cluster's pull on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from auditkit import Bools, Floats, Ints, Labels, ratio

from .fitted import Fit, Fitted, known
from .likelihood import sum_by

ALPHA = 0.05
REFUTED = 0.01
"""The p-value below which the data is taken to contradict an assumption."""


@dataclass(frozen=True)
class Measured:
    """For each level: an estimate, or bounds where it is not identified, and a confidence interval."""

    value: Floats
    se: Floats
    lower: Floats
    upper: Floats
    bound_lower: Floats
    bound_upper: Floats

    @classmethod
    def point(cls, value: Floats, se: Floats, lower: Floats, upper: Floats) -> Self:
        return cls(value, se, lower, upper, *np.full((2, len(value)), np.nan))

    @classmethod
    def between(cls, least: "Measured", most: "Measured") -> Self:
        """Bounds from estimates of their two ends. Where the ends meet there is an estimate too."""
        value, se = (np.where(least.value == most.value, v, np.nan) for v in (least.value, least.se))
        return cls(value, se, least.lower, most.upper, least.value, most.value)

    @classmethod
    def join(cls, parts: Sequence["Measured"]) -> Self:
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    @property
    def least(self) -> Floats:
        return np.fmin(self.value, self.bound_lower)

    @property
    def most(self) -> Floats:
        return np.fmax(self.value, self.bound_upper)

    @property
    def sign(self) -> Ints:
        """1 or -1 where the interval lies wholly on that side of 0, and otherwise 0."""
        return np.select([self.lower > 0, self.upper < 0], [1, -1], 0)

    def only(self, where: Bools) -> "Measured":
        """The same, with gaps at the other levels."""
        return Measured(*(np.where(where, getattr(self, f.name), np.nan) for f in fields(self)))

    def clip(self, least: float, most: float) -> "Measured":
        return replace(self, lower=np.clip(self.lower, least, most), upper=np.clip(self.upper, least, most))

    def __getitem__(self, levels: Ints | Bools | slice) -> "Measured":
        return Measured(*(getattr(self, f.name)[levels] for f in fields(self)))

    def __neg__(self) -> "Measured":
        return Measured(-self.value, self.se, -self.upper, -self.lower, -self.bound_upper, -self.bound_lower)


def critical(freedom: Floats | float, alpha: float = ALPHA) -> Floats:
    """Student's two-sided critical value."""
    return np.asarray(stdtrit(freedom, 1 - alpha / 2))


class Grouping:
    """The cases by the levels of one column. A cell is one cluster's cases at one level."""

    def __init__(self, name: str, labels: Labels, shown: Bools, cluster: Labels | None) -> None:
        self.name, self.labels, self.shown = name, labels, shown
        self.level, self.levels = labels.codes.astype(np.intp), len(labels)
        self.clustered, self.units = cluster is not None, len(shown if cluster is None else cluster)
        self.cell_level: Ints = self.level
        self.cell_unit: Ints | slice = slice(self.units)
        if cluster is not None:
            cells, self._cell = np.unique(self.level * self.units + cluster.codes, return_inverse=True)
            self.cell_level, self.cell_unit = np.divmod(cells, self.units)

    def total(self, values: Floats | Bools) -> Floats:
        """The sum at each level."""
        return self._sum(self.level, values)

    def over_cells(self, values: Floats) -> Floats:
        """The sum at each level of a value for each cell."""
        return self._sum(self.cell_level, values)

    def by_cell(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._cell, values)) if self.clustered else values

    def independent(self, weight: Floats) -> Floats:
        """Kish's effective number of clusters, (Σ w)² / Σ w²."""
        return ratio(self.total(weight) ** 2, self.over_cells(self.by_cell(weight) ** 2))

    @cached_property
    def arm_sizes(self) -> tuple[Floats, Floats]:
        return self.total(~self.shown), self.total(self.shown)

    @cached_property
    def _arm_freedom(self) -> Sequence[tuple[Floats, Floats]]:
        """For each arm: the part of each cell that is in it, and its degrees of freedom at each level.

        With h a cluster's share of the arm, those are (Σ h²)² / Σ h⁴ - 1, which is right when a cluster's
        cases are all alike and cautious otherwise. A single cluster gives none.
        """
        found, whole = [], self.by_cell(np.ones(len(self.level)))
        for arm in (~self.shown, self.shown):
            size = self.by_cell(arm.astype(float))
            freedom = np.maximum(ratio(self.over_cells(size**2) ** 2, self.over_cells(size**4)) - 1, 1)
            found.append((size / whole, np.where(self.over_cells(1.0 * (size > 0)) > 1, freedom, np.nan)))
        return found

    def freedom(self, own: Floats) -> Floats:
        """Welch's degrees of freedom for an estimate whose cells have this influence.

        Without clusters they are infinite, as Wilson's interval already allows for few cases.
        """
        if not self.clustered:
            return np.full(self.levels, np.inf)
        # The small term shares the freedom equally where nothing varies.
        parts = [(self.over_cells(part * own**2) + 1e-30, freedom) for part, freedom in self._arm_freedom]
        welch = sum(variance for variance, _ in parts) ** 2 / sum(v**2 / freedom for v, freedom in parts)
        return np.asarray(np.minimum(welch, np.bincount(self.cell_level, minlength=self.levels) - 1))

    def mean(
        self,
        values: Fitted | Floats | Bools,
        weights: Fitted | Floats | Bools | None = None,
        *,
        leverage: bool = True,
    ) -> "Estimate":
        """Σ w v / Σ w at each level.

        A cell's influence is Σ w (v - mean) / Σ w, over √(1 - h) with h its share of the weight. That is
        the CR2 correction, and for single rows it gives Neyman's s²/n. `leverage=False` leaves it out,
        for residuals that are already out of fold.
        """
        value, weight = known(values), known(np.ones(len(self.level)) if weights is None else weights)
        mass = self.total(weight.value)
        mean = ratio(self.total(weight.value * value.value), mass)
        residual, scale = value.value - self.spread(mean), self.spread(ratio(1, mass))
        share = weight.value * scale
        own = self.by_cell(share * residual)
        if leverage:
            rest = 1 - self.by_cell(share)
            own = own / np.sqrt(np.where(rest > 1e-9, rest, np.nan))
        moved = value * share + weight * (residual * scale)
        if moved.fit is None:
            return Estimate(self, mean, own, np.zeros((self.levels, 1)), None)
        slope, x = np.zeros((self.levels, len(moved.fit.covariance))), moved.fit.x
        for (kind, position), derivative in moved.derivatives.items():
            if kind == "cut":
                slope[:, position] = self.total(derivative)
            else:
                slope[:, position : position + x.shape[1]] = sum_by(self.level, self.levels, derivative, x)
        return Estimate(self, mean, own, slope, moved.fit)

    def spread(self, by_level: Floats, codes: Ints | None = None) -> Floats:
        """A value for each level as one for each case, or for each of these codes."""
        return by_level if self.levels == 1 else by_level[self.level if codes is None else codes]

    def _sum(self, codes: Ints, values: Floats | Bools) -> Floats:
        if self.levels == 1:
            return np.array([values.sum()], dtype=float)
        return np.asarray(np.bincount(codes, values, self.levels), dtype=float)


@dataclass(frozen=True)
class Estimate:
    """A value for each level, with its influence function."""

    grouping: Grouping
    value: Floats
    own: Floats
    slope: Floats
    fit: Fit | None

    def __add__(self, other: "Estimate") -> "Estimate":
        value, own, slope = self.value + other.value, self.own + other.own, self.slope + other.slope
        return Estimate(self.grouping, value, own, slope, self.fit or other.fit)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other.times(-1)

    def __mul__(self, other: "Estimate") -> "Estimate":
        return replace(self.times(other.value) + other.times(self.value), value=self.value * other.value)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        value = ratio(self.value, other.value)
        return replace((self - other.times(value)).times(ratio(1, other.value)), value=value)

    def times(self, constant: Floats | float) -> "Estimate":
        factor = np.broadcast_to(constant, self.value.shape)
        own = self.own * self.grouping.spread(factor, self.grouping.cell_level)
        return Estimate(self.grouping, self.value * factor, own, self.slope * factor[:, None], self.fit)

    @cached_property
    def variance(self) -> Floats:
        grouping = self.grouping
        variance = grouping.over_cells(self.own**2)
        if self.fit is not None:
            pull = self.fit.influence[grouping.cell_unit]
            shared = sum_by(grouping.cell_level, grouping.levels, self.own, pull)
            variance += ((2 * shared + self.slope @ self.fit.covariance) * self.slope).sum(axis=1)
        return np.maximum(variance, 0)

    @cached_property
    def freedom(self) -> Floats:
        return self.grouping.freedom(self.own)

    def influence(self, levels: Ints) -> Floats:
        """A column for each of a few levels, whose cross products are their covariances."""
        grouping = self.grouping
        columns = (
            np.zeros((grouping.units, len(levels)))
            if self.fit is None
            else self.fit.influence @ self.slope[levels].T
        )
        units = np.arange(grouping.units)[grouping.cell_unit]
        for column, level in zip(columns.T, levels, strict=True):
            here = grouping.cell_level == level
            column[units[here]] += self.own[here]
        return columns

    def measured(self, alpha: float = ALPHA) -> Measured:
        """With the interval value ± t se."""
        se = np.sqrt(self.variance)
        margin = critical(self.freedom, alpha) * se
        return Measured.point(self.value, se, self.value - margin, self.value + margin)
