"""Threshold models of the outcome and of the decision. Every index is a cut point less x'slopes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, ndtr, ndtri

import auditkit as ak

from .bivariate_normal import density, dependence
from .likelihood import WEAK_RIDGE, Derivatives, LikelihoodTerm, MaximumLikelihood, maximise

Link = Literal["probit", "logit"]

_BLOCK = 2**15
_LEAST = 1e-80
_PREDICTING = 1e-8
"""The tolerance of a fit that gives no standard errors."""


def index_matrix(x: ak.Floats, rows: ak.Ints) -> ak.Floats:
    """For theta[cut] - x'slopes at these cases. Each of its rows is contiguous, which products need."""
    return np.vstack([np.ones(len(rows)), -x.T.take(rows, axis=1)])


def _blocks(among: ak.Bools) -> list[ak.Ints]:
    """These cases, so many at a time that what a likelihood computes for them stays in the cache."""
    rows = np.flatnonzero(among)
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]


def link_cdf(index: ak.Floats, link: Link) -> tuple[ak.Floats, ak.Floats]:
    """The link's distribution function and its density."""
    if link == "probit":
        return ndtr(index), density(index)
    return expit(index), expit(index) * expit(-index)


def fit_outcome(
    x: ak.Floats, event: ak.Bools, decision: ak.Ints, levels: int, link: Link = "probit"
) -> MaximumLikelihood:
    """P(no event | d, x) = F(δ_d - x'α) with δ in rising order. Theta is δ and then α."""
    slopes = levels + np.arange(x.shape[1])
    parts = [
        _binary_term(x, event, rows, np.r_[level, slopes], link)
        for level in range(levels)
        for rows in _blocks(decision == level)
    ]
    return maximise(parts, np.r_[np.full(levels, _cut(event)), np.zeros(len(slopes))], ordered=levels)


def out_of_fold(x: ak.Floats, event: ak.Bools, learn: ak.Bools, fold: ak.Ints, wanted: ak.Bools) -> ak.Floats:
    """P(event | x) at the `wanted` rows, by a shrunken probit on the rows to `learn` from in other folds."""
    positions, taught, asked = np.arange(1 + x.shape[1]), np.flatnonzero(learn), np.flatnonzero(wanted)
    theta, ridge = np.where(positions, 0, _cut(event[taught])), np.where(positions, 100, WEAK_RIDGE)
    probability = np.zeros(len(event))
    for held in range(fold.max() + 1):
        part = _binary_term(x, event, taught[fold[taught] != held], positions, "probit")
        # Each fit starts from the last, and ends at the same maximum as from anywhere else.
        theta = maximise([part], theta, ridge=ridge, tolerance=_PREDICTING).theta
        test = asked[fold[asked] == held]
        probability[test] = ndtr(-theta @ index_matrix(x, test))
    return probability


def _binary_term(
    x: ak.Floats, event: ak.Bools, rows: ak.Ints, positions: ak.Ints, link: Link
) -> LikelihoodTerm:
    likelihood = partial(_binary, 1.0 - 2 * event[rows], link)
    return LikelihoodTerm(rows, index_matrix(x, rows), positions[None], likelihood)


def _cut(event: ak.Bools) -> float:
    return float(-ndtri((event.sum() + 0.5) / (len(event) + 1)))


