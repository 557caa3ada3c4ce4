"""No maker's name reaches a public or pseudonymous folder, through any column or text."""

import re

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import Analysis, Finding, Section, label
from auditkit.results.identifiers import IdSearch
from tests.conftest import QUICK, ROLES
from tests.results.test_disclosure import simulated

NAMES = np.array([f"Q{a}{b}" for a in "aeiouy" for b in "xzvk"], dtype=object)
"""Too short for the last guard to search for."""


@pytest.fixture(params=["public", "blind"])
def edition(request, tmp_path):
    (tmp_path / "key").write_text("a secret of some length")
    return {"edition": "public"} if request.param == "public" else {"pseudonym_key": tmp_path / "key"}


@pytest.fixture
def rows():
    rows = simulated(0, makers=24)
    return rows.assign(name=NAMES[rows["maker"]], maker=[f"GMC-{7000 + m}" for m in rows["maker"]])


def names_in(folder):
    written = b"".join(path.name.encode() + b" " + path.read_bytes() for path in folder.rglob("*.*"))
    return re.findall(rb"\bQ[aeiouy][xzvk]\b|GMC-7", written)


def test_no_name_comes_through_a_column(rows, edition, tmp_path):
    # Two makers share a name, and one case of the first stands under another's.
    shared = rows["name"].replace({NAMES[1]: NAMES[2]})
    stray = shared.mask(rows.index == 0, NAMES[5])
    rows = rows.assign(team=stray, room=stray, list=stray, badge=shared)
    roles = {"group": "team", "within": "room", "protected": "list", "regress": "badge"}
    audit = auditkit.audit(rows, **ROLES, **edition, **roles, criterion="matched_workload", pdf=False)
    assert "fairness" in audit.tables and ("groups" in audit.tables) == ("pseudonym_key" in edition)
    assert not names_in(audit.write(tmp_path / "out"))


def test_no_name_comes_through_a_level_that_one_maker_holds(rows, edition, tmp_path):
    rows["clinic"] = np.where(rows["name"] == NAMES[0], f"Dr {NAMES[0]}'s rooms", "Main")
    settings = ROLES | edition | {"within": "clinic", "group": "clinic", "pdf": False}
    folder = auditkit.audit(rows, **settings, criterion="matched_workload").write(tmp_path / "out")
    assert not names_in(folder) and "Main" in (folder / "results.json").read_text("utf-8")


def test_no_name_comes_through_the_makers_table(rows, edition, tmp_path):
    makers = pd.DataFrame({"maker": rows["maker"].unique()})
    makers.assign(mentor=np.repeat(makers["maker"][:3], 8).to_numpy()).to_csv(tmp_path / "m.csv", index=False)
    settings = ROLES | edition | {"makers": tmp_path / "m.csv", "analysis": "regressions", "pdf": False}
    assert not names_in(auditkit.audit(rows, **settings).write(tmp_path / "out"))


def test_no_name_comes_through_a_covariate(rows, edition, tmp_path):
    rows["shown"] = rows.index % 2
    roles = {"maker": "maker", "decision": "decision", "outcome": "outcome", "treatment": "shown"}
    audit = auditkit.audit(rows, **roles, **edition, covariates="name", estimator="diagnostics", pdf=False)
    assert len(audit.table("balance")) > 1 and not names_in(audit.write(tmp_path / "out"))


def test_no_name_comes_through_the_names_of_files(rows, edition, tmp_path):
    for name, own in rows.groupby("name"):
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    audit = auditkit.audit(str(tmp_path / "*.csv"), **ROLES, **QUICK, **edition)
    assert not names_in(audit.write(tmp_path / "out"))


def test_a_blind_audit_of_one_maker_keeps_its_categories(rows, tmp_path):
    (tmp_path / "key").write_text("a secret of some length")
    settings = ROLES | {"protected": "community", "analysis": "fairness", "pseudonym_key": tmp_path / "key"}
    audit = auditkit.audit(rows[rows["name"] == NAMES[0]], **settings)
    assert set(audit.table("fairness")["category"]) == {"A", "B"}


