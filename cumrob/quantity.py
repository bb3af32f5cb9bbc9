"""A reader's own quantity g: its posterior moments, and the gradient of its mean."""

import copy
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cumrob.eigenproblem import PosteriorFactor
from cumrob.general.checks import require_rowwise
from cumrob.general.points import NEGLIGIBLE, Points, WeightedPoints, count, named
from cumrob.general.scores import STEP
from cumrob.general.wrappers import required_arguments
from cumrob.inputs import MODEL
from cumrob.problem import Problem
from cumrob.validation import Array, NoRateError, require_same

WIDE_STEP = 0.02  # Of an index, as a distance: enough to carry some random points across a jump.
ROUNDING = 1e-13  # A smaller sd, as a part of the mean, is rounding error.
MOST_UNSEEN = 1.0  # With more variance beyond the draws than among them, a quantity is refused.


class Quantity:
    """A parameter's name, or a function whose arguments name parameters and indices."""

    def __init__(self, given: str | Callable[..., Any], problem: Problem) -> None:
        self.given, names = given, problem.posterior.names
        if not callable(given):
            if given not in names:
                raise ValueError(
                    f"The quantity must be a function or one of {names[:20]}, not {given!r}."
                )
            self.label, self.arguments = given, []
            return
        name = getattr(given, "__name__", "<lambda>")
        self.label = "the quantity" if name == "<lambda>" else name
        known = [*problem.inputs.priors, *problem.inputs.model.indices]
        if unknown := [argument for argument in required_arguments(given) if argument not in known]:
            raise ValueError(f"The quantity's argument {unknown[0]!r} is not among {known}.")
        # An index is passed even if it has a default, or its direct effect would be lost.
        arguments = inspect.signature(given).parameters
        self.arguments = [each for each in arguments if each in known]
        if any(each.kind is each.VAR_KEYWORD for each in arguments.values()):
            self.arguments += problem.inputs.model.indices

    def values(self, points: Points, model: Any) -> Array:
        if not callable(self.given):
            return named(points, self.given)
        known = points | model.indices
        copies = {name: copy.copy(known[name]) for name in self.arguments}  # It may change them.
        try:
            values = np.asarray(self.given(**copies))
        except (TypeError, ValueError, IndexError) as error:
            raise ValueError(
                f"The quantity could not be evaluated: {error}\nIt is given many points at once. "
                "So use NumPy's functions, not math's, and write (60 < theta) & (theta < 90). A "
                "vector arrives shaped (point, element)."
            ) from error
        if values.shape not in ((), (count(points),)) or values.dtype.kind not in "biuf":
            raise ValueError(
                f"The quantity must give one real number for each of {count(points)} points, but "
                f"gave {values.dtype} of shape {values.shape}. A scalar arrives shaped (point,), "
                "and a vector (point, element), so its first element is beta[:, 0]."
            )
        return np.broadcast_to(values.astype(float), count(points))

    def defined(self, points: Points, model: Any) -> Array:
        """The same, with 0 for NaN, which ``moments`` allows only where there is no mass."""
        values = self.values(points, model)
        return np.where(np.isnan(values), 0, values)

    @np.errstate(all="ignore")
    def moments(self, posterior: Any, models: list[Any]) -> tuple[WeightedPoints, float, float]:
        """Points that resolve it under each model, and its mean and sd under the first."""
        points = posterior.resolve(lambda at: np.array([self.values(at, m) for m in models]))
        missing = points.weights * np.isnan(self.values(points.points, models[0]))
        if missing.sum() > NEGLIGIBLE:
            row = missing.argmax()
            place = ", ".join(f"{n} = {named(points.points, n)[row]:.4g}" for n in points.names)
            raise ValueError(f"The quantity is NaN on part of the posterior, as at {place}.")
        mean, sd = points.moments(lambda at: self.defined(at, models[0]))
        return points, float(mean), float(sd)


