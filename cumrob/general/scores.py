"""Derivatives of log densities by finite differences, and Fisher informations from them."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import special

from cumrob.validation import Array, refuse

STEP = 1e-5


@cache
def _tails(precise: bool) -> tuple[Array, Array]:
    """Tail probabilities and weights: Gauss–Legendre in the normal score, on each side."""
    count, reach = (32, 7.5) if precise else (12, 6.0)
    nodes, weights = leggauss(count)
    z = reach * (1 + nodes) / 2
    weights = np.tile(weights * np.exp(-z * z / 2), 2)
    return special.ndtr(-z), weights / weights.sum()


class Family:
    """A distribution as a function of its keywords, near their present values.

    ``precise`` chooses central differences and a fine rule, for quadrature. Otherwise differences
    are one-sided, at half the cost, and their error is far below that of any set of draws.
    """

    def __init__(
        self,
        build: Callable[[dict[str, float]], Any],
        law: Any,
        values: dict[str, float],
        precise: bool,
    ) -> None:
        self.build, self.law, self.values, self.precise = build, law, values, precise
        self._shifted: dict[tuple[str, float], Any] = {}

    def shifted(self, name: str, step: float) -> Any:
        if (name, step) not in self._shifted:
            self._shifted[name, step] = self.build({name: self.values[name] + step})
        return self._shifted[name, step]

    def score(self, name: str, step: float, x: Array, logs: Array) -> Array:
        """The derivative of the log density at ``x``, where it is ``logs``, along one keyword."""

        def at(multiple: int) -> Array:
            return self.shifted(name, multiple * step).logpdf(x)

        if self.precise:
            return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
        return (at(1) - logs) / step

    def nodes(self) -> tuple[Array, Array, Array]:
        """Points, weights and log densities for an expectation, along a new first axis."""
        tails, weights = _tails(self.precise)
        shape = -1, *np.ones(np.ndim(self.law.support()[0]), int)
        x = np.concatenate([self.law.ppf(tails.reshape(shape)), self.law.isf(tails.reshape(shape))])
        logs = self.law.logpdf(x)
        # A far quantile can round onto the end of the support. Use a central one in its place.
        usable = np.isfinite(logs)
        return (
            np.where(usable, x, x[0]),
            weights.reshape(shape) * usable,
            np.where(usable, logs, logs[0]),
        )

    def steps(
        self, names: Iterable[str], nodes: tuple[Array, Array, Array], owner: str
    ) -> dict[str, float]:
        """For each keyword, a step that changes the log density slightly but measurably."""
        x, weights, logs = nodes
        # A fourth difference over a few floats is all rounding error.
        nearby = x + np.multiply.outer([-32, -16, 16, 32], np.spacing(x))
        noise = np.einsum("i,i...", [1, -4, -4, 1], self.law.logpdf(nearby)) + 6 * logs
        if np.mean(np.abs(noise) > 5e-9) > 0.25:
            raise ValueError(
                f"SciPy's density for {owner} loses too many digits at these values to be "
                "differentiated. Use a form that keeps them, such as its normal limit."
            )
        steps = {}
        for name in names:
            value = self.values[name]
            step = STEP * (abs(value) or 1.0)
            for _ in range(40):
                step = (value + max(step, 4 * np.spacing(abs(value)))) - value
                law = self.shifted(name, step)
                ends = np.array(np.broadcast_arrays(*law.support(), *self.law.support()))
                if not np.isnan(ends).any() and (ends[:2] != ends[2:]).any():
                    raise ValueError(
                        f"The support of {owner} moves with {name!r}, so the relative entropy is "
                        f"infinite. Fix {name!r} inside the function, or leave it out of vary."
                    )
                size = np.sqrt(np.sum(weights * (law.logpdf(x) - logs) ** 2, axis=0).mean())
                if STEP / 100 < size < STEP * 10:
                    break
                step *= min(max(STEP / (size + 1e-300), 1e-6), 1e3) if np.isfinite(size) else 1e-3
            else:
                raise ValueError(
                    f"The keyword {name!r} of {owner} has no effect that can be measured, or "
                    "cannot move smoothly from its value. Fix it inside the function."
                )
            steps[name] = float(step)
        if self.precise and len(steps) > 1:
            # What tells two nearly alike keywords apart is slight, so it needs a longer step.
            information = self.information(steps, nodes).reshape(-1, len(steps), len(steps)).mean(0)
            sizes = np.sqrt(np.diagonal(information))
            least = np.linalg.eigvalsh(np.nan_to_num(information / np.outer(sizes, sizes)))[0]
            steps = {
                name: step * 2 ** int(-math.log2(max(least, 1e-6)) / 2)
                for name, step in steps.items()
            }
        return steps

    def information(self, steps: dict[str, float], nodes: tuple[Array, Array, Array]) -> Array:
        """The Fisher information, with the law's own axes first."""
        x, weights, logs = nodes
        scores = np.array([self.score(name, step, x, logs) for name, step in steps.items()])
        return np.einsum("iq...,jq...->...ij", scores * weights, scores)


def data_steps(law: Any, x: Array, precise: bool) -> tuple[Array, Array]:
    """Two points around each observation for a difference, given the model at a few points."""
    ends = np.array(law.support())
    if (ends != ends[:, :1]).any():
        raise ValueError(
            "The model's support depends on a parameter, so the posterior's support moves with "
            'the data, and the relative entropy is infinite. Leave "data" out of vary.'
        )
    low, high = ends[:, 0]
    lower, median, upper = law.ppf(np.reshape([0.25, 0.5, 0.75], (3, 1, 1)))
    reach = np.maximum(upper - lower, np.abs(x - median)).min(axis=0)
    room, inward = np.minimum(x - low, high - x), np.where(x - low <= high - x, 1.0, -1.0)
    step = STEP * np.where(room > 0, np.minimum(room, reach), reach)
    step = np.maximum(step, 4 * np.spacing(np.abs(x)))

    # Near the support's edge so small a step drowns in rounding. Widen it until it does not.
    if (near := room < reach / 100).any():
        logs = law.logpdf(x)
        noise = 1e-15 * (1 + np.abs(logs).max(axis=0))

        def slope(step: Array) -> Array:
            return np.ptp(law.logpdf(x + inward * step) - logs, axis=0) / step

        while True:
            slopes = slope(step)
            typical = np.median(np.where(noise < 1e-4 * slopes * step, slopes, 0))
            drowned = noise > 1e-4 * np.maximum(slopes, typical) * step
            if not (widen := near & drowned & (step < STEP * reach)).any():
                break
            step = np.where(widen, step * 10, step)
        unsure = near & (np.abs(slope(2 * step) - slopes) * slopes > 1e-3 * np.sum(slopes**2))
        remedy = (
            'It is too near the edge of the support to differentiate. Leave "data" out of vary.'
        )
        refuse(unsure, "x", "extreme value", remedy)
    return x + inward * step, np.where(precise & (step < room / 20), x - inward * step, x)
