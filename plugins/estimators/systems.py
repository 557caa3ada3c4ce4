"""Makers alone, makers with the machine, and the machine alone (Ben-Michael et al. 2024, arXiv:2403.12108).

A false negative is a case that is not flagged and has the event. A false positive is one that is flagged
and would not have had it. Both are shares of all cases, and the loss is FN + l FP.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Annotated, Self

import numpy as np
from pydantic import Field

import auditkit as ak

from .export import estimates_tables
from .methods.arms import Arms, augmented, contrast, share, shares
from .methods.grouping import Estimates, Grouping, Key
from .methods.means import Linearised, means
from .methods.models import out_of_fold
from .methods.trial import Trial
from .methods.trial_estimate import TrialEstimate, t_critical
from .phrases import FIXED, RANDOMISED, RESTS_ON_DECISIONS, capitalised, rests_on
from .presentation import dossier_tables, interval_column, one_section
from .validation import trial_of

TITLE = "[Makers], machine, or both"
QUESTION = "How would the machine alone have done?"
_ALONE, _ASSISTED, _MACHINE = "unaided [makers]", "assisted [makers]", "the machine alone"
_PAIRS = {None: (_ASSISTED, _ALONE), 0: (_MACHINE, _ALONE), 1: (_MACHINE, _ASSISTED)}
_PREFIXES = {None: "", 0: "machine_", 1: "machine_"}
_AGREEMENT = (
    "The decision agreed with the recommendation in {without} of [cases] when it was not shown and {shown} "
    "when it was, a change of {change:points}."
)


class SystemsOptions(ak.Options):
    """Options of `systems`."""

    loss_ratio: ak.Several[Annotated[float, Field(ge=0, allow_inf_nan=False)]] = (0.25, 1, 4)
    """The costs of a needless flag, in missed events, at which the losses are exported."""
    share_shown: float | None = Field(default=None, gt=0, lt=1)
    """The chance with which the recommendation was shown. By default, the share of cases for which it was."""


@dataclass(frozen=True)
class Expected:
    """For every case, under one arm: P(flag | x), and P(event | no flag, x)."""

    flag: ak.Floats
    event: ak.Floats

    def released(self, with_event: bool) -> ak.Floats:
        return (1 - self.flag) * (self.event if with_event else 1 - self.event)


@dataclass(frozen=True)
class Nuisance:
    """What is expected in one arm: overall, and given the case's recommendation."""

    overall: Expected
    advised: Expected


@dataclass(frozen=True)
class Errors:
    """One system's false negatives and false positives, less another's."""

    fn: Linearised
    fp: Linearised

    def weighted(self, fn: float, fp: ak.Floats | float) -> TrialEstimate:
        """fn FN + fp FP: at one weight for every level, or at many weights for one level.

        The interval adds 2/(n + 2)² to each arm's variance, about what Wilson's would with no errors
        at all, so that rare errors and small caseloads do not seem certain.
        """
        total = self.fn.times(fn) + self.fp.times(fp)
        value, variance = total.value, total.variance
        floor = (fn**2 + fp**2) * sum(2 / (size + 2) ** 2 for size in self.fn.grouping.arm_sizes)
        margin = t_critical(np.minimum(self.fn.dof, self.fp.dof)) * np.sqrt(variance + floor)
        return TrialEstimate(value, value, value - margin, value + margin, np.sqrt(variance))


Terms = Sequence[tuple[ak.Floats, ak.Floats]]
"""Each case's (FN, FP) term in a difference: for its lower and upper bound, or once if it is identified."""


@dataclass(frozen=True)
class ErrorBounds:
    """The two ends of the bounds on `Errors`. They are one object where the difference is identified."""

    least: Errors
    most: Errors

    @classmethod
    def mean(cls, grouping: Grouping, ends: Terms) -> Self:
        # The terms are out of fold already, so they need no correction for leverage.
        found = means(grouping, [terms for end in ends for terms in end], leverage=False)
        errors = list(map(Errors, found[::2], found[1::2]))
        return cls(errors[0], errors[-1])

    @property
    def fn(self) -> TrialEstimate:
        return self.loss(0)

    @property
    def fp(self) -> TrialEstimate:
        return self.loss(1, fn=0)

    def loss(self, fp: ak.Floats | float, fn: float = 1) -> TrialEstimate:
        """At these costs of a false positive and a false negative."""
        least = self.least.weighted(fn, fp)
        if self.least is self.most:
            return least
        most = self.most.weighted(fn, fp)
        # Ends that cross by more than chance refute the assumptions, and bound nothing.
        return TrialEstimate.between(least, most).only(least.lower <= most.upper)


