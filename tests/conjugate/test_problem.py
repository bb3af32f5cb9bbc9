import itertools
import tracemalloc

import naive
import numpy as np
import pytest
from cases import as_general, log_uniform, random_model, reference
from pytest import approx
from scipy import special

import cumrob as cr


@pytest.mark.parametrize(
    "cell", cr.datasets.printed_tables(), ids=lambda c: f"{c.table}-{c.n}-{c.conflict}"
)
def test_the_printed_tables(cell):
    x = cr.PowerGamma(cell.true_power).dist(1).ppf(np.arange(1, cell.n + 1) / (cell.n + 1))
    model = cr.PowerGamma(cell.assumed_power)
    result = cr.cumulative_robustness(model.prior(mean=cell.prior_mean, sd=cell.prior_sd), model, x)
    assert (result.k, *result.shares) == approx(cell.tolist()[-4:], abs=0.005)


@pytest.mark.parametrize("case", reference("robustness"))
def test_the_reference_cases(case):
    model = getattr(cr, case["family"])(*case["index"])
    prior = model.prior(mean=case["prior_mean"], sd=case["prior_sd"])
    result = cr.cumulative_robustness(prior, model, np.tile(case["x"], case["repeats"]))
    assert prior.alpha1 == approx(case["alpha1"], rel=1e-12)
    assert result.k == approx(case["k"], rel=1e-8)
    assert result.shares == approx(case["shares"], abs=1e-8)


@pytest.mark.parametrize("seed", range(40))
def test_k_matches_its_definition_in_mpmath(seed):
    rng = np.random.default_rng(seed)
    model, unit = random_model(rng), log_uniform(rng, 1e-30, 1e30)
    x = unit * rng.lognormal(0, log_uniform(rng, 0.05, 1), 3)
    mean = unit * log_uniform(rng, 0.3, 3)
    sd = mean * log_uniform(rng, 1e-4, 100)
    alphas = naive.hyperparameters(mean, sd, model.law.power)
    k, shares = naive.robustness(type(model).__name__, list(model.indices.values()), *alphas, x)
    result = cr.cumulative_robustness(model.prior(mean=mean, sd=sd), model, x)
    assert result.k == approx(k, rel=1e-8)
    assert result.shares == approx(shares, abs=1e-8)


@pytest.mark.parametrize("vary", [("prior", "model", "data"), "prior", "data", ("prior", "model")])
@pytest.mark.parametrize("epsilon", [1e-4, -1e-4])
def test_exact_distances_tend_to_their_quadratic_forms(prior, model, x, vary, epsilon):
    result = cr.cumulative_robustness(prior, model, x, vary=vary)
    step = result.perturbed(epsilon)
    assert step.input_distance == approx(epsilon**2, rel=2e-3)
    assert step.posterior_distance == approx(result.k * epsilon**2, rel=2e-3)
    old, new = (
        (p.log_alpha2 - special.digamma(p.alpha1)) / p.power
        for p in (result.posterior, step.posterior)
    )
    assert (new - old) * epsilon > 0
    assert np.array_equal(step.x, x) == ("data" not in vary)
    assert (step.model == model) == ("model" not in vary)


def test_the_posterior_is_proportional_to_prior_times_likelihood(prior, model, x):
    theta = np.array([0.6, 1.0, 1.7])
    joint = prior.dist.logpdf(theta) + model.dist(theta[:, None]).logpdf(x).sum(axis=1)
    posterior = cr.cumulative_robustness(prior, model, x).posterior
    assert np.ptp(posterior.dist.logpdf(theta) - joint) < 1e-10


def test_k_never_falls_when_more_inputs_vary(prior, model, x):
    sets = [set(s) for n in (1, 2, 3) for s in itertools.combinations(cr.Shares._fields, n)]
    if not isinstance(model, cr.Gamma):
        with pytest.raises(ValueError, match="moves with the model"):
            cr.cumulative_robustness(prior, model, x, vary="model")
        sets = [s for s in sets if "prior" in s or "model" not in s]
    found = [(s, cr.cumulative_robustness(prior, model, x, vary=s).k) for s in sets]
    assert all(
        small <= large for (s, small), (t, large) in itertools.product(found, found) if s < t
    )


@pytest.mark.parametrize("sd", [0.6, 0.01])
@pytest.mark.parametrize("shape", [(5, 9000), (40_000, 3), (2, 2)])
@pytest.mark.parametrize("vary", [("prior", "model", "data"), "prior", "data"])
def test_many_data_sets_agree_with_one_at_a_time(model, sd, shape, vary):
    prior, x = model.prior(mean=1.3, sd=sd), model.dist(1).rvs(shape, random_state=1)
    many = cr.cumulative_robustness(prior, model, x, axis=0, vary=vary)
    rows = cr.cumulative_robustness(prior, model, x.T.copy(), axis=1, vary=vary)
    np.testing.assert_allclose(rows.k, many.k, rtol=1e-10)
    np.testing.assert_allclose(rows.direction.data.T, many.direction.data, atol=1e-7)
    for j in 0, 1, -1:
        one = cr.cumulative_robustness(prior, model, x[:, j], vary=vary)
        assert many.k[j] == approx(one.k, rel=1e-10)
        assert np.array(many.shares)[:, j] == approx(one.shares, abs=1e-9)
        assert many.posterior.mean[j] == approx(one.posterior.mean)
        np.testing.assert_allclose(many.direction.data[:, j], one.direction.data, atol=1e-7)
    with pytest.raises(ValueError, match="one data set"):
        many.perturbed(0.01)


def test_a_step_out_of_the_support_is_refused(prior, model, x):
    with pytest.raises(ValueError, match="negative value"):
        cr.cumulative_robustness(prior, model, x, vary="data").perturbed(-30)


def test_large_data_take_little_memory_and_may_not_change_unseen():
    model, x = cr.Weibull(1.7), np.random.default_rng(0).gamma(2, size=2_000_000)
    tracemalloc.start()
    result = cr.cumulative_robustness(model.prior(mean=2, sd=1), model, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    for pair in [0, 1], [5, 5 + 2**13]:
        x[pair] = x[pair[::-1]]
        with pytest.raises(ValueError, match="x has changed"):
            result.perturbed(0.001)
        x[pair] = x[pair[::-1]]
    assert result.perturbed(0.001).x.shape == x.shape


def test_a_result_keeps_its_own_copy_of_small_data(prior, model, x):
    result, before = cr.cumulative_robustness(prior, model, x), x.copy()
    x *= 2
    assert np.array_equal(result.perturbed(0).x, before)


@pytest.mark.parametrize("data_distance", ["values", "weights"])
@pytest.mark.parametrize("general", [False, True])
def test_editing_what_a_result_hands_out_is_harmless(prior, model, x, data_distance, general):
    inputs = as_general(prior, model) if general else (prior, model)
    result = cr.cumulative_robustness(*inputs, x, data_distance=data_distance)
    before = result.perturbed(0.01)
    result.x[0] = before.x[1] = 500
    result.direction.data[:] = 0
    assert result.perturbed(0.01).posterior_distance == before.posterior_distance


def test_many_posteriors_have_a_column_each(prior, model, x):
    many = cr.cumulative_robustness(prior, model, [x, 2 * x], axis=1).posterior
    laws = [cr.cumulative_robustness(prior, model, each).posterior.dist for each in (x, 2 * x)]
    at = [0.05, 0.95]
    assert approx(np.array([law.ppf(at) for law in laws])) == many.quantile("theta", at).T
    assert approx(np.array([law.pdf(at) for law in laws])) == many.pdf("theta", at).T
