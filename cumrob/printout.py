"""The table that a result shows when it is printed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from cumrob.data import Censored
from cumrob.display import Table, number
from cumrob.inputs import MODEL
from cumrob.problem import Problem


def table(
    problem: Problem, result: Any, reach: tuple[str, Callable[[float], float]] | None = None
) -> Table:
    """Each input's share and k alone. ``reach`` adds a heading and a function of that k."""
    header = ["Input", "Share", "k alone", *(reach[:1] if reach else [])]

    def row(label: str, moves: Any, share: Any, alone: Any) -> list[str]:
        if not moves:
            return [label, "held still", *[""] * (len(header) - 2)]
        cells = [label, f"{np.median(share):.3f}", number(np.median(alone), 3)]
        return [*cells, f"± {number(reach[1](alone), 2)}"] if reach else cells

    owners = {coordinate.owner for coordinate in problem.factors.coordinates}
    priors = [name for name in result.prior_shares if name in owners]
    shares, alone, by = result.shares, result.alone, problem.data_distance.name
    rows = [row("prior", priors, shares.prior, alone.prior)]
    for name in priors if len(result.prior_shares) > 1 else []:
        rows += [row(f"… of {name}", True, result.prior_shares[name], result.priors_alone[name])]
    rows += [row("model", MODEL in owners, shares.model, alone.model)]
    rows += [row(f"data, by {by}" if by else "data", by, shares.data, alone.data)]
    return Table(header, rows, notes=_notes(problem, result))


def _notes(problem: Problem, result: Any) -> list[str]:
    """k, the data, and any one observation that takes over half of the data's part."""
    x, error = problem.inputs.x, result.standard_error
    first = f"k = {number(np.median(result.k), 4)}"
    first += f" ± {number(error, 2)}" if error else ""
    first += f", from n = {len(x)} observation{'s' * (len(x) > 1)}"
    first += f", of which {np.sum(~x.exact)} are censored." if isinstance(x, Censored) else "."
    if np.ndim(result.k):
        return [first, f"Every figure is the median of {result.k.size} data sets."]
    with suppress(ValueError):  # Large data may have been changed since.
        squares = (result.direction.data / (problem.data_distance.unit or 1)) ** 2
        if squares.max() > 0.501 * squares.sum():
            where, part = squares.argmax(), squares.max() / squares.sum()
            return [
                first,
                f"The observation at position {where} takes {part:.0%} of the data's part.",
            ]
    return [first]
