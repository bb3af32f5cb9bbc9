from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from cases import as_general
from fits import KNOWN, Regression, from_law, school_draws
from line import CASE, COVARIANCE, MEAN, MODEL, PRIORS, X, analyse, sample
from practice import analyse as analyse_case
from practice import schools
from pytest import approx
from scipy import special, stats

import cumrob as cr
from cumrob.validation import NoRateError


def test_the_reference_regression():
    result = analyse(sample(0, (4, 50_000)))
    assert result.k == approx(CASE["k"], abs=4 * result.standard_error)
    assert result.shares == approx(CASE["shares"], abs=0.005)
    assert sum(result.prior_shares.values()) == approx(result.shares.prior)
    assert list(result.direction.prior["b"]) == ["loc", "scale"]


@pytest.mark.parametrize("n", [12, 300])
def test_the_conjugate_families(prior, model, n):
    x = model.dist(1).rvs(n, random_state=0)
    exact = cr.cumulative_robustness(prior, model, x)
    draws = {"theta": exact.posterior.dist.rvs(4000, random_state=1)}
    result = cr.cumulative_robustness(*as_general(prior, model), x, draws=draws)
    assert result.k == approx(exact.k, abs=4 * result.standard_error)
    assert result.shares == approx(exact.shares, abs=0.03)


def test_a_data_frame_is_one_chain():
    draws = {name: values.ravel() for name, values in sample(0).items()}
    assert analyse(pd.DataFrame(draws | {"other": 1})).k == analyse(sample(0)).k
    assert analyse(pl.DataFrame(draws)).k == analyse(sample(0)).k


def test_a_trend_added_to_the_data_and_the_prior_changes_nothing():
    draws, priors = sample(0), PRIORS | {"b": cr.Prior(stats.norm, loc=51, scale=0.5)}
    x = X + 50 * np.array(CASE["times"])
    tilted = cr.cumulative_robustness(priors, MODEL, x, draws=draws | {"b": draws["b"] + 50})
    assert tilted.k == approx(analyse(draws).k, rel=1e-3)


def test_a_step_reweights_until_the_draws_give_out():
    result = analyse(sample(0))
    step = result.perturbed(1e-3)
    assert step.input_distance == approx(1e-6, rel=0.01)
    assert step.posterior_distance == approx(result.k * 1e-6, rel=0.01)
    assert step.posterior.mean["a"] > result.posterior.mean["a"]
    with pytest.raises(ValueError, match="effective"):
        analyse(sample(0), vary="data").perturbed(30)


@pytest.mark.parametrize(
    "wrong",
    [
        {"mean": np.array([0, 1]), "covariance": np.diag([4, 0.25])},
        {"mean": MEAN[::-1], "covariance": COVARIANCE[::-1, ::-1]},
        {"mean": MEAN + np.array([0.3, 0])},
        {"covariance": 1.15**2 * COVARIANCE},
        {"covariance": COVARIANCE / 1.15**2},
        {"covariance": COVARIANCE * 1e-18},
        {"covariance": np.diag(np.diag(COVARIANCE))},
    ],
    ids=["the prior", "swapped", "shifted", "too wide", "too narrow", "stuck", "shuffled"],
)
def test_draws_from_elsewhere_are_refused(wrong):
    with pytest.raises(ValueError, match="do not come from"):
        analyse(sample(0, **wrong))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda b: np.where(b == b[2, 7], np.nan, b), r"1 missing value, at position \(2, 7\)"),
        (lambda b: b.T, "more chains than draws"),
        (lambda b: b[..., None], "has shape"),
        (lambda b: b[:, :500], "one shape"),
        (lambda b: b[:, :10], "At least 100"),
        (lambda b: 0 * b + 1, "does not vary"),
        (lambda b: np.vstack([b[:3], np.full(1000, b.mean())]), "does not vary"),
        (lambda b: np.vstack([b[:3], b.mean() + 1e-6 * b[3]]), "stuck"),
        (lambda b: b + np.array([[0], [0], [1], [1]]), "disagree"),
    ],
)
def test_bad_draws_are_explained(spoil, message):
    draws = sample(0)
    with pytest.raises(ValueError, match=message):
        analyse(draws | {"b": spoil(draws["b"])})


