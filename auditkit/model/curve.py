"""The machine's ROC curve, and the rules that its points stand for."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CannotCompute
from .arrays import Floats, Ints
from .partitions import partitions_of, summed

EXACT_CURVE, CORNERS = 2_000_000, 250_000
_ONE_CLASS = "The machine's curve needs [cases] both with and without the [event]."


@dataclass(frozen=True)
class OperatingPoints:
    """Rules for the machine, usually one a maker. NaN is no rule.

    A rule flags every score above `ceiling`, and a random `share` of those from `threshold` to `ceiling`.
    The two are equal, so that only ties are shared, except on a segment of the concave hull.
    """

    threshold: Floats
    """The lowest score that may be flagged."""
    share: Floats
    """The probability of a flag for a score from `threshold` to `ceiling`."""
    ceiling: Floats
    """Every higher score is flagged."""

    def flag_probability(self, score: Floats, rule: Ints) -> Floats:
        """The chance that each case is flagged, where case i falls under rule number `rule[i]`."""
        return np.where(score > self.ceiling[rule], 1.0, (score >= self.threshold[rule]) * self.share[rule])


@dataclass(frozen=True)
class RocCurve:
    """An ROC curve, as straight segments from (0, 0) to (1, 1). A run of tied scores is one segment.

    A *position* on the curve is a segment's index plus the share of it that has been covered.

    Examples
    --------
    >>> curve = ak.RocCurve.from_scores(np.array([0.1, 0.4, 0.6, 0.9]), np.array([0, 1, 0, 1]))
    >>> curve.auc, curve.tpr_at([0.25])
    (0.75, array([0.5]))
    """

    fpr: Floats
    """The false positive rate at each corner."""
    tpr: Floats
    """The true positive rate at each corner."""
    thresholds: Floats
    """The lowest score of each segment, falling."""
    ceilings: Floats
    """The highest score of each segment."""

    @classmethod
    def from_scores(cls, score: Floats, outcome: Ints) -> Self:
        """The curve over the cases whose outcome is 0 or 1. Unless both occur, it raises CannotCompute."""
        if partitions_of(score):
            return cls._from_partitions(score, outcome)
        positives, ranked = np.sort(score[outcome == 1]), score[outcome >= 0]
        if len(positives) in (0, len(ranked)):
            raise CannotCompute(_ONE_CLASS)
        ranked.sort()
        starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
        cuts, cases = ranked[starts[:-1]], len(ranked)
        del ranked
        at_cut = np.bincount(len(cuts) - np.searchsorted(cuts, positives), minlength=len(cuts) + 1)
        caught = np.cumsum(at_cut, out=at_cut)
        false_alarms = cases - starts[::-1]
        false_alarms -= caught
        return cls(false_alarms / false_alarms[-1], caught / caught[-1], cuts[::-1], cuts[::-1])

    @classmethod
    def corners(cls, score: Floats, outcome: Ints) -> Self:
        """The same line as `from_scores`, with each run of non-events as one segment.

        It is quicker where only the shape or the AUC is wanted. Its thresholds need not be any case's score.
        """
        events = np.unique(score[outcome == 1])
        cuts = np.append(-np.inf, np.column_stack([events, np.nextafter(events, np.inf)]))
        fpr, tpr = _rates_at(score, outcome, cuts)
        held = np.flatnonzero(np.diff(fpr + tpr))
        ends, ceilings = np.append(0, held + 1), np.nextafter(np.append(np.inf, cuts[::-1]), -np.inf)
        return cls(fpr[ends], tpr[ends], cuts[::-1][held], ceilings[held])

    @classmethod
    def _from_partitions(cls, score: Floats, outcome: Ints) -> Self:
        """Past EXACT_CURVE cases, the scores between two of an evenly spaced sample count as tied."""
        if not (known := len(ranked := score[outcome >= 0])):
            raise CannotCompute(_ONE_CLASS)
        cuts = np.unique(np.append(ranked[:: 1 if known <= EXACT_CURVE else known // CORNERS], ranked.min()))
        return cls(*_rates_at(score, outcome, cuts), cuts[::-1], cuts[::-1])

    @cached_property
    def auc(self) -> float:
        """The area under the curve; ties count half."""
        return float(np.trapezoid(self.tpr, self.fpr))

    def position_at_fpr(self, fpr: ArrayLike) -> Floats:
        """The position of the highest point with this false positive rate."""
        rate = np.clip(np.asarray(fpr, dtype=float), 0, 1)
        return _position(self.fpr, rate, np.searchsorted(self.fpr, rate, side="right") - 1, on_flat=1)

    def position_at_tpr(self, tpr: ArrayLike) -> Floats:
        """The position of the leftmost point with this true positive rate."""
        rate = np.clip(np.asarray(tpr, dtype=float), 0, 1)
        return _position(self.tpr, rate, np.searchsorted(self.tpr, rate) - 1, on_flat=0)

    def rates(self, position: ArrayLike) -> tuple[Floats, Floats]:
        """(FPR, TPR) at these positions."""
        segment, share = self._locate(position)
        rest, following = 1 - share, segment + 1
        fpr, tpr = (r[segment] * rest + r[following] * share for r in (self.fpr, self.tpr))
        return fpr, tpr

    def tpr_at(self, fpr: ArrayLike) -> Floats:
        """The highest true positive rate at this false positive rate."""
        return self.rates(self.position_at_fpr(fpr))[1]

    def fpr_at(self, tpr: ArrayLike) -> Floats:
        """The lowest false positive rate at this true positive rate."""
        return self.rates(self.position_at_tpr(tpr))[0]

    def operating_points(self, position: ArrayLike) -> OperatingPoints:
        """The rules that reach these positions."""
        segment, share = self._locate(position)
        threshold, ceiling = (
            np.where(np.isnan(share), np.nan, scores[segment]) for scores in (self.thresholds, self.ceilings)
        )
        return OperatingPoints(threshold, share, ceiling)

    def sketch(self, points: int = 200) -> tuple[Floats, Floats]:
        """(FPR, TPR) at no more corners than a figure needs, evenly spread along the curve."""
        along = range(len(self.fpr))
        marks = np.linspace(0, 2, points)
        corners = np.array(
            [bisect_left(along, mark, key=lambda n: self.fpr[n] + self.tpr[n]) for mark in marks]
        )
        kept = np.unique(np.concatenate([corners, np.maximum(corners - 1, 0)]))
        return self.fpr[kept], self.tpr[kept]

    def hull(self) -> "RocCurve":
        """The concave hull: the best that randomising between two thresholds can do."""
        from scipy.optimize import isotonic_regression

        rise = np.diff(self.tpr)
        length = rise + np.diff(self.fpr)
        corners = isotonic_regression(rise / length, weights=length, increasing=False).blocks
        return RocCurve(
            self.fpr[corners],
            self.tpr[corners],
            self.thresholds[corners[1:] - 1],
            self.ceilings[corners[:-1]],
        )

    def _locate(self, position: ArrayLike) -> tuple[Ints, Floats]:
        place = np.asarray(position, dtype=float)
        segment = np.fmin(np.fmax(np.ceil(place) - 1, 0), len(self.thresholds) - 1).astype(np.intp)
        return segment, place - segment


def _position(along: Floats, rate: Floats, segment: Ints, on_flat: float) -> Floats:
    segment = np.clip(segment, 0, len(along) - 2)
    width = along[segment + 1] - along[segment]
    share = np.divide(rate - along[segment], width, out=np.asarray(rate * 0 + on_flat), where=width > 0)
    return np.asarray(segment + share)


def _rates_at(score: Floats, outcome: Ints, cuts: Floats) -> tuple[Floats, Floats]:
    """(FPR, TPR) from (0, 0), as the threshold falls through the rising cuts. The first takes every case."""
    false_alarms, caught = (np.append(0, reached[::-1]) for reached in _at_least(score, outcome, cuts))
    if not false_alarms[-1] or not caught[-1]:
        raise CannotCompute(_ONE_CLASS)
    return false_alarms / false_alarms[-1], caught / caught[-1]


@summed
def _at_least(score: Floats, outcome: Ints, cuts: Floats) -> Ints:
    """For each outcome and each cut, the cases that score as high."""
    return np.array([len(own := np.sort(score[outcome == y])) - np.searchsorted(own, cuts) for y in (0, 1)])
