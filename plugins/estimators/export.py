"""Estimates as the rows of estimates.csv."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from auditkit import Column, Table, count, label, maker_id, number

from .display import group_columns, subgroup_names
from .methods.estimates import Estimates, Key
from .methods.means import Measured
from .methods.trial import Trial


def estimates_tables(estimator: str, trial: Trial, estimates: Estimates) -> Iterator[Table]:
    """One table each for the audit, the groups and the makers, so that each can be withheld on its own."""
    by_scope: dict[Literal["audit", "group", "maker"], list[tuple[Key, Measured]]] = {}
    for key, measured in estimates:
        of_makers, of_groups = key.grouping is trial.makers, key.grouping in trial.groups
        by_scope.setdefault("maker" if of_makers else "group" if of_groups else "audit", []).append(
            (key, measured)
        )
    for scope, entries in by_scope.items():
        columns = _columns(estimator, trial, entries, scope == "maker")
        if scope == "group":
            named = {grouping: group_columns(trial, grouping) for grouping in trial.groups}
            for name, column in named[trial.groups[0]].items():
                values = np.concatenate([named[key.grouping][name].values for key, _ in entries])
                columns[name] = Column(column.kind, values)
        if scope == "maker":
            told = np.isfinite(columns["estimate"].values) | np.isfinite(columns["lower"].values)
            columns = {name: column.take(told) for name, column in columns.items()}
        yield Table("estimates", "Estimates", columns, scope=scope, shown=False)


def _columns(
    estimator: str, trial: Trial, entries: Sequence[tuple[Key, Measured]], of_makers: bool
) -> dict[str, Column]:
    keys, measured = [key for key, _ in entries], Measured.join([measured for _, measured in entries])
    entry = np.repeat(np.arange(len(keys)), [key.grouping.levels for key in keys])
    # Numbers follow the user's decision levels, even where one of them was never used.
    strata = [0, *trial.codes[1:], len(trial.cases.decision_levels)]

    def repeated(values: Sequence[float | None]) -> Column:
        return number(np.array(values, dtype=float)[entry])

    if of_makers:
        subgroup = label(["all"]).take(entry * 0)
        maker = maker_id(keys[0].grouping.labels.names).take(np.arange(len(entry)) % keys[0].grouping.levels)
    else:
        subgroup = label([name for key in keys for name in subgroup_names(key.grouping)])
        maker = label([None] * len(entry))
    return {
        "estimator": label([estimator]).take(entry * 0),
        "estimand": label([key.estimand for key in keys]).take(entry),
        "subgroup": subgroup,
        "maker": maker,
        "decision": repeated([None if key.decision is None else trial.codes[key.decision] for key in keys]),
        "stratum": repeated([None if key.stratum is None else strata[key.stratum] for key in keys]),
        "arm": repeated([key.arm for key in keys]),
        "rho": repeated([key.rho for key in keys]),
        "loss_ratio": repeated([key.loss_ratio for key in keys]),
        "estimate": number(measured.value),
        "se": number(measured.se),
        "bound_lower": number(measured.bound_lower),
        "bound_upper": number(measured.bound_upper),
        "lower": number(measured.lower),
        "upper": number(measured.upper),
        "fewest_cases": count(np.concatenate([np.minimum(*key.grouping.arm_sizes) for key in keys])),
    }
