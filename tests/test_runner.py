import threading

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import Analysis, CannotCompute, Finding, InputError, PluginError, Section, count
from auditkit.folder.formats import results_json
from tests.conftest import QUICK, ROLES


def analysis(name, run, **fields):
    return Analysis(name=name, description=name, run=run, **fields)


@pytest.mark.parametrize(
    "machine",
    [{}, {"score": (), "features": ["score", "region"], "scorer": "logistic"}],
    ids=["given", "fitted"],
)
def test_shuffling_the_rows_changes_no_result(clinic, machine):
    clinic["score"] = clinic["score"].round(1)
    settings = ROLES | machine | {"group": "region", "protected": "community"}
    first, second = (
        auditkit.audit(rows, **settings).results for rows in (clinic, clinic.sample(frac=1, random_state=0))
    )
    first.inputs = second.inputs = []
    assert results_json(first) == results_json(second)


def test_each_outcome_is_audited_with_its_own_score(clinic):
    clinic = clinic.assign(healthy=1 - clinic["outcome"], safety=-clinic["score"])
    roles = ROLES | QUICK | {"assume": "right-decisions"}
    both = auditkit.audit(clinic, **roles | {"outcome": ["outcome", "healthy"], "score": ["score", "safety"]})
    alone = auditkit.audit(clinic, **roles | {"outcome": "healthy", "score": "safety"})
    pd.testing.assert_frame_equal(
        both.makers.query("outcome == 'healthy'").reset_index(drop=True), alone.makers
    )


def test_dropping_is_done_for_each_outcome_alone(clinic):
    clinic["other"] = clinic["outcome"].mask(np.arange(len(clinic)) % 10 == 0)
    found = auditkit.audit(
        clinic, **ROLES | {"outcome": ["outcome", "other"]}, **QUICK, missing_outcomes="drop"
    )
    assert (
        found.makers.groupby("outcome")["n"].sum().to_dict() == clinic[["outcome", "other"]].count().to_dict()
    )


def test_what_belongs_to_no_outcome_sees_the_cases_that_lack_the_first(clinic):
    clinic["other"] = clinic["outcome"].mask(np.arange(len(clinic)) % 10 == 0)
    seen = []
    once = analysis("once", lambda context, _: seen.append(len(context.cases)) or [], per_outcome=False)
    settings = (
        ROLES | QUICK | {"outcome": ["other", "outcome"], "analysis": "once", "missing_outcomes": "drop"}
    )
    auditkit.audit(clinic, **settings, plugins=[once])
    assert seen == [len(clinic)]


def test_a_reversed_score_stops_the_run_until_its_direction_is_given(clinic):
    reversed_ = clinic.assign(score=-clinic["score"])
    with pytest.raises(InputError, match=r"wrong way.*--score-direction"):
        auditkit.audit(reversed_, **ROLES, **QUICK)
    turned = auditkit.audit(reversed_, **ROLES, **QUICK, score_direction="lower")
    plain = auditkit.audit(clinic, **ROLES, **QUICK).makers
    pd.testing.assert_frame_equal(turned.makers, plain.assign(threshold=-plain["threshold"]))


def test_the_first_criterion_gives_the_verdict(clinic):
    found = auditkit.audit(clinic, **ROLES | QUICK | {"criterion": ["bayes", "matched_workload"]})
    by_bayes = found.table("criteria").query("criterion == 'bayes'")
    assert found.makers["verdict"].tolist() == by_bayes["verdict"].tolist()
    assert found.makers["q_machine"].isna().all() and found.makers["gain"].notna().all()


def test_min_cases_keeps_a_maker_out_of_the_family_of_tests(clinic):
    clinic = clinic.drop(clinic.index[clinic["maker"] == "D-01"][:100])
    makers = auditkit.audit(clinic, **ROLES, **QUICK, min_cases=450).makers.set_index("maker")
    assert makers.loc["D-01", "verdict"] == "insufficient" and np.isnan(makers.loc["D-01", "q_machine"])


