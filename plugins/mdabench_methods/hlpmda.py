"""HLPMDA: label propagation on similarities that shared partners strengthen.

Chen, Zhang and You 2018, J Transl Med. A reconstruction from the abstract and from its
parent algorithm, Heter-LP. The unit diagonal, the closed form and `alpha` are not checked against
the paper. The lncRNA tables are the dataset's, not the authors'; the method runs without them.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.graphs import normalize_symmetric, propagate_labels


@dataclass(frozen=True)
class HLPMDA(Predictor):
    """Heterogeneous label propagation.

    Attributes:
        alpha: The weight of the neighbors' labels. From 0.5, the propagation can diverge.
        diffusion: The exponent of the source's degree in a projection; the target's is 1 minus it.
        lncrnas: Whether to read the lncRNA links. They are undated, so the result is unverified.
    """

    name = "hlpmda"
    citation = "Chen, Zhang and You 2018, J Transl Med"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.04

    alpha: float = 0.1
    diffusion: float = 0.5
    lncrnas: bool = True

    def __post_init__(self) -> None:
        require(0 <= self.alpha < 0.5, self, "0 <= alpha < 0.5")
        require(0 <= self.diffusion <= 1, self, "0 <= diffusion <= 1")

    def predict(self, data: TrainingData) -> Matrix:
        mirna_links, disease_links = [data.associations], [data.associations.T]
        if self.lncrnas and data.lncrnas:
            mirna_links.append(data.mirna_lncrna)
            disease_links.append(data.lncrna_disease.T)
        by_mirna = self._propagate_side(data.integrated_mirna_similarity, mirna_links)
        by_disease = self._propagate_side(data.integrated_disease_similarity, disease_links)
        return (1 - self.alpha) ** 2 * (by_mirna + by_disease.T) / 2

    def _propagate_side(self, similarity: Matrix, links: list[Matrix]) -> Matrix:
        """Propagate the first of `links` on `similarity`, strengthened by all of them."""
        graph = normalize_symmetric(similarity * (1 + sum(map(self._project_links, links))))
        np.fill_diagonal(graph, 1)
        return propagate_labels(graph, links[0], self.alpha)

    def _project_links(self, links: Matrix) -> Matrix:
        degrees = links.sum(axis=1)
        scales = np.outer(degrees ** (1 - self.diffusion), degrees**self.diffusion)
        return ratio(ratio(links, links.sum(axis=0)) @ links.T, scales)
