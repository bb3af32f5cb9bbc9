"""Find the grid to which data were rounded, and spread the tied values over their cells."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.stats import loggamma

from cumrob.conjugate.law import Law
from cumrob.validation import Array

NOISE = 1e-10  # Values that differ by this part of themselves are tied, as 0.1 + 0.2 and 0.3 are.
FEW_TIES = 0.25  # Times √n. Fewer ties move a score by under about a quarter of its sd.
# A value that is met this often shows that no cell lies empty beside it, so its own cell reaches to
# its neighbours. That is wider than the grid when days were turned into weeks and rounded again.
HEAP = 5
GRID_ERROR = 1e-3  # The relative error of a gap, which is large in float32.
MOST_PARTS = 100  # Beyond this, any gaps would fit a grid to within that error.
LEAST_MASS = 1e-12  # A difference of two probabilities has too few digits below this.
SMALL_SHAPE = 0.03  # Below this, one simulated value in a billion underflows to zero.


def cell_widths(rows: Array) -> Array:
    """How far below and above each sorted value the truth may lie, shaped (row, 2, value).

    It is 0 in a row where neither ties nor a zero show any rounding. If no row shows any, one 0
    stands for all of its values.
    """
    tied = np.diff(rows) <= NOISE * np.minimum(rows[:, 1:], rows[:, -1:] - rows[:, :1])
    rounded = (tied.sum(axis=1) >= FEW_TIES * np.sqrt(rows.shape[1])) | (rows[:, 0] == 0)
    widths = np.zeros((len(rows), 2, rows.shape[1] if rounded.any() else 1))
    for i in np.flatnonzero(rounded):
        firsts = np.flatnonzero(np.append(True, ~tied[i]))
        values, counts = rows[i, firsts], np.diff(firsts, append=rows.shape[1])
        # Twice a value is a multiple of the step, even if values are the midpoints of cells.
        step = _common_divisor(np.append(np.diff(values), 2 * values[values > 0][0]))
        gaps = np.pad(np.diff(values), 1, mode="edge")
        if gaps[0] < values[0] < 1.75 * gaps[0]:  # There is no room for another cell below.
            gaps[0] = values[0]
        of_heaps = np.maximum([gaps[:-1], gaps[1:]], _last_figures(values))
        widths[i] = np.repeat(np.where(counts >= HEAP, of_heaps, step), counts, axis=1)
    return widths


def _last_figures(values: Array) -> Array:
    """The step below and above each value, if all were rounded to a few significant figures."""
    with np.errstate(divide="ignore", invalid="ignore"):
        decades = 10 ** np.floor(np.log10(values * [[1 - 1e-6], [1 + 1e-6]]))
        for steps in decades, decades / 10, decades / 100:
            multiples = np.nan_to_num(values / steps[1])
            if np.allclose(multiples, np.rint(multiples), rtol=1e-6):
                return steps
    return np.zeros(1)


def _common_divisor(gaps: Array) -> float:
    """The largest step of which every gap is a multiple, or else the smallest gap."""
    ratios = gaps[GRID_ERROR * gaps <= gaps.min()] / gaps.min()
    for parts in range(1, MOST_PARTS + 1):
        if np.allclose(parts * ratios, np.rint(parts * ratios), rtol=GRID_ERROR):
            return gaps.min() / parts
    return gaps.min()


def unrounded_logs(x: Array, widths: Array, law: Law) -> Iterator[Array]:
    """log xᵖ, up to a constant, if sorted x was rounded down, to the nearest, or up.

    The m values in a cell go to its quantiles (j - ½)/m, under the model fitted to the cells.
    """
    below, above = widths
    # Nothing is rounded up to zero, unless it underflowed first.
    may_underflow = law.shape * min(law.power, 1) < SMALL_SHAPE and x[-1] > 1.5 * above[0]
    for part in [0, 0.5, 1] if x[0] > 0 or may_underflow else [0, 0.5]:
        low, high = x - part * below, x + (1 - part) * above
        low, high = np.where(low > GRID_ERROR * below, low, 0), np.where(high > 0, high, above)
        is_first = np.diff(high, prepend=-np.inf) > widths.min() / 2
        cell = np.cumsum(is_first) - 1
        counts = np.bincount(cell)
        levels = (np.arange(x.size) - np.flatnonzero(is_first)[cell] + 0.5) / counts[cell]
        with np.errstate(divide="ignore", invalid="ignore"):
            cells = _fit(law.shape, law.power * np.log([low, high])[:, is_first], counts)
            logs = _quantiles(law.shape, cells[:, cell], levels)
        yield logs


def _fit(a: float, cells: Array, counts: NDArray[np.intp]) -> Array:
    """Shift cells of log xᵖ to cells of log G, by maximum likelihood: Σ E(G | cell) = na."""

    def score(shift: float) -> float:
        low, high = loggamma.cdf(cells[:, None] - shift, [[a], [a + 1]])
        mass, moment = high - low
        means = np.where(mass > LEAST_MASS, a * moment / mass, a)
        return counts @ (means.clip(*np.exp(cells - shift)) - a)

    # At one end of the bracket the top cell alone exceeds na. At the other every G is below a.
    bracket = cells[0, -1] - np.log(2 * counts.sum() * a), cells[1, -1] - np.log(a / 2)
    return cells - optimize.brentq(score, *bracket)


def _quantiles(a: float, cells: Array, levels: Array) -> Array:
    """Quantiles of log G within cells. A cell of no mass gives its point nearest the mode."""
    low, high = loggamma.cdf(cells, a)
    t = loggamma.ppf(low + levels * (high - low), a)
    return np.clip(np.where(high - low > LEAST_MASS, t, np.log(a)), *cells)
