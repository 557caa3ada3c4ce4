"""What an adapter is given, and what it returns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..model.arrays import Ints
from ..printable import printable
from ..settings.reading import Format
from .locations import is_url, public_name


@dataclass(frozen=True)
class Source:
    """What an adapter is given: one thing to read."""

    location: str | pd.DataFrame
    """A path, a URL or a frame."""
    choose: Callable[[Sequence[str]], list[str]] = list
    """Given the header, the columns that the audit needs. An adapter may read only those."""
    _: KW_ONLY
    expected: tuple[str, ...] = ()
    """The columns that the user named, by which a header or a sheet can be recognised."""
    format: Format = field(default_factory=Format)
    """The user's `sheet`, `table`, `encoding` and the like."""
    head: int | None = None
    """Set when the source is read again for a sample of unused columns. You may stop after so many rows."""
    announce: Callable[[int], object] = int
    """Call it with the number of rows, if you know that before you read. It refuses what would not fit."""

    @property
    def name(self) -> str:
        """What to call it in a message. It holds no folder and no password."""
        return public_name(self.location)

    @property
    def suffixes(self) -> list[str]:
        """A file's endings in lower case, such as [".csv", ".gz"]. A URL or a frame has none."""
        if isinstance(self.location, pd.DataFrame) or is_url(self.location):
            return []
        return Path(self.location.lower()).suffixes

    def ends_with(self, *suffixes: str) -> bool:
        """Whether it is a file with one of these last endings, in any letter case."""
        return any(last in suffixes for last in self.suffixes[-1:])

    @contextmanager
    def read_as(self, kind: str) -> Iterator[None]:
        """A context manager that turns a library's failure into an InputError. `kind` names the format."""
        try:
            yield
        except InputError:
            raise
        except PermissionError:
            raise InputError(f"{self.name} cannot be opened: permission denied.") from None
        except Exception as error:
            # A request for terabytes comes from a damaged length, not from a shortage.
            if isinstance(error, MemoryError) and not re.search(r"\d{13}", str(error)):
                raise
            cause = " ".join(printable(str(error).replace(str(self.location), self.name)).split())[:200]
            raise InputError(
                f"{self.name} cannot be read as {kind} ({cause}). It may be damaged, cut short or of "
                "another kind: export it again, or choose a reader with --adapter."
            ) from error


@dataclass(frozen=True)
class Records:
    """What an adapter returns: a table as it was stored. The core works out what its cells mean."""

    frame: pd.DataFrame | pa.Table
    """Keep ids as text, so that 007 stays 007."""
    details: dict[str, str] = field(default_factory=dict)
    """How it was read, for the report, such as the encoding and the sheet."""
    _: KW_ONLY
    rows: int | Ints = 1
    """The number by which a user would find the first row, or each row."""
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    """By column, what its codes stand for."""
    laid_out: bool = False
    """True where people lay the table out, so that it may hold blank rows, repeated headers and a total."""
    decimal_commas: bool = False
    """True where decimal commas are usual, so that the text 1.234 may mean over a thousand."""
    unended: str | None = None
    """The column in whose last cell a text file stops with no line end, so that the cell may be cut."""
    side_files: Sequence[Path] = ()
    """Any other files that were read, such as a catalogue of labels. Each is recorded with its hash."""
