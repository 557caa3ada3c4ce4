"""Sentences and table cells as HTML. Every piece of anyone's text is escaped here."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from html import escape
from itertools import compress
from typing import Any

import numpy as np
from markupsafe import Markup

from ..model.arrays import Floats, Ints
from ..results.columns import VERDICTS, Column, Kind, Status
from ..results.figures import group_key
from ..results.formatting import MISSING, Formatter, fractional
from ..results.sections import Table
from .glossary import Glossary
from .links import Links

SHORT_TABLE = 12
"""The most rows that are kept on one sheet."""
_BRACKETS = '<span class="range">({})</span>'
_LONGEST_WHOLE = 40
"""On paper, a word of up to so many letters is never broken over two lines."""


@dataclass
class Grid:
    """A table, or some of it, ready for a template."""

    table: Table
    headings: list[tuple[str, str]]
    """Each column's heading and CSS class."""
    cells: list[tuple[str, ...]]
    """As HTML."""
    total: int
    anchor: str = ""

    @cached_property
    def rows(self) -> list[list[Markup]]:
        return [list(map(Markup, row)) for row in self.cells]

    @property
    def is_short(self) -> bool:
        return len(self.cells) <= SHORT_TABLE

    @property
    def body(self) -> Markup:
        return Markup("".join(self.lines))

    @cached_property
    def lines(self) -> list[str]:
        """Each row as HTML. A template's loops over the cells would take several times as long."""
        line = "<tr>" + "".join(f'<td class="{name}">%s</td>' for _, name in self.headings) + "</tr>\n"
        return [line % row for row in self.cells]


def status_class(status: Status) -> str:
    """The style sheet has a class for each verdict, and any status is drawn as the verdict of its tone."""
    return next(verdict.name for verdict in VERDICTS if verdict.tone == status.tone)


def column_class(column: Column) -> str:
    return "prose" if column.kind is Kind.TEXT else "name" if column.is_text else "number"


def bounds_of(table: Table, name: str) -> tuple[Floats, Floats] | None:
    """A roster column's `bound_columns`. They stand in for an unknown value, as they do in dossiers."""
    ends = [table.columns.get(f"{name}_{end}") for end in ("min", "max")] if table.role == "roster" else []
    known = [end.values for end in ends if end is not None]
    return (known[0], known[1]) if len(known) == 2 else None


@dataclass(frozen=True)
class CellWriter:
    formatter: Formatter
    links: Links
    glossary: Glossary

    def sentence(self, text: str, values: Mapping[str, Column]) -> Markup:
        return Markup(self.sentences(text, values, np.arange(1))[0])

    def sentences(self, text: str, values: Mapping[str, Column], rows: Ints) -> list[str]:
        return self.formatter.sentences(
            str(self.glossary.linked(text)), values, rows, self._in_sentence, _BRACKETS
        )

    def grid(self, table: Table, rows: Any, total: int | None = None, without: Container[str] = ()) -> Grid:
        """These rows of the shown columns, out of a `total` that is by default the table's."""
        rows = np.asarray(rows, np.intp)
        columns = {name: c for name, c in table.columns.items() if c.shown and name not in without}
        headings = [
            (c.heading or name.replace("_", " ").capitalize(), column_class(c)) for name, c in columns.items()
        ]
        written = [
            (self._texts if c.is_text else self._numbers)(table, name, rows) for name, c in columns.items()
        ]
        cells: list[Any] = list(zip(*written, strict=True)) if written else [()] * len(rows)
        return Grid(table, headings, cells, len(table) if total is None else total)

    def names(self, makers: list[str]) -> Markup:
        """Each as a link, where there is somewhere to go."""
        shown = zip(map(self.links.maker, makers), map(escape, makers), strict=True)
        return Markup(" ".join([_link(to, name) if to else f"<bdi>{name}</bdi>" for to, name in shown]))

    def plain(self, table: Table, name: str, rows: Ints) -> tuple[list[str], list[str]]:
        """A column's values and intervals, not as HTML. Either is empty where it is missing."""
        column = table.columns[name]
        values, intervals = self.formatter.cells(column, rows)
        if bounds := bounds_of(table, name):
            for at in np.flatnonzero(np.isnan(column.values[rows]) & ~np.isnan(bounds[0][rows])):
                values[at] = " to ".join(self.formatter.numeral(column.kind, end[rows[at]]) for end in bounds)
        return values, intervals

    def _numbers(self, table: Table, name: str, rows: Ints) -> list[str]:
        values, intervals = map(_escaped_numerals, self.plain(table, name, rows))
        if (column := table.columns[name]).kind is Kind.COUNT and not table.role:
            # The rate beside it is of the exact count.
            for at in compress(range(len(rows)), fractional(column, rows)):
                values[at] = values[at] if intervals[at] else f"about {values[at]}"
        return [
            f"{value} <small>{interval}</small>" if value and interval else value or interval or MISSING
            for value, interval in zip(values, intervals, strict=True)
        ]

    def _texts(self, table: Table, name: str, rows: Ints) -> list[str]:
        column = table.columns[name]
        if column.kind is Kind.VERDICT:
            return list(map(cache(_status), column.statuses_at(rows)))
        values = column.texts(rows)
        shown = list(map(cache(escape), values))
        if column.kind is Kind.MAKER:
            return list(map(self._maker, values, shown))
        if name == "institution":
            return list(map(_link, map(self.links.institution, values), shown))
        if name == "group" and "grouping" in table.columns:
            keys = map(group_key, table.columns["grouping"].values[rows], column.values[rows])
            return list(map(_link, map(self.links.group, keys), shown))
        return shown

    def _in_sentence(self, column: Column, written: list[str]) -> list[str]:
        if not column.is_text:
            return [f"<b>{value}</b>" for value in _escaped_numerals(written)]
        if column.kind is Kind.TEXT:
            return [str(self.glossary.linked(value)) for value in written]
        if column.kind is Kind.VERDICT:
            return [f"<b>{escape(value)}</b>" for value in written]
        shown = list(map(_users_text, written))
        return list(map(self._maker, written, shown)) if column.kind is Kind.MAKER else shown

    def _maker(self, name: str, shown: str) -> str:
        return _link(self.links.maker(name), shown) if self.links.place == "report" else shown


def _escaped_numerals(written: list[str]) -> list[str]:
    """All in one go, since no numeral holds a line break."""
    return escape("\n".join(written)).split("\n") if written else []


def _status(status: Status) -> str:
    return status.label and f'<span class="verdict {status_class(status)}">{escape(status.label)}</span>'


def _users_text(text: str) -> str:
    lengthy = ' class="lengthy"' * (max(map(len, text.split()), default=0) > _LONGEST_WHOLE)
    return f"<bdi{lengthy}>{escape(text)}</bdi>"


def _link(address: str, shown: str) -> str:
    """An address from `Links` has nothing to escape."""
    return f'<a href="{address}">{shown}</a>' if address else shown
