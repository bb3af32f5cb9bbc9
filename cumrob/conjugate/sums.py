"""The few sums through which a conjugate posterior sees the data."""

from typing import Any, NamedTuple

import numpy as np

from cumrob.data import as_given
from cumrob.validation import Array, refuse, require_finite

BLOCK = 2**13  # Observations are summed this many at a time, so that large data are never copied.


class Sums(NamedTuple):
    """Sums of y = x/scale, with ``scale`` near the largest observation so that none overflows."""

    n: int
    power: float
    scale: Any
    powers: Any  # Σ yᵖ
    power_logs: Any  # Σ yᵖ log y
    slopes: Any  # Σ (yᵖ⁻¹)²
    squares: Any  # Σ (y - ȳ)²
    power_squares: Any  # The same for yᵖ.


@np.errstate(all="ignore")  # A zero has no logarithm, and its terms are put in as limits.
def take_sums(x: Array, power: float, axis: int | None = None) -> Sums:
    """Refuse missing or negative values, and sum the rest."""
    n, largest = len(x), x.max(axis=0)
    if not ((largest > 1e-300) & (largest < 1e300)).all():
        _explain(as_given(x, axis))
    scale = np.ldexp(1.0, np.frexp(largest)[1])  # A power of two divides exactly.
    totals, pivots = np.zeros((7, *x.shape[1:])), None
    for start in range(0, n, BLOCK):
        y = x[start : start + BLOCK] / scale
        logs, slopes = np.log(y), y ** (power - 1)
        powers = slopes * y
        if (least := y.min()) < 0:
            _explain(as_given(x, axis))
        if least == 0:
            logs[y == 0] = powers[y == 0] = 0
        # Squares are taken about the first observation, so that little cancels, and then centred.
        pivots = pivots or (y[0], powers[0])
        gaps, power_gaps = y - pivots[0], powers - pivots[1]
        pairs = (powers, logs), (slopes, slopes), (gaps, gaps), (power_gaps, power_gaps)
        sums = [each.sum(axis=0) for each in (powers, gaps, power_gaps)]
        totals += sums + [np.vecdot(a.T, b.T) for a, b in pairs]
    powers, gaps, power_gaps, power_logs, slopes, squares, power_squares = totals
    squares, power_squares = squares - gaps**2 / n, power_squares - power_gaps**2 / n
    return Sums(n, power, scale, powers, power_logs, slopes, squares, power_squares)


def fingerprint(x: Array) -> Array:
    """Sums with arbitrary weights, which change if any value is changed or moved."""
    weights = np.random.default_rng(0).random(min(len(x), BLOCK))
    blocks = np.split(x, range(BLOCK, len(x), BLOCK))
    return np.array([np.einsum("i,i...", weights[: len(block)], block) for block in blocks])


def _explain(x: Array) -> None:
    require_finite(x, "x")
    remedy = "These models are for positive data: correct them, or use cumrob.Model."
    refuse(x < 0, "x", "negative value", remedy)
    raise ValueError("x has a data set that is all zero, or whose scale is beyond 1e±300.")
