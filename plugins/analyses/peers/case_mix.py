"""Each case's log odds of a flag, from what is known of the case and not from who decided it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from operator import getitem
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

import auditkit as ak
from auditkit.stats import Runs, cross_codes, group_sum

_SLOPE, _BEND, _MEAN, _LEVEL, _MAKER = 5.0, 0.5, 1.0, 3.0, 1.0
"""Standard deviations of the normal priors that keep every coefficient finite."""
_MOST_CELLS, _FEWEST_ROWS = 1_200_000, 20_000
"""The slopes of a larger design are fitted on evenly spaced rows."""
_SHORT_STEP = 0.05
"""Per case, in standard errors of its flag."""
_NORMAL_SCORES = np.linspace(-4, 4, 65)


@dataclass(frozen=True)
class _Spline:
    """The terms of one numeric column: a line in it, a broken line in its normal score, and missingness."""

    quantiles: ak.Floats
    scores: ak.Floats
    knots: ak.Floats
    mean: float
    sd: float
    has_missing: bool

    @classmethod
    def of(cls, values: ak.Floats, knots: ak.Floats) -> "_Spline":
        known = values[~np.isnan(values)]
        has_missing, known = len(known) < len(values), known[:: 1 + len(known) // 100_000].astype(float)
        quantiles, tied = np.unique(np.quantile(known, ndtr(_NORMAL_SCORES)), return_inverse=True)
        scores = group_sum(tied, _NORMAL_SCORES) / group_sum(tied)
        knots = knots[(knots > scores[0]) & (knots < scores[-1])] if len(scores) > 2 else knots[:0]
        return cls(quantiles, scores, knots, float(known.mean()), float(known.std()) or 1, has_missing)

    def terms(self, values: ak.Floats) -> Iterator[ak.Floats]:
        filled = np.where(missing := np.isnan(values), np.float64(self.mean), values)
        yield (np.clip(filled, *self.quantiles[[0, -1]]) - self.mean) / self.sd
        if len(self.knots):
            yield (score := np.interp(filled, self.quantiles, self.scores))
            yield from (np.maximum(score - k if k > 0 else k - score, 0) for k in self.knots)
        if self.has_missing:
            yield missing.astype(float)

    @property
    def priors(self) -> list[float]:
        return (
            [_SLOPE] * (1 + bool(len(self.knots))) + [_BEND] * len(self.knots) + [_LEVEL] * self.has_missing
        )


@ak.summed
def varies_inside_makers(values: ak.Floats | ak.Ints, maker: ak.Ints) -> bool:
    """A column that does not is a fact about the makers, and would stand in for who they are."""
    some = np.zeros(maker.max(initial=0) + 1, values.dtype)
    # The first rows nearly always settle it.
    for rows in (slice(1000), slice(None)):
        some[maker[rows]] = values[rows]
        if not np.array_equal(some[maker[rows]], values[rows], equal_nan=True):
            return True
    return False


def share_between_makers(values: ak.Floats, maker: ak.Ints) -> float:
    """Of a column's variance, net of chance."""
    known = ~np.isnan(values)
    values, maker = values[known].astype(float), maker[known]
    n, total = group_sum(maker), len(values) * values.var()
    between = np.nansum(ak.ratio(group_sum(maker, values - values.mean()) ** 2, n))
    return float(1 - ak.ratio((total - between) * len(values), (len(values) - np.count_nonzero(n)) * total))


def overshoots(flag: ak.Bools, log_odds: ak.Floats, maker: ak.Ints) -> bool:
    """Whether the makers' expected log odds of a flag have over twice the variance of their real ones."""
    n = group_sum(maker)
    expected, real = (
        np.cov(logit((group_sum(maker, flags) + 0.5) / (n + 1)), aweights=n, ddof=0)
        for flags in (expit(log_odds), flag)
    )
    return bool(expected > 2 * real)


@dataclass(frozen=True)
class CaseMix:
    log_odds: ak.Floats
    """Of a flag, for each case."""
    variance: ak.Floats
    """For each maker, of their cases' mean log odds. It is large where few colleagues have such cases."""


