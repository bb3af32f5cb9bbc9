"""Fits from PyMC, emcee and bambi, passed as Chapter 11 says. Run by `pytest -m pymc tests`."""

import numpy as np
import pytest
from practice import RINGS, SCHOOLS, analyse, schools
from pytest import approx
from scipy import stats

import cumrob as cr

pytestmark = [pytest.mark.pymc, pytest.mark.filterwarnings("ignore")]

SAMPLING = {"chains": 4, "cores": 1, "random_seed": 0, "progressbar": False}
TIMES, Y = np.arange(6.0), np.array([0.9, 1.1, 2.8, 2.9, 4.4, 4.6])
PRIORS = {"a": cr.Prior(stats.norm, loc=0, scale=2), "b": cr.Prior(stats.norm, loc=1, scale=0.5)}
MISMATCH = "do not come from the posterior"


def line(sigma=0.7, times=TIMES):
    return cr.Model(lambda a, b, sigma: stats.norm(a + b * times, sigma), sigma=sigma)


def assert_agree(found, expected):
    error = np.hypot(found.standard_error, expected.standard_error)
    assert found.k == approx(expected.k, abs=3 * error)
    assert found.standard_error < 0.25 * found.k  # A wide error would make the test empty.


def assert_meets(case, fit, inputs=None):
    """The posterior and each quantity agree with the reference and with the answer by no draws."""
    integrated = analyse(case)
    for name, (found, expected) in analyse(case, inputs, draws=fit).items():
        assert_agree(found, integrated[name][0])
        assert found.k == approx(expected["k"], abs=3 * found.standard_error)
        assert found.shares == approx(expected["shares"], abs=0.1)
        if name != "posterior":
            assert found.mean == approx(expected["mean"], abs=0.1 * expected["sd"])


def sample(**options):
    """Fit the PyMC model in context, and store its log densities."""
    import pymc as pm

    fit = pm.sample(**SAMPLING, **options)
    pm.compute_log_likelihood(fit, progressbar=False)
    pm.stats.compute_log_prior(fit, progressbar=False)
    return fit


@pytest.fixture(scope="module")
def schools_fit():
    import pymc as pm

    with pm.Model():
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        effect = pm.Deterministic("effect", mu + tau * pm.Normal("z", shape=8))
        pm.Normal("y", effect, SCHOOLS.standard_error, observed=SCHOOLS.effect)
        return sample(target_accept=0.95)


@pytest.fixture(scope="module")
def line_fit():
    import pymc as pm

    with pm.Model():
        a, b = pm.Normal("a", 0, 2), pm.Normal("b", 1, 0.5)
        pm.Normal("y", a + b * TIMES, 0.7, observed=Y)
        return sample()


def test_the_eight_schools(schools_fit):
    assert_meets("eight schools", schools_fit)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (schools(scale=5.1), "log_prior differs from that of the prior of tau"),
        (schools(errors=1.01 * SCHOOLS.standard_error), "log_likelihood differs"),
    ],
)
def test_stored_densities_find_a_slip_in_a_hierarchy(schools_fit, inputs, message):
    with pytest.raises(ValueError, match=message):
        cr.cumulative_robustness(*inputs, draws=schools_fit)


def test_the_draws_alone_find_a_mistyped_prior(schools_fit):
    with pytest.raises(ValueError, match=MISMATCH):
        cr.cumulative_robustness(*schools(scale=25), draws=schools_fit["posterior"])


def test_the_o_rings():
    import pymc as pm

    with pm.Model():
        a, b = pm.Normal("a", 0, 20), pm.Normal("b", 0, 1)
        pm.Bernoulli("y", logit_p=a + b * RINGS.fahrenheit, observed=RINGS.damaged)
        fit = sample(draws=4000)
    for name, (found, expected) in analyse("o-rings", draws=fit).items():
        assert found.k == approx(expected["k"], abs=3 * found.standard_error), name


@pytest.mark.parametrize("distance", ["values", "weights"])
def test_a_vector_of_coefficients(vector_fit, distance):
    inputs, fit = vector_fit
    found = cr.cumulative_robustness(*inputs, data_distance=distance, draws=fit)
    expected = cr.cumulative_robustness(*inputs, data_distance=distance)
    assert_agree(found, expected)
    for name in "beta[0]", "beta[3]", "sigma":
        assert_agree(found.sensitivity(name), expected.sensitivity(name))


@pytest.fixture(scope="module")
def vector_fit():
    import pymc as pm

    rng = np.random.default_rng(0)
    design = rng.normal(size=(40, 4))
    y = design @ [1, -0.5, 0, 2] + rng.normal(size=40)
    with pm.Model(coords={"term": list("wxyz")}):
        beta, sigma = pm.Normal("beta", 0, 2, dims="term"), pm.HalfNormal("sigma", 2)
        pm.Normal("y", design @ beta, sigma, observed=y)
        fit = sample()
    priors = {
        "beta": cr.Prior(stats.norm, loc=0, scale=2).expand(4),
        "sigma": cr.Prior(stats.halfnorm, scale=2),
    }
    return (priors, cr.Model(lambda beta, sigma: stats.norm(beta @ design.T, sigma)), y), fit


