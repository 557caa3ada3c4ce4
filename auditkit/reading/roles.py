"""Gives each column its role, and leaves out the rows that lack a value which they need."""

import shlex
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..model.arrays import Bools, Floats, Ints, Texts
from ..model.cases import UNKNOWN, Cases, Labels
from ..model.partitions import kept, partitions_of
from ..settings.model import Settings
from . import levels
from .columns import RawColumn, first_rows, gather
from .dates import holds_dates, order_periods, periods_of_dates, read_dates
from .filters import Exclusion, RowCounts, filter_rows
from .joins import ROW_AS_CASE, JoinedTable, Match
from .levels import ABSTAINED, NOT_RECORDED, CodedLevels, Vocabulary, read_levels
from .parsing import (
    Variable,
    cross,
    ids_as_text,
    read_categorical,
    read_categories,
    read_ids,
    read_measurements,
    read_numbers,
    read_variable,
    sort_ids,
    sort_labels,
    without_unused,
)
from .tables import RawTable

MAX_CATEGORIES = 20


@dataclass
class ReadingNotes:
    """What the report must say of how the columns were understood."""

    matches: list[Match]
    unused: list[str]
    meanings: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """By column, the labels that were read as each thing."""
    maker_spellings: pa.Array | None = None
    """The makers' ids as they were written, if some were written in several ways."""
    categories: dict[str, Texts] = field(default_factory=dict)
    """By column, its labels."""
    averaged: list[str] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)


def assign_roles(joined: JoinedTable, settings: Settings) -> tuple[Cases, RowCounts, ReadingNotes]:
    """The cases in the order of the source. A case with no id has the code -1."""
    table, notes = joined.table, ReadingNotes(joined.matches, joined.unused)
    maker = sort_labels(read_ids(table[settings.maker])) if settings.maker else None
    if settings.maker_ids == "per-file" and maker is not None and table.file is not None:
        if settings.makers:
            raise InputError(
                "--makers cannot tell apart the ids that --maker-ids per-file does. Use one of them."
            )
        apart = cross([table.file, Labels(np.maximum(maker.codes, 0), maker.names)])
        maker = without_unused(Labels(np.where(maker.codes < 0, -1, apart.codes), apart.names))
    row_counts = RowCounts(table.name, len(table), maker, table.not_data)
    if settings.maker:
        written, read = table[settings.maker].as_written.texts, table[settings.maker].coded.texts
        notes.maker_spellings = written if len(written) > len(read) else None
    table = filter_rows(table, settings, row_counts)
    cases, missing = _required_roles(table, settings, notes)
    if (rows := row_counts.leave_out(missing)) is not None:
        table, cases = table.take(rows), cases.take(rows)
        cases = replace(cases, period=cases.period and without_unused(cases.period))
    _check_classes(cases, table, settings)
    maker = row_counts.maker
    if maker is not None and row_counts.left_out:
        maker = without_unused(maker)

    def ids(name: str | None) -> Labels | None:
        if name and settings.maker and table[name] is table[settings.maker]:
            return maker
        if name and partitions_of(table.row):
            # They stay text until the shuffle has brought each maker's together.
            return Labels(ids_as_text(table[name]), np.empty(0, object))
        return sort_ids(read_ids(table[name], merged=False)) if name else None

    categories = {
        name: read_categories(table[name], fill="unknown")
        for name in (*settings.within, *settings.group, *settings.protected, settings.modality)
        if name
    }
    notes.categories = {name: labels.names for name, labels in categories.items()}
    cases = replace(
        cases,
        maker=maker,
        features=_variables(table, joined.features, np.float32),
        covariates=_variables(table, joined.covariates, np.float64),
        case=ids(settings.case or (ROW_AS_CASE if settings.wide else None)),
        cluster=ids(settings.cluster),
        within=cross([categories[name] for name in settings.strata]) if settings.strata else None,
        groups={name: categories[name] for name in settings.group},
        protected={name: categories[name] for name in settings.protected},
        other_scores={name: _score(table[name], settings) for name in settings.other_score},
        rating=_finite(table[settings.rating], "rating") if settings.rating else None,
        modality=categories[settings.modality] if settings.modality else None,
        date=read_dates(table[settings.date]) if settings.date else None,
        recommendation=_recommendation(table, settings, notes),
        day=_days(table[settings.day]) if settings.day else None,
        attributes=None if maker is None else _attributes(table, joined, settings, maker, notes),
    )
    return cases, row_counts, notes


