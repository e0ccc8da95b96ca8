"""The scores that an ensemble search combines, and their weighted sums."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdabench.arrays import Indices, Matrix
from mdabench.evaluation.ranking import Ranking

#: Weights are positive multiples of 1 / UNITS.
UNITS = 20
FOLDS = 5
#: In place of the index of a held-out fold: no fold is held out.
NO_FOLD = -1


class Mix(NamedTuple):
    """The indices of an ensemble's members, and their weights in units."""

    members: tuple[int, ...]
    units: tuple[int, ...]

    @property
    def weights(self) -> list[float]:
        return [units / UNITS for units in self.units]

    def combine_scores(self, scores: Matrix) -> Matrix:
        return sum_weighted(self.weights, (scores[member] for member in self.members))


def sum_weighted(weights: Iterable[Any], scores: Iterable[Matrix]) -> Matrix:
    """Add term by term: a matrix product rounds by position, which would break ties."""
    terms = (weight * values for weight, values in zip(weights, scores, strict=True))
    total: Matrix = next(terms)
    for term in terms:
        total += term
    return total


@dataclass(frozen=True, eq=False)
class SplitCandidates:
    """The candidates of one split."""

    #: Their labels and positions. Its scores are not used.
    ranking: Ranking
    #: The disease fold of each.
    folds: Indices
    #: Whether arrays of every predictor's scores are mapped to temporary files.
    on_disk: bool = False

    def allocate_array(self, shape: Sequence[int], dtype: type) -> NDArray[Any]:
        if not (self.on_disk and all(shape)):
            return np.empty(shape, dtype)
        with tempfile.TemporaryFile() as file:
            return np.asarray(np.memmap(file, dtype, "w+", shape=tuple(shape)))

    def rank_fold(self, scores: Matrix, fold: int, held_out: bool) -> Ranking:
        """Return the ranking by `scores` of the candidates inside `fold`, or outside it."""
        ranking = replace(self.ranking, scores=scores)
        if fold == NO_FOLD:
            return ranking
        return ranking.select_candidates((self.folds == fold) == held_out)
