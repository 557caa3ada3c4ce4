"""Cases that are alike in some codes, so that work is done once for all of them."""

from dataclasses import dataclass
from functools import cached_property
from operator import getitem
from typing import Self

import numpy as np

from ..model.arrays import Bools, Floats, Ints
from ..model.partitions import casewise, kept, partitions_of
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
    cluster: Ints | None = None
    """For each cell, its cluster, or -1 if each of its cases is a cluster of its own.

    `ClusteredSample` and `StratifiedSample` take such codes.
    """

    @classmethod
    def of(
        cls, *codes: Ints | Bools | None, cluster: Ints | None = None, apart: Bools | bool = False
    ) -> Self:
        """Each of `codes` has a small integer for each case, or is None and is passed over.

        No cell spans two clusters of several cases. Cases that are `apart` keep their clusters too, as those
        must whose flags are fractions: a cell's total would not tell their squares.
        """
        if cluster is not None:
            partitions = partitions_of(cluster)
            cluster = kept(_repeated(cluster, partitions.shared if partitions else 0, apart))
        found = kept(_numbered([each for each in (*codes, cluster) if each is not None]))
        cell, example = casewise(getitem)(found, 0), casewise(getitem)(found, 1)
        return cls(cell, example, None if cluster is None else cluster[example])

    def total(self, values: Floats | Bools | None = None) -> Floats:
        """The sum of the cases' `values` in each cell."""
        return kept(casewise(group_sum)(self.cell, values))

    @cached_property
    def size(self) -> Floats:
        """How many cases each cell has."""
        return self.total()


@casewise
def _repeated(cluster: Ints, shared: int, apart: Bools | bool) -> Ints:
    return np.where((np.bincount(cluster) > 1)[cluster] | (cluster < shared) | apart, cluster, np.int8(-1))


@casewise
def _numbered(columns: list[Ints | Bools]) -> tuple[Ints, Ints]:
    columns = [codes - least if (least := codes.min(initial=0)) else codes for codes in columns]
    widths = [int(codes.max(initial=0)) + 1 for codes in columns]
    key: Ints = np.zeros(len(columns[0]), np.int32)
    span = 1
    for codes, width, following in zip(columns, widths, [*widths[1:], np.inf], strict=True):
        # Numbering only what occurs so far keeps the keys small, and so quick to number.
        if span * width * following > len(key):
            pairs = cross_codes(key, codes)
            key, span = pairs.cell, len(pairs.first)
        else:
            key, span = key * width + codes, span * width
    example = np.empty(span, np.intp)
    example[key] = np.arange(len(key))
    return key, example
