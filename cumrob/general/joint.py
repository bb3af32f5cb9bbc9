"""The product of prior and likelihood, and the weighted points on which it is evaluated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from cumrob.general.inputs import Model, Prior, is_discrete
from cumrob.validation import Array, refuse

Points = dict[str, Array]
_BLOCK = 2**17  # Values: enough to hide the cost of freezing a distribution.


@dataclass(frozen=True, eq=False, repr=False)
class WeightedPoints:
    """A posterior, as quadrature nodes or as draws.

    Attributes
    ----------
    points : dict
        The values of each parameter, by name.
    weights : ndarray
        The weight of each point. They sum to 1.
    density : ndarray or None
        From quadrature, the posterior density at each point.
    """

    points: Points
    weights: Array
    density: Array | None = None
    # For each end (0 or -1) that is a power law: its index, below which moments exist.
    power_tails: tuple[tuple[int, float], ...] = ()

    def __repr__(self) -> str:
        means = ", ".join(f"{name}={mean:.4g}" for name, mean in self.mean.items())
        return f"<{self.weights.size} weighted points, with mean {means}>"

    @property
    def mean(self) -> dict[str, float]:
        """The mean of each parameter, or ``inf`` if quadrature shows that there is none."""
        return {name: self._moment(values, 1) for name, values in self.points.items()}

    @property
    def sd(self) -> dict[str, float]:
        """The standard deviation of each parameter, likewise."""
        return {
            name: math.sqrt(self._moment(self.points[name] - mean, 2)) if mean < math.inf else mean
            for name, mean in self.mean.items()
        }

    def quantile(self, name: str, probabilities: Any) -> Any:
        """One parameter's quantiles: ``quantile("theta", [0.05, 0.95])`` is a 90% interval."""
        order = np.argsort(self.points[name])
        weights = self.weights[order]
        # Against normal scores a quantile function is nearly straight.
        scores = special.ndtri(np.clip(np.cumsum(weights) - weights / 2, 1e-15, 1 - 1e-15))
        return np.interp(special.ndtri(probabilities), scores, self.points[name][order])

    def _moment(self, values: Array, order: int) -> float:
        total = np.sum(self.weights * values**order)
        for end, index in self.power_tails:
            if index < order + 1e-3:
                return math.inf
            beyond = self.density[end] * abs(values[end])  # type: ignore[index]
            total += beyond * values[end] ** order / (index - order)
        return float(total)

    def rank(self, name: str, probabilities: Any) -> Any:
        """The positions of the points at the given quantiles of one parameter."""
        order = np.argsort(self.points[name])
        return order[np.searchsorted(np.cumsum(self.weights[order]), probabilities)]

    def pdf(self, name: str, grid: Array) -> Array:
        """One parameter's density: interpolated from quadrature, or smoothed from draws."""
        if self.density is None:
            return stats.gaussian_kde(self.points[name], weights=self.weights)(grid)
        return np.interp(grid, self.points[name], self.density, left=0, right=0)


def take(points: Points, rows: Any) -> Points:
    return {name: values[rows] for name, values in points.items()}


def blocks(points: Points, width: int) -> Iterator[tuple[slice, Points]]:
    """The points, a few at a time, when each brings ``width`` values with it."""
    height = max(1, _BLOCK // width)
    for start in range(0, len(next(iter(points.values()))), height):
        rows = slice(start, start + height)
        yield rows, take(points, rows)


def log_density(law: Any, x: Array) -> Array:
    return law.logpmf(x) if is_discrete(law) else law.logpdf(x)


class Joint:
    """One setting of all the inputs."""

    def __init__(self, priors: dict[str, Prior], model: Model, x: Array) -> None:
        self.priors, self.model, self.x = priors, model, x
        self.prior_laws = {
            name: prior.freeze(prior.values(model)) for name, prior in priors.items()
        }
        for name, law in self.prior_laws.items():
            ends = np.array(law.support())
            if is_discrete(law) or ends.shape != (2,):
                raise ValueError(f"The prior of {name!r} must be the law of one continuous number.")
            if np.isnan(ends).any():
                raise ValueError(
                    f"The prior of {name!r} has a keyword out of range: {priors[name]}."
                )

    def law(self, points: Points, keywords: dict[str, float] | None = None) -> Any:
        """The model, with a row for each point."""
        return self.model.freeze({n: v[:, None] for n, v in points.items()} | (keywords or {}))

    def require_usable_model(self, points: Points) -> None:
        """Try the model's function on a few points, and explain a failure."""
        try:
            law = self.law(points)
            np.broadcast_to(law.support()[0], (len(next(iter(points.values()))), self.x.size))
        except (TypeError, ValueError) as error:
            raise ValueError(
                "The model could not be evaluated. Its parameters arrive as columns, so use "
                "NumPy's functions, not math's. Each covariate must be a NumPy array, not a "
                f"Series, with one value for each of the {self.x.size} observations.\n{error}"
            ) from error
        if np.ndim(law.support()[0]) < 2:
            raise ValueError(f"The model does not use its parameters, {list(points)}.")

    def log_density(self, points: Points) -> Array:
        """log(prior × likelihood), which is -inf wherever the model is undefined."""
        total = np.sum([law.logpdf(points[name]) for name, law in self.prior_laws.items()], axis=0)
        for rows, block in blocks(points, self.x.size):
            total[rows] += log_density(self.law(block), self.x).sum(axis=1)
        return np.where(np.isnan(total), -np.inf, total)

    def explain(self, points: Points, *, everywhere: bool) -> None:
        """Name the observations whose density is unusable at all of the points, or at any."""
        bad = np.full(self.x.size, everywhere)
        defined = False
        for _, block in blocks(points, self.x.size):
            logs = log_density(self.law(block), self.x)
            logs = logs[~np.isnan(logs).all(axis=1)]
            defined |= logs.size > 0
            unusable = ~np.isfinite(logs)
            bad = bad & unusable.all(axis=0) if everywhere else bad | unusable.any(axis=0)
        if not defined:
            raise ValueError(f"{self.model} has a keyword or a parameter out of its range.")
        remedy = "Its density is zero, infinite or undefined: is it outside the model's support?"
        refuse(bad, "x", "impossible value", remedy)
