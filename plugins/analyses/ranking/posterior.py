"""Shrunken estimates and intervals on ranks, in the normal hierarchical model.

    estimate_j ~ N(θ_j, v_j),   θ_j ~ N(μ, τ²),   flat priors on μ and τ

τ is integrated out on a grid rather than estimated, since with few makers an estimate of 0 would claim that
all of them are known exactly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from auditkit import Floats

from ...statistics.intervals import Z95

NODES = 16
_MOST_COMPARED = 2_000


@dataclass(frozen=True)
class Posterior:
    """One entry a maker, apart from `spread`. Rank 1 is the highest θ."""

    mean: Floats
    lower: Floats
    upper: Floats
    reliability: Floats
    """The weight of the maker's own estimate in `mean`, from 0 to 1."""
    rank: Floats
    rank_lower: Floats
    rank_upper: Floats
    spread: tuple[float, float, float]
    """τ: its median, and the ends of its 95% interval."""


def posterior(estimate: Floats, precision: Floats, slack: Floats | float = 0.0) -> Posterior:
    """`precision` is 1 / v, and 0 for no information. At least three must be positive.

    Ranks depend only on the standing (θ - μ) / τ. A rank is 1 plus the number of others who stand higher,
    so its interval joins, in quadrature, the uncertainty of the maker's own standing with that of the count.
    `slack` is how far unknown outcomes could move each estimate, and widens every interval.
    """
    taus, chances, spread = _spreads(estimate, precision)
    moments = np.zeros((5, len(estimate)))
    for tau, chance in zip(taus, chances, strict=True):
        weight = precision / (1 + tau**2 * precision)
        centre, own = np.average(estimate, weights=weight), tau**2 * weight
        standing = tau * weight * (estimate - centre)
        mean = centre + tau * standing
        variance = tau**2 * (1 - own) + (1 - own) ** 2 / weight.sum()
        moments += chance * np.array([mean, mean**2 + variance, standing, standing**2 + 1 - own, own])
    mean, standing, reliability = moments[0], moments[2], moments[4]
    error, doubt = (np.sqrt(np.maximum(moments[i + 1] - moments[i] ** 2, 1e-18)) for i in (0, 2))
    typical = float(np.average(slack + 0 * precision, weights=precision))
    moved = reliability * slack + (1 - reliability) * typical
    shifted = (reliability * slack + typical) / spread[0]

    places = standing + np.array([[0], [1], [-1]]) * (Z95 * doubt + shifted)
    above, variance = _others_above(places, standing, doubt)
    reach = np.hypot(above[1:] - above[0], Z95 * np.sqrt(variance))
    return Posterior(
        mean=mean,
        lower=mean - Z95 * error - moved,
        upper=mean + Z95 * error + moved,
        reliability=reliability,
        rank=np.clip(np.rint(1 + above[0]), 1, len(mean)),
        rank_lower=np.clip(np.rint(1 + above[0] - reach[0]), 1, len(mean)),
        rank_upper=np.clip(np.rint(1 + above[0] + reach[1]), 1, len(mean)),
        spread=spread,
    )


def _spreads(estimate: Floats, precision: Floats) -> tuple[Floats, Floats, tuple[float, float, float]]:
    """Values of τ with their posterior chances, and its quantiles. The grid closes in on the peak."""
    value, precision = estimate[precision > 0], precision[precision > 0]
    low, high = 0.0, 4 * float(np.ptp(value) + np.median(precision) ** -0.5)
    for _ in range(8):
        edges = np.linspace(low, high, NODES + 1)
        taus = (edges[1:] + edges[:-1]) / 2
        weight = precision / (1 + taus[:, None] ** 2 * precision)
        total = weight.sum(axis=1)
        misfit = (weight * value**2).sum(axis=1) - (weight * value).sum(axis=1) ** 2 / total
        log_chance = (np.log(weight).sum(axis=1) - np.log(total) - misfit) / 2
        likely = np.flatnonzero(log_chance > log_chance.max() - 7)
        if len(likely) >= NODES // 2:
            break
        low, high = edges[max(likely[0] - 1, 0)], edges[min(likely[-1] + 2, NODES)]
    chance = np.exp(log_chance - log_chance.max())
    chance /= chance.sum()
    median, lower, upper = np.interp([0.5, 0.025, 0.975], np.append(0, np.cumsum(chance)), edges)
    return taus, chance, (median, lower, upper)


def _others_above(places: Floats, standing: Floats, doubt: Floats) -> tuple[Floats, Floats]:
    """How many other makers are expected above each place, and that number's variance at the first."""
    some = np.argsort(standing)[:: 1 + len(standing) // _MOST_COMPARED]
    grid = np.quantile(places, np.linspace(0, 1, 400))
    chance = ndtr((standing[some] - grid[:, None]) / doubt[some])
    own = ndtr((standing - places) / doubt)
    above = np.interp(places, grid, chance.mean(axis=1) * len(standing)) - own
    variance = np.interp(places[0], grid, (chance * (1 - chance)).mean(axis=1) * len(standing)) - 0.25
    return np.maximum(above, 0), np.maximum(variance, 0)
