"""From an audit's cases to their funnels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import cross_codes, group_sum

from .case_mix import CaseMix, fit_case_mix, intercept, overshoots, share_between_makers, varies_inside_makers
from .funnel import Funnel
from .options import PeerOptions


@dataclass(frozen=True)
class PeerComparison:
    """One case-mix model, which serves the whole audit and each of its periods."""

    context: ak.Context
    options: PeerOptions

    @property
    def maker(self) -> ak.Labels:
        assert self.context.cases.maker is not None
        return self.context.cases.maker

    @cached_property
    def columns(self) -> dict[str, ak.Floats | ak.Labels]:
        """What was named as known of each case."""
        cases, settings = self.context.cases, self.context.settings
        if self.options.method == "spiegelhalter":
            return {}
        named = zip(settings.score, cases.scores.values(), strict=False)
        columns: dict[str, ak.Floats | ak.Labels] = dict(named)
        for frame in (cases.features, cases.covariates):
            columns |= {} if frame is None else {str(name): _values(column) for name, column in frame.items()}
        if cases.treatment is not None:
            columns[str(settings.treatment)] = cases.treatment.astype(float)
        return columns

    @cached_property
    def used(self) -> list[str]:
        return [
            name
            for name, column in self.columns.items()
            if varies_inside_makers(_numbers(column), self.maker.codes)
        ]

    @property
    def unused(self) -> list[str]:
        """Columns that differ only between makers."""
        left = (name for name in self.columns if name not in self.used)
        return [name for name in left if len(np.unique(_numbers(self.columns[name]))) > 1]

    @cached_property
    def mostly_between_makers(self) -> list[str]:
        """Numbers that differ mostly between makers, as a score does that was fitted on who decided."""
        numbers = {name: c for name in self.used if not isinstance(c := self.columns[name], ak.Labels)}
        return [name for name, c in numbers.items() if share_between_makers(c, self.maker.codes) > 0.5]

    @property
    def within(self) -> ak.Labels | None:
        return None if self.options.method == "spiegelhalter" else self.context.cases.within

    @cached_property
    def case_mix(self) -> CaseMix:
        columns = [self.columns[name] for name in self.used]
        numbers = [column for column in columns if not isinstance(column, ak.Labels)]
        factors: list[ak.Ints] = [
            column.codes.astype(np.int32) + 1 for column in columns if isinstance(column, ak.Labels)
        ]
        factors += [] if self.within is None else [self.within.codes]
        return fit_case_mix(self.context.cases.flag, self.maker.codes, numbers, factors)

    def funnel(self, rows: ak.Ints | None = None) -> Funnel:
        """Of all the cases, or of these alone."""
        cases, chosen = self.context.cases, slice(None) if rows is None else rows
        flag, maker = ak.kept(cases.flag[chosen]), ak.kept(self.maker.codes[chosen])
        if flag.all() or not flag.any():
            raise ak.CannotCompute("Every [case] had the same decision, so the [makers] cannot differ.")
        alone = np.zeros(len(self.maker), bool)
        if self.within is not None:
            alone = _works_alone(maker, self.within.codes[chosen], len(self.maker))
        if np.count_nonzero(group_sum(maker, groups=len(alone))[~alone]) < 2:
            inside = "" if self.within is None else " who share a level of --within"
            raise ak.CannotCompute(f"It needs two or more [makers]{inside}.")
        case_mix = self.case_mix
        if rows is None and self.mostly_between_makers and not self.options.trust_case_mix:
            self._refuse_overshoot()
        if rows is not None:
            log_odds = ak.kept(case_mix.log_odds[rows])
            case_mix = CaseMix(log_odds + intercept(flag, log_odds), case_mix.variance)
        return Funnel.of(
            flag,
            case_mix,
            maker,
            None if cases.unit is None else cases.unit.codes[chosen],
            method=self.options.method,
            min_cases=max(self.options.min_cases, self.context.settings.min_cases),
            excluded=alone,
        )

    def _refuse_overshoot(self) -> None:
        if overshoots(self.context.cases.flag, self.case_mix.log_odds, self.maker.codes):
            settings = self.context.settings
            columns = ", ".join(self.mostly_between_makers)
            raise (ak.CannotCompute if settings.audits_makers or settings.treatment else ak.InputError)(
                f"By {columns}, colleagues' flag rates should differ far more than they do, "
                "as happens when a score was fitted with knowledge of who decided. Leave it out or, if it "
                "was made without that knowledge, add --set peers.trust_case_mix=true."
            )


def _values(column: Any) -> ak.Floats | ak.Labels:
    """The columns of a partitioned audit come as these already."""
    if not isinstance(column, pd.Series):
        return cast("ak.Floats | ak.Labels", column)
    if column.dtype == "category":
        return ak.Labels(column.cat.codes.to_numpy(), column.cat.categories.to_numpy(object))
    return column.to_numpy()


def _numbers(column: ak.Floats | ak.Labels) -> ak.Floats | ak.Ints:
    return column.codes if isinstance(column, ak.Labels) else column


def _works_alone(maker: ak.Ints, level: ak.Ints, makers: int) -> ak.Bools:
    """Whether most of a maker's cases are in levels that no colleague works in."""
    pairs = cross_codes(maker, level)
    lone = (np.bincount(pairs.second) == 1)[pairs.second]
    return group_sum(pairs.first, group_sum(pairs.cell) * np.where(lone, 1, -1), makers) > 0
