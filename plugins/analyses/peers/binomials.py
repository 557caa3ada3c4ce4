"""Each maker's record as one binomial count, which is all that the funnel needs of their cases."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

import auditkit as ak
from auditkit.stats import Cells, Runs, cross_codes, group_sum


@dataclass(frozen=True)
class Binomials:
    """For a maker whose effect on the log odds is u, `successes` ~ Binomial(`trials`, expit(`offset` + u)).

    With like cases and no clusters these are the flags and the caseload. Otherwise they are not whole.
    """

    successes: ak.Floats
    trials: ak.Floats
    offset: ak.Floats
    design_effect: ak.Floats

    def __getitem__(self, rows: ak.Rows) -> "Binomials":
        return Binomials(self.successes[rows], self.trials[rows], self.offset[rows], self.design_effect[rows])

    def alike(self, *more: ak.Floats) -> Cells:
        """The makers who have the same record, and the same in `more`. They share their results."""
        columns = self.successes + 1j * self.trials, self.offset, *more
        return Cells.of(*(pd.factorize(column)[0] for column in columns))

    @property
    def effect(self) -> ak.Floats:
        """The empirical logit of each record, less its offset."""
        return np.log((self.successes + 0.5) / (self.trials - self.successes + 0.5)) - self.offset

    @property
    def variance(self) -> ak.Floats:
        """Of `effect`."""
        return 1 / (self.successes + 0.5) + 1 / (self.trials - self.successes + 0.5)


def binomials(
    flag: ak.Bools, log_odds: ak.Floats, maker: ak.Ints, cluster: ak.Ints | None = None
) -> Binomials:
    """The shifted binomial with the first three cumulants of each maker's flags (Peköz et al. 2009).

    They are matched at the maker's own effect, where the tail is wanted. Every maker must have a case.
    """
    # Under separation, the odds would overflow.
    effect, against = np.zeros(makers := maker.max() + 1), ak.kept(np.exp(np.minimum(-log_odds, 100)))
    flags = sum_by(flag, maker, makers)
    for _ in range(20):
        expected, information, third = _cumulants(p := _chances(against, effect, maker), maker, makers)
        step = np.clip((flags - expected - effect) / (information + 1), -1, 1)
        if np.abs(step).max() < 0.1:
            break
        effect += step
    rate = third / information
    trials = information / (rate * (1 - rate))
    successes = np.clip(flags - expected + trials * rate, 0, trials)
    inflation: ak.Floats = np.ones(makers)
    if cluster is not None:
        variance = p * (1 - p)
        residual = flag - p - variance * ak.lookup((flags - expected) / information, maker)
        inflation = _design_effect(residual, variance, maker, cluster)
    return Binomials(successes / inflation, trials / inflation, logit(rate) - effect, inflation)


@ak.summed
def sum_by(values: ak.Floats | ak.Bools, codes: ak.Ints, size: int) -> ak.Floats:
    """`group_sum`, for codes that come in runs, as makers and their groups do."""
    return Runs(codes, size).total(values)


@ak.casewise
def _chances(against: ak.Floats, effect: ak.Floats, maker: ak.Ints) -> ak.Floats:
    """Of a flag, from the odds against one. It works in place, since it is most of the cost."""
    p = np.exp(-effect).take(maker)
    p *= against
    p += 1
    return np.clip(np.reciprocal(p, out=p), 1e-9, 1 - 1e-9, out=p)


@ak.summed
def _cumulants(p: ak.Floats, maker: ak.Ints, makers: int) -> ak.Floats:
    """For each maker, the sums of p, of its variance, and of their product."""
    total, variance = Runs(maker, makers).total, 1 - p
    variance *= p
    return np.array([total(p), total(variance), total(variance * p)])


@ak.summed
def _squared_by_cluster(maker: ak.Ints, makers: int, cluster: ak.Ints, *values: ak.Floats) -> ak.Floats:
    pairs = cross_codes(maker, cluster)
    return np.array([group_sum(pairs.first, group_sum(pairs.cell, each) ** 2, makers) for each in values])


def _design_effect(residual: ak.Floats, variance: ak.Floats, maker: ak.Ints, cluster: ak.Ints) -> ak.Floats:
    """From each maker's own cluster sizes, and one correlation inside clusters that all makers share.

    A maker's own would be too noisy. Residuals add up to 0 for each maker, which takes a known share from
    their squares. Where nobody has two clusters the correlation cannot be measured, and is taken as 1.
    """
    total = group_sum(maker, variance)
    deviations, variances, residuals = _squared_by_cluster(
        maker, len(total), cluster, np.sqrt(variance), variance, residual
    )
    products, left = deviations - total, 1 - variances / total**2
    left_by_rows = 1 - group_sum(maker, variance**2) / total**2
    alone = group_sum(maker, residual**2) * np.nan_to_num(ak.ratio(left, left_by_rows))
    if (most := left @ products) < 1e-9 * total.sum():
        return np.asarray(np.maximum(1 + products / total, 1))
    correlation = np.clip((residuals - alone).sum() / most, 0, 1)
    return np.asarray(1 + correlation * np.maximum(products, 0) / total)
