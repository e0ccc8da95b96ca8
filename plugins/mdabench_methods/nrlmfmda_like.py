"""A reading of NRLMFMDA: neighborhood-regularized logistic matrix factorization.

He, Qu and Zhao 2018, Front Genet 9:303. A reconstruction from the abstract and from the code of its
parent, NRLMF. Its AUPRC is far above the published one, hence the name. The authors' parameters are
not known; the penalties are the strongest of the parent's search grid.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Mask, Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.autoencoder import apply_sigmoid
from mdabench_methods.numerics.linear_algebra import select_dtype
from mdabench_methods.numerics.neighbors import select_neighbors
from mdabench_methods.numerics.similarities import compute_laplacian, normalize_rows


@dataclass(frozen=True)
class NRLMFMDALike(Predictor):
    """Logistic matrix factorization, trained by AdaGrad.

    Attributes:
        rank: The length of the latent vectors.
        positive_weight: The weight of a known pair in the likelihood.
        ridge: The weight of the vectors' squared lengths.
        mirna_smoothing: The weight of the squared distances between neighboring miRNAs.
        disease_smoothing: That of neighboring diseases.
        neighbors: The number of nearest neighbors.
        learning_rate: AdaGrad's step size.
        rounds: The number of updates of each side.
    """

    name = "nrlmfmda-like"
    citation = "He, Qu and Zhao 2018, Front Genet 9:303"
    category = "machine learning"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 0.2

    rank: int = 50
    positive_weight: float = 5.0
    ridge: float = 2.0
    mirna_smoothing: float = 4.0
    disease_smoothing: float = 1.0
    neighbors: int = 5
    learning_rate: float = 0.5
    rounds: int = 100

    def __post_init__(self) -> None:
        for count in ("rank", "neighbors", "rounds"):
            require(getattr(self, count) >= 1, self, f"{count} >= 1")
        for weight in ("ridge", "mirna_smoothing", "disease_smoothing"):
            require(getattr(self, weight) >= 0, self, f"{weight} >= 0")
        for factor in ("positive_weight", "learning_rate"):
            require(getattr(self, factor) > 0, self, f"{factor} > 0")

    def predict(self, data: TrainingData) -> Matrix:
        SM, SD = data.integrated_mirna_similarity, data.integrated_disease_similarity
        dtype = select_dtype(data.associations)
        sides = [np.ascontiguousarray(A, dtype) for A in (data.associations, data.associations.T)]
        penalties = [
            self._build_penalty(SM, self.mirna_smoothing).astype(dtype),
            self._build_penalty(SD, self.disease_smoothing).astype(dtype),
        ]
        targets = [self.positive_weight * A for A in sides]
        weights = [1 + (self.positive_weight - 1) * A for A in sides]
        vectors = [
            data.rng.normal(0, self.rank**-0.5, (len(A), self.rank)).astype(dtype) for A in sides
        ]
        squares = [np.zeros_like(array) for array in vectors]
        for side in (0, 1) * self.rounds:
            own, other = vectors[side], vectors[1 - side]
            errors = targets[side] - weights[side] * apply_sigmoid(own @ other.T)
            gradient = errors @ other - penalties[side] @ own
            squares[side] += gradient**2
            own += self.learning_rate * ratio(gradient, np.sqrt(squares[side]))
        U = self._fill_new_items(vectors[0], SM, data.associations.any(axis=1))
        V = self._fill_new_items(vectors[1], SD, data.associations.any(axis=0))
        return apply_sigmoid(U @ V.T)

    def _build_penalty(self, similarity: Matrix, smoothing: float) -> Matrix:
        graph = similarity.clip(min=0) * select_neighbors(
            similarity, self.neighbors, include_self=False
        )
        return self.ridge * np.eye(len(graph)) + smoothing * compute_laplacian(
            (graph + graph.T) / 2
        )

    def _fill_new_items(self, vectors: Matrix, similarity: Matrix, has_pairs: Mask) -> Matrix:
        """Give each item without a pair the weighted mean vector of its nearest items with one."""
        similarity = similarity.clip(min=0) * has_pairs
        weights = similarity * select_neighbors(similarity, self.neighbors, include_self=False)
        return np.where(has_pairs[:, None], vectors, normalize_rows(weights) @ vectors)
