"""Classic data sets, and the tables that Clarke and Gustafson printed."""

from importlib.resources import files
from typing import Any

import numpy as np

from cumrob.validation import Array


def _lines(name: str) -> list[str]:
    return (files(__name__) / f"{name}.csv").read_text(encoding="utf-8").splitlines()


def _records(name: str) -> np.recarray[Any, Any]:
    return np.genfromtxt(_lines(name), delimiter=",", names=True, dtype=None).view(np.recarray)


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


def eight_schools() -> np.recarray[Any, Any]:
    """The estimated ``effect`` of coaching in each of eight schools, with its ``standard_error``.

    From Rubin (1981), Journal of Educational Statistics 6, 377–401, as commonly rounded.
    """
    return _records("eight_schools")


def fans() -> np.recarray[Any, Any]:
    """The ``hours`` of service of 70 diesel engine fans, of which 12 ``failed`` (1).

    The rest (0) were still running. From Meeker and Escobar (1998), Statistical Methods for
    Reliability Data, as ``genfan`` in the R package survival.
    """
    return _records("fans")


def newcomb() -> Array:
    """Newcomb's 66 passage times of light, from 1882, in nanoseconds past 24,800.

    From Stigler (1977), Annals of Statistics 5, 1055–1098, as ``newcomb`` in the R package MASS.
    """
    return np.loadtxt(_lines("newcomb"), skiprows=1)


def o_rings() -> np.recarray[Any, Any]:
    """For 23 shuttle launches, the temperature in ``fahrenheit`` and if an O-ring was ``damaged``.

    From Dalal, Fowlkes and Hoadley (1989), Journal of the American Statistical Association 84,
    945–957, as ``SpaceShuttle`` in the R package vcd, less one flight with no record.
    """
    return _records("o_rings")


def printed_tables() -> np.recarray[Any, Any]:
    """The 48 cells of Clarke and Gustafson's Tables 1 to 4, as printed, for comparison.

    Each record has the settings ``table``, ``n``, ``conflict``, ``true_power``, ``assumed_power``,
    ``prior_mean`` and ``prior_sd``, and the values ``k``, ``prior_share``, ``model_share`` and
    ``data_share``.
    """
    return _records("printed_tables")
