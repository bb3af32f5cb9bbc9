"""What an analysis returns: the worst case for the whole posterior, and for one quantity."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import optimize

from cumrob import plots
from cumrob.data import Censored, ends
from cumrob.display import Table, number
from cumrob.eigenproblem import Factors, solve
from cumrob.inputs import DATA, MODEL
from cumrob.problem import Problem
from cumrob.quantity import NoVarianceError, Quantity, gradient
from cumrob.steps import Direction, Perturbation, QuantityStep, take_step
from cumrob.validation import Array, as_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_STEP = 0.1  # The ε at which tables and plots show how far a quantity can move.
LONGEST_STEP = 10.0  # The search for a tipping point ends here.


class Shares(NamedTuple):
    """A number for each input: its share of the worst change, or its k alone.

    Shares sum to 1. They say where the posterior is sensitive, and not that an input is wrong:
    for that, use :func:`check_conflict`.
    """

    prior: Any
    model: Any
    data: Any


class WorstCase:
    """What a :class:`Robustness` and a :class:`Sensitivity` have in common.

    Attributes
    ----------
    k : float
        The largest local ratio of the distance moved to the input distance. The larger it is, the
        greater the sensitivity. For many data sets, an array.
    shares : Shares
        How the worst change divides among the prior, the model and the data.
    prior_shares : dict
        The prior's share, divided among the parameters.
    """

    def __init__(self, problem: Problem, factors: Factors) -> None:
        self._problem, self._factors = problem, factors
        self._solution = solution = solve(factors, {*factors.inputs, DATA})
        self.k: Any = _plain(solution.k)
        if not np.all(self.k > 0):
            raise ValueError(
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
        """The same for each parameter's prior, by name."""
        return {name: _plain(solve(self._factors, [name]).k) for name in self.prior_shares}

    @cached_property
    def direction(self) -> Direction:
        """The worst change of the inputs, a :class:`Direction`."""
        priors, model = self._problem.inputs.split(self._changes)
        data = self._problem.data_change(math.sqrt(2) * self._solution.data)
        return Direction(self._problem.inputs.like_prior(priors), model, data)

    @property
    def _changes(self) -> dict[Any, Any]:
        # The input distance is νᵀA_Iν/2, so a distance of 1 takes √2 times the solution.
        changes = map(_plain, math.sqrt(2) * self._solution.keywords.T)
        return dict(zip(self._factors.coordinates, changes, strict=True))

    @cached_property
    def standard_error(self) -> float:
        """The Monte Carlo error of k, allowing for autocorrelation and bias. Otherwise it is 0."""
        if not self._factors.halves:
            return 0.0
        solution, points = self._solution, self._problem.posterior
        score = self._problem.scores(points).times(solution.keywords, solution.data)
        influence = self._influence(score) - self.k * self._problem.cost_influence(
            solution.keywords
        )
        return math.hypot(points.error(influence), solution.doubt)

    def _influence(self, score: Array) -> Array:
        """Each point's part in the error of k, which is the variance of the worst score."""
        return score**2 - self._problem.posterior.weights * (score @ score)

    def perturbed(self, epsilon: float) -> Perturbation:
        """Step ``epsilon``, of either sign, along ``direction``, giving a :class:`Perturbation`.

        It refuses a step that takes an input out of its range, or that the draws cannot support.
        """
        self._require_one("perturbed")
        epsilon = as_number(epsilon, "epsilon")
        return take_step(self._problem, self._changes, self.direction.data, epsilon)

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
        problem, names = self._problem, self._problem.inputs.scalar_names()
        if kind not in ("shares", "posterior", "data"):
            raise ValueError(f'kind must be "shares", "posterior" or "data", not {kind!r}.')
        if kind != "posterior" and (epsilon, parameter) != (None, None):
            raise ValueError('epsilon and parameter apply only to kind="posterior".')
        if parameter not in (None, *names):
            raise ValueError(f"parameter must be one of {names[:20]}, not {parameter!r}.")
        if kind == "shares":
            return plots.shares(ax, self.shares, self.k)
        if kind == "data":
            return plots.data(
                ax, *ends(problem.x), self.direction.data, problem.data_distance.moves
            )
        step = self._visible_step() if epsilon is None else self.perturbed(epsilon)
        name = parameter or names[0]
        before = plots.Marginal(problem.inputs.prior_of(name), problem.posterior)
        after = plots.Marginal(step.inputs.prior_of(name), step.posterior)
        return plots.posterior(ax, name, before, after, step.epsilon)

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

    def _rows(self) -> list[tuple[str, Any, Any]]:
        """Each input's label, share and k alone, or ``None`` for one that is held still."""
        owners = {coordinate.owner for coordinate in self._factors.coordinates}
        priors = [name for name in self.prior_shares if name in owners]
        by = self._problem.data_distance.name
        labels = "prior", "model", f"data, by {by}" if by else "data"
        rows = [
            (label, share, alone) if moves else (label, None, None)
            for label, share, alone, moves in zip(
                labels, self.shares, self.alone, (priors, MODEL in owners, by), strict=True
            )
        ]
        if len(self.prior_shares) > 1:
            rows[1:1] = [(f"… of {n}", self.prior_shares[n], self.priors_alone[n]) for n in priors]
        return rows

    def _notes(self) -> list[str]:
        """k, the data, and any one observation that takes over half of the data's part."""
        x, error = self._problem.inputs.x, self.standard_error
        k = f"k = {number(np.median(self.k), 4)}" + (f" ± {number(error, 2)}" if error else "")
        censored = f", of which {np.sum(~x.exact)} are censored" if isinstance(x, Censored) else ""
        if np.ndim(self.k):
            return [f"{k}, from n = {len(x)} observations. Medians of {self.k.size} sets."]
        notes = [f"{k}, from n = {len(x)} observations{censored}."]
        with suppress(ValueError):  # The data may have changed since.
            squares = (self.direction.data / (self._problem.data_distance.unit or 1)) ** 2
            if squares.max() > 0.501 * squares.sum():
                part = squares.max() / squares.sum()
                notes.append(
                    f"The observation at position {squares.argmax()} takes {part:.0%} of the "
                    "data's part."
                )
        return notes

    def _table(self) -> Table:
        rows = [
            [label, "held still", ""]
            if share is None
            else [label, f"{np.median(share):.3f}", number(np.median(alone), 3)]
            for label, share, alone in self._rows()
        ]
        return Table(["Input", "Share", "k alone"], rows, notes=self._notes())

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()

    def _repr_markdown_(self) -> str:
        return self._table()._repr_markdown_()


