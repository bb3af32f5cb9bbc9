"""One face for SciPy's two kinds of distribution, and the probabilities of intervals."""

from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.laguerre import laggauss
from scipy import special, stats

from cumrob.validation import Array

LEAST_TAIL = 1e-290  # A smaller probability is about to underflow.
NARROW = 1e-3  # An interval with less of its tail's mass than this loses digits by subtraction.
UPPER = 2.0  # The normal score at which the upper tail begins. Below it, a gamma's is slow to find.


def is_distribution(law: Any) -> bool:
    """Whether it is frozen, as ``stats.norm(0, 1)`` is, or one of the newer ``stats.Normal()``."""
    frozen = isinstance(getattr(law, "dist", None), stats.rv_continuous | stats.rv_discrete)
    return frozen or (hasattr(law, "iccdf") and not isinstance(law, type))


def _log_mass(law: Any, x: Array) -> Array:
    """At extreme values SciPy's rounding can give a mass above 1, which would be a false peak."""
    logs = law.logpmf(x)
    return np.where(logs > 1e-6, np.nan, logs)


def _only(wanted: Any, values: Array) -> Array:
    """NaN for the rest, on which SciPy does no work."""
    return np.where(wanted, values, np.nan)


class Distribution:
    """Either kind, with a frozen distribution's methods. A discrete law's density is its mass."""

    def __init__(self, law: Any) -> None:
        if hasattr(law, "dist"):
            self.discrete = isinstance(law.dist, stats.rv_discrete)
            self.sf, self.ppf, self.isf = law.sf, law.ppf, law.isf
            self.arguments = [*law.args, *law.kwds.values()]
        else:
            self.discrete = "DiscreteDistribution" in (kind.__name__ for kind in type(law).__mro__)
            self.sf, self.ppf, self.isf = law.ccdf, law.icdf, law.iccdf
            self.arguments = []
        self.cdf, self.support = law.cdf, law.support
        self.logpdf = partial(_log_mass, law) if self.discrete else law.logpdf

    def normal_score(self, x: Array) -> Array:
        """Φ⁻¹(F(x)). Near 1, F loses digits, so there it comes from the upper tail."""
        z = special.ndtri(self.cdf(x))
        return np.where(z > UPPER, -special.ndtri(self.sf(_only(z > UPPER, x))), z)

    def at_normal_score(self, z: Array) -> Array:
        """F⁻¹(Φ(z)), likewise."""
        upper = z > UPPER
        tail = special.ndtr(np.where(upper, -z, z))
        return np.where(upper, self.isf(_only(upper, tail)), self.ppf(_only(~upper, tail)))

    def log_probability(self, lower: Array, upper: Array) -> Array:
        """log P(lower ≤ X ≤ upper), as a difference within the smaller tail."""
        if self.discrete:
            lower, upper = np.ceil(lower) - 1, np.floor(upper)
        if np.isinf(upper).all():
            return self._log_tail(lower, +1)
        right = self._log_tail(lower, +1), self._log_tail(upper, +1)
        left = self._log_tail(upper, -1), self._log_tail(lower, -1)
        tail, beyond = np.where(right[0] < left[0], right, left)
        inside = -np.expm1(beyond - tail)
        logs = np.where(tail > -np.inf, tail + np.log(inside), tail)
        if not self.discrete and np.any(inside < NARROW):  # Use Gauss's two-point rule.
            middle, half = (lower + upper) / 2, (upper - lower) / 2
            heights = (self.logpdf(middle + side * half / np.sqrt(3)) for side in (-1, 1))
            logs = np.where(inside < NARROW, np.logaddexp(*heights) + np.log(half), logs)
        return logs

    def _log_tail(self, x: Array, side: int) -> Array:
        """log P(X > x) on the side +1, and log P(X ≤ x) on the side -1."""
        tail = self.sf(x) if side > 0 else self.cdf(x)
        far = (tail < LEAST_TAIL) & np.isfinite(x)
        if self.discrete or not far.any():
            return np.log(tail)
        # So far out a density falls almost exponentially, which is what Laguerre's rule assumes.
        step = 1e-7 * np.where(x == 0, 1, np.abs(x))
        length = step / (self.logpdf(x) - self.logpdf(x + side * step))
        terms = [
            np.log(weight * length) + node + self.logpdf(x + side * node * length)
            for node, weight in zip(*laggauss(4), strict=True)
        ]
        return np.where(far & (length > 0), np.logaddexp.reduce(terms), np.log(tail))
