"""The machine on a maker's own cases with the same number of flags, for all makers at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..model.arrays import Bools, Floats, Ints, ratio
from ..model.cases import UNKNOWN
from ..model.curve import OperatingPoints
from ..model.partitions import by_maker, casewise, kept, summed
from .cluster_sums import ClusterSums
from .estimate import Estimate, normal_critical_value
from .grouping import cross_codes, group_sum, run_starts, sorted_by
from .intervals import fisher_mid_pvalue, newcombe_interval

CELL_ALLOWANCE = 0.15
"""Events taken off the maker's lead for each matched cell beyond the first, since matching favours them."""
FEW_SCORES = 5


@dataclass(frozen=True)
class Matching:
    """The machine at each maker's workload, from `match_workload`.

    A cell is a maker's cases, or those of them in one stratum. It has one cut.
    """

    cell: Ints
    """For each case, its cell."""
    maker: Ints
    """For each cell, its maker."""
    cut: Floats
    """For each cell, the k-th highest score, where the maker gave k flags."""
    tie_share: Floats
    """For each cell, the probability that the machine flags a score at the cut."""
    differing: Floats
    """For each cell, m: the flags on which the two differ, each way."""
    rate_above: Floats
    """For each cell, the outcome rate just above the cut."""
    rate_below: Floats
    """For each cell, the outcome rate just below the cut."""
    concavity: Floats
    """For each cell, how far the machine's catches at the cut lie above the chord across those stretches."""
    rows: Ints
    """The cases on which the two differ. Only these enter the test."""
    lead: Floats
    """On `rows`, the machine's probability of a flag less the maker's flag."""
    few_scores: bool
    """Whether the machine gives fewer than five distinct scores."""

    def weight(self, flag: Bools) -> Floats:
        """For each case, the probability that the machine flags it, given the makers' flags."""
        weight = flag.astype(float)
        weight[self.rows] += self.lead
        return weight


@dataclass(frozen=True)
class MatchedCounts:
    """The counts with every unknown outcome filled against one claim."""

    human_only: Floats
    """a: true cases that only the human flags."""
    machine_only: Floats
    """b: true cases that only the machine flags."""
    squares: ClusterSums
    """Of the terms about the outcome rate just above the cut, and about that just below it."""

    @property
    def variance(self) -> Floats:
        return np.maximum(self.squares.xx, self.squares.yy)

    @property
    def gain(self) -> Floats:
        return np.round(self.machine_only - self.human_only, 9)


@dataclass(frozen=True)
class MatchedComparison:
    """Each maker or group against the machine at matched workload, from `compare_matched`.

    Of the events, a are flagged only by the maker, and b only by the machine. The sums can be merged.
    """

    differing: Floats
    """m: the flags on which the two differ, each way."""
    cells: Ints
    """The cells with m > 0."""
    against_machine: MatchedCounts
    """a (`human_only`), b (`machine_only`) and the `variance` of b - a, with every unknown outcome
    filled against the machine.
    """
    against_human: MatchedCounts
    """The same, filled against the maker. With every outcome known, the two are one."""
    few_scores: bool
    """Whether the machine gives fewer than five distinct scores, which doubles `p_human`."""

    @property
    def informative(self) -> Floats:
        """a + b: the true cases that only one of the two flags."""
        sides = (self.against_machine, self.against_human)
        return np.asarray(np.maximum(*(side.human_only + side.machine_only for side in sides)))

    @property
    def allowance(self) -> Floats:
        """What matching gives the human. It adds up over cells faster than the standard error does."""
        return np.asarray(CELL_ALLOWANCE * np.maximum(self.cells - 1, 0))

    def p_machine(self) -> Floats:
        """The one-sided p-value of the claim that the machine catches more."""
        side = self.against_machine
        return _p_value(side.machine_only, side.human_only, self.differing, side.variance)

    def p_human(self) -> Floats:
        """The one-sided p-value of the claim that the maker catches more, beyond the `allowance`."""
        side = self.against_human
        p = _p_value(side.human_only, side.machine_only, self.differing, side.variance, 0.5 + self.allowance)
        return np.minimum(2 * p, 1) if self.few_scores else p

    def gain(self, *, confidence_level: float = 0.95) -> Estimate:
        """b - a, the further events that the machine catches.

        Its interval is the wider of the normal one and m times Newcombe's, whatever the unknown outcomes.
        """
        m, z = self.differing, normal_critical_value(confidence_level)

        def interval(side: MatchedCounts) -> tuple[Floats, Floats]:
            low, high = newcombe_interval(
                side.machine_only, m, side.human_only, m, confidence_level=confidence_level
            )
            half = z * np.sqrt(side.variance)
            return np.fmin(m * low, side.gain - half), np.fmax(m * high, side.gain + half)

        least, most = self.against_machine, self.against_human
        lower, upper = interval(least)
        if most is not least:
            _, upper = interval(most)
        return Estimate(least.gain, most.gain, lower, upper + self.allowance)

    def can_reach(self, level: float) -> Bools:
        """Whether the most lopsided split of round(a + b) would be significant."""
        m, events = _nearest(self.differing), _nearest(self.informative)
        return _mid_pvalue(np.minimum(events, m), np.clip(events - m, 0, m), m) <= level * (1 + 1e-9)


