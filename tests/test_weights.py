"""Data that move by their weights, censored or not."""

import pickle

import numpy as np
import pytest
from cases import as_general
from naive import mp
from pytest import approx
from scipy import linalg, special, stats

import cumrob as cr
from cumrob.distributions import Distribution


def by_weights(*inputs, **options):
    return cr.cumulative_robustness(*inputs, data_distance="weights", **options)


def test_the_closed_form_agrees_with_quadrature_and_with_draws(prior, model, x):
    exact, found = by_weights(prior, model, x), by_weights(*as_general(prior, model), x)
    assert (found.k, *found.shares) == approx((exact.k, *exact.shares), rel=1e-6)
    assert found.direction.data == approx(exact.direction.data, abs=1e-6)
    draws = {"theta": exact.posterior.dist.rvs(4000, random_state=0)}
    sampled = by_weights(*as_general(prior, model), x, draws=draws)
    assert sampled.k == approx(exact.k, abs=4 * sampled.standard_error)
    many = by_weights(prior, model, [x, x**2], axis=1)
    assert (many.k[0], *many.direction.data[0]) == approx((exact.k, *exact.direction.data))


def test_a_transformation_of_the_data_changes_nothing():
    prior, x = cr.Prior(stats.norm, loc=4, scale=1), cr.datasets.air_conditioning()
    plain = by_weights(prior, cr.Model(lambda m, s: stats.lognorm(s, 0, np.exp(m)), s=1), x)
    logs = by_weights(prior, cr.Model(lambda m, s: stats.norm(m, s), s=1), np.log(x))
    assert (plain.k, *plain.shares) == approx((logs.k, *logs.shares), rel=1e-7)


@pytest.mark.parametrize("censored", [False, True])
def test_exact_steps(prior, model, x, censored):
    data = cr.Censored.right(x, censored=x > 1.2) if censored else x
    result = by_weights(prior, model, data)
    step = result.perturbed(1e-4)
    assert step.input_distance == approx(1e-8, rel=2e-3)
    assert step.posterior_distance == approx(result.k * 1e-8, rel=2e-3)
    assert (type(step.model), type(step.prior)) == (type(model), cr.ConjugatePrior)
    assert list(result.direction.prior) == ["centre", "spread"]

    only = by_weights(prior, model, data, vary="data")
    step = only.perturbed(-3)
    assert step.weights == approx(12 * special.softmax(-3 * only.direction.data))
    assert step.input_distance == approx(-np.log(step.weights).mean())


def test_whole_weights_are_repeated_observations():
    model, x = cr.Weibull(2), np.array([1.0, 3.0])
    result = by_weights(model.prior(mean=2, sd=1), model, x, vary="data")
    step = result.perturbed(np.log(3) / np.ptp(result.direction.data))
    assert step.weights == approx([0.5, 1.5])
    assert step.posterior.alpha2 - result.prior.alpha2 == approx(np.pi / 4 * (0.5 + 1.5 * 9))
    assert cr.cumulative_robustness(result.prior, model, x).perturbed(0.01).weights == approx(
        [1, 1]
    )


def test_the_data_alone_have_a_k_near_n_under_a_right_model(prior, model):
    x = model.dist(1).rvs(100_000, random_state=0)
    assert by_weights(prior, model, x).alone.data / x.size == approx(1, abs=0.05)


@pytest.mark.parametrize("x", [[0.7], [0.1] * 7])
@pytest.mark.parametrize("general", [False, True])
def test_data_with_no_spread_have_no_effect(prior, model, x, general):
    inputs = as_general(prior, model) if general else (prior, model)
    result = by_weights(*inputs, x)
    assert (result.alone.data, result.shares.data) == (0, approx(0))
    assert result.perturbed(0.1).weights == approx(np.ones(len(x)))
    with pytest.raises(ValueError, match="all equal"):
        by_weights(*inputs, x, vary="data")


def test_a_zero_is_no_obstacle_at_a_low_power():
    model, x = cr.Weibull(0.7), cr.datasets.coal_intervals()
    prior = model.prior(mean=200, sd=100)
    assert by_weights(prior, model, x).k == approx(by_weights(prior, model, x + 1e-30).k)


def test_nothing_censored_and_narrow_intervals_give_the_plain_answer(prior, model, x):
    plain = by_weights(prior, model, x)
    assert cr.cumulative_robustness(prior, model, cr.Censored(x, x)).k == plain.k
    for width in 1e-3, 1e-7, 1e-13:
        found = cr.cumulative_robustness(prior, model, cr.Censored(x - width, x + width))
        assert (found.k, *found.shares) == approx((plain.k, *plain.shares), rel=1e-6 + width)
    assert found.direction.model == approx(plain.direction.model, rel=1e-5)
    assert found.direction.prior == approx(plain.direction.prior, abs=1e-5)
    assert "12 are censored" in str(found)


