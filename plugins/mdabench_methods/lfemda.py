"""LFEMDA: latent feature extraction."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.linear_algebra import compute_spectrum


@dataclass(frozen=True)
class LFEMDA(Predictor):
    """A factorization M'D of the associations, coupled to factors of the two similarities.

    Follows the authors' code, which also fits the zeros. That code updates shuffled batches;
    whole-matrix sweeps give the same result, except that an item with no association is fitted
    instead of staying at its random start.

    The authors ship their sequence similarity only as a matrix. That it is twice the longest
    common subsequence over the sum of the lengths is inferred. Diseases use semantic model 1.

    Attributes:
        rank: The number of latent features.
        ridge: The paper's lambda 0.
        similarity_weight: The weight of fitting each similarity: lambda 1 and lambda 2.
        coupling: How closely the auxiliary factors follow M and D: mu 1 and mu 2.
        sweeps: The number of updates of each factor.
        mirna_input: The miRNA similarity. "functional" is a variant, not the published method.
    """

    name = "lfemda"
    citation = "Che, Guo, Wang, Liu and Chen 2019, Genes 10:80"
    category = "machine learning"
    fidelity = "from-code"
    requires = ("sequences",)
    stochastic = True
    files = ()
    cost = 0.7

    rank: int = 50
    ridge: float = 6.0
    similarity_weight: float = 0.1
    coupling: float = 3.0
    sweeps: int = 301
    mirna_input: Literal["sequence", "functional"] = "sequence"

    def __post_init__(self) -> None:
        require(1 <= self.rank <= 10_000, self, "1 <= rank <= 10000")
        require(self.ridge >= 0, self, "ridge >= 0")
        require(self.similarity_weight >= 0, self, "similarity_weight >= 0")
        require(self.coupling > 0, self, "coupling > 0")
        require(self.sweeps >= 1, self, "sweeps >= 1")
        functional = self.mirna_input == "functional"
        require(
            functional or self.mirna_input == "sequence",
            self,
            "mirna_input = sequence or functional",
        )
        if functional:
            object.__setattr__(self, "requires", ())

    def predict(self, data: TrainingData) -> Matrix:
        # In the basis of a similarity's eigenvectors, a product with it only scales columns.
        by_sequence = self.mirna_input == "sequence"
        similarity = data.sequence_similarity if by_sequence else data.mirna_similarity
        mirnas, diseases = map(compute_spectrum, (similarity, data.disease_similarity_model1))
        A = mirnas.vectors.T @ data.associations @ diseases.vectors
        mirna_scale = self.similarity_weight * mirnas.values + self.coupling
        disease_scale = self.similarity_weight * diseases.values + self.coupling
        bases = [mirnas.vectors, diseases.vectors] * 2
        M, D, X, Y = (data.rng.random((self.rank, len(basis))) @ basis for basis in bases)
        X, Y = M + X, D + Y
        for _ in range(self.sweeps):
            M = self._fit_factor(D, A.T, X, mirna_scale)
            D = self._fit_factor(M, A, Y, disease_scale)
            X, Y = self._fit_auxiliary(M, mirna_scale), self._fit_auxiliary(D, disease_scale)
        return (M @ mirnas.vectors.T).T @ (D @ diseases.vectors.T)

    def _fit_factor(self, other: Matrix, A: Matrix, auxiliary: Matrix, scale: Matrix) -> Matrix:
        gram = other @ other.T + self.similarity_weight * (auxiliary @ auxiliary.T)
        return _invert_ridge(gram, self.ridge + self.coupling) @ (other @ A + auxiliary * scale)

    def _fit_auxiliary(self, factor: Matrix, scale: Matrix) -> Matrix:
        gram = self.similarity_weight * (factor @ factor.T)
        return _invert_ridge(gram, self.coupling) @ (factor * scale)


def _invert_ridge(gram: Matrix, ridge: float) -> Matrix:
    return np.linalg.inv(gram + ridge * np.eye(len(gram)))
