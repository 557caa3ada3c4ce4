"""Differences in a rate between categories, raw and inside strata such as makers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Bools, Floats, Ints, ratio
from ..model.partitions import casewise, summed
from .cells import Cells
from .cluster_sums import ClusterSums
from .estimate import Estimate, mover_difference
from .grouping import cross_codes, group_sum
from .intervals import cluster_widening, wilson_estimate
from .rates import ProportionSums
from .runs import Runs


@dataclass(frozen=True)
class StandardisedRates:
    """Two categories' rates over one mix of strata. Each array has a row a category and a column a level.

    Their difference and ratio are Mantel and Haenszel's. They are NaN where no stratum has both categories.

    References
    ----------
    Mantel and Haenszel (1959), J. Natl. Cancer Inst. 22, 719-748.
    Greenland and Robins (1985), Biometrics 41, 55-68.
    """

    rate: Floats
    """The standardised rates."""
    effective_size: Floats
    """The independent, unstratified cases that would measure the difference as well."""
    fewest: Floats
    """For each level, the smallest count of hits or misses in the strata that have both categories."""

    def rates(self, *, confidence_level: float = 0.95) -> tuple[Estimate, Estimate]:
        """The two rates, with intervals that are meant for `mover_difference` and `mover_ratio`."""
        first, second = (
            wilson_estimate(p, n, confidence_level=confidence_level)
            for p, n in zip(self.rate, self.effective_size, strict=True)
        )
        return first, second

    def difference(self, *, confidence_level: float = 0.95) -> Estimate:
        """The first less the second."""
        return mover_difference(*self.rates(confidence_level=confidence_level))


Pair = tuple[Floats, Floats]


@dataclass(frozen=True)
class StratifiedSums:
    """What `StandardisedRates` need of two categories, for each level. Pairs have an entry for each category.

    A stratum weighs w = n1 n2 / (n1 + n2), and each of its cases u = w / (the cases of its category).
    """

    weight: Floats
    """Σ w."""
    weighted_hits: Pair
    """Σ u over the hits."""
    squared_weights: Pair
    """Σ u²."""
    hits: Pair
    """The hits in the strata that have both categories."""
    trials: Pair
    """The trials in those strata."""
    null_variance: Floats
    """The variance of the difference in `weighted_hits`, if the categories do not differ."""
    sandwich: ClusterSums
    """The cases' squared residuals are `about` the difference in rates, which no one part knows."""
    residuals: ClusterSums
    """The same by cluster."""
    shares: ClusterSums
    """Of each cluster's Σ u in the two categories."""
    clustered: bool
    """Whether the sample has clusters."""

    def standardised(self) -> StandardisedRates:
        """The rates, with their effective sizes.

        The design effect is the largest of three: by the variance under no difference, which holds for few
        hits; by the sandwich variance; and by the cluster-robust one. It is below 1 where the strata explain
        the hits. One more case is added to each variance, so that a lack of variation never looks certain.
        """
        scale, hits, trials = ratio(1, self.weight**2), np.array(self.hits), np.array(self.trials)
        kish = ratio(1, np.array(self.squared_weights) * scale)
        rate = np.clip(ratio(self.weighted_hits, self.weight), 0, 1)
        one_more, overall = (kish**-2).sum(axis=0), (rate * kish).sum(axis=0) / kish.sum(axis=0)
        binomial = (rate * (1 - rate) / kish).sum(axis=0) + one_more
        null = (overall * (1 - overall) / kish).sum(axis=0) + one_more
        effect = np.maximum(
            (self.null_variance * scale + one_more) / null,
            (self.sandwich.about(rate[0] - rate[1]) * scale + one_more) / binomial,
        )
        if self.clustered:
            spread = np.array([self.shares.xx, self.shares.yy]) * scale
            few = cluster_widening(trials, spread * trials**2)
            widening = ratio((spread * few).sum(axis=0), spread.sum(axis=0))
            robust = self.residuals.about(rate[0] - rate[1]) * scale * widening
            effect = np.maximum(effect, (robust + ratio(spread, trials).sum(axis=0)) / binomial)
        # One cluster has no measurable variance, and counts as one case.
        return StandardisedRates(rate, np.fmax(kish / effect, 1), np.minimum(hits, trials - hits).min(axis=0))


class StratifiedCounts(NamedTuple):
    """Sums over the cells of a `StratifiedSample`, from its `tally`.

    Attributes
    ----------
    hits, trials
        An entry for each cell.
    """

    hits: Floats
    trials: Floats


