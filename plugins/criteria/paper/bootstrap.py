"""The bootstrap programs in closed form (eqs. (3) to (9) of the paper).

A bootstrap that keeps a maker's number of positives draws FPR* and TPR* as two independent binomial
shares. Their tails are steps, so the optimum is at a point where the curve first reaches, or first
passes, one of the values that TPR* can take. The search runs over those values, and is exact.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc

import auditkit as ak

from .geometry import inner_ends
from .rates import NUDGE, ROUNDING, SampleRates
from .search import Best, maximise

_Tails = Callable[[SampleRates, ak.Floats, ak.Floats], tuple[ak.Floats, ak.Floats]]


def at_least(share: ak.Floats, successes: ak.Ints, trials: ak.Ints) -> ak.Floats:
    """P(X / trials >= share), where X ~ Binomial(trials, successes / trials)."""
    needed = np.ceil((share - ROUNDING) * trials)
    inside = np.clip(needed, 1, trials)
    tail = betainc(inside, trials - inside + 1, successes / trials)
    return np.where(needed < 1, 1.0, np.where(needed > trials, 0.0, tail))


def at_most(share: ak.Floats, successes: ak.Ints, trials: ak.Ints) -> ak.Floats:
    """P(X / trials <= share)."""
    return at_least(1 - share, trials - successes, trials)


def percentile(rates: SampleRates, curve: ak.RocCurve) -> Best:
    """Eq. (3): the maximum over 0 < a < 1 of P(FPR* >= a) P(TPR* <= g(a))."""

    def tails(own: SampleRates, fpr: ak.Floats, tpr: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        return at_least(fpr, own.fp, own.negatives), at_most(tpr, own.tp, own.positives)

    first, last = (np.full(len(rates), end) for end in inner_ends(curve))
    return _optimise(rates, curve, tails, first, last)


def basic(rates: SampleRates, curve: ak.RocCurve) -> Best:
    """Eq. (4) = (8) = 1 - (9): the maximum of P(FPR* <= 2 FPR - a) P(TPR* >= 2 TPR - g(a)).

    It is taken over g⁻¹(TPR) < a < FPR, and is 0 where there is no such a.
    """

    def tails(own: SampleRates, fpr: ak.Floats, tpr: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        return (
            at_most(2 * own.fpr - fpr, own.fp, own.negatives),
            at_least(2 * own.tpr - tpr, own.tp, own.positives),
        )

    first, last = _dominating(rates, curve)
    best = _optimise(rates, curve, tails, first, last)
    return Best(np.where(first < last, best.value, 0.0), best.place)


def reverse(rates: SampleRates, curve: ak.RocCurve) -> Best:
    """Eq. (5) = (6) = (7): the minimum of P(FPR* >= 2 FPR - a) P(TPR* <= 2 TPR - g(a)).

    It is taken over g⁻¹(TPR) < a < FPR, and is 1 where there is no such a.
    """

    def negated_tails(own: SampleRates, fpr: ak.Floats, tpr: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        return (
            -at_least(2 * own.fpr - fpr, own.fp, own.negatives),
            -at_most(2 * own.tpr - tpr, own.tp, own.positives),
        )

    first, last = _dominating(rates, curve)
    best = _optimise(rates, curve, negated_tails, first, last, sign=-1)
    return Best(np.where(first < last, -best.value, 1.0), best.place)


def _dominating(rates: SampleRates, curve: ak.RocCurve) -> tuple[ak.Floats, ak.Floats]:
    """The first and last positions with g⁻¹(TPR) < a < FPR. Where there is none, both are that of FPR."""
    start, end = curve.fpr_at(rates.tpr) + NUDGE, rates.fpr - NUDGE
    last = curve.position_at_fpr(end)
    return np.where(start < end, curve.position_at_fpr(start), last), last


def _optimise(
    rates: SampleRates, curve: ak.RocCurve, tails: _Tails, first: ak.Floats, last: ak.Floats, sign: int = 1
) -> Best:
    # A tail that is maximised gains on reaching a value of TPR*; one that is minimised, on passing it.
    beyond = NUDGE if sign < 0 else 0

    def position(row: ak.Ints, caught: ak.Floats) -> ak.Floats:
        return np.clip(curve.position_at_tpr(caught / rates.positives[row] + beyond), first[row], last[row])

    best = maximise(
        lambda row, caught: tails(rates[row], *curve.rates(position(row, caught))),
        np.floor(curve.rates(first)[1] * rates.positives) - 1,
        np.ceil(curve.rates(last)[1] * rates.positives),
        combine=lambda falling, rising: sign * falling * rising,
        tolerance=lambda best: 0.0,
        whole=True,
    )
    return Best(best.value, position(np.arange(len(rates)), best.place))
