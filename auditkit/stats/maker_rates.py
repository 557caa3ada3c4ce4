"""Each maker's true and false positive rates."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Bools, Floats, Ints, ratio
from ..model.partitions import by_maker
from .counts import Counts
from .estimate import Estimate
from .intervals import effective_sample_size, wilson_interval


@dataclass(frozen=True)
class MakerRates:
    """Each maker's rates, as `Evidence.rates` gives them."""

    tpr: Estimate
    """The true positive rate."""
    fpr: Estimate
    """The false positive rate."""


@by_maker
def maker_rates(
    flag: Bools, outcome: Ints, maker: Ints, makers: int, *, cluster: Ints | None = None
) -> MakerRates:
    """Each maker's true and false positive rates, with Wilson intervals that are widened for clusters.

    Unknown outcomes give bounds: a rate is least when every unknown case that was passed belongs to its class
    and no flagged one does.

    Examples
    --------
    >>> maker_rates(np.array([True, False, False]), np.array([1, 1, 0]), np.zeros(3, int), 1).tpr.value
    array([0.5])
    """
    counts = Counts.tally(maker, makers, flag, outcome)

    def rate(flagged: Ints, total: Ints, event: int) -> Estimate:
        weight: Floats | float = 1.0
        if cluster is not None:
            rows = outcome == event
            size = effective_sample_size(flag[rows], maker[rows], makers, cluster[rows])
            weight = np.nan_to_num(ratio(size, total), nan=1)
        low = flagged, total + counts.unknown_passed
        high = flagged + counts.unknown_flagged, total + counts.unknown_flagged
        least, most = ratio(*low), ratio(*high)
        lower, upper = (
            wilson_interval(low[0] * weight, low[1] * weight)[0],
            wilson_interval(high[0] * weight, high[1] * weight)[1],
        )
        return Estimate(least, most, lower, upper)

    return MakerRates(rate(counts.tp, counts.positives, 1), rate(counts.fp, counts.negatives, 0))
