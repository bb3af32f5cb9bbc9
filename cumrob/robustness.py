"""The entry point."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cumrob.conjugate.models import require_conjugate
from cumrob.conjugate.problem import MOST_COPIED, ConjugateProblem
from cumrob.data import Censored, as_observations
from cumrob.data_distance import choose
from cumrob.general.checks import try_out
from cumrob.general.problem import GeneralProblem
from cumrob.general.terms import Joint
from cumrob.general.wrappers import Model, require_matching
from cumrob.inputs import Inputs
from cumrob.result import Robustness
from cumrob.validation import as_vector, refuse_negative


def cumulative_robustness(
    prior: Any,
    model: Any,
    x: Any,
    *,
    vary: str | Iterable[str] = ("prior", "model", "data"),
    data_distance: str | None = None,
    axis: int | None = None,
    draws: Any = None,
    rng: Any = 0,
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
        The observations, as numbers or as :class:`Censored`.
    vary
        The inputs that may move. ``vary="prior"`` gives McCulloch's measure.
    data_distance
        ``"values"`` moves the observations, as the paper does, and is the default. ``"weights"``
        moves their weights in the likelihood. Censored and discrete data move by weights.
    axis
        For many data sets in a conjugate family, the axis along which the observations run.
    draws
        For a :class:`Model`, a whole PyMC or ArviZ fit, or posterior draws by parameter name in
        a dict or a data frame. Each is shaped (draw,) or (chain, draw), and a vector has a last
        axis of elements. Without them the library integrates up to 30 unknowns itself.
    rng
        A seed or a generator, for the points that integrate several parameters.

    Examples
    --------
    >>> import cumrob as cr
    >>> model = cr.Weibull(power=2)
    >>> prior = model.prior(interval=(40, 160))
    >>> result = cr.cumulative_robustness(prior, model, cr.datasets.ball_bearings())
    >>> round(result.k, 2), round(result.shares.data, 2)
    (11.47, 0.78)
    """
    moving = set(vary) if np.iterable(vary) and not isinstance(vary, str) else {vary}
    if not moving or not moving <= {"prior", "model", "data"}:
        raise ValueError(f'vary must name some of "prior", "model" and "data", not {vary!r}.')
    censored = isinstance(x, Censored)
    if censored and axis not in (None, 0, -1):
        raise ValueError(f"axis is {axis!r}, but Censored holds one data set.")
    if not censored:
        x = as_observations(x, axis)
    elif x.exact.all():  # With nothing censored they are plain data, but still move by weights.
        x = x.lower

    if isinstance(model, Model):
        require_matching(prior, model)
        x = x if isinstance(x, Censored) else as_vector(x, "x").copy()
    else:
        require_conjugate(prior, model)
        if draws is not None:
            raise TypeError("draws is for a cumrob.Model. A conjugate family needs none.")
        if not isinstance(x, Censored):
            inputs = Inputs(prior, model, x.copy(order="K") if x.size <= MOST_COPIED else x)
            distance = choose(data_distance, moving, movable=not censored)
            return Robustness(ConjugateProblem(inputs, moving, distance, axis))
        # Censoring spoils conjugacy, so these data go on to the general method.
        refuse_negative((x.upper < 0) | ((x.lower < 0) & np.isfinite(x.lower) & np.isinf(x.upper)))

    joint = Joint(Inputs(prior, model, x))
    discrete = try_out(joint).discrete
    distance = choose(data_distance, moving, movable=not (censored or discrete))
    seed = int(np.random.default_rng(rng).integers(2**63))
    return Robustness(GeneralProblem(joint, moving, distance, draws, seed))
