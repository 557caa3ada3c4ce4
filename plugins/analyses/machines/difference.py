"""The machine less the makers, as a share of events or non-events, with makers and cases both random."""

from dataclasses import dataclass
from operator import getitem
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

import auditkit as ak
from auditkit.stats import (
    CELL_ALLOWANCE,
    ClusterSums,
    Estimate,
    Matching,
    Runs,
    cluster_variance,
    effective_clusters,
)

_LEAST_TAIL = 1e-30
_KINK_LOSS = 0.7
"""Where the machine's curve has a corner, as a yes-or-no score's has, matching costs it this many times the
expected `concavity`: E|Z| / E(2 - |Z|)+ is 0.65 for a normal Z. A smooth curve loses less."""


@dataclass(frozen=True)
class FilledShare:
    """A share with every unknown outcome filled one way, and the parts of its variance."""

    value: float
    makers: float
    """The jackknife variance over makers."""
    shared: float
    """What that misses, since makers share cases."""
    cases: float
    """The variance if these were the only makers."""
    maker_dof: float
    case_dof: float

    def half_width(self, tail: float) -> float:
        """Each part has its own t (Banerjee 1961). Pooled degrees of freedom are too bold for few makers."""
        by_maker, by_case = stdtrit([self.maker_dof, self.case_dof], tail) ** 2
        return float(np.sqrt(max(by_maker * self.makers + by_case * self.shared, by_case * self.cases)))

    def tail(self, distance: float) -> float:
        """The one-sided p-value of a value that lies this far beyond the hypothesis."""
        from scipy.optimize import brentq

        if not np.isfinite(distance + self.cases):
            return np.nan

        def excess(log_tail: float) -> float:
            return self.half_width(np.exp(log_tail)) - distance

        low, high = np.log([_LEAST_TAIL, 0.5])
        if excess(high) >= 0:
            return 0.5
        return _LEAST_TAIL if excess(low) <= 0 else float(np.exp(brentq(excess, low, high)))


@dataclass(frozen=True)
class PairedDifference:
    """Σ lead over the cases of one outcome, as a share of those cases."""

    least: FilledShare
    most: FilledShare
    allowance: float = 0
    """The share by which the comparison may favour the makers. It raises the upper limit."""

    @classmethod
    def of(
        cls,
        lead: ak.Floats,
        outcome: ak.Ints,
        maker: ak.Ints,
        cluster: ak.Ints | None,
        *,
        among: int = 1,
        cut_rates: tuple[ak.Floats, ak.Floats] | None = None,
        allowance: float = 0,
    ) -> Self:
        """`lead` is the machine's flag less the maker's, and `among` the outcome whose cases count.

        Where the machine's cut was estimated, `cut_rates` are the event rates on its two sides; the one
        that gives the larger variance is used. `allowance` is in cases.
        """
        known, unknown = outcome == among, outcome == ak.UNKNOWN
        if not known.any():
            missing = FilledShare(*[np.nan] * 6)
            return cls(missing, missing)
        fills = [_extreme(side * lead, known, unknown) for side in (1, -1)] if unknown.any() else [known]
        bounds = [_filled_share(lead, counted, maker, cluster, cut_rates) for counted in fills]
        return cls(bounds[0], bounds[-1], allowance / fills[-1].sum())

    def estimate(self, comparisons: int = 1) -> Estimate:
        """With an interval that holds at 95% for this many at once."""
        least, most, tail = self.least, self.most, 0.025 / comparisons
        ends = least.value - least.half_width(tail), most.value + self.allowance + most.half_width(tail)
        return Estimate(*np.array([least.value, most.value, *ends])[:, None]).clip(-1, 1)

    def pvalue(self) -> float:
        """Two-sided, and under 0.05 just when the interval leaves out 0."""
        return 2 * min(self.least.tail(self.least.value), self.most.tail(-self.most.value - self.allowance))

    def noninferiority_pvalue(self, margin: float) -> float:
        """One-sided, that the difference is above -margin. It is never given as more than a half."""
        return self.least.tail(self.least.value + margin)


def paired_differences(
    lead: ak.Floats, outcome: ak.Ints, maker: ak.Ints, cluster: ak.Ints | None
) -> list[PairedDifference]:
    """The machine's sensitivity and specificity less the makers'. `lead` is its flag less theirs."""
    events = np.flatnonzero(outcome != 0)
    unit = None if cluster is None else cluster[events]
    sensitivity = PairedDifference.of(lead[events], outcome[events], maker[events], unit)
    return [sensitivity, PairedDifference.of(-lead, outcome, maker, cluster, among=0)]


