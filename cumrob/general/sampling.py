"""Integrate a posterior of several parameters, by weighting quasi-random points.

The work is done in the priors' normal scores z, where every prior is standard normal.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import optimize, special

from cumrob.general.checks import explain, require_no_underflow
from cumrob.general.points import NEGLIGIBLE, Function, Points, WeightedPoints, effective_size, take
from cumrob.general.proposal import Proposal
from cumrob.general.quadrature import Line, is_peak
from cumrob.general.search import SCORES, survey
from cumrob.general.terms import Joint
from cumrob.validation import Array

MOST_UNKNOWNS, MOST_OBSERVATIONS = 30, 10_000
SWARMS, PARTICLES = 2, 256  # Two swarms that settle on different peaks show that there are several.
SCOUTS_POWER = 8.0  # Of the likelihood. At this power, a peak that only the prior made has gone.
MOST_STAGES, MOST_FITS = 300, 60
SCRAMBLES = 16  # Independent sets of Sobol points, whose spread gives the error.
WIDENING = 1.3  # Their totals are few and skewed, so two plain errors would cover only nine in ten.
EXPONENTS = 10, 13  # A scramble has from 2¹⁰ to 2¹³ points.
WANTED = 2000  # Effective points for each unknown, up to ten. Fewer than this in all are refused.
MOST_ERROR = 0.15  # A variance that is less sure than this part of itself is refused.
LEAST_EFFICIENCY = 0.02  # Effective points, as a part of all.


def too_hard(reason: str) -> ValueError:
    return ValueError(
        f"The posterior could not be integrated: {reason}. Fit it with MCMC, and pass draws=."
    )


class SobolPoints(WeightedPoints):
    """Weighted points in independent batches."""

    def __init__(self, points: Points, weights: Array, batch: Array, log_evidence: float) -> None:
        super().__init__(points, weights)
        self.batch, self.log_evidence = batch, log_evidence
        middle = np.searchsorted(batch, SCRAMBLES // 2)
        self.halves = slice(middle), slice(middle, None)

    def error(self, influence: Array) -> float:
        """From the spread of the batches."""
        totals = np.bincount(self.batch, influence, SCRAMBLES)
        return WIDENING * float(np.sqrt(SCRAMBLES * totals.var(ddof=1)))

    def moments(self, function: Function) -> tuple[Any, Any]:
        """Each is infinite if it rests on the last few points."""
        mean, sd = super().moments(function)
        gaps = np.abs(function(self.points) - mean)

        def infinite(order: int) -> Any:
            return np.apply_along_axis(
                lambda g: self.rests_on_tail(self.weights * g**order), 0, gaps
            )

        return np.where(infinite(1), np.inf, mean)[()], np.where(infinite(2), np.inf, sd)[()]

    def rests_on_tail(self, terms: Array) -> bool:
        error = self.error(terms - self.weights * terms.sum())
        return super().rests_on_tail(terms) or error > MOST_ERROR * terms.sum()


def sample(joint: Joint, seed: int) -> SobolPoints:
    """Find the posterior by tempering, fit a proposal to it, and weight points from that."""
    if joint.unknowns > MOST_UNKNOWNS or joint.likelihood.size > MOST_OBSERVATIONS:
        raise too_hard(
            f"it has {joint.unknowns} unknowns and {joint.likelihood.size:,} observations, and the "
            f"limits are {MOST_UNKNOWNS} and {MOST_OBSERVATIONS:,}"
        )
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(SWARMS, PARTICLES, joint.unknowns))
    if not np.all(np.isfinite(_log_likelihood(joint, z)).sum(axis=1) > joint.unknowns):
        explain(joint, joint.at_normal_scores(z[0]), everywhere=True)
        raise too_hard("almost no point of the prior allows all of the data")
    swarms = _temper(joint, z, 0, 1, rng)
    particles = np.concatenate(swarms)
    # A prior in conflict with the data can make a peak near itself, and hide a higher one beyond.
    scouts = np.concatenate(_temper(joint, swarms, 1, SCOUTS_POWER, rng))
    scouts = np.vstack([scouts, *_scan(joint, particles)])
    proposal, efficiency = _adapt(joint, particles, rng)

    wanted = WANTED * min(joint.unknowns, 10) / efficiency / SCRAMBLES
    exponent = int(np.clip(np.ceil(np.log2(wanted)), *EXPONENTS))
    z = np.concatenate([proposal.points(exponent, rng) for _ in range(SCRAMBLES)])
    points = joint.at_normal_scores(z)
    heights = _log_prior(z) + joint.likelihood.log_density(points)
    logs = heights - proposal.log_density(z)
    weights, log_evidence = special.softmax(logs), special.logsumexp(logs, b=1 / logs.size)
    keep = weights > NEGLIGIBLE / weights.size

    # The particles' mean weight is 1/efficiency, unless they have found what the points missed.
    # One far below the usual height has only lagged behind, or stopped on a minor peak.
    floor = weights[keep] @ heights[keep] - joint.unknowns - 10
    of_particles, of_scouts = (
        np.exp(_log_weights(joint, proposal, seen, floor) - log_evidence)
        for seen in (particles, scouts)
    )
    missed = of_particles.mean() > 1 / LEAST_EFFICIENCY or of_scouts.max() > WANTED
    if missed or not effective_size(weights) > WANTED:
        raise too_hard("it has a funnel, or several peaks, as when a prior is far from the data")
    _require_in_reach(joint, z[rng.choice(len(z), 2 * PARTICLES, p=weights)])
    require_no_underflow(joint, take(points, logs == -np.inf), take(points, [logs.argmax()]))
    batch = np.repeat(np.arange(SCRAMBLES), 2**exponent)
    return SobolPoints(take(points, keep), weights[keep], batch[keep], log_evidence)


def _log_likelihood(joint: Joint, z: Array) -> Array:
    points = joint.at_normal_scores(z.reshape(-1, joint.unknowns))
    logs = joint.likelihood.log_density(points).reshape(z.shape[:-1])
    if logs.max() == np.inf:
        raise too_hard("its likelihood is infinite at some points")
    return logs


def _log_prior(z: Array) -> Array:
    return -np.sum(z * z + np.log(2 * np.pi), axis=-1) / 2


def _log_height(joint: Joint, z: Array) -> Array:
    return _log_prior(z) + _log_likelihood(joint, z)


def _log_weights(joint: Joint, proposal: Proposal, z: Array, floor: float = -np.inf) -> Array:
    heights = _log_height(joint, z)
    return np.where(heights > floor, heights - proposal.log_density(z), -np.inf)


def _temper(joint: Joint, z: Array, power: float, last: float, rng: np.random.Generator) -> Array:
    """Carry swarms of particles along, as the power of the likelihood rises by stages."""
    logs, swarm = _log_likelihood(joint, z), np.arange(SWARMS)[:, None]
    for _ in range(MOST_STAGES):
        rise = min(_rise(each, last - power, keeping=0.5) for each in logs)
        power += rise
        chosen = [rng.choice(PARTICLES, PARTICLES, p=special.softmax(rise * each)) for each in logs]
        z, logs = z[swarm, chosen], logs[swarm, chosen]
        for _ in range(min(2 + joint.unknowns // 3, 5)):
            # Differential evolution: a Metropolis jump along the gap between two other particles.
            first, second = z[swarm, rng.integers(PARTICLES, size=(2, SWARMS, PARTICLES))]
            length = rng.uniform(0.1, 2, (SWARMS, PARTICLES, 1)) / np.sqrt(joint.unknowns)
            trial = z + length * (first - second)
            trial_logs = _log_likelihood(joint, trial)
            gain = power * (trial_logs - logs) + _log_prior(trial) - _log_prior(z)
            accepted = gain > np.log(rng.random(gain.shape))
            z[accepted], logs[accepted] = trial[accepted], trial_logs[accepted]
        if power > last - 1e-12:
            return z
    raise too_hard("it is too far from the prior, or too much narrower")


def _scan(joint: Joint, particles: Array) -> Iterator[Array]:
    """The peaks along each scalar, across its whole prior, with the rest held at the best particle.

    A narrow peak, such as that of a second season, has too little of the prior for a swarm to meet.
    """
    best = particles[np.argmax(_log_height(joint, particles))]
    for column in np.flatnonzero(joint.sizes == 1):

        def along(u: Array, column: Any = column) -> Array:
            return np.where(np.arange(best.size) == column, u[:, None], best)

        line = Line(-np.inf, np.inf, lambda u: _log_height(joint, along(u)))
        grid, logs = survey(line, SCORES, joint.likelihood.size)
        yield along(grid[is_peak(logs)])


def _rise(logs: Array, most: float, keeping: float) -> float:
    """The greatest power of some weights that keeps a given part of them effective."""
    gaps = logs[np.isfinite(logs)] - logs.max()

    def surplus(log_rise: float) -> float:
        return effective_size(np.exp(np.exp(log_rise) * gaps)) - keeping * gaps.size

    if surplus(np.log(most)) >= 0:
        return most
    return float(np.exp(optimize.brentq(surplus, -720, np.log(most), xtol=0.01)))


def _adapt(joint: Joint, particles: Array, rng: np.random.Generator) -> tuple[Proposal, float]:
    """Fit a proposal to the particles, and then to its own weighted points while that helps."""
    proposal, efficiency = Proposal(particles, np.ones(len(particles))), 0.0
    for _ in range(MOST_FITS):
        z = proposal.points(11 if joint.unknowns < 5 else 12, rng)
        logs = _log_weights(joint, proposal, z)
        before, efficiency = efficiency, effective_size(special.softmax(logs)) / len(z)
        rise = _rise(logs, 1, keeping=0.1)
        weights = special.softmax(rise * logs)
        if rise < 1:
            # The weights had to be flattened, so the fit goes only part of the way. A copy of the
            # points further along that way keeps it from shrinking before it arrives.
            z, weights = np.vstack([z, z + 2 * (weights @ z - z.mean(axis=0))]), np.tile(weights, 2)
        proposal = Proposal(z, weights)
        if efficiency > 0.7 or 0.1 < efficiency < 1.2 * before:
            break
    return proposal, efficiency


def _require_in_reach(joint: Joint, particles: Array) -> None:
    """Refuse a posterior beside which normal scores cannot be turned into parameters and back."""
    centre, sd = particles.mean(axis=0), particles.std(axis=0)
    z = centre + 1.5 * (particles - centre)
    kept = np.abs(joint.normal_scores(joint.at_normal_scores(z)) - z) < 0.01 * sd
    if kept.all(axis=1).mean() < 0.99:
        raise too_hard("it lies too far in a prior's tail, or too near an edge, for floating point")
