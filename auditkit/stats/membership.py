"""Which makers work in which groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..model.arrays import Ints
from ..model.partitions import gathered
from .grouping import cross_codes, run_starts, sorted_by


@dataclass(frozen=True)
class GroupMembership:
    """Which makers work in which groups: an entry for each pair that shares a case, in order of maker.

    Attributes
    ----------
    maker, group
        The pair's codes.
    cases
        How many it shares.
    """

    maker: Ints
    group: Ints
    cases: Ints

    @classmethod
    def of(cls, maker: Ints, caseload: Ints, group: Ints) -> Self:
        """`maker` and `group` are each case's, and `caseload` each maker's number of cases."""
        return cls(*map(np.concatenate, zip(*gathered(_pairs)(maker, caseload, group), strict=True)))

    @property
    def nested(self) -> bool:
        """Whether nobody works in more than one group."""
        return bool(np.diff(self.maker).all())

    def main_group(self, makers: int) -> Ints:
        """The group in which each maker has most cases."""
        order = sorted_by(self.maker, -self.cases)
        first = order[run_starts(self.maker[order])]
        main = np.zeros(makers, dtype=np.intp)
        main[self.maker[first]] = self.group[first]
        return main


def _pairs(maker: Ints, caseload: Ints, group: Ints) -> tuple[Ints, Ints, Ints]:
    some_group = np.full(len(caseload), -1, dtype=group.dtype)
    some_group[maker] = group
    if (some_group[maker] == group).all():
        working = np.flatnonzero(some_group >= 0)
        return working, some_group[working], caseload[working]
    pairs = cross_codes(maker, group)
    return pairs.first, pairs.second, np.bincount(pairs.cell)
