"""Splits the --within levels by time, so that makers are compared with those who sat when they did."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

import auditkit as ak
from auditkit.stats import cross_codes

from .assignment import balance, independent_rows

SIGN = 0.05
"""The p-value that counts as a sign of unlike sittings, or of drift. A false sign only costs power."""
SCORE_BANDS = 10


@dataclass(frozen=True)
class TimeStrata:
    """The sets of cases inside which makers are compared."""

    level: ak.Ints
    """For each case: its --within level, crossed with its block of time."""
    block: str
    """`period`, `year`, `quarter` or `month`. Empty where time is not split."""


def stratify_by_time(evidence: ak.Evidence, rng: np.random.Generator) -> TimeStrata:
    """The longest blocks of time inside which the makers sat alike.

    Periods and years are split whenever the makers sat at unlike times. A year is split further only if the
    cases also drift inside it: under a rota few makers share a month, and perhaps no lenient one.
    """
    cases = evidence.cases
    found = TimeStrata(np.zeros(len(cases), np.int8) if cases.within is None else cases.within.codes, "")
    times = {} if cases.period is None else {"period": cases.period.codes}
    if cases.date is not None:
        month = cases.date.astype("M8[M]").view(np.int64)
        times |= {"year": month // 12, "quarter": month // 3, "month": month}
    if not times:
        return found
    rows = independent_rows(cases, rng)
    for block, time in times.items():
        level, when = found.level[rows], pd.factorize(time[rows])[0]
        if _unlike(evidence.maker[rows], when, level) and (
            block in ("period", "year") or _drifts(evidence, rows, when, level)
        ):
            found = TimeStrata(cross_codes(found.level, pd.factorize(time, sort=True)[0]).cell, block)
    return found


def _unlike(maker: ak.Ints, when: ak.Ints, level: ak.Ints) -> bool:
    """Pearson's test of makers against times, added over the levels."""
    row, column = cross_codes(level, maker).cell, cross_codes(level, when).cell
    cell, size = cross_codes(row, column).cell, np.bincount(level)
    in_row, in_column, in_cell = (np.bincount(codes)[codes] for codes in (row, column, cell))
    statistic = (in_cell * size[level] / (in_row * in_column)).sum() - len(level)
    rows, columns = (np.rint(np.bincount(level, 1 / n)) for n in (in_row, in_column))
    dof = ((rows - 1) * (columns - 1) * size / np.maximum(size - 1, 1)).sum()
    return bool(dof > 0 and chdtrc(dof, max(statistic, 0)) < SIGN)


def _drifts(evidence: ak.Evidence, rows: ak.Ints, when: ak.Ints, level: ak.Ints) -> bool:
    """Whether the scores, or the known outcomes at like scores, differ between these times."""
    rank, times = pd.Series(evidence.score[rows]).rank(pct=True).to_numpy(), int(when.max()) + 1
    outcome, alike = (
        evidence.outcome[rows],
        cross_codes(level, np.ceil(rank * SCORE_BANDS).astype(np.intp)).cell,
    )
    known = outcome != ak.UNKNOWN
    return balance(rank, when, times, level).p < SIGN or (
        bool(known.any()) and balance(1.0 * outcome[known], when[known], times, alike[known]).p < SIGN
    )
