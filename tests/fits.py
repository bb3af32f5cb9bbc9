"""Exact draws from posteriors that are known, for the tests and for the coverage study."""

import numpy as np
from practice import SCHOOLS
from scipy import linalg, signal, special, stats

import cumrob as cr


def chains(rng, shape, rho=0.0):
    """Standard normal chains along the second axis, with the given autocorrelation."""
    noise = rng.normal(size=shape)
    noise[:, 0] /= np.sqrt(1 - rho**2)
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise, axis=1)


class Regression:
    """A normal regression with unit errors, whose posterior is normal."""

    def __init__(self, size, rng, n=None):
        n = n or 3 * size + 20
        self.design = design = rng.normal(size=(n, size))
        self.y = design @ rng.normal(size=size) + rng.normal(size=n)
        self.prior = cr.Prior(stats.norm, loc=0, scale=2).expand(size)
        self.model = cr.Model(lambda beta: stats.norm(beta @ design.T, 1))
        self.covariance = linalg.inv(design.T @ design + np.eye(size) / 4)
        self.mean = self.covariance @ design.T @ self.y
        self.squares = n * np.var(self.y - design @ self.mean)
        # With only the data moving, by values.
        self.k = linalg.eigvalsh(design @ self.covariance @ design.T)[-1] * self.squares / 2
        pull = self.covariance[0] @ design.T
        self.first_k = pull @ pull * self.squares / 2 / self.covariance[0, 0]

    def analyse(self, rng, length=1000, rho=0.0, spread=1.0, vary="data"):
        z = chains(rng, (4, length, self.mean.size), rho)
        draws = {"beta": self.mean + spread * z @ linalg.cholesky(self.covariance)}
        return cr.cumulative_robustness(self.prior, self.model, self.y, vary=vary, draws=draws)


def school_draws(rng, rho=0.0, shape=(4, 1000)):
    """From the eight schools' posterior, with a half-Cauchy prior of scale 5 on tau."""
    y, errors = SCHOOLS.effect, SCHOOLS.standard_error

    def given(tau):
        variances = errors**2 + tau[..., None] ** 2
        precision = 1 / 25 + np.sum(1 / variances, axis=-1)
        return np.sum(y / variances, axis=-1) / precision, precision, variances

    grid = np.geomspace(1e-6, 1000, 20_000)
    centre, precision, variances = given(grid)
    misfit = np.sum(np.log(variances) + y**2 / variances, axis=-1) - precision * centre**2
    masses = grid * stats.halfcauchy.pdf(grid, scale=5) * np.exp(-misfit / 2) / np.sqrt(precision)
    z = chains(rng, (*shape, 10), rho)
    tau = np.interp(special.ndtr(z[..., 0]), (np.cumsum(masses) - masses / 2) / masses.sum(), grid)
    centre, precision, variances = given(tau)
    mu = centre + z[..., 1] / np.sqrt(precision)
    own = tau[..., None] ** 2 / variances
    effect = own * y + (1 - own) * mu[..., None] + z[..., 2:] * errors * np.sqrt(own)
    return {"mu": mu, "tau": tau, "effect": effect}


def from_law(inputs, law, rng, rho=0.0, shape=(4, 1000)):
    """Analyse a model of one parameter, whose posterior is `law`, with only the prior moving."""
    draws = {inputs[1].arguments[0]: law.ppf(special.ndtr(chains(rng, shape, rho)))}
    return cr.cumulative_robustness(*inputs, vary="prior", draws=draws)


X = np.array([0.3, -0.6, 1.2, 0.8, 0.1, 2.0])
NORMAL = cr.Model(lambda theta: stats.norm(theta, 1))
# Each has a prior, a model and data, and then their exact posterior.
KNOWN = {
    "normal": (
        (cr.Prior(stats.norm, loc=0, scale=2), NORMAL, X),
        stats.norm(X.sum() / 6.25, 0.4),
    ),
    "skewed": (
        (cr.Prior(stats.gamma, a=0.5, scale=2), cr.Model(lambda r: stats.poisson(r)), [0, 0, 0]),
        stats.gamma(0.5, scale=1 / 3.5),
    ),
    "bounded": (
        (cr.Prior(stats.beta, a=1, b=1), cr.Model(lambda p: stats.binom(10, p)), [10]),
        stats.beta(11, 1),
    ),
    "with a jump": (
        (cr.Prior(stats.pareto, b=2), cr.Model(lambda t: stats.uniform(0, t)), [0.5, 1.5, 2.2]),
        stats.pareto(5, scale=2.2),
    ),
    "50 prior sd out": (
        (cr.Prior(stats.norm, loc=-115, scale=2), NORMAL, X),
        stats.norm((X.sum() - 115 / 4) / 6.25, 0.4),
    ),
}
