"""The one eigenproblem: which change of the inputs moves the posterior most.

It works with factors F of the paper's matrices, A = FᵀF. A leading axis runs over data sets.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from cumrob.inputs import DATA, Coordinate
from cumrob.validation import TINY, Array

LARGE = 100  # With more rows and more columns than this, Lanczos iteration beats a full solution.


class PosteriorFactor(NamedTuple):
    """A factor of A_PS, in two blocks of columns."""

    keywords: Array  # A column for each coordinate.
    data: Array  # Columns for the data, in units for which A_D is the identity.

    def times(self, keywords: Array, data: Array) -> Array:
        """The product with one change of the inputs."""
        return (self.keywords @ keywords[..., None] + self.data @ data[..., None])[..., 0]


class Factors(NamedTuple):
    """The quadratic approximations to all the distances."""

    coordinates: list[Coordinate]
    of_inputs: dict[str, Array]  # Each prior's A_PR, and A_M, with a column for each coordinate.
    posterior: PosteriorFactor
    rising: Array  # What is to rise, along the posterior factor's rows. It only fixes a sign.
    halves: tuple[PosteriorFactor, ...] = ()  # From random points, the part due to each half.


class Solution(NamedTuple):
    """The worst change, scaled so that νᵀA_Iν = 1."""

    k: Any
    keywords: Array  # The change along each coordinate.
    data: Array
    shares: dict[str, Any]  # By owner.
    doubt: float  # How far the bias of k may be from the amount that was removed.


def solve(factors: Factors, moving: Collection[str]) -> Solution:
    """The largest eigenvalue of A_I⁻¹A_PS, and its eigenvector, when the given owners may move.

    A QR decomposition gives coordinates in which A_I is the identity. The priors' columns come
    first, so the model's new columns move an index and let the priors follow at the least cost.
    """
    triangle = np.linalg.qr(np.concatenate(list(factors.of_inputs.values())), mode="r")
    chosen = [coordinate.owner in moving for coordinate in factors.coordinates]
    whiten = np.linalg.inv(triangle)[:, chosen]
    data_columns = slice(None if DATA in moving else 0)

    def whitened(factor: PosteriorFactor) -> PosteriorFactor:
        return PosteriorFactor(factor.keywords @ whiten, factor.data[..., data_columns])

    posterior = whitened(factors.posterior)
    keywords, data = _most_stretched(posterior)
    image = posterior.times(keywords, data)
    k, doubt = _square(image), 0.0
    if factors.halves:
        k, doubt = _without_bias(k, *map(whitened, factors.halves))

    sign = np.copysign(1, image @ factors.rising)[..., None]
    change = sign * keywords @ whiten.T
    shares = {owner: _square(change @ factor.T) for owner, factor in factors.of_inputs.items()}
    return Solution(k, change, sign * data, shares | {DATA: _square(data)}, doubt)


def _without_bias(k: float, first: PosteriorFactor, second: PosteriorFactor) -> tuple[float, float]:
    """The midpoint of an estimate that errs high and one that errs low, and half of their gap.

    A direction chosen on some points fits their noise, so it gives too large a k on those points.
    On other points it is not quite the worst direction, so it gives too small a k.
    """
    low = _square(second.times(*_most_stretched(first)))
    low += _square(first.times(*_most_stretched(second)))
    doubt = max(k - low, 0) / 2
    return k - doubt, doubt


def _most_stretched(factor: PosteriorFactor) -> tuple[Array, Array]:
    """The unit change that ``factor`` stretches most, in its two blocks."""
    rows, count = factor.keywords.shape[-2:]
    columns = count + factor.data.shape[-1]
    if columns == 0:
        return factor.keywords[..., 0, :], factor.data[..., 0, :]
    if min(rows, columns) > LARGE and factor.data.any():

        def gram_times(change: Array) -> Array:
            image = factor.times(change[:count], change[count:])
            return np.append(image @ factor.keywords, image @ factor.data)

        start = np.random.default_rng(0).normal(size=columns)
        gram = LinearOperator((columns, columns), gram_times, dtype=float)
        unit = eigsh(gram, k=1, v0=gram_times(start), ncv=4, tol=1e-8)[1][:, 0]
    else:
        matrix = np.concatenate(factor, axis=-1)
        if columns <= rows:
            unit = np.linalg.eigh(matrix.mT @ matrix)[1][..., -1]
        else:  # FFᵀ is the smaller matrix, and Fᵀ carries its eigenvector to that of FᵀF.
            unit = (matrix.mT @ np.linalg.eigh(matrix @ matrix.mT)[1][..., -1:])[..., 0]
            unit = unit / np.maximum(np.sqrt(_square(unit)), TINY)[..., None]
    return unit[..., :count], unit[..., count:]


def _square(vectors: Array) -> Any:
    return np.vecdot(vectors, vectors)
