"""What an analysis returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from cumrob import plots
from cumrob.display import Table
from cumrob.eigenproblem import Factors, Shares, Solution, solve
from cumrob.validation import Array, as_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Direction(NamedTuple):
    """The worst change of the inputs, scaled so that the quadratic input distance is 1.

    In a conjugate family it raises the posterior mean of log θ. Otherwise it raises the mean of
    the first parameter. An input that may not move has zeros.

    Attributes
    ----------
    prior : dict
        For a conjugate prior, the changes to the logarithms of its ``centre``, (α₂/α₁)^(1/p), and
        its ``spread``, 1/(p√α₁). For a :class:`Prior`, the change to each keyword in its own
        units. For a dict of priors, one such dict for each parameter.
    model : dict
        For a conjugate family, the change to the logarithm of each index. For a :class:`Model`,
        the change to each keyword in its own units.
    data : ndarray
        The change to each observation, in the data's units.
    """

    prior: dict[str, Any]
    model: dict[str, Any]
    data: Array


@dataclass(frozen=True, eq=False)
class Perturbation:
    """The inputs after a finite step ε in the worst direction, and what the step did.

    Attributes
    ----------
    prior, model, x, posterior
        The new inputs, and the posterior that they give.
    input_distance : float
        d_I, with no quadratic approximation. It tends to ε².
    posterior_distance : float
        d_PS, likewise. It tends to kε².
    """

    prior: Any
    model: Any
    x: Array
    posterior: Any
    input_distance: float
    posterior_distance: float


class Problem(Protocol):
    """What a method, conjugate or general, supplies to a result."""

    prior: Any
    model: Any
    posterior: Any

    @property
    def x(self) -> Array: ...
    def factors(self) -> Factors: ...
    def direction(self, solution: Solution) -> Direction: ...
    def step(self, direction: Direction, epsilon: float) -> Perturbation: ...
    def standard_error(self, solution: Solution) -> float: ...
    def prior_shares(self, solution: Solution) -> dict[str, Any]: ...


class Robustness:
    """The result of :func:`cumulative_robustness`.

    Attributes
    ----------
    k : float
        The cumulative robustness: the largest local ratio of the posterior distance to the input
        distance. The larger it is, the more sensitive the posterior. For many data sets, an array.
    shares : Shares
        How the worst change divides among the prior, the model and the data.
    standard_error : float
        The Monte Carlo error of k, allowing for autocorrelation. It is 0 without ``draws``.
    prior_shares : dict
        The prior's share, divided among the parameters.
    prior, model
        The inputs that were analysed.
    posterior : ConjugatePrior or WeightedPoints
        The posterior before any change.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._solution = solution = solve(problem.factors())
        many = np.ndim(solution.k)
        self.k: Any = solution.k if many else float(solution.k)
        self.shares = solution.shares if many else Shares(*map(float, solution.shares))
        self.standard_error = problem.standard_error(solution)
        self.prior_shares = problem.prior_shares(solution)
        self.prior, self.model, self.posterior = problem.prior, problem.model, problem.posterior

    @property
    def x(self) -> Array:
        """The data, as floats."""
        return self._problem.x

    @cached_property
    def direction(self) -> Direction:
        """The worst change of the inputs, a :class:`Direction`."""
        return self._problem.direction(self._solution)

    def perturbed(self, epsilon: float) -> Perturbation:
        """Step ``epsilon``, of either sign, along ``direction``, giving a :class:`Perturbation`.

        It refuses a step that takes an input out of its range, or that the draws cannot support.
        """
        self._require_one("perturbed")
        return self._problem.step(self.direction, as_number(epsilon, "epsilon"))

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
            For ``"posterior"``, the parameter to show. By default it is the first.
        """
        self._require_one("plot")
        return plots.draw(self, kind, ax, epsilon, parameter)

    def _require_one(self, method: str) -> None:
        if np.ndim(self.k):
            raise ValueError(f"{method} needs one data set, not {self.k.size}. Analyse one alone.")

    def _table(self) -> Table:
        k = f"{np.median(self.k):.4g}"
        if self.standard_error:
            k += f" ± {self.standard_error:.2g}"
        rows = [
            [f"{name} share", f"{np.median(s):.3f}"] for name, s in self.shares._asdict().items()
        ]
        if len(self.prior_shares) > 1:
            rows[1:1] = [[f"… of which {n}", f"{s:.3f}"] for n, s in self.prior_shares.items()]
        heading = f"median of {self.k.size} data sets" if np.ndim(self.k) else "value"
        return Table(["Cumulative robustness", heading], [["k", k], *rows])

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()

    def _repr_markdown_(self) -> str:
        return self._table()._repr_markdown_()