@pytest.mark.parametrize("far", [2.0, 3000.0])
def test_the_censored_weibull_is_conjugate_by_hand(far):
    # The prior is tight enough that the last unit is 2,000 nats out in the tail.
    model, x = cr.Weibull(1), np.array([0.3, 0.9, 1.4, 2.2, far])
    prior, failed = model.prior(alpha1=5000, alpha2=5000), np.array([1, 0, 1, 1, 0])
    result = cr.cumulative_robustness(prior, model, cr.Censored.right(x, 1 - failed), vary="data")
    a, b = 5000 + failed.sum(), 5000 + x.sum()
    scores = np.array([failed - failed.mean(), x - x.mean()])
    information = [[special.polygamma(1, a), -1 / b], [-1 / b, a / b**2]]
    assert result.k == approx(5 * linalg.eigvalsh(scores.T @ information @ scores)[-1], rel=1e-6)
    assert result.posterior.mean["theta"] == approx(b / (a - 1), rel=1e-8)


@pytest.mark.parametrize(
    "ends",
    [(-np.inf, -60), (-61, -60), (-1, 2), (9, 9.5), (45, np.inf), (45, 45 + 1e-9), (300, 301)],
)
def test_the_probability_of_an_interval_matches_mpmath(ends):
    low, high = sorted(ends if ends[0] < 0 else np.negative(ends))
    with np.errstate(all="ignore"):
        found = Distribution(stats.norm()).log_probability(*np.array([ends]).T)
    assert found == approx(float(mp.log(mp.ncdf(high) - mp.ncdf(low))), rel=1e-10)


def test_censored_counts_include_their_ends_and_covariates_line_up():
    t, prior = np.array([1.0, 2.0, 4.0]), cr.Prior(stats.gamma, a=2, scale=1)
    counts = cr.Censored([3, 0, 5], [3, 1, np.inf])
    result = cr.cumulative_robustness(prior, cr.Model(lambda r: stats.poisson(r * t)), counts)
    r = np.linspace(1e-6, 15, 100_001)
    likelihood = stats.poisson.pmf(3, r) * stats.poisson.cdf(1, 2 * r) * stats.poisson.sf(4, 4 * r)
    assert result.posterior.mean["r"] == approx(np.average(r, weights=likelihood * r * np.exp(-r)))


def test_a_censored_result_can_be_pickled(prior, model, x):
    result = cr.cumulative_robustness(prior, model, cr.Censored.right(x, censored=x > 1))
    assert pickle.loads(pickle.dumps(result)).perturbed(0.1).model == result.perturbed(0.1).model


def test_an_exact_zero_among_censored_values_needs_a_density():
    data, tail = cr.Censored.right([0, 1, 2], censored=[0, 0, 1]), cr.PowerGamma(49)
    nearly = cr.Censored.right([1e-9, 1, 2], censored=[0, 0, 1])
    found, limit = (by_weights(tail.prior(mean=1, sd=1), tail, x).k for x in (data, nearly))
    assert found == approx(limit)
    for model in cr.Weibull(2), cr.Weibull(1), cr.Gamma(0.5):
        with pytest.raises(ValueError, match=r"at position 0.*as an interval"):
            by_weights(model.prior(mean=1, sd=1), model, data)


MODEL = cr.Weibull(2)
PRIOR, LIVES = MODEL.prior(mean=2, sd=1), cr.Censored.right([1, 2], censored=[False, True])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cr.Censored([1, 3], [2, 2]), "reversed interval, at position 1"),
        (lambda: cr.Censored([1, np.nan], [2, 2]), "missing value"),
        (lambda: cr.Censored([1, np.inf], [2, np.inf]), "infinite value"),
        (lambda: cr.Censored([1, 2], [2, 3, 4]), "2 values"),
        (lambda: cr.Censored.right([1, 2], censored=[1, 2]), "unknown flag, at position 1"),
        (lambda: cr.Censored.right([1, 2], censored=[1]), "1 flags"),
        (lambda: cr.check_conflict(PRIOR, MODEL, LIVES), "complete sample"),
        (lambda: cr.cumulative_robustness(PRIOR, MODEL, LIVES, data_distance="values"), "weights"),
        (lambda: cr.cumulative_robustness(PRIOR, MODEL, LIVES, axis=1), "axis"),
        (
            lambda: cr.cumulative_robustness(PRIOR, MODEL, cr.Censored.right([-1, 2], [1, 0])),
            "negative",
        ),
        (
            lambda: cr.cumulative_robustness(
                cr.Prior(stats.expon, scale=1),
                cr.Model(lambda rate: stats.poisson(rate)),
                [1, 2],
                data_distance="values",
            ),
            "discrete data",
        ),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
