"""Flag rate, TPR, FPR, precision and F1 of a way of deciding, and their change between two ways.

A flag may be a probability. Intervals respect clusters, and hold whatever the unknown outcomes were.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..model.arrays import Bools, Floats, Ints, ratio
from ..model.partitions import shared_clusters, summed
from ..model.sums import add_entries
from .cluster_sums import ClusterSums
from .estimate import Estimate
from .grouping import cross_codes, group_sum
from .intervals import cluster_widening, design_effect, wilson_estimate
from .runs import Runs


@dataclass(frozen=True)
class ProportionSums:
    """A proportion for each level, as sums that can be merged.

    Attributes
    ----------
    hits, trials
        Its numerator and denominator.
    squares
        Their squares and products by cluster.
    """

    hits: Floats
    trials: Floats
    squares: ClusterSums

    @classmethod
    @summed
    def of(
        cls,
        hits: Floats | Bools,
        level: Ints,
        levels: int,
        cluster: Ints | None = None,
        size: Floats | None = None,
    ) -> "ProportionSums":
        """From whether each case is a hit or, for entries that stand for `size` cases, how many are."""
        return ClusteredSample.of(None, cluster, level, levels, size).proportion(hits)

    @property
    def value(self) -> Floats:
        """hits / trials."""
        return ratio(self.hits, self.trials)

    @cached_property
    def design_effect(self) -> Floats:
        """How many times clustering inflates the variance. It is at least 1."""
        p, n = self.value, self.trials
        return design_effect(self.squares, p, n, n * p * (1 - p))

    @property
    def effective_size(self) -> Floats:
        """The trials over their `design_effect`."""
        return self.trials / self.design_effect

    def estimate(self, *, confidence_level: float = 0.95, clustered: bool = True) -> Estimate:
        """The value, with Wilson's interval on the `effective_size`."""
        size = self.effective_size if clustered else self.trials
        return wilson_estimate(self.value, size, confidence_level=confidence_level)


@dataclass(frozen=True)
class ClusteredSample:
    """Cases sorted by outcome into blocks: each level's independent cases, and then each level's clusters."""

    key: Ints
    """For each case, its place in a `tally`."""
    level: Ints | None
    """For each block, its level. None unless some blocks are clusters."""
    levels: int
    """How many sets of cases are described."""
    cluster: Ints | None = None
    """For each of those blocks, its cluster."""
    size: Floats | None = None
    """How many cases each entry stands for, as with `Cells`. A weight or a flag is then their total."""

    @classmethod
    def of(
        cls,
        outcome: Ints | None,
        cluster: Ints | None = None,
        level: Ints | None = None,
        levels: int = 1,
        size: Floats | None = None,
    ) -> Self:
        """`level` numbers the sets of cases to be described, from 0 to `levels` - 1.

        It must be given if there is no `outcome`. A case whose cluster is -1 stands alone.
        """
        block = np.zeros_like(outcome, np.int32) if level is None else level
        owner = own = None
        if cluster is not None:
            rows = np.flatnonzero(cluster >= 0)
            pairs = cross_codes(block[rows], cluster[rows])
            # One partition cannot tell that no cluster has several rows.
            cases = len(rows) if size is None else size[rows].sum()
            if len(pairs.first) < cases or shared_clusters() is not None:
                block, owner, own = block.astype(np.intp), np.r_[:levels, pairs.first], pairs.second
                block[rows] = levels + pairs.cell
        if outcome is not None:
            block = (outcome + np.int8(1)) * np.intp(levels if owner is None else len(owner)) + block
        return cls(block, owner, levels, own, size)

    def tally(self, weight: Floats | Bools | None = None) -> Floats:
        """The weight in each block, as three rows: unknown outcomes, non-events and events."""
        blocks = self.levels if self.level is None else len(self.level)
        return group_sum(self.key, weight, 3 * blocks).reshape(3, -1)

    @cached_property
    def sizes(self) -> Floats:
        """The `tally` of the cases themselves."""
        return self.tally(self.size)

    def total(self, by_block: Floats) -> Floats:
        """Add up the blocks of each level."""
        return by_block if self._runs is None else self._runs.total(by_block)

    @cached_property
    def _runs(self) -> Runs | None:
        return None if self.level is None else Runs(self.level, self.levels)

    def sums(self, hits: Floats, misses: Floats) -> ProportionSums:
        """A proportion's sums for each level, from the counts in each block."""
        trials = hits + misses
        alone, rest = slice(self.levels), slice(self.levels, None)
        squares = ClusterSums(hits[alone], hits[alone], trials[alone], trials[alone])
        if self.level is not None and self.cluster is not None:
            clustered = ClusterSums.of_totals(
                self.level[rest], self.levels, self.cluster, hits[rest], trials[rest]
            )
            squares = add_entries(squares, clustered)
        return ProportionSums(self.total(hits), self.total(trials), squares)

    def proportion(self, hits: Floats | Bools) -> ProportionSums:
        """The same from each case's hit, in a sample with no outcome."""
        by_block = self.tally(hits)[0]
        return self.sums(by_block, self.sizes[0] - by_block)


