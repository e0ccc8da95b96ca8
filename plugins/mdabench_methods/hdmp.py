"""HDMP: prediction from the weighted k most similar neighbors."""

from dataclasses import dataclass

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.neighbors import average_within_groups, select_neighbors


@dataclass(frozen=True)
class HDMP(Predictor):
    """A vote of the most similar miRNAs, weighted by family and genomic cluster.

    Reconstructed from a third party's code. Departures:

    - The dataset's miRNA similarity replaces the one that the paper builds.
    - A miRNA is not its own neighbor, and neighbors that tie for the last rank share it.
    - On a dataset without families or clusters, every known miRNA has the same weight.

    Attributes:
        neighbours: The number of voting miRNAs.
        family_damping: A family that is entirely known for a disease adds 1 / this to a weight.
        cluster_damping: The same for a genomic cluster.
    """

    name = "hdmp"
    citation = "Xuan et al. 2013, PLoS ONE 8:e70204"
    category = "score function"
    fidelity = "reconstruction"
    files = ()
    cost = 0.04

    neighbours: int = 20
    family_damping: float = 4.0
    cluster_damping: float = 4.0

    def __post_init__(self) -> None:
        require(self.neighbours >= 1, self, "neighbours >= 1")
        require(self.family_damping > 0, self, "family_damping > 0")
        require(self.cluster_damping > 0, self, "cluster_damping > 0")

    def predict(self, data: TrainingData) -> Matrix:
        associations, similarity = data.associations, data.mirna_similarity
        by_family = 1 + average_within_groups(associations, data.families) / self.family_damping
        by_cluster = 1 + average_within_groups(associations, data.clusters) / self.cluster_damping
        neighbors = select_neighbors(similarity, self.neighbours, include_self=False)
        return (neighbors * similarity) @ (associations * by_family * by_cluster)
