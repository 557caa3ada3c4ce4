"""The Bayesian criteria in closed form (section 2.2 of the paper).

Under a Dirichlet prior with every parameter α the two rates are independent:
FPR ~ Beta(fp + α, tn + α) and TPR ~ Beta(tp + α, fn + α).
"""

import numpy as np
from scipy.special import betainc, ndtr

import auditkit as ak

from .geometry import inner_ends, whole_curve
from .rates import SampleRates
from .search import Best, Terms, integrate, maximise


def dominance(rates: SampleRates, curve: ak.RocCurve, prior: float = 1, level: float = 0.95) -> Best:
    """Eq. (1): the maximum over a of P(FPR >= a) P(TPR <= g(a)), and its position on the curve."""
    return maximise(_tails(rates, curve, prior), *whole_curve(curve, len(rates)), level=level)


def below(rates: SampleRates, curve: ak.RocCurve, prior: float = 1, level: float = 0.95) -> ak.Floats:
    """P(TPR <= g(FPR)) = ∫ P(TPR <= g(a)) dP(FPR <= a)."""
    return integrate(_tails(rates, curve, prior), *whole_curve(curve, len(rates)), level=level)


def normal_dominance(rates: SampleRates, curve: ak.RocCurve, level: float = 0.95) -> Best:
    """The maximum over 0 < a < 1 of Φ((FPR - a) / σ1) Φ((g(a) - TPR) / σ2), and its position."""

    def tails(row: ak.Ints, place: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        across, up = rates.leads(row, *curve.rates(place))
        return ndtr(across), ndtr(up)

    low, high = (np.full(len(rates), end) for end in inner_ends(curve))
    return maximise(tails, low, high, level=level)


def _tails(rates: SampleRates, curve: ak.RocCurve, prior: float) -> Terms:
    tp, fp, fn, tn = (count + float(prior) for count in (rates.tp, rates.fp, rates.fn, rates.tn))

    def tails(row: ak.Ints, place: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        fpr, tpr = curve.rates(place)
        return 1 - betainc(fp[row], tn[row], fpr), betainc(tp[row], fn[row], tpr)

    return tails
