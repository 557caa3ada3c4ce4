"""An estimate of a trial, with its interval."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import stdtrit

import auditkit as ak
from auditkit.stats import Estimate

ALPHA = 0.05
REFUTING_P = 0.01
"""The p-value below which the data is taken to contradict an assumption."""


@dataclass(frozen=True)
class TrialEstimate(Estimate):
    """An estimate with what estimates.csv also says of it. Stacking or indexing leaves that behind."""

    se: ak.Floats | float = np.nan
    exported: Literal["value", "bounds", "both"] = "value"

    @classmethod
    def between(cls, least: "TrialEstimate", most: "TrialEstimate") -> Self:
        """Bounds from estimates of their two ends. Where the ends meet there is an estimate too."""
        se = np.where(least.value == most.value, least.se, np.nan)
        return cls(least.value, most.value, least.lower, most.upper, se, "both")

    @property
    def sign(self) -> ak.Ints:
        """1 or -1 where the interval lies wholly on that side of 0, and otherwise 0."""
        return np.select([self.lower > 0, self.upper < 0], [1, -1], 0)

    def only(self, where: ak.Bools) -> "TrialEstimate":
        """The same, and missing at the other levels."""
        least, most, lower, upper, se = (np.where(where, values, np.nan) for values in (*self.ends, self.se))
        return TrialEstimate(least, most, lower, upper, se, self.exported)

    def clip(self, least: float, most: float) -> "TrialEstimate":
        return replace(self, lower=np.clip(self.lower, least, most), upper=np.clip(self.upper, least, most))

    def __neg__(self) -> "TrialEstimate":
        return replace(self, least=-self.most, most=-self.least, lower=-self.upper, upper=-self.lower)


def t_critical(dof: ak.Floats | float, alpha: float = ALPHA) -> ak.Floats:
    """Student's two-sided critical value."""
    return np.asarray(stdtrit(dof, 1 - alpha / 2))
