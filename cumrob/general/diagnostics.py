"""Tests that draws come from the posterior of the prior, the model and the data as typed."""

from typing import Any

import numpy as np
from scipy import stats

from cumrob.general.draws import Draws, autocovariances, by_chain, error_of_mean, names
from cumrob.general.terms import Joint
from cumrob.inputs import MODEL
from cumrob.validation import Array

ERRORS = 5  # A flow of this many standard errors is refused.
LEAST_FLOW = 0.002  # So is none smaller than this, whose error may rest on a handful of moves.
FEW_DRAWS = 30  # At this effective number, twice as many errors are allowed.
JUMP = 0.6  # In posterior standard deviations.
MOST_VALUES = 4_000_000  # Log densities for the test, unless two axes need more.
LEAST_TESTED = 2000  # Draws on each axis, which is enough to find a spread that is 15% off.
MOST_AXES = 50
LEAST_SPREAD = 0.02  # Of a chain, as a part of the usual chain's.
MOST_RHAT = 1.5  # Right chains stay below this even when they are very sticky.


def require_posterior(given: Any, draws: Draws, joint: Joint, logs: dict[str, Array]) -> None:
    """``logs`` has each term's log density at the draws, and ``given`` is what the user passed."""
    _compare_stored(given, logs)
    z, here = draws.z, draws.chart.log_prior(draws.z) + logs[MODEL]
    # Scalars come first, since a mistyped prior shows in them, and then the likeliest elements.
    order = np.lexsort([-_suspicion(stats.zscore(z), here), joint.sizes])
    columns = order[: min(MOST_AXES, len(z) // 20)]
    _require_mixed(z[:, columns].T, draws.chains)
    cost = 2 * max(term.size for term in joint.terms.values())
    _require_stationary(draws, columns, here, cost)


def _compare_stored(fit: Any, logs: dict[str, Array]) -> None:
    """A fit's own log densities must be ours, up to constants."""
    groups, stored = names(fit), {}
    if "posterior" not in groups:
        return
    if "log_likelihood" in groups:
        stored[MODEL] = [fit["log_likelihood"][name] for name in names(fit["log_likelihood"])]
    if "log_prior" in groups:
        stored |= {
            name: [fit["log_prior"][name]] for name in names(fit["log_prior"]) if name in logs
        }
    for owner, arrays in stored.items():
        ours = logs[owner]
        theirs = sum(
            by_chain(each, "The fit").reshape(ours.size, -1).sum(axis=1) for each in arrays
        )
        # The allowance is for a fit in single precision.
        if not np.std(theirs - ours) < 1e-4 * np.std(ours) + 1e-6 * (1 + np.abs(ours).mean()):
            group = "log_likelihood" if owner == MODEL else "log_prior"
            what = "" if owner == MODEL else "the prior of "
            raise ValueError(
                f"The fit's {group} differs from that of {what}{owner} as typed here. Check that "
                "both have the same distributions, numbers and data."
            )


def _require_mixed(series: Array, chains: int) -> None:
    """Refuse chains that disagree, and a series that is really several chains interleaved."""
    ranks, size, count = stats.rankdata(series, axis=1), series.shape[1], max(chains, 4)

    def spreads(values: Array) -> Array:
        """Within each chain. One long chain is judged by its quarters."""
        return values[:, : size // count * count].reshape(len(values), count, -1).std(axis=2)

    within = spreads(series)
    stuck = np.min(within.T / np.median(within, axis=1)) < LEAST_SPREAD
    rhat = ranks.std(axis=1) / np.sqrt(np.mean(spreads(ranks) ** 2, axis=1))
    if stuck or rhat.max() > MOST_RHAT:
        raise ValueError(
            "The draws do not come from one posterior: their chains, or the parts of one chain, "
            "disagree or are stuck. Keep the draws in their order, drop the warm-up, and check "
            "that the sampler converged."
        )
    covariances = autocovariances(ranks[:, None]).mean(axis=0)
    correlations = np.abs(covariances[1 : size // 2] / covariances[0])
    if correlations.max() > correlations[0] + 6 / np.sqrt(size):
        raise ValueError(
            f"The draws are more alike {correlations.argmax() + 1} apart than side by side, so "
            "they seem to be interleaved chains or walkers. Shape them (chain, draw): from emcee, "
            "pass sampler.get_chain()[..., j].T for parameter j, without flat=True."
        )


def _require_stationary(draws: Draws, columns: Any, here: Array, cost: int) -> None:
    """Refuse draws that one Metropolis step would carry away.

    From the true posterior each move is as likely as its reverse. So along any axis there is no
    net flow up or down, nor in or out from the mean.
    """
    z, size = draws.z, len(draws.z)
    root, standard = _axes(z[:, columns])
    # Large data make a jump costly, and then only the most suspect axes are tried.
    axes = np.argsort(-_suspicion(standard, here))[: max(2, MOST_VALUES // (cost * LEAST_TESTED))]
    every = 1 if cost * axes.size * size <= MOST_VALUES else max(1, size // LEAST_TESTED)
    rows = np.arange(size).reshape(draws.chains, -1)[:, ::every]
    for axis in axes:
        jump = np.zeros(z.shape[1])
        jump[columns] = JUMP * root[axis]
        trials = np.concatenate([z[rows.ravel()] + jump, z[rows.ravel()] - jump])
        gains = draws.chart.log_density(trials).reshape(2, *rows.shape) - here[rows]
        up, down = np.exp(np.minimum(gains, 0))  # The chances of accepting each jump.
        place = standard[rows, axis]
        outward = up * np.clip(place + JUMP / 2, -3, 3) - down * np.clip(place - JUMP / 2, -3, 3)
        flows = np.array([up - down, outward])
        # The errors are themselves unsure, and more so the fewer the effective draws.
        allowed = ERRORS * (1 + FEW_DRAWS * error_of_mean(place) ** 2) * error_of_mean(flows)
        if np.any(np.abs(flows.mean(axis=(1, 2))) > allowed + LEAST_FLOW):
            raise ValueError(
                "The draws do not come from the posterior of this prior, model and x: a Metropolis "
                "step would move them away. Check that all three match the fit, and that it "
                "converged."
            )


def _axes(z: Array) -> tuple[Array, Array]:
    """Axes along which no flow is masked by a correlation, and the draws' places along them."""
    centred, sd = z - z.mean(axis=0), z.std(axis=0)
    values, vectors = np.linalg.eigh((centred / sd).T @ (centred / sd) / len(z))
    root = vectors * np.sqrt(np.maximum(values, 1e-14)) @ vectors.T * sd  # The symmetric root.
    return root, centred @ np.linalg.inv(root)


def _suspicion(standard: Array, logs: Array) -> Array:
    """How far each axis is from Cov(s, log p) = 0 and Cov(s², log p) = -1, as for normal draws."""
    centred = (logs - logs.mean()) / logs.size
    return np.hypot(centred @ standard, (centred @ standard**2 + 1) / np.sqrt(2))