@dataclass(frozen=True)
class StratifiedSample:
    """Cases sorted once into cells of one category, stratum and cluster, so that comparisons are cheap."""

    cell: Ints
    """For each case, its cell."""
    starts: Ints
    """Where each category's cells begin."""
    stratum: Ints
    """For each cell, its stratum."""
    part: Ints | None
    """For each cell, a code for its cluster in its stratum, if there are clusters."""
    unit: Ints | None
    """For each part, a code for its cluster in its level."""
    cluster: Ints | None
    """For each unit, its cluster."""
    example: Ints
    """For each stratum, one of its cases."""
    level: Ints
    """For each stratum, its level."""
    levels: int
    """How many sets of cases each get their own result."""

    @classmethod
    def of(
        cls,
        category: Ints,
        categories: int,
        strata: Sequence[Ints],
        *,
        cluster: Ints | None = None,
        level: Ints | None = None,
        levels: int = 1,
    ) -> Self:
        """`strata` are codes to be crossed. `level` numbers sets of cases that each get their own result."""
        level = np.zeros(len(category), np.int8) if level is None else level
        crossed = Cells.of(level, *strata)
        part = unit = None
        if cluster is None:
            cell, owner, stratum = cross_codes(category, crossed.cell)
        else:
            parts = cross_codes(crossed.cell, cluster)
            unit, _, cluster = cross_codes(level[crossed.example][parts.first], parts.second)
            cell, owner, part = cross_codes(category, parts.cell)
            stratum = parts.first[part]
        starts = np.searchsorted(owner, np.arange(categories + 1))
        return cls(
            cell, starts, stratum, part, unit, cluster, crossed.example, level[crossed.example], levels
        )

    def tally(self, hits: ArrayLike, trials: ArrayLike | None = None) -> StratifiedCounts:
        """Each case's hit and, if not every case counts once, its trials. They need not be whole."""
        return StratifiedCounts(*(group_sum(self.cell, each, len(self.stratum)) for each in (hits, trials)))

    def weights(self, counts: StratifiedCounts, first: int, second: int) -> Floats:
        """For each stratum, n1 n2 / (n1 + n2)."""
        n1, n2 = (self._by_stratum(counts.trials, category) for category in (first, second))
        return n1 * n2 / np.maximum(n1 + n2, 1e-300)

    def sums(self, counts: StratifiedCounts, first: int, second: int) -> StratifiedSums:
        """Of two categories, inside the strata that have both. Those of other strata can be added."""
        x1, x2, n1, n2 = (self._by_stratum(values, k) for values in counts for k in (first, second))
        both = np.flatnonzero(n1 * n2 > 0)
        level, x1, x2, n1, n2 = self.level[both], x1[both], x2[both], n1[both], n2[both]
        total, size = Runs(level, self.levels).total, n1 + n2
        # A case's fitted rate is `pooled`, plus the difference times u1, or less the difference times u2.
        u1, u2, pooled = n2 / size, n1 / size, (x1 + x2) / size
        weight, cubes, unbiased = u1 * n1, 1 - 3 * u1 * u2, size / np.maximum(size - 1, size / 2 + 1e-12)
        nothing, squared_weights = np.zeros(self.levels), (total(u1 * weight), total(u2 * weight))
        residuals = sandwich = ClusterSums(
            total(unbiased * ((1 - 2 * pooled) * (u1**2 * x1 + u2**2 * x2) + pooled**2 * weight)),
            total(unbiased * cubes * (x1 - n1 * pooled)),
            total(unbiased * cubes * weight),
            nothing,
        )
        shares = ClusterSums(squared_weights[0], nothing, squared_weights[1], nothing)
        if self.cluster is not None:
            residuals, shares = self._by_cluster(
                counts, first, second, both, np.array([u1, u2, pooled, size])
            )
        return StratifiedSums(
            total(weight),
            (total(u1 * x1), total(u2 * x2)),
            squared_weights,
            (total(x1), total(x2)),
            (total(n1), total(n2)),
            total(unbiased * weight * pooled * (1 - pooled)),
            sandwich,
            residuals,
            shares,
            self.cluster is not None,
        )

    def _cells(self, category: int) -> slice:
        return slice(self.starts[category], self.starts[category + 1])

    def _by_stratum(self, values: Floats, category: int) -> Floats:
        own = self._cells(category)
        return group_sum(self.stratum[own], values[own], len(self.level))

    def _by_cluster(
        self, counts: StratifiedCounts, first: int, second: int, both: Ints, fitted: Floats
    ) -> tuple[ClusterSums, ClusterSums]:
        """The `residuals` and `shares`. For the strata with `both`, `fitted` is u1, u2, pooled and size."""
        assert self.part is not None and self.unit is not None and self.cluster is not None
        place = np.full(len(self.level), -1)
        place[both] = np.arange(len(both))
        one, other = (
            own.start + np.flatnonzero((counts.trials[own] > 0) & (place >= 0)[self.stratum[own]])
            for own in map(self._cells, (first, second))
        )
        parts = cross_codes(self.part[np.r_[one, other]], 0)
        stratum, (x1, n1, x2, n2) = np.empty(len(parts.first), np.intp), np.zeros((4, len(parts.first)))
        for cells, at, x, n in (
            (one, parts.cell[: len(one)], x1, n1),
            (other, parts.cell[len(one) :], x2, n2),
        ):
            stratum[at], x[at], n[at] = place[self.stratum[cells]], counts.hits[cells], counts.trials[cells]
        u1, u2, pooled, size = fitted.take(stratum, axis=1)
        # A stratum's mean absorbs part of each cluster's residual, unless the cluster is the whole stratum.
        leverage = (n1 + n2) / size
        absorbed = np.where(leverage < 1 - 1e-9, np.minimum(leverage, 0.5), 0)
        share1, share2 = u1 * n1, u2 * n2
        x = (u1 * x1 - u2 * x2 - (share1 - share2) * pooled) / (1 - absorbed)
        y = (u1 * share1 + u2 * share2) / (1 - absorbed)
        level, units = self.level[both][stratum], cross_codes(self.unit[parts.first], 0)
        unit_level = np.empty(len(units.first), np.intp)
        unit_level[units.cell] = level
        squared = partial(ClusterSums.of_totals, unit_level, self.levels, self.cluster[units.first])
        total = partial(group_sum, units.cell)
        residuals, shares = squared(total(x), total(y)), squared(total(share1), total(share2))
        # A covariance between two strata needs that restored for each, but a variance only once.
        xx, xy, yy = map(
            Runs(level, self.levels).total, (absorbed * x * x, absorbed * x * y, absorbed * y * y)
        )
        return replace(residuals, xx=residuals.xx - xx, xy=residuals.xy - xy, yy=residuals.yy - yy), shares


