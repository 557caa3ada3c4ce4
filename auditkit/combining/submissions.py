"""Reads a folder that someone handed in. Nothing in it is trusted, and no fault of it raises."""

import os
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import InputError
from ..folder.atomic import MANIFEST
from ..folder.formats import RESULTS, read_json, read_manifest
from ..folder.integrity import changed_files, contradictions
from ..printable import printable
from ..results.columns import Kind
from ..results.packing import Allowance, unpack
from ..results.record import Input, Used
from ..settings.fields import check_depth
from ..settings.protocol import Departure

MOST_FILES, MOST_BYTES, MOST_JSON_BYTES = 500_000, 2 * 10**9, 256 * 10**6
MOST_CASES, MOST_ROWS, MOST_SETTINGS, LONGEST_TEXT = 10**10, 2 * 10**6, 10**6, 10_000
Arrays = dict[str, np.ndarray]


@dataclass
class _Column:
    kind: Kind | None
    values: Any
    lower: Any = None
    upper: Any = None


@dataclass
class _Table:
    name: str
    columns: dict[str, _Column]


@dataclass
class _Section:
    component: str
    outcome: str | None
    period: str | None
    tables: list[_Table]


@dataclass(kw_only=True)
class Outline:
    """results.json without its prose and figures, whose checking would take most of the time."""

    format: Literal[1, 2]
    settings: dict[str, Any]
    inputs: list[Input]
    components: list[Used]
    criterion: dict[str, str]
    pseudonyms: str | None
    sections: list[_Section]


@dataclass(eq=False)
class Submission:
    """One folder, and what became of it."""

    name: str
    folder: Path
    intact: bool = False
    status: str = "pooled"
    """Or why not: `damaged`, `unusable`, `duplicate` or `incomparable`."""
    problem: str = ""
    sha256: str = ""
    saved: Outline | None = None
    tables: dict[tuple[str, str | None], list[Arrays]] = field(default_factory=dict)
    """By name and outcome."""
    reported: set[str] = field(default_factory=set)
    """The components whose tables those are."""
    deviations: list[Departure] = field(default_factory=list)
    """From the protocol."""
    differences: list[Departure] = field(default_factory=list)
    """From most other audits, where the protocol is silent."""
    duplicate_of: str | None = None
    names: dict[str, str] = field(default_factory=dict)
    """The common name of each of its columns that has another."""

    @property
    def settings(self) -> dict[str, Any]:
        return {} if self.saved is None else self.saved.settings

    @property
    def options(self) -> dict[str, dict[str, Any]]:
        """Those of each component that ran."""
        return {} if self.saved is None else {used.name: used.options for used in self.saved.components}

    @property
    def caseloads(self) -> Arrays:
        return self.tables["caseloads", None][0]

    def leave_out(self, status: str, problem: str) -> None:
        self.status, self.problem = status, printable(problem[:300], "\ufffd")


def names_of(folders: Sequence[Path]) -> list[str]:
    """Each folder's name. Where two share one, their parents tell them apart, or else a number does."""
    paths = [Path(os.path.abspath(folder)) for folder in folders]
    own = Counter(path.name for path in set(paths))
    names: dict[str, None] = {}
    for path in paths:
        name = printable((path.name + f" ({path.parent.name})" * (own[path.name] > 1))[:200], "\ufffd")
        numbered = (name if n == 1 else f"{name} ({n})" for n in range(1, len(paths) + 2))
        names[next(each for each in numbered if each not in names)] = None
    return list(names)


