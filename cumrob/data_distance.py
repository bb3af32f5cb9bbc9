"""The two ways to move the data, each with its distance d_D and the scores that it gives.

Each can be made from a conjugate family's sums, or from a general model at its posterior points.
"""

from typing import Any, Self

import numpy as np
from scipy import special

from cumrob.conjugate.sums import Sums
from cumrob.distributions import Distribution
from cumrob.general.points import WeightedPoints
from cumrob.general.scores import places_around
from cumrob.general.terms import Joint
from cumrob.validation import Array


class DataDistance:
    """Data that are held still. It is also the base of the two distances.

    Attributes
    ----------
    unit
        The change to one observation for which νᵀA_Dν is 1.
    pull
        In a conjugate family, the most that a change of that length can add to log Σxᵖ. That is
        ``unit`` times the length of its gradient.
    """

    name, moves = "", "Change"

    def __init__(self, unit: Any = 0.0, pull: Any = None) -> None:
        self.unit, self.pull = unit, pull

    @classmethod
    def for_sums(cls, sums: Sums) -> Self:
        return cls()

    @classmethod
    def for_points(cls, joint: Joint, posterior: WeightedPoints) -> Self:
        return cls()

    def power_gradient(self, y: Array, power: float) -> Array:
        """A multiple of the gradient of Σyᵖ."""
        return np.zeros_like(y)

    def scores(self, law: Distribution, logs: Array, central: bool) -> Array:
        """The derivative of the log likelihood along each observation, in units of ``unit``.

        ``law`` is the model at some points, and ``logs`` has each observation's log density.
        """
        return logs[:, :0]

    def step(self, x: Any, change: Array) -> tuple[Any, Array | None, float]:
        """The data and their weights after a change, and the exact d_D."""
        return x, None, 0.0


class ByValues(DataDistance):
    """The paper's distance, d_D = Σ(x̃ᵢ - xᵢ)²/S, so that A_D = 2I/S.

    S is Σ(xᵢ - x̄)². With covariates it is the same sum for the residuals.
    """

    name, moves = "values", "Change"
    places: tuple[Array, Array, Array]  # For differences: behind each observation, at it, ahead.

    @classmethod
    def for_sums(cls, sums: Sums) -> Self:
        _require_spread(sums.n, sums.squares)
        unit = np.sqrt(sums.squares / 2)
        return cls(unit * sums.scale, unit * sums.power * np.sqrt(sums.slopes) / sums.powers)

    @classmethod
    def for_points(cls, joint: Joint, posterior: WeightedPoints) -> Self:
        x = residuals = joint.inputs.x
        law = joint.likelihood.law(posterior.probe)
        has_covariates = np.shape(law.support()[0])[1] > 1
        if has_covariates:
            residuals = x - joint.fitted_values(posterior)
        squares = np.var(residuals - residuals[0]) * x.size  # Exactly 0 if they are all equal.
        _require_spread(x.size, squares)
        distance = cls(np.sqrt(squares / 2))
        distance.places = places_around(x, law)
        return distance

    def power_gradient(self, y: Array, power: float) -> Array:
        return y ** (power - 1)

    def scores(self, law: Distribution, logs: Array, central: bool) -> Array:
        behind, x, ahead = self.places
        start, logs = (behind, law.logpdf(behind)) if central else (x, logs)
        return (law.logpdf(ahead) - logs) * (self.unit / (ahead - start))

    def step(self, x: Any, change: Array) -> tuple[Any, Array | None, float]:
        return x + change, None, float(np.sum((change / self.unit) ** 2) / 2)


class ByWeights(DataDistance):
    """The relative entropy from the sample to its reweighting, d_D = -Σ log wᵢ/n, with Σwᵢ = n.

    A change is made to the log weights, so that A_D = I/n.
    """

    name, moves = "weights", "Change in log weight"

    @classmethod
    def for_sums(cls, sums: Sums) -> Self:
        return cls(np.sqrt(sums.n), np.sqrt(sums.n * sums.power_squares) / sums.powers)

    @classmethod
    def for_points(cls, joint: Joint, posterior: WeightedPoints) -> Self:
        return cls(np.sqrt(len(joint.inputs.x)))

    def power_gradient(self, y: Array, power: float) -> Array:
        return _centred(y**power, axis=0)

    def scores(self, law: Distribution, logs: Array, central: bool) -> Array:
        return _centred(logs, axis=1) * self.unit

    def step(self, x: Any, change: Array) -> tuple[Any, Array | None, float]:
        logs = special.log_softmax(change) + np.log(change.size)
        # The weights average 1, so adding w - 1 changes nothing, but no terms then cancel.
        return x, np.exp(logs), float(np.mean(np.expm1(logs) - logs))


def choose(name: Any, vary: set[str], movable: bool) -> type[DataDistance]:
    """The distance that was asked for, or else the paper's if the values are ``movable``."""
    if name not in (None, "values", "weights"):
        raise ValueError(f'data_distance must be "values" or "weights", not {name!r}.')
    if name == "values" and not movable:
        raise ValueError(
            'Censored or discrete data cannot change by a little. Use data_distance="weights".'
        )
    if "data" not in vary:
        return DataDistance
    return ByWeights if name == "weights" or not movable else ByValues


def _centred(values: Array, axis: int) -> Array:
    """Less their mean, and exactly zero where they are all equal."""
    gaps = values - values.take([0], axis)
    gaps -= gaps.mean(axis, keepdims=True)
    return gaps


def _require_spread(n: int, squares: Any) -> None:
    remedy = 'The data distance is then undefined, but vary=("prior", "model") works.'
    if n == 1:
        raise ValueError(f"x has one observation in each data set (check axis). {remedy}")
    if not (squares > 0).all():
        where = f" in data set {np.argmin(squares)}" if np.ndim(squares) else ""
        raise ValueError(f"The observations in x are all equal{where}. {remedy}")
