"""The first page must claim no more than the trial shows, also where the model is wrong."""

import numpy as np
import pandas as pd
import pytest

from tests.plugins.estimators.test_trial_sections import answers, cases, rows, run, said

HELP, FAIRER, WHO = "Did it help?", "Did it make decisions fairer?", "Who should see it?"


def counted(*arms):
    """For each arm, how many cases had each (decision, outcome): 00, 01, 10 and 11."""
    cells = [(z, *divmod(cell, 2)) for z in (0, 1) for cell in range(4)]
    frame = pd.DataFrame(np.repeat(cells, np.ravel(arms), axis=0), columns=["shown", "decision", "outcome"])
    return frame.assign(recommendation=frame.index % 2, community=frame.index % 3, x1=frame.index % 5)


def first_page(result):
    return {f.question: f.text for s in result.results.sections for f in s.findings if f.question}


@pytest.mark.parametrize(
    ("estimator", "question", "frame", "claim"),
    [
        # Five points more are safe and released, so z = 2.3: past 2.24 for two tests, short of 2.64 for six.
        ("bounds", HELP, counted((400, 200, 300, 100), (452, 160, 248, 140)), "It helped safe"),
        ("optimal_provision", WHO, counted((400, 200, 300, 100), (440, 160, 300, 100)), "Show it for every"),
    ],
)
def test_a_marginal_result_is_no_claim_among_several_outcomes(estimator, question, frame, claim):
    assert answers(run(frame, estimator=estimator))[question].startswith(claim)
    three = run(frame.eval("b = outcome\nc = outcome"), outcome=["outcome", "b", "c"], estimator=estimator)
    assert "allowing for the number of comparisons" in answers(three)[question]
    assert not answers(three)[question].startswith(claim)


def test_caution_does_not_turn_a_trade_off_into_good_news():
    # Events rise by 4.4 points, z = 2.1: clear alone, but not as one of two tests.
    result = run(counted((400, 200, 300, 100), (500, 264, 156, 80)), estimator="bounds")
    assert answers(result)[HELP].startswith(
        "A trade: safe cases were decided better, and those at risk perhaps worse"
    )


def test_a_tool_that_knows_more_than_the_covariates_is_not_called_harmful():
    rng, n = np.random.default_rng(0), 3000
    x, private, luck, whim = rng.standard_normal((4, n))
    stratum = np.digitize(0.4 * x + private + 0.4 * luck, [0.6, 2])
    unaided, aided = 0.3 * x + whim > 0.6, 0.3 * x + 1.5 * private + 0.5 * whim > 0.5
    frame = pd.DataFrame({"shown": np.arange(n) % 2, "x1": x, "recommendation": 1 * (private > 0.3)})
    frame["decision"] = 1 * np.where(frame["shown"], aided, unaided)
    frame["outcome"], frame["community"] = 1 * (stratum > frame["decision"]), rng.choice(["A", "B"], n)
    result = run(
        frame, estimator=["principal_score", "principal_fairness", "optimal_decision", "optimal_provision"]
    )
    gain = rows(result, "estimand == 'always_minus_never'").iloc[0]
    assert 0 < gain["lower"] < (aided == stratum).mean() - (unaided == stratum).mean() < gain["upper"]
    assert answers(result)[WHO].startswith("Show it for every case")
    assert answers(result)[FAIRER].startswith("The trial cannot say. The model of the outcome does not fit")
    assert said(result).count("go by the bounds") == 2


def test_without_covariates_there_is_no_answer_on_fairness_among_equals():
    result = run(cases(cases=3000), covariates=[], estimator="principal_fairness")
    assert answers(result)[FAIRER].startswith("The trial cannot say. Without covariates")


def test_makers_assigned_whole_stay_the_cluster_when_a_smaller_one_is_declared():
    frame = cases(assignment="maker", cluster_share=0.2)
    frame["file"], frame["court"] = frame.index // 2, frame["maker"].cat.codes // 2
    by_maker, by_file, by_court, court_alone = (
        rows(run(frame, estimator="itt", **roles), "decision == 0")["se"].item()
        for roles in (
            {"cluster": "maker"},
            {"cluster": "file", "maker": "maker"},
            {"cluster": "court", "maker": "maker"},
            {"cluster": "court"},
        )
    )
    assert by_file == pytest.approx(by_maker)
    assert by_court == pytest.approx(court_alone) != by_maker


def test_a_recommendation_on_the_decisions_scale_is_cut_where_the_decision_is():
    frame = cases(prevention=0).eval("recommendation = decision")
    result = run(frame, outcome_affected=False, flagged="2", estimator="systems")
    assert "in 100.0% of cases when it was not shown and 100.0% when it was" in said(result)


def test_the_best_rule_for_a_fixed_outcome_does_as_well_as_the_recommendation():
    frame = cases(cases=4000, prevention=0, levels=2, prevalence=0.4)
    result = run(frame, outcome_affected=False, covariates=[], estimator="optimal_decision")
    utility = rows(result, "estimand == 'rule_utility'")["estimate"].item()
    assert utility == pytest.approx((frame["recommendation"] == frame["outcome"]).mean(), abs=0.01)


def test_only_a_failed_check_of_the_trial_reaches_the_first_page():
    frame, settings = cases(cases=3000), {"estimator": "diagnostics", "maker": "maker", "day": "day"}
    assert not {"Did the trial pass its checks?", "What speaks against the assumptions?"} & {
        *first_page(run(frame, **settings))
    }
    faults = {
        "differed before any decision": frame.eval("x2 = x2 + 0.3 * shown"),
        "shown it more often": frame.query("shown == 1 or maker != 'J-01' or x4 > 1"),
        "moved decisions on the next": cases(cases=3000, spillover=2),
    }
    for words, faulty in faults.items():
        assert words in first_page(run(faulty, **settings))["Did the trial pass its checks?"]
