"""The entry point."""

from collections.abc import Iterable
from typing import Any

from cumrob.conjugate.problem import ConjugateProblem
from cumrob.conjugate.sums import require_conjugate
from cumrob.general.inputs import Model
from cumrob.general.problem import GeneralProblem
from cumrob.result import Robustness
from cumrob.validation import as_inputs


def cumulative_robustness(
    prior: Any,
    model: Any,
    x: Any,
    *,
    vary: str | Iterable[str] = ("prior", "model", "data"),
    axis: int = 0,
    draws: Any = None,
) -> Robustness:
    r"""Find the small change of prior, model and data that moves the posterior most.

    The cumulative robustness :math:`k` is the largest eigenvalue of :math:`A_I^{-1} A_{PS}`: the
    worst local ratio of the posterior's relative entropy to the distance between the inputs.

    Parameters
    ----------
    prior
        ``model.prior(...)`` in a conjugate family. Otherwise a :class:`Prior`, or a dict of them
        by parameter name.
    model
        One of the four conjugate families, or a :class:`Model`.
    x
        The observations. In a conjugate family a two-dimensional array is many data sets.
    vary
        The inputs that may move. ``vary="prior"`` gives McCulloch's measure.
    axis
        The axis along which the observations run.
    draws
        For a :class:`Model`, posterior draws by parameter name, each shaped (draw,) or
        (chain, draw): a dict, a DataFrame, or ``fit["posterior"]`` from PyMC or ArviZ. A model
        with one parameter needs none.

    Examples
    --------
    >>> import cumrob as cr
    >>> model = cr.Weibull(power=2)
    >>> prior = model.prior(interval=(40, 160))
    >>> result = cr.cumulative_robustness(prior, model, cr.datasets.ball_bearings())
    >>> round(result.k, 2), round(result.shares.data, 2)
    (11.47, 0.78)
    """
    inputs = as_inputs(vary)
    if isinstance(model, Model):
        return Robustness(GeneralProblem(prior, model, x, inputs, axis, draws))
    require_conjugate(prior, model)
    if draws is not None:
        raise TypeError("draws is for a cumrob.Model. A conjugate posterior is known exactly.")
    return Robustness(ConjugateProblem(prior, model, x, inputs, axis))
