"""The one-sided test of t = TPR - g(FPR), with its three critical values (section 2.3 of the paper)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

import auditkit as ak

from .bootstrap import at_least, at_most
from .rates import SampleRates, standardised
from .search import integrate

Critical = Literal["normal", "simulated", "bootstrap"]
_REACH = 7.0
"""In standard errors. Less than 1e-11 of a normal distribution lies further out."""


@dataclass(frozen=True)
class DeltaTest:
    """`error` is 0, and the rest NaN, where the estimate does not vary."""

    difference: ak.Floats
    """t. It is negative under the curve."""
    error: ak.Floats
    p_under: ak.Floats
    """The p-value against "the maker is on or above the curve"."""
    p_above: ak.Floats


def smoothed_slope(rates: SampleRates, curve: ak.RocCurve, bandwidth: float) -> ak.Floats:
    """g'(FPR), averaged over FPR ± h, where h is the larger of σ1 and bandwidth × FPR (1 - FPR)."""
    reach = np.maximum(rates.fpr_error, bandwidth * rates.fpr * (1 - rates.fpr))
    left, right = np.maximum(rates.fpr - reach, 0), np.minimum(rates.fpr + reach, 1)
    return np.nan_to_num(ak.ratio(curve.tpr_at(right) - curve.tpr_at(left), right - left))


def delta_test(
    rates: SampleRates,
    curve: ak.RocCurve,
    critical: Critical = "normal",
    bandwidth: float = 0.5,
    level: float = 0.95,
) -> DeltaTest:
    """Test t against 0 in each direction. Its variance is B Ω B' = G² σ1² + σ2², since B = (-G, 1).

    `simulated` and `bootstrap` refer t to the distribution of t* - t, where t* = TPR* - g(FPR*) comes from
    normal or from binomial draws. Both are integrated, so nothing is drawn.
    """
    difference = rates.tpr - curve.tpr_at(rates.fpr)
    error = np.hypot(smoothed_slope(rates, curve, bandwidth) * rates.fpr_error, rates.tpr_error)
    if critical == "normal":
        tails = ndtr(ak.ratio(difference, error)), ndtr(ak.ratio(-difference, error))
    elif critical == "simulated":
        tails = (
            _normal_tail(rates, curve, difference, 1, level),
            _normal_tail(rates, curve, difference, -1, level),
        )
    else:
        tails = _binomial_tails(rates, curve, difference)
    return DeltaTest(difference, error, *(np.where(error > 0, p, np.nan) for p in tails))


def _normal_tail(
    rates: SampleRates, curve: ak.RocCurve, difference: ak.Floats, side: int, level: float
) -> ak.Floats:
    """P(side × (t* - t) <= side × t), as an integral over the standardised draw of FPR*."""

    def terms(row: ak.Ints, z: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        height = curve.tpr_at(rates.fpr[row] + side * z * rates.fpr_error[row])
        room = side * (2 * difference[row] + height - rates.tpr[row])
        return ndtr(-z), ndtr(standardised(room, rates.tpr_error[row]))

    reach = np.full(len(rates), _REACH)
    return integrate(terms, -reach, reach, level=1 - level)


def _binomial_tails(
    rates: SampleRates, curve: ak.RocCurve, difference: ak.Floats
) -> tuple[ak.Floats, ak.Floats]:
    """P(t* - t <= t) and P(t* - t >= t), as sums over the likely numbers of false positives."""
    reach = np.ceil(_REACH * (rates.fpr_error * rates.negatives + 1)).astype(np.intp)
    first = np.maximum(rates.fp - reach, 0)
    terms = np.minimum(rates.fp + reach, rates.negatives) - first + 1
    row = np.repeat(np.arange(len(rates)), terms)
    own = rates[row]
    drawn = first[row] + np.arange(len(row)) - (np.cumsum(terms) - terms)[row]
    share, following = drawn / own.negatives, (drawn + 1) / own.negatives
    probability = at_least(share, own.fp, own.negatives) - at_least(following, own.fp, own.negatives)
    limit = 2 * difference[row] + curve.tpr_at(share)
    under, above = (
        np.minimum(np.bincount(row, probability * tail(limit, own.tp, own.positives), len(rates)), 1.0)
        for tail in (at_most, at_least)
    )
    return under, above
