import base64
import io
import json
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import auditkit as ak
from auditkit.folder.formats import as_saved, csv_bytes, read_results, results_json
from auditkit.results.record import Results

ROWS = 10_001


@pytest.fixture(scope="module")
def long():
    values = np.random.default_rng(0).random(ROWS)
    values[::7] = np.nan
    columns = {
        "maker": ak.maker_id([f"Müller {k}" if k else None for k in range(ROWS)]),
        "n": ak.count(np.arange(ROWS)),
        "rate": ak.rate(values, lower=values / 3, upper=np.sqrt(values)),
    }
    return Results(settings={}, sections=[ak.Section("Long", tables=[ak.Table("long", "Long", columns)])])


def test_long_arrays_are_packed_and_come_back_to_the_bit(long):
    saved = json.loads(results_json(long))
    assert "zstd" in saved["sections"][0]["tables"][0]["columns"]["rate"]["values"]
    jsonschema.validate(saved, json.loads(Path("docs/results.schema.json").read_text(encoding="utf-8")))
    pd.testing.assert_frame_equal(as_saved(long).frame("long"), long.frame("long"), check_exact=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bytes": 2**40}, "far more"),
        ({"bytes": 8}, "cannot be unpacked"),
        ({"bytes": 16 * ROWS}, "cannot be unpacked"),
        ({"type": "|O"}, "no known type"),
        ({"zstd": base64.b64encode(b"not packed").decode()}, "cannot be unpacked"),
        (
            {"type": "json", "bytes": 1, "zstd": base64.b64encode(pa.compress(b"[", "zstd")).decode()},
            "damaged",
        ),
    ],
)
def test_a_damaged_packed_array_is_refused(long, tmp_path, change, message):
    saved = json.loads(results_json(long))
    saved["sections"][0]["tables"][0]["columns"]["rate"]["values"] |= change
    (tmp_path / "results.json").write_text(json.dumps(saved))
    with pytest.raises(ak.InputError, match=message):
        read_results(tmp_path, as_written=False)


@pytest.mark.parametrize("name", ["plain", "a;=1", 'a,"b"\nc'])
def test_a_long_table_keeps_its_text_and_estimates_and_shortens_only_intervals(long, name):
    frame = long.frame("long").assign(name=name)
    written = csv_bytes(frame)
    read = pd.read_csv(io.BytesIO(written))
    assert (read["name"] == name).all()
    assert (b'"M' in written) == (name != "plain")
    np.testing.assert_array_equal(read["rate"], frame["rate"])
    np.testing.assert_allclose(read["rate_lower"], frame["rate_lower"], rtol=2e-7)


def test_a_column_that_is_not_exported_is_saved_but_stays_out_of_the_csv():
    table = ak.Table(
        "t", "T", {"n": ak.count([1]), "usual": ak.rate([0.5], lower=[0], upper=[1], exported=False)}
    )
    saved = as_saved(Results(settings={}, sections=[ak.Section("S", tables=[table])]))
    assert list(saved.frame("t")) == ["n"] and saved.sections[0].tables[0].columns["usual"].values == [0.5]
