"""Expectations of log densities under a ``scipy.stats`` distribution, over its quantiles."""

from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import special

from cumrob.validation import Array


@cache
def _rule(panels: int) -> tuple[Array, Array]:
    """Tail probabilities and weights: Gauss–Legendre in the normal score, on each side."""
    nodes, weights = leggauss(16)
    z = 7.5 / panels * np.add.outer(np.arange(panels), (1 + nodes) / 2).ravel()
    weights = np.tile(np.tile(weights, panels) * np.exp(-z * z / 2), 2)
    return special.ndtr(-z), weights / weights.sum()


class Nodes:
    """Weighted quantiles of a law, along a new first axis.

    Some lie nearer an edge than a float can go, as half of Gamma(0.001) does. A density is a power
    law there, so its logarithm is linear in that of the tail mass, and two points determine it.
    """

    def __init__(self, law: Any, panels: int) -> None:
        (tails, weights), (low, high) = _rule(panels), law.support()
        shape = -1, *np.ones(np.ndim(low), int)
        tails, self.weights = tails.reshape(shape), weights.reshape(shape)
        self.x = self._inner = np.concatenate([law.ppf(tails), law.isf(tails)])
        self._reach: Any = None
        masses = np.concatenate([tails, 1 - tails]), np.concatenate([1 - tails, tails])
        for edge, inward, tail, mass in (low, 1, law.cdf, masses[0]), (high, -1, law.sf, masses[1]):
            outer, inner = (
                np.where(
                    np.isinf(edge), -inward / gap, edge + inward * np.maximum(abs(edge) * part, gap)
                )
                for gap, part in ((1e-120, 2.0**-38), (1e-60, 2.0**-30))
            )
            if (lost := inward * (self.x - outer) < 0).any():
                reach = np.log(mass / tail(outer)) / np.log(tail(inner) / tail(outer))
                self._reach = np.where(lost, reach, 0 if self._reach is None else self._reach)
                self.x, self._inner = (
                    np.where(lost, outer, self.x),
                    np.where(lost, inner, self._inner),
                )
        self.logs = self.log_density(law)

    def log_density(self, law: Any) -> Array:
        logs = law.logpdf(self.x)
        return (
            logs if self._reach is None else logs + self._reach * (law.logpdf(self._inner) - logs)
        )

    def mean(self, values: Array) -> Array:
        return np.sum(self.weights * values, axis=0)

    def relative_entropy(self, other: Any) -> Array:
        return np.maximum(self.mean(self.logs - self.log_density(other)), 0)
