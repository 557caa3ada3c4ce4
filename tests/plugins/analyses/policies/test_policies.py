import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import auditkit
from auditkit import Analysis, Labels, RocCurve
from auditkit.simulation import World, simulate
from auditkit_plugins.analyses.policies.combination import fit_combinations
from auditkit_plugins.analyses.policies.evaluation import Evaluation
from auditkit_plugins.analyses.policies.gains import gain_of_ranking, gain_of_rule
from auditkit_plugins.analyses.policies.information import information
from auditkit_plugins.analyses.policies.sample import PolicyCases

ROLES = {"maker": "maker", "decision": "decision", "outcome": "outcome", "score": "score"}
MIXED = World(makers=20, cases=600, prevalence=0.25, auc=0.8, skill_spread=0.4, threshold_spread=0.4)


def audit(frame, **settings):
    """The audit, and the held-out rows of the frame."""
    held = []

    def peek(context, options):
        held.extend(context.cases.row[context.shared("handover").rows] - context.cases.row.min())
        return []

    spy = Analysis(name="spy", description="Finds the held-out rows.", run=peek, needs=("handover",))
    settings = ROLES | {"outcome_affected": False, "criterion": ["matched_workload"]} | settings
    return auditkit.audit(frame, analysis=["policies", "spy"], plugins=[spy], **settings), held


def policies(frame, **settings):
    return audit(frame, **settings)[0].table("policies").set_index("policy")


def sample(world, seed=0, **draws):
    return PolicyCases.of(simulate(world, seed, **draws).evidence())


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_published_rule_gives_the_published_counts(direction):
    frame, sign = simulate(MIXED).cases, 1 if direction == "higher" else -1
    frame = frame.assign(score=sign * frame["score"], level=np.where(np.arange(len(frame)) % 3, "a", "b"))
    result, held = audit(frame, score_direction=direction, within="level")
    rows = frame.iloc[held].merge(
        result.table("combined_rule").drop(columns="outcome"), on=["maker", "level"]
    )
    action, threshold = (
        np.where(rows["decision"], rows[f"{name}_flagged"], rows[f"{name}_passed"])
        for name in ("if", "threshold_if")
    )
    flagged = (action == "Always flag") | (sign * rows["score"] >= sign * threshold)
    table = result.table("policies").set_index("policy")
    assert table.index.tolist() == ["humans", "handover", "machine", "combined"]
    assert table["recommended"].tolist() == [False, False, False, True]
    assert table.loc["combined", "tp"] == (flagged & (rows["outcome"] == 1)).sum()
    assert table.loc["combined", "fp"] == (flagged & (rows["outcome"] == 0)).sum()
    assert table.loc["combined", "fpr"] == pytest.approx(table.loc["humans", "fpr"], abs=0.03)


@pytest.mark.parametrize("machine", [{}, {"score": (), "features": "x*", "scorer": "logistic", "folds": 2}])
def test_no_held_out_outcome_reaches_a_rule(machine):
    frame = simulate(MIXED.model_copy(update={"features": 3})).cases
    frame["case"] = np.arange(len(frame))
    first, held = audit(frame, case="case", **machine)
    frame.loc[held[::25], "outcome"] = 1 - frame.loc[held[::25], "outcome"]
    second, _ = audit(frame, case="case", **machine)
    pd.testing.assert_frame_equal(first.table("combined_rule"), second.table("combined_rule"))
    before, after = (result.table("policies") for result in (first, second))
    np.testing.assert_allclose(before["tp"] + before["fp"], after["tp"] + after["fp"])
    assert (before["tp"] != after["tp"]).any()


def test_nothing_is_recommended_when_nothing_can_win():
    world = World(makers=10, cases=300, prevalence=0.2, threshold_spread=0, shared_noise=1)
    assert all(policies(simulate(world, seed).cases).loc["humans", "recommended"] for seed in range(5))


def test_ranking_and_thresholds_each_get_their_own_credit():
    def gains(**traits):
        frame = simulate(World(makers=30, cases=1500, prevalence=0.3, auc=0.85, **traits)).cases
        return audit(frame)[0].table("policy_gains").set_index("policy").loc["machine"]

    # These makers rank exactly as the machine does, and differ only in where they cut.
    uneven = gains(shared_noise=1, threshold_spread=0.7)
    assert abs(uneven["ranking"]) < 0.01 < 0.03 < uneven["thresholds_lower"]
    poor = gains(skill=0.5, threshold_spread=0)
    assert abs(poor["thresholds"]) < 0.01 < 0.1 < poor["ranking_lower"]


