"""The conjugate prior, and how to find one from moments or from an interval."""

import math
import sys
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import optimize, special

from cumrob.conjugate.law import Law
from cumrob.conjugate.special import log_moment, second_difference
from cumrob.general.points import Function, WeightedPoints
from cumrob.general.quadrature import Line, Quadrature
from cumrob.validation import Array, as_number, as_positive, as_probabilities, require_name

RELATIVE_SD_LIMITS = (1e-10, 1e6)
ALPHA1_LIMITS = (1e-6, 1e24)


@dataclass(frozen=True)
class ConjugatePrior:
    r"""The law :math:`p(\theta) \propto \theta^{-\alpha_1 p - 1} e^{-\alpha_2 / \theta^p}`.

    This is the paper's PIG(α₁, α₂, λ), and the inverse gamma when the power is 1. Make one with
    :meth:`ScaleModel.prior`. A posterior is of the same type.

    Attributes
    ----------
    alpha1 : float
        The shape α₁.
    log_centre : float
        The logarithm of the centre (α₂/α₁)^(1/p). For many data sets, an array.
    power : float
        The power p, which is the model's.
    """

    alpha1: float
    log_centre: Any
    power: float

    # As for a general prior: the changes to logarithms, which start from zero, and its index.
    keywords: ClassVar = {"centre": 0.0, "spread": 0.0}
    arguments: ClassVar = ("power",)
    size: ClassVar = None
    names: ClassVar = ["theta"]  # As for any posterior.

    def __repr__(self) -> str:
        mean, sd = (
            np.array2string(np.asarray(moment), formatter={"all": "{:.4g}".format}, threshold=6)
            for moment in (self.mean, self.sd)
        )
        return (
            f"ConjugatePrior(mean={mean}, sd={sd}, alpha1={self.alpha1:.4g}, power={self.power:g})"
        )

    @property
    def law(self) -> Law:
        return Law(self.alpha1, self.log_centre, -self.power)

    @property
    def dist(self) -> Any:
        """The frozen ``scipy.stats`` distribution."""
        return self.law.dist

    @property
    def log_alpha2(self) -> Any:
        """The logarithm of α₂, which is finite in any units."""
        return self.power * self.log_centre + math.log(self.alpha1)

    @property
    def alpha2(self) -> Any:
        """The scale α₂. It raises ``OverflowError`` if that is beyond a float."""
        if np.any(np.abs(self.log_alpha2) > math.log(sys.float_info.max)):
            raise OverflowError("alpha2 is beyond a float. Use log_alpha2, or change the units.")
        return np.exp(self.log_alpha2)

    @property
    def mean(self) -> Any:
        """The mean, or ``inf`` if there is none."""
        return np.exp(self.log_centre + log_moment(self.alpha1, -1 / self.power))

    @property
    def sd(self) -> Any:
        """The standard deviation, or ``inf`` if there is none."""
        excess = self.alpha1 - 2 / self.power
        log_ratio = second_difference(excess, 1 / self.power) if excess > 0 else math.inf
        return self.mean * math.sqrt(math.expm1(log_ratio))

    def quantile(self, name: str, probabilities: Any) -> Any:
        """The quantiles, as :class:`WeightedPoints` gives them. The ``name`` is ``"theta"``.

        For many data sets, each has a column.
        """
        require_name(name, self.names)
        return self.dist.ppf(self._for_each_set(as_probabilities(probabilities)))

    def pdf(self, name: str, grid: Array) -> Array:
        """The density, likewise."""
        require_name(name, self.names)
        return self.dist.pdf(self._for_each_set(grid))

    def _for_each_set(self, values: Array) -> Array:
        return np.expand_dims(values, -1) if np.ndim(self.log_centre) else values

    def resolve(self, function: Function) -> WeightedPoints:
        """Weighted points on which the moments of a function of θ can be taken."""
        spread = 1 / (self.power * math.sqrt(self.alpha1))
        grid = self.log_centre + spread * np.sinh(np.linspace(-12, 12, 121))
        law = self._single_law()
        return Quadrature.around("theta", Line(0, math.inf, law.log_density), grid).resolve(
            function
        )

    def freeze(self, values: dict[str, Any]) -> Any:
        return self.dist

    def moved(self, changes: dict[str, float], model: Any) -> "ConjugatePrior":
        """The prior for ``model``, after the given changes to its log centre and log spread."""
        power = model.law.power
        alpha1 = self.alpha1 / (power / self.power * math.exp(changes["spread"])) ** 2
        return ConjugatePrior(alpha1, self.log_centre + changes["centre"], power)

    def relative_entropy(self, other: "ConjugatePrior") -> float:
        """The exact D(self ‖ other), :math:`d_{PR}` or :math:`d_{PS}`. The powers may differ."""
        if not isinstance(other, ConjugatePrior):
            raise TypeError(f"other must be a conjugate prior, not {type(other).__name__}.")
        return self._single_law().relative_entropy(other._single_law())

    def fisher_information(self) -> Array:
        """:math:`A_{PR}` in (α₁, α₂, λ). An entry beyond a float raises ``OverflowError``."""
        law, a, p = self._single_law(), self.alpha1, self.power
        if abs(math.log(a) - 2 * self.log_alpha2) > math.log(sys.float_info.max):
            raise OverflowError("The information in alpha2 is beyond a float. Change the units.")
        jacobian = [
            [-1 / (a * p), 1 / (self.alpha2 * p), -self.log_centre / p],
            [-1 / (2 * a), 0, -1 / p],
            [0, 0, 1 / p],
        ]
        factor = law.information_factor() @ jacobian
        return factor.T @ factor

    def _single_law(self) -> Law:
        if np.ndim(self.log_centre):
            raise ValueError("This holds the posteriors of many data sets. Analyse one at a time.")
        return self.law


