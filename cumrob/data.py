"""The observations: exact or censored, and one data set or many."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cumrob.validation import Array, as_column, as_real, as_vector, refuse


class Censored:
    """Observations that are known only to lie in intervals, ends included. They keep their order.

    Parameters
    ----------
    lower, upper
        The ends of each interval. Equal ends are an exact value, and an infinite end is open.

    Examples
    --------
    >>> import cumrob as cr
    >>> cr.Censored(lower=[12, 30, 0], upper=[12, float("inf"), 5])
    <3 observations, of which 2 are censored>
    >>> cr.Censored.right([450, 460, 1150], censored=[False, True, False]).upper.tolist()
    [450.0, inf, 1150.0]
    """

    def __init__(self, lower: Any, upper: Any) -> None:
        lower, upper = as_column(lower, "lower"), as_column(upper, "upper")
        if lower.size != upper.size and 1 not in (lower.size, upper.size):
            raise ValueError(f"lower has {lower.size} values, but upper has {upper.size}.")
        self.lower, self.upper = np.array(np.broadcast_arrays(lower, upper))
        remedy = "An open end is -np.inf below, or np.inf above."
        for name, ends, wrong in ("lower", lower, np.inf), ("upper", upper, -np.inf):
            refuse(np.isnan(ends), name, "missing value", remedy)
            refuse(ends == wrong, name, "infinite value", remedy)
        remedy = "A lower end cannot be above its upper end."
        refuse(self.lower > self.upper, "Censored", "reversed interval", remedy)

    @classmethod
    def right(cls, values: Any, censored: Any) -> Self:
        """Lifetimes, with ``censored`` true or 1 where the unit was still running."""
        values, flags = as_vector(values, "values"), as_vector(censored, "censored")
        if flags.size != values.size:
            raise ValueError(f"censored has {flags.size} flags, for {values.size} values.")
        remedy = "Use 1 or true where the unit was still running, and 0 or false where it failed."
        refuse((flags != 0) & (flags != 1), "censored", "unknown flag", remedy)
        return cls(values, np.where(flags, np.inf, values))

    @property
    def exact(self) -> NDArray[np.bool_]:
        """Which of the observations are not censored."""
        return self.lower == self.upper

    def __len__(self) -> int:
        return self.lower.size

    def __repr__(self) -> str:
        return f"<{len(self)} observations, of which {np.sum(~self.exact)} are censored>"


def ends(x: Array | Censored) -> tuple[Array, Array]:
    """The least and the greatest that each observation can be."""
    return (x.lower, x.upper) if isinstance(x, Censored) else (x, x)


def as_observations(x: Any, axis: int | None) -> Array:
    """Exact data, with observations along the first axis, and no second axis for one data set."""
    array = as_real(x, "x")
    if array.ndim > 2:
        raise ValueError(f"x has {array.ndim} dimensions. Give one, or two for many data sets.")
    if axis is None and array.shape[1:] > (1,):
        raise ValueError(
            f"x is a table of {array.shape[1]} columns. Pass one column, or for times and flags "
            "Censored.right(times, censored=flags). If each column is a data set, add axis=0."
        )
    if axis not in (None, *range(-array.ndim, array.ndim)):
        raise ValueError(f"axis is {axis!r}, but x has shape {array.shape}.")
    array = as_given(array, axis)
    return array[:, 0] if array.shape[1:] == (1,) else array


def as_given(array: NDArray[Any], axis: int | None) -> NDArray[Any]:
    """Undo the transposition of ``as_observations``, so that positions are the user's."""
    return array.T if axis in (1, -1) else array
