"""Integrate the posterior of one parameter, on panels that are halved until it is smooth."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.polynomial import chebyshev
from scipy import optimize, special

from cumrob.general.edges import Places
from cumrob.general.points import Function, WeightedPoints
from cumrob.validation import Array, NoRateError, as_probabilities, require_name

# Panels end where the density is this many nats below its peak. Beyond the last it underflows.
LEVELS = [3, 12, 28, 60, 120, 240, 480, 700]
TOLERANCE = 1e-9  # For each panel, as a part of the whole integral.
LEAST_PART = 1e-26  # A node with less of every integral than this is dropped.
MOST_PANELS, MOST_HALVINGS = 8000, 80

# Clenshaw and Curtis's rule. Its nodes include a panel's ends, so no jump or kink can hide there.
_NODES = chebyshev.chebpts2(17)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, 16)).T
_WEIGHTS = _TO_COEFFICIENTS @ chebyshev.chebval(1, chebyshev.chebint(np.eye(17), lbnd=-1))


def not_converged(reason: str) -> ValueError:
    return ValueError(f"Quadrature did not converge: {reason}. Reparametrize, or pass draws=.")


class Line:
    """A density from ``low`` to ``high``, carried onto the whole line by a logarithm or a logit."""

    def __init__(self, low: float, high: float, log_density: Callable[[Array], Array]) -> None:
        self.low, self.high, self.of_theta = low, high, log_density

    def u(self, theta: Array) -> Array:
        above, below = np.log(theta - self.low), np.log(self.high - theta)
        if np.isinf(self.high):
            return theta if np.isinf(self.low) else above
        return -below if np.isinf(self.low) else above - below

    def places(self, u: Array) -> Places:
        """The inverse of ``u``."""
        if np.isinf(self.high):
            theta = u if np.isinf(self.low) else self.low + np.exp(u)
        elif np.isinf(self.low):
            theta = self.high - np.exp(-u)
        else:
            gap = (self.high - self.low) * special.expit(-np.abs(u))
            theta = np.where(u < 0, self.low + gap, self.high - gap)
        places = Places(theta)
        places.guard(self.low, +1, self.u, u)
        places.guard(self.high, -1, self.u, u)
        return places

    def log_density(self, u: Array) -> Array:
        """Of u. Its slope du/dθ has a term 1/|θ - edge| for each finite edge."""

        def at(theta: Array) -> Array:
            slope = 1 / (theta - self.low) + 1 / (self.high - theta)
            return self.of_theta(theta) - np.log(np.where(slope > 0, slope, 1))

        logs = self.places(u).evaluate(at)
        return np.where(np.isnan(logs), -np.inf, logs)


class Quadrature(WeightedPoints):
    """Nodes that integrate a density, and its products with some functions and their squares."""

    @np.errstate(all="ignore")
    def __init__(
        self, name: str, line: Line, ends: Array, top: float, function: Function | None = None
    ) -> None:
        self.name, self.line, self.top = name, line, top
        self.ends, table = _settle(lambda u: self._integrands(u, function), ends)
        self.heights = table[0]
        masses = table * np.diff(self.ends)[:, None] / 2 * _WEIGHTS
        total = masses[0].sum()
        self.log_evidence = top + math.log(total)
        keep = np.any(masses >= LEAST_PART * masses.sum(axis=(1, 2), keepdims=True), axis=0)
        keep &= masses[0] > 0
        self.places, self.levels = line.places(_nodes(self.ends)[keep]), np.log(table[0][keep])
        super().__init__({name: self.places.x}, masses[0][keep] / total)

    @classmethod
    @np.errstate(all="ignore")
    def around(cls, name: str, line: Line, grid: Array, logs: Array | None = None) -> Self:
        """Start from a grid that shows every peak, with panels between the peaks and the levels."""
        logs = line.log_density(grid) if logs is None else logs
        if max(logs[0], logs[-1]) > logs.max() - LEVELS[3]:
            raise not_converged("the posterior has mass beyond the reach of floating point")
        band = np.pad(np.digitize(logs.max() - logs, LEVELS), 1, constant_values=len(LEVELS))
        first_below = band[1:-1] > np.minimum(band[:-2], band[2:])
        live = band[1:-1] < len(LEVELS)
        chosen = first_below | (live & is_peak(logs))
        chosen[[0, -1]] |= live[[0, -1]]
        # The ends are put off the grid, where a node on a kink would have an undefined score.
        ends = grid - np.diff(grid, prepend=grid[0]) / (30 * np.pi)
        return cls(name, line, ends[chosen], logs.max())

    def _integrands(self, u: Array, function: Function | None) -> Array:
        density = np.exp(self.line.log_density(u) - self.top)
        if function is None:
            return density[None]
        values = np.atleast_2d(function({self.name: self.line.places(u).x}))
        values = np.where(np.isnan(values) | (density == 0), 0, values)
        return np.vstack([density, density * np.abs(values), density * values * values])

    def resolve(self, function: Function) -> Self:
        # A function may be true on a short stretch only, so look for its jumps on a fine grid.
        scan = np.interp(
            np.linspace(0, self.ends.size - 1, 2**14), range(self.ends.size), self.ends
        )
        with np.errstate(all="ignore"):
            values = np.atleast_2d(function({self.name: self.line.places(scan).x}))[0]
            changes = np.abs(np.diff(values))
            jumps = 1 + np.flatnonzero(changes[1:-1] > 100 * (changes[:-2] + changes[2:]))[:100]
        ends = np.unique([*self.ends, *scan[jumps], *scan[jumps + 1]])
        return type(self)(self.name, self.line, ends, self.top, function)

    def evaluate(self, function: Function) -> Array:
        return self.places.evaluate(lambda theta: function({self.name: theta}))

    @np.errstate(all="ignore")
    def moments(self, function: Function) -> tuple[Any, Any]:
        """Each is infinite if it rests on the last nodes, or on the choice of stand-ins."""
        values, inner = function(self.points), function({self.name: self.places.inner})
        mean = float(self.weights @ values)
        exists = []
        for centre, order in (0, 1), (mean, 2):
            terms, others = (self.weights * np.abs(v - centre) ** order for v in (values, inner))
            steady = np.abs(terms - others).sum() <= 1e-3 * terms.sum() < math.inf
            exists.append(steady and not self.rests_on_tail(terms))
        sd = math.sqrt(terms.sum()) if all(exists) else math.inf
        return mean if exists[0] else math.inf, sd

    def rests_on_tail(self, terms: Array) -> bool:
        """Whether the last six decades of the density, far below its peak, add much to a sum."""
        last = self.levels < min(self.levels.min() + 14, -40)
        return bool(terms[last].sum() > 1e-5 * terms.sum())

    @property
    def density(self) -> Array:  # type: ignore[override]
        return self.pdf(self.name, self.places.x)

    @np.errstate(all="ignore")
    def pdf(self, name: str, grid: Array) -> Array:
        require_name(name, self.points)
        logs = self.line.of_theta(np.ravel(grid).astype(float))
        return np.exp(logs - self.log_evidence).reshape(np.shape(grid))

    @np.errstate(all="ignore")
    def quantile(self, name: str, probabilities: Any) -> Any:
        """By integrating the polynomial that the rule fits on each panel."""
        require_name(name, self.points)
        half = np.diff(self.ends) / 2
        masses = half * (self.heights @ _WEIGHTS)
        before = np.cumsum(masses) - masses

        def u_at(mass: float) -> float:
            i = max(int(np.searchsorted(before, mass)) - 1, 0)
            within = chebyshev.Chebyshev(self.heights[i] @ _TO_COEFFICIENTS).integ(lbnd=-1)
            wanted = np.clip((mass - before[i]) / half[i], within(-1), within(1))
            return self.ends[i] + half[i] * (
                1 + optimize.brentq(lambda t: within(t) - wanted, -1, 1)
            )

        u = np.vectorize(u_at, [float])(as_probabilities(probabilities) * masses.sum())
        return self.line.places(u).x[()]


def is_peak(logs: Array) -> Any:
    """Which values stand above both neighbours by more than rounding."""
    padded = np.pad(logs, 1, constant_values=-np.inf)
    return (logs - 1e-9 * (1 + np.abs(logs)) > padded[:-2]) & (logs >= padded[2:])


def _nodes(ends: Array, panels: Any = slice(None)) -> Array:
    return ends[:-1][panels, None] + np.diff(ends)[panels, None] * (1 + _NODES) / 2


def _settle(integrands: Callable[[Array], Array], ends: Array) -> tuple[Array, Array]:
    """Halve each panel on which a polynomial fits badly, as its last coefficients show.

    Return the panels' ends, and the integrands shaped (integrand, panel, node).
    """

    def on(nodes: Array) -> Array:
        return integrands(nodes.ravel()).reshape(-1, *nodes.shape)

    table = on(_nodes(ends))
    for _ in range(MOST_HALVINGS):
        half = np.diff(ends) / 2
        errors = half * np.abs(table @ _TO_COEFFICIENTS[:, -3:]).max(axis=-1)
        totals = (table @ _WEIGHTS) @ half
        rough = np.any(errors > TOLERANCE * totals[:, None], axis=0)
        if not 0 < totals[0] < np.inf or ends.size > MOST_PANELS:
            break
        if not rough.any():
            return ends, table
        ends = np.insert(ends, np.flatnonzero(rough) + 1, (ends[:-1] + half)[rough])
        table, halves = np.repeat(table, 1 + rough, axis=1), np.repeat(rough, 1 + rough)
        table[:, halves] = on(_nodes(ends, halves))
    if len(table) > 1:
        raise NoRateError("The quantity is too rough to integrate, or its variance is infinite.")
    raise not_converged("the posterior is too rough, or too narrow for floating point")
