"""For which cases the recommendation should be shown."""

from dataclasses import dataclass
from itertools import product

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate, cross_codes

from .export import estimates_tables
from .methods.arms import augmented
from .methods.bounds import SHIFT_ALPHA, benefit_signs, bound, explaining_shift
from .methods.delta_method import Differentiable, differentiable
from .methods.grouping import Key
from .methods.means import Linearised, means
from .methods.models import DecisionModel
from .methods.principal import Strata, forecast, right_decisions
from .methods.shallow_rule import ShallowRule, Splits
from .methods.trial import FOLDS, Trial
from .phrases import MULTIPLICITY, SHIFT_EFFECTS, assumptions, rests_on
from .presentation import interval_column, one_section

TITLE = "When to show the recommendation"
QUESTION = "Who should see it?"


class ProvisionOptions(ak.Options):
    """Options of `optimal_provision`."""

    use_protected: bool = False
    """Let the readable rule ask about protected attributes."""


@dataclass(frozen=True)
class Provision:
    """A rule learnt from all cases, and the worth of rules learnt the same way, on cases they never saw."""

    rule: ShallowRule
    picked: int
    """The cases for which it shows the recommendation."""
    by_fold: tuple[ShallowRule, ...]
    values: dict[str, Linearised]
    """The share of right decisions under each policy, and differences between policies."""


def provision(
    strata: Strata, probabilities: ak.Floats, fold: ak.Ints, use_protected: bool = False
) -> Provision:
    """Show it where Σ_r e_r(x) P(D=r | Z=1, x) exceeds the same under Z=0.

    P(D | Z, x) is an ordered probit in each arm, and in each stratum too where strata are seen. `model`
    follows the sign of that gain, and `rule` is the shallow rule nearest to it. Both are scored out of
    fold, by augmented weighting of 1{D=R}. Each fold learns from the two after it: if two folds
    learnt from each other, their errors would be correlated and the intervals too short.
    """
    trial, x, levels = strata.trial, strata.trial.design.x, strata.trial.k + 1
    suits = 1.0 * (np.arange(levels)[:, None] == right_decisions(trial))
    kinds = [(np.ones(len(trial), bool), suits @ probabilities)]
    if not trial.affected:
        kinds = [(trial.event == r, np.outer(suits[:, r], probabilities[r])) for r in (0, 1)]
    splits = Splits(x, list(range(x.shape[1])) if use_protected else _unprotected(trial))

    def learn(train: ak.Bools) -> tuple[ak.Floats, ShallowRule]:
        """Every case's chance of a right decision in each arm, and the rule."""
        right = np.zeros((2, len(trial)))
        for (z, arm), (members, suited) in product(enumerate(trial.sides), kinds):
            model = DecisionModel.fit(x, trial.decision, train & arm & members, trial.decision_models[z])
            right[z] += np.einsum("di,di->i", model.probabilities(x), suited)
        return right, splits.grow(right[1] - right[0], np.flatnonzero(train))

    expected, by_rule, rules = np.empty((2, len(trial))), np.empty(len(trial), bool), []
    for held in np.flatnonzero(np.bincount(fold)).tolist():
        right, rule = learn((fold == (held + 1) % FOLDS) | (fold == (held + 2) % FOLDS))
        rows = np.flatnonzero(fold == held)
        expected[:, rows], by_rule[rows] = right[:, rows], rule.picks(x)[rows]
        rules.append(rule)

    was_right = _was_right(strata)
    never, always = (
        augmented(arm, was_right, mu, arm.mean()) for arm, mu in zip(trial.sides, expected, strict=True)
    )
    gain = always - never
    by_case = [never, gain, gain * by_rule, gain * (expected[1] > expected[0])]
    base, overall, *selective = means(trial.everyone, by_case)
    values = {"value_never": base, "value_always": base + overall, "always_minus_never": overall}
    for name, own in zip(("rule", "model"), selective, strict=True):
        values |= {
            f"value_{name}": base + own,
            f"{name}_minus_never": own,
            f"{name}_minus_always": own - overall,
        }
    rule = learn(np.ones(len(trial), bool))[1]
    return Provision(rule, int(rule.picks(x).sum()), tuple(rules), values)


def _was_right(strata: Strata) -> Differentiable:
    """1{D=R} = 1{D=0, Y=0} + 1{Y=0} - 1{R=0} - 1{0 < R < D}, with scores for the last two terms only.

    Scores alone cannot see a tool that knows more than the covariates, and may call it harmful. Here
    1{R=0} cancels between policies, so with two decisions their differences need no scores at all.
    """
    trial = strata.trial
    if not trial.affected:
        return differentiable(trial.decision == trial.k * trial.event)
    unseen = np.array(trial.strata) < np.maximum(np.arange(trial.k + 1), 1)[:, None]
    return differentiable(~trial.event * (1.0 + (trial.decision == 0))) - strata.expected(
        1.0 * unseen, trial.decision
    )


