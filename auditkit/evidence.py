"""What a criterion is given: one outcome's cases with their scores, reduced to makers once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .arrays import Bools, Floats, Ints, Texts
from .cases import Cases
from .curve import RocCurve

T = TypeVar("T")


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """part / whole, and NaN where the whole is 0: an undefined rate is missing, never 0."""
    top, bottom = np.broadcast_arrays(np.asarray(part, dtype=float), np.asarray(whole, dtype=float))
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0))


@dataclass(frozen=True)
class Counts:
    """A confusion table for each maker, or for each level of any other column."""

    tp: Ints
    fp: Ints
    fn: Ints
    tn: Ints
    unknown_flagged: Ints
    unknown_passed: Ints

    @classmethod
    def tally(cls, level: Ints, levels: int, flag: Bools, outcome: Ints) -> "Counts":
        """Count the cases of each level from 0 to `levels` - 1."""
        cell = level.astype(np.intp)
        cell *= 6
        cell += flag * np.int8(3) + outcome + np.int8(1)
        passed, tn, fn, flagged, fp, tp = np.bincount(cell, minlength=6 * levels).reshape(-1, 6).T
        return cls(tp, fp, fn, tn, flagged, passed)

    @property
    def positives(self) -> Ints:
        return self.tp + self.fn

    @property
    def negatives(self) -> Ints:
        return self.fp + self.tn

    @property
    def unknown(self) -> Ints:
        return self.unknown_flagged + self.unknown_passed

    @property
    def flags(self) -> Ints:
        return self.tp + self.fp + self.unknown_flagged

    @property
    def n(self) -> Ints:
        return self.positives + self.negatives + self.unknown

    @property
    def tpr(self) -> Floats:
        """Among known outcomes."""
        return ratio(self.tp, self.positives)

    @property
    def fpr(self) -> Floats:
        """Among known outcomes."""
        return ratio(self.fp, self.negatives)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Arrays over cases, and summaries over all of the audit's makers (some may have no case here)."""

    cases: Cases
    outcome: Ints
    """1, 0 or UNKNOWN. Where a flag can change the outcome, every flagged one is UNKNOWN."""
    score: Floats
    min_cases: int = 1
    random_assignment: bool = False
    reference_curve: RocCurve | None = None
    """A curve from other cases, to use in place of these cases' own."""
    _memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def makers(self) -> Texts:
        """The makers' ids."""
        assert self.cases.maker is not None
        return self.cases.maker.names

    @cached_property
    def maker_ids(self) -> "pd.Categorical[str]":
        """`makers` as a table's column holds them. Tables that share this need not code the ids again."""
        return pd.Categorical.from_codes(np.arange(len(self.makers)), pd.Index(self.makers, dtype=str))

    @property
    def maker(self) -> Ints:
        """Each case's position in `makers`."""
        assert self.cases.maker is not None
        return self.cases.maker.codes

    @property
    def flag(self) -> Bools:
        return self.cases.flag

    @cached_property
    def counts(self) -> Counts:
        return Counts.tally(self.maker, len(self.makers), self.flag, self.outcome)

    @property
    def eligible(self) -> Bools:
        """The makers with enough cases to be judged at all."""
        return self.counts.n >= self.min_cases

    @property
    def flags_unseen(self) -> bool:
        """Whether no flagged case has a known outcome, as in bail or lending."""
        return bool(self.counts.unknown_flagged.any() and not (self.counts.tp + self.counts.fp).any())

    @cached_property
    def curve(self) -> RocCurve:
        """The pooled curve over known outcomes."""
        return self.reference_curve or RocCurve.from_scores(self.score, self.outcome)

    def once(self, compute: Callable[["Evidence"], T]) -> T:
        """`compute(self)`, worked out once however many components ask for it."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        return cast(T, self._memo[compute])
