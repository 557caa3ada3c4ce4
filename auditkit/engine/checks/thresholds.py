"""Finds thresholds that move, by time or between the groups in which one maker works.

Two thresholds average to a point under the maker's own curve, so a machine with one threshold would win
against equal skill. The remedy is to match the workload inside blocks that share a threshold.
"""

from collections.abc import Iterator
from operator import getitem
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ...model.arrays import Bools, Floats, Ints, ratio
from ...model.cases import Cases, Inferred, Labels
from ...model.partitions import casewise, kept, lookup, summed
from ...stats.grouping import cross_codes
from .strata import design_effect, score_bands

_OWN_LEVEL, _COMMON_Z = 0.005, 3.3
"""What one maker's own cases must show, or all makers' together."""
_WORTH_A_BLOCK = 0.5
"""The excess chi-square that a cut must be expected to remove. Below it the cut costs more than it mends."""
_HALVINGS = 6


def find_blocks(cases: Cases, score: Floats) -> Inferred | None:
    """Cut each maker's cases wherever their flag rate, at equal score, differs by more than chance."""
    assert cases.maker is not None
    partitions = list(_partitions(cases, cases.maker))
    if not partitions:
        return None
    maker, makers = cases.maker.codes, len(cases.maker)
    # Cells lie inside makers, so each partition numbers its own.
    cell = maker if cases.within is None else _apart(casewise(cross_codes)(maker, cases.within.codes), 1)[0]
    residual, variance = _apart(_residuals(cases.flag, cell, score_bands(score)), 2)
    if cases.unit is not None:
        variance *= design_effect(residual, maker, cases.unit.codes)
    # Where a stratum is all flags or has none, its cases show nothing.
    rows = kept(np.flatnonzero(variance > 0))
    cell, owner = (kept(codes[rows].astype(np.intp)) for codes in (cell, maker))
    residual, variance = kept(residual[rows]), kept(variance[rows])
    block: Ints = np.zeros_like(maker, np.int32)
    basis: dict[str, None] = {}
    by_date = np.zeros(makers, bool)
    for name, level in partitions:
        if (moved := _differs(*_heterogeneity(cell, level[rows], owner, makers, residual, variance))).any():
            cell = kept(_cut(cell, level[rows], moved, owner))
            block, basis[name] = kept(_cut(block, level, moved, maker)), None
            by_date |= moved & (name == "date")
    if cases.date is not None and by_date.any():
        block = kept(_set_apart(block, lookup(by_date, maker) & np.isnat(cases.date)))
    return Inferred.numbered(block, tuple(basis)) if basis else None


@casewise
def _cut(codes: Ints, level: Ints, moved: Bools, maker: Ints) -> Ints:
    """The codes, with a new one for each of their levels in the cases of the makers who moved."""
    rows, codes = np.flatnonzero(moved.take(maker)), codes.copy()
    codes[rows] = codes.max(initial=0) + 1 + cross_codes(codes[rows], level[rows]).cell
    return codes


@casewise
def _set_apart(block: Ints, undated: Bools) -> Ints:
    """An undated case may have met either threshold. Alone in its block, it counts for neither side."""
    return np.where(undated, block.max(initial=0) + np.cumsum(undated), block)


