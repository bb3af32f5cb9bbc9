"""Time each public function beside a peer, in one run. Use ``make benchmark``."""

import os
import platform
import subprocess
import sys
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import arviz_base
import arviz_stats
import numpy as np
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
    """The best of five rounds, each of about 50 ms or one call."""
    number = max(1, int(0.05 / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def megabytes(call: Call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def lifetimes(*shape: int) -> Any:
    return rng.weibull(1.7, shape)


def conjugate(x: Any) -> Call:
    return partial(cr.cumulative_robustness, PRIOR, WEIBULL, x)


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


def from_draws(model: cr.Model, n: int) -> tuple[Call, Any, Any]:
    x = model.dist(0.5).rvs(n, random_state=rng)
    posterior = cr.cumulative_robustness(NORMAL_PRIOR, model, x, vary="prior").posterior
    cdf = np.cumsum(posterior.weights) - posterior.weights / 2
    theta = np.interp(rng.random((4, 1000)), cdf, posterior.points["theta"])
    return (
        partial(cr.cumulative_robustness, NORMAL_PRIOR, model, x, draws={"theta": theta}),
        theta,
        x,
    )


def power_scaling(theta: Any, x: Any) -> Call:
    fit = arviz_base.from_dict(
        {
            "posterior": {"theta": theta},
            "log_prior": {"theta": NORMAL_PRIOR.dist.logpdf(theta)},
            "log_likelihood": {"x": NORMAL.dist(theta[..., None]).logpdf(x)},
        }
    )
    return partial(arviz_stats.psense_summary, fit)


def python(code: str) -> Call:
    return partial(subprocess.run, [sys.executable, "-c", code], check=True)


def races() -> Iterator[tuple[str, Call, str, Call, float]]:
    """The work and its call, the peer and its call, and the goal for the ratio of their times."""
    call, theta, x = from_draws(NORMAL, 20)
    peer = "ArviZ psense_summary", power_scaling(theta, x)
    yield "One data set, n = 20", conjugate(lifetimes(20)), *peer, 1 / 100
    x, gamma = lifetimes(1000), cr.Gamma(2)
    ours: Call = partial(cr.cumulative_robustness, gamma.prior(alpha1=3, alpha2=2), gamma, x)
    np.testing.assert_allclose(ours().k, dense(x))
    yield "n = 1,000", ours, "The dense eigenproblem", partial(dense, x), 1 / 500
    for work, x, goal in (
        ("n = 10⁷", lifetimes(10**7), 1.2),
        ("10⁵ data sets of 20", lifetimes(20, 10**5), 8),
    ):
        yield (
            work,
            conjugate(x),
            "One sum of x to the power 1.7",
            partial(lambda x: (x**1.7).sum(), x),
            goal,
        )
    yield "4,000 draws, n = 20", call, *peer, 1 / 2
    for name, model in ("normal", NORMAL), ("Student t", STUDENT):
        for n in 1000, 10_000:
            call, theta, x = from_draws(model, n)
            logpdf = partial(model.dist(theta.reshape(-1, 1)).logpdf, x)
            yield f"4,000 draws, n = {n:,}, {name}", call, "One logpdf over draws × data", logpdf, 4
    for n in 10**5, 10**6:
        u, v = rng.normal(size=(2, n))
        mixed = np.where(rng.random(n) < 0.1, 4 + 3 * v, v)
        for name, other in ("equal", v), ("shifted", v + 0.4), ("contaminated", mixed):
            ours, theirs = (
                partial(cr.prohorov_distance, u, other),
                partial(stats.wasserstein_distance, u, other),
            )
            yield f"Prohorov, n = {n:,}, {name}", ours, "SciPy wasserstein_distance", theirs, 3
    needed = python("import scipy.stats, scipy.optimize, scipy.sparse.csgraph")
    yield "import cumrob", python("import cumrob"), "Importing its SciPy modules", needed, 1.1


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
        lambda m: partial(cr.check_conflict, PRIOR, WEIBULL, lifetimes(100, m)),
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
    "Quadrature, n = 20": JOBS["Quadrature, by n"][1](20),
    "check_conflict, n = 20": JOBS["check_conflict, by n"][1](20),
    "Prohorov, n = 20": partial(cr.prohorov_distance, *rng.normal(size=(2, 20))),
    "Loading a data set": cr.datasets.coal_intervals,
}


def milliseconds(time: float) -> str:
    return f"{float(f'{1000 * time:.2g}'):,g} ms"


def ratio(value: float) -> str:
    return f"{float(f'{1 / value:.3g}'):,g}× faster" if value <= 0.5 else f"{value:.3g}× the time"


def main() -> None:
    versions = (
        f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, {versions}, ArviZ {arviz_stats.__version__}"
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
            f"{milliseconds(seconds(c))}, {megabytes(c):,.1f} MB"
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
