"""`peers` as a user meets it."""

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.results.formatting import Formatter
from tests.conftest import ROLES
from tests.worlds.peers import Colleagues

BARE = {"maker": "maker", "decision": "decision", "pdf": False}


def drawn(seed=1, **world):
    cases = Colleagues(**{"makers": 40, "cases": 200} | world).draw(seed)
    return cases.assign(maker="M-" + cases["maker"].astype(str).str.zfill(2), decision=cases["decision"] * 1)


def first_page(audit):
    answers = (finding for found in audit.results.answers().values() for _, finding in found)
    return " ".join(Formatter().sentence(finding.text, finding.values) for finding in answers)


def peers(audit):
    return audit.results.frame("peers").astype({"maker": str}).set_index("maker")


def test_spiegelhalters_method_matches_funnelplotr(shared):
    audit = auditkit.audit(shared / "data/compas.csv", **BARE, set={"peers": {"method": "spiegelhalter"}})
    reference = pd.read_csv(shared / "reference/funnel_compas.csv").set_index("maker")
    found = peers(audit).assign(**audit.results.frame("dispersion").iloc[0][["phi", "tau2"]])
    np.testing.assert_allclose(found.loc[reference.index, reference.columns], reference, rtol=0, atol=1e-6)


def test_a_maker_and_a_decision_are_enough(tmp_path):
    cases = drawn(outliers=1, sd=0.4)
    cases["region"] = np.where(cases["maker"] < "M-20", "north", "south")
    audit = auditkit.audit(cases, **BARE, group="region")
    table, groups = peers(audit), audit.results.frame("peer_groups")
    assert table["expected"].to_numpy() == pytest.approx(200 * cases["decision"].mean())
    assert table.index[table["status"] == "alarm_high"].tolist() == ["M-00"]
    assert groups["flags"].tolist() == cases.groupby("region")["decision"].sum().tolist()
    assert groups["alarms"].tolist() == [1, 0]
    assert first_page(audit).index("median odds ratio") < first_page(audit).index("1 raises an alarm")
    dossier = next((audit.write(tmp_path / "out") / "makers").glob("M-00*")).read_text(encoding="utf-8")
    assert "Alarm: flags more" in dossier and "not being wrong" in dossier and "M-01" not in dossier


@pytest.mark.parametrize("role", [None, "score", "features", "covariates", "within"])
def test_hard_cases_raise_no_alarm_once_they_are_named(role):
    cases = drawn(slope=1, hard=3.5, cases=400)
    cases["x"] = cases["x"].round().clip(-2, 3) if role == "within" else cases["x"]
    status = peers(auditkit.audit(cases, **BARE, **({role: "x"} if role else {})))["status"]["M-39"]
    assert "alarm" not in status if role else status == "alarm_high"


def test_a_fact_about_the_makers_cannot_explain_them_away():
    cases = drawn(outliers=1, sd=0.4)
    cases["office"] = np.where(cases["maker"] == "M-00", "annex", "main")
    audit = auditkit.audit(cases, **BARE, covariates="office")
    assert peers(audit)["status"]["M-00"] == "alarm_high" and "leaves out office" in first_page(audit)
    assert peers(auditkit.audit(cases, **BARE, within="office"))["status"]["M-00"] == "insufficient"


def test_repeats_that_share_the_decision_are_found_and_a_makers_name_is_not_one():
    cases = drawn(makers=150, cases=60, rows=6, sd=0).drop(columns="x")
    audit = auditkit.audit(cases, **BARE)
    assert "same patient tend to share their decision" in first_page(audit)
    assert audit.results.frame("dispersion")["median_odds_ratio_lower"][0] == 1
    cases = drawn(makers=300, cases=30, sd=2)[["maker", "decision"]]
    assert "kept together" not in first_page(auditkit.audit(cases.assign(name=cases["maker"] + "x"), **BARE))


@pytest.mark.parametrize("makers", [6, 14])
def test_with_few_makers_the_spread_is_the_finding(makers):
    cases = drawn(makers=makers, sd=1)
    said, rates = first_page(auditkit.audit(cases, **BARE)), cases.groupby("maker")["decision"].mean()
    assert (
        "the spread is the finding" in said
        and f"from {rates.min():.1%} ({rates.idxmin()}) to {rates.max():.1%} ({rates.idxmax()})" in said
    )


