"""The `selection_rates` analysis, which needs no maker and no outcome."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

import auditkit as ak

from .categories import MergedCases, attributes_of, left_out
from .combined import pooled_selection_rates, selection_sums
from .selection import (
    ABOVE,
    BELOW,
    FLAGGED,
    PASSED,
    Selection,
    SelectionRates,
    favourable_selections,
    selection_rates,
)
from .selection_findings import SMALL_SHARE, largest_disagreement, not_compared, shortfalls
from .selection_tables import by_owner, exported, for_page, ratio_figure, stacked
from .selection_trend import of_saved_audits, trend
from .within import strata_phrase

TITLE = "Selection rates"
FEWEST_FOR_A_MAKER = 20
_QUESTION = "Are protected groups selected at different rates?"
_PARTICULARS = {
    "distribution_date": "Date on which the tool was first used",
    "data_source": "Source and explanation of the data",
}
_LIMITATIONS = [
    "An impact ratio takes no account of how the categories differ in what the decision is meant to weigh. A "
    "low one is grounds for review and not proof of discrimination, and a high one is not proof of fairness.",
    "Four fifths is a screening convention from US employment practice. It concerns the favourable decision.",
    "Each [case] counts once, so a person with several counts several times.",
    "Those whose category is unknown may differ from the rest.",
]
_TERMS = {
    "Impact ratio": "A category's rate over that of the category with the highest rate.",
    "Scoring rate": "The share of a category whose score is above the median of all [cases].",
}


class SelectionOptions(ak.ComparisonOptions):
    """The options of `selection_rates`."""

    favourable: Literal["flag", "pass"] | None = None
    """What a person would want: a flag, such as being hired, or a pass, such as not being refused a loan."""
    exclude_below: float = Field(default=0, ge=0, le=SMALL_SHARE)
    """Categories under this share of the cases, at most 0.02, get no impact ratio and set no bar."""
    justification: str = ""
    """Why those categories are excluded."""
    distribution_date: datetime.date | None = None
    """The date on which the tool was first used, to be published."""
    data_source: str = ""
    """Where the data came from and, if it is test data, why; to be published."""

    @model_validator(mode="after")
    def _justified(self) -> Self:
        if self.exclude_below and not self.justification.strip():
            raise ValueError("selection_rates.exclude_below needs selection_rates.justification.")
        return self


def run(context: ak.Context, options: SelectionOptions) -> list[ak.Section]:
    cases, settings = context.cases, context.settings
    attributes, too_many_categories = attributes_of(cases.protected)
    merged = MergedCases(cases, [] if cases.period is None else [cases.period.codes])
    selected, remarks = _selected(context, merged)
    shown = [s for s in favourable_selections(options.favourable, settings.score_direction) if s in selected]
    where, internal = strata_phrase(cases), settings.edition == "internal"
    measure = partial(selection_rates, cases, merged, selected=selected, exclude_below=options.exclude_below)
    parts = [measure(name, labels, stratify=bool(where)) for name, labels in attributes.items()]
    single = parts[: len(attributes.keys() & cases.protected.keys())]

    # Error rates and a trial say more than selection rates do, so they keep the first page.
    leads = not (settings.audits_makers or settings.treatment) or "selection_rates" in settings.analysis
    answers = [*_meaning(context, options), *shortfalls(parts, shown, options.favourable, internal)]
    findings = [replace(finding, question=_QUESTION * leads) for finding in answers]
    # Beside verdicts, `fairness` says so on the first page.
    asked = _QUESTION * (leads or not settings.audits_makers)
    for kind in ({FLAGGED, PASSED}, {ABOVE, BELOW}):
        disagreeing = largest_disagreement(single, [s for s in shown if s in kind], where)
        findings += [replace(finding, question=asked) for finding in disagreeing]
    findings += [*_particulars(options, len(cases)), *remarks]
    tables = _classifications(cases, merged, parts, options)
    tables += selection_sums(parts, len(single)) if internal and settings.decision else []
    stratify = bool(where) and internal
    for name, group in cases.groups.items():
        each = [measure(p.attribute, p.labels, owner=group, stratify=stratify) for p in parts]
        tables.append(by_owner(each, group, "group", shown, name))
    if cases.maker is not None and internal and not settings.audits_makers:
        own = partial(measure, owner=cases.maker, min_cases=FEWEST_FOR_A_MAKER)
        each = [own(p.attribute, p.labels, stratify=cases.within is not None) for p in single]
        tables += filter(len, [by_owner(each, cases.maker, "maker", shown)])
    section = _section(parts, single, shown, where, options, leads, within_is_published=True)
    section.findings = [*findings, *section.findings, *left_out(too_many_categories, len(cases))]
    section.figures = [replace(figure, annex=True) for figure in section.figures]
    section.tables += tables
    sections = [section]
    if (period := cases.period) is not None:
        each = [measure(p.attribute, p.labels, owner=period, stratify=stratify) for p in parts]
        names = period.names[np.unique(merged.codes(period))].tolist()
        over_time = trend(by_owner(each, period, "period", shown), names, shown, leads)
        sections.append(replace(over_time, annex=not leads))
    return sections


def _section(
    parts: Sequence[SelectionRates],
    single: Sequence[SelectionRates],
    shown: Sequence[Selection],
    where: str,
    options: SelectionOptions,
    leads: bool,
    within_is_published: bool,
) -> ak.Section:
    whole = stacked("selection_rates", parts, within_is_published)
    return ak.Section(
        TITLE,
        part="fairness",
        findings=[finding for part in parts for finding in not_compared(part, shown, options.justification)],
        figures=[ratio_figure(n, part, shown) for n, part in enumerate(single, 1) if part.compared.any()],
        tables=[*(for_page(whole, selection, where) for selection in shown), exported(whole)],
        assumptions=_LIMITATIONS,
        terms=_TERMS,
        annex=not leads,
    )


def _selected(
    context: ak.Context, merged: MergedCases
) -> tuple[dict[Selection, ak.Floats], list[ak.Finding]]:
    cases, selected, remarks = context.cases, {}, []
    if context.settings.decision:
        flags = merged.total(cases.flag)
        selected = {FLAGGED: flags, PASSED: merged.size - flags}
    if cases.scores:
        score = ak.ScoreScale.of(context.settings).sign * next(iter(cases.scores.values()))
        median = np.median(score)
        selected |= {ABOVE: merged.total(score > median), BELOW: merged.total(score < median)}
        sentence = "The median of {column} is {median}. A score equal to it is neither above nor below."
        values = {"column": ak.label(context.settings.score[:1]), "median": ak.number(median)}
        remarks.append(ak.Finding(sentence, values, support=len(cases)))
    return selected, remarks


def _meaning(context: ak.Context, options: SelectionOptions) -> list[ak.Finding]:
    """Which decisions count as a flag, since that may be a job or a refusal."""
    cases, column = context.cases, context.settings.decision
    if not column:
        return []
    levels = ("no", "yes") if cases.decision_levels == ("0", "1") else cases.decision_levels
    flags = " or ".join(levels[level] for level in np.unique(cases.decision[cases.flag])) or "nothing"
    side = {"flag": ", which is favourable", "pass": ", which is unfavourable", None: ""}[options.favourable]
    values = {"column": ak.label([column]), "flags": ak.label([flags])}
    return [ak.Finding(f"A flag means {{flags}} in the column {{column}}{side}.", values, support=len(cases))]


def _particulars(options: SelectionOptions, cases: int) -> list[ak.Finding]:
    """What only the auditor can state. Once one is given, the report shows which are not."""
    given = {words: getattr(options, name) for name, words in _PARTICULARS.items()}
    return [
        ak.Finding(
            f"{words}: {{stated}}.",
            {"stated": ak.label([str(value or "not stated").rstrip(".")])},
            support=cases,
        )
        for words, value in given.items()
        if any(given.values())
    ]


def _classifications(
    cases: ak.Cases, merged: MergedCases, parts: Sequence[SelectionRates], options: SelectionOptions
) -> list[ak.Table]:
    """Where the decision has more than two levels, the rate of each."""
    tables, measure = [], partial(selection_rates, cases, merged, exclude_below=options.exclude_below)
    for code, name in enumerate(cases.decision_levels if len(cases.decision_levels) > 2 else ()):
        selection = Selection("classified", "rate", "impact_ratio", "so classified")
        selected = {selection: merged.total(cases.decision == code)}
        table = stacked("classification_rates", [measure(p.attribute, p.labels, selected) for p in parts])
        tables.append(replace(table, columns={"decision": ak.label([name] * len(table))} | table.columns))
    return tables


def _combined(pool: ak.Pool, options: SelectionOptions) -> list[ak.Section]:
    """The decisions alone, since each institution's scores are parted at its own median."""
    if not pool.settings.decision:
        raise ak.CannotCompute(
            "Each institution's scores are parted at its own median, so they are not pooled."
        )
    parts, where, remarks = pooled_selection_rates(pool, options.exclude_below)
    single = [part for part in parts if part.attribute in pool.settings.protected]
    shown = [s for s in favourable_selections(options.favourable, "higher") if s in (FLAGGED, PASSED)]
    leads = not pool.settings.audits_makers
    answers = [
        *shortfalls(parts, shown, options.favourable, not pool.public),
        *largest_disagreement(single, shown, where),
        *remarks,
    ]
    section = _section(parts, single, shown, where, options, leads, within_is_published=False)
    section.findings[:0] = [replace(finding, question=_QUESTION * leads) for finding in answers]
    return [section]


SELECTION_RATES = ak.Analysis(
    name="selection_rates",
    background=True,
    partitioned=True,
    description="Selection rates, scoring rates and impact ratios by protected category.",
    options=SelectionOptions,
    run=run,
    standalone=of_saved_audits,
    combined=_combined,
    title=TITLE,
    part="fairness",
    order=60,
    roles=("protected", "decision|score"),
    uses=("maker", "within", "group", "period"),
    answers="whether protected groups are selected at different rates",
    per_outcome=False,
)
