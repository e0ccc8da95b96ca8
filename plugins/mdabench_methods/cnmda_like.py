"""A reading of CNMDA: a random walk with restart on a network of miRNAs, diseases and lncRNAs.

He, Qu and Chen 2018, Sci Rep, doi:10.1038/s41598-018-34180-6. A reconstruction from the code of its
likely parent, LncPriCNet. It does not give the published AUC, hence the name. The lncRNA similarity
is chosen here. The lncRNA tables are the dataset's, not the authors'; the method runs without them.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, gaussian_kernel, require
from mdabench_methods.numerics.graphs import normalize_columns, propagate_labels
from mdabench_methods.numerics.similarities import normalize_rows


@dataclass(frozen=True)
class CNMDALike(Predictor):
    """A walk from each disease, its known miRNAs and its known lncRNAs.

    Attributes:
        restart: The probability of a return to the seeds.
        jump: The probability of a step to each other layer in which a node has a link.
        lncrnas: Whether to read the lncRNA links. They are undated, so the result is unverified.
    """

    name = "cnmda-like"
    citation = "He, Qu and Chen 2018, Sci Rep"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.06

    restart: float = 0.7
    jump: float = 1 / 3
    lncrnas: bool = True

    def __post_init__(self) -> None:
        require(0 < self.restart <= 1, self, "0 < restart <= 1")
        require(0 <= self.jump <= 0.5, self, "0 <= jump <= 0.5")

    def predict(self, data: TrainingData) -> Matrix:
        A = data.associations
        SM, SD = data.integrated_mirna_similarity, data.integrated_disease_similarity
        layers, seeds = [[SM, A], [A.T, SD]], [A, np.eye(len(SD))]
        if self.lncrnas and data.lncrnas:
            B, C = data.mirna_lncrna, data.lncrna_disease
            SL = (gaussian_kernel(B.T) + gaussian_kernel(C)) / 2
            layers = [[SM, A, B], [A.T, SD, C.T], [B.T, C, SL]]
            seeds.append(C)
        transitions = np.block([self._build_transitions(*layer) for layer in enumerate(layers)])
        start = normalize_columns(np.vstack(list(map(normalize_columns, seeds))))
        return propagate_labels(transitions.T, start, 1 - self.restart)[: len(A)]

    def _build_transitions(self, layer: int, blocks: list[Matrix]) -> list[Matrix]:
        """Convert one layer's links to each layer into transition probabilities."""
        shares = self.jump * np.array([block.any(axis=1, keepdims=True) for block in blocks])
        shares[layer] = 1 - (shares.sum(axis=0) - shares[layer])
        return list(map(np.multiply, shares, map(normalize_rows, blocks)))