class Robustness(WorstCase):
    """The result of :func:`cumulative_robustness`: the worst case for the whole posterior.

    Attributes
    ----------
    prior, model
        The inputs that were analysed.
    posterior : ConjugatePrior or WeightedPoints
        The posterior before any change.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, problem.factors)
        self.prior, self.model = problem.inputs.prior, problem.inputs.model
        self.posterior = problem.posterior

    @property
    def x(self) -> Any:
        """The data, as floats or as :class:`Censored`."""
        return self._problem.x

    def sensitivity(self, quantity: str | Callable[..., Any]) -> Sensitivity:
        """How far the posterior mean of one quantity can move.

        Parameters
        ----------
        quantity
            The name of a parameter, or of an element such as ``"effect[0]"``. Or a function whose
            arguments name parameters and the model's indices. Scalars arrive shaped (point,), and
            vectors (point, element). A true-or-false value gives a probability. A conjugate
            family's parameter is ``theta``.

        Examples
        --------
        >>> import cumrob as cr
        >>> model = cr.Weibull(power=2)
        >>> prior = model.prior(interval=(50, 200))
        >>> result = cr.cumulative_robustness(prior, model, cr.datasets.ball_bearings())
        >>> short = result.sensitivity(lambda theta: theta < 65)
        >>> round(short.mean, 3), round(short.perturbed(0.1).mean, 3)
        (0.123, 0.251)
        """
        self._require_one("sensitivity")
        return Sensitivity(self._problem, Quantity(quantity, self._problem.inputs))

    def summary(self) -> Table:
        """Each parameter's mean and sd, and how far each input can move it at ε = 0.1."""
        self._require_one("summary")
        rows = []
        for name in self._problem.inputs.scalar_names():
            quantity = Quantity(name, self._problem.inputs)
            _, mean, sd = quantity.moments(self.posterior, [self.model])
            moves = ["–"] * 4
            with suppress(NoVarianceError):
                found = Sensitivity(self._problem, quantity)
                moves = [number(found._reach(k), 2) if k else "–" for k in (*found.alone, found.k)]
            rows.append([name, number(mean, 4, beside=sd), number(sd, 3), *moves])
        note = f"The last four columns say how far the mean can move at ε = {USUAL_STEP}."
        return Table(
            ["Parameter", "Mean", "Sd", "Prior", "Model", "Data", "All"], rows, notes=[note]
        )


