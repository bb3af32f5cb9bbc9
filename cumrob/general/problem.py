"""The paper's matrices for any prior and model."""

import copy
from typing import Any

import numpy as np
from scipy import special

from cumrob.data_distance import DataDistance
from cumrob.eigenproblem import Factors, PosteriorFactor
from cumrob.general.checks import explain, require_defined
from cumrob.general.covariance import Covariance
from cumrob.general.diagnostics import require_posterior
from cumrob.general.draws import Draws, read
from cumrob.general.expectation import SMALL_ENTROPY
from cumrob.general.information import Information, square_roots
from cumrob.general.points import WeightedPoints, effective_size, named
from cumrob.general.sampling import sample
from cumrob.general.scores import CENTRAL, FORWARD
from cumrob.general.search import integrate
from cumrob.general.terms import Joint
from cumrob.general.wrappers import Model
from cumrob.inputs import MODEL, Inputs
from cumrob.validation import Array

MOST_SCORES = 250_000_000  # Points times observations, which take 2 GB.
FEWEST_NODES = 200  # Quadrature needs about this many, so larger data can be refused at once.


class GeneralProblem:
    """Find the posterior's points, then A_I term by term, and then A_PS on those points."""

    # Searches and differences stray where SciPy overflows. What is kept is checked to be finite.
    @np.errstate(all="ignore")
    def __init__(
        self, joint: Joint, vary: set[str], distance: type[DataDistance], draws: Any, seed: int
    ) -> None:
        self._joint, self.inputs, self._seed = joint, joint.inputs, seed
        coordinates = self.inputs.coordinates(vary)
        moving = {owner: term.moved_by(coordinates) for owner, term in joint.terms.items()}
        require_defined(joint, {owner for owner in moving if moving[owner]})

        observations = joint.likelihood.size if "data" in vary else 0
        _require_room(FEWEST_NODES, observations)
        self.posterior = posterior = self._find_posterior(joint, draws)
        _require_room(posterior.weights.size, observations)
        self._rule = FORWARD if posterior.is_random else CENTRAL

        self.data_distance = distance.for_points(joint, posterior)
        self._informations = {
            owner: Information(joint.terms[owner], along, posterior, self._rule)
            for owner, along in moving.items()
            if along
        }
        of_inputs = square_roots(self._informations, coordinates, self._rule)

        steps = {owner: information.steps for owner, information in self._informations.items()}
        self._covariance = Covariance(joint, coordinates, steps, self.data_distance)
        factor, self._logs = self._covariance.factor(posterior, self._rule)
        if isinstance(posterior, Draws):
            require_posterior(draws, posterior, joint, self._logs)
        costs = np.sum(np.vstack(list(of_inputs.values())) ** 2, axis=0)
        self._covariance.require_finite(posterior, factor, costs)

        halves = tuple(
            PosteriorFactor(factor.keywords[i], factor.data[i]) for i in posterior.halves
        )
        self.factors = Factors(coordinates, of_inputs, factor, self._rising(), halves)

    def _find_posterior(self, joint: Joint, draws: Any = None) -> WeightedPoints:
        found: WeightedPoints
        if draws is not None:
            found = read(draws, joint)
        elif joint.unknowns == 1 and not joint.priors[0].source.size:
            found = integrate(joint)
            _ = found.mean  # This calls the model, so do it before any covariate can change.
        else:
            found = sample(joint, self._seed)
        joint.remember(found.probe)
        return found

    def _rising(self) -> Array:
        """What the worst change is to raise: the first parameter, or a conjugate family's log θ."""
        first = named(self.posterior.points, self.posterior.names[0])
        first = first.copy() if isinstance(self.inputs.model, Model) else np.log(first)
        return self.posterior.covariance_factor(first[:, None])[:, 0]

    @property
    def x(self) -> Any:
        return copy.deepcopy(self.inputs.x)

    def data_change(self, columns: Array) -> Array:
        return columns * self.data_distance.unit if columns.size else np.zeros(len(self.x))

    def scores(self, points: WeightedPoints) -> PosteriorFactor:
        if points is self.posterior:
            return self.factors.posterior
        return self._covariance.factor(points, self._rule)[0]

    def cost_influence(self, change: Array) -> Array:
        influence = np.zeros(self.posterior.weights.size)
        if model := self._informations.get(MODEL):
            own = change[[self.factors.coordinates.index(each) for each in model.steps]]
            costs = (model.per_point - model.matrix) @ own @ own
            np.add.at(influence, model.rows, model.weights * costs)
        return influence

    @np.errstate(all="ignore")
    def follow(self, new: Inputs) -> tuple[WeightedPoints, float, float]:
        """Reweight the points, or integrate afresh if that is possible and would be better."""
        joint, old = Joint(new), self.posterior
        self._joint.require_unchanged()
        changed = dict.fromkeys([*self._informations, MODEL])
        change: Any = sum(old.evaluate(joint.terms[o].log_density) - self._logs[o] for o in changed)
        if not np.isfinite(change).all():
            explain(joint, old.points, everywhere=False)
            raise ValueError(
                f"A keyword leaves its range, or a part of the posterior is ruled out: {new.prior}."
            )
        spent = sum(information.exact(joint) for information in self._informations.values())

        # With Δ the centred change, d_PS = log E e^Δ. As log(1 + E(e^Δ - 1 - Δ)) it cannot cancel.
        mean = old.weights @ change
        distance = np.log1p(old.weights @ (np.expm1(change - mean) - (change - mean)))
        weights = special.softmax(np.log(old.weights) + change)
        before, after = effective_size(old.weights), effective_size(weights)
        if not isinstance(old, Draws) and (not old.is_random or after < before / 2):
            found = self._find_posterior(joint)
            by_evidence = found.log_evidence - old.log_evidence - mean
            return found, spent, by_evidence if by_evidence > SMALL_ENTROPY else distance
        if after < (needed := max(before / 10, 50)):
            raise ValueError(
                f"Reweighting leaves an effective {after:.0f} of the {weights.size} draws, and "
                f"{needed:.0f} are needed. Take a smaller step, or fit the new inputs afresh."
            )
        return old.reweighted(weights), spent, distance


def _require_room(points: int, observations: int) -> None:
    if points * observations > MOST_SCORES:
        raise ValueError(
            f"{points:,} posterior points by {observations:,} observations pass the limit of "
            f'{MOST_SCORES:,} scores. Use fewer, by draws=, or leave "data" out of vary.'
        )
