import numpy as np
import pandas as pd
import pytest

from auditkit import Audit, InputError, Registry, Results
from auditkit.engine.steps import Analysis
from auditkit.results.formatting import Formatter
from auditkit_plugins.analyses.periods.history import PeriodOptions
from tests.plugins.analyses.periods.quarters import audited, quarter, together

BETWEEN_AUDITS = Registry().get(Analysis, "periods").standalone
TABLES = (
    "performance_changes",
    "verdict_changes",
    "turnover",
    "repeated_verdicts",
    "maker_periods",
    "periods",
)


def compared(*audits, **options):
    names = [f"Q{number + 1}" for number in range(len(audits))]
    sections = BETWEEN_AUDITS([a.results for a in audits], PeriodOptions(**{"names": names} | options))
    return Audit(Results(settings={}, sections=sections))


def said(result):
    findings = (f for s in result.results.sections if s.part == "periods" for f in s.findings)
    return " ".join(Formatter().sentence(f.text, f.values) for f in findings)


def rows(result, table, *columns):
    return set(result.table(table)[["maker", *columns]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def quarters():
    """D-01 is always poor, D-02 slips in Q3, D-03 recovers in Q2, D-11 leaves and D-12 joins."""
    first, second, third = quarter(1, {1: 0.3, 3: 0.2}), quarter(2, {1: 0.3}), quarter(3, {1: 0.3, 2: 0.2})
    return first[first["maker"] != "D-12"], second, third[third["maker"] != "D-11"]


@pytest.fixture(scope="module")
def audits(quarters):
    return [audited(cases) for cases in quarters]


def test_the_known_story_is_told(audits):
    result = compared(*audits)
    changes = rows(result, "performance_changes", "period", "change")
    assert changes - {("D-03", "Q3", "better")} == {("D-02", "Q3", "worse"), ("D-03", "Q2", "better")}
    assert rows(result, "turnover", "period", "status") == {("D-12", "Q2", "new"), ("D-11", "Q3", "left")}
    assert rows(result, "verdict_changes", "period", "verdict") >= {
        ("D-02", "Q3", "machine_better"),
        ("D-03", "Q2", "inconclusive"),
    }
    repeats = result.table("repeated_verdicts")
    assert repeats.loc[repeats["repeated"], ["maker", "machine_better"]].values.tolist() == [["D-01", 3]]
    assert set(repeats.loc[repeats["stands"], "maker"]) == {"D-01", "D-02", "D-03"}
    assert "1 got worse beyond chance and 1 got better" in said(result)
    assert said(result).count("did not move beyond chance") == 3


@pytest.mark.parametrize("unknown", [0, 0.01])
def test_one_run_with_periods_equals_a_comparison_of_separate_audits(quarters, audits, unknown):
    rng = np.random.default_rng(0)
    holed = [q.assign(outcome=q["outcome"].mask(rng.random(len(q)) < unknown)) for q in quarters]
    within, between = together(*holed), compared(*(map(audited, holed) if unknown else audits))
    for table in TABLES:
        pd.testing.assert_frame_equal(within.table(table), between.table(table))
    assert ("D-02", "worse") in rows(within, "performance_changes", "change")


def test_outcomes_that_go_missing_do_not_make_a_maker_worse():
    earlier, later = (quarter(seed, threshold_spread=0) for seed in (4, 5))
    positives = (later["maker"] == "D-04") & (later["decision"] == 1) & (later["outcome"] == 1)
    later["outcome"] = later["outcome"].mask(positives & (later.index % 4 > 0))
    assert together(earlier, later).table("performance_changes").empty
    dropped = together(earlier, later, missing_outcomes="drop")
    assert rows(dropped, "performance_changes", "change") == {("D-04", "worse")}


def test_a_new_machine_drifts_and_nobody_is_blamed():
    earlier = quarter(6)
    earlier["score"] = earlier.groupby(earlier.index // 1500)["score"].transform(
        lambda score: np.where(
            np.arange(len(score)) % 2, score, score.to_numpy()[::-1][np.arange(len(score)) - 1]
        )
    )
    result = together(earlier, quarter(7))
    assert result.table("performance_changes").empty and len(result.table("verdict_changes")) >= 10
    assert result.table("periods")[["auc_drift", "event_rate_drift"]].values[1].tolist() == [1, 0]


def test_riskier_cases_drift_and_nobody_is_blamed():
    result = compared(audited(quarter(8)), audited(quarter(9, prevalence=0.4, flag_rate=0.35)))
    assert result.table("performance_changes").empty
    assert result.table("periods")[["event_rate_drift", "risk_drift"]].values[1].tolist() == [1, 1]
    by_period = result.table("maker_periods").groupby("period")["risk"]
    assert by_period.max()["Q1"] < 0.55 < by_period.min()["Q2"]


def test_an_audit_that_pools_the_earlier_cases_is_no_repeat_and_stays_valid(quarters, audits):
    result = compared(audits[1], audited(pd.concat(quarters[1:])))
    assert rows(result, "performance_changes", "change") == {("D-02", "worse")}
    assert result.table("repeated_verdicts")["repeated"].isna().all() and "may include an earlier" in said(
        result
    )
    assert compared(audits[0], audits[0]).table("performance_changes").empty


def test_settings_that_change_the_counts_withhold_the_test_unless_ignored(quarters, audits):
    renamed = audited(quarters[2].rename(columns={"decision": "call"}), decision="call")
    result = compared(audits[1], renamed)
    assert "not comparable: they differ in --decision" in said(result)
    assert result.table("performance_changes").empty
    assert len(compared(audits[1], renamed, ignore=["decision"]).table("performance_changes")) == 1
    with pytest.raises(InputError, match="Did you mean 'decision'"):
        compared(audits[1], renamed, ignore=["decison"])


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"min_cases": 9}, "--min-cases"), ({"set": {"matched_workload": {"level": 0.01}}}, "--criterion")],
)
def test_other_rules_for_a_verdict_are_named_but_leave_the_test(quarters, audits, settings, named):
    result = compared(audits[1], audited(quarters[2], **settings))
    assert f"verdicts are not comparable, because they differ in {named}." in said(result)
    assert rows(result, "performance_changes", "change") == {("D-02", "worse")}