def test_missing_and_excessive_draws_are_explained():
    with pytest.raises(ValueError, match="'b' has no draws"):
        analyse({"a": sample(0)["a"]})
    with pytest.raises(ValueError, match="limit"):
        model = cr.Model(lambda a: stats.norm(a, 1))
        cr.cumulative_robustness(PRIORS["a"], model, np.arange(1e6), draws=sample(0))


@pytest.mark.parametrize("shape", [(4, 300), (40, 30)])
def test_named_dimensions_are_read_by_name(shape):
    draws = sample(0, shape, rho=0.3)
    turned = xr.Dataset({name: (("draw", "chain"), values.T) for name, values in draws.items()})
    found = analyse(turned)
    assert np.array_equal(found.posterior.points["a"], draws["a"].ravel())
    assert found.standard_error == analyse(turned.transpose("chain", "draw")).standard_error


@pytest.mark.parametrize("walkers", [2, 32])
def test_interleaved_walkers_are_refused(walkers):
    draws = sample(0, (walkers, 400), rho=0.9)
    assert analyse(draws).k == approx(CASE["k"], abs=4 * analyse(draws).standard_error)
    with pytest.raises(ValueError, match=f"{walkers} apart.*interleaved"):
        analyse({name: values.T.ravel() for name, values in draws.items()})


def test_a_fit_must_hold_the_log_densities_that_were_typed():
    draws = sample(0)
    means = draws["a"][..., None] + draws["b"][..., None] * np.array(CASE["times"])

    def fit(sigma, scale):
        return {
            "posterior": draws,
            "log_likelihood": {"x": stats.norm.logpdf(X, means, sigma).astype("float32") + 3},
            "log_prior": {"a": stats.norm.logpdf(draws["a"], 0, scale)},
        }

    assert analyse(fit(0.7, 2)).k == analyse(draws).k
    with pytest.raises(ValueError, match="log_likelihood differs"):
        analyse(fit(0.705, 2))
    with pytest.raises(ValueError, match="log_prior differs from that of the prior of a"):
        analyse(fit(0.7, 2.05))


@pytest.mark.parametrize("rho", [0, 0.95])
@pytest.mark.parametrize("name", KNOWN)
def test_right_draws_are_accepted(name, rho):
    (inputs, law), rng = KNOWN[name], np.random.default_rng(0)
    exact = cr.cumulative_robustness(*inputs, vary="prior").k
    found = [from_law(inputs, law, rng, rho) for _ in range(8)]
    errors = [(each.k - exact) / each.standard_error for each in found]
    assert abs(np.mean(errors)) < 1.5


def test_draws_of_a_hierarchy_are_answered_unless_its_prior_is_mistyped():
    rng = np.random.default_rng(0)
    for found, expected in analyse_case("eight schools", draws=school_draws(rng)).values():
        assert found.k == approx(expected["k"], abs=4 * found.standard_error)
    for _ in range(10):
        with pytest.raises(ValueError, match="do not come from"):
            cr.cumulative_robustness(*schools(scale=25), draws=school_draws(rng))


def test_a_prior_on_the_centred_intercept_is_not_one_on_the_intercept():
    rng = np.random.default_rng(0)
    t = rng.normal(50, 5, 30)
    y = 20 + 0.5 * t + rng.normal(size=30)
    design = np.column_stack([np.ones(30), t - t.mean()])
    covariance = np.linalg.inv(design.T @ design + np.diag([1 / 100, 1 / 100]))
    centred, b = rng.multivariate_normal(covariance @ design.T @ y, covariance, 4000).T
    priors = dict.fromkeys("ab", cr.Prior(stats.norm, loc=0, scale=10))
    right = cr.Model(lambda a, b: stats.norm(a + b * (t - t.mean())))
    assert cr.cumulative_robustness(priors, right, y, draws={"a": centred, "b": b}).k > 0
    with pytest.raises(ValueError, match="do not come from"):
        wrong = cr.Model(lambda a, b: stats.norm(a + b * t))
        cr.cumulative_robustness(priors, wrong, y, draws={"a": centred - b * t.mean(), "b": b})


