"""The exact distance between weighted points on the line, by greedy matching."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cumrob.prohorov.masses import Integers
from cumrob.validation import Array

_BLOCK = 2**13


class Atoms(NamedTuple):
    """Sorted points. Atom i owns the stretch from ``edges[i]`` to ``edges[i + 1]`` of the mass."""

    values: Array
    edges: Integers

    @classmethod
    def of(cls, values: Array, masses: Integers) -> "Atoms":
        return cls(values, np.concatenate([[0], np.cumsum(masses)]))

    def thinned(self) -> "Atoms":
        """Neighbouring atoms merged, 16 at a time."""
        step = 16 if self.values.size > _BLOCK else 1
        return Atoms(self.values[::step], np.append(self.edges[:-1:step], self.edges[-1]))


class Matching(NamedTuple):
    """Atom i of u takes the stretch from ``starts[i]`` to ``ends[i]`` of v's mass."""

    starts: Integers
    ends: Integers
    lacking: int
    unmatched: float  # The same, as a part of the whole.
    runs: Array  # The ends of the intervals whose atoms are short of mass: the witness.


def match(u: Atoms, v: Atoms, radius: float) -> Matching:
    """Let each atom in turn take the leftmost free mass within ``radius``, which is optimal."""
    first = _mass_up_to(v, u.values, np.nextafter(-radius, -np.inf))
    last = _mass_up_to(v, u.values, radius)
    # With z the end of an atom's stretch less the mass of u so far, each atom clips z to a range.
    high = last - u.edges[1:]
    low = np.minimum(first - u.edges[:-1], high)
    ends = _running_clip(low, high) + u.edges[1:]
    starts = first.copy()
    np.maximum(first[1:], ends[:-1], out=starts[1:])
    lacking = np.diff(u.edges) - (ends - starts)

    # A run begins where an atom is not crowded from the left, and ends at its last shortfall.
    fresh, short = np.flatnonzero(starts == first), np.flatnonzero(lacking)
    final = np.unique(np.searchsorted(short, np.append(fresh[1:], ends.size)))
    run_ends = short[final[final > 0] - 1]
    run_starts = fresh[np.searchsorted(fresh, run_ends, side="right") - 1]
    runs = u.values[np.array([run_starts, run_ends])]
    return Matching(starts, ends, lacking.sum(), float(lacking.sum() / u.edges[-1]), runs)


def _mass_up_to(v: Atoms, x: Array, gap: float) -> Integers:
    """For each x, the mass of the y with y - x ≤ gap, which in floats is not y ≤ x + gap."""
    y, mass = np.concatenate([[-np.inf], v.values, [np.inf]]), np.empty(x.size, np.int64)
    for start in range(0, x.size, _BLOCK):
        block = x[start : start + _BLOCK]
        begin, end = np.searchsorted(v.values, block[[0, -1]] + gap, side="right")
        counts = begin + np.searchsorted(v.values[begin:end], block + gap, side="right")
        wrong = np.flatnonzero((y[counts] - block > gap) | (y[1:][counts] - block <= gap))
        if wrong.size:
            found = np.zeros(wrong.size, np.int64)
            for bit in reversed(range(y.size.bit_length())):
                trial = np.minimum(found + (1 << bit), y.size - 1)
                found = np.where(y[trial] - block[wrong] <= gap, trial, found)
            counts[wrong] = found
        mass[start : start + _BLOCK] = v.edges[counts]
    return mass


def _running_clip(low: Integers, high: Integers) -> Integers:
    """z[i] = clip(z[i - 1], low[i], high[i]), from 0. Two clips make a clip, so halve and recur."""
    z = np.empty_like(low)
    z[0] = min(max(0, low[0]), high[0])
    if low.size > 1:
        pairs = low.size // 2
        merged = (_clip(bound[: 2 * pairs : 2], low[1::2], high[1::2]) for bound in (low, high))
        z[1::2] = _running_clip(*merged)
        z[2::2] = _clip(z[1:-1:2], low[2::2], high[2::2])
    return z


def _clip(z: Integers, low: Integers, high: Integers) -> Integers:
    return np.minimum(np.maximum(z, low), high)


def _least_radius(v: Atoms, matching: Matching, radius: float) -> float:
    """The least r at which the witness A has P(A) ≤ Q(Aʳ) + r. It bounds the distance below."""
    left, right = np.append(matching.runs[0], np.inf), np.append(-np.inf, matching.runs[1])
    run = np.repeat(np.arange(left.size), np.diff(np.searchsorted(v.values, left), prepend=0))
    gaps = np.minimum(v.values - right[run], left[run] - v.values)
    outside = np.flatnonzero((gaps > radius) & (gaps < matching.unmatched))
    outside = outside[np.argsort(gaps[outside], kind="stable")]
    lacking = matching.lacking - np.cumsum(v.edges[outside + 1] - v.edges[outside])
    return float(np.maximum(gaps[outside], lacking / v.edges[-1]).min(initial=matching.unmatched))


@np.errstate(over="ignore")  # An infinite gap is as good as any other above 1.
def search(u: Atoms, v: Atoms) -> tuple[float, Array]:
    """The distance, and the intervals that hold a witness to it."""
    low, high, radius, witness = 0.0, 1.0, 0.0, np.empty((2, 0))
    if u.values.size + v.values.size > 2 * _BLOCK:
        # Any first radius is safe. One just under a thinned problem's answer saves passes.
        radius = 0.95 * search(u.thinned(), v.thinned())[0]
    for passes in itertools.count():
        matching = match(u, v, radius)
        high = min(high, max(radius, matching.unmatched))
        bound = min(radius, matching.unmatched)
        if matching.unmatched > radius:
            bound = _least_radius(v, matching, radius)
        if bound > low:
            low, witness = bound, matching.runs
        if low >= high:
            break
        # Trying the lower bound converges fast as a rule, and halving makes sure of it.
        radius = (low + high) / 2 if passes > 8 and passes % 2 else low
    return high, witness


@np.errstate(over="ignore")
def couple(u: Atoms, v: Atoms, radius: float) -> sparse.coo_array:
    """A coupling that keeps as much mass as possible within ``radius``."""
    matching, total = match(u, v, radius), u.edges[-1]
    # Cut v's mass into pieces that are free and taken by turns.
    pieces = np.append(np.column_stack([matching.starts, matching.ends]), total)
    piece, column, mass = _overlaps(pieces, v.edges[1:])
    taken = piece % 2 == 1
    spare = np.diff(u.edges) - (matching.ends - matching.starts)
    row, free, rest = _overlaps(np.cumsum(spare), np.cumsum(mass[~taken]))
    cells = np.append(piece[taken] // 2, row), np.append(column[taken], column[~taken][free])
    return sparse.coo_array((np.append(mass[taken], rest) / total, cells))


def _overlaps(first: Integers, second: Integers) -> tuple[Integers, Integers, Integers]:
    """Lay two partitions of a length together: which parts meet, and by how much."""
    cuts = np.union1d(first, second)
    cuts = cuts[cuts > 0]
    return np.searchsorted(first, cuts), np.searchsorted(second, cuts), np.diff(cuts, prepend=0)
