"""Time each public function beside a peer, in one run. Use ``make benchmark``."""

import contextlib
import io
import itertools
import logging
import os
import platform
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import arviz_base
import arviz_stats
import numpy as np
import pymc as pm
import scipy
from matplotlib.figure import Figure
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist

import cumrob as cr
from cumrob.display import Table

Call = Callable[[], Any]

rng = np.random.default_rng()  # Fresh inputs on every run, so that nothing is tuned to them.
WEIBULL = cr.Weibull(1.7)
PRIOR = WEIBULL.prior(mean=1, sd=0.5)
NORMAL_PRIOR = cr.Prior(stats.norm, loc=0, scale=2)
NORMAL = cr.Model(lambda theta, sigma: stats.norm(theta, sigma), sigma=1)
STUDENT = cr.Model(lambda theta, df: stats.t(df, theta), df=4)


def seconds(call: Call) -> float:
    """The best of five rounds of about 50 ms, or of two for a slow call, after one to warm up."""
    first = timeit.timeit(call, number=1)
    number = max(1, int(0.05 / first))
    return min(timeit.repeat(call, number=number, repeat=5 if first < 1 else 2)) / number


def megabytes(call: Call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def lifetimes(*shape: int) -> Any:
    return rng.weibull(1.7, shape)


def conjugate(x: Any, **options: Any) -> Call:
    return partial(cr.cumulative_robustness, PRIOR, WEIBULL, x, axis=0, **options)


def dense(x: Any, shape: float = 2, alpha1: float = 3, alpha2: float = 2) -> float:
    """The paper's gamma example as written, with (n + 3) × (n + 3) matrices."""

    def information(a: float, b: float) -> Any:
        return np.array([[special.polygamma(1, a), -1 / b], [-1 / b, a / b**2]])

    n = x.size
    model, data = special.polygamma(1, shape) - 1 / shape, 2 * np.eye(n) / (n * x.var())
    update = np.array([np.r_[1, 0, n, np.zeros(n)], np.r_[0, 1, x.sum(), np.full(n, shape)]])
    posterior = update.T @ information(alpha1 + n * shape, alpha2 + shape * x.sum()) @ update
    return linalg.eigh(posterior, linalg.block_diag(information(alpha1, alpha2), model, data))[0][
        -1
    ]


def from_draws(model: cr.Model, n: int) -> tuple[Callable[..., Any], Any, Any]:
    x = model.dist(0.5).rvs(n, random_state=rng)
    posterior = cr.cumulative_robustness(NORMAL_PRIOR, model, x, vary="prior").posterior
    theta = posterior.quantile("theta", rng.random((4, 1000)))
    call = partial(cr.cumulative_robustness, NORMAL_PRIOR, model, x, draws={"theta": theta})
    return call, theta, x


def power_scaling(theta: Any, x: Any) -> Call:
    fit = arviz_base.from_dict(
        {
            "posterior": {"theta": theta},
            "log_prior": {"theta": NORMAL_PRIOR.dist.logpdf(theta)},
            "log_likelihood": {"x": NORMAL.dist(theta[..., None]).logpdf(x)},
        }
    )
    return partial(arviz_stats.psense_summary, fit)


def course() -> Iterator[tuple[str, tuple[Any, Any, Any], pm.Model]]:
    """Three analyses, each as cumrob's inputs and as a PyMC model."""
    rings, light, schools = (
        cr.datasets.o_rings(),
        cr.datasets.newcomb(),
        cr.datasets.eight_schools(),
    )
    heat, errors = rings.fahrenheit, schools.standard_error
    with pm.Model() as theirs:
        a, b = pm.Normal("a", 0, 20), pm.Normal("b", 0, 1)
        pm.Bernoulli("x", logit_p=a + b * heat, observed=rings.damaged)
    model = cr.Model(lambda a, b: stats.bernoulli(special.expit(a + b * heat)))
    yield "O-rings", ({"a": normal(20), "b": normal(1)}, model, rings.damaged), theirs

    with pm.Model() as theirs:
        mu, sigma = pm.Normal("mu", 0, 100), pm.HalfCauchy("sigma", 10)
        pm.StudentT("x", nu=4, mu=mu, sigma=sigma, observed=light)
    model = cr.Model(lambda mu, sigma, df: stats.t(df, mu, sigma), df=4)
    yield "Newcomb's t", ({"mu": normal(100), "sigma": half_cauchy(10)}, model, light), theirs

    with pm.Model() as theirs:
        mu, tau, z = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), pm.Normal("z", shape=8)
        pm.Normal("x", mu + tau * z, errors, observed=schools.effect)
    effect = cr.Prior(lambda mu, tau: stats.norm(mu, tau)).expand(8)
    priors = {"mu": normal(5), "tau": half_cauchy(5), "effect": effect}
    model = cr.Model(lambda effect: stats.norm(effect, errors))
    yield "Eight schools", (priors, model, schools.effect), theirs


def normal(scale: float) -> cr.Prior:
    return cr.Prior(stats.norm, loc=0, scale=scale)


