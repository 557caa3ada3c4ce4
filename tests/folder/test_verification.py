import hashlib
import json
import shutil

import pytest

import auditkit
from tests.conftest import FLAGS, QUICK, QUICK_FLAGS, ROLES

PLUGIN = """
import auditkit

class Note(auditkit.Options):
    path: str = ""

@auditkit.hookimpl
def auditkit_analyses():
    run = lambda *_: [auditkit.Section("Note")]
    yield auditkit.Analysis(name="note", description="A note.", options=Note, run=run)
"""


@pytest.fixture(scope="module")
def audits():
    return {}


@pytest.fixture
def folder(audits, clinic_file, tmp_path, tmp_path_factory):
    """A copy of one audit, which the first test to ask for it writes."""
    if not audits:
        audits["clinic"] = auditkit.audit(clinic_file, **ROLES, **QUICK).write(
            tmp_path_factory.mktemp("audit")
        )
    return shutil.copytree(audits["clinic"], tmp_path / "audit")


def edit(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def rehash(folder):
    """Cover an edit's tracks, as the party being audited could."""
    files = (path for path in folder.rglob("*.*") if path.name != "manifest.json")
    hashes = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }
    edit(folder / "manifest.json", lambda manifest: manifest.update(outputs=hashes))


def table(results, name):
    return next(
        table for section in results["sections"] for table in section["tables"] if table["name"] == name
    )


def test_a_fresh_audit_passes_also_when_moved_and_its_source_renamed(
    cli, clinic, clinic_file, tmp_path, can_print
):
    clinic.query("maker in ['D-01', 'D-04', 'D-05', 'D-11']").to_csv(clinic_file, index=False)
    everything = ["--group=region", "--protected=community", "--dossier-pdfs=verdicts"]
    assert cli("run", clinic_file, *FLAGS, *everything, "--out", tmp_path / "audit")[0] == 0
    moved = shutil.move(tmp_path / "audit", tmp_path / "elsewhere")
    status, out, _ = cli("verify", moved, "--source", clinic_file.rename(tmp_path / "copy.csv"))
    assert status == 0 and out.startswith("Verified.") and "same results" in out
    assert not can_print or (moved / "makers/D-01.pdf").exists()


def test_hashes_alone_are_not_called_verified(cli, folder):
    status, out, _ = cli("verify", folder)
    assert status == 0 and "Only the hashes" in out and "verified" not in out.lower()


def test_what_a_desktop_leaves_in_the_folder_is_ignored(folder, clinic_file):
    for name in ("._index.html", "makers/._D-01.html", "._tables", "tables/.~lock.makers.csv#"):
        (folder / name).write_bytes(b"\0\5\26\7")
    assert auditkit.verify(folder, clinic_file)


def test_the_files_of_a_glob_may_be_renamed_into_another_order(clinic, tmp_path):
    clinic[:2000].to_csv(tmp_path / "q1.csv", index=False)
    clinic[2000:].to_csv(tmp_path / "q2.csv", index=False, sep=";")
    folder = auditkit.audit(tmp_path / "*.csv", **ROLES, **QUICK).write(tmp_path / "audit")
    (tmp_path / "q1.csv").rename(tmp_path / "winter.csv")
    assert auditkit.verify(folder, tmp_path / "*.csv")
    assert "input: q1.csv" in auditkit.verify(folder, tmp_path / "q*.csv").differences[0]


def test_wide_files_give_the_same_folds_under_any_names(clinic, tmp_path):
    cases = clinic[:1200].assign(ann=clinic["decision"], bo=(clinic["score"] > 0.3).astype(int))
    for name, part in (("a", cases[:500]), ("b", cases[500:])):
        (tmp_path / name).mkdir()
        part[["ann", "bo", "outcome", "score"]].to_csv(tmp_path / name / f"{name}.csv", index=False)
    settings = ROLES | QUICK | {"wide": ["ann", "bo"], "score": (), "features": "score", "scorer": "logistic"}
    folder = auditkit.audit(tmp_path / "*/*.csv", **settings, maker_ids="shared").write(
        tmp_path / "audits/out"
    )
    (tmp_path / "a/a.csv").rename(tmp_path / "a/b.csv")
    assert auditkit.verify(folder, tmp_path / "*/*.csv")


