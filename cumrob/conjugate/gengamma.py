"""SciPy's generalized gamma, X = G^(1/c) for G of shape a, mended at extreme shapes and powers."""

import numpy as np
from scipy import special, stats
from scipy.stats import loggamma

from cumrob.validation import Array


class _GenGamma(type(stats.gengamma)):  # type: ignore[misc]
    """Its probabilities are those of log G, since G itself may underflow."""

    def _munp(self, n: int, a: Array, c: Array) -> Array:
        """SciPy gives numbers for moments that do not exist."""
        return np.where(a + n / c > 0, special.poch(a, n / c), np.inf)

    def _logpdf(self, x: Array, a: Array, c: Array) -> Array:
        """The power-gamma has a density at zero, even where 1/p times p rounds to just off 1."""
        exponent = np.where(np.abs(a * c - 1) < 1e-15, 0, a * c - 1)
        return np.log(np.abs(c)) + special.xlogy(exponent, x) - x**c - special.gammaln(a)

    def _cdf(self, x: Array, a: Array, c: Array) -> Array:
        return (loggamma.cdf if np.all(c > 0) else loggamma.sf)(c * np.log(x), a)

    def _sf(self, x: Array, a: Array, c: Array) -> Array:
        return (loggamma.sf if np.all(c > 0) else loggamma.cdf)(c * np.log(x), a)

    def _ppf(self, q: Array, a: Array, c: Array) -> Array:
        return np.exp((loggamma.ppf if np.all(c > 0) else loggamma.isf)(q, a) / c)

    def _isf(self, q: Array, a: Array, c: Array) -> Array:
        return np.exp((loggamma.isf if np.all(c > 0) else loggamma.ppf)(q, a) / c)


gengamma = _GenGamma(a=0.0, name="gengamma")
