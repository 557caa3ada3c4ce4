"""What an estimator or an analysis returns.

In any text that a plugin writes, [maker], [makers], [case], [cases], [event] and [events], capitalised
or not, become the user's own words.
"""

import re
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic.json_schema import SkipJsonSchema

from .behind import UNSAVED, Declaration, taken
from .columns import FINDING_TONES, Column, Kind, as_text
from .exports import arrow_array
from .figures import Figure, Scope, group_key

SLOT = re.compile(r"\{(\w+)(?::([^{}]*))?\}")


def _check_name(name: str, owner: str) -> None:
    """Names become file names and anchors."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ValueError(f"A {owner}'s name is lower-case letters, digits and _, not {name!r}.")


def _declared(values: dict[str, Column]) -> dict[str, Column]:
    return {name: v if isinstance(v, Column) else Column(None, v) for name, v in values.items()}


def _check_slots(sentence: str, values: dict[str, Column]) -> None:
    if missing := {slot[1] for slot in SLOT.finditer(sentence)} - values.keys():
        raise ValueError(f"No value for {sorted(missing)} in the sentence {sentence!r}.")


@dataclass(frozen=True)
class Chapter:
    """A chapter of the report. It appears when a section gives its name as `part`.

    The built-in ones have the orders 10, 20 and so on to 100: `verdicts`, `groups`, `regressions`,
    `fairness`, `policies`, `periods`, `trial`, `criteria`, `more` and `data`. Several plugins may declare
    equal chapters.
    """

    name: str
    """What sections give as their `part`."""
    title: str
    """Its heading."""
    order: int
    """Its place in the report, from 10 (the findings) to 100 (data quality). Names break ties."""
    terms: dict[str, str] = field(default_factory=dict)
    """What it adds to the glossary: each term and its meaning."""
    annex: bool = False
    """True moves it to the annex, where a chapter in which nothing could be computed goes too."""

    def __post_init__(self) -> None:
        _check_name(self.name, "chapter")


@dataclass
class Finding:
    """A plain sentence, with its numbers apart.

    Examples
    --------
    >>> values = {"n": ak.count(1)}
    >>> ak.show([ak.Section("Late", findings=[ak.Finding("{n:[case]|[cases]} {n:?was|were} late.", values)])])
    Late
    1 case was late.
    """

    text: str
    """The sentence, which holds no number and no text of the user's.

    `{n}` shows a value, with its interval if it has one. `{n:[case]|[cases]}` adds the noun in the right
    number, and `{n:?was|were}` gives the word alone.
    """
    values: dict[str, Column] = field(default_factory=dict)
    """What `text` refers to, by name."""
    _: KW_ONLY
    question: str = ""
    """The question that it answers. A finding with one stands on the report's first page."""
    rests_on: str = ""
    """The assumptions that the answer needs, and what follows if they fail, in a few words."""
    in_dossiers: bool = False
    """Repeat this answer, with its section's assumptions, in every dossier. It must name no maker."""
    support: int | None = None
    """The fewest cases or makers behind it, apart from its counts. The public edition needs more than 10."""
    behind: Declaration = None
    """Whose cases it rests on, if not everyone's."""
    internal: Annotated[SkipJsonSchema[str], UNSAVED] = ""
    """A last sentence for the internal edition alone, such as one that points to the dossiers."""

    def __post_init__(self) -> None:
        self.values = _declared(self.values)
        _check_slots(self.text + self.internal, self.values)

    @classmethod
    def using(cls, text: str, values: dict[str, Column], **fields: Any) -> "Finding":
        """With only those of the values that the text refers to, for a sentence that is built from parts."""
        slots = {slot[1] for slot in SLOT.finditer(text)}
        return cls(text, {name: value for name, value in values.items() if name in slots}, **fields)


