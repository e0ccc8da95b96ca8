"""TLHNMDA: inference on a three-layer network of diseases, miRNAs and lncRNAs.

Chen, Qu and Yin 2018, Front Genet 9:234. A reconstruction: the abstract gives the inputs, and the
iteration is that of TL_HGBI, not checked against the paper. The limit of 100 rounds is chosen here.
The miRNA-lncRNA links are the dataset's, not the authors'. Without them every score would be 0.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, gaussian_kernel, ratio, require

_TOLERANCE = 1e-6
_MAX_ROUNDS = 100


@dataclass(frozen=True)
class TLHNMDA(Predictor):
    """Joint inference of the disease-miRNA links Z and the miRNA-lncRNA links G.

    Attributes:
        alpha: The weight of the inferred links, against that of the known links.
    """

    name = "tlhnmda"
    citation = "Chen, Qu and Yin 2018, Front Genet 9:234"
    category = "network"
    fidelity = "reconstruction"
    requires = ("lncrnas",)
    files = ()
    cost = 0.1

    alpha: float = 0.4

    def __post_init__(self) -> None:
        require(0 <= self.alpha < 1, self, "0 <= alpha < 1")

    def predict(self, data: TrainingData) -> Matrix:
        SM, SD = data.integrated_mirna_similarity, data.integrated_disease_similarity
        initial = Z, G = data.associations.T, data.mirna_lncrna
        KL = gaussian_kernel(G.T)
        for _ in range(_MAX_ROUNDS):
            inferred = (
                multiply_normalized([G, KL.T, G.T @ SM.T], Z.T).T,
                multiply_normalized([Z.T, SD, Z, SM], G),
            )
            previous = Z, G
            Z, G = (
                self.alpha * X + (1 - self.alpha) * X0
                for X, X0 in zip(inferred, initial, strict=True)
            )
            changes = Z - previous[0], G - previous[1]
            if max(np.abs(change).sum(axis=0).max(initial=0) for change in changes) < _TOLERANCE:
                break
        return Z.T


def multiply_normalized(factors: list[Matrix], matrix: Matrix) -> Matrix:
    """Multiply `matrix` by the symmetric normalization of a product, without forming the product.

    Args:
        factors: The factors of a square matrix M.
        matrix: The right-hand side.

    Returns:
        R^-1/2 M C^-1/2 `matrix`, for the absolute row sums R and column sums C of M.
    """
    ones = np.ones(len(matrix))
    sums = np.linalg.multi_dot([*factors, ones]), np.linalg.multi_dot([ones, *factors])
    rows, columns = ratio(1.0, np.sqrt(np.abs(sums)))[:, :, None]
    return rows * np.linalg.multi_dot([*factors, columns * matrix])
