"""Makers whose effects on the log odds are normal: their spread, and how unusual each record is under it."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import betainc, betaln, digamma, expit, logit, ndtr, ndtri, zeta

import auditkit as ak
from auditkit.stats import Z95

from .binomials import Binomials

LARGEST_SD = 8.0
_GRID = np.linspace(-14, 14, 43)[:, None]
_FOR_LIKELIHOOD, _FOR_TAILS = hermegauss(7), hermegauss(16)


@dataclass(frozen=True)
class Spread:
    """The mean and standard deviation of the makers' effects, with a 95% interval for the latter."""

    centre: float
    sd: float
    lower: float
    upper: float

    @property
    def ends(self) -> ak.Floats:
        return np.array([self.sd, self.lower, self.upper])

    @property
    def median_odds_ratio(self) -> ak.Floats:
        """The estimate and its interval (Larsen et al. 2000)."""
        return np.asarray(np.exp(np.sqrt(2) * ndtri(0.75) * self.ends))


def fit_spread(records: Binomials, *, interval: bool = True) -> Spread:
    """Maximum likelihood, with a profile-likelihood interval.

    The likelihood is restricted (Cox and Reid 1987), since with few makers it would understate the spread.
    """
    from scipy.optimize import brentq, minimize_scalar

    # On this scale the deviance is nearly a parabola, so the searches take few steps.
    scale = 1 / np.sqrt(records.trials.max())
    top = float(np.arcsinh(LARGEST_SD / scale))
    alike = records.alike()
    distinct, tried = records[alike.example], dict[float, tuple[float, float]]()

    def deviance(place: float) -> float:
        if place not in tried:
            near = min(tried, key=lambda other: abs(other - place), default=None)
            start = float(np.median(records.effect)) if near is None else tried[near][1]
            least = min((value for value, _ in tried.values()), default=np.inf)
            tried[place] = _profile(distinct, alike.size, scale * np.sinh(place), start, least)
        return tried[place][0]

    best = float(minimize_scalar(deviance, bounds=(0, top), method="bounded", options={"xatol": 2e-3}).x)
    if best == min(tried):
        best = min(0.0, best, key=deviance)

    def beyond(place: float) -> float:
        return float(np.sqrt(max(deviance(place) - deviance(best), 0)) - Z95)

    def end(edge: float) -> float:
        outside = [place for place in tried if (place - best) * (edge - best) > 0 and beyond(place) > 0]
        far = min(outside, key=lambda place: abs(place - best), default=edge)
        return float(brentq(beyond, best, far, xtol=2e-3)) if interval and beyond(far) > 0 else edge

    sd, lower, upper = (float(scale * np.sinh(place)) for place in (best, end(0.0), end(top)))
    return Spread(tried[best][1], sd, lower, upper)


