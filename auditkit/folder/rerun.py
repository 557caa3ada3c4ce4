"""Runs a saved audit again, and compares its results and every file with the folder's."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..combining.combination import combine_again
from ..engine.registry import PACKAGE, Registry
from ..engine.runner import run
from ..engine.workers import Workers
from ..errors import InputError
from ..hashing import digest_of
from ..reading.locations import AnySource, expand, is_url, split_part
from ..report.pages import Pages
from ..report.printing import NoPrinter, print_page
from ..results.record import Results
from ..settings.model import Local, Settings
from ..settings.reading import PATHS
from ..settings.saving import restored
from . import differences
from .atomic import own_file
from .differences import Verification
from .formats import RESULTS, Manifest
from .pdf_text import first_difference, read_pdf_pages
from .writing import REPORT, derived_files, environment, installed_version, versions_of


def rerun(
    found: Verification,
    folder: Path,
    manifest: Manifest,
    saved: Results,
    source: AnySource,
    plugins: Iterable[object],
    workers: Workers | None,
    given: dict[str, Any],
) -> None:
    """Add what differs to what was `found`."""
    if versions_of(saved)[PACKAGE] != installed_version():
        found.differences += _unknown_files(source, saved)
        _other_versions(found, saved, {PACKAGE: installed_version()})
        return
    settings = Local.checked(given) if saved.combined else restored(saved, given)
    if manifest.templates and settings.templates is None:
        raise InputError(
            f"The audit was made with --templates ({', '.join(manifest.templates)}). Give it again."
        )
    providers = {PACKAGE, *(used.provider for used in saved.components)}
    registry = Registry([*settings.plugin, *plugins], providers)
    for used in saved.components:
        if used.name not in registry.names:
            found.differences.append(
                f"version: the {used.kind} {used.name} of {used.provider} {used.version} is not installed"
            )
            return
    workers = workers or Workers(settings.jobs, settings.scheduler)
    try:
        if isinstance(settings, Settings):
            fresh = run(source, settings, registry, workers)
        else:
            fresh = combine_again(saved, folder, str(source), registry)
    except InputError as error:
        found.differences.append(f"input: the source cannot be audited with the saved settings. {error}")
        return

    found.differences += differences.between_inputs(saved.inputs, fresh.inputs)
    renamed = {name: saved.settings[name] for name in PATHS if saved.settings.get(name)}
    found.differences += differences.between_settings(
        saved.settings, fresh.settings | renamed, "in the rerun"
    )
    if _other_versions(found, saved, versions_of(fresh)):
        return
    found.rerun = True
    here = environment()
    for name, version in manifest.environment.items():
        if here.get(name, version) != version:
            found.notes.append(f"The audit used {name} {version}, and this is {here[name]}.")
    if changed := list(differences.between_results(saved, fresh)):
        found.differences += changed
        return
    pages = Pages(saved, settings.templates, printed=not manifest.no_printer)
    found.differences += _underived_files(folder, manifest, pages, workers)
    pdfs = sum(name.endswith(".pdf") for name in manifest.outputs)
    found.notes += [
        "The rerun gave the same results. Every table and HTML page was compared with them.",
        f"So was the text of {pdfs:,} PDF{'s' * (pdfs > 1)}, but not the pictures or the layout."
        if pdfs
        else "The folder holds no PDF, so none was checked.",
    ]


def _unknown_files(source: AnySource, saved: Results) -> Iterator[str]:
    """What can be said of a source without reading it as the audit's version did."""
    has_files = any(read.role == "source" for read in saved.inputs)
    if has_files and isinstance(source, str | Path) and not is_url(source):
        for path in map(Path, expand(split_part(str(source))[0])):
            if digest_of(path) not in {read.sha256 for read in saved.inputs}:
                yield f"input: {path.name} is not the source that was audited"


def _other_versions(found: Verification, saved: Results, installed: dict[str, str]) -> bool:
    """Report the versions that differ. Results may then differ honestly, so they are not compared."""
    used = versions_of(saved)
    other = [name for name, version in installed.items() if used.get(name, version) != version]
    for name in other:
        found.differences.append(
            f"version: the audit used {name} {used[name]}, and this is {installed[name]}"
        )
    if other:
        found.notes.append(
            "Results change between versions, so they were not compared, and are neither confirmed nor in"
            " doubt. The version is the folder's own word: install it, and verify again."
        )
    return bool(other)


def _underived_files(folder: Path, manifest: Manifest, pages: Pages, workers: Workers) -> Iterator[str]:
    """The files that do not follow from the saved results."""
    expected = {RESULTS}
    for name, content in derived_files(pages.results, pages):
        expected.add(name)
        # Each file was compared with the manifest already.
        if hashlib.sha256(content).hexdigest() != manifest.outputs.get(name):
            path = own_file(folder, name)
            yield differences.between_files(name, b"" if path is None else path.read_bytes(), content)
    printed = {} if manifest.no_printer else dict(pages.dossiers_to_print())
    if pages.results.settings.get("pdf", True) and not manifest.no_printer:
        printed = {REPORT: pages.report(paper=True)} | printed
    jobs = [(own_file(folder, name), page) for name, page in printed.items()]
    problems = workers.map(
        partial(_pdf_difference, pages.style), jobs, "Reading PDFs", "processes" if len(jobs) > 8 else "light"
    )
    for name, problem in zip(printed, problems, strict=True):
        if problem:
            yield f"output: {name} does not follow from results.json; {problem}"
    for name in sorted(manifest.outputs.keys() - expected - printed.keys()):
        yield f"output: {name} is not part of the audit"


def _pdf_difference(style: str, job: tuple[Path | None, str]) -> str:
    path, page = job
    if path is None:
        return "it is missing"
    if not (sheets := read_pdf_pages(path)):
        return "it is not as auditkit prints it: it was annotated, damaged or made by another program"
    if problem := first_difference(sheets, page, style):
        # A style sheet of the auditor's own can add or hide text, which only printing shows.
        with suppress(NoPrinter):
            return "" if sheets == read_pdf_pages(io.BytesIO(print_page(style, page))) else problem
    return problem
