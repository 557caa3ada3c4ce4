"""Shrunken estimates from the normal hierarchical model, with intervals that do not depend on it.

    estimate_j ~ N(θ_j, v_j),   θ_j ~ N(μ, τ²),   flat priors on μ and τ

τ is integrated out on a grid rather than estimated, since with few makers an estimate of 0 would claim that
all of them are known exactly.

The model's own intervals hold only on average over makers, and only near a bell curve. They miss just the
exceptional maker, who has most at stake. So each is stretched to hold the maker's own 95% interval too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import Z95, Estimate

NODES = 16
_MOST_COMPARED = 2_000


@dataclass(frozen=True)
class Posterior:
    """One entry a maker. Rank 1 is the highest θ."""

    effect: Estimate
    """The posterior mean of θ. Its interval is infinite for a maker whose own record says nothing."""
    reliability: ak.Floats
    """The weight of the maker's own estimate in that mean, from 0 to 1."""
    rank: Estimate


def posterior(estimate: ak.Floats, precision: ak.Floats, slack: ak.Floats | float = 0.0) -> Posterior:
    """`precision` is 1 / v, and 0 for no information. At least three must be positive.

    `slack` is how far unknown outcomes could move each estimate, and widens every interval. A rank is near
    the posterior's median. Its interval counts only the others who are clearly above or below.
    """
    taus, masses = _tau_grid(estimate, precision)
    moments = np.zeros((5, len(estimate)))
    for tau, mass in zip(taus, masses, strict=True):
        weight = precision / (1 + tau**2 * precision)
        centre, own = np.average(estimate, weights=weight), tau**2 * weight
        standing = tau * weight * (estimate - centre)
        mean = centre + tau * standing
        variance = tau**2 * (1 - own) + (1 - own) ** 2 / weight.sum()
        moments += mass * np.array([mean, mean**2 + variance, standing, standing**2 + 1 - own, own])
    mean, standing, reliability = moments[0], moments[2], moments[4]
    error, sd = (np.sqrt(np.maximum(moments[i + 1] - moments[i] ** 2, 1e-18)) for i in (0, 2))
    typical = float(np.average(slack + 0 * precision, weights=precision))
    moved = reliability * slack + (1 - reliability) * typical
    own_error = np.where(precision > 0, ak.ratio(1, np.sqrt(precision)), np.inf)

    def interval(z: float) -> tuple[ak.Floats, ak.Floats]:
        reach, own_reach = z * error + moved, z * own_error + slack
        return np.minimum(mean - reach, estimate - own_reach), np.maximum(mean + reach, estimate + own_reach)

    # Two like intervals of this width are apart just when a 95% test tells their makers apart.
    lower, upper = interval(Z95 / np.sqrt(2))
    best = 1.0 + len(mean) - np.searchsorted(np.sort(lower), upper, side="right")
    worst = 0.0 + len(mean) - np.searchsorted(np.sort(upper), lower)
    rank = np.clip(np.rint(1 + _others_above(standing, sd)), best, worst)
    return Posterior(Estimate.point(mean, *interval(Z95)), reliability, Estimate.point(rank, best, worst))


def _tau_grid(estimate: ak.Floats, precision: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
    """Values of τ with their posterior probabilities. The grid closes in on the peak."""
    value, precision = estimate[precision > 0], precision[precision > 0]
    low, high = 0.0, 4 * float(np.ptp(value) + np.median(precision) ** -0.5)
    for _ in range(8):
        edges = np.linspace(low, high, NODES + 1)
        taus = (edges[1:] + edges[:-1]) / 2
        weight = precision / (1 + taus[:, None] ** 2 * precision)
        total = weight.sum(axis=1)
        chi_square = weight @ value**2 - (weight @ value) ** 2 / total
        log_mass = (np.log(weight).sum(axis=1) - np.log(total) - chi_square) / 2
        likely = np.flatnonzero(log_mass > log_mass.max() - 7)
        if len(likely) >= NODES // 2:
            break
        low, high = edges[max(likely[0] - 1, 0)], edges[min(likely[-1] + 2, NODES)]
    mass = np.exp(log_mass - log_mass.max())
    return taus, mass / mass.sum()


def _others_above(standing: ak.Floats, sd: ak.Floats) -> ak.Floats:
    """How many other makers are expected above each standing (θ - μ) / τ."""
    some = np.argsort(standing)[:: 1 + len(standing) // _MOST_COMPARED]
    grid = np.quantile(standing, np.linspace(0, 1, 400))
    share = ndtr((standing[some] - grid[:, None]) / sd[some]).mean(axis=1)
    return np.asarray(np.interp(standing, grid, share * len(standing)) - 0.5)