def test_a_fit_whose_stored_densities_match(line_fit):
    whole = cr.cumulative_robustness(PRIORS, line(), Y, draws=line_fit)
    assert_agree(whole, cr.cumulative_robustness(PRIORS, line(), Y))
    assert whole.k == cr.cumulative_robustness(PRIORS, line(), Y, draws=line_fit["posterior"]).k


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((PRIORS, line(sigma=0.707), Y), "log_likelihood differs"),
        ((PRIORS, line(), Y + 0.01 * (TIMES == 2)), "log_likelihood differs"),
        ((PRIORS | {"a": cr.Prior(stats.norm, loc=0, scale=2.1)}, line(), Y), "prior of a"),
        ((PRIORS | {"b": cr.Prior(stats.norm, loc=1.01, scale=0.5)}, line(), Y), "prior of b"),
    ],
)
def test_stored_densities_find_a_slip_that_the_draws_cannot(line_fit, inputs, message):
    cr.cumulative_robustness(*inputs, draws=line_fit["posterior"])
    with pytest.raises(ValueError, match=message):
        cr.cumulative_robustness(*inputs, draws=line_fit)


@pytest.fixture(scope="module")
def sampler():
    import emcee

    def log_posterior(walkers):
        a, b = walkers.T
        each = stats.norm.logpdf(Y, a[:, None] + b[:, None] * TIMES, 0.7)
        return stats.norm.logpdf(a, 0, 2) + stats.norm.logpdf(b, 1, 0.5) + each.sum(axis=1)

    sampler = emcee.EnsembleSampler(32, 2, log_posterior, vectorize=True)
    start = np.random.default_rng(0).normal(size=(32, 2))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 3000)
    return sampler


def test_emcee_by_walker_and_through_arviz(sampler):
    import arviz as az

    a, b = sampler.get_chain(discard=500).T
    found = cr.cumulative_robustness(PRIORS, line(), Y, draws={"a": a, "b": b})
    assert_agree(found, cr.cumulative_robustness(PRIORS, line(), Y))

    fit = az.from_emcee(sampler, var_names=["a", "b"]).sel(draw=slice(500, None))
    converted = cr.cumulative_robustness(PRIORS, line(), Y, draws=fit)
    assert (converted.k, converted.standard_error) == approx((found.k, found.standard_error))


def test_emcee_flat_is_refused(sampler):
    a, b = sampler.get_chain(discard=500, flat=True).T
    with pytest.raises(ValueError, match="interleaved"):
        cr.cumulative_robustness(PRIORS, line(), Y, draws={"a": a, "b": b})


def bambi_fit(scale, **options):
    """The line, with a normal prior of the given scale on what bambi calls the intercept."""
    import bambi as bmb
    import pandas as pd

    priors = {
        "Intercept": bmb.Prior("Normal", mu=0, sigma=scale),
        "time": bmb.Prior("Normal", mu=1, sigma=0.5),
        "sigma": 0.7,
    }
    model = bmb.Model("y ~ time", pd.DataFrame({"y": Y, "time": TIMES}), priors=priors, **options)
    posterior = model.fit(**SAMPLING)["posterior"]
    typed = PRIORS | {"a": cr.Prior(stats.norm, loc=0, scale=scale)}
    return typed, posterior["Intercept"], posterior["time"]


@pytest.mark.parametrize("scale", [1, 2, 10])
def test_bambi_centres_the_intercept(scale):
    priors, a, b = bambi_fit(scale)
    centred, draws = line(times=TIMES - TIMES.mean()), {"a": a + b * TIMES.mean(), "b": b}
    found = cr.cumulative_robustness(priors, centred, Y, draws=draws)
    expected = cr.cumulative_robustness(priors, centred, Y)
    assert_agree(found, expected)
    assert found.priors_alone == approx(expected.priors_alone, rel=0.2)

    # Typed naively, the fit must be refused, unless it is also a fit of the model as typed.
    try:
        naive = cr.cumulative_robustness(priors, line(), Y, draws={"a": a, "b": b})
    except ValueError as error:
        assert MISMATCH in str(error)
    else:
        as_typed = cr.cumulative_robustness(priors, line(), Y)
        assert_agree(naive, as_typed)
        assert naive.priors_alone == approx(as_typed.priors_alone, rel=0.2)


def test_bambi_without_centring():
    priors, a, b = bambi_fit(2, center_predictors=False)
    found = cr.cumulative_robustness(priors, line(), Y, draws={"a": a, "b": b})
    assert_agree(found, cr.cumulative_robustness(priors, line(), Y))
