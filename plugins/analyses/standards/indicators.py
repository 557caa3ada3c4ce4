"""The six indicators, against a standard and against colleagues. Arrays have an entry for each level."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from scipy.special import expit, logit

import auditkit as ak
from auditkit.stats import ClusteredSample, Rates, Share, adjust_pvalues

Range = tuple[float | None, float | None]
LEVEL = 0.05
FAR = 2
"""The odds ratio, from the colleagues' nearer quartile, beyond which a maker draws a remark."""
STEADY = 20
"""The denominator from which a maker's indicator counts among the colleagues'."""


@dataclass(frozen=True)
class Indicators:
    """The counts of `Rates`, and each indicator by name."""

    counts: dict[str, ak.Floats]
    shares: dict[str, Share]


@ak.summed
def measure(
    flag: ak.Bools | ak.Floats,
    outcome: ak.Ints | None,
    level: ak.Ints | None = None,
    levels: int = 1,
    cluster: ak.Ints | None = None,
    size: ak.Floats | None = None,
) -> Indicators:
    """The indicators of each level's cases. With no `outcome`, only the flag rate.

    Where an entry stands for `size` cases, `flag` counts their flags.
    """
    level = np.zeros(len(flag), np.int8) if level is None else level
    rates = Rates.of(sample := ClusteredSample.of(outcome, cluster, level, levels, size), flag)
    (flagged, fp, tp), (passed, tn, fn) = rates.flagged, rates.passed
    shares = {"flag_rate": Share.of(sample, flagged + fp + tp, passed + tn + fn)}
    if outcome is not None:
        shares |= {
            "sensitivity": Share.of(sample, tp, fn, flagged, passed),
            "specificity": Share.of(sample, tn, fp, passed, flagged),
            "ppv": Share.of(sample, tp, fp, flagged, flagged),
            "npv": Share.of(sample, tn, fn, passed, passed),
            "detection_rate": Share.of(sample, tp, fp + passed + tn + fn, flagged, flagged),
        }
    return Indicators(rates.counts, shares)


@dataclass(frozen=True)
class Standing:
    """One indicator against its standard."""

    met: ak.Bools
    below: ak.Bools
    above: ak.Bools
    q: ak.Floats

    @property
    def outside(self) -> ak.Bools:
        return self.below | self.above


def against_standards(
    shares: Mapping[str, Share], standards: Mapping[str, Range], eligible: ak.Bools
) -> dict[str, Standing]:
    """Two-sided exact tests, with Benjamini and Hochberg's adjustment over all levels and indicators."""
    if not standards:
        return {}
    ranges = {name: (low or 0.0, 1.0 if high is None else high) for name, (low, high) in standards.items()}
    below = np.array([shares[name].pvalue_below(low) for name, (low, _) in ranges.items()])
    above = np.array([shares[name].pvalue_above(high) for name, (_, high) in ranges.items()])
    q = _adjusted(np.where(eligible, np.minimum(below, above), np.nan))
    standings = {}
    for row, (name, (low, high)) in enumerate(ranges.items()):
        estimate, outside, is_low = shares[name].estimate, q[row] <= LEVEL, below[row] < above[row]
        met = eligible & (estimate.lower >= low) & (estimate.upper <= high)
        standings[name] = Standing(met, outside & is_low, outside & ~is_low, q[row])
    return standings


def quartiles(share: Share) -> ak.Floats:
    """Over makers: the lower quartile, the least and the most that the median can be, and the upper one."""
    if not (steady := _steady(share)).any():
        return np.full(4, np.nan)
    least, most = share.low[0][steady], share.high[0][steady]
    return np.concatenate([np.quantile(least, [0.25, 0.5]), np.quantile(most, [0.5, 0.75])])


def far_from_colleagues(share: Share, eligible: ak.Bools) -> tuple[ak.Bools, ak.Bools]:
    """Who is clearly below, and who clearly above, the other makers' quartiles by an odds ratio of FAR.

    A share of none or all is far whenever chance cannot explain it at the others' median.
    """
    steady, least, most = _steady(share), share.low[0], share.high[0]
    lower, lower_median = _quantiles_of_others(least, steady, [0.25, 0.5])
    upper, upper_median = _quantiles_of_others(most, steady, [0.75, 0.5])
    # Where most colleagues stand at 0 or 1, odds say nothing, and one case would be infinitely far.
    low = np.minimum(expit(logit(lower) - np.log(FAR)), 1 - 1 / STEADY)
    high = np.maximum(expit(logit(upper) + np.log(FAR)), 1 / STEADY)
    below = share.pvalue_below(np.where(most == 0, lower_median, low))
    above = share.pvalue_above(np.where(least == 1, upper_median, high))
    far = _adjusted(np.where(eligible, np.minimum(below, above), np.nan)) <= LEVEL
    return far & (below < above), far & (above < below)


def _adjusted(one_sided: ak.Floats) -> ak.Floats:
    return adjust_pvalues(np.minimum(2 * one_sided, 1).ravel()).reshape(one_sided.shape)


def _steady(share: Share) -> ak.Bools:
    """Those with STEADY trials or, where most have fewer, the larger half."""
    some = share.trials > 0
    return share.trials >= min(STEADY, float(np.median(share.trials[some]))) if some.any() else some


def _quantiles_of_others(values: ak.Floats, among: ak.Bools, quantiles: list[float]) -> list[ak.Floats]:
    """For each entry, the quantiles of those `among` without itself. NaN if there are fewer than three."""
    ranked = np.sort(values[among])
    if len(ranked) < 3:
        return [np.full(len(values), np.nan) for _ in quantiles]

    def without_own(quantile: float) -> ak.Floats:
        place = (len(ranked) - 2) * quantile
        # From an entry's own rank on, each of the others stands one place further.
        lower, upper = (
            np.where(ranked[at] >= values, ranked[at + 1], ranked[at]) for at in (floor(place), ceil(place))
        )
        return np.where(among, lower + (upper - lower) * (place % 1), np.quantile(ranked, quantile))

    return [without_own(quantile) for quantile in quantiles]