def from_alphas(alpha1: float, alpha2: float, power: float) -> ConjugatePrior:
    alpha1, alpha2 = as_positive(alpha1, "alpha1", ALPHA1_LIMITS), as_positive(alpha2, "alpha2")
    log_centre = (math.log(alpha2) - math.log(alpha1)) / power
    if abs(log_centre) > 600:
        raise ValueError("alpha1 and alpha2 put θ beyond the range of a float. Change the units.")
    return ConjugatePrior(alpha1, log_centre, power)


def from_moments(mean: float, sd: float, power: float) -> ConjugatePrior:
    """Solve 1 + (sd/mean)² = Γ(α₁ - 2r) Γ(α₁)/Γ(α₁ - r)² for log(α₁ - 2r), where r = 1/p."""
    mean, sd, r = as_positive(mean, "mean"), as_positive(sd, "sd"), 1 / power
    target = math.log1p(as_positive(sd / mean, "sd/mean", RELATIVE_SD_LIMITS) ** 2)
    root = optimize.brentq(
        lambda t: math.log(second_difference(math.exp(t), r) / target), -60, 60, xtol=1e-15
    )
    alpha1 = math.exp(root) + 2 * r
    return ConjugatePrior(alpha1, math.log(mean) - log_moment(alpha1, -r), power)


def from_interval(interval: Any, mass: float, power: float) -> ConjugatePrior:
    """Match the ratio of the two ends, which is free of units, and then the lower end."""
    if np.shape(interval) != (2,):
        raise ValueError(f"interval must be a pair (low, high), not {interval!r}.")
    low, high = (as_positive(end, "each end of interval") for end in interval)
    if low >= high:
        raise ValueError(f"interval must run from low to high, not from {low:g} to {high:g}.")
    if not 0 < as_number(mass, "mass") < 1:
        raise ValueError(f"mass must lie between 0 and 1, such as 0.9, not {mass}.")
    tail = (1 - float(mass)) / 2

    def mismatch(log_alpha1: float) -> float:
        a = math.exp(log_alpha1)
        ratio = special.gammainccinv(a, tail) / special.gammaincinv(a, tail)
        return math.log(ratio) - power * math.log(high / low)

    # Below this shape the gamma's lower quantile underflows.
    least, most = math.log(-math.log(tail) / 650), math.log(ALPHA1_LIMITS[1])
    if mismatch(least) < 0 or mismatch(most) > 0:
        fault = "wide" if mismatch(least) < 0 else "narrow"
        raise ValueError(f"interval is too {fault} for floating point at the power {power:g}.")
    alpha1 = math.exp(optimize.brentq(mismatch, least, most, xtol=1e-15))
    log_centre = math.log(low) + math.log(special.gammainccinv(alpha1, tail) / alpha1) / power
    return ConjugatePrior(alpha1, log_centre, power)