@pytest.mark.parametrize(
    ("here", "there", "passes"),
    [
        (0.09688025029873679, 0.09688024995380135, True),  # A fitted threshold, on Linux and on Windows.
        (0.1225 + 1e-16, 0.1225 - 1e-16, True),
        (0.0, 1e-17, True),
        (0.09688, 0.09689, False),
        (0.1225 + 1e-8, 0.1225 - 1e-8, False),
        (50_000_000, 50_000_001, False),
    ],
)
@pytest.mark.parametrize("place", ["table", "finding"])
def test_rounding_passes_unless_a_reader_could_see_it(clinic, tmp_path, here, there, passes, place):
    def giving(value):
        values = {"x": auditkit.number(value)}
        table, finding = auditkit.Table("fit", "Fit", values), auditkit.Finding("It is {x}.", values)
        parts = {"tables": [table]} if place == "table" else {"findings": [finding]}
        section = auditkit.Section("Fit", **parts)
        return [auditkit.Analysis(name="fit", description="A fit.", run=lambda *_: [section])]

    cases = clinic[:1000]
    audit = auditkit.audit(cases, **ROLES, **QUICK | {"analysis": "fit"}, plugins=giving(here))
    assert bool(auditkit.verify(audit.write(tmp_path / "out"), cases, plugins=giving(there))) is passes


def test_a_folder_of_another_version_is_neither_verified_nor_accused(cli, folder, clinic_file, tmp_path):
    def backdate(results):
        table(results, "makers")["columns"]["tp"]["values"][2] = 99
        for component in results["components"]:
            component["version"] = "0.0.9"

    edit(folder / "results.json", backdate)
    edit(
        folder / "manifest.json", lambda manifest: manifest["versions"].update({"decision-auditkit": "0.0.9"})
    )
    rehash(folder)
    (difference,) = auditkit.verify(folder, clinic_file).differences
    assert difference.startswith("version: the audit used decision-auditkit 0.0.9")
    status, out, _ = cli("verify", folder, "--source", clinic_file)
    assert status == 1 and "the version differs" in out and "verified" not in out.lower()
    (tmp_path / "other.csv").write_bytes(clinic_file.read_bytes()[:-100])
    assert "input: other.csv" in cli("verify", folder, "--source", tmp_path / "other.csv")[1]


@pytest.mark.parametrize("command", ["dossier", "compare", "plan"])
def test_nothing_is_made_from_edited_results(cli, folder, tmp_path, command):
    other = shutil.copytree(folder, tmp_path / "other")
    edit(folder / "results.json", lambda r: table(r, "makers")["columns"]["tp"]["values"].__setitem__(2, 99))
    more = {"dossier": ["D-03", "--out", tmp_path / "made"], "compare": [other, "--out", tmp_path / "made"]}
    status, _, error = cli(command, folder, *more.get(command, []))
    assert status == 2 and "was changed after the audit" in error and not (tmp_path / "made").exists()
    with pytest.raises(auditkit.InputError, match="was changed"):
        auditkit.open_audit(folder)


def test_an_edited_input_cell_is_named(cli, folder, clinic, clinic_file):
    clinic.loc[0, "outcome"] = 1 - clinic.loc[0, "outcome"]
    clinic.to_csv(clinic_file, index=False)
    status, out, _ = cli("verify", folder, "--source", clinic_file)
    assert status == 1 and "input: clinic.csv is not the source" in out and "column positives, D-01" in out


@pytest.mark.parametrize("name", ["tables/makers.csv", "makers/D-01.html", "index.html"])
def test_an_edited_output_is_named_even_when_the_manifest_is_edited_too(cli, folder, clinic_file, name):
    (folder / name).write_bytes((folder / name).read_bytes().replace(b"500", b"501", 1))
    status, out, _ = cli("verify", folder)
    assert status == 1 and f"output: {name} was changed" in out
    rehash(folder)
    status, out, _ = cli("verify", folder, "--source", clinic_file)
    assert status == 1 and f"output: {name} does not follow" in out


@pytest.mark.parametrize(
    ("name", "change", "named"),
    [
        (
            "results.json",
            lambda r: table(r, "makers")["columns"]["tp"]["values"].__setitem__(2, 99),
            "result: table makers (Verdicts), column tp, D-03: 99",
        ),
        (
            "results.json",
            lambda r: next(s for s in r["sections"] if s["title"] == "Verdicts")["findings"][0].update(
                text="All is well."
            ),
            "result: results > sections > Verdicts > findings",
        ),
        (
            "results.json",
            lambda r: table(r, "makers")["columns"]["verdict"]["values"]["levels"].reverse(),
            "result: table makers (Verdicts), column verdict, D-01: ",
        ),
        ("results.json", lambda r: r["sections"].pop(), "result: results > sections has"),
        ("results.json", lambda r: r["settings"].update(min_cases=9), "setting: min_cases is 9"),
        ("manifest.json", lambda m: m.update(seed=5), "setting: seed"),
        (
            "manifest.json",
            lambda m: m["versions"].update({"decision-auditkit": "0.0.1"}),
            "output: the version of decision-auditkit is",
        ),
    ],
)
def test_a_forgery_is_named(folder, clinic_file, name, change, named):
    edit(folder / name, change)
    rehash(folder)
    assert any(line.startswith(named) for line in auditkit.verify(folder, clinic_file).differences)


