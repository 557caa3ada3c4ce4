"""Makes one set of results of many institutions' folders."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from ..engine.first_page import with_names
from ..engine.registry import Registry
from ..engine.steps import Analysis
from ..errors import CannotCompute, InputError, PluginError
from ..folder.formats import read_manifest
from ..model.arrays import Bools
from ..model.components import Component
from ..results.behind import Behind
from ..results.columns import number
from ..results.public import public_edition
from ..results.record import Input, Results
from ..results.sections import Finding, Section
from ..settings.fields import Options
from ..settings.labels import of_columns
from ..settings.model import Presentation, Protocol, Settings
from ..settings.protocol import prescribed
from ..settings.saving import saved_form
from ..settings.toml import read_protocol
from .pool import Pool, Unusable
from .receipts import receipt_sections
from .screening import common_settings, hold_to_protocol, recorded_protocol, screen
from .submissions import Submission, names_of, read_submission

PRESENTATION = (
    "title",
    "auditor",
    "audit_date",
    "edition",
    "pdf",
    "dossier_pdfs",
    "maker_word",
    "case_word",
    "outcome_word",
    "label",
)


class Combining(Options):
    """How the audits are combined"""

    protocol: str | Protocol | None = None
    """The protocol to hold them to. By default, the one under which most of them were made."""
    maker_ids: Literal["shared", "per-institution"] = Field(default="per-institution")
    """Whether one id in several institutions is one maker, or one in each."""


def combine_folders(
    folders: Sequence[Path], chosen: Combining, shown: dict[str, Any], registry: Registry
) -> tuple[Results, dict[str, Path]]:
    """The results, and the folder of each institution whose report can be linked to."""
    if not folders:
        raise InputError("There is no folder to combine.")
    shown = shown | Presentation.checked(shown).dated().model_dump(include={"audit_date", "label"})
    protocol = read_protocol(Path(chosen.protocol)) if isinstance(chosen.protocol, str) else chosen.protocol
    if protocol:
        prescribed(protocol, registry)  # A fault in it is the user's, and no folder's.
    analyses = sorted((a for a in registry.all(Analysis) if a.combined), key=lambda a: not a.always)
    kept = {"", *(analysis.name for analysis in analyses)}
    submissions = [read_submission(*each, kept) for each in zip(names_of(folders), folders, strict=True)]
    protocol = protocol or recorded_protocol(submissions, registry)
    hold_to_protocol(submissions, protocol, registry)
    given = {"title": "Combined audit", "protocol": protocol} | shown
    given["maker_ids"] = "shared" if chosen.maker_ids == "shared" else None

    def attempt(audits: Sequence[Submission], listed: Sequence[Submission]) -> Results:
        settings = Settings.checked(
            common_settings(audits, protocol, registry) | given | {"label": _labels(audits, given)}
        )
        # An impossible number is a fault of the folder that gave it, and must not pass as a warning.
        with threadpool_limits(1, "blas"), np.errstate(all="ignore"):
            return _results(listed, Pool(audits, settings, registry), analyses, registry)

    def faulty(audits: Sequence[Submission]) -> Iterator[Submission]:
        try:
            attempt(audits, audits)
        except Exception:
            half = len(audits) // 2
            yield from (*faulty(audits[:half]), *faulty(audits[half:])) if half else audits

    while audits := screen(submissions, protocol, chosen.maker_ids == "shared"):
        try:
            if shown.get("edition") == "public" and _leave_out_small(audits, given, registry):
                continue
            results = attempt(audits, submissions)
            return results, {
                each.name: each.folder for each in submissions if each.intact and not results.public
            }
        except Unusable as fault:
            for each in (each for each in audits if each.name in fault.institutions):
                each.leave_out("unusable", fault.problem)
        except _Unpublishable as fault:
            raise InputError(str(fault)) from None
        except (InputError, PluginError, ValueError, TypeError, KeyError, IndexError, AttributeError):
            # No check foresees every forgery. If no folder fails alone, or all do, the fault is not theirs.
            if len(culprits := list(faulty(audits))) in (0, len(audits)):
                raise
            for each in culprits:
                each.leave_out("unusable", "Its saved results are not as an audit writes them.")
    reasons = " ".join(f"{each.name}: {each.problem}" for each in submissions[:5])
    raise InputError(f"No folder can be combined. {reasons}")


def _labels(audits: Sequence[Submission], given: dict[str, Any]) -> list[str]:
    """Those that every audit has, and then the user's, which replace them."""
    shared = [
        text for text in audits[0].settings["label"] if all(text in a.settings["label"] for a in audits)
    ]
    public = given.get("edition") == "public"
    return list(dict.fromkeys([*(of_columns(shared) if public else shared), *given["label"]]))


def combine_again(saved: Results, own: Path, source: str, registry: Registry) -> Results:
    """Repeat a saved combination, on a glob of the folders or on the folder that holds them."""
    named = Path(source).iterdir() if Path(source).is_dir() else folders_of([source])
    folders, place = sorted(named), {read.name: number for number, read in enumerate(saved.inputs)}
    folders = [folder for folder in folders if os.path.realpath(folder) != os.path.realpath(own)]
    known = [
        (place[name], folder)
        for name, folder in zip(names_of(folders), folders, strict=True)
        if name in place
    ]
    settings = Settings.checked(saved.settings)
    chosen = Combining(
        protocol=settings.protocol, maker_ids="shared" if settings.maker_ids else "per-institution"
    )
    shown = settings.model_dump(include=set(Presentation.model_fields))
    results, _ = combine_folders([folder for _, folder in sorted(known)], chosen, shown, registry)
    return replace(results, links=saved.links)


