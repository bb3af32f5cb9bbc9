"""Normal hierarchies of a few groups, in which k rests on the upper tail of their scale."""

from functools import cached_property

import numpy as np
from practice import SCHOOLS
from scipy import special, stats

import cumrob as cr


class Hierarchy:
    """Only the scale of tau's prior moves. With the rest integrated by hand, a grid gives k."""

    def __init__(self, y, errors, law, scale):
        self.y, self.errors, self.law, self.scale = np.array(y), np.array(errors), law, scale
        self.tau = np.geomspace(1e-6, 1e7, 20_001)

    def analyse(self, seed):
        priors = {
            "mu": cr.Prior(lambda: stats.norm(0, 100)),
            "tau": cr.Prior(self.law, scale=self.scale),
            "effect": cr.Prior(lambda mu, tau: stats.norm(mu, tau)).expand(self.y.size),
        }
        model = cr.Model(lambda effect: stats.norm(effect, self.errors))
        return cr.cumulative_robustness(priors, model, self.y, vary="prior", rng=seed)

    @cached_property
    def weights(self):
        precisions = 1 / (self.errors**2 + self.tau[:, None] ** 2)
        of_mu = precisions.sum(axis=1) + 100**-2
        squares = precisions @ self.y**2 - (precisions @ self.y) ** 2 / of_mu
        logs = (np.log(precisions).sum(axis=1) - np.log(of_mu) - squares) / 2
        return special.softmax(logs + self.law.logpdf(self.tau, 0, self.scale) + np.log(self.tau))

    @property
    def sd(self):
        return np.sqrt(np.cov(self.tau, aweights=self.weights, bias=True))

    @property
    def k(self):
        """The variance of the score for the log scale, over its information."""
        r = (self.tau / self.scale) ** 2
        score, information = (r, 2) if self.law is stats.halfnorm else ((r - 1) / (r + 1), 0.5)
        return np.cov(score, aweights=self.weights, bias=True) / information


def first_schools(count, law, scale):
    return Hierarchy(SCHOOLS.effect[:count], SCHOOLS.standard_error[:count], law, scale)


SMALL_HIERARCHIES = {
    "Three schools, half-Cauchy(25)": first_schools(3, stats.halfcauchy, 25),
    "Five schools, half-normal(50)": first_schools(5, stats.halfnorm, 50),
    "Five trials that agree, half-Cauchy(1)": Hierarchy(
        [-0.12, -0.23, -0.18, -0.46, -0.32], [0.31, 0.3, 0.31, 0.22, 0.14], stats.halfcauchy, 1
    ),
}
