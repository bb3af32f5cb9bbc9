"""Several parameters with no sampler: right within the stated error, or refused."""

import itertools
from unittest.mock import Mock

import numpy as np
import pytest
from fits import Regression
from hierarchies import SMALL_HIERARCHIES
from practice import NORMAL, SCHOOLS, analyse, schools
from pytest import approx
from scipy import linalg, special, stats

import cumrob as cr
from cumrob.general import problem
from cumrob.general.sobol import MOST_ERROR

LOCATION_AND_SCALE = NORMAL[1]
HALF_CAUCHY = cr.Prior(stats.halfcauchy, scale=5)


def normal(scale, loc=0):
    return cr.Prior(stats.norm, loc=loc, scale=scale)


def on_grid(priors, model, x, first, second):
    """The data's k by weights and the first parameter's mean, from a dense grid."""
    a, b = (each.reshape(-1, 1) for each in np.meshgrid(first, second))
    logs = model.dist(a, b).logpdf(x)
    one, other = (prior.dist for prior in priors.values())
    weights = special.softmax(logs.sum(axis=1) + (one.logpdf(a) + other.logpdf(b))[:, 0])
    scores = logs - logs.mean(axis=1, keepdims=True)
    return x.size * linalg.eigvalsh(np.cov(scores.T, aweights=weights, bias=True))[-1], weights @ a


def test_the_same_call_gives_the_same_answer():
    first, again, other = (cr.cumulative_robustness(*NORMAL, **o).k for o in ({}, {}, {"rng": 1}))
    assert first == again != other


def test_two_standard_errors_cover_the_truth():
    pairs = [pair for seed in range(20) for pair in analyse("o-rings", rng=seed).values()]
    errors = np.array([(found.k - truth["k"]) / found.standard_error for found, truth in pairs])
    assert np.mean(np.abs(errors) < 2) >= 0.9
    assert errors.std() > 0.6


@pytest.mark.parametrize("size", [20, 30])
def test_a_regression_of_many_coefficients(size):
    regression = Regression(size, np.random.default_rng(0))
    inputs = regression.prior, regression.model, regression.y
    result = cr.cumulative_robustness(*inputs, vary="data")
    assert result.k == approx(regression.k, abs=3 * result.standard_error)
    assert result.posterior.mean["beta"] == approx(regression.mean, abs=0.002)


def test_a_regression_whose_scale_is_unknown_descends_its_funnel():
    regression = Regression(20, np.random.default_rng(0), n=100)
    design, y = regression.design, regression.y
    priors = {"beta": normal(100).expand(20), "sigma": cr.Prior(lambda: stats.gengamma(1, -2))}
    model = cr.Model(lambda beta, sigma: stats.norm(beta @ design.T, sigma))
    result = cr.cumulative_robustness(priors, model, y, data_distance="weights")
    squares = np.linalg.lstsq(design, y)[1].item()
    variance = result.sensitivity(lambda sigma: sigma**2)
    assert variance.mean == approx((1 + squares / 2) / 40, rel=0.005)


@pytest.mark.parametrize(
    "priors",
    [
        {"mu": normal(1e8), "sigma": cr.Prior(stats.lognorm, s=10, scale=1)},
        {"mu": normal(1e3), "sigma": cr.Prior(stats.gamma, a=1e-3, scale=1e3)},
        {"mu": normal(1), "sigma": cr.Prior(stats.lognorm, s=0.1, scale=1)},
    ],
    ids=["vague", "half below any float", "far from the data"],
)
def test_hard_priors_against_a_grid(priors):
    x = NORMAL[2][2:22]
    k, mean = on_grid(
        priors, LOCATION_AND_SCALE, x, np.linspace(0, 45, 400), np.linspace(0.5, 30, 400)
    )
    result = cr.cumulative_robustness(priors, LOCATION_AND_SCALE, x, data_distance="weights")
    assert result.alone.data == approx(k, rel=0.01)
    assert result.posterior.mean["mu"] == approx(mean.item(), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [1, 0.05])
