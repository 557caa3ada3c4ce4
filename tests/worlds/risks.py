"""Simulated features with a known risk, in shapes that suit different models."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from auditkit import Labels, ScoringTask

SHAPES = {
    "linear": lambda x, text, rng: 0.3 * x[:6].sum(axis=0),
    "bends and steps": lambda x, text, rng: (
        0.5 * np.tanh(3 * x[0]) + 0.7 * (abs(x[1]) > 1.2) + 0.4 * np.cos(3 * x[2]) + 0.3 * np.maximum(x[3], 0)
    ),
    "mild interactions": lambda x, text, rng: (
        0.35 * x[:5].sum(axis=0) + 0.25 * x[1] * np.sign(x[2]) + 0.5 * ((x[3] > 1) & (x[7] > 0))
    ),
    "strong interactions": lambda x, text, rng: 0.6 * x[0] * x[5] + np.sign(x[2] * x[4]) / 2 + 0.3 * x[3],
    "text": lambda x, text, rng: (
        0.4 * rng.normal(size=9)[text[0]] + 0.4 * rng.normal(size=500)[text[1]] + 0.4 * x[0]
    ),
    "crossed text": lambda x, text, rng: (
        0.25 * rng.normal(size=(9, 6))[text[0], text[2]] + 0.4 * x[:4].sum(axis=0)
    ),
    "three-way": lambda x, text, rng: 0.3 * x[:5].sum(axis=0) + 0.25 * np.sign(x[0] * x[1] * x[3]),
    "a pocket": lambda x, text, rng: (
        0.3 * x[:5].sum(axis=0) + 2.0 * ((x[5] > 1.5) & (x[7] < -0.5) & (x[0] < 1))
    ),
    "ripples": lambda x, text, rng: 0.3 * x[:5].sum(axis=0) + 0.25 * np.sin(8 * x[5]),
    "sharp": lambda x, text, rng: 0.9 * x[:5].sum(axis=0) + 0.8 * (x[7] > 0.7),
    "steps": lambda x, text, rng: (
        0.8 * (x[0] > 0.8) + 0.6 * (x[3] > 0) + 0.5 * (x[5] < -0.7) + 1.5 * (x[7] > 2.3)
    ),
    "the worst of four": lambda x, text, rng: x[[0, 3, 5, 7]].max(axis=0) + 0.3 * x[1],
    "no signal": lambda x, text, rng: 0 * x[0],
}


def risk_task(shape, train, test, prevalence, *, seed=0, visits=1):
    """A task with seven numbers that are correlated, skewed or missing and three texts; and the test cases'
    true risks. A patient's `visits` share the features and the outcome."""
    rng, n = np.random.default_rng(seed), train // visits + test
    x = 0.9 * rng.standard_normal((8, n)) + 0.44 * rng.standard_normal(n)
    text = rng.integers(9, size=n), rng.zipf(1.2, n) % 500, rng.integers(6, size=n)
    log_odds = SHAPES[shape](x, text, rng)
    risk = expit(log_odds + brentq(lambda c: expit(log_odds[:50_000] + c).mean() - prevalence, -20, 20))
    x[1], x[2], x[4] = np.exp(x[1]), np.where(rng.random(n) < 0.1, np.nan, x[2]), np.round(2 * x[4])
    columns = {f"x{j}": x[j].astype(np.float32) for j in (0, 1, 2, 3, 4, 5, 7)}
    features = pd.DataFrame(columns | {f"text{j}": pd.Categorical(t) for j, t in enumerate(text)})
    patient = np.repeat(np.arange(test, n), visits)
    task = ScoringTask(
        train=features.iloc[patient].reset_index(drop=True),
        outcome=(rng.random(n) < risk).astype(np.int8)[patient],
        test=features[:test],
        given=None,
        seed=seed,
        unit=Labels.of(patient) if visits > 1 else None,
    )
    return task, risk[:test]


def expected_auc(score, risk):
    """The AUC over all the outcomes that these risks could give."""
    level = np.unique(score, return_inverse=True)[1]
    events, others = np.bincount(level, risk), np.bincount(level, 1 - risk)
    return events @ (np.cumsum(others) - others / 2) / events.sum() / others.sum()
