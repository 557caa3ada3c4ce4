"""Each maker's true and false positive rates."""

from dataclasses import dataclass

import numpy as np

from auditkit import Evidence, Floats, Ints, ratio

from ...statistics.intervals import effective_size, wilson


@dataclass(frozen=True)
class Rate:
    """Bounds over all that the unknown outcomes could be, and a 95% interval around them."""

    least: Floats
    most: Floats
    lower: Floats
    upper: Floats

    @property
    def known(self) -> Floats:
        """The rate where the bounds meet."""
        return np.where(self.least == self.most, self.least, np.nan)


@dataclass(frozen=True)
class MakerRates:
    tpr: Rate
    fpr: Rate


def maker_rates(evidence: Evidence) -> MakerRates:
    """Wilson intervals, widened where a maker's rows share clusters.

    A rate is least when every unknown case that was passed belongs to its class and no flagged one does.
    """
    counts, unit = evidence.counts, evidence.cases.unit

    def rate(flagged: Ints, total: Ints, outcome: int) -> Rate:
        weight: Floats | float = 1.0
        if unit is not None:
            rows = evidence.outcome == outcome
            size = effective_size(evidence.flag[rows], evidence.maker[rows], len(total), unit.codes[rows])
            weight = np.nan_to_num(ratio(size, total), nan=1)
        low = flagged, total + counts.unknown_passed
        high = flagged + counts.unknown_flagged, total + counts.unknown_flagged
        least, most = ratio(*low), ratio(*high)
        lower, upper = (
            wilson(low[0] * weight, low[1] * weight)[0],
            wilson(high[0] * weight, high[1] * weight)[1],
        )
        return Rate(least, most, lower, upper)

    return MakerRates(rate(counts.tp, counts.positives, 1), rate(counts.fp, counts.negatives, 0))