def _unprotected(trial: Trial) -> list[int]:
    """The columns that are not fixed by the protected attributes, alone or together."""
    crossed: ak.Ints = np.zeros(len(trial), np.intp)
    for labels in trial.cases.protected.values():
        crossed = cross_codes(crossed, labels.codes).cell
    member = np.zeros(crossed.max() + 1, np.intp)
    member[crossed] = np.arange(len(trial))
    return [at for at, column in enumerate(trial.design.x.T) if (column != column[member][crossed]).any()]


def optimal_provision(context: ak.Context, options: ProvisionOptions) -> list[ak.Section]:
    strata = context.product(Strata)
    trial = strata.trial
    fold = trial.folds(context.rng)
    found = provision(strata, forecast(strata, fold), fold, options.use_protected)
    estimates = {Key(name, trial.everyone): value.interval() for name, value in found.values.items()}
    findings = [_answer(trial, found)]
    if 0 < found.picked < len(trial):
        standing = "held up" if _holds_up(trial, found) else "did not clearly beat both always and never"
        findings.append(
            ak.Finding(
                "The short rule that fits best shows it for {picked} of {n:[case]|[cases]}: where {rule}. "
                f"On [cases] that they were not learnt from, such rules {standing}.",
                {
                    "picked": ak.count(found.picked),
                    "n": ak.count(len(trial)),
                    "rule": ak.label([found.rule.words(trial.design)]),
                },
                support=min(found.picked, len(trial) - found.picked),
            )
        )
    tables = [_table(trial, found), *estimates_tables("optimal_provision", trial, estimates)]
    return one_section(TITLE, findings, [], tables, assumptions(trial, scores=True), annex=True)


def _holds_up(trial: Trial, found: Provision) -> bool:
    """Whether a selective rule, out of fold, beats both showing always and showing never."""
    gains = (
        found.values[name].interval(trial.alpha(1)) for name in ("rule_minus_never", "rule_minus_always")
    )
    return 0 < found.picked < len(trial) and all(gain.sign[0] > 0 for gain in gains)


def _answer(trial: Trial, found: Provision) -> ak.Finding:
    always = found.values["always_minus_never"].interval()
    sign = found.values["always_minus_never"].interval(trial.alpha(1)).sign[0]
    values, holds_up = {"always": interval_column(always)}, _holds_up(trial, found)
    # A shift in leniency may explain all that the tool did.
    shift = explaining_shift(trial, *benefit_signs(trial, bound(trial, trial.everyone)), SHIFT_ALPHA)
    if shift and (sign or holds_up):
        text = (
            f"That depends on what each kind of error costs. It seems to make decisions {shift}, "
            f"{SHIFT_EFFECTS[shift]}. With all errors counted alike, always showing it changed the share of "
            "right decisions by {always:points}."
        )
    elif holds_up:
        text = (
            "Show it where {rule}. Such a rule raised the share of right decisions by {never:points} over "
            "never showing it, and by {always} over always."
        )
        values = {
            "rule": ak.label([found.rule.words(trial.design)]),
            "never": interval_column(found.values["rule_minus_never"].interval()),
            "always": interval_column(found.values["rule_minus_always"].interval()),
        }
    elif not (sign or always.sign[0]):
        text = (
            "The trial cannot say. Showing it for all [cases], for some or for none: no way was clearly best."
        )
        values = {}
    else:
        verdict = ("The trial cannot say", "Show it for every [case]", "Show it for no [case]")[sign]
        verdict += MULTIPLICITY if sign != always.sign[0] else ""
        text = (
            f"{verdict}. Always showing it changed the share of right decisions by {{always:points}}, and no "
            "short rule clearly beat both always and never."
        )
    return ak.Finding(
        text,
        values,
        question=QUESTION,
        rests_on=rests_on(trial, scores=trial.k > 1),
        support=trial.support,
    )


def _table(trial: Trial, found: Provision) -> ak.Table:
    def column(*names: str | None) -> list[Estimate]:
        return [found.values[name].interval() if name else Estimate.missing() for name in names]

    return ak.Table(
        "provision",
        "Right decisions under each way of showing it",
        {
            "policy": ak.label(["Never", "Always", "By a short rule", "By the full model"], "Shown"),
            "value": interval_column(
                column("value_never", "value_always", "value_rule", "value_model"), "Right decisions", ak.rate
            ),
            "over_never": interval_column(
                column(None, "always_minus_never", "rule_minus_never", "model_minus_never"),
                "Over never, in points",
            ),
            "over_always": interval_column(
                column(None, None, "rule_minus_always", "model_minus_always"), "Over always, in points"
            ),
        },
        caption=(
            "The right decision is the most lenient one that prevents the [event]. "
            if trial.affected
            else "The right decision is the strictest with the [event], and the most lenient without. "
        )
        + "Each rule is learnt from two fifths of the [cases] and scored on others.",
        exported=False,
        support=trial.support,
    )
