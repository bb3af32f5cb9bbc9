import matplotlib
import pytest

import cumrob as cr

matplotlib.use("agg")


@pytest.fixture(
    params=[cr.Gamma(2.5), cr.PowerGamma(1.6), cr.Weibull(1.4), cr.GeneralizedGamma(1.8, 1.3)],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return request.param


@pytest.fixture
def prior(model):
    return model.prior(mean=1.3, sd=0.6)


@pytest.fixture
def x(model):
    return model.dist(1.0).rvs(12, random_state=0)
