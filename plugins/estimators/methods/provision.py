"""For which cases showing the recommendation makes the right decision more likely."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from auditkit import Bools, Floats, Ints

from .arms import augmented
from .fitted import Fitted, known
from .means import Estimate
from .models import decision_chances
from .principal import Strata, right_decisions
from .shallow_rule import ShallowRule, Splits
from .trial import FOLDS, Trial


@dataclass(frozen=True)
class Provision:
    """A rule learnt from all cases, and the worth of rules learnt the same way, on cases they never saw."""

    rule: ShallowRule
    picked: int
    """The cases for which it shows the recommendation."""
    by_fold: tuple[ShallowRule, ...]
    values: dict[str, Estimate]
    """The share of right decisions under each policy, and differences between policies."""


def provision(strata: Strata, chances: Floats, fold: Ints, use_protected: bool = False) -> Provision:
    """Show it where Σ_r e_r(x) P(D=r | Z=1, x) exceeds the same under Z=0.

    P(D | Z, x) is an ordered probit in each arm, and in each stratum too where strata are seen. `model`
    follows the sign of that gain, and `rule` is the shallow rule nearest to it. Both are scored out of
    fold, by augmented weighting of 1{D=R}. Each fold learns from the two after it: if two folds
    learnt from each other, their errors would be correlated and the intervals too short.
    """
    trial, x, levels = strata.trial, strata.trial.design.x, strata.trial.k + 1
    suits = np.arange(levels)[:, None] == right_decisions(trial)
    kinds = [(np.ones(len(trial), bool), chances @ suits.T)]
    if not trial.affected:
        kinds = [(trial.event == r, np.outer(chances[:, r], suits[:, r])) for r in (0, 1)]
    splits = Splits(x, list(range(x.shape[1])) if use_protected else _unprotected(trial))

    def learn(train: Bools) -> tuple[Floats, ShallowRule]:
        right = np.zeros((2, len(trial)))
        for (z, arm), (members, suited) in product(enumerate(trial.sides), kinds):
            rows = train & arm & members
            right[z] += (decision_chances(x[rows], trial.decision[rows], levels, x) * suited).sum(axis=1)
        return right, splits.grow(right[1] - right[0], np.flatnonzero(train))

    expected, by_rule, rules = np.empty((2, len(trial))), np.empty(len(trial), bool), []
    for held in np.unique(fold):
        (right, rule), test = learn(np.isin((fold - held) % FOLDS, (1, 2))), fold == held
        expected[:, test], by_rule[test] = right[:, test], rule.picks(x[test])
        rules.append(rule)

    was_right = _was_right(strata)
    never, always = (
        augmented(arm, was_right, mu, arm.mean()) for arm, mu in zip(trial.sides, expected, strict=True)
    )
    gain = always - never
    values = {"value_never": never, "value_always": always, "always_minus_never": gain}
    for name, picked in (("rule", by_rule), ("model", expected[1] > expected[0])):
        values[f"value_{name}"] = never + gain * picked
        values[f"{name}_minus_never"] = gain * picked
        values[f"{name}_minus_always"] = gain * (picked - 1.0)
    means = {name: trial.everyone.mean(value) for name, value in values.items()}
    rule = learn(np.ones(len(trial), bool))[1]
    return Provision(rule, int(rule.picks(x).sum()), tuple(rules), means)


def _was_right(strata: Strata) -> Fitted:
    """1{D=R} = 1{D=0, Y=0} + 1{Y=0} - 1{R=0} - 1{0 < R < D}, with scores for the last two terms only.

    Scores alone cannot see a tool that knows more than the covariates, and may call it harmful. Here
    1{R=0} cancels between policies, so with two decisions their differences need no scores at all.
    """
    trial = strata.trial
    if not trial.affected:
        return known(trial.decision == trial.k * trial.event)
    unseen = np.array(trial.strata) < np.maximum(trial.decision, 1)[:, None]
    return known(~trial.event * (1.0 + (trial.decision == 0))) - strata.expected(1.0 * unseen)


def _unprotected(trial: Trial) -> list[int]:
    """The columns that are not fixed by the protected attributes, alone or together."""
    crossed: Ints = np.zeros(len(trial), np.int64)
    first = np.zeros(1, np.int64)
    for labels in trial.cases.protected.values():
        _, first, crossed = np.unique(
            crossed * len(labels) + labels.codes, return_index=True, return_inverse=True
        )
    x = trial.design.x
    return [int(column) for column in np.flatnonzero((x != x[first][crossed]).any(axis=0))]