def half_cauchy(scale: float) -> cr.Prior:
    return cr.Prior(stats.halfcauchy, scale=scale)


def summary(*inputs: Any) -> Any:
    return cr.cumulative_robustness(*inputs, data_distance="weights").summary()


def with_pymc(model: pm.Model) -> Any:
    with model:
        fit = pm.sample(
            chains=4, random_seed=0, progressbar=False, compute_convergence_checks=False
        )
        pm.compute_log_likelihood(fit, progressbar=False)
        pm.stats.compute_log_prior(fit, progressbar=False)
    with contextlib.redirect_stdout(io.StringIO()):  # It prints advice.
        return arviz_stats.psense_summary(arviz_base.convert_to_datatree(fit))


def regression(size: int, n: int) -> Call:
    design = rng.normal(size=(n, size))
    y = design @ rng.normal(size=size) + rng.normal(size=n)
    priors = {"beta": normal(10).expand(size), "sigma": half_cauchy(5)}
    model = cr.Model(lambda beta, sigma: stats.norm(beta @ design.T, sigma))
    return partial(summary, priors, model, y)


def censored(n: int) -> Call:
    x = lifetimes(n)
    return conjugate(cr.Censored.right(np.minimum(x, 1.2), censored=x > 1.2))


def counts(n: int) -> Call:
    model = cr.Model(lambda rate, r: stats.nbinom(r, r / (r + rate)), r=3)
    x = model.dist(4).rvs(n, random_state=rng)
    return partial(cr.cumulative_robustness, cr.Prior(stats.lognorm, s=1, scale=2), model, x)


def group_means(size: int) -> Call:
    y = rng.normal(0, 2, size)
    draws = {"mean": rng.normal(y / 2, np.sqrt(0.5), (4, 1000, size))}
    model = cr.Model(lambda mean: stats.norm(mean, 1))
    return partial(cr.cumulative_robustness, normal(1).expand(size), model, y, draws=draws)


def b10(theta: Any, power: float) -> Any:
    return theta / special.gamma(1 + 1 / power) * (-np.log(0.9)) ** (1 / power)


def races() -> Iterator[tuple[str, Call, str, Call, float]]:
    """The work and its call, the peer and its call, and the goal for the ratio of their times."""
    for work, inputs, theirs in course():
        ours: Call = partial(summary, *inputs)
        yield (
            f"{work}, to summary()",
            ours,
            "PyMC and psense_summary",
            partial(with_pymc, theirs),
            1 / 5,
        )
    call, theta, x = from_draws(NORMAL, 20)
    peer = "ArviZ psense_summary", power_scaling(theta, x)
    yield "One data set, n = 20", conjugate(lifetimes(20)), *peer, 1 / 100
    x, gamma = lifetimes(1000), cr.Gamma(2)
    ours = partial(cr.cumulative_robustness, gamma.prior(alpha1=3, alpha2=2), gamma, x)
    np.testing.assert_allclose(ours().k, dense(x))
    yield "n = 1,000", ours, "The dense eigenproblem", partial(dense, x), 1 / 1000
    for work, shape, goal in ("n = 10⁷", [10**7], 2), ("10⁵ data sets of 20", [20, 10**5], 40):
        x = lifetimes(*shape)
        power_sum = partial(lambda x: (x**1.7).sum(), x)
        yield work, conjugate(x), "One sum of x to the power 1.7", power_sum, goal
    yield "4,000 draws, n = 20", call, *peer, 1
    for (name, model), n in itertools.product(
        {"normal": NORMAL, "t": STUDENT}.items(), [1000, 10**4]
    ):
        call, theta, x = from_draws(model, n)
        logpdf = partial(model.dist(theta.reshape(-1, 1)).logpdf, x)
        for distance, goal in ("values", 5), ("weights", 4):
            work = f"4,000 draws, n = {n:,}, {name}, by {distance}"
            ours = partial(call, data_distance=distance)
            yield work, ours, "One logpdf over draws × data", logpdf, goal
    call = from_draws(NORMAL, 1000)[0]
    ours = partial(call().sensitivity, lambda theta: np.exp(theta))
    yield "One more quantity, n = 1,000", ours, "Its analysis, from draws", call, 1 / 10
    for n in 10**5, 10**6:
        u, v = rng.normal(size=(2, n))
        mixed = np.where(rng.random(n) < 0.1, 4 + 3 * v, v)
        for name, other in ("equal", v), ("shifted", v + 0.4), ("contaminated", mixed):
            ours = partial(cr.prohorov_distance, u, other)
            peer = "SciPy wasserstein_distance", partial(stats.wasserstein_distance, u, other)
            yield f"Prohorov, n = {n:,}, {name}", ours, *peer, 2
    peer = "Two shifted normals", partial(cr.prohorov_distance, stats.norm(), stats.norm(1))
    for name, laws in {
        "wide exponentials": (stats.expon(scale=100), stats.expon(scale=110)),
        "t(2) and a normal": (stats.t(2), stats.norm()),
        "lognormals": (stats.lognorm(2), stats.lognorm(1)),
    }.items():
        yield f"Prohorov, {name}", partial(cr.prohorov_distance, *laws), *peer, 10


