"""Puts every column that the settings name into one long table, from all the files that hold them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from glob import has_magic
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, did_you_mean, flag_of
from ..model.arrays import Ints
from ..settings.model import Roles, Settings
from ..settings.reading import Format
from . import limits
from .columns import ColumnOrigin, RawColumn, first_rows, gather, in_use
from .filters import RowFilter
from .locations import AnySource
from .memory import MemoryNeed
from .parsing import read_ids
from .tables import RawTable, SourceReader, find_column, glob_columns, is_unnamed
from .text import normalize_name

_GLOBBED = ("features", "covariates")
_NEVER_GLOBBED = (
    "maker",
    "decision",
    "outcome",
    "case",
    "cluster",
    "treatment",
    "score",
    "protected",
    "rating",
)
_DISTINCT = ("maker", "decision", "outcome", "treatment", "other_score")
_ATTRIBUTE = "[makers] "
"""Marks the columns of --makers, which may share their names with those of the cases."""

ROW_AS_CASE = "[row]"
"""The column that tells which decisions were on one row, when the table has no case id."""

Match: TypeAlias = tuple[str, dict[str, int]]
"""A joined table's name, and how well its keys met those of the cases."""


@dataclass(frozen=True)
class JoinedTable:
    """The joined table. Each mapping gives the column behind a name that the results will use."""

    table: RawTable
    features: dict[str, str]
    covariates: dict[str, str]
    attributes: dict[str, str]
    """The columns of --makers."""
    matches: list[Match]
    unused: list[str]
    """The source's columns that have no role."""


def read_joined(source: AnySource, settings: Settings, reader: SourceReader) -> JoinedTable:
    """Read the source, unpivot it if it is wide, and join the other tables to it."""
    named = {name: flag_of(role) for role in Roles.model_fields for name in _named(settings, role)}
    named |= {
        name: "--where" for text in settings.where for name in RowFilter(text).columns if name not in named
    }
    globs = [name for role in _GLOBBED for name in _named(settings, role) if has_magic(name)]
    names = [name for name in named if name not in globs]
    on = [
        (ours.strip(), (theirs or ours).strip())
        for ours, _, theirs in (k.partition("=") for k in settings.on)
    ]
    our_keys = [ours for ours, _ in on]

    def reshape(table: RawTable) -> RawTable:
        assert settings.maker and settings.decision
        new = (settings.maker, settings.decision)
        spoken_for = [name for name in (*names, *our_keys) if name not in new]
        if "*" in settings.wide:
            spoken_for += [column for pattern in globs for column in glob_columns(pattern, table.columns)]
        return unpivot(table, list(_expand(settings.wide, "--wide", table, spoken_for, table).values()), *new)

    table = reader.read(
        source,
        settings,
        names=[*names, *our_keys],
        globs=[*globs, *settings.wide],
        reshape=reshape if settings.wide else None,
        need=MemoryNeed.of(settings, len(names)),
    )
    header = table.header
    # The sheet, table, separator and the like describe the source alone.
    shared = Format(
        **settings.model_dump(include={"encoding", "decimal", "date_format", "missing", "categorical"})
    )
    matches, needed = [], set(map(normalize_name, names))
    usual_keys = [(name, name) for name in (settings.case, settings.maker) if name and name in table]
    for location in settings.join:
        other = reader.read(location, shared, role="join", names=[*names, *(k for _, k in on)], globs=globs)
        keys = [(ours, theirs) for ours, theirs in on or usual_keys if theirs in other]
        if not keys or (len(settings.join) == 1 and len(keys) < len(on)):
            raise InputError(
                f"{other.name} lacks a column to join on. Name the key with --case, or with --on COLUMN or "
                f"--on COLUMN=THEIRS. Its columns are: {', '.join(other.header[:30])}."
            )
        columns, match = join(table, other, keys)
        if twice := [name for name in columns if name in table and normalize_name(name) in needed]:
            raise InputError(
                f"Both {table.name} and {other.name} have a column {twice[0]!r}. Rename the one that is not "
                "to be used, or make it a key with --on."
            )
        added = {name: column for name, column in columns.items() if name not in table}
        table = replace(table, columns=table.columns | added, header=[*table.header, *other.header])
        matches.append((other.name, match))
    globbable = table
    attributes = {}
    if settings.makers:
        if not settings.maker:
            raise InputError("--makers is joined on the maker column. Name that with --maker.")
        key = settings.makers_key or settings.maker
        other = reader.read(settings.makers, shared, role="makers", names=[key], everything=True)
        table.resolve(settings.maker, "--maker")
        other.resolve(key, "the maker (name it with --makers-key)")
        columns, match = join(table, other, [(settings.maker, key)])
        attributes = {name: _ATTRIBUTE + name for name in columns if not is_unnamed(name)}
        added = {name: column for name, column in columns.items() if not find_column(name, table.header)}
        added |= {marked: columns[name] for name, marked in attributes.items()}
        table = replace(table, columns=added | table.columns, header=[*table.header, *other.header])
        matches.append((other.name, match))
    for name in names:
        table.resolve(name, named[name])
    _check_distinct(settings, table)
    barred = [*(name for role in _NEVER_GLOBBED for name in _named(settings, role)), *our_keys]
    features, covariates = (
        _expand(getattr(settings, role), f"--{role}", table, barred, globbable) for role in _GLOBBED
    )
    # A rival may still show which rows belong together, or naming it could change a verdict.
    used = [name for name in names if named[name] not in ("--where", "--other-score")]
    used += [*features.values(), *covariates.values()]
    taken = set(map(normalize_name, used))
    unused = [name for name in header if normalize_name(name) not in taken]
    return JoinedTable(table, features, covariates, attributes, matches, unused)


