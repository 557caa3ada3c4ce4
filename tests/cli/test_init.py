import tomllib

from auditkit.settings.toml import resolve
from tests.reading.loading import records

NAMES = {"maker": "DoctorID", "decision": "Referred", "outcome": "true outcome", "score": "risk_score"}


def test_init_suggests_roles_and_leaves_the_assertion_to_the_user(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records().rename(columns=NAMES).assign(sex=["f", "m"] * 30).to_csv("ü.csv", sep=";", index=False)
    assert cli("init", "ü.csv", "--missing", "999", "--out", "plans/audit.toml")[0] == 0
    path = tmp_path / "plans/audit.toml"
    text = path.read_text(encoding="utf-8")
    assert tomllib.loads(text) == NAMES | {
        "source": "../ü.csv",
        "case": "case_id",
        "date": "day",
        "missing": ["999"],
    }
    assert '# protected = "sex"' in text
    status, _, error = cli("run", path, "--out", "out")
    assert status == 2 and "--outcome-affected" in error
    for line in ("outcome_affected = false", "from = ", "to = "):
        text = text.replace(f"# {line}", line)
    path.write_text(text, encoding="utf-8")
    assert resolve(path, {})[1].from_ == "2026-01"
    assert resolve(path, {"from_": "2026-02"})[1].from_ == "2026-02"
    assert cli("init", "ü.csv", "--out", path)[0] == 2
    assert path.read_text(encoding="utf-8") == text


def test_init_recognises_a_trial(tmp_path, cli):
    records().drop(columns="maker").assign(shown=["A", "B"] * 30).to_csv(tmp_path / "t.csv", index=False)
    cli("init", tmp_path / "t.csv", "--out", tmp_path)
    assert resolve(tmp_path / "audit.toml", {})[1].treatment == "shown"
    assert "# treated = " in (tmp_path / "audit.toml").read_text()