def fit_nuisance(trial: Trial, fold: ak.Ints) -> list[Nuisance]:
    """Cross-fit what is expected in each arm, separately for each recommendation if there is one."""
    x, flag, recommended = trial.design.x, trial.flag, trial.recommended
    kinds = [np.ones(len(trial), bool)] if recommended is None else [~recommended, recommended]

    def expect(hit: ak.Bools, among: ak.Bools) -> ak.Floats:
        return reduce(add, (out_of_fold(x, hit, among & kind, fold, kind) for kind in kinds))

    found = (Expected(expect(flag, arm), expect(trial.event, arm & ~flag)) for arm in trial.sides)
    return [Nuisance(expected, expected) for expected in found]


def compare_systems(
    trial: Trial, nuisance: Sequence[Nuisance], share_shown: float
) -> dict[int | None, Terms]:
    """The machine less each arm, and under None the assisted less the unaided.

    With S_z[W; μ] = μ + 1{Z=z}(W - μ)/P(Z=z), A the recommendation and φ_zy = S_z[(1-D) 1{Y=y}]:

        assisted - alone:  FN = φ_11 - φ_01,   FP = φ_00 - φ_10
        machine - arm z:   C_1 - φ_z1 <= FN <= 1 - A - C_0 - φ_z1,   FP = FN + G_z

    C_y = (1-A) S_z*[(1-D) 1{Y=y}], in the arm z* where that is expected to be larger, and
    G_z = A S_z[1-D] - (1-A) S_z[D]. Where every outcome is seen whatever the decision, C_1 is (1-A) Y.
    """
    flag, recommended = trial.flag, trial.recommended

    def score(z: int, values: ak.Bools, expected: ak.Floats) -> ak.Floats:
        return augmented(trial.sides[z], values, expected, share_shown if z else 1 - share_shown).value

    def released(z: int, y: bool, expected: Expected) -> ak.Floats:
        return score(z, ~flag & (trial.event == y), expected.released(y))

    missed = [released(z, True, nuisance[z].overall) for z in (0, 1)]
    spared = [released(z, False, nuisance[z].overall) for z in (0, 1)]
    terms: dict[int | None, Terms] = {None: [(missed[1] - missed[0], spared[0] - spared[1])]}
    if recommended is None:
        return terms

    def surely(y: bool) -> ak.Floats:
        without, shown = nuisance[0].advised, nuisance[1].advised
        larger = shown.released(y) >= without.released(y)
        return np.where(recommended, 0, np.where(larger, released(1, y, shown), released(0, y, without)))

    seen = not trial.affected and not trial.unknown.any()
    ends = [1.0 * (~recommended & trial.event)] if seen else [surely(True), ~recommended - surely(False)]
    for z, expected in enumerate(nuisance):
        more = np.where(
            recommended, score(z, ~flag, 1 - expected.advised.flag), -score(z, flag, expected.advised.flag)
        )
        terms[z] = [(end - missed[z], end - missed[z] + more) for end in ends]
    return terms


def plain_difference(trial: Trial, grouping: Grouping) -> ErrorBounds:
    """Assisted less alone as a difference in means: FN = ΔP(D=0, Y=1) and FP = -ΔP(D=0, Y=0)."""
    category, hits = ~trial.flag * (1 + trial.event), np.array([[0, 0, 1], [0, 1, 0]], bool)
    missed, spared = (
        Arms(*both).estimate for both in shares(grouping, category, hits, grouping.equal_in_arms)
    )
    errors = Errors(missed, spared.times(-1))
    return ErrorBounds(errors, errors)


def preferences(comparison: ErrorBounds) -> list[tuple[int, float, float]]:
    """The stretches of loss ratios from 0.01 to 100 over which the interval lies on one side of 0.

    Each is (sign, first, last), on a grid of all numbers with two significant digits.
    """
    ratios = np.r_[np.outer(10.0 ** np.arange(-3, 1), np.arange(10, 100)).ravel(), 100]
    signs = comparison.loss(ratios).sign
    runs = np.split(np.arange(len(ratios)), np.flatnonzero(np.diff(signs)) + 1)
    return [
        (int(signs[run[0]]), float(ratios[run[0]]), float(ratios[run[-1]])) for run in runs if signs[run[0]]
    ]


