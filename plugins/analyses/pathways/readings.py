"""The readers of each shared case, and what a second and a third of them would say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import auditkit as ak
from auditkit.stats import cross_codes, fisher_mid_pvalue, group_sum

_SELECTED = (
    "Whether a [case] was read again seems to depend on the first decision, so those with several readers "
    "do not stand for the rest."
)


@dataclass(frozen=True)
class Readings:
    """One entry for each row that is replayed, as if its maker read first."""

    rows: ak.Ints
    case: ak.Ints
    """From 0. A case under one modality."""
    first: ak.Floats
    """The chance that this row's maker reads first."""
    flag: ak.Floats
    second: ak.Floats
    """The chance that a second reader flags."""
    third: ak.Floats
    """The chance that a third flags, once those two disagree. With no third it is 1."""
    has_third: ak.Bools
    arbitrated: bool
    """Whether the records hold a third read only where the first two disagreed."""
    unsettled: int
    """The cases with two readers who disagree, and no third."""

    @classmethod
    def of(cls, cases: ak.Cases, shared: ak.Ints) -> Self:
        assert cases.maker is not None
        rows = np.flatnonzero(shared >= 0)
        case, flag = shared[rows], 1.0 * cases.flag[rows]
        pairs = cross_codes(case, cases.maker.codes[rows])
        # A maker who decided a case twice is one reader, who gives either answer with equal chance.
        repeats = group_sum(pairs.cell)[pairs.cell]
        own = group_sum(pairs.cell, flag)[pairs.cell] / repeats
        readers, flags = group_sum(pairs.first), group_sum(case, flag / repeats)
        split = (flags > 1e-9) & (flags < readers - 1e-9)
        arbitrated = _arbitrated(readers, split)
        n, k = readers[case], flags[case]
        first, second = 1 / (n * repeats), (k - own) / (n - 1)
        third = np.where(n > 2, np.clip((k - 1) / np.maximum(n - 2, 1), 0, 1), 1)
        if arbitrated:
            disputed = (n == 3) & split[case]
            first = np.where(disputed, 0.5 / group_sum(pair := 2 * case + (flag > 0))[pair], first)
            second = np.where(disputed, 1 - flag, second)
        kept = readers >= (2 if arbitrated or np.mean(readers > 2) < 0.5 else 3)
        some = kept[case]
        _refuse_selection(cases.flag, rows[some], float(first[some] @ flag[some] / kept.sum()))
        unsettled = int(np.count_nonzero(kept & split & (readers == 2)))
        rows, case, first, flag = rows[some], (np.cumsum(kept) - 1)[case[some]], first[some], flag[some]
        return cls(rows, case, first, flag, second[some], third[some], n[some] > 2, arbitrated, unsettled)

    def mean(self, values: ak.Floats) -> ak.Floats:
        """For each case, over who reads first."""
        return group_sum(self.case, self.first * values)

    def common(self, codes: ak.Ints) -> ak.Ints:
        """For each case, the code that all its rows have in this column of the audit, or else -1."""
        own, found = codes[self.rows], np.empty(self.case.max() + 1, np.int32)
        found[self.case] = own
        return np.where(group_sum(self.case, own != found[self.case]) > 0, ak.UNKNOWN, found)

    def alike(self, labels: ak.Labels, maker: ak.Labels) -> bool:
        """Whether this column describes the case, and not its reader. A few of a case's rows may slip."""
        agreed = np.mean(self.common(labels.codes) >= 0)
        per_maker = np.bincount(cross_codes(maker.codes, labels.codes).first)
        return bool(agreed == 1 or (agreed > 0.5 and per_maker.max() > 1))

    @property
    def one_row(self) -> ak.Ints:
        """For each case, any of its rows."""
        found = np.empty(self.case.max() + 1, np.intp)
        found[self.case] = self.rows
        return found


def _arbitrated(readers: ak.Floats, split: ak.Bools) -> bool:
    """Whether pairs nearly always agree and threes nearly never do, as blind reading cannot give."""
    pairs, threes = split[readers == 2], split[readers == 3]
    return min(len(pairs), len(threes)) >= 5 and pairs.mean() < 0.05 and threes.mean() > 0.8


def _refuse_selection(flag: ak.Bools, rows: ak.Ints, inside: float) -> None:
    others = np.delete(flag, rows)
    if len(others) >= max(30, len(rows) / 20):
        shares = np.array([inside, others.mean()])
        if any(side.min() < side.max() / 4 for side in (shares, 1 - shares)):
            n = min(len(others), len(rows) // 2)
            if fisher_mid_pvalue(np.rint(shares.max() * n), np.rint(shares.min() * n), n) < 0.001:
                raise ak.CannotCompute(_SELECTED)
