import gzip
import hashlib
import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import auditkit
from auditkit.reading import limits
from tests.plugins.adapters.formats import WRITERS, write
from tests.reading.loading import ROLES, cases_of, loaded, names, plain, records, refusal, small

IDS = st.text("0127AaÜé-_., \"';", min_size=1, max_size=5).filter(lambda name: name == name.strip())
COMPRESSED = ("csv.gz", "csv.bz2", "csv.xz", "csv.zst", "zip")
RUN = ("--maker", "maker", "--decision", "decision", "--outcome", "outcome", "--score", "score")


@settings(max_examples=10, derandomize=True, deadline=None, phases=[Phase.generate])
@given(rows=st.integers(5, 80), seed=st.integers(0, 2**32), makers=st.lists(IDS, min_size=1, max_size=6))
def test_a_random_audit_gives_the_same_cases_in_every_format(tmp_path_factory, rows, seed, makers):
    frame, folder = records(rows, seed, makers), tmp_path_factory.mktemp("formats")
    roles = {"case": "case_id", "group": "ward", "date": "day"}
    expected = plain(cases_of(frame, **roles))
    for shuffle, ending in enumerate(ending for ending in WRITERS if ending not in COMPRESSED):
        path = write(frame.sample(frac=1, random_state=shuffle).reset_index(drop=True), folder, ending)
        # Random letters are of no language, so nothing can tell their encoding.
        encoding = "cp1252" if ending == "txt" else None
        assert plain(cases_of(path, **roles, encoding=encoding)) == expected, ending


@pytest.mark.parametrize("ending", COMPRESSED)
def test_compressed_text_gives_the_same_cases(tmp_path, ending):
    assert plain(cases_of(write(records(), tmp_path, ending))) == plain(cases_of(records()))


def test_plain_text_needs_no_library_to_find_its_encoding_or_separator(tmp_path, monkeypatch):
    for library in ("chardet", "clevercsv"):
        monkeypatch.setitem(sys.modules, library, None)
    assert len(cases_of(write(small(), tmp_path, "csv"))) == 6


def test_the_verdicts_are_the_same_from_a_frame_a_csv_and_a_workbook(tmp_path):
    frame = records(300)
    frame["score"] += frame.outcome.fillna(0)
    roles = ROLES | {"outcome_affected": False, "analysis": "verdicts", "criterion": "matched_workload"}
    expected = auditkit.audit(frame, **roles).makers
    for ending in ("txt", "xlsx"):
        pd.testing.assert_frame_equal(
            auditkit.audit(write(frame, tmp_path, ending), **roles).makers, expected
        )


@pytest.mark.parametrize("ending", WRITERS)
def test_cut_and_corrupt_files_are_bad_input(tmp_path, ending):
    path = write(records(400), tmp_path, ending)
    whole = path.read_bytes()
    # Text that is cut at the end of a row, or inside its last cell, is a valid shorter table.
    cut = whole.index(b"\n", len(whole) // 2) + 4 if ending in ("csv", "tsv", "txt") else len(whole) // 2 + 3
    for damaged in (whole[:cut], whole[:9], b"", np.random.default_rng(0).bytes(3000)):
        path.write_bytes(damaged)
        message = refusal(path)
        assert path.name in message and str(tmp_path) not in message


def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, cli):
    path = write(records(), tmp_path, "parquet")
    path.write_bytes(path.read_bytes()[:-20])
    status, _, error = cli("run", path, *RUN, "--outcome-affected", "no", "--out", tmp_path / "out")
    assert (status, error.count("\n")) == (2, 1)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "arrow", "jsonl", "dta", "sqlite"])
def test_the_limits_on_rows_and_columns(tmp_path, monkeypatch, ending):
    path = write(records(), tmp_path, ending)
    monkeypatch.setattr(limits, "ROWS", 59)
    assert "60 rows, and the limit is 59" in refusal(path)
    monkeypatch.setattr(limits, "COLUMNS", 6)
    monkeypatch.setattr(limits, "ROWS", 60)
    assert "7 columns, and the limit is 6" in refusal(path)


def test_the_limit_on_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0" * 10**6))
    assert "unpacks to more than" in refusal(tmp_path / "a.csv.gz")
    monkeypatch.setattr(limits, "UNPACKED_RATIO", 1)
    assert "unpacks to more than" in refusal(write(records(), tmp_path, "xlsx"))


@pytest.mark.parametrize("writer", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_give_the_meaning(tmp_path, writer):
    path = tmp_path / ("a.dta" if writer is pyreadstat.write_dta else "a.sav")
    frame = small(maker=[1, 2, 3], decision=[1, 2, 1], outcome=[0, 1, 1], likert=[1, 2, 3])
    labels = {
        "maker": {1: "Li", 2: "Li", 3: "Ng"},
        "decision": {1: "Yes", 2: "No"},
        "outcome": {0: "Positive", 1: "Negative"},
        "likert": {1: "never"},
    }
    writer(frame, path, variable_value_labels=labels)
    assert "'Negative', 'Positive'" in refusal(path)
    for positive in ("positive", 0):
        cases = cases_of(path, positive=positive, score=(), features="likert")
        assert names(cases.maker) == ["Li (1)", "Li (2)", "Ng"]
        assert (cases.flag.tolist(), cases.outcomes["outcome"].tolist()) == ([True, False, True], [1, 0, 0])
        assert cases.features.likert.tolist() == [1, 2, 3]


def test_json_with_mixed_types_nesting_and_time_zones(tmp_path):
    rows = [
        {
            "maker": 7,
            "decision": True,
            "outcome": 1,
            "model": {"score": 0.5},
            "at": "2026-01-01T00:30:00+09:00",
        },
        {"maker": "007", "decision": "no", "outcome": 0, "model": {"score": "0,4"}, "at": None},
    ]
    for kept in (rows, [rows[0], rows[0] | {"outcome": 0}]):
        (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, kept)), encoding="utf-8-sig")
        cases = cases_of(tmp_path / "a.jsonl", score="model.score", date="at")
        assert sorted(cases.scores["outcome"]) == ([0.4, 0.5] if kept is rows else [0.5, 0.5])
        assert str(cases.date[-1]) == "2026-01-01T00:30:00"
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(rows[0])}\n{{oops}}\n")
    assert "a.jsonl, line 2" in refusal(tmp_path / "a.jsonl")


def test_a_sas_catalogue_beside_the_data_gives_its_labels(tmp_path, monkeypatch):
    # No library writes catalogues, so only the reading of that file is replaced.
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(small(decision=[1, 2]), path, variable_format={"decision": "YESNO3."})
    (tmp_path / "formats.sas7bcat").touch()
    catalogue = SimpleNamespace(value_labels={"YESNO": {1.0: "No", 2.0: "Yes"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda _: (None, catalogue))
    assert cases_of(path).flag.tolist() == [False, True]
    assert [(read.name, read.sha256) for read in loaded(path).inputs[1:]] == [
        ("formats.sas7bcat", hashlib.sha256(b"").hexdigest())
    ]


def test_a_number_that_is_labelled_as_unknown_is_missing(tmp_path):
    path = tmp_path / "a.sav"
    labels = {"visits": {0: "None", 999: "Unknown"}}
    pyreadstat.write_sav(small(visits=[0, 4, 999, 7]), path, variable_value_labels=labels)
    visits = cases_of(path, score=(), features="visits").features.visits
    np.testing.assert_array_equal(visits, [0, 4, 7, np.nan])
    assert cases_of(path, where="visits != 999").row.tolist() == [1, 2, 4]
