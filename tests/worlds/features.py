"""Simulated features: honest ones that are very strong, and leaks that give away part of the events."""

import numpy as np
import pandas as pd
from scipy.special import ndtri


def _latent(y, auc, rng, spread=1.0):
    """Normal in each class, `spread` times as wide among the events."""
    return rng.normal(size=len(y)) * np.where(y, spread, 1) + y * ndtri(auc) * np.hypot(1, spread)


def _grades(values, levels):
    return np.digitize(values, np.linspace(0, np.quantile(values, 0.995), levels + 1)[1:-1]).astype(float)


STRONG = {
    "a measurement": _latent,
    "wider among the events": lambda y, auc, rng: np.exp(_latent(y, auc, rng, 2)),
    "blank for a fifth": lambda y, auc, rng: np.where(rng.random(len(y)) < 0.2, np.nan, _latent(y, auc, rng)),
    "rounded": lambda y, auc, rng: np.round(10 * _latent(y, auc, rng, 1.5)),
    "five grades": lambda y, auc, rng: _grades(_latent(y, auc, rng, 1.3), 5),
    "ten grades as text": lambda y, auc, rng: pd.Categorical(_grades(_latent(y, auc, rng), 10).astype(str)),
}
"""Each takes the outcomes, the AUC before any coarsening, and a generator."""


def _given_away(y, share, rng, strays=0.0):
    return rng.random(len(y)) < np.where(y, share, strays * y.mean())


LEAKS = {
    "a mark": lambda y, share, rng: 1.0 * _given_away(y, share, rng),
    "a mark with strays": lambda y, share, rng: 1.0 * _given_away(y, share, rng, 0.02),
    "a mark with many strays": lambda y, share, rng: 1.0 * _given_away(y, share, rng, 0.1),
    "a count with strays": lambda y, share, rng: (
        _given_away(y, share, rng, 0.02) * rng.exponential(9, len(y))
    ),
    "a blank in an honest test": lambda y, share, rng: np.where(
        _given_away(y, share, rng), np.nan, _latent(y, 0.75, rng)
    ),
    "a range of an honest test": lambda y, share, rng: _latent(y, 0.75, rng) + 8 * _given_away(y, share, rng),
    "some of fifty codes": lambda y, share, rng: pd.Categorical(
        (
            rng.integers(5, size=len(y)) * 10
            + ~_given_away(y, share, rng, 0.02) * rng.integers(1, 10, len(y))
        ).astype(str)
    ),
    "a range, with strays": lambda y, share, rng: (
        _latent(y, 0.65, rng) + 8 * _given_away(y, share, rng, 0.05)
    ),
    "the last of five grades": lambda y, share, rng: np.where(
        _given_away(y, share, rng), 4, _grades(_latent(y, 0.7, rng), 4)
    ),
}
"""Each takes the outcomes, the share of the events that it gives away, and a generator."""
