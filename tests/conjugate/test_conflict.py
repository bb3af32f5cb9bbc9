import tracemalloc

import numpy as np
import pytest
from cases import log_uniform
from pytest import approx
from scipy import optimize, stats

import cumrob as cr
from cumrob.conjugate.rounding import unrounded_logs

SETS = 4000
# Four standard errors, from the data sets and from the 9,999 replications that they share.
ERROR = 4 * np.sqrt(0.05 * 0.95 * (1 / SETS + 1 / 9999))


@pytest.mark.parametrize("n", [3, 40])
def test_each_check_fires_five_times_in_a_hundred(prior, model, n):
    rng = np.random.default_rng(n)
    x = model.dist(prior.dist.rvs(SETS, random_state=rng)).rvs((n, SETS), random_state=rng)
    check = cr.check_conflict(prior, model, x, axis=0, rng=rng)
    assert np.mean(check.prior_pvalue <= 0.05) == approx(0.05, abs=ERROR)
    assert np.mean(check.model_pvalue <= 0.05) == approx(0.05, abs=ERROR)
    assert stats.kstest(check.prior_pvalue, "uniform").pvalue > 1e-4


@pytest.mark.parametrize(
    "model", [cr.Gamma(0.05), cr.PowerGamma(30), cr.GeneralizedGamma(500, 0.2)], ids=str
)
def test_the_model_check_keeps_its_level_at_extreme_indices_and_a_wrong_prior(model):
    x = model.dist(1).rvs((10, SETS), random_state=2)
    check = cr.check_conflict(model.prior(mean=1e9, sd=1e6), model, x, axis=0, rng=3)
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
    check = cr.check_conflict(model.prior(mean=mean, sd=sd), model, x, axis=0, rng=5)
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


@pytest.mark.parametrize(("power", "n"), [(50, 2), (200, 2), (200, 3), (200, 10), (200, 100)])
def test_the_model_check_keeps_its_level_at_high_powers(power, n):
    model, rng = cr.PowerGamma(power), np.random.default_rng(n)
    # SciPy's own draws underflow here. The law is that of U G^(1/p), with G of shape 1 + 1/p.
    x = rng.random((n, SETS)) * rng.gamma(1 + 1 / power, size=(n, SETS)) ** (1 / power)
    check = cr.check_conflict(model.prior(mean=1, sd=1), model, x, axis=0)
    assert np.mean(check.model_pvalue <= 0.05) == approx(0.05, abs=ERROR)


def test_the_same_call_gives_the_same_verdict():
    model, x = cr.Weibull(1.45), cr.datasets.ball_bearings()
    prior = model.prior(mean=70, sd=30)
    assert len({cr.check_conflict(prior, model, x).model_pvalue for _ in range(5)}) == 1


@pytest.mark.parametrize("rounding", [np.floor, np.rint, np.ceil, lambda x: np.floor(x) + 0.5])
@pytest.mark.parametrize(
    ("model", "step", "n"),
    [
        (cr.Gamma(1), 1, 300),
        (cr.Gamma(100), 1, 3000),
        (cr.Gamma(0.01), 0.1, 1000),
        (cr.Gamma(1e6), 1 / 60, 100),
        (cr.Weibull(0.7), 5, 300),
        (cr.PowerGamma(200), 0.25, 300),
        (cr.GeneralizedGamma(2, 1.5), 5, 300),
    ],
    ids=str,
)
def test_rounding_is_no_conflict(model, step, n, rounding):
    sets = 60
    x = step * rounding(model.dist(10).rvs((n, sets), random_state=0) / step)
    prior = model.prior(mean=10, sd=1e-6)
    check = cr.check_conflict(prior, model, x.astype(np.float32), axis=0, replications=999)
    most = stats.binom(sets, 0.05).isf(1e-3)
    assert np.sum(check.model_pvalue <= 0.05) <= most
    assert np.sum(check.prior_pvalue <= 0.05) <= most
    assert np.median(check.rounding) == approx(step, rel=1e-3)
    assert f"read as rounded in {sets}" in str(check)


UNEVEN = {
    "days as weeks": lambda x: np.round(np.ceil(7 * x) / 7, 2),
    "minutes as hours": lambda x: np.round(np.floor(6 * x) / 6, 3),
    "inches as centimetres": lambda x: np.round(2.54 * np.ceil(7 * x)) / (7 * 2.54),
    "one figure": lambda x: np.vectorize(lambda value: float(f"{value:.1g}"))(x),
}


@pytest.mark.parametrize("n", [100, 1000])
@pytest.mark.parametrize("record", UNEVEN.values(), ids=UNEVEN)
def test_an_uneven_grid_is_no_conflict(record, n):
    model, sets = cr.Gamma(1), 60
    x = record(model.dist(1.4).rvs((n, sets), random_state=0))
    check = cr.check_conflict(model.prior(mean=1.4, sd=1e-6), model, x, axis=0, replications=999)
    most = stats.binom(sets, 0.05).isf(1e-3)
    assert np.sum(check.model_pvalue <= 0.05) <= most
    assert np.sum(check.prior_pvalue <= 0.05) <= most


