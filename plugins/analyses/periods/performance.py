"""Two measures of a maker's skill that barely move with their flag rate or their cases' event rate."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

import auditkit as ak
from auditkit.stats import Z95

from .trend import Series

FEWEST = 5
"""A period is measured on at least this many independent cases of each kind: see `measure`."""
SLOPES = (0.5, 1.5)
"""The binormal slopes between which a change must hold. It is linear in the slope, so the ends decide."""


@dataclass(frozen=True)
class MakerResults:
    """The makers' results, as the table `makers` names them. Each is periods by makers, NaN where absent."""

    n: ak.Floats
    flags: ak.Floats
    tp: ak.Floats
    fp: ak.Floats
    fn: ak.Floats
    tn: ak.Floats
    tpr_lower: ak.Floats
    tpr_upper: ak.Floats
    fpr_lower: ak.Floats
    fpr_upper: ak.Floats
    gain_min: ak.Floats
    gain_max: ak.Floats
    gain_lower: ak.Floats
    gain_upper: ak.Floats
    q_machine: ak.Floats


@dataclass(frozen=True)
class Skill:
    """All are on the scale of d′, and higher is better for the maker."""

    own: Series
    """It falls also when the cases get harder."""
    against_machine: Series
    """It falls also when the machine gets better."""
    own_at_slopes: list[Series]
    """Φ⁻¹(TPR) - s Φ⁻¹(FPR) for each s of SLOPES, which is what a new threshold keeps on such a curve."""


def measure(records: MakerResults) -> Skill:
    """The maker's own d′ = Φ⁻¹(TPR) - Φ⁻¹(FPR), and that less the machine's d′ at the same workload.

    Each rate is (x + ½) / (n + 1), with variance p (1 - p) / (n* φ(Φ⁻¹ p)²) for n* effective cases
    (Gourevitch and Galanter, 1967). The second measure is the machine's gain in events times the slope of
    d′ in it. Unknown outcomes give bounds. A period needs FEWEST cases with the event and without it, and
    as many known outcomes among those flagged and those not.
    """
    from scipy.stats import norm

    r = records
    flagged = r.flags - r.tp - r.fp
    passed = r.n - r.flags - r.fn - r.tn
    positives, negatives = r.tp + r.fn, r.fp + r.tn
    effective = _trials(r.tpr_lower, r.tpr_upper), _trials(r.fpr_lower, r.fpr_upper)
    # With unknown outcomes an interval is wider than Wilson's, and the bounds already allow for that.
    cases = np.where(flagged + passed > 0, np.minimum(positives, negatives), np.minimum(*effective))
    enough = np.minimum(cases, np.minimum(r.tp + r.fp, r.fn + r.tn)) >= FEWEST - 1e-6
    blank = np.where(enough, 0, np.nan)
    tpr_variance, fpr_variance = (
        ak.ratio(ndtr(z) * ndtr(-z), size * norm.pdf(z) ** 2) + blank
        for z, size in zip((_probit(r.tp, r.fn), _probit(r.fp, r.tn)), effective, strict=True)
    )
    weight = ak.ratio(positives * negatives, positives + negatives)

    def own(slope: float) -> Series:
        least = _probit(r.tp, r.fn + passed) - slope * _probit(r.fp + flagged, r.tn)
        most = _probit(r.tp + flagged, r.fn) - slope * _probit(r.fp, r.tn + passed)
        return Series(least + blank, most + blank, np.sqrt(tpr_variance + slope**2 * fpr_variance), weight)

    def lead(gain: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        # The slope is taken halfway between the maker's rates and the machine's.
        half = np.clip(gain, -np.minimum(r.tp, r.tn), np.minimum(r.fn, r.fp)) / 2
        rates = _probit(r.tp + half, r.fn - half), _probit(r.fp - half, r.tn + half)
        slope = 1 / ((positives + 1) * norm.pdf(rates[0])) + 1 / ((negatives + 1) * norm.pdf(rates[1]))
        return -gain * slope + blank, slope

    (worst, slope), (best, other_slope) = lead(r.gain_max), lead(r.gain_min)
    gain_se = ((r.gain_upper - r.gain_lower) - (r.gain_max - r.gain_min)) / (2 * Z95)
    # A maker who always agrees with the machine has no interval; one event is the least that could differ.
    gain_se = np.fmax(gain_se, 1)
    return Skill(
        own=own(1),
        own_at_slopes=[own(slope) for slope in SLOPES],
        against_machine=Series(worst, best, gain_se * np.maximum(slope, other_slope), weight),
    )


def _probit(hits: ak.Floats, misses: ak.Floats) -> ak.Floats:
    return np.asarray(ndtri((hits + 0.5) / (hits + misses + 1)))


def _trials(lower: ak.Floats, upper: ak.Floats) -> ak.Floats:
    """The trials behind a Wilson interval, for which √(l u) + √((1 - l)(1 - u)) = 1 / √(1 + z²/n)."""
    root = np.sqrt(lower * upper) + np.sqrt((1 - lower) * (1 - upper))
    return ak.ratio(Z95**2 * root**2, 1 - root**2)
