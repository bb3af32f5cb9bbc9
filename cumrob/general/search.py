"""Find the posterior of one parameter, wherever it lies."""

from functools import partial

import numpy as np
from scipy import special

from cumrob.data import ends
from cumrob.general.checks import NOTHING_FITS, explain, require_no_underflow
from cumrob.general.edges import OUTER, near
from cumrob.general.quadrature import LEVELS, Line, Quadrature, is_peak, not_converged
from cumrob.general.terms import Joint
from cumrob.validation import Array

POINTS_PER_PEAK = 30  # A grid too coarse to follow the density has a peak at every third point.
MOST_POINTS, MOST_VALUES = 2**17, 200_000_000  # Of the grid, and of the grid times the data.
SCORES = np.linspace(-6, 6, 49)  # The normal scores of the quantiles that span a prior.
STEEP = 8.0  # Nats between neighbours.


def integrate(joint: Joint) -> Quadrature:
    """Look across the prior, on a ladder that spreads out from it, and among the data."""
    (term,) = joint.priors
    name, prior = term.owner, term.law({})
    low, high = np.ravel(prior.support())
    line = Line(low, high, partial(_log_density, joint, name))

    quantiles = np.clip(prior.at_normal_score(SCORES), near(low, +1, OUTER), near(high, -1, OUTER))
    across, across_logs = survey(line, line.u(quantiles), joint.likelihood.size)
    lower, middle, upper = np.interp([-0.67, 0, 0.67], SCORES, line.u(quantiles))
    ladder = middle + (upper - lower or 1.0) * np.sinh(np.linspace(-70, 70, 281))
    x = np.unique(ends(joint.inputs.x))
    others = np.append(ladder, line.u(np.append(x[:: x.size // 200 + 1], (x[0] + x[-1]) / 2)))
    others = others[np.isfinite(others)]
    grid, order = np.unique(np.append(across, others), return_index=True)
    logs = np.append(across_logs, line.log_density(others))[order]
    if not np.isfinite(logs.max()):
        explain(joint, {name: line.places(grid).x}, everywhere=True)
        raise not_converged(NOTHING_FITS)

    grid, logs = _close_in(line, grid, logs)
    lost = np.unique(line.places(grid[logs == -np.inf]).x)
    peak = line.places(grid[[logs.argmax()]]).x
    require_no_underflow(joint, {name: lost}, {name: peak})
    return Quadrature.around(name, line, grid, logs)


def _log_density(joint: Joint, name: str, theta: Array) -> Array:
    joint.require_unchanged()
    return joint.log_density({name: theta})


def survey(line: Line, quantiles: Array, observations: int) -> tuple[Array, Array]:
    """A grid across the prior that is fine enough to follow the posterior's ups and downs."""
    size = 256
    while size <= MOST_POINTS and (size == 256 or size * observations <= MOST_VALUES):
        # Normal scores of twice the usual spread reach the prior's tails too.
        z = 2 * special.ndtri((np.arange(size) + 0.5) / size)
        grid = np.unique(np.interp(z, SCORES, quantiles))
        logs = line.log_density(grid)
        if np.sum(is_peak(logs)) * POINTS_PER_PEAK < size:
            return grid, logs
        size *= 2
    raise ValueError(
        "The posterior has too many peaks to search. Narrow the prior, or pass draws=."
    )


def _close_in(line: Line, grid: Array, logs: Array) -> tuple[Array, Array]:
    """Halve the gaps beside every local peak, and wherever mass lies, until none is steep."""
    while grid.size < 2 * MOST_POINTS:
        higher = np.maximum(logs[:-1], logs[1:])
        steep = np.abs(np.diff(logs)) > STEEP + 1e-9 * np.abs(higher)
        # A narrow peak may hide on either side of the best point so far.
        peak = is_peak(logs) & (np.append(steep, False) | np.append(False, steep))
        split = peak[:-1] | peak[1:] | steep & (higher > logs.max() - LEVELS[3])
        split &= np.diff(grid) > 1e-14 * np.abs(grid[1:]) + 1e-100  # While floats can.
        if not split.any():
            return grid, logs
        after = np.flatnonzero(split) + 1
        middles = (grid[after - 1] + grid[after]) / 2
        grid = np.insert(grid, after, middles)
        logs = np.insert(logs, after, line.log_density(middles))
    raise not_converged("the posterior has too many peaks")
