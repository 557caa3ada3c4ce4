"""What the report and its annex show, chapter by chapter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from markupsafe import Markup

from ..results.columns import FINDING_TONES, Kind, Status
from ..results.figures import Figure
from ..results.record import Results
from ..results.sections import Chapter, Section, Table
from .cells import CellWriter, Grid, status_class
from .drawing import Drawing
from .roster import Rosters, findings_first

TABLE_ROWS = 30
MAIN_ROWS = 14
"""The longest table that the main report has on paper."""
PAPER_ROWS, PAPER_NAMES = 45, 1000
"""The longest list of makers that is printed as a table, and the most who are printed by name alone."""
MAIN_FIGURES = 7
"""How many fit the main report's six pages. A table takes about half the room of one."""


@dataclass
class ShownSection:
    """What one page shows of one section."""

    section: Section
    heading: str
    sentences: list[tuple[Markup, str]]
    """Each with the assumption that it rests on."""
    figures: list[tuple[Drawing, list[Markup]]]
    grids: list[Grid]
    roster: tuple[Grid, Markup] | None = None
    status: Status | None = None
    """In a dossier, the owner's."""
    named: list[tuple[str, list[str]]] = field(default_factory=list)
    """On paper, each status that is a finding, with those of a long list who have it."""
    elsewhere: list[tuple[str, str]] = field(default_factory=list)
    """On paper, the title and the CSV file of what is left to the HTML."""

    @property
    def verdict(self) -> str:
        """The CSS class of its status."""
        return status_class(self.status) if self.status else ""

    def __bool__(self) -> bool:
        parts = (self.sentences, self.figures, self.grids, self.roster, self.named, self.elsewhere)
        return any(parts) or bool(self.section.reason)


@dataclass
class ShownChapter:
    anchor: str
    title: str
    passages: list[ShownSection]
    annex: bool
    other_half: str
    """The anchor of what the annex adds to this chapter, or of the chapter to which this adds; or ""."""

    @property
    def part(self) -> str:
        """The anchor, as users' own report.html has called it since version 0.1."""
        return self.anchor


def heading_of(section: Section, results: Results) -> str:
    outcome = section.outcome and results.several_outcomes and results.called(section.outcome)
    keys = [outcome or "", results.called(section.period, "period") if section.period else ""]
    return f"{section.title}: {named}" if (named := ", ".join(filter(None, keys))) else section.title


@dataclass(frozen=True)
class ReportOutline:
    results: Results
    cells: CellWriter
    rosters: Rosters
    _drawn: dict[tuple[int, str, str, str], tuple[Drawing, list[Markup]]] = field(default_factory=dict)
    """Each figure is drawn once for paper and screen. Its copy for the annex has the same panels."""

    def chapters(self, paper: bool) -> list[ShownChapter]:
        """Those of the main report, then those of the annex. None is empty."""
        declared = {chapter.name: chapter for chapter in self.results.chapters}
        for section in self.results.sections:
            declared.setdefault(section.part, Chapter(section.part, section.part.capitalize(), 0))
        found = []
        for name, chapter in declared.items():
            by_outcome: dict[str, list[Section]] = {"": []}
            for section in (section for section in self.results.sections if section.part == name):
                outcome = (section.outcome or "") * self.results.several_outcomes
                by_outcome.setdefault(outcome, []).append(section)
            shown = [self._halves(chapter, outcome, own, paper) for outcome, own in by_outcome.items()]
            for number, (title, main, annex) in enumerate(each for each in shown if any(each[1:])):
                anchor = f"{name}-{number + 1}" if number else name
                continued = f"annex-{anchor}" if main else anchor
                found += [
                    ShownChapter(anchor, title, main, False, continued if annex else ""),
                    ShownChapter(continued, title, annex, True, anchor if main else ""),
                ]
        return sorted((chapter for chapter in found if chapter.passages), key=lambda chapter: chapter.annex)

    @cached_property
    def first_outcome_only(self) -> bool:
        """Whether the main report would be too long with the chapters of every outcome."""
        in_annex = {chapter.name for chapter in self.results.chapters if chapter.annex}
        main = [_parted(section, section.part in in_annex)[0] for section in self.results.sections]
        room = sum(len(_figures(section)) + len(_tables(section)) / 2 for section in main)
        return self.results.several_outcomes and room > MAIN_FIGURES

    def _halves(
        self, chapter: Chapter, outcome: str, sections: list[Section], paper: bool
    ) -> tuple[str, list[ShownSection], list[ShownSection]]:
        """A chapter's title for one outcome, its passages in the main report, and those in the annex."""
        later = self.first_outcome_only and outcome not in ("", self.results.outcomes[0])
        main, annex = [], []
        for section in sections:
            halves = _parted(section, chapter.annex, later, paper)
            first, second = self._shown(halves[0], paper), self._shown(halves[1], paper, details=not paper)
            # A mere reference is not worth a turn to the annex.
            if first and not replace(second, elsewhere=[]):
                first.elsewhere, second.elsewhere = first.elsewhere + second.elsewhere, []
            main += [first] if first else []
            annex += [second] if second else []
        if all(passage.section.reason for passage in main):
            main, annex = [], main + annex
        return f"{chapter.title}: {self.results.called(outcome)}" if outcome else chapter.title, main, annex

    def assumptions(self) -> dict[str, list[str]]:
        """Each assumption once, under the first section that makes it."""
        found: dict[str, list[str]] = {}
        for section in self.results.sections:
            for assumption in section.assumptions:
                if not any(assumption in listed for listed in found.values()):
                    found.setdefault(section.title, []).append(assumption)
        return found

    def _shown(self, section: Section, paper: bool, details: bool = True) -> ShownSection:
        findings = [f for f in section.findings if section.repeat_answers or not f.question]
        sentences = [(self.cells.sentence(f.text, f.values), f.rests_on) for f in findings]
        heading = heading_of(replace(section, outcome=None), self.results)
        shown = ShownSection(section, heading, sentences, [], [])
        file_of = self.cells.links.numbers.file_of
        for figure in _figures(section):
            if paper and figure.illustration:
                shown.elsewhere.append((figure.title, file_of(figure)))
                continue
            if (key := (id(figure.panels), figure.name, figure.title, figure.caption)) not in self._drawn:
                self._drawn[key] = (drawing := Drawing(figure), drawing.panels())
            shown.figures.append(self._drawn[key])
        for table in _tables(section):
            found = _with_findings(table) if paper else []
            rows = _rows(table, paper, found) if details or found or not table.detail else []
            if rows:
                shown.grids.append(self.cells.grid(table, rows))
            if not rows or (table.scope == "group" and len(found) > len(rows)):
                self._leave_to_html(table, shown)
        if roster := next((table for table in section.tables if table.role == "roster"), None):
            if paper and len(roster) > PAPER_ROWS:
                self._leave_to_html(roster, shown)
            else:
                shown.roster = self.rosters.shown(roster, paper)
        return shown

    def _leave_to_html(self, table: Table, shown: ShownSection) -> None:
        shown.elsewhere.append((table.title, self.cells.links.numbers.file_of(table)))
        for status, owners in table.findings() if table.scope != "audit" else ():
            if len(owners) <= PAPER_NAMES:
                names = list(map(self.results.called, owners)) if table.scope == "group" else owners
                shown.named.append((status, names))


