"""Finds one patient or case behind several rows from the features alone.

A model that is tested on a patient whom it has learnt would beat any maker.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ...errors import InputError
from ...model.arrays import Floats, Ints
from ...model.cases import UNKNOWN, Cases
from .clusters import ONE_OUTCOME, hash_sample, one_row_each, outcome_correlation

REPEAT_AGREEMENT = 0.6
"""Rows with identical features whose outcomes correlate this well are taken to be one case, repeated."""
_TRAIT_AGREEMENT = 0.8
"""The same for a few features, which were picked by the outcome."""
NEIGHBOUR_Z = 5
_FEWEST_PATTERNS = 100
"""Fewer repeated values are kinds of case, and no single cases."""
_SAMPLE, _POOL, _QUERIES = 25_000, 10_000, 4_000
_FARTHER = slice(5, 31)
"""The neighbours with which the nearest is compared."""
_REMEDY = (
    " If patients return, or several makers saw one case, a model would be tested on what it had learnt, and "
    "beat the makers unfairly. Name the patient's id with --cluster, or a shared case's with --case. If the "
    "rows are independent, pass --cluster none."
)


def refuse_repeats(cases: Cases, features: pd.DataFrame, name: str, outcome: Ints) -> None:
    """Raise InputError if rows with the same features, or some of them, mostly share the outcome."""
    rows = one_row_each(cases, np.flatnonzero(outcome != UNKNOWN))
    if features.empty or not len(rows):
        return
    counted = np.zeros(len(features), bool)
    counted[rows] = True
    for columns, key, least in _keys(features, rows, outcome):
        sample = np.flatnonzero(hash_sample([key], _SAMPLE * len(key) // len(rows)) & counted)
        found, levels = outcome_correlation(np.unique(key[sample], return_inverse=True)[1], outcome[sample])
        if found < least or levels < _FEWEST_PATTERNS:
            continue
        # Strong features make equal rows agree too, but then so do rows that differ by one step.
        if outcome_correlation(_in_order(features[columns].iloc[sample]), outcome[sample])[0] >= least / 4:
            what = "features" if len(columns) == features.shape[1] else " and ".join(map(repr, columns))
            raise InputError(
                f"Rows with the same {what} mostly share {name!r} (correlation {found:.2f}).{_REMEDY}"
            )


def _keys(features: pd.DataFrame, rows: Ints, outcome: Ints) -> Iterator[tuple[list[str], Ints, float]]:
    """Columns that may tell a case, each row's key in them, and the correlation at which they do."""
    yield [*features.columns], pd.util.hash_pandas_object(features, index=False).to_numpy(), REPEAT_AGREEMENT
    for column in features.select_dtypes("number"):
        yield [str(column)], features[column].to_numpy(), REPEAT_AGREEMENT
    traits, key = _traits(features, rows, outcome)[:6], np.zeros(len(features), np.uint64)
    for count, column in enumerate(traits, 1):
        key = key * np.uint64(31) + pd.util.hash_pandas_object(features[column], index=False).to_numpy()
        if count > 1:
            yield traits[:count], key, _TRAIT_AGREEMENT