@dataclass(frozen=True)
class Rates:
    """The flag rate, TPR, FPR, precision and F1 of one way of deciding, on each level of a sample.

    Intervals respect clusters, and hold whatever the unknown outcomes were.

    Examples
    --------
    >>> sample = ClusteredSample.of(np.array([1, 1, 0, -1]))  # The last outcome is unknown.
    >>> tpr = Rates.of(sample, np.array([True, False, False, True])).measure("tpr")
    >>> tpr.least, tpr.most.round(2)
    (array([0.5]), array([0.67]))
    """

    sample: ClusteredSample
    """The cases."""
    flagged: Floats
    """The sample's `tally` of the flags."""

    @classmethod
    def of(cls, sample: ClusteredSample, flag: Floats | Bools) -> Self:
        """`flag` is each case's flag, or its probability of one."""
        return cls(sample, sample.tally(flag))

    @cached_property
    def passed(self) -> Floats:
        """The same of the cases that were not flagged."""
        return np.maximum(self.sample.sizes - self.flagged, 0)

    @cached_property
    def counts(self) -> dict[str, Floats]:
        """n, flags, positives, negatives, unknown, tp and fp."""
        unknown, negatives, positives = map(self.sample.total, self.sample.sizes)
        unseen, fp, tp = map(self.sample.total, self.flagged)
        return {
            "n": unknown + negatives + positives,
            "flags": unseen + fp + tp,
            "positives": positives,
            "negatives": negatives,
            "unknown": unknown,
            "tp": tp,
            "fp": fp,
        }

    def measure(self, name: str, *, confidence_level: float = 0.95) -> Estimate:
        """`flag_rate`, `tpr`, `fpr`, `precision` or `f1`.

        Each is at its extremes when every decision with an unknown outcome was right, or was wrong.
        F1 is 2J / (1 + J) for the share J = tp / (tp + fp + fn).
        """
        return _measure(name, self.fills(name), confidence_level, clustered=True)

    def fills(self, name: str) -> tuple[ProportionSums, ProportionSums]:
        """A measure's sums, if every decision with an unknown outcome was right, and if it was wrong."""
        (flagged, fp, tp), (passed, tn, fn) = self.flagged, self.passed
        if name == "flag_rate":
            return (self.sample.sums(flagged + fp + tp, passed + tn + fn),) * 2
        right = self.sample.sums(*_hits_and_misses(name, tp + flagged, fp, fn, tn + passed))
        if not self.sample.sizes[0].any():
            return right, right
        return right, self.sample.sums(*_hits_and_misses(name, tp, fp + flagged, fn + passed, tn))


