"""An estimate with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..model.arrays import Floats, Rows, ratio


def normal_critical_value(confidence_level: float = 0.95) -> float:
    """The z of a two-sided normal interval. A level outside 0 to 1 raises ValueError."""
    if not 0 < confidence_level < 1:
        raise ValueError(f"confidence_level must lie between 0 and 1, and {confidence_level!r} does not.")
    return float(ndtri((1 + confidence_level) / 2))


Z95 = normal_critical_value(0.95)
"""The z of a two-sided 95% normal interval, 1.96."""


@dataclass(frozen=True)
class Estimate:
    """Estimates with their confidence intervals, one entry for each maker, level or term.

    Attributes
    ----------
    least, most
        Bounds over all that the unknown outcomes could be. They are equal when every outcome is known.
    lower, upper
        The confidence interval, which reaches beyond both bounds.

    Examples
    --------
    >>> found = Estimate.normal([0.3, 0.5], 0.1)
    >>> found.value, found.lower.round(3)
    (array([0.3, 0.5]), array([0.104, 0.304]))
    """

    least: Floats
    most: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def point(cls, value: Floats, lower: Floats, upper: Floats) -> Self:
        """A value that no unknown outcome can move."""
        return cls(value, value, lower, upper)

    @classmethod
    def normal(cls, value: ArrayLike, se: ArrayLike, *, confidence_level: float = 0.95) -> Self:
        """The value with the interval ± z se."""
        centre = np.atleast_1d(np.asarray(value, dtype=float))
        half = normal_critical_value(confidence_level) * np.asarray(se)
        return cls.point(centre, centre - half, centre + half)

    @classmethod
    def missing(cls, size: int = 1) -> Self:
        """NaN throughout."""
        return cls(*np.full((4, size), np.nan))

    @classmethod
    def stack(cls, parts: Sequence["Estimate"]) -> Self:
        """The parts, one after another."""
        return cls(*(np.concatenate(ends) for ends in zip(*(part.ends for part in parts), strict=True)))

    @classmethod
    def envelope(cls, fills: Sequence["Estimate"]) -> Self:
        """The narrowest bounds and interval that hold those of every way of filling the unknowns."""
        least, most, lower, upper = zip(*(fill.ends for fill in fills), strict=True)
        return cls(np.fmin.reduce(least), np.fmax.reduce(most), np.fmin.reduce(lower), np.fmax.reduce(upper))

    @property
    def value(self) -> Floats:
        """The estimate, or NaN where unknown outcomes leave only bounds."""
        return np.where(self.least == self.most, self.least, np.nan)

    @property
    def ends(self) -> tuple[Floats, Floats, Floats, Floats]:
        """`least`, `most`, `lower` and `upper`."""
        return self.least, self.most, self.lower, self.upper

    def clip(self, low: float, high: float) -> "Estimate":
        """Held inside the range of possible values."""
        return Estimate(*(np.clip(end, low, high) for end in self.ends))

    def rounded_outwards(self) -> "Estimate":
        """With the interval widened to five decimals, which halves the size of a large table."""
        lower, upper = np.floor(self.lower * 1e5) / 1e5, np.ceil(self.upper * 1e5) / 1e5
        return Estimate(self.least, self.most, lower, upper)

    def __getitem__(self, chosen: Rows) -> "Estimate":
        return Estimate(*(end[chosen] for end in self.ends))


def mover_difference(first: Estimate, second: Estimate) -> Estimate:
    """first - second for independent estimates, by the method of variance estimates recovery (MOVER).

    Examples
    --------
    >>> found = mover_difference(Estimate.normal(0.5, 0.03), Estimate.normal(0.3, 0.04))
    >>> found.lower.round(3), found.upper.round(3)
    (array([0.102]), array([0.298]))
    """
    least, most = first.least - second.most, first.most - second.least
    below = np.hypot(first.least - first.lower, second.upper - second.most)
    above = np.hypot(first.upper - first.most, second.least - second.lower)
    return Estimate(least, most, least - below, most + above)


def mover_ratio(first: Estimate, second: Estimate) -> Estimate:
    """first / second for independent estimates, by MOVER (Donner and Zou 2012). NaN where `second` is 0.

    An end r solves (a - r b)² = (a - a')² + r² (b - b')², with a' and b' the intervals' opposed ends.
    """

    def parts(a: Floats, a_end: Floats, b: Floats, b_end: Floats) -> tuple[Floats, Floats, Floats]:
        top, bottom = a_end * (2 * a - a_end), b_end * (2 * b - b_end)
        return top, bottom, a * b + np.sqrt(np.maximum((a * b) ** 2 - top * bottom, 0))

    least, most = ratio(first.least, second.most), ratio(first.most, second.least)
    top, _, root = parts(first.least, first.lower, second.most, second.upper)
    lower = np.where(least == 0, 0, ratio(top, root))
    _, bottom, root = parts(first.most, first.upper, second.least, second.lower)
    return Estimate(least, most, least * 0 + lower, most * 0 + ratio(root, bottom))
