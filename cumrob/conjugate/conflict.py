"""Two direct checks, after Evans and Moshonov, that tell a wrong prior from a wrong model."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from cumrob.conjugate.models import ScaleModel, require_conjugate
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.conjugate.rounding import cell_widths, unrounded_logs
from cumrob.data import Censored, as_given, as_observations
from cumrob.validation import Array, refuse_negative, require_finite

LEVEL = 0.05
REPLICATION_LIMITS = (99, 10**7)  # Fewer cannot resolve the level, and more fill the memory.
MOST_VALUES = 50_000_000  # Simulated by default, which takes a second or two.
BLOCK = 2**15  # Values simulated at a time, so that memory does not grow with replications × n.


@dataclass(frozen=True, eq=False)
class ConflictCheck:
    """The result of :func:`check_conflict`. It prints what it found at the 5% level.

    Attributes
    ----------
    prior_pvalue : float
        Small when the data lie far from where the prior expects them. It assumes the model.
    model_pvalue : float
        Small when the data have the wrong shape for the model's indices, whatever the prior.
    prior_is_high : bool
        Whether the prior expects larger data than these.
    replications : int
        How many data sets were simulated for the model check.
    rounding : float
        The usual step to which the data were read as rounded, or 0 if they were read as exact.
    """

    prior_pvalue: Any
    model_pvalue: Any
    prior_is_high: Any
    replications: int
    rounding: Any = 0.0

    def __repr__(self) -> str:
        prior, model = self.prior_pvalue <= LEVEL, self.model_pvalue <= LEVEL
        caution = "A check that finds no conflict does not show that the input is right."
        if np.ndim(prior):
            rounded = np.count_nonzero(self.rounding)
            note = f" The data were read as rounded in {rounded}." if rounded else ""
            return (
                f"Of {prior.size} data sets, {prior.sum()} conflict with the prior and "
                f"{model.sum()} with the model,\nat the {LEVEL:.0%} level.{note}\n{caution}"
            )
        side = "smaller" if self.prior_is_high else "larger"
        least = 2 / (self.replications + 1)
        about_model = (
            f"p ≤ {least:.2g}" if self.model_pvalue <= least else f"p = {self.model_pvalue:.2g}"
        )
        about_prior = "p < 1e-06" if self.prior_pvalue < 1e-6 else f"p = {self.prior_pvalue:.2g}"
        lines = [
            f"The data conflict with the model: they have the wrong shape ({about_model})."
            if model
            else f"No conflict with the model was found ({about_model}).",
            f"The data conflict with the prior: they are {side} than it expects ({about_prior})."
            if prior
            else f"No conflict with the prior was found ({about_prior}).",
            "The prior check assumes the model, so mend the model first." if model else caution,
        ]
        if self.rounding:
            lines.insert(0, f"The data were read as rounded, in steps of {self.rounding:.3g}.")
        return "\n".join(lines)


def check_conflict(
    prior: ConjugatePrior,
    model: ScaleModel,
    x: Any,
    *,
    axis: int | None = None,
    replications: int | None = None,
    rng: Any = None,
) -> ConflictCheck:
    """Check the data against the model, and then against the prior.

    The prior check refers Σxᵖ to its exact prior predictive law. The model check refers the score
    for the model's indices to its simulated law, which is free of θ and of the prior. It looks
    only for the departures that a change of those indices would mend.

    Many ties, or a zero, show that the data were rounded. A conflict is then reported only if it
    holds whether they were rounded down, up or to the nearest.

    Parameters
    ----------
    prior, model, x, axis
        As for :func:`cumulative_robustness`, in a conjugate family.
    replications
        How many data sets to simulate. By default 9,999, falling to 999 as n grows from 5,000 to
        50,000. The time is proportional to this number times n.
    rng
        A seed or a ``numpy.random.Generator``. The default is the seed 0, so a call repeats.

    Examples
    --------
    >>> import cumrob as cr
    >>> model = cr.Weibull(power=1)
    >>> check = cr.check_conflict(model.prior(mean=70, sd=30), model, cr.datasets.ball_bearings())
    >>> check.model_pvalue < 0.05 < check.prior_pvalue
    True
    """
    require_conjugate(prior, model)
    if isinstance(x, Censored) and not x.exact.all():
        raise ValueError(
            "check_conflict cannot take censored data: its reference laws are those of a complete "
            "sample, and the data do not say when the other units would have been censored."
        )
    x = as_observations(x.lower if isinstance(x, Censored) else x, axis)
    require_finite(as_given(x, axis), "x")
    refuse_negative(as_given(x < 0, axis))
    n, rows = len(x), np.sort(np.atleast_2d(x.T))
    if (rows[:, 0] == rows[:, -1]).any():
        found = "one observation (check axis)" if n == 1 else "observations that are all equal"
        raise ValueError(f"x has a data set with {found}, so it has no shape to check.")
    if replications is None:
        replications = min(max(MOST_VALUES // n, 1000), 10_000) - 1
    if not REPLICATION_LIMITS[0] <= operator.index(replications) <= REPLICATION_LIMITS[1]:
        raise ValueError(
            f"replications is {replications}, outside the limits {REPLICATION_LIMITS}."
        )

    widths, rng = cell_widths(rows), np.random.default_rng(0 if rng is None else rng)
    model_pvalue = _check_model(model, rows, widths, replications, rng)
    prior_pvalue, is_high = _check_prior(prior, model, rows, widths)
    steps = np.median(widths[:, 1], axis=1)
    if x.ndim == 2:
        return ConflictCheck(prior_pvalue, model_pvalue, is_high, replications, steps)
    return ConflictCheck(
        prior_pvalue.item(), model_pvalue.item(), is_high.item(), replications, steps.item()
    )


def _check_prior(
    prior: ConjugatePrior, model: ScaleModel, rows: Array, widths: Array
) -> tuple[Any, Any]:
    """T/(T + α₂) is Beta(na, α₁), for T = Σ(cxᵢ)ᵖ. Also says whether the prior is too high."""
    law, added = model.law, rows.shape[1] * model.law.shape

    def log_odds(x: Array) -> Array:
        log_sum = special.logsumexp(special.xlogy(law.power, x), axis=1)
        return log_sum - law.power * law.log_scale - prior.log_alpha2

    # A rounded value is within a cell of the truth. Each tail gets the benefit of that doubt.
    below = _beta_cdf(added, prior.alpha1, log_odds(rows + widths[:, 1]))
    above = _beta_cdf(prior.alpha1, added, -log_odds(np.maximum(rows - widths[:, 0], 0)))
    return np.minimum(2 * np.minimum(below, above), 1), below < above


def _beta_cdf(a: float, b: float, log_odds: Array) -> Array:
    """Pr(B/(1 - B) ≤ odds) for B of law Beta(a, b), from the side that does not round to 1."""
    side = special.expit(-np.abs(log_odds))
    return np.where(log_odds < 0, special.betainc(a, b, side), special.betaincc(b, a, side))


def _check_model(
    model: ScaleModel, rows: Array, widths: Array, replications: int, rng: np.random.Generator
) -> Array:
    """An index's score is (da/a + dp/p) Σ log uᵢ - n (dp/p) Σ uᵢ log uᵢ, with uᵢ = xᵢᵖ/Σxᵖ."""
    n, law = rows.shape[1], model.law
    _, shape, power = np.transpose(list(model.tangents.values()))
    exact = widths[:, 0, 0] == 0
    owners, statistics = [*np.flatnonzero(exact)], [_statistics(law.power * np.log(rows[exact]))]
    for i in np.flatnonzero(~exact):
        for logs in unrounded_logs(rows[i], widths[i], law):
            owners.append(i)
            statistics.append(_statistics(logs[None]))
    weights, largest = np.array([shape + power, -n * power]), np.zeros(len(rows))
    simulated = _simulate(n, law.shape, replications, rng) @ weights
    np.maximum.at(largest, owners, _pvalue(np.vstack(statistics) @ weights, simulated))
    return largest


