"""Find and integrate the posterior of one parameter, wherever it lies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import special

from cumrob.general.joint import Joint, WeightedPoints
from cumrob.validation import Array

_DEPTH = 60.0  # Ignore where the density is this many nats below its peak.
_TOLERANCE = 1e-9  # For each panel, as a part of the whole mass.
_MOST_PANELS = 4000
_NODES, _WEIGHTS = leggauss(8)

Function = Callable[[Array], Array]


class Quadrature(NamedTuple):
    posterior: WeightedPoints
    log_joint: Array
    log_evidence: float


def not_converged(reason: str) -> ValueError:
    return ValueError(f"Quadrature did not converge: {reason}. Reparametrize, or pass draws.")


class _Line:
    """A map from the whole line, u, onto the prior's support."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def u(self, theta: Array) -> Array:
        above, below = np.log(theta - self.low), np.log(self.high - theta)
        if np.isinf(self.high):
            return theta if np.isinf(self.low) else above
        return -below if np.isinf(self.low) else above - below

    def theta(self, u: Array) -> tuple[Array, Array]:
        """θ, and log dθ/du at that θ as it was rounded."""
        if np.isinf(self.low) and np.isinf(self.high):
            return u, 0 * u
        if np.isinf(self.low) or np.isinf(self.high):
            theta = self.high - np.exp(-u) if np.isinf(self.low) else self.low + np.exp(u)
            return theta, np.log(np.minimum(theta - self.low, self.high - theta))
        width = self.high - self.low
        gap = width * special.expit(-np.abs(u))
        theta = np.where(u < 0, self.low + gap, self.high - gap)
        return theta, np.log((theta - self.low) / width * (self.high - theta))

    def limits(self) -> Array:
        """The least and greatest u that floating point can tell from the ends."""
        ends = np.clip([self.low, self.high], -1e150, 1e150)
        return self.u(ends + np.array([1, -1]) * np.maximum(2 * np.spacing(np.abs(ends)), 1e-150))


def integrate(joint: Joint) -> Quadrature:
    ((name, prior),) = joint.prior_laws.items()
    line = _Line(*prior.support())

    def log_density(u: Array) -> Array:
        theta, slope = line.theta(u)
        return joint.log_density({name: theta}) + slope

    # Look on a ladder that spreads geometrically from the prior's centre, and among the data.
    lower, middle, upper = np.clip(line.u(prior.ppf([0.25, 0.5, 0.75])), *line.limits())
    ladder = middle + (upper - lower or 1.0) * np.sinh(np.linspace(-70, 70, 351))
    x = np.unique(joint.x)
    among_data = line.u(np.append(x[:: x.size // 200 + 1], (x[0] + x[-1]) / 2))
    grid = np.unique(
        np.clip(np.append(ladder, among_data[np.isfinite(among_data)]), *line.limits())
    )
    joint.require_usable_model({name: line.theta(np.array([lower, middle, upper]))[0]})
    logs = log_density(grid)
    if not np.isfinite(logs.max()):
        joint.explain({name: line.theta(grid)[0]}, everywhere=True)
        raise not_converged("no value of the parameter was found that allows all of the data")

    grid, logs = _resolve_peaks(log_density, grid, logs)
    top = logs.max()
    live = np.maximum(logs[:-1], logs[1:]) > top - _DEPTH
    u, widths, values = _panels(lambda u: log_density(u) - top, grid[:-1][live], grid[1:][live])
    masses = widths * np.exp(values)
    total = masses.sum()
    if np.exp(max(logs[0], logs[-1]) - top) > 1e-7 * total:
        raise not_converged("the posterior has mass beyond the reach of floating point")
    keep = np.argsort(u)
    keep = keep[values[keep] > -_DEPTH]
    theta, slope = line.theta(u[keep])
    weights, density = masses[keep] / total, np.exp(values[keep] - slope) / total
    # Past the last node of an unbounded side, the density goes on as |θ|^(-index - 1).
    tails = []
    for end, inner, edge in (0, 3, line.low), (-1, -4, line.high):
        if np.isinf(edge) and weights[end] < 1e-20 and theta[end] * edge > 0 < theta[inner] * edge:
            index = np.log(density[inner] / density[end]) / np.log(theta[end] / theta[inner]) - 1
            tails.append((end, float(index)))
    posterior = WeightedPoints({name: theta}, weights, density, tuple(tails))
    return Quadrature(posterior, values[keep] - slope + top, float(np.log(total) + top))


def _resolve_peaks(log_density: Function, grid: Array, logs: Array) -> tuple[Array, Array]:
    """Halve the gaps beside every local peak, and wherever mass lies, until none is steep."""
    while grid.size < _MOST_PANELS:
        higher = np.maximum(logs[:-1], logs[1:])
        steep = np.abs(np.diff(logs)) > 8 + 1e-9 * np.abs(higher)
        padded = np.pad(logs, 1, constant_values=-np.inf)
        peak = (logs > padded[:-2]) & (logs >= padded[2:])
        # A narrow peak may hide on either side of the best point so far.
        peak &= np.append(steep, False) | np.append(False, steep)
        split = peak[:-1] | peak[1:] | steep & (higher > logs.max() - _DEPTH)
        split &= np.diff(grid) > 1e-14 * np.abs(grid[1:]) + 1e-100
        if not split.any():
            return grid, logs
        after = np.flatnonzero(split) + 1
        middles = (grid[after - 1] + grid[after]) / 2
        grid, logs = np.insert(grid, after, middles), np.insert(logs, after, log_density(middles))
    raise not_converged("the posterior has too many peaks")


def _panels(log_density: Function, left: Array, right: Array) -> tuple[Array, Array, Array]:
    """Gauss–Legendre nodes, weights and log densities, halving panels until they settle."""

    def rule(left: Array, right: Array) -> tuple[Array, Array]:
        half = (right - left)[:, None] / 2
        u = left[:, None] + half * (1 + _NODES)
        panels = np.array([u, half * _WEIGHTS, log_density(u.ravel()).reshape(u.shape)])
        return panels, np.sum(panels[1] * np.exp(panels[2]), axis=1)

    panels, masses = rule(left, right)
    total, done, count = masses.sum(), [], left.size
    while left.size:
        count += left.size
        if count > _MOST_PANELS or not 0 < total < np.inf:
            raise not_converged("the posterior is too rough, or too narrow for floating point")
        middle = (left + right) / 2
        left, right = np.append(left, middle), np.append(middle, right)
        halves, half_masses = rule(left, right)
        settled = np.abs(half_masses.reshape(2, -1).sum(axis=0) - masses) < _TOLERANCE * total
        done.append(panels[:, settled])
        again = np.tile(~settled, 2)
        left, right, panels, masses = (
            left[again],
            right[again],
            halves[:, again],
            half_masses[again],
        )
    u, widths, values = np.concatenate(done, axis=1).reshape(3, -1)
    return u, widths, values
