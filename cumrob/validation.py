"""Turn what users pass into float arrays, or say what is wrong with it."""

import datetime
import math
import numbers
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[np.float64]
TINY = np.finfo(float).tiny  # It stands in for a zero that would be a divisor, or have a logarithm.

_DATES = "dates. Convert them to the intervals between them, as numbers in one unit."
_DURATIONS = "durations. Convert them to numbers: divide by np.timedelta64(1, 'h') for hours."
_COMPLEX = "complex numbers, which are not supported. Convert them to real numbers."


class NoRateError(ValueError):
    """Something has no rate of change to report: it has no variance, or nothing moves it."""


def refuse(bad: NDArray[np.bool_], name: str, what: str, remedy: str) -> None:
    """Raise if anything is ``bad``, giving the count, the first position and the remedy."""
    if count := np.count_nonzero(bad):
        first = tuple(int(i) for i in np.unravel_index(np.argmax(bad), bad.shape))
        position = first[0] if bad.size == max(bad.shape) and not any(first[1:]) else first
        found = f"1 {what}, at" if count == 1 else f"{count} {what}s, the first at"
        raise ValueError(f"{name} has {found} position {position}. {remedy}")


def refuse_negative(bad: NDArray[np.bool_]) -> None:
    """For the data of a conjugate family."""
    remedy = "These models are for positive data: correct them, or use cumrob.Model."
    refuse(bad, "x", "negative value", remedy)


def _as_float(item: Any, name: str, position: int) -> float:
    """One entry of an array of objects or of text, with NaN for a missing one."""
    if item is None or item is np.ma.masked or str(item).strip() in ("", "<NA>"):
        return math.nan
    if isinstance(item, datetime.date | datetime.time | np.datetime64):
        raise TypeError(f"{name} holds {_DATES}")
    if isinstance(item, datetime.timedelta | np.timedelta64):
        raise TypeError(f"{name} holds {_DURATIONS}")
    if isinstance(item, complex):
        raise TypeError(f"{name} holds {_COMPLEX}")
    try:
        return float(item)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(
            f"{name} has {item!r} at position {position}, which is not a number. "
            "Convert it to one, or drop it."
        ) from None


def as_real(values: Any, name: str) -> Array:
    """A float array, not empty, with NaN for missing entries. It may share memory with the input.

    Nothing here passes over a float array, so callers can find NaN in sums that they need anyway.
    """
    if isinstance(values, stats.CensoredData):
        raise TypeError(
            f"{name} is SciPy's CensoredData, which forgets the order of the observations. For "
            "cumulative_robustness, use Censored(lower, upper) or Censored.right(values, censored)."
        )
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of unequal length. Pass them one at a time.") from None
    kind = array.dtype.kind
    if array.ndim == 0 and kind in "OUS":
        raise TypeError(
            f"{name} must be a list or an array of numbers, not {type(values).__name__}."
        )
    if problem := {"M": _DATES, "m": _DURATIONS, "c": _COMPLEX}.get(kind):
        raise TypeError(f"{name} holds {problem}")
    if kind == "V":
        raise TypeError(f"{name} has the fields {array.dtype.names}. Pass one of them.")
    if array.size == 0:
        raise ValueError(f"{name} is empty.")
    if kind not in "fiub":
        items = [_as_float(item, name, i) for i, item in enumerate(array.ravel().tolist())]
        array = np.reshape(items, array.shape)
    array = array.astype(float, copy=False)
    if np.ma.is_masked(values) and isinstance(values, np.ma.MaskedArray):
        array = np.where(values.mask, np.nan, array)
    return np.atleast_1d(array)


def require_finite(array: Array, name: str) -> None:
    """Refuse missing and infinite values."""
    if not np.isfinite(array).all():
        refuse(np.isnan(array), name, "missing value", "Drop or fill them first.")
        refuse(np.isinf(array), name, "infinite value", "Drop or correct them first.")


def as_column(values: Any, name: str) -> Array:
    """A one-dimensional array. One column of a table counts as one."""
    array = as_real(values, name)
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} has shape {array.shape}, but must be one list of numbers.")
    return array.reshape(-1)


def as_vector(values: Any, name: str) -> Array:
    """The same, with every value finite."""
    array = as_column(values, name)
    require_finite(array, name)
    return array


def as_number(value: Any, name: str) -> float:
    """One finite real number."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise TypeError(f"{name} must be one real number, not {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}.")
    return float(value)


def as_positive(value: Any, name: str, limits: tuple[float, float] = (0, math.inf)) -> float:
    """One finite positive number, within ``limits``."""
    number = as_number(value, name)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {number:g}.")
    if not limits[0] <= number <= limits[1]:
        raise ValueError(
            f"{name} is {number:g}, outside the limits {limits[0]:g} to {limits[1]:g}."
        )
    return number


def as_probabilities(values: Any) -> Array:
    """Numbers from 0 to 1, in the shape that they were given."""
    array = np.asarray(values, float)
    if not ((array >= 0) & (array <= 1)).all():
        raise ValueError(f"probabilities must lie between 0 and 1, such as 0.95, not {values}.")
    return array


def require_same(now: Array, before: Array, function: str) -> None:
    """A reader's function sees its variables as they are now, and they may have been reassigned."""
    if not np.allclose(now, before, rtol=1e-12, atol=0):
        raise ValueError(
            f"A variable that {function} uses has changed since this result was computed. "
            "Compute it again."
        )


def require_name(name: Any, names: Collection[str]) -> None:
    """Of a parameter, or of one element of a vector."""
    if name not in names:
        raise ValueError(f"The parameter must be one of {list(names)[:20]}, not {name!r}.")
