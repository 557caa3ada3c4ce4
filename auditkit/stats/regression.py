"""Least squares and logit, with classical or cluster-robust errors that stay honest for few clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from ..model.arrays import Bools, Floats, Ints, ratio
from .estimate import Estimate
from .grouping import run_starts


class SeparationError(Exception):
    """Some mix of the terms sorts the responses perfectly, so the logit has no finite estimate."""


@dataclass(frozen=True)
class RegressionFit:
    """A fitted regression. Each array has one entry a column of the design."""

    estimate: Floats
    """The coefficients."""
    se: Floats
    """Their standard errors."""
    dof: Floats
    """The degrees of freedom of t; infinite for the normal distribution."""
    r_squared: float = float("nan")
    """The share of variance that is explained. NaN for a logit."""

    @property
    def statistic(self) -> Floats:
        """t, or z where `dof` is infinite."""
        return ratio(self.estimate, self.se)

    @property
    def pvalue(self) -> Floats:
        """The two-sided p-value against a coefficient of 0."""
        return np.asarray(2 * stdtr(self.dof, -np.abs(self.statistic)))

    def coefficients(self, *, confidence_level: float = 0.95) -> Estimate:
        """The estimates with their t intervals."""
        half = stdtrit(self.dof, (1 + confidence_level) / 2) * self.se
        return Estimate.point(self.estimate, self.estimate - half, self.estimate + half)


def independent_columns(x: Floats) -> Bools:
    """A mask of the columns that are not a linear combination of those before them.

    Examples
    --------
    >>> independent_columns(np.array([[1.0, 2, 0], [1, 2, 1], [1, 2, 5]])).tolist()
    [True, False, True]
    """
    kept, basis = np.zeros(x.shape[1], dtype=bool), np.empty((0, len(x)))
    for position, column in enumerate(x.T):
        rest = column - (basis @ column) @ basis
        rest -= (basis @ rest) @ basis
        if (length := np.linalg.norm(rest)) > 1e-9 * np.linalg.norm(column):
            kept[position], basis = True, np.vstack([basis, rest / length])
    return kept


def least_squares(
    x: Floats, y: Floats, *, weight: Floats | None = None, cluster: Ints | None = None, robust: bool = False
) -> RegressionFit:
    """Weighted least squares, β = (X'WX)⁻¹X'Wy. A perfect fit has no standard errors.

    Parameters
    ----------
    x
        One row a case. Its columns include a constant, and are independent: see `independent_columns`.
    cluster, robust
        `robust` gives bias-reduced sandwich errors (CR2 by `cluster`, or else HC2). With `cluster` alone,
        each error is the larger of that and the classical one.

    References
    ----------
    Bell and McCaffrey (2002), Survey Methodology 28, 169-181.

    Examples
    --------
    >>> fit = least_squares(np.vander(np.arange(4.0), 2), np.array([0.0, 2, 3, 7]))
    >>> fit.estimate.round(2), fit.pvalue.round(3)
    (array([ 2.2, -0.3]), array([0.035, 0.742]))
    """
    root = np.ones(len(y)) if weight is None else np.sqrt(weight)
    q, r = np.linalg.qr(x * root[:, None])
    back, projection = np.linalg.inv(r), q.T @ (y * root)
    residual = y * root - q @ projection
    unexplained, total = residual @ residual, (((y - np.average(y, weights=weight)) * root) ** 2).sum()
    dof = len(y) - x.shape[1]
    se, dofs = np.sqrt(unexplained / dof * (back**2).sum(axis=1)), np.full(len(r), float(dof))
    if robust or cluster is not None:
        sandwich, dofs = _sandwich(q, residual, back, cluster)
        se = sandwich if robust else np.maximum(se, sandwich)
    if unexplained <= 1e-20 * max(total, y @ y):
        se = np.full(len(r), np.nan)
    return RegressionFit(back @ projection, se, dofs, r_squared=float(1 - ratio(unexplained, total)))


def logit(x: Floats, y: Bools, *, cluster: Ints | None = None) -> RegressionFit:
    """Logistic regression by maximum likelihood.

    Parameters
    ----------
    x
        One row a case. Its columns include a constant, and are independent: see `independent_columns`.
    cluster
        With it, each error is the larger of the classical and the CR2 one, as in `least_squares`.

    Raises
    ------
    SeparationError
        Where the estimate runs off along a direction whose information falls to 0.

    Examples
    --------
    >>> logit(np.ones((4, 1)), np.array([True, True, True, False])).estimate.round(3)  # log(3 / 1)
    array([1.099])
    """
    from scipy.optimize import root as find_root

    q, r = np.linalg.qr(x)
    sign = np.where(y, 1.0, -1.0)

    def score(position: Floats) -> tuple[Floats, Floats]:
        miss = expit(-sign * (q @ position))
        return q.T @ (sign * miss), -q.T @ (q * (miss * (1 - miss))[:, None])

    position = find_root(score, np.zeros(len(r)), jac=True, method="lm", tol=1e-13).x
    miss, information = expit(-sign * (q @ position)), -score(position)[1]
    if np.linalg.eigvalsh(information)[0] < 1e-12:
        raise SeparationError
    whiten = np.linalg.inv(np.linalg.cholesky(information)).T
    back = np.linalg.solve(r, whiten)
    se, dof = np.sqrt((back**2).sum(axis=1)), np.full(len(r), np.inf)
    if cluster is not None:
        root = np.sqrt(np.maximum(miss * (1 - miss), 1e-300))
        sandwich, dof = _sandwich(q @ whiten * root[:, None], sign * miss / root, back, cluster)
        se = np.maximum(se, sandwich)
    return RegressionFit(np.linalg.solve(r, position), se, dof)


def _sandwich(q: Floats, residual: Floats, back: Floats, cluster: Ints | None) -> tuple[Floats, Floats]:
    """Bell and McCaffrey's bias-reduced errors (CR2; HC2 with no clusters) and their degrees of freedom.

    `q` is the design made orthonormal, and `back` takes its coefficients to the terms'. With
    A = q'q over one cluster, that cluster's score is scaled by (I - A)^(-1/2). A term that rests on one
    cluster alone has no error.
    """
    if cluster is None:
        slack = 1 - (q**2).sum(axis=1, keepdims=True)
        loading = q @ back.T
        alone = ((slack < 1e-9) * loading**2).sum(axis=0)
        loading *= _inverse_root(slack)
        scores, own = loading * residual[:, None], loading**2
        shared = (q * column[:, None] for column in loading.T)
    else:
        order = np.argsort(cluster, kind="stable")
        starts = np.flatnonzero(run_starts(cluster[order]))
        q, residual = q[order], residual[order]
        leverage = np.stack([np.add.reduceat(q * column[:, None], starts) for column in q.T], axis=1)
        values, vectors = np.linalg.eigh(leverage)
        turned = vectors.mT @ back.T
        alone = ((values > 1 - 1e-9)[..., None] * turned**2).sum(axis=(0, 1))
        scaled = vectors @ (_inverse_root(1 - values)[..., None] * turned)
        scores = np.einsum("gk,gkt->gt", np.add.reduceat(q * residual[:, None], starts), scaled)
        spread = leverage @ scaled
        own = (scaled * spread).sum(axis=1)
        shared = (term for term in spread.transpose(2, 0, 1))

    def satterthwaite(diagonal: Floats, b: Floats) -> Floats:
        """tr(Ω)² / tr(Ω²) for Ω = diag(diagonal) - BB'."""
        length = (b**2).sum(axis=1)
        square = diagonal @ (diagonal - 2 * length) + ((b.T @ b) ** 2).sum()
        return ratio((diagonal - length).sum() ** 2, square)

    dof = np.array([satterthwaite(*term) for term in zip(own.T, shared, strict=True)])
    known = alone <= 1e-9 * (back**2).sum(axis=1)
    return np.where(known, np.sqrt((scores**2).sum(axis=0)), np.nan), np.where(known, dof, np.nan)


def _inverse_root(slack: Floats) -> Floats:
    return np.where(slack < 1e-9, 0, 1 / np.sqrt(np.maximum(slack, 1e-9)))
