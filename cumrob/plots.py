"""Plots of a result, and the colours that the book gives to its inputs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cumrob.general.inputs import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cumrob.result import Perturbation, Robustness

# Okabe and Ito's colour-blind-safe blue, vermilion and green.
PRIOR, MODEL, DATA = "#0072B2", "#D55E00", "#009E73"
POSTERIOR = "#222222"


def draw(
    result: Robustness, kind: str, ax: Axes | None, epsilon: float | None, parameter: str | None
) -> Axes:
    from matplotlib import pyplot

    names = list(result.prior_shares)
    if kind not in ("shares", "posterior", "data"):
        raise ValueError(f'kind must be "shares", "posterior" or "data", not {kind!r}.')
    if kind != "posterior" and (epsilon, parameter) != (None, None):
        raise ValueError('epsilon and parameter apply only to kind="posterior".')
    if parameter not in (None, *names):
        raise ValueError(f"parameter must be one of {names}, not {parameter!r}.")
    if kind == "posterior":
        step = _visible_step(result) if epsilon is None else (epsilon, result.perturbed(epsilon))
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    if kind == "posterior":
        _posterior(result, ax, *step, parameter or names[0])
    else:
        (_shares if kind == "shares" else _data)(result, ax)
    return ax


def _shares(result: Robustness, ax: Axes) -> None:
    bars = ax.barh(result.shares._fields, result.shares, height=0.6, color=[PRIOR, MODEL, DATA])
    ax.bar_label(bars, fmt="%.2f", padding=3)
    ax.set(xlim=(0, 1.15), ylim=(2.5, -0.5), xticks=[0, 0.25, 0.5, 0.75, 1])
    ax.set(xlabel="Share of the worst change", title=f"k = {result.k:.3g}")


def _data(result: Robustness, ax: Axes) -> None:
    x, change = result.x, result.direction.data
    ax.axhline(0, color="0.6", linewidth=0.8)
    if x.size <= 300:
        ax.vlines(x, 0, change, color=DATA, linewidth=0.8)
    ax.plot(x, change, "o", color=DATA, markersize=4, rasterized=x.size > 10_000)
    ax.set(xlabel="Observed value", ylabel="Change per unit of ε")


def _visible_step(result: Robustness) -> tuple[float, Perturbation]:
    """A step that moves the posterior by half a standard deviation, or the nearest one allowed."""
    epsilon = min(0.3, float(f"{math.sqrt(0.125 / max(result.k, 1e-9)):.1g}"))
    for shrink in (1, -1, 2, -2, 5, -5, 20, -20, 100):
        with suppress(ValueError):
            return epsilon / shrink, result.perturbed(epsilon / shrink)
    return -epsilon / 100, result.perturbed(-epsilon / 100)


def _marginals(state: Robustness | Perturbation, name: str) -> tuple[Any, Any, Any]:
    """One parameter's prior, its posterior density, and the range that holds the posterior."""
    prior, posterior, ends = state.prior, state.posterior, [0.002, 0.998]
    if not isinstance(state.model, Model):
        return prior.dist, posterior.dist.pdf, posterior.dist.ppf(ends)
    prior = prior[name] if isinstance(prior, Mapping) else prior
    span = posterior.quantile(name, ends)
    return prior.freeze(prior.values(state.model)), partial(posterior.pdf, name), span


@np.errstate(all="ignore")  # SciPy's densities overflow on their way to zero in a far tail.
def _posterior(result: Robustness, ax: Axes, epsilon: float, step: Perturbation, name: str) -> None:
    before, after = _marginals(result, name), _marginals(step, name)
    low, high = min(before[2][0], after[2][0]), max(before[2][1], after[2][1])
    # Show the bulk of the prior too, unless that would squeeze the posterior to a spike.
    bulk = np.clip(before[0].ppf([0.02, 0.9]), 2 * low - high, 2 * high - low)
    grid = np.linspace(min(low, bulk[0]), max(high, bulk[1]), 400)
    for (prior, density, _), style, when in (before, "-", ""), (after, "--", " after"):
        ax.plot(grid, prior.pdf(grid), style, color=PRIOR, label="prior" + when)
        ax.plot(grid, density(grid), style, color=POSTERIOR, label="posterior" + when)
    ax.set_xlabel("θ" if name == "theta" else name, parse_math=False)
    ax.set(
        ylabel="Density", ylim=(0, 1.25 * ax.get_ylim()[1]), title=f"A step of ε = {epsilon:.2g}"
    )
    ax.legend(loc="upper right", ncols=2, handlelength=1.6, columnspacing=1, borderaxespad=0)
