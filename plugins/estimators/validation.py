"""The trial of a context, which is refused before anything is estimated if it is too large or confounded."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

import auditkit as ak

from .methods.trial import Trial

MOST_DECISIONS = 12
"""There is an effect for each decision in each stratum, so the results grow with the square of this."""
MOST_CATEGORIES = 100
CASES_PER_GROUP = 10
SPANS = 5


def trial_of(context: ak.Context) -> Trial:
    """The one trial that all estimators of this outcome share. Raises InputError."""
    return context.once(_validated)


def _validated(context: ak.Context) -> Trial:
    cases, settings = context.cases, context.settings
    called = tuple(settings.label_of(settings.decision or "", level) for level in cases.decision_levels)
    trial = Trial(cases, context.outcome, settings.outcome_affected is not False, called)
    if trial.k >= MOST_DECISIONS:
        raise ak.InputError(
            f"--decision {settings.decision!r} has {trial.k + 1:,} levels, and a trial takes at most "
            f"{MOST_DECISIONS}. Put them into bands."
        )
    for name, labels in cases.protected.items():
        if len(labels) > MOST_CATEGORIES:
            raise ak.InputError(
                f"--protected {name!r} has {len(labels):,} values, and a trial takes at most "
                f"{MOST_CATEGORIES}. Put them into bands, or give the column as one of the --covariates."
            )
    for name, labels in cases.groups.items():
        if len(labels) > max(MOST_CATEGORIES, len(trial) // CASES_PER_GROUP):
            raise ak.InputError(
                f"--group {name!r} has {len(labels):,} values for {len(trial):,} cases. Beyond "
                f"{MOST_CATEGORIES} groups a trial needs {CASES_PER_GROUP} cases a group. Use larger groups."
            )
    cases = trial.cases
    period = None if cases.period is None else cases.period.codes
    for column, time in ((settings.day, cases.day), (settings.date, cases.date), (settings.period, period)):
        if time is not None and _confounded(trial, pd.factorize(time, sort=True)[0].clip(0)):
            raise ak.InputError(
                f"The share of cases that were shown the recommendation changed over {column!r}, and so did "
                "the decisions or outcomes inside the arms. The passing of time would be taken for the "
                "tool's effect. Use --where to keep a stretch in which the chance of being shown was fixed."
            )
    return trial


def _confounded(trial: Trial, time: ak.Ints) -> bool:
    """Whether the arms fall unevenly over the fifths of the trial, and anything else moves over them too."""
    span, rows = time * SPANS // (time.max() + 1), np.arange(len(trial))
    if trial.cluster is not None:
        # Clusters that were assigned whole count once. The trial's own order would pick a lenient decision.
        given = np.argsort(trial.position)
        first = given[np.unique(trial.unit[given], return_index=True)[1]]
        rows = first if (trial.shown[first][trial.unit] == trial.shown).all() else rows
    return homogeneity_pvalue(trial.shown[rows], span[rows]) < 0.001 and any(
        homogeneity_pvalue(hit[arm], span[arm]) < 0.05
        for hit in (trial.flag, trial.event)
        for arm in trial.sides
    )


def homogeneity_pvalue(hit: ak.Bools, span: ak.Ints) -> float:
    """The p-value of Pearson's test that `hit` is as common in every span or group."""
    sizes, share = np.bincount(span), hit.mean()
    hits, sizes = np.bincount(span, hit)[sizes > 0], sizes[sizes > 0]
    if len(sizes) < 2 or share in (0, 1):
        return 1.0
    return float(chdtrc(len(sizes) - 1, ((hits - sizes * share) ** 2 / sizes).sum() / (share * (1 - share))))
