"""The conjugate update and its derivative, in time linear in the number of observations."""

import math
from typing import Any

import numpy as np

from cumrob.conjugate.models import ScaleModel
from cumrob.conjugate.priors import ConjugatePrior
from cumrob.conjugate.sums import log_statistic, take_sums
from cumrob.eigenproblem import Factors, Solution
from cumrob.result import Direction, Perturbation
from cumrob.validation import (
    Array,
    as_given,
    as_observations,
    refuse,
    require_movable_model,
    require_spread,
)

_COPY_LIMIT = 2**18  # Values. Larger data are not copied, to save memory.


class ConjugateProblem:
    """The coordinates are the prior's log centre and log spread, the log indices, and one for data.

    One is enough because the posterior feels only the change of Σ xᵢ^p, and the cheapest way to
    change that is along xᵢ^(p - 1).
    """

    def __init__(
        self, prior: ConjugatePrior, model: ScaleModel, x: Any, vary: set[str], axis: int = 0
    ) -> None:
        self.prior, self.model, self.vary, self.axis = prior, model, vary, axis
        x = as_observations(x, axis)
        self._x = x.copy(order="K") if x.size <= _COPY_LIMIT else x
        self.n, p = len(x), prior.power
        self.sums = take_sums(x, p, axis)
        if "power" in model.indices:
            require_movable_model(vary)
        if "data" in vary:
            require_spread(self.n, self.sums.squares)
            if not (self.sums.slopes < 1e250).all():
                self._refuse_small_values()

        alpha1 = prior.alpha1 + self.n * model.law.shape
        self.log_odds = log_statistic(self.sums, model) - prior.log_alpha2  # log(T/α₂)
        self.log_growth = _log1p_exp(self.log_odds)  # log(α₂*/α₂)
        shift = (self.log_growth - math.log1p(self.n * model.law.shape / prior.alpha1)) / p
        self.posterior = ConjugatePrior(alpha1, prior.log_centre + shift, p)

    def _refuse_small_values(self) -> None:
        remedy = (
            "At a power below 1 the posterior is infinitely sensitive to an observation at zero. "
            'Give its unrounded value, or use vary=("prior", "model").'
        )
        refuse(as_given(self._x == 0, self.axis), "x", "zero", remedy)
        tiny = self._x / self.sums.unit < (1e240 / self.n) ** (0.5 / (self.prior.power - 1))
        refuse(as_given(tiny, self.axis), "x", "vanishingly small value", remedy)

    @property
    def x(self) -> Array:
        return as_given(self._unchanged_x(), self.axis)

    def _unchanged_x(self) -> Array:
        """The data, with observations first. If they were not copied, see that they still hold."""
        if self._x.size > _COPY_LIMIT:
            now = take_sums(self._x, self.prior.power, self.axis)
            if not np.array_equal(now, self.sums):
                raise ValueError("x has changed since this result was computed. Compute it again.")
        return self._x

    def factors(self) -> Factors:
        prior, model, sums, p = self.prior, self.model, self.sums, self.prior.power
        # The parts of α₁*, and of α₂*, that come from the prior (0) and from the data (1).
        v0, v1 = (
            prior.alpha1 / self.posterior.alpha1,
            self.n * model.law.shape / self.posterior.alpha1,
        )
        log_w0, log_w1 = -self.log_growth, -_log1p_exp(-self.log_odds)
        w0, w1 = np.exp(log_w0), np.exp(log_w1)
        excess = (v1 * w0 - v0 * w1) / p
        log_v0 = -math.log1p(v1 / v0)
        mismatch = (w0 * (log_w0 - log_v0) + w1 * (log_w1 - math.log(v1))) / p
        unevenness = sums.power_logs / sums.powers - np.log(sums.powers / self.n) / p

        # B′, column by column: the changes to the posterior's log centre, log spread and log power.
        columns: list[tuple[Any, float, float]] = []
        if "prior" in self.vary:
            columns += [(w0, 0, 0), (-2 * excess, v0, 0)]
        own = len(columns)
        if "model" in self.vary:
            for centre, shape, power in model.tangents.T.tolist():
                moved = power * (mismatch + w1 * unevenness) - excess * (2 * power + shape)
                columns.append((moved - w1 * centre, -v1 * (power + shape / 2), power))
        d = len(columns)
        if "data" in self.vary:
            columns.append((w1 * np.sqrt(sums.slopes * sums.squares / 2) / sums.powers, 0, 0))
        if self.vary == {"data"} and not (columns[0][0] > 1e-140).all():
            raise ValueError(
                "Beside this prior the data are too small to move it. Check the units."
            )
        # The posterior's factor times B′. That factor is triangular, so the centre enters one row.
        law = self.posterior.law
        factor, posterior = law.information_factor(), np.empty((3, len(columns), *np.shape(w0)))
        posterior.T[:] = [column[1:] for column in columns] @ factor[:, 1:].T
        for j, column in enumerate(columns):
            posterior[0, j] += factor[0, 0] * column[0]

        prior_changes, model_factor = np.eye(3, d), np.zeros((3, d))
        if d > own:
            prior_changes[:, own:] = 0
            prior_changes[2, own:] = model.tangents[2]
            model_factor[:, own:] = model.information_factor
        prior_factor = prior.law.information_factor() @ prior_changes
        return Factors(prior_factor, model_factor, posterior, law.log_factor())

    def direction(self, solution: Solution) -> Direction:
        sums, x = self.sums, self._unchanged_x()
        changes = iter(solution.indices.tolist() if x.ndim == 1 else solution.indices)

        def named(name: str, keys: Any) -> dict[str, Any]:
            return {key: next(changes) if name in self.vary else 0.0 for key in keys}

        data = np.zeros_like(x)
        if "data" in self.vary:
            length = solution.data[0] * np.sqrt(sums.squares / 2 / sums.slopes)
            data = (x / sums.unit) ** (self.prior.power - 1) * length * sums.unit
        prior, model = named("prior", ("centre", "spread")), named("model", self.model.indices)
        return Direction(prior, model, as_given(data, self.axis))

    def step(self, direction: Direction, epsilon: float) -> Perturbation:
        change = epsilon * direction.data
        x = self.x + change
        remedy = "Take a smaller step, or one of the other sign."
        refuse(x < 0, f"After a step of {epsilon:g}, x", "negative value", remedy)
        try:
            model = self.model.moved({name: epsilon * c for name, c in direction.model.items()})
            ratio = (
                model.law.power / self.prior.power * math.exp(epsilon * direction.prior["spread"])
            )
            centre = self.prior.log_centre + epsilon * direction.prior["centre"]
            prior = ConjugatePrior(self.prior.alpha1 / ratio**2, centre, model.law.power)
            posterior = ConjugateProblem(prior, model, x, set()).posterior
            distance = self.prior.relative_entropy(prior) + self.model.relative_entropy(model)
            moved = self.posterior.relative_entropy(posterior)
            if "data" in self.vary:
                distance += float(np.sum((change / self.sums.unit) ** 2) / self.sums.squares)
            if not math.isfinite(distance + moved):
                raise OverflowError("A distance is beyond a float.")
        except (ArithmeticError, ValueError) as error:
            raise ValueError(f"A step of {epsilon:g} is too large: {error}") from None
        return Perturbation(prior, model, x, posterior, distance, moved)

    def standard_error(self, solution: Solution) -> float:
        return 0.0

    def prior_shares(self, solution: Solution) -> dict[str, Any]:
        return {"theta": solution.shares.prior}


def _log1p_exp(z: Any) -> Any:
    """log(1 + e^z). On arrays this is several times as fast as ``np.logaddexp``."""
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
