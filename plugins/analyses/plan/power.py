"""The power of the matched-workload test, by the normal approximation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

import auditkit as ak

FEW_DISCORDANT = 20
MARGIN = 1 / 3
"""In events, by simulation. Counts move in whole steps, and matching a finite sample favours the maker."""


@dataclass(frozen=True)
class Discordance:
    """What is expected of the discordant cases: those that only one of the maker and the machine flags."""

    gain: ak.Floats
    """b - a."""
    events: ak.Floats
    """a + b."""
    rate: ak.Floats
    """Their outcome rate, (a + b) / 2m."""
    inflation: ak.Floats
    """The test's variance V as a multiple of Fisher's, F = (a + b)(1 - rate), on independent cases."""
    cut_rate: float
    """π, the outcome rate beside the machine's cut."""
    deff: ak.Floats | float = 1.0
    """The design effect: how many times clusters raise V further."""

    def times(self, cases: float | ak.Floats) -> "Discordance":
        """On this many times as many cases."""
        return replace(self, gain=self.gain * cases, events=self.events * cases)

    @property
    def few(self) -> ak.Bools:
        """Where a handful of independent cases settle the test, so that its power moves in steps."""
        rarer = self.events * np.minimum(1, 1 / self.rate - 1)
        return np.asarray(rarer / (self.inflation * self.deff) < FEW_DISCORDANT)

    def power(self, level: float | ak.Floats) -> ak.Floats:
        """The chance that p_machine is at or below `level`.

        The gain, less the margin, must pass both z√F, for Fisher's mid-p, and z√V. A high gain raises the
        estimates of F and V as well, which by the delta method narrows the spread of its lead over each.
        """
        z, fisher = -ndtri(level), self.events * (1 - self.rate)
        variance, non_events = fisher * self.inflation * self.deff, fisher / self.rate

        def lead(spread: ak.Floats, centre: ak.Floats | float, scale: ak.Floats | float) -> ak.Floats:
            """In standard errors. A case adds scale × (y - centre)² to the estimate of `spread`."""
            step = z * scale / (2 * np.sqrt(spread))
            by_event, by_non_event = step * (1 - centre) ** 2, step * centre**2
            covariance = self.gain * (by_event * (1 - self.cut_rate) + by_non_event * self.cut_rate)
            own = self.events * by_event**2 + non_events * by_non_event**2
            narrowed = np.maximum(variance + self.deff * (own - 2 * covariance), variance / 4)
            return np.asarray((self.gain - MARGIN - z * np.sqrt(spread)) / np.sqrt(narrowed))

        leads = lead(fisher, self.rate, 1), lead(variance, self.cut_rate, self.deff)
        return np.asarray(ndtr(np.minimum(*leads)))

    def cases_needed(self, level: float, power: float) -> ak.Floats:
        """The smallest caseload with this power, if these are the counts for one case."""
        log_cases = solve(lambda x: self.times(np.exp(x)).power(level) - power, np.zeros(len(self.rate)), 25)
        return np.ceil(np.exp(log_cases))


def solve(
    excess: Callable[[ak.Floats], ArrayLike], low: ArrayLike, high: ArrayLike, bits: int = 40
) -> ak.Floats:
    """The smallest value from `low` to `high` at which a rising `excess` reaches 0. NaN if it never does.

    It is rounded up to one of 2 ** `bits` steps, so that a plan does not move with the solver's last digits.
    """
    from scipy.optimize.elementwise import find_root

    low, high = np.broadcast_arrays(low, high)
    x, step = high.astype(float), (high - low) / 2**bits

    def unsolved(values: ak.Floats, at: ak.Ints) -> ak.Floats:
        """SciPy passes only the entries that have not converged, and `excess` takes them all."""
        x.flat[at] = values
        return np.ravel(excess(x))[at]

    found = find_root(unsolved, (low, high), args=(np.arange(x.size).reshape(x.shape),))
    root = np.where(found.success, found.x, np.where(found.f_bracket[1] >= 0, low, np.nan))
    return np.asarray(low + step * np.maximum(np.ceil((root - low) / step), 1))
