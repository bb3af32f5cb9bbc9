import numpy as np
import pytest
from pytest import approx
from scipy import linalg

from cumrob.eigenproblem import Factors, PosteriorFactor, solve
from cumrob.inputs import DATA, MODEL, Coordinate

# The prior follows the model's index, so their matrices overlap.
COORDINATES = [Coordinate("theta", "loc"), Coordinate(MODEL, "index")]
INPUTS = {"theta": np.array([[2.0, 1], [0, 1]]), MODEL: np.array([[0.0, 3]])}
A_I = sum(factor.T @ factor for factor in INPUTS.values())


def factors(matrix, rising):
    return Factors(COORDINATES, INPUTS, PosteriorFactor(matrix[..., :2], matrix[..., 2:]), rising)


@pytest.mark.parametrize("shape", [(3, 5), (50, 6), (300, 150), (150, 300)])
def test_each_route_solves_the_dense_problem_and_changes_nothing(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    before = matrix.copy()
    values, vectors = linalg.eigh(matrix.T @ matrix, linalg.block_diag(A_I, np.eye(shape[1] - 2)))
    worst = vectors[:, -1]
    solution = solve(factors(matrix, matrix @ worst), ["theta", MODEL, DATA])
    assert solution.k == approx(values[-1], rel=1e-12)
    assert [*solution.keywords, *solution.data] == approx(worst, abs=1e-7)
    assert solution.shares[MODEL] == approx((3 * worst[1]) ** 2, abs=1e-7)
    assert np.array_equal(matrix, before)


def test_the_model_alone_lets_the_prior_follow_at_the_least_cost():
    matrix = np.random.default_rng(1).normal(size=(3, 5))
    change = np.array([-0.5, 1])  # This zeroes the prior factor's first row.
    k = np.sum((matrix[:, :2] @ change) ** 2) / (change @ A_I @ change)
    assert solve(factors(matrix, np.ones(3)), [MODEL]).k == approx(k)


def test_many_problems_agree_with_one_at_a_time():
    matrices = np.random.default_rng(2).normal(size=(20, 3, 3))
    many = solve(factors(matrices, np.ones(3)), ["theta", MODEL, DATA])
    for i, matrix in enumerate(matrices):
        one = solve(factors(matrix, np.ones(3)), ["theta", MODEL, DATA])
        assert (many.k[i], *many.keywords[i]) == approx((one.k, *one.keywords))
