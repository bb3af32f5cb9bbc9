import pytest

from cumrob import datasets


@pytest.mark.parametrize(
    ("load", "count", "total"),
    [
        (datasets.air_conditioning, 24, 1539),
        (datasets.ball_bearings, 23, 1661.16),
        (datasets.coal_intervals, 190, 40549),
        (datasets.newcomb, 66, 1730),
        (lambda: datasets.fans().hours, 70, 344440),
        (lambda: datasets.fans().failed, 70, 12),
        (lambda: datasets.o_rings().fahrenheit, 23, 1600),
        (lambda: datasets.o_rings().damaged, 23, 7),
        (lambda: datasets.eight_schools().effect, 8, 70),
    ],
)
def test_the_published_counts_and_totals(load, count, total):
    load()[:] = 0
    assert (load().shape, load().sum()) == ((count,), pytest.approx(total))
