"""Differences of gamma functions, in forms that keep their digits at large arguments."""

import math

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import special

# The Bernoulli numbers B_2 ... B_14 give full precision from this argument on.
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_LARGE = 15.0
_NODES, _WEIGHTS = leggauss(32)


def exp_remainder(z: float) -> float:
    """exp(z) - 1 - z."""
    if abs(z) < 1e-2:
        return z * z / 2 * (1 + z / 3 * (1 + z / 4 * (1 + z / 5 * (1 + z / 6 * (1 + z / 7)))))
    return float(special.expm1(z)) - z


def stirling_remainder(a: float) -> float:
    """log Γ(a) less Stirling's formula: about 1/(12a)."""
    if a < _LARGE:
        return math.lgamma(a) - (a - 0.5) * math.log(a) + a - math.log(2 * math.pi) / 2
    return sum(b / (j * (j - 1)) * a ** (1 - j) for j, b in _BERNOULLI.items())


def digamma_remainder(a: float) -> float:
    """log a - ψ(a): about 1/(2a)."""
    if a < _LARGE:
        return math.log(a) - float(special.digamma(a))
    return 0.5 / a + sum(b / j * a**-j for j, b in _BERNOULLI.items())


def trigamma_remainder(a: float) -> float:
    """a (a ψ'(a) - 1) - 1/2: about 1/(6a)."""
    if a < _LARGE:
        return a * (a * float(special.zeta(2, a)) - 1) - 0.5  # ψ'(a) = ζ(2, a)
    return sum(b * a ** (1 - j) for j, b in _BERNOULLI.items())


def log_moment(a: float, r: float) -> float:
    """log E (G/a)^r = log Γ(a + r) - log Γ(a) - r log a, for G standard gamma of shape a."""
    if a + r <= 0:
        return math.inf
    growth = math.log1p(r / a) if r > -a / 2 else math.log((a + r) / a)
    leading = (a + r) * exp_remainder(-growth) - growth / 2
    return leading + stirling_remainder(a + r) - stirling_remainder(a)


def second_difference(excess: float, r: float) -> float:
    """log Γ(e + 2r) - 2 log Γ(e + r) + log Γ(e), where e is ``excess``.

    It is the integral of ψ' against a tent, so nothing cancels. One step of
    Γ(z + 1) = z Γ(z) first moves the tent away from the pole of ψ' at zero.
    """
    t = r * (1 + _NODES) / 2
    centre = excess + r + 1
    trigammas = special.zeta(2, centre - t) + special.zeta(2, centre + t)
    tent = r / 2 * float(np.sum(_WEIGHTS * (r - t) * trigammas))
    return math.log1p(r / excess * r / (excess + 2 * r)) + tent
