"""Every maker in every period, and what changed. Each array is periods by makers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, PositiveInt

import auditkit as ak
from auditkit.stats import Estimate, Multiplicity, adjust_pvalues

from .case_mix import QUANTILES, percentile
from .comparable import Obstacles
from .performance import FEWEST, MakerResults, Skill, measure
from .period import FIGURES, Period
from .trend import Series, Shift, alpha_spending, intersection_union, two_sided

ABSENT = -1
"""In place of a verdict, for a maker with no case in the period."""


class PeriodOptions(ak.ComparisonOptions):
    """How periods are compared."""

    level: float = Field(default=0.05, gt=0, lt=0.5)
    """The chance of reporting any change when nobody changed, over all looks together."""
    multiplicity: Multiplicity = "bh"
    """The adjustment for the number of makers: Benjamini-Hochberg, Holm, Benjamini-Yekutieli, or none."""
    looks: PositiveInt | Literal["open"] | None = None
    """How many comparisons will ever be made, or `open` for no end. By default, only those made now."""
    ignore: tuple[str, ...] = ()
    """A setting that differs between saved audits but means the same, such as a renamed column; or `order`
    or `makers`, to assert that the audits are oldest first, or that their ids are of the same people."""


@dataclass(frozen=True)
class Drift:
    """One pooled measure in each period."""

    series: Series
    direction: ak.Floats
    """1 where it rose beyond chance, -1 where it fell, 0 where neither, and NaN where there is no test."""

    @property
    def estimate(self) -> Estimate:
        return Estimate.normal(self.series.least, self.series.se).clip(0, 1)


@dataclass(frozen=True)
class History:
    """Two or more periods, oldest first. Each period after the first is one look."""

    periods: Sequence[Period]
    options: PeriodOptions
    obstacles: Obstacles

    def __post_init__(self) -> None:
        if isinstance(planned := self.options.looks, int) and planned < len(self.periods) - 1:
            raise ak.InputError(
                f"periods.looks is {planned}, but {len(self.periods)} periods make {len(self.periods) - 1} "
                "comparisons. The planned error is spent: start a new series."
            )

    @cached_property
    def makers(self) -> pd.Index:
        first, *later = (period.makers.index for period in self.periods)
        if all(map(first.equals, later)):
            return first
        everyone = reduce(pd.Index.union, later, first)
        return everyone[ak.natural_order(everyone.tolist())]

    @cached_property
    def _places(self) -> list[tuple[ak.Ints, ak.Ints]]:
        """For each period, its rows that have a case, and where their makers stand in `makers`."""
        rows = [np.flatnonzero(period.makers["n"] > 0) for period in self.periods]
        places = (self.makers.get_indexer(period.makers.index) for period in self.periods)
        return [(own, place[own]) for own, place in zip(rows, places, strict=True)]

    def _stacked(self, values: Iterable[ArrayLike]) -> ak.Floats:
        """From each period's values for its own makers. It is NaN where a maker has no case."""
        stacked = np.full((len(self.periods), len(self.makers)), np.nan)
        for row, own, (rows, places) in zip(stacked, values, self._places, strict=True):
            row[places] = np.asarray(own, float)[rows]
        return stacked

    @cached_property
    def records(self) -> MakerResults:
        return MakerResults(
            *(self._stacked(period.makers[name] for period in self.periods) for name in FIGURES)
        )

    @cached_property
    def verdict(self) -> ak.Ints:
        return np.fmax(self._stacked(p.makers["verdict"] for p in self.periods), ABSENT).astype(np.int8)

    @cached_property
    def previous_verdict(self) -> ak.Ints:
        return np.vstack([np.full_like(self.verdict[:1], ABSENT), self.verdict[:-1]])

    @property
    def present(self) -> ak.Bools:
        return np.asarray(self.verdict != ABSENT)

    @cached_property
    def new(self) -> ak.Bools:
        """Seen for the first time, after the first period."""
        new = self.present & (self.present.cumsum(axis=0) == 1)
        new[0] = False
        return np.asarray(new)

    @property
    def left(self) -> ak.Bools:
        """Present in the period before, and not in this one."""
        return np.asarray(~self.present & (self.previous_verdict != ABSENT))

    @property
    def verdict_changed(self) -> ak.Bools:
        previous = self.previous_verdict
        return np.asarray(self.present & (previous != ABSENT) & (previous != self.verdict))

    @property
    def machine_better(self) -> ak.Bools:
        return np.asarray(self.verdict == ak.Verdict.machine_better)

    @cached_property
    def lasting_q(self) -> ak.Floats:
        """For each maker, the least of q_machine / (that audit's share of the error). NaN with no q."""
        planned = self.options.looks or len(self.periods) - 1
        share = alpha_spending(len(self.periods), planned if planned == "open" else planned + 1)
        return np.asarray(np.minimum(np.fmin.reduce(self.records.q_machine / share[:, None]), 1))

    @cached_property
    def _measured(self) -> ak.Ints:
        """The makers who ever have enough cases of both kinds. In short periods they are few."""
        r = self.records
        return np.flatnonzero((np.minimum(r.tp + r.fn, r.fp + r.tn) >= FEWEST).any(axis=0))

    @cached_property
    def _skill(self) -> Skill:
        return measure(MakerResults(*(getattr(self.records, name)[:, self._measured] for name in FIGURES)))

    def _of_everyone(self, measured: ak.Floats) -> ak.Floats:
        values = np.full(self.verdict.shape, np.nan)
        values[:, self._measured] = measured
        return values

    @cached_property
    def shifts(self) -> list[Shift]:
        """The change in each maker's own accuracy, and in their standing against the machine."""
        shifts = self._skill.own.shift(), self._skill.against_machine.shift()
        return [Shift(*map(self._of_everyone, (*shift.ends, shift.se))) for shift in shifts]

    @cached_property
    def _own_z(self) -> ak.Floats:
        return self._of_everyone(intersection_union(*(each.shift().z for each in self._skill.own_at_slopes)))

    @cached_property
    def z(self) -> ak.Floats:
        """Negative for worse. NaN where there is no test."""
        z = intersection_union(self._own_z, self.shifts[1].z)
        return np.full_like(z, np.nan) if self.obstacles.counting else z

    @cached_property
    def q(self) -> ak.Floats:
        """Adjusted for the makers inside each look, and then for the looks."""
        return self._adjusted(self.z)

    @cached_property
    def q_own(self) -> ak.Floats:
        """The same for the maker's own accuracy alone."""
        return self._adjusted(np.where(np.isnan(self.z), np.nan, self._own_z))

    @property
    def threshold_moved(self) -> ak.Bools:
        """Where d′ shows a change, but a new threshold on a curve of another slope could explain it."""
        plain = self._adjusted(intersection_union(*(shift.z for shift in self.shifts)))
        return np.asarray((plain <= self.options.level) & (self.q_own > self.options.level))

    @property
    def latest_test(self) -> ak.Bools:
        """Each maker's last period with a test."""
        tested = ~np.isnan(self.q)
        return np.asarray(tested & (tested.cumsum(axis=0) == tested.sum(axis=0)))

    @property
    def worse(self) -> ak.Bools:
        return np.asarray((self.q <= self.options.level) & (self.z < 0))

    @property
    def better(self) -> ak.Bools:
        return np.asarray((self.q <= self.options.level) & (self.z > 0))

    @cached_property
    def _share(self) -> ak.Floats:
        looks = len(self.periods) - 1
        return np.concatenate([[np.nan], alpha_spending(looks, self.options.looks or looks)])

    def _adjusted(self, z: ak.Floats) -> ak.Floats:
        q = np.stack([adjust_pvalues(p, self.options.multiplicity) for p in two_sided(z)])
        return np.asarray(np.minimum(q / self._share[:, None], 1))

    @cached_property
    def _reference(self) -> ak.Floats | None:
        """The first period's scores, where the later ones are on their scale."""
        mix = self.periods[0].mix
        return None if mix is None or self.obstacles.machine or self.obstacles.refitted else mix.quantiles

    @cached_property
    def risk(self) -> ak.Floats:
        """The mean percentile of each maker's cases among the first period's."""
        reference = self._reference
        return self._stacked(
            np.full(len(p.makers), np.nan) if p.mix is None or reference is None else p.mix.risks(reference)
            for p in self.periods
        )

    @cached_property
    def drifts(self) -> dict[str, Drift]:
        """`auc`, `event_rate` and `risk`. The three share each look's error equally."""
        measured = {name: np.full((2, len(self.periods)), np.nan) for name in ("auc", "event_rate", "risk")}
        for number, period in enumerate(self.periods):
            measured["auc"][:, number] = period.auc, period.auc_se
            if (mix := period.mix) is not None:
                measured["event_rate"][:, number] = mix.event_rate, mix.event_rate_se
                if self._reference is not None:
                    place = percentile(mix.quantiles, self._reference)
                    # The quantiles place a score only to within one step.
                    error = np.hypot(place.std() / np.sqrt(mix.effective), 0.5 / QUANTILES)
                    measured["risk"][:, number] = place.mean(), error
        cases, drifts = np.nansum(self.records.n, axis=1), {}
        for name, (value, error) in measured.items():
            series = Series(value, value, error, cases)
            z = series.shift().z + (np.nan if self.obstacles.counting else 0)
            beyond = two_sided(z) <= self.options.level * self._share / len(measured)
            drifts[name] = Drift(series, np.sign(z) * beyond + 0.0)
        return drifts
