"""Reads a source into Cases, in a canonical order that no shuffle of the source can change."""

import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..engine.catalog import Catalog
from ..model.arrays import Ints, Rows
from ..model.cases import Cases, DistinctIds, Labels
from ..model.components import Adapter
from ..model.ordering import stable_order
from ..results.record import Input
from ..results.sections import Section
from ..settings.model import Settings
from .filters import RowCounts
from .joins import read_joined
from .locations import AnySource
from .parsing import fill_missing_ids
from .quality import checks_section, reading_section, rows_section
from .roles import ReadingNotes, assign_roles
from .tables import SourceReader


@dataclass(frozen=True)
class Loaded:
    """The cases, and what the audit must record about where they came from."""

    cases: Cases
    sections: list[Section]
    """The report's data-quality part."""
    inputs: list[Input]
    adapters: list[Adapter]
    unused: list[str]
    """The columns that have no role."""


def load(source: AnySource, settings: Settings, registry: Catalog) -> Loaded:
    """Read, check and code the source, or raise InputError."""
    reader = SourceReader(registry, settings.set)
    cases, row_counts, notes = assign_roles(read_joined(source, settings, reader), settings)
    # The stored columns were as large as the cases, and sorting needs their room.
    pa.default_memory_pool().release_unused()
    return described(identified(cases.take(order_of(cases))), row_counts, notes, reader, settings)


def identified(cases: Cases) -> Cases:
    """The cases with an id for each that has none, and with ids that never repeat marked as such."""
    if cases.case is not None:
        cases = replace(cases, case=fill_missing_ids(cases.case))
    if (ids := cases.named_unit) is None or len(ids) < len(cases):
        return cases
    distinct = DistinctIds(ids.codes, ids.names)
    return replace(cases, case=distinct) if ids is cases.case else replace(cases, cluster=distinct)


def order_of(cases: Cases) -> Ints:
    """The positions that put these cases in the canonical order."""
    keys = [_numbers(column) for column in columns_of(cases)]
    falling = int(cases.maker is not None) if cases.scores else None

    def key(number: int, rows: Rows) -> NDArray[Any] | None:
        if number == len(keys):
            return None
        return -keys[number][rows] if number == falling else keys[number][rows]

    return stable_order(len(cases.flag), key)


def described(
    cases: Cases, row_counts: RowCounts, notes: ReadingNotes, reader: SourceReader, settings: Settings
) -> Loaded:
    sections = [
        rows_section(row_counts, cases, settings),
        checks_section(row_counts, cases, notes),
        reading_section(reader.opened, notes, len(cases)),
    ]
    inputs = reader.inputs(functools.cache(lambda: _digest(cases, row_counts.rows_in)))
    adapters = list({o.adapter.name: o.adapter for o in reader.opened}.values())
    return Loaded(cases, sections, inputs, adapters, notes.unused)


def columns_of(cases: Cases) -> Iterator[Any]:
    """Every column that has a role, in the order in which the cases are sorted by them."""
    scores = list({id(score): score for score in cases.scores.values()}.values())
    variables = [
        column for f in (cases.features, cases.covariates) if f is not None for _, column in f.items()
    ]
    columns = (
        cases.maker,
        *scores[:1],
        cases.case,
        cases.cluster,
        *scores[1:],
        *variables,
        cases.within,
        *cases.groups.values(),
        *cases.protected.values(),
        cases.date,
        cases.period,
        cases.day,
        cases.recommendation,
        cases.treatment,
        cases.decision,
        *cases.outcomes.values(),
        # These order only rows that are alike to every verdict, so that naming them changes none.
        cases.rating,
        *cases.other_scores.values(),
    )
    return (column for column in columns if column is not None)


def _numbers(column: Any) -> NDArray[Any]:
    if isinstance(column, Labels):
        return column.codes
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.cat.codes)
    return np.asarray(column).view(np.int64) if column.dtype.kind == "M" else np.asarray(column)


def _digest(cases: Cases, rows_in: int) -> str:
    """A hash of all that the audit uses, which is the same in whatever order a database gives its rows."""
    digest = hashlib.sha256(str(rows_in).encode())
    attributes = [] if cases.attributes is None else [column for _, column in cases.attributes.items()]
    for column in (*columns_of(cases), *attributes):
        digest.update(np.ascontiguousarray(_numbers(column)).data)
        names = column.names if isinstance(column, Labels) else getattr(column.dtype, "categories", ())
        digest.update("\0".join(np.asarray(names)).encode())
    return digest.hexdigest()