def _partitions(cases: Cases, maker: Labels) -> Iterator[tuple[str, Ints]]:
    protected = [labels for labels in cases.protected.values() if len(labels) > 1]
    for name, group in cases.groups.items():
        # Matching inside a protected attribute would excuse treating its categories differently.
        if not _inside(maker, group) and not any(_inside(group, p) for p in protected):
            yield name, group.codes
    if cases.period is not None:
        yield "period", cases.period.codes
    if cases.date is None:
        return
    known = ~np.isnat(cases.date)
    if not known.any():
        return
    minutes = cases.date.astype("M8[s]", copy=False).view(np.int64) // 60
    # Quantiles, so that a stray year cannot squeeze all the other dates into one stretch.
    cuts = np.quantile(minutes[known][:: 1 + np.count_nonzero(known) // 50_000], np.linspace(0, 1, 1024))
    finest, weekend, day, night = _apart(_times(minutes, known, cuts, maker), 4)
    yield "weekday or weekend", weekend
    yield "day of the week", day
    if not night.all():
        yield "day or night", night
    for shift in reversed(range(_HALVINGS)):
        yield "date", finest >> shift


@casewise
def _times(minutes: Ints, known: Bools, cuts: Floats, maker: Labels) -> tuple[Ints, ...]:
    """Each case's 64th of its maker's dates, and whether a weekend, which weekday and whether night it is."""
    which, distinct = pd.factorize(minutes * known)
    time = np.searchsorted(cuts, distinct).astype(np.int32).take(which)
    owner, dated = maker.codes[known], time[known]
    first, last = np.full(len(maker), len(cuts), np.int32), np.zeros(len(maker), np.int32)
    np.minimum.at(first, owner, dated)
    np.maximum.at(last, owner, dated)
    span = np.maximum(last - first + 1, 1)
    finest = ((time - first.take(maker.codes)) << _HALVINGS) // span.take(maker.codes) * known
    day, hour = np.divmod(distinct // 60, 24)
    # The days are counted from a Thursday.
    kinds = (day + 3) % 7 >= 5, day % 7, (hour < 7) | (hour >= 19)
    return finest.astype(np.int8), *(kind.astype(np.int8).take(which) for kind in kinds)


def _inside(fine: Labels, coarse: Labels) -> bool:
    """Whether each level of `fine` lies in one level of `coarse`."""
    return bool(np.diff(cross_codes(fine.codes, coarse.codes).first).all())


def _apart(arrays: tuple[Any, ...], first: int) -> list[Any]:
    """The first few arrays of a `casewise` result, which may be partitioned."""
    return [kept(casewise(getitem)(kept(arrays), place)) for place in range(first)]


@casewise
def _residuals(flag: Bools, cell: Ints, band: Ints) -> tuple[Floats, Floats]:
    """Each flag less the mean in its cell and band of the score, and the variance of that."""
    stratum = cross_codes(cell, band).cell
    n = np.bincount(stratum)
    rate = np.bincount(stratum, flag) / n
    return flag - rate[stratum], (rate * (1 - rate) * n / np.maximum(n - 1, 1))[stratum]


@summed
def _heterogeneity(
    cell: Ints, level: Ints, maker: Ints, makers: int, residual: Floats, variance: Floats
) -> tuple[Any, Any, Any]:
    """For each maker, Cochran's Q between the levels inside their cells, its df, and the scale of τ²."""
    part, parent, _ = cross_codes(cell, level)
    weight, excess = np.bincount(part, variance), np.bincount(part, residual)
    total = np.bincount(parent, weight)
    owner = np.zeros(len(total), np.intp)
    owner[cell] = maker
    q, df, scale = (
        np.bincount(owner, np.where(total > 0, terms, 0), makers)
        for terms in (
            np.bincount(parent, excess**2 / weight) - ratio(np.bincount(parent, excess) ** 2, total),
            np.bincount(parent) - 1,
            total - ratio(np.bincount(parent, weight**2), total),
        )
    )
    return q, df, scale


def _differs(q: Floats, df: Floats, scale: Floats) -> Bools:
    """Q tests each maker. DerSimonian and Laird's τ², over all makers, speaks for those with few cases."""
    tested = df > 1e-9
    distinct, which = np.unique(np.maximum(df, 1), return_inverse=True)
    own = tested & (q > chdtri(distinct, _OWN_LEVEL)[which])
    # A few makers who move far must not have everyone's cases cut.
    surplus = np.minimum(q - df, 4 * np.sqrt(2 * df))[tested].sum()
    if surplus <= _COMMON_Z * np.sqrt(2 * df.sum()):
        return np.asarray(own)
    return np.asarray(own | (tested & ((q - df).sum() / scale.sum() * scale >= _WORTH_A_BLOCK * df)))
