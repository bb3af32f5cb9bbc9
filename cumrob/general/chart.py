"""The priors' normal scores, as coordinates for the unknowns."""

from typing import NamedTuple

import numpy as np

from cumrob.general.points import Points
from cumrob.general.terms import Joint
from cumrob.validation import Array


class Chart(NamedTuple):
    """z = Φ⁻¹(F(θ | its parents)). Under the prior these are independent and standard normal.

    That makes a hierarchy non-centred, which suits weak data. With ``held``, F takes the parents
    at that one point instead. The hierarchy is then centred, which suits strong data.
    """

    joint: Joint
    held: Points | None = None

    def scores(self, points: Points) -> Array:
        given = self.held or points
        return np.hstack(
            [term.law(given).normal_score(term.at(points)) for term in self.joint.priors]
        )

    def points(self, z: Array) -> Points:
        points = self.joint.split(z)
        for term in self.joint.priors:
            values = term.law(self.held or points).at_normal_score(term.at(points))
            points[term.owner] = values.reshape(points[term.owner].shape)
        return {name: points[name] for name in self.joint.inputs.priors}

    def log_density(self, z: Array) -> Array:
        """Of z: prior × likelihood, times the Jacobian."""
        points = self.points(z)
        total = log_normal(z) + self.joint.likelihood.log_density(points)
        for term in self.joint.priors:
            if self.held and term.parents:
                as_held = term.log_densities(term.law(self.held), points).sum(axis=1)
                total += term.log_density(points) - as_held
        return np.where(total < np.inf, total, -np.inf)  # An infinite spike has no mass.


def log_normal(z: Array) -> Array:
    """The log density of independent standard normals, along the last axis."""
    return -np.sum(z * z + np.log(2 * np.pi), axis=-1) / 2
