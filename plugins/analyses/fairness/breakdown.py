"""Each way of deciding, broken down by one protected attribute: overall, by group and by maker."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

import auditkit as ak
from auditkit.stats import ClusteredSample, Estimate, Rates, RateSums, group_sum

from .categories import UNKNOWN_CATEGORY, MergedCases
from .disparities import BASIS, MEASURES, Disparities, PairwiseGap, disparities, fewest, largest_pairwise_gap
from .within import CategoryStrata, Disagreement, StratifiedRate, disagreements

FEWEST_CLUSTERS = 5
"""Many decisions on one or two people do not describe a category."""


class PolicySample:
    """Some cases, and the flags of the policies that are measured on them.

    `policies` give each row's chance of a flag. For one that changes the decisions of some makers only,
    `changed` marks them.
    """

    def __init__(
        self,
        evidence: ak.Evidence,
        rows: ak.Rows,
        policies: Mapping[str, ak.Floats | ak.Bools],
        changed: Mapping[str, ak.Bools] | None = None,
    ) -> None:
        self._cases, self._rows, self._changed = evidence.cases, rows, changed or {}
        fractional = reduce(or_, ((chance > 0) & (chance < 1) for chance in policies.values()))
        self.merged = merged = MergedCases(evidence.cases, [evidence.outcome], rows, fractional)
        self._outcome = evidence.outcome[merged.example]
        self._policies = policies
        self._flags = {policy: merged.total(chance) for policy, chance in policies.items()}

    def rates(
        self, level: ak.Ints, levels: int, by: Sequence[ak.Labels]
    ) -> Iterator[tuple[str, RateSums, ak.Behind]]:
        everyone = ak.Behind(self._cases, by=by)
        if not isinstance(self._rows, slice):
            # A random part of a withheld category would tell of it too.
            everyone &= ak.Behind(self._cases, rows=self._rows, by=by)
        merged = self.merged
        measured = _rate_sums(self._flags, self._outcome, merged.cluster, level, levels, merged.size)
        for policy, sums in measured.items():
            behind = everyone
            if not policy.startswith("humans"):
                some = None if isinstance(self._rows, slice) else self._rows
                behind &= ak.Behind(self._cases, rows=some, by=by, flags=self._policies[policy])
            if policy in self._changed:
                behind &= ak.Behind(self._cases, rows=self._rows, makers=self._changed[policy], by=by)
            yield policy, sums, behind

    def within(
        self, labels: ak.Labels, owner: ak.Ints | None = None, owners: int = 1
    ) -> Iterator[dict[str, StratifiedRate]]:
        """Each policy's measures inside strata. An unknown outcome would move the weights, so leaves one."""
        strata, size = CategoryStrata(self.merged, labels, owner, owners), self.merged.size
        event, all_known = self._outcome == 1, not (self._outcome == ak.UNKNOWN).any()
        for flags in self._flags.values():
            within = {"flag_rate": strata.rate(flags, size)}
            if all_known:
                within["tpr"] = strata.rate(flags, size, event)
                within["fpr"] = strata.rate(flags, size, ~event)
                within["precision"] = strata.rate(flags * event, flags)
            yield within


@ak.summed
def _rate_sums(
    flags: dict[str, ak.Floats],
    outcome: ak.Ints,
    cluster: ak.Ints | None,
    level: ak.Ints,
    levels: int,
    size: ak.Floats,
) -> dict[str, RateSums]:
    sample = ClusteredSample.of(outcome, cluster, level, levels, size)
    return {policy: RateSums.of(Rates.of(sample, own)) for policy, own in flags.items()}


@dataclass(frozen=True)
class ProtectedAttribute:
    """A protected attribute, or an intersection of them."""

    name: str
    labels: ak.Labels
    reference: int
    """The category from which gaps are measured."""
    is_intersection: bool

    @property
    def recorded(self) -> ak.Bools:
        return np.asarray(self.labels.names != UNKNOWN_CATEGORY)


@dataclass(frozen=True)
class RatesByCategory:
    """One policy and one attribute: an entry for each owner and category that is reported."""

    attribute: ProtectedAttribute
    policy: str
    owner: ak.Ints
    category: ak.Ints
    counts: dict[str, ak.Floats]
    estimates: dict[str, Estimate]
    behind: ak.Behind
    compared: dict[str, ak.Behind]
    """For each gap and ratio, the category with which it compares, whose rate it would give back."""


@dataclass(frozen=True)
class PolicyGaps:
    """One policy's clearest gap in each measure of one attribute."""

    attribute: ProtectedAttribute
    policy: str
    measures: dict[str, PairwiseGap | None]
    categories: ak.Behind
    compared: ak.Ints
    within: Mapping[str, StratifiedRate]
    disagreements: Sequence[tuple[str, Disagreement]]
    """With their measures. Only the makers' own decisions are searched, by single attributes."""
    sums: RateSums

    def gap_within(self, measure: str) -> tuple[Estimate, ak.Behind]:
        """The gap between the same two categories inside strata."""
        gap, within = self.measures[measure], self.within.get(measure)
        if gap is None or within is None:
            return Estimate.missing(), self.behind(measure)
        pair = gap.higher, gap.lower
        return within.gap(*pair, gap.confidence_level), self.behind(measure) & within.behind(*pair)

    def behind(self, measure: str) -> ak.Behind:
        """The two categories of a measure's clearest gap."""
        gap = self.measures[measure]
        return self.categories[[gap.higher, gap.lower] if gap else []].all()


