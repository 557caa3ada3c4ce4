"""Reads a source in pieces that stay with the workers.

What a label means is settled here, from the distinct values of all the pieces, by the code that reads any
other source. So no piece can read it in a way of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import getitem, itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import dask
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..engine.catalog import Catalog
from ..errors import InputError
from ..hashing import digest_of
from ..model.arrays import Bools, Ints
from ..model.cases import Labels
from ..model.components import Adapter
from ..model.partitions import MOST_FETCHED, Partitioned, Partitions, casewise, gathered, kept
from ..reading.arrow import as_arrow, as_text, encode
from ..reading.columns import RawColumn, gather
from ..reading.locations import is_url
from ..reading.sources import Records, Source
from ..reading.tables import (
    RawTable,
    SourceInfo,
    SourceReader,
    file_labels,
    require_same_columns,
    table_of,
    watching_header,
)

T = TypeVar("T")
MOST_UNSPLIT_BYTES = 100_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionedColumn(RawColumn):
    """`stored` holds only the type. `at` counts inside each piece."""

    pieces: Any

    def __len__(self) -> int:
        return len(self._cells)

    @cached_property
    def _cells(self) -> Any:
        return casewise(_cells_of)(self.pieces, self.at)

    def piecewise(self, read: Callable[[RawColumn], T]) -> T:
        return casewise(read)(self._cells)

    def last_cells(self) -> Iterator[Bools]:
        number = self.pieces.partitions.number
        for place in (place for place, origin in enumerate(self.origins) if origin.unended):
            yield casewise(_last_cell)(self._cells, number == place)

    def refuse(self, offending: Bools, problem: str) -> InputError:
        first = gathered(lambda own, marked: own.refuse(marked, problem) if marked.any() else None)
        return next(filter(None, first(self._cells, offending)), InputError(f"{self.title}: {problem}"))

    def _encode(self) -> tuple[Ints, pa.Array]:
        coded: Any = kept(casewise(_coded)(self.pieces))
        distinct = None
        for own in coded.partitions.results(getitem, ((coded, 1), {})):
            distinct = own if distinct is None else pc.unique(pa.concat_arrays([distinct, own]))
            if len(distinct) > MOST_FETCHED:
                raise InputError(
                    f"{self.title} has over {MOST_FETCHED:,} different values. With --partitioned, only ids, "
                    "plain numbers and dates such as 2026-03-31 14:00 may have so many. Export it as those."
                )
        return kept(casewise(_recoded)(coded, distinct)), distinct


def _cells_of(piece: RawColumn, at: Ints | None) -> RawColumn:
    # A copy, so that what is worked out from it is not stored with the piece.
    piece = replace(piece, _encoded=[])
    return piece if at is None else piece.take(at)


def _last_cell(cells: RawColumn, chosen: bool) -> Bools:
    return next(cells.last_cells()) if chosen else np.zeros(len(cells), bool)


def _coded(piece: RawColumn) -> tuple[Ints, pa.Array]:
    codes, distinct = encode(piece.stored)
    texts = pa.types.is_string(distinct.type)
    return piece.pick(codes, -1), distinct.cast(pa.large_string()) if texts else distinct


def _recoded(coded: tuple[Ints, pa.Array], distinct: pa.Array) -> Ints:
    new = np.asarray(pc.index_in(coded[1], distinct), np.int8 if len(distinct) < 128 else np.int32)
    return gather(new, coded[0], -1)


class _Outline(NamedTuple):
    """All that is fetched of a piece."""

    table: RawTable
    """With no cell."""
    filled: set[str]
    """The columns that are not wholly blank."""
    last_row: int
    details: dict[str, str]
    side_files: Sequence[Path]


@dataclass
class PartitionedReader(SourceReader):
    """The table of makers is read here, as usual."""

    cluster: Any = field(kw_only=True)

    def _read_all(self, sources: Sequence[Source], role: str, *others: Any) -> RawTable:
        if role != "source":
            return super()._read_all(sources, role, *others)
        adapters = [self._adapter(source) for source in sources]
        tasks = list(map(self._pieces, sources, adapters))
        file = np.repeat(np.arange(len(tasks)), list(map(len, tasks)))
        firsts, partitions = np.searchsorted(file, range(len(tasks))), Partitions(self.cluster, len(file))
        read: Any = Partitioned(partitions, self.cluster.compute([task for own in tasks for task in own]))
        outlines = gathered(itemgetter(1))(read)
        digests = self.cluster.compute([dask.delayed(digest_of)(_place(source)) for source in sources])
        for adapter, first, digest in zip(adapters, firsts, self.cluster.fetch(digests), strict=True):
            (hashed := Future[str]()).set_result(digest)
            own = outlines[first]
            self.opened.append(SourceInfo(role, own.table.name, adapter, own.details, hashed, own.side_files))
        require_same_columns(tables := [outline.table for outline in outlines])
        # A piece counts its rows from its own start.
        before = np.cumsum([0, *(outline.last_row for outline in outlines[:-1])])
        skipped = partitions.each((before - before[firsts][file]).astype(np.int32))
        row = kept(casewise(lambda own, skip: own[0].row + skip)(read, skipped))
        columns = {name: _column(name, read, skipped, outlines) for name in tables[0].columns}
        labels = None
        if len(sources) > 1:
            names = file_labels([source.location for source in sources])
            labels = Labels(np.full_like(row, partitions.each(names.codes[file])), names.names)
        not_data = sum(table.not_data for table in tables)
        return RawTable(tables[0].name, columns, row, tables[0].header, not_data, labels)

    def _pieces(self, source: Source, adapter: Adapter) -> list[Any]:
        if not isinstance(source.location, str) or is_url(source.location):
            raise InputError(f"--partitioned reads files, not a {source.name}. Export it as Parquet parts.")
        if not (size := Path(source.location).stat().st_size):
            raise InputError(f"{source.name} is empty.")
        source, options = (
            replace(source, location=_place(source)),
            self.registry.options(adapter.name, self.options),
        )
        if adapter.split is not None:
            watched, header = watching_header(source)
            with self.registry.running(adapter):
                if pieces := adapter.split(watched, options):
                    return list(map(dask.delayed(partial(_outlined, source, list(header))), pieces))
        elif size > MOST_UNSPLIT_BYTES:
            raise InputError(
                f"{source.name} is too large for one worker, and cannot be read in pieces. Export it as "
                f"Parquet or CSV, or in parts of under {MOST_UNSPLIT_BYTES // 10**6} MB."
            )
        return [dask.delayed(partial(_read_whole, self.registry.only(adapter), adapter, source, options))()]


def _place(source: Source) -> str:
    """A worker has a current folder of its own."""
    return str(Path(str(source.location)).absolute())


def _read_whole(catalog: Catalog, adapter: Adapter, source: Source, options: Any) -> Any:
    if not Path(str(source.location)).is_file():
        raise InputError(f"A worker cannot see {source.name}. Each needs it at the same path as here.")
    watched, header = watching_header(source)
    with catalog.running(adapter):
        records = adapter.read(watched, options)
    return _outlined(source, list(header), records)


def _outlined(source: Source, header: Sequence[str], records: Records) -> tuple[RawTable, _Outline]:
    table, rows = table_of(source, records, header), records.rows
    filled = {name for name, column in table.columns.items() if column.stored.null_count < len(column.stored)}
    empty = {
        name: replace(
            column,
            stored=pa.chunked_array([], column.stored.type),
            origins=[origin._replace(rows=1) for origin in column.origins],
            at=None,
            _encoded=[],
        )
        for name, column in table.columns.items()
    }
    last = rows + len(records.frame) - 1 if isinstance(rows, int) else int(rows.max(initial=0))
    head = replace(table, columns=empty, row=table.row[:0].copy())
    return table, _Outline(head, filled, last, records.details, records.side_files)


def _column(name: str, read: Any, skipped: Any, outlines: Sequence[_Outline]) -> RawColumn:
    heads = [outline.table[name] for outline in outlines]
    kinds = {h.stored.type for h, o in zip(heads, outlines, strict=True) if o.table.resolve(name) in o.filled}
    kind = pa.large_string() if len(kinds) > 1 else kinds.pop() if kinds else heads[0].stored.type
    whole = RawColumn.stack(heads)

    def piece(own: tuple[RawTable, _Outline], skip: int, kind: Any, labels: Any, commas: bool) -> RawColumn:
        """As if the pieces had been stacked."""
        column = own[0][name]
        if (stored := column.stored).null_count == len(stored):
            stored = pa.chunked_array([pa.nulls(len(stored), kind)])
        elif stored.type != kind:
            stored = as_arrow(as_text(stored))
        origins = [origin._replace(rows=origin.rows + int(skip)) for origin in column.origins]
        return RawColumn(stored, origins, column.format, labels, commas, column.at)

    pieces = kept(casewise(piece)(read, skipped, kind, whole.value_labels, whole.decimal_commas))
    return PartitionedColumn(
        pa.chunked_array([], kind),
        whole.origins,
        whole.format,
        whole.value_labels,
        whole.decimal_commas,
        pieces=pieces,
    )
