"""The one search that every criterion shares: branch and bound along a line, for many makers at once.

Each objective is built from one term that falls along the line and one that rises. On any stretch the
first is largest at the start and the second at the end, so the two end points bound all between them,
whatever the curve does there. A stretch that cannot matter is never opened, so the work depends on the
precision that is asked for and hardly at all on the curve's length.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import auditkit as ak

Terms = Callable[[ak.Ints, ak.Floats], tuple[ak.Floats, ak.Floats]]
"""(problem, place) -> (the falling term, the rising term)."""

_BLOCK = 1024
"""Problems solved together. It bounds the memory, and keeps the working arrays in the cache."""
_NARROWEST = 2.0**-40
_CLOSE_CALL = 1e-9


@dataclass(frozen=True)
class Best:
    """Each problem's optimum, and where it is reached."""

    value: ak.Floats
    place: ak.Floats


def probability_tolerance(best: ak.Floats) -> ak.Floats:
    """5e-5, and less near 0 and 1, where the best place would otherwise be arbitrary."""
    return np.asarray(np.clip(0.05 * np.minimum(best, 1 - best), 1e-12, 5e-5))


def maximise(
    terms: Terms,
    low: ak.Floats,
    high: ak.Floats,
    *,
    combine: Callable[[ak.Floats, ak.Floats], ak.Floats] = np.multiply,
    tolerance: Callable[[ak.Floats], ak.Floats | float] = probability_tolerance,
    level: float = np.inf,
    whole: bool = False,
) -> Best:
    """For each problem, the maximum of combine(falling, rising) over places from `low` to `high`.

    `combine` must not fall in either argument. The value returned is reached at the place returned, and
    is within `tolerance(value)` of the maximum. Where that leaves open whether the maximum reaches
    `level`, the search goes on until it is settled. `whole` tries whole numbers only.
    """
    best, place = np.full(len(low), -np.inf), np.array(low, dtype=float)

    def visit(problem: ak.Ints, at: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        falling, rising = terms(problem, at)
        value = combine(falling, rising)
        better = np.flatnonzero(value > best[problem])
        np.maximum.at(best, problem[better], value[better])
        record = better[value[better] == best[problem[better]]]
        place[problem[record]] = at[record]
        return falling, rising

    for problem in _blocks(len(low)):
        start, end = place[problem], high[problem].astype(float)
        falling, rising = visit(problem, start)[0], visit(problem, end)[1]
        while len(problem):
            bound, known = combine(falling, rising), best[problem]
            undecided = (known < level) & (bound >= level)
            promising = bound > known + np.where(undecided, _CLOSE_CALL, tolerance(known))
            middle, divisible = _middle(start, end, whole)
            kept = np.flatnonzero(promising & divisible)
            problem, middle = problem[kept], middle[kept]
            falls, rises = visit(problem, middle)
            problem = np.tile(problem, 2)
            start, end = np.concatenate([start[kept], middle]), np.concatenate([middle, end[kept]])
            falling, rising = np.concatenate([falling[kept], falls]), np.concatenate([rises, rising[kept]])
    return Best(best, place)


def integrate(terms: Terms, low: ak.Floats, high: ak.Floats, *, level: float) -> ak.Floats:
    """For each problem, ∫ rising d(-falling) from `low` to `high`, where both terms are probabilities.

    A stretch adds Δfalling times something between its two values of `rising`. It is halved until that
    doubt is small, and smaller still wherever the sum of the doubts could carry the result past `level`.
    """
    total, unsettled = np.zeros(len(low)), np.arange(len(low))
    for doubt, block in ((2e-4, _BLOCK), (2e-6, _BLOCK // 8), (2e-8, _BLOCK // 64)):
        least, most = np.zeros(len(low)), np.zeros(len(low))
        total[unsettled] = 0
        for chosen in _blocks(len(unsettled), block):
            problem = unsettled[chosen]
            start, end = (np.array([at, *terms(problem, at)]) for at in (low[problem], high[problem]))
            while len(problem):
                at, divisible = _middle(start[0], end[0], whole=False)
                middle = np.array([at, *terms(problem, at)])
                first, second = start[1] - middle[1], middle[1] - end[1]
                done = ((first + second) * (end[2] - start[2]) <= doubt) | ~divisible
                lower, upper = first * start[2] + second * middle[2], first * middle[2] + second * end[2]
                # The parabola through three points adds a third of their triangle to the two trapezoids.
                triangle = (second * (middle[2] - start[2]) - first * (end[2] - middle[2])) / 2
                area = (lower + upper) / 2 + triangle / 3
                for sums, part in ((total, area), (least, lower), (most, upper)):
                    np.add.at(sums, problem[done], part[done])
                kept = np.flatnonzero(~done)
                problem, middle = np.tile(problem[kept], 2), middle[:, kept]
                start, end = np.hstack([start[:, kept], middle]), np.hstack([middle, end[:, kept]])
        unsettled = np.flatnonzero((least < level) & (most >= level))
    return np.clip(total, 0, 1)


def _blocks(problems: int, size: int = _BLOCK) -> Iterator[ak.Ints]:
    return (np.arange(first, min(first + size, problems)) for first in range(0, problems, size))


def _middle(start: ak.Floats, end: ak.Floats, whole: bool) -> tuple[ak.Floats, ak.Bools]:
    """Where to halve each stretch, and whether it can be. Whole numbers, the curve's corners, come first."""
    half = (start + end) / 2
    corner = np.rint(half)
    inside = (start < corner) & (corner < end)
    if whole:
        return corner, inside
    return np.where(inside, corner, half), end - start > _NARROWEST * np.maximum(end / 1024, 1)
