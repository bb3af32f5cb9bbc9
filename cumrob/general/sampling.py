"""Integrate a posterior of several parameters, by weighting quasi-random points."""

from typing import Any

import numpy as np
from scipy import special

from cumrob.general.chart import Chart
from cumrob.general.checks import require_no_underflow
from cumrob.general.points import NEGLIGIBLE, Function, Points, WeightedPoints, effective_size, take
from cumrob.general.proposal import Proposal
from cumrob.general.swarms import explore, rise, too_hard
from cumrob.general.terms import Joint
from cumrob.validation import Array

MOST_UNKNOWNS, MOST_OBSERVATIONS = 30, 10_000
MOST_FITS = 70  # A long funnel can take this many refits to descend.
MOST_FITTED = 20  # Times the average weight. One heavier point would spoil a fit.
SCRAMBLES = 16  # Independent sets of Sobol points, whose spread gives the error.
WIDENING = 1.3  # Their totals are few and skewed, so two plain errors would cover only nine in ten.
EXPONENTS = 10, 12  # A scramble has from 2¹⁰ to 2¹² points.
WANTED = 2000  # Effective points for each unknown, up to ten.
# Efficiency is the effective part of the points. Below the least, the tails are often missed.
GOOD_EFFICIENCY, LEAST_EFFICIENCY = 0.7, 0.3
MOST_WEIGHT = 2000  # Beside an average of 1. A place with more is one that the points missed.
MINOR = 6.0  # A place this many nats below the average log density holds no mass that matters.
MOST_ERROR = 0.15  # A variance that is less sure than this part of itself is refused.
OUT_OF_REACH = "it lies too far in a prior's tail, or too near an edge, for floating point"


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
    rng, charts = np.random.default_rng(seed), [Chart(joint)]
    particles, scouts = map(charts[0].points, explore(charts[0], rng))
    if any(term.parents for term in joint.priors):
        middle = {name: np.median(values, axis=0)[None] for name, values in particles.items()}
        charts.append(Chart(joint, middle))

    best, found = LEAST_EFFICIENCY, None
    for chart in charts * 2:  # A fit can be unlucky, so each chart gets a second try.
        z = chart.scores(particles)
        proposal, efficiency = _adapt(chart, z, rng)
        if efficiency < best / 2:
            continue
        seen = np.vstack([z, chart.scores(scouts)])
        efficiency, points = _weigh(chart, proposal, efficiency, seen, rng)
        if efficiency > best:
            best, found = efficiency, points
        if best > GOOD_EFFICIENCY:
            break
    if found is None:
        raise too_hard("it has a funnel, or several peaks, as when a prior is far from the data")
    return found


def _weigh(
    chart: Chart, proposal: Proposal, efficiency: float, seen: Array, rng: np.random.Generator
) -> tuple[float, SobolPoints | None]:
    """The points and their efficiency, which is 0 if they miss mass at a place ``seen``."""
    wanted = WANTED * min(chart.joint.unknowns, 10) / efficiency / SCRAMBLES
    exponent = int(np.clip(np.ceil(np.log2(wanted)), *EXPONENTS))
    z = np.concatenate([proposal.points(exponent, rng) for _ in range(SCRAMBLES)])
    heights = chart.log_density(z)
    logs = heights - proposal.log_density(z)
    weights, log_evidence = special.softmax(logs), special.logsumexp(logs, b=1 / logs.size)
    keep, efficiency = weights > NEGLIGIBLE / weights.size, effective_size(weights) / weights.size

    # A particle or a scout far below the usual height has lagged behind, or is on a minor peak.
    seen_heights = chart.log_density(seen)
    high = seen_heights > weights[keep] @ heights[keep] - MINOR
    seen_weights = np.exp(seen_heights[high] - proposal.log_density(seen[high]) - log_evidence)
    if np.any(seen_weights > MOST_WEIGHT) or not efficiency > LEAST_EFFICIENCY:
        return 0.0, None
    _require_in_reach(chart, z[rng.choice(len(z), 500, p=weights)])
    points = chart.points(z)
    require_no_underflow(chart.joint, take(points, logs == -np.inf), take(points, [logs.argmax()]))
    batch = np.repeat(np.arange(SCRAMBLES), 2**exponent)
    return efficiency, SobolPoints(take(points, keep), weights[keep], batch[keep], log_evidence)


def _adapt(chart: Chart, particles: Array, rng: np.random.Generator) -> tuple[Proposal, float]:
    """Fit a proposal to the particles, and then to its own weighted points while that helps."""
    z = particles[np.isfinite(particles).all(axis=1)]
    if len(z) <= z.shape[1]:
        raise too_hard(OUT_OF_REACH)
    proposal, efficiency = Proposal(z, np.ones(len(z))), 0.0
    for _ in range(MOST_FITS):
        z = proposal.points(11 if z.shape[1] < 5 else 12, rng)
        logs = chart.log_density(z) - proposal.log_density(z)
        power = rise(logs, 1, keeping=0.1)
        weights = np.minimum(special.softmax(power * logs), MOST_FITTED / len(z))
        weights /= weights.sum()
        before, efficiency = efficiency, effective_size(weights) / len(z) * power
        if power < 1:
            # The weights had to be flattened, so the fit goes only part of the way. A copy of the
            # points further along that way keeps it from shrinking before it arrives.
            z, weights = np.vstack([z, z + 2 * (weights @ z - z.mean(axis=0))]), np.tile(weights, 2)
        proposal = Proposal(z, weights)
        if efficiency > GOOD_EFFICIENCY or (power == 1 and efficiency < 1.1 * before):
            break
    return proposal, efficiency


def _require_in_reach(chart: Chart, sample: Array) -> None:
    """Refuse a posterior beside which normal scores cannot be turned into parameters and back."""
    centre, sd = sample.mean(axis=0), sample.std(axis=0)
    z = centre + 1.5 * (sample - centre)
    kept = np.abs(chart.scores(chart.points(z)) - z) < 0.01 * sd
    if kept.all(axis=1).mean() < 0.99:
        raise too_hard(OUT_OF_REACH)
