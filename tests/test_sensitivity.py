"""Each input alone, and the worst case for one quantity."""

import numpy as np
import pytest
from cases import as_general
from fits import Regression
from practice import BEARINGS, b10
from pytest import approx
from scipy import special, stats

import cumrob as cr

RESULT = cr.cumulative_robustness(*BEARINGS)
GENERAL = (*as_general(*BEARINGS[:2]), BEARINGS[2])
DRAWS = {"theta": RESULT.posterior.dist.rvs(4000, random_state=0)}


@pytest.fixture(params=["closed form", "quadrature"])
def bearings(request):
    return RESULT if request.param == "closed form" else cr.cumulative_robustness(*GENERAL)


def random_quantity(rng, model):
    """A function of θ, smooth or not, that may name the model's first index."""
    a, b, c = rng.normal(size=3)
    of_theta = [
        lambda theta: a * np.log(theta) + b * np.sin(theta),
        lambda theta: np.maximum(theta, 1 + b / 10),
        lambda theta: theta > 1 + b / 10,
    ][rng.integers(3)]
    if rng.random() < 0.5:
        return of_theta
    if "power" in model.indices:
        return lambda theta, power: of_theta(theta * (power / model.power) ** c)
    return lambda theta, shape: of_theta(theta * (shape / model.shape) ** c)


@pytest.mark.parametrize("distance", ["values", "weights"])
@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_rate_is_the_slope_of_exact_steps(prior, model, x, seed, general, distance):
    inputs = as_general(prior, model) if general else (prior, model)
    result = cr.cumulative_robustness(*inputs, x, data_distance=distance)
    found = result.sensitivity(random_quantity(np.random.default_rng(seed), model))
    up, down = found.perturbed(1e-3), found.perturbed(-1e-3)
    assert (up.mean - down.mean) / 2e-3 == approx(found.rate, rel=5e-4)
    assert found.perturbed(1e-5).input_distance == approx(1e-10, rel=1e-3, abs=0)
    assert sum(found.alone) == approx(found.k, rel=1e-10)
    assert np.linalg.norm(found.rates) == approx(found.rate)
    assert found.k == approx((found.rate / found.sd) ** 2 / 2)


@pytest.mark.parametrize("seed", range(3))
def test_no_other_direction_moves_a_quantity_faster(bearings, seed):
    prior, model, x = BEARINGS
    rng, life = np.random.default_rng(seed), bearings.sensitivity(b10)
    best = RESULT.sensitivity(b10).perturbed(1e-4)
    worst = np.log([best.prior.alpha1 / prior.alpha1, best.prior.alpha2 / prior.alpha2])
    worst = np.r_[worst, best.model.power - 2, best.x - x]
    for noise in 0, 0.01, 0.1, 1, 10:
        change = worst * (1 + noise * rng.normal(size=worst.size))
        new_model = cr.Weibull(2 + change[2])
        alpha1, alpha2 = np.exp(change[:2]) * [prior.alpha1, prior.alpha2]
        new_prior = new_model.prior(alpha1=alpha1, alpha2=alpha2)
        distance = prior.relative_entropy(new_prior) + model.relative_entropy(new_model)
        distance += np.sum(change[3:] ** 2) / (x.size * x.var())
        mean = cr.cumulative_robustness(new_prior, new_model, x + change[3:]).posterior.mean
        rate = abs(b10(mean, new_model.power) - life.mean) / np.sqrt(distance)
        assert rate < life.rate * 1.001
        assert noise or rate == approx(life.rate, rel=1e-3)


def test_k_bounds_every_function_of_the_parameter(bearings):
    for function in "theta", lambda theta: theta < 65, lambda theta: np.log(theta):
        assert bearings.sensitivity(function).k < bearings.k


def test_alone_is_k_with_the_rest_held_still(x):
    model = cr.Gamma(2)
    inputs = model.prior(mean=1.3, sd=0.6), model, x
    each = [cr.cumulative_robustness(*inputs, vary=name) for name in cr.Shares._fields]
    assert cr.cumulative_robustness(*inputs).alone == approx([result.k for result in each])
    assert each[1].alone == (0, approx(each[1].k), 0)
    assert str(each[1]).count("held still") == 2
    many = cr.cumulative_robustness(*inputs[:2], np.column_stack([x, 2 * x]), axis=0)
    assert np.array(many.alone)[:, 0] == approx([result.k for result in each])


def test_each_prior_has_its_own_share():
    # The two means are independent, so the worst change goes wholly to the stronger prior.
    priors = {"a": cr.Prior(lambda m: stats.norm(m, 3), m=0), "b": cr.Prior(stats.norm, loc=0)}
    model = cr.Model(lambda a, b: stats.norm(a * [1, 0] + b * [0, 1]))
    result = cr.cumulative_robustness(priors, model, [1, 2], vary="prior")
    assert result.priors_alone == approx({"a": 1 / 10, "b": 1 / 2}, rel=0.01)
    assert result.prior_shares == approx({"a": 0, "b": 1}, abs=1e-3)
    assert result.sensitivity("a").prior_shares == approx({"a": 1, "b": 0}, abs=1e-3)