@pytest.mark.parametrize(("size", "length", "rho"), [(5, 1000, 0), (20, 100, 0), (50, 100, 0.7)])
def test_the_error_covers_the_bias_of_many_parameters(size, length, rho):
    rng = np.random.default_rng(size)
    regression = Regression(size, rng)
    results = [regression.analyse(rng, length, rho) for _ in range(20)]
    firsts = [result.sensitivity("beta[0]") for result in results]
    for found, truth in (results, regression.k), (firsts, regression.first_k):
        assert sum(abs(each.k - truth) < 2 * each.standard_error for each in found) >= 17


@pytest.mark.parametrize(("rho", "trials"), [(0, 5), (0.9, 60)])
def test_with_one_leading_eigenvalue_the_error_is_that_of_a_variance(rho, trials):
    # The squares of a normal chain have the autocorrelation rho².
    rng = np.random.default_rng(0)
    regression = Regression(1, rng)
    results = [regression.analyse(rng, rho=rho) for _ in range(trials)]
    found = np.mean([result.standard_error / result.k for result in results])
    assert found == approx(np.sqrt(2 / 4000 * (1 + rho**2) / (1 - rho**2)), rel=0.06)


def test_the_error_counts_the_noise_in_an_averaged_information():
    # A shift of a normal with sd θ has information 1/θ² and a score in proportion to it, so the
    # noise of A_M cancels part of that of A_PS. Adding the two would give a larger error.
    x, rng = np.array([0.5, -1.0, 2.5]), np.random.default_rng(0)
    model = cr.Model(lambda theta, shift: stats.norm(shift, theta), shift=0)
    prior = cr.Prior(lambda: stats.gengamma(0.25, -2))
    precision = stats.gamma(0.25 + 1.5, scale=1 / (1 + np.sum(x**2) / 2))
    tau = precision.rvs(20_000, random_state=rng)
    result = cr.cumulative_robustness(prior, model, x, vary="model", draws={"theta": tau**-0.5})
    influence = (tau - tau.mean()) ** 2 / tau.var() - tau / tau.mean()
    assert result.standard_error / result.k == approx(influence.std() / np.sqrt(20_000), rel=0.08)


def test_vectors_of_any_size_from_draws():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 2, 500)
    draws = {"mean": rng.normal(y / 2, np.sqrt(0.5), (2000, 500))}
    prior = cr.Prior(lambda loc: stats.norm(loc, 1), loc=0).expand(500)
    model = cr.Model(lambda mean: stats.norm(mean, 1))
    result = cr.cumulative_robustness(prior, model, y, vary="prior", draws=draws)
    assert result.k == approx(0.5, abs=4 * result.standard_error)
    assert result.posterior.quantile("mean", [0.1, 0.9]).shape == (2, 500)


@pytest.mark.parametrize("column", [0, 3, 7])
@pytest.mark.parametrize("factor", [1.15, 2])
def test_large_data_do_not_hide_one_wrong_coefficient(column, factor):
    rng = np.random.default_rng(column)
    regression = Regression(8, rng, n=600)
    with pytest.raises(ValueError, match="do not come from"):
        regression.analyse(rng, spread=np.where(np.arange(8) == column, factor, 1))


def test_a_variance_that_does_not_exist_is_infinite_from_draws_too():
    inputs = cr.Prior(stats.invgamma, a=0.2), cr.Model(lambda mean: stats.expon(0, mean)), [2.0]
    posterior = from_law(inputs, stats.invgamma(1.2, scale=3), np.random.default_rng(0)).posterior
    assert posterior.sd["mean"] == np.inf


