"""The worst case for one quantity."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING

from scipy import optimize

from cumrob import plots, printout
from cumrob.display import Table, number
from cumrob.eigenproblem import Solution
from cumrob.problem import Problem
from cumrob.quantity import Gradient, Quantity
from cumrob.steps import QuantityStep
from cumrob.validation import Array, as_number
from cumrob.worst_case import Shares, WorstCase

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_STEP = 0.1  # The ε at which tables and plots show how far a quantity can move.
LONGEST_STEP = 10.0  # The search for a tipping point ends here.
NEAR_ENOUGH = 0.003  # In sd. From fresh random points, a mean is no surer than this.


class Sensitivity(WorstCase):
    """The result of :meth:`Robustness.sensitivity`: the worst case for one quantity.

    As a :class:`Robustness` does, it has ``k``, ``shares``, ``prior_shares``, ``alone``,
    ``priors_alone``, ``direction`` and ``standard_error``. Its k is (rate/sd)²/2, and is the sum
    of the inputs' values of k alone.

    Attributes
    ----------
    mean, sd : float
        Of the quantity's posterior.
    rate : float
        The most that its mean can move per unit of ε, in its own units.
    """

    _plots = "reach", *WorstCase._plots

    def __init__(self, problem: Problem, quantity: Quantity, steepest: Solution) -> None:
        self._quantity, self._gradient = quantity, Gradient(problem, quantity)
        self._steepest = steepest  # The worst change for the whole posterior.
        super().__init__(problem, self._gradient.factors)
        self.mean, self.sd = self._gradient.mean, self._gradient.sd
        self.rate = self._reach(self.k, 1)

    @property
    def rates(self) -> Shares:
        """For each input, the rate when it alone moves. Their squares sum to that of ``rate``."""
        return Shares(*(self._reach(k, 1) for k in self.alone))

    def _reach(self, k: float, epsilon: float = USUAL_STEP) -> float:
        """How far a step moves the mean, to first order, if the inputs that move have this k."""
        return epsilon * self.sd * math.sqrt(2 * k)

    def _slope(self, change: Solution) -> tuple[float, Array]:
        """The mean's slope along one change, in sd, and each point's part in its error."""
        standard, direct = self._gradient.standard, self._gradient.direct
        parts = standard * self._score(change) + direct @ change.keywords
        return parts.sum(), parts - self._problem.posterior.weights * parts.sum()

    def _influence(self) -> Array:
        """Here k is the square of the mean's slope, over the variance."""
        slope, of_slope = self._slope(self._solution)
        of_variance = self._gradient.standard**2 - self._problem.posterior.weights
        return 2 * slope * of_slope - slope**2 * of_variance

    def _doubt(self) -> float:
        """Two more things can be missed: a slope, and a part of the variance.

        A slope found to be 0 ± σ may be 2σ, and σ is largest where the scores are. And draws that
        miss a skewed quantity's tail give too small a variance, and so too large a k.
        """
        noise = self._problem.posterior.error(self._slope(self._steepest)[1])
        return super()._doubt() + 2 * noise**2 + self.k * self._gradient.unseen

    def perturbed(self, epsilon: float) -> QuantityStep:
        """An exact step along ``direction``. A positive ``epsilon`` raises the ``mean``."""
        self._gradient.require_unchanged()
        step = super().perturbed(epsilon)
        _, mean, _ = self._quantity.moments(step.posterior, [step.model])
        if not math.isfinite(mean):
            raise ValueError(
                f"A step of {epsilon:g} is too large. The quantity's mean is then infinite, or "
                "rests on too few points to measure."
            )
        return QuantityStep(**vars(step), mean=mean)

    def tipping_point(self, value: float) -> QuantityStep:
        """The exact step along ``direction`` that takes the mean to ``value``.

        Its ``epsilon`` is negative for a value below the mean. It is refused if none is found
        before a step fails, or passes 10. Another direction could get there a little sooner.
        """
        wanted, start = as_number(value, "value") - self.mean, self._problem.posterior

        @lru_cache(maxsize=2)
        def towards(epsilon: float) -> QuantityStep:
            return self.perturbed(math.copysign(epsilon, wanted))

        def short(epsilon: float) -> float:
            """How far the mean stays short of the value, after a step towards it."""
            step = towards(epsilon)
            gap = abs(wanted) - math.copysign(1, wanted) * (step.mean - self.mean)
            resampled = self._factors.halves and step.posterior.points is not start.points
            return 0.0 if resampled and abs(gap) < NEAR_ENOUGH * self.sd else gap

        if abs(wanted) < 1e-9 * self.sd or short(0) <= 0:
            return self.perturbed(0)
        # Walk outward until the value is passed. A step that fails is a wall, to be approached.
        near, wall, reason = 0.0, LONGEST_STEP, ""
        far = min(abs(wanted) / self.rate / 2, USUAL_STEP)
        while wall - near > 0.01 * wall > 1e-9:
            try:
                if short(far) <= 0:
                    return towards(optimize.brentq(short, near, far, xtol=1e-8 * far))
                near = far
            except ValueError as error:
                wall, reason = far, f" {error}"
            far = min(1.5 * far, (near + wall) / 2)
        raise ValueError(
            f"This direction does not take the mean from {self.mean:.4g} to {value:g} within a "
            f"step of {near:.2g}. Choose a nearer value, or let more inputs vary.{reason}"
        )

    def plot(
        self,
        kind: str = "reach",
        ax: Axes | None = None,
        *,
        epsilon: float | None = None,
        parameter: str | None = None,
    ) -> Axes:
        """Draw how far each input can move the mean, or a kind of :meth:`Robustness.plot`."""
        if kind != "reach":
            return super().plot(kind, ax, epsilon=epsilon, parameter=parameter)
        if parameter is not None:
            raise ValueError('parameter applies only to kind="posterior".')
        epsilon = USUAL_STEP if epsilon is None else as_number(epsilon, "epsilon")
        moves = [abs(epsilon) * rate for rate in (*self.rates, self.rate)]
        return plots.reach(ax, self._quantity.label, self.mean, self.sd, moves, epsilon)

    def _table(self) -> Table:
        mean, sd = number(self.mean, 4, beside=self.sd), number(self.sd, 3)
        table = printout.table(self._problem, self, (f"At ε = {USUAL_STEP}", self._reach))
        table.notes[:0] = [
            f"The mean of {self._quantity.label} is {mean} (sd {sd}), and at ε = {USUAL_STEP} it "
            f"can move by {number(self._reach(self.k), 2)}."
        ]
        return table
