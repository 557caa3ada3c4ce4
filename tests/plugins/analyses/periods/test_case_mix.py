from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from auditkit.simulation import World, simulate
from auditkit_plugins.analyses.periods.case_mix import Mix, departures
from auditkit_plugins.analyses.periods.case_mix_tables import saved_mix
from tests.plugins.analyses.auditing import shown
from tests.plugins.analyses.periods.quarters import audited


def test_the_bands_are_fifths_and_the_risk_is_the_mean_rank():
    cases = simulate(World(makers=10, cases=400, case_mix=0.3)).cases
    table = audited(cases).table("case_mix")
    fifths = pd.crosstab(cases["maker"], pd.qcut(cases["score"], 5)).to_numpy()
    assert abs(table.filter(like="band_").to_numpy() - fifths).sum() <= 0.02 * len(cases)
    assert (table.filter(like="band_").sum(axis=1) == table["n"]).all()
    ranks = cases["score"].rank(pct=True).groupby(cases["maker"]).mean()
    assert np.allclose(table["risk"], ranks, atol=0.025)


def test_a_score_that_is_mostly_zero_still_tells_caseloads_apart():
    evidence = simulate(World(makers=4, cases=500)).evidence()
    score = np.where((evidence.maker == 2) & (np.arange(2000) % 2 == 0), evidence.score, 0.0)
    evidence = replace(evidence, score=score)
    mix = Mix.of(evidence)
    assert mix.counts[0].tolist() == [0, 0, 500, 0, 0] and mix.counts[2, 4] > 240
    assert departures(mix, evidence).risk.value.argmax() == 2


@pytest.mark.parametrize("world", [{}, {"rows_per_patient": 10}, {"score_levels": 3}, {"cases": 3}])
def test_equal_caseloads_differ_only_by_chance(world):
    evidence = simulate(World(**{"makers": 2000, "cases": 60} | world)).evidence()
    assert 0.01 < (departures(Mix.of(evidence), evidence).p <= 0.05).mean() <= 0.06


def test_unequal_caseloads_are_found_and_said_in_the_right_direction():
    simulated = simulate(World(makers=12, cases=500, case_mix=0.6))
    tables = {table.name: table for _, table in audited(simulated.cases).results.tables()}
    said = np.asarray(tables["own_mix"].columns["mix"].values)
    truth = simulated.makers["case_mix"]
    assert "riskier" in said[truth.argmax()] and "safer" in said[truth.argmin()]


def test_the_saved_mix_is_the_computed_one():
    simulated = simulate(World(makers=5, cases=200, rows_per_patient=4))
    tables = {table.name: table for _, table in audited(simulated.cases, cluster="patient").results.tables()}
    saved, computed = saved_mix(tables, pd.Index(simulated.makers["maker"])), Mix.of(simulated.evidence())
    assert (saved.counts == computed.counts).all() and (saved.quantiles == computed.quantiles).all()
    assert saved.effective == pytest.approx(computed.effective) and saved.effective < 400
    assert saved.event_rate == pytest.approx(simulated.cases["outcome"].mean())


def test_the_public_edition_holds_no_score_of_a_case():
    public = audited(simulate(World(makers=30, cases=100)).cases, edition="public")
    (section,) = (s for s in public.results.sections if s.component == "case_mix")
    assert section.findings and not section.tables


@pytest.mark.parametrize("rows", [1, 4])
def test_cases_dealt_at_random_inside_unlike_courts_are_typical(rows):
    cases = simulate(World(makers=60, cases=400, rows_per_patient=rows)).cases
    court = cases["maker"].cat.codes % 3
    cases = cases.assign(court=court, score=cases["score"] * 2.0**court)
    more = {"cluster": "patient"} if rows > 1 else {}
    assert (audited(cases, **more).table("case_mix")["q"] <= 0.05).mean() > 0.5
    inside = audited(cases, within="court", **more)
    table = inside.table("case_mix")
    assert (
        (table["risk_lower"] < table["typical_risk"]) & (table["typical_risk"] < table["risk_upper"])
    ).mean() >= 0.9
    assert np.allclose(
        table["typical_risk"], table["risk"].groupby(np.arange(60) % 3).transform("mean"), atol=2e-3
    )
    said = shown(inside, "own_mix")["typical_event_rate"]
    assert np.allclose(said[:3], cases.groupby("court")["outcome"].mean(), atol=1e-4)


def test_quantiles_are_in_the_users_units_where_lower_is_riskier():
    cases = simulate(World(makers=5, cases=200)).cases
    higher, lower = audited(cases), audited(cases.assign(score=-cases["score"]), score_direction="lower")
    assert (lower.table("score_quantiles")["score"] == -higher.table("score_quantiles")["score"]).all()
    tables = {table.name: table for _, table in lower.results.tables()}
    assert (saved_mix(tables, pd.Index(["D-1"])).quantiles == higher.table("score_quantiles")["score"]).all()