def _named(settings: Settings, role: str) -> tuple[str, ...]:
    value = getattr(settings, role)
    return (value,) if isinstance(value, str) else value or ()


def _check_distinct(settings: Settings, table: RawTable) -> None:
    roles: dict[str, str] = {}
    for role in _DISTINCT:
        for column in map(table.resolve, _named(settings, role)):
            if column in roles:
                raise InputError(
                    f"The column {column!r} is named by {roles[column]} and again by {flag_of(role)}."
                )
            roles[column] = flag_of(role)


def _expand(
    patterns: Sequence[str], option: str, table: RawTable, barred: Sequence[str], among: RawTable
) -> dict[str, str]:
    """The columns named one by one, and those that a glob matches and that have no other role; sorted."""
    taken = {find_column(name, table.columns) for name in barred}
    free = [name for name in among.columns if name not in taken]
    names: dict[str, str] = {}
    for pattern in patterns:
        if pattern in table or not has_magic(pattern):
            names[table.resolve(pattern, option)] = pattern
        elif fitting := glob_columns(pattern, free):
            names |= {column: column for column in fitting if column not in names}
        else:
            raise InputError(
                f"{option} {pattern!r} matches no column of {table.name} that has no other role. "
                f"{did_you_mean(pattern, table.header)}"
            )
    return {names[column]: column for column in sorted(names, key=lambda c: (normalize_name(c), c))}


def unpivot(table: RawTable, makers: Sequence[str], maker: str, decision: str) -> RawTable:
    """One row for each filled cell of the makers' columns. A blank is a case that the maker never saw."""
    others = {name: column for name, column in table.columns.items() if name not in set(makers)}
    rest = replace(table, columns=others)
    if taken := [name for name in (maker, decision) if name in rest]:
        raise InputError(
            f"With --wide, --maker and --decision name new columns, but {table.name} already has "
            f"{taken[0]!r}. Give another name."
        )
    limits.check_shape(table.name, rows=len(table) * len(makers))
    decisions = RawColumn.stack([table.columns[name] for name in makers])
    filled = np.flatnonzero(decisions.coded.codes >= 0)
    whose, row = np.divmod(filled, max(len(table), 1))

    def new(name: str, values: Sequence[str]) -> RawColumn:
        origin = ColumnOrigin(table.name, name, 1, len(values))
        return RawColumn(pa.chunked_array([values], pa.string()), [origin], decisions.format)

    # Folds follow the ids, so a file is known by its decisions: its name may change, or recur in a glob.
    file = hashlib.sha256(decisions.coded.codes.astype(np.int32).tobytes()).hexdigest()[:12]
    long = rest.take(row)
    added = {
        maker: new(maker, makers).take(whose),
        decision: decisions.take(filled),
        ROW_AS_CASE: new(ROW_AS_CASE, [f"{file}:{number:09}" for number in table.row]).take(row),
    }
    return replace(long, columns=long.columns | added)


