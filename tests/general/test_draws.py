import numpy as np
import pandas as pd
import pytest
from cases import as_general, reference, regression
from pytest import approx
from scipy import signal, stats

import cumrob as cr

CASE = list(reference("general").values())[2]
X = np.array(CASE["x"])
PRIORS, MODEL, MEAN, COVARIANCE = regression(CASE["times"], X)


def sample(seed, shape=(4, 1000), rho=0.0, mean=MEAN, covariance=COVARIANCE):
    noise = np.random.default_rng(seed).normal(size=(2, shape[0], shape[1] + 200))
    z = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[..., 200:]
    return dict(
        zip(
            "ab",
            mean[:, None, None] + np.tensordot(np.linalg.cholesky(covariance), z, 1),
            strict=True,
        )
    )


def analyse(draws, **options):
    return cr.cumulative_robustness(PRIORS, MODEL, X, draws=draws, **options)


def test_the_reference_regression():
    result = analyse(sample(0, (4, 50_000)))
    assert result.k == approx(CASE["k"], abs=4 * result.standard_error)
    assert result.shares == approx(CASE["shares"], abs=0.005)
    assert sum(result.prior_shares.values()) == approx(result.shares.prior)
    assert list(result.direction.prior["b"]) == ["loc", "scale"]


@pytest.mark.parametrize("rho", [0, 0.9])
def test_two_standard_errors_cover_the_truth(rho):
    results = [analyse(sample(seed, rho=rho)) for seed in range(300)]
    covered = np.mean([abs(r.k - CASE["k"]) < 2 * r.standard_error for r in results])
    assert covered == approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 300))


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
        {"covariance": 1.3**2 * COVARIANCE},
        {"covariance": COVARIANCE / 1.3**2},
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
    ],
)
def test_bad_draws_are_explained(spoil, message):
    draws = sample(0)
    with pytest.raises(ValueError, match=message):
        analyse(draws | {"b": spoil(draws["b"])})


def test_missing_and_excessive_draws_are_explained():
    with pytest.raises(ValueError, match="'b' has no draws"):
        analyse({"a": sample(0)["a"]})
    with pytest.raises(ValueError, match="needs draws"):
        analyse(None)
    with pytest.raises(ValueError, match="limit"):
        model = cr.Model(lambda a: stats.norm(a, 1))
        cr.cumulative_robustness(PRIORS["a"], model, np.arange(1e6), draws=sample(0))


@pytest.mark.pymc
@pytest.mark.filterwarnings("ignore")
def test_a_pymc_fit():
    import pymc as pm

    with pm.Model():
        a, b = pm.Normal("a", 0, 2), pm.Normal("b", 1, 0.5)
        pm.Normal("x", a + b * np.array(CASE["times"]), 0.7, observed=X)
        fit = pm.sample(chains=4, cores=1, random_seed=0, progressbar=False)
    result = analyse(fit["posterior"])
    assert result.k == approx(CASE["k"], abs=4 * result.standard_error)
    with pytest.raises(ValueError, match=r'fit\["posterior"\]'):
        analyse(fit)
