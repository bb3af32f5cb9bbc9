"""Integrate a posterior of several parameters, by weighting quasi-random points."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from cumrob.general.chart import Chart
from cumrob.general.laplace import Normal, laplace
from cumrob.general.particles import explore, rise, too_hard
from cumrob.general.points import effective_size
from cumrob.general.pool import Pool, Trial, require_in_reach
from cumrob.general.proposal import Proposal
from cumrob.general.ridge import Ridge, ridges
from cumrob.general.sobol import SobolPoints
from cumrob.general.terms import Joint
from cumrob.validation import Array

MOST_UNKNOWNS, MOST_OBSERVATIONS = 30, 10_000
MOST_FITS = 15
MOST_FITTED = 20  # Times the average weight. One heavier point would spoil a fit.
# Efficiency is the effective part of the points. Below the least, the tails are often missed.
GOOD_EFFICIENCY, LEAST_EFFICIENCY = 0.7, 0.3
GOOD_MERIT = 0.45  # Efficiency less tail index. With less than this, another chart is tried.


def sample(joint: Joint, seed: int) -> SobolPoints:
    """Find the posterior by tempering, and add points from proposals until they cover it."""
    if joint.unknowns > MOST_UNKNOWNS or joint.likelihood.size > MOST_OBSERVATIONS:
        raise too_hard(
            f"it has {joint.unknowns} unknowns and {joint.likelihood.size:,} observations, and the "
            f"limits are {MOST_UNKNOWNS} and {MOST_OBSERVATIONS:,}"
        )
    rng, plain = np.random.default_rng(seed), Chart(joint)
    particles, scouts = explore(plain, rng)
    require_in_reach(plain, particles)
    seen, trials, found = np.vstack([particles, scouts]), [], None
    for chart, start in _starts(plain, particles, rng):
        if found and chart is plain:  # It adds little to what is already covered.
            break
        proposal, efficiency = _adapt(chart, start, rng)
        if efficiency < LEAST_EFFICIENCY / 2:
            continue
        trial = Trial(chart, proposal, efficiency, rng)
        if trial.efficiency < LEAST_EFFICIENCY:
            continue
        trials.append(trial)
        pool = Pool(plain, trials)
        found = None if pool.misses(seen) else pool
        if found and trial.efficiency - trial.tail_index > GOOD_MERIT:
            break
    if found is None:
        raise too_hard("it has several peaks (is a prior far from the data?), funnels or edges")
    return found.posterior(rng)


def _starts(
    plain: Chart, particles: Array, rng: np.random.Generator
) -> Iterator[tuple[Chart | Ridge, Array]]:
    """Each chart to try, with the points to which its proposal is first fitted."""
    shape = 4096, particles.shape[1]
    for ridge in ridges(plain, particles):  # Along one, the posterior is nearly standard normal.
        yield ridge, rng.normal(size=shape)
    # In many dimensions the particles are too few, and Laplace's approximation is a better start.
    normal = laplace(plain.log_density, Normal.within(particles))
    yield plain, normal.mean + rng.normal(size=shape) @ normal.root.T
    yield plain, particles


def _adapt(chart: Chart | Ridge, z: Array, rng: np.random.Generator) -> tuple[Proposal, float]:
    """Fit a proposal to some points, and then to its own weighted points while that helps."""
    proposal, efficiency = Proposal(z, np.ones(len(z))), 0.0
    for _ in range(MOST_FITS):
        z = proposal.points(11 if z.shape[1] < 5 else 12, rng)
        logs = chart.log_density(z) - proposal.log_density(z)
        power = rise(logs, 1, keeping=0.1)
        weights = np.minimum(special.softmax(power * logs), MOST_FITTED / len(z))
        before, efficiency = efficiency, effective_size(weights) / len(z) * power
        proposal = Proposal(z, weights)
        if efficiency > GOOD_EFFICIENCY or (power == 1 and efficiency < 1.1 * before):
            break
    return proposal, efficiency