class Gradient:
    """That of a quantity's mean, c = Cov(g, score) + E ∂g/∂ξ, from Chapter 12.

    Its worst case is the usual eigenproblem with A_PS = ccᵀ/Var g, whose factor is one row.
    """

    @np.errstate(all="ignore")
    def __init__(self, problem: Problem, quantity: Quantity) -> None:
        self.problem, self.quantity, model = problem, quantity, problem.inputs.model
        coordinates = problem.factors.coordinates
        indices = [
            j
            for j, c in enumerate(coordinates)
            if c.owner == MODEL and c.keyword in quantity.arguments
        ]
        nearby = [self._model_after(j, step) for j in indices for step in (STEP, -STEP)]
        self.points, self.mean, self.sd = quantity.moments(problem.posterior, [model, *nearby])
        require_rowwise(lambda at: quantity.values(at, model), self.points.probe)

        # Each point's terms: g in standard units, times √weight, and its slopes, times the weight.
        self.values = quantity.defined(self.points.points, model)
        self.standard = np.sqrt(self.points.weights) * (self.values - self.mean) / self.sd
        self.unseen = self.points.unseen(
            lambda at: (quantity.defined(at, model) - self.mean) / self.sd
        )
        self._require_variance()
        self.direct = np.zeros((self.values.size, len(coordinates)))
        for j in indices:
            self.direct[:, j] = self._direct_effect(j)

        scores = problem.scores(self.points)

        def row(part: slice, scale: float = 1.0) -> PosteriorFactor:
            keywords = self.standard[part] @ scores.keywords[part] + self.direct[part].sum(axis=0)
            data = self.standard[part] @ scores.data[part]
            return PosteriorFactor(scale * keywords[None], scale * data[None])

        # Twice a half's row estimates the whole, and each half is to carry half of its square.
        halves = tuple(row(half, math.sqrt(2)) for half in self.points.halves)
        self.factors = problem.factors._replace(
            posterior=row(slice(None)), rising=np.ones(1), halves=halves
        )

    @np.errstate(all="ignore")
    def require_unchanged(self) -> None:
        now = self.quantity.defined(self.points.points, self.problem.inputs.model)
        require_same(now, self.values, self.quantity.label)

    def _cost(self, j: int) -> float:
        """The length, under A_M, of a unit change along one coordinate."""
        return float(np.linalg.norm(self.problem.factors.of_inputs[MODEL][:, j]))

    def _model_after(self, j: int, length: float) -> Any:
        coordinate = self.problem.factors.coordinates[j]
        return self.problem.inputs.moved({coordinate: length / self._cost(j)}).model

    def _direct_effect(self, j: int) -> Array:
        """∂g/∂ξ. Quadrature puts nodes inside a jump, but random points would step over it."""

        def slopes(length: float) -> Array:
            models = self._model_after(j, length), self._model_after(j, -length)
            up, down = (self.quantity.defined(self.points.points, model) for model in models)
            return self.points.weights * (up - down) / (2 * length * self.sd)

        found = slopes(STEP)
        wide = slopes(WIDE_STEP) if self.points.is_random else found
        if np.abs(wide - found).sum() > 0.1 * np.abs(wide).sum() + WIDE_STEP**2:
            raise ValueError(
                f"The quantity jumps as {self.problem.factors.coordinates[j].keyword!r} moves, "
                "which random points cannot measure. Ask about the number itself, or smooth the "
                "jump, as with expit((25 - life) / width) for life < 25."
            )
        return found * self._cost(j)

    def _require_variance(self) -> None:
        if self.sd <= ROUNDING * abs(self.mean) < math.inf:
            raise NoRateError(
                f"The posterior variance of {self.quantity.label} is zero, so it has no rate. "
                "If it is an event that never or always happens, choose a less extreme threshold."
            )
        if not (self.sd < math.inf and self.unseen < MOST_UNSEEN):
            raise NoRateError(
                f"The posterior variance of {self.quantity.label} is infinite, or rests on too few "
                "points to measure. For a heavy tail, ask about a logarithm or a chance, or give a "
                "firmer prior. For a rare event, choose a less extreme threshold."
            )
