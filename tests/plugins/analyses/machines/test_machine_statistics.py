"""Against slow, obvious oracles, and simulated makers whose truth is known."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit, stdtrit

from auditkit_plugins.analyses.machines.calibration import reliability
from auditkit_plugins.analyses.machines.delong import ScoredCases, auc_difference
from auditkit_plugins.analyses.machines.difference import FilledShare, PairedDifference, maker_jackknife
from auditkit_plugins.analyses.machines.net_benefit import decision_curves
from tests.worlds.overall import claims, gain, readers


@pytest.fixture
def scored():
    """Sixty patients of three rows each, with two tied scores."""
    rng, cluster = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    outcome = (np.arange(60) % 3 == 0).astype(np.int8)[cluster]
    first, second = (
        expit(a * outcome + rng.normal(size=60)[cluster] + rng.normal(size=180) - 1) for a in (2, 1)
    )
    return first.round(2).clip(0.01, 0.99), second.round(1), outcome, cluster


def paired(rival, own, outcome, cluster, comparisons=1):
    return auc_difference(*(ScoredCases(score, outcome, cluster) for score in (rival, own)), comparisons)


def wins(score, outcome):
    return np.heaviside(score[outcome == 1, None] - score[outcome == 0], 0.5)


def fills(outcome):
    for guess in itertools.product((0, 1), repeat=(outcome < 0).sum()):
        filled = outcome.copy()
        filled[outcome < 0] = guess
        yield filled


def test_delong_against_every_pair(scored):
    first, second, outcome, cluster = scored
    lead = wins(first, outcome) - wins(second, outcome)
    se = np.sqrt(lead.mean(1).var(ddof=1) / 60 + lead.mean(0).var(ddof=1) / 120)
    found = paired(first, second, outcome, None)
    expected = lead.mean(), se, 2 * stats.norm.sf(abs(lead.mean()) / se)
    assert (found.value, found.se, found.pvalue) == pytest.approx(expected, rel=1e-10)
    # Each patient's sum of centred placements (Obuchowski 1997); 20 patients had the event.
    sums = [(lead.mean(axis) - lead.mean()).reshape(-1, 3).sum(1) / lead.shape[1 - axis] for axis in (0, 1)]
    se = np.linalg.norm(np.concatenate(sums)) * np.sqrt(20 / 19)
    found = paired(first, second, outcome, cluster, comparisons=5)
    assert found.se == pytest.approx(se, rel=1e-10)
    assert (found.lower, found.upper) == pytest.approx(stats.t.interval(0.99, 19, lead.mean(), se))


def test_an_auc_difference_holds_at_the_worst_unknown_outcomes(scored):
    first, second, outcome, _ = scored
    outcome[::26] = -1
    each = sorted((paired(first, second, y, None) for y in fills(outcome)), key=lambda d: d.value)
    found = paired(first, second, outcome, None)
    assert (found.lower, found.upper) == pytest.approx((each[0].lower, each[-1].upper))


def test_identical_machines_do_not_differ(scored):
    found = paired(scored[0], scored[0], *scored[2:])
    assert (found.value, found.pvalue) == (0, 1)


@pytest.mark.parametrize("clustered", [False, True])
def test_calibration_against_statsmodels(scored, clustered):
    risk, _, outcome, cluster = scored
    risk = risk + np.random.default_rng(1).uniform(0, 1e-4, 180)
    found, x = reliability(risk, outcome, cluster if clustered else None), logit(risk)
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": cluster if clustered else np.arange(180)}}
    errors["cov_kwds"]["use_correction"] = False
    reach = stats.t.isf(0.025, 59) * np.sqrt(60 / 59) if clustered else stats.norm.isf(0.025)
    models = {
        "slope": sm.GLM(outcome, sm.add_constant(x), sm.families.Binomial()),
        "intercept": sm.GLM(outcome, np.ones(180), sm.families.Binomial(), offset=x),
        "brier": sm.OLS((risk - outcome) ** 2, np.ones(180)),
    }
    for name, model in models.items():
        fit, own = model.fit(**errors), getattr(found, name)
        assert own.value[0] == pytest.approx(fit.params[-1], abs=1e-7)
        assert own.upper[0] - own.value[0] == pytest.approx(reach * fit.bse[-1], rel=1e-4)
    bands = np.split(np.argsort(risk), np.cumsum(found.n).astype(int)[:-1])
    assert len(bands) == 10 and all(np.ptp(risk[band]) < 0.1 for band in bands[:-1])
    assert found.predicted == pytest.approx([risk[band].mean() for band in bands])
    assert found.observed.value == pytest.approx([outcome[band].mean() for band in bands])


def test_a_score_that_sorts_perfectly_has_no_slope(scored):
    risk, _, outcome, _ = scored
    assert np.isnan(reliability((risk + outcome) / 2, outcome, None).slope.value[0])


@pytest.mark.parametrize("clustered", [False, True])
def test_net_benefit_case_by_case(scored, clustered):
    risk, _, outcome, cluster = scored
    outcome[::40], thresholds = -1, np.array([0.1, 0.3, 0.55])
    reach = (risk[:, None] >= thresholds).sum(axis=1)
    curves = decision_curves(reach, np.arange(4)[None], thresholds, outcome, cluster if clustered else None)
    found = curves[0].net_benefit
    for place, t in enumerate(thresholds):
        worth = sorted(((risk >= t) * (y - (1 - y) * t / (1 - t)) for y in fills(outcome)), key=np.mean)
        assert (found.least[place], found.most[place]) == pytest.approx((worth[0].mean(), worth[-1].mean()))
        half = stats.norm.isf(0.025) * stats.sem(worth[0], ddof=0)
        if clustered:
            half = stats.t.isf(0.025, 59) * stats.sem(worth[0].reshape(-1, 3).mean(axis=1))
        assert found.lower[place] == pytest.approx(worth[0].mean() - half)


def test_the_bounds_of_a_share_are_those_of_every_filling():
    rng = np.random.default_rng(2)
    for _ in range(10):
        lead, outcome = rng.choice([-1, -0.3, 0, 0.3, 1], 20), np.repeat([1, 0, -1], [7, 7, 6])
        found = PairedDifference.of(lead, outcome, np.arange(20) % 4, None).estimate()
        means = [lead[y == 1].mean() for y in fills(outcome)]
        assert (found.least[0], found.most[0]) == pytest.approx((min(means), max(means)))


def test_makers_who_differ_on_separate_cases_get_students_t():
    flag, outcome, score, maker, _ = readers(np.random.default_rng(0), 8, 600, spread=0.2, prevalence=0.5)
    rows = np.concatenate([np.flatnonzero((maker == m) & (outcome == 1))[:200] for m in range(8)])
    lead = (score[rows] > 0) - flag[rows].astype(float)
    found, means = (
        PairedDifference.of(lead, outcome[rows], maker[rows], None),
        lead.reshape(8, -1).mean(axis=1),
    )
    assert found.pvalue() == pytest.approx(stats.ttest_1samp(means, 0).pvalue)
    assert found.noninferiority_pvalue(0.2) == pytest.approx(stats.ttest_1samp(means, -0.2).pvalue / 2)


@pytest.mark.parametrize("dof", [1, 2.5, 40, 1e6])
def test_a_tail_is_found_at_any_distance(dof):
    share = FilledShare(0, makers=0, shared=0, cases=1, maker_dof=1, case_dof=dof)
    distances = np.array([0, 1e-17, *np.geomspace(1e-6, 1e3, 100)])
    expected = np.maximum(stats.t.sf(distances, dof), 1e-30)
    assert [share.tail(each) for each in distances] == pytest.approx(expected, rel=1e-6, abs=0)


def test_the_p_value_and_the_interval_agree():
    found = gain(*readers(np.random.default_rng(0), 6, 300, shared=True, spread=0.05, lead=0.15))
    assert found.pvalue() < 0.05
    assert found.estimate(0.05 / found.pvalue()).lower[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("shared", [False, True])
def test_makers_who_differ_around_nothing_seldom_give_a_claim(shared):
    # Taking these makers as fixed gives a claim in about a third of such audits.
    assert claims(200, 5, 400, shared=shared, spread=0.12).sum(axis=1).max() <= 0.07
    assert claims(20, 30, 300, shared=shared, spread=0.03, lead=0.2)[:2, 0].min() >= 0.9


def test_uneven_caseloads_of_makers_who_differ_hold_the_level():
    """Kish's number of makers alone, as the degrees of freedom, gives 5.5% here."""
    rng, wrong = np.random.default_rng(0), []
    for _ in range(6000):
        weight = rng.lognormal(0, 1, 30)
        weight /= weight.sum()
        lead = rng.standard_normal(30)
        variance, dof = maker_jackknife(weight, weight * (lead - weight @ lead))
        wrong.append(abs(weight @ lead) > stdtrit(dof, 0.975) * variance**0.5)
    assert 0.035 < np.mean(wrong) <= 0.05
