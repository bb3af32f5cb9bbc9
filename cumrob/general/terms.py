"""The log joint density is a sum of terms: one for each prior, and one for the model."""

import graphlib
from functools import cached_property
from typing import Any

import numpy as np

from cumrob.data import Censored, ends
from cumrob.distributions import Distribution
from cumrob.general.points import Points, WeightedPoints, blocks, count, take
from cumrob.inputs import MODEL, Coordinate, Inputs
from cumrob.validation import Array, require_same

FITTED_VALUES = 2**18  # Medians to average, over points and observations together.
TROUGH = 1.0  # Nats below the average log density. At a log-concave posterior's mean it is above.


class Term:
    """A law with keywords, evaluated at a parameter or at the data.

    Its arrays have a row for each point, and a column for each element or observation.
    """

    def __init__(self, owner: str, inputs: Inputs) -> None:
        self.owner, self.inputs = owner, inputs
        if owner == MODEL:
            self.source, self.size, self.label = inputs.model, len(inputs.x), MODEL
        else:
            self.source = inputs.priors[owner]
            self.size, self.label = self.source.size or 1, f"the prior of {owner!r}"
        self.parents = [name for name in self.source.arguments if name in inputs.priors]

    def moved_by(self, coordinates: list[Coordinate]) -> list[Coordinate]:
        """Those that change this law: its own keywords, and the indices that it follows."""
        followed = [Coordinate(MODEL, name) for name in self.source.arguments]
        return [each for each in coordinates if each.owner == self.owner or each in followed]

    def law(self, points: Points) -> Distribution:
        if self._fixed_law:
            return self._fixed_law
        return Distribution(self.source.freeze({n: _matrix(points[n]) for n in self.parents}))

    @cached_property
    def _fixed_law(self) -> Distribution | None:
        return None if self.parents else self.inputs.prior_of(self.owner)

    def at(self, points: Points) -> Any:
        """Where the law is evaluated."""
        return self.inputs.x if self.owner == MODEL else _matrix(points[self.owner])

    def log_densities(self, law: Distribution, points: Points) -> Array:
        """Of each element or observation. For a censored one it is a log probability."""
        x = self.at(points)
        if not isinstance(x, Censored):
            return law.logpdf(x)
        # An exact value is given the whole line for its interval, which costs nothing to find.
        lower, upper = np.where(x.exact, -np.inf, x.lower), np.where(x.exact, np.inf, x.upper)
        return np.where(x.exact, law.logpdf(x.lower), law.log_probability(lower, upper))

    def log_density(self, points: Points) -> Array:
        """Their sum at each point, which is -inf wherever the law is undefined."""
        total = np.empty(count(points))
        weights = self.inputs.weights if self.owner == MODEL else None
        for rows, block in blocks(points, self.size):
            logs = self.log_densities(self.law(block), block)
            total[rows] = logs.sum(axis=1) if weights is None else logs @ weights
        return np.where(np.isnan(total), -np.inf, total)

    def in_support(self, law: Distribution, points: Points) -> Any:
        (lower, upper), (low, high) = ends(self.at(points)), law.support()
        return (upper >= low) & (lower <= high)


class Joint:
    """Prior × likelihood, at one setting of all the inputs."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.terms = {owner: Term(owner, inputs) for owner in (*inputs.priors, MODEL)}
        self.likelihood = self.terms[MODEL]
        self.unknowns = sum(self.terms[name].size for name in inputs.priors)
        self._remembered: tuple[Points, Array] | None = None

    def remember(self, points: Points) -> None:
        self._remembered = points, self.log_density(points)

    def require_unchanged(self) -> None:
        if self._remembered:
            points, logs = self._remembered
            require_same(self.log_density(points), logs, "a prior or the model")

    @cached_property
    def priors(self) -> list[Term]:
        """The priors' terms, each after those of the parameters that it depends on."""
        scalars_first = sorted(self.inputs.priors, key=lambda name: self.terms[name].size)
        parents = {name: self.terms[name].parents for name in scalars_first}
        try:
            return [self.terms[name] for name in graphlib.TopologicalSorter(parents).static_order()]
        except graphlib.CycleError as error:
            raise ValueError(
                f"The priors depend on each other in a circle: {error.args[1]}."
            ) from None

    @property
    def sizes(self) -> Any:
        """For each unknown, in the same order, the size of the parameter to which it belongs."""
        return np.concatenate([np.full(term.size, term.size) for term in self.priors])

    def log_density(self, points: Points) -> Array:
        total = np.sum([term.log_density(points) for term in self.terms.values()], axis=0)
        return np.where(np.isnan(total), -np.inf, total)

    def log_prior(self, points: Points) -> Array:
        return np.sum([term.log_density(points) for term in self.priors], axis=0)

    def split(self, columns: Array) -> Points:
        """Points from a matrix that has a column for each unknown, in the order of ``priors``."""
        pieces = np.hsplit(columns, np.cumsum([term.size for term in self.priors])[:-1])
        return {
            term.owner: piece if term.source.size else piece[:, 0]
            for term, piece in zip(self.priors, pieces, strict=True)
        }

    def fitted_values(self, posterior: WeightedPoints) -> Array:
        """Each observation's median, at the posterior mean.

        If that mean lies in a trough between peaks, the medians themselves are averaged instead.
        """
        term = self.likelihood
        mean = {name: (posterior.weights @ each)[None] for name, each in posterior.points.items()}
        rows, weights = posterior.representatives(max(64, FITTED_VALUES // term.size))
        points = take(posterior.points, rows)
        if self.log_density(mean) > weights @ self.log_density(points) - TROUGH:
            return term.law(mean).ppf(0.5)[0]
        parts = blocks(points, term.size)
        return np.sum([weights[i] @ term.law(part).ppf(0.5) for i, part in parts], axis=0)


def _matrix(values: Array) -> Array:
    return values[:, None] if values.ndim == 1 else values
