"""Posterior draws from a sampler: how they are read, and their Monte Carlo error."""

from typing import Any

import numpy as np
from scipy import fft

from cumrob.general.chart import Chart, Unchanged
from cumrob.general.points import Function, Points, WeightedPoints, take
from cumrob.general.terms import Joint, Term
from cumrob.validation import Array, as_real, refuse, require_finite

LEAST_DRAWS = 100
MOST_SCORE = 7.0  # Further out in a prior's tail, some of SciPy's quantiles lose their digits.
HEAVY = 3.0  # One tail's part of a kurtosis, above which it is followed. A normal's has 1.5.
MANY = 100  # With more unknowns, the noise in a shift's many small elements would spoil it.
SHIFTED = 2**12  # Values to shift, in 16 to 256 draws. A summary may do it for every element.


class Draws(WeightedPoints):
    """Equally weighted points, with one chain after another.

    ``z`` has them as a matrix, in the coordinates of ``chart``. In the priors' normal scores a
    hierarchy has no funnel, and so those are used where they can be.
    """

    def __init__(self, joint: Joint, points: Points, chains: int, length: int) -> None:
        super().__init__(points, np.full(chains * length, 1 / (chains * length)))
        middle = chains * length // 2
        self.chains, self.halves = chains, (slice(middle), slice(middle, None))
        self.chart = Chart(joint)
        self.z = self.chart.scores(points)
        if not np.abs(self.z).max() < MOST_SCORE:
            self.chart = Unchanged(joint)
            self.z = self.chart.scores(points)

    def error(self, influence: Array) -> float:
        """It is widened because in a skewed series a low mean comes with a low error.

        From N effective draws of skewness γ, the t statistic has variance 1 + (2 + 7γ²/4)/N.
        """
        series = influence.reshape(self.chains, -1) * influence.size
        error, sd = error_of_mean(series), series.std()
        if sd == 0:
            return 0.0
        z = (series - series.mean()) / sd
        return float(error * np.sqrt(1 + (2 + 1.75 * np.mean(z * z * z) ** 2) * (error / sd) ** 2))

    def unseen(self, standard: Function) -> float:
        values = standard(self.points)
        heavy = [side for side in (-1, +1) if np.mean(np.maximum(side * values, 0) ** 4) > HEAVY]
        return sum(self._beyond(standard, side, side * values) for side in heavy)

    def _beyond(self, standard: Function, side: int, values: Array) -> float:
        """Shift some draws into one tail, and weight them back to the posterior p.

        Any shift d would be right on average, as E h(z) = E[h(z + d) p(z + d)/p(z)]. This one
        goes to the highest tenth of the draws and half as far again, which is about 2.6 sd.
        """
        self.chart.joint.require_unchanged()
        order = np.argsort(values)
        highest = self.z[order[-order.size // 10 :]]
        way = highest.mean(axis=0) - self.z.mean(axis=0)
        if way.size > MANY:
            way[np.abs(way) < 4 * highest.std(axis=0) / np.sqrt(len(highest))] = 0

        count = np.clip(SHIFTED // way.size, 16, 256)
        rows = order[((np.arange(count) + 0.5) / count * order.size).astype(int)]
        before = self.chart.log_density_at(self.z[rows], take(self.points, rows))
        shifted = self.z[rows] + 1.5 * way
        points = self.chart.points(shifted)
        ratios = np.exp(self.chart.log_density_at(shifted, points) - before)
        there = side * standard(points)
        return np.sum(ratios * there**2, where=(there > values.max()) & (ratios > 0)) / count


def names(table: Any) -> list[Any]:
    """Of the variables in a dict, a data frame or an xarray data set, or of the groups in a fit."""
    if not hasattr(table, "keys") and not hasattr(table, "columns"):
        raise TypeError(f"draws must map parameter names to arrays, not be {type(table).__name__}.")
    return list(table.keys() if hasattr(table, "keys") else table.columns)


def by_chain(values: Any, label: str) -> Array:
    """An array whose leading axes are chain and draw, if its axes have names that say so."""
    leading = [name for name in ("sample", "chain", "draw") if name in getattr(values, "dims", ())]
    return as_real(values.transpose(*leading, ...) if leading else values, label)


def read(draws: Any, joint: Joint) -> Draws:
    """The draws of every parameter, from a table of them or from a whole fit."""
    if "posterior" in names(draws) and "posterior" not in joint.terms:
        draws = draws["posterior"]
    chains = {name: _read_one(draws, joint.terms[name]) for name in joint.inputs.priors}
    if len(shapes := {values.shape[:2] for values in chains.values()}) > 1:
        raise ValueError(f"The parameters' draws must have one shape, not {sorted(shapes)}.")
    points = {name: np.concatenate(values) for name, values in chains.items()}
    for term in joint.priors:
        outside = ~term.in_support(term.law(points), points).reshape(chains[term.owner].shape)
        remedy = "Its prior does not allow that. Are these draws on a transformed scale?"
        refuse(outside, f"draws[{term.owner!r}]", "impossible value", remedy)
    return Draws(joint, points, *shapes.pop())


def _read_one(draws: Any, term: Term) -> Array:
    """One parameter's draws, shaped (chain, draw) or (chain, draw, element)."""
    name, label = term.owner, f"draws[{term.owner!r}]"
    if name not in names(draws):
        raise ValueError(
            f"The parameter {name!r} has no draws, among {names(draws)[:20]}. A vector's "
            "draws are one array, with a column for each element."
        )
    given = by_chain(draws[name], label)
    require_finite(given, label)
    element = (term.size,) if term.source.size else ()
    values = given[None] if given.ndim == 1 + len(element) else given
    named = "chain" in getattr(draws[name], "dims", ())
    turned = not named and values.shape[:1] > values.shape[1:2]
    if values.ndim < 2 or values.shape[2:] != element or turned:
        last = f", {term.size}" if element else ""
        raise ValueError(
            f"{label} has shape {given.shape}, but must be (draw{last}) or (chain, draw{last}), "
            "with no more chains than draws. A vector's prior needs .expand(size)."
        )
    if (size := values.shape[0] * values.shape[1]) < LEAST_DRAWS:
        raise ValueError(f"{label} has {size} draws. At least {LEAST_DRAWS} are needed.")
    if np.any(np.ptp(values, axis=1) <= 1e-13 * np.abs(values).max(axis=1)):
        raise ValueError(f"{label} has a chain that does not vary, so its sampler was stuck.")
    return values


def autocovariances(series: Array) -> Array:
    """At each lag, for a series whose last axes are (chain, draw), about the mean of all chains."""
    length = series.shape[-1]
    size = fft.next_fast_len(2 * length, real=True)
    spectrum = np.abs(fft.rfft(series - series.mean(axis=(-2, -1), keepdims=True), size)) ** 2
    return fft.irfft(spectrum.mean(axis=-2), size)[..., :length] / length


def error_of_mean(series: Array) -> Any:
    """By Geyer's initial monotone sequence. Chains that disagree raise it."""
    chains, length = series.shape[-2:]
    covariance = autocovariances(series)[..., : length // 2 * 2]
    pairs = np.minimum.accumulate(covariance[..., ::2] + covariance[..., 1::2], axis=-1)
    variance = 2 * np.maximum(pairs, 0).sum(axis=-1) - covariance[..., 0]
    # Antithetic chains can drive the sum to zero, which no finite sample justifies.
    return np.sqrt(np.maximum(variance, covariance[..., 0] / 4) / (chains * length))