@dataclass(frozen=True)
class RateSums:
    """The `counts` and the measures of `Rates`, but for F1, as sums that can be merged."""

    counts: dict[str, Floats]
    """As `Rates.counts`."""
    fills: dict[str, tuple[ProportionSums, ProportionSums]]
    """By measure, as `Rates.fills` gives them."""

    @classmethod
    def of(cls, rates: Rates) -> Self:
        """Call it inside a function that is marked with `summed`."""
        measures = "flag_rate", "tpr", "fpr", "precision"
        return cls(rates.counts, {name: rates.fills(name) for name in measures})

    @property
    def clusters(self) -> Floats:
        """How many independent clusters or cases each level has."""
        return self.fills["flag_rate"][0].squares.clusters

    def measure(self, name: str, *, confidence_level: float = 0.95) -> Estimate:
        """`flag_rate`, `tpr`, `fpr` or `precision`, as `Rates.measure` gives it."""
        clustered = bool((self.clusters < self.counts["n"] - 0.5).any())
        return _measure(name, self.fills[name], confidence_level, clustered)


def _measure(
    name: str, fills: tuple[ProportionSums, ...], confidence_level: float, clustered: bool
) -> Estimate:
    each = fills[:1] if fills[0] is fills[1] else fills
    shares = Estimate.envelope(
        [f.estimate(confidence_level=confidence_level, clustered=clustered) for f in each]
    )
    return Estimate(*(2 * end / (1 + end) for end in shares.ends)) if name == "f1" else shares


def paired_rate_differences(sample: ClusteredSample, before: Bools, after: Floats) -> dict[str, Estimate]:
    """After minus before in `tpr`, `fpr` and `f1`, paired, over cases that form one level.

    The variance is the delta method's: the larger of the multinomial and the cluster-robust one, plus
    that of one more case changed each way (after Bonett and Price), so that few changes never look
    certain. The change in F1 has no simple bounds, and is NaN when an outcome is unknown.

    Examples
    --------
    >>> sample = ClusteredSample.of(np.array([1, 1, 0, 0]))
    >>> before, after = np.array([True, False, True, False]), np.array([1, 0.5, 0.5, 0])
    >>> paired_rate_differences(sample, before, after)["tpr"].value
    array([0.25])
    """
    both = sample.tally(after * before)
    dropped, added = sample.tally(before) - both, sample.tally(after) - both
    # Axes: the outcome (unknown, 0, 1); who flags (neither, before only, after only, both); the block.
    cells = np.maximum(np.stack([sample.sizes - both - dropped - added, dropped, added, both], axis=1), 0)
    unknown, known = cells[0], cells[1:]
    if not unknown.any():
        return {name: _paired(name, known, sample.level is not None) for name in ("tpr", "fpr", "f1")}
    corners = [np.array([[same], [1 - up], [up], [same]]) for same in (0, 1) for up in (0, 1)]
    filled = [known + np.stack([unknown * (1 - event), unknown * event]) for event in corners]
    return {
        name: Estimate.envelope([_paired(name, fill, sample.level is not None) for fill in filled])
        for name in ("tpr", "fpr")
    } | {"f1": Estimate.missing()}


def _hits_and_misses(name: str, tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> tuple[Floats, Floats]:
    return {"tpr": (tp, fn), "fpr": (fp, tn), "precision": (tp, fp), "f1": (tp, fp + fn)}[name]


def _paired(name: str, cells: Floats, clustered: bool) -> Estimate:
    totals, event = cells.sum(axis=2), np.array([[0.0], [1.0]])
    rates, slopes = [], []
    for flag in np.array([[0.0, 1, 0, 1], [0, 0, 1, 1]]):
        top, bottom = {
            "tpr": (event * flag, event + 0 * flag),
            "fpr": ((1 - event) * flag, 1 - event + 0 * flag),
            "f1": (2 * event * flag, event + flag),
        }[name]
        whole = (bottom * totals).sum()
        rates.append(ratio((top * totals).sum(), whole))
        slopes.append(ratio(top - rates[-1] * bottom, whole))
    value, slope = np.atleast_1d(rates[1] - rates[0]), slopes[1] - slopes[0]
    variance = (totals * slope**2).sum()
    if clustered:
        sizes = np.tensordot(bottom > 0, cells)
        widening = cluster_widening(sizes.sum(), sizes @ sizes)
        variance = np.maximum(variance, (np.tensordot(slope, cells) ** 2).sum() * widening)
    if totals[:, 1:3].any():
        variance += (slope[:, 1:3] ** 2).max(axis=0).sum()
    return Estimate.normal(value, np.sqrt(variance)).clip(-1, 1)
