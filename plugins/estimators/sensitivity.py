"""Effects in the principal strata when makers see risks that the covariates miss.

D* = x'β_z + ε1 is cut at each arm's own points, the event happens when R* = x'α + ε2 passes δ_D, and the
errors are standard normal with correlation ρ. Theta holds δ, α, and then each arm's cuts and slopes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress, cycle, pairwise
from operator import add
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import auditkit as ak
from auditkit.stats import Runs

from .export import estimates_tables
from .methods.bivariate_normal import dependence
from .methods.bounds import require_unrefuted
from .methods.delta_method import SandwichFit
from .methods.grouping import Estimates, Grouping, Key
from .methods.likelihood import maximise
from .methods.means import Linearised, means
from .methods.models import DecisionModel, index_matrix, joint_log_likelihood, link_cdf
from .methods.principal import share_of, summary_effect
from .methods.trial import Trial
from .methods.trial_estimate import REFUTING_P, TrialEstimate
from .phrases import assumptions, effect_name
from .presentation import CHANGE, TONES, one_section
from .validation import trial_of

TITLE = "If [makers] see more than the covariates"
_FAR = 37.0
"""Stands for an infinite cut, beside a decision that an arm never used."""
_BLOCK = 2**16
FitStatus = Literal["fits", "tied", "refuted", "failed"]
"""Whether the thresholds come out in order, need the constraint, contradict it, or cannot be found."""
_STATUS_TEXTS: dict[FitStatus, str] = {
    "tied": "At ρ = {rho} the thresholds keep their order only if two are equal, which empties a stratum.",
    "refuted": "The data cannot be fitted with ordered thresholds at ρ = {rho}, so no effect is given there.",
    "failed": "The fit did not converge at ρ = {rho}, so no effect is given there.",
}


class SensitivityOptions(ak.Options):
    """Options of `sensitivity`."""

    rho: ak.Several[Annotated[float, Field(ge=-0.9, le=0.9)]] = Field(
        default=(-0.1, 0.0, 0.1, 0.3, 0.5), min_length=1
    )
    """The correlations to try between a maker's unexplained strictness and a case's unexplained risk."""


def fit_at_each_rho(trial: Trial, rhos: Sequence[float]) -> tuple[dict[float, FitStatus], Estimates]:
    """Fit the model by maximum likelihood at each ρ, with delta-method intervals from the sandwich.

    A ρ that is refuted or failed has no estimates.
    """
    if not trial.affected:
        raise ak.CannotCompute(
            "The decision cannot change the outcome, so the strata are seen, and nothing need be varied."
        )
    trial.require_model()
    require_unrefuted(trial)
    x, levels, sign = trial.design.x, trial.k + 1, 1.0 - 2 * trial.event
    start, arm_models, decided = trial.outcome_probit.theta, [], []
    for arm, model in zip(trial.sides, trial.decision_models, strict=True):
        arm_models.append((model, len(start)))
        for level, sides, term in model.terms(x, trial.decision, arm, len(start)):
            threshold = np.r_[level, levels : levels + x.shape[1]]
            decided.append((replace(term, positions=np.array([*term.positions, threshold])), sides))
        start = np.r_[start, model.theta]

    # At ρ = 0 the likelihood is the product of those of the three separate models.
    fitted: dict[float, ak.Floats] = {0.0: start}
    statuses: dict[float, FitStatus] = {}
    estimates = Estimates()
    for rho in sorted(set(rhos), key=lambda rho: (abs(rho), rho)):
        parts = [
            replace(term, likelihood=partial(joint_log_likelihood, sign[term.rows], rho, sides=sides))
            for term, sides in decided
        ]
        try:
            fit = trial.sandwich(maximise(parts, _start(fitted, rho, levels + x.shape[1]), ordered=levels))
        except ak.CannotCompute:
            statuses[rho] = "failed"
            continue
        fitted[rho] = fit.mle.theta
        statuses[rho] = (
            "refuted" if fit.reversal(levels) < REFUTING_P else "tied" if fit.tied(levels).any() else "fits"
        )
        if statuses[rho] != "refuted":
            _add_effects(estimates, trial, _cumulative_means(trial, fit, arm_models, rho), rho)
    return dict(sorted(statuses.items())), estimates


def _start(fitted: dict[float, ak.Floats], rho: float, moving: int) -> ak.Floats:
    """The nearest fit, with its first parameters, the outcome's, on the line through the next nearest."""
    nearest, *others = sorted(fitted, key=lambda done: abs(done - rho))
    start = fitted[nearest].copy()
    if others:
        start[:moving] += (start - fitted[others[0]])[:moving] * (rho - nearest) / (nearest - others[0])
    return start


