"""Sums over the cases that share a code. Like cases are kept together, so codes come in runs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..model.arrays import Bools, Floats, Ints
from .grouping import group_sum, run_starts

_LONG_RUN, _SETUP = 256, 8192
"""The fixed costs of a dense product for one run and of a sparse one, counted in cases of the latter."""


class Runs:
    """A code below `size` for each case. They may come in any order, but long runs are summed faster.

    Attributes
    ----------
    codes, size
        As given.

    Examples
    --------
    >>> Runs(np.array([2, 2, 0]), 3).total(np.array([1.0, 2, 4]))
    array([4., 0., 3.])
    """

    def __init__(self, codes: Ints, size: int) -> None:
        self.codes = codes
        self.size = size
        self._starts = np.flatnonzero(run_starts(codes))
        self._edges = np.append(self._starts, len(codes))

    def split(self, by: Ints | Bools, parts: int) -> "Runs":
        """The cases by code, and inside each code by a number below `parts`."""
        kind = np.promote_types(np.min_scalar_type(-self.size * parts), np.int32)
        return Runs(np.add(np.multiply(self.codes, parts, dtype=kind), by, dtype=kind), self.size * parts)

    def total(self, values: Floats | Bools) -> Floats:
        """The sum for each code."""
        by_run = np.add.reduceat(values, self._starts, dtype=float)
        return group_sum(self.codes[self._starts], by_run, self.size)

    def broadcast(self, by_code: Floats) -> Floats:
        """A value for each code as one for each case."""
        return by_code if self.size == 1 else by_code[self.codes[self._starts]].repeat(np.diff(self._edges))

    def products(self, left: Floats | Sequence[Floats], right: Floats) -> Floats:
        """left @ right over each code's cases, as [code, row of left, column of right]."""
        cases, left = len(self.codes), np.asarray(left)
        if len(self._starts) * _LONG_RUN > (cases + _SETUP) * len(left) and self.size > 1:
            from scipy.sparse import csc_array

            by_code, right = (self.codes, np.arange(cases + 1)), np.ascontiguousarray(right)
            return np.stack([csc_array((row, *by_code), (self.size, cases)) @ right for row in left], axis=1)
        sums = np.zeros((self.size, len(left), right.shape[1]))
        for start, stop in pairwise(self._edges.tolist()):
            sums[self.codes[start]] += left[:, start:stop] @ right[start:stop]
        return sums
