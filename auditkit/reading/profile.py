"""Looks at columns that have no role: to describe a source, and to find ids that the user did not name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..engine.catalog import Catalog
from ..errors import InputError
from ..model.arrays import Bools, Ints
from ..model.cases import Cases
from ..settings.model import Settings
from ..settings.reading import Format
from .columns import RawColumn, count_codes, in_use
from .dates import holds_dates, read_dates
from .levels import is_yes_or_no, label_key
from .locations import AnySource
from .parsing import read_ids, read_measurements, read_numbers, read_text, sort_ids
from .tables import SourceInfo, SourceReader
from .text import NA_STRINGS

Content = Literal["empty", "yes/no", "number", "date", "text"]
_EXAMPLES = 5
_NESTING_ROWS = 50_000

_ROWS, _CELLS = 50_000, 1_000_000
"""The most that is read of columns which may turn out to be of no use."""


@dataclass(frozen=True)
class Profile:
    """What one column holds, read as an audit would read it."""

    name: str
    kind: Content
    missing: int
    distinct: int
    examples: list[str]
    """The commonest values."""
    minimum: float | str | None = None
    maximum: float | str | None = None
    value_labels: dict[str, str] | None = None
    problem: str | None = None
    """What would stop an audit that used it."""


@dataclass(frozen=True)
class Description:
    """A whole source."""

    rows: int
    """Without blank rows, repeated headers and a total."""
    opened: list[SourceInfo]
    columns: list[Profile]
    codes: dict[str, Ints]
    """Each column's first rows, equal where the cells are, to show how the columns nest."""


def describe(source: AnySource, stored_as: Format, reader: SourceReader) -> Description:
    """Read every column."""
    table = reader.read(source, stored_as, everything=True)
    columns = table.columns.values()
    codes = {column.name: column.coded.codes[:_NESTING_ROWS] for column in columns}
    return Description(len(table), reader.opened, [_profile(column) for column in columns], codes)


def _profile(column: RawColumn) -> Profile:
    """Read one column in the way that fits it best."""
    codes, texts = read_text(column)
    counts = count_codes(codes, len(texts))
    kind: Content = "text" if len(texts) else "empty"
    present: Bools | None = None
    ends: list[float] | list[str] | list[None] = [None, None]
    problem = None
    labels = {label_key(text) for text in texts[:50].to_pylist()}.difference(NA_STRINGS)
    try:
        if labels and len(texts) < 50 and is_yes_or_no(labels):
            kind, present = "yes/no", np.array([label_key(text) in labels for text in texts.to_pylist()])
        elif len(texts) and holds_dates(column):
            dates = read_dates(column)
            kind, present = "date", in_use(codes[~np.isnat(dates)], len(texts))
            ends = [str(end(dates).astype("M8[D]")) for end in (np.nanmin, np.nanmax)]
        elif (numbers := read_measurements(column)) is None:
            read_ids(column)
        elif not np.isnan(numbers).all():
            kind, present = "number", in_use(codes[~np.isnan(numbers)], len(texts))
            ends = [float(np.nanmin(numbers)), float(np.nanmax(numbers))]
    except InputError as error:
        problem = str(error)
    counts = counts if present is None else counts * present
    commonest = np.argsort(-counts, kind="stable")[: min(_EXAMPLES, np.count_nonzero(counts))]
    return Profile(
        name=column.name,
        kind=kind,
        missing=len(column) - int(counts.sum()),
        distinct=int(np.count_nonzero(counts)),
        examples=texts.take(commonest).to_pylist(),
        minimum=ends[0],
        maximum=ends[1],
        value_labels=dict(column.value_labels) or None,
        problem=problem,
    )


def find_id_columns(
    source: AnySource,
    settings: Settings,
    registry: Catalog,
    names: Sequence[str],
    cases: Cases,
    test: Callable[[Ints], bool],
    whole: bool = True,
) -> dict[str, Ints]:
    """Read the source again for these columns, among which a patient's or a case's id may be.

    It gives those whose first rows pass the test, as ordered codes for each case, with -1 where missing.
    Unless `whole`, the later rows are left missing.
    """

    def read(names: Sequence[str], head: int | None) -> dict[str, Ints]:
        known = [name for name in (settings.maker, settings.decision, *settings.outcome) if name]
        try:
            table = SourceReader(registry, settings.set).read(
                source, settings, names=known, spare=names, head=head
            )
        except InputError:
            return {}  # A fault in a column that the audit does not use stops nothing.
        files = 1 if table.file is None else len(table.file)
        theirs, ours = (
            each.row * np.int64(files) + (0 if each.file is None else each.file.codes)
            for each in (table, cases)
        )
        rows = np.flatnonzero(ours <= theirs.max())
        position = pd.Index(theirs).get_indexer(pd.Index(ours[rows]))
        rows, position = rows[position >= 0], position[position >= 0]
        columns: dict[str, Ints] = {}
        for name in names:
            if name in table.columns and (codes := _ordered_codes(table.columns[name])) is not None:
                columns[name] = np.full(len(cases), -1, np.int32)
                columns[name][rows] = codes[position]
        return columns

    if not names:
        return {}
    head = last_row_searched(names, cases)
    found = {name: codes for name, codes in read(names, head).items() if test(codes)}
    return read(list(found), None) if found and whole and cases.row.max() > head else found


def last_row_searched(names: Sequence[str], cases: Cases) -> int:
    """How far into each file `find_id_columns` looks at first."""
    early = cases.row[cases.row <= (last := cases.row.min() + 10 * _ROWS)]
    wanted = min(max(_CELLS // len(names), 2000), _ROWS, len(cases))
    return int(min(np.searchsorted(np.cumsum(np.bincount(early)), wanted), last))


def _ordered_codes(column: RawColumn) -> Ints | None:
    """None for a column that can be no id: of few values, of no repeats, or of fractions."""
    try:
        if not 20 <= len(column.coded.texts) < len(column):
            return None
        ids = sort_ids(read_ids(column)).codes
    except InputError:
        return None
    try:
        numbers = read_numbers(column)
    except InputError:
        return ids
    if (np.nan_to_num(numbers) % 1).any():
        return None
    rank = np.zeros(ids.max() + 2)
    rank[ids] = numbers
    return np.where(ids < 0, -1, np.argsort(np.argsort(rank[:-1], kind="stable"))[ids])
