"""Turn weights into integer masses, and continuous laws into weighted points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from cumrob.validation import Array, as_vector, refuse

Integers = NDArray[np.int64]

MOST_CELLS = 10_000_000
_TOTAL = 2**61


def is_law(values: Any) -> bool:
    return callable(getattr(values, "cdf", None))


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
        if int(u_counts.sum()) * int(v_counts.sum()) <= _TOTAL:
            return u_counts * v_counts.sum(), v_counts * u_counts.sum()

    def scaled(weights: Array) -> Integers:
        weights = weights / weights.max()
        masses = np.rint(weights / weights.sum() * _TOTAL).astype(np.int64)
        masses[np.argmax(masses)] += _TOTAL - masses.sum()
        return masses

    return scaled(u), scaled(v)


def on_grid(law: Any, tolerance: float, name: str) -> tuple[Array, Array]:
    """Round a law to multiples of ``tolerance``, which moves it by at most half of that."""
    if not isinstance(getattr(law, "dist", None), stats.rv_continuous):
        raise TypeError(
            f"{name} must be points or a frozen continuous distribution, such as stats.norm(0, 1). "
            "Give a discrete law as values and weights."
        )
    ends = np.array([law.ppf(tolerance / 4), law.isf(tolerance / 4)])
    if ends.shape != (2,) or np.isnan(ends).any():
        raise ValueError(f"{name} must be one distribution, with its parameters in range.")
    if not ends[1] < ends[0] + MOST_CELLS * tolerance or np.abs(ends).max() > 1e12 * tolerance:
        raise ValueError(
            f"{name} spans {ends[0]:.3g} to {ends[1]:.3g}. At tolerance={tolerance:g} that passes "
            f"the limit of {MOST_CELLS:,} cells, within 1e12 of zero. Raise tolerance."
        )
    cells = np.arange(np.floor(ends[0] / tolerance), np.ceil(ends[1] / tolerance) + 1)
    with np.errstate(all="ignore"):
        below = np.maximum.accumulate(law.cdf((cells[:-1] + 0.5) * tolerance))
    return cells * tolerance, np.diff(np.clip(below, 0, 1), prepend=0, append=1)
