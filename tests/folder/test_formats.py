import csv
import io
import json
import re
import zipfile
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import auditkit
from auditkit.folder.formats import csv_bytes, results_json, results_schema
from tests.conftest import QUICK, ROLES

HERE = Path(__file__).parent
SCHEMA = HERE.parents[1] / "docs/results.schema.json"


def unlinked(page):
    return re.sub(r"</?a\b[^>]*>", "", page.read_text("utf-8"))


def test_the_published_schema_is_current_and_holds(clinic):
    schema = json.loads(SCHEMA.read_text(encoding="utf-8"))
    assert schema == results_schema()
    saved = json.loads(results_json(auditkit.audit(clinic, **ROLES, **QUICK).results))
    jsonschema.validate(saved, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(saved | {"format": 3}, schema)


def test_every_page_and_table_comes_from_the_saved_results(clinic, tmp_path):
    first = auditkit.audit(clinic, **ROLES, group="region", protected="community", pdf=False).write(
        tmp_path / "a"
    )
    second = auditkit.open_audit(first).write(tmp_path / "b")
    hashes = [json.loads((folder / "manifest.json").read_bytes())["outputs"] for folder in (first, second)]
    assert hashes[0] == hashes[1]


def test_a_folder_of_format_1_opens_whole(cli, tmp_path):
    """format-1.zip is a simulated audit and trial as format 1 wrote them. It must never be regenerated."""
    zipfile.ZipFile(HERE / "format-1.zip").extractall(tmp_path / "old")
    assert auditkit.verify(tmp_path / "old")
    opened = auditkit.open_audit(tmp_path / "old")
    assert {"makers", "estimates", "groups"} <= set(opened.tables)
    again = opened.write(tmp_path / "new")
    for table in (tmp_path / "old/tables").iterdir():
        pd.testing.assert_frame_equal(pd.read_csv(again / "tables" / table.name), pd.read_csv(table))
    before, after = ((folder / "index.html").read_text("utf-8") for folder in (tmp_path / "old", again))
    for part in (r"<h2 id=.*", r"<li><strong>.*", r'<div class="roster">'):
        assert sorted(re.findall(part, after)) == sorted(re.findall(part, before)) != []
    terms = [
        set(re.findall(r"<dt\b[^>]*>(.*)<", page.partition('"glossary">')[2])) for page in (before, after)
    ]
    assert len(terms[0]) > 10 and terms[0] - terms[1] <= {"Points"}
    for page in [*(tmp_path / "old").glob("makers/*.html"), *(tmp_path / "old").glob("groups/*.html")]:
        pages = (page, again / page.parent.name / page.name)
        old, new = (re.findall(r'<div class="finding.*\n.*', unlinked(one)) for one in pages)
        assert old == new != []
    (difference,) = auditkit.verify(tmp_path / "old", pd.DataFrame()).differences
    assert difference.startswith("version: the audit used decision-auditkit 0.1.0")
    assert cli("dossier", tmp_path / "old", opened.makers["maker"][0], "--out", tmp_path)[0] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": 3, "settings": {}, "sections": []}', "Upgrade"),
        ('{"format": 1, "sett', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_an_unreadable_folder_gets_a_clear_error(tmp_path, content, message):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(auditkit.InputError, match=message):
        auditkit.open_audit(tmp_path)


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_text_never_becomes_a_formula_and_numbers_stay_numbers(dtype):
    cells = ["=1+1", "+1", "-1", "@a", "\t=1", " =1", 'a,"b"\nc']
    frame = pd.DataFrame({"=id": pd.Series(cells, dtype=dtype), "gain": -1.5})
    header, *rows = csv.reader(io.StringIO(csv_bytes(frame).decode()))
    assert header == ["'=id", "gain"]
    assert rows == [[f"'{cell}", "-1.5"] for cell in cells[:-1]] + [[cells[-1], "-1.5"]]


def test_tables_of_one_name_are_stacked_whatever_their_columns_hold():
    parts = [
        {"n": auditkit.count([1]), "case": auditkit.label(["a"]), "note": auditkit.text([None])},
        {"n": auditkit.count([1.5]), "case": auditkit.number([2.5]), "ok": auditkit.yes_no([True])},
    ]
    sections = [
        auditkit.Section("S", tables=[auditkit.Table("t", "T", columns)], outcome=outcome)
        for outcome, columns in zip("xy", parts, strict=True)
    ]
    results = auditkit.Results(settings={}, sections=sections)
    written = csv_bytes(results.to_arrow("t")).decode().replace('"', "").splitlines()
    assert written == ["outcome,n,case,note,ok", "x,1,a,,", "y,1.5,2.5,,true"]
    frame = auditkit.Audit(results).table("t")
    assert frame["ok"].tolist() == [pd.NA, True] and frame["note"].dtype == "str"


def test_a_folder_of_format_2_opens_whole(cli, tmp_path):
    """format-2.zip is a simulated audit, in which arrays of over 20 values were packed.

    It must never be regenerated once that format is released.
    """
    zipfile.ZipFile(HERE / "format-2.zip").extractall(old := tmp_path / "old")
    assert auditkit.verify(old) and b'"planes"' in (old / "results.json").read_bytes()
    again = auditkit.open_audit(old).write(tmp_path / "new")
    tables = list((old / "tables").iterdir())
    assert {"makers", "groups", "peers", "indicators"} <= {table.stem for table in tables}
    for table in tables:
        pd.testing.assert_frame_equal(pd.read_csv(again / "tables" / table.name), pd.read_csv(table))
    before, after = (
        re.findall(r'<div class="finding.*\n.*', unlinked(f / "makers/D-1.html")) for f in (old, again)
    )
    assert before == after != []
    assert cli("compare", old, again, "--no-pdf", "--out", tmp_path / "compared")[0] == 0
