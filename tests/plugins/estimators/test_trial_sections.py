"""Whole runs on simulated trials: the answers, the exported rows, and data that is hard to use."""

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import InputError
from auditkit.results.formatting import Formatter
from auditkit.simulation import TrialWorld, simulate_trial

ROLES = {"treatment": "shown", "decision": "decision", "outcome": "outcome", "covariates": "x*"}
FOUR = (
    "Did the tool change decisions?",
    "Did it help?",
    "Did it make decisions fairer?",
    "Who should see it?",
)
ANSWERING = ["decisions", "bounds", "principal_fairness", "optimal_provision"]
MODELS = ["principal_score", "sensitivity"]


def cases(seed=0, **world):
    return simulate_trial(TrialWorld(**{"cases": 1500} | world), seed).cases


def run(frame, **settings):
    return auditkit.audit(
        frame, **ROLES | {"protected": "community", "recommendation": "recommendation"} | settings
    )


def said(result, component=None):
    sections = [s for s in result.results.sections if component in (None, s.component)]
    return " ".join(Formatter().sentence(f.text, f.values) for s in sections for f in s.findings)


def answers(result):
    findings = (finding for section in result.results.sections for finding in section.findings)
    return {f.question: Formatter().sentence(f.text, f.values) for f in findings if f.question in FOUR}


def reasons(result):
    return {section.component: section.reason for section in result.results.sections if section.reason}


def rows(result, query):
    return result.table("estimates").query(f"subgroup == 'all' and maker.isna() and {query}")


@pytest.fixture(scope="module")
def helpful():
    frame = cases(cases=6000)
    frame["court"] = np.where(frame["maker"] == "J-01", "small", "large")
    return frame, run(frame, maker="maker", group="court", day="day")


def test_a_helpful_tool_gets_four_plain_answers(helpful):
    assert [
        (question, answer.split()[0].strip(".,")) for question, answer in answers(helpful[1]).items()
    ] == [
        ("Did the tool change decisions?", "Yes"),
        ("Did it help?", "Yes"),
        ("Did it make decisions fairer?", "Yes"),
        ("Who should see it?", "Show"),
    ]
    assert reasons(helpful[1]) == {}


def test_a_harmful_tool_and_an_idle_one_are_called_so():
    harmful = list(answers(run(cases(cases=4000).eval("shown = 1 - shown"), estimator=ANSWERING)).values())
    assert harmful[1].startswith("No,")
    assert harmful[2].startswith("No, a gap widened")
    assert harmful[3].startswith(("Show it for no case", "Show it where"))
    idle = list(answers(run(cases(uptake=0), estimator=ANSWERING)).values())
    assert [answer[:11] for answer in idle] == ["Not clearly"] * 3 + ["The trial c"]


def test_estimates_have_the_fixed_columns_and_one_row_for_each_key(helpful):
    frame, result = helpful
    estimates = result.table("estimates")
    keys = [
        "outcome",
        "estimator",
        "estimand",
        "subgroup",
        "maker",
        "decision",
        "stratum",
        "arm",
        "rho",
        "loss_ratio",
    ]
    assert list(estimates)[:16] == [*keys, "estimate", "se", "bound_lower", "bound_upper", "lower", "upper"]
    assert not estimates.duplicated(keys).any()
    assert not (estimates["lower"] > estimates["estimate"] + 1e-12).any()
    assert not (estimates["upper"] < estimates["estimate"] - 1e-12).any()
    own = frame.query("maker == 'J-01'").groupby("shown")["outcome"].mean()
    for whose in ("maker == 'J-01'", "subgroup == 'court: small'"):
        assert estimates.query(f"estimand == 'outcome' and {whose}")["estimate"].item() == pytest.approx(
            own[1] - own[0]
        )
    assert set(estimates.query("maker.notna()")["estimator"]) == {
        "itt",
        "bounds",
        "principal_score",
        "systems",
    }


def test_the_public_edition_keeps_the_answers_and_tells_of_no_single_maker(helpful):
    public = run(helpful[0], maker="maker", group="court", edition="public", estimator=["itt", "bounds"])
    estimates = public.table("estimates")
    assert set(estimates["subgroup"]) == {"all", "community: A", "community: B"}
    assert estimates["maker"].isna().all()
    assert list(answers(public)) == ["Did it help?"]


def test_neither_row_order_nor_a_second_thread_changes_anything():
    frame = cases(cases=600)
    alone, beside = (
        run(frame, day="day", jobs=1),
        run(frame.sample(frac=1, random_state=0), day="day", jobs=2),
    )
    assert [s.component for s in alone.results.sections] == [s.component for s in beside.results.sections]
    pd.testing.assert_frame_equal(alone.table("estimates"), beside.table("estimates"), check_exact=True)


