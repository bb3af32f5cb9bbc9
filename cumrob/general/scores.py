"""Scores, which are derivatives of a term's log density, by finite differences."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cumrob.distributions import Distribution
from cumrob.general.points import Points
from cumrob.general.terms import Joint, Term
from cumrob.inputs import Coordinate
from cumrob.validation import Array

STEP = 1e-5  # The change in a log density at which rounding and curvature do about equal harm.


class Differences(NamedTuple):
    """A rule for derivatives, and what can be asked of it."""

    stencil: dict[int, float]  # The coefficient of the change at each multiple of the step.
    tolerance: float  # The relative error to allow in an information.
    singular: float  # Two keywords whose correlation is nearer 1 than this cannot be told apart.


CENTRAL = Differences({-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}, 1e-7, 1e-9)
# A quarter of the work, with an error far below that of any random points.
FORWARD = Differences({1: 1}, 1e-4, 1e-7)


class Family:
    """One term's law at some points, as a function of the inputs."""

    def __init__(self, joint: Joint, owner: str, points: Points) -> None:
        self.term, self.points = joint.terms[owner], points
        self.law = self.term.law(points)
        self._shifted: dict[tuple[Coordinate, float], Distribution] = {}

    def shifted(self, coordinate: Coordinate, step: float) -> Distribution:
        """The law after one step. It is kept, because SciPy is slow to freeze a distribution."""
        if (coordinate, step) not in self._shifted:
            moved = Term(self.term.owner, self.term.inputs.moved({coordinate: step}))
            self._shifted[coordinate, step] = moved.law(self.points)
        return self._shifted[coordinate, step]

    def scores(
        self,
        log_density: Callable[[Distribution], Array],
        now: Array,
        steps: dict[Coordinate, float],
        rule: Differences,
    ) -> list[Array]:
        """The derivative of ``log_density(law)``, whose value is ``now``, along each coordinate."""

        def derivative(coordinate: Coordinate, step: float) -> Any:
            changes = (
                weight * (log_density(self.shifted(coordinate, multiple * step)) - now)
                for multiple, weight in rule.stencil.items()
            )
            return sum(changes) / step

        return [derivative(coordinate, step) for coordinate, step in steps.items()]


def supports_differ(first: Any, second: Any, typical: Array) -> bool:
    """Whether two supports differ by more than the rounding of a truncated law's ends."""
    gaps = (np.abs(one - other) for one, other in zip(first, second, strict=True))
    return any(np.any(gap > 1e-14 * np.abs(typical)) for gap in gaps)