def test_a_tight_prior_shows_in_the_printout():
    model = cr.Weibull(2)
    x = model.dist(75).ppf((np.arange(200) + 0.5) / 200)
    result = cr.cumulative_robustness(model.prior(interval=(77, 87)), model, x)
    row = next(line for line in str(result).splitlines() if line.startswith("prior")).split()
    assert [float(cell) for cell in row[1:]] == approx([0.048, 2.1], rel=0.03)
    assert "n = 200" in str(result)


def test_the_printout_names_an_observation_that_dominates():
    model, x = cr.Weibull(0.5), [3, 1e-4, 8, 20]
    assert "position 1 " in str(cr.cumulative_robustness(model.prior(mean=9, sd=5), model, x))
    assert "position" not in str(RESULT)


def test_the_summary_gives_each_coefficient_its_own_worst_case():
    regression = Regression(3, np.random.default_rng(0))
    result = cr.cumulative_robustness(regression.prior, regression.model, regression.y)
    pulls = np.linalg.norm(regression.covariance @ regression.design.T, axis=1)
    header, *rows = result.summary().rows
    assert [row[0] for row in rows] == ["beta[0]", "beta[1]", "beta[2]"]
    found = [float(row[header.index("Data")]) for row in rows]
    assert found == approx(0.1 * pulls * np.sqrt(regression.squares), rel=0.05)


def test_a_parameter_with_no_variance_keeps_its_row_and_refuses_a_rate():
    model = cr.Gamma(0.5)
    prior = model.prior(alpha1=0.7, alpha2=1)
    for inputs in (prior, model), as_general(prior, model):
        result = cr.cumulative_robustness(*inputs, [1, 2])
        assert result.summary().rows[1][:3] == ["theta", "3.571", "inf"]
        with pytest.raises(ValueError, match=r"infinite.*logarithm"):
            result.sensitivity("theta")
        logs = result.sensitivity(lambda theta: np.log(theta))
        assert logs.sd == approx(np.sqrt(special.polygamma(1, 1.7)))


def test_a_probability_that_jumps_as_an_index_moves(bearings):
    def short(theta, power):
        return b10(theta, power) < 25

    assert bearings.sensitivity(short).alone.model == approx(57.47, abs=0.01)
    with pytest.raises(ValueError, match="jumps as 'power' moves"):
        cr.cumulative_robustness(*GENERAL, draws=DRAWS).sensitivity(short)


@pytest.mark.parametrize("ends", [(70, 70.1), (0, 40), (150, np.inf)])
def test_narrow_and_rare_events(bearings, ends):
    found = bearings.sensitivity(lambda theta: (ends[0] < theta) & (theta < ends[1]))
    assert found.mean == approx(np.diff(RESULT.posterior.dist.cdf(ends)).item(), rel=1e-5)


def test_a_quantity_from_draws_is_right_within_its_error():
    result = cr.cumulative_robustness(*GENERAL, draws=DRAWS)
    for function in b10, lambda theta: theta < 65:
        found = result.sensitivity(function)
        assert found.k == approx(RESULT.sensitivity(function).k, abs=3 * found.standard_error)
        assert found.standard_error < 0.1 * found.k


@pytest.mark.parametrize("value", [20, 30])
def test_a_tipping_point_is_met_by_a_refit(bearings, value):
    life = bearings.sensitivity(b10)
    step = life.tipping_point(value)
    refit = cr.cumulative_robustness(step.prior, step.model, step.x)
    assert refit.sensitivity(b10).mean == approx(value, rel=1e-6)
    assert (step.epsilon > 0) == (value > life.mean)
    assert life.tipping_point(life.mean).epsilon == 0


def test_a_tipping_point_out_of_reach_is_refused():
    for quantity, value in (b10, -1), (lambda theta: theta < 65, 1.5):
        with pytest.raises(ValueError, match="does not take the mean"):
            RESULT.sensitivity(quantity).tipping_point(value)


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        ("mu", "one of"),
        (3, "must be a function"),
        (lambda theta, shape: theta, "'shape' is not among"),
        (lambda theta: np.column_stack([theta, theta]), "one real number"),
        (lambda theta: theta + 1j, "one real number"),
        (lambda theta: np.log(theta - 70), "NaN"),
        (lambda theta: theta - theta.mean(), "other points"),
        (lambda theta: theta > -1, "is zero"),
        (lambda power: power, "is zero"),
        (lambda theta: theta**60, "infinite"),
        (lambda theta: 1 / (theta - 73), "infinite"),
    ],
)
@pytest.mark.parametrize("draws", [None, DRAWS], ids=["closed form", "draws"])
def test_a_quantity_that_cannot_work_is_explained(quantity, message, draws):
    result = RESULT if draws is None else cr.cumulative_robustness(*GENERAL, draws=draws)
    with pytest.raises(ValueError, match=message):
        result.sensitivity(quantity)


def test_an_index_with_a_default_keeps_its_direct_effect():
    found = RESULT.sensitivity(lambda theta, power=2: b10(theta, power))
    assert found.rate == RESULT.sensitivity(b10).rate


def test_a_quantity_prints_in_its_own_units():
    assert "b10 is 26.88 (sd 2.76)" in str(RESULT.sensitivity(b10))
    assert "1000073.4 " in str(RESULT.sensitivity(lambda theta: theta + 1e6))


def test_a_function_of_any_keywords_is_given_the_indices():
    found = RESULT.sensitivity(lambda theta, **indices: b10(theta, indices.get("power", 2)))
    assert found.rate == RESULT.sensitivity(b10).rate
