"""The input rules, at every entry point that takes data."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from cases import as_general
from pytest import approx
from scipy import stats

import cumrob as cr

VALUES = [3, 1, 4, 1, 5, 9]
MODEL = cr.Weibull(1.5)
PRIOR = MODEL.prior(mean=4, sd=2)
DRAWS = {
    "theta": cr.cumulative_robustness(PRIOR, MODEL, VALUES).posterior.dist.rvs(500, random_state=0)
}
POSITIVE = {
    "conjugate": lambda x, **o: cr.cumulative_robustness(PRIOR, MODEL, x, **o).k,
    "quadrature": lambda x, **o: cr.cumulative_robustness(*as_general(PRIOR, MODEL), x, **o).k,
    "draws": lambda x, **o: (
        cr.cumulative_robustness(*as_general(PRIOR, MODEL), x, draws=DRAWS, **o).k
    ),
    "conflict": lambda x: cr.check_conflict(PRIOR, MODEL, x, rng=0, replications=999).model_pvalue,
}
ENTRIES = POSITIVE | {
    "distance": lambda x: cr.prohorov_distance(x, [1.2, 3.3, 4.1]),
    "certificate": lambda x: cr.prohorov_certificate([1.2, 3.3, 4.1], x).distance,
    "weights": lambda x: cr.prohorov_distance(range(6), [1, 2], x),
}
everywhere = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


@everywhere
def test_every_container_gives_the_same_answer(entry):
    clean = np.array(VALUES, float)
    expected = entry(clean)
    assert clean.tolist() == VALUES
    forms = [
        VALUES,
        tuple(VALUES),
        *(
            clean.astype(kind)
            for kind in ("int8", "uint64", "float16", "float32", "longdouble", ">f8", "O", "U")
        ),
        [Decimal(v) for v in VALUES],
        np.broadcast_to(clean, 6),
        np.repeat(clean, 2)[::2],
        np.ma.array(clean),
        clean[:, None],
        pd.Series(VALUES, index=list("fedcba")),
        pd.Series(VALUES, dtype="Int64"),
        pd.Series(VALUES, dtype="category"),
        pd.DataFrame({"x": VALUES}),
    ]
    assert [entry(form) for form in forms] == [expected] * len(forms)


@everywhere
@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([3, 1, np.nan, 1, np.nan, 9], "2 missing values, the first at position 2. Drop"),
        ([3, None, 4, 1, 5, 9], "1 missing value, at position 1"),
        ([3, pd.NA, 4, 1, 5, 9], "1 missing value, at position 1"),
        (pd.Series([3, None, 4, 1, 5, 9], dtype="Int64"), "1 missing value, at position 1"),
        (np.ma.masked_equal(VALUES, 1), "2 missing values, the first at position 1"),
        ([3, 1, 4, np.inf, 5, 9], "1 infinite value, at position 3"),
        ([3, 1, 4, -np.inf, 5, 9], "1 infinite value, at position 3"),
        (np.array(VALUES, "datetime64[D]"), "dates. Convert"),
        ([datetime.date(2020, 1, v) for v in VALUES], "dates. Convert"),
        (pd.Series(pd.to_datetime(VALUES, utc=True)), "dates. Convert"),
        (pd.to_timedelta(VALUES, "h"), "durations. Convert"),
        ([datetime.timedelta(v) for v in VALUES], "durations. Convert"),
        (np.array(VALUES) + 1j, "complex"),
        (["3", "1", "4,5", "1", "5", "9"], "'4,5' at position 2"),
        (stats.CensoredData(VALUES, right=[10]), "forgets the order"),
        ("data.csv", "not str"),
        ([], "empty"),
        ([3, 1, 4, 10**400, 5, 9], "at position 3"),
        ([[1, 2], [3]], "unequal length"),
    ],
)
def test_bad_values_are_explained(entry, x, message):
    with pytest.raises((TypeError, ValueError), match=message):
        entry(x)


@pytest.mark.parametrize("entry", POSITIVE.values(), ids=POSITIVE)
def test_negative_values_and_data_with_no_spread(entry):
    with pytest.raises(
        ValueError, match=r"2 (negative|impossible) values, the first at position 1"
    ):
        entry([3, -1, 4, -1, 5, 9])
    with pytest.raises(ValueError, match="one observation"):
        entry([4.0])
    with pytest.raises(ValueError, match="all equal"):
        entry([0.1] * 7)


@pytest.mark.parametrize("x", [[4.0], [3.1] * 7])
def test_data_with_no_spread_work_when_they_stay_still(x):
    with pytest.raises(ValueError, match=r'vary=\("prior", "model"\) works'):
        POSITIVE["conjugate"](x)
    exact, found = (
        POSITIVE[name](x, vary=("prior", "model")) for name in ("conjugate", "quadrature")
    )
    assert found == approx(exact, rel=1e-5)


@pytest.mark.parametrize("entry", [cr.cumulative_robustness, cr.check_conflict])
def test_arguments_that_do_not_belong_together(entry):
    with pytest.raises(ValueError, match=r"prior has the power 1\.5, but the model has 2"):
        entry(PRIOR, cr.Weibull(2), VALUES)
    with pytest.raises(TypeError, match="order of the arguments"):
        entry(MODEL, PRIOR, VALUES)
    with pytest.raises(ValueError, match="axis"):
        entry(PRIOR, MODEL, VALUES, axis=1)
    with pytest.raises(ValueError, match=r"position \(0, 2\)"):
        entry(PRIOR, MODEL, [[1, 2, -3], [4, 5, 6]], axis=1)


@pytest.mark.parametrize("entry", [cr.cumulative_robustness, cr.check_conflict])
def test_a_table_is_many_data_sets_only_when_axis_says_so(entry):
    table = pd.DataFrame({"hours": [310, 455, 620, 790, 1000], "failed": [1, 1, 1, 1, 0]})
    for x in table, table.to_numpy(), table.to_numpy().T:
        with pytest.raises(ValueError, match=r"table of \d columns.*Censored.*axis=0"):
            entry(PRIOR, MODEL, x)
    assert "2 " in str(entry(PRIOR, MODEL, table + 1, axis=0))


@pytest.mark.parametrize(
    "options",
    [
        {"vary": "likelihood"},
        {"vary": ()},
        {"vary": None},
        {"draws": DRAWS},
        {"data_distance": "l2"},
    ],
)
def test_an_option_that_cannot_apply_is_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        POSITIVE["conjugate"](VALUES, **options)


@pytest.mark.parametrize("power", [0.7, 1, 1.5])
@pytest.mark.parametrize(
    "family", [cr.Gamma, cr.PowerGamma, cr.Weibull, lambda p: cr.GeneralizedGamma(2, p)]
)
def test_the_zero_in_the_coal_data_is_a_limit_or_is_named(family, power):
    model, x = family(power), cr.datasets.coal_intervals()
    prior, nearly = model.prior(mean=200, sd=100), np.maximum(x, 1e-40)
    calls = {
        lambda x: cr.cumulative_robustness(prior, model, x).k: prior.power >= 1,
        lambda x: cr.cumulative_robustness(prior, model, x, vary=("prior", "model")).k: True,
    }
    for call, finite in calls.items():
        if finite:
            assert call(x) == approx(call(nearly), rel=1e-10)
        else:
            with pytest.raises(ValueError, match="1 zero, at position 79"):
                call(x)


def test_a_zero_in_a_general_model_needs_a_density():
    model, x = cr.Gamma(1), cr.datasets.coal_intervals()
    prior, options = model.prior(mean=200, sd=100), {"vary": ("prior", "data")}
    found = cr.cumulative_robustness(*as_general(prior, model), x, **options)
    assert found.k == approx(cr.cumulative_robustness(prior, model, x, **options).k, rel=1e-5)
    with pytest.raises(ValueError, match="1 impossible value, at position 79"):
        cr.cumulative_robustness(*as_general(prior, cr.Gamma(2)), x)


def analysis(x=VALUES, model=MODEL, **options):
    return cr.cumulative_robustness(model.prior(mean=5, sd=2), model, x, **options)


def many():
    return analysis([VALUES, VALUES], axis=1)


WIDE, SHIFT = cr.Prior(stats.norm, loc=0, scale=2), cr.Model(lambda m: stats.norm(m))
MISUSES = {
    "all zero": lambda: analysis([0, 0, 0]),
    "vanishingly small": lambda: analysis([1e-250, 1, 2], cr.Weibull(0.3)),
    "3 dimensions": lambda: analysis(np.ones((2, 2, 2))),
    "has the fields": lambda: analysis(cr.datasets.fans()),
    "many data sets, but must be one": lambda: cr.check_conflict(many().posterior, MODEL, VALUES),
    "Analyse one at a time": lambda: many().posterior.fisher_information(),
    "other must be a conjugate model": lambda: MODEL.relative_entropy(PRIOR),
    "other must be a conjugate prior": lambda: PRIOR.relative_entropy(MODEL),
    "from low to high": lambda: MODEL.prior(interval=(9, 3)),
    "loc is infinite": lambda: cr.Prior(stats.norm, loc=np.inf),
    "expanded once": lambda: WIDE.expand(2).expand(2),
    "Nothing can move": lambda: cr.cumulative_robustness(WIDE, SHIFT, VALUES, vary="model"),
    "must map parameter names": lambda: cr.cumulative_robustness(WIDE, SHIFT, VALUES, draws=[1]),
    "'reach', 'shares'": lambda: analysis().sensitivity("theta").plot("pie"),
    "applies only to": lambda: analysis().sensitivity("theta").plot(parameter="theta"),
    "needs points": lambda: cr.prohorov_certificate(stats.norm(), [0]),
    "must be a function": lambda: cr.prohorov_distance([0], [1], metric="euclidean"),
}


@pytest.mark.parametrize("message", MISUSES)
def test_a_misuse_is_named(message):
    with pytest.raises((TypeError, ValueError), match=message):
        MISUSES[message]()
