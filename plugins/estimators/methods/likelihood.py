"""Maximum likelihood for concave models of a few linear indices, with ordered parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import auditkit as ak

WEAK_RIDGE = 1e-3
"""Too small to move an estimate, yet it keeps a separated or unidentified coefficient finite."""

Derivatives = tuple[ak.Floats, Sequence[ak.Floats], Sequence[Sequence[ak.Floats]]]
"""Each row's log likelihood, its derivative in each index j, and its second in each j and each l <= j."""


@dataclass(frozen=True)
class LikelihoodTerm:
    """Some rows' share of a log likelihood, by the indices theta[positions] @ matrix. No row is in two."""

    rows: ak.Ints
    matrix: ak.Floats
    positions: ak.Ints
    """For each index, where its coefficients stand in theta. The first is its own."""
    likelihood: Callable[..., Derivatives]

    def at(self, theta: ak.Floats) -> Derivatives:
        return self.likelihood(*(theta[self.positions] @ self.matrix))


@dataclass(frozen=True)
class MaximumLikelihood:
    """Where a likelihood is highest."""

    theta: ak.Floats
    unconstrained: ak.Floats
    """One Newton step from there with no regard to order. It differs only where a constraint binds."""
    inverse: ak.Floats
    """Of the information."""
    scores: Sequence[tuple[LikelihoodTerm, Sequence[ak.Floats]]]

    def influence(self, unit: ak.Ints, units: int) -> ak.Floats:
        """Each unit's score times the inverse information, so that its cross product is the sandwich.

        Further rows carry the ridge's own variance: a direction that the data cannot identify then
        gets a wide interval, where the sandwich alone would give it none.
        """
        influence = np.zeros((units + len(self.theta), len(self.theta)))
        inverse = self.inverse * np.sqrt(units / (units - 2))
        for part, derivatives in self.scores:
            scores = (np.array(derivatives)[:, None] * part.matrix).reshape(-1, len(part.rows))
            moves, own = inverse[part.positions.ravel()], unit[part.rows]
            if units == len(unit):
                influence[own] = scores.T @ moves
            else:
                present, own = np.unique(own, return_inverse=True)
                influence[present] += np.column_stack([np.bincount(own, row) for row in scores]) @ moves
        influence[units:] = np.sqrt(WEAK_RIDGE) * self.inverse
        return influence


def maximise(
    parts: Sequence[LikelihoodTerm],
    start: ak.Floats,
    *,
    ordered: int = 1,
    ridge: ak.Floats | float = WEAK_RIDGE,
    tolerance: float = 1e-10,
) -> MaximumLikelihood:
    """Maximise the log likelihood less ridge θ²/2, with the first `ordered` parameters never falling.

    Projected Newton steps are taken in the increments of those parameters, which are held at 0 or more.
    The last is the first whose decrement for each case is under `tolerance`, which leaves an error of that
    order in theta. The scores and the information are from before it, and good to its square root.
    SciPy's optimisers that take bounds are slower here: see benchmarks/trial_fitter.py.
    """
    size, cases = len(start), max(sum(len(part.rows) for part in parts), 1)
    penalty, to_theta = np.broadcast_to(ridge, size), np.eye(size)
    to_theta[:ordered, :ordered] = np.tri(ordered)
    floor = np.full(size, -np.inf)
    floor[1:ordered] = 0

    def evaluate(point: ak.Floats) -> tuple[float, ak.Floats, list[Derivatives]]:
        theta = to_theta @ point
        derivatives = [part.at(theta) for part in parts]
        return sum(float(d[0].sum()) for d in derivatives) - float(penalty @ theta**2) / 2, theta, derivatives

    point = np.maximum(np.linalg.solve(to_theta, start), floor)
    value, theta, derivatives = evaluate(point)
    for _ in range(100):
        gradient, information = _assemble(parts, derivatives, theta, penalty)
        ascent = to_theta.T @ gradient
        try:
            step = _feasible_step(ascent, to_theta.T @ information @ to_theta, point <= floor)
        except np.linalg.LinAlgError:
            break  # One case that the model all but rules out can swamp the information of the rest.
        if abs(ascent @ step) <= tolerance * cases:
            scores = [(part, d[1]) for part, d in zip(parts, derivatives, strict=True)]
            best, inverse = to_theta @ np.maximum(point + step, floor), np.linalg.inv(information)
            return MaximumLikelihood(best, theta + inverse @ gradient, inverse, scores)
        # Stopping at the first bound, rather than clipping, keeps the step uphill.
        room = np.divide(floor - point, step, out=np.full(size, np.inf), where=step < 0)
        for length in min(1.0, room.min()) / 2 ** np.arange(30.0):
            moved = np.where(room <= length, floor, point + length * step)
            if (found := evaluate(moved))[0] >= value - 1e-12 * abs(value):
                break
        else:
            break
        point, (value, theta, derivatives) = moved, found
    raise ak.CannotCompute("The model could not be fitted to these [cases].")


def _assemble(
    parts: Sequence[LikelihoodTerm], derivatives: Sequence[Derivatives], theta: ak.Floats, penalty: ak.Floats
) -> tuple[ak.Floats, ak.Floats]:
    gradient, information = -penalty * theta, np.diag(penalty)
    for part, (_, first, second) in zip(parts, derivatives, strict=True):
        for one, slope, curvatures in zip(part.positions, first, second, strict=True):
            gradient[one] += part.matrix @ slope
            for other, curvature in zip(part.positions, curvatures, strict=False):
                block = (part.matrix * curvature) @ part.matrix.T
                information[one[:, None], other] -= block
                if other[0] != one[0]:
                    information[other[:, None], one] -= block
    return gradient, information


def _feasible_step(gradient: ak.Floats, information: ak.Floats, at_floor: ak.Bools) -> ak.Floats:
    free = ~(at_floor & (gradient <= 0))
    while True:
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(information[free][:, free], gradient[free])
        if not (leaving := at_floor & (step < 0)).any():
            return step
        free &= ~leaving