def _profile(
    records: Binomials, makers: ak.Floats, sd: float, centre: float, least: float
) -> tuple[float, float]:
    """The deviance at this spread, by adaptive Gauss-Hermite quadrature, and the centre that goes with it.

    `makers` share each record. The search starts from `centre`, and is rough where the deviance is far above
    the `least` so far.
    """
    y, n, offset, variance = records.successes, records.trials, records.offset, max(sd, 1e-5) ** 2
    nodes, weights = (each[:, None] for each in _FOR_LIKELIHOOD)
    mode = (records.effect - centre) * variance / (variance + records.variance)
    step, longest = 0.0, 1.0
    for _ in range(50):
        for _ in range(20):
            p = expit(offset + centre + mode)
            information = n * p * (1 - p)
            curvature = information + 1 / variance
            mode = mode + (moved := np.clip((y - n * p - mode / variance) / curvature, -1, 1))
            if (moved**2 * curvature).max() < 0.01:
                break
        effect = mode + nodes / np.sqrt(curvature)
        linear = offset + centre + effect
        inverse_q = 1 + np.exp(linear)
        terms = y * linear - n * np.log(inverse_q) - effect**2 / (2 * variance)
        peak = terms[len(nodes) // 2]
        mass = np.exp(terms - peak) * (weights * np.exp(nodes**2 / 2))
        total = mass.sum(axis=0)
        # Each form of the score is the accurate one where the other is a difference of large numbers.
        by_flags = y - n + n * (mass / inverse_q).sum(axis=0) / total
        by_effect = (mass * effect).sum(axis=0) / total / variance
        score = makers @ np.where(information * variance > 1, by_effect, by_flags)
        precision = makers @ (information / (variance * curvature)) + 1e-9
        # With hardly any flags the precision is understated, and whole steps would swing to and fro for ever.
        longest = abs(step) / 2 if score * step < 0 else longest
        centre += (step := np.clip(score / precision, -longest, longest))
        mode -= step * information / curvature
        likelihood = makers @ (peak + np.log(total / np.sqrt(variance * curvature)))
        deviance = np.log(precision) - 2 * likelihood - score * step
        # The step's gain is allowed for, but not its effect on the precision, which few makers feel.
        if abs(score * step) + 100 * abs(step) < max(0.02, (deviance - least) / 10):
            break
    return float(deviance), float(centre)


def mid_pvalues(
    records: Binomials, spread: Spread, variance: ak.Floats | float = 0
) -> tuple[ak.Floats, ak.Floats]:
    """P(more flags) + P(as many) / 2 for a maker drawn from the spread, and the same for fewer flags.

    `variance` is that of each offset, where it was estimated.
    """
    sd = np.broadcast_to(np.sqrt(spread.sd**2 + variance), len(records.trials))
    alike = records.alike(sd)
    own = records[alike.example]
    high, low = _tails(own.successes, own.trials, own.offset + spread.centre, sd[alike.example])
    return high[alike.cell], low[alike.cell]


def _tails(y: ak.Floats, n: ak.Floats, mean: ak.Floats, sd: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
    """Both mid-p values of Y ~ Binomial(n, expit(T)), where T ~ N(mean, sd²).

    P(Y >= y) is P(logit B <= T) for B ~ Beta(y, n - y + 1). The integral runs over the narrower of the two,
    against which the other's distribution is smooth.
    """
    # The side that is likely the smaller is computed, so that it keeps its digits.
    high = y > n * expit(mean)
    y, mean = np.maximum(np.where(high, y, n - y), 1e-6), np.where(high, mean, -mean)
    a, b = y, np.maximum(n - y, 0) + 1
    width, tail = np.sqrt(zeta(2, a) + zeta(2, b)), np.empty(y.shape)
    wide, narrow = width > sd, width <= sd
    tail[wide] = _over_effects(a[wide], b[wide], mean[wide], sd[wide])
    tail[narrow] = _over_betas(a[narrow], b[narrow], mean[narrow], sd[narrow], width[narrow])
    return np.where(high, tail, 1 - tail), np.where(high, 1 - tail, tail)


def _over_effects(a: ak.Floats, b: ak.Floats, mean: ak.Floats, sd: ak.Floats) -> ak.Floats:
    nodes, weights = _FOR_TAILS
    t = mean + sd * nodes[:, None]
    as_many = np.exp(a * t - (a + b - 1) * np.log(1 + np.exp(t)) - betaln(a, b)) / a
    return np.asarray(weights @ (betainc(a, b, expit(t)) - as_many / 2) / weights.sum())


def _over_betas(a: ak.Floats, b: ak.Floats, mean: ak.Floats, sd: ak.Floats, width: ak.Floats) -> ak.Floats:
    t = digamma(a) - digamma(b) + width * _GRID
    odds = np.exp(t)
    density = np.exp(a * t - (a + b) * np.log(1 + odds) - betaln(a, b))
    # The density for one flag more is this one, tilted by the odds.
    both = density * (1 + odds * ((b - 1) / a)) / 2
    return np.asarray((both * ndtr((mean - t) / sd)).sum(axis=0) / density.sum(axis=0))


def rate_limits(
    trials: ak.Floats, rate: float, sd: float, level: ak.Floats | float
) -> tuple[ak.Floats, ak.Floats]:
    """The flag rates at which the two-sided mid-p is `level`, where the median maker's is `rate`."""
    from scipy.optimize.elementwise import find_root

    def excess(share: ak.Floats, n: ak.Floats, z: ak.Floats) -> ak.Floats:
        """As a normal score, which is nearly a line in the share."""
        high, low = _tails(share * n, n, np.full(n.shape, logit(rate)), np.full(n.shape, sd))
        return np.asarray(np.sign(low - high) * -ndtri(np.maximum(np.minimum(high, low), 1e-300)) - z)

    trials, z = np.broadcast_arrays(trials, ndtri(1 - np.divide(level, 2)))
    z = np.array([-z, z])
    found = find_root(excess, (0.0, 1.0), args=(trials, z), tolerances={"xatol": 1e-6, "xrtol": 1e-3})
    lower, upper = np.where(found.success, found.x, z > 0)
    return lower, upper