def test_two_peaks_are_both_weighed_or_refused(noise, seed):
    priors, x = (
        {"a": normal(3, 1), "s": HALF_CAUCHY},
        4 + noise * stats.norm.ppf(np.arange(1, 21) / 21),
    )
    model = cr.Model(lambda a, s: stats.norm(a * a, s))
    try:
        result = cr.cumulative_robustness(priors, model, x, data_distance="weights", rng=seed)
    except ValueError as error:
        assert "draws=" in str(error)
    else:
        grid = np.linspace(-2.5, 2.5, 2000), noise * np.linspace(0.4, 3, 60)
        k, mean = on_grid(priors, model, x, *grid)
        assert result.alone.data == approx(k, rel=0.02)
        assert result.posterior.mean["a"] == approx(mean.item(), abs=0.05)


@pytest.mark.parametrize("factor", [2, 5, 50])
def test_a_hierarchy_whose_data_are_strong(factor):
    errors, tau = SCHOOLS.standard_error / factor, np.linspace(0.01, 80, 1000)
    laws = (stats.multivariate_normal(cov=25 + np.diag(each**2 + errors**2)) for each in tau)
    weights = np.array([law.pdf(SCHOOLS.effect) for law in laws]) * HALF_CAUCHY.dist.pdf(tau)
    found = cr.cumulative_robustness(*schools(errors=errors), vary="prior").posterior
    mean = np.average(tau, weights=weights)
    assert found.mean["tau"] == approx(mean, rel=0.005)
    assert found.sd["tau"] == approx(
        np.average((tau - mean) ** 2, weights=weights) ** 0.5, rel=0.03
    )


SAMPLE = stats.norm.ppf(np.arange(1, 61) / 61)


# The prior makes a peak at mu = 5 and sigma = 12, which hides one at the data. At 17 that one is
# e¹⁵ times as heavy. At 18 the first has 4 parts in 10,000 of the mass, and doubles the sd.
@pytest.mark.parametrize("centre", [17, 18, 20])
def test_a_hidden_peak_is_weighed_or_refused(centre):
    x, priors = centre + SAMPLE, {"mu": normal(1), "sigma": HALF_CAUCHY}
    mu, sigma = (
        a.ravel() for a in np.meshgrid(np.arange(-3, 22, 0.02), np.geomspace(0.4, 40, 200))
    )
    squares = x.size * (x.var() + (mu - centre) ** 2) / sigma**2 + mu**2
    weights = special.softmax(HALF_CAUCHY.dist.logpdf(sigma) - 59 * np.log(sigma) - squares / 2)
    try:
        found = cr.cumulative_robustness(priors, LOCATION_AND_SCALE, x).posterior
    except ValueError as error:
        assert "several peaks" in str(error)
    else:
        assert found.mean["mu"] == approx(weights @ mu, rel=1e-3)
        assert found.sd["mu"] == approx(np.sqrt(np.cov(mu, aweights=weights, bias=True)), rel=0.01)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (
            (
                {"mu": normal(1), "sigma": cr.Prior(stats.lognorm, s=1e-3, scale=1)},
                LOCATION_AND_SCALE,
                50 + SAMPLE,
            ),
            "prior's tail",
        ),
        ((normal(1).expand(60), cr.Model(lambda m: stats.norm(m)), SAMPLE), "limits are 30"),
        ((*NORMAL[:2], np.arange(20_000.0)), "and 10,000"),
    ],
    ids=["beyond normal scores", "unknowns", "observations"],
)
def test_what_is_too_hard_is_refused(inputs, message):
    with pytest.raises(ValueError, match=f"{message}.*draws="):
        cr.cumulative_robustness(*inputs)


