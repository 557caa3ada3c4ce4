import numpy as np
import pytest
from scipy import stats

from auditkit_plugins.criteria.paper import posterior
from tests.plugins.criteria.paper import oracle
from tests.plugins.criteria.paper.oracle import CURVES, NOISE, RATES, TABLES

each_curve = pytest.mark.parametrize("curve", CURVES.values(), ids=CURVES)


@each_curve
@pytest.mark.parametrize("prior", [1, 0.01])
def test_bayes_and_bayes_below_match_dirichlet_draws(curve, prior):
    rng, points = np.random.default_rng(1), oracle.grid(curve)
    best, below = posterior.dominance(RATES, curve, prior), posterior.below(RATES, curve, prior)
    # A prior of 0.01 piles an empty cell's rate up against 0, closer than an even grid reaches.
    points = tuple(np.insert(along, 1, along[1] * np.logspace(-12, -0.1, 60)) for along in points)
    for row, table in enumerate(TABLES):
        draws = oracle.posterior_draws(table, prior, rng)
        assert best.value[row] == pytest.approx(oracle.dominated(draws, *points).max(), abs=NOISE)
        fpr, tpr = curve.rates(best.place[row])
        assert best.value[row] == pytest.approx(np.mean((draws[0] >= fpr) & (draws[1] <= tpr)), abs=NOISE)
        assert below[row] == pytest.approx(np.mean(draws[1] <= curve.tpr_at(draws[0])), abs=NOISE)


@each_curve
def test_they_are_as_precise_as_documented(curve):
    """Against SciPy's beta law on a grid of 40,000 points."""
    fpr, tpr = oracle.grid(curve, 40_000)
    above = 1 - stats.beta.cdf(fpr, RATES.fp[:, None] + 1, RATES.tn[:, None] + 1)
    under = stats.beta.cdf(tpr, RATES.tp[:, None] + 1, RATES.fn[:, None] + 1)
    assert posterior.dominance(RATES, curve).value == pytest.approx((above * under).max(axis=1), abs=5e-5)
    assert posterior.below(RATES, curve) == pytest.approx(-np.trapezoid(under, above), abs=5e-4)


@each_curve
def test_bayes_normal_matches_normal_draws(curve):
    rng, (fpr, tpr) = np.random.default_rng(2), oracle.grid(curve)
    inside = (fpr > 0) & (fpr < 1)
    fpr, tpr = np.r_[1e-9, fpr[inside]], np.r_[oracle.height(curve, 1e-9), tpr[inside]]
    expected = [oracle.dominated(oracle.normal_draws(table, rng), fpr, tpr).max() for table in TABLES]
    assert posterior.normal_dominance(RATES, curve).value == pytest.approx(expected, abs=NOISE)
