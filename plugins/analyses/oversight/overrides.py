"""Overrides of advice, and whether they find its mistakes. Results have an entry for each level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import (
    Cells,
    ClusteredSample,
    Disparity,
    Estimate,
    Share,
    StandardisedRates,
    StratifiedSample,
    StratifiedSums,
    adjust_pvalues,
    disparity,
    fisher_mid_pvalue,
)

LEVEL = 0.05


@dataclass(frozen=True)
class Advised:
    """Decisions that were made in sight of advice. Each array has an entry for each case, or `merged` set."""

    decision: ak.Ints
    advice: ak.Ints
    """On the decision's scale, from 0 to `top`."""
    top: int
    first_flag: int
    """The lowest value on that scale that is a flag."""
    outcome: ak.Ints
    maker: ak.Ints
    """All 0 where no maker is named, as is `within` where there are no strata."""
    within: ak.Ints
    cluster: ak.Ints | None = None
    score: ak.Floats | None = None
    size: ak.Floats | None = None
    """How many cases each entry stands for, if not one."""

    def merged(self, *labels: ak.Ints) -> tuple["Advised", ak.Ints]:
        """With one entry for the cases that share these codes and all but their score; and one of those."""
        cells = Cells.of(
            self.maker, self.within, *labels, self.decision, self.advice, self.outcome, cluster=self.cluster
        )
        names = "maker", "within", "decision", "advice", "outcome"
        examples = {name: getattr(self, name)[cells.example] for name in names}
        return replace(self, **examples, cluster=cells.cluster, score=None, size=cells.size), cells.example

    def count(self, chosen: ak.Bools) -> ak.Floats | ak.Bools:
        """For each entry, its number of cases if it is chosen."""
        return chosen if self.size is None else chosen * self.size

    @cached_property
    def flag(self) -> ak.Bools:
        return self.decision >= self.first_flag

    @cached_property
    def advised_flag(self) -> ak.Bools:
        return self.advice >= self.first_flag

    @cached_property
    def directions(self) -> dict[str, tuple[ak.Bools, ak.Bools]]:
        """For each direction, the overrides and the cases in which one was possible."""
        return {
            "stricter": (self.decision > self.advice, self.advice < self.top),
            "more_lenient": (self.decision < self.advice, self.advice > 0),
        }


@dataclass(frozen=True)
class Overrides:
    """Counts and shares of overrides. Only one that crosses the flag is right or wrong."""

    counts: dict[str, ak.Floats]
    shares: dict[str, Share]


@ak.summed
def count_overrides(cases: Advised, level: ak.Ints | None = None, levels: int = 1) -> Overrides:
    sample = ClusteredSample.of(cases.outcome, cases.cluster, level, levels, cases.size)
    n = sample.sizes.sum(axis=0)
    moved = {
        name: [sample.tally(cases.count(mask)).sum(axis=0) for mask in pair]
        for name, pair in cases.directions.items()
    }
    overrides = moved["stricter"][0] + moved["more_lenient"][0]
    # Each has three rows: unknown outcomes, non-events and events.
    passed, added, dropped, flagged = (
        sample.tally(cases.count((cases.advised_flag == advised) & (cases.flag == flag)))
        for advised in (False, True)
        for flag in (False, True)
    )
    right, wrong, unsure = added[2] + dropped[1], added[1] + dropped[2], added[0] + dropped[0]
    bad, good, unsure_followed = passed[2] + flagged[1], passed[1] + flagged[2], passed[0] + flagged[0]
    shares = {
        "override_rate": Share.of(sample, overrides, n - overrides),
        **{
            f"{name}_rate": Share.of(sample, made, possible - made)
            for name, (made, possible) in moved.items()
        },
        "right_override_rate": Share.of(sample, right, wrong, unsure, unsure),
        "wrong_followed_rate": Share.of(sample, bad, right, unsure_followed, unsure),
        "right_followed_rate": Share.of(sample, good, wrong, unsure_followed, unsure),
        "lenient_event_rate": Share.of(sample, dropped[2], dropped[1], dropped[0], dropped[0]),
        "passed_event_rate": Share.of(sample, passed[2], passed[1], passed[0], passed[0]),
    }
    counts = {"n": n, "overrides": overrides} | {name: made for name, (made, _) in moved.items()}
    counts |= {"errors": bad + wrong, "advice_errors": bad + right, "wrong_followed": bad}
    counts |= {"events_added": added[2], "false_alarms_added": added[1]}
    counts |= {"events_dropped": dropped[2], "false_alarms_dropped": dropped[1]}
    counts["unknown"] = unsure + unsure_followed
    return Overrides({name: sample.total(sums) for name, sums in counts.items()}, shares)


