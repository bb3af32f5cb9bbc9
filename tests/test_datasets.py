import pytest

from cumrob import datasets


@pytest.mark.parametrize(
    ("load", "count", "total"),
    [
        (datasets.air_conditioning, 24, 1539),
        (datasets.ball_bearings, 23, 1661.16),
        (datasets.coal_intervals, 190, 40549),
    ],
)
def test_the_published_counts_and_totals(load, count, total):
    load()[:] = 0
    assert (load().shape, load().sum()) == ((count,), pytest.approx(total))