@pytest.mark.parametrize("flagged", ["one case", "one maker", "a threshold"])
def test_extreme_records_get_an_answer(flagged):
    cases = drawn(makers=15, cases=30)
    flags = {
        "one case": cases.index == 0,
        "one maker": cases["maker"] == "M-00",
        "a threshold": cases["x"] > 0,
    }
    audit = auditkit.audit(cases.assign(decision=flags[flagged] * 1), **BARE, covariates="x")
    assert peers(audit)["p"].between(0, 1).all()
    assert not peers(audit)["status"][1:].str.startswith("alarm").any()


def test_beside_verdicts_it_stays_off_the_first_page(clinic):
    audit = auditkit.audit(clinic, **ROLES, analysis="peers", criterion="matched_workload")
    assert "odds ratio" not in first_page(audit) and "verdict" in audit.makers
    assert peers(audit)["status"].eq("insufficient").sum() == 2


def test_the_public_edition_gives_no_caseload_and_the_spread_of_many_makers_only():
    for makers in (40, 6):
        audit = auditkit.audit(drawn(makers=makers), **BARE, edition="public")
        assert ("median odds ratio is" in first_page(audit)) == (makers == 40)
        assert "peers" not in audit.results.exported() and not audit.figures


def test_periods_and_saved_audits_show_the_same_change(cli, tmp_path):
    old, rng = drawn(cases=400), np.random.default_rng(0)
    rate = old.groupby("maker")["decision"].transform("mean") + 0.3 * (old["maker"] == "M-03")
    years = {"2021": old, "2022": old.assign(decision=(rng.random(len(old)) < rate) * 1)}
    whole = pd.concat([cases.assign(year=year) for year, cases in years.items()])
    inside = auditkit.audit(whole, **BARE, period="year", cluster="none").results.frame("peer_changes")
    folders = [auditkit.audit(cases, **BARE).write(tmp_path / year) for year, cases in years.items()]
    status, out, _ = cli("compare", *folders, "--no-pdf", "--out", tmp_path / "out")
    assert status == 0 and "1 grew stricter" in " ".join(out.split())
    for changes in (inside, pd.read_csv(tmp_path / "out/tables/peer_changes.csv", dtype=str)):
        assert changes[["maker", "period", "change"]].values.tolist() == [["M-03", "2022", "stricter"]]
    assert cli("compare", *folders, "--no-pdf", "--edition", "public", "--out", tmp_path / "public")[0] == 0
    assert "M-03" not in (tmp_path / "public/results.json").read_text(encoding="utf-8")


def test_a_score_that_knows_who_decided_is_not_taken_for_case_mix():
    cases = drawn(sd=1.5, slope=1)
    strictness = cases.groupby("maker")["decision"].transform("mean").clip(0.01, 0.99)
    cases["score"] = np.log(strictness / (1 - strictness)) + cases["x"] / 3
    with pytest.raises(auditkit.InputError, match="knowledge of who decided"):
        auditkit.audit(cases, **BARE, score="score")
    trusted = auditkit.audit(cases, **BARE, score="score", set={"peers": {"trust_case_mix": True}})
    assert "Most of the variation in score lies between" in first_page(trusted)


def test_a_groups_interval_counts_a_case_once_however_many_makers_decide_it():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(
        {"case": range(400), "decision": rng.integers(2, size=400), "site": ["a", "b"] * 200}
    )
    cases = cases.merge(pd.Series(list("ABCDEFGHI"), name="maker"), how="cross")
    groups = auditkit.audit(cases, **BARE, case="case", group="site").results.frame("peer_groups")
    width = (groups["ratio_upper"] - groups["ratio_lower"]) * cases["decision"].mean()
    assert width.to_numpy() == pytest.approx(2 * 1.96 * np.sqrt(0.25 / 200), rel=0.05)


def test_the_public_edition_does_not_give_back_a_lone_outliers_rate():
    cases = drawn(sd=0)
    cases.loc[cases.index[:150], "decision"] = 1
    public = auditkit.audit(cases, **BARE, edition="public")
    assert "median odds ratio" not in first_page(public)
    assert "dispersion" not in public.tables or public.results.frame("dispersion")["sd"].isna().all()