@pytest.mark.parametrize("spread", [1, 1.5])
def test_a_light_mirror_peak_is_not_dropped(spread):
    """The two rates can swap. That peak has 0.03% or 2% of the mass, and most of a variance."""
    t = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 9, 12, 24])

    def curve(ka, ke, volume):
        return np.log(100 / volume * ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t)))

    medians = {"ka": 1, "ke": 0.2, "volume": 10}
    priors = {name: cr.Prior(stats.lognorm, s=spread, scale=m) for name, m in medians.items()}
    model = cr.Model(lambda ka, ke, volume: stats.norm(curve(ka, ke, volume), 0.15))
    with pytest.raises(ValueError, match="several peaks"):
        cr.cumulative_robustness(priors, model, curve(1.5, 0.1, 10) + 0.15 * np.sin(7 * t))


def test_a_cusp_is_refused():
    model = cr.Model(lambda a, b: stats.gennorm(0.4, a, b))
    with pytest.raises(ValueError, match="infinite"):
        cr.cumulative_robustness({"a": normal(3), "b": HALF_CAUCHY}, model, SAMPLE[::10])


def test_small_steps_reweight_and_large_ones_integrate_afresh():
    result = cr.cumulative_robustness(*NORMAL)
    small = result.perturbed(1e-3)
    assert small.input_distance == approx(1e-6, rel=1e-3)
    assert small.posterior_distance == approx(result.k * 1e-6, rel=0.01)
    step = result.sensitivity("mu").tipping_point(33.02)
    refit = cr.cumulative_robustness(step.prior, step.model, step.x, rng=1)
    assert refit.posterior.mean["mu"] == approx(33.02, abs=0.005)
    # That step shifts the posterior by five standard deviations and keeps its shape.
    assert step.posterior_distance == approx(((33.02 - 26.21) / 1.342) ** 2 / 2, rel=0.2)


def test_a_hierarchy_may_be_written_in_any_order():
    priors, model, y = schools()
    first, second = (
        cr.cumulative_robustness(p, model, y) for p in (priors, dict(reversed(priors.items())))
    )
    assert first.k == approx(second.k, rel=0.02)
    assert first.perturbed(0.01).posterior.mean["effect"][0] > first.posterior.mean["effect"][0]


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_second_season_is_found_or_refused(seed):
    t = np.arange(120.0)
    y = np.sin(2 * np.pi * t / 3) + 0.6 * np.sin(2 * np.pi * t / 40)
    y += 0.5 * np.random.default_rng(0).normal(size=120)
    priors = {"p": cr.Prior(lambda: stats.uniform(2, 100)), "a": normal(1)}
    model = cr.Model(lambda p, a: stats.norm(a * np.sin(2 * np.pi * t / p), 0.5))
    try:
        result = cr.cumulative_robustness(priors, model, y, rng=seed)
    except ValueError as error:
        assert "several peaks" in str(error)
    else:
        assert result.posterior.mean["p"] == approx(3.0035, abs=1e-3)


def test_a_hierarchy_agrees_with_its_marginal_model():
    top = {"m": cr.Prior(stats.beta, a=1, b=1), "c": cr.Prior(stats.gamma, a=2, scale=10)}
    rates = {"p": cr.Prior(lambda m, c: stats.beta(m * c, (1 - m) * c)).expand(3)}
    marginal = cr.Model(lambda m, c: stats.betabinom(20, m * c, (1 - m) * c))
    full, short = (
        cr.cumulative_robustness(*inputs, [3, 0, 9], vary="prior")
        for inputs in ((top | rates, cr.Model(lambda p: stats.binom(20, p))), (top, marginal))
    )
    assert full.k == approx(short.k, rel=0.02)
    assert full.perturbed(0.01).input_distance == approx(1e-4, rel=0.05)


def test_varying_intercepts_agree_with_a_grid():
    rng, group = np.random.default_rng(1), np.repeat(np.arange(8), 10)
    y = rng.normal(size=8)[group] + rng.normal(size=80)
    priors = {
        "mu": normal(5),
        "tau": cr.Prior(stats.halfnorm, scale=2),
        "effect": cr.Prior(lambda mu, tau: stats.norm(mu, tau)).expand(8),
    }
    result = cr.cumulative_robustness(
        priors, cr.Model(lambda effect: stats.norm(effect[:, group])), y
    )
    tau, means = np.linspace(0.001, 8, 800), y.reshape(8, 10).mean(axis=1)
    laws = (stats.multivariate_normal(cov=25 + (each**2 + 0.1) * np.eye(8)) for each in tau)
    weights = np.array([law.pdf(means) for law in laws]) * priors["tau"].dist.pdf(tau)
    assert result.posterior.mean["tau"] == approx(np.average(tau, weights=weights), rel=0.01)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", SMALL_HIERARCHIES)
