"""A law that imitates the posterior, and from which quasi-random points can be made."""

import numpy as np
from scipy import special, stats

from cumrob.validation import Array

LEADERS = 3  # The unknowns on which the others are regressed. Scalars, such as scales, come first.
# Noise is sinh(au)/a for a normal u. A larger a gives heavier tails, and the leaders need those.
LEADING_TAILS, OTHER_TAILS = 0.7, 0.3
TILT = 0.25  # The tails get extra weight in a fit, since a variance depends on the points there.


class Proposal:
    """A chain of regressions, fitted to weighted points.

    After correlations are removed, each unknown has a mean and a log spread that are polynomials in
    the leaders before it. That follows a curved ridge, or the funnel below a scale parameter.
    """

    def __init__(self, z: Array, weights: Array) -> None:
        weights, size = weights / weights.sum(), z.shape[1]
        self.centre = weights @ z
        self.root = np.linalg.cholesky(np.atleast_2d(np.cov(z.T, aweights=weights)))
        self.tails = np.where(np.arange(size) < LEADERS, LEADING_TAILS, OTHER_TAILS)
        self.groups = [slice(j, j + 1) for j in range(min(size, LEADERS))]
        self.groups += [slice(LEADERS, size)] if size > LEADERS else []
        y = self._uncorrelated(z)
        self.fits = [_regress(y[:, group], _terms(y, group), weights) for group in self.groups]

    def points(self, exponent: int, rng: np.random.Generator) -> Array:
        """One scramble of 2 to the ``exponent`` Sobol points."""
        uniform = stats.qmc.Sobol(self.centre.size, rng=rng).random_base2(exponent)
        y = np.sinh(self.tails * special.ndtri(uniform + 2.0**-31)) / self.tails  # Never at 0.
        for group, fit in zip(self.groups, self.fits, strict=True):
            mean, log_spread = _predict(y, group, fit)
            y[:, group] = mean + np.exp(log_spread) * y[:, group]
        return self.centre + y @ self.root.T

    def log_density(self, z: Array) -> Array:
        y, total = self._uncorrelated(z), -np.log(self.root.diagonal()).sum()
        for group, fit in zip(self.groups, self.fits, strict=True):
            mean, log_spread = _predict(y, group, fit)
            sinh = self.tails[group] * (y[:, group] - mean) * np.exp(-log_spread)
            u = np.arcsinh(sinh) / self.tails[group]
            total -= np.sum(
                log_spread + (u * u + np.log(2 * np.pi * (1 + sinh * sinh))) / 2, axis=1
            )
        return total

    def _uncorrelated(self, z: Array) -> Array:
        return (z - self.centre) @ np.linalg.inv(self.root).T


def _terms(y: Array, group: slice) -> Array:
    """1, the earlier leaders, their products and cubes. They level off where points are few."""
    t = np.column_stack([np.ones(len(y)), 4 * np.tanh(y[:, : group.start] / 4)])
    first, second = np.triu_indices(t.shape[1])
    return np.column_stack([t[:, first] * t[:, second], t[:, 1:] ** 3])


def _predict(y: Array, group: slice, fit: Array) -> tuple[Array, Array]:
    mean, log_spread = _terms(y, group) @ fit
    return mean, np.clip(log_spread, -4, 3)  # A fit to separate peaks would otherwise run away.


def _regress(y: Array, terms: Array, weights: Array) -> Array:
    """Coefficients for the mean, by least squares, and for the log spread, by Fisher scoring."""
    weights = weights * np.sum(terms**2, axis=1) ** TILT
    weights /= weights.sum()
    fit = np.linalg.pinv((terms.T * weights) @ terms) @ (terms.T * weights)
    squares = (y - terms @ (fit @ y)) ** 2
    log_variance = fit @ np.broadcast_to(np.log(weights @ squares), y.shape)
    for _ in range(3):  # A residual beyond 5 sd is cut back, so that a step cannot overshoot.
        log_variance += fit @ (np.minimum(squares * np.exp(-terms @ log_variance), 25) - 1)
    return np.array([fit @ y, log_variance / 2])
