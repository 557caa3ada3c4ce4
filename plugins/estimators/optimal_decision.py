"""The decision that serves a case best under its principal scores, over a grid of costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, product
from operator import add
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

import auditkit as ak

from .export import estimates_tables
from .methods.fairness import pairwise_gaps
from .methods.grouping import Estimates, Key
from .methods.means import Linearised, means
from .methods.principal import Strata, forecast, right_decisions
from .phrases import assumptions, rests_on, stratum_word
from .presentation import interval_column, one_section
from .principal_score import cautions, stratum_support

TITLE = "The best decision for each [case]"
_RULES_AT_ONCE = 32
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Grid = Annotated[ak.Several[Cost], Field(min_length=1)]


class DecisionOptions(ak.Options):
    """Options of `optimal_decision`."""

    cost_strict: Cost = 1
    """What a decision that is stricter than needed takes off a utility of 1."""
    cost_lenient: Cost = 0
    """How far below 0 the utility is when the decision lets the event happen."""
    strict_grid: Grid = (0.1, 0.25, 0.5, 1, 2)
    """The costs of strictness on the map."""
    lenient_grid: Grid = (0, 1, 2, 5, 10)
    """The costs of leniency on the map."""


class Costs(NamedTuple):
    """Utility is 1 for the decision that suits the stratum, 1 - strict above it, and -lenient below it."""

    strict: float = 1.0
    lenient: float = 0.0

    @property
    def utilities(self) -> list[float]:
        return [1.0, 1.0 - self.strict, -self.lenient]


@dataclass(frozen=True)
class Rule:
    """How many cases the best rule flags, its mean utility, and that of the makers in each arm."""

    flags: int
    utility: Linearised
    makers: Sequence[Linearised]


def _kinds(strata: Strata) -> list[ak.Bools]:
    """Whether decision d is right for stratum r, too strict, or too lenient, each as [d, r]."""
    excess = np.arange(strata.trial.k + 1)[:, None] - right_decisions(strata.trial)
    return [excess == 0, excess > 0, excess < 0]


def utilities(strata: Strata, costs: Costs) -> ak.Floats:
    """utility[d, r]."""
    return np.select(_kinds(strata), costs.utilities)


def best_decisions(strata: Strata, probabilities: ak.Floats, costs: Costs) -> ak.Ints:
    """argmax_d Σ_r e_r(x) utility[d, r]. A tie goes to the more lenient decision."""
    best, *stricter = utilities(strata, costs) @ probabilities
    decision = np.zeros(len(best), np.int8)
    for d, worth in enumerate(stricter, 1):
        np.maximum(decision, (worth > best + 1e-12) * np.int8(d), out=decision)
        np.maximum(best, worth, out=best)
    return decision


def best_rules(strata: Strata, probabilities: ak.Floats, grid: Sequence[Costs]) -> Iterator[Rule]:
    """The rule at each pair of costs. Only the scores' error enters its variance, as it is at an optimum."""
    trial, everyone = strata.trial, strata.trial.everyone
    # The makers' utility is linear in their shares of right, too strict and too lenient decisions.
    made = [strata.expected(1.0 * kind, trial.decision) for kind in _kinds(strata)]
    for start in range(0, len(grid), _RULES_AT_ONCE):
        some = grid[start : start + _RULES_AT_ONCE]
        decisions = [best_decisions(strata, probabilities, costs) for costs in some]
        values = map(strata.expected, (utilities(strata, costs) for costs in some), decisions)
        weights = [arm for arm in everyone.each_arm for _ in made] + [everyone.equal] * len(some)
        found = means(everyone, chain(made, made, values), weights)
        for costs, decision, utility in zip(some, decisions, found[6:], strict=True):
            makers = [
                reduce(add, map(Linearised.times, arm, costs.utilities)) for arm in (found[:3], found[3:6])
            ]
            yield Rule(int(np.count_nonzero(decision)), utility, makers)


