from decimal import Decimal
from functools import partial

import naive
import numpy as np
import pytest
from cases import reference
from pytest import approx
from scipy import stats
from scipy.spatial.distance import cdist

import cumrob as cr


def on_line(u, v):
    return np.abs(np.subtract.outer(u, v))


def verify(proof, u, v, u_weights, v_weights):
    u, v, r, joint = np.array(u), np.array(v), proof.distance, proof.coupling
    p, q = (np.divide(w, np.sum(w)) for w in (u_weights, v_weights))
    np.testing.assert_allclose(joint.sum(axis=1), p, atol=1e-14)
    np.testing.assert_allclose(joint.sum(axis=0), q, atol=1e-14)
    assert joint.data.min() > 0
    assert joint.data[np.abs(u[joint.row] - v[joint.col]) > r].sum() <= r + 1e-13
    if r > 1e-13:
        fence = np.concatenate([[-np.inf], proof.witness, [np.inf]])
        after = np.searchsorted(fence, v)
        gaps = np.minimum(fence[after] - v, v - fence[after - 1])
        assert p[np.isin(u, proof.witness)].sum() >= q[gaps < r].sum() + r - 1e-13


def random_points(rng):
    """With ties, duplicates and zero weights, on a lattice that floats cannot hold exactly."""
    n = rng.integers(1, 7)
    weights = rng.integers(0, 4, n) * rng.choice([1, 0.37]) + np.eye(n)[0]
    return rng.integers(-4, 5, n) * rng.choice([0.1, 0.125, 0.03]), weights


@pytest.mark.parametrize("case", reference("prohorov"), ids=lambda case: case["name"])
def test_the_reference_cases(case):
    given = [case[key] for key in ("u_values", "v_values", "u_weights", "v_weights")]
    proof = cr.prohorov_certificate(*given)
    found = (
        cr.prohorov_distance(*given),
        cr.prohorov_distance(*given, metric=on_line),
        proof.distance,
    )
    assert found == approx([case["distance"]] * 3, abs=1e-12)
    verify(proof, *given)


@pytest.mark.parametrize("seed", range(5))
def test_brute_force_the_axioms_and_the_certificates(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        (u, p), (v, q), (w, s) = (random_points(rng) for _ in range(3))
        distance = cr.prohorov_distance(u, v, p, q)
        assert distance == approx(naive.prohorov(on_line(u, v), p, q), abs=1e-14)
        assert distance == approx(cr.prohorov_distance(v, u, q, p), abs=1e-14)
        assert (
            distance <= cr.prohorov_distance(u, w, p, s) + cr.prohorov_distance(w, v, s, q) + 1e-14
        )
        assert cr.prohorov_distance(u, u, p, p) == 0
        verify(cr.prohorov_certificate(u, v, p, q), u, v, p, q)


@pytest.mark.parametrize("seed", range(20))
def test_the_plane_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    u, v, p, q = (
        rng.random((6, 2)) * 0.6,
        rng.random((5, 2)) * 0.6,
        rng.random(6) ** 4,
        rng.random(5),
    )
    assert cr.prohorov_distance(u, v, p, q, metric=cdist) == approx(
        naive.prohorov(cdist(u, v), p, q), abs=1e-14
    )


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 0.4), (3000, 0), (1e-9, 1e-10)])
def test_certificates_of_large_samples(scale, shift):
    rng = np.random.default_rng(0)
    given = (
        rng.normal(0, scale, 30_000),
        rng.normal(shift, scale, 21_000),
        rng.random(30_000),
        np.ones(21_000),
    )
    verify(cr.prohorov_certificate(*given), *given)


def test_points_so_close_that_their_gaps_round_together():
    v = np.arange(1000) * 1e-20
    assert cr.prohorov_distance([0.5], v) == cr.prohorov_distance(v, [-0.5]) == 0.5
    assert cr.prohorov_distance([-1.7e308], [1.7e308]) == 1


@pytest.mark.parametrize(
    "big",
    [
        [2**60 + 1],
        2**60 + 1,
        [0.5, -(2**53) - 1],
        [0.5, np.int64(2**60 + 1)],
        [2**70 + 1],
        [Decimal(2**60 + 1)],
        np.array([2**63 - 1], np.int64),
        np.array([2**64 - 1], np.uint64),
    ],
)
@pytest.mark.parametrize(
    "entry",
    [cr.prohorov_distance, cr.prohorov_certificate, partial(cr.prohorov_distance, metric=on_line)],
)
def test_integers_that_a_float_would_change_are_refused(entry, big):
    with pytest.raises(ValueError, match=r"v_values has 1 oversized integer.*common offset"):
        entry([2**60], big)


def test_large_integers_that_a_float_holds_are_taken():
    assert cr.prohorov_distance([2**60, 2**53], np.array([2**60 + 256, 2**53])) == 0.5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"u_weights": [1]}, "u_weights has 1 weights"),
        ({"v_weights": [1, -1]}, "v_weights has 1 negative weight"),
        ({"v_weights": [0, 0]}, "v_weights is all zero"),
        ({"u_weights": [1, np.nan]}, "u_weights has 1 missing"),
        ({"v_values": []}, "v_values is empty"),
    ],
)
@pytest.mark.parametrize(
    "entry",
    [
        cr.prohorov_distance,
        cr.prohorov_certificate,
        lambda **given: cr.prohorov_distance(**given, metric=on_line),
    ],
)
def test_bad_points_and_weights_are_named(entry, given, message):
    with pytest.raises(ValueError, match=message):
        entry(**{"u_values": [0, 1], "v_values": [0, 2]} | given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"u_values": np.zeros(10**5), "v_values": np.zeros(10**5), "metric": on_line},
            "limit of 9,000,000",
        ),
        ({"u_values": stats.poisson(3)}, "values and weights"),
        ({"u_values": stats.norm(0, -1)}, "in range"),
        ({"u_values": stats.norm(), "u_weights": [1]}, "u_weights"),
        ({"u_values": np.eye(2)}, "shape"),
        ({"tolerance": 0}, "tolerance"),
        ({"metric": lambda u, v: np.ones(2)}, "shape"),
        ({"metric": lambda u, v: -on_line(u, v)}, "negative"),
    ],
)
def test_what_cannot_be_done_is_refused(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cr.prohorov_distance(**{"u_values": [0, 1], "v_values": [0, 2]} | given)
