"""Chooses the lenient makers, on whose cases the machine is run."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import auditkit as ak
from auditkit.stats import cross_codes, shrink_effects

SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
FEWEST_MAKERS = 2
"""In each level, so that each lenient maker has another to be compared with."""
FAR_STRICTER = 0.15
"""In a block of time with one lenient maker, a second who flags this much more would spoil the benchmark."""


@dataclass(frozen=True)
class MakerStrata:
    """The pairs of a maker and a level that occur."""

    of_case: ak.Ints
    level_of_case: ak.Ints
    maker: ak.Ints
    """For each cell, as are the rest."""
    level: ak.Ints
    n: ak.Ints
    flags: ak.Ints

    @classmethod
    def of(cls, evidence: ak.Evidence, level: ak.Ints) -> Self:
        cell, maker, cell_level = cross_codes(evidence.maker, level)
        flags = np.bincount(cell[evidence.flag], minlength=len(maker))
        return cls(cell.astype(np.int32), level, maker, cell_level, np.bincount(cell), flags)


def choose_lenient(
    cells: MakerStrata,
    flag: ak.Bools,
    choosing: ak.Bools,
    share: float | None = None,
    *,
    by_time: bool = False,
) -> ak.Bools:
    """The cells of the most lenient makers who together hold `share` of each level's cases.

    Only the decisions of the `choosing` cases are read. A maker who flagged few of their cases partly by
    the luck of an easy draw would otherwise lend that luck to the machine. Without `share`, it is the one
    of SHARES that promises the smallest detectable shortfall: a wider pool is less noisy but hides more.
    """
    seen = np.bincount(cells.of_case[choosing], minlength=len(cells.n))
    flags = np.bincount(cells.of_case[choosing & flag], minlength=len(cells.n))
    usual = np.nan_to_num(ak.ratio(np.bincount(cells.level, flags), np.bincount(cells.level, seen)))[
        cells.level
    ]
    weight = usual * (1 - usual)
    propensity = shrink_effects(
        np.bincount(cells.maker, flags - seen * usual), np.bincount(cells.maker, seen * weight)
    )
    rate = np.clip(usual + weight * propensity[cells.maker], 0, 1)
    raw = np.nan_to_num(ak.ratio(flags, seen), nan=1)

    order = np.lexsort((raw, rate, cells.level))
    first = np.searchsorted(cells.level[order], cells.level[order])
    before = np.cumsum(cells.n[order]) - cells.n[order]
    ahead = np.empty(len(order))
    needed = np.arange(len(order)) - first < FEWEST_MAKERS
    ahead[order] = np.where(needed, 0, before - before[first])
    if by_time:
        ahead[order[rate[order] > rate[order][first] + FAR_STRICTER]] = np.inf
    ahead /= np.bincount(cells.level, cells.n)[cells.level]

    def detectable(candidate: float) -> float:
        """Rough: the bound's slack is about 0.4 of the pool's flag rate, and a failure's variance 0.15."""
        pooled = cells.n * (ahead < candidate)
        size = np.bincount(cells.level, pooled)[cells.level]
        hidden = np.bincount(cells.level, pooled * rate)[cells.level] / size
        caseload = np.bincount(cells.maker, cells.n)
        variance = 0.15 * (caseload + np.bincount(cells.maker, cells.n**2 / (size * (1 - choosing.mean()))))
        return float(0.4 * (cells.n * hidden).sum() + 2.5 * np.sqrt(variance).sum())

    return np.asarray(ahead < (share or min(SHARES, key=detectable)))