def _cumulative_means(
    trial: Trial, fit: SandwichFit, arm_models: Sequence[tuple[DecisionModel, int]], rho: float
) -> dict[Grouping, list[Linearised]]:
    """The means of P(R <= r | x), and then for each d < k those of Δ P(D <= d, R <= r | x), for every r.

    Cases are taken a block at a time, so that their derivatives are summed while still in the cache.
    """
    k, x, theta = trial.k, trial.design.x, fit.mle.theta

    def selector(cut: int, slopes: int) -> ak.Floats:
        """The matrix that takes theta to the cut and the slopes of one index."""
        return np.eye(len(theta))[np.r_[cut, slopes : slopes + x.shape[1]]]

    thresholds = np.array([selector(r, k + 1) for r in range(k + 1)])
    cuts, beyond = np.zeros((2, k, *thresholds.shape[1:])), np.zeros((2, k, 1))
    for arm, (model, first) in enumerate(arm_models):
        for d, above in enumerate(model.cut_above[:k]):
            if 0 <= above < model.cuts:
                cuts[arm, d] = selector(first + above, first + model.cuts)
            else:
                beyond[arm, d] = -_FAR if above < 0 else _FAR

    values, size = np.ones((k + 1, k + 2, len(trial))), _BLOCK // (k + 1) ** 2
    sums = {g: np.zeros((g.levels, 3, k + 1, k + 2, x.shape[1] + 1)) for g in trial.subgroups}
    # Each value's derivative in the cut without the recommendation, in that with it, and in the threshold.
    buffer = np.zeros((3, k + 1, k + 2, min(size, len(trial))))
    for start in range(0, len(trial), size):
        rows = np.arange(start, min(start + size, len(trial)))
        matrix = index_matrix(x, rows)
        block, slopes = values[..., start : start + size], buffer[..., : len(rows)]
        cut, threshold = (cuts @ theta @ matrix + beyond)[:, :, None], thresholds @ theta @ matrix
        (lenient, in_cut), (clear, in_threshold) = link_cdf(cut, "probit"), link_cdf(threshold, "probit")
        excess, excess_in_cut, excess_in_threshold = dependence(cut, threshold, rho, coarse=True)
        eased = lenient[1] - lenient[0]
        block[0, :-1], slopes[2, 0, :-1] = clear, in_threshold
        block[1:, -1:], slopes[:2, 1:, -1:] = eased, in_cut
        block[1:, :-1] = eased * clear + (excess[1] - excess[0])
        slopes[:2, 1:, :-1] = in_cut * clear + excess_in_cut
        slopes[2, 1:, :-1] = eased * in_threshold + (excess_in_threshold[1] - excess_in_threshold[0])
        for grouping, total in sums.items():
            levels = Runs(grouping.by_level.codes[rows], grouping.levels)
            total += levels.products(slopes.reshape(-1, len(rows)), matrix.T).reshape(total.shape)

    found = {}
    for grouping, total in sums.items():
        gradient = np.zeros((grouping.levels, k + 1, k + 2, len(theta)))
        gradient[:, 1:] = total[:, 1, 1:] @ cuts[1] - total[:, 0, 1:] @ cuts[0]
        gradient[:, :, :-1] += np.vecmat(total[:, 2, :, :-1], thresholds)
        summed = fit, gradient.reshape(grouping.levels, -1, len(theta))
        found[grouping] = means(grouping, values.reshape(-1, len(trial)), summed=summed)
    return found


def _add_effects(
    estimates: Estimates, trial: Trial, cumulative_means: dict[Grouping, list[Linearised]], rho: float
) -> None:
    """effect[d, r] = mean over x of [P(D(1)=d, R=r | x) - P(D(0)=d, R=r | x)] / mean of P(R=r | x)."""
    k = trial.k
    for grouping, found in cumulative_means.items():
        shares, *eased = (
            [found[at], *(above - below for below, above in pairwise(found[at : at + k + 2]))]
            for at in range(0, len(found), k + 2)
        )
        for stratum, share in enumerate(shares):
            estimates[Key("share", grouping, stratum=stratum, rho=rho)] = share_of(share)
            present = share.value * grouping.smaller_arm >= 1
            zero = share.times(0)
            cumulative = [zero, *(moved[stratum] / share for moved in eased), zero]
            effects = [above - below for below, above in pairwise(cumulative)]
            name, decisions, sign = summary_effect(stratum, k)
            summary = reduce(add, compress(effects, decisions)).times(sign)
            for d, effect in [(None, summary), *enumerate(effects if grouping is trial.everyone else ())]:
                key = Key(name if d is None else "effect", grouping, decision=d, stratum=stratum, rho=rho)
                estimates[key] = effect.interval().clip(-1, 1).only(present)


