from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from auditkit.simulation import World, simulate
from tests.plugins.analyses.auditing import run, said, section, shown

WORLD = World(prevalence=0.3, auc=0.85, regions=8)


def with_verdicts(beaten, **attributes):
    """40 cases a maker and a perfect machine. The beaten are always wrong, and the rest always right."""
    maker, outcome = np.repeat(np.arange(len(beaten)), 40), np.tile([0, 1], 20 * len(beaten))
    columns = {name: np.asarray(values)[maker] for name, values in attributes.items()}
    decision = outcome ^ np.asarray(beaten, dtype=int)[maker]
    return pd.DataFrame(
        {"maker": maker, "decision": decision, "outcome": outcome, "score": outcome, **columns}
    )


@cache
def study(township_skill=0.0, township_cases=120, makers=300):
    rng = np.random.default_rng(0)
    township = rng.random(makers) < 0.5
    caseloads = np.maximum(np.where(township, township_cases, 120) * rng.lognormal(0, 0.8, makers), 1)
    frame = simulate(
        WORLD, rng, caseloads=caseloads, skill=rng.normal(0.6 + township_skill * township, 0.4)
    ).cases
    return frame.assign(
        township=township[frame["maker"].cat.codes].astype(int), gdp=rng.random(8)[frame["region"].cat.codes]
    )


@pytest.mark.parametrize(
    ("urban", "township", "ols", "logit"),
    [
        (
            98,
            161,
            ["0.103 (2.44)", "0.402 (12.63)", "563", "0.011"],
            ["0.417 (2.43)", "−0.399 (−3.05)", "563", ""],
        ),
        (
            96,
            160,
            ["0.108 (2.56)", "0.393 (12.39)", "563", "0.012"],
            ["0.439 (2.55)", "−0.433 (−3.30)", "563", ""],
        ),
    ],
)
def test_columns_2_and_5_of_table_1(urban, township, ols, logit):
    """Hong, Lin, Tang and Wang (2019), panels A and B. 21 of their 584 doctors had no township record."""
    beaten = np.concatenate([np.arange(244) < urban, np.arange(319) < township, np.arange(21) < 5])
    frame = with_verdicts(beaten, gdp=np.arange(584) % 31, township=np.repeat([0, 1, np.nan], [244, 319, 21]))
    table = shown(run(frame, "regressions", regress=["gdp", "township"]), "regression_panel_1").set_index(
        "term"
    )
    printed = table.loc[["township", "Constant", "Observations", "R²"]]
    assert (printed["column_2"].tolist(), printed["column_5"].tolist()) == (ols, logit)


def test_a_planted_effect_is_found_and_matches_statsmodels():
    frame = study(township_skill=-0.35)
    result = run(frame, "regressions", regress="township", set={"regressions": {"caseload": "log"}})
    makers = result.makers.assign(township=frame.groupby("maker")["township"].first().to_numpy())
    makers = makers.assign(
        beaten=(makers["verdict"] == "machine_better") * 1, per_case=makers["gain"] / makers["n"]
    )
    ours = result.table("regressions").query("term == 'township'").set_index(["response", "model"])
    for key, fit in {
        ("machine_better", "logit"): smf.logit(
            "beaten ~ township + np.log(n) + np.log(positives + 0.5)", makers
        ).fit(disp=0),
        ("machine_better", "ols"): smf.ols(
            "beaten ~ township + np.log(n) + np.log(positives + 0.5)", makers
        ).fit(),
        ("gain", "ols"): smf.wls(
            "per_case ~ township + np.log(n) + np.log(positives + 0.5)", makers, weights=makers["n"]
        ).fit(cov_type="HC2"),
    }.items():
        assert ours.loc[key, ["estimate", "se", "n"]].tolist() == pytest.approx(
            [fit.params["township"], fit.bse["township"], 300]
        )
    assert said(run(frame, "regressions", regress="township"), "regressions").startswith(
        "Yes, allowing for caseloads and their events. The machine is better than "
        f"{makers['beaten'] @ makers['township']} of 135 decision makers with township=1"
    )


def test_an_attribute_that_only_changes_the_caseload_is_no_link():
    frame = study(township_cases=12, makers=4000)

    def t(control):
        table = run(
            frame, "regressions", regress="township", set={"regressions": {"caseload": control}}
        ).table("regressions")
        return table.query("model == 'logit' and term == 'township'")["t"].item()

    assert t("none") < t("log") < -2 < t(None) < 2


