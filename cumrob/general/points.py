"""In the general method a posterior is weighted points: from quadrature, sampling or draws."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

import numpy as np
from scipy import special, stats

from cumrob.validation import Array, as_probabilities, require_name

Points = dict[str, Array]  # By parameter: shaped (point,) for a scalar, and (point, element).
Function = Callable[[Points], Array]

BLOCK = 2**17  # Values: enough to hide the cost of freezing a distribution.
NEGLIGIBLE = 1e-14  # A point of less weight is left out of averages that are costly.
MARGIN = 1.2  # A moment is trusted if one of this many times its order can be measured.


def take(points: Points, rows: Any) -> Points:
    return {name: values[rows] for name, values in points.items()}


def count(points: Points) -> int:
    return len(next(iter(points.values())))


def blocks(points: Points, width: int) -> Iterator[tuple[slice, Points]]:
    """The points, a few at a time, when each brings ``width`` values with it."""
    height = max(1, BLOCK // width)
    for start in range(0, count(points), height):
        rows = slice(start, start + height)
        yield rows, take(points, rows)


def scalar_names(points: Points) -> list[str]:
    """The parameters, with a name such as ``effect[0]`` for each element of a vector."""
    names = []
    for name, values in points.items():
        names += [name] if values.ndim == 1 else [f"{name}[{j}]" for j in range(values.shape[1])]
    return names


def parse(name: str) -> tuple[str, int | None]:
    """The parameter and the element that a name such as ``effect[0]`` stands for."""
    parameter, _, element = name.removesuffix("]").partition("[")
    return parameter, int(element) if element else None


def named(points: Points, name: str) -> Array:
    """The values of a parameter, or of one element."""
    parameter, element = parse(name)
    return points[parameter] if element is None else points[parameter][:, element]


def effective_size(weights: Array) -> float:
    """How many equal terms would be as steady as these: (Σw)²/Σw²."""
    return float(1 / np.sum((weights / weights.sum()) ** 2))


class WeightedPoints:
    """A posterior, as quadrature nodes or as random points.

    Attributes
    ----------
    points : dict
        The values of each parameter, by name. A vector has a column for each element.
    weights : ndarray
        The weight of each point. They sum to 1.
    density : ndarray or None
        From quadrature, the posterior density at each point.
    """

    density: Array | None = None
    log_evidence = math.nan  # The logarithm of the integral of prior × likelihood, if it is known.
    halves: tuple[slice, ...] = ()  # Random points fall into two independent halves. Nodes do not.

    def __init__(self, points: Points, weights: Array) -> None:
        self.points, self.weights, self.names = points, weights, scalar_names(points)

    def __repr__(self) -> str:
        with np.printoptions(formatter={"all": "{:.4g}".format}, threshold=8):
            means = ", ".join(
                f"{name}={np.array2string(np.array(m))}" for name, m in self.mean.items()
            )
        return f"<{self.weights.size} weighted points, with mean {means}>"

    @property
    def is_random(self) -> bool:
        return bool(self.halves)

    @property
    def mean(self) -> dict[str, Any]:
        """The mean of each parameter, or ``inf`` if there is none, or it rests on a few points."""
        return {name: mean for name, (mean, _) in self._moments.items()}

    @property
    def sd(self) -> dict[str, Any]:
        """The standard deviation of each parameter, likewise."""
        return {name: sd for name, (_, sd) in self._moments.items()}

    def quantile(self, name: str, probabilities: Any) -> Any:
        """One parameter's quantiles: ``quantile("theta", [0.05, 0.95])`` is a 90% interval."""
        require_name(name, dict.fromkeys([*self.points, *self.names]))
        wanted = special.ndtri(as_probabilities(probabilities))

        def of_scalar(values: Array) -> Any:
            order = np.argsort(values)
            below = np.cumsum(self.weights[order]) - self.weights[order] / 2
            # Against normal scores a quantile function is nearly straight.
            scores = special.ndtri(np.clip(below, NEGLIGIBLE, 1 - NEGLIGIBLE))
            return np.interp(wanted, scores, values[order])

        return np.apply_along_axis(of_scalar, 0, named(self.points, name))[()]

    def pdf(self, name: str, grid: Array) -> Array:
        """The density of a scalar or of an element such as ``"effect[0]"``.

        It is exact from quadrature, and smoothed from random points.
        """
        require_name(name, self.names)
        return stats.gaussian_kde(named(self.points, name), weights=self.weights)(grid)

    @cached_property
    def _moments(self) -> dict[str, tuple[Any, Any]]:
        getters = {name: itemgetter(name) for name in self.points}
        return {name: self.resolve(get).moments(get) for name, get in getters.items()}

    def moments(self, function: Function) -> tuple[Any, Any]:
        """The mean and standard deviation of a function. Each is infinite if it rests on a tail.

        A margin is needed because some, such as Cauchy's mean, only just fail to exist.
        """
        values = function(self.points)
        mean = self.weights @ values
        gaps = np.abs(values - mean)

        def checked(moment: Any, order: int) -> Any:
            terms = self.weights * gaps.T ** (MARGIN * order)
            return np.where(np.apply_along_axis(self.rests_on_tail, -1, terms), np.inf, moment)[()]

        return checked(mean, 1), checked(np.sqrt(self.weights @ gaps**2), 2)

    def reweighted(self, weights: Array) -> "WeightedPoints":
        return WeightedPoints(self.points, weights)

    def resolve(self, function: Function) -> Self:
        """Points on which the moments of a function can be taken. Only quadrature can add any."""
        return self

    def evaluate(self, function: Function) -> Array:
        """A log density or its derivatives, at each point."""
        return function(self.points)

    def covariance_factor(self, scores: Array) -> Array:
        """Turn the columns, in place, into a factor of their covariance matrix."""
        scores -= self.weights @ scores
        scores *= np.sqrt(self.weights)[:, None]
        return scores

    def rests_on_tail(self, terms: Array) -> bool:
        """Whether a sum over the points hangs on so few of them that it may be infinite.

        A normal variable's squares have an effective size of a third of the points. Terms with
        an infinite mean have one of about 3, however many points there are.
        """
        return effective_size(terms) < math.sqrt(effective_size(self.weights)) / 6

    def error(self, influence: Array) -> float:
        """The Monte Carlo error of a sum that has a term for each point."""
        return 0.0

    def unseen(self, standard: Function) -> float:
        """The variance beyond the last points, of a function that has mean 0 and sd 1 on them."""
        return 0.0

    def representatives(self, most: int) -> tuple[Any, Array]:
        """The rows and weights for a costly average. Random points are thinned to ``most``."""
        if self.is_random and self.weights.size > most:
            rows = np.random.default_rng(0).choice(self.weights.size, most, p=self.weights)
            return rows, np.full(most, 1 / most)
        rows = np.flatnonzero(self.weights > NEGLIGIBLE)
        return rows, self.weights[rows] / self.weights[rows].sum()

    @cached_property
    def probe(self) -> Points:
        """Four points that span the posterior, on which to try the model."""
        order = np.argsort(named(self.points, self.names[0]))
        places = np.searchsorted(np.cumsum(self.weights[order]), [0.001, 0.3, 0.7, 0.999])
        return take(self.points, order[places])
