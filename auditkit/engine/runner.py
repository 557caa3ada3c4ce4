"""Runs an audit: reads the source, and asks each component for its sections."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib import import_module

from threadpoolctl import threadpool_limits

from ..errors import CannotCompute, InputError
from ..model.cases import UNKNOWN, Cases
from ..model.components import ALL, Adapter, Component, Criterion, Preset, Scorer
from ..model.evidence import Evidence
from ..model.partitions import Cluster
from ..reading.load import Loaded, load
from ..reading.locations import AnySource
from ..reading.profile import find_id_columns
from ..results.edition import Edition
from ..results.record import Results
from ..results.words import Words
from ..settings.model import Settings
from ..settings.saving import logo_of, saved_form
from .caseloads import caseloads_section
from .checks.clusters import infer_clusters, refuse_copies, seeks_clusters
from .checks.maker_ids import refuse_ambiguous_ids
from .compliance import protocol_sections
from .first_page import who_was_audited, with_names
from .labels import refuse_idle_labels
from .members import member_sections
from .outcome_audit import OutcomeAudit
from .partitioning import cluster_for, partition_sections
from .registry import Registry
from .roles import further_questions, refuse_idle_roles
from .steps import Analysis, Estimator, Step, Steps
from .workers import Workers


def run(source: AnySource, settings: Settings, registry: Registry, workers: Workers) -> Results:
    """Run the audit, and keep only what its edition may hold, in the user's own words."""
    settings = registry.with_preset(settings).dated()
    edition, steps = Edition(settings), _steps(settings, registry)
    # A sum depends on how many threads share it, and narrow matrices gain nothing from a second one.
    with threadpool_limits(1, "blas"), cluster_for(settings, registry, workers) as cluster:
        results = edition.redact(_results(source, settings, registry, workers, edition, steps, cluster))
    return with_names(results).in_users_words()


def _results(
    source: AnySource,
    settings: Settings,
    registry: Registry,
    workers: Workers,
    edition: Edition,
    steps: list[Step],
    cluster: Cluster | None,
) -> Results:
    logo, protocol = logo_of(settings), protocol_sections(settings, registry)
    with workers.step("Reading"), ThreadPoolExecutor(1) as beside:
        if settings.maker:
            # Arrow reads without the GIL, which leaves time for the slowest import that such an audit needs.
            beside.submit(import_module, "sklearn.ensemble" if settings.features else "scipy.stats")
        loaded = load_checked(source, settings, registry, cluster)
    if sum(read.role == "source" for read in loaded.inputs) > 1 and settings.maker_ids is None:
        # Saved, since the files' names may have settled it, and a rerun may find them renamed.
        settings = settings.model_copy(update={"maker_ids": "shared"})
    loaded = replace(loaded, cases=edition.screen(loaded.cases))
    refuse_idle_labels(settings, loaded.cases, loaded.unused)
    used: dict[str, Component] = {adapter.name: adapter for adapter in loaded.adapters}
    if settings.preset:
        used[settings.preset] = registry.get(Preset, settings.preset)
    placed = [(0, section) for section in (*protocol, *loaded.sections, *member_sections(loaded.cases))]
    if settings.edition == "internal" and not settings.treatment:
        placed.append((0, caseloads_section(loaded.cases)))
    criterion, asked = {}, list[Step | Criterion](steps)
    per_outcome = [step for step in steps if step.per_outcome]
    for number, audit in enumerate(outcome_audits(loaded.cases, settings, registry, workers)):
        if settings.audits_makers:
            criterion[audit.outcome] = _decide(audit)
            asked += audit.criteria
        work = [(audit, steps if number == 0 else per_outcome)]
        if number == 0 and audit.cases is not loaded.cases:
            # What belongs to no outcome must not lose the cases that lack the first.
            whole = OutcomeAudit(loaded.cases, audit.outcome, settings, registry, workers)
            work = [(audit, per_outcome), (whole, [step for step in steps if not step.per_outcome])]
        for each, due in work:
            placed += [(step.order, section) for step, section in Steps(each).sections(due)]
            used |= each.used
    if settings.partitioned:
        placed += [(1, each) for each in partition_sections(asked, len(loaded.cases), settings.audits_makers)]
    if not (settings.analysis or settings.estimator):
        placed += [(99, each) for each in further_questions(settings, registry.all(Step), loaded.unused)]
    chapters = registry.chapters(section for _, section in placed)
    names = [chapter.name for chapter in chapters]
    placed.sort(key=lambda entry: (names.index(entry[1].part), entry[0], entry[1].component))
    sections = [who_was_audited(loaded.cases, settings), *(section for _, section in placed)]
    return Results(
        settings=saved_form(settings, registry),
        inputs=loaded.inputs,
        components=[
            registry.describe(used[name], registry.options(name, settings.set)) for name in sorted(used)
        ],
        criterion=criterion,
        logo=logo,
        chapters=chapters,
        sections=sections,
    )