@dataclass(frozen=True)
class DecisionModel:
    """P(D <= d | x) = Φ(cut - x'slopes). A level that the cases never used has probability 0 and no cut."""

    cut_above: ak.Ints
    """For each level of the trial, the cut just above it: -1 below the first, `cuts` past the last."""
    theta: ak.Floats
    """The cuts and then the slopes."""

    @classmethod
    def fit(
        cls, x: ak.Floats, decision: ak.Ints, among: ak.Bools, near: "DecisionModel | None" = None
    ) -> Self:
        """With lightly shrunken slopes. It starts from the model `near`, if that has the same cuts."""
        counts = np.bincount(decision[among], minlength=decision.max() + 1)
        counts[0] += not counts.any()
        cuts = ndtri(np.cumsum(counts[counts > 0])[:-1] / counts.sum())
        model = cls(np.cumsum(counts > 0) - 1, np.r_[cuts, np.zeros(x.shape[1])])
        if not len(cuts):
            return model
        start = near if near and np.array_equal(near.cut_above, model.cut_above) else model
        parts = [term for _, _, term in model.terms(x, decision, among)]
        ridge = np.r_[np.full(len(cuts), WEAK_RIDGE), np.ones(x.shape[1])]
        found = maximise(parts, start.theta, ridge=ridge, tolerance=_PREDICTING)
        return cls(model.cut_above, found.theta)

    @property
    def cuts(self) -> int:
        return int(self.cut_above[-1])

    def probabilities(self, x: ak.Floats) -> ak.Floats:
        """P(D = d | x), as [d, case]."""
        below = ndtr(self.theta[: self.cuts, None] - x @ self.theta[self.cuts :])
        cumulative = [np.zeros(len(x)), *below, np.ones(len(x))]
        return np.array([cumulative[b] - cumulative[a] for a, b in pairwise([0, *self.cut_above + 1])])

    def terms(
        self, x: ak.Floats, decision: ak.Ints, among: ak.Bools, first: int = 0
    ) -> Iterator[tuple[int, list[int], LikelihoodTerm]]:
        """Those cases' likelihood, where this model's parameters stand in theta from `first`.

        With each term come its decision, and the sides of the cuts that enclose that: -1 below, 1 above.
        """
        slopes = list(first + self.cuts + np.arange(x.shape[1]))
        for level, above in enumerate(self.cut_above):
            cuts = {side: cut for side, cut in ((-1, above - 1), (1, above)) if 0 <= cut < self.cuts}
            sides, positions = list(cuts), np.array([[first + cut, *slopes] for cut in cuts.values()], int)
            for rows in _blocks(among & (decision == level)):
                term = LikelihoodTerm(rows, index_matrix(x, rows), positions, partial(_ordered, sides))
                yield level, sides, term


def joint_log_likelihood(
    sign: ak.Floats, rho: float, *indices: ak.Floats, sides: Sequence[int] = (-1, 1)
) -> Derivatives:
    """P(ε1 is within the edges and sign ε2 <= sign threshold), for standard normals with correlation ρ.

    The indices are an edge for each of `sides`, and then the threshold.
    """
    *edges, threshold = indices
    spread = np.sqrt(1 - rho**2)
    within, beyond = _within(sides, edges), ndtr(sign * threshold)
    probability, in_threshold = within * beyond, within * density(threshold)
    first, own, corner = [], [], []
    for edge, side in zip(edges, sides, strict=True):
        excess, excess_in_edge, excess_in_threshold = dependence(edge, threshold, rho)
        signed, height = side * sign, density(edge)
        probability += signed * excess
        in_threshold += side * excess_in_threshold
        first.append(side * height * beyond + signed * excess_in_edge)
        corner.append(signed * height * density((threshold - rho * edge) / spread) / spread)
        own.append(-edge * first[-1] - rho * corner[-1])
    first.append(sign * in_threshold)
    last = -threshold * first[-1] - rho * sum(corner)
    return _logarithm(probability, first, [*_diagonal(own), [*corner, last]])


def _binary(sign: ak.Floats, link: Link, index: ak.Floats) -> Derivatives:
    margin = sign * index
    if link == "logit":
        miss = expit(-margin)
        return log_expit(margin), [sign * miss], [[-miss * (1 - miss)]]
    log_probability = log_ndtr(margin)
    mills = np.exp(-0.5 * margin**2 - log_probability) / np.sqrt(2 * np.pi)
    return log_probability, [sign * mills], [[-mills * (mills + margin)]]


def _ordered(sides: Sequence[int], *edges: ak.Floats) -> Derivatives:
    first = [side * density(edge) for side, edge in zip(sides, edges, strict=True)]
    own = [-edge * slope for edge, slope in zip(edges, first, strict=True)]
    return _logarithm(_within(sides, edges), first, _diagonal(own))


def _within(sides: Sequence[int], edges: Sequence[ak.Floats]) -> ak.Floats:
    if len(edges) < 2:
        return ndtr(sides[0] * edges[0]) if edges else np.ones(1)
    # In the upper tail the mirror image keeps the digits that 1 - 1 would lose.
    low, high = edges
    side = np.copysign(1, -(low + high))
    return np.asarray(side * (ndtr(side * high) - ndtr(side * low)))


def _diagonal(own: Sequence[ak.Floats]) -> list[list[ak.Floats]]:
    """The second derivatives in the edges, none of which moves another's slope."""
    return [[np.zeros(1)] * before + [curvature] for before, curvature in enumerate(own)]


def _logarithm(probability: ak.Floats, first: list[ak.Floats], second: list[list[ak.Floats]]) -> Derivatives:
    probability = np.maximum(probability, _LEAST)
    slopes = [derivative / probability for derivative in first]
    curvatures = [
        [derivative / probability - one * other for derivative, other in zip(row, slopes, strict=False)]
        for row, one in zip(second, slopes, strict=True)
    ]
    return np.log(probability), slopes, curvatures
