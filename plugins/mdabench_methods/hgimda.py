"""HGIMDA: heterogeneous graph inference."""

from dataclasses import dataclass
from typing import Literal

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import average_with_kernel, sum_walks


@dataclass(frozen=True)
class HGIMDA(Predictor):
    """The fixed point of F <- alpha SM F SD + (1 - alpha) A, for normalized similarities.

    A reconstruction: the iteration and alpha come from the MDHGI paper, which extends this method.
    How similarities and Gaussian kernels are merged is not established, so both readings are
    offered. The limit is computed instead of stopping at a change of 1e-6.

    Attributes:
        alpha: The fraction of a score that comes from the neighbors.
        merge: A known similarity replaces the kernel or, as in MDHGI, is averaged with it.
    """

    name = "hgimda"
    citation = "Chen, Yan, Zhang, You, Huang and Yan 2016, Oncotarget 7:65257"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.04

    alpha: float = 0.4
    merge: Literal["replace", "average"] = "replace"

    def __post_init__(self) -> None:
        require(0 <= self.alpha < 1, self, "0 <= alpha < 1")
        require(self.merge in ("replace", "average"), self, "merge = replace or average")

    def predict(self, data: TrainingData) -> Matrix:
        return sum_walks(
            *self._build_graphs(data), (1 - self.alpha) * data.associations, self.alpha
        )

    def _build_graphs(self, data: TrainingData) -> tuple[Matrix, Matrix]:
        if self.merge == "replace":
            return data.integrated_mirna_similarity, data.integrated_disease_similarity
        mirnas = data.mirna_similarity, data.mirna_similarity_mask, data.mirna_kernel
        diseases = data.disease_similarity, data.disease_similarity_mask, data.disease_kernel
        return average_with_kernel(*mirnas), average_with_kernel(*diseases)
