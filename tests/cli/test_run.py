import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import auditkit
from tests.conftest import FLAGS, QUICK, QUICK_FLAGS, ROLES

BAD = {
    "missing column": (lambda rows: rows.drop(columns="score"), "score"),
    "third decision": (lambda rows: rows.assign(decision=rows["decision"].mask(rows.index == 7, 7)), "row 9"),
    "third outcome": (lambda rows: rows.assign(outcome=rows["outcome"].mask(rows.index == 7, 2)), "row 9"),
    "text score": (
        lambda rows: rows.assign(score=rows["score"].astype(str).mask(rows.index == 7, "high")),
        "row 9",
    ),
    "one class": (lambda rows: rows.assign(outcome=0), "outcome"),
    "no rows": (lambda rows: rows.head(0), "bad.csv"),
    "empty": (lambda rows: pd.DataFrame(), "bad.csv"),
    "reversed score": (lambda rows: rows.assign(score=1 - rows["score"]), "wrong way"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, clinic, tmp_path, fault):
    spoil, named = BAD[fault]
    spoil(clinic).to_csv(tmp_path / "bad.csv", index=False)
    status, out, error = cli("run", tmp_path / "bad.csv", *FLAGS, *QUICK_FLAGS, "--out", tmp_path / "out")
    assert (status, out, error.count("\n")) == (2, "", 1) and named in error
    assert [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_flags_toml_and_python_give_the_same_bytes(cli, clinic_file, tmp_path):
    (tmp_path / "audit.toml").write_text(
        'source = "clinic.csv"\nmaker = "maker"\ndecision = "decision"\noutcome = "outcome"\nscore ='
        ' ["score"]\noutcome_affected = false\nseed = 1\n[set.matched_workload]\nlevel = 0.1\nmultiplicity ='
        ' "by"\n'
    )
    holm = "--set=matched_workload.multiplicity=holm"
    assert (
        cli("run", tmp_path / "audit.toml", *QUICK_FLAGS, holm, "--seed=4", "--out", tmp_path / "a")[0] == 0
    )
    level = "--set=matched_workload.level=0.1"
    assert (
        cli("run", clinic_file, *FLAGS, *QUICK_FLAGS, holm, level, "--seed=4", "--out", tmp_path / "b")[0]
        == 0
    )
    chosen = {"matched_workload": {"multiplicity": "holm", "level": 0.1}}
    auditkit.audit(clinic_file, **ROLES, **QUICK, seed=4, set=chosen).write(tmp_path / "c")
    saved = {(tmp_path / name / "results.json").read_bytes() for name in "abc"}
    assert len(saved) == 1 and json.loads(saved.pop())["settings"]["set"] == chosen


def test_the_fixed_columns_are_there(cli, clinic_file, tmp_path):
    assert cli("run", clinic_file, *FLAGS, "--no-pdf", "--regress=region", "--out", tmp_path / "out")[0] == 0
    fixed = {
        "makers": (
            "maker outcome n tp fp fn tn tpr fpr gain p_machine p_human q_machine q_human verdict watch"
            " threshold"
        ),
        "criteria": "maker outcome criterion statistic machine_wins threshold",
        "regressions": "outcome response model specification term estimate se t n",
        "policies": "outcome policy tpr fpr f1 tpr_at_human_fpr recommended",
    }
    for name, columns in fixed.items():
        assert set(columns.split()) <= set(pd.read_csv(tmp_path / f"out/tables/{name}.csv").columns)
    for path in (tmp_path / "out").rglob("*.*"):
        assert str(tmp_path).encode() not in path.read_bytes()


def test_the_demo_writes_two_audits_and_a_trial_that_verify(cli, tmp_path, can_print):
    status, out, _ = cli("demo", "--out", tmp_path)
    assert status == 0 and "What was found?" in out and "1 raises an alarm" in out
    for name in ("audit", "programme", "trial"):
        assert (tmp_path / name / "report.pdf").exists() is can_print
        assert "Simulated" in (tmp_path / name / "index.html").read_text(encoding="utf-8")
        assert cli("verify", tmp_path / name, "--source", tmp_path / f"simulated-{name}.csv")[0] == 0
    assert cli("demo", "--out", tmp_path)[0] == 2


def test_piped_output_keeps_letters_that_the_code_page_lacks(clinic, tmp_path):
    clinic.assign(maker="Łu" + clinic["maker"]).to_csv(tmp_path / "cases.csv", index=False)
    command = [sys.executable, "-m", "auditkit", "inspect", tmp_path / "cases.csv"]
    run = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert run.returncode == 0 and "ŁuD-0" in run.stdout.decode()


def test_plugins_lists_each_kind_with_its_options(cli):
    listed = {entry["name"]: entry for entry in json.loads(cli("plugins", "--json")[1])}
    assert {entry["kind"] for entry in listed.values()} == {
        "adapter",
        "scorer",
        "criterion",
        "estimator",
        "analysis",
        "preset",
    }
    assert listed["bayes"]["options"]["prior"]["default"] == 1
    assert "criterion bayes  (decision-auditkit" in cli("plugins")[1]


def test_simulate_never_replaces_a_file_unasked(cli, tmp_path):
    arguments = ["simulate", "--makers=3", "--cases=10", "--out", tmp_path / "cases.csv"]
    assert [cli(*arguments)[0], cli(*arguments)[0], cli(*arguments, "--overwrite")[0]] == [0, 2, 0]
    assert len(pd.read_csv(tmp_path / "cases.csv")) == 30


def test_simulate_keeps_a_seed_that_comes_before_the_kind_and_the_cases_apart_from_the_truth(cli, tmp_path):
    before, after, plain = (tmp_path / f"{name}.csv" for name in ("before", "after", "plain"))
    cli("simulate", "--seed=3", "trial", "--cases=50", "--out", before)
    cli("simulate", "trial", "--seed=3", "--cases=50", "--out", after)
    cli("simulate", "trial", "--cases=50", "--out", plain)
    assert before.read_bytes() == after.read_bytes() != plain.read_bytes()
    assert cli("simulate", "--out", tmp_path / "both.csv", "--truth", tmp_path / "both.csv")[0] == 2


def test_progress_is_shown_only_in_a_terminal(cli, clinic_file, tmp_path, monkeypatch):
    arguments = ["run", clinic_file, *FLAGS, *QUICK_FLAGS, "--out", tmp_path / "out", "--overwrite"]
    assert cli(*arguments)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Writing the report" in cli(*arguments)[2]
