from dataclasses import replace

import numpy as np
import pytest
import sklearn.ensemble  # noqa: F401 (only a loaded library can be held to one thread)
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from auditkit import Labels
from auditkit_plugins.scorers import boosting
from auditkit_plugins.scorers.additive import AdditiveModel, LinearSplines
from auditkit_plugins.scorers.boosting import BoostingOptions, boosted_trees
from tests.plugins.scorers.test_scorers import halves
from tests.worlds.risks import expected_auc, risk_task


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    for limit in ("_HEAD_START_FROM", "_FEWEST_RARER", "_MIN_KEPT", "_REFIT_BELOW"):
        monkeypatch.setattr(boosting, limit, 0)
    monkeypatch.setattr(boosting, "_CASES_PER_TERM", 10)
    with threadpool_limits(1):
        yield


def with_and_without(task, **options):
    return (boosted_trees(task, BoostingOptions(head_start=on, **options)) for on in (True, False))


def test_additive_risks_are_ranked_better_and_their_chances_survive_thinning():
    task, risk = risk_task("linear", 20_000, 5000, 0.1)
    started, plain = with_and_without(task, thin_to=3)
    assert expected_auc(started, risk) > expected_auc(plain, risk) + 0.003
    assert started.mean() == pytest.approx(0.1, abs=0.01)


def test_trees_learn_a_step_that_the_lines_miss_at_its_true_height(monkeypatch):
    monkeypatch.setattr(boosting, "_MOSTLY_ADDITIVE", 0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=40_000)
    risk = expit(x + 1.5 * (abs(x - 0.8) < 0.1) - 1)
    task, step = halves({"x": x}, rng.random(len(x)) < risk), abs(x[20_000:] - 0.8) < 0.09
    found = boosted_trees(task, BoostingOptions())
    monkeypatch.setattr(boosting, "_WORTH_TREES", 1)
    lines = boosted_trees(task, BoostingOptions())
    assert abs((risk[20_000:] - found)[step].mean()) < 0.08 < 0.2 < (risk[20_000:] - lines)[step].mean()


def test_a_subgroup_whose_risk_runs_the_other_way_is_not_ranked_backwards(monkeypatch):
    monkeypatch.setattr(boosting, "_MOSTLY_ADDITIVE", 0)
    rng = np.random.default_rng(0)
    x, age, weight = rng.normal(size=(3, 60_000))
    reversed_ = (age > 1) & (weight > 1)
    risk = expit(np.where(reversed_, -2 * x, 2 * x))
    task = halves({"x": x, "age": age, "weight": weight}, rng.random(len(x)) < risk)
    inside = reversed_[30_000:]
    assert expected_auc(boosted_trees(task, BoostingOptions())[inside], risk[30_000:][inside]) > 0.75


def test_interactions_get_the_plain_fit():
    assert np.array_equal(*with_and_without(risk_task("strong interactions", 8000, 500, 0.4)[0]))


def test_a_users_own_trees_and_few_clusters_get_the_plain_fit():
    task, _ = risk_task("linear", 4000, 500, 0.4)
    assert not np.array_equal(*with_and_without(task))
    assert np.array_equal(*with_and_without(task, leaves=5))
    assert np.array_equal(*with_and_without(replace(task, unit=Labels.of(np.arange(4000) % 100))))


def test_the_lines_are_those_of_scikit_learns_ridge_logit():
    rng = np.random.default_rng(2)
    matrix = rng.normal(size=(3000, 3))
    splines, outcome = (
        LinearSplines.of(matrix),
        rng.logistic(size=3000) < 3 * matrix[:, 0] - abs(matrix[:, 1]),
    )
    design = np.array([*splines.terms(matrix)], float)[1:].T
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(design, outcome, np.full(3000, 0.1))
    found = AdditiveModel.fit(splines, matrix, outcome).main_effects(matrix)
    assert abs(found - oracle.decision_function(design)).mean() < 0.03


def test_a_pure_interaction_gets_a_table_unless_it_rests_on_few_independent_cases():
    rng = np.random.default_rng(1)
    matrix = rng.integers(2, size=(20_000, 4)).astype(float)
    truth = 0.4 * (matrix[:, 1] == matrix[:, 3]) - 0.2
    data = LinearSplines.of(matrix), matrix, rng.logistic(size=len(truth)) < truth
    model = AdditiveModel.fit(*data)
    left = truth - model.main_effects(matrix)
    assert abs(left - model.interactions(matrix)).mean() < 0.05 < 0.19 < abs(left).mean()
    assert not AdditiveModel.fit(*data, repeats=50).tables


@pytest.mark.filterwarnings("error")
def test_the_additive_model_finds_a_bend_and_a_missing_values_risk_among_awkward_columns():
    rng = np.random.default_rng(0)
    x, missing = rng.normal(size=40_000), rng.random(40_000) < 0.2
    truth = np.maximum(x, 0.385) - missing  # The bend is at a knot, the 65th percentile.
    awkward = [x, 2 * x, np.full(len(x), np.nan), rng.choice([-1e30, 0, 1e30], len(x))]
    matrix = np.column_stack([x, np.where(missing, np.nan, 1), *awkward])
    model = AdditiveModel.fit(LinearSplines.of(matrix), matrix, rng.logistic(size=len(x)) < truth)
    assert abs(model.main_effects(matrix) + model.interactions(matrix) - truth).mean() < 0.04
