"""Everything that an audit found. It is saved as results.json, and the report reads nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import pandas as pd
import pyarrow as pa
from pydantic import Field

from ..errors import did_you_mean
from .exports import frame_of, repeated, stacked
from .labels import Labelling
from .questions import in_order
from .sections import Chapter, Finding, Section, Table
from .words import Words

FORMAT = 2
WITHHELD = "(withheld)"
MAY_NAME_MAKERS = ("where", "query", "wide", "sheet", "table", "missing")
"""The settings whose text can hold a maker's id."""


@dataclass(frozen=True)
class Input:
    """One file, query result or frame that was read."""

    role: str
    """`source`, or the setting that named it."""
    name: str
    """A file's name without its folder, or a database's without its password."""
    sha256: str


@dataclass(frozen=True)
class Used:
    """A component that took part, and the options it ran with."""

    kind: str
    name: str
    description: str
    provider: str
    version: str
    options: dict[str, Any]


@dataclass(kw_only=True)
class Results:
    """The saved form of an audit, or of a comparison of audits: what results.json holds."""

    format: Literal[1, 2] = 2
    """The number of the saved format."""
    settings: dict[str, Any]
    """The full settings, without those that describe one machine."""
    inputs: list[Input] = field(default_factory=list)
    """What was read, each with its `role`, `name` and `sha256`."""
    components: list[Used] = field(default_factory=list)
    """What ran, each with its `kind`, `name`, `provider`, `version` and `options`."""
    criterion: dict[str, str] = field(default_factory=dict)
    """For each outcome, the criterion that gave the verdicts."""
    pseudonyms: str | None = None
    """A fingerprint of the key, when the makers' ids are pseudonyms."""
    logo: Annotated[str, Field(pattern=r"^data:image/(png|jpeg|svg\+xml);base64,[\w+/=]*$")] | None = None
    """The report's logo, as a data URL."""
    links: dict[str, str] = field(default_factory=dict)
    """In a combined audit, the relative path of each institution's own report."""
    chapters: list[Chapter] = field(default_factory=list)
    """Those that the sections name, in the report's order."""
    sections: list[Section]
    """Everything that was found."""

    @property
    def public(self) -> bool:
        """Whether it is the public edition."""
        return self.settings.get("edition") == "public"

    @property
    def combined(self) -> bool:
        """Whether it is made of many institutions' audits."""
        return any(read.role == "institution" for read in self.inputs)

    def without_names(self) -> "Results":
        """Without the settings and file names that can hold a maker's id, as one file for each would."""
        settings = self.settings | {name: WITHHELD for name in MAY_NAME_MAKERS if self.settings.get(name)}
        several = sum(read.role == "source" for read in self.inputs) > 1
        inputs = [replace(read, name=WITHHELD) if several else read for read in self.inputs]
        return replace(self, settings=settings, inputs=inputs)

    def in_users_words(self) -> "Results":
        """With the user's words for maker, case and event, and their labels for columns and levels."""
        worded = Words(self.settings).throughout(self)
        return replace(worded, sections=list(map(Labelling(self.settings).section, worded.sections)))

    def called(self, name: str, role: str = "") -> str:
        """What the report calls a column or a `group_key`, or a level of the column that has this role."""
        if not self.settings.get("label"):
            return name
        return Labelling(self.settings)(name, [self.settings[role]] if self.settings.get(role) else ())

    @property
    def outcomes(self) -> list[str]:
        """The outcomes that have a section."""
        return list(dict.fromkeys(section.outcome for section in self.sections if section.outcome))

    @property
    def several_outcomes(self) -> bool:
        return len(self.outcomes) > 1

    def answers(self) -> dict[str, list[tuple[str, Finding]]]:
        """The first page: each question's answers, with their outcome where there are several."""
        found: dict[str, list[tuple[str, Finding]]] = {}
        several = self.several_outcomes
        for section in self.sections:
            for finding in section.findings:
                if finding.question:
                    outcome = self.called(section.outcome) if several and section.outcome else ""
                    found.setdefault(finding.question, []).append((outcome, finding))
        return {question: found[question] for question in in_order(found)}

    def tables(self) -> Iterator[tuple[Section, Table]]:
        """Every table with the section that holds it."""
        return ((section, table) for section in self.sections for table in section.tables)

    def with_role(self, role: str) -> list[tuple[Section, Table]]:
        """The first table that has this role, once for each outcome."""
        found = [(section, table) for section, table in self.tables() if table.role == role]
        return [(section, table) for section, table in found if table.name == found[0][1].name]

    def makers(self) -> pd.DataFrame:
        """The first roster, as it is exported."""
        if not (rosters := self.with_role("roster")):
            raise KeyError(f"This audit has no list of makers. Its tables are {', '.join(self.exported())}.")
        return self.frame(rosters[0][1].name)

    def glossary(self) -> dict[str, str]:
        """The terms that the sections and their chapters declare."""
        declared = [*(s.terms for s in self.sections), *(chapter.terms for chapter in self.chapters)]
        return {term: meaning for terms in declared for term, meaning in terms.items()}

    def exported(self) -> list[str]:
        """The names of the tables that are written as CSV."""
        return sorted({table.name for _, table in self.tables() if table.exported})

    def frame(self, name: str) -> pd.DataFrame:
        """All exported tables of this name, stacked, with the outcome and period that they belong to."""
        return frame_of(self.to_arrow(name))

    def to_arrow(self, name: str) -> pa.Table:
        parts = []
        for section, table in self.tables():
            if table.name == name and table.exported:
                part = table.to_arrow()
                for key, value in (("period", section.period), ("outcome", section.outcome)):
                    if value is not None and key not in part.column_names:
                        part = part.add_column(
                            int(part.column_names[0] == "maker"), key, repeated([value], len(part))
                        )
                parts.append(part)
        if not parts:
            raise KeyError(f"This audit has no table {name!r}. {did_you_mean(name, self.exported())}")
        return stacked(parts)
