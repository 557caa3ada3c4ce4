"""Says where two versions of an audit part."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from ..results.columns import Column
from ..results.record import Results
from ..results.sections import Section, Table
from .formats import results_json

TOLERANCE = 1e-9
"""Another processor may round a sum differently in its last digits."""


def between_settings(saved: dict[str, Any], other: dict[str, Any], where: str) -> Iterator[str]:
    for name in sorted(saved.keys() | other.keys()):
        if saved.get(name) != other.get(name):
            yield f"setting: {name} is {saved.get(name)!r} in results.json and {other.get(name)!r} {where}"


def between_inputs(saved: Results, fresh: Results) -> Iterator[str]:
    for old, new in zip_longest(saved.inputs, fresh.inputs):
        if old is None or new is None:
            yield f"input: the audit read {len(saved.inputs)} files, and the rerun {len(fresh.inputs)}"
            return
        if old.sha256 != new.sha256:
            yield (
                f"input: {new.name} is not the {old.role} that was audited (SHA-256 {new.sha256[:12]}…, not"
                f" {old.sha256[:12]}…)"
            )


def between_results(saved: Results, fresh: Results) -> Iterator[str]:
    """One line for each table that differs, and one for the first other difference."""
    # A file may have been renamed since; its hash is what counts.
    renamed = {new.name: old.name for old, new in zip(saved.inputs, fresh.inputs, strict=False)}
    for old, new in zip(saved.sections, fresh.sections, strict=False):
        for table, again in zip(old.tables, new.tables, strict=False):
            if found := _between_tables(table, again, renamed):
                yield f"result: table {table.name} ({old.title}), {found}"
    if found := _first_difference(_without_cells(saved), _without_cells(fresh), "results"):
        yield f"result: {found}"


def between_files(name: str, saved: bytes, expected: bytes) -> str:
    lines = zip_longest(saved.splitlines(), expected.splitlines())
    line = next((number for number, (old, new) in enumerate(lines, 1) if old != new), 1)
    return f"output: {name} does not follow from results.json; it first differs on line {line}"


def _between_tables(saved: Table, fresh: Table, renamed: dict[str, str]) -> str:
    if len(saved) != len(fresh):
        return f"has {len(saved)} rows, and {len(fresh)} in the rerun"
    for name in (name for name in saved.columns if name in fresh.columns):
        for old, new in zip(
            _series(saved.columns[name], {}), _series(fresh.columns[name], renamed), strict=True
        ):
            if old.dtype == object or new.dtype == object:
                apart = old != new
            else:
                apart = ~np.isclose(old, new, rtol=TOLERANCE, atol=TOLERANCE / 1000, equal_nan=True)
            if apart.any():
                row = int(apart.argmax())
                whose = f"row {row + 1}" if saved.scope == "audit" else saved.owners()[row]
                return f"column {name}, {whose}: {old[row]} is saved, and the rerun gives {new[row]}"
    return ""


def _series(column: Column, renamed: dict[str, str]) -> list[Any]:
    values = column.values
    if column.is_text:
        values = np.array([*(renamed.get(level, level) for level in values.categories), None], dtype=object)[
            values.codes
        ]
    return [np.full(len(column), np.nan) if v is None else v for v in (values, column.lower, column.upper)]


def _without_cells(results: Results) -> Any:
    def emptied(section: Section) -> Section:
        return replace(section, tables=[table.take(slice(0)) for table in section.tables])

    sections = [emptied(section) for section in results.sections]
    components = [replace(used, version="") for used in results.components]
    bare = replace(results, settings={}, inputs=[], logo=None, components=components, sections=sections)
    return json.loads(results_json(bare))


def _first_difference(saved: Any, fresh: Any, path: str) -> str:
    pairs: list[tuple[str, Any, Any]]
    if isinstance(saved, dict) and isinstance(fresh, dict):
        if list(saved) != list(fresh):
            return f"{path} holds {list(saved)}, and {list(fresh)} in the rerun"
        pairs = [(key, saved[key], fresh[key]) for key in saved]
    elif isinstance(saved, list) and isinstance(fresh, list):
        if len(saved) != len(fresh):
            return f"{path} has {len(saved)} entries, and {len(fresh)} in the rerun"
        names = [item.get("name", item.get("title")) if isinstance(item, dict) else None for item in saved]
        pairs = [(name or str(n + 1), saved[n], fresh[n]) for n, name in enumerate(names)]
    else:
        numbers = isinstance(saved, float) and isinstance(fresh, float)
        same = (
            math.isclose(saved, fresh, rel_tol=TOLERANCE, abs_tol=TOLERANCE / 1000)
            if numbers
            else saved == fresh
        )
        return "" if same else f"{path}: {saved!r} is saved, and the rerun gives {fresh!r}"
    return next(filter(None, (_first_difference(old, new, f"{path} > {key}") for key, old, new in pairs)), "")
