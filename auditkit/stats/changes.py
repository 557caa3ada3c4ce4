"""The change in a rate when the same cases are flagged in another way."""

from functools import partial

import numpy as np

from ..model.arrays import Floats, Ints, ratio
from .cluster_sums import ClusterSums
from .estimate import Estimate
from .grouping import group_sum
from .intervals import cluster_widening

_STEPS = 6


def rate_change(
    measure: str,
    change: Floats,
    outcome: Ints,
    cluster: Ints | None = None,
    level: Ints | None = None,
    levels: int = 1,
    *,
    confidence_level: float = 0.95,
) -> Estimate:
    """For each level, the change in `tpr`, `fpr` or `flag_rate` when each case's chance of a flag moves.

    Unlike `paired_rate_differences`, it lets both sides be chances. The variance is the larger of the plain
    and the clustered one, plus that of one more case changed each way, so that few changes never look
    certain. Unknown outcomes give bounds, which Dinkelbach's iteration finds.

    Examples
    --------
    >>> found = rate_change("tpr", np.array([0.5, 0, 1, -1]), np.array([1, 1, 0, -1]))
    >>> found.least.round(2), found.most
    (array([-0.17]), array([0.25]))
    """
    code = np.zeros(len(change), np.int8) if level is None else level
    total = partial(group_sum, code, groups=levels)
    counted = outcome == {"tpr": 1, "fpr": 0, "flag_rate": outcome}[measure]
    doubtful = (outcome < 0) & ~counted
    fills = []
    for side in (-1, 1) if doubtful.any() else (0,):
        inside = counted
        mean = ratio(total(change * inside), total(inside))
        for _ in range(_STEPS * abs(side)):
            inside = counted | doubtful & ~(side * (change - mean[code]) <= 0)
            mean = ratio(total(change * inside), total(inside))
        residual = np.where(inside, change - mean[code], 0)
        variance = total(residual**2)
        if cluster is not None:
            squares = ClusterSums.of(code, levels, cluster, residual, inside)
            variance = np.maximum(variance, squares.xx * cluster_widening(total(inside), squares.yy))
        se = ratio(np.sqrt(variance + 2 * change.any()), total(inside))
        fills.append(Estimate.normal(mean, se, confidence_level=confidence_level))
    return Estimate.envelope(fills).clip(-1, 1)
