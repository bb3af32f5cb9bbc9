"""Measure the standard errors and the test of draws on known posteriors. Use ``make studies``."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import line
import numpy as np
from fits import KNOWN, Regression, from_law, school_draws
from hierarchies import SMALL_HIERARCHIES
from practice import SEVERAL, analyse, schools
from scipy import stats

import cumrob as cr
from cumrob.display import Table

rng = np.random.default_rng()


def show(header: list[str], rows: list[list[Any]]) -> None:
    print(Table(header, rows)._repr_markdown_(), end="\n\n", flush=True)


def covered(pairs: list[tuple[Any, float]]) -> str:
    """How often two standard errors of a result's k reach the truth beside it."""
    return f"{np.mean([abs(r.k - truth) < 2 * r.standard_error for r, truth in pairs]):.0%}"


def accuracy(pairs: list[tuple[Any, float]]) -> str:
    error = np.sqrt(np.mean([(result.k / truth - 1) ** 2 for result, truth in pairs]))
    return f"{error:.2%}, {covered(pairs)}"


def from_draws(size: int, length: int, rho: float, trials: int = 200) -> str:
    """For the posterior and for the first coefficient, with a new regression every ten trials."""
    whole, first = [], []
    for _ in range(trials // 10):
        regression = Regression(size, rng)
        results = [regression.analyse(rng, length, rho) for _ in range(10)]
        whole += [(result, regression.k) for result in results]
        first += [(result.sensitivity("beta[0]"), regression.first_k) for result in results]
    return f"{covered(whole)}, {covered(first)}"


def with_every_input(rho: float) -> str:
    """A line's intercept and slope, when the priors, the model and the data all move."""
    return covered([(line.analyse(line.sample(rng, rho=rho)), line.CASE["k"]) for _ in range(1000)])


def skewed(s: float, length: int, trials: int = 200) -> str:
    """For exp(sz) with a normal z, whose k is that of z times s²/(exp(s²) - 1)."""
    regression, pairs = Regression(1, rng), []
    sd, truth = np.sqrt(regression.covariance[0, 0]), regression.first_k * s**2 / np.expm1(s**2)
    for _ in range(trials):
        result = regression.analyse(rng, length)
        with suppress(ValueError):
            pairs.append((result.sensitivity(lambda beta: np.exp(s * beta[:, 0] / sd)), truth))
    return f"{len(pairs) / trials:.0%}, {covered(pairs)}" if pairs else "never"


def refused(trial: Callable[[], Any], trials: int) -> str:
    count = 0
    for _ in range(trials):
        try:
            trial()
        except ValueError:
            count += 1
    return f"{count} of {trials:,}"


def eight_schools(scale: float, rho: float = 0) -> Any:
    return cr.cumulative_robustness(*schools(scale), draws=school_draws(rng, rho))


def one_of_the_known(rho: float, shape: tuple[int, int]) -> Any:
    return from_law(*list(KNOWN.values())[rng.integers(len(KNOWN))], rng, rho, shape)


def with_spread(factor: float) -> Any:
    inputs, law = KNOWN["normal"]
    return from_law(inputs, stats.norm(law.mean(), factor * law.std()), rng)


def with_no_sampler(case: str) -> list[str]:
    runs = [analyse(case, rng=seed) for seed in range(100)]
    cells = [accuracy([(run[name][0], run[name][1]["k"]) for run in runs]) for name in runs[0]]
    return [case, cells[0], "; ".join(cells[1:])]


def small_hierarchy(case: str) -> list[str]:
    hierarchy = SMALL_HIERARCHIES[case]
    pairs = [(hierarchy.analyse(seed), hierarchy.k) for seed in range(100)]
    return [case, accuracy(pairs)]


def main() -> None:
    show(["Case", "The posterior", "Its quantities"], [with_no_sampler(case) for case in SEVERAL])
    show(["Case", "The prior of tau"], [small_hierarchy(case) for case in SMALL_HIERARCHIES])
    kinds = {
        "400 draws": (100, 0),
        "4,000 draws": (1000, 0),
        "400, at 0.7": (100, 0.7),
        "4,000, at 0.7": (1000, 0.7),
    }
    rows = [
        [size, *(from_draws(size, *kind) for kind in kinds.values())] for size in (1, 5, 20, 50)
    ]
    show(["Parameters", *kinds], rows)
    show(["Autocorrelation", "Every input"], [[rho, with_every_input(rho)] for rho in (0, 0.9)])
    skews = [[s, skewed(s, 100), skewed(s, 1000)] for s in (0.5, 1, 1.5, 2)]
    show(["s", "400 draws", "4,000 draws"], skews)
    one_wide = np.array([1, 1, 1, 1, 1.15])
    tests: dict[str, tuple[Callable[[], Any], int]] = {
        "Right, and independent": (partial(one_of_the_known, 0, (4, 1000)), 1000),
        "Right, at an autocorrelation of 0.97": (partial(one_of_the_known, 0.97, (4, 1000)), 1000),
        "Right, one chain of 400 at 0.9": (partial(one_of_the_known, 0.9, (1, 400)), 1000),
        "Right, eight schools at 0.9": (partial(eight_schools, 5, 0.9), 200),
        "A spread 15% too wide": (partial(with_spread, 1.15), 200),
        "A spread 15% too narrow": (partial(with_spread, 0.85), 200),
        "A spread 5% too wide": (partial(with_spread, 1.05), 200),
        "One of five coefficients 15% too wide": (
            partial(Regression(5, rng).analyse, rng, spread=one_wide),
            200,
        ),
        "Eight schools, with tau's scale typed as 25": (partial(eight_schools, 25), 200),
    }
    show(["Draws", "Refused"], [[name, refused(*test)] for name, test in tests.items()])


if __name__ == "__main__":
    main()
