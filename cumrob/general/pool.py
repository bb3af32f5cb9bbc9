"""Weight the points of one or more proposals, as one sample from the posterior."""

import numpy as np
from scipy import special

from cumrob.general.chart import Chart
from cumrob.general.checks import require_no_underflow
from cumrob.general.particles import too_hard
from cumrob.general.points import NEGLIGIBLE, effective_size, take
from cumrob.general.proposal import LEADERS, Proposal
from cumrob.general.ridge import Ridge
from cumrob.general.sobol import SCRAMBLES, SobolPoints, tail_index
from cumrob.validation import Array

EXPONENTS = 10, 12  # A scramble has from 2¹⁰ to 2¹² points.
WANTED = 2000  # Effective points for each unknown, up to ten.
MOST_PART = 0.03  # A place was missed if one point there would add this part of a variance.
MINOR = 5.0  # A place that adds this many nats less than is usual to a variance does not matter.
MOST_LOST = 1e-6  # Of the mass. Scores near an edge are large, so any more could change k.
OUT_OF_REACH = "it lies too far in a prior's tail, or too near an edge, for floating point"


class Trial:
    """Points from one proposal.

    Attributes
    ----------
    z, points
        The points, as the priors' normal scores and as parameters.
    batch, heights
        The scramble of each, and the posterior's log density there.
    efficiency
        The effective part of the points, were they used alone.
    tail_index
        Likewise, that of the terms of a fourth moment, such as k is.
    """

    def __init__(
        self, chart: Chart | Ridge, proposal: Proposal, expected: float, rng: np.random.Generator
    ) -> None:
        self.chart, self.proposal = chart, proposal
        wanted = WANTED * min(proposal.centre.size, 10) / expected / SCRAMBLES
        exponent = int(np.clip(np.ceil(np.log2(wanted)), *EXPONENTS))
        y = np.concatenate([proposal.points(exponent, rng) for _ in range(SCRAMBLES)])
        self.batch = np.repeat(range(SCRAMBLES), 2**exponent)
        self.z, log_jacobian = chart.to_plain(y)
        plain = Chart(chart.joint)
        self.points = plain.points(self.z)
        self.heights = plain.log_density_at(self.z, self.points)
        self._own_crowding = np.log(len(y)) + proposal.log_density(y) - log_jacobian

        weights, leaders = special.softmax(self.heights - self._own_crowding), y[:, :LEADERS]
        self._y, self._weights = y, weights
        self._usual = np.sum(weights * (self.heights + log_jacobian), where=weights > 0)
        self.efficiency = effective_size(weights) / weights.size
        self.tail_index = tail_index(weights * np.sum(_squares(leaders, leaders, weights) ** 2, 1))

    def matters(self, z: Array, leverage: Array) -> Array:
        """Whether places are high enough, for their distance, to add to a variance.

        It judges in its own chart, which allows for the small volume of a funnel's neck.
        """
        y = self.chart.from_plain(z)
        leverage = np.maximum(leverage, _leverage(y, self._y, self._weights))
        return self.chart.log_density(y) + leverage > self._usual - MINOR

    def log_crowding(self, z: Array) -> Array:
        """Of the number of its points to expect in a unit of volume, at any places."""
        if z is self.z:
            return self._own_crowding
        y = self.chart.from_plain(z)
        return np.log(len(self.z)) + self.proposal.log_density(y) - self.chart.to_plain(y)[1]


class Pool:
    """The points of some trials, each weighted by the posterior's density over their crowding.

    So a place is covered if any one of the trials covers it.
    """

    def __init__(self, plain: Chart, trials: list[Trial]) -> None:
        self.plain, self.trials = plain, tuple(trials)
        self.z = np.concatenate([trial.z for trial in trials])
        self.batch = np.concatenate([trial.batch for trial in trials])
        self.heights = np.concatenate([trial.heights for trial in trials])
        logs = self.heights - np.concatenate([self._log_crowding(trial.z) for trial in trials])
        self.weights, self.log_evidence = special.softmax(logs), special.logsumexp(logs)

    def _log_crowding(self, z: Array) -> Array:
        return np.logaddexp.reduce([trial.log_crowding(z) for trial in self.trials])

    def misses(self, seen: Array) -> bool:
        """Whether a place that was seen would add to a variance, and the points do not cover it."""
        leverage = _leverage(seen, self.z, self.weights)
        # The others are particles that have lagged, or are on a minor peak.
        matters = np.all([trial.matters(seen, leverage) for trial in self.trials], axis=0)
        log_weights = self.plain.log_density(seen) - self._log_crowding(seen) - self.log_evidence
        return bool(np.any(matters & (log_weights + leverage > np.log(MOST_PART))))

    def posterior(self, rng: np.random.Generator) -> SobolPoints:
        """The points as parameters, unless floating point has lost a part of the posterior."""
        require_in_reach(self.plain, self.z[rng.choice(len(self.z), 500, p=self.weights)])
        joint, parts = self.plain.joint, [trial.points for trial in self.trials]
        points = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        lost, peak = take(points, self.heights == -np.inf), take(points, [self.weights.argmax()])
        require_no_underflow(joint, lost, peak)
        keep = self.weights > NEGLIGIBLE / self.weights.size
        # A few points may have rounded to an edge at which the prior is infinite.
        keep &= np.isfinite(joint.log_prior(points))
        if self.weights[~keep].sum() > MOST_LOST:
            raise too_hard(OUT_OF_REACH)
        rows = np.flatnonzero(keep)[np.argsort(self.batch[keep], kind="stable")]
        weights = self.weights[rows] / self.weights[rows].sum()
        return SobolPoints(take(points, rows), weights, self.batch[rows], self.log_evidence)


def _squares(places: Array, points: Array, weights: Array) -> Array:
    """Of each coordinate's distance from the points' mean, in their standard deviations."""
    mean = weights @ points
    return (places - mean) ** 2 / (weights @ (points - mean) ** 2)


def _leverage(places: Array, points: Array, weights: Array) -> Array:
    """The logarithm of the most that a unit of mass at each place would add to a variance."""
    return np.log1p(_squares(places, points, weights).max(axis=1))


def require_in_reach(chart: Chart, sample: Array) -> None:
    """Refuse a posterior beside which normal scores cannot be turned into parameters and back."""
    centre, sd = sample.mean(axis=0), sample.std(axis=0)
    z = centre + 1.5 * (sample - centre)
    kept = np.abs(chart.scores(chart.points(z)) - z) < 0.01 * sd
    if kept.all(axis=1).mean() < 0.99:
        raise too_hard(OUT_OF_REACH)
