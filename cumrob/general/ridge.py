"""Coordinates that straighten a funnel.

Given its scale, a hierarchy or a regression has a nearly normal posterior. Laplace's approximation
finds that at any scale, even far in a tail where no particle has gone.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline, make_interp_spline

from cumrob.general.chart import Chart
from cumrob.general.laplace import Normal, laplace
from cumrob.general.terms import Joint
from cumrob.validation import Array

DEPTH, MOST_NODES = 20.0, 40  # A ridge is followed each way until its mass is this many nats down.
# Between two nodes, the change to aim at in the log of a spread, and the fall in that of the mass.
SPREAD_CHANGE, MASS_CHANGE = 0.4, 2.0
ROWS = 4096  # Points to move at a time, since each brings a matrix.


class Ridge:
    """Another chart's coordinates, reordered so that the ``held`` ones lead. The first is a scale.

    That becomes its normal score in the posterior. The unknowns that are not held are standardized
    by their mean and covariance given the scale, which are interpolated between the ``nodes``.
    """

    def __init__(self, chart: Chart | Ridge, held: list[int], nodes: dict[float, Normal]) -> None:
        self.chart, self.rest = chart, slice(len(held), None)
        self.joint: Joint = chart.joint
        t, normals = zip(*sorted(nodes.items()), strict=True)
        spreads = np.array([each.root.diagonal() for each in normals])
        self.ends = t[0], t[-1]
        self.order = np.r_[held, np.delete(np.arange(len(held) + spreads.shape[1]), held)]
        self.mean = CubicSpline(t, [each.mean for each in normals])
        self.log_spread = CubicSpline(t, np.log(spreads))
        self.shear = CubicSpline(t, [each.root for each in normals] / spreads[:, None])
        grid, scores = _normal_scores(np.array(t), np.array([each.log_mass for each in normals]))
        self.to_scale = make_interp_spline(scores, grid, k=1)
        self.to_score = make_interp_spline(grid, scores, k=1)

    def to_plain(self, y: Array) -> tuple[Array, Array]:
        """The same places in the priors' normal scores, and the log Jacobian of that map."""
        z = y.copy()
        z[:, 0] = self.to_scale(y[:, 0])
        t = z[:, 0].clip(*self.ends)
        log_spreads = self.log_spread(t)
        gaps = y[:, self.rest] * np.exp(log_spreads)
        for rows, shear in self._shears(t):
            z[rows, self.rest] = self.mean(t[rows]) + np.einsum("pij,pj->pi", shear, gaps[rows])
        z, log_jacobian = self.chart.to_plain(z[:, np.argsort(self.order)])
        return z, log_jacobian + np.log(self.to_scale(y[:, 0], nu=1)) + log_spreads.sum(axis=1)

    def from_plain(self, z: Array) -> Array:
        y = self.chart.from_plain(z)[:, self.order]
        t = y[:, 0].clip(*self.ends)
        gaps = y[:, self.rest] - self.mean(t)
        for rows, shear in self._shears(t):
            gaps[rows] = np.linalg.solve(shear, gaps[rows, :, None])[..., 0]
        y[:, 0], y[:, self.rest] = self.to_score(y[:, 0]), gaps / np.exp(self.log_spread(t))
        return y

    def log_density(self, y: Array) -> Array:
        z, log_jacobian = self.to_plain(y)
        return Chart(self.joint).log_density(z) + log_jacobian

    def _shears(self, t: Array) -> Iterator[tuple[slice, Array]]:
        for start in range(0, t.size, ROWS):
            rows = slice(start, start + ROWS)
            yield rows, self.shear(t[rows])


def _normal_scores(nodes: Array, log_density: Array) -> tuple[Array, Array]:
    """A fine grid, and its normal scores under a density that is known at the nodes."""
    grid = np.interp(np.linspace(0, nodes.size - 1, 400), range(nodes.size), nodes)
    masses = special.softmax(np.interp(grid, nodes, log_density)) * np.gradient(grid)
    masses /= masses.sum()
    below, above = np.cumsum(masses) - masses / 2, np.cumsum(masses[::-1])[::-1] - masses / 2
    scores = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above))
    return grid[4:-4], scores[4:-4]  # At the very ends the scores run away, so leave those out.


class Section:
    """A chart's density when some unknowns are held: a scale anywhere, and the rest at medians."""

    def __init__(self, chart: Chart | Ridge, particles: Array, held: list[int]) -> None:
        self.chart, self.held, self.middle = chart, held, np.median(particles, axis=0)
        self.rest = np.delete(np.arange(self.middle.size), held)
        self.start, self.stride = self.middle[held[0]], particles[:, held[0]].std() / 4
        guess = Normal.within(particles[:, self.rest])
        self.first = laplace(partial(self.log_density, self.start), guess)

    def log_density(self, scale: float, values: Array) -> Array:
        places = np.tile(self.middle, (len(values), 1))
        places[:, self.held[0]], places[:, self.rest] = scale, values
        return self.chart.log_density(places)

    def misfit(self) -> float:
        return self.first.misfit(partial(self.log_density, self.start))

    def ridge(self) -> list[Ridge]:
        """One ridge, or none. It goes both ways along the scale, and each node guesses the next."""
        if self.first.log_mass == -np.inf:
            return []
        nodes, top = {self.start: self.first}, self.first.log_mass
        for step in self.stride, -self.stride:
            scale, last, slope = self.start, self.first, np.zeros(self.rest.size)
            for _ in range(MOST_NODES):
                if last.log_mass < top - DEPTH:
                    break
                guess = Normal(last.mean + slope * step, last.root)
                new = laplace(partial(self.log_density, scale + step), guess)
                if new.log_mass == -np.inf:
                    break
                spread = np.abs(np.log(new.root.diagonal() / last.root.diagonal())).max()
                change = max(spread / SPREAD_CHANGE, (last.log_mass - new.log_mass) / MASS_CHANGE)
                if change < 4:  # Otherwise the step was too long, and is tried again.
                    scale, slope, last = scale + step, (new.mean - last.mean) / step, new
                    nodes[scale], top = new, max(top, new.log_mass)
                step /= np.clip(change, 1 / 2, 4)
        return [Ridge(self.chart, self.held, nodes)] if len(nodes) > 2 else []


def ridges(chart: Chart, particles: Array) -> Iterator[Ridge]:
    """In the order in which to try them. Each is followed only when its turn comes.

    First is that of the scalar that, when held, leaves the rest most nearly normal. Then comes
    that of two scalars, and last that of the next best alone.
    """
    scalars, unknowns = np.flatnonzero(chart.joint.sizes == 1).tolist(), chart.joint.unknowns

    @cache
    def ranked(*held: int) -> list[Section]:
        """With one more scalar held, which is put first."""
        sections = (Section(chart, particles, [j, *held]) for j in scalars if j not in held)
        return sorted(sections, key=Section.misfit)

    if len(scalars) >= 1 and unknowns > 1:
        yield from ranked()[0].ridge()
    if len(scalars) >= 2 and unknowns > 2:
        second = ranked(*ranked()[0].held)[0].held[0]
        for inner in ranked(second)[0].ridge():  # With the second held, the first is chosen afresh.
            yield from Section(inner, inner.from_plain(particles), [1, 0]).ridge()
    if len(scalars) >= 2:
        yield from ranked()[1].ridge()