def systems(context: ak.Context, options: SystemsOptions) -> list[ak.Section]:
    trial = trial_of(context)
    flag, recommended = trial.flag, trial.recommended
    trial.require_outcomes(among=~flag)
    nuisance = fit_nuisance(trial, trial.folds(context.rng))
    terms = compare_systems(trial, nuisance, options.share_shown or float(trial.shown.mean()))

    # Weighting by the trial's one share shown suits large subgroups; a maker's own arms suit a maker.
    weighted = {
        grouping: {arm: ErrorBounds.mean(grouping, ends) for arm, ends in terms.items()}
        for grouping in (*trial.subgroups, *trial.groups)
    }
    estimates = Estimates()
    for grouping in trial.groupings:
        compared = [(_PREFIXES[arm], arm, each) for arm, each in weighted.get(grouping, {}).items()]
        both = grouping.smaller_arm > 1
        for prefix, arm, comparison in [("simple_", None, plain_difference(trial, grouping)), *compared]:
            estimates[Key(f"{prefix}fn_diff", grouping, arm=arm)] = comparison.fn.only(both)
            estimates[Key(f"{prefix}fp_diff", grouping, arm=arm)] = comparison.fp.only(both)
            for ratio in options.loss_ratio:
                key = Key(f"{prefix}loss_diff", grouping, arm=arm, loss_ratio=ratio)
                estimates[key] = comparison.loss(ratio).only(both)
        if recommended is not None:
            estimates[Key("agreement", grouping)] = contrast(grouping, flag == recommended).difference

    pairs = {_PAIRS[arm]: each for arm, each in weighted[trial.everyone].items()}
    findings, costs = [], list(_preferences(trial, pairs))
    tables = [_errors(trial, pairs), *estimates_tables("systems", trial, estimates)]
    if recommended is not None:

        def agreement(grouping: Grouping) -> dict[str, ak.Column]:
            found = contrast(grouping, flag == recommended)
            rates = {"without": ak.rate(found.without.value), "shown": ak.rate(found.shown.value)}
            return rates | {"change": interval_column(found.difference)}

        findings.append(_machine_alone(trial, pairs[_PAIRS[0]]))
        tables.append(_overrides(trial, recommended))
        if context.outcome == context.settings.outcome[0]:
            costs.append(ak.Finding(_AGREEMENT, agreement(trial.everyone), support=trial.support))
            tables += dossier_tables(trial, "agreement", "Agreement", (_AGREEMENT,), agreement)
    through = "The recommendation changes an outcome only by changing the decision."
    assumed = [RANDOMISED, through if trial.affected else FIXED]
    return [
        *(replace(each, repeat_answers=False) for each in one_section(TITLE, findings, [], tables, assumed)),
        *one_section("Which is best at each cost", costs, [_figure(trial, pairs)], [], [], annex=True),
    ]


def _machine_alone(trial: Trial, comparison: ErrorBounds) -> ak.Finding:
    values = {"fp": interval_column(comparison.fp), "fn": interval_column(comparison.fn)}
    clauses = []
    for n, (sign, least, most) in enumerate(preferences(comparison)):
        values |= {f"from_{n}": ak.label([f"{least:g}"]), f"to_{n}": ak.label([f"{most:g}"])}
        cost = f"{{from_{n}}} to {{to_{n}}}" if least > 0.011 else f"up to {{to_{n}}}"
        cost = f"at least {{from_{n}}}" if most == 100 else cost
        side = "worse" if sign > 0 else "better"
        clauses.append(f"{side} than {_ALONE} if a needless flag is {cost} times as bad as a missed [event]")
    found = capitalised(", and ".join(clauses)) if clauses else f"Not clearly better or worse than {_ALONE}"
    text = f"{found}. Needless flags would change by {{fp:points}}, and missed [events] by {{fn}}."
    if np.isnan(comparison.fp.lower[0]):
        text, values = "The trial cannot say: the arms differ in a way that the assumptions rule out.", {}
    rests = RESTS_ON_DECISIONS if trial.affected else rests_on(trial, scores=False)
    return ak.Finding(text, values, question=QUESTION, rests_on=rests, support=trial.support)


