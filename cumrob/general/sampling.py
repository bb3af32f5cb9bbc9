"""Integrate a posterior of several parameters, by weighting quasi-random points."""

import numpy as np
from scipy import special

from cumrob.general.chart import Chart
from cumrob.general.checks import require_no_underflow
from cumrob.general.particles import explore, rise, too_hard
from cumrob.general.points import NEGLIGIBLE, effective_size, take
from cumrob.general.proposal import LEADERS, Proposal
from cumrob.general.ridge import Ridge, charts
from cumrob.general.sobol import SCRAMBLES, SobolPoints, tail_index
from cumrob.general.terms import Joint
from cumrob.validation import Array

MOST_UNKNOWNS, MOST_OBSERVATIONS = 30, 10_000
MOST_FITS = 15
MOST_FITTED = 20  # Times the average weight. One heavier point would spoil a fit.
EXPONENTS = 10, 12  # A scramble has from 2¹⁰ to 2¹² points.
WANTED = 2000  # Effective points for each unknown, up to ten.
# Efficiency is the effective part of the points. Below the least, the tails are often missed.
GOOD_EFFICIENCY, LEAST_EFFICIENCY = 0.7, 0.3
GOOD_MERIT = 0.45  # Efficiency less tail index. With less than this, another chart is tried.
MOST_PART = 0.03  # A place was missed if one point there would add this part of a variance.
MINOR = 5.0  # A place that adds this many nats less than is usual to a variance does not matter.
MOST_LOST = 1e-6  # Of the mass. Scores near an edge are large, so any more could change k.
OUT_OF_REACH = "it lies too far in a prior's tail, or too near an edge, for floating point"


def sample(joint: Joint, seed: int) -> SobolPoints:
    """Find the posterior by tempering, fit a proposal to it, and weight points from that."""
    if joint.unknowns > MOST_UNKNOWNS or joint.likelihood.size > MOST_OBSERVATIONS:
        raise too_hard(
            f"it has {joint.unknowns} unknowns and {joint.likelihood.size:,} observations, and the "
            f"limits are {MOST_UNKNOWNS} and {MOST_OBSERVATIONS:,}"
        )
    rng, plain = np.random.default_rng(seed), Chart(joint)
    particles, scouts = map(plain.points, explore(plain, rng))
    best, found = -np.inf, None
    for chart in charts(plain, particles):
        z = chart.scores(particles)
        # Along a ridge the posterior is nearly standard normal, wherever the particles may be.
        start = z if chart is plain else rng.normal(size=(4096, joint.unknowns))
        proposal, efficiency = _adapt(chart, start, rng)
        if efficiency < LEAST_EFFICIENCY / 2:
            continue
        trial = Trial(chart, proposal, efficiency, rng)
        merit = trial.merit()
        if merit > best and not trial.misses(np.vstack([z, chart.scores(scouts)])):
            best, found = merit, trial
        if best > GOOD_MERIT:
            break
    if found is None:
        raise too_hard("it has several peaks (is a prior far from the data?), funnels or edges")
    return found.posterior(joint, rng)


class Trial:
    """Points from one proposal, each weighted by the ratio of the posterior's density to its."""

    def __init__(
        self, chart: Chart | Ridge, proposal: Proposal, efficiency: float, rng: np.random.Generator
    ) -> None:
        wanted = WANTED * min(proposal.centre.size, 10) / efficiency / SCRAMBLES
        exponent = int(np.clip(np.ceil(np.log2(wanted)), *EXPONENTS))
        self.chart, self.proposal = chart, proposal
        self.z = np.concatenate([proposal.points(exponent, rng) for _ in range(SCRAMBLES)])
        self.heights = chart.log_density(self.z)
        logs = self.heights - proposal.log_density(self.z)
        self.weights = special.softmax(logs)
        self.log_evidence = special.logsumexp(logs, b=1 / logs.size)
        self.keep = self.weights > NEGLIGIBLE / logs.size

    def _squares(self, z: Array) -> Array:
        """Of each coordinate's distance from the mean, in standard deviations."""
        mean = self.weights @ self.z
        return (z - mean) ** 2 / (self.weights @ (self.z - mean) ** 2)

    def merit(self) -> float:
        """The efficiency, less the tail index of the terms of a fourth moment, such as k is."""
        efficiency = effective_size(self.weights) / self.weights.size
        terms = self.weights * np.sum(self._squares(self.z)[:, :LEADERS] ** 2, axis=1)
        return efficiency - tail_index(terms) if efficiency > LEAST_EFFICIENCY else -np.inf

    def misses(self, seen: Array) -> bool:
        """Whether a place that was seen would add to a variance, and the points do not cover it."""
        heights = self.chart.log_density(seen)
        usual = self.weights[self.keep] @ self.heights[self.keep]
        leverage = np.log1p(self._squares(seen).max(axis=1))
        # The others are particles that have lagged, or are on a minor peak.
        matters = heights + leverage > usual - MINOR
        log_weights = heights - self.proposal.log_density(seen) - self.log_evidence
        return bool(np.any(matters & (log_weights + leverage > np.log(MOST_PART * len(self.z)))))

    def posterior(self, joint: Joint, rng: np.random.Generator) -> SobolPoints:
        """The points as parameters, unless floating point has lost a part of the posterior."""
        _require_in_reach(self.chart, self.z[rng.choice(len(self.z), 500, p=self.weights)])
        points = self.chart.points(self.z)
        lost, peak = take(points, self.heights == -np.inf), take(points, [self.weights.argmax()])
        require_no_underflow(joint, lost, peak)
        # A few points may have rounded to an edge at which the prior is infinite.
        keep = self.keep & np.isfinite(sum(term.log_density(points) for term in joint.priors))
        if self.weights[~keep].sum() > MOST_LOST:
            raise too_hard(OUT_OF_REACH)
        weights, batch = self.weights[keep], np.repeat(range(SCRAMBLES), keep.size // SCRAMBLES)
        return SobolPoints(
            take(points, keep), weights / weights.sum(), batch[keep], self.log_evidence
        )


def _adapt(
    chart: Chart | Ridge, particles: Array, rng: np.random.Generator
) -> tuple[Proposal, float]:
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
        before, efficiency = efficiency, effective_size(weights) / len(z) * power
        proposal = Proposal(z, weights)
        if efficiency > GOOD_EFFICIENCY or (power == 1 and efficiency < 1.1 * before):
            break
    return proposal, efficiency


def _require_in_reach(chart: Chart | Ridge, sample: Array) -> None:
    """Refuse a posterior beside which normal scores cannot be turned into parameters and back."""
    centre, sd = sample.mean(axis=0), sample.std(axis=0)
    z = centre + 1.5 * (sample - centre)
    kept = np.abs(chart.scores(chart.points(z)) - z) < 0.01 * sd
    if kept.all(axis=1).mean() < 0.99:
        raise too_hard(OUT_OF_REACH)
