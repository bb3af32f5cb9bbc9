"""The conjugate families. Each is a curve through the shape and power of one law."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from cumrob.conjugate import priors
from cumrob.conjugate.law import Law
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.conjugate.special import digamma_remainder, log_moment
from cumrob.validation import Array, as_positive, as_real, refuse, require_finite

INDEX_LIMITS = {"shape": (1e-3, 1e6), "power": (0.05, 200.0)}


@dataclass(frozen=True)
class ScaleModel:
    """A model for positive data, whose parameter θ is the mean. The base of the four families."""

    # For each index, the exponents with which it enters the law's shape and power.
    exponents: ClassVar[dict[str, tuple[int, int]]]
    arguments: ClassVar = ("theta",)

    def __post_init__(self) -> None:
        for field in fields(self):
            index = as_positive(getattr(self, field.name), field.name, INDEX_LIMITS[field.name])
            object.__setattr__(self, field.name, index)

    @property
    def indices(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in self.exponents}

    @property
    def keywords(self) -> dict[str, float]:
        """The changes to the logarithms of ``indices``, each of which starts from zero."""
        return dict.fromkeys(self.exponents, 0.0)

    @cached_property
    def law(self) -> Law:
        """The law of an observation when θ = 1."""
        a = math.prod(index ** self.exponents[name][0] for name, index in self.indices.items())
        p = math.prod(index ** self.exponents[name][1] for name, index in self.indices.items())
        return Law(a, -log_moment(a, 1 / p), p)

    @cached_property
    def tangents(self) -> dict[str, Array]:
        """How the law's log centre, log shape and log power move with each log index."""
        a, r = self.law.shape, 1 / self.law.power
        shape, power = np.array(list(self.exponents.values()), dtype=float).T
        # To hold the mean at θ, the log centre is r log a - log Γ(a + r) + log Γ(a).
        # Differentiate that, with ψ(z) = log z - digamma_remainder(z) and dr = -r d log p.
        slope = math.log1p(r / a) - digamma_remainder(a + r)
        centre = r * slope * power - (a * (slope + digamma_remainder(a)) - r) * shape
        return dict(zip(self.exponents, np.transpose([centre, shape, power]), strict=True))

    def moved(self, changes: dict[str, float]) -> Self:
        """The model after the given changes to the logarithms of its indices."""
        return replace(self, **{n: i * math.exp(changes[n]) for n, i in self.indices.items()})

    def freeze(self, values: dict[str, Any]) -> Any:
        return self.law._replace(log_centre=self.law.log_centre + np.log(values["theta"])).dist

    def dist(self, theta: Any) -> Any:
        """The frozen ``scipy.stats`` distribution of an observation with mean ``theta``."""
        means = as_real(theta, "theta")
        require_finite(means, "theta")
        refuse(means <= 0, "theta", "non-positive value", "It is the mean of positive data.")
        return self.freeze({"theta": means.reshape(np.shape(theta))})

    def relative_entropy(self, other: "ScaleModel") -> float:
        """The exact D(self ‖ other) at a common mean, :math:`d_M`. The families may differ."""
        if not isinstance(other, ScaleModel):
            raise TypeError(f"other must be a conjugate model, not {type(other).__name__}.")
        return self.law.relative_entropy(other.law)

    def fisher_information(self) -> Array:
        """:math:`A_M`, one observation's information about the indices, with θ known."""
        changes = Law.in_coordinates(*np.transpose(list(self.tangents.values())))
        factor = self.law.information_factor() @ changes / list(self.indices.values())
        return factor.T @ factor

    def prior(
        self,
        *,
        mean: float | None = None,
        sd: float | None = None,
        alpha1: float | None = None,
        alpha2: float | None = None,
        interval: tuple[float, float] | None = None,
        mass: float | None = None,
    ) -> ConjugatePrior:
        """The conjugate prior for θ, given in one of three ways.

        Parameters
        ----------
        mean, sd
            Its mean and standard deviation.
        alpha1, alpha2
            The paper's hyperparameters.
        interval, mass
            An interval that holds ``mass`` (0.9 unless given), with equal mass in the two tails.

        Examples
        --------
        >>> import cumrob as cr
        >>> cr.Gamma(shape=2).prior(alpha1=3, alpha2=2)
        ConjugatePrior(mean=1, sd=1, alpha1=3, power=1)
        >>> cr.Weibull(power=2).prior(interval=(40, 160)).dist.cdf([40, 160]).round(3)
        array([0.05, 0.95])
        """
        power = self.law.power
        ways = dict(mean=mean, sd=sd, alpha1=alpha1, alpha2=alpha2, interval=interval, mass=mass)
        given: dict[str, Any] = {name: value for name, value in ways.items() if value is not None}
        match list(given):
            case ["mean", "sd"]:
                return priors.from_moments(**given, power=power)
            case ["alpha1", "alpha2"]:
                return priors.from_alphas(**given, power=power)
            case ["interval"] | ["interval", "mass"]:
                return priors.from_interval(interval, given.get("mass", 0.9), power)
        raise TypeError(
            "Give mean and sd, or alpha1 and alpha2, or interval (and mass). "
            f"Found: {', '.join(given) or 'none of them'}."
        )


@dataclass(frozen=True)
class Gamma(ScaleModel):
    r"""The gamma model, :math:`p(x) \propto x^{\lambda - 1} e^{-\lambda x / \theta}`.

    Parameters
    ----------
    shape
        The index :math:`\lambda`. The larger it is, the less the data scatter about their mean.
    """

    shape: float
    exponents: ClassVar = {"shape": (1, 0)}


@dataclass(frozen=True)
class PowerGamma(ScaleModel):
    r"""The power-gamma model, :math:`p(x) \propto e^{-(x/\sigma)^\lambda}`.

    Parameters
    ----------
    power
        The index :math:`\lambda`: 1 is the exponential, and 2 the half-normal.
    """

    power: float
    exponents: ClassVar = {"power": (-1, 1)}


@dataclass(frozen=True)
class Weibull(ScaleModel):
    r"""The Weibull model, :math:`p(x) \propto x^{\lambda - 1} e^{-(x/\sigma)^\lambda}`.

    Parameters
    ----------
    power
        The index :math:`\lambda`. Above 1 the hazard rises with age.
    """

    power: float
    exponents: ClassVar = {"power": (0, 1)}


@dataclass(frozen=True)
class GeneralizedGamma(ScaleModel):
    r"""Stacy's model, :math:`p(x) \propto x^{ap - 1} e^{-(x/\sigma)^p}`, with both indices free.

    Parameters
    ----------
    shape, power
        The indices :math:`a` and :math:`p`.
    """

    shape: float
    power: float
    exponents: ClassVar = {"shape": (1, 0), "power": (0, 1)}


def require_conjugate(prior: Any, model: Any) -> None:
    """Refuse anything but a conjugate family and a prior made for it."""
    if not isinstance(model, ScaleModel):
        raise TypeError(
            "model must be Gamma(...), PowerGamma(...), Weibull(...) or GeneralizedGamma(...), "
            f"not {model!r}. The order of the arguments is prior, model, x. "
            "Other models need cumrob.Model, which only cumulative_robustness takes."
        )
    if not isinstance(prior, ConjugatePrior):
        raise TypeError(f"prior must come from model.prior(...), not be {type(prior).__name__}.")
    if prior.power != model.law.power:
        raise ValueError(
            f"prior has the power {prior.power:g}, but the model has {model.law.power:g}. "
            "Make the prior with model.prior(...)."
        )
    if np.ndim(prior.log_centre):
        raise ValueError("prior holds the posteriors of many data sets, but must be one law.")