def _preferences(trial: Trial, pairs: dict[tuple[str, str], ErrorBounds]) -> Iterator[ak.Finding]:
    yield ak.Finding(
        "Which is best depends on the cost of a needless flag, counted in missed [events].",
        support=trial.support,
    )
    for (one, other), comparison in pairs.items():
        clauses = []
        values: dict[str, ak.Column] = {}
        for number, (sign, least, most) in enumerate(preferences(comparison)):
            values |= {f"from_{number}": ak.label([f"{least:g}"]), f"to_{number}": ak.label([f"{most:g}"])}
            clauses.append(
                f"{other if sign > 0 else one} did better at costs from {{from_{number}}} to {{to_{number}}}"
            )
        found = ", and ".join(clauses) or "neither did clearly better at any cost from 0.01 to 100"
        yield ak.Finding(f"{capitalised(one)} against {other}: {found}.", values, support=trial.support)


def _figure(trial: Trial, pairs: dict[tuple[str, str], ErrorBounds]) -> ak.Figure:
    costs, panels = np.geomspace(0.01, 100, 25), []
    for (one, other), comparison in pairs.items():
        loss, weight = comparison.loss(costs), 1 + costs
        lower, upper = loss.lower / weight, loss.upper / weight
        layers = [
            ak.Layer("band", costs, label="95% interval", tone="first", lower=lower, upper=upper),
            ak.Layer("rule", y=[0], tone="ink"),
        ]
        layers += [
            ak.Layer("line", costs, end / weight, "Estimate, or its bounds", "first")
            for end in (loss.least, loss.most)
        ]
        axes = ak.Axis("Cost of a needless flag", log=True), ak.Axis("Extra loss, in points", "points")
        panels.append(ak.Panel(*axes, layers, f"{capitalised(one)} less {other}"))
    return ak.Figure(
        "trial_systems",
        "Which system loses least",
        "Where the band is wholly above 0, the first system named does worse; wholly below, better. The "
        "loss is the missed [events] plus the cost of the needless flags, divided by 1 plus that cost.",
        panels,
        support=trial.support,
    )


def _errors(trial: Trial, pairs: dict[tuple[str, str], ErrorBounds]) -> ak.Table:
    return ak.Table(
        "system_errors",
        "Differences in errors, in points of all [cases]",
        {
            "systems": ak.text([f"{capitalised(one)} less {other}" for one, other in pairs], "Comparison"),
            "fn": interval_column([each.fn for each in pairs.values()], "Missed [events]"),
            "fp": interval_column([each.fp for each in pairs.values()], "Needless flags"),
        },
        caption="A flag is needless if the [case] would not have had the [event] without it. A range that "
        "stands alone allows both for chance and for the outcomes that were not seen.",
        exported=False,
        support=trial.support,
    )


def _overrides(trial: Trial, recommended: ak.Bools) -> ak.Table:
    """What followed each pairing of recommendation and decision, where the recommendation was shown."""
    pairings = [(advice, decided) for advice in (False, True) for decided in (advice, not advice)]
    rows = [trial.shown & (recommended == advice) & (trial.flag == decided) for advice, decided in pairings]
    seen = np.array([not (decided and trial.affected) for _, decided in pairings])
    seen &= np.array([not (own & trial.unknown).any() for own in rows])
    rates = TrialEstimate.stack(
        [share(trial.everyone, trial.event, trial.everyone.weigh(own)).interval() for own in rows]
    )
    return ak.Table(
        "override_outcomes",
        "How overrides fared when the recommendation was shown",
        {
            "recommended": ak.label(
                ["Flag" if advice else "No flag" for advice, _ in pairings], "Recommended"
            ),
            "response": ak.label(["Followed" if a == d else "Overridden" for a, d in pairings], "Decision"),
            "n": ak.count([own.sum() for own in rows], "[Cases]"),
            "events": ak.count(
                np.where(seen, [(own & trial.event).sum() for own in rows], np.nan), "With the [event]"
            ),
            "event_rate": interval_column(rates.only(seen), "Share", ak.rate),
        },
        caption="No rate is given where a flag may have prevented or hidden the [event].",
        annex=True,
    )