def optimal_decision(context: ak.Context, options: DecisionOptions) -> list[ak.Section]:
    strata = context.product(Strata)
    trial = strata.trial
    probabilities = forecast(strata, trial.folds(context.rng))
    strict, lenient = sorted(set(options.strict_grid)), sorted(set(options.lenient_grid))
    chosen = Costs(options.cost_strict, options.cost_lenient)
    pairs = [Costs(*pair) for pair in product(strict, lenient)]
    rule, *rules = best_rules(strata, probabilities, [chosen, *pairs])
    estimates, values = Estimates(), {"rule": rule.utility.interval()}
    estimates[Key("rule_utility", trial.everyone)] = values["rule"]
    for arm, (name, makers) in enumerate(zip(("without", "shown"), rule.makers, strict=True)):
        values[name] = makers.interval()
        estimates[Key("utility", trial.everyone, arm=arm)] = values[name]
        estimates[Key("rule_minus_makers", trial.everyone, arm=arm)] = (rule.utility - makers).interval()
    findings = [
        *cautions(strata),
        ak.Finding(
            "With a cost of {strict} for needless strictness and {lenient} for an [event], the best rule "
            "is stricter than the most lenient decision in {flagged} of {n:[case]|[cases]}. Its mean "
            "utility, where the right decision is worth 1, is {rule}, against "
            "{without} for [makers] without the recommendation and {shown} with it.",
            {
                "strict": ak.label([f"{options.cost_strict:g}"]),
                "lenient": ak.label([f"{options.cost_lenient:g}"]),
                "flagged": ak.count(rule.flags),
                "n": ak.count(len(trial)),
                **{name: interval_column(estimate, kind=ak.number) for name, estimate in values.items()},
            },
            rests_on=rests_on(trial, scores=True),
            support=trial.support,
        ),
        *_fairness(strata, best_decisions(strata, probabilities, chosen), estimates),
    ]
    grid = _grid(strata, pairs, rules)
    tables = [grid, *estimates_tables("optimal_decision", trial, estimates)]
    assumed = [
        *assumptions(trial, scores=True),
        "The best rule uses the protected attributes too. It is a yardstick, not a policy.",
    ]
    return one_section(TITLE, findings, [_map(strata, strict, lenient, grid)], tables, assumed, annex=True)


def _fairness(strata: Strata, decision: ak.Ints, estimates: Estimates) -> list[ak.Finding]:
    trial, widest = strata.trial, []
    for grouping in trial.protected:
        for stratum in trial.strata:
            if found := pairwise_gaps(strata, grouping, stratum, decision, in_arms=False):
                gap = found.largest(0)
                estimates[Key("rule_gap", trial.attributes[grouping], stratum=stratum)] = gap
                widest.append((gap, grouping, stratum, found))
    if not widest or np.ptp(decision) == 0:
        return []
    gap, grouping, stratum, found = max(widest, key=lambda entry: float(entry[0].value[0]))
    stricter, milder = grouping.labels.names[found.pair(0)]
    return [
        ak.Finding(
            "The best rule need not be fair. Its widest gap is by {attribute} among {stratum} [cases], "
            "where it is stricter with {stricter} than with {milder} by {gap:points}.",
            {
                "attribute": ak.label([grouping.name]),
                "stratum": ak.label([stratum_word(trial, stratum)]),
                "stricter": ak.label([stricter]),
                "milder": ak.label([milder]),
                "gap": interval_column(gap),
            },
            support=stratum_support(strata, grouping, levels=found.compared),
        )
    ]


def _grid(strata: Strata, grid: list[Costs], rules: list[Rule]) -> ak.Table:
    rows = [
        [each.interval() for each in (rule.utility, *rule.makers, rule.utility - rule.makers[1])]
        for rule in rules
    ]
    names = ("rule_utility", "utility_not_shown", "utility_shown", "rule_minus_shown")
    columns = {
        "cost_strict": ak.number([costs.strict for costs in grid], basis=()),
        "cost_lenient": ak.number([costs.lenient for costs in grid], basis=()),
        "n": ak.count([len(strata.trial)] * len(grid)),
        "rule_flags": ak.count([rule.flags for rule in rules]),
    }
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        columns[name] = interval_column(column, kind=ak.number, basis=("n",))
    return ak.Table("optimal_decisions", "The best rule at each pair of costs", columns, shown=False)


def _map(strata: Strata, strict: list[float], lenient: list[float], grid: ak.Table) -> ak.Figure:
    row, column = np.divmod(np.arange(len(grid)), len(lenient))
    flagged = grid.columns["rule_flags"].values / len(strata.trial)
    lead = grid.columns["rule_minus_shown"].values
    axes = (
        ak.Axis("Cost of an [event]", categories=tuple(f"{cost:g}" for cost in lenient)),
        ak.Axis("Cost of needless strictness", categories=tuple(f"{cost:g}" for cost in strict)),
    )
    cells = {
        "[Cases] that it treats strictly": (flagged, [f"{share:.0%}" for share in flagged]),
        "Its lead in utility over assisted [makers]": (
            np.clip(lead / max(lead.max(), 1e-9), 0, 1),
            [f"{value:.2f}".replace("-", "−") for value in lead],
        ),
    }
    return ak.Figure(
        "trial_costs",
        "The best rule over a range of costs",
        "Each cell is one pair of costs, and darker is more. Strictly means any decision but the most "
        "lenient. The right decision has utility 1. The intervals are in optimal_decisions.csv.",
        [
            ak.Panel(*axes, [ak.Layer("cells", column, row, tone="first", shade=shade, text=text)], title)
            for title, (shade, text) in cells.items()
        ],
        support=stratum_support(strata),
    )
