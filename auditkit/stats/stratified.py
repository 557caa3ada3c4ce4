"""Differences in a rate between categories, raw and inside strata such as makers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Bools, Floats, Ints, ratio
from ..model.partitions import casewise, summed
from ..model.sums import add_entries
from .cells import Cells
from .cluster_sums import ClusterSums
from .estimate import Estimate, mover_difference
from .grouping import cross_codes, group_sum, run_starts, sorted_by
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
    clustered
        The hits and trials of the cases that have a cluster, in the order of their clusters.
    """

    hits: Floats
    trials: Floats
    clustered: tuple[Floats, Floats] | None = None


class _ByCluster(NamedTuple):
    """The cases that have a cluster, sorted by level, cluster and stratum."""

    rows: Ints
    cluster: Ints
    stratum: Ints
    category: Ints


@dataclass(frozen=True)
class StratifiedSample:
    """Cases sorted once into cells of one category and stratum, so that comparisons are cheap."""

    cell: Ints
    """For each case, its cell."""
    starts: Ints
    """Where each category's cells begin."""
    stratum: Ints
    """For each cell, its stratum."""
    example: Ints
    """For each stratum, one of its cases."""
    level: Ints
    """For each stratum, its level."""
    levels: int
    """How many sets of cases each get their own result."""
    by_cluster: _ByCluster | None
    """The cases in order of cluster, if there are clusters."""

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
        """`strata` are codes to be crossed. `level` numbers sets of cases that each get their own result.

        A case whose cluster is -1 stands alone.
        """
        level = np.zeros(len(category), np.int8) if level is None else level
        crossed, by_cluster = Cells.of(level, *strata), None
        cell, owner, stratum = cross_codes(category, crossed.cell)
        if cluster is not None:
            rows = np.flatnonzero(cluster >= 0)
            rows = rows[sorted_by(level[rows], cluster[rows], crossed.cell[rows])]
            by_cluster = _ByCluster(rows, cluster[rows], crossed.cell[rows], category[rows])
        starts = np.searchsorted(owner, np.arange(categories + 1))
        return cls(cell, starts, stratum, crossed.example, level[crossed.example], levels, by_cluster)

    def tally(self, hits: ArrayLike, trials: ArrayLike | None = None) -> StratifiedCounts:
        """Each case's hit and, if not every case counts once, its trials. They need not be whole."""
        by_cell = (
            group_sum(self.cell, hits, len(self.stratum)),
            group_sum(self.cell, trials, len(self.stratum)),
        )
        if self.by_cluster is None:
            return StratifiedCounts(*by_cell)
        rows = self.by_cluster.rows
        own_trials = np.ones(len(rows)) if trials is None else np.take(trials, rows)
        return StratifiedCounts(*by_cell, (np.take(hits, rows), own_trials))

    def weights(self, counts: StratifiedCounts, first: int, second: int) -> Floats:
        """For each stratum, n1 n2 / (n1 + n2)."""
        n1, n2 = self._by_stratum(counts.trials, first, second)
        return np.asarray(n1 * n2 / np.maximum(n1 + n2, 1e-300))

    def sums(self, counts: StratifiedCounts, first: int, second: int) -> StratifiedSums:
        """Of two categories, inside the strata that have both. Those of other strata can be added."""
        x, n = (self._by_stratum(values, first, second) for values in (counts.hits, counts.trials))
        both = np.flatnonzero(n[0] * n[1] > 0)
        x, n = x.take(both, axis=1), n.take(both, axis=1)
        size = n.sum(axis=0)
        fit = _Fit(Runs(self.level[both], self.levels), n[::-1] / size, x.sum(axis=0) / size, size)
        total, weight = fit.level.total, fit.u[0] * n[0]
        residuals, shares = (replace(each, clusters=np.zeros(self.levels)) for each in fit.independent(x, n))
        sandwich, squared_weights = residuals, (shares.xx, shares.yy)
        if self.by_cluster is not None:
            stratum, cluster, own_x, own_n = self._parts(counts, first, second, both)
            # What the clusters leave of the counts belongs to cases that stand alone.
            left = (
                whole - [group_sum(stratum, row, len(both)) for row in own]
                for whole, own in ((x, own_x), (n, own_n))
            )
            residuals, shares = add_entries(
                fit.clustered(stratum, cluster, own_x, own_n), fit.independent(*left)
            )
        return StratifiedSums(
            total(weight),
            (total(fit.u[0] * x[0]), total(fit.u[1] * x[1])),
            squared_weights,
            (total(x[0]), total(x[1])),
            (total(n[0]), total(n[1])),
            total(fit.unbiased * weight * fit.pooled * (1 - fit.pooled)),
            sandwich,
            residuals,
            shares,
            self.by_cluster is not None,
        )

    def _by_stratum(self, values: Floats, *categories: int) -> Floats:
        cells = (slice(self.starts[k], self.starts[k + 1]) for k in categories)
        return np.array([group_sum(self.stratum[own], values[own], len(self.level)) for own in cells])

    def _parts(
        self, counts: StratifiedCounts, first: int, second: int, both: Ints
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """For each cluster's part of a stratum: the stratum's place in `both`, the cluster, x and n."""
        assert self.by_cluster is not None and counts.clustered is not None
        (_, cluster, stratum, category), (hits, trials) = self.by_cluster, counts.clustered
        place = np.full(len(self.level), -1)
        place[both] = np.arange(len(both))
        rows = np.flatnonzero((trials > 0) & ((category == first) | (category == second)))
        rows = rows[place[stratum[rows]] >= 0]
        starts = run_starts(cluster[rows], stratum[rows])
        part, heads = np.cumsum(starts) - 1, rows[starts]
        sides = [category[rows] == k for k in (first, second)]
        x, n = (
            np.array([group_sum(part, own * side) for side in sides]) for own in (hits[rows], trials[rows])
        )
        return place[stratum[heads]], cluster[heads], x, n


@dataclass(frozen=True)
class _Fit:
    """Two categories in the strata that have both. Counts have a row for each category.

    A case's fitted rate is `pooled`, plus the difference times u in the first, or less that in the second.
    """

    level: Runs
    u: Floats
    pooled: Floats
    size: Floats

    @cached_property
    def unbiased(self) -> Floats:
        return self.size / np.maximum(self.size - 1, self.size / 2 + 1e-12)

    def independent(self, x: Floats, n: Floats) -> tuple[ClusterSums, ClusterSums]:
        """The `residuals` and `shares` of so many hits and trials in each stratum, each its own cluster."""
        total, p, squared = self.level.total, self.pooled, self.u**2
        share, products = squared * n, squared * self.u * (x - n * p)
        xx = ((1 - 2 * p) * squared * x + p**2 * share).sum(axis=0)
        squares = xx, products[0] - products[1], (squared * share).sum(axis=0)
        xx, xy, yy = (total(self.unbiased * each) for each in squares)
        return (
            ClusterSums(xx, xy, yy, total(n[0] + n[1])),
            ClusterSums(total(share[0]), np.zeros(len(xx)), total(share[1]), total(n[1])),
        )

    def clustered(
        self, stratum: Ints, cluster: Ints, x: Floats, n: Floats
    ) -> tuple[ClusterSums, ClusterSums]:
        """The same from each cluster's part of each stratum, in order of level and cluster."""
        u, level = self.u.take(stratum, axis=1), Runs(self.level.codes[stratum], self.level.size)
        # A stratum's mean absorbs part of each cluster's residual, unless the cluster is the whole stratum.
        leverage = (n[0] + n[1]) / self.size[stratum]
        absorbed = np.minimum(leverage, 0.5) * (leverage < 1 - 1e-9)
        share, residual = u * n, u * (x - n * self.pooled[stratum])
        x, y = (residual[0] - residual[1]) / (1 - absorbed), (u * share).sum(axis=0) / (1 - absorbed)
        starts = run_starts(level.codes, cluster)
        total = partial(group_sum, np.cumsum(starts) - 1)
        squared = partial(ClusterSums.of_totals, level.codes[starts], level.size, cluster[starts])
        sums, shares = squared(total(x), total(y)), squared(total(share[0]), total(share[1]))
        # A covariance between two strata needs that restored for each, but a variance only once.
        xx, xy, yy = map(level.total, (absorbed * x * x, absorbed * x * y, absorbed * y * y))
        return replace(sums, xx=sums.xx - xx, xy=sums.xy - xy, yy=sums.yy - yy), shares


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
