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

SWARMS, PARTICLES = 2, 256  # Two swarms that settle on different peaks show that there are several.
SCOUTS_POWER = 8.0  # Of the likelihood. At this power, a peak that only the prior made has gone.
MOST_STAGES = 300
CLIMBING = 1000  # Log densities for one step of all the climbers. Each takes the unknowns squared.


def too_hard(reason: str) -> ValueError:
    return ValueError(
        f"The posterior could not be integrated: {reason}. Fit it with MCMC, and pass draws=."
    )


def explore(chart: Chart, rng: np.random.Generator) -> tuple[Array, Array]:
    """Particles from the posterior, and scouts from wherever else it may be high."""
    z = rng.normal(size=(SWARMS, PARTICLES, chart.joint.unknowns))
    z = _start(chart, z)
    swarms = _temper(chart, z, 0, 1, rng)
    particles = np.concatenate(swarms)
    # A prior in conflict with the data can make a peak near itself, and hide a higher one beyond.
    beyond = _temper(chart, swarms, 1, SCOUTS_POWER, rng)
    return particles, np.vstack([*beyond, *_scan(chart, particles), _climb(chart, z[0])])


def _start(chart: Chart, z: Array) -> Array:
    """Under a vague prior most points make some chance round to zero, so draw them inward."""
    for shrunk in (z / 10**power for power in range(12)):
        if np.all(np.isfinite(_log_likelihood(chart, shrunk)).sum(axis=1) > 2 * z.shape[-1]):
            return shrunk
    explain(chart.joint, chart.points(z[0]), everywhere=True)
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
    logs = chart.joint.likelihood.log_density(chart.points(np.concatenate(z)))
    if logs.max() == np.inf:
        raise too_hard("its likelihood is infinite at some points")
    return logs.reshape(z.shape[:-1])


def _temper(chart: Chart, z: Array, power: float, last: float, rng: np.random.Generator) -> Array:
    """Carry swarms of particles along, as the power of the likelihood rises by stages."""
    logs, swarm, unknowns = _log_likelihood(chart, z), np.arange(SWARMS)[:, None], z.shape[-1]
    for _ in range(MOST_STAGES):
        step = min(rise(each, last - power, keeping=0.5) for each in logs)
        power += step
        chosen = [rng.choice(PARTICLES, PARTICLES, p=special.softmax(step * each)) for each in logs]
        z, logs = z[swarm, chosen], logs[swarm, chosen]
        for _ in range(min(2 + unknowns // 3, 5)):
            # Differential evolution: a Metropolis jump along the gap between two other particles.
            first, second = z[swarm, rng.integers(PARTICLES, size=(2, SWARMS, PARTICLES))]
            length = rng.uniform(0.1, 2, (SWARMS, PARTICLES, 1)) / np.sqrt(unknowns)
            trial = z + length * (first - second)
            trial_logs = _log_likelihood(chart, trial)
            gain = power * (trial_logs - logs) + log_normal(trial) - log_normal(z)
            accepted = gain > np.log(rng.random(gain.shape))
            z[accepted], logs[accepted] = trial[accepted], trial_logs[accepted]
        if power > last - 1e-12:
            return z
    raise too_hard("it is too far from the prior, or too much narrower")


def _climb(chart: Chart, z: Array) -> Array:
    """The peaks above some points of the prior. Unlike a swarm's particles, these never compete.

    So they find a light peak, such as the mirror image that two swapped rates give.
    """
    size = z.shape[1]
    starts = z[_log_likelihood(chart, z[None])[0] > -np.inf][: CLIMBING // (size + 1) ** 2]
    roots = np.tile(np.eye(size) / 100, (len(starts), 1, 1))
    return laplace(chart.log_density, Normal(starts, roots)).mean


def _scan(chart: Chart, particles: Array) -> Iterator[Array]:
    """The peaks along each scalar, across its whole prior, with the rest held at the best particle.

    A narrow peak, such as that of a second season, has too little of the prior for a swarm to meet.
    """
    best = particles[np.argmax(chart.log_density(particles))]
    for column in np.flatnonzero(chart.joint.sizes == 1):

        def along(u: Array, column: Any = column) -> Array:
            return np.where(np.arange(best.size) == column, u[:, None], best)

        line = Line(-np.inf, np.inf, lambda u: chart.log_density(along(u)))
        grid, logs = survey(line, SCORES, chart.joint.likelihood.size)
        yield along(grid[is_peak(logs)])
