"""Finds features that give the outcome away, which would make any maker lose to the machine."""

from functools import partial

import numpy as np
import pandas as pd

from ...errors import InputError
from ...model.arrays import Bools, Floats, Ints
from ...model.cases import Labels
from ...model.curve import RocCurve
from ..randomness import split

LEAK_AUC = 0.97
"""A feature that reaches this alone, on held-out cases, nearly determines the outcome."""
_PURE, _PURER = 0.7, 0.9
"""The least share of events in values that give them away, and a second try past a feature's honest part."""
_JUMP = 10
"""How many times further the odds must fall just after those values than they do further on."""
_FEW_VALUES, _MOST_FALL = 10, 4
"""Among a few values every step is a long one, so the fall further on counts for no more than this."""
_SAMPLE = 25_000
"""The most cases that are looked at, of those with the event and of those without."""
_FOLDS = 10
_MOST_BINS = 64


def refuse_leaks(
    features: pd.DataFrame, name: str, outcome: Ints, unit: Labels | None, rng: np.random.Generator
) -> None:
    """Raise InputError, naming every feature that gives away the outcome `name`, or many of its events."""
    classes = [np.flatnonzero(outcome == value) for value in (0, 1)]
    if min(map(len, classes)) < 2:
        return
    rows = np.sort(np.concatenate([rng.choice(c, min(len(c), _SAMPLE), replace=False) for c in classes]))
    fold = split(len(rows), None if unit is None else unit[rows], [1] * _FOLDS, rng)
    outcome = outcome[rows]
    weight = np.array([max(len(c) / _SAMPLE, 1) for c in classes])[outcome]
    # Many honest features rule out a rare event, so the cases without it count only where they are fewer.
    common = len(classes[1]) > len(classes[0])
    whole, in_part, mirrored = {}, {}, {}
    for column in features:
        values = features[column].iloc[rows]
        rates = held_out_rates(values, outcome, fold)
        given_away = partial(
            _share_given_away, weight, _MOST_FALL if values.nunique() <= _FEW_VALUES else np.inf
        )
        if (auc := max(RocCurve.corners(rate, outcome).auc for rate in rates)) >= LEAK_AUC:
            whole[column] = auc
        elif share := max(given_away(rate, outcome) for rate in rates):
            in_part[column] = share
        elif common and (share := max(given_away(1 - rate, 1 - outcome) for rate in rates)):
            mirrored[column] = share
    part = "gives away that share of the cases {} {!r}, in values that hardly occur {} it"
    for found, written, fault in (
        (whole, "AUC {:.3f}", f"alone nearly determines the outcome {name!r}"),
        (in_part, "{:.0%}", part.format("with", name, "without")),
        (mirrored, "{:.0%}", part.format("without", name, "with")),
    ):
        if leaks := sorted(found, key=found.__getitem__, reverse=True):
            listed = ", ".join(f"{column!r} ({written.format(found[column])})" for column in leaks)
            subject = "The feature" if len(leaks) == 1 else "Each of the features"
            raise InputError(
                f"{subject} {listed} {fault}. A machine that sees what the makers could not would beat them "
                "unfairly. If it was recorded after the decision, leave it out of --features. If it tells "
                "which rows are the same patient or case, name those with --cluster. If it really was known "
                f"before the decision, pass --allow-feature {leaks[0]}."
            )


def refuse_copied_decision(features: pd.DataFrame, flag: Bools) -> None:
    """Raise InputError if a feature's blanks or few values copy the decision. A measurement may guide it."""
    step = 1 + len(flag) // _SAMPLE
    flags = flag[::step].astype(np.int8)
    if min(flags.sum(), len(flags) - flags.sum()) < 30:
        return
    for column, values in features.iloc[::step].items():
        level = pd.factorize(values, use_na_sentinel=False)[0]
        level = level if level.max() < _FEW_VALUES else pd.factorize(values.isna())[0]
        rate = np.bincount(level, flags) / np.bincount(level)
        if RocCurve.from_scores(rate[level], flags).auc >= LEAK_AUC:
            raise InputError(
                f"The feature {column!r} nearly repeats the decision. A machine that is told what the "
                "makers decided would beat them with their own knowledge. If it was recorded with or "
                "after the decision, leave it out of --features. If it was known before, pass "
                f"--allow-feature {column}."
            )


def held_out_rates(feature: pd.Series, outcome: Ints, fold: Ints) -> list[Floats]:
    """For each case, the event rate of its value in the other folds; for numbers, also that of its range.

    Missing is a value of its own. One that no other fold has gets the general rate, so an id tells nothing.
    """
    # A blank is no step on the feature's scale, so it is also tried alone.
    views: list[Ints] = [feature.isna().to_numpy().astype(np.intp)] if feature.hasnans else []
    if isinstance(feature.dtype, pd.CategoricalDtype):
        views.append(pd.factorize(feature.cat.codes)[0])
    else:
        views += _ranges_and_codes(feature, outcome)
    return [_rate_elsewhere(view, outcome, fold) for view in views]


def _ranges_and_codes(feature: pd.Series, outcome: Ints) -> list[Ints]:
    values, code = np.unique(feature.to_numpy(float), return_inverse=True)
    # Each class carries half the mass, so that a rare event gets as many ranges as the rest.
    sizes = np.bincount(outcome)
    mass = np.bincount(code, 0.5 / sizes[outcome])
    bins = 2 * int(np.clip(sizes.min() // 10, 1, _MOST_BINS // 2))
    ranges = np.where(np.isnan(values), bins, ((np.cumsum(mass) - mass / 2) * bins).astype(np.intp))
    # Numbers that mostly repeat may be codes, whose order means nothing.
    return [ranges[code], code] if len(values) <= 0.75 * len(code) else [ranges[code]]


def _rate_elsewhere(level: Ints, outcome: Ints, fold: Ints) -> Floats:
    cell = level * _FOLDS + fold

    def elsewhere(weights: Ints | None) -> Floats:
        return np.asarray(np.bincount(level, weights)[level] - np.bincount(cell, weights)[cell], dtype=float)

    return np.asarray((elsewhere(outcome) + outcome.mean()) / (elsewhere(None) + 1))


def _share_given_away(weight: Floats, most_fall: float, rate: Floats, outcome: Ints) -> float:
    """The share of the events that lie in nearly pure values; 0 if they are few, or if risk rises by degrees.

    `weight` undoes the sampling of each class.
    """
    if rate.max() < _PURE:
        return 0
    order = np.argsort(-rate, kind="stable")
    events, others = (
        np.cumulative_sum((weight * (outcome == y))[order], include_initial=True) for y in (1, 0)
    )
    for purity in (_PURE, _PURER) if events[-1] <= others[-1] else (_PURE,):
        # The cut that best parts events from the rest, at the odds that count as pure.
        cut = int(np.argmax((1 - purity) * events - purity * others))
        share, false_alarms = events[cut] / events[-1], others[cut] / others[-1]
        ends = np.minimum([0, *cut + max(cut // 3, 30) * np.array([0, 1, 3]), len(rate)], len(rate))
        pure, beside, further, rest = (np.diff(events[ends]) + 0.5) / (np.diff(others[ends]) + 0.5)
        abrupt = pure / beside > _JUMP * np.clip(further / rest, 1, most_fall)
        if abrupt and share >= max(0.2, 30 * false_alarms) and events[cut] >= 20:
            return float(share)
    return 0
