"""Whole audits of records that break an assumption, and of honest ones."""

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import Settings
from auditkit.cli.main import main
from auditkit.engine.checks.clusters import outcome_correlation
from auditkit.engine.checks.thresholds import find_blocks
from auditkit.engine.runner import load_checked
from auditkit.reading import profile
from tests.conftest import QUICK, ROLES
from tests.plugins.adapters.formats import write
from tests.reading.loading import registry
from tests.worlds.records import (
    BROKEN,
    DATED,
    FITTED,
    HONEST,
    REGIONS,
    SCORED,
    clinic,
    first_page,
    moving,
    ordinary,
    outcome_of,
    panel,
    patients,
)

STOPS = {
    "patients return, with no ids": ("--cluster", {"cluster": "none"}),
    "patients return, features drift": ("--cluster", None),
    "every row three times": ("stands 3 times", {"cluster": "none"}),
    "score rescaled midway": ("another scale", {"within": "version"}),
    "newest outcomes late": ("--to 2025-0", {"to": "2025-07"}),
    "newest unflagged outcomes late": ("--to 2025-0", {"assume": "complete-outcomes"}),
    "unflagged outcomes come slowly": ("--to 2025-0", None),
    "only flagged cases followed up": ("Leave blank", {"assume": "complete-outcomes"}),
    "flags prevent most events": ("--outcome-affected yes", {"outcome_affected": True}),
    "a feature gives away 70% of events": ("--allow-feature x_later", {"allow_feature": "x_later"}),
    "the same, as a count with strays": ("--allow-feature x_later", None),
    "a feature repeats the decision": ("--allow-feature x_later", None),
    "999 for a missing score": ("--missing score=999", {"missing": "score=999"}),
    "0 for a missing score": ("--missing score=0", {"assume": "real-scores"}),
}


@pytest.mark.parametrize("name", STOPS)
def test_a_stop_names_a_setting_with_which_the_audit_runs(name):
    (world, settings), (advice, remedy) = BROKEN[name], STOPS[name]
    assert advice in outcome_of(rows := world(0), settings)
    if remedy:
        quick = {"scorer": "logistic"} if "features" in settings else {}
        assert not isinstance(outcome_of(rows, settings | remedy | quick), str)


@pytest.mark.parametrize("name", [name for name in BROKEN if name.startswith("flag rate")])
def test_a_moving_threshold_accuses_nobody(name):
    world, settings = BROKEN[name]
    result, blind = outcome_of(rows := world(0), settings), outcome_of(rows, SCORED)
    z = [each.makers["gain"].sum() / np.linalg.norm(each.makers["gain_se"]) for each in (result, blind)]
    assert z[0] < 2 and z[1] > 3
    assert "machine_better" not in set(result.makers["verdict"])
    assert "matched inside each part" in first_page(result)["How sure is it?"]
    assert "no dates were named" in first_page(blind)["What was taken on trust?"]


def test_makers_who_flag_nothing_have_no_threshold_to_move():
    rows = clinic(0, makers=3, cases=200).assign(decision=lambda r: 0 * r["decision"])
    cases = load_checked(rows, Settings(**ROLES, date="date"), registry()).cases
    assert find_blocks(cases, cases.scores["outcome"]) is None


def test_rows_that_differ_only_in_the_advice_are_no_copies():
    rows = pd.concat([clinic(0, makers=3, cases=50).assign(advice=advice) for advice in (0, 1)])
    with pytest.raises(auditkit.InputError, match="stands 2 times"):
        load_checked(rows, Settings(**ROLES), registry())
    assert len(load_checked(rows, Settings(**ROLES, recommendation="advice"), registry()).cases) == 300


def test_poor_makers_are_still_found_under_a_moving_threshold():
    rows = moving(lambda r: 0.11 + 0.22 * r["time"])(0, skill=[0.25, 1])
    assert (outcome_of(rows, DATED).makers["verdict"] == "machine_better").tolist() == [True, False] * 10


def test_a_threshold_that_differs_by_a_protected_attribute_is_not_excused():
    rows = BROKEN["flag rate differs by site"][0](0).assign(
        sex=lambda r: r["site"].map({"east": "f", "west": "m"})
    )
    result = outcome_of(rows, SCORED | {"group": "site", "protected": "sex"})
    assert result.makers["gain"].tolist() == outcome_of(rows, SCORED).makers["gain"].tolist()


@pytest.mark.parametrize(("levels", "basis"), [(8, "film"), (0, "score")])
def test_shared_cases_are_tested_as_if_they_had_been_named(levels, basis):
    rows = panel(0, levels=levels)
    found = outcome_of(rows if levels else rows.drop(columns="film"), REGIONS)
    named, apart = (outcome_of(rows, REGIONS | more) for more in ({"case": "film"}, {"cluster": "none"}))
    pd.testing.assert_frame_equal(found.table("groups"), named.table("groups"))
    assert (found.table("groups")["gain_upper"] > apart.table("groups")["gain_upper"]).all()
    assert f"the same {basis} tend to share" in first_page(found)["How sure is it?"]
    assert "asserts that the rows are independent" in first_page(apart)["What was taken on trust?"]


def test_a_patients_id_with_no_role_keeps_the_folds_apart():
    rows = patients(0, people=900)
    found, apart = outcome_of(rows, FITTED), outcome_of(rows, FITTED | {"cluster": "none"})
    assert (apart.makers["verdict"] == "machine_better").mean() >= 0.5
    assert "machine_better" not in set(found.makers["verdict"])


