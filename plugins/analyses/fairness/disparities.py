"""Rates by protected category, and the gaps between categories, as plain functions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate, RateSums, mover_difference, mover_ratio

BASIS = {
    "flag_rate": ("n", "flags"),
    "tpr": ("positives", "tp"),
    "fpr": ("negatives", "fp"),
    "precision": ("tp", "fp"),
}
"""The counts behind each measure."""
MEASURES = tuple(BASIS)


@dataclass(frozen=True)
class Disparities:
    """One entry a level. The levels run over the categories of each owner in turn."""

    counts: dict[str, ak.Floats]
    estimates: dict[str, Estimate]
    """Each measure, its `_gap` from the reference category, and the two impact ratios."""
    highest: dict[str, ak.Ints]
    """For each impact ratio, each owner's category that sets the bar."""


@dataclass(frozen=True)
class PairwiseGap:
    """One measure in two categories."""

    higher: int
    lower: int
    rates: Estimate
    """The two, in that order."""
    size: Estimate
    """With an interval that holds for all the pairs tried at once."""
    upper_bound: float
    """No pair's gap is likely to be larger."""
    fewest: int
    """The smallest count behind either rate."""
    confidence_level: float

    @property
    def significant(self) -> bool:
        return bool(self.size.lower[0] > 0)


def fewest(counts: Mapping[str, ak.Floats], measure: str) -> ak.Floats:
    """The smaller of a measure's hits and misses."""
    one, other = (counts[name] for name in BASIS[measure])
    return np.minimum(other, one if measure == "precision" else one - other)


def simultaneous_level(intervals: int) -> float:
    """Bonferroni's confidence level, at which that many intervals all hold with 95% confidence."""
    return 1 - 0.05 / max(intervals, 1)


def disparities(rates: RateSums, comparable: ak.Bools, reference: int) -> Disparities:
    """`comparable` has a row for each owner, and marks the categories that may set an impact ratio's bar."""
    owners, categories = comparable.shape
    base = np.repeat(np.arange(owners) * categories + reference, categories)
    estimates = {name: rates.measure(name) for name in MEASURES}
    for name in MEASURES:
        ends = mover_difference(estimates[name], estimates[name][base]).ends
        estimates[f"{name}_gap"] = Estimate(
            *(np.where(base == np.arange(len(base)), end * 0, end) for end in ends)
        )
    flagged = estimates["flag_rate"]
    simultaneous = rates.measure("flag_rate", confidence_level=simultaneous_level(categories))
    estimates["impact_ratio"] = impact_ratio(flagged, simultaneous, comparable)
    estimates["impact_ratio_unflagged"] = impact_ratio(
        _complement(flagged), _complement(simultaneous), comparable
    )
    highest = {
        name: highest_category(share, comparable)
        for name, share in (("impact_ratio", flagged.least), ("impact_ratio_unflagged", 1 - flagged.most))
    }
    return Disparities(rates.counts, estimates, highest)


def highest_category(share: ak.Floats, comparable: ak.Bools) -> ak.Ints:
    """For each owner, the comparable category with the highest share."""
    return np.asarray(np.where(comparable, share.reshape(comparable.shape), -1).argmax(axis=1))


def impact_ratio(rate: Estimate, simultaneous: Estimate, comparable: ak.Bools) -> Estimate:
    """Each rate over the highest of its owner's comparable categories and itself.

    So a category that is too small to set the bar for the others, and lies above it, stands at 1.
    The highest is chosen by the data, so its interval is the highest of the `simultaneous` ones.
    """
    highest = (
        np.fmax.reduce(np.where(comparable, end.reshape(comparable.shape), np.nan), axis=1)
        for end in simultaneous.ends
    )
    bar = Estimate(*(np.repeat(end, comparable.shape[1]) for end in highest))
    ratio, above = mover_ratio(rate, bar), rate.least > bar.least
    least, most, upper = (
        np.where(above, 1, np.minimum(e, 1)) for e in (ratio.least, ratio.most, ratio.upper)
    )
    return Estimate(least, most, np.minimum(ratio.lower, 1), upper)


def largest_pairwise_gap(
    rates: RateSums, measure: str, categories: ak.Ints, families: int
) -> PairwiseGap | None:
    """Of all pairs of these categories, the one whose gap is surest to be large. None if there is no pair.

    The largest of many gaps is biased upward, so the intervals are simultaneous over the pairs, and over
    `families` such searches. That lets the interval hold 0.
    """
    pairs = len(categories) * (len(categories) - 1) // 2
    level = simultaneous_level(pairs * families)
    simultaneous = rates.measure(measure, confidence_level=level)
    defined = categories[~np.isnan(simultaneous.least[categories])]
    if len(defined) < 2:
        return None
    first, second = (defined[side] for side in np.nonzero(~np.eye(len(defined), dtype=bool)))
    gaps = mover_difference(simultaneous[first], simultaneous[second])
    best = np.where(gaps.least + gaps.most >= -1e-12, gaps.lower, -np.inf).argmax(axis=0, keepdims=True)
    pair = np.concatenate([first[best], second[best]])
    least = int(min(rates.counts[name][pair].min() for name in BASIS[measure]))
    own = rates.measure(measure)[pair]
    return PairwiseGap(int(pair[0]), int(pair[1]), own, gaps[best], float(gaps.upper.max()), least, level)


def _complement(share: Estimate) -> Estimate:
    return Estimate(1 - share.most, 1 - share.least, 1 - share.upper, 1 - share.lower)
