"""The paper's matrices for a conjugate family, in time linear in the number of observations."""

import numpy as np

from cumrob.conjugate.priors import ConjugatePrior
from cumrob.conjugate.sums import fingerprint, take_sums
from cumrob.conjugate.update import Tangents, derivative, update
from cumrob.data import as_given
from cumrob.data_distance import DataDistance
from cumrob.eigenproblem import Factors, PosteriorFactor
from cumrob.general.points import WeightedPoints
from cumrob.inputs import MODEL, Coordinate, Inputs
from cumrob.validation import TINY, Array, refuse

MOST_COPIED = 2**18  # Larger data are not copied, to save memory, but checked before each use.
MOST_PULL = 1e120  # The square of a larger one is near to overflowing.


class ConjugateProblem:
    """A_PS = B′ᵀ A_PR(B) B′, the paper's equation (9), with one column for the data.

    One is enough because the posterior feels only Σxᵖ, and the cheapest way to change that is
    along its gradient.
    """

    def __init__(
        self, inputs: Inputs, vary: set[str], distance: type[DataDistance], axis: int | None
    ) -> None:
        prior, model, x = inputs.prior, inputs.model, inputs.x
        self.inputs, self._axis = inputs, axis
        self._sums = take_sums(x, prior.power, axis)
        self._fingerprint = fingerprint(x) if x.size > MOST_COPIED else None
        self.data_distance = distance.for_sums(self._sums)
        self.posterior = update(prior, model, self._sums)

        coordinates = inputs.coordinates(vary)
        keywords, data = slice(len(coordinates)), slice(len(coordinates), None)
        change, pull = self._columns(coordinates)
        self._derivative = derivative(prior, model, self._sums, change, pull)  # B′

        # A_PR and A_M. A_D is the identity, since the data's column is in the distance's own units.
        to_prior = np.array([change.centre, change.spread, change.power])
        to_model = model.law.in_coordinates(change.model_centre, change.shape, change.power)
        of_inputs = {
            "theta": prior.law.information_factor() @ to_prior[:, keywords],
            MODEL: model.law.information_factor() @ to_model[:, keywords],
        }

        # A_PS.
        law = self.posterior.law
        factor = law.information_factor() @ self._derivative
        posterior = PosteriorFactor(factor[..., keywords], factor[..., data])
        self.factors = Factors(coordinates, of_inputs, posterior, law.rising())

    def _columns(self, coordinates: list[Coordinate]) -> tuple[Tangents, Array]:
        """What each coordinate changes. The data's column comes last, and has only a pull."""
        tangents = {"centre": Tangents(centre=1), "spread": Tangents(spread=1)}
        for index, (centre, shape, power) in self.inputs.model.tangents.items():
            tangents[index] = Tangents(model_centre=centre, shape=shape, power=power)
        columns = [tangents[coordinate.keyword] for coordinate in coordinates]
        pulls = np.zeros(len(columns))
        if (pull := self.data_distance.pull) is not None:
            if not (pull < MOST_PULL).all():
                self._refuse_small_values()
            columns, pulls = [*columns, Tangents()], np.multiply.outer(pull, [*pulls, 1])
        return Tangents(*np.array(columns).T), pulls

    def _refuse_small_values(self) -> None:
        remedy = (
            "At a power below 1 the posterior is infinitely sensitive to the value of an "
            'observation at zero. Give its unrounded value, or use data_distance="weights".'
        )
        refuse(self.x == 0, "x", "zero", remedy)
        y = self.inputs.x / self._sums.scale
        refuse(as_given(y == y.min(), self._axis), "x", "vanishingly small value", remedy)

    @property
    def x(self) -> Array:
        x = self.inputs.x
        if self._fingerprint is not None and not np.array_equal(fingerprint(x), self._fingerprint):
            raise ValueError("x has changed since this result was computed. Compute it again.")
        return as_given(x, self._axis).copy(order="K")

    def data_change(self, columns: Array) -> Array:
        y = as_given(self.x, self._axis) / self._sums.scale
        gradient = self.data_distance.power_gradient(y, self._sums.power)
        length = np.maximum(np.linalg.norm(gradient, axis=0), TINY)
        amount = columns.sum(axis=-1)  # There is one column, or none if the data are held still.
        change = gradient / length * amount * self.data_distance.unit
        return as_given(change, self._axis)

    def scores(self, points: WeightedPoints) -> PosteriorFactor:
        of_law = points.evaluate(lambda at: self.posterior.law.scores(at["theta"]))
        scores = points.covariance_factor(of_law @ self._derivative)
        return PosteriorFactor(*np.hsplit(scores, [len(self.factors.coordinates)]))

    def follow(self, new: Inputs) -> tuple[ConjugatePrior, float, float]:
        refuse(
            new.x < 0, "Then x", "negative value", "Take a smaller step, or one of the other sign."
        )
        sums = take_sums(new.x, new.prior.power)
        if new.weights is not None:
            sums = sums._replace(powers=new.weights @ (new.x / sums.scale) ** sums.power)
        posterior = update(new.prior, new.model, sums)
        old = self.inputs
        spent = old.prior.relative_entropy(new.prior) + old.model.relative_entropy(new.model)
        return posterior, spent, self.posterior.relative_entropy(posterior)

    def cost_influence(self, change: Array) -> Array:
        return np.zeros(1)  # A_M is exact.
