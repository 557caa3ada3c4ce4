"""The paper's split, and the flags that follow a handover, as plain functions."""

from collections.abc import Iterator, Sequence

import numpy as np

import auditkit as ak


def split_by_cell(cell: ak.Ints, shares: Sequence[float], rng: np.random.Generator) -> ak.Ints:
    """Deal each cell's rows at random into parts 0, 1, ... of these relative sizes, to the nearest row."""
    shuffled = rng.permutation(len(cell))
    order = shuffled[np.argsort(cell[shuffled], kind="stable")]
    ends = np.floor(np.outer(np.bincount(cell), np.cumsum(shares) / np.sum(shares)) + 0.5 + 1e-9).astype(int)
    parts = np.empty(len(cell), dtype=np.int8)
    labels = np.tile(np.arange(len(shares), dtype=np.int8), len(ends))
    parts[order] = np.repeat(labels, np.diff(ends, prepend=0).ravel())
    return parts


def hand_over(
    flag: ak.Bools, score: ak.Floats, maker: ak.Ints, handed: ak.Bools, rule: ak.OperatingPoints
) -> ak.Floats:
    """Each case's chance of a flag when the machine decides for the `handed` makers, each by their rule."""
    probability, theirs = flag.astype(float), handed[maker]
    probability[theirs] = rule.flag_probability(score[theirs], maker[theirs])
    return probability


def sweep(
    flag: ak.Bools,
    score: ak.Floats,
    maker: ak.Ints,
    handed: ak.Bools,
    segment: tuple[ak.OperatingPoints, ak.OperatingPoints],
    steps: int,
) -> Iterator[ak.Floats]:
    """`hand_over` at each threshold c_A + j (c_B - c_A) / steps, for j from 0 to `steps`.

    Where both ends lie on one run of tied scores, the share of ties flagged moves instead.
    """
    a, b = segment
    most, least = (hand_over(flag, score, maker, handed, end) for end in segment)
    yield most
    for along in np.arange(1, steps) / steps:
        tied = a.threshold == b.threshold
        threshold = a.threshold + along * (b.threshold - a.threshold)
        share = np.where(tied, a.share + along * (b.share - a.share), 1)
        rule = ak.OperatingPoints(threshold, share, np.where(tied, a.ceiling, threshold))
        yield np.clip(hand_over(flag, score, maker, handed, rule), least, most)
    yield least
