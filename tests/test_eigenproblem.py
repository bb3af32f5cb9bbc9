import numpy as np
import pytest
from scipy import linalg

from cumrob.eigenproblem import Factors, solve

PRIOR, MODEL = np.array([[2.0, 1], [0, 1]]), np.array([[0.0, 3]])
INPUTS = PRIOR.T @ PRIOR + MODEL.T @ MODEL


@pytest.mark.parametrize("shape", [(3, 5), (50, 6), (300, 150), (150, 300)])
def test_each_route_solves_the_dense_problem(shape):
    factor = np.random.default_rng(0).normal(size=shape)
    values, vectors = linalg.eigh(
        factor.T @ factor, linalg.block_diag(INPUTS, np.eye(shape[1] - 2))
    )
    solution = solve(Factors(PRIOR, MODEL, factor.copy(), factor @ vectors[:, -1]))
    assert solution.k == pytest.approx(values[-1], rel=1e-12)
    assert [*solution.indices, *solution.data] == pytest.approx(
        np.sqrt(2) * vectors[:, -1], abs=1e-7
    )


@pytest.mark.parametrize("gap", [0.5, 1e-2, 1e-3, 1e-6, 0])
@pytest.mark.parametrize("third", [0, 0.4, 1])
def test_many_problems_whose_eigenvalues_crowd_together(gap, third):
    left, right = np.linalg.qr(np.random.default_rng(0).normal(size=(2, 200, 3, 3)))[0]
    factors = np.moveaxis(left * np.sqrt([1, 1 - gap, third * (1 - gap)]) @ right, 0, -1)
    solution = solve(Factors(np.eye(1), np.zeros((1, 1)), factors, np.ones(3)))
    np.testing.assert_allclose(solution.k, 1, rtol=1e-12)
    if gap:
        np.testing.assert_allclose(solution.shares.prior, right[:, 0, 0] ** 2, atol=1e-8)
