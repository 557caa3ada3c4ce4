"""The mean of readers' AUCs, with readers and cases both random (Obuchowski and Rockette 1995)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

import auditkit as ak
from auditkit.stats import Crossing, Estimate, Placements, group_sum

FEWEST = 2
"""DeLong's variance needs this many cases with the event, and as many without."""
_NORMAL = 1e9


@dataclass(frozen=True)
class ReaderAucs:
    """Each reader's AUC under one modality, or its difference between two. NaN leaves a reader out."""

    auc: ak.Floats
    terms: ak.Floats
    """DeLong's terms, summed in each cell."""
    cells: Crossing
    """The pairs of a reader and a cluster."""

    def __sub__(self, other: "ReaderAucs") -> "ReaderAucs":
        return ReaderAucs(self.auc - other.auc, self.terms - other.terms, self.cells)

    @property
    def readers(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.auc)))

    @property
    def variance(self) -> ak.Floats:
        """DeLong's, for each reader."""
        return group_sum(self.cells.first, self.terms**2, len(self.auc))


@dataclass(frozen=True)
class ReaderMean:
    """A mean over readers, or a difference of two."""

    estimate: float
    se: float
    df: float
    readers: int
    mean_square: float
    """The variance among readers. NaN where two sets of readers are compared."""
    error: float
    """The part of it that the sample of cases explains."""
    covariance: float
    """The mean covariance of two readers."""

    @property
    def p(self) -> float:
        """Two-sided, against 0."""
        return float(2 * stdtr(min(self.df, _NORMAL), -abs(ak.ratio(self.estimate, self.se))))

    @property
    def interval(self) -> Estimate:
        value, half = np.array([self.estimate]), stdtrit(min(self.df, _NORMAL), 0.975) * (self.se or np.nan)
        return Estimate.point(value, value - half, value + half)


def by_modality(found: Placements, modality: ak.Ints, modalities: int, cells: Crossing) -> list[ReaderAucs]:
    """From placements whose groups are reader × `modalities` + modality."""
    auc = np.where(np.minimum(found.positives, found.negatives) >= FEWEST, found.auc, np.nan)
    return [
        ReaderAucs(auc[each::modalities], group_sum(cells.cell, found.terms * (modality == each)), cells)
        for each in range(modalities)
    ]


def reader_mean(aucs: ReaderAucs, less: ReaderAucs | None = None, *, most_df: float = np.inf) -> ReaderMean:
    """se² = MS/r + max(C, 0), on Hillis's (2007) (r - 1) se⁴ / (MS/r)² degrees of freedom.

    C comes from sums over clusters, so no matrix of readers by readers is formed. A difference from `less`
    is paired on the readers who are in both. With fewer than two of those, each side adds an MS/r of its
    own. A side with one reader, such as a machine, has none.
    """
    sides = [(1, aucs)]
    if less is not None:
        paired = aucs - less
        sides = [(1, paired)] if paired.readers > 1 else [(1, aucs), (-1, less)]
    estimate = between = explained = spread = 0.0
    by_cluster = np.zeros(aucs.cells.second.max() + 1)
    for sign, side in sides:
        present, r = ~np.isnan(side.auc), side.readers
        terms = side.terms * present[side.cells.first]
        summed = group_sum(side.cells.second, terms)
        estimate += sign * side.auc[present].mean()
        by_cluster += sign * summed / r
        if r > 1:
            part = side.auc[present].var(ddof=1) / r
            between, spread = between + part, spread + part**2 / (r - 1)
            explained += float(terms @ terms - summed @ summed / r) / (r * (r - 1))
    covariance = float(by_cluster @ by_cluster - explained)
    variance = between + max(covariance, 0)
    df = variance**2 / spread if spread * _NORMAL > variance**2 else np.inf
    readers = sum(side.readers for _, side in sides)
    scale = readers if len(sides) == 1 else np.nan
    return ReaderMean(
        estimate, variance**0.5, min(df, most_df), readers, between * scale, explained * scale, covariance
    )
