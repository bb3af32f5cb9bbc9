import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import cumrob as cr

SETS = 4000
# Four standard errors, from the data sets and from the 9,999 replications that they share.
ERROR = 4 * np.sqrt(0.05 * 0.95 * (1 / SETS + 1 / 9999))


@pytest.mark.parametrize("n", [3, 40])
def test_each_check_fires_five_times_in_a_hundred(prior, model, n):
    rng = np.random.default_rng(n)
    x = model.dist(prior.dist.rvs(SETS, random_state=rng)).rvs((n, SETS), random_state=rng)
    check = cr.check_conflict(prior, model, x, rng=rng)
    assert np.mean(check.prior_pvalue <= 0.05) == approx(0.05, abs=ERROR)
    assert np.mean(check.model_pvalue <= 0.05) == approx(0.05, abs=ERROR)
    assert stats.kstest(check.prior_pvalue, "uniform").pvalue > 1e-4


@pytest.mark.parametrize(
    "model", [cr.Gamma(0.05), cr.PowerGamma(30), cr.GeneralizedGamma(500, 0.2)], ids=str
)
def test_the_model_check_keeps_its_level_at_extreme_indices_and_a_wrong_prior(model):
    x = model.dist(1).rvs((10, SETS), random_state=2)
    check = cr.check_conflict(model.prior(mean=1e9, sd=1e6), model, x, rng=3)
    assert np.mean(check.model_pvalue <= 0.05) == approx(0.05, abs=ERROR)
    assert np.all(check.prior_pvalue < 1e-3)


def test_the_model_check_ignores_the_prior(prior, model, x):
    checks = [
        cr.check_conflict(p, model, x, rng=0) for p in (prior, model.prior(mean=1e-5, sd=1e-6))
    ]
    assert checks[0].model_pvalue == checks[1].model_pvalue


@pytest.mark.parametrize("mean", [0.1, 1, 9])
def test_the_prior_check_is_the_beta_prime_tail(mean):
    model, x = cr.Gamma(2), np.array([0.4, 0.9, 1.7])
    prior = model.prior(mean=mean, sd=mean / 3)
    law, t = stats.betaprime(6, prior.alpha1), 2 * x.sum() / prior.alpha2
    check = cr.check_conflict(prior, model, x)
    assert check.prior_pvalue == approx(2 * min(law.cdf(t), law.sf(t)), rel=1e-9)
    assert check.prior_is_high == (law.cdf(t) < 0.5)


def test_a_very_tight_prior_gives_the_test_of_a_known_mean():
    model, x = cr.Gamma(2), np.array([0.4, 0.9, 3.7])
    check = cr.check_conflict(model.prior(mean=1, sd=1e-8), model, x)
    assert check.prior_pvalue == approx(2 * stats.gamma(6).sf(2 * x.sum()), rel=1e-6)


@pytest.mark.parametrize(
    ("true", "assumed", "mean", "sd", "n", "rates"),
    [
        (1, 1, 2.8, 0.9, 20, (0.89, 0.05)),
        (1, 1, 0.3, 0.1, 20, (0.97, 0.05)),
        (1, 2, 1, 0.9, 20, (0, 0.33)),
        (1, 2, 1, 0.9, 100, (0, 0.89)),
        (2, 1, 1, 0.9, 100, (0, 0.88)),
    ],
)
def test_each_check_finds_its_own_conflict(true, assumed, mean, sd, n, rates):
    model, x = cr.PowerGamma(assumed), cr.PowerGamma(true).dist(1).rvs((n, SETS), random_state=4)
    check = cr.check_conflict(model.prior(mean=mean, sd=sd), model, x, rng=5)
    found = np.mean(check.prior_pvalue <= 0.05), np.mean(check.model_pvalue <= 0.05)
    assert found == approx(rates, abs=0.04)


def test_the_printed_form_names_the_cause():
    x, weibull, exponential = cr.datasets.ball_bearings(), cr.Weibull(2), cr.Weibull(1)

    def verdict(model, mean):
        return str(cr.check_conflict(model.prior(mean=mean, sd=mean / 5), model, x, rng=0))

    assert "conflict with the model: " in verdict(exponential, 70)
    assert "larger than it expects" in verdict(weibull, 10)
    assert "smaller than it expects" in verdict(weibull, 700)
    assert "does not show that the input is right" in verdict(weibull, 70)


def test_options_take_effect(prior, model, x):
    first, again, other = (
        cr.check_conflict(prior, model, x, rng=s).model_pvalue for s in (0, 0, 1)
    )
    assert first == again != other
    coarse = 100 * cr.check_conflict(prior, model, x, replications=99, rng=0).model_pvalue
    assert coarse == approx(round(coarse))
    rows = cr.check_conflict(prior, model, [x, x**2], axis=1, rng=0)
    assert rows.model_pvalue[0] == first
    assert "Of 2 data sets" in str(rows)
    with pytest.raises(ValueError, match="replications"):
        cr.check_conflict(prior, model, x, replications=0)


def test_simulation_runs_in_bounded_memory():
    model = cr.Weibull(2)
    x = model.dist(1).rvs(10_000, random_state=0)
    tracemalloc.start()
    cr.check_conflict(model.prior(mean=1, sd=1), model, x, replications=999)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
