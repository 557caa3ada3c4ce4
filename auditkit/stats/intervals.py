"""Intervals and tests for proportions, and what clustering costs them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ..model.arrays import Floats, Ints, ratio
from ..model.partitions import summed
from .cluster_sums import ClusterSums
from .estimate import Estimate, mover_difference, normal_critical_value
from .grouping import group_sum


def wilson_interval(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    confidence_level: float = 0.95,
    critical_value: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Wilson's score interval, (x + z²/2 ± z √(x(n - x)/n + z²/4)) / (n + z²), as (lower, upper).

    Parameters
    ----------
    successes, trials
        They need not be whole: for clustered rows, pass the `effective_sample_size`. No trials give NaN.
    critical_value
        Replaces the z of `confidence_level`, such as with a quantile of t.

    References
    ----------
    Wilson (1927), JASA 22, 209-212.

    Examples
    --------
    >>> np.round(wilson_interval(3, 7), 3)
    array([0.158, 0.75 ])
    """
    x, n = np.asarray(successes, dtype=float), np.asarray(trials, dtype=float)
    z = normal_critical_value(confidence_level) if critical_value is None else critical_value
    half = z * np.sqrt(np.maximum(ratio(x * (n - x), n), 0) + z**2 / 4)
    lower, upper = (np.clip((x + z**2 / 2 + side * half) / (n + z**2), 0, 1) for side in (-1, 1))
    return lower, upper


def wilson_estimate(share: Floats, size: Floats, *, confidence_level: float = 0.95) -> Estimate:
    """A share with its `wilson_interval`, on this many independent trials."""
    return Estimate.point(share, *wilson_interval(share * size, size, confidence_level=confidence_level))


def newcombe_interval(
    x1: ArrayLike, n1: ArrayLike, x2: ArrayLike, n2: ArrayLike, *, confidence_level: float = 0.95
) -> tuple[Floats, Floats]:
    """Newcombe's hybrid score interval for x1/n1 - x2/n2, as (lower, upper).

    References
    ----------
    Newcombe (1998), Statistics in Medicine 17, 873-890.

    Examples
    --------
    >>> np.round(newcombe_interval(56, 70, 48, 80), 3)
    array([0.052, 0.334])
    """
    first, second = (
        Estimate.point(ratio(x, n), *wilson_interval(x, n, confidence_level=confidence_level))
        for x, n in ((x1, n1), (x2, n2))
    )
    return mover_difference(first, second).ends[2:]


def fisher_mid_pvalue(x1: ArrayLike, x2: ArrayLike, n: ArrayLike, n2: ArrayLike | None = None) -> Floats:
    """Fisher's one-sided test that x1 of n is a higher rate than x2 of n2, for many tables at once.

    By default n2 is n. The observed table counts by half (Lancaster 1961, JASA 56, 223-234).

    Examples
    --------
    >>> fisher_mid_pvalue([3, 1], [0, 1], 3).round(3)
    array([0.025, 0.5  ])
    """
    from scipy.stats import hypergeom

    table = np.asarray(x1), np.add(n, n if n2 is None else n2), np.add(x1, x2), np.asarray(n)
    return np.where(np.equal(n, 0), 0.5, np.minimum(hypergeom.sf(*table) + hypergeom.pmf(*table) / 2, 1))


def effective_clusters(size: Floats | Ints, total: Callable[[Floats], Floats] = np.sum) -> Floats:
    """Kish's effective number of clusters of these sizes, (Σ size)² / Σ size².

    Parameters
    ----------
    total
        Adds up over clusters. Give a sum by level to get a number for each level.

    Examples
    --------
    >>> effective_clusters(np.array([98, 1, 1])).round(2).item()
    1.04
    """
    return ratio(total(1.0 * size) ** 2, total((1.0 * size) ** 2))


def cluster_widening(rows: Floats, squared_sizes: Floats) -> Floats:
    """G / (G - 1) × (t[G - 1] / t[n - 1])², as Korn and Graubard widen a variance. NaN for one cluster.

    G is the effective number of clusters, from Σ size and Σ size², and t has at least one degree of freedom.
    """
    clusters = ratio(rows**2, squared_sizes)
    # A quantile of t is slow, and many makers have the same sizes.
    dof, place = np.unique(np.maximum([clusters - 1, rows - 1], 1), return_inverse=True)
    t_clusters, t_rows = stdtrit(dof, 0.975)[place.reshape(2, *np.shape(rows))]
    # Weighted sizes make one cluster come to 1 only nearly, and just under 1 the factor would be negative.
    return np.where(clusters > 1 + 1e-9, ratio(clusters, clusters - 1) * (t_clusters / t_rows) ** 2, np.nan)


def design_effect(sums: ClusterSums, mean: Floats, n: Floats, plain: Floats) -> Floats:
    """For each level, how many times clustering inflates the variance of a mean. It is at least 1.

    `sums` are of the values and the sizes, and `plain` is a level's Σ e² over its `n` rows. The effect is
    Σ (a cluster's residual)² / plain, widened for few clusters. Where that cannot be measured, with no
    variation or one cluster, it is Kish's Σ size² / n.
    """
    if (alone := sums.clusters == n).all():
        return np.ones(len(n))
    measured = ratio(sums.about(mean) * cluster_widening(n, sums.yy), plain)
    effect = np.where((plain > 1e-12 * n) & (sums.clusters > 1), measured, ratio(sums.yy, n))
    return np.where(alone, 1, np.fmax(effect, 1))


def effective_sample_size(hit: ArrayLike, level: ArrayLike, levels: int, cluster: ArrayLike | None) -> Floats:
    """For each level, how many independent rows would measure the mean of `hit` as well.

    It is the rows over their design effect, which is at least 1 and is widened where clusters are few.

    References
    ----------
    Korn and Graubard (1998), Survey Methodology 24, 193-201.
    """
    if cluster is None:
        return group_sum(level, groups=levels)
    n, total, squares, sums = _moments(hit, level, levels, cluster)
    mean = ratio(total, n)
    return n / design_effect(sums.settled(), mean, n, squares - total * mean)


@summed
def _moments(
    hit: ArrayLike, level: ArrayLike, levels: int, cluster: ArrayLike
) -> tuple[Floats, Floats, Floats, ClusterSums]:
    value, code = np.asarray(hit, dtype=float), np.asarray(level, dtype=np.intp)
    n, total, squares = (group_sum(code, each, levels) for each in (None, value, value**2))
    return n, total, squares, ClusterSums.of(code, levels, np.asarray(cluster), value, np.ones(len(code)))
