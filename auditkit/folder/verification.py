"""Checks a saved audit. It never runs code from the folder, or opens what the user did not name."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..audits import conduct
from ..errors import InputError
from ..registry import PACKAGE, Registry
from ..report.pages import Pages
from ..results.record import Results
from ..runner import AnySource
from ..settings.reading import PATHS
from ..settings.saving import restored
from ..workers import Workers
from . import differences
from .formats import RESULTS, Manifest, own_file, read_manifest, read_results
from .placing import MANIFEST, files_in
from .writing import derived_files, environment, versions_of


@dataclass
class Verification:
    """True when nothing differs."""

    differences: list[str] = field(default_factory=list)
    """Each begins with what differs: output, input, setting, version or result."""
    notes: list[str] = field(default_factory=list)
    """What was and was not checked."""

    def __bool__(self) -> bool:
        return not self.differences


def check(
    folder: Path,
    source: AnySource | None,
    given: dict[str, Any],
    plugins: Iterable[object] = (),
    workers: Workers | None = None,
) -> Verification:
    """Check the outputs' hashes and, given the source, rerun the audit and compare."""
    manifest = read_manifest(folder)
    found = Verification(list(_changed_files(folder, manifest)))
    if source is None:
        found.notes.append(
            f"Only the hashes of {len(manifest.outputs):,} outputs were checked, against the folder's own"
            " manifest. Whoever can edit one can edit both: give --source to rerun the audit."
        )
        return found
    try:
        saved = read_results(folder)
    except InputError as error:
        found.differences.append(f"output: {error}")
        return found
    _rerun(found, folder, manifest, saved, source, plugins, workers, given)
    return found


def _changed_files(folder: Path, manifest: Manifest) -> Iterator[str]:
    for name, digest in manifest.outputs.items():
        if (path := own_file(folder, name)) is None:
            yield f"output: {name} is missing, or is not a file inside the folder"
            continue
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                yield f"output: {name} was changed after the audit (its hash differs)"
    for name in sorted(files_in(folder) - {MANIFEST, *manifest.outputs}):
        yield f"output: {name} is not part of the audit"


def _rerun(
    found: Verification,
    folder: Path,
    manifest: Manifest,
    saved: Results,
    source: AnySource,
    plugins: Iterable[object],
    workers: Workers | None,
    given: dict[str, Any],
) -> None:
    settings = restored(saved, given)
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
    try:
        fresh = conduct(
            source, settings, registry, workers or Workers(settings.jobs, settings.scheduler)
        ).results
    except InputError as error:
        found.differences.append(f"input: the source cannot be audited with the saved settings. {error}")
        return

    found.differences += _changed_provenance(manifest, saved, fresh)
    changed = list(differences.between_results(saved, fresh))
    found.differences += changed
    if not changed:
        found.notes.append("The rerun gave the same results.")
    for name, version in environment().items():
        if manifest.environment.get(name) != version:
            found.notes.append(
                f"The audit used {name} {manifest.environment.get(name)}, and this is {version}."
            )
    if changed or versions_of(fresh)[PACKAGE] != manifest.versions.get(PACKAGE):
        return
    found.differences += _underived_files(folder, manifest, Pages(saved, settings.templates))
    found.notes.append(
        "Every table and HTML page was compared with the results. A PDF depends on the machine's fonts, so"
        " only its hash was checked: rely on index.html, or print a PDF of your own from it."
    )


def _changed_provenance(manifest: Manifest, saved: Results, fresh: Results) -> Iterator[str]:
    """Where the manifest, the results and the rerun disagree on an input, a setting or a version."""
    yield from differences.between_inputs(saved, fresh)
    if manifest.inputs != saved.inputs:
        yield "input: manifest.json and results.json name different inputs"
    yield from differences.between_settings(saved.settings, manifest.settings, "in manifest.json")
    seed = {"seed": saved.settings.get("seed")}
    yield from differences.between_settings(seed, {"seed": manifest.seed}, "as the manifest's seed")
    renamed = {name: saved.settings[name] for name in PATHS if saved.settings.get(name)}
    yield from differences.between_settings(saved.settings, fresh.settings | renamed, "in the rerun")
    versions = versions_of(fresh)
    for name in sorted(versions.keys() | manifest.versions.keys()):
        if (then := manifest.versions.get(name)) != (now := versions.get(name)):
            yield f"version: the audit used {name} {then}, and this is {now}"


def _underived_files(folder: Path, manifest: Manifest, pages: Pages) -> Iterator[str]:
    """The files that do not follow from the saved results."""
    expected = {RESULTS, "report.pdf"}
    for name, content in derived_files(pages.results, pages):
        expected.add(name)
        if name.endswith(".html") and "/" in name:
            expected.add(f"{name.removesuffix('.html')}.pdf")
        path = own_file(folder, name)
        if (actual := b"" if path is None else path.read_bytes()) != content:
            yield differences.between_files(name, actual, content)
    for name in sorted(manifest.outputs.keys() - expected):
        yield f"output: {name} is not part of the audit"
