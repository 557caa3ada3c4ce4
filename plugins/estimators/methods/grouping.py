"""A trial's cases by the levels of one column, and weights inside those levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import auditkit as ak
from auditkit.stats import Runs, cross_codes, effective_clusters, group_sum

from .delta_method import Differentiable, differentiable
from .trial_estimate import TrialEstimate


@dataclass(frozen=True)
class Weights:
    """Weights that are normalised in each segment, which is a level or one arm of a level."""

    weight: Differentiable
    segments: Runs
    mass: ak.Floats
    influence: ak.Floats
    """Each case's share of its segment's weight over √(1 - h), where h is its cell's share.

    That is the CR2 correction, and for single rows it gives Neyman's s²/n.
    """
    clusters: ak.Floats | None
    """Kish's effective number of clusters in each segment, if there are clusters."""

    @cached_property
    def sizes(self) -> ak.Floats:
        """Kish's effective numbers of cases and of clusters, and the degrees of freedom (Σ w²)² / Σ w⁴.

        Unequal weights rest the variance on that few cases. For weights of 0 or 1 they are infinite.
        """
        squares = self.weight.value**2
        cases = ak.ratio(self.mass**2, self.segments.total(squares))
        plain = (squares == self.weight.value).all()
        dof = np.full(len(cases), np.inf) if plain else effective_clusters(squares, total=self.segments.total)
        return np.array([cases, cases if self.clusters is None else self.clusters, dof])


class Grouping:
    """The cases by the levels of one column. A cell is one cluster's cases at one level."""

    def __init__(self, name: str, labels: ak.Labels, shown: ak.Bools, cluster: ak.Labels | None) -> None:
        self.name, self.labels, self.shown, self.levels = name, labels, shown, len(labels)
        self.by_level = self.cells = Runs(labels.codes.astype(np.int32), self.levels)
        self.by_arm = self.by_level.split(shown, 2)
        self.cell: ak.Ints | None = None
        self.cell_unit: ak.Ints | slice = slice(len(shown))
        if cluster is not None:
            self.cell, cell_level, self.cell_unit = cross_codes(labels.codes, cluster.codes)
            self.cells = Runs(cell_level, self.levels)

    def arm_totals(self, values: ak.Floats | ak.Bools) -> ak.Floats:
        """The sum in each arm at each level: without the recommendation, and with it."""
        return self.by_arm.total(values).reshape(-1, 2).T

    @property
    def arm_sizes(self) -> ak.Floats:
        return self.equal_in_arms.mass.reshape(-1, 2).T

    @property
    def smaller_arm(self) -> ak.Floats:
        return np.asarray(self.arm_sizes.min(axis=0))

    @cached_property
    def arm_dof(self) -> list[tuple[ak.Floats, ak.Floats]]:
        """For each arm: the part of each cell that is in it, and its degrees of freedom at each level.

        With h a cluster's share of the arm, those are (Σ h²)² / Σ h⁴ - 1, which is right when a cluster's
        cases are all alike and cautious otherwise. A single cluster gives none.
        """
        found, sizes = [], self.by_cell(np.ones(len(self.shown)), self.shown, 2)
        for size in sizes:
            dof = np.maximum(effective_clusters(size**2, total=self.cells.total) - 1, 1)
            found.append((size / sizes.sum(axis=0), np.where(self.cells.total(size > 0) > 1, dof, np.nan)))
        return found

    def weigh(self, weights: Differentiable | ak.Floats | ak.Bools, *, in_arms: bool = False) -> Weights:
        """These weights, normalised at each level or in each arm of it."""
        weight, segments = differentiable(weights), self.by_arm if in_arms else self.by_level
        mass, clusters = segments.total(weight.value), None
        share = leverage = weight.value * segments.broadcast(ak.ratio(1, mass))
        if self.cell is not None:
            side = self.shown * 1 if in_arms else 0
            of_cell = self.by_cell(share, side, 1 + in_arms)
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

    @cached_property
    def each_arm(self) -> list[Weights]:
        """Equal weights on the cases without the recommendation, and on those with it."""
        return [self.weigh(~self.shown), self.weigh(self.shown)]

    def by_cell(self, values: ak.Floats, part: ak.Ints | ak.Bools | int = 0, parts: int = 1) -> ak.Floats:
        """The sums in each part of each cell, as [part, cell]."""
        if self.cell is None:
            return values[None]
        cells = len(self.cells.codes)
        return group_sum(part * np.intp(cells) + self.cell, values, parts * cells).reshape(parts, cells)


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
