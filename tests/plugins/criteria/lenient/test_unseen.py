import numpy as np
import pytest

import auditkit
from auditkit.simulation import CourtWorld, World, simulate, simulate_court
from auditkit_plugins.criteria.lenient.curves import failure_curves
from tests.plugins.analyses.auditing import ROLES


def audit(frame, **settings):
    return auditkit.audit(frame, **ROLES, analysis=["unseen"], **settings)


def sections(result):
    return [section for section in result.results.sections if section.component == "unseen"]


@pytest.fixture(scope="module")
def court():
    return simulate_court(CourtWorld(makers=20, random_share=0.2, courts=2))


def test_nothing_is_said_when_every_outcome_is_known():
    assert not sections(audit(simulate(World(makers=5)).cases, outcome_affected=False))


def test_a_court_end_to_end(court):
    settings = {"outcome_affected": True, "random_assignment": True, "within": "court"}
    result = audit(court.cases, **settings)
    assert result.results.criterion == {"outcome": "lenient_benchmark"}
    assert ((result.makers["verdict"] == "machine_better") == (court.makers["skill"] == 0)).all()
    assert result.table("unseen")["unknown"].item() == court.cases["decision"].sum()
    rates, truth = result.table("failure_rates"), court.makers["machine_failure_rate"]
    assert truth.between(rates["machine_failure_rate_lower"], rates["machine_failure_rate_upper"]).all()
    assert ((rates["excess_lower"] > 0) == (result.makers["p_machine"] < 0.025)).all()
    assert "filling_cost" not in result.results.exported()
    assert audit(court.cases.sample(frac=1, random_state=0), **settings).table("failure_rates").equals(rates)


def test_no_bounds_are_given_when_assignment_fails_or_is_not_asserted(court):
    for asserted in (True, False):
        result = audit(court.cases, outcome_affected=True, random_assignment=asserted)
        assert (result.makers["verdict"] == "insufficient").all()
        assert "failure_rates" not in result.results.exported()
        assert ("assignment" in result.results.exported()) == asserted


def test_the_cost_of_filling_is_the_difference_from_dropping():
    frame = simulate(World(makers=30, prevalence=0.3, skill=0.5)).cases
    frame["outcome"] = (
        frame["outcome"].astype("Int8").mask(np.random.default_rng(0).random(len(frame)) < 0.08)
    )
    settings = {"outcome_affected": False, "criterion": ["matched_workload"]}
    filled, dropped = audit(frame, **settings), audit(frame, **settings, missing_outcomes="drop")
    cost = filled.table("filling_cost").set_index("verdict").loc["machine_better"]
    assert cost["filled"] == (filled.makers["verdict"] == "machine_better").sum()
    assert cost["dropped"] == (dropped.makers["verdict"] == "machine_better").sum() > cost["filled"]


def test_the_bounds_hold_the_machine_and_contraction_flatters_it():
    court = simulate_court(
        CourtWorld(makers=5, cases=60_000, lenient_rate=0.2, flag_rate=0.3, shared_noise=0)
    )
    evidence, lenient = court.evidence(), court.makers["flag_rate"].idxmin()
    others = court.makers.drop(lenient)
    curves = failure_curves(
        evidence,
        np.flatnonzero(evidence.maker == lenient),
        0 * evidence.maker,
        others["flag_rate"].to_numpy(),
    )
    truth = others["machine_failure_rate"].to_numpy()
    assert ((curves.least < truth) & (truth < curves.most)).all()
    assert (curves.contraction < truth - 0.005).all()