def test_a_section_that_cannot_be_computed_says_why_and_the_rest_goes_on(clinic):
    def refuse(context, options):
        raise CannotCompute("Too few [makers].")

    plugins = [
        analysis("first", refuse),
        analysis("second", lambda context, _: context.shared("first"), needs=("first",)),
    ]
    found = auditkit.audit(
        clinic, **ROLES | QUICK | {"analysis": ["first", "second"]}, plugins=plugins, maker_word="judge"
    )
    assert [s.reason for s in found.results.sections if s.component in ("first", "second")] == [
        "Too few judges."
    ] * 2
    assert len(found.makers) == 12


def test_a_needed_analysis_runs_once_and_is_reported_only_if_asked_for(clinic):
    calls = []

    def provide(context, options):
        calls.append(context.share(7))
        return [Section("Provider")]

    def use(context, options):
        return [Section("User", findings=[Finding("{n}", {"n": count(context.shared("provider"))})])]

    plugins = [analysis("provider", provide), *(analysis(name, use, needs=("provider",)) for name in "ab")]
    sections = auditkit.audit(
        clinic, **ROLES | QUICK | {"analysis": ["a", "b"]}, plugins=plugins
    ).results.sections
    assert [s.title for s in sections if s.part == "more"] == ["User", "User"] and len(calls) == 1


@pytest.mark.parametrize(("needs", "message"), [((), "without listing it"), (("loop",), "back to itself")])
def test_needs_are_enforced(clinic, needs, message):
    looping = analysis("loop", lambda context, _: context.sections("loop"), needs=needs)
    with pytest.raises(PluginError, match=message):
        auditkit.audit(clinic, **ROLES | QUICK | {"analysis": "loop"}, plugins=[looping])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"outcome_affected": None}, "--outcome-affected yes or no"),
        ({"criterion": "bays"}, "Did you mean 'bayes'"),
        ({"set": {"bayes": {"priors": 1}}}, "no option bayes.priors. Did you mean 'prior'"),
        ({"set": {"matched_workload": {"level": 2}}}, "matched_workload.level cannot be 2"),
        ({"analysis": "fairness"}, "needs --protected"),
        ({"estimator": "itt"}, "needs --treatment"),
        ({"features": "x"}, "not both"),
        ({"score": (), "decision": None}, "nothing to audit"),
        ({"min_case": 3}, "Did you mean 'min_cases'"),
        ({"maker_word": "{n}"}, "--maker-word cannot be"),
    ],
)
def test_bad_settings_are_refused_before_any_data_is_read(settings, message):
    with pytest.raises(InputError, match=message):
        auditkit.audit("no-such-file.csv", **ROLES | settings)


def test_the_result_displays_in_a_notebook(clinic):
    shown = auditkit.audit(clinic, **ROLES, **QUICK)._repr_html_()
    assert shown.startswith("<iframe") and "D-01" in shown


def test_the_main_thread_takes_over_background_steps_that_have_not_begun(clinic):
    meeting = threading.Barrier(2, timeout=60)

    def meet(context, options):
        meeting.wait()
        return [Section("Met", reason=threading.current_thread().name)]

    steps = [analysis(name, meet, background=True) for name in ("first", "last")]
    found = auditkit.audit(clinic, **ROLES | QUICK | {"analysis": ["first", "last"]}, plugins=steps, jobs=2)
    threads = {s.component: s.reason for s in found.results.sections if s.title == "Met"}
    assert threads["first"] == threading.current_thread().name != threads["last"]


def test_steps_in_two_threads_share_what_is_computed_once_for_each_outcome(clinic):
    meeting, computed = threading.Barrier(2, timeout=60), []

    def work(context):
        computed.append(context.outcome)
        return f"of {context.outcome}"

    def ask(context, options):
        meeting.wait()
        return [Section("Shared", reason=context.once(work))]

    steps = [analysis(name, ask, background=True) for name in ("first", "last")]
    settings = ROLES | QUICK | {"analysis": ["first", "last"], "outcome": ["outcome", "again"]}
    found = auditkit.audit(clinic.assign(again=clinic["outcome"]), **settings, plugins=steps, jobs=2)
    assert computed == ["outcome", "again"]
    assert [s.reason for s in found.results.sections if s.title == "Shared"] == ["of outcome", "of again"] * 2
