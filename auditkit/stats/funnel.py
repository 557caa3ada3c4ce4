"""Units such as hospitals against one another, allowing for the ordinary spread of units and of makers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from ..model.arrays import Bools, Floats, Ints, Texts, ratio
from .grouping import group_sum
from .multiplicity import adjust_pvalues

ALERT = 0.05
"""The two-sided p at a funnel's inner limits."""
ALARM = 0.002
"""The two-sided p at its outer limits."""
FALSE_DISCOVERY = 0.05
FEWEST_UNITS, FEWEST_EXPECTED = 3, 5
_STATUSES = np.array(
    [["usual"] * 2, ["alert_low", "alert_high"], ["alarm_low", "alarm_high"], ["insufficient"] * 2], object
)


def funnel_statuses(p: Floats, high: Bools) -> tuple[Floats, Texts]:
    """The q-values and statuses of a funnel's points, from their two-sided p and which are on the high side.

    A p within `ALARM` whose Benjamini-Hochberg q is at most 0.05 is `alarm_high` or `alarm_low`. Any other
    within `ALERT` is `alert_high` or `alert_low`. A NaN is `insufficient`, and the rest are `usual`.

    Examples
    --------
    >>> funnel_statuses(np.array([0.001, 0.03, 0.5, np.nan]), np.array([True, False, True, True]))[1].tolist()
    ['alarm_high', 'alert_low', 'usual', 'insufficient']
    """
    q = adjust_pvalues(p)
    grade = np.select([np.isnan(p), (p <= ALARM) & (q <= FALSE_DISCOVERY), p <= ALERT], [3, 2, 1])
    return q, _STATUSES[grade, np.asarray(high, np.intp)]


@dataclass(frozen=True)
class UnitFunnel:
    """A funnel plot's test of units, such as hospitals, each against the prediction from all the others.

    It allows for the ordinary spread of units, and of the makers inside them.

    References
    ----------
    DerSimonian and Kacker (2007), Contemporary Clinical Trials 28, 105-114.
    Higgins, Thompson and Spiegelhalter (2009), JRSS A 172, 137-159.

    Examples
    --------
    >>> flags = np.array([90, 95, 100, 100, 105, 110, 115, 120, 400])
    >>> UnitFunnel.of(flags, np.full(9, 1000), np.arange(9), 9).status[-2:].tolist()
    ['usual', 'alarm_high']
    """

    value: Floats
    """Each unit's ratio of two sums over its makers."""
    size: Floats
    """The independent trials that would measure each unit as well, given how its makers scatter."""
    p: Floats
    """Two-sided, and NaN for a unit that is too small to test."""
    q: Floats
    """`p`, adjusted by Benjamini and Hochberg's method."""
    status: Texts
    """`usual`, `alert_high`, `alert_low`, `alarm_high`, `alarm_low` or `insufficient`."""
    centre: float
    """The mean of the units that raise no alarm. It and `spread` are log odds for a share."""
    spread: float
    """Their standard deviation, beyond sampling error."""
    unit_variance: float
    """The sampling variance of a unit whose `size` is 1."""
    others: int
    """How many units `centre` and `spread` rest on."""
    is_share: bool
    """Whether `value` is a share of hits."""

    @classmethod
    def of(cls, top: Floats, bottom: Floats, unit: Ints, units: int, variance: Floats | None = None) -> Self:
        """Test Σ `top` / Σ `bottom` in each unit.

        The arrays have an entry a maker. With no `variance` of `top`, it counts hits out of `bottom`.
        """
        hits, trials = group_sum(unit, top, units), group_sum(unit, bottom, units)
        value, overall = ratio(hits, trials), float(ratio(hits.sum(), trials.sum()))
        case_variance = (
            overall * (1 - overall) if variance is None else float(ratio(variance.sum(), trials.sum()))
        )
        # A unit of few makers scatters more than its cases alone would, since makers differ.
        free = np.nan_to_num(1 - ratio(bottom, trials[unit]))
        squares = np.nansum(ratio((top - bottom * value[unit]) ** 2, bottom)) - case_variance * free @ (
            bottom > 0
        )
        makers = max(float(np.nan_to_num(ratio(squares, bottom @ free))), 0)
        size = ratio(
            case_variance * trials**2, case_variance * trials + makers * group_sum(unit, bottom**2, units)
        )
        y: Floats
        if variance is None:
            y, scale = logit((hits + 0.5) / (trials + 1)), float(ratio(1, case_variance))
            tested = trials * min(overall, 1 - overall) >= FEWEST_EXPECTED
        else:
            y, scale, tested = value, case_variance, trials * case_variance >= FEWEST_EXPECTED
        tested &= tested.sum() >= FEWEST_UNITS
        own, ordinary = ratio(scale, size), tested
        # Alarms widen the spread and hide one another, so a second round leaves them out of it.
        for _ in range(2):
            t, dof, centre, spread = _against_others(y, own, ordinary)
            p = np.where(tested, 2 * stdtr(dof, -np.abs(t)), np.nan)
            q, status = funnel_statuses(p, t > 0)
            alarm, others = np.isin(status, ("alarm_high", "alarm_low")), int(ordinary.sum())
            ordinary = tested & ~alarm if (tested & ~alarm).sum() >= FEWEST_UNITS else tested
        return cls(value, size, p, q, status, centre, spread, scale, others, variance is None)

    def limits(self, size: Floats, level: float) -> tuple[Floats, Floats]:
        """Roughly the values at which the two-sided p is `level`, at these sizes. At 1, the centre."""
        variance = (self.unit_variance / size + self.spread**2) * (1 + 1 / self.others)
        half = stdtrit(self.others - 1, 1 - level / 2) * np.sqrt(variance)
        lower, upper = self.centre - half, self.centre + half
        return (expit(lower), expit(upper)) if self.is_share else (lower, upper)


def _against_others(y: Floats, variance: Floats, among: Bools) -> tuple[Floats, Floats, float, float]:
    """Each unit's t and its degrees of freedom, from those `among` but itself; and their mean and spread."""
    y, variance, between = np.nan_to_num(y), np.nan_to_num(variance, nan=1), 0.0
    for _ in range(3):
        w = among / (variance + between)
        terms = np.array([w, w * y, w * y**2, w * variance, w**2, w**2 * variance])
        # The last entry leaves nobody out.
        sw, swy, swyy, swv, sww, swwv = terms.sum(axis=1, keepdims=True) - np.pad(terms, ((0, 0), (0, 1)))
        mean = ratio(swy, sw)
        tau2 = np.maximum(ratio(swyy - swy * mean - swv + ratio(swwv, sw), sw - ratio(sww, sw)), 0)
        between = float(np.nan_to_num(tau2[-1]))
    error = tau2 + ratio(swwv + sww * tau2, sw**2)
    t = (y - mean[:-1]) / np.sqrt(variance + error[:-1])
    return t, np.maximum(among.sum() - among - 1.0, 1), float(mean[-1]), float(np.sqrt(between))
