import numpy as np
import pytest
from scipy.special import ndtr, owens_t

from auditkit_plugins.estimators.methods.bivariate_normal import dependence

H, K = np.random.default_rng(0).normal(0, 2, (2, 400))


def by_owen(h, k, rho):
    """Owen's (1956) formula for the bivariate normal in terms of his T function, less Φ(h)Φ(k)."""
    spread = np.sqrt(1 - rho**2)
    tails = owens_t(h, (k - rho * h) / (h * spread)) + owens_t(k, (h - rho * k) / (k * spread))
    return (ndtr(h) + ndtr(k)) / 2 - tails - 0.5 * (h * k < 0) - ndtr(h) * ndtr(k)


@pytest.mark.parametrize("rho", [-0.9, -0.75, -0.3, 0, 0.1, 0.3, 0.5, 0.75, 0.9])
def test_the_function_and_its_derivatives_agree_with_owen(rho):
    value, in_h, in_k = np.broadcast_to(dependence(H, K, rho), (3, len(H)))
    step = 1e-5
    assert value == pytest.approx(by_owen(H, K, rho), abs=1e-14)
    assert dependence(H, K, rho, coarse=True)[0] - value == pytest.approx(0, abs=3e-9)
    assert in_h == pytest.approx(
        (by_owen(H + step, K, rho) - by_owen(H - step, K, rho)) / (2 * step), abs=1e-9
    )
    assert in_k == pytest.approx(
        (by_owen(H, K + step, rho) - by_owen(H, K - step, rho)) / (2 * step), abs=1e-9
    )
