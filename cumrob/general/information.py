"""Each term's part of the input distance: A_PR for a prior, and A_M for the model."""

import math
from collections.abc import Iterator

import numpy as np

from cumrob.general.expectation import WIDTH, Nodes
from cumrob.general.points import WeightedPoints, blocks, take
from cumrob.general.scores import STEP, Differences, Family, supports_differ
from cumrob.general.terms import Joint, Term
from cumrob.inputs import MODEL, Coordinate
from cumrob.validation import Array

MOST_PANELS, MOST_VALUES = 2048, 2_000_000  # Where the refinement of a rule stops.
ROUGHEST = 3e-4  # If the two finest rules still differ by more, the information is not known.
AVERAGED_VALUES = 2**20  # Log densities to spend on an average over random points.


class Information:
    """The Fisher information of one term, along the coordinates that move it.

    A prior's is summed over its elements. The model's is that of one observation, averaged over
    the observations and the posterior.

    Attributes
    ----------
    steps
        The step for a difference along each coordinate.
    laws
        How many laws the term has at one point: 1, or with covariates one for each observation.
    rows, weights, per_point
        The posterior points of the average, their weights, and the information at each.
    matrix
        The information itself.
    """

    def __init__(
        self,
        term: Term,
        coordinates: list[Coordinate],
        posterior: WeightedPoints,
        rule: Differences,
    ) -> None:
        self.term, self.rule = term, rule
        self.copies = 1 if term.owner == MODEL else term.size
        family = Family(term, posterior.probe)
        nodes = Nodes(family.law, 1)
        self.steps = {coordinate: _step(family, coordinate, nodes) for coordinate in coordinates}
        self._lengthen_steps(family, nodes)
        self.panels, found = self._refine(family, nodes)
        self.laws = nodes.logs.shape[2]

        # A prior's information is the same at every point. So is a location or scale family's.
        if self._disagreement(found, found[:1]) < 10 * rule.tolerance:
            self.rows, self.weights = np.argmax(posterior.weights, keepdims=True), np.ones(1)
            self.points, self.per_point = take(posterior.points, self.rows), found[:1]
        else:
            most = max(64, AVERAGED_VALUES // (WIDTH * self.panels * self.laws))
            self.rows, self.weights = posterior.representatives(most)
            self.points = take(posterior.points, self.rows)
            self.per_point = np.concatenate(
                [self._at_points(*each) for each in self._blocks(self.panels)]
            )
        self.matrix = self.copies * np.tensordot(self.weights, self.per_point, 1)

    def _at_points(self, family: Family, nodes: Nodes) -> Array:
        """E(score scoreᵀ) at each point, averaged over the elements."""
        # The axes are the coordinate (i or j), the law's quantile, the point and the element.
        scores = nodes.weighted(family.scores(nodes.log_density, nodes.logs, self.steps, self.rule))
        return np.einsum("iqpe,jqpe->pij", scores, scores) / scores.shape[-1]

    def exact(self, new: Joint) -> float:
        """The relative entropy to the same term under new inputs."""
        # A kink that has moved falls between the nodes, so take as many as can be afforded.
        affordable = AVERAGED_VALUES // (WIDTH * self.laws * self.rows.size)
        found = [
            nodes.relative_entropy(new.terms[self.term.owner].law(family.points)).mean(axis=1)
            for family, nodes in self._blocks(max(self.panels, min(affordable, 128)))
        ]
        return self.copies * float(self.weights @ np.concatenate(found))

    def _blocks(self, panels: int) -> Iterator[tuple[Family, Nodes]]:
        for _, block in blocks(self.points, WIDTH * panels * self.laws):
            family = Family(self.term, block)
            yield family, Nodes(family.law, panels)

    def _lengthen_steps(self, family: Family, nodes: Nodes) -> None:
        """What tells two nearly alike keywords apart is slight, and a short step would lose it."""
        if len(self.steps) > 1 and len(self.rule.stencil) > 1:
            correlations = np.nan_to_num(_correlations(self._at_points(family, nodes)[0]))
            least = max(np.linalg.eigvalsh(correlations)[0], 1e-6)
            factor = 2 ** int(-math.log2(least) / 2)
            self.steps = {coordinate: step * factor for coordinate, step in self.steps.items()}

    def _refine(self, family: Family, nodes: Nodes) -> tuple[int, Array]:
        """Double the panels until that changes nothing. Return how many do, and the information."""
        panels, coarse = 1, self._at_points(family, nodes)
        while True:
            nodes = Nodes(family.law, 2 * panels)
            fine = self._at_points(family, nodes)
            gap = self._disagreement(coarse, fine)
            finest = 2 * panels == MOST_PANELS or nodes.logs.size > MOST_VALUES
            if gap < (ROUGHEST if finest else self.rule.tolerance):
                return panels, fine
            if finest:
                raise ValueError(
                    f"The Fisher information of {self.term.label} is infinite, or its density is "
                    "too rough or loses too many digits in SciPy at these values. Fix some of its "
                    "keywords inside the function, or use a simpler form, such as its normal limit."
                )
            panels, coarse = 2 * panels, fine

    def _disagreement(self, first: Array, second: Array) -> float:
        """The largest relative difference between two informations, in any direction."""
        gap, size = _correlations(first - second, second), _correlations(second)
        # An index that a prior follows has a cost in A_M too, so a slight one here matters less.
        floors = [self.rule.singular if c.owner == self.term.owner else 1e-6 for c in self.steps]
        relative = np.linalg.solve(size + np.diag(floors), gap)
        return float(np.abs(relative).max()) if np.isfinite(relative).all() else math.inf


def _step(family: Family, coordinate: Coordinate, nodes: Nodes) -> float:
    """A step that changes the log density by about ``STEP``, whatever the keyword's units."""
    name, term = coordinate.keyword, family.term
    value = term.inputs.origin(coordinate)
    step = STEP * (abs(value) or 1.0)
    for _ in range(40):
        step = (value + max(step, 4 * np.spacing(abs(value)))) - value  # So that it adds exactly.
        law = family.shifted(coordinate, step)
        if supports_differ(law.support(), family.law.support(), nodes.places.x[0]):
            raise ValueError(
                f"The support of {term.label} moves with {name!r}, so the relative entropy is "
                f"infinite. Write {name!r} into the function as a fixed number."
            )
        change = nodes.log_density(law) - nodes.logs
        size = np.sqrt(np.mean(nodes.mean(change**2) / nodes.weights.sum(axis=0)))
        if STEP / 100 < size < STEP * 10:
            return float(step)
        step *= np.clip(STEP / size, 1e-6, 1e3) if np.isfinite(size) else 1e-3
    raise ValueError(
        f"The keyword {name!r} of {term.label} has no effect that can be measured, or cannot move "
        "smoothly from its value. Fix it inside the function."
    )


def _correlations(matrices: Array, of: Array | None = None) -> Array:
    """Matrices in the units for which ``of``, by default they themselves, has a unit diagonal."""
    sizes = np.sqrt(np.diagonal(matrices if of is None else of, axis1=-2, axis2=-1))
    return matrices / sizes[..., None] / sizes[..., None, :]


def square_roots(
    informations: dict[str, Information], coordinates: list[Coordinate], rule: Differences
) -> dict[str, Array]:
    """Factor the informations, with a column for every coordinate, unless A_I is singular."""
    factors = {}
    for owner, information in informations.items():
        if not np.isfinite(information.matrix).all():
            raise ValueError(f"The Fisher information of {information.term.label} is not finite.")
        values, vectors = np.linalg.eigh(_correlations(information.matrix))
        root = (vectors * np.sqrt(np.maximum(values, 0))).T * np.sqrt(information.matrix.diagonal())
        factors[owner] = np.zeros((len(root), len(coordinates)))
        factors[owner][:, [coordinates.index(each) for each in information.steps]] = root
    whole = np.vstack([np.empty((0, len(coordinates))), *factors.values()])
    values, vectors = np.linalg.eigh(_correlations(whole.T @ whole))
    if np.any(values < rule.singular):
        alike = [
            c.keyword for c, v in zip(coordinates, vectors[:, 0], strict=True) if abs(v) > 0.05
        ]
        raise ValueError(
            f"The keywords {alike} do the same thing, or too nearly so to tell apart. "
            "Fix one inside the function, or reparametrize."
        )
    return factors or {MODEL: whole}