def _traits(features: pd.DataFrame, rows: Ints, outcome: Ints) -> list[str]:
    """The features by how much they look like a patient's own, as age and height do.

    From one value of those to the next, the event rate jumps by more than chance.
    """
    rows, jumps = rows[:: 1 + len(rows) // 50_000], {}
    for column, values in features.iloc[rows].items():
        level = pd.factorize(values, sort=True, use_na_sentinel=False)[0]
        if 5 <= level.max() < len(rows) / 2:
            n = np.bincount(level)
            rate = np.bincount(level, outcome[rows]) / n
            jumps[str(column)] = np.mean(np.diff(rate) ** 2 / (1 / n[1:] + 1 / n[:-1]))
    return sorted(jumps, key=lambda column: -jumps[column])


def _in_order(features: pd.DataFrame) -> Ints:
    """Codes for the distinct rows, so that adjacent ones mostly differ in the finest number alone."""
    columns = sorted(features, key=lambda c: (features[c].dtype != "category", features[c].nunique()))
    return features.groupby(columns, dropna=False).ngroup().to_numpy()


def refuse_twins(cases: Cases, name: str, outcome: Ints, score: Floats, rng: np.random.Generator) -> None:
    """Raise InputError if the machine's error on a row is repeated on its nearest neighbour alone."""
    if neighbour_contrast(cases, outcome, score, rng) >= NEIGHBOUR_Z:
        raise InputError(
            f"Rows with nearly the same features share {name!r} far more than the features explain.{_REMEDY}"
        )


def neighbour_contrast(cases: Cases, outcome: Ints, score: Floats, rng: np.random.Generator) -> float:
    """The z of a residual's product with its nearest neighbour's, less that with farther neighbours'.

    What a model has failed to learn varies smoothly, so it is shared by both. A patient is not. One with
    dozens of visits fills both and leaves no residual, so z is infinite if only near rows tell the outcome.
    """
    from sklearn.isotonic import IsotonicRegression
    from sklearn.neighbors import NearestNeighbors

    assert cases.features is not None
    rows = rng.permutation(one_row_each(cases, np.flatnonzero(outcome != UNKNOWN)))[: 30 * _POOL]
    if len(rows) < 200:
        return 0
    points = _points(cases.features, rows, rng)
    # A ball keeps near rows together, which a random sample would part.
    kept = np.sort(pd.Series(np.einsum("ij,ij->i", points, points)).nsmallest(_POOL).index)
    points, rows = points[kept], rows[kept]
    residual = outcome[rows] - IsotonicRegression().fit_transform(score[rows], outcome[rows])
    search = NearestNeighbors(n_neighbors=_FARTHER.stop + 1, algorithm="brute").fit(points)
    near = search.kneighbors(points[:_QUERIES], return_distance=False)
    own = np.arange(len(near))[:, None]
    near = np.take_along_axis(near, np.argsort(near == own, axis=1, kind="stable"), axis=1)
    events, agree = outcome[rows], partial(_agreement, outcome[rows[: len(near)]])
    if agree(events[near[:, 0]]) >= ONE_OUTCOME:
        few = NearestNeighbors(n_neighbors=1).fit(points[-_FARTHER.stop :])
        far = few.kneighbors(points[: len(near)], return_distance=False)[:, 0]
        if agree(events[-_FARTHER.stop :][far]) < REPEAT_AGREEMENT:
            return np.inf
    terms = residual[: len(near)] * (residual[near[:, 0]] - residual[near[:, _FARTHER]].mean(axis=1))
    # Two rows that are each other's nearest give one product twice.
    pairs = pd.factorize(np.minimum(own[:, 0], near[:, 0]) * _POOL + np.maximum(own[:, 0], near[:, 0]))[0]
    sums = np.bincount(pairs, terms)
    return float(sums.sum() / np.sqrt(sums @ sums)) if sums.any() else 0


def _agreement(own: Ints, other: Ints) -> float:
    """Scott's π, or 0 where either outcome is rare."""
    rate = own.mean()
    enough = min(rate, 1 - rate) * len(own) >= 100
    return float(1 - (own != other).mean() / (2 * rate * (1 - rate))) if enough else 0


def _points(features: pd.DataFrame, rows: Ints, rng: np.random.Generator) -> Floats:
    """Numbers on one scale. Each category is a random point, about as far from the others as numbers are."""
    columns: list[Floats] = []
    for _, column in features.items():
        values = column.iloc[rows]
        if isinstance(values.dtype, pd.CategoricalDtype):
            columns.append(rng.normal(0, 0.5, (len(values.cat.categories) + 1, 4))[values.cat.codes])
        else:
            values = values.astype(float).clip(*values.iloc[:_POOL].quantile([0.005, 0.995]))
            columns.append(((values - values.mean()) / values.std()).fillna(0).to_numpy()[:, None])
    return np.hstack(columns, dtype=np.float32)