@dataclass(frozen=True)
class Discernment:
    """P(override | advice wrong) - P(override | advice right), at equal maker, advice and stratum.

    It is 0 for one who overrides at random, however often and in whichever direction.
    """

    least: StandardisedRates
    """With every unknown outcome against the overrides."""
    most: StandardisedRates

    @classmethod
    def of(cls, cases: Advised, level: ak.Ints | None = None, levels: int = 1) -> "Discernment":
        least = most = _discernment(cases, level, levels, False).standardised()
        if (cases.outcome == ak.UNKNOWN).any():
            most = _discernment(cases, level, levels, True).standardised()
        return cls(least, most)

    @cached_property
    def estimate(self) -> Estimate:
        return Estimate.envelope([self.least.difference(), self.most.difference()])

    def pvalue_above_zero(self) -> ak.Floats:
        """Fisher's mid-p on the effective counts, rounded against the claim."""
        n = np.floor(self.least.effective_size + 1e-6)
        x = self.least.rate * n
        return fisher_mid_pvalue(np.floor(x[0] + 1e-6), np.ceil(x[1] - 1e-6), n[0], n[1])

    def pvalue_below(self, limit: float, mistakes: ak.Floats) -> ak.Floats:
        """A score test with a continuity correction. `mistakes` caps the effective count of those."""
        (p1, p0), (n1, n0) = self.most.rate, self.most.effective_size
        n1 = np.where(mistakes > 0, np.minimum(n1, mistakes), np.nan)
        null = np.clip(ak.ratio(n1 * (p1 - limit) + n0 * p0, n1 + n0), 0, 1 - limit)
        se = np.sqrt((null + limit) * (1 - null - limit) / n1 + null * (1 - null) / n0)
        return np.asarray(ndtr(ak.ratio(p1 - p0 - limit + ak.ratio(0.5, np.minimum(n1, n0)), se)))


@ak.summed
def _discernment(cases: Advised, level: ak.Ints | None, levels: int, for_overrides: bool) -> StratifiedSums:
    """With every unknown outcome for the overrides, or against them."""
    overrode, strata = cases.flag != cases.advised_flag, [cases.maker, cases.within, cases.advice]
    wrong = np.where(
        cases.outcome == ak.UNKNOWN, overrode == for_overrides, cases.advised_flag != cases.outcome
    )
    sample = StratifiedSample.of(
        wrong.astype(np.int8), 2, strata, cluster=cases.cluster, level=level, levels=levels
    )
    return sample.sums(sample.tally(cases.count(overrode), cases.size), 1, 0)


@dataclass(frozen=True)
class Claims:
    """What can be said of each maker, allowing for their number."""

    p_discerning: ak.Floats
    p_follows_wrong: ak.Floats

    @cached_property
    def q_discerning(self) -> ak.Floats:
        return adjust_pvalues(self.p_discerning)

    @cached_property
    def q_follows_wrong(self) -> ak.Floats:
        return adjust_pvalues(self.p_follows_wrong)

    @property
    def status(self) -> ak.Texts:
        found = [self.follows_wrong, self.discerning, np.isfinite(self.p_discerning)]
        return np.select(found, ["follows_wrong", "discerning", "unclear"], "not_judged").astype(object)

    @property
    def discerning(self) -> ak.Bools:
        return self.q_discerning <= LEVEL

    @property
    def follows_wrong(self) -> ak.Bools:
        return (self.q_follows_wrong <= LEVEL) & ~self.discerning


def judge_makers(
    own: Discernment, pooled: Discernment, followed: Share, margin: float, eligible: ak.Bools
) -> Claims:
    """Nobody is blamed for following mistakes unless the makers as a whole show that they can be seen."""
    limit = np.minimum(margin, pooled.estimate.lower[0] / 2)
    # One who never overrides shows no clustering of their own, which `followed` allows for.
    below = own.pvalue_below(limit, followed.low[1]) if limit > 0 else np.full(len(eligible), np.nan)
    tests = (np.where(eligible, np.minimum(2 * p, 1), np.nan) for p in (own.pvalue_above_zero(), below))
    return Claims(*tests)


def override_disparity(
    cases: Advised, direction: str, category: ak.Ints, categories: int, reference: int, level: float = LEVEL
) -> Disparity:
    """Gaps in one direction's override rate: raw, and at equal maker, stratum, advice and score."""
    made, possible = cases.directions[direction]
    strata = [codes[possible] for codes in (cases.maker, cases.within, cases.advice)]
    if cases.score is not None:
        strata.append(_bands(cases.score[possible]))
    return disparity(
        cases.count(made)[possible],
        category[possible],
        strata,
        reference=reference,
        categories=categories,
        cluster=None if cases.cluster is None else cases.cluster[possible],
        size=None if cases.size is None else cases.size[possible],
        confidence_level=1 - level,
    )


def _bands(score: ak.Floats) -> ak.Ints:
    """They narrow as cases grow, so that what differs inside one stays small beside the standard error."""
    bands = max(int(2 * len(score) ** (1 / 3)), 10)
    most = max(bands, 30)
    cuts = np.unique(np.concatenate(ak.gathered(lambda own: np.unique(own)[: most + 1].copy())(score)))
    if len(cuts) > most:
        cuts = np.quantile(score, np.arange(1, bands) / bands)
    # A value that many cases share gets a band of its own.
    return np.searchsorted(cuts, score) + np.searchsorted(cuts, score, "right")
