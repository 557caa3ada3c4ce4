"""The risk of the event given the score, the decision and who made it.

    log odds = f_d(score) + level[d] + β_d propensity + mix + skill (d - d̄)

f_0 and f_1 are rising curves, one for each decision d. A maker's propensity is how much more readily they
flag than their colleagues at the same score: a flag from someone who seldom flags says more. Their mix and
their skill are shrunk toward 0 as far as the differences between makers look like chance. Since the curves
rise, any cut on the risk is a pair of score thresholds for each maker.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

import auditkit as ak
from auditkit.stats import cross_codes, random_effect_variance, shrink_effects

from .sample import PolicyCases, nearest_knot, score_knots

KNOTS = 40
BENDS = np.array([-1.5, -0.75, 0, 0.75, 1.5])
"""Where the curves may bend, on the normal scale of the score's rank."""
MOST_LEVELS = 20
"""The commonest --within levels get a term of their own, and the rest share one."""
PROPENSITIES = 7


@dataclass(frozen=True)
class Combination:
    """The first axis of each array after `knots` is the decision: not flagged, then flagged."""

    knots: ak.Floats
    curves: ak.Floats
    by_level: ak.Floats
    by_maker: ak.Floats

    def risk(self, sample: PolicyCases) -> ak.Floats:
        """The log odds of the event."""

        def given(decision: int, rows: ak.Rows) -> ak.Floats:
            risk: ak.Floats = np.interp(sample.score[rows], self.knots, self.curves[decision])
            risk += self.by_level[decision][sample.level.codes[rows]]
            risk += self.by_maker[decision][sample.maker.codes[rows]]
            return risk

        risk, flagged = given(0, slice(None)), np.flatnonzero(sample.flag)
        risk[flagged] = given(1, flagged)
        return risk

    def thresholds(self, cut: float, level: ak.Ints, maker: ak.Ints | None = None) -> ak.Floats:
        """The scores from which the risk reaches `cut`: -inf is always, and inf never.

        Without `maker` they are those of a maker with no record.
        """
        needed = cut - self.by_level[:, level] - (0 if maker is None else self.by_maker[:, maker])
        return np.array([np.interp(needed[d], self.curves[d], self.knots, -np.inf, np.inf) for d in (0, 1)])


