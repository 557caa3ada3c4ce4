"""Principal scores, and the effects that weighting by them identifies (Ding and Lu 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress, pairwise
from operator import add, mul, sub

import numpy as np

import auditkit as ak

from .arms import Arms, shares
from .bounds import require_unrefuted
from .covariates import Covariate
from .delta_method import Differentiable, differentiable
from .grouping import Estimates, Grouping, Key
from .means import Linearised, mean_difference, means
from .models import Link, link_cdf, out_of_fold
from .trial import Trial
from .trial_estimate import REFUTING_P, TrialEstimate


@dataclass(frozen=True)
class Strata:
    """How far each case belongs to each stratum. Any scores that add up to 1 will do."""

    trial: Trial
    cumulative: Sequence[Differentiable]
    """P(R <= r | x) for each stratum but the last."""
    tied: tuple[int, ...] = ()
    """The strata that keeping the decisions in order left empty."""
    separated: tuple[Covariate | int, ...] = ()
    """The covariates and decisions at which the outcome does not vary, or which only repeat others."""

    def expected(self, payoff: ak.Floats, decision: ak.Ints) -> Differentiable:
        """Σ_r e_r payoff[decision, r], with a column for each of the trial's strata.

        It is summed by parts, since P(R <= r | x) depends on one index and e_r on two.
        """
        steps, decision = -np.diff(payoff.T, axis=0), decision.astype(np.intp, copy=False)
        terms = (
            below * step.take(decision)
            for below, step in zip(self.cumulative, steps, strict=True)
            if step.any()
        )
        return sum(terms, differentiable(payoff[:, -1].take(decision)))

    @cached_property
    def weights(self) -> dict[int, Differentiable]:
        """e_r(x) for each stratum r."""
        first, last = self.cumulative[0], differentiable(np.ones(len(self.trial))) - self.cumulative[-1]
        between = (above - below for below, above in pairwise(self.cumulative))
        return dict(zip(self.trial.strata, [first, *between, last], strict=True))

    @cached_property
    def contradicted(self) -> bool:
        """Whether the scores misstate ΔP(Y=1) or ΔP(D=0, Y=1), which the arms give with no model.

        They do when the recommendation tells makers of a risk that the covariates miss.
        """
        trial = self.trial
        if not trial.affected:
            return False
        missed = differentiable(trial.event) - self.expected(
            1.0 * (np.arange(trial.k + 1)[:, None] < np.array(trial.strata)), trial.decision
        )
        differences = (
            mean_difference(trial.everyone, error) for error in (missed, missed * (trial.decision == 0))
        )
        return any(difference.interval(REFUTING_P / 2).sign[0] for difference in differences)

    def present(self, grouping: Grouping, stratum: int) -> ak.Bools:
        """Where each arm is expected to hold at least one case of the stratum."""
        return np.asarray(grouping.arm_totals(self.weights[stratum].value).min(axis=0) >= 1)


def principal_scores(trial: Trial, link: Link = "probit") -> Strata:
    """e_r = P(Y=0 | D=r, x) - P(Y=0 | D=r-1, x), from one model of both arms whose thresholds are ordered.

    Where the decision cannot change the outcome, the outcome itself is the stratum.
    """
    trial.require_model()
    require_unrefuted(trial)
    if not trial.affected:
        return Strata(trial, [differentiable(~trial.event)])
    levels = trial.k + 1
    fit = trial.sandwich(trial.outcome_probit if link == "probit" else trial.outcome_model(link))
    if fit.reversal(levels) < REFUTING_P:
        raise ak.CannotCompute(
            "Among [cases] with like covariates, the [event] was clearly more common after a stricter "
            "decision. So either strictness causes it, or [makers] see risks that the covariates miss, and "
            "principal scores hold in neither event. The sensitivity analysis allows for the second."
        )
    # On standardised columns no coefficient that the data pins down has a variance near this.
    loose = np.diag(fit.mle.inverse)[levels:] > 5
    rates = np.bincount(trial.decision, trial.event) / np.bincount(trial.decision)
    return Strata(
        trial,
        [index.chain(*link_cdf(index.value, link)) for index in fit.indices(levels)],
        tuple((np.flatnonzero(fit.tied(levels)) + 1).tolist()),
        (*np.flatnonzero(rates % 1 == 0).tolist(), *compress(trial.design.covariates, loose)),
    )


def forecast(strata: Strata, fold: ak.Ints) -> ak.Floats:
    """P(R = r | x) as [r, case], which is all that a rule may go by.

    Where the strata are seen they are forecast out of fold, since they also score the rule.
    """
    trial = strata.trial
    if trial.affected:
        return np.array([weight.value for weight in strata.weights.values()])
    everyone = np.ones(len(trial), bool)
    risk = out_of_fold(trial.design.x, trial.event, everyone, fold, everyone)
    return np.array([1 - risk, risk])


def summary_effect(stratum: int, k: int) -> tuple[str, ak.Bools, int]:
    """A stratum's summary effect: its name, the decisions whose share it follows, and its sign."""
    decisions = np.arange(k + 1)
    if stratum == 0:
        return "ace_safe", decisions == 0, 1
    return ("ace_preventable", decisions >= stratum, 1) if stratum <= k else ("ace_risky", decisions == k, -1)