def test_unknown_outcomes_count_against_a_change():
    frame = simulate(MIXED).cases
    whole, draw = policies(frame), np.random.default_rng(0).random(len(frame))
    for missing, winner in ((0.005, "combined"), (0.3, "humans")):
        table = policies(frame.assign(outcome=frame["outcome"].astype("Int8").mask(draw < missing)))
        assert table["recommended"].idxmax() == winner
        assert table["tpr"].isna().all()
        # Unknown outcomes change who is handed over, so the two handovers are different policies.
        assert whole["gain"].between(table["gain_lower"], table["gain_upper"])[["machine", "combined"]].all()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"outcome_affected": True}, "No flagged"),
        ({"set": {"handover": {"split": "cell"}}}, "as the paper does"),
    ],
)
def test_it_says_why_it_cannot_compare(settings, reason):
    results = audit(simulate(MIXED).cases, **settings)[0].results
    assert "policies" not in results.exported()
    assert any(reason in section.reason for section in results.sections if section.component == "policies")


def test_a_large_audit_is_sampled():
    table = policies(simulate(MIXED).cases, set={"policies": {"most_cases": 2000}})
    assert (table["n"] == 2000).all()


def test_the_model_learns_each_makers_skill_and_threshold():
    skill = np.tile([0.0, 1.4], 10)
    world = MIXED.model_copy(update={"cases": 1500, "shared_noise": 0})
    model = fit_combinations(sample(world, skill=skill))[0]
    weight = model.by_maker[1] - model.by_maker[0]
    assert weight[skill > 0].min() > weight[skill == 0].max() + 1
    # Too few cases each to show skill: a flag from someone who seldom flags still says more.
    simulated = simulate(
        World(makers=1500, cases=30, prevalence=0.3, auc=0.8, threshold_spread=0.7, shared_noise=0)
    )
    model = fit_combinations(PolicyCases.of(simulated.evidence()))[0]
    assert np.corrcoef(model.by_maker[1], simulated.makers["flag_rate"])[0, 1] < -0.7


def test_the_model_follows_a_curve_that_is_not_linear():
    cases, rng = sample(World(makers=4, cases=15_000, flag_rate=0.5)), np.random.default_rng(0)
    score = rng.random(len(cases))
    truth = expit(np.where(cases.flag, 3 * score - 1, 8 * np.maximum(score - 0.6, 0) - 2))
    cases = PolicyCases(
        score, cases.flag, 1 * (rng.random(len(cases)) < truth), cases.maker, cases.level, None
    )
    assert np.abs(expit(fit_combinations(cases)[0].risk(cases)) - truth).mean() < 0.015


@pytest.mark.parametrize("levels", [0, 6])
def test_a_gain_is_the_roc_curve_at_the_makers_fpr(levels):
    cases = sample(World(makers=5, prevalence=0.3, skill=0.6, score_levels=levels))
    fpr, tpr = (cases.flag[cases.outcome == outcome].mean() for outcome in (0, 1))
    expected = RocCurve.from_scores(cases.score, cases.outcome).tpr_at(fpr) - tpr
    assert gain_of_ranking(cases.score, cases).value == pytest.approx(expected)
    # Flagging everyone, thinned at random to the makers' FPR, is guessing.
    assert gain_of_rule(np.ones(len(cases)), cases).value == pytest.approx(fpr - tpr)
    assert gain_of_rule(np.zeros(len(cases)), cases).value == pytest.approx(fpr - tpr)


@pytest.mark.parametrize("rows", [1, 4])
def test_the_gains_interval_covers_no_gain_when_the_two_are_equal(rows):
    everyone = sample(
        World(makers=400, cases=1000, prevalence=0.3, threshold_spread=0, rows_per_patient=rows)
    )
    parts = (everyone[start : start + 1000] for start in range(0, len(everyone), 1000))
    gains = [gain_of_ranking(part.score, part) for part in parts]
    # 95%, give or take two and a half standard errors.
    assert 0.923 <= np.mean([abs(gain.value) <= gain.margin(0.025) for gain in gains]) <= 0.977


