import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from cases import as_general
from matplotlib import pyplot
from matplotlib.figure import Figure
from practice import schools
from pytest import approx
from scipy import stats

import cumrob as cr

MODEL, X = cr.Weibull(2), cr.datasets.ball_bearings()
PRIOR = MODEL.prior(interval=(40, 160))
EXACT = cr.cumulative_robustness(PRIOR, MODEL, X)


@pytest.fixture(params=["conjugate", "quadrature", "draws"])
def result(request):
    if request.param == "conjugate":
        return EXACT
    draws = (
        {"theta": EXACT.posterior.dist.rvs(4000, random_state=0)}
        if request.param == "draws"
        else None
    )
    return cr.cumulative_robustness(*as_general(PRIOR, MODEL), X, draws=draws)


def test_the_plots_show_the_result_and_leave_the_style_alone(result):
    style, axes = dict(matplotlib.rcParams), Figure().subplots(3)
    assert [
        result.plot(kind, ax)
        for kind, ax in zip(("shares", "data", "posterior"), axes, strict=True)
    ] == list(axes)
    assert [bar.get_width() for bar in axes[0].patches] == approx(result.shares)
    assert axes[1].lines[-1].get_ydata() == approx(result.direction.data)
    curves = {line.get_label(): line.get_data() for line in axes[2].lines}
    grid, density = curves["posterior"]
    assert density == approx(EXACT.posterior.dist.pdf(grid), abs=0.08 * density.max())
    assert curves["prior"][1] == approx(PRIOR.dist.pdf(grid))
    assert np.argmax(curves["posterior after"][1]) > np.argmax(density)
    assert dict(matplotlib.rcParams) == style


def test_options_take_effect_or_are_refused():
    ax = EXACT.plot("posterior", epsilon=0)
    assert ax.lines[1].get_ydata() == approx(ax.lines[3].get_ydata())
    pyplot.close(ax.figure)
    for options in {"kind": "pie"}, {"epsilon": 0.1}, {"kind": "posterior", "parameter": "mu"}:
        with pytest.raises(ValueError, match=list(options)[-1]):
            EXACT.plot(**options)


def test_the_default_step_stays_in_the_support():
    prior, model = (
        cr.Prior(stats.lognorm, s=1, scale=1),
        cr.Model(lambda rate: stats.expon(0, 1 / rate)),
    )
    ax = cr.cumulative_robustness(prior, model, [0, 0.5, 2]).plot("posterior", Figure().subplots())
    assert "ε = -" in ax.get_title()


def test_importing_the_library_does_not_import_matplotlib():
    code = "import sys, cumrob; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_plot_shows_the_parameter_that_is_asked_for():
    result = cr.cumulative_robustness(*schools(), data_distance="weights")
    means = result.posterior.mean
    for name, mean in ("mu", means["mu"]), ("effect[6]", means["effect"][6]):
        ax = result.plot("posterior", Figure().subplots(), parameter=name)
        grid, density = {line.get_label(): line.get_data() for line in ax.lines}["posterior"]
        assert (ax.get_xlabel(), grid @ density / density.sum()) == (name, approx(mean, abs=0.1))


def test_a_quantity_is_drawn_in_its_own_units(result):
    life = result.sensitivity("theta")
    bars = life.plot(ax=Figure().subplots(), epsilon=0.2).containers[0]
    moves = 0.2 * life.sd * np.sqrt(2 * np.array([*life.alone, life.k]))
    assert [bar.get_width() / 2 for bar in bars] == approx(moves)
    assert [bar.get_center()[0] for bar in bars] == approx([life.mean] * 4)


def test_censored_values_are_drawn_apart():
    result = cr.cumulative_robustness(PRIOR, MODEL, cr.Censored.right(X, censored=X > 100))
    lines = {line.get_label(): line for line in result.plot("data", Figure().subplots()).lines}
    assert lines["censored"].get_ydata() == approx(result.direction.data[X > 100])
    assert lines["exact"].get_xdata() == approx(X[X <= 100])


def test_an_element_is_drawn_with_its_own_prior():
    prior = cr.Prior(lambda scale: stats.norm([0, 1, 2], scale), scale=2).expand(3)
    result = cr.cumulative_robustness(prior, cr.Model(lambda m: stats.norm(m)), [0.5, 0, 3])
    ax = result.plot("posterior", Figure().subplots(), parameter="m[2]")
    grid, density = {line.get_label(): line.get_data() for line in ax.lines}["prior"]
    assert density == approx(stats.norm.pdf(grid, 2, 2))
