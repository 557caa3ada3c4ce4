"""Says where two versions of an audit part."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ..report.ownership import places_in
from ..results.columns import Column, as_text
from ..results.formatting import Formatter
from ..results.record import Input, Results
from ..results.sections import Section, Table
from .formats import as_saved

LAST_DIGITS = {"rtol": 1e-10, "atol": 1e-12}
"""Another processor rounds a sum differently. That may tip a printed digit, as at exactly 12.25%."""
FITTED = {"rtol": 1e-5, "atol": 1e-7}
"""An iterative fit magnifies such rounding. This much passes only if the report prints both values alike."""


@dataclass
class Verification:
    """True when nothing differs."""

    differences: list[str] = field(default_factory=list)
    """Each begins with what differs: output, input, setting, version or result."""
    notes: list[str] = field(default_factory=list)
    """What was and was not checked."""
    rerun: bool = False
    """Whether the results were compared with a rerun by the same versions."""

    def __bool__(self) -> bool:
        return not self.differences

    @property
    def status(self) -> str:
        """`verified`, `hashes_match`, `other_version` or `differs`."""
        if self:
            return "verified" if self.rerun else "hashes_match"
        return "other_version" if all(line.startswith("version:") for line in self.differences) else "differs"

    @property
    def summary(self) -> str:
        """The status as a sentence."""
        many = len(self.differences)
        return {
            "verified": "Verified.",
            "hashes_match": "The hashes match. The audit was not rerun.",
            "other_version": "The hashes match, but the version differs, so the results could not be "
            "checked.",
            "differs": f"NOT verified: {many} {'difference' if many == 1 else 'differences'}.",
        }[self.status]


def between_settings(saved: dict[str, Any], other: dict[str, Any], where: str) -> Iterator[str]:
    for name in sorted(saved.keys() | other.keys()):
        if saved.get(name) != other.get(name):
            yield f"setting: {name} is {saved.get(name)!r} in results.json and {other.get(name)!r} {where}"


def between_inputs(saved: Sequence[Input], fresh: Sequence[Input]) -> Iterator[str]:
    """A file is known by its hash, so neither its name nor its place in a glob counts."""
    for ours, theirs, problem in (
        (fresh, saved, "is not the {} that was audited"),
        (saved, fresh, "was audited as the {}, and is not among those given"),
    ):
        left = Counter((read.role, read.sha256) for read in theirs)
        for read in ours:
            left[read.role, read.sha256] -= 1
            if left[read.role, read.sha256] < 0:
                yield f"input: {read.name} {problem.format(read.role)} (SHA-256 {read.sha256[:12]}…)"


def between_results(saved: Results, fresh: Results) -> Iterator[str]:
    """One line for each table that differs, and one for the first other difference."""
    fresh = _in_order_of(saved.inputs, fresh)
    comparer = _Comparer({(old.name, new.name) for old, new in zip(saved.inputs, fresh.inputs, strict=False)})
    for old, new in zip(saved.sections, fresh.sections, strict=False):
        for table, again in zip(old.tables, new.tables, strict=False):
            if found := comparer.tables(table, again):
                yield f"result: table {table.name} ({old.title}), {found}"
    if found := comparer.anything(_without_cells(saved), as_saved(_without_cells(fresh)), "results"):
        yield f"result: {found}"


def between_files(name: str, saved: bytes, expected: bytes) -> str:
    lines = zip_longest(saved.splitlines(), expected.splitlines())
    line = next((number for number, (old, new) in enumerate(lines, 1) if old != new), 1)
    return f"output: {name} does not follow from results.json; it first differs on line {line}"


def _in_order_of(inputs: Sequence[Input], fresh: Results) -> Results:
    """The rerun with its files listed as the audit listed them. A glob sorts them by name."""
    place = {(read.role, read.sha256): number for number, read in enumerate(inputs)}
    order = np.argsort([place.get((r.role, r.sha256), n) for n, r in enumerate(fresh.inputs)], kind="stable")

    def ordered(section: Section) -> Section:
        tables = [t.take(order[order < len(t)]) if t.name == "inputs" else t for t in section.tables]
        return section if section.component else replace(section, tables=tables)

    return replace(
        fresh, inputs=[fresh.inputs[n] for n in order], sections=list(map(ordered, fresh.sections))
    )


def _without_cells(results: Results) -> Results:
    sections = [replace(s, tables=[table.take(slice(0)) for table in s.tables]) for s in results.sections]
    return replace(results, settings={}, inputs=[], logo=None, sections=sections)


@dataclass(frozen=True)
class _Comparer:
    """Each method describes the first difference, or gives an empty string."""

    renamed: set[tuple[str, str]]
    """Each input's name in the audit and in the rerun."""

    def tables(self, saved: Table, fresh: Table) -> str:
        if len(saved) != len(fresh):
            return f"has {len(saved)} rows, and {len(fresh)} in the rerun"
        for name in (name for name in saved.columns if name in fresh.columns):
            column, again = saved.columns[name], fresh.columns[name]
            for part in ("values", "lower", "upper", "display"):
                old, new = getattr(column, part), getattr(again, part)
                if old is not None and new is not None and (row := self._row(old, new, column)) is not None:
                    whose = f"row {row + 1}" if saved.scope == "audit" else saved.owners()[row]
                    return f"column {name}, {whose}: {old[row]} is saved, and the rerun gives {new[row]}"
        return ""

    def anything(self, saved: Any, fresh: Any, path: str, column: Column | None = None) -> str:
        column = saved if isinstance(saved, Column) else column
        if is_dataclass(saved) and type(saved) is type(fresh):
            saved, fresh = ({f.name: getattr(one, f.name) for f in fields(one)} for one in (saved, fresh))
        if isinstance(saved, float) and isinstance(fresh, float):
            saved, fresh = np.array([saved]), np.array([fresh])
        pairs: list[tuple[Any, Any, Any]]
        if isinstance(saved, dict) and isinstance(fresh, dict):
            if list(saved) != list(fresh):
                return f"{path} holds {list(saved)}, and {list(fresh)} in the rerun"
            pairs = [(key, saved[key], fresh[key]) for key in saved]
        elif not all(isinstance(one, list | tuple | np.ndarray | pd.Categorical) for one in (saved, fresh)):
            same = np.ndim(saved) == np.ndim(fresh) and saved == fresh
            return "" if same else f"{path}: {saved!r} is saved, and the rerun gives {fresh!r}"
        elif len(saved) != len(fresh):
            return f"{path} has {len(saved)} entries, and {len(fresh)} in the rerun"
        elif isinstance(saved, list | tuple):
            names = [getattr(item, "name", "") or getattr(item, "title", "") for item in saved]
            pairs = [(name or n + 1, saved[n], fresh[n]) for n, name in enumerate(names)]
        else:
            row = self._row(saved, fresh, column)
            return "" if row is None else f"{path}: {saved[row]} is saved, and the rerun gives {fresh[row]}"
        found = (self.anything(old, new, f"{path} > {key}", column) for key, old, new in pairs)
        return next(filter(None, found), "")

    def _row(self, saved: Any, fresh: Any, column: Column | None) -> int | None:
        """The first entry that differs. The numbers of no column are places in a figure."""
        if isinstance(saved, pd.Categorical) or isinstance(fresh, pd.Categorical):
            old, new = as_text(saved), as_text(fresh)
            recoded = places_in(old.categories, new)
            rows = np.flatnonzero((old.codes != recoded) | ((new.codes >= 0) & (recoded < 0))).tolist()
            return next((n for n in rows if (old[n], new[n]) not in self.renamed), None)

        def close(rows: Any, tolerance: dict[str, float]) -> Any:
            return np.isclose(saved[rows], fresh[rows], tolerance["rtol"], tolerance["atol"], equal_nan=True)

        def printed(value: float) -> str:
            return Formatter().numeral(column.kind, value) if column else ""

        apart = np.flatnonzero((saved != fresh) & ~(np.isnan(saved) & np.isnan(fresh)))
        apart = apart[~close(apart, LAST_DIGITS)]
        for row, is_near in zip(apart, close(apart, FITTED), strict=True):
            if not is_near or printed(saved[row]) != printed(fresh[row]):
                return int(row)
        return None
