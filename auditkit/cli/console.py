"""What commands show in the terminal."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine.workers import Workers
from ..printable import printable

if TYPE_CHECKING:
    from ..results.record import Results
    from ..results.sections import Section

_WIDTH = 100


@contextmanager
def workers(jobs: int = 0, scheduler: str | None = None) -> Iterator[Workers]:
    """Workers that draw progress bars when someone is watching."""
    if not sys.stderr.isatty():
        yield Workers(jobs, scheduler)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield Workers(jobs, scheduler, progress)


def plain(text: str) -> str:
    """Text with its control characters spelt out, so that a label cannot drive the terminal."""
    return "\n".join(printable(line, lambda found: repr(found[0])[1:-1]) for line in text.split("\n"))


def say(text: str, indent: str = "") -> None:
    """Print a paragraph."""
    print(
        textwrap.fill(
            plain(text), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_long_words=False
        )
    )


def show(sections: Sequence["Section"]) -> None:
    """Print the sections' findings, tables and assumptions in the terminal."""
    import numpy as np
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from ..results.formatting import MISSING, Formatter
    from ..results.words import Words

    formatter = Formatter()
    console = Console(width=None if sys.stdout.isatty() else 160)
    for section in Words({}).throughout(list(sections)):
        console.print(Text(plain(section.title), style="bold"))
        for line in filter(
            None, [section.reason, *(formatter.sentence(f.text, f.values) for f in section.findings)]
        ):
            say(line)
        for table in (table for table in section.tables if table.shown):
            columns = {name: column for name, column in table.columns.items() if column.shown}
            grid = Table(title=Text(plain(table.title)), title_justify="left", box=box.SIMPLE_HEAD)
            for name, column in columns.items():
                grid.add_column(
                    Text(plain(column.heading or name)), justify="left" if column.is_text else "right"
                )
            written = (zip(*formatter.cells(c, np.arange(len(table))), strict=True) for c in columns.values())
            for cells in zip(*written, strict=True):
                grid.add_row(*(Text(plain(f"{v} ({i})" if v and i else v or i or MISSING)) for v, i in cells))
            console.print(grid)
            if table.caption:
                say(table.caption)
        for assumption in section.assumptions:
            say(assumption)


def summarise(results: "Results", folder: Path) -> None:
    """Print the answers of the report's first page, and where to find the rest."""
    from ..results.formatting import Formatter

    for question, answers in results.answers().items():
        say(question)
        for outcome, finding in answers:
            answer = Formatter(results.public).sentence(finding.text, finding.values)
            say(f"{outcome}: {answer}" if outcome else answer, indent="  ")
    print(f"\nReport: {folder / 'index.html'}")
