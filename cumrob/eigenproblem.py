"""The one eigenproblem: which change of the inputs moves the posterior most.

It works with factors F of the paper's matrices, A = FᵀF. Trailing axes run over data sets.
"""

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
    whiten = np.linalg.inv(triangle)  # In the coordinates that it gives, A_I is the identity.

    def worst(posterior: Array) -> tuple[Any, ...]:
        posterior[:, :d] = np.einsum("ij...,jk->ik...", posterior[:, :d], whiten)
        unit = _top_singular_vector(posterior)
        image = np.einsum("ij...,j...->i...", posterior, unit)
        scale = np.copysign(np.sqrt(2), np.einsum("i,i...", factors.target, image))
        spent = rotation @ unit[:d]
        shares = _square(spent[:rows]), _square(spent[rows:]), _square(unit[d:])
        return _square(image), *shares, scale * (whiten @ unit[:d]), scale * unit[d:], scale * image

    if factors.posterior.ndim == 2:
        found = worst(factors.posterior)
    else:  # A few thousand data sets at a time stay in the cache.
        columns, sets = factors.posterior.shape[1:]
        found = *np.empty((4, sets)), *(np.empty((size, sets)) for size in (d, columns - d, 3))
        for these in (slice(start, start + 4096) for start in range(0, sets, 4096)):
            for whole, part in zip(found, worst(factors.posterior[..., these]), strict=True):
                whole[..., these] = part
    return Solution(found[0], Shares(*found[1:4]), *found[4:])


def _square(vectors: Array) -> Any:
    return np.einsum("i...,i...->...", vectors, vectors)


def _top_singular_vector(matrix: Array) -> Array:
    """The unit vector that ``matrix`` stretches most, found from the smaller Gram matrix."""
    rows, columns = matrix.shape[:2]
    if min(rows, columns) > 100:
        gram = LinearOperator((columns, columns), lambda v: matrix.T @ (matrix @ v), dtype=float)
        start = matrix[np.argmax(_square(matrix.T))]
        return eigsh(gram, k=1, v0=start, ncv=6, tol=1e-9)[1][:, 0]
    if matrix.ndim == 2 and columns <= rows:
        return _top_eigenvector(matrix.T @ matrix)
    top = _top_eigenvector if matrix.ndim == 2 else _top_eigenvectors
    left = top(np.einsum("ik...,jk...->ij...", matrix, matrix))
    right = np.einsum("ij...,i...->j...", matrix, left)
    return right / np.sqrt(_square(right))


def _top_eigenvector(gram: Array) -> Array:
    return np.linalg.eigh(gram.T)[1][..., -1].T


def _top_eigenvectors(grams: Array) -> Array:
    """For many 3 × 3 matrices at once, in closed form: ``eigh`` would take most of the time."""
    identity = np.eye(3)[..., None]
    b = grams / np.trace(grams) - identity / 3
    square = np.einsum("ijm,jkm->ikm", b, b)
    # Viète's largest root of the characteristic polynomial, z³ - 3p²z - det b.
    p = np.sqrt(np.trace(square) / 6) + 1e-30
    cosine = np.clip(np.einsum("ijm,ijm->m", square, b) / (6 * p * p * p), -1, 1)
    z = 2 * p * np.cos(np.arccos(cosine) / 3)
    # There the adjugate of zI - b is a multiple of vvᵀ, unless the top two roots are close.
    square += z * b + (z * z - 3 * p * p) * identity
    vectors = square[:, np.argmax(np.diagonal(square), axis=-1), np.arange(z.size)]
    close = z < 1.003 * p
    vectors[:, close] = _top_eigenvector(grams[..., close])
    return vectors