def on_result(method: Callable[[cr.Robustness], Any], n: int) -> Call:
    call = conjugate(lifetimes(n))
    return lambda: method(call())


# For each job, a usual size and the call at any size.
JOBS: dict[str, tuple[int, Callable[[int], Call]]] = {
    "Conjugate k, by n": (10**6, lambda n: conjugate(lifetimes(n))),
    "Conjugate k, by data sets of 20": (10**5, lambda m: conjugate(lifetimes(20, m))),
    "k, direction and perturbed, by n": (10**5, partial(on_result, lambda r: r.perturbed(1e-9))),
    "k and plot, by n": (
        1000,
        partial(on_result, lambda r: r.plot("posterior", Figure().subplots())),
    ),
    "Conjugate k by weights, by n": (
        10**6,
        lambda n: conjugate(lifetimes(n), data_distance="weights"),
    ),
    "k and a tipping point, by n": (
        10**4,
        partial(on_result, lambda r: r.sensitivity(b10).tipping_point(0.35)),
    ),
    "Censored Weibull, by n": (1000, censored),
    "Negative binomial, by n": (1000, counts),
    "Regression of 3 to summary(), by n": (300, partial(regression, 3)),
    "Regression on 200 rows, by coefficients": (2, lambda size: regression(size, 200)),
    "4,000 draws, by group means": (100, group_means),
    "Quadrature, by n": (
        1000,
        lambda n: partial(cr.cumulative_robustness, NORMAL_PRIOR, STUDENT, rng.standard_t(4, n)),
    ),
    "4,000 draws, by n": (1000, lambda n: from_draws(NORMAL, n)[0]),
    "check_conflict, by n": (
        1000,
        lambda n: partial(cr.check_conflict, PRIOR, WEIBULL, lifetimes(n)),
    ),
    "check_conflict, by data sets of 100": (
        4000,
        lambda m: partial(cr.check_conflict, PRIOR, WEIBULL, lifetimes(100, m), axis=0),
    ),
    "prohorov_certificate, by n": (
        10**5,
        lambda n: partial(cr.prohorov_certificate, *rng.normal(size=(2, n))),
    ),
    "Prohorov of two laws, by 1/tolerance": (
        10**4,
        lambda n: partial(cr.prohorov_distance, stats.norm(), stats.norm(0, 2), tolerance=1 / n),
    ),
    "Prohorov in the plane, by n": (
        100,
        lambda n: partial(cr.prohorov_distance, *rng.random((2, n, 2)), metric=cdist),
    ),
}
SMALL: dict[str, Call] = {
    "Prior from mean and sd": partial(WEIBULL.prior, mean=1, sd=0.5),
    "Prior from an interval": partial(WEIBULL.prior, interval=(0.5, 2)),
    "relative_entropy": partial(PRIOR.relative_entropy, WEIBULL.prior(mean=2, sd=1)),
    "fisher_information": PRIOR.fisher_information,
    "Conjugate k and a quantity, n = 20": on_result(lambda r: r.sensitivity(b10), 20),
    "Censored Weibull, n = 20": censored(20),
    "Quadrature, n = 20": JOBS["Quadrature, by n"][1](20),
    "check_conflict, n = 20": JOBS["check_conflict, by n"][1](20),
    "Prohorov, n = 20": partial(cr.prohorov_distance, *rng.normal(size=(2, 20))),
    "Loading a data set": cr.datasets.coal_intervals,
}


def milliseconds(time: float) -> str:
    return f"{float(f'{1000 * time:.2g}'):,g}\N{NBSP}ms"


def ratio(value: float) -> str:
    return f"{float(f'{1 / value:.3g}'):,g}× faster" if value < 0.9 else f"{value:.3g}× the time"


def main() -> None:
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    versions = (
        f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, {versions}, arviz-stats "
        f"{arviz_stats.__version__}, PyMC {pm.__version__}"
    )
    rows = []
    for work, call, peer, peer_call, goal in races():
        ours, theirs = seconds(call), seconds(peer_call)
        met = "yes" if ours <= goal * theirs else "no"
        rows.append([work, milliseconds(ours), peer, ratio(ours / theirs), ratio(goal), met])
    print(
        "",
        Table(["Work", "Time", "Beside", "Ratio", "Goal", "Met"], rows)._repr_markdown_(),
        sep="\n",
    )
    rows = []
    for job, (size, make) in JOBS.items():
        costs = [
            f"{milliseconds(seconds(c))}, {megabytes(c):,.1f}\N{NBSP}MB"
            for c in (make(size), make(10 * size))
        ]
        rows.append([job, f"{size:,}", *costs])
    print(
        "", Table(["Job", "Size", "At that size", "At ten times"], rows)._repr_markdown_(), sep="\n"
    )
    rows = [[job, milliseconds(seconds(call))] for job, call in SMALL.items()]
    print("", Table(["Small job", "Time"], rows)._repr_markdown_(), sep="\n")


if __name__ == "__main__":
    main()