def matched_gain(
    matching: Matching, outcome: ak.Ints, maker: ak.Ints, cluster: ak.Ints | None
) -> PairedDifference:
    """The machine's extra events at each maker's own workload, as a share of all events."""
    entering = ak.kept(_entering(matching, outcome, maker, cluster))
    lead, outcome, maker, unit, above, below = (ak.casewise(getitem)(entering, n) for n in range(6))
    # The machine may lose events by being held to an exact number of flags in each cell.
    cells, concavity = ak.summed(lambda own: (np.count_nonzero(own.differing), own.concavity.sum()))(matching)
    allowance = max(CELL_ALLOWANCE * cells, _KINK_LOSS * float(concavity))
    return PairedDifference.of(
        lead, outcome, maker, None if cluster is None else unit, cut_rates=(above, below), allowance=allowance
    )


@ak.casewise
def _entering(
    matching: Matching, outcome: ak.Ints, maker: ak.Ints, cluster: ak.Ints | None
) -> tuple[Any, ...]:
    """Most cases are non-events on which the two agree, and those add nothing."""
    agreed = outcome != 0
    agreed[matching.rows] = False
    rows = np.concatenate([matching.rows, np.flatnonzero(agreed)])
    lead, cell = np.pad(matching.lead, (0, len(rows) - len(matching.rows))), matching.cell[rows]
    cut_rates = [np.nan_to_num(rate, nan=0.5)[cell] for rate in (matching.rate_above, matching.rate_below)]
    return lead, outcome[rows], maker[rows], None if cluster is None else cluster[rows], *cut_rates


def _extreme(lead: ak.Floats, known: ak.Bools, unknown: ak.Bools) -> ak.Bools:
    """The cases to count so that their mean lead is least: an unknown one counts if it is below that."""
    counted, least = known, lead[known].mean()
    while (mean := lead[wider := known | unknown & (lead < least)].mean()) < least:
        counted, least = wider, mean
    return counted


def maker_jackknife(weight: ak.Floats, residual: ak.Floats) -> tuple[float, float]:
    """The variance of a share and its degrees of freedom, from each maker's part in it and in its error."""
    if (makers := np.count_nonzero(weight)) < 2:
        return 0, 1
    # Where makers truly differ, the variance rests on the few largest caseloads: on the squared weights.
    dof = min(effective_clusters(weight) - 1, 2 * effective_clusters(weight**2))
    return (makers - 1) / makers * float(np.sum((residual / (1 - weight)) ** 2)), max(float(dof), 1)


def _filled_share(
    lead: ak.Floats,
    counted: ak.Bools,
    maker: ak.Ints,
    cluster: ak.Ints | None,
    cut_rates: tuple[ak.Floats, ak.Floats] | None,
) -> FilledShare:
    sizes, gains = _by_maker(maker, int(maker.max()) + 1, counted, lead)
    total, present = int(sizes.sum()), np.flatnonzero(sizes > 0)
    value, weight = round(float(gains.sum()), 9) / total, sizes[present] / total
    makers, spread = len(present), float(1 - weight @ weight)
    between, maker_dof = maker_jackknife(weight, gains[present] / total - value * weight)
    residual = counted * (lead - value)
    terms = [residual] if cut_rates is None else [residual - rate * lead for rate in cut_rates]
    if cluster is None:
        clusters, shared, cases = float(total), 0.0, max(float(each @ each) for each in terms)
    else:
        everyone = np.zeros_like(maker)
        clusters = total**2 / float(cluster_variance(counted, everyone, 1, cluster)[0])
        whole, own = (_squares(by, cluster, terms[0], terms[-1]) for by in (everyone, maker))
        shared, cases = max(0.0, *(whole - own)), max(*whole, *own)
    few = max(clusters, 2) / max(clusters - 1, 1)
    return FilledShare(
        value,
        makers=between,
        shared=few * shared / spread / total**2 if makers > 1 else 0.0,
        # One more cluster each way, so that a few disagreements never look certain.
        cases=few * cases / total**2 + 2 / clusters**2 if clusters > 1 else np.inf,
        maker_dof=maker_dof,
        case_dof=max(clusters - 1, 1),
    )


@ak.summed
def _by_maker(maker: ak.Ints, makers: int, counted: ak.Bools, lead: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
    """Each maker's counted cases, and the sum of their leads."""
    total = Runs(maker, makers).total
    return total(counted), total(counted * lead)


def _squares(by: ak.Ints, cluster: ak.Ints, *terms: ak.Floats) -> ak.Floats:
    """For each of two sets of terms, the sum of its clusters' squared totals inside each level of `by`."""
    sums = ClusterSums.of(by, int(by.max()) + 1, cluster, *terms)
    return np.array([sums.xx.sum(), sums.yy.sum()])