def test_rows_that_were_kept_together_are_not_said_to_stand_alone():
    def trusted(rows):
        answers = outcome_of(rows, {"score": "score"}).results.answers()["What was taken on trust?"]
        return " ".join(finding.text for _, finding in answers)

    rows = panel(1, makers=9, levels=8)
    assert "each row is a separate" not in trusted(rows)
    assert "each row is a separate" in trusted(rows.drop(columns="film"))


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl", "dta", "sqlite", "xlsx"])
def test_an_id_is_found_from_the_first_rows_and_used_on_all(ending, tmp_path, monkeypatch):
    monkeypatch.setattr(profile, "_ROWS", 1000)
    rows = panel(1, makers=9, levels=8).sample(frac=1, random_state=0, ignore_index=True)
    cases = load_checked(write(rows, tmp_path, ending), Settings(**ROLES), registry()).cases
    film = rows["film"].to_numpy()[cases.row - cases.row.min()]
    assert len(cases.unit) == len(set(film)) == len(set(zip(film, cases.unit.codes, strict=True)))


def test_the_correlation_is_that_of_a_beta_binomial_and_none_for_a_measurement():
    rng, level = np.random.default_rng(0), np.arange(30_000) // 3
    outcome = rng.random(len(level)) < rng.beta(0.5, 1, 10_000)[level]
    assert outcome_correlation(level, outcome) == (pytest.approx(1 / (0.5 + 1 + 1), abs=0.02), 10_000)
    assert outcome_correlation(level, rng.random(len(level)) < (level / 10_000) ** 8)[0] == 0


def test_a_diagnosis_that_implies_the_outcome_is_no_cluster():
    rows, rng = clinic(0, skill=0.6), np.random.default_rng(0)
    rows["diagnosis"] = 2 * rng.integers(15, size=len(rows)) + rows["outcome"]
    assert "tend to share" not in first_page(outcome_of(rows, SCORED))["How sure is it?"]


@pytest.mark.parametrize(("kind", "seed"), [("scored", 0), ("scored", 1), ("scored", 2), ("fitted", 0)])
def test_honest_records_run_as_they_are(kind, seed):
    sure = first_page(outcome_of(ordinary(seed, cases=300), HONEST[kind]))["How sure is it?"]
    assert "tend to share" not in sure


@pytest.mark.parametrize(
    ("score", "code"),
    [
        (lambda s: np.ceil(10 * s), -1),
        (lambda s: np.rint(300 + 550 * s), 999),
        (lambda s: np.log(s / (1 - s)), -999),
        (lambda s: s, 9),
    ],
)
def test_a_code_is_found_in_a_few_rows_on_any_scale_and_in_either_direction(score, code):
    rows = clinic(0, makers=5, cases=300).assign(score=lambda r: score(r["score"]))
    assert not isinstance(outcome_of(rows, SCORED), str)
    rows.loc[[3, 700], "score"] = code
    assert f"--missing score={code}" in outcome_of(rows, SCORED)
    turned = rows.assign(outcome=1 - rows["outcome"], decision=1 - rows["decision"])
    assert f"--missing score={code}" in outcome_of(turned, SCORED | {"score_direction": "lower"})


def test_percentiles_that_end_at_99_are_real_scores():
    rows = clinic(0, makers=5).assign(score=lambda r: np.ceil(99 * r["score"].rank(pct=True)))
    assert not isinstance(outcome_of(rows, SCORED), str)


def _files(folder, parts):
    for name, rows in parts.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return str(folder / "*.csv")


@pytest.mark.parametrize("names", [("north", "south"), ("hospital1", "hospital2")])
def test_two_institutions_with_the_same_ids_do_not_become_one(tmp_path, names):
    source = _files(tmp_path, {name: clinic(seed, cases=200) for seed, name in enumerate(names)})
    with pytest.raises(auditkit.InputError, match="--maker-ids per-file"):
        auditkit.audit(source, **ROLES, **QUICK, date="date")
    apart = auditkit.audit(source, **ROLES, **QUICK, maker_ids="per-file").makers
    assert len(apart) == 40 and apart["maker"][0] == f"{names[0]}.csv / M000"
    assert len(auditkit.audit(source, **ROLES, **QUICK, maker_ids="shared").makers) == 20


@pytest.mark.parametrize("cut", ["by name", "by date", "by row", "by habit"])
def test_one_institutions_files_need_no_word(tmp_path, cut):
    rows = clinic(
        0, cases=200, rate=lambda r: 0.1 + (cut == "by habit") * r["maker"].str[1:].astype(int) / 40
    )
    first = {"by date": rows["time"] < 0.5, "by row": rows.index < 1900}.get(cut, rows.index % 2 == 0)
    names = ("cases 2025-01", "cases 2025-02") if cut == "by name" else ("old", "new")
    source = _files(tmp_path, dict(zip(names, (rows[first], rows[~first]), strict=True)))
    assert len(auditkit.audit(source, **ROLES, **QUICK, date="date").makers) == 20


def test_the_public_inspections_run_with_their_dates_and_licences(shared):
    roles = {"maker": "sanitarian", "decision": "critical_found", "outcome": "next_critical", "date": "date"}
    settings = roles | {"score": "city_score", "cluster": "licence", "outcome_affected": True}
    trusted = first_page(outcome_of(shared / "data/chicago.csv", settings))["What was taken on trust?"]
    assert "the score was not trained on these cases" in trusted


def test_a_dossiers_cases_are_those_of_the_folds_that_kept_a_patient_together(tmp_path):
    source, out = tmp_path / "cases.csv", tmp_path / "audit"
    patients(0, people=400).to_csv(source, index=False)
    result = outcome_of(source, FITTED | {"scorer": "logistic", "pdf": False})
    result.write(out)
    assert main(["dossier", str(out), "3", "--cases", f"--source={source}", f"--out={tmp_path}/3.csv"]) == 0
    assert len(pd.read_csv(tmp_path / "3.csv")) == 2 * result.makers["differing"][3]
