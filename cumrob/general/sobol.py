"""A posterior as batches of quasi-random points, and their Monte Carlo error."""

import math

import numpy as np

from cumrob.general.points import Points, WeightedPoints
from cumrob.validation import TINY, Array

SCRAMBLES = 16  # Independent sets of Sobol points, whose spread gives the error.
WIDENING = 1.3  # Their totals are few and skewed, so two plain errors would cover only nine in ten.
LARGEST = 60  # The terms from which a tail index is estimated.
MOST_ERROR = 0.15  # A variance that is less sure than this part of itself is refused.


def tail_index(terms: Array) -> float:
    """Hill's estimate, which is near 0 for bounded terms, and over 1/2 if they have no variance."""
    largest = np.log(np.partition(np.abs(terms), -LARGEST)[-LARGEST:] + TINY)
    return float(np.mean(largest[1:] - largest[0]))


class SobolPoints(WeightedPoints):
    """Weighted points in independent batches."""

    def __init__(self, points: Points, weights: Array, batch: Array, log_evidence: float) -> None:
        super().__init__(points, weights)
        self.batch, self.log_evidence = batch, log_evidence
        middle = np.searchsorted(batch, SCRAMBLES // 2)
        self.halves = slice(middle), slice(middle, None)

    def reweighted(self, weights: Array) -> WeightedPoints:
        return SobolPoints(self.points, weights, self.batch, math.nan)

    def error(self, influence: Array) -> float:
        """The scatter, widened. For a heavy tail the rule was chosen on small hierarchies."""
        widening = (1 - min(tail_index(influence), 0.6)) ** -2
        return max(WIDENING, widening) * self._scatter(influence)

    def _scatter(self, influence: Array) -> float:
        """The plain error of a sum, from the spread of the batches."""
        totals = np.bincount(self.batch, influence, SCRAMBLES)
        return float(np.sqrt(SCRAMBLES * totals.var(ddof=1)))

    def rests_on_tail(self, terms: Array) -> bool:
        error = WIDENING * self._scatter(terms - self.weights * terms.sum())
        return super().rests_on_tail(terms) or error > MOST_ERROR * terms.sum()