def test_a_small_hierarchy_reaches_the_tail_of_its_scale(case, seed):
    hierarchy = SMALL_HIERARCHIES[case]
    result = hierarchy.analyse(seed)
    assert result.k == approx(hierarchy.k, rel=0.02)
    assert result.k == approx(hierarchy.k, abs=3 * result.standard_error)
    assert result.posterior.sd["tau"] == approx(hierarchy.sd, rel=0.03)


def test_a_vague_prior_on_the_variance_of_four_observations():
    x, v = np.array([0.3, -0.6, 1.2, 0.8]), np.geomspace(1e-3, 1e14, 5000)
    priors = {"m": normal(1000), "v": cr.Prior(stats.invgamma, a=1e-3, scale=1e-3)}
    result = cr.cumulative_robustness(priors, cr.Model(lambda m, v: stats.norm(m, v**0.5)), x)
    logs = priors["v"].dist.logpdf(v) - x.var() * 2 / v - np.log(v * (v / 4 + 1e6)) / 2
    variance = special.softmax(logs) @ (1 / (4 / v + 1e-6))
    assert result.posterior.sd["m"] == approx(np.sqrt(variance), rel=0.01)


def test_a_logistic_regression_on_a_covariate_in_large_units():
    rng = np.random.default_rng(0)
    income = rng.uniform(2e4, 8e4, 100)
    y = rng.random(100) < special.expit(stats.zscore(income))
    found = [
        cr.cumulative_robustness(
            {"a": normal(10), "b": normal(10)},
            cr.Model(lambda a, b, unit=unit: stats.bernoulli(special.expit(a + b * income / unit))),
            y,
        )
        for unit in (1, 10_000)
    ]
    assert found[0].alone.data == approx(found[1].alone.data, rel=0.01)


def test_all_successes_mirror_all_failures():
    prior, model = cr.Prior(stats.beta, a=0.5, b=0.5), cr.Model(lambda p: stats.binom(20, p))
    high, low = (cr.cumulative_robustness(prior.expand(2), model, x).k for x in ([20, 5], [0, 15]))
    assert high == approx(low, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("df", "exist"), [(1, [0, 0]), (2, [1, 0]), (3, [1, 1])])
def test_moments_that_do_not_exist_are_not_printed_as_numbers(df, exist, seed):
    # The data are separated, so the slope keeps its prior's tail, of index df.
    prior, t = cr.Prior(lambda scale: stats.t(df, 0, scale), scale=2.5), np.arange(-4.5, 5)
    model = cr.Model(lambda a, b: stats.bernoulli(special.expit(a + b * t)))
    result = cr.cumulative_robustness({"a": prior, "b": prior}, model, t > 0, rng=seed)
    _, mean, sd, move, *_ = result.summary().rows[2]
    assert [mean != "inf", sd != "inf", move != "?"] == [*exist, exist[1]]
    after = result.perturbed(1e-6).posterior
    assert np.isfinite([after.mean["b"], after.sd["b"]]).tolist() == exist


@pytest.mark.parametrize("chance", [1e-4, 4e-4, 8e-4, 5e-3])
def test_a_rare_event_is_not_taken_for_a_heavy_tail(chance):
    result = cr.cumulative_robustness(
        normal(1).expand(2), cr.Model(lambda m: stats.norm(m)), [0, 2]
    )
    threshold = stats.norm(0, np.sqrt(0.5)).isf(chance)
    found = result.sensitivity(lambda m: m[:, 0] > threshold)
    assert found.mean == approx(chance, rel=MOST_ERROR)


