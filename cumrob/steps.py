"""The worst direction, and exact steps along it."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cumrob.inputs import Changes, Inputs
from cumrob.problem import Problem
from cumrob.validation import Array


class Direction(NamedTuple):
    """The worst change of the inputs, scaled so that the quadratic input distance is 1.

    For a quantity it raises that quantity's mean. For a whole posterior it raises the mean of
    log θ in a conjugate family, and otherwise that of the model's first parameter. An input that
    may not move has zeros.

    Attributes
    ----------
    prior : dict
        For a conjugate prior, the changes to the logarithms of its ``centre``, (α₂/α₁)^(1/p), and
        its ``spread``, 1/(p√α₁). For a :class:`Prior`, the change to each keyword in its own
        units. For a dict of priors, one such dict for each parameter.
    model : dict
        For a conjugate family, the change to the logarithm of each index. For a :class:`Model`,
        the change to each keyword in its own units.
    data : ndarray
        By values, the change to each observation in the data's units. By weights, the change to
        the logarithm of its weight.
    """

    prior: dict[str, Any]
    model: dict[str, Any]
    data: Array


@dataclass(frozen=True, eq=False)
class Perturbation:
    """The inputs after a finite step in the worst direction, and what the step did.

    Attributes
    ----------
    epsilon : float
        The size of the step, with its sign.
    prior, model, x, posterior
        The new inputs, and the posterior that they give.
    weights : ndarray
        The observations' new weights, which average 1. By values they are all 1.
    input_distance : float
        :math:`d_I`, with no quadratic approximation. It tends to ε².
    posterior_distance : float
        :math:`d_{PS}`, likewise. In the whole posterior's worst direction it tends to kε².
    """

    epsilon: float
    prior: Any
    model: Any
    x: Any
    weights: Array
    posterior: Any
    input_distance: float
    posterior_distance: float

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.prior, self.model, self.x, self.weights)


@dataclass(frozen=True, eq=False)
class QuantityStep(Perturbation):
    """A :class:`Perturbation` in a quantity's worst direction, with its new ``mean``."""

    mean: float


def take_step(problem: Problem, changes: Changes, data: Array, epsilon: float) -> Perturbation:
    """Move every input by ``epsilon`` times its change, and find the posterior again."""
    x, weights, data_term = problem.data_distance.step(problem.x, epsilon * data)
    try:
        moved = problem.inputs.moved({key: epsilon * change for key, change in changes.items()})
        posterior, other_terms, distance = problem.follow(replace(moved, x=x, weights=weights))
        if not math.isfinite(other_terms + data_term + distance):
            raise OverflowError("A distance is infinite, or beyond a float.")
    except (ArithmeticError, ValueError) as error:
        raise ValueError(f"A step of {epsilon:g} is too large. {error}") from None
    weights = np.ones(len(x)) if weights is None else weights
    spent = float(other_terms + data_term)
    return Perturbation(
        epsilon, moved.prior, moved.model, x, weights, posterior, spent, float(distance)
    )
