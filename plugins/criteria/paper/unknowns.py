"""Unknown outcomes, filled against a claim: in the makers' rates, and in the machine's curve."""

from typing import Literal

import numpy as np

import auditkit as ak

from .rates import SampleRates

Claim = Literal["machine", "human"]
"""Whom a verdict would favour."""
CLAIMS: tuple[Claim, Claim] = ("machine", "human")


def filled_rates(counts: ak.Counts, claim: Claim) -> SampleRates:
    """Against the machine's claim every unknown decision was right; against the human's, wrong."""
    flagged, passed = counts.unknown_flagged, counts.unknown_passed
    if claim == "machine":
        return SampleRates(counts.tp + flagged, counts.fp, counts.fn, counts.tn + passed)
    return SampleRates(counts.tp, counts.fp + flagged, counts.fn + passed, counts.tn)


def filled_curve(score: ak.Floats, outcome: ak.Ints, claim: Claim) -> ak.RocCurve:
    """The curve on which each threshold is wrong about every unknown outcome, or, for `human`, right.

    With U1 unknown cases flagged and U0 passed, the worst is TPR = TP / (P + U0) and
    FPR = (FP + U1) / (N + U1), and the best TPR = (TP + U1) / (P + U1) and FPR = FP / (N + U0). Whatever
    the unknown outcomes are, each rule's true rates lie between the two.
    """
    kinds = positives, negatives, unknown = [np.sort(score[outcome == kind]) for kind in (1, 0, ak.UNKNOWN)]
    # A run of known negatives is level, so it needs one segment and not one for each score.
    marks = np.union1d(positives, unknown)
    above = np.minimum(np.searchsorted(negatives, marks, side="right"), len(negatives) - 1)
    cuts = np.union1d(marks, negatives[np.append(above, 0)])[::-1]
    edges = np.append(np.inf, cuts)
    passed = [np.searchsorted(scores, edges) for scores in kinds]
    ceilings = np.max(
        [np.where(n > 0, s[n - 1], -np.inf) for s, n in zip(kinds, passed, strict=True)], axis=0
    )
    tp, fp, flagged = (len(scores) - n for scores, n in zip(kinds, passed, strict=True))
    if claim == "machine":
        fpr, tpr = (fp + flagged) / (len(negatives) + flagged), tp / (len(positives) + passed[2])
    else:
        fpr, tpr = fp / (len(negatives) + passed[2]), (tp + flagged) / (len(positives) + flagged)
    return ak.RocCurve(fpr, tpr, cuts, ceilings[:-1])