def test_only_an_attribute_of_the_group_is_clustered_by_it():
    frame = study()
    table = run(frame, "regressions", regress=["gdp", "township"], group=["region", "township"]).table(
        "regressions"
    )
    clustered = table.groupby("specification")["clustered_by"].first().fillna("")
    assert clustered.to_dict() == {"gdp": "region", "all": "region", "township": ""}
    assert table.query("term == 'gdp'")["df"].max() < 7


def test_the_preset_is_as_printed_with_a_second_panel():
    result = run(study(), "regressions", regress="gdp", group="region", preset="paper", min_cases=50)
    for name, criterion in (("regressions", "bayes"), ("regression_panels", "bootstrap_percentile")):
        table = result.table(name)
        assert set(table["criterion"]) == {criterion} and set(table["term"]) == {"constant", "gdp"}
        assert table["clustered_by"].isna().all()
    assert "do not allow for the caseload" in said(result, "regressions")


def test_a_separated_logit_has_no_number_and_says_so():
    result = run(
        with_verdicts(np.arange(40) < 12, township=(np.arange(40) < 20) * 1),
        "regressions",
        regress="township",
    )
    table = (
        result.table("regressions")
        .query("term == 'township' and response == 'machine_better'")
        .set_index("model")
    )
    assert np.isnan(table.loc["logit", ["estimate", "se", "t"]].tolist()).all()
    assert table.loc["ols", "estimate"] == pytest.approx(0.6)
    assert "12 of 20" in said(result, "regressions") and "separation" in said(result, "regressions")


def test_text_is_compared_with_its_first_value_and_rare_values_are_pooled():
    grade = ["junior"] * 20 + ["senior"] * 20 + ["Dr Rare", "Dr Scarce"] * 2 + [None] * 4
    beaten = np.r_[np.arange(20) < 15, np.arange(20) < 5, np.arange(8) % 2]
    frame = with_verdicts(beaten, grade=grade, name=[f"Dr {i}" for i in range(48)])
    result = run(frame, "regressions", regress=["grade", "name"])
    logit = result.table("regressions").query("model == 'logit'").set_index("term")
    assert logit.index.tolist() == ["constant", "grade=senior", "grade=(other)"] and set(logit["n"]) == {44}
    assert logit.loc["grade=senior", "estimate"] == pytest.approx(np.log(1 / 9))
    assert shown(result, "regression_notes")["specification"].tolist()[0] == "name"


def test_collinear_and_too_many_attributes_are_reported():
    rng, beaten = np.random.default_rng(0), np.arange(20) % 2
    years = rng.random(20)
    result = run(
        with_verdicts(beaten, years=years, months=12 * years), "regressions", regress=["years", "months"]
    )
    assert result.table("regressions").query("specification == 'all'")["term"].unique().tolist() == [
        "constant",
        "years",
    ]
    assert "collinear" in shown(result, "regression_notes")["note"][0]
    many = {f"a{j}": rng.random(20) for j in range(25)}
    result = run(with_verdicts(beaten, **many), "regressions", regress=list(many))
    assert set(result.table("regressions")["specification"]) == set(many)
    assert "so many attributes" in shown(result, "regression_notes")["note"][0]


@pytest.mark.parametrize(
    ("beaten", "values", "reason"),
    [
        ([1], [1], "at least three"),
        ([1] * 12, range(12), "no difference to explain"),
        ([0, 1] * 6, [3] * 12, "no two different values"),
    ],
)
def test_what_cannot_be_regressed_says_why(beaten, values, reason):
    result = run(with_verdicts(beaten, x=values), "regressions", regress="x", assume="right-decisions")
    assert reason in said(result, "regressions")


def test_a_gain_known_only_within_bounds_is_not_regressed():
    frame = study()
    result = run(
        frame.assign(outcome=frame["outcome"].where(frame.index % 50 > 0)), "regressions", regress="township"
    )
    assert set(result.table("regressions")["response"]) == {"machine_better"}
    assert "gain is not regressed" in said(result, "regressions")


def test_viper_with_its_readers_attributes(shared):
    data = shared / "data"
    result = run(data / "viper.csv", "regressions", makers=data / "viper_makers.csv", cluster="caseID")
    sizes = result.table("regressions").groupby("specification")["n"].first()
    assert (sizes["breastImagingFellowship"], sizes["fellowshipYear"], sizes["all"]) == (43, 27, 27)
    assert shown(result, "regression_notes")["specification"].tolist() == [
        "breastImagingFellowship=Yes",
        "all together",
    ]
    assert section(result, "regressions").findings[0].text.startswith("No link")
