"""Slow, literal references in mpmath and fractions. They share no code with the library."""

import itertools
from fractions import Fraction

import mpmath

mp = mpmath.mp.clone()
mp.dps = 120

SHAPE_AND_POWER = {
    "Gamma": lambda shape: (shape, mp.mpf(1)),
    "PowerGamma": lambda power: (1 / power, power),
    "Weibull": lambda power: (mp.mpf(1), power),
    "GeneralizedGamma": lambda shape, power: (shape, power),
}


def entropy(first, second):
    """D between two laws (a, log b, p), of density |p| b^a x^(ap-1) exp(-b x^p) / Γ(a)."""
    (a, log_b, p), (a2, log_b2, p2) = first, second
    mean_log = (mp.digamma(a) - log_b) / p
    moment = mp.exp(log_b2 - log_b * p2 / p + mp.loggamma(a + p2 / p) - mp.loggamma(a))
    constants = mp.log(p / p2) + a * log_b - a2 * log_b2 + mp.loggamma(a2) - mp.loggamma(a)
    return constants + (a * p - a2 * p2) * mean_log + moment - a


def model_law(family, indices):
    a, p = SHAPE_AND_POWER[family](*map(mp.mpf, indices))
    return a, p * (mp.loggamma(a + 1 / p) - mp.loggamma(a)), p


def hessian(distance, point):
    """Of a function that vanishes, with its gradient, at `point`."""
    steps = [mp.mpf("1e-35") * (abs(value) or 1) for value in point]

    def at(*moved):
        return distance([v + moved.count(i) * steps[i] for i, v in enumerate(point)])

    single = [at(i) for i in range(len(point))]
    matrix = mp.zeros(len(point))
    for i, j in itertools.combinations_with_replacement(range(len(point)), 2):
        matrix[i, j] = matrix[j, i] = (at(i, j) - single[i] - single[j]) / (steps[i] * steps[j])
    return matrix


def hyperparameters(mean, sd, power):
    """α₁ and log α₂, from the Appendix's equations by bisection."""
    r, target = 1 / mp.mpf(power), mp.log1p((mp.mpf(sd) / mean) ** 2)
    low, high = mp.mpf(-60), mp.mpf(60)
    for _ in range(75):
        middle = (low + high) / 2
        a = mp.exp(middle) + 2 * r
        if mp.loggamma(a - 2 * r) + mp.loggamma(a) - 2 * mp.loggamma(a - r) > target:
            low = middle
        else:
            high = middle
    return a, (mp.log(mean) + mp.loggamma(a) - mp.loggamma(a - r)) / r


def robustness(family, indices, alpha1, log_alpha2, x):
    """k and the shares, from second differences in all the paper's coordinates."""
    count = len(indices)
    start = [mp.mpf(v) for v in (alpha1, log_alpha2, *indices, *x)]

    def laws(point):
        a, log_b, p = model = model_law(family, point[2 : 2 + count])
        data = point[2 + count :]
        alpha2 = mp.exp(point[1]) + mp.exp(log_b) * sum(v**p for v in data)
        return (point[0], point[1], -p), model, data, (point[0] + len(x) * a, mp.log(alpha2), -p)

    prior, model, data, posterior = laws(start)
    squares = sum((v - sum(data) / len(data)) ** 2 for v in data)
    parts = [
        hessian(lambda w: entropy(prior, laws(w)[0]), start),
        hessian(lambda w: entropy(model, laws(w)[1]), start),
        hessian(
            lambda w: (
                sum((u - v) ** 2 for u, v in zip(w[2 + count :], data, strict=True)) / squares
            ),
            start,
        ),
    ]
    scale = mp.diag([1 / mp.sqrt(sum(part[i, i] for part in parts)) for i in range(len(start))])
    whiten = scale * mp.inverse(mp.cholesky(scale * sum(parts) * scale)).T
    values, vectors = mp.eigsy(
        whiten.T * hessian(lambda w: entropy(posterior, laws(w)[3]), start) * whiten
    )
    worst = whiten * vectors[:, len(start) - 1]
    return float(values[len(start) - 1]), [float((worst.T * part * worst)[0]) for part in parts]


def prohorov(matrix, u_weights, v_weights):
    """The definition itself: the largest, over all subsets, of the least radius that serves."""
    p, q = ([Fraction(float(w)) for w in ws] for ws in (u_weights, v_weights))
    p, q, worst = [w / sum(p) for w in p], [w / sum(q) for w in q], Fraction(0)
    for size in range(1, len(p) + 1):
        for subset in itertools.combinations(range(len(p)), size):
            gaps = [Fraction(float(min(matrix[i][j] for i in subset))) for j in range(len(q))]
            mass = sum(p[i] for i in subset)
            radii = [
                max(r, mass - sum(w for w, gap in zip(q, gaps, strict=True) if gap <= r))
                for r in (0, *gaps)
            ]
            worst = max(worst, min(radii))
    return float(worst)
