"""Statistical disclosure control: when a set of cases may be described.

A set needs enough cases and makers (a threshold rule), and no one or two makers may hold most of it (the
(n, k) dominance rule; Hundepool et al. 2012, Statistical Disclosure Control, chapter 4).
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Bools, Floats, Ints
from ..model.cases import Labels
from ..stats.grouping import cross_codes, group_sum

SMALL_COUNT = 10
"""The public edition shows no count at or below this."""
FEWEST_MAKERS = 3
"""The fewest makers behind a published figure. With fewer, it tells one maker about the other."""
ONE_MAKER, TWO_MAKERS = 0.7, 0.85
"""The shares of a set that its largest maker, and its largest two, must stay under."""


class Ruling(NamedTuple):
    """The public edition's answer, with an entry for each set."""

    allowed: Bools
    secret: Any
    """A frozenset of the counts inside it that must be withheld as small ones are."""

    @staticmethod
    def of(allowed: ArrayLike) -> "Ruling":
        return Ruling(np.asarray(allowed, bool), np.full(np.size(allowed), frozenset[float]()))

    @staticmethod
    def stack(parts: Iterable["Ruling"]) -> "Ruling":
        return Ruling(*map(np.concatenate, zip(Ruling.of([]), *parts, strict=True)))

    def __and__(self, other: "Ruling") -> "Ruling":
        return Ruling(self.allowed & other.allowed, self.secret | other.secret)

    def take(self, sets: Any) -> "Ruling":
        """One set stands for any."""
        each = np.arange(len(self.allowed))
        chosen = np.atleast_1d(each[sets]) if len(each) > 1 else each.repeat(np.size(sets))
        return Ruling(self.allowed[chosen], self.secret[chosen])

    def all(self) -> "Ruling":
        return Ruling(np.atleast_1d(self.allowed.all()), np.full(1, frozenset[float]().union(*self.secret)))

    def hides(self, counts: ArrayLike) -> Bools:
        """Whether each set's count is small or secret. A missing one is neither."""
        counts, secret = np.broadcast_arrays(np.asarray(counts, float).round(6), self.secret)
        hidden = counts <= SMALL_COUNT
        for row in np.flatnonzero(secret):
            hidden[row] |= counts[row] in secret[row]
        return np.asarray(hidden)


class Contributions(NamedTuple):
    """For each level: its makers, its cases, and those of its largest maker and of its second largest."""

    makers: Floats
    cases: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, level: Ints, levels: int, maker: Ints) -> Self:
        """From an entry for each case."""
        pairs = cross_codes(level, maker)
        return cls.of_sums(pairs.first, levels, group_sum(pairs.cell))

    @classmethod
    def of_sums(cls, level: Ints, levels: int, cases: Floats) -> Self:
        """From one entry for each maker in each level."""
        first, below = np.zeros((2, levels))
        np.maximum.at(first, level, cases)
        is_first = cases == first[level]
        np.maximum.at(below, level, cases * ~is_first)
        second = np.where(group_sum(level, is_first, levels) > 1, first, below)
        return cls(group_sum(level, cases > 0, levels), group_sum(level, cases, levels), first, second)

    @property
    def dominated(self) -> Bools:
        """The dominance rule. Fewer than three makers always fail it."""
        one, two = self.first >= ONE_MAKER * self.cases, self.first + self.second >= TWO_MAKERS * self.cases
        return np.asarray((self.cases > 0) & (one | two))


def dominated_rows(parts: Floats) -> Bools:
    """The dominance rule for a table with a row for each set, and a column for each maker."""
    return Contributions.of_sums(
        np.arange(len(parts)).repeat(parts.shape[1]), len(parts), parts.ravel()
    ).dominated


def makers_behind(level: Ints, levels: int, maker: Labels) -> Ints:
    """How many makers have a case in each level. `level` and `maker` have an entry for each case."""
    return Contributions.of(level, levels, maker.codes).makers.astype(np.intp)
