"""The list of makers: its first rows as plain HTML, and all of them for the script that searches it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from pydantic_core import to_json

from ..model.arrays import Ints
from ..results.columns import Column, Kind, label
from ..results.record import Results
from ..results.sections import Table
from .cells import CellWriter, Grid, bounds_of, status_class
from .links import LIST_OF_MAKERS
from .members import GroupColumn, Members
from .ownership import distinct, places_in

ROWS, LATER_ROWS = 1000, 100
"""Without JavaScript, in the first list and in any other that is longer than ROWS."""
_DIGITS = np.array([code for code in range(35, 127) if chr(code) not in "<\\"], np.uint8)
"""The characters that JSON in a page holds as they are."""


def script_data(data: Any) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(to_json(data).decode().replace("<", "\\u003c"))


class Rosters:
    """An audit's lists of makers, and the directory of names that they and the figures share."""

    def __init__(
        self, results: Results, cells: CellWriter, members: Members, makers: "pd.Index[str]"
    ) -> None:
        self._cells, self._links, self._members = cells, cells.links, members
        self._first = next((table for _, table in results.with_role("roster")), None)
        self._with_dossiers = len(makers)
        listed = (table.owners().categories for _, table in results.tables() if table.role == "roster")
        self.makers = distinct([makers, *listed])

    def directory(self) -> Markup:
        """The names, how many of them can have a dossier, and each written one's stem: 0 for the name."""
        stems = self._links.files["maker"]
        places = places_in(self.makers, list(stems)).tolist()
        pages = {
            at: 0 if stem == name else stem for at, (name, stem) in zip(places, stems.items(), strict=True)
        }
        return script_data({"names": self.makers.tolist(), "dossiers": self._with_dossiers, "pages": pages})

    def shown(self, table: Table, paper: bool) -> tuple[Grid, Markup]:
        """The first rows, and all rows as JSON."""
        # The outline may give a copy, which still has the same columns.
        first = (
            self._first is not None
            and table.columns["maker"] is self._first.columns["maker"]
            and table.name == self._first.name
        )
        room = ROWS if first or len(table) <= ROWS else LATER_ROWS
        order, groupings = findings_first(table), self._members.groupings[: 1 if paper else None]
        head = table.take(order[:room])
        added = {
            f"group {grouping.name}": label(
                grouping.written(grouping.sets_of(head.owners())), grouping.heading
            )
            for grouping in groupings
        }
        head = replace(head, columns={"maker": head.columns["maker"]} | added | head.columns)
        grid = replace(self._cells.grid(head, range(len(head)), len(table)), anchor=LIST_OF_MAKERS * first)
        if paper:
            return grid, Markup()
        makers = table.owners()[order]
        columns = [{"codes": _packed(places_in(self.makers, makers))}]
        columns += [self._coded_groups(grouping, grouping.sets_of(makers)) for grouping in groupings]
        columns += [
            self._coded(table, name, order)
            for name, c in table.columns.items()
            if c.shown and name != "maker"
        ]
        return grid, script_data({"rows": len(table), "columns": columns})

    def _coded(self, table: Table, name: str, listed: Ints) -> dict[str, Any]:
        """A column's distinct cells in sort order, and the place among them of each row as it is `listed`.

        The script then never formats or compares a number, and the page stays small.
        """
        column = table.columns[name]
        if column.is_text:
            keys = [_rank(column) if column.statuses else column.values.codes]
        else:
            # A cell sorts by the number that it begins with: its value, or else the start of its range.
            least, most = bounds_of(table, name) or (column.lower, column.upper)
            start = (
                column.values if least is None else np.where(np.isnan(column.values), least, column.values)
            )
            ends = (column.upper, column.lower, column.values, most, start)
            keys = [np.nan_to_num(end, nan=np.inf) for end in ends if end is not None]
        order = np.lexsort(keys)
        is_first = np.append(True, np.logical_or.reduce([key[order][1:] != key[order][:-1] for key in keys]))
        codes = np.empty(len(order), dtype=int)
        codes[order] = np.cumsum(is_first[: len(order)]) - 1
        firsts = order[is_first[: len(order)]]
        cells = list(zip(*self._cells.plain(table, name, firsts), strict=True))
        coded: dict[str, Any] = {"cells": cells, "codes": _packed(codes[listed])}
        if column.statuses or column.kind is Kind.YES_NO:
            coded["options"] = [value for value, _ in cells]
        if column.statuses:
            return coded | {"verdicts": list(map(status_class, column.statuses_at(firsts)))}
        return coded | {"text": column.is_text}

    def _coded_groups(self, grouping: GroupColumn, own: list[tuple[int, ...]]) -> dict[str, Any]:
        sets = {groups: code for code, groups in enumerate(sorted(set(own)))}
        return {
            "cells": [(written, "") for written in grouping.written(sets)],
            "codes": _packed(np.array([sets[groups] for groups in own], dtype=int)),
            "options": grouping.shown,
            "sets": list(sets),
            "keys": grouping.keys,
            "links": list(map(self._links.group, grouping.keys)),
        }


def _packed(codes: Ints) -> tuple[int, str]:
    """A width, and each code as that many digits to the base 90.

    The last one stands for all the rows that follow, since a list ends in those of whom nothing is known.
    """
    codes = codes[: np.flatnonzero(np.diff(codes, prepend=-1)).max(initial=0) + 1]
    powers = [1]
    while powers[0] * len(_DIGITS) <= codes.max(initial=0):
        powers.insert(0, powers[0] * len(_DIGITS))
    return len(powers), str(_DIGITS[codes[:, None] // powers % len(_DIGITS)].tobytes().decode())


def findings_first(table: Table) -> Ints:
    """The rows by status, and inside a status with any "yes", such as a mark to watch, ahead."""
    marks = [-np.nan_to_num(c.values) for c in table.columns.values() if c.kind is Kind.YES_NO]
    status = [] if table.status is None else [_rank(table.status)]
    return np.lexsort([np.arange(len(table)), *marks[::-1], *status])


def _rank(column: Column) -> Ints:
    """Each row's place among the statuses. Undeclared values follow them."""
    names = dict.fromkeys([*(status.name for status in column.statuses), *column.values.categories])
    return places_in(list(names), column.values)
