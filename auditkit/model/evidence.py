"""What a criterion is given: one outcome's cases with their scores, reduced to makers once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from ..stats.auc import auc_standard_error
from ..stats.counts import Counts
from ..stats.maker_rates import MakerRates, maker_rates
from ..stats.matched import MatchedComparison, Matching, compare_matched, match_workload, matched_points
from .arrays import Bools, Floats, Ints, Texts
from .cases import Cases, Labels
from .curve import OperatingPoints, RocCurve
from .partitions import by_maker, casewise

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a criterion is given: one outcome's cases with their scores, and summaries by maker.

    The summaries have an entry for each of the audit's makers. In a subset, some have no case.
    """

    cases: Cases
    """The cases. `maker`, `flag`, `score` and `outcome` have an entry for each."""
    outcome: Ints
    """1, 0 or UNKNOWN. Where a flag can change the outcome, every flagged one is UNKNOWN."""
    score: Floats
    """The machine's score. Higher is riskier."""
    min_cases: int = 1
    """The fewest cases on which a maker is judged."""
    random_assignment: bool = False
    """Whether the user asserts that cases went to makers at random."""
    reference_curve: RocCurve | None = None
    """A curve from other cases, to use in place of these cases' own."""
    original: "Evidence | None" = None
    """Where some outcomes were reversed to try the verdicts again, the evidence whose curve still holds."""
    among: Bools | None = None
    """The only makers to judge, if not all."""
    _memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def makers(self) -> Texts:
        """The makers' ids."""
        assert self.cases.maker is not None
        return self.cases.maker.names

    @cached_property
    def maker_ids(self) -> "pd.Categorical[str]":
        """`makers`, ready for `maker_id` or a layer's `owners`, so that they need not be coded again."""
        return pd.Categorical.from_codes(np.arange(len(self.makers)), pd.Index(self.makers, dtype=str))

    @property
    def maker(self) -> Ints:
        """Each case's position in `makers`."""
        assert self.cases.maker is not None
        return self.cases.maker.codes

    @property
    def flag(self) -> Bools:
        """Whether the maker flagged the case."""
        return self.cases.flag

    @cached_property
    def counts(self) -> Counts:
        """Each maker's confusion table."""
        return Counts.tally(self.maker, len(self.makers), self.flag, self.outcome)

    @property
    def eligible(self) -> Bools:
        """The makers to judge: those who have `min_cases`, and are `among` any that were chosen."""
        enough = self.counts.n >= self.min_cases
        return enough if self.among is None else enough & self.among

    @property
    def flags_unseen(self) -> bool:
        """Whether no flagged case has a known outcome, as in bail or lending."""
        return bool(self.counts.unknown_flagged.any() and not (self.counts.tp + self.counts.fp).any())

    @cached_property
    def curve(self) -> RocCurve:
        """The pooled curve over known outcomes."""
        if self.original is not None:
            return self.original.curve
        return self.reference_curve or RocCurve.from_scores(self.score, self.outcome)

    @cached_property
    def auc_se(self) -> float:
        """The standard error of `curve.auc`, which respects clusters."""
        return auc_standard_error(self.score, self.outcome, cluster=self.cluster, curve=self.curve)

    @cached_property
    def matching(self) -> Matching:
        """The machine with each maker's number of flags, inside each --within level and block."""
        return self.matched(self.cases.within, self.cases.block)

    def matched(self, *strata: Labels | None) -> Matching:
        """The machine with each maker's number of flags, inside each level of these."""
        levels = [labels.codes for labels in strata if labels is not None]
        return match_workload(
            self.flag, self.outcome, self.score, self.maker, len(self.makers), strata=levels
        )

    @cached_property
    def comparison(self) -> MatchedComparison:
        """Each maker against the machine at matched workload."""
        return compare_matched(
            self.matching, self.outcome, self.maker, len(self.makers), cluster=self.cluster
        )

    @property
    def machine_weight(self) -> Floats:
        """For each case, the probability that the machine flags it at the maker's workload."""
        return casewise(Matching.weight)(self.matching, self.flag)

    @cached_property
    def matched_points(self) -> OperatingPoints:
        """One cut a maker, at their whole workload, even where the test matches inside parts of it."""
        if self.cases.within is not None or self.cases.block is not None:
            return matched_points(self.flag, self.score, self.maker, len(self.makers))
        return by_maker(lambda own: OperatingPoints(own.cut, own.tie_share, own.cut))(self.matching)

    @property
    def cluster(self) -> Ints | None:
        """The codes of `cases.unit`, or None if each row stands alone."""
        return self.cases.clusters

    @cached_property
    def rates(self) -> MakerRates:
        """Each maker's true and false positive rates, with intervals."""
        return maker_rates(self.flag, self.outcome, self.maker, len(self.makers), cluster=self.cluster)

    def once(self, compute: Callable[["Evidence"], T]) -> T:
        """`compute(self)`, worked out once however many components ask for it."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        return cast(T, self._memo[compute])
