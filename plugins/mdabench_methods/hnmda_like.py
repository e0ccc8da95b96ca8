"""A stand-in for HNMDA: diffusion features, then inductive matrix completion.

Peng et al. 2018, Mol Genet Genomics 293:983. Only its outline is known, hence the name. The steps
and defaults are those of DTINet (Luo et al. 2017), which fits that outline. The result says nothing
about the published method. Negative similarities count as 0.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import normalize_columns, propagate_labels
from mdabench_methods.numerics.linear_algebra import compute_spectrum
from mdabench_methods.numerics.svd import compute_truncated_svd


@dataclass(frozen=True)
class HNMDALike(Predictor):
    """A low-rank bilinear map from the miRNAs' features to the diseases' features.

    Attributes:
        restart: The restart probability of the walks that give the features.
        features: The number of features of each side.
        rank: The rank of the map.
        ridge: The weight of the squared norms of its two factors.
        rounds: The number of rounds of alternating least squares.
    """

    name = "hnmda-like"
    citation = "Peng et al. 2018, Mol Genet Genomics 293:983"
    category = "network"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 0.1

    restart: float = 0.5
    features: int = 100
    rank: int = 50
    ridge: float = 1.0
    rounds: int = 10

    def __post_init__(self) -> None:
        require(0 < self.restart <= 1, self, "0 < restart <= 1")
        require(self.ridge > 0, self, "ridge > 0")
        for count in ("features", "rank", "rounds"):
            require(getattr(self, count) >= 1, self, f"{count} >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        X = self._compute_features(data.integrated_mirna_similarity)
        Y = self._compute_features(data.integrated_disease_similarity)
        A = data.associations
        H: Matrix = data.rng.standard_normal((Y.shape[1], self.rank))
        for _ in range(self.rounds):
            W = self._solve_factor(X, A, Y @ H)
            H = self._solve_factor(Y, A.T, X @ W)
        return (X @ W) @ (Y @ H).T

    def _compute_features(self, similarity: Matrix) -> Matrix:
        transitions, size = normalize_columns(similarity.clip(min=0)), len(similarity)
        visits = propagate_labels(transitions, np.eye(size), 1 - self.restart)
        vectors, values = compute_truncated_svd(np.log1p(size * visits), self.features)
        return vectors * np.sqrt(values)

    def _solve_factor(self, X: Matrix, A: Matrix, other: Matrix) -> Matrix:
        """Minimize |A - X W other'|^2 + ridge |W|^2 over W. The columns of X are orthogonal."""
        values, vectors = compute_spectrum(other.T @ other)
        curvatures = np.outer(np.vecdot(X.T, X.T), values) + self.ridge
        return (X.T @ (A @ other) @ vectors / curvatures) @ vectors.T