def match_workload(
    flag: Bools, outcome: Ints, score: Floats, maker: Ints, makers: int, *, strata: Sequence[Ints] = ()
) -> Matching:
    """Give the machine as many flags as each maker, inside each combination of the `strata`.

    The machine flags the highest scores, and an equal share of those tied at the cut. `compare_matched`
    tests the result.

    Parameters
    ----------
    flag, outcome, score, maker
        An entry for each case.
    makers
        Their number.
    strata
        Arrays of codes, with an entry for each case.
    """
    few = len(_some_scores(score)) < FEW_SCORES
    return kept(_match(flag, outcome, score, maker, makers, strata, few))


@summed
def _some_scores(score: Floats) -> set[float]:
    """All the distinct scores, or FEW_SCORES of them."""
    first = pd.unique(score[:1000])
    return set((first if len(first) >= FEW_SCORES else pd.unique(score))[:FEW_SCORES].tolist())


@by_maker
def matched_points(flag: Bools, score: Floats, maker: Ints, makers: int) -> OperatingPoints:
    """For each maker, the rule by which the machine flags as many of all their cases."""
    ranked = _RankedCells(flag, score, maker, makers)
    return OperatingPoints(ranked.cut, ranked.tie_share, ranked.cut)


class _RankedCells:
    """The cases by cell and falling score, and each cell's cut. Positions count in that order."""

    def __init__(self, flag: Bools, score: Floats, maker: Ints, makers: int, strata: Sequence[Ints] = ()):
        self.cell, self.maker = maker, np.arange(makers)
        for codes in strata if len(score) else ():
            self.cell, parent, _ = cross_codes(self.cell, codes)
            self.maker = self.maker[parent]
        self.order = _by_cell_and_falling_score(self.cell, maker, score)
        self.flag, score = flag[self.order], score[self.order]
        edges = np.searchsorted(self.cell[self.order], np.arange(len(self.maker) + 1, dtype=self.cell.dtype))
        self.start, self.end = edges[:-1], edges[1:]
        changes = np.append(run_starts(score), True)
        self._run, self._run_starts = _count_before(changes)[1:], np.flatnonzero(changes)

        self.flags_before = _count_before(self.flag)
        self.flags = np.diff(self.flags_before[edges])
        self.first, self.last = self.ties(self.flags)
        self.tie_share = ratio(self.start + self.flags - self.first, self.last - self.first)
        self.cut, occupied = np.full(len(self.maker), np.nan), self.start < self.end
        self.cut[occupied] = score[self.first[occupied]]

    def ties(self, rank: Ints) -> tuple[Ints, Ints]:
        """In each cell, where the scores equal to its rank-th highest begin and end."""
        position = np.minimum(self.start + np.maximum(rank, 1), self.end) - 1
        run = self._run.take(position, mode="clip")
        first, last = self._run_starts.take([run - 1, run], mode="clip")
        return np.maximum(first, self.start), np.minimum(last, self.end)


@casewise
def _match(
    flag: Bools, outcome: Ints, score: Floats, maker: Ints, makers: int, strata: Sequence[Ints], few: bool
) -> Matching:
    ranked = _RankedCells(flag, score, maker, makers, strata)
    start, first, last, end, share = ranked.start, ranked.first, ranked.last, ranked.end, ranked.tie_share
    tied, under = np.diff(ranked.flags_before[np.array([first, last, end])], axis=0)
    differing = np.where(start < end, tied * (1 - share) + under, 0)
    above, below, concavity = _beside_the_cut(ranked, outcome[ranked.order], differing)

    # Each cell is three stretches: above the cut, on it, and below it.
    lengths = np.column_stack([first - start, last - first, end - last]).ravel()
    weights = np.column_stack([np.ones(len(share)), share, np.zeros(len(share))]).ravel()
    # A weight between 0 and 1 is coded 2, so that it differs from every flag.
    coded = np.select([weights == 0, weights == 1], [0, 1], 2).astype(np.int8)
    apart = np.flatnonzero(coded.repeat(lengths) != ranked.flag)
    lead = weights[np.arange(len(weights), dtype=np.int32).repeat(lengths)[apart]] - ranked.flag[apart]
    rows = apart if isinstance(ranked.order, slice) else ranked.order[apart]
    return Matching(
        ranked.cell, ranked.maker, ranked.cut, share, differing, above, below, concavity, rows, lead, few
    )