@pytest.mark.parametrize("rows", [1, 3])
def test_noise_added_to_the_score_is_no_information(rows):
    # Makers differ in threshold and in a case mix that the score misses, and decide from the score alone.
    rng, cases = np.random.default_rng(0), sample(World(makers=300, cases=600, rows_per_patient=rows))
    maker = cases.maker.codes
    score, noise, luck = np.repeat(rng.standard_normal((3, len(cases) // rows)), rows, axis=1)
    mix = rng.normal(0, 0.5, 300)[maker]
    flag, outcome = score + 0.5 * noise + mix > 0.7, 1 * (score + mix + luck > 1)
    overall, each = information(PolicyCases(score, flag, outcome, cases.maker, cases.level, cases.unit))
    assert overall.lift.lower[0] < 0 < overall.lift.upper[0]
    assert np.mean(each.p <= 0.05) <= 0.07


def test_a_maker_can_lose_to_the_machine_and_still_add_information():
    frame = simulate(World(makers=10, cases=3000, prevalence=0.3, auc=0.85, skill=0.7, shared_noise=0)).cases
    result, _ = audit(frame)
    assert (result.makers["verdict"] == "machine_better").all()
    assert result.table("maker_information")["adds_information"].all()


@pytest.mark.parametrize(
    ("name", "settings", "wins"),
    [("ecg", {"cluster": "exam", "within": "finding"}, True), ("forecasters", {"case": "case"}, False)],
)
def test_public_data(shared, name, settings, wins):
    table = policies(pd.read_csv(shared / "data" / f"{name}.csv"), **settings)
    assert table["recommended"].idxmax() == ("combined" if wins else "humans")


def test_small_bins_and_a_sharp_score_make_no_information():
    # Twenty levels leave few cases in a bin. Case mix and threshold differ, and the decisions know nothing.
    rng, rejected = np.random.default_rng(0), []
    for _ in range(20):
        maker, level, score = (
            rng.integers(50, size=20_000),
            rng.integers(20, size=20_000),
            rng.normal(size=20_000),
        )
        outcome = 1 * (rng.random(20_000) < expit(6 * score - 1 + rng.normal(size=50)[maker]))
        flag = score + 0.2 * rng.normal(size=20_000) > rng.normal(0.5, 0.6, 50)[maker]
        p = information(PolicyCases(score, flag, outcome, Labels.of(maker), Labels.of(level), None))[1].p
        rejected.extend(p[~np.isnan(p)] <= 0.05)
    assert len(rejected) > 500 and np.mean(rejected) <= 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_a_recommended_handover_states_the_thresholds_that_were_tried(sign, monkeypatch):
    monkeypatch.setattr(Evaluation, "winner", lambda self, level: "handover")
    frame = simulate(MIXED.model_copy(update={"skill": 0.5, "score_levels": 12})).cases
    frame["score"] *= sign
    result, held = audit(frame, score_direction="higher" if sign > 0 else "lower")
    rows = frame.iloc[held].merge(result.table("handover_rule").drop(columns="outcome"), how="left")
    beyond = sign * (rows["score"] - rows["threshold"])
    chance = np.select([beyond > 0, beyond == 0, beyond < 0], [1, rows["tie_share"], 0], rows["decision"])
    table = result.table("policies").set_index("policy")
    assert 0 < rows["tie_share"].min() < 1
    assert table.loc["handover", "tp"] == pytest.approx(chance[rows["outcome"] == 1].sum())


@pytest.mark.parametrize(
    ("settings", "fits"),
    [({}, 5 + 5 + 1), ({"preset": "paper", "criterion": ["bayes"]}, 5 + 1)],
    ids=[
        "the audit's folds, the kept cases' folds, the held-out cases",
        "the audit's folds, the paper's fit",
    ],
)
def test_the_machine_is_fitted_no_more_often_than_it_must_be(settings, fits):
    calls = []

    def first_feature(task, options):
        calls.append(len(task.train))
        return task.test["x1"].to_numpy()

    scorer = auditkit.Scorer(name="counted", description="Counts its fits.", score=first_feature)
    frame = simulate(MIXED.model_copy(update={"features": 1, "makers": 3})).cases
    roles = ROLES | {"score": (), "features": "x1", "outcome_affected": False, "scorer": "counted"}
    auditkit.audit(frame, **roles, **settings, plugins=[scorer], analysis=["policies"], jobs=1)
    assert len(calls) == fits
