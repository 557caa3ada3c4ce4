"""Typed values. A kind drives formatting, and tells the public edition what to withhold."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from .behind import Behind, Declaration, taken
from .packing import Values


class Kind(StrEnum):
    """What a column's values are. It drives formatting, and tells the public edition what to withhold."""

    MAKER = "maker"
    GROUP = "group"
    LABEL = "label"
    TEXT = "text"
    VERDICT = "verdict"
    COUNT = "count"
    RATE = "rate"
    POINTS = "points"
    NUMBER = "number"
    P_VALUE = "p_value"
    YES_NO = "yes_no"


TEXTUAL = frozenset({Kind.MAKER, Kind.GROUP, Kind.LABEL, Kind.TEXT, Kind.VERDICT})


@dataclass(frozen=True)
class Status:
    """One value of a `verdict` column."""

    name: str
    """What is exported."""
    label: str
    """What is shown."""
    tone: Literal["machine", "human", "ink", "muted"] = "ink"
    """`machine` (an orange triangle) and `human` (a blue square) mark findings. `ink` is no finding, and
    `muted` is not assessed.
    """


FINDING_TONES = ("machine", "human")
VERDICTS = (
    Status("machine_better", "Machine better", "machine"),
    Status("human_better", "Human better", "human"),
    Status("inconclusive", "Inconclusive"),
    Status("insufficient", "Insufficient evidence", "muted"),
)


def as_numbers(values: Any) -> Any:
    """A flat float array in which anything that is not finite is missing. None stays None."""
    if values is None:
        return None
    numbers = np.asarray(values, dtype=float).ravel()
    return np.where(np.isfinite(numbers), numbers + 0.0, np.nan)


def as_text(values: Any) -> Any:
    """A Categorical of text that holds no unused level. None stays None."""
    if values is None:
        return None
    if not isinstance(values, pd.Categorical):
        codes, found = pd.factorize(np.asarray(values, dtype=object).ravel())
        levels = pd.Index(found, dtype=object)
    else:
        used = np.bincount(values.codes.astype(np.intp) + 1, minlength=len(values.categories) + 1)[1:] > 0
        if used.all() and values.categories.dtype == "str":
            return values
        codes, levels = np.append(np.cumsum(used) - 1, -1)[values.codes], values.categories[used]
    return pd.Categorical.from_codes(codes, levels.astype(str))


