"""The exact distance in a finite metric space, by maximum flow."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from cumrob.prohorov.masses import Integers
from cumrob.validation import Array

MOST_PAIRS = 9_000_000
_BITS = 29  # SciPy silently cuts capacities to 32 bits.


def distance(matrix: Array, u: Integers, v: Integers) -> float:
    """The least of max(r, unmatched mass at r), by bisection over the matrix's entries."""
    radii, best = np.unique(np.append(matrix[matrix < 1], 0)), 1.0
    while radii.size:
        radius = float(radii[radii.size // 2])
        unmatched = _unmatched(matrix <= radius, u, v)
        best = min(best, max(radius, unmatched))
        radii = (
            radii[(radii > radius) & (radii < best)]
            if unmatched > radius
            else radii[radii < radius]
        )
    return best


def _unmatched(near: np.ndarray, u: Integers, v: Integers) -> float:
    """The mass that cannot flow from u to v along the near pairs. It is sent high bits first."""
    (rows, columns), total, sink = np.nonzero(near), int(u.sum()), u.size + v.size + 1
    left, right = 1 + np.arange(u.size), 1 + u.size + np.arange(v.size)
    tails = np.concatenate([0 * left, left[rows], right]).astype(np.int32)
    heads = np.concatenate([left, right[columns], 0 * right + sink]).astype(np.int32)
    capacities = np.concatenate([u, np.full(rows.size, total), v])
    residual = sparse.csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    unsent = bound = total
    while bound:
        shift = max(0, bound.bit_length() - _BITS)
        coarse = residual.copy()
        coarse.data = np.minimum(residual.data >> shift, 1 << _BITS).astype(np.int32)
        result = maximum_flow(coarse, 0, sink)
        unsent -= int(result.flow_value) << shift
        residual = residual - result.flow.astype(np.int64) * (1 << shift)
        # What can still flow is at most what was rounded off the edges.
        bound = min(unsent, residual.nnz * ((1 << shift) - 1))
    return unsent / total