def read_submission(name: str, folder: Path, components: Container[str]) -> Submission:
    """Check the folder against its manifest, and keep the tables of these components."""
    found = Submission(name, folder)
    try:
        if not folder.is_dir():
            raise InputError("It is not a folder.")
        _check_size(folder)
        manifest = read_manifest(folder)
        if changed := [*changed_files(folder, manifest)]:
            more = f", and {len(changed) - 1:,} more differ" * (len(changed) > 1)
            raise InputError(f"{changed[0].removeprefix('output: ')}{more}.")
        saved = read_json(Outline, folder, RESULTS)
        check_depth([saved.settings, *(used.options for used in saved.components)], "A setting")
        if len(repr([saved.settings, saved.components, saved.criterion])) > MOST_SETTINGS:
            raise InputError(f"Its settings are past the limit of {MOST_SETTINGS:,} characters.")
        for line in contradictions(manifest, saved):
            raise InputError(f"{line.partition(': ')[2]}.")
        allowance = Allowance(MOST_JSON_BYTES)
        for section in saved.sections:
            for table in section.tables if section.component in components and not section.period else ():
                found.reported.add(section.component)
                found.tables.setdefault((table.name, section.outcome), []).append(_arrays(table, allowance))
    except (InputError, OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        said = error.strerror if isinstance(error, OSError) else str(error)
        # The report holds no path of this machine.
        found.leave_out("damaged", re.sub(rf"^{re.escape(str(folder))}([/\\]| (?=is not))", "", said or ""))
        found.problem = re.sub("^is not", "It is not", found.problem)
        return found
    saved.sections, found.saved, found.intact, found.sha256 = [], saved, True, manifest.outputs[RESULTS]
    if why := _why_unusable(found, saved):
        found.leave_out("unusable", why)
    return found


def _check_size(folder: Path) -> None:
    files, size, unread = 0, 0, [str(folder)]
    while unread:
        with os.scandir(unread.pop()) as entries:
            for entry in entries:
                own = entry.stat(follow_symlinks=False).st_size
                files, size = files + 1, size + own
                if entry.name in (RESULTS, MANIFEST) and own > MOST_JSON_BYTES:
                    raise InputError(f"{entry.name} is larger than {MOST_JSON_BYTES // 10**6} MB, the limit.")
                if files > MOST_FILES or size > MOST_BYTES:
                    raise InputError(
                        f"It is past the limit of {MOST_FILES:,} files and {MOST_BYTES // 10**9} GB."
                    )
                unread += [entry.path] * entry.is_dir(follow_symlinks=False)


def _arrays(table: _Table, allowance: Allowance) -> Arrays:
    """The table's columns as its CSV names them, if they hold only what an audit could have found."""
    found: Arrays = {}

    def numbers(saved: Any, kind: type = float) -> np.ndarray:
        if len(values := unpack(saved, allowance)) > MOST_ROWS:
            raise InputError(f"Its table {table.name} is past the limit of {MOST_ROWS:,} rows.")
        return np.array(values, kind)

    for name, column in table.columns.items():
        if isinstance(column.values, dict) and "zstd" not in column.values:
            levels, codes = (
                unpack(column.values["levels"], allowance),
                numbers(column.values["codes"], np.intp),
            )
            possible = all(isinstance(level, str) and len(level) <= LONGEST_TEXT for level in levels)
            possible &= bool(((codes >= (0 if name == "maker" else -1)) & (codes < len(levels))).all())
            found[name] = np.array([*levels, None], object)[codes if possible else []]
        else:
            found[name] = values = numbers(column.values)
            low, high = _RANGES.get(column.kind, (-1e30, 1e30))
            possible = not ((values < low) | (values > high)).any()
            if column.lower is not None:
                found[f"{name}_lower"], found[f"{name}_upper"] = numbers(column.lower), numbers(column.upper)
            if name in ("n", "flags") and column.kind is Kind.COUNT:
                possible &= bool((values >= 0).all() and (values <= found.get("n", values) + 1e-6).all())
        if not possible:
            raise InputError(f"Its table {table.name} holds an impossible value of {name}.")
    if len({values.shape for values in found.values()}) != 1 or next(iter(found.values())).ndim != 1:
        raise InputError(f"The columns of its table {table.name} do not line up.")
    return found


_RANGES: dict[Kind | None, tuple[float, float]] = {
    Kind.COUNT: (-MOST_CASES, MOST_CASES),
    Kind.P_VALUE: (0, 1 + 1e-9),
}


def _why_unusable(found: Submission, saved: Outline) -> str:
    if saved.settings.get("edition") == "public":
        return "It is a public edition, whose counts are rounded. Ask for the internal one."
    if "decision" not in saved.settings or any(read.role == "institution" for read in saved.inputs):
        return "It compares or combines audits. Give those audits themselves."
    if saved.settings.get("treatment"):
        return "It is a trial, and trials are not pooled. Read its own report, or ask for an audit."
    if saved.format == 1 or ("caseloads", None) not in found.tables:
        return (
            "An older auditkit made it, and saved no sums to pool. Ask the institution to upgrade, and to "
            "run the audit again with your protocol."
        )
    own = found.caseloads
    counts = [own.get(name, np.array([np.nan])) for name in ("n", "flags", "events")]
    whole = all(each.dtype == float and ((each >= 0) & (each <= counts[0])).all() for each in counts)
    if not (whole and counts[0].any() and len(set(own.get("maker", [""]))) == len(counts[0])):
        return "Its list of caseloads is impossible."
    return ""
