"""The delta method's first half: values for each case, with their derivatives in a model's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

import numpy as np
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import Runs

from .likelihood import MaximumLikelihood


@dataclass(frozen=True, eq=False)
class SandwichFit:
    """A model's estimates, and how each unit moved them."""

    mle: MaximumLikelihood
    x: ak.Floats
    influence: ak.Floats

    @cached_property
    def covariance(self) -> ak.Floats:
        return self.influence.T @ self.influence

    def indices(self, cuts: int) -> list["Differentiable"]:
        """theta[cut] - x'slopes for each cut, where theta holds this many cuts and then the slopes."""
        linear = self.x @ self.mle.theta[cuts:]
        return [Differentiable(self.mle.theta[cut] - linear, {cut: np.ones(1)}, self) for cut in range(cuts)]

    def tied(self, levels: int) -> ak.Bools:
        """For neighbours among the first `levels` parameters, whether their order made them equal."""
        return np.asarray(np.diff(self.mle.theta[:levels]) == 0)

    def reversal(self, levels: int) -> float:
        """A p-value for those parameters' order: a one-sided score test of each step, by Bonferroni."""
        steps = np.diff(np.eye(len(self.covariance))[:levels], axis=0)
        free = steps @ self.mle.unconstrained
        # The sandwich shrinks to nothing for a decision with no events; the information does not.
        variance = np.maximum(*(np.diag(steps @ v @ steps.T) for v in (self.covariance, self.mle.inverse)))
        return min(float(ndtr(free / np.sqrt(variance)).min()) * len(steps), 1.0)


@dataclass(frozen=True)
class Differentiable:
    """A value for each case and its derivative in each of a model's `indices`, by the number of the cut."""

    value: ak.Floats
    derivatives: Mapping[int, ak.Floats] = field(default_factory=dict)
    fit: SandwichFit | None = None

    def chain(self, value: ak.Floats, derivative: ak.Floats) -> "Differentiable":
        """A function of this, given its value and its derivative."""
        derivatives = {cut: derivative * own for cut, own in self.derivatives.items()}
        return Differentiable(value, derivatives, self.fit)

    def gradient(self, by: Runs) -> ak.Floats:
        """For each code, the derivative of its cases' sum in each of the model's parameters."""
        if self.fit is None:
            return np.zeros((by.size, 0))
        gradient, x = np.zeros((by.size, len(self.fit.mle.theta))), self.fit.x
        for cut, derivative in self.derivatives.items():
            gradient[:, cut] = by.total(derivative)
        if self.derivatives:
            in_slopes = by.products(reduce(add, self.derivatives.values())[None], x)[:, 0]
            gradient[:, gradient.shape[1] - x.shape[1] :] = -in_slopes
        return gradient

    def __mul__(self, factor: ak.Floats | ak.Bools | float) -> "Differentiable":
        times = np.asarray(factor, dtype=float)
        return self.chain(self.value * times, times)

    def __add__(self, other: "Differentiable | ak.Floats") -> "Differentiable":
        return self._combine(np.add, differentiable(other))

    def __sub__(self, other: "Differentiable | ak.Floats") -> "Differentiable":
        return self._combine(np.subtract, differentiable(other))

    def _combine(self, operation: np.ufunc, other: "Differentiable") -> "Differentiable":
        own = self.derivatives
        changed = {cut: operation(own.get(cut, 0), each) for cut, each in other.derivatives.items()}
        return Differentiable(operation(self.value, other.value), {**own, **changed}, self.fit or other.fit)


def differentiable(values: Differentiable | ak.Floats | ak.Bools) -> Differentiable:
    """Observed values, as ones that depend on no model."""
    return values if isinstance(values, Differentiable) else Differentiable(np.asarray(values, dtype=float))
