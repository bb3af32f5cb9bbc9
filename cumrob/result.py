"""What an analysis returns."""

from collections.abc import Callable
from typing import Any

from cumrob.display import Table, number
from cumrob.problem import Problem
from cumrob.quantity import Quantity
from cumrob.sensitivity import USUAL_STEP, Sensitivity
from cumrob.validation import NoRateError
from cumrob.worst_case import WorstCase


class Robustness(WorstCase):
    """The result of :func:`cumulative_robustness`: the worst case for the whole posterior.

    Attributes
    ----------
    k : float
        The cumulative robustness: the largest local ratio of the posterior distance to the input
        distance. The larger it is, the more sensitive the posterior. For many data sets, an array.
    shares : Shares
        How the worst change divides among the prior, the model and the data.
    prior_shares : dict
        The prior's share, divided among the parameters.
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
        """A copy of the data, as floats or as :class:`Censored`."""
        return self._problem.x

    def sensitivity(self, quantity: str | Callable[..., Any]) -> Sensitivity:
        """How far the posterior mean of one quantity can move.

        Parameters
        ----------
        quantity
            The name of a parameter, or of an element such as ``"effect[0]"``. Or a function whose
            arguments name parameters and the model's indices, of which ``**indices`` takes all.
            Scalars arrive shaped (point,), and vectors (point, element). A true-or-false value
            gives a probability. A conjugate family's parameter is ``theta``.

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
        return Sensitivity(self._problem, Quantity(quantity, self._problem), self._solution)

    def summary(self) -> Table:
        """Each parameter's mean and sd, and how far each input can move it at ε = 0.1."""
        self._require_one("summary")
        rows = []
        for name in self.posterior.names:
            quantity = Quantity(name, self._problem)
            try:
                found = Sensitivity(self._problem, quantity, self._solution)
                mean, sd, rates = found.mean, found.sd, (*found.rates, found.rate)
                moves = [number(USUAL_STEP * rate, 2) if rate else "–" for rate in rates]
            except NoRateError:
                _, mean, sd = quantity.moments(self.posterior, [self.model])
                moves = ["?"] * 4
            rows.append([name, number(mean, 4, beside=sd), number(sd, 3), *moves])
        notes = [f"The last four columns say how far the mean can move at ε = {USUAL_STEP}."]
        if any("?" in row for row in rows):
            notes += ["A ? marks a variance that is infinite, or a move that cannot be measured."]
        header = ["Parameter", "Mean", "Sd", "Prior", "Model", "Data", "All"]
        return Table(header, rows, notes=notes)