def overall(
    samples: Sequence[PolicySample], attribute: ProtectedAttribute, min_cases: int, attributes: int
) -> Iterator[tuple[RatesByCategory, PolicyGaps]]:
    """Every category is reported, and those with `min_cases` are compared."""
    labels = attribute.labels
    for sample in samples:
        measured = sample.rates(sample.merged.codes(labels), len(labels), [labels])
        for (policy, rates, behind), within in zip(measured, sample.within(labels), strict=True):
            yield policy_gaps(attribute, policy, rates, within, behind, min_cases, attributes)


def policy_gaps(
    attribute: ProtectedAttribute,
    policy: str,
    rates: RateSums,
    within: Mapping[str, StratifiedRate],
    behind: ak.Behind,
    min_cases: int,
    attributes: int,
) -> tuple[RatesByCategory, PolicyGaps]:
    """One policy's rates and gaps, from its sums."""
    comparable = _enough(rates, min_cases) & attribute.recorded
    found = disparities(rates, comparable[None], attribute.reference)
    compared = np.flatnonzero(comparable)
    gaps = {
        name: largest_pairwise_gap(rates, name, compared, len(MEASURES) * attributes) for name in MEASURES
    }
    part = _select(attribute, policy, found, rates.counts["n"] > 0, behind, within)
    overturned = []
    for name, gap in gaps.items():
        if policy == "humans" and not attribute.is_intersection and gap and name in within:
            level, (total, hits) = gap.confidence_level, (rates.counts[n] for n in BASIS[name])
            raw, enough = rates.measure(name, confidence_level=level), np.minimum(hits, total - hits)
            each = disagreements(raw, within[name], compared, total, behind.support(enough), level)
            overturned += [(name, one) for one in each]
    return part, PolicyGaps(attribute, policy, gaps, behind, compared, within, overturned, rates)


def by_owner(
    samples: Sequence[PolicySample],
    attribute: ProtectedAttribute,
    min_cases: int,
    owner: ak.Labels,
    stratify: bool,
) -> Iterator[RatesByCategory]:
    """For each group or maker that has two recorded categories with `min_cases`, all such categories.

    The first sample has all the cases.
    """
    labels, whole = attribute.labels, samples[0].merged
    busy = np.flatnonzero(group_sum(whole.codes(owner), whole.size, len(owner)) >= 2 * min_cases)
    # The others share one last place, which is never reported.
    place, places = np.full(len(owner), len(busy), np.int32), len(busy) + 1
    place[busy] = np.arange(len(busy))
    for sample in samples:
        own = ak.lookup(place, sample.merged.codes(owner))
        level, strata = own * len(labels) + sample.merged.codes(labels), sample.within(labels, own, places)
        for policy, rates, behind in sample.rates(level, places * len(labels), [owner, labels]):
            within = next(strata) if stratify else None
            enough = _enough(rates, min_cases).reshape(places, -1)
            enough[-1] = False
            comparable = enough & attribute.recorded
            reported = enough & (comparable.sum(axis=1, keepdims=True) > 1)
            if reported.any():
                found = disparities(rates, comparable, attribute.reference)
                yield _select(attribute, policy, found, reported.ravel(), behind, within, busy)


def _enough(rates: RateSums, min_cases: int) -> ak.Bools:
    return (rates.counts["n"] >= min_cases) & (rates.clusters >= min(min_cases, FEWEST_CLUSTERS))


def _select(
    attribute: ProtectedAttribute,
    policy: str,
    found: Disparities,
    reported: ak.Bools,
    behind: ak.Behind,
    within: Mapping[str, StratifiedRate] | None,
    owners: ak.Ints | None = None,
) -> RatesByCategory:
    width = len(attribute.labels)
    place, category = np.divmod(np.flatnonzero(reported), width)
    owner = place if owners is None else owners[place]

    def base(measure: str, other: ak.Ints | int) -> ak.Behind:
        return behind[owner * width + other].support(fewest(found.counts, measure)[place * width + other])

    compared = {f"{name}_gap": base(name, attribute.reference) for name in MEASURES}
    compared |= {name: base("flag_rate", highest[place]) for name, highest in found.highest.items()}
    estimates = {name: estimate[reported] for name, estimate in found.estimates.items()}
    for name in MEASURES if within is not None else ():
        ends, each = np.full((4, len(place)), np.nan), (within or {}).get(name)
        if each:
            for code in np.unique(category).tolist():
                ends[:, category == code] = each.gap(code, attribute.reference)[place[category == code]].ends
        estimates[f"{name}_gap_within"] = Estimate(*(ends + 0 * estimates[f"{name}_gap"].least))
        compared[f"{name}_gap_within"] = compared[f"{name}_gap"]
        if each and owners is None:
            pairs = [each.behind(code, attribute.reference) for code in category.tolist()]
            compared[f"{name}_gap_within"] &= ak.Behind.stack(pairs)
    counts, own = {name: n[reported] for name, n in found.counts.items()}, behind[owner * width + category]
    return RatesByCategory(attribute, policy, owner, category, counts, estimates, own, compared)