def sensitivity(context: ak.Context, options: SensitivityOptions) -> list[ak.Section]:
    trial = trial_of(context)
    statuses, estimates = fit_at_each_rho(trial, options.rho)
    rhos = [rho for rho, status in statuses.items() if status in ("fits", "tied")]
    curves = {}
    for stratum in trial.strata if rhos else ():
        keys = (
            Key(summary_effect(stratum, trial.k)[0], trial.everyone, stratum=stratum, rho=rho) for rho in rhos
        )
        curves[effect_name(trial, stratum)] = TrialEstimate.stack([estimates[key] for key in keys])
    findings = list(_conclusions(trial, rhos, curves)) if rhos else []
    for status, text in _STATUS_TEXTS.items():
        if there := [rho for rho, own in statuses.items() if own == status]:
            findings.append(ak.Finding(text, {"rho": _rho_column(there)}, support=trial.support))
    tables = estimates_tables("sensitivity", trial, estimates)
    figures = [_figure(trial, rhos, curves)] if rhos else []
    assumed = [
        *assumptions(trial, scores=False),
        "Strictness and risk follow probit models, whose errors have correlation ρ.",
    ]
    return one_section(TITLE, findings, figures, tables, assumed, annex=True)


def _rho_column(rhos: list[float]) -> ak.Column:
    return ak.label([", ".join(f"{rho:g}" for rho in rhos).replace("-", "−")])


def _conclusions(trial: Trial, rhos: list[float], curves: dict[str, TrialEstimate]) -> Iterator[ak.Finding]:
    """Where an interval's side of 0 differs from that at the ρ nearest to 0."""
    fewest, base, steady = trial.support, int(np.argmin(np.abs(rhos))), True
    words = ("unclear", "an increase", "a decrease")
    for name, curve in curves.items():
        given = np.flatnonzero(np.isfinite(curve.lower))
        first = min(given, key=lambda at: abs(rhos[at]), default=base)
        for sign in sorted(set(curve.sign[given]) - {curve.sign[first]}):
            steady, there = False, [rhos[at] for at in given if curve.sign[at] == sign]
            text = (
                f"For “{{aim}}” the effect is {words[curve.sign[first]]} at ρ = {{base}}, "
                f"but {words[sign]} at ρ = {{rho}}."
            )
            values = {"aim": ak.label([name]), "base": _rho_column([rhos[first]]), "rho": _rho_column(there)}
            yield ak.Finding(text, values, support=fewest)
    if not steady:
        text = "Some effects by stratum would read otherwise if [makers] see risks that the covariates miss."
        yield ak.Finding(text, question="How sure is it?", support=fewest)
    if steady and len(rhos) > 1:
        text = "No conclusion about a stratum changes over ρ = {rho}."
        yield ak.Finding(text, {"rho": _rho_column(rhos)}, support=fewest)


def _figure(trial: Trial, rhos: list[float], curves: dict[str, TrialEstimate]) -> ak.Figure:
    layers = [
        ak.Layer(
            "points", np.arange(len(rhos)), curve.value, name, tone, lower=curve.lower, upper=curve.upper
        )
        for (name, curve), tone in zip(curves.items(), cycle(TONES))
    ]
    axes = (
        ak.Axis("ρ", categories=tuple(f"{rho:g}".replace("-", "−") for rho in rhos)),
        ak.Axis(CHANGE, "points"),
    )
    halves = {"Safe and risky": [layers[0], layers[-1]], "Preventable": layers[1:-1]}
    return ak.Figure(
        "trial_sensitivity",
        "Effects by stratum as hidden information grows",
        "At ρ = 0, [makers] know no more of the risk than the covariates say. Above 0, they are stricter "
        "with [cases] that are riskier in ways the data does not record. An effect whose 95% interval "
        "stays on one side of 0 does not depend on which is true.",
        [
            ak.Panel(*axes, [ak.Layer("rule", y=[0], tone="ink"), *own], title)
            for title, own in halves.items()
        ],
        support=trial.support,
    )
