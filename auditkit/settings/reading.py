"""Settings that say how the source is read and what its labels mean."""

from typing import Literal

from .fields import Names, Options


class Reading(Options):
    """Labels and rows"""

    adapter: str | None = None
    """The adapter that reads the source. By default, the one that claims it."""
    makers: str | None = None
    """A table of maker attributes, joined on the maker column."""
    flagged: Names = ()
    """The decision labels that count as a flag."""
    positive: Names = ()
    """The outcome labels that count as the event."""
    decision_order: str | None = None
    """The decision labels from most lenient to strictest, separated by commas."""
    score_direction: Literal["higher", "lower"] = "higher"
    """Which end of the score is riskier."""
    missing_outcomes: Literal["fill", "drop"] = "fill"
    """Fill unknown outcomes against each claim, or drop them, asserting that they are missing at random."""


PATHS = ("makers",)
"""The settings that hold a path or a URL. In an audit.toml a path is relative to that file."""
LOCATIONS = PATHS
"""The settings that hold a path, a URL or SQL. A saved audit is never trusted with them."""
