"""Scores, which are derivatives of a term's log density, by finite differences."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cumrob.distributions import Distribution
from cumrob.general.points import Points
from cumrob.general.terms import Term
from cumrob.inputs import Coordinate
from cumrob.validation import Array, refuse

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

    def __init__(self, term: Term, points: Points) -> None:
        self.term, self.points = term, points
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


def places_around(x: Array, law: Distribution) -> tuple[Array, Array, Array]:
    """Behind each observation, at it and ahead of it, given the model at a few points."""
    support = np.array(law.support())
    lower, median, upper = law.ppf(np.reshape([0.25, 0.5, 0.75], (3, 1, 1)))
    if supports_differ(support, support[:, :1], np.abs(lower) + np.abs(upper)):
        raise ValueError(
            "The model's support depends on a parameter, so the posterior's support moves with "
            'the data, and the relative entropy is infinite. Use data_distance="weights".'
        )
    low, high = support[:, 0]
    room, inward = np.minimum(x - low, high - x), np.where(x - low <= high - x, 1.0, -1.0)
    scale = np.maximum(upper - lower, np.abs(x - median)).min(axis=0)
    step = STEP * np.where(room > 0, np.minimum(room, scale), scale)
    step = inward * np.maximum(step, 4 * np.spacing(np.abs(x)))
    if (near := room < scale / 100).any():
        step = _out_of_the_noise(x, law, step, np.where(near, STEP * scale, 0))
    return np.where(np.abs(step) < room / 20, x - step, x), x, x + step


def _out_of_the_noise(x: Array, law: Distribution, step: Array, longest: Array) -> Array:
    """Near an edge a step is so short that rounding may drown its effect. Lengthen it until not."""
    logs = law.logpdf(x)
    least = 1e-11 * (1 + np.abs(logs).max(axis=0))  # A change that keeps four digits.

    def slopes(step: Array) -> Array:
        """How much the derivative differs among the points, which is all that a covariance sees."""
        return np.ptp(law.logpdf(x + step) - logs, axis=0) / np.abs(step)

    while True:
        found, length = slopes(step), np.abs(step)
        typical = np.median(np.where(found * length > least, found, 0))
        drowned = (np.maximum(found, typical) * length < least) & (length < longest)
        if not drowned.any():
            break
        step = np.where(drowned, 10 * step, step)
    unsteady = (longest > 0) & (np.abs(slopes(2 * step) - found) * found > 1e-3 * np.sum(found**2))
    remedy = 'It is too near the edge of the support to differentiate. Use data_distance="weights".'
    refuse(unsteady, "x", "extreme value", remedy)
    return step
