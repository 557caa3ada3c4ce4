"""Sorts rows by many keys.

NumPy sorts plain integers several times faster than it finds their order. So each round packs a row's place
under as many leading bits of its keys as fit, and only the rows that are still tied go on to the next.
"""

from collections.abc import Callable
from itertools import count, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints, Rows

Keys: TypeAlias = Callable[[int, Rows], NDArray[Any] | None]
"""Given n and some rows, their values of the nth key. None if they have no more keys."""

_BLOCK = 2**15
"""After the first round, about this many rows are sorted at a time, which stay in the cache."""


def stable_order(size: int, keys: Keys) -> Ints:
    """The positions that sort the rows by each key in turn, with NaN last. Equal rows keep their order."""
    width = size.bit_length()
    packed, room, spent = np.zeros(size, np.uint64), 64 - width, 0
    while size and room and (key := keys(spent, slice(None))) is not None:
        values = _as_bits(key)
        needed = int(values.max()).bit_length()
        taken = min(needed, room)
        values >>= needed - taken
        packed <<= taken
        packed |= values
        room, spent = room - taken, spent + (taken == needed)
    _sort_with_places(packed, width)
    cuts = np.searchsorted(packed, packed[_BLOCK::_BLOCK] | (2**width - 1), "right")
    for start, stop in pairwise(sorted({0, *cuts, size})):
        block = packed[start:stop]
        lead = block >> width
        block &= 2**width - 1
        _refine(block.view(np.int64), lead, keys, spent)
    return packed.view(np.int64)


def _refine(rows: Ints, lead: Ints, keys: Keys, first: int) -> None:
    """Sort in place each run of rows that have the same `lead`, by the keys from the `first` on."""
    tied, run = _ties(lead)
    for number in count(first):
        if not len(tied) or (key := keys(number, rows[tied])) is None:
            return
        values = _as_bits(key)
        while ((values[1:] != values[:-1]) & (run[1:] == run[:-1])).any():
            width = len(tied).bit_length()
            room = 64 - width - int(run[-1]).bit_length()
            left = max(int(values.max()).bit_length() - room, 0)
            packed = _sort_with_places(run << room | values >> left, width)
            order = (packed & (2**width - 1)).view(np.int64)
            rows[tied] = rows[tied[order]]
            still, run = _ties(packed >> width)
            tied, values = tied[still], values[order[still]] & (2**left - 1)


def _as_bits(values: NDArray[Any]) -> Ints:
    """Whole numbers from 0, in the order of the values."""
    if values.dtype.kind == "f":
        # A float's bits rise with its size, so those of a negative one are turned over.
        floats = np.add(values, 0.0, dtype=float)
        values = np.fmin(floats, np.inf, out=floats).view(np.int64)
        values ^= values >> 63 & (2**63 - 1)
    return np.asarray(np.subtract(values, values.min(), dtype=np.uint64, casting="unsafe"))


def _sort_with_places(values: Ints, width: int) -> Ints:
    values <<= width
    values |= np.arange(len(values), dtype=np.uint32)
    values.sort()
    return values


def _ties(ordered: Ints) -> tuple[Ints, Ints]:
    """The places of the values that equal a neighbour, and a rising number for each run of them."""
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])
    tied = np.flatnonzero(~(starts[:-1] & starts[1:]))
    return tied, np.cumsum(starts[tied], dtype=np.uint64)
