"""HAMDA: a hybrid approach to association prediction."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio, require


@dataclass(frozen=True)
class HAMDA(Predictor):
    """A hybrid of heat conduction and mass diffusion, weighted by miRNA similarity.

    Follows code that appears to be the authors'. Its cross-validation uses the degrees of the full
    data; here they come from the training pairs. A term with a degree of 0 is 0.

    Attributes:
        similarity_weight: The weight of the miRNA similarity, against that of the disease sets.
        diffusion: 1 is mass diffusion, which favors hubs; 0 is heat conduction.
    """

    name = "hamda"
    citation = "Chen, Niu, Wang and Yan 2017, J Biomed Inform 76:50"
    category = "network"
    fidelity = "from-code"
    files = ()
    cost = 0.03

    similarity_weight: float = 0.7
    diffusion: float = 0.8

    def __post_init__(self) -> None:
        require(0 <= self.similarity_weight <= 1, self, "0 <= similarity_weight <= 1")
        require(0 <= self.diffusion <= 1, self, "0 <= diffusion <= 1")

    def predict(self, data: TrainingData) -> Matrix:
        similarity = self.similarity_weight * data.integrated_mirna_similarity
        similarity += (1 - self.similarity_weight) * _compare_disease_sets(data)
        transfer = _compute_transfer(data.associations, self.diffusion)
        return (similarity * transfer) @ data.associations


def _compare_disease_sets(data: TrainingData) -> Matrix:
    """Compute the mean similarity between the diseases of one miRNA and those of another."""
    available = data.disease_similarity_mask > 0
    similarity = np.where(available, data.disease_similarity_model1, data.disease_kernel)
    weights = ratio(data.associations, data.associations.sum(axis=1, keepdims=True))
    return weights @ similarity @ weights.T


def _compute_transfer(associations: Matrix, diffusion: float) -> Matrix:
    degrees = associations.sum(axis=1)
    through_diseases = ratio(associations, associations.sum(axis=0)) @ associations.T
    return ratio(through_diseases, np.outer(degrees ** (1 - diffusion), degrees**diffusion))
