"""Every maker against their colleagues."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import expit, logit, ndtri

import auditkit as ak
from auditkit.stats import ALARM, funnel_statuses, group_sum

from .binomials import Binomials, binomials, sum_by
from .case_mix import CaseMix
from .random_intercept import Spread, fit_spread, mid_pvalues, rate_limits
from .spiegelhalter import Overdispersion

ALARMS, ALERTS = ("alarm_high", "alarm_low"), ("alert_high", "alert_low")
_TYPICAL = 200
Method = Literal["random_intercept", "spiegelhalter"]


@dataclass(frozen=True)
class Funnel:
    """Each array has one entry for each maker who has a case."""

    maker: ak.Ints
    n: ak.Floats
    flags: ak.Floats
    expected: ak.Floats
    records: Binomials
    spread: Spread
    reference: Spread
    """The spread against which makers are tested, in which an alarm counts as if at the limit."""
    overdispersion: Overdispersion | None
    p: ak.Floats
    q: ak.Floats
    status: ak.Texts
    typical_cases: ak.Floats
    """Evenly spaced quantiles of all cases' log odds."""

    @classmethod
    def of(
        cls,
        flag: ak.Bools,
        case_mix: CaseMix,
        maker: ak.Ints,
        cluster: ak.Ints | None = None,
        *,
        method: Method = "random_intercept",
        min_cases: int = 1,
        excluded: ak.Bools | None = None,
    ) -> Self:
        """`excluded` marks, by code, makers who cannot be compared. At least two must be left."""
        n = group_sum(maker)
        codes = np.flatnonzero(n)
        if len(codes) < len(n):
            n, maker = n[codes], ak.lookup(np.cumsum(n > 0) - 1, maker)
        log_odds, variance = case_mix.log_odds, case_mix.variance[codes]
        flags = sum_by(flag, maker, len(n))
        compared = np.ones(len(n), bool) if excluded is None else ~excluded[codes]
        records = binomials(flag, log_odds, maker, cluster)
        spread = reference = fit_spread(records[compared])
        classic = None
        tested, (high, low) = compared & (n >= min_cases), np.full((2, len(n)), np.nan)
        if method == "spiegelhalter":
            rate, size = flags / n, n / records.design_effect
            classic = Overdispersion.fit(rate, size, flags.sum() / n.sum())
            high[tested], low[tested] = classic.pvalues(rate[tested], size[tested])
        else:
            high[tested], low[tested] = mid_pvalues(records[tested], spread, variance[tested])
            # Alarms widen the spread and hide one another. With no alarm, there is no second try.
            if (alarm := np.isin(two_sided_statuses(high, low)[2], ALARMS)).any():
                reference = fit_spread(_winsorised(records, spread, alarm)[compared], interval=False)
                high[tested], low[tested] = mid_pvalues(records[tested], reference, variance[tested])
        p, q, status = two_sided_statuses(high, low)
        typical = np.quantile(log_odds[:: 1 + len(flag) // 100_000], (np.arange(_TYPICAL) + 0.5) / _TYPICAL)
        expected = sum_by(expit(log_odds), maker, len(n))
        return cls(codes, n, flags, expected, records, spread, reference, classic, p, q, status, typical)

    def having(self, *statuses: str) -> ak.Bools:
        return np.isin(self.status, statuses)

    def rate_at(self, effect: ak.Floats) -> ak.Floats:
        """The share of all cases that a maker would flag whose log odds are this far above the median's."""
        log_odds, cases = np.unique(self.typical_cases, return_counts=True)
        with np.errstate(over="ignore"):
            against, each = np.exp(-self.spread.centre - effect), np.exp(-log_odds)
            return np.asarray(
                sum(n / (1 + own * against) for own, n in zip(each, cases, strict=True)) / _TYPICAL
            )

    @cached_property
    def centre(self) -> float:
        """The flag rate about which the limits are drawn."""
        if self.overdispersion:
            return float(self.flags.sum() / self.n.sum())
        return float(self.rate_at(np.zeros(1))[0])

    def points(self, makers: ak.Ints) -> tuple[ak.Floats, ak.Floats]:
        """These makers' effective caseloads, and their flag rates on the common mix of cases."""
        records = self.records[makers]
        if self.overdispersion:
            return records.trials, (self.flags / self.n)[makers]
        median = expit(mean := records.offset + self.spread.centre)
        size = records.trials * median * (1 - median) / (self.centre * (1 - self.centre))
        return size, self.rate_at(logit(records.successes / records.trials) - mean)

    def limits(self, size: ak.Floats, level: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        """The limits for `points` at these effective caseloads."""
        if self.overdispersion:
            return self.overdispersion.rate_limits(size, level)
        ends = rate_limits(size, self.centre, self.reference.sd, level)
        shift = self.reference.centre - self.spread.centre - logit(self.centre)
        lower, upper = self.rate_at(logit(ends) + shift)
        return lower, upper


def two_sided_statuses(high: ak.Floats, low: ak.Floats) -> tuple[ak.Floats, ak.Floats, ak.Texts]:
    """p, q and the status, from one-sided p-values that are NaN where there is no test."""
    p = np.minimum(2 * np.minimum(high, low), 1)
    return p, *funnel_statuses(p, high < low)


def _winsorised(records: Binomials, spread: Spread, chosen: ak.Bools) -> Binomials:
    reach, mean = ndtri(1 - ALARM / 2) * spread.sd, records.offset + spread.centre
    n, median = records.trials, expit(mean)
    reach = np.hypot(reach, ndtri(1 - ALARM / 2) / np.sqrt(n * median * (1 - median)))
    inside = np.clip(records.successes, n * expit(mean - reach), n * expit(mean + reach))
    return replace(records, successes=np.where(chosen, inside, records.successes))
