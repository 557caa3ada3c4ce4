"""Cases that are alike in some codes, so that work is done once for all of them."""

from dataclasses import dataclass
from functools import cached_property
from operator import getitem
from typing import Self

import numpy as np

from ..model.arrays import Bools, Floats, Ints
from ..model.partitions import casewise, kept
from .grouping import cross_codes, group_sum


@dataclass(frozen=True)
class Cells:
    """The combinations of some codes that occur. One `example` of each can stand for its `size` cases.

    If the codes are partitioned, so is every array here, and no cell spans two partitions.

    Examples
    --------
    >>> ward, night = np.array([1, 0, 1, 1]), np.array([False, False, False, True])
    >>> cells = Cells.of(ward, night)
    >>> ward[cells.example], cells.size
    (array([0, 1, 1]), array([1., 2., 1.]))
    """

    cell: Ints
    """For each case, its cell. Cells ascend by the first codes, then by the second, and so on."""
    example: Ints
    """For each cell, the position of one of its cases."""

    @classmethod
    def of(cls, *codes: Ints | Bools | None) -> Self:
        """Each argument has a small integer for each case, or is None and is passed over."""
        found = kept(_numbered([each for each in codes if each is not None]))
        return cls(casewise(getitem)(found, 0), casewise(getitem)(found, 1))

    def total(self, values: Floats | Bools | None = None) -> Floats:
        """The sum of the cases' `values` in each cell."""
        return kept(casewise(group_sum)(self.cell, values))

    @cached_property
    def size(self) -> Floats:
        """How many cases each cell has."""
        return self.total()


@casewise
def _numbered(columns: list[Ints | Bools]) -> tuple[Ints, Ints]:
    key, span = np.zeros(len(columns[0]), np.intp), 1
    for codes in columns:
        least = int(codes.min(initial=0))
        width = int(codes.max(initial=0)) - least + 1
        # Numbering only what occurs so far keeps the keys small, and so quick to number.
        if span > 1 and span * width > len(key):
            pairs = cross_codes(key, 0)
            key, span = pairs.cell.astype(np.intp, copy=False), len(pairs.first)
        key *= width
        key += codes - least if least else codes
        span *= width
    pairs = cross_codes(key, 0)
    example = np.empty(len(pairs.first), np.intp)
    example[pairs.cell] = np.arange(len(key))
    return pairs.cell, example
