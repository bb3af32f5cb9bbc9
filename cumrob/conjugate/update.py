"""The conjugate update B and its derivative B′, from Chapter 3.

A model's law has the shape a and the power p. In the power-gamma, a = 1/λ and p = λ. The chapter
differentiates B in (α₁, α₂, λ). Here the same B is differentiated in the logarithms of the prior's
centre (α₂/α₁)^(1/p), its spread 1/(p√α₁) and p, in which no entry depends on the data's units.
``ConjugatePrior.fisher_information`` holds the Jacobian between the two.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cumrob.conjugate.models import ScaleModel
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.conjugate.sums import Sums
from cumrob.validation import Array


class Tangents(NamedTuple):
    """How the logarithms of five things change along each coordinate."""

    centre: Any = 0.0  # The prior's, (α₂/α₁)^(1/p).
    spread: Any = 0.0  # The prior's, 1/(p√α₁).
    model_centre: Any = 0.0  # The model's, which moves so as to hold the mean at θ.
    shape: Any = 0.0
    power: Any = 0.0


def log_odds(prior: ConjugatePrior, model: ScaleModel, sums: Sums) -> Any:
    """log(T/α₂), where T = Σ(c xᵢ)ᵖ is what the data add to α₂."""
    log_total = prior.power * (np.log(sums.scale) - model.law.log_scale) + np.log(sums.powers)
    return log_total - prior.log_alpha2


def update(prior: ConjugatePrior, model: ScaleModel, sums: Sums) -> ConjugatePrior:
    """B, which gives the posterior: α₁* = α₁ + na, and α₂* = α₂ + T."""
    added = sums.n * model.law.shape
    alpha1_growth = math.log1p(added / prior.alpha1)
    alpha2_growth = np.logaddexp(0, log_odds(prior, model, sums))
    log_centre = prior.log_centre + (alpha2_growth - alpha1_growth) / prior.power
    return ConjugatePrior(prior.alpha1 + added, log_centre, prior.power)


def derivative(
    prior: ConjugatePrior, model: ScaleModel, sums: Sums, change: Tangents, pull: Array
) -> Array:
    """B′: how the posterior's log centre, log spread and log power change, column by column.

    ``pull`` is the change that the data make to log Σxᵖ. Let v₀ and v₁ be the parts of α₁* that
    come from the prior and from the data, and w₀ and w₁ those of α₂*. Then B differentiates to

        d log α₁* = v₀ d log α₁ + v₁ d log a,        d log α₂* = w₀ d log α₂ + w₁ d log T.

    Those are Chapter 3's rows, in logarithms. Under a tight prior they nearly cancel in the centre,
    so we differentiate that directly. As centreᵖ = α₂/α₁, the update makes it a weighted average,

        centre*ᵖ = v₀ centreᵖ + v₁ T/na.

    Differentiating its logarithm gives a term for each of the two things averaged, one for the
    weights v, and one for the power:

        d log centre* = w₀ d log centre + w₁ d log (T/na)^(1/p)
                        + (w₀ - v₀)/p · d log(α₁/a) + Σ wⱼ log(wⱼ/vⱼ)/p · d log p,

        d log spread* = -d log p - (d log α₁*)/2 = v₀ d log spread - v₁ (d log p + (d log a)/2).
    """
    p, added = prior.power, sums.n * model.law.shape
    v0, v1 = prior.alpha1 / (prior.alpha1 + added), added / (prior.alpha1 + added)
    odds = log_odds(prior, model, sums)[..., None]
    log_w0, log_w1 = -np.logaddexp(0, odds), -np.logaddexp(0, -odds)
    w0, w1 = np.exp(log_w0), np.exp(log_w1)
    w0_less_v0 = v1 * w0 - v0 * w1  # In this form it keeps its digits.
    mismatch = w0 * (log_w0 + math.log1p(v1 / v0)) + w1 * (log_w1 - math.log(v1))  # Σ w log(w/v)

    # The changes to the logarithms of the data's estimate (T/na)^(1/p), and of α₁.
    d_estimate = _unevenness(sums)[..., None] * change.power - change.model_centre + pull / p
    d_alpha1 = -2 * (change.spread + change.power)
    centre = w0 * change.centre + w1 * d_estimate
    centre += (w0_less_v0 * (d_alpha1 - change.shape) + mismatch * change.power) / p
    spread = v0 * change.spread - v1 * (change.power + change.shape / 2)
    rows = np.empty((*centre.shape[:-1], 3, centre.shape[-1]))
    rows[..., 0, :], rows[..., 1, :], rows[..., 2, :] = centre, spread, change.power
    return rows


def _unevenness(sums: Sums) -> Any:
    """The derivative of log (Σxᵖ/n)^(1/p) along log p. It is zero if the data are all equal."""
    return sums.power_logs / sums.powers - np.log(sums.powers / sums.n) / sums.power
