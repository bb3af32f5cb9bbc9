"""The reference regression on a line, with exact draws, for the tests and the coverage study."""

import numpy as np
from cases import reference, regression
from scipy import signal

import cumrob as cr

CASE = list(reference("general").values())[2]
X = np.array(CASE["x"])
PRIORS, MODEL, MEAN, COVARIANCE = regression(CASE["times"], X)


def sample(seed, shape=(4, 1000), rho=0.0, mean=MEAN, covariance=COVARIANCE):
    noise = np.random.default_rng(seed).normal(size=(2, shape[0], shape[1] + 200))
    z = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[..., 200:]
    a, b = mean[:, None, None] + np.tensordot(np.linalg.cholesky(covariance), z, 1)
    return {"a": a, "b": b}


def analyse(draws, **options):
    return cr.cumulative_robustness(PRIORS, MODEL, X, draws=draws, **options)
