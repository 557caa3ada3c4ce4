"""Who can have a dossier, and whose are in the folder."""

from functools import cached_property
from itertools import compress

from ..results.columns import FINDING_TONES
from ..results.figures import Scope
from ..results.record import Results
from .dossiers import DossierSection
from .ownership import distinct, file_stems

EVERY_DOSSIER_UP_TO = 1000
"""With more makers than this, those who are `insufficient` get a dossier only on demand."""


class Recipients:
    """The makers, or the groups, of one audit."""

    def __init__(self, results: Results, scope: Scope) -> None:
        self._results, self._scope = results, scope
        parts = (DossierSection(section, results, scope) for section in results.sections)
        self.sections = [part for part in parts if part.tables or part.figures]
        self.everyone = distinct(table.owners().categories for part in self.sections for table in part.tables)
        """All who have a row, in order of first appearance."""
        written = self.everyone
        if scope == "maker" and len(written) > EVERY_DOSSIER_UP_TO and (assessed := _assessed(results)):
            written = written[written.isin(set().union(*assessed))]
            if results.combined and len(written) > EVERY_DOSSIER_UP_TO:
                written = written[:0]  # Each has a dossier in their own institution's folder.
        self.stems = file_stems(written.tolist())
        """The file stem of each whose dossier is in the folder."""

    @cached_property
    def pdfs(self) -> dict[str, str]:
        """The file of each whom --dossier-pdfs gives one."""
        wanted = self._results.settings.get("dossier_pdfs")
        owners = list(self.stems) if wanted in ("all", "verdicts") else []
        if wanted == "verdicts":
            statuses = zip(*(part.statuses(owners) for part in self.sections), strict=True)
            found = (any(status and status.tone in FINDING_TONES for status in own) for own in statuses)
            owners = list(compress(owners, found))
        return {owner: f"{self._scope}s/{self.stems[owner]}.pdf" for owner in owners}


def _assessed(results: Results) -> list[list[str]]:
    """For each column of statuses, whom the first roster assessed, or who has a finding in another."""
    tables = [table for _, table in results.tables() if table.scope == "maker"]
    first = {table.name for _, table in results.with_role("roster")}
    found = []
    # A comparison has no roster, but its tables hold each period's verdicts.
    for table in [table for table in tables if table.role == "roster"] or tables:
        only_findings = results.combined or (first and table.name not in first)
        tones = FINDING_TONES if only_findings else (*FINDING_TONES, "ink")
        for column in (column for column in table.columns.values() if column.statuses):
            names = [status.name for status in column.statuses if status.tone in tones]
            found.append(table.owners()[column.values.isin(names)].tolist())
    return found
