"""Refusals of priors and models that would give a wrong answer, each with its cause."""

import numpy as np

from cumrob.data import Censored
from cumrob.distributions import Distribution
from cumrob.general.chart import Chart
from cumrob.general.points import Function, Points, blocks, count, take
from cumrob.general.terms import Joint, Term
from cumrob.inputs import MODEL
from cumrob.validation import Array, refuse

UNDERFLOW = -745.0  # The logarithm of the least positive float.
UNSEEN = 30.0  # A point this many nats below the peak adds nothing to the posterior.
FAR = 5.0  # A prior's mass beyond this normal score hardly changes its information.
NOTHING_FITS = (
    "wherever it was tried, the density of some observation is zero or underflows. Look for a wild "
    "observation, or a covariate in very large units"
)


def require_rowwise(function: Function, points: Points) -> None:
    """Raise unless a function gives the last point the same values alone as among the others."""
    together, alone = function(points)[-1], function(take(points, [-1]))[0]
    if not np.allclose(together, alone, rtol=1e-6, atol=0, equal_nan=True):
        raise ValueError(
            "The function's value at one point depends on the other points. Write it for one point "
            "at a time, with no mean or sum over them."
        )


@np.errstate(all="ignore")
def try_out(joint: Joint) -> Distribution:
    """Refuse a term that fails at three points from the prior. Return the model's law at them."""
    points = joint.split(np.random.default_rng(0).normal(0, 0.5, (3, joint.unknowns)))
    for term in *joint.priors, joint.likelihood:
        try:
            law = term.law(points)
            support = np.array(law.support())
            if support.dtype == object:
                raise TypeError("a covariate holds Python objects.")
            np.broadcast_to(support[0], (3, term.size))
            if term.owner != MODEL:
                values = law.at_normal_score(term.at(points))
                points[term.owner] = values.reshape(points[term.owner].shape)
            if term.parents and support.ndim == 3:
                require_rowwise(term.log_density, points)
        except (TypeError, ValueError, IndexError, NotImplementedError) as error:
            raise ValueError(
                f"{term.label.capitalize()} could not be evaluated: {error}\nParameters arrive "
                "with a row for each of many points. So use NumPy's functions, not math's, and "
                "write beta @ X.T and beta[:, [0]], not X @ beta or beta[0]. A covariate must be "
                "a NumPy array of numbers, as from .to_numpy(float), with one value for each of "
                f"the {joint.likelihood.size} observations. A vector's prior needs .expand(size). "
                "SciPy's Mixture takes no arrays, so it cannot depend on a parameter."
            ) from error
        if law.discrete and term.owner != MODEL:
            raise ValueError(f"The prior of {term.owner!r} must be continuous.")
        if not term.parents and (np.isnan(support).any() or np.isnan(law.ppf(0.5)).any()):
            flat = any(np.isinf(argument).any() for argument in law.arguments)
            fault = "is improper. Give it finite ends" if flat else "has a keyword out of range"
            raise ValueError(f"The prior of {term.owner!r} {fault}: {term.source}.")
    if support.ndim < 3:
        raise ValueError(f"The model does not use its parameters, {list(points)}.")
    return law


def require_defined(joint: Joint, moving: set[str]) -> None:
    """Refuse a moving prior with mass where a law is undefined, since A_PR would count that mass.

    From near the middle, each parameter that moves with the inputs is sent across its prior.
    """
    for prior in joint.priors:
        if not moving & {prior.owner, *prior.parents}:
            continue
        moving, z = moving | {prior.owner}, np.full((11, joint.unknowns), 0.1)
        prior.at(joint.split(z))[:, 0] = np.linspace(-FAR, FAR, 11)  # This is a view of z.
        points = Chart(joint).points(z)
        for term in (term for term in joint.terms.values() if term.parents):
            for row in np.flatnonzero(np.isnan(term.law(points).support()[0]).any(axis=-1)):
                point = take(points, [row])
                if not _is_beyond_floats(term, point):
                    raise ValueError(
                        f"The prior of {prior.owner!r} has mass where {term.label} is undefined, "
                        f"as at {point[prior.owner].flat[0]:.3g}. See that no keyword is out of "
                        "its range, and use a prior that stays in range, such as stats.halfnorm."
                    )


def _is_beyond_floats(term: Term, point: Points) -> bool:
    """Whether a law is undefined only because a number overflowed, or rounded to zero."""
    if not all(np.isfinite(point[name]).all() for name in term.parents):
        return True
    try:
        with np.errstate(over="raise", divide="raise"):
            law = term.law(point)
    except FloatingPointError:
        return True
    undefined, *arguments = np.broadcast_arrays(
        np.isnan(law.support()[0]), *(each for each in law.arguments if np.ndim(each) == 2)
    )
    rounded = np.any([(each == 0) | np.isinf(each) for each in arguments], axis=0)
    return bool(np.all(rounded | ~undefined))


def require_no_underflow(joint: Joint, lost: Points, peak: Points) -> None:
    """Refuse if points of no density could matter, had SciPy's density only underflowed there."""
    most = np.zeros(count(lost))
    for term in joint.terms.values():
        floor = min(UNDERFLOW, term.log_densities(term.law(peak), peak).min())
        for rows, block in blocks(lost, term.size):
            law = term.law(block)
            logs = term.log_densities(law, block)
            logs[(logs == -np.inf) & term.in_support(law, block)] = floor
            most[rows] += logs.sum(axis=1)
    # Where a value has rounded to an edge, an infinite density stands for next to no mass.
    if np.any(most[most < np.inf] > joint.log_density(peak) - UNSEEN):
        raise ValueError(
            "The posterior may lie where SciPy's density for a prior or the model underflows to "
            "zero. Check that the prior suits the data's units, and look for a wild observation."
        )


def explain(joint: Joint, points: Points, *, everywhere: bool) -> None:
    """Name the observations whose density is unusable at all of the points, or at any."""
    term, x = joint.likelihood, joint.inputs.x
    usable: Array = np.zeros(term.size)  # At how many points, of those where the model is defined.
    defined = 0
    for _, block in blocks(points, term.size):
        logs = term.log_densities(term.law(block), block)
        logs = logs[~np.isnan(logs).all(axis=1)]
        usable, defined = usable + np.isfinite(logs).sum(axis=0), defined + len(logs)
    if not defined:
        raise ValueError(f"{joint.inputs.model} has a keyword or a parameter out of its range.")
    remedy = "Its density is zero, infinite or underflows: is it outside the model's support?"
    if isinstance(x, Censored):
        remedy += " Give a zero that was rounded as an interval, such as 0 to 0.5."
    refuse(usable == 0 if everywhere else usable < defined, "x", "impossible value", remedy)
