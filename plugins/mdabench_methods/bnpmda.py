"""BNPMDA: bipartite network projection with ratings from hierarchical clustering.

Chen, Xie, Wang, Zhao, You and Liu 2018, Bioinformatics 34:3178. A reconstruction: the abstract
gives the outline, and neither the equations nor `height` were checked against the paper. A miRNA
or a disease without a training pair scores 0.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.graphs import normalize_columns
from mdabench_methods.numerics.similarities import cluster_by_ward, normalize_rows


@dataclass(frozen=True)
class BNPMDA(Predictor):
    """Two-step resource allocation in proportion to the ratings of the known pairs.

    Attributes:
        height: The distance at which each Ward tree is cut.
    """

    name = "bnpmda"
    citation = "Chen, Xie, Wang, Zhao, You and Liu 2018, Bioinformatics 34:3178"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.2

    height: float = 1.1

    def __post_init__(self) -> None:
        require(self.height >= 0, self, "height >= 0")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = compute_ratings(
            data.associations, data.integrated_disease_similarity, self.height
        )
        by_disease = compute_ratings(
            data.associations.T, data.integrated_mirna_similarity, self.height
        )
        return (propagate_ratings(by_mirna) + propagate_ratings(by_disease).T) / 2


def compute_ratings(profiles: Matrix, similarity: Matrix, height: float) -> Matrix:
    """Rate each known pair by the fraction of its row's columns that are in its cluster."""
    ratings = np.zeros(profiles.shape)
    for row, columns in enumerate(map(np.flatnonzero, profiles)):
        clusters = cluster_by_ward(similarity[np.ix_(columns, columns)], height)
        ratings[row, columns] = np.bincount(clusters)[clusters] / len(columns)
    return ratings


def propagate_ratings(ratings: Matrix) -> Matrix:
    """Pass the bias-corrected ratings from the columns to the rows and back."""
    means = (ratio(ratings.sum(axis), np.count_nonzero(ratings, axis)) for axis in (1, 0))
    resources = ratio(ratings, np.outer(*means))
    return np.linalg.multi_dot([resources, normalize_columns(ratings).T, normalize_rows(ratings)])
