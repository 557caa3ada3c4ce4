"""Intervals for shares."""

import numpy as np
from numpy.typing import ArrayLike

from auditkit import Floats, ratio

Z95 = 1.959963984540054


def wilson(successes: ArrayLike, trials: ArrayLike, z: float | Floats = Z95) -> tuple[Floats, Floats]:
    """Wilson's score interval, (x + z²/2 ± z √(x(n - x)/n + z²/4)) / (n + z²). NaN with no trials."""
    x, n = np.asarray(successes, dtype=float), np.asarray(trials, dtype=float)
    half = z * np.sqrt(np.maximum(ratio(x * (n - x), n), 0) + z**2 / 4)
    lower, upper = (np.clip((x + z**2 / 2 + side * half) / (n + z**2), 0, 1) for side in (-1, 1))
    return lower, upper


def newcombe(
    x1: ArrayLike, n1: ArrayLike, x2: ArrayLike, n2: ArrayLike, z: float = Z95
) -> tuple[Floats, Floats]:
    """Newcombe's hybrid score interval for x1/n1 - x2/n2, built from the two Wilson intervals."""
    p1, p2 = ratio(x1, n1), ratio(x2, n2)
    (low1, high1), (low2, high2) = wilson(x1, n1, z), wilson(x2, n2, z)
    return p1 - p2 - np.hypot(p1 - low1, high2 - p2), p1 - p2 + np.hypot(high1 - p1, p2 - low2)


def effective_size(hit: ArrayLike, level: ArrayLike, levels: int, cluster: ArrayLike | None) -> Floats:
    """For each level, how many independent rows would give the mean of `hit` its cluster-robust variance.

    That is n Σ e² / Σ_clusters (Σ e)², with e the residuals, and never more than n. Where `hit` does not
    vary it is Kish's n² / Σ size². Pass it to `wilson` as the trials.
    """
    value, code = np.asarray(hit, dtype=float), np.asarray(level)
    n = np.bincount(code, minlength=levels).astype(float)
    if cluster is None or not len(code):
        return n
    member = np.asarray(cluster)
    width = int(member.max()) + 1
    pairs, pair = np.unique(code.astype(np.int64) * width + member, return_inverse=True)
    residual = value - ratio(np.bincount(code, value, levels), n)[code]
    robust = np.bincount(pairs // width, np.bincount(pair, residual) ** 2, levels)
    plain = np.bincount(code, residual**2, levels)
    kish = ratio(n**2, np.bincount(pairs // width, np.bincount(pair) ** 2.0, levels))
    return np.asarray(np.fmin(np.where(plain > 0, ratio(n * plain, robust), kish), n))
