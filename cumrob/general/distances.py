"""The priors and the model as families, and the model's term of the input distance."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cumrob.general.expectation import Nodes
from cumrob.general.joint import Joint, Points, WeightedPoints, blocks, take
from cumrob.general.scores import Family

_VALUES = 2**19  # A varying A_M is averaged over as many draws as this many quantiles allow.


def prior_family(joint: Joint, name: str, precise: bool) -> Family:
    prior = joint.priors[name]
    values = prior.values(joint.model)
    return Family(lambda new: prior.freeze(values | new), joint.prior_laws[name], values, precise)


def model_family(joint: Joint, points: Points, precise: bool) -> Family:
    return Family(partial(joint.law, points), joint.law(points), joint.model.keywords, precise)


class ModelDistance:
    """d_M and A_M, averaged over the observations and the posterior.

    In a location or scale family they do not depend on the parameters, and a few points show that.
    """

    def __init__(self, joint: Joint, posterior: WeightedPoints, probe: Family) -> None:
        self.joint, self.posterior, self.precise = joint, posterior, probe.precise
        self.steps, self.panels, local = probe.calibrate(joint.model.keywords, "the model")
        laws, local = local.shape[1], local.mean(axis=1)
        self.width = 32 * self.panels * laws
        sizes = np.sqrt(np.diagonal(local[0]))
        tolerance = (1e-7 if self.precise else 1e-3) * np.outer(sizes, sizes)

        weights = posterior.weights
        if (np.ptp(local, axis=0) < tolerance).all():
            self.rows = np.argmax(weights, keepdims=True)
            self.local = local.mean(axis=0, keepdims=True)
        else:
            thinned = np.arange(
                0, weights.size, max(1, weights.size // max(32, _VALUES // self.width))
            )
            self.rows = np.flatnonzero(weights > 1e-12) if self.precise else thinned
            parts = [family.moments(self.steps, nodes)[1] for family, nodes, _ in self._blocks()]
            self.local = np.concatenate(parts).mean(axis=1)
        self.weights = weights[self.rows] / weights[self.rows].sum()
        self.information = np.einsum("p,pij->ij", self.weights, self.local)

    def _blocks(self) -> Iterator[tuple[Family, Nodes, Points]]:
        for _, block in blocks(take(self.posterior.points, self.rows), self.width):
            family = model_family(self.joint, block, self.precise)
            yield family, Nodes(family.law, self.panels), block

    def exact(self, other: Joint) -> float:
        local = [
            nodes.relative_entropy(other.law(block)).mean(axis=1)
            for _, nodes, block in self._blocks()
        ]
        return float(np.sum(self.weights * np.concatenate(local)))
