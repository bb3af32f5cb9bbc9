"""Laplace's approximation: the normal law that has a density's peak and its curvature there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cumrob.validation import Array

LogDensity = Callable[[Array], Array]

DIFFERENCE = 0.3  # In standard deviations, which is wide enough to step over a kink.
MOST_STEPS = 12
MOST_RATIO = 8.0  # A variance grows by no more in one step, and is settled if it changes by less.
CLOSE = 0.05  # Nats between the rise that a step gave and the rise that was predicted.


class Normal(NamedTuple):
    mean: Array
    root: Array  # Of the covariance. It is lower triangular.
    log_height: float = 0.0

    @property
    def log_mass(self) -> float:
        return self.log_height + np.log(self.root.diagonal()).sum()

    def misfit(self, log_density: LogDensity) -> float:
        """The usual gap from the true log density, in nats. No one gap counts for over 10."""
        u = np.random.default_rng(0).normal(size=(256, self.mean.size))
        gaps = log_density(self.mean + u @ self.root.T) - self.log_height + np.vecdot(u, u) / 2
        return np.minimum(np.abs(gaps), 10).mean()


def laplace(log_density: LogDensity, guess: Normal) -> Normal | None:
    """By Newton's method, in units of the latest guess. It is None beside a place of no density."""
    size = guess.mean.size
    steps = DIFFERENCE * np.vstack([np.zeros(size), np.eye(size)])
    pairs = (steps[:, None] + steps).reshape(-1, size)
    for _ in range(MOST_STEPS):
        f = log_density(guess.mean + pairs @ guess.root.T).reshape(size + 1, size + 1)
        if not np.isfinite(f).all():
            return None
        curvature = (f[1:, :1] + f[:1, 1:] - f[1:, 1:] - f[0, 0]) / DIFFERENCE**2
        slope = (f[0, 1:] - f[0, 0]) / DIFFERENCE + DIFFERENCE * curvature.diagonal() / 2
        ratios, axes = np.linalg.eigh(curvature)
        ratios = np.maximum(np.abs(ratios), 1 / MOST_RATIO)
        root, step = guess.root @ axes / np.sqrt(ratios), slope @ axes / np.sqrt(ratios)

        trials = guess.mean + np.outer(0.5 ** np.arange(8), root @ step)  # Lest it overshoot.
        heights = log_density(trials)
        lower = np.linalg.qr(root.T).R.T
        guess = Normal(trials[heights.argmax()], lower * np.sign(lower.diagonal()), heights.max())
        as_predicted = abs(heights.max() - f[0, 0] - step @ step / 2) < CLOSE
        if as_predicted and 1 / MOST_RATIO < ratios.min() <= ratios.max() < MOST_RATIO:
            break
    return guess
