"""The one law behind every conjugate model, prior and posterior."""

import math
from typing import Any, NamedTuple

import numpy as np

from cumrob.conjugate.gengamma import gengamma
from cumrob.conjugate.special import (
    digamma_remainder,
    exp_remainder,
    log_moment,
    stirling_remainder,
    trigamma_remainder,
)
from cumrob.validation import Array


class Law(NamedTuple):
    """Stacy's generalized gamma: log X = log_centre + log(G/shape)/power, with G standard gamma.

    Models have a positive power, and priors and posteriors a negative one. Small changes are
    written in the logarithms of the centre, the spread 1/(|power| √shape), and |power|.
    """

    shape: float
    log_centre: Any  # An array, for the posteriors of many data sets.
    power: float

    @property
    def log_scale(self) -> Any:
        return self.log_centre - math.log(self.shape) / self.power

    @property
    def dist(self) -> Any:
        if np.any(np.abs(self.log_scale) > 708):
            raise OverflowError("SciPy's scale for this law is beyond a float. Change the units.")
        return gengamma(self.shape, self.power, scale=np.exp(self.log_scale))

    @staticmethod
    def in_coordinates(centre: Array, shape: Array, power: Array) -> Array:
        """Changes to the log centre, log shape and log power, written with the log spread."""
        return np.array([centre, -power - shape / 2, power])

    def log_density(self, x: Array) -> Array:
        """Up to a constant it is -a(eᵗ - 1 - t) - log x, where t = log(G/a)."""
        t = self.power * (np.log(x) - self.log_centre)
        return -self.shape * (np.expm1(t) - t) - np.log(x)

    def scores(self, x: Array) -> Array:
        """Its derivatives along the three coordinates, up to constants, with a row for each x."""
        t = self.power * (np.log(x) - self.log_centre)
        centre, spread = self.power * np.expm1(t), 2 * (np.expm1(t) - t)
        return self.shape * np.column_stack([centre, spread, spread - t * np.expm1(t)])

    def information_factor(self) -> Array:
        """The triangular F for which FᵀF is the Fisher information.

        With u = log G - ψ(a), the three scores are (G - a, u, 1 - u(G - a)) times the matrix

            M = [[p, 2, 2 + log a - ψ(a)], [0, -2a, -2a], [0, 0, 1]].

        So F = RM, where R is the Cholesky factor of those functions' covariance matrix, which the
        book's Methods gives. It is multiplied out here, so as to stay accurate at large shapes.
        """
        a, h = self.shape, trigamma_remainder(self.shape)
        root_a, root_h = math.sqrt(a), math.sqrt(h + 0.5)
        return np.array(
            [
                [root_a * self.power, 0.0, (a * digamma_remainder(a) - 1) / root_a],
                [0.0, -2 * root_h, -2 * h / root_h],
                [0.0, 0.0, math.sqrt(2 * h / (h + 0.5) + (h - 0.5) / a)],
            ]
        )

    def rising(self) -> Array:
        """The coordinates of log X, less its mean, along the rows of F. They only fix a sign."""
        root_h = math.sqrt(trigamma_remainder(self.shape) + 0.5)
        return np.array([1 / math.sqrt(self.shape), root_h / self.shape, 0.0]) / self.power

    def relative_entropy(self, other: "Law") -> float:
        """D(self ‖ other), arranged so that no large terms cancel.

        For shapes a and b, and the ratio r of the powers, the other law's G is G̃ = b eˢ (G/a)ʳ,
        where s is ``shift``. Then, with E log G = ψ(a),

            D = log Γ(b) - log Γ(a) - log r + a (ψ(a) - 1) - b E log G̃ + E G̃.
        """
        if self == other:
            return 0.0
        a, b, r = self.shape, other.shape, other.power / self.power
        gap, moment = digamma_remainder(a), log_moment(a, r)
        shift = other.power * (self.log_centre - other.log_centre)
        constants = (
            math.log(a / b) / 2 - math.log(r) + stirling_remainder(b) - stirling_remainder(a)
        )
        return max(
            0.0, constants - a * gap + b * (exp_remainder(shift + moment) + moment + r * gap)
        )
