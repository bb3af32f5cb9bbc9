"""Find the posterior of several parameters, and any other peaks that it has."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import optimize, special

from cumrob.general.chart import Chart, log_normal
from cumrob.general.checks import NOTHING_FITS, explain
from cumrob.general.laplace import Normal, laplace
from cumrob.general.points import effective_size
from cumrob.general.quadrature import Line, is_peak
from cumrob.general.search import SCORES, survey
from cumrob.validation import Array

PARTICLES = 512
MOST_STAGES = 300
CLIMBING = 1000  # Log densities for one step of all the climbers. Each takes the unknowns squared.


def too_hard(reason: str) -> ValueError:
    return ValueError(
        f"The posterior could not be integrated: {reason}. Fit it with MCMC, and pass draws=."
    )


def explore(chart: Chart, rng: np.random.Generator) -> tuple[Array, Array]:
    """Particles from the posterior, and scouts from wherever else it may be high."""
    z, logs = _start(chart, rng.normal(size=(PARTICLES, chart.joint.unknowns)))
    particles = _temper(chart, z, logs, rng)
    return particles, np.vstack([*_scan(chart, particles), _climb(chart, z[logs > -np.inf])])


def _start(chart: Chart, z: Array) -> tuple[Array, Array]:
    """Points of the prior, and their log likelihoods.

    Under a vague prior most points make some chance round to zero, and they are then drawn inward.
    """
    for shrunk in (z / 10**power for power in range(12)):
        logs = _log_likelihood(chart, shrunk)
        if np.isfinite(logs).sum() > 4 * z.shape[1]:
            return shrunk, logs
    explain(chart.joint, chart.points(z), everywhere=True)
    raise too_hard(NOTHING_FITS)


def rise(logs: Array, most: float, keeping: float) -> float:
    """The greatest power of some weights that keeps a given part of them effective."""
    gaps = logs[np.isfinite(logs)] - logs.max()

    def surplus(log_rise: float) -> float:
        return effective_size(np.exp(np.exp(log_rise) * gaps)) - keeping * gaps.size

    if surplus(np.log(most)) >= 0:
        return most
    return float(np.exp(optimize.brentq(surplus, -720, np.log(most), xtol=0.01)))


def _log_likelihood(chart: Chart, z: Array) -> Array:
    logs = chart.joint.likelihood.log_density(chart.points(z))
    if logs.max() == np.inf:
        raise too_hard("its likelihood is infinite at some points")
    return logs


def _temper(chart: Chart, z: Array, logs: Array, rng: np.random.Generator) -> Array:
    """Carry the particles along, as the power of the likelihood rises by stages from 0 to 1."""
    power, unknowns = 0.0, z.shape[1]
    for _ in range(MOST_STAGES):
        step = rise(logs, 1 - power, keeping=0.5)
        power += step
        chosen = rng.choice(PARTICLES, PARTICLES, p=special.softmax(step * logs))
        z, logs = z[chosen], logs[chosen]
        for _ in range(min(2 + unknowns // 3, 5)):
            # Differential evolution: a Metropolis jump along the gap between two other particles.
            first, second = z[rng.integers(PARTICLES, size=(2, PARTICLES))]
            trial = z + rng.uniform(0.1, 2, (PARTICLES, 1)) / np.sqrt(unknowns) * (first - second)
            trial_logs = _log_likelihood(chart, trial)
            gain = power * (trial_logs - logs) + log_normal(trial) - log_normal(z)
            accepted = gain > np.log(rng.random(PARTICLES))
            z[accepted], logs[accepted] = trial[accepted], trial_logs[accepted]
        if power > 1 - 1e-12:
            return z
    raise too_hard("it is too far from the prior, or too much narrower")


def _climb(chart: Chart, z: Array) -> Array:
    """The peaks above some points of the prior. Unlike the particles, climbers never compete.

    So they find a light peak, such as the mirror image that two swapped rates give.
    """
    size = z.shape[1]
    starts = z[: CLIMBING // (size + 1) ** 2]
    roots = np.tile(np.eye(size) / 100, (len(starts), 1, 1))
    return laplace(chart.log_density, Normal(starts, roots)).mean


def _scan(chart: Chart, particles: Array) -> Iterator[Array]:
    """The peaks along each scalar, across its whole prior, with the rest held at the best particle.

    A narrow peak, such as that of a second season, has too little mass for a particle to meet.
    """
    best = particles[np.argmax(chart.log_density(particles))]
    for column in np.flatnonzero(chart.joint.sizes == 1):

        def along(u: Array, column: Any = column) -> Array:
            return np.where(np.arange(best.size) == column, u[:, None], best)

        line = Line(-np.inf, np.inf, lambda u: chart.log_density(along(u)))
        grid, logs = survey(line, SCORES, chart.joint.likelihood.size)
        yield along(grid[is_peak(logs)])
