"""The analyses of `reference/practice.json`, whose values come from dense grids."""

import pytest
from cases import as_general
from practice import BEARINGS, ONE_PARAMETER, SEVERAL, analyse, schools
from pytest import approx

import cumrob as cr


@pytest.mark.parametrize(
    ("case", "inputs"),
    [(case, None) for case in ONE_PARAMETER]
    + [(case, (*as_general(*BEARINGS[:2]), BEARINGS[2])) for case in list(ONE_PARAMETER)[:2]],
)
def test_one_parameter(case, inputs):
    for found, expected in analyse(case, inputs).values():
        for name, value in expected.items():
            if name != "quantities":
                assert getattr(found, name) == approx(value, rel=1e-5), name


@pytest.mark.parametrize("case", SEVERAL)
def test_several_parameters_with_no_draws(case):
    tolerance = 0.02 if case == "eight schools" else 0.01
    for found, expected in analyse(case).values():
        assert found.shares == approx(expected["shares"], abs=tolerance)
        assert found.k == approx(expected["k"], abs=4 * found.standard_error)
        for name in {"k", "mean", "rate"} & set(expected):
            assert getattr(found, name) == approx(expected[name], rel=tolerance), name


def test_the_printout_shows_a_prior_that_the_shares_hide():
    result = cr.cumulative_robustness(*schools(), data_distance="weights")
    assert result.prior_shares["tau"] == approx(0.01, abs=0.005)
    assert result.priors_alone == approx({"mu": 1.23, "tau": 0.55, "effect": 0}, abs=0.02)
    row = next(line for line in str(result).splitlines() if "tau" in line).split()
    assert float(row[-1]) == approx(0.55, abs=0.02)
    assert "held still" in next(line for line in str(result).splitlines() if "model" in line)