def _required_roles(
    table: RawTable, settings: Settings, notes: ReadingNotes
) -> tuple[Cases, dict[Exclusion, Bools]]:
    """The roles that a row cannot do without, and the rows that lack each."""
    missing: dict[Exclusion, Bools] = {}
    if settings.decision:
        decision = _decision(table[settings.decision], settings)
        notes.meanings[settings.decision] = decision.meanings
        missing[Exclusion.abstained] = decision.codes == ABSTAINED
        missing[Exclusion.no_decision] = decision.codes == UNKNOWN
    else:
        decision = CodedLevels(np.full_like(table.row, UNKNOWN, np.int8), (), 1, {})
    treatment = None
    if settings.treatment:
        arm = read_levels(
            table[settings.treatment], levels.TREATMENT, yes=settings.treated, no=settings.control
        )
        notes.meanings[settings.treatment] = arm.meanings
        treatment, missing[Exclusion.no_treatment] = arm.codes >= arm.first_yes, arm.codes == UNKNOWN
    scores = {name: _score(table[name], settings) for name in dict.fromkeys(settings.score)}
    if scores:
        missing[Exclusion.no_score] = reduce(np.logical_or, map(np.isnan, scores.values()))
    if settings.cluster:
        missing[Exclusion.no_cluster] = kept(
            table[settings.cluster].piecewise(lambda own: own.coded.codes < 0)
        )
    period = _period(table[settings.period], settings) if settings.period else None
    if period is not None:
        missing[Exclusion.no_period] = period.codes < 0
    outcomes = _outcomes(table, settings, notes)
    flag = decision.codes >= decision.first_yes
    if outcomes and settings.missing_outcomes == "drop":
        unknown = reduce(np.logical_and, [codes == UNKNOWN for codes in outcomes.values()])
        # Where the flag itself hid the outcome, it is not missing at random.
        missing[Exclusion.no_outcome] = unknown & ~flag if settings.outcome_affected else unknown
    score_of = settings.score * (len(outcomes) or 1) if len(settings.score) == 1 else settings.score
    cases = Cases(
        row=table.row,
        file=table.file,
        decision=decision.codes,
        decision_levels=decision.levels,
        flag=flag,
        outcomes=outcomes,
        scores={outcome: scores[name] for outcome, name in zip(outcomes or [""], score_of, strict=False)},
        period=period,
        treatment=treatment,
    )
    return cases, missing


def _decision(column: RawColumn, settings: Settings) -> CodedLevels:
    decision = read_levels(
        column,
        levels.DECISION,
        yes=settings.flagged,
        no=settings.unflagged,
        order=settings.decision_order,
        abstain=settings.abstain,
        ordinal=bool(settings.treatment or settings.recommendation) and not settings.audits_makers,
    )
    flagged, unknown = decision.codes >= decision.first_yes, decision.codes == UNKNOWN
    if unknown.any() and flagged.any() and not (~flagged & (decision.codes >= 0)).any():
        marker = next(iter(decision.meanings[NOT_RECORDED]), "")
        raise column.refuse(
            unknown,
            f"every decision is either a flag or {repr(marker) if marker else 'blank'}, which is read as "
            f"missing. If that means no flag, give --unflagged {shlex.quote(marker)}.",
        )
    return decision


def _score(column: RawColumn, settings: Settings) -> Floats:
    score = _finite(column, "score")
    return 0.0 - score if settings.score_direction == "lower" else score


