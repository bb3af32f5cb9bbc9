"""The inputs ξ: a prior, a model and data, with a name for each way in which they can move."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from cumrob.distributions import Distribution
from cumrob.validation import Array

# Whatever moves has an owner. A prior goes by the name of its parameter, and these are the rest.
MODEL, DATA = "the model", "the data"


class Coordinate(NamedTuple):
    """One hyperparameter of a prior, or one index of the model."""

    owner: str
    keyword: str


Changes = Mapping[Coordinate, Any]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The conjugate classes and the general ones serve here alike.

    A prior or a model has ``keywords`` that may move, and names what else it needs in
    ``arguments``. It gives its distribution by ``freeze``, and a changed copy by ``moved``.
    """

    prior: Any  # One prior, or a dict of them by parameter.
    model: Any
    x: Any  # An array, or Censored.
    weights: Array | None = None  # Of the observations in the log likelihood, if they are not 1.

    @cached_property
    def priors(self) -> dict[str, Any]:
        """Each parameter's prior, beginning with the model's own parameters."""
        if not isinstance(self.prior, Mapping):
            return {self.model.arguments[0]: self.prior}
        return {name: self.prior[name] for name in (*self.model.arguments, *self.prior)}

    def followed(self, parameter: str) -> list[str]:
        """The model's indices with which one parameter's prior moves."""
        return [name for name in self.priors[parameter].arguments if name in self.model.indices]

    def prior_of(self, parameter: str) -> Distribution | None:
        """The law of a parameter's prior, unless that depends on another parameter."""
        if any(argument in self.priors for argument in self.priors[parameter].arguments):
            return None
        indices = {index: self.model.indices[index] for index in self.followed(parameter)}
        return Distribution(self.priors[parameter].freeze(indices))

    def origin(self, coordinate: Coordinate) -> float:
        """The number to which a change is added. A conjugate class's changes start from zero."""
        source = self.model if coordinate.owner == MODEL else self.priors[coordinate.owner]
        return source.keywords[coordinate.keyword]

    def coordinates(self, vary: set[str]) -> list[Coordinate]:
        """The hyperparameters that may move, and then the indices."""
        found = []
        if "prior" in vary:
            for parameter, prior in self.priors.items():
                found += [Coordinate(parameter, keyword) for keyword in prior.keywords]
        if "model" in vary:
            if "prior" not in vary and any(map(self.followed, self.priors)):
                raise ValueError(
                    'vary has "model" without "prior", but this prior moves with the model\'s '
                    'index, so the model cannot move alone. Add "prior".'
                )
            found += [Coordinate(MODEL, index) for index in self.model.indices]
        if not found and "data" not in vary:
            raise ValueError("Nothing can move: the inputs named in vary have no keywords.")
        return found

    def split(self, changes: Changes) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
        """The changes to each prior and to the model, by keyword, with zeros for the rest."""

        def own(owner: str, keywords: Any) -> dict[str, Any]:
            return {keyword: changes.get(Coordinate(owner, keyword), 0.0) for keyword in keywords}

        priors = {name: own(name, prior.keywords) for name, prior in self.priors.items()}
        return priors, own(MODEL, self.model.indices)

    def like_prior(self, by_parameter: dict[str, Any]) -> Any:
        """The dict itself if the priors were given as a dict, and otherwise its one value."""
        single = not isinstance(self.prior, Mapping)
        return by_parameter[self.model.arguments[0]] if single else by_parameter

    def moved(self, changes: Changes) -> "Inputs":
        """The inputs after the given changes to the priors and the model."""
        to_priors, to_model = self.split(changes)
        model = self.model.moved(to_model)
        priors = {name: prior.moved(to_priors[name], model) for name, prior in self.priors.items()}
        return replace(self, prior=self.like_prior(priors), model=model)
