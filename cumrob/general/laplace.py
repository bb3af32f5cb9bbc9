"""Laplace's approximation: the normal law that has a density's peak and its curvature there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cumrob.validation import Array

LogDensity = Callable[[Array], Array]

DIFFERENCE = 0.3  # In standard deviations, which is wide enough to step over a kink.
MULTIPLES = 2.0 ** np.arange(-7, 3)  # Of Newton's step. The best of them is taken.
MOST_STEPS = 12
MOST_RATIO = 8.0  # A variance grows by no more in one step, and is settled if it changes by less.
CLOSE = 0.05  # Nats between the rise that a step gave and the rise that was predicted.


class Normal(NamedTuple):
    """One law, or several along a leading axis."""

    mean: Array
    root: Array  # Of the covariance. It is lower triangular.
    log_height: Any = 0.0

    @classmethod
    def within(cls, particles: Array) -> "Normal":
        """A first guess. It is narrow, since a peak may be narrower than its particles' spread."""
        return cls(np.median(particles, axis=0), np.diag(particles.std(axis=0)) / 10)

    @property
    def log_mass(self) -> float:
        return self.log_height + np.log(self.root.diagonal()).sum()

    def misfit(self, log_density: LogDensity) -> float:
        """The usual gap from the true log density, in nats. No one gap counts for over 10."""
        u = np.random.default_rng(0).normal(size=(256, self.mean.size))
        gaps = log_density(self.mean + u @ self.root.T) - self.log_height + np.vecdot(u, u) / 2
        return np.fmin(np.abs(gaps), 10).mean()


def laplace(log_density: LogDensity, guess: Normal) -> Normal:
    """By Newton's method, in the units of the latest guess.

    Beside a place of no density it fails, and its log height is then -inf.
    """
    for _ in range(MOST_STEPS):
        height, slope, curvature = _parabola(log_density, guess)
        ratios, axes = np.linalg.eigh(curvature)  # Of the last variances to the next.
        sizes = np.sqrt(np.maximum(np.abs(ratios), 1 / MOST_RATIO))
        root, step = guess.root @ (axes / sizes[..., None, :]), _times(axes.mT, slope) / sizes

        move = _times(root, step)
        heights = _around(log_density, guess.mean, MULTIPLES[:, None] * move[..., None, :])
        mean = guess.mean + MULTIPLES[heights.argmax(axis=-1), None] * move
        failed = height == -np.inf
        guess = Normal(mean, _triangular(root), np.where(failed, height, heights.max(axis=-1)))

        as_predicted = np.abs(guess.log_height - height - np.vecdot(step, step) / 2) < CLOSE
        settled = np.all((ratios > 1 / MOST_RATIO) & (ratios < MOST_RATIO), axis=-1)
        if np.all(failed | (as_predicted & settled)):
            break
    return guess


def _parabola(log_density: LogDensity, at: Normal) -> tuple[Array, Array, Array]:
    """The log density, its gradient and minus its Hessian, from each pair of steps along axes."""
    size = at.mean.shape[-1]
    steps = DIFFERENCE * np.vstack([np.zeros(size), np.eye(size)])
    first, second = np.triu_indices(size + 1)
    logs = _around(log_density, at.mean, (steps[first] + steps[second]) @ at.root.mT)
    usable = np.isfinite(logs.sum(axis=-1))
    f = np.empty((*usable.shape, size + 1, size + 1))
    f[..., first, second] = f[..., second, first] = np.where(usable[..., None], logs, 0)
    slopes = (f[..., 1:] - f[..., :1]) / DIFFERENCE  # A row for each first step.
    curvature = (slopes[..., :1, :] - slopes[..., 1:, :]) / DIFFERENCE
    slope = slopes[..., 0, :] + DIFFERENCE * np.linalg.diagonal(curvature) / 2
    return np.where(usable, f[..., 0, 0], -np.inf), slope, curvature


def _around(log_density: LogDensity, centre: Array, moves: Array) -> Array:
    places = centre[..., None, :] + moves
    return log_density(places.reshape(-1, places.shape[-1])).reshape(places.shape[:-1])


def _times(matrix: Array, vector: Array) -> Array:
    return (matrix @ vector[..., None])[..., 0]


def _triangular(root: Array) -> Array:
    """The Cholesky factor of the same covariance, which may be too ill-conditioned to form."""
    lower = np.linalg.qr(root.mT).R.mT
    return lower * np.sign(np.linalg.diagonal(lower))[..., None, :]
