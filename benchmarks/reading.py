"""How long each format takes to load, against its library's bare read; and the memory that loading needs.

python -m benchmarks.reading [--formats csv,parquet] [--rows 10000,1000000] [--huge]
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
import pyreadstat
import sqlalchemy
from python_calamine import CalamineWorkbook

from auditkit import Adapter, Registry, Settings, Source
from auditkit.reading.load import load
from benchmarks.measuring import report, timed, timed_python

ROLES = {"maker": "maker", "decision": "decision", "outcome": "outcome", "score": "score"}
SETTINGS = ROLES | {"outcome_affected": False}
LOAD = "import sys, auditkit as a; from auditkit.reading.load import load; "
LOAD += f"load(sys.argv[1], a.Settings(**{SETTINGS}), a.Registry())"


def simulated(rows, makers, seed=0):
    rng = np.random.default_rng(seed)
    ids = pd.array([f"D{number:05}" for number in range(makers)], dtype=str)
    return pd.DataFrame(
        {
            "maker": ids[rng.integers(0, makers, rows)],
            "decision": rng.integers(0, 2, rows),
            "outcome": rng.integers(0, 2, rows),
            "score": rng.random(rows).round(8),
        }
    )


def write_workbook(frame, path):
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.itertuples(index=False)]):
            sheet.write_row(number, 0, row)


def read_workbook(path):
    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return pd.DataFrame(rows[1:], columns=rows[0])


def write_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("cases", connection, index=False)


def read_sqlite(path):
    with sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool).connect() as connection:
        return pd.read_sql_query("SELECT * FROM cases", connection)


def write_csv(frame, path):
    with pa.output_stream(path) as file:
        pa.csv.write_csv(
            pa.table(frame), file, pa.csv.WriteOptions(quoting_style="none", quoting_header="none")
        )


def read_csv(path):
    return pa.csv.read_csv(path).to_pandas()


FORMATS = {
    "csv": (write_csv, read_csv),
    "csv.gz": (write_csv, read_csv),
    "parquet": (pd.DataFrame.to_parquet, lambda path: pa.parquet.read_table(path).to_pandas()),
    "arrow": (pd.DataFrame.to_feather, lambda path: pa.ipc.open_file(pa.OSFile(path)).read_pandas()),
    "jsonl": (
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        lambda path: pa.json.read_json(path).to_pandas(),
    ),
    "xlsx": (write_workbook, read_workbook),
    "dta": (pyreadstat.write_dta, pyreadstat.read_dta),
    "sav": (pyreadstat.write_sav, pyreadstat.read_sav),
    "xpt": (pyreadstat.write_xport, pyreadstat.read_xport),
    "sqlite": (write_sqlite, read_sqlite),
}


def against_bare_reads(folder, formats, rows, clock):
    """The bare read is the adapter's own library, to a DataFrame.

    The adapter gives the cells as stored (a CSV's as text).
    The whole load also checks, codes, sorts and hashes.
    """
    registry, settings = Registry(), Settings(**SETTINGS)
    frame = simulated(rows, rows // 40)
    for ending in formats:
        write, bare_read = FORMATS[ending]
        path = str(folder / f"cases{rows}.{ending}")
        write(frame.copy(), path)
        source = Source(path, expected=tuple(ROLES))
        (adapter,) = (adapter for adapter in registry.all(Adapter) if adapter.claims(source))
        repeats = 5 if rows < 100_000 else 1 if ending in ("xlsx", "sqlite", "dta", "sav", "xpt") else 3
        works = (
            partial(bare_read, path),
            partial(adapter.read, source, None),
            partial(load, path, settings, registry),
        )
        bare, read, whole = (getattr(timed(work, repeats), clock) for work in works)
        name = f"{ending}, {rows:,} rows"
        report(f"{name}: bare read, ms", 1000 * bare)
        report(f"{name}: adapter / bare", read / bare, at_most=2)
        report(f"{name}: whole load / bare", whole / bare, at_most=2)


def case_ids(clock):
    """Ids in random order, which is the slowest."""
    frame = simulated(1_000_000, 25_000)
    numbers = pd.Series(np.random.default_rng(0).permutation(len(frame)) + len(frame))
    frame = frame.assign(numbers=numbers, text="C-" + numbers.astype(str))
    without, *with_ids = (
        getattr(timed(partial(load, frame, Settings(**SETTINGS, case=case), Registry())), clock)
        for case in (None, "numbers", "text")
    )
    for kind, seconds in zip(("numbers", "text"), with_ids, strict=True):
        report(f"frame, 1,000,000 case ids as {kind}: s added", seconds - without)


def unused_columns(folder, formats):
    """The target is a quarter of what the unused cells would take as numbers."""
    for ending in (ending for ending in formats if ending not in ("csv.gz", "sav", "xpt")):
        rows = {"xlsx": 3_000, "dta": 20_000, "sqlite": 20_000}.get(ending, 100_000)
        narrow = simulated(rows, rows // 40)
        filler = pd.DataFrame(np.random.default_rng(1).random((rows, 296)).round(4)).add_prefix("x")
        peaks = []
        for name, frame in (("narrow", narrow), ("wide", narrow.join(filler))):
            FORMATS[ending][0](frame, path := str(folder / f"{name}.{ending}"))
            peaks.append(peak_of_loading(path))
        name = f"{ending}, {rows:,} rows: MB added by 296 unused columns"
        report(name, peaks[1] - peaks[0], at_most=round(filler.size * 2 / 2**20))


def peak_of_loading(path):
    """In MB. A child's own high-water mark, since the usual count starts from its parent's size."""
    peak = Path(path).with_name("peak")
    status = "open('/proc/self/status').read().split('VmHWM:')[1].split()[0]"
    timed_python("-c", f"{LOAD}; open(sys.argv[2], 'w').write({status})", path, peak)
    return int(peak.read_text()) / 1024


def hundred_million(folder):
    path = folder / "huge.parquet"
    with pa.parquet.ParquetWriter(path, pa.table(simulated(1, 1)).schema) as writer:
        for seed in range(100):
            writer.write_table(pa.table(simulated(1_000_000, 28_716, seed)))
    report("parquet, 100,000,000 rows: peak GB", peak_of_loading(str(path)) / 1024, at_most=7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", default=",".join(FORMATS))
    parser.add_argument("--rows", default="10000,1000000")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    parser.add_argument("--huge", action="store_true", help="only load 100 million rows of Parquet")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.huge:
            return hundred_million(folder)
        work = partial(load, simulated(1_137_010, 28_716), Settings(**SETTINGS), Registry())
        report(
            "frame, 1,137,010 rows and 28,716 makers: load, s",
            getattr(timed(work), arguments.clock),
            at_most=0.25,
        )
        case_ids(arguments.clock)
        for rows in arguments.rows.split(","):
            against_bare_reads(folder, arguments.formats.split(","), int(rows), arguments.clock)
        return unused_columns(folder, arguments.formats.split(","))


if __name__ == "__main__":
    main()
