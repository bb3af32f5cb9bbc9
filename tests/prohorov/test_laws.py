"""Continuous laws, against closed forms and against the exact routine for points."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import cumrob as cr

Phi = stats.norm.cdf


class Ripple(stats.rv_continuous):
    """The density 1 + height·sin(2π·waves·x), on (0, 1)."""

    def _cdf(self, x, waves, height):
        return x + height * (1 - np.cos(2 * np.pi * waves * x)) / (2 * np.pi * waves)


class Holed(stats.rv_continuous):
    def _cdf(self, x):
        return np.where(x < 0.5, x, np.nan)

    def _ppf(self, q):
        return q


ripple = Ripple(a=0, b=1)


def comb(teeth):
    """Uniform on (1, 2), (3, 4) and so on."""
    return stats.rv_histogram((np.arange(2 * teeth) % 2, np.arange(2 * teeth + 1)))()


def centred_normals(r, s=1, t=2):
    a = (r * s**2 + s * t * np.sqrt(r**2 + 2 * (t**2 - s**2) * np.log(t / s))) / (t**2 - s**2)
    return 2 * Phi(a / s) - 2 * Phi((a + r) / t)


def shifted_normals(location, shift, scale):
    laws = stats.norm(location, scale), stats.norm(location + shift, scale)
    return *laws, lambda r: max(2 * Phi((shift - r) / (2 * scale)) - 1, 0)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize(
    ("u", "v", "unmatched"),
    [
        shifted_normals(0, 1, 1),
        shifted_normals(0, 0, 1),
        shifted_normals(0, 1e-3, 1),
        shifted_normals(0, 1e6, 1e9),
        shifted_normals(0, 1e300, 1e300),
        shifted_normals(0, 0.3, 1e-300),
        shifted_normals(-1e9, 0.5, 1),
        shifted_normals(0, 1e20, 1),
        (stats.norm(), stats.norm(0, 2), centred_normals),
        (stats.norm(), stats.norm(0, 1e4), lambda r: centred_normals(r, 1, 1e4)),
        (stats.uniform(), stats.uniform(0.5), lambda r: 0.5 - r),
        (stats.uniform(), stats.uniform(1.5), lambda r: 1.5 - r),
        (stats.expon(scale=1e15), stats.gamma(1, scale=1e15), lambda r: 0),
        # The cdfs are x^a and x^2a, whose largest difference is 1/4, and the tails likewise.
        (stats.powerlaw(0.1, scale=1e99), stats.powerlaw(0.2, scale=1e99), lambda r: 0.25),
        (stats.pareto(0.05, scale=1e9), stats.pareto(0.1, scale=1e9), lambda r: 0.25),
        (ripple(5, 1, scale=1e12), stats.uniform(0, 1e12), lambda r: 1 / np.pi),
        (ripple(1024, 0.01, scale=1e12), stats.uniform(0, 1e12), lambda r: 0.01 / np.pi),
        (comb(20), stats.uniform(0, 40), lambda r: 0.5 - r * 39 / 40),
        (stats.norm(), [0], lambda r: 2 * Phi(-r)),
        (stats.norm(1e9), [1e9], lambda r: 2 * Phi(-r)),
        ([0.7], stats.norm(), lambda r: Phi(0.7 - r) + Phi(-0.7 - r)),
        (stats.uniform(0, 0.5), [0], lambda r: 1 - 2 * r),
        (stats.powerlaw(0.01), [0], lambda r: 1 - r**0.01),
        (stats.uniform(0, 5000), np.arange(5000) + 0.5, lambda r: 1 - 2 * r),
        (stats.norm(), [-1.7e308, 0, 1.7e308], lambda r: 1 - min(1 / 3, 1 - 2 * Phi(-r))),
    ],
)
def test_closed_forms(u, v, unmatched, tolerance):
    exact = optimize.brentq(lambda r: unmatched(r) - r, 0, 1)
    assert cr.prohorov_distance(u, v, tolerance=tolerance) == approx(exact, abs=tolerance)
    assert cr.prohorov_distance(v, u, tolerance=tolerance) == approx(exact, abs=tolerance)


@pytest.mark.parametrize(
    ("u", "v", "distance"),
    [
        (stats.expon(scale=100), stats.expon(scale=110), 0.034927),
        (stats.norm(0, 150), stats.norm(30, 150), 0.079445),
        (stats.cauchy(), stats.norm(), 0.223557),
        (stats.lognorm(2), stats.lognorm(1), 0.191519),
        (stats.norm(1e9), stats.norm(1e9 + 0.5), 0.142045),
        (stats.norm(1.7e12), stats.norm(1.7e12 + 0.5), 0.142045),
        (ripple(300, 1, scale=1e12), stats.uniform(0, 1e12), 1 / np.pi),
        (ripple(10_000, 0.001, scale=1e12), stats.uniform(0, 1e12), 0.001 / np.pi),
    ],
)
def test_wide_heavy_and_distant_laws(u, v, distance):
    assert cr.prohorov_distance(u, v) == approx(distance, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_spiky_laws_against_their_rounding_to_a_fine_grid(seed):
    rng, step = np.random.default_rng(seed), 2e-5
    u, v = (
        stats.rv_histogram(
            (rng.random(bins) ** 6, np.sort(2 * rng.random(bins + 1))), density=False
        )()
        for bins in rng.integers(2, 200, 2)
    )
    grid, points = np.arange(0, 2 + step, step), 2 * rng.random(30)
    p, q = (np.diff(law.cdf(grid + step / 2), prepend=0) for law in (u, v))
    between, to_points = (
        cr.prohorov_distance(grid, grid, p, q),
        cr.prohorov_distance(grid, points, p),
    )
    assert cr.prohorov_distance(u, v) == approx(between, abs=1e-4 - step)
    assert cr.prohorov_distance(u, points) == approx(to_points, abs=1e-4 - step)


@pytest.mark.parametrize(
    ("u", "v", "message"),
    [
        (stats.norm(1e15), stats.norm(1e15 + 0.5), "Subtract a common location"),
        (stats.norm(1e20), [1e20], "Subtract a common location"),
        (stats.pareto(0.001), stats.pareto(0.002), "beyond the reach of floats"),
        (ripple(1e6, 1, scale=1e12), stats.uniform(0, 1e12), "limit of 2,000,000 knots"),
        (stats.norm([0, 1]), [0], "one distribution"),
        (Holed(a=0, b=1)(), [0.5], "cdf is NaN"),
    ],
)
def test_what_floats_cannot_resolve_is_refused(u, v, message):
    with pytest.raises(ValueError, match=message):
        cr.prohorov_distance(u, v)