@pytest.mark.parametrize("seed", range(3))
def test_a_thin_far_tail_is_measured_or_refused(seed):
    # As g nears 1 the curve becomes a line, and a runs off. Given g and s, the posterior is normal.
    t = np.geomspace(1, 30, 27)
    y = 2.65 - 0.87**t + 0.14 * np.sin(5 * np.arange(27))
    logs, moments = [], []
    for gap, s in itertools.product(np.geomspace(1e-6, 0.5, 150), np.geomspace(0.04, 0.6, 30)):
        design = np.column_stack([np.ones(27), -((1 - gap) ** t)])
        covariance = np.linalg.inv(design.T @ design / s**2 + np.eye(2) / 100**2)
        mean = covariance @ design.T @ y / s**2
        squares = np.sum((y - design @ mean) ** 2) / s**2 + mean @ mean / 100**2
        volume = gap * s / (25 + s**2) * np.sqrt(np.linalg.det(covariance))
        logs.append(np.log(volume) - 27 * np.log(s) - squares / 2)
        moments.append([mean[0], mean[0] ** 2 + covariance[0, 0]])
    first, second = special.softmax(logs) @ np.array(moments)

    rate = cr.Prior(lambda: stats.uniform(0.5, 0.5))
    priors = {"a": normal(100), "b": normal(100), "g": rate, "s": HALF_CAUCHY}
    model = cr.Model(lambda a, b, g, s: stats.norm(a - b * g**t, s))
    try:
        posterior = cr.cumulative_robustness(priors, model, y, rng=seed).posterior
    except ValueError as error:
        assert "draws=" in str(error)
    else:
        assert posterior.mean["a"] == approx(first, rel=1e-3)
        assert posterior.sd["a"] in (np.inf, approx(np.sqrt(second - first**2), rel=0.1))


def test_a_lognormal_tail_is_measured():
    result = cr.cumulative_robustness(
        {"a": normal(1), "b": normal(1)}, cr.Model(lambda a, b: stats.norm(a + 0 * b)), [0, 1]
    )
    found = result.sensitivity(lambda b: np.exp(2 * b))
    assert found.sd == approx(stats.lognorm(2).std(), rel=0.02)


def test_rounding_in_a_mass_function_makes_no_false_peak():
    # Far out in this prior, SciPy's betabinom gives masses above 1.
    priors = {"m": cr.Prior(stats.beta, a=1, b=1), "c": cr.Prior(stats.pareto, b=1.5)}
    model = cr.Model(lambda m, c: stats.betabinom(200, m * c, (1 - m) * c))
    x = np.array([0, 24, 13, 11, 8, 13, 12, 29, 14, 16, 23, 13])
    m, c = (
        each.reshape(-1, 1)
        for each in np.meshgrid(np.arange(1, 300) / 500, np.geomspace(1, 1e5, 300))
    )
    weights = special.softmax(model.dist(m, c).logpmf(x).sum(axis=1) - 1.5 * np.log(c[:, 0]))
    found = cr.cumulative_robustness(priors, model, x).posterior.mean["m"]
    assert found == approx((weights @ m).item(), rel=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_posterior_narrower_than_the_floats_of_its_prior_is_refused(seed):
    priors, x = {"mu": normal(1e11), "sigma": HALF_CAUCHY}, 5 + 1e-6 * SAMPLE[::10]
    with pytest.raises(ValueError, match="could not be integrated"):
        cr.cumulative_robustness(priors, LOCATION_AND_SCALE, x, rng=seed)


def test_a_far_tipping_point_is_not_sought_within_the_noise_of_fresh_points(monkeypatch):
    mean = cr.cumulative_robustness(*schools(), data_distance="weights").sensitivity("mu")
    monkeypatch.setattr(problem, "sample", sample := Mock(wraps=problem.sample))
    tip = mean.tipping_point(0)
    assert 0 < sample.call_count <= 5
    refit = cr.cumulative_robustness(
        tip.prior, *schools(errors=SCHOOLS.standard_error / np.sqrt(tip.weights))[1:], rng=1
    )
    assert refit.posterior.mean["mu"] == approx(0, abs=0.01 * mean.sd)
