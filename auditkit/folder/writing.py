"""Writes an audit's folder."""

import hashlib
import importlib.metadata
import platform
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from ..registry import PACKAGE
from ..report.pages import Pages
from ..report.printing import NoPrinter, Printer, print_many
from ..results.record import Results
from ..workers import Workers
from .formats import RESULTS, Manifest, csv_bytes, manifest_json, results_json
from .placing import MANIFEST, staged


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
        draft = stack.enter_context(staged(folder, overwrite))
        stack.enter_context(workers.step("Writing the report"))

        def write(name: str, content: bytes) -> None:
            path = draft / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
            outputs[name] = hashlib.sha256(content).hexdigest()

        printing = None
        if results.settings.get("pdf", True):
            printing = (printer or stack.enter_context(Printer())).start(
                pages.report(paper=True), pages.style
            )
        write(RESULTS, results_json(results))
        for name, content in derived_files(results, pages):
            write(name, content)
        try:
            if printing:
                write("report.pdf", printing.result())
            dossiers = dict(pages.dossiers_to_print())
            for name, pdf in zip(
                dossiers, print_many(list(dossiers.values()), pages.style, workers), strict=True
            ):
                write(name, pdf)
        except NoPrinter as problem:
            print(problem, file=sys.stderr)
        manifest = Manifest(
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            seed=results.settings.get("seed"),
            settings=results.settings,
            inputs=results.inputs,
            versions=versions_of(results),
            environment=environment(),
            templates=pages.overridden,
            outputs=dict(sorted(outputs.items())),
        )
        (draft / MANIFEST).write_bytes(manifest_json(manifest))
    return folder


def derived_files(results: Results, pages: Pages) -> Iterator[tuple[str, bytes]]:
    """The tables and pages, each of which follows from the results to the byte."""
    for name in results.exported():
        yield f"tables/{name}.csv", csv_bytes(results.frame(name))
    yield "index.html", pages.report().encode()
    for name, page in pages.dossiers():
        yield name, page.encode()


def versions_of(results: Results) -> dict[str, str]:
    """The package's version, and that of each provider whose component was used."""
    return {PACKAGE: importlib.metadata.version(PACKAGE)} | {
        c.provider: c.version for c in results.components
    }


def environment() -> dict[str, str]:
    libraries = ("numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
    return {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in libraries
    }
