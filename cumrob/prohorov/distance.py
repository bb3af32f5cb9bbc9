"""The two entry points."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from cumrob.distributions import Distribution, is_distribution
from cumrob.prohorov import laws, line, space
from cumrob.prohorov.masses import Integers, as_masses, as_weights
from cumrob.validation import Array, as_positive, as_real, as_vector, refuse, require_finite


@dataclass(frozen=True, eq=False)
class ProhorovCertificate:
    """A Prohorov distance between P and Q, with a proof from each side.

    Attributes
    ----------
    distance : float
        The distance π.
    witness : ndarray
        A set A of points from ``u_values`` with P(A) > Q(Aʳ) + r for every r below π. So the
        distance is at least π. It is empty when π is 0.
    coupling : scipy.sparse.coo_array
        A joint law, with a row for each of ``u_values`` and a column for each of ``v_values``,
        that puts at most π on pairs further apart than π. So the distance is at most π.
    """

    distance: float
    witness: Array
    coupling: sparse.coo_array


def prohorov_distance(
    u_values: Any,
    v_values: Any,
    u_weights: Any = None,
    v_weights: Any = None,
    *,
    metric: Callable[[Any, Any], Any] | None = None,
    tolerance: float = 1e-4,
) -> float:
    r"""The least :math:`r` with :math:`P(A) \le Q(A^r) + r` for every set :math:`A`.

    It is exact for weighted points. It compares a distance with a probability, so it depends on the
    units, and it is never above 1.

    Parameters
    ----------
    u_values, v_values
        The points of P and of Q. On the line, either may be a frozen continuous ``scipy.stats``
        distribution.
    u_weights, v_weights
        Their weights, equal by default. They need not sum to 1.
    metric
        For spaces other than the line: ``metric(u_values, v_values)`` returns the matrix of
        distances, as ``scipy.spatial.distance.cdist`` does.
    tolerance
        A bound on the error where a continuous distribution enters.

    Examples
    --------
    >>> import cumrob as cr
    >>> from scipy import stats
    >>> cr.prohorov_distance([0], [0, 50], v_weights=[7, 1])
    0.125
    >>> round(cr.prohorov_distance(stats.norm(0, 1), stats.norm(1, 1)), 3)
    0.281
    """
    tolerance = as_positive(tolerance, "tolerance", (1e-12, 1))
    if metric is not None:
        return _in_space(u_values, v_values, u_weights, v_weights, metric)
    u, p = _on_line(u_values, u_weights, "u")
    v, q = _on_line(v_values, v_weights, "v")
    u, v = map(_atoms, (u, v), as_masses(p, q))
    if _is_law(v):
        return laws.distance(u, v, tolerance)
    return laws.distance(v, u, tolerance) if _is_law(u) else line.search(u, v)[0]


def prohorov_certificate(
    u_values: Any, v_values: Any, u_weights: Any = None, v_weights: Any = None
) -> ProhorovCertificate:
    """The Prohorov distance between weighted points on the line, with its proof.

    The values and weights are as for :func:`prohorov_distance`, but both sides must be points.

    Examples
    --------
    >>> import cumrob as cr
    >>> proof = cr.prohorov_certificate([0, 50], [0], u_weights=[7, 1])
    >>> proof.distance, proof.witness, proof.coupling.toarray().tolist()
    (0.125, array([50.]), [[0.875], [0.125]])
    """
    if _is_law(u_values) or _is_law(v_values):
        raise TypeError("A certificate needs points, not a distribution. Put it on a grid first.")
    (x, p), (y, q) = _on_line(u_values, u_weights, "u"), _on_line(v_values, v_weights, "v")
    masses = as_masses(p, q)
    rows, columns = _order(x, masses[0]), _order(y, masses[1])
    u, v = line.Atoms.of(x[rows], masses[0][rows]), line.Atoms.of(y[columns], masses[1][columns])
    distance, (lefts, rights) = line.search(u, v)
    inside = np.searchsorted(lefts, u.values, side="right") > np.searchsorted(rights, u.values)
    joint = line.couple(u, v, distance)
    coupling = sparse.coo_array(
        (joint.data, (rows[joint.row], columns[joint.col])), (x.size, y.size)
    )
    return ProhorovCertificate(distance, np.unique(u.values[inside]), coupling)


def _is_law(values: Any) -> bool:
    return callable(getattr(values, "cdf", None))


def _on_line(values: Any, weights: Any, side: str) -> tuple[Any, Array]:
    """Checked points and their weights, or a checked law and the weight 1."""
    name = f"{side}_values"
    if not _is_law(values):
        points = as_vector(values, name)
        _require_exact(values, name)
        return points, as_weights(weights, points.size, side)
    if weights is not None:
        raise ValueError(f"{side}_weights has no meaning when {name} is a distribution.")
    if not is_distribution(values) or Distribution(values).discrete:
        raise TypeError(
            f"{name} must be points or a frozen continuous distribution, such as stats.norm(0, 1). "
            "Give a discrete law as values and weights."
        )
    if np.shape(ends := values.support()) != (2,) or np.isnan(ends).any():
        raise ValueError(f"{name} must be one distribution, with its parameters in range.")
    return Distribution(values), np.ones(1)


def _require_exact(values: Any, name: str) -> None:
    """Refuse integers that a float would change."""
    array = np.asarray(values)
    if array.dtype == object or (
        array.dtype.kind in "fiu" and np.abs(array, dtype=float).max() >= 2**53
    ):
        given = np.array(values, object, ndmin=1)  # A list of mixed types keeps its integers.
        lost = [isinstance(x, Integral | Decimal) and int(x) != int(float(x)) for x in given.flat]
        remedy = "Floats skip integers beyond 2**53. Subtract a common offset from both sides."
        refuse(np.reshape(lost, given.shape), name, "oversized integer", remedy)


def _order(values: Array, masses: Integers) -> Integers:
    order = np.argsort(values)
    return order[masses[order] > 0]


def _atoms(values: Any, masses: Integers) -> Any:
    if _is_law(values):
        return values
    if masses.min() == masses.max():  # A plain sort is several times as fast as argsort.
        return line.Atoms.of(np.sort(values), masses)
    order = _order(values, masses)
    return line.Atoms.of(values[order], masses[order])


def _in_space(u: Any, v: Any, u_weights: Any, v_weights: Any, metric: Any) -> float:
    if not callable(metric):
        raise TypeError(f"metric must be a function, such as scipy's cdist, not {metric!r}.")
    u, v = _as_points(u, "u_values"), _as_points(v, "v_values")
    shape = len(u), len(v)
    if len(u) * len(v) > space.MOST_PAIRS:
        raise ValueError(
            f"A metric matrix of shape {shape} passes the limit of {space.MOST_PAIRS:,}."
        )
    masses = as_masses(as_weights(u_weights, len(u), "u"), as_weights(v_weights, len(v), "v"))
    matrix = as_real(metric(u, v), "The metric's matrix")
    if matrix.shape != shape:
        raise ValueError(f"metric returned the shape {matrix.shape}, but must return {shape}.")
    refuse(
        ~(matrix >= 0), "The metric's matrix", "missing or negative value", "Correct the metric."
    )
    return space.distance(matrix, *masses)


def _as_points(values: Any, name: str) -> Any:
    """Numbers are checked. Other points are the metric's business."""
    if _is_law(values):
        raise TypeError(f"With metric=, {name} must be points, not a distribution.")
    try:
        points = np.atleast_1d(values)
    except ValueError:  # Points of unequal lengths.
        return values
    if points.dtype.kind in "fiu":
        require_finite(as_real(values, name), name)
    _require_exact(values, name)
    return points
