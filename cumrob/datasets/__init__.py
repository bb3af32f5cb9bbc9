"""Three classic sets of waiting times, and the tables that Clarke and Gustafson printed."""

from importlib.resources import files
from typing import Any

import numpy as np

from cumrob.validation import Array


def _lines(name: str) -> list[str]:
    return (files(__name__) / f"{name}.csv").read_text(encoding="utf-8").splitlines()


def air_conditioning() -> Array:
    """The 24 intervals, in hours and sorted, between failures of one aircraft's air conditioning.

    From Proschan (1963), Technometrics 5, 375–383, as ``aircondit7`` in the R package boot.
    """
    return np.loadtxt(_lines("air_conditioning"), skiprows=1)


def ball_bearings() -> Array:
    """The lives of 23 ball bearings, in millions of revolutions and sorted.

    From Lieblein and Zelen (1956), Journal of Research of the National Bureau of Standards 57,
    273–316. The seventh is 48.48 here, and 48.40 or 48.80 in some other copies.
    """
    return np.loadtxt(_lines("ball_bearings"), skiprows=1)


def coal_intervals() -> Array:
    """The 190 intervals, in days and in order, between British mine explosions, 1851 to 1962.

    From Jarrett (1979), Biometrika 66, 191–193, as the differences of ``coal`` in the R package
    boot. Two explosions fell on one day, so the 80th interval is zero.
    """
    return np.loadtxt(_lines("coal_intervals"), skiprows=1)


def printed_tables() -> np.recarray[Any, Any]:
    """The 48 cells of Clarke and Gustafson's Tables 1 to 4, as printed, for comparison.

    Each record has the settings ``table``, ``n``, ``conflict``, ``true_power``, ``assumed_power``,
    ``prior_mean`` and ``prior_sd``, and the values ``k``, ``prior_share``, ``model_share`` and
    ``data_share``.
    """
    cells = np.genfromtxt(_lines("printed_tables"), delimiter=",", names=True, dtype=None)
    return cells.view(np.recarray)
