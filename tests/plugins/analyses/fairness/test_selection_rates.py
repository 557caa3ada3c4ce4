import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import InputError
from tests.plugins.analyses.auditing import run, said


def applicants(seed=0, shortfall=0.15, n=6000):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["Female", "Male", None], n, p=[0.45, 0.5, 0.05])
    race = rng.choice(["Asian", "Black", "Native", "White", None], n, p=[0.2, 0.25, 0.01, 0.5, 0.04])
    merit = rng.random(n) - shortfall * (sex == "Female") + 0.4 * (race == "Native")
    job = rng.choice(["clerk", "driver"], n)
    return pd.DataFrame(
        {"sex": sex, "race": race, "hired": merit > 0.6, "score": (10 * merit).round(), "job": job}
    )


CASES = applicants()
ROLES = {"decision": "hired", "score": "score", "protected": ["sex", "race"]}


def audited(cases=CASES, options=None, **settings):
    return auditkit.audit(cases, **ROLES | settings, set={"selection_rates": options or {}})


@pytest.fixture(scope="module")
def plain():
    return audited()


def rows(result, attribute):
    return result.table("selection_rates").query("attribute == @attribute").set_index("category")


def first_page(result):
    return [finding for answers in result.results.answers().values() for _, finding in answers]


@pytest.mark.parametrize("attribute", ["sex", "race", "sex × race"])
def test_rates_and_ratios_equal_a_count_by_hand(plain, attribute):
    known = CASES.dropna(subset=(names := attribute.split(" × ")))
    category, median = (
        pd.Series(map(", ".join, known[names].to_numpy()), known.index),
        CASES["score"].median(),
    )
    found = rows(plain, attribute)
    assert found.loc["unknown", "n"] == len(CASES) - len(known)
    assert found.loc["unknown"].filter(like="ratio").isna().all()
    for rate, ratio, hit in (
        ("flag_rate", "impact_ratio", known["hired"]),
        ("pass_rate", "pass_impact_ratio", ~known["hired"]),
        ("scoring_rate", "scoring_impact_ratio", known["score"] > median),
        ("below_median_rate", "below_median_impact_ratio", known["score"] < median),
    ):
        share = hit.groupby(category).mean()
        assert found.loc[share.index, rate].tolist() == pytest.approx(share.tolist())
        assert found.loc[share.index, ratio].tolist() == pytest.approx((share / share.max()).tolist())


def test_the_favourable_side_decides_who_falls_short():
    def answer(**options):
        return said(audited(options=options, protected="sex"), "selection_rates")

    flag, neither = answer(favourable="flag"), answer()
    assert "of Female were flagged against" in flag and "not flagged against" not in flag
    assert "of Male were not flagged against" in answer(favourable="pass")
    assert "If being flagged is favourable" in neither and "If being not flagged is favourable" in neither


def test_a_score_alone_is_read_on_its_own_scale(plain):
    result = audited(options={"favourable": "pass"}, decision=None, score_direction="lower", protected="sex")
    assert "of Female were scored above the median" in said(result, "selection_rates")
    assert rows(result, "sex")["flag_rate"].isna().all()
    assert rows(result, "sex")["scoring_rate"].tolist() == rows(plain, "sex")["scoring_rate"].tolist()


def test_a_small_category_is_excluded_only_with_a_reason_and_keeps_its_rate(plain):
    assert "under 2% of the cases" in said(plain, "selection_rates")
    with pytest.raises(InputError, match="justification"):
        audited(options={"exclude_below": 0.02})
    result = audited(options={"exclude_below": 0.02, "justification": "Too few", "data_source": "Payroll"})
    race, words = rows(result, "race"), said(result, "selection_rates")
    assert race.loc["Native", "flag_rate"] > 0.7 and np.isnan(race.loc["Native", "impact_ratio"])
    assert race["impact_ratio"].max() == 1 and race["impact_ratio"].min() > 0.8
    assert "“Native”. The auditor's reason: Too few." in words
    assert "of the data: Payroll" in words and "first used: not stated" in words


def test_chance_is_no_finding():
    result = audited(applicants(shortfall=0).query("race != 'Native'"), {"favourable": "flag"})
    assert "could be chance" in said(result, "selection_rates")


def test_each_level_of_a_graded_decision_has_its_rate():
    cases = CASES.assign(band=np.digitize(CASES["score"], [3, 7]))
    table = audited(cases, decision="band", flagged="2", protected="sex").table("classification_rates")
    expected = pd.crosstab(cases["band"], cases["sex"].fillna("unknown"), normalize="columns")
    assert table["rate"].tolist() == pytest.approx(expected.to_numpy().ravel().tolist())


def test_the_public_edition_needs_no_maker_and_hides_a_small_category():
    cases = pd.concat([CASES, CASES.head(6).assign(race="Other", hired=True)])
    result = audited(cases, {"favourable": "flag"}, edition="public", group="job")
    assert rows(result, "sex").loc["Female", "impact_ratio"] == pytest.approx(
        rows(audited(cases, protected="sex"), "sex").loc["Female", "impact_ratio"], abs=0.005
    )
    race = rows(result, "race")
    assert race.loc["Other", ["n", "flag_rate"]].isna().all() and race["impact_ratio"].isna().all()
    assert "of Female were flagged" in said(result, "selection_rates")
    assert result.table("selection_rates_groups").query("attribute == 'sex'")["flag_rate"].notna().all()


