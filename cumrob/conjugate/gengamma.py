"""SciPy's generalized gamma, X = G^(1/c) for G of shape a, mended at extreme shapes and powers."""

from typing import Any

import numpy as np
from scipy import special, stats

from cumrob.validation import Array

# Below this log G, SciPy's G may underflow, and Pr(G < g) is gᵃ/Γ(a + 1) to every digit.
TINY = -500.0


class _GenGamma(type(stats.gengamma)):  # type: ignore[misc]
    def _munp(self, n: int, a: Array, c: Array) -> Array:
        """SciPy gives numbers for moments that do not exist."""
        return np.where(a + n / c > 0, special.poch(a, n / c), np.inf)

    def _logpdf(self, x: Array, a: Array, c: Array) -> Array:
        """The power-gamma has a density at zero, even where 1/p times p rounds to just off 1."""
        exponent = np.where(np.abs(a * c - 1) < 1e-15, 0, a * c - 1)
        return np.log(np.abs(c)) + special.xlogy(exponent, x) - x**c - special.gammaln(a)

    def _cdf(self, x: Array, a: Array, c: Array) -> Array:
        return _tail(super()._cdf(x, a, c), c * np.log(x), a, c > 0)

    def _sf(self, x: Array, a: Array, c: Array) -> Array:
        return _tail(super()._sf(x, a, c), c * np.log(x), a, c < 0)

    def _ppf(self, q: Array, a: Array, c: Array) -> Array:
        return _quantile(super()._ppf(q, a, c), np.where(c > 0, q, 1 - q), a, c)

    def _isf(self, q: Array, a: Array, c: Array) -> Array:
        return _quantile(super()._isf(q, a, c), np.where(c < 0, q, 1 - q), a, c)


def _tail(usual: Array, log_g: Array, a: Array, is_below: Any) -> Array:
    below = np.exp(a * np.minimum(log_g, TINY) - special.gammaln(a + 1))
    return np.where(log_g < TINY, np.where(is_below, below, 1 - below), usual)


def _quantile(usual: Array, below: Array, a: Array, c: Array) -> Array:
    log_g = (np.log(below) + special.gammaln(a + 1)) / a
    return np.where(log_g < TINY, np.exp(log_g / c), usual)


gengamma = _GenGamma(a=0.0, name="gengamma")
