"""The funnel of national clinical audits: Spiegelhalter (2005), Statistics in Medicine 24, 1185-1202."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

import auditkit as ak


@dataclass(frozen=True)
class Overdispersion:
    """On the scale asin √rate, where a rate among n cases has variance 1 / 4n."""

    target: float
    phi: float
    tau2: float

    @classmethod
    def fit(cls, rate: ak.Floats, n: ak.Floats, pooled: float) -> Self:
        target, weight, makers = np.arcsin(np.sqrt(pooled)), 4 * n, len(n)
        z = (np.arcsin(np.sqrt(rate)) - target) * np.sqrt(weight)
        phi = np.mean(np.clip(z, *np.quantile(z, [0.1, 0.9])) ** 2)
        tau2 = (makers * phi - (makers - 1)) / (weight.sum() - weight @ weight / weight.sum())
        return cls(float(target), float(phi), max(float(tau2), 0))

    def pvalues(self, rate: ak.Floats, n: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        """One-sided: for a high rate, and for a low one."""
        z = (np.arcsin(np.sqrt(rate)) - self.target) / self._sd(n)
        return ndtr(-z), ndtr(z)

    def rate_limits(self, n: ak.Floats, level: ak.Floats | float) -> tuple[ak.Floats, ak.Floats]:
        """The rates at which the two-sided p is `level`."""
        half = ndtri(1 - level / 2) * self._sd(n)
        lower, upper = (np.sin(np.clip(self.target + s * half, 0, np.pi / 2)) ** 2 for s in (-1, 1))
        return lower, upper

    def _sd(self, n: ak.Floats) -> ak.Floats:
        return np.asarray(np.sqrt(1 / (4 * n) + self.tau2))
