"""Estimates as the rows of estimates.csv."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

import auditkit as ak

from .methods.grouping import Estimates
from .methods.trial import Trial
from .methods.trial_estimate import TrialEstimate
from .presentation import group_columns, subgroup_names


def estimates_tables(estimator: str, trial: Trial, estimates: Estimates) -> Iterator[ak.Table]:
    """One table each for the audit, the groups and the makers, so that each can be withheld on its own."""
    by_scope: dict[Literal["audit", "group", "maker"], Estimates] = {}
    for key, estimate in estimates.items():
        of_makers, of_groups = key.grouping is trial.makers, key.grouping in trial.groups
        by_scope.setdefault("maker" if of_makers else "group" if of_groups else "audit", {})[key] = estimate
    for scope, entries in by_scope.items():
        columns = _columns(estimator, trial, entries, scope == "maker")
        if scope == "group":
            named = {grouping: group_columns(trial, grouping) for grouping in trial.groups}
            for name, column in named[trial.groups[0]].items():
                values = np.concatenate([named[key.grouping][name].values for key in entries])
                columns[name] = ak.Column(column.kind, values)
        if scope == "maker":
            told = np.isfinite(columns["estimate"].values) | np.isfinite(columns["lower"].values)
            columns = {name: column.take(told) for name, column in columns.items()}
        yield ak.Table("estimates", "Estimates", columns, scope=scope, shown=False)


def _columns(estimator: str, trial: Trial, entries: Estimates, of_makers: bool) -> dict[str, ak.Column]:
    keys, estimate = list(entries), TrialEstimate.stack(list(entries.values()))
    entry = np.repeat(np.arange(len(keys)), [key.grouping.levels for key in keys])
    se = np.concatenate([np.broadcast_to(each.se, each.least.shape) for each in entries.values()])
    exported = np.array([each.exported for each in entries.values()])
    has_value, has_bounds = (exported != "bounds")[entry], (exported != "value")[entry]
    # Numbers follow the user's decision levels, even where one of them was never used.
    strata = [0, *trial.codes[1:], len(trial.cases.decision_levels)]

    def repeated(values: Sequence[float | None]) -> ak.Column:
        return ak.number(np.array(values, dtype=float)[entry])

    if of_makers:
        subgroup = ak.label(["all"]).take(entry * 0)
        maker = ak.maker_id(keys[0].grouping.labels.names).take(
            np.arange(len(entry)) % keys[0].grouping.levels
        )
    else:
        subgroup = ak.label([name for key in keys for name in subgroup_names(key.grouping)])
        maker = ak.label([None] * len(entry))
    return {
        "estimator": ak.label([estimator]).take(entry * 0),
        "estimand": ak.label([key.estimand for key in keys]).take(entry),
        "subgroup": subgroup,
        "maker": maker,
        "decision": repeated([None if key.decision is None else trial.codes[key.decision] for key in keys]),
        "stratum": repeated([None if key.stratum is None else strata[key.stratum] for key in keys]),
        "arm": repeated([key.arm for key in keys]),
        "rho": repeated([key.rho for key in keys]),
        "loss_ratio": repeated([key.loss_ratio for key in keys]),
        "estimate": ak.number(np.where(has_value, estimate.value, np.nan)),
        "se": ak.number(se),
        "bound_lower": ak.number(np.where(has_bounds, estimate.least, np.nan)),
        "bound_upper": ak.number(np.where(has_bounds, estimate.most, np.nan)),
        "lower": ak.number(estimate.lower),
        "upper": ak.number(estimate.upper),
        "fewest_cases": ak.count(np.concatenate([key.grouping.smaller_arm for key in keys])),
    }