def _finite(column: RawColumn, what: str) -> Floats:
    """Numbers, or 1 and 0 for yes and no; NaN where missing."""
    try:
        numbers = read_numbers(column, f"A {what} must be numeric, or yes and no.")
    except InputError as not_numeric:
        try:
            codes = read_levels(column, levels.RECOMMENDATION).codes
        except InputError:
            raise not_numeric from None
        return np.where(codes < 0, np.nan, codes)
    if (infinite := np.isinf(numbers)).any():
        raise column.refuse(
            infinite, f"the {what} is infinite. Give a finite number, or leave the cell blank."
        )
    return numbers


def _period(column: RawColumn, settings: Settings) -> Labels:
    if settings.period_length or (holds_dates(column) and not settings.period_order):
        return periods_of_dates(column, settings.period_length)
    return order_periods(read_categories(column), column, settings.period_order)


def _outcomes(table: RawTable, settings: Settings, notes: ReadingNotes) -> dict[str, Ints]:
    # With several outcomes, the labels that were named are for those that hold them.
    stated = settings.positive or settings.negative
    holding = [n for n in settings.outcome if stated and Vocabulary(table[n], levels.OUTCOME).named(stated)]
    outcomes = {}
    for name in settings.outcome:
        yes, no = (settings.positive, settings.negative) if name in holding or not holding else ((), ())
        outcome = read_levels(table[name], levels.OUTCOME, yes=yes, no=no)
        notes.meanings[name], outcomes[name] = outcome.meanings, outcome.codes
        if len(outcome.levels) > 2:
            outcomes[name] = np.where(outcome.codes < 0, outcome.codes, outcome.codes >= outcome.first_yes)
    return outcomes


def _check_classes(cases: Cases, table: RawTable, settings: Settings) -> None:
    for name, codes in cases.outcomes.items():
        for code, what, option in ((1, "the event", "--positive"), (0, "no event", "--negative")):
            if not (codes == code).any():
                raise InputError(
                    f"{table[name].title} has one class only: no row that is used records {what}. An audit "
                    f"needs both. Check the column and any filter, or name the label with {option} "
                    "('' for a blank)."
                )
    if settings.treatment and cases.treatment is not None and cases.treatment.min() == cases.treatment.max():
        raise InputError(
            f"{table[settings.treatment].title} puts every row that is used in one arm. A trial needs both. "
            "Check the column and any filter, or name the labels with --treated and --control."
        )


def _recommendation(table: RawTable, settings: Settings, notes: ReadingNotes) -> Ints | None:
    if not settings.recommendation:
        return None
    column = table[settings.recommendation]
    vocabulary = Vocabulary(column, levels.RECOMMENDATION)
    labels = set(vocabulary.keys) - {""}
    own: dict[str, Any] = {"order": settings.recommendation_order, "ordinal": True}
    decisions = Vocabulary(table[settings.decision], levels.DECISION).keys if settings.decision else []
    ordered = vocabulary.named((settings.decision_order or "").split(","))
    if not settings.recommendation_order and labels <= {*decisions, *ordered}:
        own |= {"order": settings.decision_order}
        if not settings.decision_order and vocabulary.named(settings.flagged or settings.unflagged):
            own |= {"yes": settings.flagged, "no": settings.unflagged}
    recommended = read_levels(column, levels.RECOMMENDATION, **own)
    notes.meanings[settings.recommendation] = recommended.meanings
    _check_complete(column, recommended.codes < 0, "--recommendation")
    return recommended.codes


