"""The statistics of `peers`, against slow integrals and known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit, logsumexp

from auditkit_plugins.analyses.peers import case_mix
from auditkit_plugins.analyses.peers.binomials import Binomials, binomials
from auditkit_plugins.analyses.peers.case_mix import fit_case_mix
from auditkit_plugins.analyses.peers.changes import change_pvalues
from auditkit_plugins.analyses.peers.random_intercept import (
    Spread,
    _profile,
    fit_spread,
    mid_pvalues,
    rate_limits,
)
from tests.worlds.peers import Colleagues

Z = np.linspace(-9, 9, 6001)
WEIGHTS = stats.norm.pdf(Z) / stats.norm.pdf(Z).sum()


def counts(y, n):
    return Binomials(np.asarray(y, float), np.asarray(n, float), np.zeros(len(y)), np.ones(len(y)))


@pytest.mark.parametrize("sd", [0, 0.05, 0.4, 1.5])
def test_the_mid_p_is_that_of_the_mixture_of_binomials(sd):
    y, n = np.array([(0, 40), (1, 300), (9, 10), (12, 12), (50, 300), (110, 300), (4300, 20_000)]).T
    law = stats.binom(n, expit(-1.4 + sd * Z[:, None]))
    high, low = mid_pvalues(counts(y, n), Spread(-1.4, sd, sd, sd))
    assert high == pytest.approx(WEIGHTS @ (law.sf(y) + law.pmf(y) / 2), rel=2e-3, abs=1e-12)
    assert low == pytest.approx(WEIGHTS @ (law.cdf(y - 1) + law.pmf(y) / 2), rel=2e-3, abs=1e-12)


@pytest.mark.parametrize("flags", [12, 25, 40])
def test_unlike_cases_give_nearly_the_poisson_binomial_tail(flags):
    log_odds, z = np.random.default_rng(0).normal(-2, 2, 80), Z[::40]
    law = stats.poisson_binom(expit(log_odds + 0.3 * z[:, None]))
    exact = np.average(law.sf(flags) + law.pmf(flags) / 2, weights=stats.norm.pdf(z))
    records = binomials(np.arange(80) < flags, log_odds, np.zeros(80, int))
    high, _ = mid_pvalues(records, Spread(0, 0.3, 0.3, 0.3))
    assert stats.norm.isf(high[0]) == pytest.approx(stats.norm.isf(exact), rel=0.03)


def test_the_spread_is_that_of_the_likelihood_with_the_centre_integrated_out():
    rng = np.random.default_rng(1)
    n = rng.integers(5, 400, 25)
    y, centres, z = rng.binomial(n, expit(rng.normal(-1.5, 0.6, 25))), np.linspace(-3, 0, 41), Z[::30]

    def deviance(sd):
        each = stats.binom.pmf(y, n, expit(centres[:, None, None] + sd * z[:, None]))
        return -2 * logsumexp(np.log(stats.norm.pdf(z) @ each).sum(axis=1))

    best, found = optimize.minimize_scalar(deviance, bounds=(0.2, 1.5)), fit_spread(counts(y, n))
    assert found.sd == pytest.approx(best.x, rel=0.01)
    assert [deviance(end) - best.fun for end in found.ends[1:]] == pytest.approx([3.84, 3.84], abs=0.15)
    pairs = np.abs(np.diff(rng.normal(0, found.sd, (2, 200_000)), axis=0))
    assert found.median_odds_ratio[0] == pytest.approx(np.exp(np.median(pairs)), rel=0.01)


def test_makers_with_the_same_record_count_as_often_as_they_occur():
    y, n = np.repeat([[2, 30], [9, 30], [15, 30], [1, 4]], [20, 3, 5, 9], axis=0).T
    apart = y + 1e-9 * np.arange(len(y))
    spread = fit_spread(counts(y, n))
    assert spread.ends == pytest.approx(fit_spread(counts(apart, n)).ends, rel=1e-6)
    assert mid_pvalues(counts(y, n), spread)[0] == pytest.approx(mid_pvalues(counts(apart, n), spread)[0])


def test_the_centre_settles_with_hardly_any_flags():
    records = counts([2] + [0] * 29, [3] * 30)
    centres = [_profile(records, np.ones(30), 3.5, start, np.inf)[1] for start in (-3, -5.5, -9)]
    assert np.ptp(centres) < 0.01


def test_the_drawn_limits_are_where_the_p_value_is_at_its_level():
    n = np.array([200.0, 5000.0])
    for side, limit in enumerate(rate_limits(n, 0.2, 0.3, 0.002)):
        tails = mid_pvalues(counts(limit * n, n), Spread(logit(0.2), 0.3, 0.3, 0.3))
        assert tails[1 - side] == pytest.approx(0.001, rel=0.05)


@pytest.mark.parametrize("cells", [2_000_000, 1])
def test_the_case_mix_model_does_not_learn_the_makers_through_their_cases(cells, monkeypatch):
    monkeypatch.setattr(case_mix, "_MOST_CELLS", cells)
    rng, maker = np.random.default_rng(2), np.repeat(np.arange(30), 1500)
    effect = rng.normal(0, 1, 30)[maker]
    x, kind = effect + rng.normal(size=len(maker)), (rng.random(len(maker)) < expit(2 * effect)).astype(int)
    flag = rng.random(len(maker)) < expit(-1 + effect + 0.5 * x - 0.7 * kind)
    log_odds = fit_case_mix(flag, maker, [x], [kind]).log_odds
    slopes = np.linalg.lstsq(np.column_stack([x, kind, np.ones(len(x))]), log_odds)[0]
    assert slopes[:2] == pytest.approx([0.5, -0.7], abs=0.07)
    assert expit(log_odds).sum() == pytest.approx(flag.sum())


@pytest.mark.filterwarnings("error")
def test_skewed_amounts_that_settle_the_decision_overflow_nothing():
    rng, maker = np.random.default_rng(0), np.repeat(np.arange(20), 2000)
    debt, income = rng.pareto(2, (2, len(maker)))
    flag = debt > income
    log_odds = fit_case_mix(flag, maker, [debt, income], []).log_odds
    assert min(log_odds.max(), -log_odds.min()) > np.log(np.finfo(float).max)
    assert expit(log_odds).sum() == pytest.approx(flag.sum())
    assert np.isfinite(binomials(flag, log_odds, maker).effect).all()


def test_copies_of_a_row_count_once():
    maker, flag = (Colleagues(makers=20, cases=60).draw(3)[name].to_numpy() for name in ("maker", "decision"))
    rows, log_odds = np.repeat(np.arange(len(flag)), 4), np.full(len(flag), -1.4)
    records = binomials(flag[rows], log_odds[rows], maker[rows], rows)
    assert records.design_effect == pytest.approx(4) and records.trials == pytest.approx(60)


def test_clusters_are_not_taken_for_differences_between_makers():
    assert Colleagues(sd=0, cases=200, rows=8).funnel(4).spread.lower == 0


def test_outliers_are_found_and_a_maker_with_only_hard_cases_is_not():
    funnel = Colleagues(outliers=2, slope=1, hard=3, cases=600).funnel(5)
    assert list(funnel.status[:2]) == ["alarm_high", "alarm_low"]
    assert funnel.flags[-1] / funnel.n[-1] > 0.9
    assert pd.Series(funnel.status).str.startswith("alarm").sum() == 2


def test_cases_harder_than_any_colleagues_leave_the_expected_flags_in_doubt():
    world = Colleagues(makers=40, slope=1, hard=6, rate=0.02, cases=600, sd=0.1)
    assert min(world.funnel(seed).p[-1] for seed in range(8)) > 0.01


def test_a_change_that_everyone_shares_is_nobodys():
    rng = np.random.default_rng(6)
    variance = rng.uniform(0.01, 0.3, 4000)
    change = 0.8 + rng.normal(0, np.sqrt(variance))
    assert np.mean(change_pvalues(change, variance)[1] <= 0.05) == pytest.approx(0.05, abs=0.01)
