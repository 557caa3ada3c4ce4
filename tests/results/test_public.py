import json
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import auditkit
from auditkit import (
    Axis,
    Figure,
    Finding,
    Kind,
    Layer,
    Panel,
    Section,
    Table,
    count,
    label,
    maker_id,
    number,
    rate,
)
from auditkit.results.public import public_edition
from auditkit.results.record import Results
from auditkit.simulation import World, simulate
from tests.conftest import QUICK, ROLES


@pytest.fixture(scope="module")
def cases():
    world = World(
        makers=90,
        cases=150,
        caseload_spread=0.8,
        prevalence=0.25,
        auc=0.8,
        skill=0.7,
        skill_spread=0.4,
        regions=3,
        minority=0.3,
    )
    rows = simulate(world, 1).cases.astype({"maker": str, "region": str, "community": str})
    rows.loc[rows["maker"] == "D-07", "region"] = "Island"
    rows.loc[:6, "community"] = "Rare"
    rows.loc[20:22, "score"] = np.nan
    return rows.assign(quarter=np.where(rows.index % 2, "2026Q1", "2026Q2"))


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    roles = ROLES | {"group": "region", "protected": "community", "regress": "region", "period": "quarter"}
    audit = auditkit.audit(cases, **roles, edition="public", where="maker != 'D-09'")
    return audit.write(tmp_path_factory.mktemp("public") / "out")


def published(*items):
    kinds = {"findings": Finding, "figures": Figure, "tables": Table}
    section = Section(
        "S", **{name: [i for i in items if isinstance(i, kind)] for name, kind in kinds.items()}
    )
    return public_edition(Results(settings={}, sections=[section])).sections


def test_no_file_names_a_maker(folder):
    assert not (folder / "makers").exists() and (folder / "tables/groups.csv").exists()
    for path in folder.rglob("*.*"):
        is_pdf = path.suffix == ".pdf"
        text = (
            "".join(page.extract_text() for page in PdfReader(path).pages)
            if is_pdf
            else path.read_text("utf-8")
        )
        assert not re.search(r"\bD-\d\d\b", text), path


def test_every_count_is_a_multiple_of_20_so_no_difference_is_small(folder):
    results = auditkit.open_audit(folder).results
    columns = [column for _, table in results.tables() for column in table.columns.values()]
    columns += [
        value for s in results.sections for finding in s.findings for value in finding.values.values()
    ]
    counts = np.concatenate([column.values for column in columns if column.kind is Kind.COUNT])
    assert len(counts) > 50 and set(counts[~np.isnan(counts)] % 20) == {0} and 0 not in counts
    rates = np.concatenate([column.values for column in columns if column.kind is Kind.RATE])
    np.testing.assert_array_equal(rates, np.round(rates, 2))
    assert not any(column.kind in (None, Kind.MAKER) for column in columns)
    assert not re.search(
        r"<b>([1-9]|10)</b> (decision makers?|cases?|rows?)", (folder / "index.html").read_text("utf-8")
    )


def test_a_group_of_one_maker_is_hidden_and_cannot_be_had_by_subtraction(folder):
    assert len(set(pd.read_csv(folder / "tables/groups.csv")["group"]) & {"Island", "R-1", "R-2", "R-3"}) == 2
    assert b"Island" not in b"".join(path.read_bytes() for path in folder.rglob("*.*"))


def test_a_rare_protected_group_has_no_figures(folder):
    rare = pd.read_csv(folder / "tables/fairness.csv").pipe(lambda t: t[t.eq("Rare").any(axis=1)])
    assert rare.select_dtypes("number").isna().all().all()


def test_a_public_audit_verifies_when_its_row_filter_is_given_again(folder, cases):
    assert json.loads((folder / "manifest.json").read_bytes())["settings"]["where"] == "(withheld)"
    assert auditkit.verify(folder, cases, where="maker != 'D-09'")


def test_what_is_undeclared_or_about_a_maker_is_dropped():
    points = Panel(Axis("x"), Axis("y"), [Layer("points", [1], [2], owners=["A"])])
    assert not published(
        Finding("Three were late."),
        Finding("{n}", {"n": 3}, support=99),
        Finding("{who}", {"who": maker_id("A")}, support=99),
        Finding("{n}, or {share}", {"n": count(3), "share": rate(0.03)}, support=99),
        Figure("f", "F", "", [points], support=99),
        Table("t", "T", {"n": [3, 4]}),
        Table("t", "T", {"who": maker_id(["A"]), "n": count([300])}),
    )


def test_a_rate_that_would_give_a_small_count_away_is_withheld():
    n, flags = np.array([400, 400, 400]), np.array([7, 396, 123])
    table = Table(
        "t",
        "T",
        {
            "name": label(list("abc")),
            "n": count(n),
            "flags": count(flags),
            "share": rate(flags / n),
            "ratio": number(flags / 400),
            "note": [7, 4, 1],
        },
    )
    frame = published(table)[0].tables[0].to_frame()
    assert frame["ratio"].isna().tolist() == [True, True, False]
    assert list(frame) == ["name", "n", "flags", "share", "ratio"]
    np.testing.assert_array_equal(frame[["flags", "share"]], [[np.nan, np.nan], [400, np.nan], [120, 0.31]])


@pytest.mark.parametrize(
    ("rows", "extra", "message"), [(1000, {}, "at least 3 makers"), (None, {"group": "maker"}, "would print")]
)
def test_what_cannot_be_made_safe_is_refused(clinic, rows, extra, message):
    with pytest.raises(auditkit.InputError, match=message):
        auditkit.audit(clinic[:rows], **ROLES, **QUICK, **extra, edition="public")
