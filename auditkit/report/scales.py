"""Axes: their ranges, their ticks and where a value falls."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..model.arrays import Floats
from ..results.figures import Axis


@dataclass(frozen=True)
class Scale:
    """An axis's range and labelled ticks."""

    low: float
    high: float
    log: bool
    ticks: list[tuple[float, str]]

    @classmethod
    def fit(cls, axis: Axis, values: Floats, about: int) -> Self:
        """A scale that holds the values, with about this many ticks."""
        if axis.categories:
            return cls(-0.5, len(axis.categories) - 0.5, False, list(enumerate(axis.categories)))
        values = values[np.isfinite(values) & ((values > 0) | (not axis.log))]
        low, high = axis.limits or ((float(values.min()), float(values.max())) if len(values) else (1, 1))
        if axis.log:
            if not axis.limits or low == high:
                low, high = low / 1.1, high * 1.1
            steps = (1, 2, 5) if high / low < 300 else (1,)
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            ticks = [
                tick for power in powers for step in steps if low <= (tick := step * 10.0**power) <= high
            ]
            if len(ticks) > 1:  # A narrower range takes even steps.
                return cls(low, high, True, [(tick, tick_label(axis, tick)) for tick in ticks])
        elif high - low < 1e-12:
            low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
        elif not axis.limits:
            margin = (high - low) / 25
            low, high = low - margin * (low != 0), high + margin * (high != 0)
        power = 10.0 ** math.floor(math.log10((high - low) / about))
        step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= about * 1.25)
        ticks = [n * step for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
        return cls(low, high, axis.log, [(tick, tick_label(axis, tick)) for tick in ticks])

    def share(self, values: Any) -> Floats:
        """How far along the axis each value is, held to its ends."""
        inside = np.minimum(np.maximum(values, self.low), self.high)
        if self.log:
            return np.asarray(np.log(inside / self.low) / math.log(self.high / self.low))
        return np.asarray((inside - self.low) / (self.high - self.low))


def cut_to_frame(x: Floats, y: Floats, across: Scale, up: Scale) -> tuple[Floats, Floats]:
    """A line without what lies outside the axes. Held to the frame, that part would be drawn along it."""
    points, low, high = (
        np.column_stack([x, y]),
        np.array([across.low, up.low]),
        np.array([across.high, up.high]),
    )
    if not ((points < low) | (points > high)).any():
        return x, y
    start, step = points[:-1], np.diff(points, axis=0)
    # Liang and Barsky: the share of each step at which it enters the frame, and at which it leaves.
    ends = (np.array([low - 1e-12, high + 1e-12])[:, None] - start) / np.where(step == 0, 1e-200, step)
    enters, leaves = ends.min(axis=0).max(axis=1).clip(min=0), ends.max(axis=0).min(axis=1).clip(max=1)
    seen = enters <= leaves
    begins = seen & ~np.r_[False, (seen & (leaves == 1))[:-1]]
    first, last = (start + step * np.where(seen, share, 0)[:, None] for share in (enters, leaves))
    cut = np.stack([np.full_like(first, np.nan), first, last], axis=1)[
        np.column_stack([begins, begins, seen])
    ]
    return cut[:, 0], cut[:, 1]


def tick_label(axis: Axis, tick: float) -> str:
    value = float(f"{tick if axis.format == 'number' else 100 * tick:.10g}") + 0.0
    sign = "+" if axis.format == "points" and value > 0 else ""
    return f"{sign}{value:,.10g}{'%' if axis.format == 'rate' else ''}".replace("-", "−")
