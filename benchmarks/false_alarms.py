"""How often the checks for conflict fire on rounded data. Run it with no arguments.

Each rate is from 500 data sets, so one of 5% has a standard error of 1%.
"""

from collections.abc import Callable, Iterator

import numpy as np

import cumrob as cr
from cumrob.display import Table
from cumrob.validation import Array

SETS, SIZES, MEAN, LEVEL = 500, (3, 10, 30, 300, 3000), 10, 0.05
ROUNDINGS: list[Callable[[Array], Array]] = [np.floor, np.rint, np.ceil]
RIGHT = [
    (cr.Gamma(1), 1),
    (cr.Gamma(1), 5),
    (cr.Gamma(100), 1),
    (cr.Gamma(0.001), 0.1),
    (cr.Gamma(0.1), 0.001),
    (cr.Gamma(1e6), 1 / 60),
    (cr.Weibull(0.05), 1e-20),
    (cr.Weibull(2), 0.25),
    (cr.Weibull(200), 0.1),
    (cr.PowerGamma(2), 5),
    (cr.PowerGamma(50), 0.25),
    (cr.PowerGamma(200), 1),
    (cr.GeneralizedGamma(2, 1.5), 1),
    (cr.GeneralizedGamma(0.1, 3), 0.1),
]
WRONG = [
    (cr.Gamma(1.5), cr.Gamma(1)),
    (cr.Weibull(1.6), cr.Weibull(2)),
    (cr.PowerGamma(2), cr.PowerGamma(1)),
]

rng = np.random.default_rng(0)


def sample(model: cr.ScaleModel, n: int) -> Array:
    """Data sets in rows. They are drawn in logarithms, since G underflows at small shapes."""
    law, size = model.law, (SETS, n)
    logs = np.log(rng.gamma(law.shape + 1, size=size)) - rng.exponential(size=size) / law.shape
    return np.maximum(MEAN * np.exp(law.log_scale + logs / law.power), np.finfo(float).tiny)


def rates(model: cr.ScaleModel, x: Array) -> tuple[float, float]:
    """Of the model check and the prior check. Rounding misleads a tight prior the most."""
    x = x[np.ptp(x, axis=1) > 0]  # Data that are all equal are refused, which is no alarm.
    check = cr.check_conflict(model.prior(mean=MEAN, sd=MEAN * 1e-8), model, x, axis=1, rng=rng)
    return np.sum(check.model_pvalue <= LEVEL) / SETS, np.sum(check.prior_pvalue <= LEVEL) / SETS


def rounded_rates(model: cr.ScaleModel, x: Array, step: float) -> Array:
    return np.array([rates(model, step * rounding(x / step)) for rounding in ROUNDINGS])


def false_alarms() -> Iterator[list[str]]:
    """The worst of the three roundings, for the model check and the prior check."""
    for model, step in RIGHT:
        worst = [rounded_rates(model, sample(model, n), step).max(axis=0) for n in SIZES]
        yield [str(model), f"{step:.3g}", *("{:.1%}, {:.1%}".format(*pair) for pair in worst)]


def power() -> Iterator[list[str]]:
    """The model check on exact data, and at the worst of the three roundings to whole numbers."""
    for true, assumed in WRONG:
        cells = [
            f"{rates(assumed, x)[0]:.0%}, {rounded_rates(assumed, x, 1)[:, 0].min():.0%}"
            for x in (sample(true, n) for n in SIZES)
        ]
        yield [str(true), str(assumed), *cells]


def main() -> None:
    sizes = [f"n = {n:,}" for n in SIZES]
    print("False alarms of the model check and of the prior check:\n")
    print(Table(["Model", "Step", *sizes], false_alarms())._repr_markdown_(), flush=True)
    print("\nPower of the model check, on exact data and on whole numbers:\n")
    print(Table(["True", "Assumed", *sizes], power())._repr_markdown_())


if __name__ == "__main__":
    main()