def _figures(section: Section) -> list[Figure]:
    return [figure for figure in section.figures if figure.scope == "audit"]


def _tables(section: Section) -> list[Table]:
    return [t for t in section.tables if t.shown and t.overview and t.scope != "maker" and len(t)]


def _parted(
    section: Section, in_annex: bool, later_outcome: bool = False, paper: bool = False
) -> tuple[Section, Section]:
    """What the main report holds of a section, and what the annex holds."""
    bare = replace(section, findings=[], figures=[], tables=[], reason="")
    if in_annex or section.annex:
        return bare, section
    tables = [part for table in section.tables for part in (_on_paper(table) if paper else [table])]
    if later_outcome:
        # Whoever has a finding stays in the main report, whatever the outcome.
        tables = [replace(t, annex=t.annex or t.role != "roster" or not any(t.findings())) for t in tables]
        section = replace(section, figures=[replace(figure, annex=True) for figure in section.figures])
    main, annex = (
        replace(
            section if half == later_outcome else bare,
            figures=[figure for figure in section.figures if figure.annex == half],
            tables=[table for table in tables if table.annex == half],
        )
        for half in (False, True)
    )
    return main, annex


def _on_paper(table: Table) -> Iterator[Table]:
    """A long table goes to the annex. Of a long list of makers, the first with a finding stay too."""
    if table.annex or len(table) <= MAIN_ROWS:
        yield table
        return
    if table.role == "roster":
        found = _with_findings(table)
        if first := found[:MAIN_ROWS]:
            title = "Those" if first == found else f"The first {MAIN_ROWS} of {len(found):,}"
            yield replace(table.take(first), title=f"{title} with a finding")
        if len(table) > PAPER_ROWS:
            table = _excerpt(table, found)
    yield replace(table, annex=True)


def _excerpt(roster: Table, found: list[int]) -> Table:
    """For the annex, the others with a finding and whoever bears a mark such as "watch", if they fit."""
    rows = found[MAIN_ROWS:]
    title = f"The other {len(rows)} with a finding"
    if mark := next((c for c in roster.columns.values() if c.kind is Kind.YES_NO and c.shown), None):
        marked = np.setdiff1d(np.flatnonzero(mark.values == 1), found).tolist()
        if 0 < len(marked) <= PAPER_ROWS - len(rows):
            title = f"{title + ', and those' if rows else 'Those'} marked “{mark.heading}”"
            rows += marked
    return replace(roster.take(rows), title=title) if 0 < len(rows) <= PAPER_ROWS else roster


def _with_findings(table: Table) -> list[int]:
    """The rows with a finding, in the order of the statuses. Of a roster, only the first status counts."""
    columns = [c for c in table.columns.values() if c.statuses and (c.shown or c is table.status)]
    found = np.zeros(len(table), bool)
    for column in columns[: 1 if table.role == "roster" else None]:
        found |= column.values.isin([s.name for s in column.statuses if s.tone in FINDING_TONES])
    order = findings_first(table)
    return [*order[found[order]].tolist()]


def _rows(table: Table, paper: bool, found: list[int]) -> Sequence[int]:
    """All if the table is only a little too long, and otherwise those `found`, or else the first."""
    if len(table) <= (1.5 if table.exported else 4) * TABLE_ROWS:
        return range(len(table))
    if table.name == "institutions" and not paper:
        return range(len(table))  # Its rows are the only way to their reports.
    return found[:PAPER_ROWS] or range(TABLE_ROWS)
