"""Where a page's links lead. That depends on where the page stands, and on which files the folder holds."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from ..results.figures import Figure, group_key
from ..results.sections import Table
from .numbers import Numbers

Place = Literal["report", "dossier", "alone", "paper"]
"""index.html; a dossier in the folder; one that is written apart from it; a page that is to be printed."""
_ROOTS = {"report": "", "dossier": "../"}
LIST_OF_MAKERS = "list-of-makers"


@dataclass
class Links:
    """Each address is relative to the page being written, and empty where that page has no such link."""

    files: Mapping[str, Mapping[str, str]]
    """For makers and for groups, the file stem of each who has a dossier."""
    on_demand: Container[str]
    """The other makers who can have one."""
    numbers: Numbers
    has_pdf: bool
    place: Place = "report"
    reports: Mapping[str, str] = field(default_factory=dict)
    """In a combined audit, the path of each institution's own report."""

    def file(self, name: str) -> str:
        root = _ROOTS.get(self.place)
        return root + name if name and root is not None else ""

    def pdf(self) -> str:
        return "report.pdf" if self.has_pdf and self.place == "report" else ""

    def csv(self, shown: Figure | Table) -> str:
        return self.file(self.numbers.file_of(shown))

    def group(self, key: str) -> str:
        """Its page or, for an institution of a combined audit, its own report."""
        if stem := self.files["group"].get(key):
            return self.file(f"groups/{stem}.html")
        return self.institution(key.removeprefix(group_key("institution", "")))

    def institution(self, name: str) -> str:
        """Quoted and begun with a dot, so that whatever was saved stays a relative path."""
        return self.file(f"./{quote(path)}") if (path := self.reports.get(name)) else ""

    def maker(self, name: str) -> str:
        """Their dossier or, if it was not written, their entry in the list."""
        if stem := self.files["maker"].get(name):
            return self.file(f"makers/{stem}.html")
        return self.makers(f"?maker={quote(name, '')}") if name in self.on_demand else ""

    def makers_in(self, group: str) -> str:
        return self.makers(f"?group={quote(group, '')}")

    def makers(self, query: str = "") -> str:
        """The list of makers."""
        return self.file(f"index.html{query}#{LIST_OF_MAKERS}")
