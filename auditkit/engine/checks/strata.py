"""Strata of like cases, inside which the checks compare."""

from functools import reduce

import numpy as np

from ...model.arrays import Floats, Ints, ratio
from ...model.partitions import kept
from ...stats.cluster_sums import cluster_variance

_BANDS = (0.3, 0.55, 0.7, 0.82, 0.92)
"""Quantiles of the score. They are closer at the top, where flags and events are."""


def score_bands(score: Floats) -> Ints:
    """Codes that rise with the score."""
    cuts = np.unique(np.quantile(score[:: 1 + len(score) // 100_000], _BANDS))
    return cuts_below(score, cuts)


def cuts_below(values: Floats | Ints, cuts: Floats | Ints) -> Ints:
    """How many of a few cuts each value is above. It is several times quicker than a search."""
    counts: Ints = reduce(np.add, ((values > cut).view(np.int8) for cut in cuts))
    return kept(counts)


def design_effect(residual: Floats, level: Ints, cluster: Ints) -> float:
    """How many times the clusters inside each level raise the variance of a sum of residuals; at least 1."""
    squares = cluster_variance(residual, level, int(level.max()) + 1, cluster).sum()
    return float(np.fmax(ratio(squares, residual @ residual), 1))
