"""The prior's and the model's terms of the input distance, exact and quadratic."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from cumrob.general.joint import Joint, Points, WeightedPoints, blocks, take
from cumrob.general.scores import Family
from cumrob.validation import Array

_PAIRS = 2**14  # Draws times distinct laws, over which a varying A_M is averaged.


def prior_family(joint: Joint, name: str, precise: bool) -> Family:
    prior = joint.priors[name]
    values = prior.values(joint.model)
    return Family(lambda new: prior.freeze(values | new), joint.prior_laws[name], values, precise)


def model_family(joint: Joint, points: Points, precise: bool) -> Family:
    return Family(partial(joint.law, points), joint.law(points), joint.model.keywords, precise)


def relative_entropy(family: Family, other: Any) -> Array:
    """D(family ‖ other), for each of the family's laws."""
    x, weights, logs = family.nodes()
    return np.maximum(np.sum(weights * (logs - other.logpdf(x)), axis=0), 0)


class ModelDistance:
    """d_M and A_M, averaged over the observations and the posterior.

    In a location or scale family they do not depend on the parameters, and a few points show that.
    """

    def __init__(self, joint: Joint, posterior: WeightedPoints, probe: Family) -> None:
        self.joint, self.posterior, self.precise = joint, posterior, probe.precise
        nodes = probe.nodes()
        self.steps = probe.steps(joint.model.keywords, nodes, "the model")
        self.width = nodes[0][:, 0].size
        local = probe.information(self.steps, nodes).mean(axis=1)
        sizes = np.sqrt(np.diagonal(local[0]))
        tolerance = (1e-7 if self.precise else 1e-3) * np.outer(sizes, sizes)

        weights = posterior.weights
        if (np.ptp(local, axis=0) < tolerance).all():
            self.rows = np.argmax(weights, keepdims=True)
            self.local = local.mean(axis=0, keepdims=True)
        else:
            most = max(32, _PAIRS // nodes[0].shape[-1])
            thinned = np.arange(0, weights.size, max(1, weights.size // most))
            self.rows = np.flatnonzero(weights > 1e-14) if self.precise else thinned
            self.local = np.concatenate(
                [f.information(self.steps, f.nodes()).mean(axis=1) for f, _ in self._families()]
            )
        self.weights = weights[self.rows] / weights[self.rows].sum()
        self.information = np.einsum("p,pij->ij", self.weights, self.local)

    def _families(self) -> Iterator[tuple[Family, Points]]:
        for _, block in blocks(take(self.posterior.points, self.rows), self.width):
            yield model_family(self.joint, block, self.precise), block

    def exact(self, other: Joint) -> float:
        local = [
            relative_entropy(f, other.law(block)).mean(axis=1) for f, block in self._families()
        ]
        return float(np.sum(self.weights * np.concatenate(local)))
