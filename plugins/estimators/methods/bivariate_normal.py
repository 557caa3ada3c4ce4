"""The standard normal density, and the bivariate normal distribution function for one correlation."""

from functools import cache

import numpy as np

import auditkit as ak

# Products of anything smaller would be subnormal, which processors handle a hundred times more slowly.
_LEAST_EXPONENT = -200.0
_NODES = ((0.1, 4), (0.3, 6), (0.5, 8), (0.75, 12))
"""Up to each size of ρ, the nodes that the quadrature needs."""


def density(x: ak.Floats) -> ak.Floats:
    """φ(x)."""
    exponent = x * x * -0.5 - np.log(2 * np.pi) / 2
    return np.asarray(np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent))


def dependence(h: ak.Floats, k: ak.Floats, rho: float, *, coarse: bool = False) -> ak.Floats:
    """Φ2(h, k; ρ) - Φ(h)Φ(k), and its derivatives in h and in k.

    It is ∫ exp(-(h² + k² - 2hk sin t) / (2 cos² t)) dt / 2π, for t from 0 to asin ρ. Gauss-Legendre
    quadrature reaches 1e-14 for |ρ| <= 0.9, which the logarithm of a small probability needs. For a mean
    over cases, `coarse` takes half the nodes and reaches 3e-9.
    """
    if not rho:
        return np.zeros((3, *np.broadcast_shapes(h.shape, k.shape)[:-1], 1))
    nodes = next((n for most, n in _NODES if abs(rho) <= most), 20)
    exponents, weights = _quadrature(rho, nodes // 2 if coarse else nodes)
    forms = np.empty((2, *np.broadcast_shapes(h.shape, k.shape)))
    np.multiply(h, k, out=forms[0])
    np.add(0.5 * h * h, 0.5 * k * k, out=forms[1])
    powers = exponents @ forms.reshape(2, -1)
    np.exp(powers.clip(_LEAST_EXPONENT, 0, out=powers), out=powers)
    found = (weights @ powers).reshape(3, *forms.shape[1:])
    _, in_product, in_squares = found
    found[1], found[2] = k * in_product + h * in_squares, h * in_product + k * in_squares
    return np.asarray(found)


@cache
def _quadrature(rho: float, size: int) -> tuple[ak.Floats, ak.Floats]:
    """Each node's coefficients of hk and (h² + k²) / 2, and its weights in the integral and in its slopes."""
    nodes, weights = np.polynomial.legendre.leggauss(size)
    half = np.arcsin(rho) / 2
    sine = np.sin(half * (nodes + 1))
    exponents = np.array([sine, -np.ones(len(sine))]) / (1 - sine**2)
    return exponents.T, np.vstack([np.ones(len(sine)), exponents]) * weights * half / (2 * np.pi)
