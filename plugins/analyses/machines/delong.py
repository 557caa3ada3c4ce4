"""A machine's AUC, and the paired difference between two machines'."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

import auditkit as ak
from auditkit.stats import Estimate, auc_influence, auc_standard_error, effective_clusters, group_sum

FEWEST = 10
"""The events, and the non-events, below which DeLong's normal approximation is not used for a test."""


@dataclass(frozen=True)
class ScoredCases:
    """One machine's scores on some cases. What it works out serves every comparison that it is in."""

    score: ak.Floats
    outcome: ak.Ints
    cluster: ak.Ints | None = None

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The events and the non-events."""
        return int(np.count_nonzero(self.outcome == 1)), int(np.count_nonzero(self.outcome == 0))

    @cached_property
    def curve(self) -> ak.RocCurve:
        return ak.RocCurve.corners(self.score, self.outcome)

    @cached_property
    def influence(self) -> ak.Floats:
        return auc_influence(self.score, self.outcome, self.curve, *self.sizes)

    def auc(self) -> Estimate:
        """Among the known outcomes, of which both kinds occur."""
        error = auc_standard_error(self.score, self.outcome, cluster=self.cluster, curve=self.curve)
        return Estimate.normal(self.curve.auc, error).clip(0, 1)


@dataclass(frozen=True)
class AucDifference:
    """`value` and `se` are of the known outcomes. The interval and p hold whatever the rest were."""

    value: float = np.nan
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    pvalue: float = np.nan


def auc_difference(rival: ScoredCases, own: ScoredCases, comparisons: int = 1) -> AucDifference:
    """The rival's AUC less the other's (DeLong et al. 1988), with an interval for this many at once."""
    if not min(own.sizes):
        return AucDifference()
    value, se, _ = least = most = _paired(rival, own)
    if min(own.sizes) < FEWEST:
        return AucDifference(value, se)
    if sum(own.sizes) < len(own.outcome):
        from scipy.stats import rankdata

        lead: ak.Floats = np.asarray(rankdata(rival.score) - rankdata(own.score))
        least, most = (
            _paired(replace(rival, outcome=filled), replace(own, outcome=filled))
            for filled in (_least_favourable(lead, own.outcome), _least_favourable(-lead, own.outcome))
        )
    ends: list[float] = []
    tails: list[float] = []
    for side, (centre, error, dof) in ((1, least), (-1, most)):
        ends.append(centre + side * float(stdtrit(dof, 0.025 / comparisons)) * error)
        tails.append(float(stdtr(dof, -side * centre / max(error, 1e-12))))
    lower, upper = np.clip(ends, -1, 1)
    return AucDifference(value, se, lower, upper, float(np.minimum(2 * np.array(tails).min(), 1)))


def _paired(rival: ScoredCases, own: ScoredCases) -> tuple[float, float, float]:
    """The difference, its standard error and the degrees of freedom."""
    value, terms = round(rival.curve.auc - own.curve.auc, 14), rival.influence - own.influence
    outcome, cluster = own.outcome, own.cluster
    if cluster is None or np.bincount(cluster).max() == 1:
        squares = group_sum(outcome + 1, terms**2, 3)[[2, 1]]
        return value, float(np.sqrt(squares @ [n / max(n - 1, 1) for n in own.sizes])), np.inf
    clusters = min(float(effective_clusters(group_sum(cluster, outcome == kind))) for kind in (0, 1))
    clustered = np.sum(group_sum(cluster, terms) ** 2)
    variance = clustered * clusters / (clusters - 1) if clusters > 1 else np.nan
    return value, float(np.sqrt(variance)), max(clusters - 1, 1)


def _least_favourable(lead: ak.Floats, outcome: ak.Ints) -> ak.Ints:
    """The unknown outcomes that make the difference least.

    It is the events' sum of `lead`, a difference of ranks, over events times non-events. So for any number
    of further events, the lowest leads are the worst.
    """
    event: ak.Bools = outcome == 1
    unknown = np.flatnonzero(outcome == ak.UNKNOWN)
    unknown = unknown[np.argsort(lead[unknown], kind="stable")]
    events = event.sum() + np.arange(len(unknown) + 1)
    sums = lead[event].sum() + np.concatenate([[0], np.cumsum(lead[unknown])])
    event[unknown[: np.argmin(sums / (events * (len(lead) - events)))]] = True
    return event.astype(np.int8)
