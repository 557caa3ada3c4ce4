"""The options of the paper's criteria."""

from typing import Literal

from pydantic import Field

import auditkit as ak

from .delta import Critical
from .geometry import chi_radius


class CurveOptions(ak.Options):
    """What every criterion that faces the pooled curve can be told."""

    level: float = Field(default=0.95, gt=0.5, le=0.999999)
    """The probability, or the confidence, that a verdict needs."""
    hull: bool = False
    """Face the curve's concave hull, which the machine reaches by randomising between two thresholds."""


class BayesOptions(CurveOptions):
    prior: float = Field(default=1, gt=0, le=1e6)
    """The Dirichlet prior's weight on each cell of the confusion table. The paper's experiments use 0.01."""


class EllipseOptions(CurveOptions):
    radius: float | None = Field(default=None, gt=0, le=100)
    """In standard errors. By default from chi-square(2) at `level`; the paper's experiments use 2."""

    @property
    def reach(self) -> float:
        """The radius in force."""
        return self.radius or chi_radius(self.level)


class OneSidedOptions(CurveOptions):
    margins: Literal["equal", "longest", "longest_expected"] = "equal"
    """Equal margins on both rates, or those that make the segment longest, as observed or on average.
    `longest` wins exactly where `bayes_normal` does."""


class DeltaOptions(CurveOptions):
    critical: Critical = "normal"
    """Where the critical value comes from: the delta method, normal draws or the bootstrap."""
    bandwidth: float = Field(default=0.5, ge=0, le=100)
    """The curve's slope is averaged over FPR ± this × FPR (1 - FPR), and at least one standard error."""
