import numpy as np
import pytest
from cases import as_general, reference
from pytest import approx
from scipy import linalg, special, stats

import cumrob as cr

NORMAL = cr.Model(lambda theta: stats.norm(theta, 1))


def assert_matches_closed_form(prior, model, x, **options):
    exact = cr.cumulative_robustness(prior, model, x, **options)
    found = cr.cumulative_robustness(*as_general(prior, model), x, **options)
    assert found.k == approx(exact.k, rel=1e-5)
    assert found.shares == approx(exact.shares, abs=1e-5)


@pytest.mark.parametrize(
    ("n", "unit"), [(5, 1e-6), (5, 1), (200, 1e6), (10_000, 1e-6), (10_000, 1e6)]
)
def test_the_conjugate_families(model, n, unit):
    x = model.dist(unit).rvs(n, random_state=n)
    assert_matches_closed_form(model.prior(mean=1.4 * unit, sd=0.7 * unit), model, x)


@pytest.mark.parametrize("vary", ["prior", "data", ("prior", "model")])
def test_vary(prior, model, x, vary):
    assert_matches_closed_form(prior, model, x, vary=vary)


@pytest.mark.parametrize(("mean", "sd"), [(1e-3, 1e-4), (300, 10), (1, 100), (1, 0.003)])
def test_a_prior_that_is_far_off_vague_or_tight(model, x, mean, sd):
    assert_matches_closed_form(model.prior(mean=mean, sd=sd), model, x)


@pytest.mark.parametrize(
    "model", [cr.Gamma(0.1), cr.Gamma(300), cr.Weibull(0.6), cr.Weibull(12)], ids=str
)
def test_extreme_indices_whose_data_crowd_the_edge(model):
    assert_matches_closed_form(
        model.prior(mean=1, sd=0.5), model, model.dist(1).rvs(500, random_state=0)
    )


def test_the_reference_cases():
    def weibull(theta, shape):
        return stats.weibull_min(shape, scale=theta / special.gamma(1 + 1 / shape))

    student = cr.Model(lambda theta, df, scale: stats.t(df, theta, scale), df=4, scale=1)
    inputs = [
        (cr.Prior(stats.lognorm, s=0.8, scale=1.5), cr.Model(weibull, shape=1.5)),
        (cr.Prior(stats.norm, loc=0, scale=2), student),
    ]
    for (prior, model), case in zip(inputs, reference("general").values(), strict=False):
        result = cr.cumulative_robustness(prior, model, case["x"])
        assert result.k == approx(case["k"], rel=1e-5)
        assert result.shares == approx(case["shares"], abs=1e-5)


@pytest.mark.parametrize("centre", [0, 1e6])
def test_a_narrow_posterior_far_in_the_tail(centre):
    x = centre + np.array([-1e-3, 0, 2e-3])
    model = cr.Model(lambda theta: stats.norm(theta, 1e-3))
    result = cr.cumulative_robustness(cr.Prior(lambda: stats.norm(0, 1e4)), model, x)
    assert result.k == approx(np.sum((x - x.mean()) ** 2) / 2e-6, rel=1e-5)


@pytest.mark.parametrize(
    ("law", "model", "x", "grid"),
    [
        (stats.uniform(0, 1), NORMAL, [8.0, 9.5, 10.0], (0, 1)),
        (stats.halfnorm(0, 2), NORMAL, [-8.0, -9.5, -10.0], (0, 2)),
        (stats.weibull_max(1), NORMAL, [3.0, 4.0], (-8, 0)),
        (
            stats.norm(0, 30),
            cr.Model(lambda theta: stats.cauchy(theta, 0.1)),
            [-20, -19.9, 20, 20.1],
            (-40, 40),
        ),
        (
            stats.norm(0, 9),
            cr.Model(lambda theta: stats.norm(theta**2, 0.3)),
            [24.8, 25.3],
            (-6, 6),
        ),
    ],
    ids=["both bounds", "lower bound", "upper bound", "two peaks", "two peaks away from the data"],
)
def test_hard_posteriors_against_a_fine_grid(law, model, x, grid):
    edges, x = np.linspace(*grid, 200_001), np.array(x)
    theta = (edges[:-1] + edges[1:]) / 2
    each = model.dist(theta[:, None])
    weights = special.softmax(law.logpdf(theta) + each.logpdf(x).sum(axis=1))
    scores = (each.logpdf(x + 1e-6) - each.logpdf(x - 1e-6)) / 2e-6
    k = linalg.eigvalsh(np.cov(scores.T, aweights=weights, bias=True))[-1] * np.var(x) * x.size / 2
    result = cr.cumulative_robustness(cr.Prior(lambda: law), model, x)
    assert result.k == approx(k, rel=1e-5)
    assert result.posterior.mean["theta"] == approx(weights @ theta, abs=1e-5)


