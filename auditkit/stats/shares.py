"""Shares with bounds for unknown outcomes, and exact tests of them against a limit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from ..model.arrays import Floats, ratio
from .estimate import Estimate
from .intervals import wilson_interval
from .rates import ClusteredSample, ProportionSums


@dataclass(frozen=True)
class Share:
    """One share for each level of a `ClusteredSample`.

    Attributes
    ----------
    hits, trials
        The counts among cases that are known to be hits or misses.
    against, favouring
        The sums with the unknown outcomes all against it, and all for it.
    """

    hits: Floats
    trials: Floats
    against: ProportionSums
    favouring: ProportionSums

    @classmethod
    def of(
        cls,
        sample: ClusteredSample,
        hits: Floats,
        misses: Floats,
        possible_hits: Floats | float = 0,
        possible_misses: Floats | float = 0,
    ) -> Self:
        """From counts in each block. An unknown outcome may be a possible hit, a possible miss, or both."""
        against = favouring = sample.sums(hits, misses + possible_misses)
        if np.any(possible_hits) or np.any(possible_misses):
            favouring = sample.sums(hits + possible_hits, misses)
        return cls(sample.total(hits), sample.total(hits + misses), against, favouring)

    @property
    def low(self) -> tuple[Floats, Floats]:
        """The least that the share can be, and its effective sample size then."""
        return self._ends[0]

    @property
    def high(self) -> tuple[Floats, Floats]:
        """The same for the most."""
        return self._ends[1]

    @cached_property
    def _ends(self) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
        low = _effective(self.against)
        if self.favouring is self.against:
            return low, low
        high = _effective(self.favouring)
        # With no trial under one filling, the share can only be what the other gives.
        least, most = np.where(np.isnan(low[0]), high, low), np.where(np.isnan(high[0]), low, high)
        return (least[0], least[1]), (most[0], most[1])

    @cached_property
    def estimate(self) -> Estimate:
        """The bounds, with Wilson's interval around them."""
        (least, n_low), (most, n_high) = self.low, self.high
        lower, upper = wilson_interval(least * n_low, n_low)
        if self.favouring is not self.against:
            upper = wilson_interval(most * n_high, n_high)[1]
        return Estimate(least, most, np.where(least == 0, 0, lower), np.where(most == 1, 1, upper))

    def pvalue_above(self, limit: ArrayLike) -> Floats:
        """The one-sided binomial p-value against a share of at most `limit`, whatever the unknowns were."""
        share, n = self.low
        return _binomial_tail(share * n, n, limit)

    def pvalue_below(self, limit: ArrayLike) -> Floats:
        """The same against a share of at least `limit`."""
        share, n = self.high
        return _binomial_tail((1 - share) * n, n, 1 - np.asarray(limit))


def _binomial_tail(x: Floats, n: Floats, p: ArrayLike) -> Floats:
    """P(X ≥ x) for a binomial X, where x and n need not be whole (Korn and Graubard 1998)."""
    tail = betainc(np.maximum(x, 1e-12), np.maximum(n - x + 1, 1e-12), np.asarray(p, dtype=float))
    return np.where(x <= 0, 1, tail)


def _effective(sums: ProportionSums) -> tuple[Floats, Floats]:
    share, n = sums.value, sums.trials
    if not (pairs := sums.squares.yy - n).any():
        return share, n
    # A level with few hits often looks unclustered by chance, so everyone's correlation sets a floor.
    squares, variance = np.nansum(sums.squares.about(share)), np.nan_to_num(share * (1 - share))
    correlation = np.clip(ratio(squares - n @ variance, pairs @ variance), 0, 1)
    return share, n / np.fmax(sums.design_effect, 1 + correlation * ratio(pairs, n))
