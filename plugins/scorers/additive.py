"""An additive logistic model: a broken line in each column, and a table for each pair that interacts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Self

import numpy as np
from scipy.special import chdtrc, expit, logit

import auditkit as ak

from .encoding import FEW_LEVELS

_KNOTS = (0.002, 0.1, 0.35, 0.65, 0.9, 0.998)
"""As quantiles. Each line is flat beyond the outer two, so an outlier has no leverage."""
_KNOT_SAMPLE = 25_000
_PENALTY = 10
"""Enough to keep columns that repeat each other solvable in single precision."""
_PAIR_PVALUE = 1e-5


@dataclass(frozen=True)
class LinearSplines:
    """The terms of the model, each between 0 and 1. The first is the constant."""

    knots: list[ak.Floats]
    has_missing: list[bool]
    cuts: list[ak.Floats]
    """Between a column's cells in a table: at its inner knots, or at each of a few values."""

    @classmethod
    def of(cls, matrix: ak.Floats) -> Self:
        sample = matrix[:: 1 + len(matrix) // _KNOT_SAMPLE].T.astype(np.float32)
        known = [np.sort(column[~np.isnan(column)]) for column in sample]
        knots = [np.unique(np.quantile(v, _KNOTS, method="lower")) if len(v) else v for v in known]
        distinct = map(np.unique, known)
        cuts = [v[:-1] if len(v) <= FEW_LEVELS + 1 else k[1:-1] for v, k in zip(distinct, knots, strict=True)]
        return cls(knots, [0 < len(v) < sample.shape[1] for v in known], cuts)

    def __len__(self) -> int:
        return 1 + sum(len(knots[1:]) for knots in self.knots) + sum(self.has_missing)

    def terms(self, matrix: ak.Floats) -> Iterator[ak.Floats]:
        yield np.ones(len(matrix), np.float32)
        for column, knots, has_missing in zip(matrix.T, self.knots, self.has_missing, strict=True):
            values = column.astype(np.float32)
            if (missing := np.isnan(values)).any() and len(knots):
                values[missing] = knots[len(knots) // 2]
            for low, high in pairwise(knots):
                yield (values.clip(low, high) - low) / (high - low)
            if has_missing:
                yield missing.astype(np.float32)

    def cells(self, matrix: ak.Floats, column: int) -> ak.Ints:
        """Each row's cell of this column, and 0 where it is missing."""
        values = matrix[:, column].astype(np.float32)
        return np.asarray(sum((values > cut for cut in self.cuts[column]), np.int16(1) - np.isnan(values)))


@dataclass(frozen=True)
class AdditiveModel:
    """Its log odds are the sum of `main_effects` and `interactions`."""

    splines: LinearSplines
    coefficients: ak.Floats
    tables: dict[tuple[int, int], ak.Floats]

    @classmethod
    def fit(cls, splines: LinearSplines, matrix: ak.Floats, outcome: ak.Ints, repeats: float = 1) -> Self:
        """`repeats` rows count as one independent case."""
        design = np.fromiter(splines.terms(matrix), (np.float32, len(matrix)), len(splines)).T
        coefficients = _ridge_logit(design, outcome)
        cells = [splines.cells(matrix, column) for column in range(matrix.shape[1])]
        sizes = [len(cuts) + 2 for cuts in splines.cuts]
        tables = dict(_interactions(cells, sizes, outcome, design @ coefficients, repeats))
        return cls(splines, coefficients, tables)

    def main_effects(self, matrix: ak.Floats) -> ak.Floats:
        return np.asarray(sum(map(np.multiply, self.coefficients, self.splines.terms(matrix))), float)

    def interactions(self, matrix: ak.Floats) -> ak.Floats:
        total = np.zeros(len(matrix))
        for pair, table in self.tables.items():
            total += table[tuple(self.splines.cells(matrix, column) for column in pair)]
        return total


def _ridge_logit(design: ak.Floats, outcome: ak.Ints) -> ak.Floats:
    """By L-BFGS, on axes in which the information at the start is the identity, so that few steps are needed.

    scikit-learn's Newton steps take three times as long, and a second copy of the design.
    """
    from scipy.optimize import minimize

    (n, terms), rate, sign = design.shape, outcome.mean(), 2 * outcome.astype(np.float32) - 1
    start, penalty = np.r_[logit(rate), np.zeros(terms - 1)], np.r_[0, np.full(terms - 1, _PENALTY)]
    axes = np.linalg.inv(np.linalg.cholesky((rate * (1 - rate) * (design.T @ design) + np.diag(penalty)) / n))

    def loss(position: ak.Floats) -> tuple[float, ak.Floats]:
        beta = start + position @ axes
        right = expit(sign * (design @ beta.astype(np.float32)))
        value = penalty @ beta**2 / 2 - np.log(right + 1e-37).sum(dtype=float)
        return value / n, axes @ (penalty * beta - (sign * (1 - right)) @ design) / n

    # It stops within a third of a standard error on every axis.
    found = minimize(loss, np.zeros(terms), jac=True, method="L-BFGS-B", options={"gtol": n**-0.5 / 3})
    return np.asarray(start + found.x @ axes, np.float32)


def _interactions(
    cells: list[ak.Ints], sizes: list[int], outcome: ak.Ints, fitted: ak.Floats, repeats: float
) -> Iterator[tuple[tuple[int, int], ak.Floats]]:
    """Each pair of columns whose table of residuals is beyond chance, and a shrunken step for its cells.

    Trees would miss many of these, since no single split gains anything once the main effects are gone.
    """
    stale = True
    for first, second in combinations(range(len(cells)), 2):
        if stale:
            probability = expit(fitted).astype(float)
            residual, weight = outcome - probability, probability * (1 - probability)
        rows, columns = sizes[first], sizes[second]
        cell = (cells[first] * columns + cells[second]).astype(np.intp)
        score, information = (np.bincount(cell, v, rows * columns) / repeats for v in (residual, weight))
        statistic, dof = (score**2 / (information + 1)).sum(), (information / (information + 1)).sum()
        if stale := chdtrc(dof, statistic) < _PAIR_PVALUE:
            effects = score / (information + 1 + information.sum() / (statistic - dof))
            fitted = fitted + effects[cell]
            yield (first, second), effects.reshape(rows, columns)
