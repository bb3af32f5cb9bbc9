"""Seeded inputs give a finite answer that obeys the invariants, or a clear error."""

import numpy as np
import pytest
from cases import as_general, log_uniform, random_model
from pytest import approx

import cumrob as cr


def assert_sound(result):
    assert 0 < result.k < np.inf
    assert min(result.shares) >= 0
    assert sum(result.shares) == approx(1, abs=1e-12)
    assert np.isfinite(
        [*result.direction.prior.values(), *result.direction.model.values(), *result.direction.data]
    ).all()
    assert "nan" not in f"{result} {result.posterior}"
    for epsilon in 1e-3, -0.3, 50, 1e9:
        try:
            step = result.perturbed(epsilon)
        except ValueError as error:
            assert "step of" in str(error)
        else:
            assert 0 <= step.input_distance < np.inf
            assert 0 <= step.posterior_distance < np.inf


@pytest.mark.parametrize("seed", range(10))
def test_units_and_order_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        model, ratio, unit = (
            random_model(rng),
            log_uniform(rng, 1e-8, 100),
            log_uniform(rng, 1e-30, 1e30),
        )
        x, mean = (
            rng.lognormal(0, log_uniform(rng, 0.01, 1), rng.integers(2, 60)),
            log_uniform(rng, 0.2, 5),
        )
        plain = model.prior(mean=mean, sd=mean * ratio), model, x
        other = (
            model.prior(mean=mean * unit, sd=mean * ratio * unit),
            model,
            rng.permutation(x) * unit,
        )
        first, second = cr.cumulative_robustness(*plain), cr.cumulative_robustness(*other)
        assert_sound(second)
        assert second.k == approx(first.k, rel=1e-9)
        if ratio > 1e-4:  # Under a tighter prior the largest eigenvalues all round to 1.
            assert second.shares == approx(first.shares, abs=1e-7)
        first, second = (
            cr.check_conflict(*inputs, rng=0, replications=99) for inputs in (plain, other)
        )
        assert second.prior_pvalue == approx(first.prior_pvalue, abs=1e-9)
        assert second.model_pvalue == first.model_pvalue


@pytest.mark.parametrize("seed", range(10))
def test_wild_conjugate_inputs(seed):
    rng, answered = np.random.default_rng(seed), 0
    for _ in range(100):
        model = cr.GeneralizedGamma(log_uniform(rng, 1e-3, 1e6), log_uniform(rng, 0.05, 200))
        x = rng.lognormal(rng.uniform(-70, 70), log_uniform(rng, 1e-12, 60), rng.integers(1, 30))
        mean, vary = (
            log_uniform(rng, 1e-30, 1e30),
            ["prior", "data", cr.Shares._fields][rng.integers(3)],
        )
        prior = model.prior(mean=mean, sd=mean * log_uniform(rng, 1e-10, 1e6))
        try:
            result = cr.cumulative_robustness(prior, model, x, vary=vary)
            check = cr.check_conflict(prior, model, x, replications=99)
        except ValueError as error:
            assert any(cause in str(error) for cause in ("one observation", "small"))
        else:
            answered += 1
            assert_sound(result)
            assert 0 <= check.prior_pvalue <= 1
            assert 0 < check.model_pvalue <= 1
    assert answered > 50


@pytest.mark.parametrize("seed", range(4))
def test_quadrature_is_right_or_refuses(seed):
    rng, answered = np.random.default_rng(seed), 0
    for _ in range(12):
        model, unit = random_model(rng), log_uniform(rng, 1e-6, 1e6)
        prior = model.prior(
            mean=unit * log_uniform(rng, 0.3, 3), sd=unit * log_uniform(rng, 0.1, 10)
        )
        x = model.dist(unit).rvs(rng.integers(5, 60), random_state=rng)
        try:
            result = cr.cumulative_robustness(*as_general(prior, model), x)
        except ValueError:
            continue
        answered += 1
        assert result.k == approx(cr.cumulative_robustness(prior, model, x).k, rel=1e-5)
        assert_sound(result)
    assert answered >= 9