def test_an_empty_arm_is_refused_or_is_a_stated_reason():
    frame = cases()
    with pytest.raises(InputError, match="one arm"):
        run(frame.query("shown == 1"))
    frame["later"] = frame["outcome"].where(frame["shown"] == 1)
    result = run(frame, outcome=["outcome", "later"], missing_outcomes="drop", estimator=["itt", "systems"])
    stated = [(s.outcome, "one arm is empty" in s.reason) for s in result.results.sections if s.reason]
    assert stated == [("later", True)] * 2


@pytest.mark.parametrize("unit", ["maker", "day"])
def test_assignment_by_cluster_is_respected_even_when_it_is_not_declared(unit):
    frame = cases(assignment=unit, days=30, cluster_share=0.2)
    declared, found, unknown = (
        rows(run(frame, estimator="itt", **roles), "decision == 0")["se"].item()
        for roles in ({"cluster": unit}, {unit: unit}, {})
    )
    assert found == pytest.approx(declared)
    assert found > 1.5 * unknown


def test_one_cluster_in_an_arm_is_a_stated_reason():
    found = reasons(run(cases(makers=3, assignment="maker"), cluster="maker", estimator="itt"))
    assert "single case or cluster" in found["itt"]


def test_an_unused_level_gives_the_results_of_the_used_ones_under_their_own_numbers():
    frame = cases(levels=2)
    plain = rows(run(frame, estimator=MODELS), "estimand == 'effect'")
    spaced = run(
        frame.eval("decision = 2 * decision"), decision_order="0,1,2", estimator=[*MODELS, "decisions"]
    )
    found = rows(spaced, "estimand == 'effect'")
    assert found["estimate"].tolist() == pytest.approx(plain["estimate"].tolist())
    assert (set(found["decision"]), set(found["stratum"])) == ({0, 2}, {0, 2, 3})
    assert "Nobody used the decision 1" in said(spaced)


def test_a_level_used_in_one_arm_only_is_still_estimated():
    frame = cases(cases=4000)
    frame["decision"] = frame["decision"].mask((frame["shown"] == 1) & (frame["decision"] == 2), 1)
    found = rows(
        run(frame, estimator=MODELS),
        "estimand == 'effect' and decision == 2 and stratum == 0 and not rho > 0",
    )
    by_weighting = found.query("estimator == 'principal_score'")["estimate"].item()
    assert by_weighting < -0.1
    assert found.query("rho == 0")["estimate"].item() == pytest.approx(by_weighting, abs=0.02)


def test_collinear_covariates_change_nothing_and_missing_values_keep_their_cases():
    frame, chosen = cases(), ["principal_score", "diagnostics"]
    plain = run(frame, estimator=chosen).table("estimates")
    repeated = run(
        frame.assign(x5=frame["x1"] - frame["x2"], x6=3.0, x7=frame["community"]), estimator=chosen
    )
    assert repeated.table("estimates")["estimate"].tolist() == pytest.approx(plain["estimate"].tolist())
    assert "repeating other columns: x5; x6; x7 is B" in said(repeated)
    gappy = run(frame.assign(x4=frame["x4"].mask(frame["x3"] > 1)), estimator=chosen).table("estimates")
    assert gappy["fewest_cases"].tolist() == plain["fewest_cases"].tolist()
    assert gappy["estimate"][:4].tolist() == pytest.approx(plain["estimate"][:4].tolist(), abs=0.01)


def test_a_group_with_no_events_is_all_safe_and_its_other_strata_are_withheld():
    frame = cases()
    result = run(
        frame.assign(outcome=frame["outcome"] * (frame["community"] == "A")), estimator="principal_score"
    )
    group = result.table("estimates").query("subgroup == 'community: B'")
    safe = group.query("estimand == 'share' and stratum == 0")
    assert safe["estimate"].item() == pytest.approx(1, abs=1e-4)
    assert safe["lower"].isna().item()
    assert group.query("estimand == 'effect'").groupby("stratum")["estimate"].count().tolist() == [3, 0, 0, 0]
    assert "does not pin down the risk for community is B" in said(result)


def test_a_covariate_that_copies_the_decision_leaves_the_shares_wide_open():
    frame = cases()
    found = rows(run(frame.assign(x5=frame["decision"]), estimator="principal_score"), "estimand == 'share'")
    assert (found["upper"] - found["lower"]).min() > 0.9


def test_a_slight_reversal_ties_two_decisions_and_a_clear_one_is_refused():
    slight = run(cases(prevention=-0.1, levels=2), estimator="principal_score")
    assert rows(slight, "estimand == 'share' and stratum == 1")["estimate"].item() == 0
    assert rows(slight, "estimand == 'ace_preventable'")["estimate"].isna().item()
    assert "leaves the stratum between them empty" in said(slight)
    clear = run(cases(prevention=-1.5))
    assert "more common after a stricter decision" in reasons(clear)["principal_score"]
    assert reasons(clear)["optimal_provision"] == reasons(clear)["principal_score"]
    assert "cannot be fitted with ordered thresholds at ρ = −0.1, 0, 0.1" in said(clear)


