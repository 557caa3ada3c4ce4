"""Finds the header among the first rows of a table that a person laid out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import auditkit as ak
from auditkit.reading import normalize_name

HEAD_ROWS = 50
"""The header is looked for in this many rows."""

_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_UNIT = re.compile(r"[(\[].*[)\]]|[^\W\d]+([/ ][^\W\d]+)*|\W|0/1")


class HeaderPosition(NamedTuple):
    """Where the header and the data stand, counting rows from 0."""

    header: int
    first_data: int
    named: int
    """How many of the columns that the user named are in it."""

    @property
    def details(self) -> dict[str, str]:
        details = {"header row": str(self.header + 1)} if self.header else {}
        if self.first_data > self.header + 1:
            details["second header row, skipped"] = str(self.first_data)
        return details


def rows_to_look_at(source: ak.Source) -> int:
    return HEAD_ROWS + (source.format.header_row or 0)


def find_header(source: ak.Source, rows: Sequence[Sequence[str]]) -> HeaderPosition:
    """The header is the row with most of the user's columns, or else the first that is about full."""
    expected = {normalize_name(name) for name in source.expected}

    def named(row: int) -> int:
        cells = (cell for cell in rows[row] if not _FRACTION.fullmatch(cell))
        return len(expected.intersection(map(normalize_name, cells))) if expected else 0

    if stated := source.format.header_row:
        if stated > len(rows) or not any(rows[stated - 1]):
            raise ak.InputError(f"Row {stated} of {source.name} is empty, so it cannot be the --header-row.")
        return HeaderPosition(stated - 1, stated, named(stated - 1))
    variety = [len(set(row) - {""}) for row in rows]
    if len(rows) >= HEAD_ROWS and sum(variety) < HEAD_ROWS / 5 and max(variety) < 3:
        raise ak.InputError(
            f"{source.name} has no table in its first {HEAD_ROWS} rows. If one starts further down, give the "
            "number of the row that names its columns with --header-row."
        )
    if not any(variety):
        raise ak.InputError(f"{source.name} is empty.")
    enough = 0.75 * max(variety)
    header = next(row for row, distinct in enumerate(variety) if distinct >= enough)
    if named(header) < len(expected):
        header = max((header, *range(len(rows))), key=named)
    if not named(header) and any(_FRACTION.fullmatch(cell) for cell in rows[header]):
        raise ak.InputError(
            f"{source.name} has no row of column names: its first full row, row {header + 1}, holds figures. "
            "An audit needs one row for each case under one row of names, not a table of results. "
            "If it has such a row, give its number with --header-row."
        )
    return HeaderPosition(header, header + 1 + _is_second_header(rows[header + 1 :]), named(header))


def _is_second_header(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row holds units or a stub: words over numbers, and nothing that recurs below."""
    if len(rows) < 3 or not all(_UNIT.fullmatch(cell) for cell in rows[0] if cell):
        return False
    over_numbers = False
    for column, cell in enumerate(rows[0]):
        below = [row[column] for row in rows[1:] if cell and column < len(row) and row[column]]
        if cell in below:
            return False
        over_numbers |= bool(below) and all(map(_NUMBER.fullmatch, below))
    return over_numbers
