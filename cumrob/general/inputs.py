"""Priors and models written as functions that return ``scipy.stats`` distributions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from scipy import stats

from cumrob.validation import as_number


class _Input:
    def __init__(self, function: Callable[..., Any], /, **keywords: float) -> None:
        if not callable(function):
            raise TypeError(
                f"{type(self).__name__} takes a function and its keywords, not a frozen "
                "distribution: write Prior(stats.norm, loc=0, scale=2)."
            )
        if arrays := [name for name, value in keywords.items() if np.ndim(value)]:
            raise TypeError(
                f"{arrays[0]} is an array, but keywords are single numbers that may move. "
                "Use a covariate directly inside the function."
            )
        self.function = function
        self.keywords = {name: as_number(value, name) for name, value in keywords.items()}
        # The arguments with no value: a model's parameters, or the indices that a prior follows.
        self.arguments = [
            name
            for name, argument in inspect.signature(function).parameters.items()
            if name not in keywords
            and argument.default is argument.empty
            and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
        ]

    def __repr__(self) -> str:
        name = getattr(self.function, "name", None) or getattr(
            self.function, "__name__", "function"
        )
        keywords = "".join(f", {key}={value:.6g}" for key, value in self.keywords.items())
        return f"{type(self).__name__}({name}{keywords})"

    def moved(self, changes: Mapping[str, float]) -> Self:
        """A copy with the given changes added to its keywords."""
        keywords = {name: value + changes[name] for name, value in self.keywords.items()}
        return type(self)(self.function, **keywords)

    def freeze(self, values: Mapping[str, Any]) -> Any:
        """The distribution, with ``values`` for the arguments and in place of any keywords."""
        law = self.function(**(self.keywords | dict(values)))
        if not isinstance(getattr(law, "dist", None), stats.rv_continuous | stats.rv_discrete):
            raise TypeError(
                f"{self!r} returned {type(law).__name__}. It must return a frozen univariate "
                "scipy.stats distribution, such as stats.norm(0, 1)."
            )
        return law


class Prior(_Input):
    """The prior of one parameter.

    Parameters
    ----------
    function
        Returns a frozen continuous ``scipy.stats`` distribution. An argument with no value names
        a keyword of the model, and makes the prior move with it.
    **keywords
        The hyperparameters that may move. Write those that may not into the function.

    Examples
    --------
    >>> Prior(stats.lognorm, s=0.8, scale=1.5)
    Prior(lognorm, s=0.8, scale=1.5)
    """

    @property
    def dist(self) -> Any:
        """The frozen distribution, if the prior does not depend on the model."""
        return self.freeze({})

    def values(self, model: "Model") -> dict[str, float]:
        """Everything that the function is called with, beside ``model``."""
        return self.keywords | {name: model.keywords[name] for name in self.arguments}


class Model(_Input):
    """The law of independent observations, given the parameters.

    Parameters
    ----------
    function
        Returns a frozen ``scipy.stats`` distribution. Its arguments with no value are the
        parameters. They arrive as columns, so it must be written with NumPy's operations.
        Covariates enter by closure, as arrays with one value for each observation.
    **keywords
        The indices that may move. Write those that may not into the function.

    Examples
    --------
    >>> model = Model(lambda theta, df: stats.t(df, loc=theta), df=4)
    >>> float(model.dist(3.0).median())
    3.0
    """

    def dist(self, *values: Any, **parameters: Any) -> Any:
        """The frozen distribution at the given parameters, in order or by name."""
        return self.freeze(dict(zip(self.arguments, values, strict=False)) | parameters)


def is_discrete(law: Any) -> bool:
    return isinstance(law.dist, stats.rv_discrete)


def priors_by_parameter(prior: Any, model: Model) -> dict[str, Prior]:
    """One prior for each of the model's parameters, in the model's order."""
    names = model.arguments
    if not names:
        raise ValueError(
            "The model has no parameter. Name it as an argument with no value: "
            "Model(lambda theta, scale: stats.norm(theta, scale), scale=1)."
        )
    priors = dict(prior) if isinstance(prior, Mapping) else {names[0]: prior}
    for name, each in priors.items():
        if not isinstance(each, Prior):
            raise TypeError(
                f"With a Model, each prior must be a Prior, not {type(each).__name__}: "
                "write Prior(stats.norm, loc=0, scale=2)."
            )
        if name not in names:
            raise ValueError(f"There is a prior for {name!r}, but the parameters are {names}.")
        if unknown := [a for a in each.arguments if a not in model.keywords]:
            raise ValueError(
                f"The prior of {name!r} has no value for {unknown[0]!r}, which is not a keyword "
                "of the model. A prior cannot depend on another parameter."
            )
    if missing := [name for name in names if name not in priors]:
        raise ValueError(
            f"The parameter {missing[0]!r} has no prior. Give a dict with a Prior for each of "
            f"{names}, or give {missing[0]!r} a value as a keyword of the Model."
        )
    return {name: priors[name] for name in names}