def _statistics(logs: Array) -> Array:
    """Σ log uᵢ and Σ uᵢ log uᵢ for each row, from the logarithms of anything proportional to u."""
    # At high powers the second is as small as 1e-300, so no constant may be added to it.
    logs = logs - logs.max(axis=1, keepdims=True)
    g = np.exp(logs)
    total = g.sum(axis=1)
    first = logs.sum(axis=1) - logs.shape[1] * np.log(total)
    return np.column_stack([first, np.einsum("ij,ij->i", g, logs) / total - np.log(total)])


def _simulate(n: int, a: float, replications: int, rng: np.random.Generator) -> Array:
    """The two statistics when u is Dirichlet(a, …, a), as it is whatever θ may be."""
    blocks, rows = [], math.ceil(BLOCK / n)
    for start in range(0, replications, rows):
        size = min(rows, replications - start), n
        logs = np.log(rng.standard_gamma(a + (a < 1), size))
        if a < 1:  # G(a) is G(a + 1) U^(1/a), and only its logarithm is safe from underflow.
            logs -= rng.standard_exponential(size) / a
        blocks.append(_statistics(logs))
    return np.vstack(blocks)


def _pvalue(observed: Array, simulated: Array) -> Array:
    """Twice the smaller tail of one score, or the upper tail of two scores' distance."""

    def upper_tail(found: Array, null: Array) -> Array:
        return (1 + null.size - np.searchsorted(np.sort(null), found)) / (1 + null.size)

    if simulated.shape[1] == 1:
        tails = [upper_tail(sign * observed[:, 0], sign * simulated[:, 0]) for sign in (1, -1)]
        return np.minimum(2 * np.minimum(*tails), 1)
    centre = simulated.mean(axis=0)
    whiten = np.linalg.inv(np.linalg.qr(simulated - centre, mode="r"))
    return upper_tail(*(np.sum(((s - centre) @ whiten) ** 2, 1) for s in (observed, simulated)))