@pytest.mark.parametrize(("shape", "mean", "figures"), [(2500, 100, 2), (100, 10, 1), (25, 0.1, 1)])
def test_significant_figures_around_a_power_of_ten_are_no_conflict(shape, mean, figures):
    model, sets = cr.Gamma(shape), 60
    exact = model.dist(mean).rvs((100, sets), random_state=0)
    x = np.vectorize(lambda value: float(f"{value:.{figures}g}"))(exact)
    check = cr.check_conflict(model.prior(mean=mean, sd=mean), model, x, axis=0, replications=999)
    assert np.sum(check.model_pvalue <= 0.05) <= stats.binom(sets, 0.05).isf(1e-3)


@pytest.mark.parametrize("rounding", [np.floor, np.rint, np.ceil])
def test_conflicts_are_still_found_in_rounded_data(rounding):
    model, x = cr.Gamma(1), rounding(cr.Gamma(1.5).dist(10).rvs((1000, 40), random_state=0))
    for mean in 7, 14:
        check = cr.check_conflict(
            model.prior(mean=mean, sd=0.1), model, x, axis=0, replications=999
        )
        assert np.mean(check.model_pvalue <= 0.05) > 0.9
        assert np.all(check.prior_pvalue <= 0.05)
        assert np.all(check.prior_is_high == (mean > 10))


@pytest.mark.parametrize(
    "model", [cr.Gamma(1), cr.PowerGamma(1), cr.Weibull(1), cr.GeneralizedGamma(1, 1)], ids=str
)
def test_the_exponential_is_rejected_for_the_bearings_and_the_coal(model):
    prior = model.prior(interval=(50, 500))
    bearings = cr.check_conflict(prior, model, cr.datasets.ball_bearings())
    coal = cr.check_conflict(prior, model, cr.datasets.coal_intervals())
    assert max(bearings.model_pvalue, coal.model_pvalue) <= 0.05
    assert "rounded" not in str(bearings)
    assert "read as rounded, in steps of 1." in str(coal)


@pytest.mark.parametrize("unit", [1e-200, 1 / 60, 2.54, 1e200])
def test_rounded_data_in_any_order_units_or_company(model, unit):
    rng = np.random.default_rng(0)
    x = np.rint(model.dist(8).rvs(50, random_state=rng))
    alone = cr.check_conflict(model.prior(mean=9, sd=1), model, x)
    # Differences of running totals are tied only to within rounding error.
    other = np.diff(np.cumsum(unit * rng.permutation(x)), prepend=0)
    table = [unit * rng.random(50), other, 3 * other]
    check = cr.check_conflict(model.prior(mean=9 * unit, sd=unit), model, table, axis=1)
    assert check.rounding / unit == approx([0, 1, 3])
    assert check.model_pvalue[1] == check.model_pvalue[2] == alone.model_pvalue
    assert check.prior_pvalue[1] == approx(alone.prior_pvalue)


def test_the_step_may_be_finer_than_any_gap():
    model = cr.Weibull(2)
    check = cr.check_conflict(model.prior(mean=1, sd=1), model, [0.7, 0.7, 1.2, 2.0, 3.1])
    assert check.rounding == approx(0.1)


def test_ties_go_to_the_quantiles_of_the_fitted_model():
    x, levels = np.array([2.0, 2, 3, 5, 5, 5]), np.array([3, 9, 6, 2, 6, 10]) / 12
    model = cr.GeneralizedGamma(2, 1.5)
    readings = unrounded_logs(x, np.ones((2, 6)), model.law)
    for low, logs in zip([x, x - 0.5, x - 1], readings, strict=True):

        def cells(scale, low=low):
            return stats.gengamma(2, 1.5, scale=scale).cdf([low, low + 1])

        scale = optimize.minimize_scalar(
            lambda scale: -np.log(np.diff(cells(scale), axis=0)).sum(), (1, 2)
        ).x
        below, above = cells(scale)
        assert np.exp(logs) == approx(stats.gamma(2).ppf(below + levels * (above - below)), 1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_any_whole_numbers_under_any_model_give_a_p_value(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        model = cr.GeneralizedGamma(log_uniform(rng, 1e-3, 1e6), log_uniform(rng, 0.05, 200))
        x = np.rint(
            rng.lognormal(rng.uniform(-1, 9), log_uniform(rng, 0.01, 30), rng.integers(1, 40))
        )
        x = np.r_[x, x, x.max() * 2 + 1] * log_uniform(rng, 1e-100, 1e100)
        check = cr.check_conflict(model.prior(mean=1, sd=1), model, x, replications=99)
        assert check.rounding > 0
        assert 0 < check.model_pvalue <= 1
        assert 0 <= check.prior_pvalue <= 1
