"""Adjustment of p-values for many tests."""

from typing import Literal

import numpy as np

from auditkit import Floats

Multiplicity = Literal["bh", "holm", "by", "none"]


def adjust(p: Floats, method: Multiplicity = "bh") -> Floats:
    """Benjamini-Hochberg, Holm or Benjamini-Yekutieli q-values. A NaN is no test, and stays NaN."""
    if method == "none":
        return p
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    tests = len(order)
    rank = np.arange(1, tests + 1)
    if method == "holm":
        ranked = np.maximum.accumulate(p[order] * rank[::-1])
    else:
        dependence = (1 / rank).sum() if method == "by" else 1
        ranked = np.minimum.accumulate((p[order] * tests * dependence / rank)[::-1])[::-1]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum(ranked, 1)
    return q
