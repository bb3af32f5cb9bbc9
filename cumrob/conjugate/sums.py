"""The few sums through which a conjugate posterior sees the data."""

from typing import Any, NamedTuple

import numpy as np

from cumrob.data import as_given
from cumrob.validation import Array, refuse_negative, require_finite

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


class _Scatter:
    """Σ(v - v̄)², by blocks. It is summed about the first value, so that little cancels."""

    def __init__(self) -> None:
        self.n, self.gaps, self.squares = 0, 0.0, 0.0

    def add(self, values: Array) -> None:
        if not self.n:
            self.first = values[0]
        gaps = values - self.first
        self.n += len(values)
        self.gaps += gaps.sum(axis=0)
        self.squares += np.vecdot(gaps.T, gaps.T)

    def total(self) -> Any:
        return self.squares - self.gaps**2 / self.n


@np.errstate(all="ignore")  # A zero has no logarithm, and its terms are put in as limits.
def take_sums(x: Array, power: float, axis: int | None = None) -> Sums:
    """Refuse missing or negative values, and sum the rest."""
    least, largest = x.min(), x.max(axis=0)
    if not (least >= 0 and ((largest > 1e-300) & (largest < 1e300)).all()):
        require_finite(as_given(x, axis), "x")
        refuse_negative(as_given(x < 0, axis))
        raise ValueError("x has a data set that is all zero, or whose scale is beyond 1e±300.")
    scale = np.ldexp(1.0, np.frexp(largest)[1])  # A power of two divides exactly.
    has_zero = (least / scale == 0).any()
    powers = power_logs = slopes = 0.0
    of_y, of_powers = _Scatter(), _Scatter()
    for block in _blocks(x):
        y = block / scale
        log, slope = np.log(y), y ** (power - 1)
        raised = slope * y
        if has_zero:
            log[y == 0] = raised[y == 0] = 0
        powers += raised.sum(axis=0)
        power_logs += np.vecdot(raised.T, log.T)
        slopes += np.vecdot(slope.T, slope.T)
        of_y.add(y)
        of_powers.add(raised)
    return Sums(len(x), power, scale, powers, power_logs, slopes, of_y.total(), of_powers.total())


def fingerprint(x: Array) -> Array:
    """Sums with arbitrary weights, which change if any value is changed or moved."""
    weights = np.random.default_rng(0).random(min(len(x), BLOCK))
    return np.array([np.einsum("i,i...", weights[: len(block)], block) for block in _blocks(x)])


def _blocks(x: Array) -> list[Array]:
    return [x[start : start + BLOCK] for start in range(0, len(x), BLOCK)]
