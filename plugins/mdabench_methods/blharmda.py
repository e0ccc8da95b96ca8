"""BLHARMDA: bipartite local models with hubness-aware regression."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.neighbors import compute_squared_distances, select_neighbors
from mdabench_methods.numerics.similarities import compute_jaccard


@dataclass(frozen=True)
class BLHARMDA(Predictor):
    """The mean of a nearest-neighbor regression among miRNAs and one among diseases.

    Follows the authors' code. Departures: neighbors that tie for the last rank share it, and a
    side with fewer items than `neighbours` uses them all.

    Attributes:
        neighbours: The number of neighbors of an item, including itself.
    """

    name = "blharmda"
    citation = "Chen, Cheng and Yin 2018, RNA Biol 15:1192"
    category = "machine learning"
    fidelity = "from-code"
    files = ()
    cost = 0.12

    neighbours: int = 100

    def __post_init__(self) -> None:
        require(self.neighbours >= 1, self, "neighbours >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = self._fit_local_model(data.associations, data.integrated_mirna_similarity)
        by_disease = self._fit_local_model(data.associations.T, data.integrated_disease_similarity)
        return (by_mirna + by_disease.T) / 2

    def _fit_local_model(self, profiles: Matrix, similarity: Matrix) -> Matrix:
        """Use the regression, or a weighted profile for a pair whose row or column is empty."""
        jaccard = compute_jaccard(profiles)
        distances = compute_squared_distances(np.hstack([similarity, jaccard]))
        neighbors = select_neighbors(-distances, self.neighbours, include_self=True)
        # Error correction: an item's label becomes the mean label of its reverse neighbors.
        corrected = _average_profiles(neighbors.T, profiles)
        regression = _average_profiles(neighbors, corrected)
        observed = np.outer(profiles.any(axis=1), profiles.any(axis=0))
        return np.where(observed, regression, _average_profiles(similarity + jaccard, profiles))


def _average_profiles(weights: Matrix, profiles: Matrix) -> Matrix:
    return ratio(weights @ profiles, weights.sum(axis=1, keepdims=True))
