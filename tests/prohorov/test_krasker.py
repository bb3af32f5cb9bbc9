"""Krasker's examples through the general routine, against values found independently."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import cumrob as cr

EDGES = np.arange(-0.5, 200_000) * 2e-5
GRID = EDGES[:-1] + 1e-5


def cells(shape, scale=1.0, least=0.0):
    mass = np.diff(stats.gamma(shape, scale=scale / 25).cdf(np.maximum(EDGES, least)))
    return mass / mass.sum()


@pytest.mark.parametrize(
    ("epsilon", "euclidean", "weak"),
    [
        (0.1, 0.9174311927, 0.5555629187),
        (0.01, 0.9901970492, 0.5690282498),
        (0.001, 0.9990019970, 0.5692099543),
    ],
)
def test_the_two_point_example(epsilon, euclidean, weak):
    omega, prior = np.array([1, epsilon**2]), np.array([1 - epsilon, epsilon])

    def between_normals(u, v):
        return [[cr.prohorov_distance(stats.norm(0, s), stats.norm(0, t)) for t in v] for s in u]

    assert cr.prohorov_distance([1], omega, None, prior) == approx(epsilon, abs=1e-15)
    assert cr.prohorov_distance([1], omega, None, prior / omega) == approx(euclidean, abs=1e-10)
    assert cr.prohorov_distance([1], omega, None, prior / omega, metric=between_normals) == approx(
        weak, abs=1e-4
    )


@pytest.mark.parametrize(
    ("epsilon", "distance"),
    [(0.1, 0.7358900204), (0.01, 0.2021066156), (0.001, 0.0244871569), (1e-4, 0.0025016496)],
)
def test_rounded_data(epsilon, distance):
    omega = np.array([1, epsilon**2])
    posterior = np.array([1 - epsilon, epsilon]) * (2 * stats.norm.cdf(0.05 / omega) - 1)
    assert cr.prohorov_distance([1], omega, None, posterior) == approx(distance, abs=1e-10)


@pytest.mark.parametrize(
    ("epsilon", "distance"), [(0.1, 0.75240), (0.01, 0.79144), (0.001, 0.79491)]
)
def test_the_smoothed_example(epsilon, distance):
    w = epsilon / (epsilon + (1 - epsilon) * epsilon**2)
    mixture = (1 - w) * cells(24) + w * cells(24, epsilon**2)
    assert cr.prohorov_distance(GRID, GRID, cells(24), mixture) == approx(distance, abs=1e-4)


@pytest.mark.parametrize(
    ("eta", "inside", "outside"),
    [(0.1, 0.13958, 0.75554), (0.01, 0.01695, 0.79135), (0.001, 0.00233, 0.79490)],
)
def test_a_spike_inside_and_outside_the_safe_set(eta, inside, outside):
    for spike, distance in (0.5, inside), (eta**2, outside):
        omega = np.append(GRID[1:], spike)
        prior = np.append((1 - eta) * cells(25, least=0.5)[1:], eta)
        assert cr.prohorov_distance(GRID, omega, cells(24), prior / omega) == approx(
            distance, abs=1e-4
        )
