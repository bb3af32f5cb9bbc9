"""A_PS as a posterior covariance of scores, from quadrature nodes and from draws alike."""

from collections.abc import Mapping
from operator import methodcaller
from typing import Any

import numpy as np
from scipy import special

from cumrob.eigenproblem import Factors, Solution
from cumrob.general import draws as mcmc
from cumrob.general.distances import ModelDistance, model_family, prior_family
from cumrob.general.expectation import Nodes
from cumrob.general.inputs import Model, is_discrete, priors_by_parameter
from cumrob.general.joint import Joint, WeightedPoints, blocks, take
from cumrob.general.quadrature import integrate, not_converged
from cumrob.general.scores import data_steps
from cumrob.result import Direction, Perturbation
from cumrob.validation import (
    Array,
    as_observations,
    as_vector,
    require_movable_model,
    require_spread,
)

MOST_SCORES = 250_000_000  # Points times observations, which take 2 GB.


class GeneralProblem:
    """The coordinates are the priors' keywords, the model's keywords, and every observation."""

    # Searches and differences stray where SciPy overflows. What is kept is checked to be finite.
    @np.errstate(all="ignore")
    def __init__(
        self, prior: Any, model: Model, x: Any, vary: set[str], axis: int, draws: Any
    ) -> None:
        self.prior, self.model, self.vary, self.precise = prior, model, vary, draws is None
        priors = priors_by_parameter(prior, model)
        if any(each.arguments for each in priors.values()):
            require_movable_model(vary)
        self.x = as_vector(as_observations(x, axis), "x").copy()
        self.joint = joint = Joint(priors, model, self.x)
        # Each coordinate is (parameter, keyword), with None for the model.
        owners: list[tuple[str | None, Any]] = [*priors.items()] if "prior" in vary else []
        owners += [(None, model)] if "model" in vary else []
        self.keys = [(owner, name) for owner, each in owners for name in each.keywords]
        if not self.keys and "data" not in vary:
            raise ValueError("Nothing can move: the inputs named in vary have no keywords.")

        if self.precise:
            if len(priors) > 1:
                raise ValueError(
                    f"The model has the parameters {list(priors)}, so it needs draws=."
                )
            self._require_room(500)
            self.quadrature = integrate(joint)
            self.posterior = self.quadrature.posterior
        else:
            chains = mcmc.read(draws, joint)
            self.chains, size = len(chains[model.arguments[0]]), chains[model.arguments[0]].size
            points = {name: values.ravel() for name, values in chains.items()}
            self.posterior = WeightedPoints(points, np.full(size, 1 / size))
            joint.require_usable_model(take(points, slice(3)))
        self._require_room(self.posterior.weights.size)
        rows = self.posterior.rank(model.arguments[0], [0.001, 0.3, 0.7, 0.999])
        self.probe = model_family(joint, take(self.posterior.points, rows), self.precise)
        if is_discrete(self.probe.law) and vary != {"prior"}:
            raise ValueError('The model is discrete, so only its prior can move. Use vary="prior".')
        if "data" in vary:
            self.squares = self._sum_of_squares()
        if not self.precise:
            mcmc.require_stationary(chains, joint)

    def _require_room(self, points: int) -> None:
        if "data" in self.vary and points * self.x.size > MOST_SCORES:
            raise ValueError(
                f"{points:,} posterior points by {self.x.size:,} observations pass the limit of "
                f'{MOST_SCORES:,} scores. Use fewer of either, or leave "data" out of vary.'
            )

    def _sum_of_squares(self) -> float:
        """Of the residuals from each median. Without covariates it is the paper's Σ(x - x̄)²."""
        residuals = self.x
        if np.shape(self.probe.law.support()[0])[1:] > (1,):
            mean = {name: np.array([value]) for name, value in self.posterior.mean.items()}
            residuals = self.x - self.joint.law(mean).median()[0]
            if not np.isfinite(residuals).all():
                raise ValueError(
                    'The posterior has no mean to take residuals at. Leave "data" out of vary.'
                )
        squares = np.var(residuals - residuals[0]) * self.x.size
        require_spread(self.x.size, squares)
        return float(squares)

    @np.errstate(all="ignore")
    def factors(self) -> Factors:
        d, weights = len(self.keys), self.posterior.weights
        scores = np.zeros((weights.size, d + self.x.size * ("data" in self.vary)))
        self.prior_informations = {
            name: self._add_prior(name, scores) for name in self.joint.priors
        }
        self.model_distance = None
        model_information = np.zeros((d, d))
        if "model" in self.vary and self.model.keywords:
            self.model_distance = ModelDistance(self.joint, self.posterior, self.probe)
            own = len(self.model.keywords)
            model_information[-own:, -own:] = self.model_distance.information
        if self.model_distance or "data" in self.vary:
            self._add_likelihood(scores)

        means = np.einsum("p,pj->j", weights, scores)
        if not np.isfinite(means).all():
            self.joint.explain(self.posterior.points, everywhere=False)
            raise ValueError("The prior or the model cannot be differentiated at some points.")
        scores -= means
        scores *= np.sqrt(weights)[:, None]
        if (faint := scores[weights < 1e-20]).size:
            # Each keyword has units of its own, but the data's columns belong together.
            tail, whole = (np.einsum("pj,pj->j", s, s) for s in (faint, scores))
            if np.any(tail[:d] > 1e-6 * whole[:d]) or tail[d:].sum() > 1e-6 * whole[d:].sum():
                raise not_converged("the posterior's far tail dominates k, which may be infinite")

        first = self.posterior.points[self.model.arguments[0]]
        target = np.sqrt(weights) * (first - np.sum(weights * first))
        prior, model = self._square_roots(sum(self.prior_informations.values()), model_information)
        return Factors(prior, model, scores, target)

    def _add_prior(self, parameter: str, scores: Array) -> Array:
        """Add one prior's scores, and return its information."""
        followed = self.joint.priors[parameter].arguments
        columns = {
            name: j
            for j, (owner, name) in enumerate(self.keys)
            if owner == parameter or (owner is None and name in followed)
        }
        information = np.zeros((len(self.keys),) * 2)
        if columns:
            family = prior_family(self.joint, parameter, self.precise)
            steps, _, own = family.calibrate(columns, f"the prior of {parameter!r}")
            information[np.ix_(*[list(columns.values())] * 2)] = own
            at_points = methodcaller("logpdf", self.posterior.points[parameter])
            logs = at_points(family.law)
            for name, j in columns.items():
                scores[:, j] += family.score(name, steps[name], at_points, logs)
        return information

    def _add_likelihood(self, scores: Array) -> None:
        steps = self.model_distance.steps if self.model_distance else {}
        if "data" in self.vary:
            ahead, behind = data_steps(self.probe.law, self.x, self.precise)
            scale = np.sqrt(self.squares / 2) / (ahead - behind)
        for rows, block in blocks(self.posterior.points, self.x.size):
            family = model_family(self.joint, block, self.precise)
            logs = None if self.precise else family.law.logpdf(self.x)
            for name, step in steps.items():
                score = family.score(name, step, methodcaller("logpdf", self.x), logs)
                scores[rows, self.keys.index((None, name))] += score.sum(axis=-1)
            if "data" in self.vary:
                change = family.law.logpdf(ahead) - (
                    family.law.logpdf(behind) if self.precise else logs
                )
                np.multiply(change, scale, out=scores[rows, len(self.keys) :])

    def _square_roots(self, *informations: Any) -> list[Array]:
        """Factor the informations, once sure that their sum is not singular."""
        sizes = np.sqrt(np.diagonal(sum(informations)))
        scaled = np.array(informations) / np.outer(sizes, sizes)
        if not np.isfinite(scaled).all():
            raise ValueError("The Fisher information of the prior or the model is not finite.")
        values, vectors = np.linalg.eigh(scaled.sum(axis=0))
        if np.any(values < (1e-9 if self.precise else 1e-7)):
            names = [
                name for (_, name), v in zip(self.keys, vectors[:, 0], strict=True) if abs(v) > 0.05
            ]
            raise ValueError(
                f"The keywords {names} do the same thing, or too nearly so to tell apart. "
                "Fix one inside the function, or reparametrize."
            )
        values, vectors = np.linalg.eigh(scaled)
        return list(np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT * sizes)

    def prior_shares(self, solution: Solution) -> dict[str, Any]:
        change = solution.indices
        return {name: float(change @ i @ change / 2) for name, i in self.prior_informations.items()}

    def standard_error(self, solution: Solution) -> float:
        """To first order k is a mean over the draws, whose terms are each draw's influence."""
        if self.precise:
            return 0.0
        influence = solution.image**2 / 2
        if distance := self.model_distance:
            change = solution.indices[-len(distance.steps) :]
            spent = (
                np.einsum("i,pij,j->p", change, distance.local - distance.information, change) / 2
            )
            influence[distance.rows] -= solution.k * distance.weights * spent
        return mcmc.error_of_skewed_mean(influence.reshape(self.chains, -1) * influence.size)

    def direction(self, solution: Solution) -> Direction:
        changes = dict(zip(self.keys, solution.indices.tolist(), strict=True))
        *priors, model = (
            {name: changes.get((owner, name), 0.0) for name in each.keywords}
            for owner, each in [*self.joint.priors.items(), (None, self.model)]
        )
        by_parameter = dict(zip(self.joint.priors, priors, strict=True))
        data = solution.data * np.sqrt(self.squares / 2) if "data" in self.vary else 0 * self.x
        return Direction(
            by_parameter if isinstance(self.prior, Mapping) else priors[0], model, data
        )

    @np.errstate(all="ignore")
    def step(self, direction: Direction, epsilon: float) -> Perturbation:
        def move(each: Any, changes: dict[str, float]) -> Any:
            return each.moved({name: epsilon * change for name, change in changes.items()})

        first, named = self.model.arguments[0], isinstance(self.prior, Mapping)
        changes = direction.prior if named else {first: direction.prior}
        priors = {name: move(each, changes[name]) for name, each in self.joint.priors.items()}
        try:
            new = Joint(
                priors, move(self.model, direction.model), self.x + epsilon * direction.data
            )
            posterior, moved = self._follow(new)
        except ValueError as error:
            raise ValueError(f"A step of {epsilon:g} is too large. {error}") from None
        distance = sum(
            float(Nodes(self.joint.prior_laws[name], 16).relative_entropy(law))
            for name, law in new.prior_laws.items()
        )
        if self.model_distance:
            distance += self.model_distance.exact(new)
        if "data" in self.vary:
            distance += float(np.sum((new.x - self.x) ** 2)) / self.squares
        if not np.isfinite(distance):
            raise ValueError(f"A step of {epsilon:g} is too large. The input distance is infinite.")
        return Perturbation(
            priors if named else priors[first], new.model, new.x, posterior, distance, moved
        )

    def _follow(self, new: Joint) -> tuple[WeightedPoints, float]:
        """The posterior under new inputs, and the relative entropy from the old one to it."""
        points, weights = self.posterior.points, self.posterior.weights
        change = new.log_density(points)
        if not np.isfinite(change).all():
            new.explain(points, everywhere=False)
            raise ValueError("The new inputs rule out a part of the posterior.")
        if self.precise:
            old, found = self.quadrature, integrate(new)
            mean_change = np.sum(weights * (change - old.log_joint))
            return found.posterior, max(
                0.0, float(found.log_evidence - old.log_evidence - mean_change)
            )
        change -= self.joint.log_density(points)
        weights = special.softmax(change)
        effective, needed = 1 / np.sum(weights**2), max(weights.size / 10, 50)
        if effective < needed:
            raise ValueError(
                f"Reweighting leaves an effective {effective:.0f} of the {weights.size} draws, and "
                f"{needed:.0f} are needed. Take a smaller step, or fit the new inputs afresh."
            )
        distance = special.logsumexp(change - change.mean(), b=1 / change.size)
        return WeightedPoints(points, weights), max(0.0, float(distance))
