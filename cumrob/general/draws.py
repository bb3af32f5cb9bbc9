"""Read posterior draws, test that they belong to the inputs, and measure Monte Carlo error."""

from typing import Any

import numpy as np
from scipy import fft

from cumrob.general.joint import Joint, Points, take
from cumrob.validation import Array, as_real, refuse, require_finite

LEAST_DRAWS = 100


def read(draws: Any, joint: Joint) -> Points:
    """Each parameter's draws, shaped (chain, draw)."""
    if not hasattr(draws, "keys"):
        raise TypeError(f"draws must map parameter names to arrays, not be {type(draws).__name__}.")
    chains = {}
    for name, prior in joint.prior_laws.items():
        label = f"draws[{name!r}]"
        if name not in draws:
            hint = ' Pass fit["posterior"].' if "posterior" in draws else ""
            raise ValueError(
                f"The parameter {name!r} has no draws, among {list(draws.keys())[:20]}.{hint}"
            )
        values = as_real(draws[name], label)
        if values.ndim > 2 or len(np.atleast_2d(values)) > values.shape[-1]:
            raise ValueError(
                f"{label} has shape {values.shape}, but must be (draw,) or (chain, draw), with no "
                "more chains than draws. Give each element of a vector a name of its own."
            )
        require_finite(values, label)
        low, high = prior.support()
        remedy = "Its prior does not allow that. Are these draws on a transformed scale?"
        refuse((values < low) | (values > high), label, "impossible value", remedy)
        if values.size < LEAST_DRAWS:
            raise ValueError(f"{label} has {values.size} draws. At least {LEAST_DRAWS} are needed.")
        if np.ptp(values) <= 1e-13 * np.abs(values).max():
            raise ValueError(
                f"{label} does not vary, so the sampler has not explored the posterior."
            )
        chains[name] = np.array(values, ndmin=2)
    if len(shapes := {values.shape for values in chains.values()}) > 1:
        raise ValueError(f"The parameters' draws must have one shape, not {sorted(shapes)}.")
    return chains


def error_of_mean(series: Array) -> Any:
    """The standard error of a mean over the last two axes, (chain, draw).

    It sums autocovariances by Geyer's initial monotone sequence. They are taken about the mean of
    all the chains, so chains that disagree raise the error.
    """
    chains, length = series.shape[-2:]
    size = fft.next_fast_len(2 * length, real=True)
    spectrum = np.abs(fft.rfft(series - series.mean(axis=(-2, -1), keepdims=True), size)) ** 2
    covariance = fft.irfft(spectrum.mean(axis=-2), size)[..., : length // 2 * 2] / length
    pairs = np.minimum.accumulate(covariance[..., ::2] + covariance[..., 1::2], axis=-1)
    variance = 2 * np.maximum(pairs, 0).sum(axis=-1) - covariance[..., 0]
    # Antithetic chains can drive the sum to zero, which no finite sample justifies.
    return np.sqrt(np.maximum(variance, covariance[..., 0] / 4) / (chains * length))


def error_of_skewed_mean(series: Array) -> float:
    """The same, widened because in a skewed series a low mean comes with a low error.

    From N effective draws of skewness γ, the t statistic has variance 1 + (2 + 7γ²/4)/N.
    """
    error, sd = error_of_mean(series), series.std()
    if sd == 0:
        return 0.0
    z = (series - series.mean()) / sd
    return float(error * np.sqrt(1 + (2 + 1.75 * np.mean(z * z * z) ** 2) * (error / sd) ** 2))


def require_stationary(chains: Points, joint: Joint) -> None:
    """Refuse draws that one Metropolis step would carry away.

    From the true posterior, each move is as likely as its reverse. So there is no net flow up or
    down any axis, in or out from the mean, or up or down the density. These flows are
    bounded, which keeps the test sharp even for draws that are wildly wrong.
    """
    every = np.array(list(chains.values()))
    count, length = every.shape[1:]
    start = every[..., :: min(max(1, count * length // 800), length // 4)]
    pool = every.reshape(len(chains), -1)
    # The seed is fixed so that the same draws always get the same verdict.
    first, second = np.random.default_rng(0).integers(count * length, size=(2, *start.shape[1:]))
    jump = (pool[:, first] - pool[:, second]) / (2 * np.sqrt(len(chains)))
    # Each draw stays, jumps forward and jumps back. Much of the noise cancels between the jumps.
    places = np.stack([start, start + jump, start - jump], axis=1)
    points = dict(zip(chains, places.reshape(len(chains), -1), strict=True))
    logs = joint.log_density(points).reshape(places.shape[1:])
    if not np.isfinite(logs[0]).all():
        joint.explain(take(points, slice(logs[0].size)), everywhere=False)
        raise ValueError("Some draws have no density under this prior and model.")
    # Along the draws' principal axes a flow is not masked by their correlations.
    axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(pool)))[1].T / pool.std(axis=1)
    z = np.tensordot(axes, places - pool.mean(axis=1).reshape(-1, 1, 1, 1), 1)
    z /= z[:, :1].std(axis=(2, 3), keepdims=True)
    measures = np.concatenate([z, z**2 / 2, [logs]])
    moves = np.clip(measures[:, 1:] - measures[:, :1], -2, 2)
    flows = np.mean(moves * np.exp(np.minimum(logs[1:] - logs[0], 0)), axis=1)
    if np.any(np.abs(flows.mean(axis=(1, 2))) > 5 * error_of_mean(flows) + 0.002):
        raise ValueError(
            "The draws do not come from the posterior of this prior, model and x: a Metropolis "
            "step would move them away. Check that all three match the fit, and that it converged."
        )
