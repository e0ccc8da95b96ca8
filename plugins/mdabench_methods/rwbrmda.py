"""RWBRMDA: random walk and binary regression."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import normalize_columns, propagate_labels
from mdabench_methods.numerics.neighbors import select_neighbors
from mdabench_methods.numerics.regression import fit_logistic


@dataclass(frozen=True)
class RWBRMDA(Predictor):
    """A logistic regression per disease, on the labels of neighbors found by a random walk.

    Follows code that appears to be the authors'. Departures:

    - That code counts only the miRNA itself toward the first feature, which is then 0 for every
      unknown pair. Here all its known neighbors count, as the method intends, so the published
      auprc is not to be expected.
    - A miRNA is usually its own neighbor, so most diseases' classes are separable and have no
      unpenalized fit. A ridge of 1e-8 makes the fit finite and unique.
    - Neighbors that tie for the last rank share it.

    Attributes:
        restart: The restart probability of the walk.
        neighbours: The number of neighbors of a miRNA.
    """

    name = "rwbrmda"
    citation = "Niu, Wang, Yan and Chen 2019, BMC Bioinformatics 20:59"
    category = "machine learning"
    fidelity = "from-code"
    files = ()
    cost = 0.2

    restart: float = 0.1
    neighbours: int = 15

    def __post_init__(self) -> None:
        require(0 < self.restart < 1, self, "0 < restart < 1")
        require(self.neighbours >= 1, self, "neighbours >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        weights = self._weight_neighbors(data.integrated_mirna_similarity)
        labels = data.associations.T
        known, unknown = labels @ weights.T, (1 - labels) @ weights.T
        features = np.stack([np.ones(labels.shape), known, unknown], axis=-1)
        return fit_logistic(features, labels).T

    def _weight_neighbors(self, similarity: Matrix) -> Matrix:
        """Return in row i the largest stationary probabilities of the walk from miRNA i."""
        transitions = normalize_columns(similarity)
        stationary = propagate_labels(transitions, transitions, 1 - self.restart).T
        return stationary * select_neighbors(stationary, self.neighbours, include_self=True)
