"""MDHGI: matrix decomposition and heterogeneous graph inference."""

from dataclasses import dataclass

from mdabench import Matrix, Predictor, TrainingData, gaussian_kernel, require
from mdabench_methods.numerics.graphs import average_with_kernel, sum_walks
from mdabench_methods.numerics.low_rank import compute_low_rank_part


@dataclass(frozen=True)
class MDHGI(Predictor):
    """Denoising by low-rank representation, followed by propagation on both similarity graphs.

    Reproduces the authors' scores to 1e-4. Their solver's schedule stalls short of the optimum,
    and a solver that converges gives other scores and top-50 lists, so the schedule is followed,
    in fewer dimensions. As in their program, the kernels are built from the denoised matrix. That
    `edge_weight` is the weight of the paper's Table 1 is inferred: it reproduces that trend.

    Attributes:
        alpha: The fraction of a score that comes from the neighbors.
        edge_weight: The weight of similarity edges, against 1 for an association.
        noise_weight: The penalty on noise. The higher it is, the less is removed.
    """

    name = "mdhgi"
    citation = "Chen, Yin, Qu and Huang 2018, PLoS Comput Biol 14:e1006418"
    category = "network"
    fidelity = "verified"
    files = ()
    cost = 0.5

    alpha: float = 0.4
    edge_weight: float = 1.0
    noise_weight: float = 0.1

    def __post_init__(self) -> None:
        require(0 <= self.alpha < 1, self, "0 <= alpha < 1")
        require(0 <= self.edge_weight <= 1, self, "0 <= edge_weight <= 1")
        require(1e-6 <= self.noise_weight <= 1e6, self, "1e-6 <= noise_weight <= 1e6")

    def predict(self, data: TrainingData) -> Matrix:
        denoised = compute_low_rank_part(data.associations, self.noise_weight)
        mirnas = average_with_kernel(
            data.mirna_similarity, data.mirna_similarity_mask, gaussian_kernel(denoised)
        )
        diseases = average_with_kernel(
            data.disease_similarity, data.disease_similarity_mask, gaussian_kernel(denoised.T)
        )
        decay = self.alpha * self.edge_weight**2
        return sum_walks(mirnas, diseases, (1 - self.alpha) * denoised, decay)
