"""A_PS as the posterior covariance of the scores, from Chapter 11."""

from functools import partial

import numpy as np

from cumrob.data_distance import DataDistance
from cumrob.distributions import Distribution
from cumrob.eigenproblem import PosteriorFactor
from cumrob.general.checks import explain
from cumrob.general.draws import Draws
from cumrob.general.points import Points, WeightedPoints, blocks, count, effective_size
from cumrob.general.scores import CENTRAL, FORWARD, Differences, Family
from cumrob.general.terms import Joint, Term
from cumrob.inputs import MODEL, Coordinate
from cumrob.validation import Array

MOST_DISAGREEMENT = 2e-4  # Between two rules' scores, as a part of their variance.
SLIGHT = 0.1  # A k below this, and below this part of the whole, need not be well measured.


class Covariance:
    """The derivatives of the log joint density along every input, at any points.

    ``steps`` gives, for each term, the step along each of the coordinates that move it.
    """

    def __init__(
        self,
        joint: Joint,
        coordinates: list[Coordinate],
        steps: dict[str, dict[Coordinate, float]],
        data_distance: DataDistance,
    ) -> None:
        self.joint, self.coordinates = joint, coordinates
        self.steps, self.data_distance = steps, data_distance

    def factor(
        self, points: WeightedPoints, rule: Differences
    ) -> tuple[PosteriorFactor, dict[str, Array]]:
        """A factor of the covariance, and each term's log density, with a row for each point."""
        table = points.evaluate(partial(self._table, rule))
        logs, keywords, data = self._split(table)
        by_term = dict(zip(self.joint.terms, logs.T, strict=True))
        if not all(
            np.isfinite(points.weights @ part).all() for part in (by_term[MODEL], keywords, data)
        ):
            for changes in {}, self.steps.get(MODEL, {}):
                explain(Joint(self.joint.inputs.moved(changes)), points.points, everywhere=False)
            raise ValueError("The prior or the model cannot be differentiated at some points.")
        return PosteriorFactor(
            points.covariance_factor(keywords), points.covariance_factor(data)
        ), by_term

    def _split(self, table: Array) -> list[Array]:
        """Views of a table's columns: each term's log density, the keywords' scores, the data's."""
        return np.hsplit(table, np.cumsum([len(self.joint.terms), len(self.coordinates)]))

    def _table(self, rule: Differences, points: Points) -> Array:
        """A row for each point θ: each term's log density, and then ∂ log p(θ, x)/∂ξ."""
        observations = self.joint.likelihood.size if self.data_distance.name else 0
        table = np.zeros(
            (count(points), len(self.joint.terms) + len(self.coordinates) + observations)
        )
        logs, of_keywords, of_data = self._split(table)
        for j, (owner, term) in enumerate(self.joint.terms.items()):
            steps = self.steps.get(owner, {})
            for rows, block in blocks(points, term.size):
                family = Family(term, block)
                each = term.log_densities(family.law, block)
                logs[rows, j] = each.sum(axis=1)
                scores = family.scores(partial(_total, term, block), logs[rows, j], steps, rule)
                for coordinate, score in zip(steps, scores, strict=True):
                    of_keywords[rows, self.coordinates.index(coordinate)] += score
                if owner == MODEL:
                    of_data[rows] = self.data_distance.scores(family.law, each, rule is CENTRAL)
        return table

    def require_finite(self, points: WeightedPoints, factor: PosteriorFactor, costs: Array) -> None:
        """The scores' variance must not rest on a tail, nor change with the rule for derivatives.

        ``costs`` is the diagonal of A_I, which puts the keywords on the same scale as the data.
        """

        def squares(keywords: Array, data: Array) -> Array:
            return keywords**2 @ (1 / costs) + np.vecdot(data, data)

        sizes = squares(*factor)
        remedy = 'Fix the keyword at fault, or try data_distance="weights".'
        if is_draws := isinstance(points, Draws):
            self._require_enough_draws(factor.keywords**2 / costs, sizes.sum())
        if points.rests_on_tail(sizes):
            raise ValueError(
                "k rests on the posterior's far tail, or on too few points, as near a cusp. So it "
                f"may be infinite. {remedy} Or try {'without' if is_draws else 'with'} draws=."
            )
        if not points.is_random:
            # Nodes crowd into a cusp, where the step of a difference hides it.
            rough, _ = self.factor(points, FORWARD)
            gaps = squares(rough.keywords - factor.keywords, rough.data - factor.data)
            if gaps.sum() > MOST_DISAGREEMENT * sizes.sum() + 1e-12:
                raise ValueError(
                    "k changes with the step in its derivatives, so it is infinite or a density is "
                    f"too rough, as at a cusp. {remedy}"
                )

    def _require_enough_draws(self, squares: Array, total: float) -> None:
        """One prior's k may rest on a handful of draws, though the data's scores hide that."""
        for owner in self.steps:
            own = squares[:, [each.owner == owner for each in self.coordinates]].sum(axis=1)
            if own.sum() > SLIGHT * min(total, 1) and effective_size(own) < np.sqrt(own.size) / 2:
                raise ValueError(
                    f"The k of {self.joint.terms[owner].label} rests on about "
                    f"{effective_size(own):.0f} draws in a far tail, which are too few to measure "
                    "it. Try without draws=, or write its keywords into its function."
                )


def _total(term: Term, points: Points, law: Distribution) -> Array:
    return term.log_densities(law, points).sum(axis=1)
