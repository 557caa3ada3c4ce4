"""Values for each case that remember how they depend on a fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import ndtr

from auditkit import Bools, Floats

from .likelihood import Optimum

Parameter = tuple[Literal["cut", "slopes"], int]
"""A cut point by its position in theta, or a block of slopes by the position of its first."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A model's estimates, and how each unit moved them."""

    optimum: Optimum
    x: Floats
    influence: Floats
    covariance: Floats = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariance", self.influence.T @ self.influence)

    def index(self, cut: int, slopes: int) -> "Fitted":
        """theta[cut] - x'slopes."""
        theta, ones = self.optimum.theta, np.ones(len(self.x))
        value = theta[cut] - self.x @ theta[slopes : slopes + self.x.shape[1]]
        return Fitted(value, {("cut", cut): ones, ("slopes", slopes): -ones}, self)

    def tied(self, levels: int) -> Bools:
        """For each gap between the first `levels` parameters, whether their order closed it."""
        return np.asarray(np.diff(self.optimum.theta[:levels]) == 0)

    def reversal(self, levels: int) -> float:
        """A p-value for the order of those parameters: a one-sided score test of each gap, by Bonferroni."""
        gaps = np.diff(np.eye(len(self.covariance))[:levels], axis=0)
        free = gaps @ (self.optimum.theta + self.optimum.inverse @ self.optimum.gradient)
        # The sandwich shrinks to nothing for a decision with no events; the information does not.
        variance = np.maximum(*(np.diag(gaps @ v @ gaps.T) for v in (self.covariance, self.optimum.inverse)))
        return min(float(ndtr(free / np.sqrt(variance)).min()) * len(gaps), 1.0)


@dataclass(frozen=True)
class Fitted:
    """A value for each case and its derivative in each parameter; for slopes, that is a multiple of x."""

    value: Floats
    derivatives: Mapping[Parameter, Floats] = field(default_factory=dict)
    fit: Fit | None = None

    def through(self, value: Floats, derivative: Floats) -> "Fitted":
        """A function of this, given its value and its derivative."""
        return Fitted(value, {key: derivative * own for key, own in self.derivatives.items()}, self.fit)

    def __mul__(self, factor: Floats | Bools | float) -> "Fitted":
        return self.through(self.value * factor, np.asarray(factor, dtype=float))

    def __add__(self, other: "Fitted | Floats") -> "Fitted":
        other = known(other)
        derivatives = dict(self.derivatives)
        for key, derivative in other.derivatives.items():
            derivatives[key] = derivatives[key] + derivative if key in derivatives else derivative
        return Fitted(self.value + other.value, derivatives, self.fit or other.fit)

    def __sub__(self, other: "Fitted | Floats") -> "Fitted":
        return self + known(other) * -1


def known(values: Fitted | Floats | Bools) -> Fitted:
    """Observed values, as ones that depend on no model."""
    return values if isinstance(values, Fitted) else Fitted(np.asarray(values, dtype=float))