class Sensitivity(WorstCase):
    """The result of :meth:`Robustness.sensitivity`: the worst case for one quantity.

    Its k is (rate/sd)²/2, and is the sum of the inputs' values of k alone.

    Attributes
    ----------
    mean, sd : float
        Of the quantity's posterior.
    rate : float
        The most that its mean can move per unit of ε, in its own units.
    """

    def __init__(self, problem: Problem, quantity: Quantity) -> None:
        self._quantity, self._gradient = quantity, gradient(problem, quantity)
        super().__init__(problem, self._gradient.factors)
        self.mean, self.sd = self._gradient.mean, self._gradient.sd
        self.rate = self._reach(self.k, 1)

    def _reach(self, k: float, epsilon: float = USUAL_STEP) -> float:
        return abs(epsilon) * self.sd * math.sqrt(2 * k)

    def _influence(self, score: Array) -> Array:
        """Here k is the square of the mean's slope, over the variance."""
        standard, weights = self._gradient.standard, self._problem.posterior.weights
        slopes = standard * score + self._gradient.direct @ self._solution.keywords
        slope = slopes.sum()
        return 2 * slope * (slopes - weights * slope) - slope**2 * (standard**2 - weights)

    def perturbed(self, epsilon: float) -> QuantityStep:
        """The same, with the quantity's new ``mean``. A positive step raises it."""
        step = super().perturbed(epsilon)
        mean = float(self._quantity.moments(step.posterior, [step.model])[1])
        if not math.isfinite(mean):
            raise ValueError(f"A step of {epsilon:g} is too large. The quantity then has no mean.")
        return QuantityStep(**vars(step), mean=mean)

    def tipping_point(self, value: float) -> QuantityStep:
        """The exact step along ``direction`` that takes the mean to ``value``.

        Its ``epsilon`` is negative for a value below the mean. It is refused if none is found
        before a step fails, or passes 10. Another direction could get there a little sooner.
        """
        wanted = as_number(value, "value") - self.mean

        def short(epsilon: float) -> float:
            """How far the mean stays short of the value, after a step towards it."""
            moved = self.perturbed(math.copysign(epsilon, wanted)).mean - self.mean
            return abs(wanted) - math.copysign(1, wanted) * moved

        if abs(wanted) < 1e-9 * self.sd or short(0) <= 0:
            return self.perturbed(0)
        near, wall, reason = 0.0, LONGEST_STEP, ""
        far = min(abs(wanted) / self.rate / 2, USUAL_STEP)
        while wall - near > 0.01 * wall > 1e-9:
            try:
                if short(far) <= 0:
                    root = optimize.brentq(short, near, far, xtol=1e-8 * far)
                    return self.perturbed(math.copysign(root, wanted))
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
        """The same, but by default it shows how far each input can move the mean at ε = 0.1."""
        if kind != "reach":
            return super().plot(kind, ax, epsilon=epsilon, parameter=parameter)
        if parameter is not None:
            raise ValueError('parameter applies only to kind="posterior".')
        epsilon = USUAL_STEP if epsilon is None else as_number(epsilon, "epsilon")
        moves = [self._reach(k, epsilon) for k in (*self.alone, self.k)]
        return plots.reach(ax, self._quantity.label, self.mean, self.sd, moves, epsilon)

    def _table(self) -> Table:
        table, alone = super()._table(), [row[2] for row in self._rows()]
        moves = ["" if k is None else "± " + number(self._reach(k), 2) for k in alone]
        header, *rows = (
            [*row, move]
            for row, move in zip(table.rows, [f"At ε = {USUAL_STEP}", *moves], strict=True)
        )
        first = (
            f"The mean of {self._quantity.label} is {number(self.mean, 4, beside=self.sd)} (sd "
            f"{number(self.sd, 3)}).\nAt ε = {USUAL_STEP} it can move by "
            f"{number(self._reach(self.k), 2)}."
        )
        return Table(header, rows, notes=[first, *table.notes])


def _plain(value: Any) -> Any:
    """A float for one data set, and an array for many."""
    return value if np.ndim(value) else float(value)
