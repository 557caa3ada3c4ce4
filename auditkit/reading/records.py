"""What an adapter is given and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Source:
    """One thing to read."""

    location: str | pd.DataFrame
    """A path, a URL or a frame."""
    choose: Callable[[Sequence[str]], list[str]] = list
    """Given the header, the columns that the audit needs. An adapter may read only those."""


@dataclass(frozen=True)
class Records:
    """A table as it was stored. The core works out what its cells mean."""

    frame: pd.DataFrame
    details: dict[str, str] = field(default_factory=dict)
    """How it was read, such as the encoding and the sheet."""
