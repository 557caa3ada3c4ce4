"""A column as it was stored, which can say where any of its cells came from.

In every array of codes or positions, -1 is a missing value.
"""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError
from ..model.arrays import Bools, Ints
from ..model.partitions import casewise, partitions_of, summed
from ..settings.reading import Format
from ..stats.grouping import cross_codes
from . import limits
from .arrow import as_text, concatenate, encode, is_text
from .text import EMPTY_DECIMALS, clean, normalize_name

T = TypeVar("T")


class ColumnOrigin(NamedTuple):
    """A stretch of a column that came from one column of one file."""

    file: str
    column: str
    rows: int | Ints
    length: int
    unended: bool = False
    """True if the file stops at this stretch's last cell with no line end, so that the cell may be cut."""


class CodedText(NamedTuple):
    """A column as text, each distinct value held once."""

    codes: Ints
    """Positions in `texts`; -1 is missing."""
    texts: pa.Array

    def per_cell(self, meanings: NDArray[Any], fill: Any) -> NDArray[Any]:
        """One value for each cell, from one for each text."""
        return gather(meanings, self.codes, fill)


@dataclass(frozen=True, eq=False)
class RawColumn:
    """One column of a table, before its cells are interpreted."""

    stored: pa.ChunkedArray
    origins: Sequence[ColumnOrigin]
    format: Format
    value_labels: Mapping[str, str] = field(default_factory=dict)
    decimal_commas: bool = False
    at: Ints | None = None
    """Each cell's position in the stored values, or -1 where a join found none. None is all, in order."""
    _encoded: list[tuple[Ints, pa.Array]] = field(default_factory=list)
    """Shared with every subset of the column, so that the stored values are encoded only once."""

    @classmethod
    def stack(cls, several: Sequence["RawColumn"]) -> "RawColumn":
        """Columns end to end."""
        if len(several) == 1:
            return several[0]
        labels: dict[str, str] = {}
        for column in several:
            for code, label in column.value_labels.items():
                if labels.setdefault(code, label) != label:
                    raise InputError(
                        f"{column.title} labels the code {code} as {label!r}, but another file or column "
                        f"labels it {labels[code]!r}. Recode them alike."
                    )
        values = [column.stored for column in several]
        origins = [origin for column in several for origin in column.origins]
        commas = any(column.decimal_commas for column in several)
        whole = cls(concatenate(values), origins, several[0].format, labels, commas)
        if all(column.at is None for column in several):
            return whole
        starts = np.cumsum([0, *map(len, values)])
        positions = [np.arange(len(c)) if c.at is None else c.at for c in several]
        return whole.take(np.concatenate([at + start for at, start in zip(positions, starts, strict=False)]))

    def __len__(self) -> int:
        return len(self.stored if self.at is None else self.at)

    @property
    def name(self) -> str:
        return self.origins[0].column

    @property
    def title(self) -> str:
        """The file and the column, for a message."""
        return f"{self.origins[0].file}, column {self.name!r}"

    @property
    def missing_markers(self) -> list[str]:
        """The values of --missing that are for every column, or for this one as COLUMN=VALUE."""
        stated = (marker.rpartition("=") for marker in self.format.missing)
        own = normalize_name(self.name)
        return [value.strip().lower() for name, _, value in stated if normalize_name(name) in ("", own)]

    @property
    def missing_hint(self) -> str:
        """The remedy for a stray value. It names the column, since 9 may also be a score or an id."""
        return f"give --missing {shlex.quote(f'{self.name}=VALUE')} if it marks a missing value"

    def take(self, rows: Ints) -> "RawColumn":
        """These cells only. A position of -1 gives a missing value."""
        return replace(self, at=rows if self.at is None else gather(self.at, rows, -1))

    def unmerged(self) -> "RawColumn":
        """The column with a code of its own for each cell that is filled, unless it is coded already."""
        if self._encoded or self.value_labels or pa.types.is_dictionary(self.stored.type):
            return self
        filled = np.asarray(self.stored.is_valid())
        codes = np.cumsum(filled, dtype=np.int32) * filled - 1
        cells = as_text(self.stored.drop_null())
        return replace(self, _encoded=[(codes, pa.chunked_array(cells).combine_chunks())])

    def pick(self, stored: NDArray[Any], fill: Any) -> NDArray[Any]:
        """One value for each cell, from one for each stored value."""
        return stored if self.at is None else gather(stored, self.at, fill)

    def piecewise(self, read: Callable[["RawColumn"], T]) -> T:
        """`read`, which takes each cell on its own, and so can take each piece of a partitioned source."""
        return read(self)

    def if_all(self, read: Callable[["RawColumn"], T | None]) -> T | None:
        """`piecewise`, or None if any piece gives that."""
        found = self.piecewise(read)
        return None if summed(lambda own: own is None)(found) else found

    def last_cells(self) -> Iterator[Bools]:
        """For each file that may stop in the middle of this column's last cell, a mask of that cell."""
        ends = np.cumsum([origin.length for origin in self.origins]) - 1
        for last in (end for end, origin in zip(ends, self.origins, strict=True) if origin.unended):
            yield (np.arange(len(self)) if self.at is None else self.at) == last

    def beside(self, codes: Ints) -> tuple["RawColumn", Ints, Ints | None]:
        """The cells and their codes. Of a partitioned source, each pair once, and how often it stands."""
        if not partitions_of(codes):
            return self, codes, None
        own, distinct = self._coding
        pairs = cross_codes(codes, self.pick(own, -1).astype(np.int32) + 1)
        origins = [self.origins[0]._replace(length=0, unended=False)]
        described = self.format, self.value_labels, self.decimal_commas
        small = RawColumn(pa.chunked_array([distinct]), origins, *described, pairs.second - 1)
        return small, pairs.first, np.bincount(pairs.cell)

    def refuse(self, offending: Bools, problem: str) -> InputError:
        """An error that names the file, column and row of the first offending cell."""
        position = int(np.argmax(offending))
        position = position if self.at is None else int(self.at[position])
        for origin in self.origins if position >= 0 else ():
            if position < origin.length:
                row = origin.rows + position if isinstance(origin.rows, int) else origin.rows[position]
                return InputError(f"{origin.file}, column {origin.column!r}, row {row}: {problem}")
            position -= origin.length
        return InputError(f"{self.title}: {problem}")

    def refuse_text(self, offending: Bools, problem: str, coded: CodedText | None = None) -> InputError:
        """As `refuse`, given which distinct texts offend. The message starts by quoting the cell."""
        coded = coded or self.coded
        rows = coded.per_cell(offending, False)
        text = coded.texts[coded.codes[np.argmax(rows)]].as_py()
        return self.refuse(rows, f"{text[:60]!r} {problem}")

    @property
    def _coding(self) -> tuple[Ints, pa.Array]:
        if not self._encoded:
            self._encoded.append(self._encode())
        return self._encoded[0]

    def _encode(self) -> tuple[Ints, pa.Array]:
        return encode(self.stored)

    @cached_property
    def as_written(self) -> CodedText:
        """The distinct values of these cells, untouched."""
        codes, distinct = self._coding
        codes = self.pick(codes, -1)
        if self.at is not None or pa.types.is_dictionary(self.stored.type):
            used = in_use(codes, len(distinct))
            codes, distinct = recode(codes, np.cumsum(used) - 1), distinct.filter(used)
        return CodedText(codes, as_text(distinct))

    @cached_property
    def coded(self) -> CodedText:
        """The distinct values without the spaces around them. Blanks, errors and --missing are missing."""
        codes, written = self.as_written
        texts = written
        kind = self.stored.type
        if is_text(kind) or pa.types.is_dictionary(kind):
            if (pc.max(lengths := pc.binary_length(texts)).as_py() or 0) > limits.CELL_BYTES:
                problem = f"starts a cell that is longer than the limit of {limits.CELL_BYTES:,} bytes."
                too_long = np.asarray(lengths.fill_null(0)) > limits.CELL_BYTES
                raise self.refuse_text(too_long, problem, self.as_written)
            texts = clean(texts)
        if markers := self.missing_markers:
            plain = pc.replace_substring_regex(pc.utf8_lower(texts), EMPTY_DECIMALS, r"\1\2")
            texts = pc.if_else(pc.is_in(plain, pa.array(markers)), None, texts)
        if not texts.null_count and texts.equals(written):
            return CodedText(codes, texts)
        return deduplicate(codes, texts)


