"""The decision that serves a case best under its principal scores, and what it is worth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditkit import Floats, Ints

from .means import Estimate
from .models import out_of_fold
from .principal import Strata, right_decisions


class Costs(NamedTuple):
    """Utility is 1 for the decision that suits the stratum, 1 - strict above it, and -lenient below it."""

    strict: float = 1.0
    lenient: float = 0.0


@dataclass(frozen=True)
class Rule:
    """The best decision for each case, and the mean utility of the rule and of the makers in each arm."""

    decision: Ints
    utility: Estimate
    makers: tuple[Estimate, Estimate]


def forecast(strata: Strata, fold: Ints) -> Floats:
    """P(R = r | x) for each case, which is all that a rule may go by.

    Where the strata are seen they are forecast out of fold, since they also score the rule.
    """
    trial = strata.trial
    if trial.affected:
        return np.column_stack([weight.value for weight in strata.weights.values()])
    risk = out_of_fold(trial.design.x, trial.event, np.ones(len(trial), bool), fold)
    return np.column_stack([1 - risk, risk])


def utilities(strata: Strata, costs: Costs) -> Floats:
    """utility[d, r]."""
    excess = np.arange(strata.trial.k + 1)[:, None] - right_decisions(strata.trial)
    return np.select([excess > 0, excess < 0], [1.0 - costs.strict, -costs.lenient], 1.0)


def best_decisions(strata: Strata, chances: Floats, costs: Costs) -> Ints:
    """argmax_d Σ_r e_r(x) utility[d, r]. A tie goes to the more lenient decision."""
    return np.asarray(np.argmax(np.round(chances @ utilities(strata, costs).T, 12), axis=1))


def best_rule(strata: Strata, chances: Floats, costs: Costs) -> Rule:
    """The rule and its worth. Only the scores' error enters its variance, as the rule is at an optimum."""
    trial, utility = strata.trial, utilities(strata, costs)
    decision, observed = best_decisions(strata, chances, costs), strata.expected(utility[trial.decision])
    without, shown = (trial.everyone.mean(observed, arm) for arm in trial.sides)
    return Rule(decision, trial.everyone.mean(strata.expected(utility[decision])), (without, shown))