@pytest.mark.parametrize("length", [100, 1000])
def test_the_error_of_a_skewed_quantity_allows_for_its_unseen_tail(length):
    # For exp(sz) with a normal z, k is that of z times s²/(exp(s²) - 1).
    rng, s, found = np.random.default_rng(0), 1.25, []
    regression = Regression(1, rng)
    sd, truth = np.sqrt(regression.covariance[0, 0]), regression.first_k * s**2 / np.expm1(s**2)
    for _ in range(40):
        result = regression.analyse(rng, length)
        with suppress(NoRateError):
            found.append(result.sensitivity(lambda beta: np.exp(s * beta[:, 0] / sd)))
    assert len(found) > 20
    assert np.mean([abs(each.k - truth) < 2 * each.standard_error for each in found]) > 0.85


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("case", ["normal", "50 prior sd out"])
def test_the_variance_beyond_the_draws_is_that_of_the_true_tail(case, side):
    inputs, law = KNOWN[case]
    draws = from_law(inputs, law, np.random.default_rng(0)).posterior
    z = (draws.points["theta"] - law.mean()) / law.std()
    mean, sd = np.exp(1.5 * z).mean(), np.exp(1.5 * z).std()

    def standard(z):
        return side * (np.exp(1.5 * z) - mean) / sd

    found = draws.unseen(lambda at: standard((at["theta"] - law.mean()) / law.std()))
    truth = stats.norm.expect(lambda z: standard(z) ** 2, lb=z.max(), ub=20)
    assert found == approx(truth, rel=0.05)


@pytest.mark.parametrize(
    "quantity", [lambda z: np.exp(2 * z), lambda z: -(stats.norm.sf(z) ** -0.6)]
)
def test_a_variance_that_lies_beyond_the_draws_is_refused(quantity):
    # With no draw past 3.3 sd, the values themselves give no sign of it. The second is infinite.
    rng = np.random.default_rng(0)
    for size in 1, 20, 200:
        z = stats.truncnorm(-3.3, 3.3).rvs((4000, size), random_state=rng)
        prior = cr.Prior(lambda loc: stats.norm(loc, 2**0.5), loc=0).expand(size)
        model = cr.Model(lambda z: stats.norm(z, 2**0.5))
        result = cr.cumulative_robustness(prior, model, [0] * size, vary="prior", draws={"z": z})
        assert np.isfinite(result.posterior.moments(lambda at: quantity(at["z"][:, 0]))[1])
        with pytest.raises(NoRateError, match="too few points"):
            result.sensitivity(lambda z: quantity(z[:, 0]))


def test_the_error_allows_for_a_slope_that_noise_has_hidden():
    # Two binomial arms. The data's slope for one arm is about as large as its noise.
    n, x, rng = 100_000, np.array([1200, 1290]), np.random.default_rng(0)
    a, b = x + 1, n - x + 1
    slopes = np.array([b[1], -a[1]]) / (n + 2) ** 2  # Cov(p, log p) and Cov(p, log(1 - p)).
    information = np.eye(2) * special.polygamma(1, 1) - special.polygamma(1, 2)
    squares = slopes @ np.linalg.solve(information, slopes) + (slopes @ [x[1], n - x[1]]) ** 2
    truth = squares / stats.beta(a[1], b[1]).var()
    prior = dict.fromkeys(["first", "second"], cr.Prior(stats.beta, a=1, b=1))
    model = cr.Model(lambda first, second: stats.binom(n, np.hstack([first, second])))
    for _ in range(60):
        draws = dict(zip(prior, rng.beta(a, b, (4000, 2)).T, strict=True))
        found = cr.cumulative_robustness(prior, model, x, draws=draws).sensitivity("second")
        assert found.k == approx(truth, abs=3 * found.standard_error)


def test_a_prior_whose_k_rests_on_a_few_draws_is_refused_though_the_data_lead():
    # The posterior has a shelf of little mass near zero, where this prior's score is large.
    prior = cr.Prior(stats.invgamma, a=0.001, scale=0.001)
    x, rng = 1.5 * stats.norm.ppf((np.arange(30) + 0.5) / 30), np.random.default_rng(0)
    inputs = prior, cr.Model(lambda v: stats.norm(0, np.sqrt(1 + v))), x
    exact = cr.cumulative_robustness(*inputs)
    assert exact.alone.data > 10 * exact.alone.prior > 10
    draws = {"v": exact.posterior.quantile("v", rng.random(2000))}
    with pytest.raises(ValueError, match=r"prior of 'v' rests on .* without draws="):
        cr.cumulative_robustness(*inputs, draws=draws)
