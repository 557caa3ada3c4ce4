"""The cells inside a set of cases, such as its flagged cases with the event, and which must be withheld.

A cell of many rows is as telling as a small count if they come from a few cases, or mostly from one or two
makers. A cross table here has an axis for the sets, and one for each fact, whose last place is its margin.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from ..model.arrays import Bools, Floats, Ints
from ..model.cases import UNKNOWN, Cases, Labels
from ..model.partitions import lookup, summed
from ..stats.cluster_sums import ClusterSums
from ..stats.grouping import cross_codes, group_sum
from .disclosure import ONE_MAKER, SMALL_COUNT, Contributions

Fact = tuple[Any, int]
"""A code for each case, and the number of codes."""
_MOST_SITES = 100
_SAVED_SHAPE = (3, 4)
SAVED = [f"{field}_{n}" for field in ("rows", "subjects", "dominated") for n in range(prod(_SAVED_SHAPE))]
"""The columns in which an audit saves the tables of its flags by its first outcome, for `combine`."""


def repeated_subjects(cases: Cases) -> Labels | None:
    """Whom each row is about, if some have several. A trial's clusters, or a few, are days or sites."""
    unit = cases.unit
    are_people = unit is not None and cases.treatment is None and len(unit) > _MOST_SITES
    subjects = unit if are_people else cases.inferred_cluster or cases.case
    return None if subjects is None or len(subjects) == len(cases) else subjects


def outcome_facts(cases: Cases) -> list[Fact]:
    """Each outcome as unknown, no event and the event. Where there is none, all are unknown."""
    outcomes = cases.outcomes.values() or [np.full_like(cases.flag, UNKNOWN, np.int8)]
    return [(outcome - UNKNOWN, 3) for outcome in outcomes]


def decision_facts(cases: Cases) -> list[Fact]:
    """What the reports cross with an outcome."""
    if cases.treatment is not None:
        return [(cases.treatment, 2), (cases.decision, len(cases.decision_levels))]
    if cases.recommendation is not None:
        return [(cases.flag, 2), (np.sign(cases.decision - cases.recommendation) + 1, 3)]
    return [(cases.flag, 2)]


