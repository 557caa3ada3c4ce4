"""Adjustment of p-values for many tests."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Floats

Multiplicity = Literal["adaptive", "bh", "holm", "by", "none"]
"""The methods of `adjust_pvalues`."""


def adjust_pvalues(p: ArrayLike, method: Multiplicity = "bh", level: float = 0.05) -> Floats:
    """The q-values of a family of tests: reject those at or below the level.

    Parameters
    ----------
    p
        One p-value a test. A NaN is no test, and stays NaN.
    method
        `bh` (Benjamini-Hochberg) and `by` (Benjamini-Yekutieli) control the false discovery rate, and `holm`
        the chance of any error. `adaptive` multiplies `bh` by Storey's estimate of the share of true nulls,
        taken at `level`, and never goes below p.

    References
    ----------
    Benjamini and Hochberg (1995), JRSS B 57, 289-300; Storey, Taylor and Siegmund (2004), JRSS B 66, 187-205.

    Examples
    --------
    >>> adjust_pvalues([0.01, np.nan, 0.04])
    array([0.02,  nan, 0.04])
    """
    if method not in get_args(Multiplicity):
        raise ValueError(f"method must be one of {', '.join(get_args(Multiplicity))}, and {method!r} is not.")
    q = np.array(p, dtype=float)
    tested = np.flatnonzero(~np.isnan(q))
    given, tests = q[tested], len(tested)
    if method == "holm":
        order = np.argsort(given)
        q[tested[order]] = np.minimum(np.maximum.accumulate(given[order] * np.arange(tests, 0, -1)), 1)
    elif method != "none":
        from scipy.stats import false_discovery_control

        q[tested] = false_discovery_control(given, method="by" if method == "by" else "bh")
    if method == "adaptive" and tests:
        q[tested] = np.maximum(given, q[tested] * _null_share((given > level).sum(), tests, level))
    return q


def critical_pvalue(
    level: float, method: Multiplicity, tests: int, found: float, above: float | None = None
) -> float:
    """The p-value that one of `tests` must reach, when `found` others are rejected.

    `above` of the p-values exceed the level: by default, all the rest.

    Examples
    --------
    >>> round(critical_pvalue(0.05, "bh", tests=100, found=9), 4)
    0.005
    """
    if method == "none":
        return level
    if method == "holm":
        return level / max(tests - found, 1)
    share = min((found + 1) / tests, 1)
    if method == "adaptive":
        above = max(tests - found - 1, 0) if above is None else above
        return level * min(share / _null_share(above, tests, level), 1)
    return level * share / (float((1 / np.arange(1, tests + 1)).sum()) if method == "by" else 1)


def _null_share(above: float, tests: int, level: float) -> float:
    return min(1, (1 + above) / (tests * (1 - level)))
