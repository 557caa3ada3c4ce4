import itertools
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import auditkit
from auditkit import ErrorControl
from auditkit.simulation import World, simulate
from auditkit.stats import fisher_mid_pvalue
from auditkit_plugins.criteria.matched import matched_workload
from tests.conftest import QUICK, ROLES
from tests.plugins.criteria.matched.oracle import p_values

REAL = {
    "umpires": {},
    "compas": {},
    "forecasters": {},
    "ecg": {"cluster": "exam", "within": "finding"},
    "viper": {"cluster": "caseID"},
}


@pytest.mark.parametrize("name", REAL)
def test_matches_the_reference(shared, name):
    settings = ROLES | QUICK | REAL[name] | {"criterion": ["matched_workload", "bayes"]}
    result = auditkit.audit(shared / f"data/{name}.csv", **settings)
    bayes = result.table("criteria").query("criterion == 'bayes'").set_index("maker")["statistic"]
    found = result.makers.set_index("maker")
    expected = pd.read_csv(shared / f"reference/verdicts_{name}.csv", index_col="maker")
    tests = pd.read_csv(shared / f"reference/mid_p_{name}.csv", index_col="maker")
    expected = expected.assign(**tests)
    assert sorted(found.index) == sorted(expected.index)
    found = found.loc[expected.index]
    for column in ("n", "tp", "fp", "fn", "tn", "verdict"):
        assert found[column].tolist() == expected[column].tolist()
    for column in ("gain", "p_machine", "p_human", "q_machine", "q_human"):
        np.testing.assert_allclose(found[column], expected[column], rtol=0, atol=1e-8)
    np.testing.assert_allclose(bayes[expected.index], expected["bayes"], rtol=0, atol=1e-4, equal_nan=True)


def test_ecg_counts_are_the_published_ones(shared):
    published = pd.read_csv(shared / "reference/ecg_published_confusion.csv", header=[0, 1], index_col=[0, 1])
    readers = {
        "cardio.": "cardiology_residents",
        "emerg.": "emergency_residents",
        "stud.": "medical_students",
    }
    rows = pd.read_csv(shared / "data/ecg.csv")
    rows["maker"] += " " + rows["finding"]
    found = auditkit.audit(rows, **ROLES, **QUICK).makers.set_index("maker")
    for finding in rows["finding"].unique():
        for printed, maker in readers.items():
            table = published.loc[finding, printed].to_numpy().ravel().tolist()
            assert found.loc[f"{maker} {finding}", ["tn", "fp", "fn", "tp"]].tolist() == table


@pytest.mark.parametrize(
    ("levels", "cells", "missing"), [(0, 1, 0), (3, 1, 0), (8, 3, 0), (0, 3, 0.1), (6, 1, 0.2)]
)
def test_agrees_with_the_oracle(levels, cells, missing):
    rng = np.random.default_rng(levels + cells)
    world = World(
        makers=14,
        cases=40,
        caseload_spread=1.2,
        prevalence=0.35,
        skill_spread=1,
        auc=0.85,
        score_levels=levels,
        rows_per_patient=2,
    )
    rows = simulate(world, rng).cases.rename(columns={"patient": "cluster"})
    rows["within"] = rng.integers(cells, size=len(rows))
    rows["outcome"] = rows["outcome"].mask(rng.random(len(rows)) < missing)
    found = auditkit.audit(rows, **ROLES, **QUICK, cluster="cluster", within="within").makers.set_index(
        "maker"
    )
    for maker, own in rows.groupby("maker"):
        expected = p_values(own, few_scores=rows["score"].nunique() < 5)
        assert found.loc[maker, ["p_machine", "p_human"]].tolist() == pytest.approx(expected, abs=1e-10)


def test_fishers_mid_p_is_the_sum_over_all_tables():
    rng = np.random.default_rng(0)
    size = np.concatenate([rng.integers(0, 12, 300), rng.integers(100, 600, 20)])
    first, second = rng.binomial(size, 0.36), rng.binomial(size, 0.3)
    expected = [
        sum((1 + (x > a)) * comb(n, x) * comb(n, a + b - x) for x in range(a, a + b + 1))
        / (2 * comb(2 * n, a + b))
        for a, b, n in zip(first.tolist(), second.tolist(), size.tolist(), strict=True)
    ]
    np.testing.assert_allclose(fisher_mid_pvalue(first, second, size), expected, rtol=1e-10)