def deduplicate(codes: Ints, texts: pa.Array) -> CodedText:
    """Merge the texts that have become equal, and drop those that have become null."""
    new, distinct = encode(pa.chunked_array([texts]))
    return CodedText(recode(codes, new), distinct)


@casewise
def gather(values: NDArray[Any], positions: Ints, fill: Any) -> NDArray[Any]:
    """The values at these positions, and `fill` where the position is -1."""
    return np.append(values, np.array(fill, values.dtype))[positions]


@summed
def in_use(codes: Ints, size: int) -> Bools:
    """Which of the codes from 0 to `size` - 1 occur."""
    used = np.zeros(size + 1, bool)
    used[codes] = True
    return used[:-1]


def recode(codes: Ints, new: Ints) -> Ints:
    """The new code of each code. A missing one stays -1."""
    unchanged = np.array_equal(new, np.arange(len(new)))
    return codes if unchanged else casewise(lambda own: gather(new.astype(own.dtype), own, -1))(codes)


@summed
def count_codes(codes: Ints, size: int) -> Ints:
    """How often each code from 0 to `size` - 1 occurs. Missing ones are not counted."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=size + 1)[1:]


def first_rows(codes: Ints, size: int, rows: Ints) -> Ints:
    """For each code from 0 to `size` - 1, the first of these rows that has it, or -1."""
    first = np.full(size, -1, np.int32)
    first[codes[rows[::-1]]] = rows[::-1]
    return first
