import pytest
from naive import mp

from cumrob.conjugate import special

SHAPES = [1e-3, 0.05, 1.0, 2.5, 14.99, 15.0, 80.0, 1e4, 1e9, 1e20]


def close(found, exact, tolerance):
    return abs(found / exact - 1) < tolerance


@pytest.mark.parametrize("a", SHAPES)
def test_remainders_match_mpmath(a):
    z = mp.mpf(a)
    stirling = (z - 0.5) * mp.log(z) - z + mp.log(2 * mp.pi) / 2
    assert close(special.trigamma_remainder(a), z * (z * mp.psi(1, z) - 1) - 0.5, 1e-12)
    assert close(special.digamma_remainder(a), mp.log(z) - mp.psi(0, z), 1e-13)
    assert close(special.stirling_remainder(a), mp.loggamma(z) - stirling, 1e-11)


@pytest.mark.parametrize("a", SHAPES)
@pytest.mark.parametrize("r", [1 / 30, 0.5, 5.0])
def test_differences_of_log_gamma_match_mpmath(a, r):
    logs = [mp.loggamma(mp.mpf(a) + j * mp.mpf(r)) for j in range(3)]
    assert close(special.second_difference(a, r), logs[0] - 2 * logs[1] + logs[2], 1e-13)
    assert close(special.log_moment(a, r), logs[1] - logs[0] - r * mp.log(a), 1e-10)
