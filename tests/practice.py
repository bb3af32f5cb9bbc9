"""The analyses of a Bayesian course that `reference/practice.json` holds."""

import numpy as np
from cases import reference
from scipy import special, stats

import cumrob as cr

EXPECTED = reference("practice")
FANS, RINGS, SCHOOLS = cr.datasets.fans(), cr.datasets.o_rings(), cr.datasets.eight_schools()
LIVES = cr.Censored.right(FANS.hours, censored=1 - FANS.failed)


def b10(theta, power):
    return theta / special.gamma(1 + 1 / power) * (-np.log(0.9)) ** (1 / power)


def schools(scale=5, errors=SCHOOLS.standard_error):
    priors = {
        "mu": cr.Prior(stats.norm, loc=0, scale=5),
        "tau": cr.Prior(stats.halfcauchy, scale=scale),
        "effect": cr.Prior(lambda mu, tau: stats.norm(mu, tau)).expand(8),
    }
    return priors, cr.Model(lambda effect: stats.norm(effect, errors)), SCHOOLS.effect


BEARINGS = cr.Weibull(2).prior(interval=(50, 200)), cr.Weibull(2), cr.datasets.ball_bearings()
LIGHT = {
    "mu": cr.Prior(stats.norm, loc=0, scale=100),
    "sigma": cr.Prior(stats.halfcauchy, scale=10),
}
NORMAL = LIGHT, cr.Model(lambda mu, sigma: stats.norm(mu, sigma)), cr.datasets.newcomb()
STUDENT = LIGHT, cr.Model(lambda mu, sigma, df: stats.t(df, mu, sigma), df=4), NORMAL[2]
OF_LIVES = {"theta": "theta", "b10": b10, "below_65": lambda theta: theta < 65}

# For each case: the prior, model and data, and the quantities.
ONE_PARAMETER = {
    "bearings, by values": (BEARINGS, OF_LIVES),
    "bearings, by weights": (BEARINGS, OF_LIVES),
    "fans": (
        (cr.Weibull(1).prior(interval=(5000, 100_000)), cr.Weibull(1), LIVES),
        {"theta": "theta", "b10": b10},
    ),
    "counts": (
        (
            cr.Prior(stats.lognorm, s=1, scale=2),
            cr.Model(lambda rate, r: stats.nbinom(r, r / (r + rate)), r=3),
            [2, 0, 7, 4, 1, 0, 3, 11, 2, 5],
        ),
        {"rate": "rate"},
    ),
}
SEVERAL = {
    "fans, two parameters": (
        (
            {
                "c": cr.Prior(stats.lognorm, s=0.5, scale=1),
                "size": cr.Prior(stats.lognorm, s=1.5, scale=20_000),
            },
            cr.Model(lambda c, size: stats.weibull_min(c, scale=size)),
            LIVES,
        ),
        {"b10": lambda c, size: size * (-np.log(0.9)) ** (1 / c)},
    ),
    "o-rings": (
        (
            {"a": cr.Prior(stats.norm, loc=0, scale=20), "b": cr.Prior(stats.norm, loc=0, scale=1)},
            cr.Model(lambda a, b: stats.bernoulli(special.expit(a + b * RINGS.fahrenheit))),
            RINGS.damaged,
        ),
        {"b": "b", "risk": lambda a, b: special.expit(a + 31 * b)},
    ),
    "Newcomb, normal, by values": (NORMAL, {"mu": "mu"}),
    "Newcomb, normal, by weights": (NORMAL, {"mu": "mu"}),
    "Newcomb, Student t, by values": (STUDENT, {"mu": "mu"}),
    "Newcomb, Student t, by weights": (STUDENT, {"mu": "mu"}),
    "eight schools": (schools(), {"tau": "tau", "first": lambda effect: effect[:, 0]}),
}


def analyse(case, inputs=None, **options):
    """The results for the whole posterior and for each quantity, beside what is expected."""
    given, quantities = (ONE_PARAMETER | SEVERAL)[case]
    distance = "values" if case.endswith("values") else "weights"
    result = cr.cumulative_robustness(*(inputs or given), data_distance=distance, **options)
    expected = EXPECTED[case]
    return {"posterior": (result, expected)} | {
        name: (result.sensitivity(quantity), expected["quantities"][name])
        for name, quantity in quantities.items()
    }
