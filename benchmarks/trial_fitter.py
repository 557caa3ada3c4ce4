"""The trial's own Newton fitter beside SciPy's optimisers, on the models that a trial fits.

The ordered thresholds need bounds. Of SciPy's methods that take them, only trust-constr uses the Hessian,
which the sandwich needs anyway. Each is given the same likelihood, derivatives and start.
"""

from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.optimize import Bounds, minimize

from auditkit.simulation import TrialWorld, simulate_trial
from auditkit_plugins.estimators import sensitivity
from auditkit_plugins.estimators.methods import likelihood, models
from tests.plugins.estimators.oracle import as_trial

from .measuring import report, timed

METHODS = {"L-BFGS-B": {"ftol": 1e-14}, "SLSQP": {"ftol": 1e-9}, "trust-constr": {}}


def problems(trial):
    """Every fit in the sensitivity analysis: three probits, and the joint model at each ρ."""
    with (
        patch.object(models, "maximise", wraps=likelihood.maximise) as probit,
        patch.object(sensitivity, "maximise", wraps=likelihood.maximise) as joint,
    ):
        sensitivity.fit_at_each_rho(trial, [0, 0.3, 0.5])
    return {"probits": probit.call_args_list, "joint model": joint.call_args_list}


def by_scipy(method, terms, start, *, ordered=1, ridge=likelihood.WEAK_RIDGE, tolerance=None):
    size = len(start)
    penalty, to_theta, floor = np.broadcast_to(ridge, size), np.eye(size), np.full(size, -np.inf)
    to_theta[:ordered, :ordered], floor[1:ordered] = np.tri(ordered), 0

    def loss(point):
        theta = to_theta @ point
        value, gradient = penalty @ theta**2 / 2, penalty * theta
        for term in terms:
            rows, first, _ = term.at(theta)
            value -= rows.sum()
            for positions, derivative in zip(term.positions, first, strict=True):
                gradient[positions] -= term.matrix @ derivative
        return value, to_theta.T @ gradient

    def hessian(point):
        theta = to_theta @ point
        information = likelihood._assemble(terms, [term.at(theta) for term in terms], theta, penalty)[1]
        return to_theta.T @ information @ to_theta

    given = {"method": method, "jac": True, "bounds": Bounds(floor), "options": METHODS[method]}
    given |= {"hess": hessian} if method == "trust-constr" else {}
    return to_theta @ minimize(loss, np.linalg.solve(to_theta, start), **given).x


def fit_all(fitter, calls):
    return np.concatenate([fitter(*call.args, **call.kwargs) for call in calls])


if __name__ == "__main__":
    trial = as_trial(simulate_trial(TrialWorld(cases=2000)).cases)
    for name, calls in problems(trial).items():
        ours = partial(fit_all, lambda *args, **options: likelihood.maximise(*args, **options).theta, calls)
        report(f"{name}, Newton: CPU milliseconds", 1000 * (cost := timed(ours).cpu))
        for method in METHODS:
            theirs = partial(fit_all, partial(by_scipy, method), calls)
            report(f"  {method}: times as long", timed(theirs).cpu / cost, at_least=1)
            report(f"  {method}: largest difference in a parameter", np.abs(theirs() - ours()).max())
