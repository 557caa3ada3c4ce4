"""Empirical ROC curves and DeLong's placements, for many sets of cases at once."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Ints, ratio
from .grouping import group_sum, run_starts, sorted_by


@dataclass(frozen=True)
class Placements:
    """The AUC of each group, and what each case adds to its error.

    Attributes
    ----------
    auc, positives, negatives
        One entry a group.
    influence
        For each case, (its placement - AUC) / the cases of its group with its outcome.
    terms
        `influence` times √(n / (n - 1)). DeLong's covariance of two AUCs is the sum, over the cases or
        clusters that they share, of the products of their terms.
    corner_group, fpr, tpr
        The corners of each group's curve in turn, from the first after (0, 0) to (1, 1).
    """

    auc: Floats
    positives: Floats
    negatives: Floats
    influence: Floats
    terms: Floats
    corner_group: Ints
    fpr: Floats
    tpr: Floats


def placements(score: Floats, outcome: Ints, group: Ints | None = None, groups: int = 1) -> Placements:
    """The AUC of each group of cases, with the terms of DeLong's variance.

    A positive's placement is the share of its group's negatives below it, and a negative's the share of
    positives above it. Ties count half, and an unknown outcome counts for nothing.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

    Examples
    --------
    >>> placements(np.array([1.0, 2, 2, 3]), np.array([0, 0, 1, 1])).auc
    array([0.875])
    """
    group = np.zeros(len(score), np.int8) if group is None else group
    order = sorted_by(group, -score)
    starts = run_starts(group[order], score[order])
    run, owner = np.empty(len(order), np.intp), group[order[starts]]
    run[order] = np.cumsum(starts) - 1

    def climb(kind: int) -> tuple[Floats, Floats, Floats]:
        tied = group_sum(run, outcome == kind)
        total = group_sum(owner, tied, groups)
        reached = np.cumsum(tied) - (np.cumsum(total) - total)[owner]
        return total, ratio(reached, total[owner]), ratio(reached - tied / 2, total[owner])

    (negatives, fpr, negatives_above), (positives, tpr, positives_above) = climb(0), climb(1)
    event = outcome == 1
    placement = np.where(event, 1 - negatives_above[run], positives_above[run])
    auc = ratio(group_sum(group[event], placement[event], groups), positives)
    n = np.where(event, positives[group], negatives[group])
    influence = np.nan_to_num(ratio(placement - auc[group], n)) * (outcome >= 0)
    terms = influence * np.sqrt(n / np.maximum(n - 1, 1))
    return Placements(auc, positives, negatives, influence, terms, owner, fpr, tpr)
