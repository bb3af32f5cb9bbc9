"""The one eigenproblem: which change of the inputs moves the posterior most.

It works with factors F of the paper's matrices, A = FᵀF. Trailing axes run over data sets.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from cumrob.validation import Array


class Shares(NamedTuple):
    """The parts of the input distance that the worst change spends on each input. They sum to 1.

    A share says where the posterior is sensitive. It does not say that an input is wrong: for
    that, use :func:`check_conflict`.
    """

    prior: Any
    model: Any
    data: Any


class Factors(NamedTuple):
    """The quadratic approximations to the distances, in some coordinates for the inputs."""

    prior: Array  # Of A_PR. It has a column for each hyperparameter and index that moves.
    model: Array  # Of A_M, with the same columns.
    posterior: Array  # Of A_PS: those columns, then the data's, scaled so that A_D = I.
    target: Array  # Along the posterior factor's rows, the quantity whose mean is to rise.


class Solution(NamedTuple):
    """The worst change, scaled so that the quadratic input distance is 1."""

    k: Any
    shares: Shares
    indices: Array  # The changes to the hyperparameters and indices.
    data: Array
    image: Array  # The posterior factor times the change.


def solve(factors: Factors) -> Solution:
    """Find the largest eigenvalue of A_I⁻¹A_PS. This overwrites ``factors.posterior``."""
    rows, d = factors.prior.shape
    rotation, triangle = np.linalg.qr(np.concatenate([factors.prior, factors.model]))
    # In the coordinates that `whiten` gives, A_I is the identity.
    whiten, posterior = np.linalg.inv(triangle), factors.posterior
    posterior[:, :d] = np.einsum("ij...,jk->ik...", posterior[:, :d], whiten)

    unit = _top_singular_vector(posterior)
    image = np.einsum("ij...,j...->i...", posterior, unit)
    scale = np.copysign(np.sqrt(2), np.einsum("i,i...", factors.target, image))
    spent = np.einsum("ij,j...->i...", rotation, unit[:d]) ** 2
    shares = Shares(spent[:rows].sum(axis=0), spent[rows:].sum(axis=0), _square(unit[d:]))
    indices = np.einsum("ij,j...->i...", whiten, unit[:d])
    return Solution(_square(image), shares, scale * indices, scale * unit[d:], scale * image)


def _square(vectors: Array) -> Any:
    return np.einsum("i...,i...->...", vectors, vectors)


def _top_singular_vector(matrix: Array) -> Array:
    """The unit vector that ``matrix`` stretches most, found from the smaller Gram matrix."""
    rows, columns = matrix.shape[:2]
    if matrix.ndim == 3:
        pieces = np.array_split(
            matrix, matrix.shape[2] // 4096 + 1, axis=2
        )  # To stay in the cache.
        return np.hstack([_from_rows(piece, _top_eigenvectors) for piece in pieces])
    if min(rows, columns) > 100:
        gram = LinearOperator((columns, columns), lambda v: matrix.T @ (matrix @ v), dtype=float)
        start = matrix[np.argmax(_square(matrix.T))]
        return eigsh(gram, k=1, v0=start, ncv=6, tol=1e-9)[1][:, 0]
    if columns <= rows:
        return _top_eigenvector(matrix.T @ matrix)
    return _from_rows(matrix, _top_eigenvector)


def _from_rows(matrix: Array, top: Callable[[Array], Array]) -> Array:
    left = top(np.einsum("ik...,jk...->ij...", matrix, matrix))
    right = np.einsum("ij...,i...->j...", matrix, left)
    return right / np.sqrt(_square(right))


def _top_eigenvector(gram: Array) -> Array:
    return np.linalg.eigh(gram.T)[1][..., -1].T


def _top_eigenvectors(grams: Array) -> Array:
    """For many small matrices, squaring them all is ten times as fast as ``eigh`` on each."""
    power = grams / np.trace(grams)
    for _ in range(7):
        power = np.einsum("ijm,jkm->ikm", power, power)
    power /= np.trace(power)
    # A power of rank one is vvᵀ, and its largest row is a multiple of v.
    row = np.argmax(np.diagonal(power), axis=-1)
    vectors = np.take_along_axis(power, row[None, None], axis=0)[0]
    unsettled = np.einsum("ijm,ijm->m", power, power) < 1 - 1e-13
    vectors[:, unsettled] = _top_eigenvector(grams[..., unsettled])
    return vectors
