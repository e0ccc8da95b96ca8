"""A stand-in for RKNNMDA: a weighted vote of reranked nearest neighbors.

Chen, Wu and Yan 2017, RNA Biol 14:952. Only its outline is known, hence the name. The authors
rerank with a ranking support vector machine whose features are not known; this sorts by that
machine's target, the overlap of the known pairs. The number of neighbors is chosen here. The result
says nothing about the published method.
"""

from dataclasses import dataclass

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.neighbors import compute_rank_bounds, round_ties, select_neighbors
from mdabench_methods.numerics.similarities import compute_jaccard


@dataclass(frozen=True)
class RKNNMDALike(Predictor):
    """Votes that halve with each rank by Jaccard index, and then by similarity.

    Attributes:
        neighbors: The number of votes. Every item that ties with the last neighbor is reranked.
    """

    name = "rknnmda-like"
    citation = "Chen, Wu and Yan 2017, RNA Biol 14:952"
    category = "machine learning"
    fidelity = "reconstruction"
    files = ()
    cost = 0.15

    neighbors: int = 20

    def __post_init__(self) -> None:
        require(self.neighbors >= 1, self, "neighbors >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = self._sum_votes(data.integrated_mirna_similarity, data.associations)
        by_disease = self._sum_votes(data.integrated_disease_similarity, data.associations.T)
        return by_mirna + by_disease.T

    def _sum_votes(self, similarity: Matrix, profiles: Matrix) -> Matrix:
        is_neighbor = select_neighbors(similarity, self.neighbors, include_self=False) > 0
        primary, _ = compute_rank_bounds(compute_jaccard(profiles))
        secondary, _ = compute_rank_bounds(round_ties(similarity))
        size = len(profiles)
        priorities = is_neighbor * (size**2 - size * primary - secondary).astype(float)
        weights = select_neighbors(priorities, self.neighbors, include_self=False, decay=0.5)
        return weights @ profiles / 2
