import naive
import numpy as np
import pytest
from cases import log_uniform
from naive import mp
from pytest import approx

import cumrob as cr


@pytest.mark.parametrize("power", [0.2, 1, 2, 7.3, 30])
@pytest.mark.parametrize("ratio", [1e-8, 1e-4, 0.02, 0.9, 100])
def test_moment_inversion_matches_mpmath(power, ratio):
    prior = cr.Weibull(power).prior(mean=2.8, sd=2.8 * ratio)
    alpha1, log_alpha2 = naive.hyperparameters(2.8, 2.8 * ratio, power)
    assert prior.alpha1 == approx(float(alpha1), rel=1e-12)
    assert prior.log_alpha2 == approx(float(log_alpha2), abs=1e-9)
    assert (prior.mean, prior.sd) == approx((2.8, 2.8 * ratio), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(20))
def test_an_interval_has_equal_tails_and_a_shape_free_of_units(seed):
    rng = np.random.default_rng(seed)
    model, mass = cr.Weibull(log_uniform(rng, 0.2, 30)), rng.uniform(0.3, 0.999)
    ends = np.array([1, 1 + log_uniform(rng, 1e-3, 1e3)])
    prior = model.prior(interval=ends, mass=mass)
    assert prior.dist.cdf(ends) == approx([(1 - mass) / 2, (1 + mass) / 2], abs=1e-9)
    for unit in 1e-30, 1e30:
        assert model.prior(interval=ends * unit, mass=mass).alpha1 == approx(
            prior.alpha1, rel=1e-10
        )


def test_a_moment_that_does_not_exist_is_infinite():
    no_mean, no_sd = (cr.Weibull(2).prior(alpha1=a, alpha2=1) for a in (0.3, 0.8))
    assert no_mean.mean == no_mean.sd == no_mean.dist.mean() == np.inf
    assert no_sd.sd == no_sd.dist.std() == np.inf
    assert no_sd.mean == approx(no_sd.dist.expect(), rel=1e-6)


def test_information_is_the_hessian_of_the_relative_entropy(prior):
    def law(point):
        return point[0], mp.log(point[1]), -point[2]

    start = [mp.mpf(float(v)) for v in (prior.alpha1, prior.alpha2, prior.power)]
    exact = naive.hessian(lambda w: naive.entropy(law(start), law(w)), start)
    np.testing.assert_allclose(
        prior.fisher_information(), np.array(exact.tolist(), float), rtol=1e-11
    )


@pytest.mark.parametrize("sd", [1e-8, 1e-3, 0.5, 30])
def test_relative_entropy_across_powers_matches_mpmath(sd):
    priors = cr.Weibull(1.5).prior(mean=1, sd=sd), cr.Weibull(2).prior(mean=1 + sd / 9, sd=1.2 * sd)
    laws = [
        (mp.mpf(p.alpha1), mp.log(p.alpha1) + mp.mpf(p.log_centre) * p.power, -mp.mpf(p.power))
        for p in priors
    ]
    assert priors[0].relative_entropy(priors[1]) == approx(float(naive.entropy(*laws)), rel=1e-10)


@pytest.mark.parametrize("mean", [1e-30, 1e30])
def test_alpha2_beyond_a_float_raises(mean):
    prior = cr.Weibull(30).prior(mean=mean, sd=mean / 5)
    assert np.isfinite(prior.log_alpha2)
    for ask in prior.fisher_information, lambda: prior.alpha2:
        with pytest.raises(OverflowError, match="alpha2"):
            ask()


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"mean": 1, "sd": 0}, "sd must be positive"),
        ({"mean": -1, "sd": 1}, "mean must be positive"),
        ({"mean": 1, "sd": 1e-15}, "sd/mean"),
        ({"mean": 1}, "Found: mean"),
        ({"mean": 1, "sd": 1, "alpha1": 3}, "Found: mean, sd, alpha1"),
        ({"mean": 1, "sd": 1, "mass": 0.5}, "Found: mean, sd, mass"),
        ({"alpha1": 3, "alpha2": np.inf}, "alpha2"),
        ({"alpha1": 3, "alpha2": 1e300}, "beyond the range"),
        ({"interval": (2, 1)}, "interval"),
        ({"interval": (0, 1)}, "interval"),
        ({"interval": (1e-150, 1e150)}, "too wide"),
        ({"interval": (1, 2), "mass": 90}, "mass"),
    ],
)
def test_a_bad_prior_is_named(given, named):
    with pytest.raises((TypeError, ValueError), match=named):
        cr.Gamma(1).prior(**given)
