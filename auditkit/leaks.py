"""Finds features that give the outcome away, which would make any maker lose to the machine."""

import numpy as np
import pandas as pd

from .arrays import Floats, Ints
from .cases import UNKNOWN, Labels
from .curve import RocCurve
from .errors import InputError
from .randomness import split

LEAK_AUC = 0.97
"""A feature that reaches this alone, on held-out cases, nearly determines the outcome."""
REPEAT_AGREEMENT = 0.6
"""Rows with identical features whose outcomes correlate this well are taken to be one case, repeated.
Separate cases reach it only where the features have an AUC of about 0.94."""
_FEWEST_PATTERNS = 100
"""Fewer repeated sets of features are kinds of case, and no single cases."""
_FEWEST_OF_EACH = 10
_SAMPLE = 25_000
"""The most cases that are looked at, of those with the event and of those without."""
_FOLDS = 10
_MOST_BINS = 64


def refuse_leaks(
    features: pd.DataFrame, name: str, outcome: Ints, unit: Labels | None, rng: np.random.Generator
) -> None:
    """Raise InputError, naming every feature that alone nearly determines the outcome called `name`."""
    classes = [np.flatnonzero(outcome == value) for value in (0, 1)]
    if min(map(len, classes)) < 2:
        return
    rows = np.sort(np.concatenate([rng.choice(c, min(len(c), _SAMPLE), replace=False) for c in classes]))
    fold = split(len(rows), None if unit is None else unit[rows], [1] * _FOLDS, rng)
    strength = {column: lone_auc(features[column].iloc[rows], outcome[rows], fold) for column in features}
    leaks = sorted(
        (column for column in strength if strength[column] >= LEAK_AUC), key=lambda c: -strength[c]
    )
    if not leaks:
        return
    listed = ", ".join(f"{column!r} (AUC {strength[column]:.3f})" for column in leaks)
    subject = f"The feature {listed} alone" if len(leaks) == 1 else f"Each of the features {listed} alone"
    raise InputError(
        f"{subject} nearly determines the outcome {name!r}. A machine that sees what the makers could not "
        "would beat them unfairly. If it was recorded after the decision, leave it out of --features. If it "
        "tells which rows are the same patient or case, name those with --cluster. If it really was known "
        f"before the decision, pass --allow-feature {leaks[0]}."
    )


def refuse_repeats(features: pd.DataFrame, name: str, outcome: Ints, rng: np.random.Generator) -> None:
    """Raise InputError if the rows, which were said to be independent, look like copies of fewer cases.

    The measure is the correlation of two rows' outcomes, 1 - mean(k (n - k) / (n (n - 1))) / (p (1 - p)),
    over the sets of features with n > 1 rows and k events. Each set counts once, since the common ones mix
    many cases and the rare ones are what a model learns by heart.
    """
    if features.empty:
        return
    known = outcome != UNKNOWN
    pattern = pd.factorize(pd.util.hash_pandas_object(features, index=False).to_numpy()[known])[0]
    sizes = np.bincount(pattern)
    n, k = sizes[sizes > 1], np.bincount(pattern, outcome[known])[sizes > 1]
    if len(n) < _FEWEST_PATTERNS or min((k / n).sum(), (1 - k / n).sum()) < _FEWEST_OF_EACH:
        return
    rate = (k / n).mean()
    agreement = 1 - (k / n * (n - k) / (n - 1)).mean() / (rate * (1 - rate))
    if agreement >= REPEAT_AGREEMENT:
        raise InputError(
            f"The {len(pattern):,} rows have only {len(sizes):,} different sets of features, and rows that "
            f"share one mostly share {name!r} (correlation {agreement:.2f}). If several makers saw the same "
            "case, a model would be tested on cases that it had learnt, and beat them unfairly. Name the "
            "case's id with --case, or the patient's with --cluster. If every row is a separate case, "
            "--case says that too."
        )


def lone_auc(feature: pd.Series, outcome: Ints, fold: Ints) -> float:
    """The held-out AUC of the event rate in each value of the feature, or in each range of a number.

    A gap is a value of its own. A value that no other fold has tells nothing, so an id scores 0.5.
    """
    if isinstance(feature.dtype, pd.CategoricalDtype):
        return _held_out_auc(pd.factorize(feature.cat.codes)[0], outcome, fold)
    values, code = np.unique(feature.to_numpy(float), return_inverse=True)
    # Each class carries half the mass, so that a rare event gets as many ranges as the rest.
    sizes = np.bincount(outcome)
    mass = np.bincount(code, 0.5 / sizes[outcome])
    bins = 2 * int(np.clip(sizes.min() // 10, 1, _MOST_BINS // 2))
    ranges = np.where(np.isnan(values), bins, ((np.cumsum(mass) - mass / 2) * bins).astype(np.intp))
    # Numbers that mostly repeat may be codes, whose order means nothing.
    views = [ranges[code], code] if len(values) <= 0.75 * len(code) else [ranges[code]]
    return max(_held_out_auc(view, outcome, fold) for view in views)


def _held_out_auc(level: Ints, outcome: Ints, fold: Ints) -> float:
    cell = level * _FOLDS + fold

    def elsewhere(weights: Ints | None) -> Floats:
        return np.asarray(np.bincount(level, weights)[level] - np.bincount(cell, weights)[cell], dtype=float)

    return RocCurve.from_scores((elsewhere(outcome) + outcome.mean()) / (elsewhere(None) + 1), outcome).auc