def fit_case_mix(
    flag: ak.Bools, maker: ak.Ints, numbers: Sequence[ak.Floats], factors: Sequence[ak.Ints]
) -> CaseMix:
    """The log odds of a flag from a logistic regression, with the makers' part left out.

    The regression has an effect for each maker, and each maker's mean of each number (Mundlak 1978), so
    that the slopes come from differences between one maker's cases. The constant is then set so that the
    expected flags add up to the flags. `factors` are codes from 0. Some cases must be flagged, and some not.
    """
    log_odds, n = np.zeros_like(flag, float), np.maximum(group_sum(maker), 1)
    variance: ak.Floats = np.zeros(len(n))
    if numbers:
        knots = np.linspace(-2, 2, 6 if len(numbers) <= 4 else 4 if len(numbers) <= 20 else 0)
        splines = [_Spline.of(values, knots) for values in numbers]
        priors = [prior for spline in splines for prior in spline.priors]
        rows = slice(None, None, 1 + len(flag) // max(_MOST_CELLS // len(priors), _FEWEST_ROWS))
        terms = [[*spline.terms(values[rows])] for spline, values in zip(splines, numbers, strict=True)]
        own = ak.kept(cross_codes(maker[rows], 0).cell)  # Numbered afresh, as a sample lacks many makers.
        means = [ak.ratio(group_sum(own, each[0]), group_sum(own))[own] for each in terms]
        columns = [*(term for each in terms for term in each), *means]
        coded = [codes[rows] for codes in factors]
        slopes, effects, covariance = _fit(flag[rows], 0, own, columns, priors + [_MEAN] * len(means), coded)
        applied = ak.kept(_applied(splines, slopes, numbers, maker, len(n)))
        log_odds, sums = ak.kept(ak.casewise(getitem)(applied, 0)), ak.summed(getitem)(applied, 1)
        profile = sums / n[:, None] - sums.sum(axis=0) / len(flag)
        variance = ((profile @ covariance[: len(priors), : len(priors)]) * profile).sum(axis=1)
    if factors:
        if not numbers or rows.step > 1:
            effects = _fit(flag, log_odds, maker, [], [], factors)[1]
        log_odds += sum(ak.lookup(effect, codes) for effect, codes in zip(effects, factors, strict=True))
    return CaseMix(log_odds + intercept(flag, ak.kept(log_odds)), variance)


@ak.casewise
def _applied(
    splines: Sequence[_Spline], slopes: ak.Floats, numbers: Sequence[ak.Floats], maker: ak.Ints, makers: int
) -> tuple[ak.Floats, ak.Floats]:
    """Each case's log odds, and each maker's sum of each term."""
    log_odds, sums, by_maker = np.zeros(len(maker)), [], Runs(maker, makers)
    terms = (term for spline, values in zip(splines, numbers, strict=True) for term in spline.terms(values))
    for slope, term in zip(slopes, terms, strict=False):
        log_odds += slope * term
        sums.append(by_maker.total(term))
    return log_odds, np.array(sums).T


def intercept(flag: ak.Bools, log_odds: ak.Floats) -> float:
    """What to add to the log odds for the expected flags to equal the flags."""
    from scipy.optimize import brentq

    share = flag.mean()
    low, high = logit(share) - log_odds.max(), logit(share) - log_odds.min()

    def excess(shift: float) -> float:
        # On this scale it is nearly a line, whose root takes few passes over the cases.
        return float(logit(expit(log_odds + shift).mean()) - logit(share))

    return float(brentq(excess, low - 1, high + 1, xtol=1e-10))


def _fit(
    flag: ak.Bools,
    offset: ak.Floats | float,
    maker: ak.Ints,
    columns: list[ak.Floats],
    priors: list[float],
    factors: Sequence[ak.Ints],
) -> tuple[ak.Floats, list[ak.Floats], ak.Floats]:
    """Penalised Newton steps on a design that is part dense, part sparse.

    Gives the slopes, each factor's effects, and the slopes' covariance with the makers profiled out.
    """
    n, coded, width = len(flag), [*factors, maker], len(columns) + 1
    sizes = [int(codes.max()) + 1 for codes in coded]
    design = _design(columns, coded, sizes)
    penalty = np.concatenate([priors, [np.inf], np.repeat([_LEVEL] * len(factors) + [_MAKER], sizes)]) ** -2.0
    beta: ak.Floats = np.zeros(len(penalty))
    step, reached = np.zeros_like(beta), -np.inf
    # The start is the general flag rate, and each maker's own, shrunk towards it.
    share = (flag.sum() + 0.5) / (n + 1)
    own = (group_sum(maker, flag) + 1 / (1 - share)) / (group_sum(maker) + 1 / (share * (1 - share)))
    beta[width - 1], beta[-sizes[-1] :] = logit(share) - np.mean(offset), logit(own) - logit(share)
    hessian = None
    for _ in range(200):
        likelihood, gradient = _likelihood(design, flag, offset, beta + step)
        if (now := likelihood - penalty @ (beta + step) ** 2 / 2) < reached:
            step = step / 2
            continue
        beta, reached = beta + step, now
        # The Hessian is most of the cost. After a short step the old one serves, except for a covariance.
        if columns or hessian is None or step @ hessian.times(step) > _SHORT_STEP**2 * n:
            hessian = _Hessian(*_information(design, coded, sizes, offset, beta), penalty, sizes)
        gradient = gradient - penalty * beta
        step = hessian.solve(gradient)
        # A covariance is from before the last step, so that step must be a shorter one.
        if step @ gradient < (1e-4 if columns else 0.01):
            break
    assert hessian is not None
    slopes, _, *effects = np.split(beta + step, np.cumsum([width - 1, 1, *sizes[:-1]]))
    return slopes, [*effects[:-1]], hessian.covariance


@dataclass(frozen=True)
class _Hessian:
    """The penalised information, in blocks."""

    dense: ak.Floats
    """Among the dense columns, whose last is the constant."""
    crossed: ak.Floats
    """Between the dummies and those."""
    pairs: dict[tuple[int, int], Any]
    """Between the dummies of two factors, sparse."""
    penalty: ak.Floats
    sizes: Sequence[int]
    """Each factor's number of levels. The makers are the last."""

    @cached_property
    def diagonal(self) -> ak.Floats:
        """Of the dummies."""
        return np.asarray(self.crossed[:, -1] + self.penalty[len(self.dense) :])

    @cached_property
    def covariance(self) -> ak.Floats:
        """Of the dense part, with the makers profiled out."""
        makers = slice(-self.sizes[-1], None)
        by_maker = self.crossed[makers] / np.sqrt(self.diagonal[makers, None])
        return np.linalg.inv(self.dense + np.diag(self.penalty[: len(self.dense)]) - by_maker.T @ by_maker)

    def times(self, vector: ak.Floats) -> ak.Floats:
        slopes, effects = np.split(vector, [len(self.dense)])
        first = self.dense @ slopes + effects @ self.crossed + self.penalty[: len(slopes)] * slopes
        second = self.crossed.dot(slopes) + self.diagonal * effects
        given, found = (np.split(each, np.cumsum(self.sizes)[:-1]) for each in (effects, second))
        for (a, b), block in self.pairs.items():
            found[a] += block @ given[b]
            found[b] += given[a] @ block
        return np.concatenate([first, *found])

    def solve(self, gradient: ak.Floats) -> ak.Floats:
        """By conjugate gradients, since a factor may have too many levels for a direct solution."""
        from scipy.sparse.linalg import LinearOperator, cg

        def roughly(vector: ak.Floats) -> ak.Floats:
            slopes, effects = np.split(vector, [len(self.dense)])
            return np.concatenate([self.covariance @ slopes, effects / self.diagonal])

        hessian, inverse = (
            LinearOperator((len(gradient),) * 2, f, dtype=float) for f in (self.times, roughly)
        )
        return np.asarray(cg(hessian, gradient, rtol=1e-3, maxiter=500, M=inverse)[0])


@ak.casewise
def _design(
    columns: list[ak.Floats], coded: Sequence[ak.Ints], sizes: Sequence[int]
) -> tuple[ak.Floats, Any]:
    """The dense part with its constant, and the sparse dummies of each factor's levels."""
    from scipy import sparse

    n = len(coded[0])
    index = sparse.get_index_dtype(maxval=max(n * len(coded), sum(sizes)))
    places = (np.stack(coded, axis=1, dtype=index) + np.cumsum([0, *sizes[:-1]], dtype=index)).ravel()
    ends = len(coded) * np.arange(n + 1, dtype=index)
    dummies = sparse.csr_array((np.ones(len(places)), places, ends), (n, sum(sizes)))
    return np.stack([*columns, np.ones(n)], axis=1), dummies


def _chance(design: tuple[ak.Floats, Any], offset: ak.Floats | float, beta: ak.Floats) -> ak.Floats:
    dense, dummies = design
    return np.asarray(expit(offset + dense.dot(beta[: dense.shape[1]]) + dummies @ beta[dense.shape[1] :]))


@ak.summed
def _likelihood(
    design: tuple[ak.Floats, Any], flag: ak.Bools, offset: ak.Floats | float, beta: ak.Floats
) -> tuple[float, ak.Floats]:
    """The log likelihood and its gradient."""
    (dense, dummies), residual = design, flag - _chance(design, offset, beta)
    return np.log(1 - abs(residual) + 1e-300).sum(), np.r_[residual @ dense, residual @ dummies]


@ak.summed
def _information(
    design: tuple[ak.Floats, Any],
    coded: Sequence[ak.Ints],
    sizes: Sequence[int],
    offset: ak.Floats | float,
    beta: ak.Floats,
) -> tuple[ak.Floats, ak.Floats, dict[tuple[int, int], Any]]:
    """The blocks of a `_Hessian`."""
    from scipy import sparse

    (dense, dummies), p = design, _chance(design, offset, beta)
    weight = p * (1 - p) + 1e-12
    weighted = dense * weight[:, None]
    pairs = {
        (a, b): sparse.csr_array((weight, (coded[b], coded[a])), (sizes[b], sizes[a])).T
        for a, b in combinations(range(len(sizes)), 2)
    }
    return dense.T @ weighted, dummies.T @ weighted, pairs
