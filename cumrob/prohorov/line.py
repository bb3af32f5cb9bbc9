"""The exact distance between weighted points on the line, by the greedy rule of Chapter 6."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cumrob.prohorov.masses import Integers
from cumrob.validation import Array

PATIENCE = 8  # Passes. Witnesses need fewer as a rule, and after that halving makes sure.


class Atoms(NamedTuple):
    """Sorted points. Atom i owns the stretch from ``edges[i]`` to ``edges[i + 1]`` of the mass."""

    values: Array
    edges: Integers

    @classmethod
    def of(cls, values: Array, masses: Integers) -> "Atoms":
        return cls(values, np.concatenate([[0], np.cumsum(masses)]))


def greedy(edges: Integers, first: Integers, last: Integers) -> tuple[Integers, Integers]:
    """Atom i takes the leftmost free mass of Q between ``first[i]`` and ``last[i]``.

    That is from starts[i] = max(ends[i - 1], first[i]) to ends[i] = min(starts[i] + mass[i],
    last[i]). Less the mass of P so far, the ends are a running clip.
    """
    high = last - edges[1:]
    ends = _running_clip(np.minimum(first - edges[:-1], high), high) + edges[1:]
    return np.maximum(first, np.append(0, ends[:-1])), ends


def _running_clip(low: Integers, high: Integers) -> Integers:
    """z[i] = clip(z[i - 1], low[i], high[i]), from low[0]. Two clips make a clip, so recur."""
    z = low.copy()
    if low.size > 1:
        pairs = (np.clip(bound[:-1:2], low[1::2], high[1::2]) for bound in (low, high))
        z[1::2] = _running_clip(*pairs)
        z[2::2] = np.clip(z[1:-1:2], low[2::2], high[2::2])
    return z


def _reach(u: Atoms, v: Atoms, radius: float) -> list[Integers]:
    """The first and last of Q's mass within ``radius`` of each atom of P."""
    gaps = np.nextafter(-radius, -np.inf), radius
    return [v.edges[_count_up_to(v.values, u.values, gap)] for gap in gaps]


def _count_up_to(y: Array, x: Array, gap: float) -> Integers:
    """For each x, how many y have y - x ≤ gap. In floats that is not always y ≤ x + gap."""
    merged = np.argsort(np.append(y, x + gap), kind="stable")  # Both are sorted, so this is fast.
    counts, y = np.flatnonzero(merged >= y.size) - np.arange(x.size), np.r_[-np.inf, y, np.inf]
    wrong = np.flatnonzero((y[counts] - x > gap) | (y[1:][counts] - x <= gap))
    counts[wrong] = 0
    for bit in reversed(range(y.size.bit_length() if wrong.size else 0)):  # Bisect for those few.
        trial = np.minimum(counts[wrong] + 2**bit, y.size - 1)
        counts[wrong] = np.where(y[trial] - x[wrong] <= gap, trial, counts[wrong])
    return counts


def _witness(u: Atoms, v: Atoms, radius: float) -> tuple[Array, int]:
    """The ends of the runs of atoms that are short of mass, and how much they lack in all."""
    first, last = _reach(u, v, radius)
    starts, ends = greedy(u.edges, first, last)
    lacking = np.diff(u.edges) - (ends - starts)
    # A run begins where an atom is not crowded from the left, and ends at its last shortfall.
    short = np.flatnonzero(lacking)
    begins = np.maximum.accumulate(np.arange(ends.size) * (starts == first))[short]
    is_last = np.diff(begins, append=ends.size) > 0
    return u.values[np.array([begins[is_last], short[is_last]])], lacking.sum()


def _crossing(v: Atoms, runs: Array, lacking: int, radius: float) -> float:
    """The least r with P(A) ≤ Q(Aʳ) + r, for the witness A that is ``lacking`` at ``radius``."""
    left, right = np.append(runs[0], np.inf), np.append(-np.inf, runs[1])
    run = np.repeat(np.arange(left.size), np.diff(np.searchsorted(v.values, left), prepend=0))
    gaps, unmatched = np.minimum(v.values - right[run], left[run] - v.values), lacking / v.edges[-1]
    outside = np.flatnonzero((gaps > radius) & (gaps < unmatched))
    outside = outside[np.argsort(gaps[outside], kind="stable")]
    still_lacking = lacking - np.cumsum(v.edges[outside + 1] - v.edges[outside])
    return float(np.maximum(gaps[outside], still_lacking / v.edges[-1]).min(initial=unmatched))


@np.errstate(over="ignore")  # An infinite gap is as good as any other above 1.
def search(u: Atoms, v: Atoms) -> tuple[float, Array]:
    """The distance and a witness's intervals. A matching bounds it above, and its witness below."""
    low, high, witness = 0.0, 1.0, np.empty((2, 0))
    radius = 1 / np.sqrt(u.values.size + v.values.size)  # Any will do. This suits two like samples.
    for passes in itertools.count():
        runs, lacking = _witness(u, v, radius)
        unmatched = lacking / u.edges[-1]
        high = min(high, max(radius, unmatched))
        bound = _crossing(v, runs, lacking, radius) if unmatched > radius else unmatched
        if bound > low:
            low, witness = bound, runs
        if low >= high:
            break
        radius = (low + high) / 2 if passes > PATIENCE and passes % 2 else low
    return float(high), witness


@np.errstate(over="ignore")
def couple(u: Atoms, v: Atoms, radius: float) -> sparse.coo_array:
    """A coupling that keeps as much mass as possible within ``radius``."""
    starts, ends = greedy(u.edges, *_reach(u, v, radius))
    # Cut v's mass into pieces that are free and taken by turns.
    pieces = np.append(np.column_stack([starts, ends]), u.edges[-1])
    piece, column, mass = _overlaps(pieces, v.edges[1:])
    taken = piece % 2 == 1
    spare = np.diff(u.edges) - (ends - starts)
    row, free, rest = _overlaps(np.cumsum(spare), np.cumsum(mass[~taken]))
    cells = np.append(piece[taken] // 2, row), np.append(column[taken], column[~taken][free])
    return sparse.coo_array((np.append(mass[taken], rest) / u.edges[-1], cells))


def _overlaps(first: Integers, second: Integers) -> tuple[Integers, Integers, Integers]:
    """Lay two partitions of a length together: which parts meet, and by how much."""
    cuts = np.union1d(first, second)
    cuts = cuts[cuts > 0]
    return np.searchsorted(first, cuts), np.searchsorted(second, cuts), np.diff(cuts, prepend=0)