def test_an_effect_that_bypasses_the_decision_empties_a_range():
    frame = cases()
    result = run(frame.assign(outcome=frame["outcome"] | (frame["shown"] & (frame["x4"] < 0.5))))
    assert rows(result, "estimator == 'bounds'")["lower"].isna().all()
    assert "refutes the assumptions" in said(result)
    assert "only this is known" in answers(result)["Did it help?"]
    assert all("rule out" in reasons(result)[name] for name in MODELS)


def test_unknown_outcomes_are_bounded_or_stated_and_dropped_only_on_request():
    frame = cases()
    gappy = frame.assign(outcome=frame["outcome"].mask(frame["x4"] > 1.5))
    result = run(gappy)
    effect, unknown = (
        rows(result, "estimand == 'outcome'"),
        gappy["outcome"].isna().groupby(frame["shown"]).mean(),
    )
    assert effect["estimate"].isna().item()
    assert (effect["bound_upper"] - effect["bound_lower"]).item() == pytest.approx(unknown.sum())
    assert all("--missing-outcomes drop" in reasons(result)[name] for name in [*MODELS, "systems"])
    assert reasons(run(gappy, missing_outcomes="drop", estimator=MODELS)) == {}


def test_systems_need_no_outcome_of_a_flagged_case():
    frame = cases(levels=2)
    hidden = frame.assign(outcome=frame["outcome"].mask(frame["decision"] == 1))
    seen, unseen = (
        rows(run(f, estimator="systems"), "estimand == 'simple_loss_diff'") for f in (frame, hidden)
    )
    assert unseen["estimate"].tolist() == pytest.approx(seen["estimate"].tolist())


def test_the_readable_rule_asks_about_a_protected_attribute_only_when_allowed():
    frame = cases(cases=3000, uptake=0, levels=2, prevention=0)
    copies = (frame["shown"] == 1) & (frame["community"] == "B")
    frame["decision"] = np.where(frame["shown"] == 1, frame["outcome"] == copies, frame["decision"]).astype(
        int
    )
    settings = {"outcome_affected": False, "estimator": "optimal_provision"}
    frame["x5"] = frame["community"].cat.codes
    assert "community" not in said(plain := run(frame, **settings), "optimal_provision")
    assert "x5" not in said(plain)
    allowed = run(frame, **settings, set={"optimal_provision": {"use_protected": True}})
    assert answers(allowed)["Who should see it?"].startswith("Show it where community is B.")


def test_the_grid_of_rho_is_the_users_and_is_checked():
    frame = cases(cases=600)
    result = run(frame, estimator="sensitivity", set={"sensitivity": {"rho": [0.3, 0, 0.3]}})
    assert set(result.table("estimates")["rho"]) == {0, 0.3}
    with pytest.raises(InputError, match=r"sensitivity\.rho"):
        run(frame, set={"sensitivity": {"rho": [1]}})


def sorted_to_makers(seed, bias):
    """Group B mostly meets the strict makers, each of whom is harder on it by `bias`."""
    rng, n = np.random.default_rng(seed), 6000
    maker, shown, x1, event = (
        rng.integers(24, size=n),
        rng.integers(2, size=n),
        rng.normal(size=n),
        rng.random(n),
    )
    b = rng.random(n) < np.where(maker % 2, 0.8, 0.2)
    flag = rng.random(n) < 0.25 + 0.4 * (maker % 2) + bias * b
    columns = {"maker": maker, "shown": shown, "x1": x1, "decision": flag, "outcome": event < 0.5}
    frame = pd.DataFrame(columns).assign(community=np.where(b, "B", "A"))
    settings = {"maker": "maker", "outcome_affected": False, "estimator": "principal_fairness"}
    return frame, auditkit.audit(frame, **ROLES, protected="community", **settings)


def test_gaps_inside_makers_are_mantel_and_haenszels():
    frame, result = sorted_to_makers(0, 0)
    own = frame.query("shown == 1 and outcome").groupby(["maker", "community"])["decision"]
    weight = 1 / (1 / own.size().unstack()).sum(axis=1)
    expected = np.average(own.mean().unstack().eval("B - A"), weights=weight)
    rows = result.table("estimates").query("estimand == 'within_gap'")
    assert rows.query("arm == 1 and stratum == 2")["estimate"].item() == pytest.approx(abs(expected))
    assert (rows["lower"] == 0).all() and "in all, but" in said(result)
    assert "the other way among" in said(sorted_to_makers(0, -0.15)[1])
