"""Turns a task's features into numbers, learning only from its training cases."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from scipy.special import logit

import auditkit as ak

FEW_LEVELS = 32
"""Text with more distinct values than this is replaced by each value's event rate."""
_PRIOR_CASES = 20
"""A value's event rate is shrunk as if it had this many more cases, at the overall rate."""
_INNER_FOLDS = 5
_LARGEST = 1e30
"""Forests work in single precision, which ends at 3e38."""

Encoded = tuple[str, ak.Floats, ak.Floats]


def encode(task: ak.ScoringTask, *, for_trees: bool) -> tuple[ak.Floats, ak.Floats, list[str]]:
    """The training and test matrices, and their columns' names. A column constant in training is left out.

    For trees a missing number stays NaN, and text becomes one column, ordered by event rate. Otherwise a
    missing number becomes the median and an indicator, and text one indicator for each value.
    """
    fold = ak.split(len(task.train), task.unit, [1] * _INNER_FOLDS, np.random.default_rng([task.seed, 1]))
    columns = [
        column
        for name in task.train
        for column in (
            _text(str(name), task, fold, for_trees)
            if isinstance(task.train[name].dtype, pd.CategoricalDtype)
            else _number(str(name), task, for_trees)
        )
        if _varies(column[1])
    ] or [("constant", np.zeros(len(task.train)), np.zeros(len(task.test)))]
    names, train, test = zip(*columns, strict=True)
    # Text gives ranks and quarters, which lose nothing in the precision that the numbers came in.
    dtype = np.result_type(np.float32 if for_trees else float, *task.train.select_dtypes("number").dtypes)
    return _stack(train, dtype), _stack(test, dtype), list(names)


def _number(name: str, task: ak.ScoringTask, for_trees: bool) -> Iterator[Encoded]:
    train, test = task.train[name].to_numpy(), task.test[name].to_numpy()
    missing, test_missing = np.isnan(train), np.isnan(test)
    if for_trees or not (missing.any() or test_missing.any()):
        yield name, train, test
    elif not missing.all():
        median = np.median(train[~missing])
        yield name, np.where(missing, median, train), np.where(test_missing, median, test)
        yield f"{name} is missing", missing.astype(np.float32), test_missing.astype(np.float32)


def _text(name: str, task: ak.ScoringTask, fold: ak.Ints, for_trees: bool) -> Iterator[Encoded]:
    train, test = (frame[name].cat.codes.to_numpy(np.intp) + 1 for frame in (task.train, task.test))
    categories, cell = task.train[name].cat.categories, train * _INNER_FOLDS + fold
    cases, events = (
        np.bincount(rows, minlength=(len(categories) + 1) * _INNER_FOLDS).reshape(-1, _INNER_FOLDS)
        for rows in (cell, cell.compress(task.outcome))
    )
    rate = events.sum() / cases.sum()

    def log_odds(events: ak.Ints, cases: ak.Ints) -> ak.Floats:
        return np.asarray(logit((events + _PRIOR_CASES * rate) / (cases + _PRIOR_CASES)))

    overall, levels = log_odds(events.sum(axis=1), cases.sum(axis=1)), np.flatnonzero(cases.any(axis=1))
    if len(levels) > FEW_LEVELS:
        # A rate that held the case's own outcome would teach the model to trust a rare value or an id.
        others = log_odds(*(each.sum(axis=1, keepdims=True) - each for each in (events, cases))).ravel()
        # Left exact, a rate would tell a tree its value and fold, and so the outcomes that it leaves out.
        yield name, (np.round(others * 4) / 4)[cell], (np.round(overall * 4) / 4)[test]
    elif for_trees:
        # Ranks, since two values with equal rates may still differ beside another feature.
        rank = np.argsort(np.argsort(overall, kind="stable")).astype(float)
        yield name, rank[train], rank[test]
    else:
        for level in levels:
            heading = f"{name} = {categories[int(level) - 1]}" if level else f"{name} is missing"
            yield heading, (train == level).astype(np.float32), (test == level).astype(np.float32)


def _varies(values: ak.Floats) -> bool:
    return not (np.isnan(values).all() if np.isnan(values[0]) else (values == values[0]).all())


def _stack(columns: tuple[ak.Floats, ...], dtype: DTypeLike) -> ak.Floats:
    matrix = np.array(columns, dtype=dtype).T
    return np.clip(matrix, -_LARGEST, _LARGEST, out=matrix)
