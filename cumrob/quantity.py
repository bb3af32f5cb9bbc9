"""A reader's own quantity g: its posterior moments, and the gradient of its mean."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cumrob.eigenproblem import Factors, PosteriorFactor
from cumrob.general.checks import require_rowwise
from cumrob.general.points import NEGLIGIBLE, Points, WeightedPoints, count, scalars
from cumrob.general.scores import STEP
from cumrob.general.wrappers import required_arguments
from cumrob.inputs import MODEL, Inputs
from cumrob.problem import Problem
from cumrob.validation import Array

WIDE_STEP = 0.02  # Of an index, as a distance: enough to carry some random points across a jump.


class NoVarianceError(ValueError):
    """A quantity's posterior variance is zero or infinite."""


class Quantity:
    """A parameter's name, or a function whose arguments name parameters and indices."""

    def __init__(self, given: str | Callable[..., Any], inputs: Inputs) -> None:
        self.given, self.names = given, inputs.scalar_names()
        if not callable(given):
            if given not in self.names:
                raise ValueError(
                    f"The quantity must be a function or one of {self.names[:20]}, not {given!r}."
                )
            self.label, self.arguments = given, []
            return
        name = getattr(given, "__name__", "<lambda>")
        self.label = "the quantity" if name == "<lambda>" else name
        self.arguments, known = required_arguments(given), [*inputs.priors, *inputs.model.indices]
        if unknown := [argument for argument in self.arguments if argument not in known]:
            raise ValueError(f"The quantity's argument {unknown[0]!r} is not among {known}.")

    def values(self, points: Points, model: Any) -> Array:
        if not callable(self.given):
            return scalars(points)[self.given]
        known = points | model.indices
        # It gets copies, so that it cannot change the points.
        values = np.asarray(
            self.given(**{name: np.copy(known[name])[()] for name in self.arguments})
        )
        if values.shape not in ((), (count(points),)) or values.dtype.kind not in "biuf":
            raise ValueError(
                f"The quantity must give one real number for each of {count(points)} points, but "
                f"gave {values.dtype} of shape {values.shape}. A scalar arrives shaped (point,), "
                "and a vector (point, element), so its first element is beta[:, 0]."
            )
        return np.broadcast_to(values.astype(float), count(points))

    @np.errstate(all="ignore")
    def moments(self, posterior: Any, models: list[Any]) -> tuple[WeightedPoints, float, float]:
        """Points that resolve it under each model, and its mean and sd under the first."""
        points = posterior.resolve(lambda at: np.array([self.values(at, m) for m in models]))
        missing = np.isnan(self.values(points.points, models[0]))
        if points.weights @ missing > NEGLIGIBLE:
            place = {
                name: float(f"{v[missing][np.argmax(points.weights[missing])]:.4g}")
                for name, v in scalars(points.points).items()
            }
            raise ValueError(f"The quantity is NaN on part of the posterior, as at {place}.")
        return points, *points.moments(lambda at: self.defined(at, models[0]))

    def defined(self, points: Points, model: Any) -> Array:
        values = self.values(points, model)
        return np.where(np.isnan(values), 0, values)


class Gradient(NamedTuple):
    """Of a quantity's mean, Cov(g, score) + E ∂g/∂ξ, in units of its standard deviation."""

    mean: float
    sd: float
    factors: Factors  # The same eigenproblem, with the gradient as the posterior factor's one row.
    standard: Array  # At each point, the standardized quantity times the root of the weight.
    direct: Array  # And its derivative along each coordinate, times the weight.


@np.errstate(all="ignore")
def gradient(problem: Problem, quantity: Quantity) -> Gradient:
    inputs, factors = problem.inputs, problem.factors
    steps = {  # For each index that the quantity names.
        j: STEP / np.linalg.norm(factors.inputs[MODEL][:, j])
        for j, (owner, keyword) in enumerate(factors.coordinates)
        if owner == MODEL and keyword in quantity.arguments
    }

    def model_after(j: int, step: float) -> Any:
        return inputs.moved({factors.coordinates[j]: step}).model

    models = [model_after(j, sign * step) for j, step in steps.items() for sign in (1, -1)]
    points, mean, sd = quantity.moments(problem.posterior, [inputs.model, *models])
    require_rowwise(lambda at: quantity.values(at, inputs.model), points.probe)
    standard = np.sqrt(points.weights) * (quantity.defined(points.points, inputs.model) - mean) / sd
    if sd <= 1e-13 * abs(mean) < math.inf:
        raise NoVarianceError(
            f"The posterior variance of {quantity.label} is zero, so it has no rate. If it is an "
            "event that never or always happens, move its threshold into the posterior's range."
        )
    if not sd < math.inf or points.rests_on_tail(standard**2):
        raise NoVarianceError(
            f"The posterior variance of {quantity.label} is infinite, or rests on too few points "
            "to measure. Ask about its logarithm, or the chance that it passes a threshold."
        )

    def slope(j: int, step: float) -> Array:
        up, down = (quantity.defined(points.points, model_after(j, s)) for s in (step, -step))
        return points.weights * (up - down) / (2 * step * sd)

    direct = np.zeros((standard.size, len(factors.coordinates)))
    for j, step in steps.items():
        direct[:, j] = slope(j, step)
        # Quadrature puts nodes inside a jump, but random points step over it.
        wide = slope(j, step * WIDE_STEP / STEP) if points.middle else direct[:, j]
        if np.abs(wide - direct[:, j]).sum() > 0.1 * np.abs(wide).sum() + 1e-9 * STEP / step:
            raise ValueError(
                f"The quantity jumps as {factors.coordinates[j].keyword!r} moves, which random "
                "points cannot measure. Smooth it, as with expit((25 - life) / width) for "
                "life < 25, or ask about the number itself."
            )

    scores = problem.scores(points)
    parts = (
        [slice(None, points.middle), slice(points.middle, None)] if points.middle else [slice(None)]
    )
    rows = [
        (standard[i] @ scores.keywords[i] + direct[i].sum(axis=0), standard[i] @ scores.data[i])
        for i in parts
    ]
    whole = PosteriorFactor(*(np.sum(each, axis=0)[None] for each in zip(*rows, strict=True)))
    # Twice a half's row estimates the gradient, and each half is to carry half of its square.
    halves = [PosteriorFactor(*(np.sqrt(2) * each[None] for each in row)) for row in rows]
    found = factors._replace(
        posterior=whole, rising=np.ones(1), halves=tuple(halves) if points.middle else ()
    )
    return Gradient(float(mean), float(sd), found, standard, direct)
