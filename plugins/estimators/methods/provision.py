"""For which cases showing the recommendation makes the right decision more likely."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from auditkit import Bools, Floats, Ints

from .arms import augmented
from .estimates import Estimates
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
    estimates: Estimates


def provision(strata: Strata, chances: Floats, fold: Ints, use_protected: bool = False) -> Provision:
    """Show it where Σ_r e_r(x) P(D=r | Z=1, x) exceeds the same under Z=0.

    P(D | Z, x) is an ordered probit in each arm, and in each stratum too where strata are seen. `model`
    follows the sign of that gain, and `rule` is the shallow rule nearest to it. Both are scored out of
    fold, by augmented weighting of Σ_r e_r 1{D=r}. Each fold learns from the two after it: if two folds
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

    was_right = strata.expected(suits[trial.decision].astype(float))
    never, always = (
        augmented(arm, was_right, mu, arm.mean()) for arm, mu in zip(trial.sides, expected, strict=True)
    )
    gain = always - never
    values = {"value_never": never, "value_always": always, "always_minus_never": gain}
    for name, picked in (("rule", by_rule), ("model", expected[1] > expected[0])):
        values[f"value_{name}"] = never + gain * picked
        values[f"{name}_minus_never"] = gain * picked
        values[f"{name}_minus_always"] = gain * (picked - 1.0)
    estimates = Estimates()
    for name, value in values.items():
        estimates.add(name, trial.everyone, trial.everyone.mean(value).measured())
    rule = learn(np.ones(len(trial), bool))[1]
    return Provision(rule, int(rule.picks(x).sum()), tuple(rules), estimates)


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
