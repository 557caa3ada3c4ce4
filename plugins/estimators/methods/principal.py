"""Principal scores, and the effects that weighting by them identifies (Ding and Lu 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress, pairwise
from operator import add

import numpy as np

from auditkit import Bools, CannotCompute, Floats, Ints

from .arms import arms
from .bounds import require_unrefuted
from .covariates import Covariate
from .estimates import Estimates
from .fitted import Fitted, known
from .means import REFUTED, Estimate, Grouping, Measured
from .models import Link, chance_below, fit_outcome
from .trial import Trial


@dataclass(frozen=True)
class Strata:
    """How far each case belongs to each stratum. Any scores that add up to 1 will do."""

    trial: Trial
    weights: Mapping[int, Fitted]
    tied: tuple[int, ...] = ()
    """The strata that keeping the decisions in order left empty."""
    separated: tuple[Covariate | int, ...] = ()
    """The covariates and decisions at which the outcome does not vary, or which only repeat others."""

    def expected(self, payoff: Floats) -> Fitted:
        """Σ_r e_r payoff[case, r], with a column for each of the trial's strata."""
        terms: list[Fitted] = [w * column for w, column in zip(self.weights.values(), payoff.T, strict=True)]
        return sum(terms[1:], terms[0])

    @cached_property
    def contradicted(self) -> bool:
        """Whether the scores misstate ΔP(Y=1) or ΔP(D=0, Y=1), which the arms give with no model.

        They do when the recommendation tells makers of a risk that the covariates miss.
        """
        trial = self.trial
        if not trial.affected:
            return False
        missed = known(trial.event) - self.expected(1.0 * (trial.decision[:, None] < np.array(trial.strata)))
        differences = (
            trial.everyone.mean(error, trial.shown) - trial.everyone.mean(error, ~trial.shown)
            for error in (missed, missed * (trial.decision == 0))
        )
        return any(difference.measured(REFUTED / 2).sign[0] for difference in differences)

    def present(self, grouping: Grouping, stratum: int) -> Bools:
        """Where each arm is expected to hold at least one case of the stratum."""
        weight = self.weights[stratum].value
        return np.asarray(np.minimum(*(grouping.total(weight * arm) for arm in self.trial.sides)) >= 1)


def principal_scores(trial: Trial, link: Link = "probit") -> Strata:
    """e_r = P(Y=0 | D=r, x) - P(Y=0 | D=r-1, x), from one model of both arms whose thresholds are ordered.

    Where the decision cannot change the outcome, the outcome itself is the stratum.
    """
    trial.require_model()
    require_unrefuted(trial)
    if not trial.affected:
        return Strata(trial, {0: known(~trial.event), trial.k + 1: known(trial.event)})
    levels = trial.k + 1
    fit = trial.fit(fit_outcome(trial.design.x, trial.event, trial.decision, levels, link))
    if fit.reversal(levels) < REFUTED:
        raise CannotCompute(
            "Among [cases] with like covariates, the [event] was clearly more common after a stricter "
            "decision. So either strictness causes it, or [makers] see risks that the covariates miss, and "
            "principal scores hold in neither event. The sensitivity analysis allows for the second."
        )
    indices = (fit.index(d, levels) for d in range(levels))
    clear = [index.through(*chance_below(index.value, link)) for index in indices]
    ladder = [known(np.zeros(len(trial))), *clear, known(np.ones(len(trial)))]
    # On standardised columns no coefficient that the data pins down has a variance near this.
    loose = np.diag(fit.optimum.inverse)[levels:] > 5
    rates = np.bincount(trial.decision, trial.event) / np.bincount(trial.decision)
    return Strata(
        trial,
        {stratum: above - below for stratum, (below, above) in enumerate(pairwise(ladder))},
        tuple((np.flatnonzero(fit.tied(levels)) + 1).tolist()),
        (*np.flatnonzero(rates % 1 == 0).tolist(), *compress(trial.design.covariates, loose)),
    )


def aim(stratum: int, k: int) -> tuple[str, Bools, int]:
    """A stratum's summary effect: its name, the decisions whose share it follows, and its sign."""
    decisions = np.arange(k + 1)
    if stratum == 0:
        return "ace_safe", decisions == 0, 1
    return ("ace_preventable", decisions >= stratum, 1) if stratum <= k else ("ace_risky", decisions == k, -1)


def right_decisions(trial: Trial) -> Ints:
    """For each stratum, the decision that suits it; k + 1 where none can prevent the event."""
    return np.array(trial.strata if trial.affected else [0, trial.k])


def share_of(estimate: Estimate) -> Measured:
    """A stratum's share. Separation leaves a variance of nearly 0, which is no ground for an interval."""
    measured, cases = estimate.measured().clip(0, 1), np.add(*estimate.grouping.arm_sizes)
    return replace(measured.only(measured.se * cases > 0.2), value=measured.value)


def stratum_effects(strata: Strata) -> Estimates:
    """effect[d, r] = the e_r-weighted share of decision d with the recommendation, less that without.

    Beside these stand each stratum's share and summary effect, and the events prevented,
    n Σ_r P(R=r) ace_preventable[r]. A maker gets the summary effects only.
    """
    trial, estimates = strata.trial, Estimates()
    for grouping in trial.groupings:
        in_detail = grouping is not trial.makers
        saved, preventable = [], []
        for stratum, weight in strata.weights.items():
            present = strata.present(grouping, stratum)
            name, decisions, sign = aim(stratum, trial.k)
            both = arms(grouping, decisions[trial.decision], weight)
            summary = both.difference().only(present)
            estimates.add(name, grouping, summary if sign > 0 else -summary, stratum=stratum)
            if not in_detail:
                continue
            size = grouping.mean(weight)
            # The model holds no group column, so it cannot say how a group's outcomes differ.
            if grouping not in trial.groups or not trial.affected:
                estimates.add("share", grouping, share_of(size), stratum=stratum)
            for d in range(trial.k + 1):
                effect = arms(grouping, trial.decision == d, weight).difference().only(present)
                estimates.add("effect", grouping, effect, decision=d, stratum=stratum)
            if name == "ace_preventable" and stratum not in strata.tied:
                saved.append(size * both.estimate)
                preventable.append(size)
        if saved and grouping not in trial.groups:
            total = reduce(add, saved)
            estimates.add("prevented", grouping, total.times(np.add(*grouping.arm_sizes)).measured())
            if trial.k > 1:
                estimates.add(
                    "ace_preventable", grouping, (total / reduce(add, preventable)).measured().clip(-1, 1)
                )
    return estimates