def join(
    cases: RawTable, other: RawTable, keys: Sequence[tuple[str, str]]
) -> tuple[dict[str, RawColumn], dict[str, int]]:
    """The other table's columns, lined up with the cases. `keys` pairs our columns with theirs.

    A join never adds or removes a row. What the rows of a repeated key disagree on is missing.
    """
    ours, theirs, size = _key_codes(cases, other, keys)
    if not (ours >= 0).any():
        examples = [
            table[name].coded.texts[:1].to_pylist()
            for table, name in zip((cases, other), keys[0], strict=True)
        ]
        raise InputError(
            f"No row of {other.name} matches a row of {cases.name} on {', '.join(key for key, _ in keys)}: "
            f"ids look like {examples[1]} in one and {examples[0]} in the other. They must be written alike."
        )
    keyed = np.flatnonzero(theirs >= 0).astype(np.int32)
    first = first_rows(theirs, size, keyed)
    repeats = keyed[first[theirs[keyed]] != keyed]
    found = gather(first, ours, -1)
    conflicting = np.zeros(size, bool)
    key_columns = {other.resolve(name) for _, name in keys}
    columns = {}
    for name, column in other.columns.items():
        if name in key_columns:
            continue
        rows = found
        if len(repeats):
            codes = column.coded.codes
            disputed = in_use(theirs[repeats[codes[repeats] != codes[first[theirs[repeats]]]]], size)
            conflicting |= disputed
            rows = gather(np.where(disputed, -1, first), ours, -1) if disputed.any() else found
        columns[name] = column.take(rows)
    return columns, {
        "rows": len(other),
        "unmatched": int(np.sum(found < 0)),
        "unused": int(np.sum(~gather(in_use(ours, size), theirs, False))),
        "duplicate_keys": int(in_use(theirs[repeats], size).sum()),
        "conflicting_keys": int(conflicting.sum()),
    }


def _key_codes(cases: RawTable, other: RawTable, keys: Sequence[tuple[str, str]]) -> tuple[Ints, Ints, int]:
    """Codes of the other table's distinct keys for both tables, -1 where there is none; and how many."""
    ours: Ints
    theirs: Ints
    for place, (our_name, their_name) in enumerate(keys):
        pair = cases[our_name], other[their_name]
        # Where only one table has value labels, the other may hold either the codes or the labels.
        readings = [
            [read_ids(column, labelled=labelled) for column in pair]
            for labelled in (False, True)[: 1 + any(c.value_labels for c in pair)]
        ]
        found = [(pc.index_in(left.texts, right.texts), left, right) for left, right in readings]
        index, left, right = min(found, key=lambda reading: reading[0].null_count)
        our_codes, width = left.per_cell(np.asarray(index.fill_null(-1)), -1), len(right.texts)
        if not place:
            ours, theirs, size = our_codes, right.codes, width
            continue
        ours, theirs = (
            np.where((old < 0) | (new < 0), -1, old.astype(np.int64) * width + new)
            for old, new in ((ours, our_codes), (theirs, right.codes))
        )
        distinct = pd.Index(np.unique(theirs[theirs >= 0]))
        ours, theirs = (distinct.get_indexer(pd.Index(codes)) for codes in (ours, theirs))
        size = len(distinct)
    return ours, theirs, size
