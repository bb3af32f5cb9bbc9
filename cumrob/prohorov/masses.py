"""Turn weights into integer masses, so that no sum of them is rounded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cumrob.validation import Array, as_vector, refuse

Integers = NDArray[np.int64]

TOTAL = 2**61  # Sums and differences of such masses stay within 64 bits.


def as_weights(weights: Any, count: int, side: str) -> Array:
    if weights is None:
        return np.ones(count)
    name = f"{side}_weights"
    weights = as_vector(weights, name)
    if weights.size != count:
        raise ValueError(
            f"{name} has {weights.size} weights, but {side}_values has {count} points."
        )
    refuse(weights < 0, name, "negative weight", "Weights must be zero or more.")
    if not weights.any():
        raise ValueError(f"{name} is all zero. At least one weight must be positive.")
    return weights


def as_masses(u: Array, v: Array) -> tuple[Integers, Integers]:
    """Integer masses with one total. Counts are scaled exactly, and other weights to 1e-16."""
    if all(w.max() < 2**32 and (w == np.rint(w)).all() for w in (u, v)):
        u_counts, v_counts = u.astype(np.int64), v.astype(np.int64)
        if int(u_counts.sum()) * int(v_counts.sum()) <= TOTAL:
            return u_counts * v_counts.sum(), v_counts * u_counts.sum()

    def scaled(weights: Array) -> Integers:
        weights = weights / weights.max()
        masses = np.rint(weights / weights.sum() * TOTAL).astype(np.int64)
        masses[np.argmax(masses)] += TOTAL - masses.sum()
        return masses

    return scaled(u), scaled(v)
