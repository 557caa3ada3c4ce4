"""The folder's data files: results.json, manifest.json and the CSV tables."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..hashing import digest_of
from ..results.packing import Allowance
from ..results.record import FORMAT, Input, Results
from .atomic import MANIFEST, own_file
from .migrations import from_format_1

T = TypeVar("T")

RESULTS = "results.json"
_LONG_TABLE = 10_000
_ANY_FORMULA = re.compile(r"\0(?:\s*[=+\-@]|[\t\r])")
"""Among texts that each follow a NUL."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What went into an audit's folder, and the hash of everything in it."""

    written_by: Literal["auditkit"] = "auditkit"
    format: Literal[1] = 1
    created: str
    seed: int | None
    settings: dict[str, Any]
    inputs: list[Input]
    versions: dict[str, str]
    """Of the package, and of each provider of a component that was used."""
    environment: dict[str, str]
    """Of the system, Python and the numerical libraries."""
    templates: dict[str, str]
    """The hashes of any templates that replaced the built-in ones."""
    no_printer: bool = False
    """Whether the PDFs that the settings ask for are absent, since Pango was."""
    outputs: dict[str, str]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def results_schema() -> dict[str, Any]:
    """The JSON Schema of results.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | _adapter(Results).json_schema(mode="serialization")


def results_json(results: Results) -> bytes:
    return _adapter(Results).dump_json(results, context={})


def as_saved(results: Results) -> Results:
    """Without what results.json does not keep."""
    return cast(Results, _adapter(Results).validate_json(results_json(results)))


def manifest_json(manifest: Manifest) -> bytes:
    return _adapter(Manifest).dump_json(manifest, indent=2)


def read_results(folder: Path, *, as_written: bool = True) -> Results:
    """The saved results. Unless `as_written` is off, they must have the hash that the manifest lists."""
    results = read_json(Results, folder, RESULTS)
    if as_written and read_manifest(folder).outputs.get(RESULTS) != digest_of(folder / RESULTS):
        raise InputError(
            f"{folder / RESULTS} was changed after the audit: its hash is not the one in {MANIFEST}."
            " Restore it, or run the audit again."
        )
    return from_format_1(results) if results.format == 1 else results


def read_manifest(folder: Path) -> Manifest:
    return read_json(Manifest, folder, MANIFEST)


def read_json(kind: type[T], folder: Path, name: str) -> T:
    if (path := own_file(folder, name)) is None:
        raise InputError(f"{folder} is not an audit's folder: it has no {name} of its own.")
    try:
        saved = path.read_bytes()
        return cast(T, _adapter(kind).validate_json(saved, context=Allowance.of(saved)))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise InputError(
                f"{folder / name} has format {first['input']!r}, and this auditkit reads up to {FORMAT}."
                " Upgrade it."
            ) from None
        problem = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
    except (TypeError, AttributeError, IndexError) as error:
        problem = str(error)
    raise InputError(f"{folder / name} is damaged: {problem}")


def csv_bytes(rows: pa.Table | pd.DataFrame) -> bytes:
    """A table as UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    A long table gives the ends of intervals to seven digits, and has no quotes if all its text is plain.
    """
    table = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else rows
    columns, texts, long = [], "", len(table) > _LONG_TABLE
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        if column.type in (pa.string(), pa.large_string()):
            column = column.dictionary_encode()
        if isinstance(column, pa.DictionaryArray):
            levels = column.dictionary.to_numpy(zero_copy_only=False).tolist()
            texts += (joined := "\0".join(["", *levels]))
            if _ANY_FORMULA.search(joined):
                column = pa.DictionaryArray.from_arrays(column.indices, _as_text(levels))
        elif long and name.endswith(("_lower", "_upper")) and column.type == pa.float64():
            column = column.cast(pa.float32())
        columns.append(column)
    plain = long and not any(sign in texts for sign in ',;|"\t\r\n')
    options = pyarrow.csv.WriteOptions(batch_size=16384, quoting_style="none" if plain else "needed")
    written = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names=_as_text(table.column_names)), written, options)
    return written.getvalue()


def _as_text(cells: list[str]) -> list[str]:
    return [f"'{cell}" if _ANY_FORMULA.match(f"\0{cell}") else cell for cell in cells]
