"""The estimators of a randomised trial of machine assistance (Imai 2020; Ben-Michael et al. 2024)."""

from collections.abc import Iterator

import auditkit as ak

from . import (
    bounds,
    decisions,
    diagnostics,
    itt,
    optimal_decision,
    optimal_provision,
    principal_fairness,
    principal_score,
    sensitivity,
    systems,
)
from .glossary import TERMS
from .methods.principal import Strata


@ak.hookimpl
def auditkit_estimators() -> Iterator[ak.Estimator]:
    yield ak.Estimator(
        name="decisions",
        description="The decisions in each arm, and whether showing the recommendation changed them.",
        title=decisions.TITLE,
        question=decisions.QUESTION,
        order=10,
        per_outcome=False,
        run=decisions.decisions,
        background=True,
    )
    yield ak.Estimator(
        name="itt",
        description="Intention-to-treat effects on each decision and outcome, by subgroup and by maker.",
        title=itt.TITLE,
        order=20,
        run=itt.itt,
        background=True,
    )
    yield ak.Estimator(
        name="bounds",
        description="Signs and bounds of the effects in each principal stratum, with no outcome model.",
        title=bounds.TITLE,
        question=bounds.QUESTION,
        order=30,
        run=bounds.bounds,
        background=True,
    )
    yield ak.Estimator(
        name="principal_score",
        provides=(Strata,),
        description="Each principal stratum's share and the effects in it, by principal-score weighting.",
        title=principal_score.TITLE,
        order=40,
        options=principal_score.ScoreOptions,
        run=principal_score.principal_score,
    )
    yield ak.Estimator(
        name="sensitivity",
        description="The effects by stratum over a grid of hidden confounding, by maximum likelihood.",
        title=sensitivity.TITLE,
        order=50,
        options=sensitivity.SensitivityOptions,
        run=sensitivity.sensitivity,
        background=True,
    )
    yield ak.Estimator(
        name="principal_fairness",
        description="The largest gap between protected groups in each stratum and arm, and its change.",
        title=principal_fairness.TITLE,
        question=principal_fairness.QUESTION,
        order=60,
        options=principal_fairness.PrincipalFairnessOptions,
        requires=("protected",),
        needs=(Strata,),
        run=principal_fairness.principal_fairness,
    )
    yield ak.Estimator(
        name="optimal_decision",
        description="The decision that maximises expected utility, over a grid of costs, beside the makers'.",
        title=optimal_decision.TITLE,
        order=70,
        options=optimal_decision.DecisionOptions,
        needs=(Strata,),
        run=optimal_decision.optimal_decision,
    )
    yield ak.Estimator(
        name="optimal_provision",
        description="A short rule for when to show the recommendation, tested against always and never.",
        title=optimal_provision.TITLE,
        question=optimal_provision.QUESTION,
        order=80,
        options=optimal_provision.ProvisionOptions,
        needs=(Strata,),
        run=optimal_provision.optimal_provision,
    )
    yield ak.Estimator(
        name="systems",
        description="Makers alone, with the machine, and the machine alone: errors, preference, overrides.",
        title=systems.TITLE,
        question=systems.QUESTION,
        order=90,
        options=systems.SystemsOptions,
        run=systems.systems,
    )
    yield ak.Estimator(
        name="diagnostics",
        description="Covariate balance, overlap, refuted assumptions, and spillover from day to day.",
        title=diagnostics.TITLE,
        order=100,
        per_outcome=False,
        options=diagnostics.DiagnosticsOptions,
        run=diagnostics.diagnostics,
        background=True,
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("trial", "The trial", order=70, terms=TERMS)
