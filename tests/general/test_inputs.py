import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cumrob as cr

PRIOR = cr.Prior(stats.lognorm, s=1, scale=2)
MODEL = cr.Model(lambda theta, scale: stats.norm(theta, scale), scale=1)


@pytest.mark.parametrize(
    ("prior", "model", "message"),
    [
        (
            cr.Prior(stats.uniform, loc=0, scale=9),
            MODEL,
            "support of the prior of 'theta' moves with 'loc'",
        ),
        (PRIOR, cr.Model(lambda theta, loc: stats.expon(loc, theta), loc=0), "moves with 'loc'"),
        (PRIOR, cr.Model(lambda theta: stats.uniform(0, theta)), "moves with the data"),
        (
            PRIOR,
            cr.Model(lambda theta, s, t: stats.norm(theta, s * t), s=1, t=2),
            r"\['s', 't'\] do the same",
        ),
        (cr.Prior(lambda m, n: stats.norm(m + n), m=0, n=3), MODEL, "do the same"),
        (
            PRIOR,
            cr.Model(lambda theta, idle: stats.norm(theta), idle=1),
            "'idle' of the model has no effect",
        ),
        (PRIOR, cr.Model(lambda a, b: stats.norm(a, b)), "'b' has no prior"),
        ({"mu": PRIOR}, MODEL, "prior for 'mu'"),
        (cr.Prior(lambda tau: stats.norm(0, tau)), MODEL, "no value for 'tau'"),
        (PRIOR, cr.Model(stats.norm, scale=1), "no parameter"),
        (PRIOR, cr.Model(lambda theta: stats.expon(1, theta)), "1 impossible value, at position 0"),
        (PRIOR, cr.Model(lambda theta: stats.norm(math.log(theta))), "NumPy's functions"),
        (
            PRIOR,
            cr.Model(lambda theta: stats.norm(theta * np.arange(7))),
            "each of the 3 observations",
        ),
        (PRIOR, cr.Model(lambda theta: theta), "frozen"),
        (PRIOR, cr.Model(MODEL.function, scale=-1), "out of its range"),
        (cr.Prior(stats.norm, scale=-1), MODEL, "out of range"),
        (cr.Prior(stats.gamma, a=1e7, scale=1e-7), MODEL, "too many digits"),
        (PRIOR, cr.Model(lambda theta: stats.norm(0, 1)), "does not use"),
        (cr.Prior(stats.poisson, mu=2), MODEL, "continuous"),
        (cr.Prior(lambda: stats.uniform(-np.inf, np.inf)), MODEL, "improper"),
        (cr.Prior(lambda: stats.uniform(0, np.inf)), MODEL, "improper"),
        (PRIOR.expand(3), cr.Model(lambda b: stats.norm(np.eye(3) @ b)), "X @ beta"),
        (PRIOR.expand(3), cr.Model(lambda b: stats.norm(b - b.mean())), "other points"),
        (PRIOR.expand(2), cr.Model(lambda b: stats.norm(b[:, 0] + b[:, [1]])), "other points"),
        (
            {"theta": cr.Prior(lambda m, s: stats.norm(m, s), s=1), "m": PRIOR},
            MODEL,
            "no keywords",
        ),
        (
            {"theta": cr.Prior(lambda m, scale: stats.norm(m, scale)), "m": PRIOR},
            MODEL,
            "follow no index",
        ),
        (
            {
                "theta": cr.Prior(lambda m: stats.norm(m)),
                "m": cr.Prior(lambda theta: stats.norm(theta)),
            },
            MODEL,
            "circle",
        ),
        (
            {"theta": cr.Prior(lambda tau: stats.norm(0, tau)), "tau": cr.Prior(stats.norm, loc=0)},
            MODEL,
            "where the prior of 'theta' is undefined",
        ),
        (stats.norm(), MODEL, "must be a Prior"),
        (PRIOR, cr.Gamma(2), r"model\.prior"),
    ],
)
def test_inputs_that_cannot_work_are_explained(prior, model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cr.cumulative_robustness(prior, model, [0.5, 1.5, 2.0])


def test_a_support_may_depend_on_what_does_not_move():
    # Under a Pareto(b, 1) prior, uniform data give Pareto(b + n, max x), and the score is -log θ.
    prior, model = cr.Prior(stats.pareto, b=2), cr.Model(lambda theta: stats.uniform(0, theta))
    result = cr.cumulative_robustness(prior, model, [0.5, 1.5, 2.2], vary="prior")
    assert result.k == pytest.approx((2 / 5) ** 2, rel=1e-6)


def test_equal_keywords_in_two_places_are_unrelated():
    renamed = cr.Model(lambda theta, sigma: stats.norm(theta, sigma), sigma=1)
    first, second = (cr.cumulative_robustness(PRIOR, m, [0.5, 1.5, 2.0]) for m in (MODEL, renamed))
    assert first.k == second.k
    assert first.direction.prior["scale"] != first.direction.model["scale"]


def test_what_cannot_be_wrapped_is_explained():
    with pytest.raises(TypeError, match="not a frozen"):
        cr.Prior(stats.norm(0, 1))
    with pytest.raises(TypeError, match="covariate"):
        cr.Model(lambda b, times: stats.norm(b * times), times=np.arange(3))


def test_a_truncated_law_whose_end_moves_only_by_rounding():
    def positive(m, s):
        return stats.truncnorm(-m / s, np.inf, m, s)

    # So far from zero, the truncation changes nothing.
    found, expected = (
        cr.cumulative_robustness(cr.Prior(law, m=7.7, s=0.3), cr.Model(law, s=0.7), [7.1, 7.9, 8.4])
        for law in (positive, lambda m, s: stats.norm(m, s))
    )
    assert found.k == pytest.approx(expected.k, rel=1e-6)


def test_scipys_newer_distributions_serve_as_the_frozen_ones_do():
    x = [0.5, 1.5, 2.0]
    old = cr.Prior(stats.halfnorm, scale=2), cr.Model(lambda t, s: stats.norm(t, s), s=1)
    new = (
        cr.Prior(lambda s: stats.truncate(stats.Normal(mu=0, sigma=s), lb=0), s=2),
        cr.Model(lambda t, s: stats.Normal(mu=t, sigma=s), s=1),
    )
    for data in x, cr.Censored.right(x, censored=[0, 0, 1]):
        first, second = (cr.cumulative_robustness(*inputs, data) for inputs in (old, new))
        assert second.k == pytest.approx(first.k, rel=1e-6)
    laws = (stats.Normal(), stats.Normal(mu=1, sigma=1)), (stats.norm(), stats.norm(1))
    assert cr.prohorov_distance(*laws[0]) == pytest.approx(cr.prohorov_distance(*laws[1]))


@pytest.mark.parametrize(
    ("prior", "model"),
    [
        (cr.Prior(stats.norm, loc=0.3, scale=0.2), cr.Model(lambda p: stats.binom(10, p))),
        (cr.Prior(stats.norm, loc=0, scale=100), cr.Model(lambda p: stats.binom(10, p))),
        (
            cr.Prior(stats.norm, loc=0.3, scale=0.5).expand(3),
            cr.Model(lambda p: stats.binom(10, p)),
        ),
        (
            {"m": cr.Prior(stats.norm, loc=1), "s": cr.Prior(lambda m: stats.norm(m, 1))},
            cr.Model(lambda s: stats.norm(0, s)),
        ),
    ],
    ids=["on both sides", "nearly everywhere", "in a vector", "through a parent"],
)
def test_a_moving_prior_must_keep_the_model_defined(prior, model):
    with pytest.raises(ValueError, match="mass where the model is undefined"):
        cr.cumulative_robustness(prior, model, [1, 2, 3], vary="prior")


def test_a_covariate_that_is_reassigned_later_spoils_nothing_silently():
    t = np.array([1.0, 2.0, 3.0])
    prior = cr.Prior(stats.norm, loc=0)
    result = cr.cumulative_robustness(prior, cr.Model(lambda b: stats.norm(b * t)), [1, 3, 2])
    t = 2 * t
    assert result.posterior.mean["b"] == pytest.approx(13 / 15)
    for call in result.summary, lambda: result.perturbed(0.01), lambda: result.posterior.density:
        with pytest.raises(ValueError, match="has changed"):
            call()


@pytest.mark.parametrize("prior", [PRIOR, PRIOR.expand(1)], ids=["quadrature", "sampling"])
def test_a_quantile_needs_a_name_and_a_probability(prior):
    posterior = cr.cumulative_robustness(prior, MODEL, [1, 3, 2]).posterior
    for arguments, message in (("theta", 95), "between 0 and 1"), (("mu", 0.5), "one of"):
        with pytest.raises(ValueError, match=message):
            posterior.quantile(*arguments)


def test_a_step_keeps_its_posterior_when_a_covariate_is_reassigned():
    t = np.array([1.0, 2.0, 3.0])
    model = cr.Model(lambda b: stats.norm(b * t))
    step = cr.cumulative_robustness(cr.Prior(stats.norm, loc=0), model, [1, 3, 2]).perturbed(0.1)
    exact = (step.prior.keywords["loc"] + t @ step.x) / (1 + t @ t)
    t = 1.1 * t
    assert step.posterior.mean["b"] == pytest.approx(exact)
    with pytest.raises(ValueError, match="has changed"):
        step.posterior.pdf("b", [1.0])


@pytest.mark.parametrize("prior", [PRIOR, PRIOR.expand(1)], ids=["quadrature", "sampling"])
def test_a_quantity_made_in_a_loop_is_not_stepped_with_a_later_value(prior):
    result = cr.cumulative_robustness(prior, MODEL, [1, 3, 2])
    limit = 2.0
    below = result.sensitivity(lambda theta: np.ravel(theta) < limit)
    limit = 2.05
    for call in lambda: below.perturbed(0.01), lambda: below.tipping_point(0.5):
        with pytest.raises(ValueError, match="the quantity uses has changed"):
            call()


@pytest.mark.parametrize(
    "covariate",
    [np.array([1.0, True, 3], dtype=object), pd.array([1.0, 2, 3], dtype="Float64")],
    ids=["objects", "nullable"],
)
def test_a_covariate_of_another_type_is_told_how_to_convert(covariate):
    with pytest.raises(ValueError, match=r"to_numpy\(float\)"):
        cr.cumulative_robustness(PRIOR, cr.Model(lambda b: stats.norm(b * covariate)), [1, 3, 2])


@pytest.mark.parametrize("quantity", [lambda theta: math.exp(theta), lambda theta: 1 < theta < 2])
def test_a_quantity_for_one_point_is_told_that_it_gets_many(quantity):
    with pytest.raises(ValueError, match="many points at once"):
        cr.cumulative_robustness(PRIOR, MODEL, [1, 3, 2]).sensitivity(quantity)
