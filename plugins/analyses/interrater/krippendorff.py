"""Krippendorff's alpha for ordered values, in time that is linear in the ratings."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import auditkit as ak
from auditkit.stats import Estimate, cross_codes, effective_clusters, group_sum


class Alpha(NamedTuple):
    estimate: Estimate
    cases: int
    """Those that two or more makers rated."""
    ratings: int
    used: ak.Bools
    """For each row, whether it is of such a case."""


def krippendorff_alpha(
    value: ak.Floats, case: ak.Ints, maker: ak.Ints, cluster: ak.Ints, modality: ak.Ints
) -> Alpha | None:
    """1 - the disagreement inside cases / that between any two ratings. None if it is undefined.

    The ordinal distance is the squared difference of mid-ranks, which for two values is the nominal one.
    Ranks are taken inside each modality, or two scales would pass for agreement. A maker who rated a case
    twice counts once, by their mean. The interval is the delta method's over clusters, on the logarithm of
    1 - alpha, and takes the makers as fixed.

    References
    ----------
    Krippendorff (2004), Content Analysis, 2nd edition, chapter 11.
    """
    pairs = cross_codes(pd.factorize(case)[0], maker)
    size = group_sum(pairs.first)
    shared = size[pairs.first] > 1
    owner, scale = np.empty((2, len(shared)), np.intp)
    owner[pairs.cell], scale[pairs.cell] = pd.factorize(cluster)[0], modality
    value = (group_sum(pairs.cell, value) / group_sum(pairs.cell))[shared]
    among = np.bincount(scale := scale[shared])[scale]
    rank = (pd.Series(value).groupby(scale).rank().to_numpy() - (among + 1) / 2) / among
    if not rank.any():
        return None
    case, owner, n = pairs.first[shared], owner[shared], len(rank)
    inside = (rank - group_sum(case, rank)[case] / size[case]) ** 2 * size[case] / (size[case] - 1)
    total = rank**2 * n / (n - 1)
    share = inside.sum() / total.sum()
    clusters = float(effective_clusters(np.bincount(owner)))
    residual = group_sum(owner, inside - share * total) / total.sum()
    se = np.sqrt(residual @ residual * ak.ratio(clusters, clusters - 1))
    reach = np.exp(np.minimum(stdtrit(max(clusters - 1, 1), 0.975) * ak.ratio(se, share), 50))
    ends = np.array([[share], [share * reach], [share / reach]])
    return Alpha(
        Estimate.point(*np.maximum(1 - ends, -1)), int(np.count_nonzero(size > 1)), n, shared[pairs.cell]
    )
