"""The priors' normal scores, as coordinates for the unknowns."""

from typing import Any, NamedTuple

import numpy as np

from cumrob.general.points import Points
from cumrob.general.terms import Joint
from cumrob.validation import Array


class Chart(NamedTuple):
    """z = Φ⁻¹(F(θ | its parents)). Under the prior these are independent and standard normal.

    That makes a hierarchy non-centred.
    """

    joint: Joint

    def scores(self, points: Points) -> Array:
        priors = self.joint.priors
        return np.hstack([term.law(points).normal_score(term.at(points)) for term in priors])

    def points(self, z: Array) -> Points:
        points = self.joint.split(z)
        for term in self.joint.priors:
            values = term.law(points).at_normal_score(term.at(points))
            points[term.owner] = values.reshape(points[term.owner].shape)
        return {name: points[name] for name in self.joint.inputs.priors}

    def to_plain(self, z: Array) -> tuple[Array, Any]:
        """This is the plain chart, on which a ridge's coordinates are built."""
        return z, 0.0

    def from_plain(self, z: Array) -> Array:
        return z

    def log_density(self, z: Array) -> Array:
        """Of z: prior × likelihood, times the Jacobian."""
        return self.log_density_at(z, self.points(z))

    def log_density_at(self, z: Array, points: Points) -> Array:
        """The same, where the parameters are known. Some of SciPy's quantiles are slow."""
        total = self.log_prior(z) + self.joint.likelihood.log_density(points)
        return np.where(total < np.inf, total, -np.inf)  # An infinite spike has no mass.

    def log_prior(self, z: Array) -> Array:
        return log_normal(z)


class Unchanged(Chart):
    """The parameters as their own coordinates, for draws that are far out in a prior's tail."""

    def scores(self, points: Points) -> Array:
        return np.hstack([term.at(points) for term in self.joint.priors])

    def points(self, z: Array) -> Points:
        return self.joint.split(z)

    def log_prior(self, z: Array) -> Array:
        return self.joint.log_prior(self.points(z))


def log_normal(z: Array) -> Array:
    """The log density of independent standard normals, along the last axis."""
    return -np.sum(z * z + np.log(2 * np.pi), axis=-1) / 2
