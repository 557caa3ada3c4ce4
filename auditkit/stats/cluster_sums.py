"""What every cluster-robust variance needs of the cases, as sums that can be merged."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..model.arrays import Bools, Floats, Ints
from ..model.partitions import shared_clusters, summed
from ..model.sums import Unsettled, add_sums
from .grouping import cross_codes, group_sum
from .runs import Runs


@dataclass(frozen=True)
class ClusterSums(Unsettled):
    """For each level, Σ X², Σ XY and Σ Y² over its clusters, where X and Y are a cluster's totals.

    They can be merged, even where a cluster spans partitions.

    Attributes
    ----------
    xx, xy, yy
        The three sums.

    Examples
    --------
    >>> ClusterSums.of(np.zeros(3, int), 1, np.array([0, 0, 1]), np.array([1.0, 2, 4]), np.ones(3)).xy
    array([10.])
    """

    xx: Floats
    xy: Floats
    yy: Floats
    clusters: Floats
    """How many have a Y other than 0."""
    unfinished: list[Any] = field(default_factory=list)
    """The totals so far of clusters that stand in other partitions too."""

    @classmethod
    @summed
    def of(
        cls, level: Ints, levels: int, cluster: Ints | None, x: Floats | Bools, y: Floats | Bools
    ) -> "ClusterSums":
        """From an entry for each case. With no `cluster`, each stands alone."""
        if cluster is None:
            return cls._squared(level, levels, x, y)
        pairs = cross_codes(level, cluster)
        x, y = group_sum(pairs.cell, x), group_sum(pairs.cell, y)
        return cls.of_totals(pairs.first, levels, pairs.second, x, y)

    @classmethod
    def of_totals(cls, level: Ints, levels: int, cluster: Ints, x: Floats, y: Floats) -> Self:
        """From one entry for each cluster in each level."""
        if not (shared := cluster < (shared_clusters() or 0)).any():
            return cls._squared(level, levels, x, y)
        sums = cls._squared(level[~shared], levels, x[~shared], y[~shared])
        sums.unfinished.append(
            (level[shared].astype(np.int32), cluster[shared].astype(np.int32), x[shared], y[shared])
        )
        return sums

    @classmethod
    def _squared(cls, level: Ints, levels: int, x: Any, y: Any) -> Self:
        total = Runs(level, levels).total
        return cls(total(x * x), total(x * y), total(y * y), total(y != 0))

    def settled(self) -> "ClusterSums":
        """These sums with the `unfinished` clusters added in. `add_sums` calls it."""
        if not self.unfinished:
            return self
        level, cluster, x, y = map(np.concatenate, zip(*self.unfinished, strict=True))
        pairs = cross_codes(level, cluster)
        rest = self._squared(pairs.first, len(self.xx), group_sum(pairs.cell, x), group_sum(pairs.cell, y))
        return add_sums([ClusterSums(self.xx, self.xy, self.yy, self.clusters), rest])

    def about(self, slope: Floats) -> Floats:
        """Σ (X - slope × Y)²."""
        return np.maximum(self.xx - 2 * slope * self.xy + slope**2 * self.yy, 0)


def cluster_variance(terms: Floats | Bools, group: Ints, groups: int, cluster: Ints | None = None) -> Floats:
    """The cluster-robust variance of each group's sum of `terms`: Σ over clusters of (Σ terms)².

    The terms must be centred. With no `cluster`, each case stands alone. Nothing allows for few clusters.

    References
    ----------
    Liang and Zeger (1986), Biometrika 73, 13-22.

    Examples
    --------
    >>> cluster_variance(np.array([1.0, 1, -2]), np.zeros(3, int), 1, cluster=np.array([0, 0, 1]))
    array([8.])
    """
    return ClusterSums.of(group, groups, cluster, terms, terms).settled().xx
