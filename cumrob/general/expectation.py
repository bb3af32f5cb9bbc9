"""Expectations under a ``scipy.stats`` distribution, over its quantiles."""

from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import special

from cumrob.distributions import Distribution
from cumrob.general.edges import Places
from cumrob.validation import Array

WIDTH = 32  # Nodes to a panel, half of them on each side of the median.
REACH = 7.5  # The normal score of the last quantile, which leaves out a mass of 3e-14.
SMALL_ENTROPY = 0.01  # Below this, cancellation harms a relative entropy more than lost tails do.
_NODES, _WEIGHTS = leggauss(WIDTH // 2)


class Nodes:
    """Weighted values of a term's own variable, shaped (node, point, element).

    For a continuous law the rule is Gauss–Legendre in the normal score. For a discrete law it is
    a sum over the least values that have any mass. More panels make either rule finer.
    """

    def __init__(self, law: Distribution, panels: int) -> None:
        if law.discrete:
            first = np.atleast_2d(law.ppf(special.ndtr(-REACH)))
            self.places = Places(first + np.arange(WIDTH * panels)[:, None, None])
            self.logs = self.log_density(law)
            self.weights = np.exp(self.logs)
            return
        z = REACH / panels * np.add.outer(np.arange(panels), (1 + _NODES) / 2).reshape(-1, 1, 1)
        weights = np.tile(_WEIGHTS, panels)[:, None, None] * np.exp(-z * z / 2)
        self.weights = np.concatenate([weights, weights]) / (2 * weights.sum())
        tails, (low, high) = special.ndtr(-z), law.support()
        self.places = Places(np.concatenate([law.ppf(tails), law.isf(tails)]))
        below, above = np.concatenate([tails, 1 - tails]), np.concatenate([1 - tails, tails])
        self.places.guard(low, +1, lambda x: np.log(law.cdf(x)), np.log(below))
        self.places.guard(high, -1, lambda x: np.log(law.sf(x)), np.log(above))
        self.logs = self.log_density(law)

    def log_density(self, law: Distribution) -> Array:
        return self.places.evaluate(law.logpdf)

    def weighted(self, values: Any) -> Array:
        """The values times the roots of the weights. Past a discrete law's end they are zero."""
        return np.where(self.weights > 0, np.sqrt(self.weights) * values, 0)

    def mean(self, values: Array) -> Array:
        return np.sum(np.sqrt(self.weights) * self.weighted(values), axis=0)

    def relative_entropy(self, other: Distribution) -> Array:
        """-EΔ, for Δ = log(q/p). As E e^Δ = 1 it is also E(e^Δ - 1 - Δ), which cannot cancel."""
        change = self.log_density(other) - self.logs
        plain = -self.mean(change)
        return np.where(plain < SMALL_ENTROPY, self.mean(np.expm1(change) - change), plain)
