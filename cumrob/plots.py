"""Plots of a result, and the colours that the book gives to its inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cumrob.display import number
from cumrob.general.points import parse
from cumrob.validation import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colour-blind-safe blue, vermilion and green.
PRIOR, MODEL, DATA = "#0072B2", "#D55E00", "#009E73"
POSTERIOR = "#222222"


def _axes(ax: Axes | None) -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def shares(ax: Axes | None, parts: Sequence[float], k: float) -> Axes:
    ax = _axes(ax)
    bars = ax.barh(["prior", "model", "data"], parts, height=0.6, color=[PRIOR, MODEL, DATA])
    ax.bar_label(bars, fmt="%.2f", padding=3)
    ax.set(xlim=(0, 1.15), ylim=(2.5, -0.5), xticks=[0, 0.25, 0.5, 0.75, 1])
    ax.set(xlabel="Share of the worst change", title=f"k = {number(k, 3)}")
    return ax


def reach(
    ax: Axes | None, label: str, mean: float, sd: float, moves: Sequence[float], epsilon: float
) -> Axes:
    """A bar around the mean for each input and for all, over a band of one standard deviation."""
    ax, half = _axes(ax), np.array(moves)
    ax.axvspan(mean - sd, mean + sd, color="0.92", linewidth=0, zorder=0)
    ax.axvline(mean, color="0.6", linewidth=0.8, zorder=0.5)
    names, colours = ["prior", "model", "data", "all"], [PRIOR, MODEL, DATA, POSTERIOR]
    bars = ax.barh(names, 2 * half, left=mean - half, height=0.6, color=colours)
    ax.bar_label(bars, [f"± {number(m, 2)}" if m else "no change" for m in moves], padding=4)
    limit = max(1.1 * sd, 1.5 * half.max())
    ax.set(xlim=(mean - limit, mean + limit), ylim=(3.6, -0.6))
    ax.set_xlabel(f"Posterior mean of {_symbol(label)} (band: ± 1 sd)", parse_math=False)
    ax.set_title(f"How far it can move at ε = {epsilon:.2g}")
    return ax


def data(ax: Axes | None, lower: Array, upper: Array, change: Array, label: str) -> Axes:
    """A stem for each observation. One that is censored is hollow, at its interval's finite end."""
    ax, exact = _axes(ax), lower == upper
    x = np.where(np.isfinite(lower), lower, upper)
    ax.axhline(0, color="0.6", linewidth=0.8)
    if x.size <= 300:
        ax.vlines(x, 0, change, color=DATA, linewidth=0.8)
    style: dict[str, Any] = {"color": DATA, "markersize": 4, "rasterized": x.size > 10_000}
    ax.plot(x[exact], change[exact], "o", label="exact", **style)
    if not exact.all():
        ax.plot(x[~exact], change[~exact], "o", markerfacecolor="white", label="censored", **style)
        ax.legend()
    ax.set(xlabel="Observed value", ylabel=f"{label} per unit of ε")
    return ax


@np.errstate(all="ignore")  # SciPy's densities overflow on their way to zero in a far tail.
def posterior(ax: Axes | None, name: str, before: Any, after: Any) -> Axes:
    """``before`` is a problem and ``after`` a step. Each has its inputs and its posterior."""
    ax, (parameter, element) = _axes(ax), parse(name)

    def own(columns: Array) -> Array:
        """A vector's prior has a column for each element, unless they are all alike."""
        return columns[:, element if columns.shape[1] > 1 else 0]

    spans = [each.posterior.quantile(name, [0.002, 0.998]) for each in (before, after)]
    low, high = np.min(spans), np.max(spans)
    if prior := before.inputs.prior_of(parameter):
        # Show its bulk too, unless that would squeeze the posterior to a spike.
        bulk = own(prior.ppf(np.array([[0.02], [0.9]]))).clip(2 * low - high, 2 * high - low)
        low, high = min(low, bulk[0]), max(high, bulk[1])
    grid = np.linspace(low, high, 400)
    for each, style, when in (before, "-", ""), (after, "--", " after"):
        if prior := each.inputs.prior_of(parameter):
            density = own(np.exp(prior.logpdf(grid[:, None])))
            ax.plot(grid, density, style, color=PRIOR, label="prior" + when)
        density = each.posterior.pdf(name, grid)
        ax.plot(grid, density, style, color=POSTERIOR, label="posterior" + when)
    ax.set_xlabel(_symbol(name), parse_math=False)
    ax.set(ylabel="Density", ylim=(0, 1.25 * ax.get_ylim()[1]))
    ax.set_title(f"A step of ε = {after.epsilon:.2g}")
    ax.legend(loc="upper right", ncols=2, handlelength=1.6, columnspacing=1, borderaxespad=0)
    return ax


def _symbol(name: str) -> str:
    return "θ" if name == "theta" else name
