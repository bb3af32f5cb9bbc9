import naive
import numpy as np
import pytest
from cases import random_model
from naive import mp
from pytest import approx
from scipy import integrate

import cumrob as cr


def test_theta_is_the_mean(model):
    assert model.dist([0.5, 3e7]).mean() == approx([0.5, 3e7], rel=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_information_is_the_hessian_of_the_relative_entropy(seed):
    model = random_model(np.random.default_rng(seed))
    family, start = type(model).__name__, [mp.mpf(i) for i in model.indices.values()]
    law = naive.model_law(family, start)
    exact = naive.hessian(lambda w: naive.entropy(law, naive.model_law(family, w)), start)
    np.testing.assert_allclose(
        model.fisher_information(), np.array(exact.tolist(), float), rtol=1e-10
    )


@pytest.mark.parametrize("index", [0.3, 1, 2, 7.5])
def test_information_matches_the_papers_trigamma_expressions(index):
    r = 1 / mp.mpf(index)
    gap, trigamma = mp.psi(0, r) - mp.psi(0, 2 * r), mp.psi(1, r)
    appendix = r**4 * trigamma + r**3 * (trigamma + 4 * gap + 4 * gap**2) + r**2 * (1 + 4 * gap)
    assert cr.PowerGamma(index).fisher_information().item() == approx(float(appendix), rel=1e-12)
    assert cr.Gamma(index).fisher_information().item() == approx(
        float(mp.psi(1, index) - r), rel=1e-12
    )


@pytest.mark.parametrize("other", [cr.Gamma(0.7), cr.Weibull(2.2), cr.PowerGamma(3)])
def test_relative_entropy_across_families_matches_an_integral(model, other):
    p, q = model.dist(1), other.dist(1)
    exact = integrate.quad(lambda z: p.pdf(z) * (p.logpdf(z) - q.logpdf(z)), 0, 60, points=[1, 5])[
        0
    ]
    assert model.relative_entropy(other) == approx(exact, rel=1e-7)


def test_one_distribution_written_two_ways_is_at_no_distance():
    exponentials = cr.Gamma(1), cr.PowerGamma(1), cr.Weibull(1), cr.GeneralizedGamma(1, 1)
    assert {p.relative_entropy(q) for p in exponentials for q in exponentials} == {0}
    assert cr.PowerGamma(3).relative_entropy(cr.GeneralizedGamma(1 / 3, 3)) == 0


@pytest.mark.parametrize("index", [0, -1, np.nan, np.inf, 1e9, "2", None, [1, 2], True])
def test_a_bad_index_is_named(index):
    with pytest.raises((TypeError, ValueError), match="shape"):
        cr.Gamma(index)
    with pytest.raises((TypeError, ValueError), match="power"):
        cr.GeneralizedGamma(1, index)


@pytest.mark.parametrize("x", [1e-3, 0.02, 0.5])
def test_tails_and_quantiles_at_a_power_where_scipy_underflows(x):
    a, log_b, p = naive.model_law("PowerGamma", [200])
    below = float(mp.gammainc(a, 0, mp.exp(log_b) * mp.mpf(x) ** p, regularized=True))
    law = cr.PowerGamma(200).dist(1)
    assert (law.cdf(x), law.sf(x)) == approx((below, 1 - below), rel=1e-10)
    assert (law.ppf(below), law.isf(1 - below)) == approx((x, x), rel=1e-9)