def test_an_information_that_depends_on_the_parameter_is_averaged():
    # A shift of a normal with sd θtᵢ has information 1/(θtᵢ)², and the score Σ (xᵢ - shift)/(θtᵢ)².
    t, x = np.array([1.0, 2.0, 3.0]), np.array([0.5, -1.0, 2.5])
    model = cr.Model(lambda theta, shift: stats.norm(shift, theta * t), shift=0)
    prior = cr.Prior(lambda: stats.gengamma(3, -2))
    precision = stats.gamma(3 + 1.5, scale=1 / (1 + np.sum((x / t) ** 2) / 2))
    k = np.sum(x / t**2) ** 2 * precision.var() / (precision.mean() * np.mean(1 / t**2))
    result = cr.cumulative_robustness(prior, model, x, vary="model")
    assert result.k == approx(k, rel=1e-6)
    assert result.perturbed(1e-3).input_distance == approx(1e-6, rel=1e-4)


def test_a_discrete_model_lets_its_prior_move():
    prior, model = cr.Prior(stats.gamma, a=3, scale=2), cr.Model(lambda rate: stats.poisson(rate))

    def information(a, rate):
        return np.array([[special.polygamma(1, a), -1 / rate], [-1 / rate, a / rate**2]])

    k = linalg.eigvalsh(information(3 + 9, 0.5 + 3), information(3, 0.5))[-1]
    assert cr.cumulative_robustness(prior, model, [2, 0, 7], vary="prior").k == approx(k, rel=1e-6)


def test_a_step_has_the_exact_conjugate_distances(x):
    model = cr.Gamma(2)
    prior = model.prior(mean=1.3, sd=0.6)
    result = cr.cumulative_robustness(*as_general(prior, model), x)
    step = result.perturbed(0.2)
    new_model = cr.Gamma(step.model.keywords["shape"])
    new_prior = new_model.prior(
        alpha1=step.prior.keywords["a"], alpha2=step.prior.keywords["scale"]
    )
    before = cr.cumulative_robustness(prior, model, x).posterior
    after = cr.cumulative_robustness(new_prior, new_model, step.x).posterior
    data = np.sum((step.x - x) ** 2) / (x.size * x.var())
    assert step.input_distance == approx(
        prior.relative_entropy(new_prior) + model.relative_entropy(new_model) + data
    )
    assert step.posterior_distance == approx(before.relative_entropy(after))
    assert step.posterior.mean["theta"] == approx(after.mean)
    assert after.mean > before.mean


def test_it_says_so_when_it_cannot_converge():
    with pytest.raises(ValueError, match="did not converge"):
        spike = cr.Model(lambda theta: stats.norm(0, theta))
        cr.cumulative_robustness(cr.Prior(stats.expon, scale=1), spike, [0, 0], vary="prior")
    with pytest.raises(ValueError, match="too many peaks"):
        rough = cr.Model(lambda theta: stats.norm(np.sin(1e6 * theta), 1))
        cr.cumulative_robustness(cr.Prior(stats.norm, loc=0), rough, [0.1, 0.5])


@pytest.mark.parametrize("a", [5e-4, 1e-3, 0.05])
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_gamma_prior_with_most_of_its_mass_below_any_float(a, scale):
    def information(a, rate):
        return np.array([[special.polygamma(1, a), -1 / rate], [-1 / rate, a / rate**2]])

    inputs = (
        cr.Prior(stats.gamma, a=a, scale=scale),
        cr.Model(lambda rate: stats.poisson(rate)),
        [2, 0, 7],
    )
    k = linalg.eigvalsh(information(a + 9, 1 / scale + 3), information(a, 1 / scale))[-1]
    assert cr.cumulative_robustness(*inputs, vary="prior").k == approx(k, rel=1e-5)
    draws = {"rate": stats.gamma(a + 9, scale=1 / (1 / scale + 3)).rvs(4000, random_state=0)}
    sampled = cr.cumulative_robustness(*inputs, vary="prior", draws=draws)
    assert sampled.k == approx(k, abs=4 * sampled.standard_error)


def test_a_vague_inverse_gamma_prior(x):
    assert_matches_closed_form(
        cr.Gamma(2).prior(alpha1=1e-3, alpha2=1e-3), cr.Gamma(2), x, vary="prior"
    )


@pytest.mark.parametrize(("a", "successes"), [(1e-3, 3), (0.03, 3), (0.5, 0), (0.5, 10)])
def test_a_beta_prior_that_crowds_both_edges(a, successes):
    def information(a, b):
        return np.diag(special.polygamma(1, [a, b])) - special.polygamma(1, a + b)

    k = linalg.eigvalsh(information(a + successes, a + 10 - successes), information(a, a))[-1]
    model = cr.Model(lambda p: stats.binom(10, p))
    result = cr.cumulative_robustness(
        cr.Prior(stats.beta, a=a, b=a), model, [successes], vary="prior"
    )
    assert result.k == approx(k, rel=1e-4)


