"""Finds rows that belong together though no role says so: a patient's visits, a shared case, copies."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import xlogy

from ...errors import InputError
from ...model.arrays import Bools, Ints
from ...model.cases import UNKNOWN, Cases, Inferred
from ...model.partitions import casewise, gathered, kept, partitions_of, summed
from ...reading.load import columns_of
from ...settings.model import Settings
from ...stats.grouping import cross_codes

ONE_OUTCOME, SHARED_RISK = 0.9, 0.2
"""Correlations of the outcome inside a level: where it is one case or patient, and where it only may be."""
_FEWEST_LEVELS = {ONE_OUTCOME: 20, SHARED_RISK: 100}
_EVIDENCE = 15
"""The log likelihood ratio that a correlation needs. Chance reaches it less than once in a million."""
_SAMPLE = 100_000

Spare = Callable[[Callable[[Ints], bool]], Mapping[str, Ints]]
"""Gives the columns with no role whose first rows pass a test, as ordered codes with -1 where missing."""


def seeks_clusters(settings: Settings) -> bool:
    tested = settings.judges_by_outcome or (settings.maker and (settings.decision or settings.outcome))
    return bool(tested) and "independent-rows" not in settings.assume


def score_keys(cases: Cases) -> dict[str, tuple[NDArray[Any], ...]]:
    """The columns with a role that may repeat with a case."""
    if (score := next(iter(cases.scores.values()), None)) is None:
        return {}
    dated = {} if cases.date is None else {"score and date": (score, cases.date.view(np.int64))}
    return {"score": (score,), **dated}


def infer_clusters(cases: Cases, spare: Spare) -> Cases:
    """The cases with `inferred_cluster`, if a column with no role, or the score, repeats with the outcome.

    Where there is no outcome, the decision stands in for it.
    """
    if cases.cluster is not None and cases.cluster is not cases.maker:
        return cases

    def groups_rows(level: Ints) -> bool:
        shared = cases.outcomes.values() or [cases.flag.view(np.int8)]
        return any(_belong_together(cases, level, outcome) for outcome in shared)

    def candidates() -> Iterator[tuple[str, Ints]]:
        # Finest first: a case's id may show what a patient's does not.
        yield from sorted(spare(groups_rows).items(), key=lambda column: (-column[1].max(), column[0]))
        for name, keys in score_keys(cases).items():
            if groups_rows(_sampled_levels(keys)):
                yield name, _sampled_levels(keys, len(cases))

    for name, level in candidates():
        if groups_rows(level):
            earlier = cases.inferred_cluster.basis if cases.inferred_cluster else ()
            cases = replace(cases, inferred_cluster=Inferred.numbered(_merge(cases, level), (*earlier, name)))
    return cases


def refuse_copies(cases: Cases) -> None:
    """Raise InputError if every distinct row stands a multiple of some number of times."""
    # With nothing measured, equal counts are a balanced design as likely as copies.
    if cases.named_unit is not None or not (cases.decision_levels or cases.outcomes or cases.scores):
        return
    flags = cases.flag if cases.maker is None else cases.maker.codes * 2 + cases.flag
    if np.gcd.reduce(np.bincount(flags)) == 1:
        return
    rows, times = _times_repeated(*(getattr(column, "codes", column) for column in columns_of(cases)))
    copies = math.gcd(*times)
    # A table that was built from a few round counts is no export that repeats itself.
    if rows >= 30 and copies > 1 and (copies <= 4 or len(times) >= 5):
        raise InputError(
            f"Every row stands {copies} times, or a multiple of that, in the columns that the audit uses. "
            "Copies would count as fresh evidence. Remove them, or name the case's id with --case. If each "
            "row is a case of its own, pass --cluster none."
        )


@summed
def _times_repeated(*columns: Any) -> tuple[int, set[int]]:
    """The number of distinct rows, and each number of times that one stands."""
    rows = pd.DataFrame(dict(enumerate(columns)), copy=False)
    times = pd.util.hash_pandas_object(rows, index=False).value_counts()
    return len(times), set(times.unique().tolist())


def hash_sample(keys: Sequence[NDArray[Any]], size: int = _SAMPLE) -> Bools:
    """A mask of about `size` rows, drawn by value, so that equal rows are in it together."""
    limit = np.uint64(min(2**64 * size // len(keys[0]), 2**64 - 1))
    return casewise(lambda *own: np.asarray(sum(map(pd.util.hash_array, own)) <= limit))(*keys)


def _sampled_levels(keys: Sequence[NDArray[Any]], size: int = _SAMPLE) -> Ints:
    """Codes for the distinct values, in their order, on a `hash_sample` and -1 on the other rows."""
    rows, level = np.flatnonzero(hash_sample(keys, size)), np.full(len(keys[0]), -1, np.int32)
    codes: list[Ints] = [np.unique(key[rows], return_inverse=True)[1] for key in keys]
    level[rows] = reduce(lambda first, second: cross_codes(first, second).cell, codes)
    return level


def outcome_correlation(level: Ints, outcome: Ints, *, ordered: bool = True) -> tuple[float, int]:
    """The outcome's correlation inside the levels that repeat (0 unless it is clear), and their number.

    It is 1 - P(two rows of one level differ) / P(rows of two adjacent levels differ). Adjacent levels of a
    measurement have like risks, so that a measurement gives 0 however well it predicts.
    """
    n = np.bincount(level)
    rate, n = np.bincount(level, outcome)[n > 1] / n[n > 1], n[n > 1]
    if not ordered:
        shuffled = np.random.default_rng(0).permutation(len(n))
        rate, n = rate[shuffled], n[shuffled]
    inside = rate * (1 - rate) * n / (n - 1)
    pairs = np.minimum(np.minimum(n[:-1], n[1:]), 10) - 1
    observed = pairs @ (inside[:-1] + inside[1:])
    expected = pairs @ (rate[:-1] + rate[1:] - 2 * rate[:-1] * rate[1:])
    clear = observed < expected and xlogy(observed, observed / expected) - observed + expected >= _EVIDENCE
    return 1 - observed / expected if clear else 0.0, len(n)


def one_row_each(cases: Cases, rows: Ints) -> Ints:
    """Of these rows, one for each unit."""
    unit = cases.unit
    if unit is None:
        return rows
    return rows[np.unique(unit.codes[rows], return_index=True)[1]]


def first_of_each(cases: Cases, among: Bools) -> Bools:
    """As `one_row_each`, from a mask to a mask, which may be partitioned."""
    if (unit := cases.clusters) is None:
        return among
    if not (partitions := partitions_of(unit)):
        return _first_rows(unit, among, np.zeros(1, int), 0)
    home, shared = np.zeros(partitions.shared + 1, int), partitions.shared
    for number, codes in reversed([*enumerate(gathered(lambda own: own[own < shared])(unit[among]))]):
        home[codes] = number
    return kept(casewise(_first_rows)(unit, among, home, partitions.number))


def _first_rows(unit: Ints, among: Bools, home: Ints, partition: Any) -> Bools:
    """`home` is the first partition that has each shared unit, and has one more entry for the rest."""
    rows, first = np.flatnonzero(among), np.zeros(len(among), bool)
    codes, place = np.unique(unit[rows], return_index=True)
    first[rows[place]] = (codes >= len(home) - 1) | (home.take(codes, mode="clip") == partition)
    return first


def _belong_together(cases: Cases, level: Ints, outcome: Ints) -> bool:
    rows = one_row_each(cases, np.flatnonzero((level >= 0) & (outcome != UNKNOWN)))
    rows = rows[_is_id(level[rows])]
    if not len(rows):
        return False
    level, outcome = level[rows], outcome[rows]
    found, levels = outcome_correlation(level, outcome)
    scattered = outcome_correlation(level, outcome, ordered=False)[0]
    if max(found, scattered) < SHARED_RISK:
        return False
    maker = np.zeros(len(rows), np.int64) if cases.maker is None else cases.maker.codes[rows].astype(np.int64)
    by_level, by_maker, by_both = (
        np.sum(np.unique(codes, return_counts=True)[1] ** 2.0) / len(rows)
        for codes in (level, maker, maker * (level.max() + 1) + level)
    )
    # A kind of case, such as a diagnosis, is a large part of the work of several makers.
    if by_both > max(5, by_maker / 100) and by_level > 3 * by_both:
        return False
    # A maker's name or office shares decisions because the makers differ, which is what the audit asks.
    if not cases.outcomes and by_both > by_maker / 2:
        return False
    # The cases of a reader study may be numbered by outcome, which leaves adjacent ones alike.
    if by_both <= 2 and by_level >= 2 * by_both and scattered >= ONE_OUTCOME:
        found = scattered
    return any(found >= least and levels >= fewest for least, fewest in _FEWEST_LEVELS.items())


def _is_id(level: Ints) -> NDArray[np.bool_]:
    """Whether each row's level repeats, though not as often as a filler such as 0 or `none` does."""
    n = np.bincount(level)
    # A few patients return far more often than most, and they matter most.
    most = max(20 * np.median(n[n > 1]), min(len(level) / 20, 500)) if (n > 1).any() else 0
    return np.asarray(((n > 1) & (n <= most))[level])


def _merge(cases: Cases, level: Ints) -> Ints:
    """Units that share a level become one. No unit is ever split."""
    rows = one_row_each(cases, np.flatnonzero(level >= 0))
    rows = rows[_is_id(level[rows])]
    unit = np.arange(len(cases)) if cases.unit is None else cases.unit.codes
    merged = level.max() + 1 + np.arange(unit.max() + 1)
    merged[unit[rows]] = level[rows]
    return np.unique(merged, return_inverse=True)[1].astype(np.int32)[unit]