@pytest.mark.parametrize("cases", [40, 750])
@pytest.mark.parametrize(
    "world",
    [{}, {"case_mix": 0.4}, {"score_levels": 5}, {"rows_per_patient": 4}, {"prevalence": 0.3, "auc": 0.84}],
    ids=str,
)
def test_makers_who_equal_the_machine_are_rarely_called_worse(cases, world):
    evidence = simulate(World(makers=2000, cases=cases, **world), seed=1).evidence()
    verdicts = matched_workload(evidence, ErrorControl())
    # The mid-p is near its level in large samples, so the count is judged as a binomial one.
    for p in (verdicts.p_machine, verdicts.p_human):
        assert np.sum(p <= 0.05) <= stats.binom.ppf(0.95, 2000, 0.05)


def test_worse_and_better_makers_are_found():
    world = World(makers=100, cases=1000, prevalence=0.3, auc=0.8)
    verdicts = matched_workload(simulate(world, skill=[0.4, 1.5] * 50).evidence(), ErrorControl())
    assert verdicts.machine_wins[::2].all() and verdicts.human_wins[1::2].all()


def test_the_gain_interval_covers_zero_for_equal_makers():
    evidence = simulate(World(makers=1000, cases=400, prevalence=0.2, rows_per_patient=3), 2).evidence()
    lower, upper = evidence.comparison.gain().ends[2:]
    assert 0.94 <= np.mean((lower <= 0) & (upper >= 0)) <= 0.995


def test_the_machine_flags_as_many_as_each_maker():
    evidence = simulate(World(makers=30, cases=50, score_levels=4), 5).evidence()
    np.testing.assert_allclose(np.bincount(evidence.maker, evidence.machine_weight), evidence.counts.flags)


def test_bounds_hold_whatever_the_unknown_outcomes_were(clinic):
    rows = clinic[clinic["maker"] == "D-04"].head(60).reset_index(drop=True)
    hidden = rows.index[rows["decision"] != (rows["score"] > rows["score"].quantile(0.8))][:4]
    copies = []
    for number, outcomes in enumerate([[np.nan] * 4, *itertools.product([0, 1], repeat=4)]):
        copies.append(rows.astype({"outcome": float}).assign(maker=f"M{number}"))
        copies[-1].loc[hidden, "outcome"] = outcomes
    found = auditkit.audit(pd.concat(copies), **ROLES, **QUICK, cluster="none").makers
    bounded, possible = found.iloc[0], found.iloc[1:]
    for name in ("gain", "tpr", "fpr"):
        assert [bounded[f"{name}_min"], bounded[f"{name}_max"]] == pytest.approx(
            [possible[name].min(), possible[name].max()]
        )
    assert np.isnan(bounded["gain"]) and bounded["gain_min"] < bounded["gain_max"]


def test_each_lack_of_evidence_is_named():
    score, sick = np.linspace(0, 1, 40), np.arange(40) >= 30
    makers = {
        "Flagged none": (score < 0, sick),
        "Flagged all": (score >= 0, sick),
        "None of their cases had": (score < 0.2, score < 0),
        "Nearly always agrees": (score > 0.6, sick),
        "Too few cases": (np.roll(sick, -2), sick),
    }
    rows = pd.concat(
        pd.DataFrame({"maker": m, "decision": d, "outcome": y, "score": score})
        for m, (d, y) in makers.items()
    )
    found = auditkit.audit(rows, **ROLES, **QUICK).makers.set_index("maker")
    assert set(found["verdict"]) == {"insufficient"}
    assert all(reason.startswith(maker) for maker, reason in found["reason"].items())
    assert np.isnan(found.loc["None of their cases had", "tpr"])


def test_a_maker_whose_cases_were_cut_is_not_said_to_agree_with_the_machine():
    score, day = np.tile(np.linspace(0, 1, 40), 2), np.repeat(["2026-01-05", "2026-06-01"], 40)
    rows = pd.DataFrame({"outcome": score > 0.7, "score": score + np.arange(80) / 1e4, "date": day})
    cuts = {"moved": np.repeat([0.1, 0.9], 40), "steady": 0.6}
    rows = pd.concat(rows.assign(maker=maker, decision=score > cut) for maker, cut in cuts.items())
    found = auditkit.audit(rows, **ROLES, **QUICK, date="date", cluster="none").makers
    assert [reason[:13] for reason in found["reason"]] == ["Their thresho", "Nearly always"]


def test_a_decision_that_changes_the_outcome_gives_no_verdict_from_own_cases(clinic):
    found = auditkit.audit(clinic, **ROLES | {"outcome_affected": True}, **QUICK).makers
    assert set(found["verdict"]) == {"insufficient"}
    assert (found["unknown"] == found["flags"]).all()