def _beside_the_cut(ranked: _RankedCells, outcome: Ints, differing: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cell's `rate_above`, `rate_below` and `concavity`, over ⌈2√(2m)⌉ cases on either side."""
    k, reach = ranked.flags, np.ceil(2 * np.sqrt(2 * differing) - 1e-9).astype(np.intp)
    events, known = _count_before(outcome == 1), _count_before(outcome != UNKNOWN)

    def outcome_rate(low: Ints, high: Ints) -> Floats:
        return ratio(events[high] - events[low], known[high] - known[low])

    def caught(flags: Ints, low: Ints, high: Ints) -> Floats:
        return events[low] + (ranked.start + flags - low) * ratio(events[high] - events[low], high - low)

    fewer, more = np.maximum(k - reach, 0), np.minimum(k + reach, ranked.end - ranked.start)
    at_cut, last_ties = caught(k, ranked.first, ranked.last), ranked.ties(more)
    at_fewer, at_more = caught(fewer, *ranked.ties(fewer)), caught(more, *last_ties)
    bulge = (at_cut - at_fewer) * (more - k) + (at_cut - at_more) * (k - fewer)
    return (
        outcome_rate(ranked.ties(k - reach + 1)[0], ranked.last),
        outcome_rate(ranked.first, last_ties[1]),
        np.where(more > fewer, ratio(bulge, more - fewer), 0),
    )


@summed
def compare_matched(
    matching: Matching, outcome: Ints, owner: Ints, owners: int, *, cluster: Ints | None = None
) -> MatchedComparison:
    """Count and test the events that only the maker, or only the machine, flags. See docs/methods.md.

    Parameters
    ----------
    owner, owners
        Each case's maker, or a group whose cells are to be added up. It is the same throughout a cell.

    Examples
    --------
    >>> flag, outcome, maker = np.array([True, False, False]), np.array([0, 1, 0]), np.zeros(3, int)
    >>> matching = match_workload(flag, outcome, np.array([0.2, 0.9, 0.1]), maker, 1)
    >>> compare_matched(matching, outcome, maker, 1).gain().value
    array([1.])
    """
    rows, lead = matching.rows, matching.lead
    cell, mine, outcome = matching.cell[rows], owner[rows], outcome[rows]
    cell_owner = np.zeros(len(matching.maker), dtype=np.intp)
    cell_owner[cell] = mine

    def side(filled: Bools) -> MatchedCounts:
        # With no known outcome beside the cut, a half makes every term count.
        above, below = (
            (filled - np.nan_to_num(rate, nan=0.5)[cell]) * lead
            for rate in (matching.rate_above, matching.rate_below)
        )
        true_lead, true_owner = lead[filled], mine[filled]
        return MatchedCounts(
            human_only=group_sum(true_owner, np.maximum(-true_lead, 0), owners),
            machine_only=group_sum(true_owner, np.maximum(true_lead, 0), owners),
            squares=ClusterSums.of(mine, owners, None if cluster is None else cluster[rows], above, below),
        )

    event, unknown = outcome == 1, outcome == UNKNOWN
    against_machine = side(event | (unknown & (lead < 0)))
    return MatchedComparison(
        differing=group_sum(cell_owner, matching.differing, owners),
        cells=np.bincount(cell_owner[matching.differing > 0], minlength=owners),
        against_machine=against_machine,
        against_human=side(event | (unknown & (lead > 0))) if unknown.any() else against_machine,
        few_scores=matching.few_scores,
    )


def _p_value(
    better: Floats, worse: Floats, differing: Floats, variance: Floats, allowance: Floats | int = 0
) -> Floats:
    """The larger of Fisher's mid-p and 1 - Φ((lead - allowance) / √V). Rounding never helps the claim."""
    m = _nearest(differing)
    exact = _mid_pvalue(
        np.clip(np.floor(better + 1e-9).astype(np.intp), 0, m),
        np.clip(np.ceil(worse - 1e-9).astype(np.intp), 0, m),
        m,
    )
    spread = np.sqrt(np.where(variance > 1e-18, variance, 0))
    return np.asarray(
        np.maximum(exact, np.nan_to_num(ndtr(-ratio(better - worse - allowance, spread)), nan=1))
    )


def _mid_pvalue(better: Ints, worse: Ints, differing: Ints) -> Floats:
    """Most makers' tables are small and alike, so each distinct one is tested once."""
    pairs = cross_codes(better, worse)
    tables = cross_codes(pairs.cell, differing)
    distinct = fisher_mid_pvalue(pairs.first[tables.first], pairs.second[tables.first], tables.second)
    return distinct[tables.cell]


def _nearest(value: Floats) -> Ints:
    return np.floor(value + 0.5 + 1e-9).astype(np.intp)


def _count_before(marked: Bools) -> Ints:
    """For each position and for the end, how many earlier cases are marked."""
    counts = np.concatenate([np.zeros(1, np.int32), marked])
    return np.cumsum(counts, out=counts)


def _by_cell_and_falling_score(cell: Ints, maker: Ints, score: Floats) -> Ints | slice:
    """The cases of an audit with a given score are by maker and falling score already."""
    if ((maker[1:] > maker[:-1]) | ((maker[1:] == maker[:-1]) & (score[1:] <= score[:-1]))).all():
        return slice(None) if cell is maker else np.argsort(cell, kind="stable")
    return sorted_by(cell, -score)
