"""The power of the matched-workload test, and the size of a trial."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from auditkit import Floats

from ...statistics.multiplicity import Multiplicity


@dataclass(frozen=True)
class Disputes:
    """What is expected of the cases that only one of the maker and the machine flags."""

    gain: Floats
    """b - a."""
    events: Floats
    """a + b."""
    rate: Floats
    """Their outcome rate, (a + b) / 2m."""
    inflation: Floats
    """The test's variance V as a multiple of Fisher's, (a + b)(1 - rate). Clusters raise it."""

    def times(self, cases: float | Floats) -> "Disputes":
        """On this many times as many cases."""
        return Disputes(self.gain * cases, self.events * cases, self.rate, self.inflation)

    def power(self, level: float | Floats) -> Floats:
        """The chance that p_machine is at or below `level`.

        The gain must pass both 1 + z√F, for Fisher's test, and 1/2 + z√V. A high gain raises the estimate
        of V as well, which by the delta method narrows the spread of gain - z√V.
        """
        z, fisher = -ndtri(level), self.events * (1 - self.rate)
        variance = fisher * self.inflation
        hurdle = np.maximum(1 + z * np.sqrt(fisher), 0.5 + z * np.sqrt(variance))
        skew = (self.rate**3 + (1 - self.rate) ** 3) * self.inflation / variance
        narrowing = np.clip(1 - skew * z * (self.gain / np.sqrt(variance) - z / 4), 0.25, 1)
        return np.asarray(ndtr((self.gain - hurdle) / np.sqrt(variance * narrowing)))


def least(enough: Callable[[Floats], ArrayLike], low: ArrayLike, high: ArrayLike, steps: int = 40) -> Floats:
    """The smallest value from `low` to `high` that is `enough`, by bisection. NaN if even `high` is not."""
    below, above = (np.array(end, dtype=float) for end in np.broadcast_arrays(low, high))
    possible = np.asarray(enough(above))
    for _ in range(steps):
        middle = (below + above) / 2
        met = np.asarray(enough(middle))
        below, above = np.where(met, below, middle), np.where(met, middle, above)
    return np.where(possible, above, np.nan)


def cases_needed(per_case: Disputes, level: float, power: float) -> Floats:
    """The smallest caseload with this power."""
    log_cases = least(lambda x: per_case.times(np.exp(x)).power(level) >= power, 0 * per_case.rate, 25)
    return np.ceil(np.exp(log_cases))


def level_for_one(level: float, method: Multiplicity, tested: int, found: float) -> float:
    """The p-value that one of `tested` makers must reach, when `found` others get the same verdict."""
    if method == "none":
        return level
    if method == "holm":
        return level / max(tested - found, 1)
    dependence = float((1 / np.arange(1, tested + 1)).sum()) if method == "by" else 1
    return level * min((found + 1) / tested, 1) / dependence


def trial_cases(base: float, effect: Floats, shown: float, level: float, power: float) -> Floats:
    """Independent cases in both arms for a two-sided test of a rate that moves from `base` by `effect`.

    (z_{1 - level/2} + z_power)² (p0 (1 - p0) / (1 - shown) + p1 (1 - p1) / shown) / effect²
    """
    moved = base + effect
    variance = base * (1 - base) / (1 - shown) + moved * (1 - moved) / shown
    return np.asarray((ndtri(1 - level / 2) + ndtri(power)) ** 2 * variance / effect**2)