def fit_combinations(sample: PolicyCases) -> tuple[Combination, Combination]:
    """Fit on known outcomes: the shared terms on binned cases, then each maker's own two.

    The second knows each maker's propensity and mix but no case's flag, so that a cut is one score threshold
    for each maker.
    """
    knots, maker = score_knots(sample, KNOTS), sample.maker.codes
    commonest = np.argsort(-np.bincount(sample.level.codes, minlength=len(sample.level)), kind="stable")
    term_of_level = np.minimum(np.argsort(commonest), MOST_LEVELS)
    stratum = (term_of_level * len(knots))[sample.level.codes] + nearest_knot(knots, sample.score)

    propensity = _propensity(sample, stratum)
    step = max(float(propensity[maker[:: 1 + len(maker) // 10_000]].std()), 1e-9) / 1.5
    propensity = np.clip(propensity / step, -(PROPENSITIES // 2), PROPENSITIES // 2)
    band = np.rint(propensity).astype(np.intp) + PROPENSITIES // 2

    shape = (term_of_level.max() + 1, len(knots), PROPENSITIES, 2)
    unflagged, events_at = 2 * (stratum * PROPENSITIES + band[maker]), np.flatnonzero(sample.outcome == 1)
    # Rows of one cluster repeat much of one another's evidence: on the curves, and on a maker.
    repeats = own_repeats = 1.0
    if sample.cluster is not None:
        repeats = len(sample) / np.count_nonzero(np.bincount(sample.cluster))
        own_repeats = len(sample) / len(cross_codes(maker, sample.cluster).first)

    def terms(flag: ak.Bools) -> tuple[ak.Floats, ak.Floats, ak.Floats]:
        place = unflagged + flag
        n, events = (
            np.bincount(at, minlength=np.prod(shape)).reshape(shape) for at in (place, place[events_at])
        )
        curves, by_term, slope = _shared_terms(n, events, step, repeats)
        by_band = (np.arange(PROPENSITIES)[:, None] - PROPENSITIES // 2) * slope
        shared = (by_term.T[:, None, None] + curves.T[:, None] + by_band).astype(np.float32).ravel()[place]
        own = _own_terms(sample, flag, shared, own_repeats)
        return curves, by_term[:, term_of_level], slope[:, None] * propensity + own

    without = (part[[0, 0]] for part in terms(np.zeros_like(sample.flag)))
    return Combination(knots, *terms(sample.flag)), Combination(knots, *without)


def _propensity(sample: PolicyCases, stratum: ak.Ints) -> ak.Floats:
    """Each maker's shrunken log odds of flagging, against that of everyone at the same score."""
    n = np.bincount(stratum)
    usual = ak.ratio(np.bincount(stratum.compress(sample.flag), minlength=len(n)), n)[stratum]
    total = sample.by_maker.total
    return shrink_effects(total(sample.flag - usual), total(usual * (1 - usual)))


def _shared_terms(
    n: ak.Ints, events: ak.Ints, step: float, repeats: float
) -> tuple[ak.Floats, ak.Floats, ak.Floats]:
    """Ridge logistic regression on the occupied bins. Gives f_d, the levels' terms, and β_d per band."""
    mass = sum(part.sum(axis=(0, 2, 3)) / max(part.sum(), 1) for part in (events, n - events))
    rank = ndtri(np.clip((np.cumsum(mass) - mass / 2) / np.sum(mass), 1e-3, 1 - 1e-3))
    terms = len(n)
    term, knot, band, decision = np.nonzero(n)
    basis = np.column_stack([np.ones(len(rank)), rank, np.maximum(rank[:, None] - BENDS, 0)])
    propensity, sign = (band - PROPENSITIES // 2) * step, decision[:, None] - 0.5
    dummies, bends = np.eye(terms)[term], len(BENDS)
    # Each block of columns, with the precision of its normal prior around 0.
    blocks = [
        (basis[knot], [0.01, 0.01, *[repeats] * bends]),
        (basis[knot] * sign, [0.04, 4 * repeats, *[16 * repeats] * bends]),
        (dummies, [0.5 * repeats] * terms),
        (dummies * sign, [2 * repeats] * terms),
        (np.eye(2)[decision] * propensity[:, None], [4.0, 4.0]),
    ]
    design, prior = np.hstack([columns for columns, _ in blocks]), np.concatenate([p for _, p in blocks])
    trials, hits = n[n > 0], events[n > 0]
    weights = np.zeros(len(prior))
    for _ in range(30):
        risk = expit(design @ weights)
        curvature = (design.T * (trials * risk * (1 - risk))) @ design + np.diag(prior)
        move = np.linalg.solve(curvature, design.T @ (hits - trials * risk) - prior * weights)
        largest = np.abs(design @ move).max()
        weights += move / max(largest / 4, 1)
        if largest < 1e-3:
            break
    # The last digits of a matrix product depend on how many threads share it.
    weights = weights.round(6)
    curve, lift, level, level_lift, slope = np.split(weights, np.cumsum([len(p) for _, p in blocks])[:-1])
    half = np.array([[-0.5], [0.5]])
    # A slight rise everywhere keeps the score's own order, and gives every cut one threshold.
    curves = np.maximum.accumulate((curve + half * lift) @ basis.T, axis=1) + 1e-3 * np.arange(len(rank))
    return curves, level + half * level_lift, slope * step


def _own_terms(sample: PolicyCases, flag: ak.Bools, shared: ak.Floats, repeats: float) -> ak.Floats:
    """mix + skill (d - d̄) for each decision and maker: the posterior mode, by a few Newton steps."""
    makers, cells = len(sample.maker), sample.by_maker.split(flag, 2)

    def total(weight: ak.Floats | ak.Bools) -> ak.Floats:
        return cells.total(weight).reshape(makers, 2).T / repeats

    events, own = total(sample.outcome == 1), np.zeros((2, makers))
    effects, spreads = np.zeros((2, makers)), np.zeros((2, 1))
    for attempt in range(3):
        risk = expit(shared + cells.broadcast(own.T.astype(np.float32).ravel()) if attempt else shared)
        residual, weight = events - total(risk), total(risk * (1 - risk))
        if not attempt:
            centre = np.nan_to_num(ak.ratio(weight[1], weight.sum(axis=0)))
            loading = np.array([np.ones((2, makers)), [-centre, 1 - centre]])
        scores, information = (loading * residual).sum(axis=1), (loading**2 * weight).sum(axis=1)
        if not attempt:
            spreads[:, 0] = list(map(random_effect_variance, scores, information))
        move = np.clip((spreads * scores - effects) / (spreads * information + 1), -1.5, 1.5)
        effects += move
        own = (loading * effects[:, None]).sum(axis=0)
        if np.abs(move).max() < 0.5:
            break
    return own