def test_the_maker_column_under_another_spelling_is_refused(rows, edition):
    roles = ROLES | {"maker": "doctor_id", "within": "Doctor ID"}
    with pytest.raises(auditkit.InputError, match="would print the makers' ids"):
        auditkit.audit(rows.rename(columns={"maker": "doctor_id"}), **roles, **QUICK, **edition)


def test_the_last_guard_stops_an_id_in_the_title_or_in_a_plugins_label(rows, edition):
    with pytest.raises(auditkit.InputError, match="'GMC-7003' stands in the setting --title"):
        auditkit.audit(rows, **ROLES, **QUICK, **edition, title="After the complaint about gmc-7003")
    finding = Finding("The busiest is {who}.", {"who": label("GMC-7011")}, support=99)
    careless = Analysis(name="careless", description="D.", run=lambda *_: [Section("S", findings=[finding])])
    with pytest.raises(auditkit.InputError, match="'GMC-7011' stands in the results of careless"):
        auditkit.audit(rows, **ROLES, **edition, analysis="careless", plugins=[careless])


@pytest.mark.parametrize("name", ["Okonkwo", "jokonkwo"])
def test_the_last_guard_stops_a_one_word_id_in_a_sentence_or_as_the_auditor(rows, edition, name):
    rows["maker"] = rows["maker"].replace({"GMC-7003": name})
    with pytest.raises(auditkit.InputError, match="stands in the setting --auditor"):
        auditkit.audit(rows, **ROLES, **QUICK, **edition, auditor=f"Dr {name}")
    finding = Finding(f"The busiest is {name}.", support=99)
    careless = Analysis(name="careless", description="D.", run=lambda *_: [Section("S", findings=[finding])])
    with pytest.raises(auditkit.InputError, match="stands in the results of careless"):
        auditkit.audit(rows, **ROLES, **edition, analysis="careless", plugins=[careless])


@pytest.mark.parametrize("alone", [True, False])
def test_no_short_name_comes_through_the_name_of_one_file(rows, alone, tmp_path):
    (tmp_path / "key").write_text("a secret of some length")
    rows = rows[rows["name"] == NAMES[0]] if alone else rows.assign(maker=rows["name"])
    rows.to_csv(source := tmp_path / f"complaint {NAMES[0]}.csv", index=False)
    audit = auditkit.audit(source, **ROLES, **QUICK, pseudonym_key=tmp_path / "key")
    assert not names_in(audit.write(tmp_path / "out"))


def test_ids_that_are_ordinary_words_or_numbers_stop_nothing(rows, edition):
    ids = ["1", "2019", "North", "machine", "Jensen", "Cases", "All", "95", "community", "Fairness"]
    ids += [
        "Summary",
        "Humans",
        "Verdict",
        "Combined",
        "Handover",
        "Bootstrap",
        "Internal",
        "Public",
        "Outcome",
    ]
    rows["maker"] = rows["maker"].replace(dict(zip(rows["maker"].unique(), ids, strict=False)))
    audit = auditkit.audit(rows, **ROLES, **edition, protected="community", title="North, 2019")
    assert set(audit.table("fairness")["category"]) == {"A", "B"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("seen by D-104.", "D-104"),
        ("seen by D-1045", None),
        ("DR ANA  RUIZ's list", "Dr Ana Ruiz"),
        ("judge_Okonkwo", "Okonkwo"),
        ("no. 4471902", "4471902"),
        ("North, 1 of 17", None),
    ],
)
def test_an_id_is_found_whole_and_in_any_letter_case(text, found):
    search = IdSearch(["D-104", "Dr Ana Ruiz", "Okonkwo", "4471902", "North", "1", "17"])
    assert search.find(text, words=True) == found
