"""Whether a flag says anything about the outcome that the score does not."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import Estimate, cluster_variance

from .sample import PolicyCases, nearest_knot, score_knots

KNOTS = 128
BAND_CASES = 25
MOST_BANDS = 16
FEWEST_CONTRASTS = 2
"""A maker whose Σ e² is smaller seldom decided cases of like score differently, and is not described."""


@dataclass(frozen=True)
class Information:
    """How much more often flagged cases had the event than unflagged ones of the same maker and score."""

    lift: Estimate
    p: ak.Floats
    """One-sided, for a positive lift whatever the unknown outcomes were. NaN is no test."""


def information(sample: PolicyCases) -> tuple[Information, Information]:
    """For all makers together, and for each.

    r and e are the outcome and the decision less their means p in a narrow bin of the score in each level.
    Then a shift in log odds, which moves each in proportion to p (1 - p), is taken out of each wider band of
    one maker's cases. That removes the maker's case mix and threshold. The lift is Σ r e / Σ e². Its
    variance is the largest of Σ (r e)², the same by cluster, and Σ p (1 - p) e² for the outcome, which
    guards makers who saw few events. Each term is scaled by k / (k - 1) for a bin or band of k cases.
    """
    knots, makers = score_knots(sample, KNOTS), len(sample.maker)
    knot, maker = nearest_knot(knots, sample.score), sample.maker.codes
    stratum = sample.level.codes.astype(np.intp) * len(knots) + knot
    cell = sample.cells()[0].astype(np.intp)
    bands = np.clip(np.bincount(cell) // BAND_CASES, 1, MOST_BANDS)
    band = (np.cumsum(bands) - bands)[cell] + knot * bands[cell] // len(knots)
    in_stratum, in_band = np.maximum(np.bincount(stratum), 1), np.maximum(np.bincount(band), 1)
    widening = (in_stratum / np.maximum(in_stratum - 1, 1))[stratum]
    widening *= (in_band / np.maximum(in_band - 1, 1))[band]

    def residual(value: ak.Ints) -> tuple[ak.Floats, ak.Floats]:
        usual = (np.bincount(stratum, value) / in_stratum)[stratum]
        left = value - usual
        binomial = usual * (1 - usual)
        left -= binomial * np.nan_to_num(ak.ratio(np.bincount(band, left), np.bincount(band, binomial)))[band]
        return left, binomial

    total = sample.by_maker.total
    e = residual(sample.flag.view(np.int8))[0]
    squares = e**2
    contrast = total(squares)
    pooled, each = [], []
    # The outcomes that prove the makers wrong come first: they are the ones against the claim.
    for filled in sample.extremes()[::-1]:
        r, binomial = residual(filled.outcome)
        terms = r * e
        sums = total(terms)
        terms *= np.sqrt(widening)
        plain, expected = total(terms**2), total(binomial * squares * widening)
        variance, pooled_variance = np.maximum(plain, expected), max(plain.sum(), expected.sum())
        if sample.unit is not None:
            variance = np.maximum(variance, cluster_variance(terms, maker, makers, sample.cluster))
            pooled_variance = max(pooled_variance, (np.bincount(sample.unit.codes, terms) ** 2).sum())
        pooled.append(
            _test(sums.sum(keepdims=True), np.array([pooled_variance]), contrast.sum(keepdims=True))
        )
        each.append(_test(sums, variance, contrast))
    overall, by_maker = (
        Information(Estimate.envelope([test.lift for test in tests]), tests[0].p) for tests in (pooled, each)
    )
    return overall, by_maker


def _test(total: ak.Floats, variance: ak.Floats, contrast: ak.Floats) -> Information:
    contrast = np.where((contrast >= FEWEST_CONTRASTS) & (variance > 1e-12), contrast, np.nan)
    lift, error = total / contrast, np.sqrt(variance) / contrast
    return Information(Estimate.normal(lift, error).clip(-1, 1), ndtr(-ak.ratio(lift, error)))