def _days(column: RawColumn) -> Ints:
    if holds_dates(column):
        days = (read_dates(column).astype("M8[D]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        days = days - np.fmin.reduce(days) + 1
    else:
        days = read_numbers(column, "--day takes day numbers or dates.")
    _check_complete(column, np.isnan(days), "--day")
    if (odd := (days != np.rint(days)) | (np.abs(days) >= 2**31)).any():
        raise column.refuse(odd, "--day takes whole day numbers or dates.")
    return np.asarray(days, np.int32)


def _check_complete(column: RawColumn, missing: Bools, option: str) -> None:
    # Leaving such rows out would change every estimate, for the sake of the few that use this column.
    if missing.any():
        raise column.refuse(
            missing,
            f"{option} needs a value in every row. Fill it in, do without {option}, or leave such rows out "
            f'with --where "{column.name!r} is not missing".',
        )


def _variables(table: RawTable, columns: dict[str, str], precision: type[np.floating[Any]]) -> Any:
    """A frame, or of a partitioned source a dict of numbers and `Labels`."""
    largest = np.finfo(precision).max
    partitioned, variables = partitions_of(table.row), dict[str, Any]()
    for name, spelt in columns.items():
        if (numbers := read_measurements(column := table.columns[spelt])) is not None:
            variables[name] = np.clip(numbers, -largest, largest).astype(precision)
        else:
            variables[name] = read_categories(column) if partitioned else read_categorical(column)
    return None if not variables else variables if partitioned else pd.DataFrame(variables, copy=False)


def _attributes(
    table: RawTable, joined: JoinedTable, settings: Settings, maker: Labels, notes: ReadingNotes
) -> pd.DataFrame | None:
    """What to regress on: the columns of --regress, or else every usable column of --makers."""
    attributes: dict[str, Variable] = {}
    for name in settings.regress:
        attributes[name], averaged = _per_maker(table[name], maker)
        notes.averaged += [name] * averaged
    if joined.attributes and not settings.regress:
        rows = None
        for name, spelt in sorted(joined.attributes.items()):
            column, owner, times = table.columns[spelt].beside(maker.codes)
            if rows is None or times is not None:
                rows = first_rows(owner, len(maker), np.arange(len(owner), dtype=np.int32))
            try:
                values = read_variable(column.take(rows))
            except InputError:
                continue  # Nobody asked for this column by name, so its faults must not stop the audit.
            # A constant tells nothing, and text with many levels is most likely a name or a note.
            known = pd.Series(values).dropna()
            most_labels = min(MAX_CATEGORIES, max(2, len(known) // 2))
            if 2 <= known.nunique() <= (len(known) if isinstance(values, np.ndarray) else most_labels):
                attributes[name] = values
        notes.unusable = sorted(joined.attributes.keys() - attributes.keys())
    return pd.DataFrame(attributes) if attributes else None


def _per_maker(column: RawColumn, maker: Labels) -> tuple[Variable, bool]:
    """Each maker's value, and whether it is a mean because a maker's rows differ. Blanks are skipped."""
    column, codes, times = column.beside(maker.codes)
    values, maker = read_variable(column), Labels(codes, maker.names)
    known = np.flatnonzero(pd.notna(values))
    first = first_rows(maker.codes, len(maker), known)
    plain = values if isinstance(values, np.ndarray) else values.codes
    own = gather(plain, first, np.nan if plain is values else -1)
    differs = np.zeros(len(plain), bool)
    differs[known] = plain[known] != own[maker.codes[known]]
    if isinstance(values, pd.Categorical):
        if differs.any():
            row = int(np.argmax(differs))
            raise column.refuse(
                differs,
                f"{values[row]!r} differs from {values[first[maker.codes[row]]]!r} in an earlier row of the "
                "same maker. --regress needs one label for each maker: give it in a --makers table.",
            )
        return pd.Categorical.from_codes(own, values.categories), False
    if not differs.any():
        return own, False
    # Summed in order of size, so that the order of the rows cannot move the last digit.
    rising = known[np.argsort(values[known])]
    rows = np.ones(len(rising)) if times is None else times[rising]
    sums, counts = (np.bincount(maker.codes[rising], w, len(maker)) for w in (values[rising] * rows, rows))
    varies = np.bincount(maker.codes[differs], minlength=len(maker)) > 0
    return np.where(varies, sums / np.maximum(counts, 1), own), True