@dataclass(frozen=True)
class CrossTables:
    """One for each set."""

    rows: Floats
    subjects: Floats
    """The distinct cases, counted only until they are enough."""
    dominated: Bools
    """Or to be withheld as if it were."""

    @classmethod
    def of(cls, cases: Cases, level: Ints, levels: int, facts: Sequence[Fact]) -> Self:
        """A case of level -1 is in no set."""
        cell, shape = np.zeros_like(level, np.int16), [size for _, size in facts]
        for codes, size in facts:
            cell = cell * size + codes
        level, levels = level.astype(np.int32) + 1, levels + 1
        place, _, count = _filled(
            level, np.zeros_like(level) if cases.maker is None else cases.maker.codes, cell, shape
        )
        size = levels * prod(each + 1 for each in shape)
        found = Contributions.of_sums(place, size, count)
        subjects = rows = found.cases.reshape(levels, *np.add(shape, 1))
        if (repeated := repeated_subjects(cases)) is not None:
            # A cell with more rows than ten cases can have needs no counting, and nearly all are such.
            doubtful = rows <= SMALL_COUNT * _most_rows(repeated.codes)
            inner = doubtful[:, *[slice(-1)] * len(shape)].ravel()
            some = lookup(inner, level.astype(np.int64) * prod(shape) + cell)
            counted = _subjects(level[some], repeated.codes[some], cell[some], shape, size).settled().clusters
            subjects = np.where(doubtful, counted.reshape(rows.shape), rows)
        dominated = found.dominated.reshape(rows.shape) & (cases.maker is not None)
        return cls(rows[1:], np.minimum(subjects[1:], SMALL_COUNT + 1), dominated[1:])

    @classmethod
    def to_save(cls, cases: Cases, by: Labels | None = None) -> Self:
        """Of the flags by the first outcome: in each level, or else in all the cases."""
        level, levels = (np.zeros_like(cases.flag, np.int8), 1) if by is None else (by.codes, len(by))
        return cls.of(cases, level, levels, [(cases.flag, 2), outcome_facts(cases)[0]])

    def saved(self) -> dict[str, Floats]:
        flat = np.stack([self.rows, self.subjects, self.dominated], axis=1).reshape(-1, len(SAVED))
        return dict(zip(SAVED, flat.T, strict=True))

    @classmethod
    def read(cls, saved: pd.DataFrame) -> Self:
        rows, subjects, dominated = saved[SAVED].to_numpy(float).reshape(-1, 3, *_SAVED_SHAPE).swapaxes(0, 1)
        return cls(rows, subjects, dominated > 0)

    def pooled(self, level: Ints, levels: int, shared_makers: bool = False) -> "CrossTables":
        """The sums of institutions' tables. A reader can subtract the cells that each publishes.

        So where one withholds a cell, what is left must pass, with each institution counted as one maker.
        """
        size, withheld = prod(self.rows.shape[1:]), self.withheld
        place = (level[:, None] * size + np.arange(size)).ravel()

        def total(values: Floats | Bools) -> Floats:
            return group_sum(place, values.ravel(), levels * size).reshape(levels, *self.rows.shape[1:])

        left = withheld | (self.rows <= SMALL_COUNT)
        rest = Contributions.of_sums(place, levels * size, (self.rows * left).ravel())
        few = total(self.subjects * left) <= SMALL_COUNT
        telling = (total(withheld) > 0) & (shared_makers | few | rest.dominated.reshape(few.shape))
        found = CrossTables(total(self.rows), total(self.subjects), telling & (total(self.telling) > 0))
        # A corner of the institution's box that is one of this box too needs no box of its own.
        return replace(found, dominated=found.dominated | telling & ~found.withheld)

    @property
    def few_cases(self) -> Bools:
        """Twenty readings of one case would pass for twenty cases, and their count give its outcome away."""
        return np.asarray((self.rows > SMALL_COUNT) & (self.subjects <= SMALL_COUNT))

    @property
    def enough_cases(self) -> Bools:
        """For each set, whether its rows pass, and those with the event and without. That fact is last."""
        few = self.few_cases
        return np.asarray(~few.reshape(len(few), prod(few.shape[1:]))[:, -3:].any(axis=1))

    @property
    def telling(self) -> Bools:
        return np.asarray(self.few_cases | self.dominated & (self.rows > SMALL_COUNT))

    def covered(self, allowed: Bools, shape: Sequence[int] = (-1,)) -> "CrossTables":
        """The total less the other sets gives a telling cell back, so as many rows go from `allowed` ones.

        Where the sets cross columns, with this `shape` of levels, each column has its totals.
        """
        telling, shown = self.telling, allowed.reshape(-1, *[1] * (self.rows.ndim - 1))
        spare = self.rows * (shown & ~telling & (self.rows > SMALL_COUNT))
        # Withheld sets hide one another's cells, unless together they have few cases, or one has most rows.
        few = (self.subjects * ~shown).sum(axis=0) <= SMALL_COUNT
        most = self.dominated & (self.rows >= ONE_MAKER * (self.rows * ~shown).sum(axis=0))
        exposed = telling & (shown | few | most)
        sets: Any = np.arange(len(allowed)).reshape(shape)
        dominated = self.dominated.copy()
        for own, *cell in np.argwhere(exposed).tolist():
            place, box = np.unravel_index(own, sets.shape), []
            for axis in range(sets.ndim):
                rows = spare[sets[*place[:axis], :, *place[axis + 1 :]], *cell]
                largest = np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)]
                enough = rows[largest].cumsum().searchsorted(self.rows[own, *cell]) + 1
                box.append([place[axis], *largest[:enough]])
            dominated[sets[np.ix_(*box)], *cell] = True
        return replace(self, dominated=dominated)

    @property
    def withheld(self) -> Bools:
        """The telling cells, and the corners of a box around each, so that no margin gives one back."""
        withheld = self.telling
        for axis in range(1, withheld.ndim):
            inner, rows = (np.moveaxis(each, axis, -1)[..., :-1] for each in (withheld, self.rows))
            # Every line of every set takes the same partner, the level that is largest in them all.
            sizes = np.where(inner, -1, rows[:, *[slice(-1, None)] * (rows.ndim - 2)].sum(axis=0))
            inner |= inner.any(-1, keepdims=True) & (sizes.argmax(-1)[..., None] == range(rows.shape[-1]))
        return withheld

    def secret_counts(self) -> Any:
        """For each set, a frozenset: the rows of each withheld cell, and what a telling one leaves."""
        withheld, telling = self.withheld, self.telling
        found = np.full(len(withheld), frozenset[float]())
        margins = list(product([slice(None), slice(-1, None)], repeat=withheld.ndim - 1))
        for level in np.unique(telling.nonzero()[0]):
            rows = self.rows[level]
            rests = [(rows[margin] - rows)[telling[level]] for margin in margins]
            found[level] = frozenset(np.concatenate([rows[withheld[level]], *rests]).tolist())
        return found


def _filled(level: Ints, unit: Ints, cell: Ints, shape: Sequence[int]) -> tuple[Ints, Ints, Floats]:
    """For each unit's part of each cell or margin: its place among all sets', the unit, and its rows."""
    pairs, inner = cross_codes(level, unit), prod(shape)
    tables = group_sum(
        pairs.cell.astype(np.int64, copy=False) * inner + cell, groups=len(pairs.first) * inner
    )
    with_margin: list[Any] = [np.hstack([np.eye(size), np.ones((size, 1))]) for size in shape]
    tables = tables.reshape(-1, inner) @ reduce(np.kron, with_margin)
    pair, place = np.nonzero(filled := tables > 0)
    return pairs.first[pair] * tables.shape[1] + place, pairs.second[pair], tables[filled]


@summed
def _most_rows(subject: Ints) -> int:
    """No subject has more."""
    return int(np.bincount(subject).max(initial=0))


@summed
def _subjects(level: Ints, subject: Ints, cell: Ints, shape: Sequence[int], size: int) -> ClusterSums:
    place, own, rows = _filled(level, subject, cell, shape)
    return ClusterSums.of_totals(place, size, own, rows, rows)
