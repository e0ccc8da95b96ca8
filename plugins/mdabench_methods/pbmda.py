"""PBMDA: path-based association prediction."""

from dataclasses import dataclass

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import apply_threshold, build_joint_network


@dataclass(frozen=True)
class PBMDA(Predictor):
    """A sum over the short paths from a miRNA to a disease, in which long paths decay fastest.

    A reconstruction, checked against neither the paper's full text nor its code. The paper uses a
    depth-first search; matrix products give the same sum up to its limit of three edges.

    Attributes:
        threshold: The minimum similarity of an edge.
        length: The maximum number of edges on a path.
        decay: A path's weight is raised to the power of this times its length.
    """

    name = "pbmda"
    citation = "You et al. 2017, PLoS Comput Biol 13:e1005455"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.08

    threshold: float = 0.5
    length: int = 3
    decay: float = 2.26

    def __post_init__(self) -> None:
        require(0 <= self.threshold <= 1, self, "0 <= threshold <= 1")
        require(self.length in (2, 3), self, "length = 2 or 3")
        require(self.decay > 0, self, "decay > 0")

    def predict(self, data: TrainingData) -> Matrix:
        network = build_joint_network(
            apply_threshold(data.integrated_mirna_similarity, self.threshold),
            data.associations,
            apply_threshold(data.integrated_disease_similarity, self.threshold),
        )
        mirna_count = len(data.mirnas)
        weights = network ** (2 * self.decay)
        scores = data.associations + weights[:mirna_count] @ weights[:, mirna_count:]
        if self.length == 3:
            scores += _sum_three_edge_paths(network ** (3 * self.decay), mirna_count)
        return scores


def _sum_three_edge_paths(network: Matrix, mirna_count: int) -> Matrix:
    """Sum all walks, less those made of a pair's own edge and a round trip from either end."""
    walks = network[:mirna_count] @ (network @ network[:, mirna_count:])
    own_edge = network[:mirna_count, mirna_count:]
    round_trips = (network * network.T).sum(axis=1)
    at_either_end = round_trips[:mirna_count, None] + round_trips[mirna_count:] - own_edge**2
    return walks - own_edge * at_either_end
