"""The public trials, against values from aihuman 1.0.1 and an independent maximum-likelihood fit."""

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit_plugins.estimators.systems import ErrorBounds, Expected, Nuisance, compare_systems
from tests.plugins.estimators.oracle import as_trial


@pytest.fixture(scope="module")
def dane(shared):
    return auditkit.audit(
        shared / "data" / "dane.csv",
        treatment="shown",
        decision="decision",
        outcome=["nca", "fta", "nvca"],
        covariates="x_*",
        protected=["race", "sex"],
        recommendation="recommendation",
        day="day",
    )


@pytest.mark.parametrize(
    ("estimator", "tolerance", "se_tolerance"),
    [
        ("itt", 1e-8, {"abs": 1e-8}),
        ("principal_score", 1e-4, {"rel": 0.15}),
        ("sensitivity", 1e-4, {"rel": 0.15}),
    ],
)
def test_estimates_match_the_reference(dane, shared, estimator, tolerance, se_tolerance):
    reference = pd.read_csv(shared / "reference" / "dane_nca.csv").query("estimator == @estimator")
    keys = ["outcome", "estimator", "estimand", "decision", "stratum", "rho"]
    both = reference.merge(dane.table("estimates").query("subgroup == 'all'"), on=keys)
    assert len(both) == len(reference) > 0
    assert both["estimate_y"].tolist() == pytest.approx(both["estimate_x"].tolist(), abs=tolerance)
    assert both["se_y"].tolist() == pytest.approx(both["se_x"].tolist(), **se_tolerance)


def test_every_section_is_computed_and_no_share_is_negative(dane):
    assert [section.reason for section in dane.results.sections if section.reason] == []
    estimates = dane.table("estimates")
    assert estimates.query("estimand == 'share'")["estimate"].min() >= 0
    # No woman given the strictest decision had a violent offence, which separates a fit to women alone.
    women = estimates.query(
        "outcome == 'nvca' and subgroup == 'sex: female' and estimator == 'principal_score'"
    )
    assert women.query("estimand == 'share'")["estimate"].sum() == pytest.approx(1)
    assert women[["estimate", "lower", "upper"]].notna().all(axis=None)


def test_spillover_matches_the_reference(dane):
    found = dane.table("estimates").query("estimator == 'diagnostics'").set_index("estimand")["estimate"]
    assert found["spillover_statistic"] == pytest.approx(0.00180922, abs=1e-8)
    assert found["spillover_p"] == pytest.approx(0.75, abs=0.03)


def test_the_plain_comparison_of_systems_matches_the_reference(dane, shared):
    estimates = dane.table("estimates").query("outcome == 'nca' and subgroup == 'all'")
    reference = pd.read_csv(shared / "reference" / "dane_nca_systems_simple.csv")
    for name in ("loss_diff", "fn_diff", "fp_diff"):
        ours = estimates.query(f"estimand == 'simple_{name}'")[["estimate", "se"]].to_numpy()
        assert ours == pytest.approx(reference[[name, f"{name}_se"]].to_numpy()[: len(ours)], abs=1e-8)
        assert len(ours) == (3 if name == "loss_diff" else 1)


def test_systems_match_the_reference_given_its_fitted_values(shared):
    trial = as_trial(pd.read_csv(shared / "data" / "dane.csv"), "nca", protected=())
    given = pd.read_csv(shared / "reference" / "dane_nca_nuisance.csv").iloc[trial.position]

    def expected(z, suffix):
        return given[[f"mD_z{z}{suffix}", f"mY_z{z}{suffix}"]].to_numpy().T

    nuisance = [
        Nuisance(
            Expected(*expected(z, "")),
            Expected(*np.where(trial.recommended, expected(z, "_a1"), expected(z, "_a0"))),
        )
        for z in (0, 1)
    ]
    systems = compare_systems(trial, nuisance, share_shown=0.5)

    def check(errors, row, end):
        for name, weights in {"fn": (1, 0), "fp": (0, 1), "loss": (1, row["loss_ratio"])}.items():
            measured = errors.weighted(*weights)
            expected = row[[f"{name}_diff{end}", f"{name}_diff{end}_se"]].to_numpy()
            assert np.r_[measured.value, measured.se] == pytest.approx(expected, abs=1e-8)

    for _, row in pd.read_csv(shared / "reference" / "dane_nca_systems_aipw.csv").iterrows():
        check(ErrorBounds.mean(trial.everyone, systems[None]).least, row, "")
    for _, row in pd.read_csv(shared / "reference" / "dane_nca_systems_bounds.csv").iterrows():
        bounds = ErrorBounds.mean(trial.everyone, systems[int(row["against_arm"])])
        check(bounds.least, row, "_lb")
        check(bounds.most, row, "_ub")


def test_a_trial_randomised_by_maker_with_a_fixed_outcome(shared):
    source = shared / "data" / "rearrest_trial.csv"
    result = auditkit.audit(
        source,
        treatment="treatment",
        maker="maker",
        cluster="maker",
        decision="decision",
        outcome="outcome",
        outcome_affected=False,
        recommendation="machine_recommendation",
        protected="race",
    )
    assert [section.component for section in result.results.sections if section.reason] == ["sensitivity"]
    estimates, frame = result.table("estimates").query("subgroup == 'all'"), pd.read_csv(source)
    # Every maker has 25 cases, so the right error is Neyman's on the makers' means.
    makers = frame.groupby("maker")[["treatment", "decision"]].mean().groupby("treatment")["decision"]
    flagged = estimates.query("estimator == 'itt' and decision == 1")
    assert flagged["se"].item() == pytest.approx(np.hypot(*makers.sem()))
    safe = frame.query("outcome == 0").groupby("treatment")["decision"].mean()
    assert estimates.query("estimand == 'ace_safe'")["estimate"].tolist() == pytest.approx(
        [safe[0] - safe[1]] * 2
    )