def test_a_forged_label_is_named(clinic, tmp_path):
    settings = QUICK | {"analysis": "groups", "group": "region", "label": "region:Area"}
    folder = auditkit.audit(clinic, **ROLES, **settings).write(tmp_path / "audit")
    saved = (folder / "results.json").read_bytes()
    (folder / "results.json").write_bytes(
        saved.replace(b'"display":{"levels":["Area"]', b'"display":{"levels":["Ward"]')
    )
    rehash(folder)
    assert "Ward is saved, and the rerun gives Area" in auditkit.verify(folder, clinic).differences[0]


def test_missing_and_added_files_are_named(folder):
    (folder / "makers/D-01.html").rename(folder / "makers/D-99.html")
    missing, added = auditkit.verify(folder).differences
    assert "D-01.html is missing" in missing and "D-99.html is not part" in added


def test_nothing_outside_the_folder_is_opened(folder, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("secret")
    (folder / "link.txt").symlink_to(outside)
    names = dict.fromkeys(["../outside.txt", str(outside), "link.txt"], hashlib.sha256(b"secret").hexdigest())
    edit(folder / "manifest.json", lambda manifest: manifest["outputs"].update(names))
    assert auditkit.verify(folder).differences == [
        f"output: {name} is missing, or is not a file inside the folder" for name in names
    ]


@pytest.mark.parametrize("setting", ["plugin", "templates", "scheduler", "makers", "query"])
def test_a_folder_cannot_name_code_a_file_or_a_query(cli, folder, clinic_file, tmp_path, setting):
    (folder / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit(
        folder / "results.json",
        lambda results: results["settings"].update({setting: str(folder / "planted.py")}),
    )
    rehash(folder)
    status, _, error = cli("verify", folder, "--source", clinic_file)
    assert status == 2 and setting in error and not (tmp_path / "ran").exists()


def test_files_plugins_and_their_text_options_must_be_given_again(cli, clinic, clinic_file, tmp_path):
    (tmp_path / "note.py").write_text(PLUGIN)
    clinic.groupby("maker")["score"].mean().rename("size").to_csv(tmp_path / "staff.csv")
    extras = [
        f"--makers={tmp_path / 'staff.csv'}",
        f"--plugin={tmp_path / 'note.py'}",
        "--set=note.path=model.bin",
    ]
    assert (
        cli("run", clinic_file, *FLAGS, *QUICK_FLAGS, "--analysis=note", *extras, "--out", tmp_path / "out")[
            0
        ]
        == 0
    )
    for left_out in extras:
        status, _, error = cli(
            "verify", tmp_path / "out", "--source", clinic_file, *(set(extras) - {left_out})
        )
        assert status == 2 and left_out.split("=")[0] in error
    assert cli("verify", tmp_path / "out", "--source", clinic_file, *extras)[0] == 0
    (tmp_path / "note.py").write_text(PLUGIN + "# changed\n")
    assert (
        "version: the audit used note.py"
        in cli("verify", tmp_path / "out", "--source", clinic_file, *extras)[1]
    )


def test_json_gives_a_program_all_that_a_person_gets(cli, folder, clinic_file, tmp_path):
    def both(*arguments):
        (status, said, error), (again, out, _) = (
            cli("verify", *arguments),
            cli("verify", *arguments, "--json"),
        )
        found = json.loads(out)
        assert status == again == found["exit_status"] and found["ok"] == (status == 0)
        lines = [found["summary"], *(each["message"] for each in found["differences"][:20]), *found["notes"]]
        assert all(line in " ".join((said + error).split()) for line in lines)
        return status, found["status"], [each["kind"] for each in found["differences"]]

    assert both(folder) == (0, "hashes_match", [])
    assert both(folder, "--source", clinic_file) == (0, "verified", [])
    for number in range(25):
        (folder / f"{number}.txt").touch()
    assert both(folder) == (1, "differs", ["output"] * 25)
    assert both(tmp_path / "nowhere") == (2, "error", [])


def test_a_saved_protocol_is_never_a_path_to_open(folder, clinic_file, tmp_path):
    (tmp_path / "protocol.toml").write_text("seed = 0")
    edit(folder / "results.json", lambda r: r["settings"].update(protocol=str(tmp_path / "protocol.toml")))
    with pytest.raises(auditkit.InputError, match="--protocol cannot be"):
        auditkit.verify(folder, clinic_file)
