"""A table of stored columns, and the ways to reshape one before its cells are interpreted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Ints
from ..errors import InputError, did_you_mean
from . import limits
from .cells import Cells, Part, Stored, fits
from .names import Chooser, find, fold, unique_names
from .records import Records, Source
from .storage import as_arrow, as_text, is_text, spell

_TOTAL = re.compile(r"((grand )?totals?|totale|totaal|gesamt|summe|insgesamt|итого|всего|合计|总计|合計)\W*")
_FILLER = r"^\s*(-{3,}|={3,}|_{3,})?\s*$"


@dataclass(frozen=True)
class Table:
    """The columns that were read from one source."""

    name: str
    columns: dict[str, Cells]
    row: Ints
    """Each row's number in its file, as a user would count."""
    header: Sequence[str]
    """Every column's name, read or not."""
    not_data: int = 0
    """How many rows were set aside as blank, a repeated header or a total."""

    @classmethod
    def of(cls, records: Records, source: Source, chooser: Chooser) -> "Table":
        """What an adapter returned, cut down to the chosen columns."""
        frame = records.frame
        header = unique_names(frame.columns if isinstance(frame, pd.DataFrame) else frame.column_names)
        limits.check_shape(source.name, rows=len(frame))
        if not header:
            raise InputError(f"{source.name} is empty.")
        places = {name: place for place, name in enumerate(header)}
        columns = {}
        for name in chooser(header):
            place = places[name]
            values = as_arrow(frame.iloc[:, place] if isinstance(frame, pd.DataFrame) else frame[place])
            labels = records.value_labels.get(name, {})
            named = {str(spell(code)): label.strip() for code, label in labels.items() if label.strip()}
            part = Part(source.name, name, records.rows, len(frame))
            columns[name] = Cells(Stored(values, [part], source.format, named, records.decimal_commas))
        first = records.rows
        row = np.arange(first, first + len(frame), dtype=np.int32) if isinstance(first, int) else first
        table = cls(source.name, columns, row.astype(np.int32, copy=False), list(chooser.seen))
        return _without_layout(table) if records.laid_out and len(table) else table

    @classmethod
    def stack(cls, tables: Sequence["Table"]) -> "Table":
        """The rows of several files, which must have the same columns in any order."""
        first = tables[0]
        if len(tables) == 1:
            return first
        for other in tables[1:]:
            for one, another in ((first, other), (other, first)):
                if lacking := [name for name in one.columns if not find(name, another.columns)]:
                    hint = did_you_mean(lacking[0], another.header)
                    raise InputError(
                        f"{another.name} has no column {lacking[0]!r}, as {one.name} has. {hint}"
                    )
        columns = {name: Cells.stack([table[name] for table in tables]) for name in first.columns}
        row = np.concatenate([table.row for table in tables])
        return cls(first.name, columns, row, first.header, sum(table.not_data for table in tables))

    def __len__(self) -> int:
        return len(self.row)

    def __contains__(self, name: str) -> bool:
        return find(name, self.columns) is not None

    def __getitem__(self, name: str) -> Cells:
        return self.columns[self.spelling(name)]

    def spelling(self, name: str, option: str = "") -> str:
        """The table's own name for the column that a user named."""
        if (found := find(name, self.columns)) is None:
            purpose = f" for {option}" if option else ""
            raise InputError(
                f"{self.name} has no column {name!r}{purpose}. {did_you_mean(name, self.header)}"
            )
        return found

    def take(self, rows: Ints) -> "Table":
        """These rows only."""
        # Columns of one file share their positions, which are then worked out and held once.
        taken = {id(cells.at): cells for cells in self.columns.values()}
        positions = {shared: cells.take(rows).at for shared, cells in taken.items()}
        columns = {name: Cells(cells.stored, positions[id(cells.at)]) for name, cells in self.columns.items()}
        return replace(self, columns=columns, row=self.row[rows])


def _without_layout(table: Table) -> Table:
    """Set aside rows that are blank, ruled or the header again, and a total at the foot."""
    by_variety = sorted(table.columns.values(), key=lambda cells: len(cells.stored.values[:100].unique()))
    # The plainest column is cheap to search in full, and leaves few rows to look at in the others.
    plainest = by_variety[0].as_written
    suspects = np.flatnonzero(plainest.spread(_is_layout(plainest.texts, by_variety[0].name), True))
    for cells in by_variety[1:]:
        if len(suspects):
            texts = as_arrow(as_text(cells.stored.values.take(suspects))).combine_chunks()
            suspects = suspects[_is_layout(texts, cells.name)]
    is_data = np.ones(len(table), bool)
    is_data[suspects] = False
    last = len(table) - 1 - int(np.argmax(is_data[::-1]))
    is_data[last] &= not _is_total(table, last)
    if is_data.all():
        return table
    kept = np.flatnonzero(is_data).astype(np.int32)
    return replace(table.take(kept), not_data=len(table) - len(kept))


def _is_layout(texts: pa.Array, name: str) -> np.ndarray:
    header = pc.equal(pc.utf8_trim(texts, " \ufeff"), name).fill_null(True)
    return np.asarray(fits(texts, _FILLER) | np.asarray(header))


def _is_total(table: Table, row: int) -> bool:
    for cells in table.columns.values():
        values = cells.stored.values
        if is_text(values.type) and (text := values[row].as_py()):
            return bool(_TOTAL.fullmatch(fold(text))) and pc.sum(pc.equal(values, text)).as_py() == 1
    return False
