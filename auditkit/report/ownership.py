"""Finds a maker's or a group's own rows, and names their file."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..model.arrays import Ints

_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}")
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


class OwnRows:
    """Where some owners stand in a Categorical: their `rows`, one owner after another, and `most` of each."""

    def __init__(self, column: Any, owners: list[str], most: int | None = None) -> None:
        owner = places_in(owners, column)
        rows = np.flatnonzero(owner >= 0)
        rows = rows[np.argsort(owner[rows], kind="stable")]
        totals = np.bincount(owner[rows], minlength=len(owners))
        kept = np.minimum(totals, most or totals)
        self.rows: Ints = rows[np.arange(len(rows)) < np.repeat(totals.cumsum() - totals + kept, totals)]
        self.owner: list[int] = owner[self.rows].tolist()
        """For each of the `rows`, its owner's place."""
        self.spans = list(starmap(slice, pairwise([0, *kept.cumsum().tolist()])))
        """For each owner, their part of the `rows`."""
        self.totals: list[int] = totals.tolist()


def places_in(listed: Any, names: Any) -> Ints:
    """Each name's place in a list or an Index, or -1. Unlike pandas, Arrow makes no object of each name."""
    if isinstance(names, pd.Categorical):
        return np.asarray(np.append(places_in(listed, names.categories), -1)[names.codes])
    found = pc.index_in(pa.array(names, pa.large_string()), pa.array(listed, pa.large_string()))
    return np.asarray(found.fill_null(-1), np.intp)


def distinct(lists: Iterable["pd.Index[str]"]) -> "pd.Index[str]":
    """The names in order of first appearance."""
    found: pd.Index[str] = pd.Index([""])[:0]
    for names in lists:
        found = found.append(names[places_in(found, names) < 0])
    return found


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A file name for each id that is safe and distinct on every system. A plain id is its own."""
    names = list(names)
    spellings = Counter(name.lower() for name in names)

    def stem(name: str) -> str:
        if _PLAIN.fullmatch(name) and spellings[name.lower()] == 1 and not _DEVICES.fullmatch(name):
            return name
        readable = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:32] or "id"
        return f"{readable}~{hashlib.sha256(name.encode()).hexdigest()[:12]}"

    return {name: stem(name) for name in names}
