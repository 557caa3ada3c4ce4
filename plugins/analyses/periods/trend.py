"""Tests of one period against all those before it, with the error shared out over the looks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import Z95, Estimate


@dataclass(frozen=True)
class Series:
    """A measure in each period (the first axis). It is NaN where it could not be measured."""

    least: ak.Floats
    """Equal to `most`, unless unknown outcomes leave only bounds."""
    most: ak.Floats
    se: ak.Floats
    weight: ak.Floats
    """How much each period counts in the baseline of later ones. It must not depend on the value."""

    def earlier(self, values: ak.Floats, power: int = 1) -> ak.Floats:
        """Σ wᵖ x / (Σ w)ᵖ over the measured periods before each: a mean or, with power 2, its variance."""
        measured = np.isfinite(self.least + self.most + self.se)
        weight = np.where(measured, self.weight, 0)
        terms = weight**power * np.where(measured, values, 0)
        return ak.ratio(before(terms), before(weight) ** power)

    def shift(self) -> "Shift":
        """Each period less the weighted mean of those before it."""
        least, most = self.least - self.earlier(self.most), self.most - self.earlier(self.least)
        se = np.sqrt(self.se**2 + self.earlier(self.se**2, power=2))
        return Shift(least, most, least - Z95 * se, most + Z95 * se, se)


@dataclass(frozen=True)
class Shift(Estimate):
    """A change, with its standard error."""

    se: ak.Floats

    @property
    def z(self) -> ak.Floats:
        """The bound nearest to no change, in standard errors; 0 when the bounds hold no change."""
        return ak.ratio(np.maximum(self.least, 0) + np.minimum(self.most, 0), self.se)


def before(values: ak.Floats) -> ak.Floats:
    """For each period, the sum over the periods before it."""
    return np.concatenate([np.zeros_like(values[:1]), np.cumsum(values[:-1], axis=0)])


def intersection_union(first: ak.Floats, second: ak.Floats) -> ak.Floats:
    """The weaker of two z values if they point the same way, else 0: an intersection-union test."""
    return np.asarray(np.maximum(np.minimum(first, second), 0) + np.minimum(np.maximum(first, second), 0))


def two_sided(z: ak.Floats) -> ak.Floats:
    return np.asarray(2 * ndtr(-abs(z)))


def alpha_spending(taken: int, planned: int | Literal["open"]) -> ak.Floats:
    """Each look's share of the error: 1/planned, or 1/(j (j + 1)) at look j, which adds up to 1 for ever."""
    look = np.arange(1.0, taken + 1)
    return 1 / (look * (look + 1)) if planned == "open" else np.full(taken, 1 / planned)
