"""Where points and confidence sets stand against the curve (sections 2.1, 2.3 and 2.4 of the paper)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

import auditkit as ak

from .rates import NUDGE, ROUNDING, SampleRates
from .search import Best, maximise


@dataclass(frozen=True)
class Corner:
    """Points P, with the positions on the curve of A, at P's FPR, and of B, at P's TPR."""

    fpr: ak.Floats
    tpr: ak.Floats
    a: ak.Floats
    b: ak.Floats
    under: ak.Bools
    """Whether some point of the curve dominates P. Every point from B to A then does."""

    @property
    def middle(self) -> ak.Floats:
        return (self.a + self.b) / 2


def corner_at(curve: ak.RocCurve, fpr: ak.Floats, tpr: ak.Floats) -> Corner:
    """Place the points (fpr, tpr) against the curve. Nothing dominates an FPR below 0 or a TPR above 1."""
    a, b = curve.position_at_fpr(fpr), curve.position_at_tpr(tpr)
    length = np.add(*curve.rates(a)) - np.add(*curve.rates(b))
    return Corner(fpr, tpr, a, b, (length > ROUNDING) & (fpr >= 0) & (tpr <= 1))


def inner_ends(curve: ak.RocCurve) -> ak.Floats:
    """The first and last positions with 0 < FPR < 1, the range of the paper's programs."""
    return curve.position_at_fpr([NUDGE, 1 - NUDGE])


def whole_curve(curve: ak.RocCurve, problems: int) -> tuple[ak.Floats, ak.Floats]:
    """The first and the last position, once for each problem."""
    return np.zeros(problems), np.full(problems, float(len(curve.thresholds)))


def chi_radius(level: float) -> float:
    """A normal confidence ellipse's radius: the root of chi-square(2)'s quantile, √(-2 ln(1 - level))."""
    return float(np.sqrt(-2 * np.log1p(-level)))


def ellipse_corner(rates: SampleRates, curve: ak.RocCurve, radius: float) -> Corner:
    """P = (FPR - radius × its error, TPR + radius × its error): the ellipse's lowest FPR and highest TPR."""
    return corner_at(curve, rates.fpr - radius * rates.fpr_error, rates.tpr + radius * rates.tpr_error)


def clearance(rates: SampleRates, curve: ak.RocCurve) -> ak.Floats:
    """The radius at which P meets the curve: max along it of min((FPR - x) / σ1, (y - TPR) / σ2).

    Above the curve it is minus the radius at which the opposite corner meets it.
    """
    return maximise(
        lambda row, place: rates.leads(row, *curve.rates(place)),
        *whole_curve(curve, len(rates)),
        combine=np.minimum,
        tolerance=lambda best: 1e-8,
    ).value


def distance(rates: SampleRates, curve: ak.RocCurve, radius: float) -> Best:
    """The radius at which the ellipse touches the curve: min along it of √((x - θ)' Ω⁻¹ (x - θ)).

    It is negative above the curve, and NaN where Ω is singular. It is found to 0.001, and to whatever it
    takes to compare it with `radius`.
    """
    proper = rates[~rates.degenerate]
    estimate = corner_at(curve, proper.fpr, proper.tpr)

    def offsets(row: ak.Ints, place: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        across, up = proper.leads(row, *curve.rates(place))
        under = estimate.under[row]
        return np.where(under, -up, across), np.where(under, -across, up)

    nearest = maximise(
        offsets,
        np.minimum(estimate.a, estimate.b),
        np.maximum(estimate.a, estimate.b),
        combine=lambda first, second: -np.sqrt(first**2 + second**2),
        tolerance=lambda best: 1e-3,
        level=-radius,
    )
    value, place = np.full((2, len(rates)), np.nan)
    value[~rates.degenerate] = np.where(estimate.under, -nearest.value, nearest.value)
    place[~rates.degenerate] = nearest.place
    return Best(value, place)


def equal_margins(rates: SampleRates, curve: ak.RocCurve, level: float) -> Corner:
    """The corner (FPR - a, TPR + a) of the one-sided set, where Φ(a / σ1) Φ(a / σ2) = level."""
    from scipy.optimize.elementwise import find_root

    def excess(z: ak.Floats, stretch: ak.Floats) -> ak.Floats:
        return np.asarray(ndtr(z) * ndtr(z * stretch) - level)

    smaller, larger = np.sort([rates.fpr_error, rates.tpr_error], axis=0)
    stretch = np.where(smaller > 0, ak.ratio(larger, smaller), np.inf)
    low, high = ndtri([level, np.sqrt(level)])
    z = find_root(excess, (low / 2, 2 * high), args=(stretch,)).x
    # Rounded up, so that the set holds its level whatever the solver's last digits.
    step = (high - low) / 2**36
    margin = larger * (low + step * np.clip(np.ceil((z - low) / step), 1, 2**36))
    return corner_at(curve, rates.fpr - margin, rates.tpr + margin)


def longest_margins(
    rates: SampleRates, curve: ak.RocCurve, level: float, *, expected: bool = False
) -> Corner:
    """The corner (FPR - a, TPR + b), with Φ(a / σ1) Φ(b / σ2) = level, whose segment is longest.

    `expected` makes it longest on average over the estimate's sampling error, not at the estimate.
    """
    shifts, weights = np.polynomial.hermite_e.hermegauss(9 if expected else 1)
    weights, arc_length = weights / weights.sum(), ArcLength(curve)

    def corner(row: ak.Ints, share: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        return (
            rates.fpr[row] - rates.fpr_error[row] * ndtri(level**share),
            rates.tpr[row] + rates.tpr_error[row] * ndtri(level ** (1 - share)),
        )

    def ends(row: ak.Ints, share: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        fpr, tpr = corner(row, share)
        a = arc_length(curve.position_at_fpr(fpr + np.outer(shifts, rates.fpr_error[row])))
        b = arc_length(curve.position_at_tpr(tpr + np.outer(shifts, rates.tpr_error[row])))
        return np.where(tpr <= 1, -weights @ b, -np.inf), np.where(fpr >= 0, weights @ a, -np.inf)

    edge = np.full(len(rates), 1e-9)
    best = maximise(ends, edge, 1 - edge, combine=np.add, tolerance=lambda best: 1e-3, level=NUDGE)
    return corner_at(curve, *corner(np.arange(len(rates)), best.place))


class ArcLength:
    """Measures along a curve, with its smallest steps smoothed away: a staircase has no useful length."""

    def __init__(self, curve: ak.RocCurve) -> None:
        even = np.linspace(0, 1, 101)
        near = np.concatenate([curve.position_at_fpr(even), curve.position_at_tpr(even)])
        fpr, tpr = curve.rates(np.union1d(np.floor(near), np.ceil(near)))
        self._curve, self._marks = curve, fpr + tpr
        self._lengths = np.concatenate([[0], np.cumsum(np.hypot(np.diff(fpr), np.diff(tpr)))])

    def __call__(self, position: ak.Floats) -> ak.Floats:
        """The length from the origin to these positions."""
        return np.asarray(np.interp(np.add(*self._curve.rates(position)), self._marks, self._lengths))
