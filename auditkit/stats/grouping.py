"""Sums over groups of cases. A group is a code from 0: a maker, a stratum, a cluster."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Bools, Floats, Ints
from ..model.ordering import stable_order
from ..model.partitions import lookup, partitions_of

_SPARSEST = 4
"""The most possible pairs for each case at which a table of them all beats a sort."""
_LARGEST_SENT = 1_000_000
"""The longest such table that is sent to every partition."""


class Crossing(NamedTuple):
    """The pairs of two codes that occur, numbered from 0."""

    cell: Ints
    """For each case, its pair."""
    first: Ints
    """For each pair, its first code."""
    second: Ints
    """For each pair, its second code."""


def group_sum(group: ArrayLike, values: ArrayLike | None = None, groups: int = 0) -> Floats:
    """The sum of `values` in each group, or its number of cases. There are at least `groups` sums.

    Examples
    --------
    >>> group_sum([0, 2, 0], [1, 5, 2], 4)
    array([3., 0., 5., 0.])
    """
    return np.asarray(np.bincount(group, values, groups), dtype=float)


def cross_codes(first: ArrayLike, second: ArrayLike) -> Crossing:
    """Number the pairs of codes that occur, such as each maker in each stratum.

    Pairs ascend by `first` and then by `second`.

    Examples
    --------
    >>> cross_codes([1, 0, 1], [4, 2, 4])
    Crossing(cell=array([1, 0, 1]), first=array([0, 1]), second=array([2, 4]))
    """
    width = int(np.max(second, initial=0)) + 1
    codes: Any = first if partitions_of(first) else np.asarray(first)
    keys = codes.astype(np.int64) * width + second
    if partitions_of(keys):
        pairs = np.unique(keys)
        small = len(pairs) and pairs[-1] <= _LARGEST_SENT
        cell = lookup(_places(pairs, np.int32), keys) if small else np.searchsorted(pairs, keys)
    elif (span := keys.max(initial=0) + 1) <= _SPARSEST * len(keys) and keys.min() >= 0:
        occurs = np.zeros(span, bool)
        occurs[keys] = True
        cell = _places(pairs := np.flatnonzero(occurs), np.intp)[keys]
    else:
        order, cell = sorted_by(keys), np.empty(len(keys), np.intp)
        starts = run_starts(keys := keys[order])
        pairs, cell[order] = keys[starts], np.cumsum(starts) - 1
    return Crossing(cell, codes := pairs // width, pairs - codes * width)


def sorted_by(*codes: Ints | Floats) -> Ints:
    """The positions that sort the cases by each of these in turn."""
    return stable_order(len(codes[0]), lambda n, rows: codes[n][rows] if n < len(codes) else None)


def run_starts(*codes: Ints | Floats) -> Bools:
    """Whether each case differs from the one before in any of these."""
    starts = np.ones(len(codes[0]), bool)
    starts[1:] = np.logical_or.reduce([each[1:] != each[:-1] for each in codes])
    return starts


def _places(keys: Ints, dtype: type) -> Ints:
    """A table that gives each of these rising keys its place among them."""
    place: Ints = np.zeros(keys[-1] + 1, dtype)
    place[keys] = np.arange(len(keys))
    return place