def right_decisions(trial: Trial) -> ak.Ints:
    """For each stratum, the decision that suits it; k + 1 where none can prevent the event."""
    return np.array(trial.strata if trial.affected else [0, trial.k])


def share_of(share: Linearised) -> TrialEstimate:
    """A stratum's share. Separation leaves a variance of nearly 0, which is no ground for an interval."""
    estimate, cases = share.interval().clip(0, 1), share.grouping.equal.mass
    return replace(estimate.only(estimate.se * cases > 0.2), least=estimate.least, most=estimate.most)


def stratum_effects(strata: Strata) -> Estimates:
    """effect[d, r] = the e_r-weighted share of decision d with the recommendation, less that without.

    Beside these stand each stratum's share and summary effect, and the events prevented,
    n Σ_r P(R=r) ace_preventable[r]. A maker gets the summary effects only.
    """
    trial, estimates = strata.trial, Estimates()
    for grouping in trial.groupings:
        each_decision = np.eye(trial.k + 1, dtype=bool)[: 0 if grouping is trial.makers else None]
        # The model holds no group column, so it cannot say how a group's outcomes differ.
        sized = grouping in trial.subgroups or (grouping in trial.groups and not trial.affected)
        for stratum, weight in strata.weights.items():
            name, decisions, sign = summary_effect(stratum, trial.k)
            hits, by = np.vstack([decisions, each_decision]), grouping.weigh(weight, in_arms=True)
            present = strata.present(grouping, stratum)
            summary, *effects = (
                Arms(*both).difference().only(present) for both in shares(grouping, trial.decision, hits, by)
            )
            estimates[Key(name, grouping, stratum=stratum)] = summary if sign > 0 else -summary
            if sized:
                estimates[Key("share", grouping, stratum=stratum)] = share_of(*means(grouping, [weight]))
            for d, effect in enumerate(effects):
                estimates[Key("effect", grouping, decision=d, stratum=stratum)] = effect
        if grouping in trial.subgroups:
            estimates |= _prevented(strata, grouping)
    return estimates


def _prevented(strata: Strata, grouping: Grouping) -> Estimates:
    """n Σ_r P(R=r) ace_preventable[r], and the effect in the preventable strata pooled."""
    trial, values, weights = strata.trial, list[Differentiable | ak.Floats](), []
    for stratum in trial.strata[1:-1]:
        if stratum not in strata.tied:
            weight, enough = strata.weights[stratum], 1.0 * (trial.decision >= stratum)
            values += [weight, enough, enough]
            weights += [grouping.equal, *(grouping.weigh(weight * arm) for arm in trial.sides)]
    if not values:
        return {}
    found = means(grouping, values, weights)
    sizes, changes = found[::3], map(sub, found[2::3], found[1::3])
    total = reduce(add, map(mul, sizes, changes))
    estimates = {Key("prevented", grouping): total.times(grouping.equal.mass).interval()}
    if trial.k > 1:
        estimates[Key("ace_preventable", grouping)] = (total / reduce(add, sizes)).interval().clip(-1, 1)
    return estimates
