"""WBSMDA: within and between scores."""

from dataclasses import dataclass

import numpy as np

from mdabench import Mask, Matrix, Predictor, TrainingData
from mdabench_methods.numerics.similarities import compute_best_matches

_MIN_BETWEEN_SCORE = 1e-12


@dataclass(frozen=True)
class WBSMDA(Predictor):
    """The similarity to the nearest associated item over that to the nearest unassociated one.

    The miRNA's ratio is multiplied by the disease's. For a disease with no known miRNA only the
    disease's ratio counts, and conversely; with neither, the score is 0.

    A reconstruction, not checked against the paper. Choices made here: an item is not its own
    nearest unassociated item, and a between score is at least 1e-12.
    """

    name = "wbsmda"
    citation = "Chen et al. 2016, Sci Rep 6:21106"
    category = "score function"
    fidelity = "reconstruction"
    files = ()
    cost = 0.02

    def predict(self, data: TrainingData) -> Matrix:
        known = data.associations > 0
        by_mirna = _compute_ratio(data.integrated_mirna_similarity, known)
        by_disease = _compute_ratio(data.integrated_disease_similarity, known.T).T
        new_mirna, new_disease = ~known.any(axis=1, keepdims=True), ~known.any(axis=0)
        return np.select([new_disease, new_mirna], [by_disease, by_mirna], by_mirna * by_disease)


def _compute_ratio(similarity: Matrix, known: Mask) -> Matrix:
    between = _compute_between_scores(similarity, known).clip(_MIN_BETWEEN_SCORE)
    within = compute_best_matches(known.T, similarity.T).T
    return within / between


def _compute_between_scores(similarity: Matrix, known: Mask) -> Matrix:
    """Compute each row's maximum similarity to another row that is unknown for the column."""
    others = similarity.copy()
    np.fill_diagonal(others, -np.inf)
    order = np.argsort(-others, axis=1)
    scores = np.empty(known.shape)
    scores[:] = others.max(axis=1, keepdims=True)
    # Only the few cells whose nearest row is known advance to the next nearest.
    rows, columns = np.nonzero(known[order[:, 0]])
    for candidates in order.T[1:]:
        if not len(rows):
            break
        neighbors = candidates[rows]
        scores[rows, columns] = others[rows, neighbors]
        pending = known[neighbors, columns]
        rows, columns = rows[pending], columns[pending]
    return scores
