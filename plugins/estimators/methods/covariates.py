"""Covariates as a matrix that a model can be fitted to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

import auditkit as ak

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Covariate:
    """What one column of the matrix holds: a number, or whether a column is at one level."""

    column: str
    level: str | None = None

    def __str__(self) -> str:
        return self.column if self.level is None else f"{self.column} is {self.level}"


@dataclass(frozen=True)
class DesignMatrix:
    """Standardised columns, none constant and none a linear function of those before it."""

    x: ak.Floats
    covariates: tuple[Covariate, ...]
    centre: ak.Floats
    scale: ak.Floats
    redundant: tuple[Covariate, ...]
    """Left out, as the others already hold what they say."""


def design(rows: int, covariates: pd.DataFrame | None, categories: Mapping[str, ak.Labels]) -> DesignMatrix:
    """Code the categories, such as protected attributes, and then the covariates.

    A category gives an indicator for each of its 30 commonest levels after the first, and missing is a
    level. A missing number becomes the mean, with an indicator beside it.
    """
    columns: dict[Covariate, ak.Floats] = {}
    for name, labels in categories.items():
        columns |= _indicators(name, labels.codes, list(labels.names))
    for heading, values in () if covariates is None else covariates.items():
        if heading not in categories:
            columns |= _coded(str(heading), values)

    x = np.array(list(columns.values()), dtype=float).reshape(len(columns), rows)
    centre, scale = x.mean(axis=1), np.where(np.ptp(x, axis=1) > 0, x.std(axis=1), np.inf)
    x -= centre[:, None]
    x /= scale[:, None]
    kept = _independent(x @ x.T / rows)
    names = list(columns)
    return DesignMatrix(
        x[kept].T,
        tuple(names[column] for column in kept),
        centre[kept],
        scale[kept],
        tuple(name for column, name in enumerate(names) if column not in kept),
    )


def _coded(name: str, values: pd.Series) -> Iterator[tuple[Covariate, ak.Floats]]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = ["missing", *map(str, values.cat.categories)]
        yield from _indicators(name, values.cat.codes.to_numpy(np.intp) + 1, levels)
        return
    numbers = values.to_numpy(float)
    missing = ~np.isfinite(numbers)
    yield Covariate(name), np.where(missing, numbers[~missing].sum() / max((~missing).sum(), 1), numbers)
    if missing.any():
        yield Covariate(name, "missing"), missing.astype(float)


def _indicators(name: str, codes: ak.Ints, levels: list[str]) -> Iterator[tuple[Covariate, ak.Floats]]:
    counts = np.bincount(codes, minlength=len(levels))
    for code in np.argsort(-counts, kind="stable")[1 : _MOST_LEVELS + 1]:
        if counts[code]:
            yield Covariate(name, levels[code]), (codes == code).astype(float)


def _independent(correlation: ak.Floats) -> list[int]:
    """The columns that keep some variance once the earlier ones are regressed out."""
    left, kept = correlation.copy(), []
    for column in range(len(left)):
        if left[column, column] > 1e-8:
            kept.append(column)
            left -= np.outer(left[column], left[column]) / left[column, column]
    return kept
