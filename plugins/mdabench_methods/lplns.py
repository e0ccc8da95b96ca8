"""LPLNS: label propagation with linear neighborhood similarity."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
lazy from scipy.linalg import cholesky, solve_triangular
lazy from scipy.optimize import nnls

from mdabench import Mask, Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.graphs import propagate_labels
from mdabench_methods.numerics.neighbors import (
    compute_squared_distances,
    round_ties,
    select_neighbors,
)


@dataclass(frozen=True)
class LPLNS(Predictor):
    """Label propagation on the weights that reconstruct each profile from its neighbors.

    Follows the authors' code. Departures:

    - The dataset's miRNA similarity and semantic model 1 replace their own similarities.
    - In the softening step, equally similar neighbors share their ranks.
    - The quadratic programs are solved exactly, by nonnegative least squares.
    - A side with fewer items than a neighborhood uses all the others.

    Attributes:
        softening_neighbours: The number of similar items that soften a profile.
        decay: The weight of each of those relative to the previous one.
        mirna_neighbours: The number of profiles that reconstruct a miRNA's.
        disease_neighbours: The same for a disease's.
        alpha: The fraction of a score that comes from the neighbors.
    """

    name = "lplns"
    citation = "Li et al. 2018, J Biomed Inform 82:169"
    category = "network"
    fidelity = "from-code"
    files = ()
    cost = 0.4
    waived_checks = MappingProxyType(
        {"row-order": "of equally near profiles it takes the earlier, as the authors' code does"}
    )

    softening_neighbours: int = 5
    decay: float = 0.5
    mirna_neighbours: int = 100
    disease_neighbours: int = 50
    alpha: float = 0.5

    def __post_init__(self) -> None:
        for count in ("softening_neighbours", "mirna_neighbours", "disease_neighbours"):
            require(getattr(self, count) >= 1, self, f"{count} >= 1")
        require(0 <= self.decay <= 1, self, "0 <= decay <= 1")
        require(0 < self.alpha < 1, self, "0 < alpha < 1")

    def predict(self, data: TrainingData) -> Matrix:
        profiles = self._compute_soft_profiles(data)
        mirna_graph = _fit_neighborhoods(profiles, self.mirna_neighbours)
        disease_graph = _fit_neighborhoods(profiles.T, self.disease_neighbours)
        by_mirna = propagate_labels(mirna_graph, data.associations, self.alpha)
        return (by_mirna + propagate_labels(disease_graph, data.associations.T, self.alpha).T) / 2

    def _compute_soft_profiles(self, data: TrainingData) -> Matrix:
        A = data.associations
        by_mirna, mirna_defined = self._estimate_profiles(A, data.mirna_similarity)
        by_disease, disease_defined = self._estimate_profiles(A.T, data.disease_similarity_model1)
        defined = np.outer(mirna_defined, disease_defined)
        return np.maximum(A, defined * (by_mirna + by_disease.T) / 2)

    def _estimate_profiles(self, profiles: Matrix, similarity: Matrix) -> tuple[Matrix, Mask]:
        """Estimate each profile from its most similar others, and mark those that have any."""
        count = self.softening_neighbours
        weights = select_neighbors(similarity, count, include_self=False, decay=self.decay)
        totals = (similarity * select_neighbors(similarity, count, include_self=False)).sum(axis=1)
        return ratio((similarity * weights) @ profiles, totals[:, None]), totals > 0


def _fit_neighborhoods(profiles: Matrix, count: int) -> Matrix:
    """Return in row i the weights that best reconstruct profile i from its nearest others."""
    distances = compute_squared_distances(profiles)
    rounded = round_ties(distances)
    np.fill_diagonal(rounded, np.inf)
    nearest = np.argsort(rounded, axis=1, kind="stable")[:, : min(count, len(profiles) - 1)]
    weights = np.zeros(distances.shape)
    for row, neighbors in enumerate(nearest if nearest.size else ()):
        radii = distances[row, neighbors]
        gram = (radii[:, None] + radii - distances[np.ix_(neighbors, neighbors)]) / 2
        weights[row, neighbors] = _solve_on_simplex(gram + np.eye(len(neighbors)))
    return weights


def _solve_on_simplex(quadratic: Matrix) -> Matrix:
    """Find the w >= 0 with sum 1 that minimizes w' Q w."""
    root = cholesky(quadratic)
    weights, _ = nnls(root, solve_triangular(root, np.ones(len(root)), trans="T"))
    return weights / weights.sum()
