"""The worst change of the inputs, whether for the whole posterior or for one quantity."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cumrob import plots, printout
from cumrob.data import ends
from cumrob.display import Table
from cumrob.eigenproblem import Factors, Solution, solve
from cumrob.inputs import DATA, MODEL
from cumrob.problem import Problem
from cumrob.steps import Direction, Perturbation, take_step
from cumrob.validation import Array, NoRateError, as_number, require_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Shares(NamedTuple):
    """A number for each input: its share of the worst change, or its k or rate alone.

    Shares sum to 1. They say where the posterior is sensitive, and not that an input is wrong:
    for that, use :func:`check_conflict`.
    """

    prior: Any
    model: Any
    data: Any


class WorstCase:
    """What a :class:`Robustness` and a :class:`Sensitivity` have in common."""

    _plots: tuple[str, ...] = "shares", "posterior", "data"

    def __init__(self, problem: Problem, factors: Factors) -> None:
        self._problem, self._factors = problem, factors
        self._solution = solution = solve(factors, {*factors.of_inputs, DATA})
        self.k: Any = _plain(solution.k)
        if not (solution.k > 0).all():
            raise NoRateError(
                "What may move has no effect, or one too small for a float. By weights, that is so "
                "of one observation, or of data that are all equal. Let another input vary."
            )

        def share(owner: str) -> Any:
            return _plain(solution.shares.get(owner, 0.0))

        self.prior_shares = {name: share(name) for name in problem.inputs.priors}
        self.shares = Shares(sum(self.prior_shares.values()), share(MODEL), share(DATA))

    @cached_property
    def alone(self) -> Shares:
        """For each input, k when it alone moves. An input that is held still has 0.

        A prior that depends on an index follows the model by the least that it can.
        """
        groups = self._problem.inputs.priors, [MODEL], [DATA]
        return Shares(*(_plain(solve(self._factors, owners).k) for owners in groups))

    @cached_property
    def priors_alone(self) -> dict[str, Any]:
        """For each parameter, by name, k when its prior alone moves."""
        return {name: _plain(solve(self._factors, [name]).k) for name in self.prior_shares}

    @cached_property
    def direction(self) -> Direction:
        """The worst change of the inputs, a :class:`Direction`."""
        priors, model = self._problem.inputs.split(self._changes)
        return Direction(self._problem.inputs.like_prior(priors), model, self._data_change.copy())

    @property
    def _changes(self) -> dict[Any, Any]:
        # The input distance is νᵀA_Iν/2, so a distance of 1 takes √2 times the solution.
        changes = map(_plain, math.sqrt(2) * self._solution.keywords.T)
        return dict(zip(self._factors.coordinates, changes, strict=True))

    @cached_property
    def _data_change(self) -> Array:
        return self._problem.data_change(math.sqrt(2) * self._solution.data)

    @cached_property
    def standard_error(self) -> float:
        """The Monte Carlo error of k, allowing for autocorrelation and bias. It is 0 if exact."""
        if not self._factors.halves:
            return 0.0
        costs = self.k * self._problem.cost_influence(self._solution.keywords)
        return math.hypot(self._problem.posterior.error(self._influence() - costs), self._doubt())

    def _score(self, change: Solution) -> Array:
        """Each point's score along one change, times the root of its weight."""
        return self._problem.factors.posterior.times(change.keywords, change.data)

    def _influence(self) -> Array:
        """Each point's part in the error of k, which is the variance of the worst score."""
        score = self._score(self._solution)
        return score**2 - self._problem.posterior.weights * (score @ score)

    def _doubt(self) -> float:
        """The error that is not a sum of such parts."""
        return self._solution.doubt

    def perturbed(self, epsilon: float) -> Perturbation:
        """Step ``epsilon``, of either sign, along ``direction``, giving a :class:`Perturbation`.

        It refuses a step that takes an input out of its range, or that the draws cannot support.
        """
        self._require_one("perturbed")
        epsilon = as_number(epsilon, "epsilon")
        return take_step(self._problem, self._changes, self._data_change, epsilon)

    def plot(
        self,
        kind: str = "shares",
        ax: Axes | None = None,
        *,
        epsilon: float | None = None,
        parameter: str | None = None,
    ) -> Axes:
        """Draw the result on matplotlib axes, and return them.

        Parameters
        ----------
        kind
            ``"shares"``; ``"posterior"``, for prior and posterior before and after the worst
            change; or ``"data"``, for the change to each observation.
        ax
            The axes to draw on. By default a new figure is made.
        epsilon
            For ``"posterior"``, the step. By default it moves the posterior by about half a
            standard deviation, or less if the inputs cannot go that far.
        parameter
            For ``"posterior"``, the parameter or the element to show. By default it is the first.
        """
        self._require_one("plot")
        problem, name = self._problem, parameter or self._problem.posterior.names[0]
        if kind not in self._plots:
            raise ValueError(f"kind must be one of {self._plots}, not {kind!r}.")
        if kind != "posterior" and (epsilon, parameter) != (None, None):
            raise ValueError('epsilon and parameter apply only to kind="posterior".')
        if kind == "shares":
            return plots.shares(ax, self.shares, self.k)
        if kind == "data":
            return plots.data(ax, *ends(problem.x), self._data_change, problem.data_distance.moves)
        require_name(name, problem.posterior.names)
        step = self._visible_step() if epsilon is None else self.perturbed(epsilon)
        return plots.posterior(ax, name, problem, step)

    def _visible_step(self) -> Perturbation:
        """A step that moves the posterior by half a standard deviation, or the nearest allowed."""
        epsilon = min(0.3, float(f"{0.5 / math.sqrt(2 * self.k):.1g}"))
        for shrink in (1, -1, 2, -2, 5, -5, 20, -20, 100):
            with suppress(ValueError):
                return self.perturbed(epsilon / shrink)
        return self.perturbed(-epsilon / 100)

    def _require_one(self, method: str) -> None:
        if np.ndim(self.k):
            raise ValueError(f"{method} needs one data set, not {self.k.size}. Analyse one alone.")

    def _table(self) -> Table:
        return printout.table(self._problem, self)

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()

    def _repr_markdown_(self) -> str:
        return self._table()._repr_markdown_()


def _plain(value: Any) -> Any:
    """A float for one data set, and an array for many."""
    return value if isinstance(value, np.ndarray) and value.ndim else float(value)
