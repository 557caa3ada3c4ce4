"""The standard normal density, and the bivariate normal distribution function for one correlation."""

from functools import cache

import numpy as np

from auditkit import Floats

# Products of anything smaller would be subnormal, which processors handle a hundred times more slowly.
_LEAST_EXPONENT = -200.0
_NODES = ((0.1, 4), (0.3, 6), (0.5, 8), (0.75, 12))
"""Up to each size of ρ, the nodes that the quadrature needs."""
_BLOCK = 8192
"""So many cases' nodes stay in the processor's cache."""


def density(x: Floats) -> Floats:
    """φ(x)."""
    exponent = np.maximum(-0.5 * x * x, _LEAST_EXPONENT)
    return np.asarray(np.exp(exponent, out=exponent) * (2 * np.pi) ** -0.5)


def dependence(h: Floats, k: Floats, rho: float, *, coarse: bool = False) -> Floats:
    """Φ2(h, k; ρ) - Φ(h)Φ(k), and its derivatives in h and in k.

    It is ∫ exp(-(h² + k² - 2hk sin t) / (2 cos² t)) dt / 2π, for t from 0 to asin ρ. Gauss-Legendre
    quadrature reaches 1e-14 for |ρ| <= 0.9, which the logarithm of a small probability needs. For a mean
    over cases, `coarse` takes half the nodes and reaches 3e-9.
    """
    if not rho:
        return np.zeros((3, 1))
    nodes = next((n for most, n in _NODES if abs(rho) <= most), 20)
    exponents, weights = _quadrature(rho, nodes // 2 if coarse else nodes)
    found = np.empty((3, len(h)))
    for start in range(0, len(h), _BLOCK):
        block = slice(start, start + _BLOCK)
        a, b = h[block], k[block]
        powers = exponents @ np.array([a * b, 0.5 * (a * a + b * b)])
        excess, in_product, in_squares = weights @ np.exp(
            powers.clip(_LEAST_EXPONENT, 0, out=powers), out=powers
        )
        found[0, block] = excess
        np.add(b * in_product, a * in_squares, out=found[1, block])
        np.add(a * in_product, b * in_squares, out=found[2, block])
    return found


@cache
def _quadrature(rho: float, size: int) -> tuple[Floats, Floats]:
    """Each node's coefficients of hk and (h² + k²) / 2, and its weights in the integral and in its slopes."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    half = np.arcsin(rho) / 2
    sine = np.sin(half * (nodes + 1))
    exponents = np.array([sine, -np.ones(len(sine))]) / (1 - sine**2)
    return exponents.T, np.vstack([np.ones(len(sine)), exponents]) * weights * half / (2 * np.pi)
