"""Inputs that several test files share."""

import json
from pathlib import Path

import numpy as np
from scipy import special, stats

import cumrob as cr


def reference(name):
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text("utf-8"))


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_model(rng):
    shape, power = log_uniform(rng, 0.05, 500), log_uniform(rng, 0.2, 30)
    models = (
        cr.Gamma(shape),
        cr.PowerGamma(power),
        cr.Weibull(power),
        cr.GeneralizedGamma(shape, power),
    )
    return models[rng.integers(4)]


def as_general(prior, model):
    """A conjugate pair written again from scipy.stats."""

    def law(theta, shape, power):
        return stats.gengamma(shape, power, scale=theta / special.poch(shape, 1 / power))

    function = {
        cr.Gamma: lambda theta, shape: law(theta, shape, 1),
        cr.PowerGamma: lambda theta, power: law(theta, 1 / power, power),
        cr.Weibull: lambda theta, power: law(theta, 1, power),
        cr.GeneralizedGamma: law,
    }[type(model)]
    keywords = {"a": prior.alpha1, "scale": np.exp(prior.log_alpha2 / prior.power)}
    if isinstance(model, cr.Gamma):
        return cr.Prior(stats.invgamma, **keywords), cr.Model(function, **model.indices)
    follower = cr.Prior(lambda a, scale, power: stats.gengamma(a, -power, scale=scale), **keywords)
    return follower, cr.Model(function, **model.indices)


def regression(times, x):
    """The reference regression: its priors, its model, and its exact posterior's moments."""
    times = np.asarray(times, float)
    priors = {
        "a": cr.Prior(stats.norm, loc=0, scale=2),
        "b": cr.Prior(stats.norm, loc=1, scale=0.5),
    }
    model = cr.Model(lambda a, b, sigma: stats.norm(a + b * times, sigma), sigma=0.7)
    design = np.column_stack([np.ones_like(times), times])
    covariance = np.linalg.inv(np.diag([1 / 4, 4]) + design.T @ design / 0.49)
    return priors, model, covariance @ ([0, 4] + design.T @ x / 0.49), covariance