def test_audits_without_a_case_mix_are_still_compared(quarters, audits):
    result = compared(audits[1], audited(quarters[2], analysis="verdicts"))
    assert "no saved case mix" in said(result) and len(result.table("performance_changes")) == 1


def test_pseudonyms_must_come_from_one_key(quarters, audits, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name * 20)
    old, new, other = (
        audited(quarters[n], pseudonym_key=tmp_path / key) for n, key in ((1, "a"), (2, "a"), (2, "b"))
    )
    ((maker, change),) = rows(compared(old, new), "performance_changes", "change")
    assert maker.startswith("M-") and change == "worse"
    assert np.allclose(
        *(np.sort(compared(*p).table("maker_periods")["risk"]) for p in ((old, new), audits[1:]))
    )
    for mismatch in (other, audits[2]):
        with pytest.raises(InputError, match="same --pseudonym-key"):
            compared(old, mismatch)


def test_what_cannot_be_compared_is_refused(quarters, audits):
    with pytest.raises(InputError, match="Q2 is a public edition"):
        compared(audits[0], audited(quarters[1], edition="public"))
    with pytest.raises(InputError, match=r"share no --outcome \(Q1 has outcome; Q2 has death\)"):
        compared(audits[0], audited(quarters[1].rename(columns={"outcome": "death"}), outcome="death"))
    with pytest.raises(InputError, match="Q2 is no audit of makers"):
        compared(audits[0], compared(*audits))


def test_where_there_is_no_test_the_reason_is_given(quarters):
    assert "no flagged case has a known outcome" in said(together(*quarters[:2], outcome_affected=True))
    strangers = quarters[1].assign(maker="X" + quarters[1]["maker"])
    assert "appears in more than one period" in said(together(quarters[0], strangers))
    assert "has enough cases" in said(together(quarter(1, cases=8), quarter(2, cases=8)))
    (section,) = (s for s in together(quarters[0]).results.sections if s.part == "periods")
    assert "one period" in section.reason
