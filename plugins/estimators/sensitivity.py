"""How the effects by stratum move if makers see risks that the covariates miss."""

from collections.abc import Iterator
from itertools import cycle
from typing import Annotated

import numpy as np
from pydantic import Field

from auditkit import Axis, Context, Estimator, Figure, Finding, Layer, Options, Panel, Section, Several, label

from .display import CHANGE, TONES, support, trial_of
from .export import estimates_tables
from .methods import sensitivity as model
from .methods.means import Measured
from .methods.principal import aim
from .methods.trial import Trial
from .wording import aim_name, assumptions

TITLE = "If [makers] see more than the covariates"
_STANDINGS: dict[model.Standing, str] = {
    "tied": "At ρ = {rho} the thresholds keep their order only if two are equal, which empties a stratum.",
    "refuted": "The data cannot be fitted with ordered thresholds at ρ = {rho}, so no effect is given there.",
    "failed": "The fit did not converge at ρ = {rho}, so no effect is given there.",
}


class SensitivityOptions(Options):
    """Options of `sensitivity`."""

    rho: Several[Annotated[float, Field(ge=-0.9, le=0.9)]] = Field(
        default=(-0.1, 0.0, 0.1, 0.3, 0.5), min_length=1
    )
    """The correlations to try between a maker's unexplained strictness and a case's unexplained risk."""


def sensitivity(context: Context, options: SensitivityOptions) -> list[Section]:
    trial = trial_of(context)
    found = model.sensitivity(trial, options.rho)
    rhos = [rho for rho, standing in found.standing.items() if standing in ("fits", "tied")]
    curves = {
        aim_name(trial, stratum): Measured.join(
            [
                found.estimates.get(aim(stratum, trial.k)[0], trial.everyone, stratum=stratum, rho=rho)
                for rho in rhos
            ]
        )
        for stratum in (trial.strata if rhos else ())
    }
    findings = list(_conclusions(trial, rhos, curves)) if rhos else []
    for standing, text in _STANDINGS.items():
        if there := [rho for rho, own in found.standing.items() if own == standing]:
            findings.append(Finding(text, {"rho": label([_listed(there)])}, support=support(trial.everyone)))
    return [
        Section(
            TITLE,
            part="trial",
            findings=findings,
            figures=[_figure(trial, rhos, curves)] if rhos else [],
            tables=list(estimates_tables("sensitivity", trial, found.estimates)),
            assumptions=[
                *assumptions(trial, scores=False),
                "Strictness and risk follow probit models, whose errors have correlation ρ.",
            ],
        )
    ]


def _listed(rhos: list[float]) -> str:
    return ", ".join(f"{rho:g}".replace("-", "−") for rho in rhos)


def _conclusions(trial: Trial, rhos: list[float], curves: dict[str, Measured]) -> Iterator[Finding]:
    """Where an interval's side of 0 differs from that at the ρ nearest to 0."""
    fewest, base, steady = support(trial.everyone), int(np.argmin(np.abs(rhos))), True
    words = ("unclear", "an increase", "a decrease")
    for name, curve in curves.items():
        given = np.flatnonzero(np.isfinite(curve.lower))
        first = min(given, key=lambda at: abs(rhos[at]), default=base)
        for sign in sorted(set(curve.sign[given]) - {curve.sign[first]}):
            steady, there = False, [rhos[at] for at in given if curve.sign[at] == sign]
            yield Finding(
                f"For “{{aim}}” the effect is {words[curve.sign[first]]} at ρ = {{base}}, "
                f"but {words[sign]} at ρ = {{rho}}.",
                {
                    "aim": label([name]),
                    "base": label([_listed([rhos[first]])]),
                    "rho": label([_listed(there)]),
                },
                support=fewest,
            )
    if steady and len(rhos) > 1:
        text = "No conclusion about a stratum changes over ρ = {rho}."
        yield Finding(text, {"rho": label([_listed(rhos)])}, support=fewest)


def _figure(trial: Trial, rhos: list[float], curves: dict[str, Measured]) -> Figure:
    layers = [
        Layer("points", np.arange(len(rhos)), curve.value, name, tone, lower=curve.lower, upper=curve.upper)
        for (name, curve), tone in zip(curves.items(), cycle(TONES))
    ]
    axes = Axis("ρ", categories=tuple(_listed([rho]) for rho in rhos)), Axis(CHANGE, "points")
    halves = {"Safe and risky": [layers[0], layers[-1]], "Preventable": layers[1:-1]}
    return Figure(
        "trial_sensitivity",
        "Effects by stratum as hidden information grows",
        "At ρ = 0, [makers] know no more of the risk than the covariates say. Above 0, they are stricter "
        "with [cases] that are riskier in ways the data does not record. An effect whose 95% interval "
        "stays on one side of 0 does not depend on which is true.",
        [Panel(*axes, [Layer("rule", y=[0], tone="ink"), *own], title) for title, own in halves.items()],
        support=support(trial.everyone),
    )


ESTIMATOR = Estimator(
    name="sensitivity",
    description="The effects by stratum over a grid of hidden confounding, by maximum likelihood.",
    title=TITLE,
    order=50,
    options=SensitivityOptions,
    run=sensitivity,
)
