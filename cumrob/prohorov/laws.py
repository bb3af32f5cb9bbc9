"""The distance to a continuous law, whose distribution function is drawn as a broken line."""

from functools import cache
from typing import Any

import numpy as np
from scipy import optimize

from cumrob.prohorov.line import Atoms, greedy
from cumrob.prohorov.masses import TOTAL, Integers
from cumrob.validation import Array

FIRST_RUNS = 64  # The runs allowed for at first. Ordinary pairs have one or two.
MOST_KNOTS = 2_000_000  # Counted with repeats. They take about 300 MB.
CUTS = np.array([0, 1 / np.pi, 2 / np.pi, 1])  # Irrational, so that no ripple hides between them.
POWERS_OF_TWO = 2.0 ** np.arange(1023)  # The first knots, which reach any scale.
SLIGHT = 0.01  # The part of the tolerance that goes to each far tail, and to the root finder.
NOISE = 1e-6  # The part of the tolerance below which a gap between two runs is rounding error.


@np.errstate(all="ignore")  # SciPy overflows, harmlessly, in far tails.
def distance(u: Any, law: Any, tolerance: float) -> float:
    """The distance from atoms, or from a law, to a law.

    The witness is a union of runs from a to b, each short by F(b) - F(a) - G(b + r) + G(a - r).
    So a broken line errs only at the ends of runs, and more runs call for a finer one.
    """
    laws, tail = [law] if isinstance(u, Atoms) else [u, law], SLIGHT * tolerance
    ends = np.array([_range(u, tail), _range(law, tail)])
    # Nothing moves further than 1, so only the overlap of the two ranges matters.
    window = np.nextafter([ends[:, 0].max() - 1, ends[:, 1].min() + 1], [-np.inf, np.inf])
    if window[0] > window[1]:
        return 1.0
    window, allowed = window.clip(-POWERS_OF_TWO[-1], POWERS_OF_TWO[-1]), FIRST_RUNS
    first = np.unique(np.r_[window, ends.ravel(), -POWERS_OF_TWO, POWERS_OF_TWO].clip(*window))
    while True:
        knots, cdfs = _broken_lines(laws, first, allowed, tolerance)
        found, runs = _solve(u, knots, cdfs, tolerance)
        if runs <= allowed:
            _require_floats(knots, cdfs, runs, tolerance)
            return found
        allowed = 2 * runs


def _range(side: Any, tail: float) -> Any:
    return side.values[[0, -1]] if isinstance(side, Atoms) else [side.ppf(tail), side.isf(tail)]


def _broken_lines(
    laws: list[Any], knots: Array, runs: int, tolerance: float
) -> tuple[Array, Array]:
    """Cut cells in three, and again while a cdf bends by over a run's part of the tolerance."""
    # Between two laws, cells must also far outnumber runs, or finer ripples would go unseen.
    error, heaviest = tolerance / (2 * runs), 1 / (4 * runs) if len(laws) == 2 else 1
    left, right, points, heights = knots[:-1], knots[1:], [], []
    while left.size:
        x = np.vstack([left + CUTS[:-1, None] * (right - left), right])
        cdfs = np.array([law.cdf(x) for law in laws])
        if np.isnan(cdfs).any():
            raise ValueError(f"A law's cdf is NaN between {x.min():.3g} and {x.max():.3g}.")
        points.append(x.ravel())
        heights.append(cdfs.reshape(len(laws), -1))
        mass = cdfs[:, -1:] - cdfs[:, :1]
        bend = np.abs(cdfs - cdfs[:, :1] - mass * ((x - left) / (right - left)))
        cut = ((bend > error) | (mass > heaviest)).any(axis=(0, 1)) & (right - left > error)
        widths = np.diff(x, axis=0)
        cut = cut & (widths > 0) & (widths < right - left)  # Neighbouring floats cannot be cut.
        left, right = x[:-1][cut], x[1:][cut]
        if sum(map(len, points)) + CUTS.size * left.size > MOST_KNOTS:
            raise ValueError(
                f"At tolerance={tolerance:g} these laws pass the limit of {MOST_KNOTS:,} knots. "
                "Raise tolerance."
            )
    knots, order = np.unique(np.concatenate(points), return_index=True)
    return knots, np.maximum.accumulate(np.hstack(heights)[:, order], axis=1)


def _solve(u: Any, knots: Array, cdfs: Array, tolerance: float) -> tuple[float, int]:
    """The r at which the greedy rule leaves r unmatched, and the number of runs in the witness."""

    def mass_below(x: Array, cdf: Array) -> Integers:
        return (TOTAL * np.interp(x, knots, cdf)).astype(np.int64)

    @cache
    def match(r: float) -> tuple[float, int]:
        if isinstance(u, Atoms):
            edges, left, right = (TOTAL * (u.edges / u.edges[-1])).astype(int), u.values, u.values
        else:  # A cell acts as an atom. The best runs end where F(x) or G(x ± r) has a corner.
            x = np.sort(np.r_[knots - r, knots, knots + r], kind="stable")
            edges, left, right = mass_below(x, cdfs[0]), x[:-1], x[1:]
        starts, ends = greedy(
            edges, mass_below(left - r, cdfs[-1]), mass_below(right + r, cdfs[-1])
        )
        # Runs that are short of mass are parted by mass of Q that was passed over.
        taken, short = np.cumsum(ends - starts), ends - starts < np.diff(edges)
        passed = np.diff((ends - taken)[short]) / TOTAL
        runs = 1 + int(np.count_nonzero(passed > NOISE * tolerance))
        return np.clip(1 - taken[-1] / TOTAL, 0, 1), runs

    found = optimize.brentq(lambda r: match(r)[0] - r, 0, 1, xtol=SLIGHT * tolerance)
    return found, match(found)[1]


def _require_floats(knots: Array, cdfs: Array, runs: int, tolerance: float) -> None:
    """Floats must reach the tails, and rounding x ± r must move a little way or a little mass."""
    if len(cdfs) == 2 and cdfs[:, 0].min() + 1 - cdfs[:, -1].max() > tolerance / 2:
        raise ValueError("Both laws have mass beyond the reach of floats. Raise tolerance.")
    spacing = np.spacing(np.abs(knots[1:]))
    mass = np.diff(cdfs).max(axis=0) * (spacing / np.diff(knots))
    if (coarse := np.minimum(spacing / 2, runs * mass) > tolerance).any():
        raise ValueError(
            f"Floats near {knots[1:][coarse][0]:.3g} are too far apart for so narrow a law, at "
            f"tolerance={tolerance:g}. Subtract a common location from both sides."
        )
