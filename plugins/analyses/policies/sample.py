"""The few columns that the policies are fitted and tried on."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

import auditkit as ak
from auditkit.stats import Crossing, Runs, cross_codes


@dataclass(frozen=True)
class PolicyCases:
    """One entry a case. Without --within, every case is in level 0 of 1."""

    score: ak.Floats
    flag: ak.Bools
    outcome: ak.Ints
    maker: ak.Labels
    level: ak.Labels
    unit: ak.Labels | None

    @classmethod
    def of(cls, evidence: ak.Evidence, rows: ak.Rows = slice(None), score: ak.Floats | None = None) -> Self:
        """These rows, with their own scores or with `score`, one for each of them."""
        cases, flag = evidence.cases, evidence.flag[rows]
        one_level = ak.Labels(np.zeros(len(flag), dtype=np.int8), np.array(["all"], dtype=object))
        return cls(
            score=evidence.score[rows] if score is None else score,
            flag=flag,
            outcome=evidence.outcome[rows],
            maker=ak.Labels(evidence.maker[rows], evidence.makers),
            level=one_level if cases.within is None else cases.within[rows],
            unit=None if cases.unit is None else cases.unit[rows],
        )

    def __len__(self) -> int:
        return len(self.flag)

    def __getitem__(self, rows: ak.Rows) -> "PolicyCases":
        unit = None if self.unit is None else self.unit[rows]
        return PolicyCases(
            self.score[rows], self.flag[rows], self.outcome[rows], self.maker[rows], self.level[rows], unit
        )

    def joined(self, other: "PolicyCases") -> "PolicyCases":
        """These cases and then the others, of the same audit."""

        def both(one: Any, two: Any) -> Any:
            if isinstance(one, ak.Labels):
                return ak.Labels(both(one.codes, two.codes), one.names)
            return None if one is None else np.concatenate([one, two])

        return PolicyCases(*(both(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)))

    @property
    def support(self) -> int:
        """The cases with the event, or those without it if they are fewer."""
        return int(min(np.count_nonzero(self.outcome == 1), np.count_nonzero(self.outcome == 0)))

    def known(self) -> "PolicyCases":
        """The cases whose outcome is known."""
        known = self.outcome != ak.UNKNOWN
        return self if known.all() else self[known]

    def extremes(self) -> list["PolicyCases"]:
        """With every unknown outcome proving the maker right, then wrong. Just itself if none is unknown."""
        unknown = self.outcome == ak.UNKNOWN
        if not unknown.any():
            return [self]
        return [replace(self, outcome=np.where(unknown, y, self.outcome)) for y in (self.flag, ~self.flag)]

    def cells(self) -> Crossing:
        """The pairs of a maker and a level."""
        if len(self.level) > 1:
            return cross_codes(self.maker.codes, self.level.codes)
        return Crossing(self.maker.codes, np.arange(len(self.maker)), np.zeros(len(self.maker), np.intp))

    @cached_property
    def by_maker(self) -> Runs:
        return Runs(self.maker.codes, len(self.maker))

    @cached_property
    def false_alarm_rate(self) -> float:
        """The makers' own."""
        negative = self.outcome == 0
        return float(np.count_nonzero(self.flag & negative) / np.count_nonzero(negative))

    @property
    def cluster(self) -> ak.Ints | None:
        return None if self.unit is None else self.unit.codes


def score_knots(sample: PolicyCases, many: int) -> ak.Floats:
    """Rising scores from the lowest to the highest, as close together among events as among non-events."""
    shares = np.sin(np.linspace(0, np.pi / 2, many // 2)) ** 2
    classes = (np.sort(sample.score.compress(sample.outcome == outcome)) for outcome in (0, 1))
    knots = [scores[np.rint(shares * (len(scores) - 1)).astype(np.intp)] for scores in classes if len(scores)]
    return np.unique(np.concatenate(knots)).astype(float)


def nearest_knot(knots: ak.Floats, score: ak.Floats) -> ak.Ints:
    """The position of each score's nearest knot."""
    return np.searchsorted((knots[1:] + knots[:-1]) / 2, score)
