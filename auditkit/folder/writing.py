"""Writes an audit's folder."""

import hashlib
import importlib.metadata
import platform
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from ..engine.registry import PACKAGE
from ..engine.workers import Workers
from ..report.pages import Pages
from ..report.printing import NoPrinter, Printer, print_many
from ..results.record import Results
from .atomic import MANIFEST, staged
from .formats import RESULTS, Manifest, csv_bytes, manifest_json, results_json

REPORT = "report.pdf"


def write_folder(
    results: Results,
    folder: Path,
    overwrite: bool,
    templates: str | None,
    workers: Workers,
    printer: Printer | None = None,
) -> Path:
    """Write everything beside `folder`, then put it in place."""
    pages = Pages(results, templates)
    outputs: dict[str, str] = {}
    with ExitStack() as stack:
        stack.enter_context(workers.step("Writing the report"))
        printing, no_printer = None, False
        if results.settings.get("pdf", True):  # First, since it takes longer than all the rest.
            printing = (printer or stack.enter_context(Printer())).start(
                pages.report(paper=True), pages.style
            )
        draft = stack.enter_context(staged(folder, overwrite))

        def write(name: str, content: bytes) -> None:
            (path := draft / name).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
            outputs[name] = hashlib.sha256(content).hexdigest()

        write(RESULTS, results_json(results))
        for name, content in derived_files(results, pages):
            write(name, content)
        to_print = dict(pages.dossiers_to_print())
        try:
            if printing:
                write(REPORT, printing.result())
            pdfs = print_many(list(to_print.values()), pages.style, workers)
            for name, pdf in zip(to_print, pdfs, strict=True):
                write(name, pdf)
        except NoPrinter as problem:
            no_printer = True
            print(problem, file=sys.stderr)
            for name, content in derived_files(results, Pages(results, templates, printed=False)):
                write(name, content)
        manifest = Manifest(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seed=results.settings.get("seed"),
            settings=results.settings,
            inputs=results.inputs,
            versions=versions_of(results),
            environment=environment(),
            templates=pages.overridden,
            no_printer=no_printer,
            outputs=dict(sorted(outputs.items())),
        )
        (draft / MANIFEST).write_bytes(manifest_json(manifest))
    return folder


def derived_files(results: Results, pages: Pages) -> Iterator[tuple[str, bytes]]:
    """The tables and pages, each of which follows from the results to the byte."""
    for name in results.exported():
        yield f"tables/{name}.csv", csv_bytes(results.to_arrow(name))
    for name, table in pages.numbers():
        yield name, csv_bytes(table)
    yield "index.html", pages.report().encode()
    yield from pages.dossiers()


def installed_version() -> str:
    return importlib.metadata.version(PACKAGE)


def versions_of(results: Results) -> dict[str, str]:
    """The package's version, and that of each provider whose component was used."""
    return {PACKAGE: installed_version()} | {c.provider: c.version for c in results.components}


def environment() -> dict[str, str]:
    libraries = ("numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
    return {"system": sysconfig.get_platform(), "python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in libraries
    }
