"""Selection rates, scoring rates and their impact ratios, by protected category."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import comb

import numpy as np

import auditkit as ak
from auditkit.stats import ClusteredSample, Estimate, ProportionSums, mover_ratio, wilson_estimate

from .categories import UNKNOWN_CATEGORY, MergedCases
from .disparities import highest_category, impact_ratio, simultaneous_level
from .within import CategoryStrata, StratifiedRate


@dataclass(frozen=True)
class Selection:
    """One way of being selected, by the names of its columns."""

    count: str
    rate: str
    ratio: str
    words: str


FLAGGED = Selection("flags", "flag_rate", "impact_ratio", "flagged")
PASSED = Selection("passes", "pass_rate", "pass_impact_ratio", "not flagged")
ABOVE = Selection("above_median", "scoring_rate", "scoring_impact_ratio", "scored above the median")
BELOW = Selection("below_median", "below_median_rate", "below_median_impact_ratio", "scored below the median")
SELECTIONS = (FLAGGED, PASSED, ABOVE, BELOW)


def favourable_selections(favourable: str | None, score_direction: str) -> list[Selection]:
    """Those that a person would want, or all if that was not said. A score's risky end is the flag's."""
    if favourable is None:
        return list(SELECTIONS)
    flag = favourable == "flag"
    return [FLAGGED if flag else PASSED, ABOVE if flag == (score_direction == "higher") else BELOW]


@dataclass(frozen=True)
class ImpactRatios:
    """One selection. Entries run over the categories of each owner in turn."""

    selected: ak.Floats
    effective_size: ak.Floats
    rate: Estimate
    ratio: Estimate
    highest: ak.Ints
    """The entry that sets each one's bar."""
    fewest: ak.Floats
    """The smaller of the numbers selected and not."""
    within: StratifiedRate | None

    def rates_at(self, confidence_level: float) -> Estimate:
        return wilson_estimate(self.rate.value, self.effective_size, confidence_level=confidence_level)


@dataclass(frozen=True)
class SelectionRates:
    """One attribute, overall or for each group, period or maker."""

    attribute: str
    labels: ak.Labels
    n: ak.Floats
    compared: ak.Bools
    excluded: ak.Bools
    selections: Mapping[Selection, ImpactRatios]
    behind: ak.Behind

    @property
    def category(self) -> ak.Ints:
        return np.arange(len(self.n)) % len(self.labels)

    def ratio_behind(self, selection: Selection) -> ak.Behind:
        """A ratio gives back the rate of the category that sets its bar."""
        found = self.selections[selection]
        own = self.behind.support(found.fewest)
        return own & own[found.highest]

    def ratio_within(self, selection: Selection) -> Estimate:
        """Each compared category's Mantel-Haenszel ratio to the one that sets its raw bar."""
        found, width = self.selections[selection], len(self.labels)
        ends = np.full((4, len(self.n)), np.nan)
        if found.within is not None:
            pair = np.where(self.compared, self.category * width + found.highest % width, -1)
            for code in np.unique(pair[pair >= 0]).tolist():
                (own, bar), entries = divmod(code, width), np.flatnonzero(pair == code)
                ends[:, entries] = (
                    found.ratio.value[entries]
                    if own == bar
                    else mover_ratio(*found.within.rates(own, bar))[entries // width].ends
                )
        return Estimate(*ends)


def level_for_pairs(parts: Iterable[SelectionRates]) -> float:
    """The confidence level at which the intervals of all pairs of compared categories hold at once."""
    return simultaneous_level(sum(comb(int(part.compared.sum()), 2) for part in parts))


def selection_rates(
    cases: ak.Cases,
    merged: MergedCases,
    attribute: str,
    labels: ak.Labels,
    selected: Mapping[Selection, ak.Floats],
    *,
    owner: ak.Labels | None = None,
    exclude_below: float = 0,
    min_cases: int = 1,
    stratify: bool = False,
) -> SelectionRates:
    """`selected` has a count for each entry of `merged`.

    The unknown category, and any under `exclude_below` of its owner's cases, has rates and no ratios.
    """
    own, owners = (None, 1) if owner is None else (merged.codes(owner), len(owner))
    level = merged.codes(labels) + (0 if own is None else own.astype(np.int64) * len(labels))
    strata, sums = CategoryStrata(merged, labels, own, owners) if stratify else None, {}
    shares = _shares(dict(selected), merged.cluster, level, owners * len(labels), merged.size)
    for selection, share in shares.items():
        within = strata.rate(selected[selection], merged.size) if strata else None
        sums[selection] = share.hits, share.effective_size, within
    behind = ak.Behind(cases, by=[labels] if owner is None else [owner, labels])
    n = share.trials.reshape(owners, -1)
    return rates_of_sums(attribute, labels, n, sums, behind, exclude_below, min_cases)


@ak.summed
def _shares(
    selected: dict[Selection, ak.Floats],
    cluster: ak.Ints | None,
    level: ak.Ints,
    levels: int,
    size: ak.Floats,
) -> dict[Selection, ProportionSums]:
    sample = ClusteredSample.of(None, cluster, level, levels, size)
    return {selection: sample.proportion(hits) for selection, hits in selected.items()}


def rates_of_sums(
    attribute: str,
    labels: ak.Labels,
    n: ak.Floats,
    sums: Mapping[Selection, tuple[ak.Floats, ak.Floats, StratifiedRate | None]],
    behind: ak.Behind,
    exclude_below: float,
    min_cases: int = 1,
) -> SelectionRates:
    """`n` has a row for each owner. `sums` are the numbers selected, the effective sizes and the strata's."""
    owners, width = n.shape
    recorded = (labels.names != UNKNOWN_CATEGORY) & (n >= min_cases)
    excluded = recorded & (n / np.maximum(n.sum(axis=1, keepdims=True), 1) < exclude_below)
    compared = recorded & ~excluded
    compared &= compared.sum(axis=1, keepdims=True) > 1

    def measure(hits: ak.Floats, size: ak.Floats, within: StratifiedRate | None) -> ImpactRatios:
        share = hits / np.where(n > 0, n, np.nan).ravel()
        rate = wilson_estimate(share, size)
        simultaneous = wilson_estimate(share, size, confidence_level=simultaneous_level(width))
        ratio = impact_ratio(rate, simultaneous, compared)
        return ImpactRatios(
            hits,
            size,
            rate,
            Estimate(*(np.where(compared.ravel(), end, np.nan) for end in ratio.ends)),
            np.repeat(highest_category(share, compared) + np.arange(owners) * width, width),
            np.minimum(hits, n.ravel() - hits),
            within,
        )

    measured = {selection: measure(*each) for selection, each in sums.items()}
    return SelectionRates(attribute, labels, n.ravel(), compared.ravel(), excluded.ravel(), measured, behind)
