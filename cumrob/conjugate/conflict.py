"""Two direct checks, after Evans and Moshonov, that tell a wrong prior from a wrong model."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from cumrob.conjugate.models import ScaleModel
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.conjugate.sums import (
    BLOCK,
    Sums,
    log_statistic,
    require_conjugate,
    take_sums,
)
from cumrob.validation import Array, as_given, as_observations, refuse

LEVEL = 0.05
REPLICATION_LIMITS = (99, 10**7)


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
    """

    prior_pvalue: Any
    model_pvalue: Any
    prior_is_high: Any
    replications: int

    def __repr__(self) -> str:
        prior, model = self.prior_pvalue <= LEVEL, self.model_pvalue <= LEVEL
        caution = "A check that finds no conflict does not show that the input is right."
        if np.ndim(prior):
            return (
                f"Of {prior.size} data sets, {prior.sum()} conflict with the prior and "
                f"{model.sum()} with the model,\nat the {LEVEL:.0%} level.\n{caution}"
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
        return "\n".join(lines)


def check_conflict(
    prior: ConjugatePrior,
    model: ScaleModel,
    x: Any,
    *,
    axis: int = 0,
    replications: int | None = None,
    rng: Any = None,
) -> ConflictCheck:
    """Check the data against the model, and then against the prior.

    The prior check refers Σxᵖ to its exact prior predictive law. The model check refers the score
    for the model's indices to its simulated law, which is free of θ and of the prior. It looks
    only for the departures that a change of those indices would mend.

    Parameters
    ----------
    prior, model, x, axis
        As for :func:`cumulative_robustness`, in a conjugate family.
    replications
        How many data sets to simulate. By default 9,999, falling to 999 as n grows from 5,000 to
        50,000. The time is proportional to this number times n.
    rng
        A seed or a ``numpy.random.Generator``.

    Examples
    --------
    >>> import cumrob as cr
    >>> model = cr.Weibull(power=1)
    >>> check = cr.check_conflict(model.prior(mean=70, sd=30), model, cr.datasets.ball_bearings())
    >>> check.model_pvalue < 0.05 < check.prior_pvalue
    True
    """
    require_conjugate(prior, model)
    x = as_observations(x, axis)
    n, sums = len(x), take_sums(x, model.law.power, axis)
    if not (sums.squares > 0).all():
        found = "one observation (check axis)" if n == 1 else "observations that are all equal"
        raise ValueError(f"x has a data set with {found}, so it has no shape to check.")
    if replications is None:
        replications = min(max(50_000_000 // n, 1000), 10_000) - 1
    if not REPLICATION_LIMITS[0] <= operator.index(replications) <= REPLICATION_LIMITS[1]:
        raise ValueError(
            f"replications is {replications}, outside the limits {REPLICATION_LIMITS}."
        )

    model_pvalue = _check_model(model, x, sums, axis, replications, np.random.default_rng(rng))
    prior_pvalue, prior_is_high = _check_prior(prior, model, n, sums)
    if x.ndim == 2:
        return ConflictCheck(prior_pvalue, model_pvalue, prior_is_high, replications)
    return ConflictCheck(
        float(prior_pvalue), float(model_pvalue), bool(prior_is_high), replications
    )


def _check_prior(prior: ConjugatePrior, model: ScaleModel, n: int, sums: Sums) -> tuple[Any, Any]:
    """The p-value, and whether the prior is on the high side."""
    # T/(T + α₂) is Beta(na, α₁). Work from its smaller side, which does not round to 1.
    log_odds, added = log_statistic(sums, model) - prior.log_alpha2, n * model.law.shape
    small, side = log_odds < 0, special.expit(-np.abs(log_odds))
    shapes = np.where(small, added, prior.alpha1), np.where(small, prior.alpha1, added)
    near, far = special.betainc(*shapes, side), special.betaincc(*shapes, side)
    return np.minimum(2 * np.minimum(near, far), 1), (near < far) == small


def _check_model(
    model: ScaleModel, x: Array, sums: Sums, axis: int, replications: int, rng: np.random.Generator
) -> Any:
    """Each index's score is a weighted sum of Σ log uᵢ and Σ uᵢ log uᵢ, with uᵢ = xᵢᵖ/Σxᵖ."""
    n, p, (_, shape, power) = len(x), model.law.power, model.tangents
    weights, mean_log = np.array([shape + power, -n * power]), 0.0
    if weights[0].any():
        remedy = "This model's check takes its logarithm. Give its unrounded value."
        refuse(as_given(x == 0, axis), "x", "zero", remedy)
        mean_log = np.log(x / sums.unit).mean(axis=0)
    observed = _statistics(n, p * mean_log, sums.powers, p * sums.power_logs)
    simulated = _simulate(n, model.law.shape, replications, rng)
    return _simulated_pvalue(observed.T @ weights, simulated.T @ weights)


def _statistics(n: int, mean_log: Any, total: Any, total_g_log_g: Any) -> Array:
    """Σ log(n uᵢ) and Σ uᵢ log(n uᵢ), from sums of any g proportional to u."""
    log_mean = np.log(total / n)
    return np.array([n * (mean_log - log_mean), total_g_log_g / total - log_mean])


def _simulate(n: int, a: float, replications: int, rng: np.random.Generator) -> Array:
    """The two statistics for Dirichlet(a, …, a) samples, a block at a time."""
    blocks, rows = [], math.ceil(BLOCK / n)
    for start in range(0, replications, rows):
        size = min(rows, replications - start), n
        logs = np.log(rng.standard_gamma(a + (a < 1), size))
        if a < 1:  # G(a) is G(a + 1) U^(1/a), and only its logarithm is safe from underflow.
            logs -= rng.standard_exponential(size) / a
        logs -= logs.max(axis=1, keepdims=True)
        g = np.exp(logs)
        blocks.append(
            _statistics(n, logs.mean(axis=1), g.sum(axis=1), np.einsum("ij,ij->i", g, logs))
        )
    return np.concatenate(blocks, axis=1)


def _simulated_pvalue(observed: Array, simulated: Array) -> Any:
    """Twice the smaller tail of one score, or the upper tail of two scores' distance."""
    count, indices = simulated.shape
    if indices == 2:
        centre = simulated.mean(axis=0)
        whiten = np.linalg.inv(np.linalg.qr(simulated - centre, mode="r"))
        observed, simulated = (
            np.sum(((s - centre) @ whiten) ** 2, -1) for s in (observed, simulated)
        )
        extreme = 1 + count - np.searchsorted(np.sort(simulated), observed)
    else:
        below = np.searchsorted(np.sort(simulated[:, 0]), observed[..., 0])
        extreme = 2 * (1 + np.minimum(below, count - below))
    return np.minimum(extreme / (count + 1), 1)
