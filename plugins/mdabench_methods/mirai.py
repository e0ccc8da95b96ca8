"""MiRAI: latent semantic analysis of the miRNAs' diseases, genomic neighbors and families.

Pasquier and Gardes 2016, Sci Rep 6:27036. It follows the paper, not the authors' later code, and is
a reconstruction because of its inputs. The dataset's disease similarity replaces Lin's measure, and
membership of one cluster replaces the genomic distance. The blocks of targets and of words are
omitted: no dataset has targets, and abstracts name diseases, so words would leak test pairs.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.graphs import remove_self_loops
from mdabench_methods.numerics.similarities import compute_best_matches
from mdabench_methods.numerics.svd import compute_truncated_svd

#: A shorter vector is the rounding error of a zero vector.
_MIN_NORM = 1e-8


@dataclass(frozen=True)
class MiRAI(Predictor):
    """The cosine of a miRNA's and a disease's vectors in a truncated decomposition.

    Attributes:
        rank: The number of singular values.
    """

    name = "mirai"
    citation = "Pasquier and Gardes 2016, Sci Rep 6:27036"
    category = "machine learning"
    fidelity = "reconstruction"
    requires = ("families",)
    files = ()
    cost = 0.06

    rank: int = 400

    def __post_init__(self) -> None:
        require(self.rank >= 1, self, "rank >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        diseases = compute_best_matches(data.associations, data.disease_similarity)
        clusters, families = _encode_groups(data.clusters), _encode_groups(data.families)
        table = np.hstack([diseases, remove_self_loops(clusters @ clusters.T), families])
        U, values = compute_truncated_svd(table, self.rank)
        return _scale_to_unit(U * values) @ _scale_to_unit(diseases.T @ U / values).T


def _encode_groups(groups: tuple[str | None, ...]) -> Matrix:
    """Return the 0/1 matrix of items x groups."""
    names = sorted(set(filter(None, groups)))
    return np.array([[group == name for name in names] for group in groups], dtype=float)


def _scale_to_unit(rows: Matrix) -> Matrix:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return ratio(rows, norms * (norms > _MIN_NORM))