def outcome_audits(
    cases: Cases, settings: Settings, registry: Registry, workers: Workers
) -> Iterator[OutcomeAudit]:
    """One for each outcome, made in turn so that only one's working arrays are held."""
    if not cases.outcomes:
        yield OutcomeAudit(cases, "", settings, registry, workers)
    for outcome, recorded in cases.outcomes.items():
        dropping = settings.missing_outcomes == "drop" and len(cases.outcomes) > 1
        # Where a flag hides the outcome, its absence is not a missing value.
        kept = (
            cases.take((recorded != UNKNOWN) | cases.flag & bool(settings.outcome_affected))
            if dropping
            else cases
        )
        yield OutcomeAudit(kept, outcome, settings, registry, workers)


def evidence_of(source: AnySource, settings: Settings) -> Evidence:
    """The first outcome's cases and scores, as a criterion takes them."""
    registry = Registry(settings.plugin)
    cases = load_checked(source, settings, registry).cases
    return next(
        outcome_audits(cases, settings, registry, Workers(settings.jobs, settings.scheduler))
    ).evidence


def load_checked(
    source: AnySource, settings: Settings, registry: Registry, cluster: Cluster | None = None
) -> Loaded:
    """The cases, after the checks that need no score."""
    if cluster is not None:
        from ..partitioned.load import load_partitioned

        return load_partitioned(source, settings, registry, cluster)
    loaded = load(source, settings, registry)
    if settings.maker_ids is None:
        refuse_ambiguous_ids(loaded.cases)
    if "independent-rows" not in settings.assume:
        refuse_copies(loaded.cases)
    if not seeks_clusters(settings):
        return loaded
    spare = partial(find_id_columns, source, settings, registry, loaded.unused, loaded.cases)
    return replace(loaded, cases=infer_clusters(loaded.cases, spare))


def _decide(audit: OutcomeAudit) -> str:
    try:
        name = audit.criteria[0].name
        audit.verdicts(name)
    except CannotCompute as reason:
        words = Words(dict(audit.settings))
        raise InputError(words(f"No verdict can be given on {audit.outcome!r}. {reason}")) from None
    return name


def _steps(settings: Settings, registry: Registry) -> list[Step]:
    """The analyses and estimators to run. Every name and option is checked before any data is read."""
    for name in settings.set:
        registry.options(name, settings.set)
    named: list[tuple[type[Component], str | None]] = [(Adapter, settings.adapter), (Scorer, settings.scorer)]
    named += [(Criterion, name) for name in settings.criterion if name != ALL]
    for kind, chosen in named:
        if chosen:
            registry.get(kind, chosen)
    steps = [
        *_chosen(Analysis, settings.analysis, settings, registry),
        *_chosen(Estimator, settings.estimator, settings, registry),
    ]
    refuse_idle_roles(settings, steps, registry.all(Step))
    return steps


def _chosen(kind: type[Step], names: tuple[str, ...], settings: Settings, registry: Registry) -> list[Step]:
    for name in names:
        if lacking := registry.get(kind, name).lacks(settings):
            raise InputError(f"The {kind.kind} {name!r} needs {' and '.join(lacking)}.")
    asked = [step for step in registry.all(kind) if not names or step.always or step.name in names]
    return [step for step in asked if not step.lacks(settings)]
