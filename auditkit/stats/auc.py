"""The uncertainty of an AUC."""

import numpy as np

from ..model.arrays import Floats, Ints
from ..model.curve import RocCurve
from ..model.partitions import summed
from .cluster_sums import ClusterSums
from .intervals import cluster_widening


def auc_standard_error(
    score: Floats, outcome: Ints, *, cluster: Ints | None = None, curve: RocCurve | None = None
) -> float:
    """DeLong's standard error of an AUC, summed by cluster as Obuchowski does.

    Its square is the sum of the squared `auc_influence`.

    Parameters
    ----------
    cluster
        With clusters it is widened for how few they are, so that ±1.96 of it is a 95% interval, and is never
        below the unclustered one. It is NaN when one cluster holds all the positives or all the negatives.
    curve
        These cases' own, if it is already at hand.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.
    Obuchowski (1997), Biometrics 53, 567-578.

    Examples
    --------
    >>> round(auc_standard_error(np.arange(6.0), np.array([0, 0, 1, 0, 1, 1])), 3)
    0.128
    """
    curve = curve or RocCurve.corners(score, outcome)
    positives, negatives = int(np.count_nonzero(outcome == 1)), int(np.count_nonzero(outcome == 0))
    of_negative, of_positive = _centred_placements(curve)
    variance = (
        np.diff(curve.tpr) @ of_positive**2 / positives + np.diff(curve.fpr) @ of_negative**2 / negatives
    )
    if cluster is None:
        return float(np.sqrt(variance))
    sizes, terms = _by_cluster(score, outcome, cluster, curve, positives, negatives)
    widening = np.max(cluster_widening(np.array([positives, negatives], float), np.r_[sizes.xx, sizes.yy]))
    return float(np.sqrt(np.maximum(variance, terms.xx[0] * widening)))


def auc_influence(score: Floats, outcome: Ints, curve: RocCurve, positives: int, negatives: int) -> Floats:
    """What each case adds to the error of the AUC of a curve through so many positives and negatives.

    A positive's influence is (the share of negatives below it - AUC) / positives, and a negative's is
    (the share of positives above it - AUC) / negatives. Ties count half, and an unknown outcome has none.

    Examples
    --------
    >>> score, outcome = np.arange(4.0), np.array([0, 1, 0, 1])
    >>> auc_influence(score, outcome, ak.RocCurve.corners(score, outcome), 2, 2)
    array([ 0.125, -0.125, -0.125,  0.125])
    """
    of_negative, of_positive = _centred_placements(curve)
    by_outcome = np.column_stack([0 * of_negative, of_negative / negatives, of_positive / positives])
    # One sort is several times quicker than a search of the thresholds for each score.
    order, segment = np.argsort(score), np.empty(len(score), np.intp)
    sizes = np.diff(np.searchsorted(score[order], curve.thresholds[-2::-1]), prepend=0, append=len(score))
    segment[order] = np.repeat(np.arange(len(sizes))[::-1], sizes)
    return np.asarray(by_outcome.ravel()[3 * segment + (outcome + 1)])


def _centred_placements(curve: RocCurve) -> tuple[Floats, Floats]:
    """For each segment, the placement of its negatives and that of its positives, less the AUC."""
    tpr, fpr = curve.tpr, curve.fpr
    return (tpr[:-1] + tpr[1:]) / 2 - curve.auc, (1 - curve.auc) - (fpr[:-1] + fpr[1:]) / 2


@summed
def _by_cluster(
    score: Floats, outcome: Ints, cluster: Ints, curve: RocCurve, positives: int, negatives: int
) -> tuple[ClusterSums, ClusterSums]:
    """The squares of the clusters' positives and negatives, and of their influence."""
    terms, level = auc_influence(score, outcome, curve, positives, negatives), np.zeros(len(score), np.int8)
    sizes = ClusterSums.of(level, 1, cluster, outcome == 1, outcome == 0)
    return sizes, ClusterSums.of(level, 1, cluster, terms, terms)
