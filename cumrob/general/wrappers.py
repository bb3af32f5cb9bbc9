"""Priors and models written as functions that return ``scipy.stats`` distributions."""

import copy
import inspect
import operator
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from cumrob.distributions import is_distribution
from cumrob.validation import as_number


def required_arguments(function: Callable[..., Any]) -> list[str]:
    """The names of a function's arguments that have no default."""
    return [
        name
        for name, argument in inspect.signature(function).parameters.items()
        if argument.default is argument.empty
        and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]


class _Wrapper:
    size: int | None = None  # The number of elements of an expanded prior.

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
        if infinite := [name for name, value in keywords.items() if value in (np.inf, -np.inf)]:
            raise ValueError(
                f"{infinite[0]} is infinite, but keywords are numbers that may move. Write it into "
                "the function: Prior(lambda scale: stats.truncnorm(0, np.inf, 0, scale), scale=1)."
            )
        self.function = function
        self.keywords = {name: as_number(value, name) for name, value in keywords.items()}
        self.arguments = [name for name in required_arguments(function) if name not in keywords]

    def __repr__(self) -> str:
        name = getattr(self.function, "name", None) or getattr(
            self.function, "__name__", "function"
        )
        keywords = "".join(f", {key}={value:.6g}" for key, value in self.keywords.items())
        expanded = f".expand({self.size})" if self.size else ""
        return f"{type(self).__name__}({name}{keywords}){expanded}"

    def moved(self, changes: Mapping[str, float], model: Any = None) -> Self:
        """A copy with the given changes added to its keywords."""
        moved = copy.copy(self)
        moved.keywords = {name: value + changes[name] for name, value in self.keywords.items()}
        return moved

    def freeze(self, values: Mapping[str, Any]) -> Any:
        """The distribution, with ``values`` for the arguments."""
        law = self.function(**(self.keywords | dict(values)))
        if not is_distribution(law):
            raise TypeError(
                f"{self!r} returned {type(law).__name__}. It must return a frozen univariate "
                "scipy.stats distribution, such as stats.norm(0, 1)."
            )
        return law


class Prior(_Wrapper):
    """The prior of one parameter.

    Parameters
    ----------
    function
        Returns a continuous ``scipy.stats`` distribution. An argument with no value may name a
        keyword of the model, and the prior then moves with it. Or it may name another parameter,
        which makes a hierarchy, and the prior then has no keywords.
    **keywords
        The hyperparameters that may move. Write those that may not into the function.

    Examples
    --------
    >>> import cumrob as cr
    >>> from scipy import stats
    >>> cr.Prior(stats.norm, loc=0, scale=2.5).expand(3)
    Prior(norm, loc=0, scale=2.5).expand(3)
    """

    @property
    def dist(self) -> Any:
        """The frozen distribution, if the prior depends on nothing else."""
        return self.freeze({})

    def expand(self, size: int) -> Self:
        """The prior of a vector of ``size`` independent elements, which share the keywords."""
        expanded = copy.copy(self)
        expanded.size = operator.index(size)
        if size < 1 or self.size:
            raise ValueError(f"A prior can be expanded once, to a size of 1 or more, not {size}.")
        return expanded


class Model(_Wrapper):
    """The law of independent observations, given the parameters.

    Parameters
    ----------
    function
        Returns a ``scipy.stats`` distribution. Its arguments with no value are the parameters.
        Each arrives with a row for each of many points: a scalar as a column, and a vector as a
        matrix. So write ``a + b * times``, ``beta @ X.T`` and ``effect[:, group]``. Covariates
        enter by closure, as NumPy arrays with one value for each observation.
    **keywords
        The indices that may move. Write those that may not into the function.

    Examples
    --------
    >>> import cumrob as cr
    >>> from scipy import stats
    >>> model = cr.Model(lambda theta, df: stats.t(df, loc=theta), df=4)
    >>> float(model.dist(3.0).median())
    3.0
    """

    @property
    def indices(self) -> dict[str, float]:
        return self.keywords

    def dist(self, *values: Any, **parameters: Any) -> Any:
        """The frozen distribution at the given parameters, in order or by name."""
        return self.freeze(dict(zip(self.arguments, values, strict=False)) | parameters)


def require_matching(prior: Any, model: Model) -> None:
    """Refuse anything but one prior for each parameter."""
    if not model.arguments:
        raise ValueError(
            "The model has no parameter. Name it as an argument with no value: "
            "Model(lambda theta, scale: stats.norm(theta, scale), scale=1)."
        )
    priors = prior if isinstance(prior, Mapping) else {model.arguments[0]: prior}
    used = list(model.arguments)
    for name, each in priors.items():
        if not isinstance(each, Prior):
            raise TypeError(
                f"With a Model, each prior must be a Prior, not {type(each).__name__}: "
                "write Prior(stats.norm, loc=0, scale=2)."
            )
        parents = [argument for argument in each.arguments if argument not in model.keywords]
        if unknown := [parent for parent in parents if parent not in priors]:
            raise ValueError(
                f"The prior of {name!r} has no value for {unknown[0]!r}, which is neither a "
                "keyword of the model nor a parameter with a prior."
            )
        if parents and (each.keywords or parents != each.arguments):
            raise ValueError(
                f"The prior of {name!r} depends on the parameter {parents[0]!r}, so it can have no "
                "keywords and follow no index. Write those into its function as fixed numbers."
            )
        used += parents
    if unused := [name for name in priors if name not in used]:
        raise ValueError(f"There is a prior for {unused[0]!r}, but the parameters are {used}.")
    if missing := [name for name in used if name not in priors]:
        raise ValueError(
            f"The parameter {missing[0]!r} has no prior. Give a dict with a Prior for each of "
            f"{model.arguments}, or give {missing[0]!r} a value as a keyword of the Model."
        )
