"""Derivatives of log densities by finite differences, and Fisher informations from them."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from cumrob.general.expectation import Nodes
from cumrob.validation import Array, refuse

STEP = 1e-5


class Calibration(NamedTuple):
    steps: dict[str, float]
    panels: int  # How fine a rule the expectations need.
    information: Array  # With the law's own axes first.


class Family:
    """A distribution as a function of its keywords, near their present values.

    ``precise`` chooses central differences, for quadrature. Otherwise they are one-sided, at a
    fraction of the cost, and their error is far below that of any set of draws.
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

    def score(self, name: str, step: float, evaluate: Callable[[Any], Array], logs: Any) -> Array:
        """The derivative of ``evaluate(law)`` along one keyword.

        ``logs`` is its present value, which only a one-sided difference needs.
        """

        def at(multiple: int) -> Array:
            return evaluate(self.shifted(name, multiple * step))

        if self.precise:
            return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
        return (at(1) - logs) / step

    def moments(self, steps: dict[str, float], nodes: Nodes) -> tuple[Array, Array]:
        """The mean of the scores, which should be zero, and the Fisher information."""
        scores = np.array(
            [self.score(*item, nodes.log_density, nodes.logs) for item in steps.items()]
        )
        weighted = scores * nodes.weights
        return np.einsum("iq...->...i", weighted), np.einsum("iq...,jq...->...ij", weighted, scores)

    def calibrate(self, names: Iterable[str], owner: str) -> Calibration:
        """Choose the steps, and refine the rule until the scores' mean is zero."""
        panels = 4 if self.precise else 1
        nodes = Nodes(self.law, panels)
        # A fourth difference over a few floats is all rounding error.
        x = nodes.x[:: 8 if nodes.x.size > 10_000 else 1]
        x = x + np.multiply.outer([-32, -16, 0, 16, 32], np.spacing(x))
        if np.mean(np.abs(np.diff(self.law.logpdf(x), 4, axis=0)) > 5e-9) > 0.25:
            raise ValueError(
                f"SciPy's density for {owner} loses too many digits at these values to be "
                "differentiated. Use a form that keeps them, such as its normal limit."
            )
        steps = {name: self._step(name, nodes, owner) for name in names}
        if self.precise and len(steps) > 1:
            # What tells two nearly alike keywords apart is slight, so it needs a longer step.
            information = self.moments(steps, nodes)[1].reshape(-1, len(steps), len(steps)).mean(0)
            sizes = np.sqrt(np.diagonal(information))
            least = np.linalg.eigvalsh(np.nan_to_num(information / np.outer(sizes, sizes)))[0]
            steps = {
                name: step * 2 ** int(-math.log2(max(least, 1e-6)) / 2)
                for name, step in steps.items()
            }
        while True:
            mean, information = self.moments(steps, nodes)
            bias = np.max(np.abs(mean) / np.sqrt(np.diagonal(information, 0, -2, -1) + 1e-300))
            if bias < (1e-7 if self.precise else 2e-4) or panels == 256 or nodes.x.size > 2e6:
                break
            panels *= 4
            nodes = Nodes(self.law, panels)
        if not bias < 2e-3:
            raise ValueError(
                f"The Fisher information of {owner} is infinite, or too rough to integrate. "
                "Fix some of its keywords inside the function."
            )
        return Calibration(steps, panels, information)

    def _step(self, name: str, nodes: Nodes, owner: str) -> float:
        """A step in one keyword that changes the log density slightly but measurably."""
        value = self.values[name]
        step = STEP * (abs(value) or 1.0)
        for _ in range(40):
            step = (value + max(step, 4 * np.spacing(abs(value)))) - value
            law = self.shifted(name, step)
            if _differ(law.support(), self.law.support(), nodes.x[0]):
                raise ValueError(
                    f"The support of {owner} moves with {name!r}, so the relative entropy is "
                    f"infinite. Write {name!r} into the function as a fixed number."
                )
            size = np.sqrt(nodes.mean((nodes.log_density(law) - nodes.logs) ** 2).mean())
            if STEP / 100 < size < STEP * 10:
                return float(step)
            step *= min(max(STEP / (size + 1e-300), 1e-6), 1e3) if np.isfinite(size) else 1e-3
        raise ValueError(
            f"The keyword {name!r} of {owner} has no effect that can be measured, or cannot move "
            "smoothly from its value. Fix it inside the function."
        )


def _differ(first: Any, second: Any, typical: Array) -> bool:
    """Whether two supports differ by more than the rounding of a truncated law's ends."""
    gaps = (np.abs(one - other) for one, other in zip(first, second, strict=True))
    return any(np.any(gap > 1e-14 * np.abs(typical)) for gap in gaps)


def data_steps(law: Any, x: Array, precise: bool) -> tuple[Array, Array]:
    """Two points around each observation for a difference, given the model at a few points."""
    ends = np.array(law.support())
    lower, median, upper = law.ppf(np.reshape([0.25, 0.5, 0.75], (3, 1, 1)))
    if _differ(ends, ends[:, :1], np.abs(lower) + np.abs(upper)):
        raise ValueError(
            "The model's support depends on a parameter, so the posterior's support moves with "
            'the data, and the relative entropy is infinite. Leave "data" out of vary.'
        )
    low, high = ends[:, 0]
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