@pytest.mark.parametrize(("shortfall", "answer"), [(0.15, "Not beyond chance."), (0, "Yes.")])
def test_periods_and_saved_audits_show_a_change(cli, tmp_path, shortfall, answer):
    years = {"2025": CASES, "2026": applicants(1, shortfall)}
    chosen = {"options": {"favourable": "flag"}, "protected": "sex"}
    result = audited(pd.concat([each.assign(year=y) for y, each in years.items()]), period="year", **chosen)
    assert result.results.answers()["Did the impact ratios change?"][0][1].text.startswith(answer)
    folders = [audited(each, pdf=False, **chosen).write(tmp_path / y) for y, each in years.items()]
    status, out, _ = cli("compare", *folders, "--out", tmp_path / "out", "--no-pdf", "--edition", "public")
    assert status == 0 and answer in out and "from 2025 to 2026" in " ".join(out.split())
    compared = pd.read_csv(tmp_path / "out/tables/selection_rates_periods.csv")["impact_ratio"].tolist()
    expected = result.table("selection_rates_periods")["impact_ratio"].tolist()
    assert compared == pytest.approx(expected, abs=0.005, nan_ok=True)


def paradox(bias, sorting=0.8, n=12000):
    """B goes mostly to the strict makers, each of whom flags B more often by `bias`."""
    rng = np.random.default_rng(0)
    maker, outcome = rng.integers(24, size=n), rng.random(n) < 0.3
    strict = maker < 12
    b = rng.random(n) < np.where(strict, sorting, 1 - sorting)
    flag = rng.random(n) < 0.2 + 0.35 * strict + 0.25 * outcome + bias * b
    roles = {"decision": flag, "outcome": outcome, "score": outcome + rng.normal(size=n)}
    return pd.DataFrame({"maker": [f"M{m}" for m in maker], "community": np.where(b, "B", "A"), **roles})


@pytest.mark.parametrize(
    ("bias", "sorting", "disagree", "edition"),
    [
        pytest.param(-0.1, 0.8, True, "public", id="reversed"),
        pytest.param(0, 0.8, True, "internal", id="explained"),
        pytest.param(-0.14, 0.7, True, "internal", id="masked"),
        pytest.param(0.1, 0.5, False, "public", id="real"),
        pytest.param(0, 0.5, False, "internal", id="none"),
    ],
)
def test_the_first_page_says_when_raw_and_stratified_gaps_disagree(bias, sorting, disagree, edition):
    cases = paradox(bias, sorting)
    full = run(cases, "fairness", protected="community", edition=edition)
    roles = {"maker": "maker", "decision": "decision", "protected": "community"}
    for result in (full, auditkit.audit(cases, **roles, analysis="selection_rates", edition=edition)):
        assert sum("gaps disagree" in finding.text for finding in first_page(result)) == disagree
    row = full.table("fairness").query("policy == 'humans' and category != reference").iloc[0]
    truth = bias if row["category"] == "B" else -bias
    assert row["fpr_gap_within"] == pytest.approx(truth, abs=0.03)
    assert row["flag_rate_gap_within"] == pytest.approx(truth, abs=0.03)


def test_a_disagreement_in_the_decision_and_one_in_the_score_both_reach_the_first_page():
    cases = paradox(0, n=4000)
    cases["score"] += 2 * (cases["maker"].str[1:].astype(int) < 12)
    roles = {"decision": "decision", "protected": "community", "within": "maker"}
    trial = {"treatment": "arm", "outcome": "outcome", "estimator": "itt"}
    for more, expected in (({"score": "score"}, 2), (trial, 1)):
        result = auditkit.audit(cases.assign(arm=cases.index % 2), **roles, **more)
        assert sum("gaps disagree" in finding.text for finding in first_page(result)) == expected


def test_within_levels_are_strata_too():
    cases = paradox(0).rename(columns={"maker": "office"}).assign(maker=lambda c: c.index % 4)
    tables = run(cases, "fairness", protected="community", within="office").table
    for name in ("fairness", "fairness_makers"):
        gaps = tables(name).query("policy == 'humans' and category != reference")
        assert (gaps["flag_rate_gap"].abs() > 0.15).all() and (
            gaps["flag_rate_gap_within"].abs() < 0.05
        ).all()
    plain = auditkit.audit(cases, decision="decision", protected="community", within="office")
    a = rows(plain, "community").loc["A"]
    assert a["impact_ratio_upper"] < 0.7 < a["impact_ratio_within_lower"] < 1 < a["impact_ratio_within_upper"]


def test_categories_that_share_no_maker_cannot_be_compared():
    result = run(paradox(0, sorting=1, n=2000), "fairness", protected="community")
    assert any("never occur" in finding.text for finding in first_page(result))
