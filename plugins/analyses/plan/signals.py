"""What to expect of a maker who falls short of the machine by a given amount.

Each sees a hidden normal liability through normal noise, and the two noises are correlated. The event
happens when the liability is in its top `prevalence`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from auditkit import Floats

from .power import Disputes, least

MOST_SHARED_NOISE = 0.95
_SHARPEST = 0.99999
# Shares of a class, packed toward its ends, where the two classes meet.
_EDGES = np.sin(np.linspace(0, np.pi / 2, 81)) ** 2
_STEPS, _MASS = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)
_NOISE = np.linspace(-4.5, 4.5, 37)


@dataclass(frozen=True)
class Signals:
    """A machine, and the makers beside it."""

    prevalence: float
    flag_rate: float
    shared_noise: float = 0.0
    machine: float = 0.0
    """The correlation of what the machine sees with the liability."""

    @classmethod
    def with_auc(cls, auc: float, prevalence: float, flag_rate: float, shared_noise: float) -> Self:
        blank = cls(prevalence, flag_rate, shared_noise)
        ahead = blank._liability[1, :, None] - blank._liability[0]
        rho = least(
            lambda r: _MASS @ ndtr(ahead * r / np.sqrt(2 - 2 * r**2)) @ _MASS >= auc, 0, _SHARPEST, 24
        )
        return replace(blank, machine=float(np.fmin(rho, _SHARPEST)))

    @classmethod
    def matching(
        cls, prevalence: float, flag_rate: float, caught: float, shortfall: float, events: float
    ) -> Self:
        """The nearest to a machine with TPR `caught`, and makers who dispute `events` for each case."""
        blank = cls(prevalence, flag_rate)
        fitted = replace(blank, machine=float(np.clip(blank._correlation(caught), 0.01, _SHARPEST)))
        maker = fitted._correlation(np.array([fitted.caught - shortfall]))

        def agrees_enough(shared: Floats) -> bool:
            return bool(replace(fitted, shared_noise=float(shared))._disputed(maker)[1, 0] <= events)

        shared = least(agrees_enough, 0, MOST_SHARED_NOISE, 6)
        return replace(fitted, shared_noise=float(np.fmin(shared, MOST_SHARED_NOISE)))

    @property
    def caught(self) -> float:
        """The machine's TPR."""
        return float(self._flagged(self.machine)[1] @ _MASS)

    def disputes(self, shortfall: Floats) -> Disputes:
        """For one case of a maker whose TPR is `shortfall` below the machine's. NaN if that is below 0."""
        quiet, events = self._disputed(self._correlation(self.caught - shortfall)) + 1e-12
        events = np.where(shortfall < self.caught, events, np.nan)
        rate, rho = events / (events + quiet), self.machine
        beside_cut = ndtr((ndtri(self.prevalence) - rho * ndtri(self.flag_rate)) / np.sqrt(1 - rho**2))
        inflation = 1 + (rate - beside_cut) ** 2 / (rate * (1 - rate))
        return Disputes(self.prevalence * shortfall, events, rate, inflation, float(beside_cut))

    @cached_property
    def _liability(self) -> Floats:
        """Of cases without the event, and of those with it."""
        return np.asarray(ndtri([(1 - self.prevalence) * _STEPS, 1 - self.prevalence * _STEPS]))

    def _flagged(self, correlation: ArrayLike, common: float | Floats = 0.0, share: float = 0.0) -> Floats:
        """For each correlation and liability, the chance of a flag given the noise that the two share."""
        rho = np.asarray(correlation)[..., None, None]
        margin = (rho * self._liability + ndtri(self.flag_rate)) / np.sqrt(1 - rho**2)
        return np.asarray(ndtr((margin + np.sqrt(share) * common) / np.sqrt(1 - share)))

    def _correlation(self, caught: float | Floats) -> Floats:
        """The one that gives each TPR, or comes nearest."""
        lowest = np.full(np.shape(caught), -_SHARPEST)
        rho = least(lambda r: self._flagged(r)[..., 1, :] @ _MASS >= caught, lowest, _SHARPEST, 20)
        return np.asarray(np.fmin(rho, _SHARPEST))

    def _disputed(self, maker: Floats) -> Floats:
        """The shares of all cases that only one of the two flags: without the event, and with it."""
        common, weight = _NOISE[:, None, None, None], np.exp(-(_NOISE**2) / 2)
        first, second = (self._flagged(rho, common, self.shared_noise) for rho in (self.machine, maker))
        disputed = np.tensordot(weight / weight.sum(), (first + second - 2 * first * second) @ _MASS, 1)
        return np.asarray((disputed * [1 - self.prevalence, self.prevalence]).T)