def test_a_beta_model_is_the_same_at_either_edge():
    prior, z = cr.Prior(stats.beta, a=2, b=2), np.array([0.9, 0.99, 0.8, 0.97, 0.95])
    model = cr.Model(lambda m, c: stats.beta(m * c, (1 - m) * c), c=20)
    assert cr.cumulative_robustness(prior, model, z).k == approx(
        cr.cumulative_robustness(prior, model, 1 - z).k, rel=1e-5
    )


@pytest.mark.parametrize("alpha1", [0.1, 0.5, 0.6, 1.5, 1.7, 9])
def test_posterior_summaries_under_heavy_tails(alpha1):
    model = cr.Gamma(0.5)
    prior = model.prior(alpha1=alpha1, alpha2=1)
    exact = cr.cumulative_robustness(prior, model, [1.0], vary="prior").posterior
    found = cr.cumulative_robustness(*as_general(prior, model), [1.0], vary="prior").posterior
    assert (found.mean["theta"], found.sd["theta"]) == approx((exact.mean, exact.sd), rel=1e-3)
    assert exact.dist.cdf(found.quantile("theta", [0.05, 0.95])) == approx([0.05, 0.95], abs=2e-3)


def test_covariates_may_be_a_list():
    prior, t = cr.Prior(stats.norm, loc=0), [1.0, 2.0, 3.0]
    models = cr.Model(lambda b: stats.norm(b * t)), cr.Model(lambda b: stats.norm(b * np.array(t)))
    assert len({cr.cumulative_robustness(prior, model, [1, 3, 2]).k for model in models}) == 1


X = np.array([0.3, -0.6, 1.2, 0.8, 0.1, 2.0])
WIDE = cr.Prior(stats.norm, loc=0, scale=2)


def seasonal(n, period, prior):
    t = np.arange(float(n))
    y = np.sin(2 * np.pi * t / period) + 0.5 * np.random.default_rng(0).normal(size=n)
    model = cr.Model(lambda p: stats.norm(np.sin(2 * np.pi * t / p), 0.5))
    return cr.cumulative_robustness(cr.Prior(lambda: prior), model, y)


def test_the_main_peak_of_a_seasonal_model():
    result = seasonal(120, 12, stats.uniform(2, 100))
    assert (result.posterior.mean["p"], result.k) == approx((12.0306, 56.294), rel=1e-5)


@pytest.mark.parametrize(
    ("n", "period", "prior"),
    [(600, 2.7, stats.uniform(2, 100)), (365, 7, stats.uniform(2, 1000))],
)
def test_narrower_peaks_under_wider_priors(n, period, prior):
    assert seasonal(n, period, prior).posterior.mean["p"] == approx(period, rel=1e-3)


@pytest.mark.parametrize(
    ("prior", "model", "x"),
    [
        (stats.laplace(), NORMAL, X + 1000),
        (stats.laplace(), cr.Model(lambda t: stats.t(4, t)), np.resize(X, 100) + 1000),
        (stats.norm(0, 10), cr.Model(lambda t: stats.laplace(t)), np.append(X, 800)),
    ],
    ids=["at the posterior's edge", "beyond a lower peak", "in the model"],
)
def test_a_density_that_underflows_is_not_taken_for_an_edge(prior, model, x):
    with pytest.raises(ValueError, match="underflows"):
        cr.cumulative_robustness(cr.Prior(lambda: prior), model, x)


@pytest.mark.parametrize("scale", [lambda s: s, np.sqrt, lambda s: s - 1])
def test_a_moving_prior_with_mass_where_the_model_is_undefined(scale):
    model = cr.Model(lambda s: stats.norm(0, scale(s)))
    with pytest.raises(ValueError, match="mass where the model is undefined"):
        cr.cumulative_robustness(cr.Prior(stats.norm, loc=2, scale=1), model, X, vary="prior")


def test_a_model_that_is_undefined_only_beyond_floats_or_under_a_still_prior():
    def k(prior, scale):
        return cr.cumulative_robustness(prior, cr.Model(lambda s: stats.norm(0, scale(s))), X).k

    # Each of these priors is nearly flat in the logarithm of the scale.
    flat = k(cr.Prior(stats.norm, loc=0, scale=1000), np.exp)
    assert k(cr.Prior(stats.gamma, a=1e-3, scale=1e3), lambda s: s**-0.5) == approx(flat, rel=1e-3)
    cut, half = (
        k(cr.Prior(lambda law=law: law()), lambda s: s) for law in (stats.norm, stats.halfnorm)
    )
    assert cut == approx(half, rel=1e-6)


