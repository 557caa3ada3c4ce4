"""What makers' or groups' dossiers show. Each table is written once, for many owners together."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from markupsafe import Markup

from ..results.columns import Kind, Status
from ..results.figures import Scope
from ..results.formatting import can_be_said
from ..results.record import Results
from ..results.sections import Section, Table
from .cells import SHORT_TABLE, CellWriter, Grid
from .drawing import Drawing
from .outline import TABLE_ROWS, ShownSection, heading_of
from .ownership import OwnRows

_KEYS = {"maker": ("maker",), "group": ("grouping", "group")}
_TERM_LINK = re.compile(r'(<a class="term"[^>]*>[^<]*</a>)')


class DossierSection:
    """What a section holds for the dossiers of one scope."""

    def __init__(self, section: Section, results: Results, scope: Scope) -> None:
        self.section, self.heading = replace(section, reason=""), heading_of(section, results)
        self.tables = [t for t in section.tables if t.scope == scope and (t.shown or t.sentences)]
        self.figures = [figure for figure in section.figures if figure.scope == scope]

    def statuses(self, owners: list[str]) -> list[Status | None]:
        """The status that heads this section of each owner's dossier, if one does."""
        found: list[Status | None] = [None] * len(owners)
        for table in reversed(self.tables):
            if table.role and table.status is not None:
                own = OwnRows(table.owners(), owners)
                for owner, status in zip(own.owner, table.status.statuses_at(own.rows), strict=True):
                    if own.totals[owner] == 1:
                        found[owner] = status if status.name else None
        return found


class Passages:
    """One section of many owners' dossiers.

    Each owner has `values`, the pieces of HTML that are their own, and a `shape`, which is all else that
    the built-in templates could show differently.
    """

    def __init__(self, part: DossierSection, owners: list[str], cells: CellWriter) -> None:
        self._part, self._statuses = part, part.statuses(owners)
        self.values: list[list[str]] = [[] for _ in owners]
        self._term_links: list[list[tuple[str, ...]]] = [[] for _ in owners]
        """Those of each sentence. They belong to the shape, since a page keeps only the first of each."""
        tables = [(table, OwnRows(table.owners(), owners, 2 * TABLE_ROWS)) for table in part.tables]
        for table, own in tables:
            self._add_sentences(table, own, cells)
        self._grids = [
            (cells.grid(table, own.rows, without=_hidden(table)), own) for table, own in tables if table.shown
        ]
        for grid, own in self._grids:
            for values, span, total in zip(self.values, own.spans, own.totals, strict=True):
                if total:
                    values += grid.cells[span.start] if total == 1 else ["".join(grid.lines[span])]
        self._drawn = [(drawing, drawing.own_panels(owners)) for drawing in map(Drawing, part.figures)]
        for _, panels in self._drawn:
            for values, drawn in zip(self.values, panels, strict=True):
                values += drawn
        sizes = [[n if n > SHORT_TABLE else min(n, 2) for n in own.totals] for _, own in self._grids]
        sizes += [list(map(len, panels)) for _, panels in self._drawn]
        self.shapes: list[Hashable] = [
            *zip(self._statuses, map(tuple, self._term_links), *sizes, strict=True)
        ]

    def _add_sentences(self, table: Table, own: OwnRows, cells: CellWriter) -> None:
        said: list[tuple[int, int, str]] = []
        for number, text in enumerate(table.sentences):
            if len(at := np.flatnonzero(can_be_said(text, table.columns, own.rows))):
                sentences = cells.sentences(text, table.columns, own.rows[at])
                said += zip(at.tolist(), [number] * len(at), sentences, strict=True)
        for row, _, sentence in sorted(said):
            pieces, owner = _TERM_LINK.split(sentence), own.owner[row]
            self.values[owner] += pieces[::2]
            self._term_links[owner].append(tuple(pieces[1::2]))

    def shown(self, owner: int, values: Iterator[str]) -> ShownSection:
        """The nth owner's passage, which takes as many of these `values` as they have."""
        sentences = [
            (Markup("".join(next(values) + link for link in (*links, ""))), "")
            for links in self._term_links[owner]
        ]
        grids = [
            _own_grid(grid, own.spans[owner], own.totals[owner], values)
            for grid, own in self._grids
            if own.totals[owner]
        ]
        figures = [
            (drawing, list(map(Markup, islice(values, len(panels[owner])))))
            for drawing, panels in self._drawn
            if panels[owner]
        ]
        return ShownSection(
            self._part.section, self._part.heading, sentences, figures, grids, status=self._statuses[owner]
        )


def _own_grid(grid: Grid, span: slice, total: int, values: Iterator[str]) -> Grid:
    if total == 1:
        return replace(grid, cells=[tuple(islice(values, len(grid.headings)))], total=1)
    own = replace(grid, cells=grid.cells[span], total=total)
    own.lines = [next(values)]
    return own


def _hidden(table: Table) -> list[str]:
    """The columns that say whose each row is, and any that could name another maker."""
    return [*_KEYS[table.scope], *(name for name, c in table.columns.items() if c.kind is Kind.MAKER)]
