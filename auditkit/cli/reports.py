"""For plugins' commands that make one report of several saved audits."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..audits import Audit, open_audit
from ..engine.registry import Registry
from ..engine.steps import Analysis
from ..errors import CannotCompute, InputError
from ..folder.atomic import check_target
from ..folder.formats import RESULTS
from ..hashing import digest_of
from ..results.cells import CrossTables
from ..results.public import public_edition
from ..results.record import Input, Results
from ..results.sections import Section
from ..settings.fields import Options
from ..settings.labels import of_columns
from ..settings.model import Presentation
from . import console
from .arguments import add_output
from .flags import add_flags, given

_INHERITED = ("auditor", "reply_to", "maker_word", "case_word", "outcome_word", "label")


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `write_report` reads."""
    add_output(parser)
    add_flags(
        parser,
        Presentation,
        only=("title", "auditor", "audit_date", "reply_to", "reply_by", "edition", "pdf"),
    )


def write_report(
    arguments: argparse.Namespace,
    registry: Registry,
    analysis: Analysis,
    options: Options,
    audits: Mapping[str, Path],
    *,
    title: str,
    others: Callable[[Sequence[Results]], list[tuple[Analysis, Options]]] = lambda saved: [],
) -> None:
    """Write one report of several saved audits, as `compare` does, in the last audit's words.

    Parameters
    ----------
    arguments
        Parsed with the flags of `add_report_flags`.
    analysis, options
        The report holds what `analysis.standalone` returns with these options.
    audits
        The folders by name, oldest first.
    title
        The report's, unless the user gives one.
    others
        Given the saved results, further analyses whose sections are added, each with its options.
    """
    out = Path(arguments.out)
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in audits.values()):
        raise InputError(f"--out {out} would change one of the audits that are compared. Choose another.")
    check_target(out, arguments.overwrite)
    saved = [open_audit(folder).results for folder in audits.values()]
    sections, used = _standalone(registry, analysis, options, saved), [registry.describe(analysis, options)]
    for other, own in others(saved):
        if added := _standalone(registry, other, own, saved):
            sections += added
            used.append(registry.describe(other, own))
    inherited = {name: value for name, value in saved[-1].settings.items() if name in _INHERITED}
    if given(arguments, Presentation).get("edition") == "public":
        inherited["label"] = of_columns(inherited.get("label", ()))
    chosen = Presentation.checked({"title": title} | inherited | given(arguments, Presentation)).dated()
    terms = {term: meaning for section in saved[-1].sections for term, meaning in section.terms.items()}
    results = Results(
        settings=chosen.model_dump(mode="json"),
        inputs=[Input("audit", name, digest_of(folder / RESULTS)) for name, folder in audits.items()],
        components=used,
        pseudonyms=saved[-1].pseudonyms,
        logo=saved[-1].logo,
        chapters=[replace(chapter, terms=terms | chapter.terms) for chapter in registry.chapters(sections)],
        sections=sections,
    )
    if results.public:
        results = public_edition(results, secret=_secret_counts(saved))
    report = Audit(results.in_users_words())
    console.summarise(report.results, report.write(out, overwrite=arguments.overwrite))


def _secret_counts(saved: Sequence[Results]) -> frozenset[float]:
    """Those that the audits' own public editions would withhold. Only with no makers are categories shown."""
    found: set[float] = set()
    for audit in saved:
        for _, table in audit.tables():
            if table.name == "cells" or (table.name == "set_caseloads" and not audit.settings["maker"]):
                found.update(*CrossTables.read(table.to_frame()).secret_counts())
    return frozenset(found)


def _standalone(
    registry: Registry, analysis: Analysis, options: Options, saved: Sequence[Results]
) -> list[Section]:
    assert analysis.standalone is not None
    with registry.running(analysis):
        try:
            sections = analysis.standalone(saved, options)
        except CannotCompute as reason:
            sections = [
                Section(analysis.title or analysis.description, part=analysis.part, reason=str(reason))
            ]
    return [replace(section, component=analysis.name) for section in sections]
