"""The few sums through which a conjugate posterior sees the data, taken a block at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from cumrob.conjugate.models import ScaleModel
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.validation import Array, as_given, refuse, require_finite

BLOCK = 2**15  # Values. A block and its temporaries stay in the cache.


class Sums(NamedTuple):
    """Sums of y = x/unit, where ``unit`` is near the largest observation so that none overflows."""

    unit: Any
    powers: Any  # Σ y^p
    power_logs: Any  # Σ y^p log y
    slopes: Any  # Σ y^(2p - 2)
    squares: Any  # Σ (y - ȳ)²


def take_sums(x: Array, power: float, axis: int) -> Sums:
    """Refuse data that are not positive or zero, and sum the rest."""
    top = x.max(axis=0)
    if not ((top > 1e-300) & (top < 1e300)).all():
        _explain(as_given(x, axis))
    unit = np.ldexp(1.0, np.frexp(top)[1])  # A power of two divides exactly.
    n, totals = len(x), np.zeros((5, *x.shape[1:]))
    width = max(BLOCK // n, 1 if x.flags.f_contiguous else 256)
    sets: Any = [slice(j, j + width) for j in range(0, top.size, width)] if x.ndim == 2 else [...]
    height = BLOCK // min(width, top.size)
    with np.errstate(all="ignore"):
        for these in sets:
            # Squares are taken about one observation, so that little cancels, and then centred.
            inverse, pivot = 1 / unit[these], x[n // 2, these] / unit[these]
            for i in range(0, n, height):
                block = x[i : i + height, these]
                sums = _block_sums(block * inverse, power, pivot)
                if not math.isfinite(sums[1].sum()):  # Only a zero or a negative value does this.
                    if block.min() < 0:
                        _explain(as_given(x, axis))
                    sums = _block_sums(block * inverse, power, pivot, has_zero=True)
                totals[:, these] += sums
    powers, power_logs, slopes, gaps, squares = totals
    return Sums(unit, powers, power_logs, slopes, squares - gaps**2 / n)


def _block_sums(y: Array, power: float, pivot: Any, has_zero: bool = False) -> tuple[Any, ...]:
    logs = np.log(y)
    slopes = logs * (power - 1)
    np.exp(slopes, out=slopes)
    if has_zero:  # Put in the limits as y falls to zero.
        logs[y == 0], slopes[y == 0] = 0, min(np.float64(0) ** (power - 1), 1e300)
    slope_squares = _dot(slopes, slopes)
    powers = np.multiply(slopes, y, out=slopes)
    y -= pivot
    return _sum(powers), _dot(powers, logs), slope_squares, _sum(y), _dot(y, y)


def _sum(a: Array) -> Any:
    return np.einsum("i...->...", a)


def _dot(a: Array, b: Array) -> Any:
    # BLAS is fastest, but only in pieces too short for its threads, which stall on a busy machine.
    if a.shape == (BLOCK,):
        return np.vecdot(a.reshape(-1, 8192), b.reshape(-1, 8192)).sum()
    return np.einsum("i...,i...->...", a, b)


def _explain(x: Array) -> None:
    require_finite(x, "x")
    remedy = "These models are for positive data: correct them, or use cumrob.Model."
    refuse(x < 0, "x", "negative value", remedy)
    raise ValueError("x has a data set that is all zero, or whose scale is beyond 1e±300.")


def log_statistic(sums: Sums, model: ScaleModel) -> Any:
    """log T, where T = Σ (c xᵢ)^p is what the data add to α₂."""
    return model.law.power * (np.log(sums.unit) - model.law.log_scale) + np.log(sums.powers)


def require_conjugate(prior: Any, model: Any) -> None:
    """Refuse anything but a conjugate family and a prior made for it."""
    if not isinstance(model, ScaleModel):
        raise TypeError(
            "model must be Gamma(...), PowerGamma(...), Weibull(...) or GeneralizedGamma(...), "
            f"not {model!r}. The order of the arguments is prior, model, x. "
            "Other models need cumrob.Model, which only cumulative_robustness takes."
        )
    if not isinstance(prior, ConjugatePrior):
        raise TypeError(f"prior must come from model.prior(...), not be {type(prior).__name__}.")
    if prior.power != model.law.power:
        raise ValueError(
            f"prior has the power {prior.power:g}, but the model has {model.law.power:g}. "
            "Make the prior with model.prior(...)."
        )
    if np.ndim(prior.log_centre):
        raise ValueError("prior holds the posteriors of many data sets, but must be one law.")