@dataclass(frozen=True)
class Disparity:
    """Differences in a rate between categories, raw and inside strata."""

    raw: Estimate
    """Over all cases."""
    within: Estimate
    """Mantel and Haenszel's, inside strata. NaN where no stratum has both categories."""

    @property
    def disagrees(self) -> Bools:
        """Where one is clear of 0, and the other is under half of it or reversed, and not by chance."""

        def overturned(one: Estimate, other: Estimate) -> Bools:
            clear = (one.lower > 0) | (one.upper < 0)
            apart = (one.value < other.lower) | (one.value > other.upper)
            return clear & apart & (ratio(other.value, one.value) < 0.5)

        return overturned(self.raw, self.within) | overturned(self.within, self.raw)


def disparity(
    hit: ArrayLike,
    category: ArrayLike,
    strata: Sequence[ArrayLike],
    *,
    reference: int = 0,
    categories: int = 0,
    cluster: ArrayLike | None = None,
    size: Floats | None = None,
    confidence_level: float = 0.95,
) -> Disparity:
    """Each category's rate less that of `reference`, raw and inside strata. The reference's own is 0.

    Parameters
    ----------
    hit, category, cluster
        For each case: 0 or 1; a code from 0, of at least `categories`; the code of what it belongs with.
    strata
        Codes that are crossed, such as the makers' and those of --within.
    size
        How many cases each entry stands for, as with `Cells`. `hit` then counts their hits.

    Examples
    --------
    Simpson's paradox: category 1 is flagged less by both makers, and mostly meets the strict one.

    >>> sizes = [10, 90, 0, 20, 18, 2, 80, 20]
    >>> hit, category, maker = (np.repeat(np.arange(8) // k % 2, sizes) for k in (1, 2, 4))
    >>> found = disparity(1 - hit, category, [maker])
    >>> found.raw.value.round(2), found.within.value.round(2), found.disagrees
    (array([0.  , 0.43]), array([ 0. , -0.1]), array([False,  True]))
    """
    value, code, *codes = (casewise(np.asarray)(each) for each in (hit, category, *strata))
    unit = None if cluster is None else casewise(np.asarray)(cluster)
    categories = max(categories, reference + 1, int(code.max(initial=0)) + 1)
    rates = ProportionSums.of(value, code, categories, unit, size).estimate(confidence_level=confidence_level)
    pairs = _against_reference(value, code, categories, codes, unit, size, reference)
    within = Estimate.stack([p.standardised().difference(confidence_level=confidence_level) for p in pairs])
    raw, others = mover_difference(rates, rates[np.array([reference])]), np.arange(categories) != reference
    return Disparity(*(Estimate(*(end * others + 0.0 for end in found.ends)) for found in (raw, within)))


@summed
def _against_reference(
    hit: Floats,
    code: Ints,
    categories: int,
    strata: Sequence[Ints],
    cluster: Ints | None,
    size: Floats | None,
    reference: int,
) -> tuple[StratifiedSums, ...]:
    sample = StratifiedSample.of(code, categories, strata, cluster=cluster)
    counts = sample.tally(hit, size)
    return tuple(sample.sums(counts, k, reference) for k in range(categories))
