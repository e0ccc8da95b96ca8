"""GRMDA: graph regression."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require

_TIE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class GRMDA(Predictor):
    """A regression of the associations' latent factors on those of the two similarities.

    One step is reconstructed: the paper uses partial least squares, with an unknown number of
    components and centering. This is ordinary least squares without an intercept, a projection.

    The published ranks are just under half the sides of a 495 x 383 matrix, and would only
    reproduce the training pairs of a small dataset. A rank of None is therefore the published one
    or half the side, whichever is less. Singular values that tie with the last are included.

    Attributes:
        association_rank: The rank of the associations' factors; published as 180.
        mirna_rank: That of the miRNA similarity's; published as 220.
        disease_rank: That of the disease similarity's; published as 170.
    """

    name = "grmda"
    citation = "Chen, Yang, Guan and Li 2018, Front Physiol 9:92"
    category = "machine learning"
    fidelity = "reconstruction"
    files = ()
    cost = 0.1

    association_rank: int | None = None
    mirna_rank: int | None = None
    disease_rank: int | None = None

    def __post_init__(self) -> None:
        for name in ("association_rank", "mirna_rank", "disease_rank"):
            rank = getattr(self, name)
            require(rank is None or rank >= 1, self, f"{name} >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        factors = _compute_subspace(data.associations.T, self.association_rank, 180)
        mirnas = _compute_subspace(data.integrated_mirna_similarity, self.mirna_rank, 220)
        diseases = _compute_subspace(data.integrated_disease_similarity, self.disease_rank, 170)
        core = (mirnas.T @ data.associations @ factors) @ (factors.T @ diseases)
        return mirnas @ core @ diseases.T


def _compute_subspace(matrix: Matrix, rank: int | None, published_rank: int) -> Matrix:
    """Compute the leading left singular vectors, except those whose singular value is 0."""
    rank = rank or min(published_rank, (min(matrix.shape) + 1) // 2)
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    last, tolerance = squares[-rank:][0], _TIE_TOLERANCE * squares[-1]
    return vectors[:, squares > max(last - tolerance, tolerance)]
