"""Each piece of the trial's statistics against a slow, obvious form of it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, ndtr
from scipy.stats import multivariate_normal, ttest_ind

from auditkit import UNKNOWN, CannotCompute, Labels
from auditkit.simulation import TrialWorld, simulate_trial
from auditkit.stats.intervals import newcombe_interval
from auditkit_plugins.estimators.diagnostics import balance, spillover
from auditkit_plugins.estimators.methods.arms import Arms, arms, contrast, share, shares
from auditkit_plugins.estimators.methods.bounds import bound
from auditkit_plugins.estimators.methods.covariates import design
from auditkit_plugins.estimators.methods.fairness import pairwise_gaps
from auditkit_plugins.estimators.methods.grouping import Key
from auditkit_plugins.estimators.methods.likelihood import LikelihoodTerm, maximise
from auditkit_plugins.estimators.methods.means import means
from auditkit_plugins.estimators.methods.models import (
    DecisionModel,
    fit_outcome,
    joint_log_likelihood,
    out_of_fold,
)
from auditkit_plugins.estimators.methods.principal import forecast, principal_scores, stratum_effects
from auditkit_plugins.estimators.methods.shallow_rule import Splits
from auditkit_plugins.estimators.optimal_decision import Costs, best_decisions
from auditkit_plugins.estimators.sensitivity import fit_at_each_rho
from auditkit_plugins.estimators.systems import plain_difference
from tests.plugins.estimators.oracle import as_trial


def cases(seed=0, **world):
    return simulate_trial(TrialWorld(**{"cases": 1500} | world), seed).cases


def test_each_makers_effect_is_the_difference_in_their_means():
    frame = cases()
    trial = as_trial(frame, maker="maker")
    found = contrast(trial.makers, trial.event).difference
    by_arm = frame.groupby(["maker", "shown"])["outcome"]
    mean, sem, events, n = (by_arm.agg(name).unstack() for name in ("mean", "sem", "sum", "size"))
    assert found.value == pytest.approx((mean[1] - mean[0]).to_numpy())
    assert found.se == pytest.approx(np.hypot(sem[0], sem[1]).to_numpy())
    assert found.lower == pytest.approx(newcombe_interval(events[1], n[1], events[0], n[0])[0], abs=0.003)


def test_no_events_still_leave_an_interval():
    trial = as_trial(cases(cases=40).assign(outcome=0))
    found = contrast(trial.everyone, trial.event).difference
    assert (found.lower[0], found.upper[0]) == pytest.approx(newcombe_interval(0, 20, 0, 20))
    assert plain_difference(trial, trial.everyone).fn.upper == pytest.approx(found.upper, abs=0.02)


def test_equal_clusters_give_welchs_interval_on_their_means():
    frame = cases(cases=400).assign(ward=np.arange(400) % 10, shown=np.arange(400) % 2)
    trial, means = as_trial(frame, cluster="ward"), frame.groupby(["shown", "ward"])["outcome"].mean()
    found = arms(trial.everyone, trial.event).estimate.interval()
    welch = ttest_ind(means[1], means[0], equal_var=False).confidence_interval()
    assert (found.lower[0], found.upper[0]) == pytest.approx(welch)


def test_a_case_seen_in_both_arms_is_compared_with_itself():
    first = cases(cases=200).assign(case=np.arange(200), shown=0)
    second = first.assign(shown=1, outcome=first["outcome"] | (first["x1"] > 1))
    trial = as_trial(pd.concat([first, second]), cluster="case")
    paired = (second["outcome"] - first["outcome"]).sem()
    assert contrast(trial.everyone, trial.event).difference.se[0] == pytest.approx(paired)


def test_intervals_include_the_cost_of_fitting_the_scores():
    """The jackknife, which refits the model without each day, is the oracle."""
    frame = cases(assignment="day", days=60, levels=2)

    def estimate(rows):
        """The preventable share in each community, the effect on the risky, and the share prevented."""
        trial = as_trial(rows)
        x, theta, flag = trial.design.x, trial.outcome_probit.theta, trial.flag
        safe, not_risky = ndtr(theta[:2, None] - x @ theta[2:])
        preventable, community = not_risky - safe, trial.protected[0].labels.codes

        def change(weights):
            return np.diff([np.average(flag[arm], weights=weights[arm]) for arm in trial.sides])[0]

        by_community = [preventable[community == code].mean() for code in (0, 1)]
        return [*by_community, -change(1 - not_risky), preventable.mean() * change(preventable)]

    trial = as_trial(frame, cluster="day")
    found = stratum_effects(principal_scores(trial))
    keys = [Key("share", trial.protected[0], stratum=1), Key("ace_risky", trial.everyone, stratum=2)]
    listed = [found[key] for key in (*keys, Key("prevented", trial.everyone))]
    value, se = np.hstack([[each.value, each.se] for each in listed]) / [1, 1, 1, len(frame)]
    left_out = np.array([estimate(frame[frame["day"] != day]) for day in range(1, 61)])
    assert value == pytest.approx(estimate(frame))
    assert se == pytest.approx(np.sqrt(59) * left_out.std(axis=0), rel=0.06)


@pytest.mark.parametrize(("link", "cdf"), [("probit", ndtr), ("logit", expit)])
def test_ordered_thresholds_are_the_constrained_maximum(link, cdf):
    rng = np.random.default_rng(0)
    x, decision = rng.normal(size=(800, 2)), rng.integers(4, size=800)
    event = x @ [0.5, -0.3] + rng.normal(size=800) > np.array([0.3, -0.1, 0.8, 0.5])[decision]

    def loss(point):
        return -np.log(cdf((1 - 2 * event) * (np.cumsum(point[:4])[decision] - x @ point[4:]))).sum()

    limits = [(None, None), *[(0, None)] * 3, *[(None, None)] * 2]
    best = minimize(loss, np.zeros(6), bounds=limits, tol=1e-13).x
    theta = fit_outcome(x, event, decision, 4, link).theta
    assert theta == pytest.approx(np.r_[np.cumsum(best[:4]), best[4:]], abs=1e-4)
    assert (np.diff(theta[:4]) == 0).tolist() == [True, False, True]


def test_the_joint_likelihood_and_its_derivatives():
    sign, rho, at = np.array([1.0, -1.0]), 0.6, np.array([[-0.4, 0.3], [0.9, 1.7], [0.2, -0.5]])
    likelihood = partial(joint_log_likelihood, sign, rho)
    value, first, second = likelihood(*at)
    normal = multivariate_normal(cov=[[1, rho], [rho, 1]])
    expected = [normal.cdf([0.9, 0.2], lower_limit=[-0.4, -9]), normal.cdf([1.7, 9], lower_limit=[0.3, -0.5])]
    assert np.exp(value) == pytest.approx(expected, abs=1e-8)
    for j, step in enumerate(1e-5 * np.eye(3)[:, :, None]):
        above, below = likelihood(*(at + step)), likelihood(*(at - step))
        assert first[j] == pytest.approx((above[0] - below[0]) / 2e-5, rel=1e-6)
        for other in range(j + 1):
            assert second[j][other] == pytest.approx((above[1][other] - below[1][other]) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("sides", [(-1,), (1,), ()])
def test_a_missing_edge_is_one_at_infinity(sides):
    sign, at = np.array([1.0, -1.0]), np.array([[-0.4, 0.3], [0.9, 1.7], [0.2, -0.5]])
    kept = [*((side + 1) // 2 for side in sides), 2]
    far = np.array([[-37.0, -37], [37, 37], [0, 0]])
    far[kept] = at[kept]
    value, first, second = joint_log_likelihood(sign, 0.6, *at[kept], sides=sides)
    whole = joint_log_likelihood(sign, 0.6, *far)
    assert value == pytest.approx(whole[0])
    for j, own in enumerate(kept):
        assert first[j] == pytest.approx(whole[1][own])
        assert np.array(second[j]) == pytest.approx(np.array([whole[2][own][k] for k in kept[: j + 1]]))


def test_a_decision_that_was_never_made_has_no_chance():
    x, decision = np.zeros((10, 0)), np.array([1] * 7 + [3] * 3)
    model = DecisionModel.fit(np.zeros((11, 0)), np.r_[decision, 4], among=np.arange(11) < 10)
    assert model.probabilities(x)[:, 0] == pytest.approx([0, 0.7, 0, 0.3, 0], abs=1e-3)


def test_bounds_follow_their_formula():
    frame = cases(cases=5000)
    trial = as_trial(frame)
    found = bound(trial, trial.everyone)
    spared, clear = (
        hit.groupby(frame["shown"]).mean()
        for hit in (frame.eval("decision + outcome == 0"), frame.eval("outcome == 0"))
    )
    safe = found.effects[0]
    assert np.r_[safe.least, safe.most] == pytest.approx(
        (spared[1] - spared[0]) / np.r_[clear.min(), spared.max()]
    )
    assert safe.lower < safe.least < safe.most < safe.upper
    assert found.effects[1].most[0] == pytest.approx(1)


@pytest.mark.parametrize("affected", [True, False])
def test_bounds_hold_whatever_the_unknown_outcomes_were(affected):
    frame, rng = cases(prevention=1.5 * affected), np.random.default_rng(0)
    hidden = rng.random(len(frame)) < 0.05
    trial = as_trial(frame.assign(outcome=frame["outcome"].mask(hidden, UNKNOWN)), affected=affected)
    wide = bound(trial, trial.everyone)
    changes = []
    for filling in (0, 1, frame["shown"], 1 - frame["shown"], frame["outcome"]):
        filled = as_trial(frame.assign(outcome=frame["outcome"].mask(hidden, filling)), affected=affected)
        narrow = bound(filled, filled.everyone)
        changes.append(narrow.events.difference.value[0])
        for outer, inner in zip(wide.effects, narrow.effects, strict=True):
            assert outer.least[0] - 1e-12 <= inner.least[0] <= inner.most[0] <= outer.most[0] + 1e-12
    events = wide.events.difference
    assert (events.least[0], events.most[0]) == pytest.approx((min(changes), max(changes)))


def test_the_largest_gap_among_equal_groups_can_be_zero():
    frame = cases(cases=4000).assign(sign=np.arange(4000) % 6)
    trial = as_trial(frame, protected=["sign"], affected=False)
    strata = principal_scores(trial)
    found = pairwise_gaps(strata, trial.protected[0], 0, trial.decision)
    safe = frame.query("outcome == 0 and shown == 1")
    spans = [np.ptp((safe["decision"] >= d).groupby(safe["sign"]).mean()) for d in (1, 2)]
    assert found.largest(1).value[0] == pytest.approx(spans[0])
    assert found.largest(1).lower[0] == 0
    assert found.change().value == pytest.approx(found.largest(1).value - found.largest(0).value)
    assert found.change().sign[0] == 0
    widest = pairwise_gaps(strata, trial.protected[0], 0, trial.decision, every_cutoff=True)
    assert widest.largest(1).value[0] == pytest.approx(max(spans))


def test_the_best_decision_follows_the_costs():
    trial = as_trial(cases())
    strata = principal_scores(trial)
    probabilities = forecast(strata, trial.folds(np.random.default_rng(0)))
    # The slides' rule: the likeliest stratum, among those that some decision suits.
    assert (best_decisions(strata, probabilities, Costs(1, 0)) == probabilities[:3].argmax(axis=0)).all()
    assert best_decisions(strata, probabilities, Costs(0, 0)).min() == 2
    assert (
        best_decisions(strata, probabilities, Costs(1, 5)).mean()
        > best_decisions(strata, probabilities, Costs(1, 0)).mean()
    )


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        ("(age > 6) * (town == 'b') - 0.4", {"age > 6 and town is b", "town is b and age > 6"}),
        ("(age <= 2) - 0.5", {"age ≤ 2"}),
        (
            "((age <= 2) | (town == 'b')) - 0.5",
            {"age ≤ 2, or where town is b", "town is b, or where age ≤ 2"},
        ),
        ("age + 1", {""}),
    ],
)
def test_the_shallow_rule_finds_where_the_gain_is_positive(gain, words):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": 1.0 * rng.integers(10, size=900), "town": pd.Categorical(["a", "a", "b"] * 300)}
    )
    coded, gains = design(900, frame, {}), frame.eval(gain, engine="python").to_numpy(float)
    rule = Splits(coded.x, [0, 1]).grow(gains, np.arange(900))
    assert (rule.picks(coded.x) == (gains > 0)).all()
    assert rule.words(coded) in words


def test_the_design_drops_repeats_and_codes_missing_values():
    sex = np.array([0, 1, 1, 0, 1, 1, 1, 0])
    frame = pd.DataFrame(
        {"male": 1.0 * sex, "one": 0.1, "none": np.nan, "age": [1, 2, np.nan, 4, 9, 6, 3, 5]}
    )
    coded = design(8, frame, {"sex": Labels.of(np.array(["f", "m"])[sex])})
    assert list(map(str, coded.covariates)) == ["sex is f", "age", "age is missing"]
    assert coded.x[2, 1] == pytest.approx(0)


def test_balance_finds_a_covariate_that_steered_the_assignment():
    frame = cases()
    assert balance(as_trial(frame))[1].min() > 0.05
    steered = balance(as_trial(frame.assign(x2=frame["x2"] + 0.3 * frame["shown"])))
    assert (steered[1] < 0.05).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("unit", ["case", "day"])
def test_the_spillover_test_has_its_level_and_finds_spillover(unit):
    def p(seed, strength):
        frame = cases(seed, cases=600, days=100, assignment=unit, spillover=strength)
        trial = as_trial(frame, cluster="day" if unit == "day" else None)
        return spillover(trial, frame["day"].to_numpy()[trial.position], 199, np.random.default_rng(seed)).p

    null = np.array([p(seed, 0) for seed in range(60)])
    assert 0.4 < null.mean() < 0.6
    assert (null <= 0.05).sum() <= 7
    assert p(0, 2) <= 0.01


def test_spillover_is_not_tested_when_makers_keep_their_arm():
    frame = cases(assignment="maker")
    with pytest.raises(CannotCompute, match="differ from"):
        spillover(as_trial(frame, cluster="maker"), frame["day"].to_numpy(), 199, np.random.default_rng(0))


def test_a_share_that_rests_on_a_few_heavy_cases_has_few_degrees_of_freedom():
    trial = as_trial(cases(cases=200))
    heavy = np.where(np.arange(200) < 4, 1, 1e-3)
    weighted, plain = (
        share(trial.everyone, np.arange(200) % 2 == 0, trial.everyone.weigh(w)) for w in (heavy, trial.shown)
    )
    assert plain.dof[0] == np.inf
    assert weighted.dof[0] == pytest.approx(4, abs=0.01)
    # Wilson's lower end for a share of one half is (1 - t / √(n + t²)) / 2, and t is 2.776 at 4 degrees.
    assert weighted.interval().lower[0] == pytest.approx(
        (1 - 2.776 / np.sqrt(weighted.size[0] + 2.776**2)) / 2, abs=1e-3
    )


def test_singular_information_is_a_stated_reason():
    flat = LikelihoodTerm(np.arange(3), np.ones((1, 3)), np.array([[0]]), lambda x: (x, [x + 1], [[0 * x]]))
    with pytest.raises(CannotCompute, match="could not be fitted"):
        maximise([flat], np.zeros(1), ridge=0.0)


def test_a_fit_that_starts_from_other_folds_learns_nothing_from_its_own():
    trial = as_trial(cases())
    x, everyone, fold = trial.design.x, np.ones(len(trial), bool), trial.folds(np.random.default_rng(0))
    found, flipped = (
        out_of_fold(x, y, everyone, fold, everyone) for y in (trial.event, trial.event ^ (fold == 3))
    )
    assert flipped[fold == 3] == pytest.approx(found[fold == 3], abs=1e-7)
    assert np.abs(flipped - found)[fold != 3].max() > 0.1


@pytest.mark.parametrize("cluster", [None, "day"])
def test_shares_by_category_are_the_weighted_means_that_they_stand_for(cluster):
    trial = as_trial(cases(), cluster=cluster, maker="maker")
    weight, makers = principal_scores(trial).weights[1], trial.makers
    (both,) = shares(
        makers, trial.decision, np.array([[False, True, True]]), makers.weigh(weight, in_arms=True)
    )
    without, shown = means(
        makers, [1.0 * trial.flag] * 2, [makers.weigh(weight * arm) for arm in trial.sides]
    )
    for name in ("value", "variance", "dof"):
        assert getattr(Arms(*both).estimate, name) == pytest.approx(getattr(shown - without, name), rel=1e-9)


def test_an_arm_with_one_decision_loses_all_of_the_others():
    frame = cases(levels=2).eval("decision = decision * (1 - shown)")
    trial = as_trial(frame)
    estimates = fit_at_each_rho(trial, [0.3])[1]
    size, effect = (
        np.array([estimates[Key(name, trial.everyone, d, r, rho=0.3)].value[0] for r in trial.strata])
        for name, d in (("share", None), ("effect", 1))
    )
    assert size @ effect == pytest.approx(-frame.query("shown == 0")["decision"].mean(), abs=0.02)
