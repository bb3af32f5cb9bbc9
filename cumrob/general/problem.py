"""The paper's matrices for any prior and model, with A_PS as a posterior covariance of scores."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from cumrob.data_distance import DataDistance
from cumrob.distributions import Distribution
from cumrob.eigenproblem import Factors, PosteriorFactor
from cumrob.general import checks
from cumrob.general.diagnostics import require_posterior
from cumrob.general.draws import Draws, read
from cumrob.general.expectation import SMALL_ENTROPY
from cumrob.general.information import Information, square_roots
from cumrob.general.points import Points, WeightedPoints, blocks, count, effective_size, scalars
from cumrob.general.sampling import sample
from cumrob.general.scores import CENTRAL, FORWARD, Differences, Family
from cumrob.general.search import integrate
from cumrob.general.terms import Joint, Term
from cumrob.general.wrappers import Model
from cumrob.inputs import MODEL, Coordinate, Inputs
from cumrob.validation import Array

MOST_SCORES = 250_000_000  # Points times observations, which take 2 GB.
MOST_DISAGREEMENT = 2e-4  # Between two rules' scores, as a part of their variance.


class GeneralProblem:
    """Find the posterior's points, each term's information, and the scores at the points."""

    # Searches and differences stray where SciPy overflows. What is kept is checked to be finite.
    @np.errstate(all="ignore")
    def __init__(
        self, joint: Joint, vary: set[str], distance: type[DataDistance], draws: Any, seed: int
    ) -> None:
        self.joint, self.inputs, self.x = joint, joint.inputs, joint.inputs.x
        self.coordinates = self.inputs.coordinates(vary)
        checks.require_defined(joint, {each.owner for each in self.coordinates} - {MODEL})
        self.columns = len(self.x) if "data" in vary else 0
        self._require_room(200)
        self.seed = seed if draws is None else None
        self.posterior = self._integrate(joint) if draws is None else read(draws, joint)
        self._require_room(self.posterior.weights.size)

        self.rule = FORWARD if self.posterior.middle else CENTRAL
        self.data_distance = distance.for_points(joint, self.posterior)
        self.informations = {
            owner: Information(joint, owner, moving, self.posterior, self.rule)
            for owner, term in joint.terms.items()
            if (moving := [each for each in self.coordinates if _moves(each, term)])
        }
        of_inputs = square_roots(self.informations, self.coordinates, self.rule)
        logs, self._scores = self._evaluate(self.posterior, self.rule)
        self.logs = logs.sum(axis=1)
        if isinstance(self.posterior, Draws):
            by_term = dict(zip(joint.terms, logs.T, strict=True))
            require_posterior(draws, self.posterior, joint, by_term)
        self._require_finite_k(np.sum(np.vstack(list(of_inputs.values())) ** 2, axis=0))

        first = next(iter(scalars(self.posterior.points).values()))
        first = first.copy() if isinstance(self.inputs.model, Model) else np.log(first)
        rising = self.posterior.standardize(first[:, None])[:, 0]
        halves = self._scores.split(self.posterior.middle)
        self.factors = Factors(self.coordinates, of_inputs, self._scores, rising, halves)

    def _integrate(self, joint: Joint) -> WeightedPoints:
        assert self.seed is not None
        scalar = joint.unknowns == 1 and not joint.priors[0].source.size
        return integrate(joint) if scalar else sample(joint, self.seed)

    def _require_room(self, points: int) -> None:
        if points * self.columns > MOST_SCORES:
            raise ValueError(
                f"{points:,} posterior points by {self.columns:,} observations pass the limit of "
                f'{MOST_SCORES:,} scores. Pass fewer draws=, or leave "data" out of vary.'
            )

    def _table(self, points: Points, rule: Differences) -> Array:
        """At each point: each term's log density, then the keywords' scores and the data's."""
        terms, keywords = len(self.joint.terms), len(self.coordinates)
        table = np.zeros((count(points), terms + keywords + self.columns))
        logs, of_keywords, of_data = np.hsplit(table, [terms, terms + keywords])
        for j, (owner, term) in enumerate(self.joint.terms.items()):
            steps = self.informations[owner].steps if owner in self.informations else {}
            for rows, block in blocks(points, term.size):
                family = Family(self.joint, owner, block)
                each = term.log_densities(family.law, block)
                logs[rows, j] = each.sum(axis=1)
                scores = family.scores(partial(_total, term, block), logs[rows, j], steps, rule)
                for coordinate, score in zip(steps, scores, strict=True):
                    of_keywords[rows, self.coordinates.index(coordinate)] += score
                if owner == MODEL:
                    of_data[rows] = self.data_distance.scores(family.law, each, rule is CENTRAL)
        return table

    def _evaluate(self, points: WeightedPoints, rule: Differences) -> tuple[Array, PosteriorFactor]:
        table = points.evaluate(partial(self._table, rule=rule))
        if not np.isfinite(points.weights @ table).all():
            checks.explain(self.joint, points.points, everywhere=False)
            for coordinate, step in getattr(self.informations.get(MODEL), "steps", {}).items():
                moved = Joint(self.inputs.moved({coordinate: step}))
                checks.explain(moved, points.points, everywhere=False)
            raise ValueError("The prior or the model cannot be differentiated at some points.")
        logs, scores = np.hsplit(table, [len(self.joint.terms)])
        return logs, PosteriorFactor(
            *np.hsplit(points.standardize(scores), [len(self.coordinates)])
        )

    def _require_finite_k(self, costs: Array) -> None:
        """The scores' variance must not rest on a tail, nor change with the rule for derivatives.

        ``costs`` is the diagonal of A_I, which puts the keywords on the same scale as the data.
        """

        def squares(keywords: Array, data: Array) -> Array:
            return keywords**2 @ (1 / costs) + np.vecdot(data, data)

        sizes = squares(*self._scores)
        if self.posterior.rests_on_tail(sizes):
            raise ValueError(
                "k rests on the posterior's far tail, or on a few points near a cusp, so it may be "
                'infinite. Fix the keyword at fault, or try data_distance="weights" or more draws.'
            )
        if self.rule is CENTRAL:
            rough = self._evaluate(self.posterior, FORWARD)[1]
            gaps = squares(*map(np.subtract, rough, self._scores))
            if gaps.sum() > MOST_DISAGREEMENT * sizes.sum() + 1e-12:
                raise ValueError(
                    "k changes with the step in its derivatives, so it is infinite or a density is "
                    "too rough, as at a cusp. Fix the keyword at fault, or move data by weights."
                )

    def data_change(self, columns: Array) -> Array:
        return columns * self.data_distance.unit if self.columns else np.zeros(len(self.x))

    @np.errstate(all="ignore")
    def scores(self, points: WeightedPoints) -> PosteriorFactor:
        return self._scores if points is self.posterior else self._evaluate(points, self.rule)[1]

    def cost_influence(self, change: Array) -> Array:
        influence = np.zeros(self.posterior.weights.size)
        if model := self.informations.get(MODEL):
            own = change[[self.coordinates.index(each) for each in model.steps]]
            np.add.at(
                influence, model.rows, model.weights * ((model.local - model.matrix) @ own @ own)
            )
        return influence

    @np.errstate(all="ignore")
    def follow(self, new: Inputs) -> tuple[WeightedPoints, float, float]:
        """Reweight the points, and integrate afresh if that is possible and would be better."""
        joint, old = Joint(new), self.posterior
        change = old.evaluate(joint.log_density) - self.logs
        if not np.isfinite(change).all():
            checks.explain(joint, old.points, everywhere=False)
            raise ValueError("The new inputs rule out a part of the posterior.")
        spent = sum(information.exact(joint) for information in self.informations.values())

        # With Δ the centred change, d_PS = log E e^Δ. As log(1 + E(e^Δ - 1 - Δ)) it cannot cancel.
        mean = old.weights @ change
        distance = np.log1p(old.weights @ (np.expm1(change - mean) - (change - mean)))
        weights = special.softmax(np.log(old.weights) + change)
        left = effective_size(weights) / effective_size(old.weights)
        if self.seed is not None and (not old.middle or left < 0.5):
            found = self._integrate(joint)
            by_evidence = found.log_evidence - old.log_evidence - mean
            return found, spent, by_evidence if by_evidence > SMALL_ENTROPY else distance
        needed = max(effective_size(old.weights) / 10, 50)
        if effective_size(weights) < needed:
            raise ValueError(
                f"Reweighting leaves an effective {effective_size(weights):.0f} of the "
                f"{weights.size} draws, and {needed:.0f} are needed. Take a smaller step, or fit "
                "the new inputs afresh."
            )
        return WeightedPoints(old.points, weights), spent, distance


def _moves(coordinate: Coordinate, term: Term) -> bool:
    owner, keyword = coordinate
    return owner == term.owner or (owner == MODEL and keyword in term.followed)


def _total(term: Term, points: Points, law: Distribution) -> Array:
    return term.log_densities(law, points).sum(axis=1)
