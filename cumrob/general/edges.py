"""Log densities nearer an edge of the support than a float can go, as half of Gamma(0.001) is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cumrob.validation import Array

# Two places near an edge: as parts of the edge's size, or as distances if the edge is 0 or ∞.
OUTER, INNER = (2.0**-44, 1e-120), (2.0**-40, 1e-60)


class Places:
    """Places in a support, with two stand-ins for each that is out of reach.

    Away from any edge, ``Places(x).evaluate(f)`` is just ``f(x)``.

    Near an edge a density is a power law, so its logarithm is linear in a suitable position, such
    as the logarithm of the distance to the edge. Its values at the stand-ins then determine it.
    """

    def __init__(self, x: Array) -> None:
        self.x = self.inner = x
        self.reach = np.zeros(x.shape)  # How far to go along the line from ``x`` to ``inner``.

    def guard(
        self, edge: Any, inward: int, position: Callable[[Any], Array], wanted: Array
    ) -> None:
        """Put in stand-ins at one edge. ``wanted`` has the true positions of all the places."""
        outer, inner = near(edge, inward, OUTER), near(edge, inward, INNER)
        if (lost := inward * (self.x - outer) < 0).any():
            reach = (wanted - position(outer)) / (position(inner) - position(outer))
            self.x, self.inner = np.where(lost, outer, self.x), np.where(lost, inner, self.inner)
            self.reach = np.where(lost, reach, self.reach)

    def evaluate(self, function: Callable[[Array], Array]) -> Array:
        """A log density, or its derivatives in columns, at the true places."""
        values = function(self.x)
        if not self.reach.any():
            return values
        beyond = values.T + self.reach.T * (function(self.inner) - values).T
        return np.where(self.reach.T == 0, values.T, beyond).T


def near(edge: Any, inward: int, gaps: tuple[float, float]) -> Array:
    """The place just inside an edge."""
    inside = edge + inward * np.maximum(np.abs(edge) * gaps[0], gaps[1])
    return np.where(np.isinf(edge), -inward / gaps[1], inside)
