"""Categories compared inside makers and --within levels, and where that overturns the raw comparison."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import combinations
from operator import call
from typing import Any

import numpy as np

import auditkit as ak
from auditkit.stats import (
    Disparity,
    Estimate,
    StratifiedCounts,
    StratifiedSample,
    StratifiedSums,
    group_sum,
    mover_difference,
)

from .categories import MergedCases

_MOST_SEARCHED = 6


def strata_phrase(cases: ak.Cases) -> str:
    """Where like is compared with like. Empty if there are no strata."""
    same = ["[maker]"] * (cases.maker is not None) + ["stratum"] * (cases.within is not None)
    return f"among [cases] with the same {' and '.join(same)}" if same else ""


class StratifiedRate:
    """One rate inside strata, for which each pair of categories is compared once.

    `sums` gives a pair's sums, with an entry for each of the `owners`, and `makers` those who saw both.
    """

    def __init__(
        self,
        sums: Callable[[int, int], StratifiedSums],
        makers: Callable[[int, int], ak.Behind],
        owners: int = 1,
    ) -> None:
        self.sums = sums = cache(sums)
        self._compare = cache(lambda first, second: sums(first, second).standardised())
        self._makers, self._owners = cache(makers), owners

    def rates(self, first: int, second: int, confidence_level: float = 0.95) -> tuple[Estimate, Estimate]:
        one, other = self._compare(*sorted((first, second))).rates(confidence_level=confidence_level)
        return (one, other) if first <= second else (other, one)

    def gap(self, first: int, second: int, confidence_level: float = 0.95) -> Estimate:
        if first == second:
            return Estimate(*np.zeros((4, self._owners)))
        return mover_difference(*self.rates(first, second, confidence_level))

    def behind(self, first: int, second: int) -> ak.Behind:
        """Only the makers who saw both categories count, and they may be few."""
        pair = sorted((first, second))
        makers = self._makers(*pair)
        return makers if first == second else makers.support(self._compare(*pair).fewest)


class CategoryStrata:
    """Some cases by one attribute, inside makers and --within levels, overall or for each `owner`."""

    def __init__(
        self, cases: MergedCases, labels: ak.Labels, owner: ak.Ints | None = None, owners: int = 1
    ) -> None:
        strata = [codes for codes in (cases.maker, cases.within) if codes is not None]
        sort = partial(ak.casewise(StratifiedSample.of), cluster=cases.cluster, level=owner, levels=owners)
        self._sample = ak.kept(sort(cases.codes(labels), len(labels), strata))
        self._cases, self._owners = cases, owners
        # With clusters a tally is as long as the cases, so only the rate that is in use keeps its own.
        self._latest: Callable[..., Any] = lru_cache(maxsize=1)(call)

    def rate(self, hits: ak.Floats, trials: ak.Floats, among: ak.Bools | bool = True) -> StratifiedRate:
        """Hits out of trials, in the entries `among` the cases."""
        sample = self._sample
        counts = partial(
            self._latest,
            lambda: ak.kept(ak.casewise(StratifiedSample.tally)(sample, hits * among, trials * among)),
        )

        def sums(first: int, second: int) -> StratifiedSums:
            return ak.summed(StratifiedSample.sums)(sample, counts(), first, second)

        return StratifiedRate(sums, partial(self._makers, counts), self._owners)

    def _makers(self, counts: Callable[[], StratifiedCounts], first: int, second: int) -> ak.Behind:
        if self._cases.maker is None or first == second:
            return ak.Behind.stack([]).all()
        maker = ak.casewise(lambda maker, sample: maker[sample.example])(self._cases.maker, self._sample)
        weights = ak.casewise(StratifiedSample.weights)(self._sample, counts(), first, second)
        return ak.Behind.counts(group_sum(maker, weights))


@dataclass(frozen=True)
class Disagreement:
    """Two categories whose raw gap is not borne out inside strata, or the reverse."""

    first: int
    second: int
    disparity: Disparity
    behind: ak.Behind

    @property
    def size(self) -> float:
        return float(np.nan_to_num(np.abs(self.disparity.raw.value - self.disparity.within.value))[0])

    def finding(
        self, attribute: str, labels: ak.Labels, measure: str, where: str, question: str
    ) -> ak.Finding:
        raw, within = self.disparity.raw, self.disparity.within
        values = {
            "attribute": ak.label([attribute]),
            "first": ak.label([labels.names[self.first]]),
            "second": ak.label([labels.names[self.second]]),
            "raw": ak.points(raw.value),
        }
        sentence = f"By {{attribute}}, the {measure} is higher for {{first}} than for {{second}} by "
        sentence += "{raw:points} overall, "
        if np.isnan(within.value[0]):
            sentence += f"but the two never occur {where}, so that may be the whole reason."
            return ak.Finding(sentence, values, question=question, behind=self.behind)
        sentence = f"The raw and like-for-like gaps disagree. {sentence}but {{within:points}} {where}."
        values["within"] = ak.estimate_column(ak.points, within)
        return ak.Finding(sentence, values, question=question, behind=self.behind)


def disagreements(
    raw: Estimate,
    within: StratifiedRate,
    compared: ak.Ints,
    sizes: ak.Floats,
    behind: ak.Behind,
    level: float,
) -> Iterable[Disagreement]:
    """Among the largest categories and the two extremes. `raw` has intervals at the confidence `level`."""
    compared = compared[~np.isnan(raw.value[compared])]
    if len(compared) < 2:
        return
    largest = compared[np.argsort(-sizes[compared], kind="stable")[:_MOST_SEARCHED]]
    searched = np.union1d(largest, compared[[raw.lower[compared].argmax(), raw.upper[compared].argmin()]])
    for low, high in combinations(searched[np.argsort(raw.value[searched], kind="stable")].tolist(), 2):
        found = Disparity(
            mover_difference(raw[np.array([high])], raw[np.array([low])]), within.gap(high, low, level)
        )
        pair = behind[[high, low]].all()
        if found.disagrees[0]:
            yield Disagreement(high, low, found, pair & within.behind(high, low))
        elif np.isnan(found.within.value[0]) and found.raw.lower[0] > 0:
            yield Disagreement(high, low, found, pair)
