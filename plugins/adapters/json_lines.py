"""JSON Lines, and JSON files that hold one list of records."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

import auditkit as ak
from auditkit.reading import as_arrow, concatenate, limits

from .text_files import ending, text_file

_BLOCK = 2**21
"""Characters parsed at a time. Only the chosen columns of each block are kept."""
_KEYS_AT_ONCE = 10_000
_RARE_KEYS_SHOWN = 100


class RecordBlock(NamedTuple):
    """Some records. A key becomes a column only on request, since each record may have keys of its own."""

    rows: int
    filled: dict[str, int]
    """How many records have each key."""
    column: Callable[[str], Any]


def read(source: ak.Source, options: object) -> ak.Records:
    parts: dict[str, list[Any]] = {}
    lengths: list[int] = []
    details = {}
    with text_file(source, "JSON") as file, file.open() as text:
        for block in _blocks(source, text):
            for name in _chosen(source, list(block.filled)):
                rare = block.filled[name] < block.rows / 100 and name not in parts
                if rare and (source.head or not source.expected) and len(parts) >= _RARE_KEYS_SHOWN:
                    details["not shown"] = "further keys that under 1% of the records have"
                    continue
                limits.check_spread(source.name, len(parts) * (sum(lengths) + block.rows), file.size)
                parts.setdefault(name, []).append((len(lengths), as_arrow(block.column(name))))
            lengths.append(block.rows)
            if source.head and sum(lengths) >= source.head:
                break
    nulls = {place: as_arrow(pa.nulls(length)) for place, length in enumerate(lengths)}
    table = pa.table({name: concatenate([*(nulls | dict(found)).values()]) for name, found in parts.items()})
    return ak.Records(table, file.checked(source, table) | details)


def _chosen(source: ak.Source, names: list[str]) -> list[str]:
    # The first name leads every batch, since it is the one that is chosen when no other is.
    batches = (
        names[:1] + names[at + 1 : at + 1 + _KEYS_AT_ONCE] for at in range(0, len(names), _KEYS_AT_ONCE)
    )
    return list(dict.fromkeys(name for batch in batches for name in source.choose(batch)))


def _blocks(source: ak.Source, text: IO[str]) -> Iterator[RecordBlock]:
    lines_before, schema = 0, pa.schema([])
    # The first block is small, since finding the keys costs more than reading by them.
    while block := text.read(_BLOCK if lines_before else _BLOCK // 64) + text.readline(limits.LINE_BYTES):
        if not lines_before and block.lstrip().startswith("["):
            yield _from_records(source, _decode(source, block + text.read(), 0))
            return
        if (table := _by_arrow(block, schema)) is None:
            lines = enumerate(block.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=lines_before)
            yield _from_records(source, [_decode(source, line, n) for n, line in lines if line.strip()])
        else:
            schema = table.schema
            while any(pa.types.is_struct(kind) for kind in table.schema.types):
                table = table.flatten()
            filled = {name: len(table) - table[name].null_count for name in table.column_names}
            yield RecordBlock(len(table), filled, table.column)
        lines_before += block.count("\n")


def _by_arrow(block: str, schema: pa.Schema) -> pa.Table | None:
    """The quick way. It needs one type in a column, and does not say on which line a fault is."""
    from pyarrow import json as arrow

    def parse(schema: pa.Schema) -> pa.Table:
        return arrow.read_json(pa.py_buffer(data), parse_options=arrow.ParseOptions(schema, False, "error"))

    data = block.encode()
    with contextlib.suppress(pa.ArrowInvalid):
        return parse(schema)
    # Left to find the keys, Arrow gives every row a cell for each, and crashes on deep nesting.
    marks = np.frombuffer(data.translate(None, bytes(set(range(256)) - set(b"[]{}"))), np.uint8)
    depth = np.cumsum(np.where(marks & 2, 1, -1))
    keys = {before.rpartition('"')[2] for before in re.split(r'"\s*:', block)}
    if (depth - np.minimum.accumulate(depth)).max(initial=0) < limits.DEPTH - 1 and (
        len(keys) * block.count("{") < 4 * len(block)
    ):
        with contextlib.suppress(pa.ArrowInvalid):
            table = arrow.read_json(pa.py_buffer(data))
            schema = pa.schema(_times_as_text(pa.struct(table.schema)))
            return table if schema == table.schema else parse(schema)
    return None


def _times_as_text(kind: pa.DataType) -> pa.DataType:
    """Arrow would move times to UTC, and so to another day. They are read as text, like a CSV's."""
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _times_as_text(field.type)) for field in kind])
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _too_deep(source: ak.Source) -> ak.InputError:
    return ak.InputError(f"{source.name} is nested too deeply. The limit is {limits.DEPTH} levels.")


def _decode(source: ak.Source, text: str, lines_before: int) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise _too_deep(source) from None
    except json.JSONDecodeError as error:
        raise ak.InputError(
            f"{source.name}, line {lines_before + error.lineno}: this is not JSON ({error.msg}). The file "
            "should hold one object a line, or one list of objects; it may be cut short."
        ) from None


def _from_records(source: ak.Source, records: list[Any]) -> RecordBlock:
    cells: defaultdict[str, dict[int, Any]] = defaultdict(dict)

    def flatten(record: dict[str, Any], row: int, prefix: str, depth: int) -> None:
        if depth > limits.DEPTH:
            raise _too_deep(source)
        for name, value in record.items():
            if isinstance(value, dict):
                flatten(value, row, f"{prefix}{name}.", depth + 1)
            else:
                cells[prefix + name][row] = value

    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise ak.InputError(
                f"{source.name} should hold one object for each case, and holds something else."
            )
        flatten(record, row, "", 1)
    filled = {name: len(values) for name, values in cells.items()}
    return RecordBlock(len(records), filled, lambda name: list(map(cells[name].get, range(len(records)))))


JSON_LINES = ak.Adapter(
    name="jsonl",
    description="JSON Lines, or one JSON list of records, plain or compressed.",
    claims=lambda source: ending(source) in (".jsonl", ".ndjson", ".json"),
    read=read,
)
