"""RLSMDA: regularized least squares."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require


@dataclass(frozen=True)
class RLSMDA(Predictor):
    """A weighted mean of two kernel ridge regressions: among miRNAs, and among diseases.

    A reconstruction, not checked against the paper; a third party's code confirms the weight. The
    kernels are the functional similarity and semantic model 1, without Gaussian kernels.

    Attributes:
        ridge: The regularization of both regressions.
        mirna_weight: The weight of the regression among miRNAs.
    """

    name = "rlsmda"
    citation = "Chen and Yan 2014, Sci Rep 4:5501"
    category = "machine learning"
    fidelity = "reconstruction"
    files = ()
    cost = 0.1

    ridge: float = 1.0
    mirna_weight: float = 0.9

    def __post_init__(self) -> None:
        require(self.ridge > 0, self, "ridge > 0")
        require(0 <= self.mirna_weight <= 1, self, "0 <= mirna_weight <= 1")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = self._fit_ridge(data.mirna_similarity, data.associations)
        by_disease = self._fit_ridge(data.disease_similarity_model1, data.associations.T)
        return self.mirna_weight * by_mirna + (1 - self.mirna_weight) * by_disease.T

    def _fit_ridge(self, kernel: Matrix, labels: Matrix) -> Matrix:
        """Return K (K + ridge I)^+ Y. A similarity can be indefinite, and the sum then singular."""
        system = kernel + self.ridge * np.eye(len(kernel))
        return kernel @ np.linalg.lstsq(system, labels)[0]
