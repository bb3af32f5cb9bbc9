"""What a method, conjugate or general, supplies to a result."""

from typing import Any, Protocol

from cumrob.data_distance import DataDistance
from cumrob.eigenproblem import Factors, PosteriorFactor
from cumrob.general.points import WeightedPoints
from cumrob.inputs import Inputs
from cumrob.validation import Array


class Problem(Protocol):
    """One analysis, with the factors of its matrices."""

    inputs: Inputs
    data_distance: DataDistance
    factors: Factors
    posterior: Any  # Either kind has names, mean, sd, quantile, pdf and resolve.

    @property
    def x(self) -> Any:
        """A copy of the data, laid out as they were given."""

    def data_change(self, columns: Array) -> Array:
        """The change to each observation, given the change along the data's columns."""

    def scores(self, points: WeightedPoints) -> PosteriorFactor:
        """A factor of A_PS with a row for each point: its scores, times the root of its weight."""

    def follow(self, new: Inputs) -> tuple[Any, float, float]:
        """The posterior under new inputs, with the exact d_PR + d_M and the exact d_PS."""

    def cost_influence(self, change: Array) -> Array:
        """For random points, each one's part in the error of νᵀA_Mν, which is averaged on them."""