class _Unpublishable(Exception):
    """The last guard found a maker's id."""


def _leave_out_small(audits: Sequence[Submission], given: dict[str, Any], registry: Registry) -> bool:
    """Leave out the institutions whose figures the total less the others' editions would give away."""
    pool = Pool(audits, Settings.checked(given), registry)
    if pool.hides(pool.caseloads):
        return False
    for each in (each for each, small in zip(audits, pool.too_small(pool.caseloads), strict=True) if small):
        each.leave_out(
            "too_small",
            "It has too few cases or makers for a public figure to hold them.",
        )
    return True


def _results(
    listed: Sequence[Submission], whole: Pool, analyses: list[Analysis], registry: Registry
) -> Results:
    settings, audits = whole.settings, whole.audits
    placed: list[tuple[int, Section]] = []
    used: dict[str, Component] = {}
    for place, outcome in enumerate(settings.outcome or [""]):
        pool = Pool(audits, settings, registry, outcome, {} if place else whole.columns)
        for analysis in analyses:
            ran = np.array([analysis.name in each.reported for each in audits])
            if ran.any() and (analysis.per_outcome or not place):
                used[analysis.name] = analysis
                placed += [(analysis.order, section) for section in _sections(analysis, pool, ran, registry)]
    if whole.criterion in registry.names:
        used[whole.criterion] = registry.get(Component, whole.criterion)
    whole.outcome = next(iter(settings.outcome), "")
    placed += [(-1, section) for section in receipt_sections(listed, whole, settings.protocol)]
    chapters = registry.chapters(section for _, section in placed)
    order = [chapter.name for chapter in chapters]
    placed.sort(key=lambda entry: (order.index(entry[1].part), entry[0]))
    keys = {each.saved.pseudonyms for each in audits if each.saved}
    results = Results(
        settings=saved_form(settings, registry),
        inputs=[Input("institution", each.name, each.sha256) for each in listed],
        components=[registry.describe(used[name], whole.options(name)) for name in sorted(used)],
        criterion=dict.fromkeys(settings.outcome, whole.criterion) if whole.criterion else {},
        # Institutions keep their own keys, so no one fingerprint need stand for them all.
        pseudonyms=None if None in keys else next(iter(keys)) if len(keys) == 1 else "several",
        chapters=chapters,
        sections=[section for _, section in placed],
    )
    if results.public:
        try:
            results = public_edition(results, None, whole.secret_counts, whole.caseloads.get("local_id", ()))
        except InputError as error:
            raise _Unpublishable(error) from None
    return with_names(results).in_users_words()


def _sections(analysis: Analysis, pool: Pool, ran: Bools, registry: Registry) -> list[Section]:
    assert analysis.combined is not None
    unusable = None
    with registry.running(analysis):
        try:
            if pool.public and pool.outcome not in (*pool.settings.outcome[:1], ""):
                raise CannotCompute("The public edition of a combined audit covers the first outcome only.")
            # The total less its figures would give those of the institutions that did not run it.
            among = ran[pool.caseloads["institution"]]
            if pool.public and not all(pool.hides(pool.caseloads[rows]) for rows in (among, ~among)):
                raise CannotCompute("Only some institutions ran it, so it could tell of a small one.")
            sections = list(analysis.combined(pool, pool.options(analysis.name)))
        except CannotCompute as reason:
            sections = [
                Section(analysis.title or analysis.description, part=analysis.part, reason=str(reason))
            ]
        except Unusable as fault:
            unusable = fault
    if unusable:
        raise unusable
    if not ran.all():
        said = "This rests on {ran} of {pooled} institutions. The others did not run it, or could not."
        values = {"ran": number(ran.sum()), "pooled": number(len(ran))}
        for section in (section for section in sections if section.findings):
            question = next((finding.question for finding in section.findings if finding.question), "")
            section.findings.append(Finding(said, values, question=question, behind=Behind.stack([])))
    outcome = pool.outcome or None if analysis.per_outcome else None
    return [
        replace(s, outcome=None if s.outcome == "" else outcome, component=analysis.name) for s in sections
    ]


def folders_of(
    named: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str] | None = None
) -> list[Path]:
    """With globs expanded, as Windows leaves them. An earlier combination in `out` is no submission."""
    found = []
    for each in (os.fspath(path) for path in named):
        found += [Path(path) for path in ([] if os.path.lexists(each) else sorted(glob.glob(each))) or [each]]

    def is_earlier_output(folder: Path) -> bool:
        if out is None or os.path.realpath(folder) != os.path.realpath(out):
            return False
        return any(read.role == "institution" for read in read_manifest(folder).inputs)

    return [folder for folder in found if not is_earlier_output(folder)]


def links_from(out: Path, folders: Mapping[str, Path]) -> dict[str, str]:
    """Each report's place as seen from the combined folder, so that the two can be moved together."""
    start, links = out.resolve(), {}
    for name, folder in folders.items():
        if folder.resolve().drive == start.drive:
            path = Path(os.path.relpath(folder.resolve() / "index.html", start)).as_posix()
            links[name] = path.encode(errors="replace").decode()
    return links


def check_apart(out: Path, folders: Sequence[Path]) -> None:
    """Refuse an output that would change a folder that was handed in."""
    target = Path(os.path.realpath(out))
    for folder in map(Path, map(os.path.realpath, folders)):
        if target.is_relative_to(folder) or folder.is_relative_to(target):
            raise InputError(
                f"--out {out} would change one of the folders that are combined. Choose another."
            )
