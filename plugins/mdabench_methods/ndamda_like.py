"""A method modeled on NDAMDA: network distance analysis."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.neighbors import round_ties


@dataclass(frozen=True)
class NDAMDALike(Predictor):
    """How much nearer a miRNA is to a disease's known miRNAs than to all, and the converse.

    A reconstruction that is not NDAMDA: no reading that was tried gives both its published
    cross-validation and its published auprc, and only the adjusted distance is confirmed, by the
    abstract. Choices made here: the floor, unsmoothed confidences, and the mean of the two sides.

    Attributes:
        floor: The minimum similarity, so that every distance is finite.
    """

    name = "ndamda-like"
    citation = "After Chen, Wang and Huang 2018, J Cell Mol Med 22:2884"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.05

    floor: float = 0.001

    def __post_init__(self) -> None:
        require(1e-9 <= self.floor < 1, self, "1e-9 <= floor < 1")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = self._score_side(data.integrated_mirna_similarity, data.associations.T)
        by_disease = self._score_side(data.integrated_disease_similarity, data.associations)
        return (by_mirna.T + by_disease) / 2

    def _score_side(self, similarity: Matrix, labels: Matrix) -> Matrix:
        """Score the columns of `labels`, which `similarity` compares."""
        distances = _compute_adjusted_distances(np.maximum(similarity, self.floor))
        to_known = ratio(labels, labels.sum(axis=1, keepdims=True)) @ distances.T
        return _compute_confidence(distances.mean(axis=1) - to_known, labels)


def _compute_adjusted_distances(similarity: Matrix) -> Matrix:
    distances = 1 / similarity
    scale = np.sqrt(distances.mean(axis=1))
    return distances / np.outer(scale, scale)


def _compute_confidence(scores: Matrix, labels: Matrix) -> Matrix:
    """Compute the precision of each row's `labels` at each of its `scores` as the threshold."""
    confidence = np.empty(scores.shape)
    for row, values in enumerate(-round_ties(scores)):
        order = np.argsort(values)
        counts = values[order].searchsorted(values[order], "right")
        confidence[row, order] = labels[row, order].cumsum()[counts - 1] / counts
    return confidence