@pytest.mark.parametrize("epsilon", [0.03, 0.01, 0.003, 1e-4])
@pytest.mark.parametrize(
    ("prior", "model"),
    [
        (WIDE, cr.Model(lambda t, scale: stats.laplace(t, scale), scale=1)),
        (cr.Prior(stats.laplace, loc=0, scale=0.3), NORMAL),
        (cr.Prior(lambda c: stats.triang(c, -1, 3), c=0.5), NORMAL),
    ],
    ids=["Laplace model", "Laplace prior", "triangular prior"],
)
def test_a_step_at_a_kink(prior, model, epsilon):
    result = cr.cumulative_robustness(prior, model, X)
    step = result.perturbed(epsilon)
    assert step.input_distance == approx(epsilon**2, rel=epsilon + 1e-3)
    assert step.posterior_distance == approx(result.k * epsilon**2, rel=epsilon + 1e-3)


def test_a_laplace_model_against_a_fine_grid():
    theta = np.linspace(-6, 7, 400_000)[:, None]
    weights = special.softmax(-np.abs(X - theta).sum(axis=1) - theta[:, 0] ** 2 / 8)
    k = linalg.eigvalsh(np.cov(np.sign(theta - X).T, aweights=weights))[-1] * 6 * X.var() / 2
    model = cr.Model(lambda t: stats.laplace(t))
    assert cr.cumulative_robustness(WIDE, model, X, vary="data").k == approx(k, rel=1e-4)


@pytest.mark.parametrize("beta", [0.3, 0.4, 0.5, 0.6])
def test_a_cusp_is_refused(beta):
    with pytest.raises(ValueError, match="infinite"):
        cr.cumulative_robustness(WIDE, cr.Model(lambda t: stats.gennorm(beta, t)), X)
    with pytest.raises(ValueError, match="infinite"):
        cr.cumulative_robustness(cr.Prior(lambda m: stats.gennorm(beta, m), m=0), NORMAL, X)


def test_a_k_that_the_far_tail_makes_infinite_is_refused():
    # The posterior is the prior, and the score for c is in proportion to θ, which has no variance.
    prior, model = cr.Prior(lambda: stats.t(2)), cr.Model(lambda t, c: stats.norm(c * t), c=0)
    with pytest.raises(ValueError, match="far tail"):
        cr.cumulative_robustness(prior, model, X, vary="model")


def test_quantiles_and_densities_are_exact():
    model = cr.Model(lambda t: stats.expon(0, t))
    found = cr.cumulative_robustness(
        cr.Prior(stats.invgamma, a=3, scale=2), model, [1, 2]
    ).posterior
    law, levels = stats.invgamma(5, scale=5), np.array([1e-6, 0.025, 0.5, 0.975, 0.9999])
    assert found.quantile("t", levels) == approx(law.ppf(levels), rel=1e-8)
    assert found.pdf("t", law.ppf(levels)) == approx(law.pdf(law.ppf(levels)), rel=1e-8)
    assert found.density == approx(law.pdf(found.points["t"]))


def test_residuals_are_from_the_median_and_not_from_between_two_peaks():
    t = np.arange(1.0, 7)
    y = np.exp(0.3 * t + 0.3 * X)
    skewed = cr.Model(lambda b: stats.lognorm(0.5, scale=np.exp(b * t)))
    result = cr.cumulative_robustness(WIDE, skewed, y, vary="data")
    squares = 6 * np.var(y - np.exp(result.posterior.mean["b"] * t))
    assert np.sum(result.direction.data**2) == approx(squares)

    model = cr.Model(lambda a: stats.norm(a * a * t, 1))
    both, one = (
        cr.cumulative_robustness(cr.Prior(lambda law=law: law(0, 2)), model, 2 * t + X).k
        for law in (stats.norm, stats.halfnorm)
    )
    assert both == approx(one, rel=0.005)


@pytest.mark.parametrize("n", [1000, 10**6])
def test_jeffreys_prior_with_nothing_but_successes(n):
    def information(a, b):
        return np.diag(special.polygamma(1, [a, b])) - special.polygamma(1, a + b)

    k = linalg.eigvalsh(information(0.5 + n, 0.5), information(0.5, 0.5))[-1]
    inputs = cr.Prior(stats.beta, a=0.5, b=0.5), cr.Model(lambda p: stats.binom(n, p)), [n]
    assert cr.cumulative_robustness(*inputs).k == approx(k, rel=1e-5)


def test_a_posterior_with_most_of_its_mass_below_any_float():
    inputs = cr.Prior(stats.gamma, a=1e-3, scale=1e3), cr.Model(lambda r: stats.poisson(r))
    result = cr.cumulative_robustness(*inputs, [0, 0, 0])
    assert result.k == approx(1.001, abs=1e-5)
    assert result.posterior.mean["r"] == approx(1e-3 / 3.001, rel=1e-6)
