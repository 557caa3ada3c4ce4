"""The machine's failure rate at every flag rate, on the lenient makers' cases."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import auditkit as ak

MOST_ROWS = 100_000


@dataclass(frozen=True)
class FailureCurves:
    """One entry for each flag rate, which is the same in every level."""

    flag_rate: ak.Floats
    least: ak.Floats
    """With no unknown outcome a failure."""
    most: ak.Floats
    """With every unknown outcome a failure."""
    contraction: ak.Floats
    """NaN below the lenient makers' own flag rate."""


def failure_curves(
    evidence: ak.Evidence, benchmark: ak.Ints, levels: ak.Ints, flag_rate: ak.Floats
) -> FailureCurves:
    """The bounds, and plain contraction (Lakkaraju et al. 2017), with levels weighted as in the whole audit.

    Contraction keeps the lenient makers' flags and lets the machine add more. So it describes the two
    together, and credits the machine with what the makers knew.
    """
    rows = benchmark[:: 1 + len(benchmark) // MOST_ROWS]
    level = levels[rows]
    size = np.bincount(level)[level]
    weight = np.bincount(levels)[level] / size
    weight /= weight.sum()
    score, flag, outcome = evidence.score[rows], evidence.flag[rows], evidence.outcome[rows]

    def failures(candidates: ak.Bools, failed: ak.Bools) -> ak.Floats:
        """Pass the lowest-scored candidates until each level's quota is met, and ties in equal parts."""
        by_level = pd.Series(score).where(candidates).groupby(level)
        first, last = (by_level.rank(method=end).to_numpy()[failed] for end in ("min", "max"))
        passed = ak.ratio(np.outer(1 - flag_rate, size[failed]) - first + 1, last - first + 1)
        return np.asarray((np.clip(passed, 0, 1) * weight[failed]).sum(axis=1))

    everyone, event = np.ones(len(rows), dtype=bool), outcome == 1
    contraction = np.where(flag_rate >= weight[flag].sum(), failures(~flag, event & ~flag), np.nan)
    return FailureCurves(
        flag_rate, failures(everyone, event), failures(everyone, event | (outcome == ak.UNKNOWN)), contraction
    )