@dataclass
class Table:
    """Columns of equal length, shown in the report and exported as CSV."""

    name: str
    """Exported tables of one name are stacked in tables/NAME.csv."""
    title: str
    """Its heading."""
    columns: dict[str, Column]
    """By the name under which each is exported."""
    _: KW_ONLY
    caption: str = ""
    """How to read it."""
    scope: Scope = "audit"
    """Where it appears: `audit` is the main report.

    A `maker` table has a `maker` column, and each dossier shows its own rows. A `group` table has `grouping`
    and `group` columns, and appears in each group's dossier and in the main report. Every maker or group
    with a row in a table that is `shown` or has `sentences` gets a dossier.
    """
    role: Literal["roster", "tally", "headline", "members"] | None = None
    """What else the report makes of it.

    - `roster`: a searchable list in the main report, sorted by status and then with any `yes_no` first. It
      has scope `maker`, the ids first and a row a maker. The report's first is `Audit.makers`.
    - `tally`: the row of large numbers on the first page. It has a `verdict` column and then a `count`. The
      report's first is used, if there is one outcome.
    - `headline`: its status heads that section of the owner's dossier, as a roster's does. It has a row for
      each maker or group.
    - `members`: the core's own table of which `maker` works in which `grouping` and `group`.
    """
    sentences: tuple[str, ...] = ()
    """What a dossier says of each row, written as a `Finding` is. One with a missing value is skipped."""
    shown: bool = True
    """False keeps the grid off the page. Its sentences are still said."""
    overview: bool = True
    """False keeps a `group` table to the dossiers."""
    annex: bool = False
    """True moves it from the main report to the annex."""
    detail: bool = False
    """True if it finds nothing that is not said or drawn elsewhere. The PDF's annex then only names it."""
    exported: bool = True
    """False writes no CSV."""
    support: int | None = None
    """As for a `Finding`. A table with count columns needs none, unless it has `text` to publish."""
    behind: Declaration = None
    """Whose cases each row rests on."""
    may_name_makers: Annotated[SkipJsonSchema[bool], UNSAVED] = False
    """True where a label, such as a file's name, could be an id. No public or blind audit then has it."""

    def __post_init__(self) -> None:
        self.columns = _declared(self.columns)
        _check_name(self.name, "table")
        if len(lengths := {len(column) for column in self.columns.values()}) != 1:
            raise ValueError(f"The columns of table {self.name!r} have lengths {sorted(lengths)}.")
        needed = {"audit": (), "group": ("grouping", "group"), "maker": ("maker",)}[self.scope]
        if not self.columns.keys() >= set(needed):
            raise ValueError(f"Table {self.name!r} has scope {self.scope!r}, so it needs columns {needed}.")
        if self.scope == "maker" and self.columns["maker"].kind is not Kind.MAKER:
            raise ValueError(f"Declare the maker column of table {self.name!r} with maker_id().")
        shown = {name: column.kind for name, column in self.columns.items() if column.shown}
        if self.role == "roster" and not (
            self.scope == "maker" and self.exported and [*shown][:1] == ["maker"]
        ):
            raise ValueError(f"The roster {self.name!r} must be exported, of scope 'maker', with ids first.")
        if self.role == "tally" and [*shown.values()][:2] != [Kind.VERDICT, Kind.COUNT]:
            raise ValueError(f"The tally {self.name!r} must begin with a verdict() and a count() column.")
        for sentence in self.sentences:
            _check_slots(sentence, self.columns)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def status(self) -> Column | None:
        """Its first `verdict` column, which gives each row's status."""
        return next((column for column in self.columns.values() if column.statuses), None)

    def findings(self) -> Iterator[tuple[str, list[str]]]:
        """The label of each status that is a finding, with the owners of the rows that have it."""
        if (column := self.status) is not None:
            for status in column.statuses:
                if status.tone in FINDING_TONES and (own := column.values == status.name).any():
                    yield status.label, self.owners()[own].tolist()

    def owners(self) -> Any:
        """Whose each row is, as a Categorical of makers' ids or of group keys."""
        if self.scope == "maker":
            return self.columns["maker"].values
        return as_text(list(map(group_key, self.columns["grouping"].values, self.columns["group"].values)))

    def take(self, rows: Any) -> "Table":
        """These rows only."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, behind=taken(self.behind, rows, len(self)))

    def to_frame(self) -> pd.DataFrame:
        """The table as it is exported."""
        return pd.DataFrame(self._exported(), copy=False)

    def to_arrow(self) -> pa.Table:
        return pa.table({name: arrow_array(values) for name, values in self._exported().items()})

    def _exported(self) -> dict[str, Any]:
        data = {}
        for name, column in (each for each in self.columns.items() if each[1].exported):
            values = column.values
            data[name] = (
                pd.arrays.BooleanArray(values == 1, np.isnan(values))
                if column.kind is Kind.YES_NO
                else values
            )
            if column.lower is not None:
                data[f"{name}_lower"], data[f"{name}_upper"] = column.lower, column.upper
        return data


@dataclass
class Section:
    """What an estimator or an analysis returns: findings, then figures, then tables, under one heading.

    In any text, [maker], [case] and [event], plural or capitalised, become the user's own words.

    Attributes
    ----------
    title
        Its heading.
    findings, figures, tables
        Its contents.
    """

    title: str
    _: KW_ONLY
    part: str = "more"
    """The name of its `Chapter`."""
    findings: list[Finding] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    """What it assumes and cannot show, in fixed words that hold no data."""
    terms: dict[str, str] = field(default_factory=dict)
    """What it adds to the glossary, in fixed words. With none, a third party's prose gets no links to it."""
    repeat_answers: bool = True
    """False leaves the findings that have a question to the first page alone."""
    annex: bool = False
    """True moves it from the main report to the annex."""
    reason: str = ""
    """Why it could not be computed."""
    period: str | None = None
    """The period that it describes, if not all of them."""
    outcome: str | None = None
    """Set by the core. Give "" for a section that belongs to no outcome."""
    component: str = ""
    """The name of the component that gave it. Set by the core."""
