"""Checks that cases reach makers as if at random, inside each level and block of time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

import auditkit as ak
from auditkit.stats import adjust_pvalues, cross_codes

MOST_ROWS = 500_000
"""The check reads a random sample of at most this many cases."""
FEWEST_ROWS = 5
RAREST_CATEGORY = 0.02


@dataclass(frozen=True)
class VariableBalance:
    """How evenly one variable is spread over its owners."""

    ratio: float
    """The differences between owners as a multiple of what chance gives. NaN if nothing can be compared."""
    p: float
    z: ak.Floats
    """Each owner's mean against that of their levels, in standard errors."""


@dataclass(frozen=True)
class AssignmentCheck:
    """One entry for each variable that was checked."""

    variables: list[str]
    ratio: ak.Floats
    p: ak.Floats
    """Adjusted for the number of variables, by Holm's method."""
    rows: int
    unusual: ak.Bools
    """For each maker: their cases' scores are clearly unlike those of their colleagues."""

    def fails(self, level: float) -> bool:
        return bool((self.p < level).any())


def balance(value: ak.Floats, owner: ak.Ints, owners: int, level: ak.Ints) -> VariableBalance:
    """Test that independent rows were dealt to owners at random inside each level.

    With the value standardised in its level and S an owner's sum, Q = Σ S²/n has mean μ = Σ Var(S)/n,
    where Var(S) = Σ_levels n(1 - n/N), and a variance of at most 2μ + κ Σ 1/n for an excess kurtosis κ.
    Q is referred to the scaled chi-square with those two moments.
    """
    size = np.bincount(level)
    centred = value - ak.ratio(np.bincount(level, value), size)[level]
    spread = np.sqrt(np.nan_to_num(ak.ratio(np.bincount(level, centred**2), size - 1)))
    varies = (spread > 1e-9)[level]
    owner, level = owner[varies], level[varies]
    standard = centred[varies] / spread[level]
    cell = cross_codes(owner, level).cell
    n, total = np.bincount(owner, minlength=owners), np.bincount(owner, standard, owners)
    variance = np.bincount(owner, 1 - np.bincount(cell)[cell] / size[level], owners)
    kept = (n >= FEWEST_ROWS) & (variance > 0)
    z = ak.ratio(total, np.sqrt(variance * kept))
    if not kept.any():
        return VariableBalance(np.nan, np.nan, z)
    q, mean = (total[kept] ** 2 / n[kept]).sum(), (variance[kept] / n[kept]).sum()
    kurtosis = max(float(np.mean(np.square(standard**2))) - 3, 0)
    scale = 1 + kurtosis * (1 / n[kept]).sum() / (2 * mean)
    return VariableBalance(float(q / mean), float(chdtrc(mean / scale, q / scale)), z)


def check_assignment(
    evidence: ak.Evidence, level: ak.Ints, lenient: ak.Bools, measuring: ak.Bools, rng: np.random.Generator
) -> AssignmentCheck:
    """Compare the makers' cases on the score and on every covariate, feature and protected attribute.

    The score is also compared between the `lenient` makers' cases and the rest, since that difference
    would bias every verdict the same way. Only `measuring` cases, which did not choose them, enter that.
    """
    rows = independent_rows(evidence.cases, rng)
    maker, makers, level = evidence.maker[rows], len(evidence.makers), level[rows]
    rank = pd.Series(evidence.score[rows]).rank(pct=True).to_numpy()
    fair = measuring[rows]
    tests = [
        ("The machine's score", balance(rank, maker, makers, level)),
        (
            "The score, lenient against the rest",
            balance(rank[fair], lenient[rows][fair].astype(np.intp), 2, level[fair]),
        ),
        *((name, balance(value, maker, makers, level)) for name, value in _variables(evidence.cases, rows)),
    ]
    unusual = adjust_pvalues(2 * ndtr(-np.abs(tests[0][1].z)), "holm") <= 0.05
    tests = [(name, test) for name, test in tests if not np.isnan(test.p)]
    return AssignmentCheck(
        variables=[name for name, _ in tests],
        ratio=np.array([test.ratio for _, test in tests]),
        p=adjust_pvalues(np.array([test.p for _, test in tests]), "holm"),
        rows=len(rows),
        unusual=unusual,
    )


def independent_rows(cases: ak.Cases, rng: np.random.Generator) -> ak.Ints:
    """A sample with one row from each cluster, whatever the dependence inside it."""
    rows = rng.choice(len(cases), min(len(cases), MOST_ROWS), replace=False)
    if cases.unit is not None:
        rows = rows[~pd.Series(cases.unit.codes[rows]).duplicated().to_numpy()]
    return np.sort(rows)


def _variables(cases: ak.Cases, rows: ak.Ints) -> Iterator[tuple[str, ak.Floats]]:
    """Each column as numbers: a number winsorised, and a yes or no for each category."""
    columns = {
        str(name): frame[name]
        for frame in (cases.features, cases.covariates)
        if frame is not None
        for name in frame
    }
    for name, labels in cases.protected.items():
        columns[name] = pd.Series(pd.Categorical.from_codes(labels.codes, pd.Index(labels.names)))
    for name, whole in columns.items():
        column = whole.iloc[rows]
        missing = column.isna().to_numpy()
        if missing.mean() >= RAREST_CATEGORY:
            yield f"{name}: missing", missing.astype(float)
        if isinstance(column.dtype, pd.CategoricalDtype):
            shares = column.value_counts(sort=False) / len(rows)
            common = shares.index[shares >= RAREST_CATEGORY]
            # The first of two categories repeats the second.
            for category in common[int((shares > 0).sum() == 2 and len(common) == 2) :]:
                yield f"{name}: {category}", (column == category).to_numpy(float)
        elif not missing.all():
            value = column.to_numpy(float)
            low, middle, high = np.quantile(value[~missing], [RAREST_CATEGORY, 0.5, 1 - RAREST_CATEGORY])
            yield name, np.where(missing, 0, np.clip(value, low, high) - middle) / ((high - low) or 1)