@dataclass
class Column:
    """A table's column, or one value in a sentence.

    Build it with the function for its kind, from `maker_id` to `yes_no`. Each takes `(values, heading="")`,
    and the other fields as keywords. Write the records' names as they are: the core shows the user's --label
    for a column, for a `group_key`, and for a level whose row names its column as `attribute` or `grouping`.

    Examples
    --------
    >>> share = ak.rate([0.25], "Flagged", lower=[0.2], upper=[0.3], basis=("n",))
    >>> ak.Table("flags", "Flags", {"n": ak.count([300]), "share": share}).to_frame()
         n  share  share_lower  share_upper
    0  300   0.25          0.2          0.3
    """

    kind: Kind | None
    """None is undeclared: shown as it is, and left out of the public edition."""
    values: Values
    """An array, or one value. What is not finite is missing."""
    heading: str = ""
    """What the report calls it."""
    _: KW_ONLY
    lower: Values = None
    """The lower end of an interval or of bounds, shown beside the value and exported as NAME_lower."""
    upper: Values = None
    """The upper end, exported as NAME_upper."""
    basis: tuple[str, ...] | None = None
    """The count columns that this one is computed from. None means all of its table's."""
    shown: bool = True
    """False keeps it off the page; it is still exported."""
    exported: bool = True
    """False keeps it out of the table's CSV, as for what every row repeats from another table."""
    behind: Declaration = None
    """Whose cases it rests on, in place of its table's."""
    statuses: tuple[Status, ...] = ()
    """The values of a `verdict` column, findings first, as makers are listed. By default the verdicts."""
    display: Values = None
    """What the report shows in place of text `values`. By default the core sets it from --label."""

    def __post_init__(self) -> None:
        if self.kind is Kind.VERDICT:
            self.statuses = tuple(self.statuses) or VERDICTS
        undeclared_text = self.kind is None and pd.Series(self.values).dtype.kind == "O"
        if self.kind in TEXTUAL or undeclared_text:
            self.values = as_text([None] if self.values is None else self.values)
            self.display = as_text(self.display)
            return
        self.lower, self.upper = as_numbers(self.lower), as_numbers(self.upper)
        self.values = as_numbers(np.nan if self.values is None else self.values)
        if self.kind is Kind.COUNT and (self.values == np.rint(self.values)).all():
            self.values = self.values.astype(np.int64)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def is_text(self) -> bool:
        return isinstance(self.values, pd.Categorical)

    @cached_property
    def _shown(self) -> tuple[Any, Any]:
        shown = self.values if self.display is None else self.display
        return np.append(shown.categories.to_numpy(), ""), shown.codes

    def texts(self, rows: Any) -> list[str]:
        """These entries of a text column, as they are shown; empty where one is missing."""
        levels, codes = self._shown
        return [*levels[codes[rows]]]

    def text_at(self, row: int) -> str:
        """One entry of a text column."""
        return self.texts([row])[0]

    def statuses_at(self, rows: Any) -> list[Status]:
        """These entries of a `verdict` column. An undeclared value is shown as it is."""
        declared = {status.name: status for status in self.statuses}
        return [declared.get(name) or Status(name, name) for name in self.texts(rows)]

    @staticmethod
    def stack(parts: Sequence["Column"]) -> "Column":
        """Columns of numbers, one after another, with the first one's kind, heading and declarations."""
        held = (name for name in ("values", "lower", "upper") if getattr(parts[0], name) is not None)
        joined: Any = {name: np.concatenate([getattr(part, name) for part in parts]) for name in held}
        return replace(parts[0], **joined)

    def take(self, rows: Any) -> "Column":
        """These rows only."""
        lower, upper, display = (
            None if v is None else v[rows] for v in (self.lower, self.upper, self.display)
        )
        behind = taken(self.behind, rows, len(self))
        return replace(
            self, values=self.values[rows], lower=lower, upper=upper, display=display, behind=behind
        )


class _Extras(TypedDict, total=False):
    lower: Any
    upper: Any
    basis: tuple[str, ...]
    shown: bool
    exported: bool
    behind: Behind | None
    statuses: tuple[Status, ...]
    display: Any


@dataclass(frozen=True)
class _Declare:
    kind: Kind

    def __call__(self, values: Any, heading: str = "", **extras: Unpack[_Extras]) -> Column:
        return Column(self.kind, values, heading, **extras)


maker_id = _Declare(Kind.MAKER)
"""A column of makers' ids. Ids go nowhere else but a layer's `owners`, or pseudonyms cannot replace them."""
group_id = _Declare(Kind.GROUP)
"""A column of groups' names."""
label = _Declare(Kind.LABEL)
"""A column of short names, often the user's own text, that hold no count and no maker's id."""
text = _Declare(Kind.TEXT)
"""A column of a plugin's own prose. Words such as [maker] are filled in."""
verdict = _Declare(Kind.VERDICT)
"""A column of the names of a `Verdict`, or of your own `statuses`."""
count = _Declare(Kind.COUNT)
"""A column of numbers of cases or makers, or of differences of such numbers."""
rate = _Declare(Kind.RATE)
"""A column of shares from 0 to 1, shown as percentages."""
points = _Declare(Kind.POINTS)
"""A column of differences of shares, shown in signed percentage points."""
number = _Declare(Kind.NUMBER)
"""A column of any other numbers."""
p_value = _Declare(Kind.P_VALUE)
"""A column of p-values or q-values."""
yes_no = _Declare(Kind.YES_NO)
"""A column of Booleans."""
