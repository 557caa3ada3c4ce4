"""JSON Lines, and JSON files that hold one list of records."""

import json
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from auditkit import Adapter, InputError, Records, Source
from auditkit.reading import as_arrow, concatenate, limits

from .decoding import undecodable
from .text_files import ending, survey

_BLOCK = 2**21
"""Characters parsed at a time. Only the chosen columns of each block are kept."""


def read(source: Source, options: object) -> Records:
    blocks = []
    with source.read_as("JSON"):
        file = survey(source)
        try:
            with file.open() as text:
                for block in _blocks(source, text):
                    blocks.append(block.select(source.choose(block.column_names)))
        except UnicodeError:
            raise undecodable(source, file.encoding) from None
    columns = {
        name: concatenate([as_arrow(b[name] if name in b.column_names else pa.nulls(len(b))) for b in blocks])
        for name in dict.fromkeys(name for block in blocks for name in block.column_names)
    }
    return Records(pa.table(columns), {"encoding": file.encoding})


def _blocks(source: Source, text: IO[str]) -> Iterator[pa.Table]:
    from pyarrow import json as arrow

    lines_before = 0
    dated: list[tuple[str, pa.DataType]] = []
    while block := text.read(_BLOCK) + text.readline(limits.LINE_BYTES):
        if not lines_before and block.lstrip().startswith("["):
            yield _from_records(source, _decode(source, block + text.read(), 0))
            return
        data = pa.py_buffer(block.encode())
        try:
            table = arrow.read_json(data, parse_options=arrow.ParseOptions(pa.schema(dated)))
            # Arrow would move times to UTC, and so to another day. They are read as text, like a CSV's.
            if guessed := [(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]:
                dated += guessed
                table = arrow.read_json(data, parse_options=arrow.ParseOptions(pa.schema(dated)))
        except pa.ArrowInvalid:
            # Arrow wants one type in a column, and does not say on which line a fault is.
            lines = enumerate(block.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=lines_before)
            table = _from_records(source, [_decode(source, line, n) for n, line in lines if line.strip()])
        while any(pa.types.is_struct(kind) for kind in table.schema.types):
            table = table.flatten()
        yield table
        lines_before += block.count("\n")


def _decode(source: Source, text: str, lines_before: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.name}, line {lines_before + error.lineno}: this is not JSON ({error.msg}). The file "
            "should hold one object a line, or one list of objects; it may be cut short."
        ) from None


def _from_records(source: Source, records: list[Any]) -> pa.Table:
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source.name} should hold one object for each case, and holds something else.")
    flat = [dict(_flattened(record)) for record in records]
    names = dict.fromkeys(name for record in flat for name in record)
    return pa.table({name: as_arrow([record.get(name) for record in flat]) for name in names})


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


JSON_LINES = Adapter(
    name="jsonl",
    description="JSON Lines, or one JSON list of records, plain or compressed.",
    claims=lambda source: ending(source) in (".jsonl", ".ndjson", ".json"),
    read=read,
)
