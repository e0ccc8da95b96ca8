"""SACMDA: short acyclic connections."""

from dataclasses import dataclass

from mdabench import Matrix, Predictor, TrainingData, ratio
from mdabench_methods.numerics.graphs import build_joint_network, remove_self_loops


@dataclass(frozen=True)
class SACMDA(Predictor):
    """A sum of short walks on the joint network, each discounted by the hubs that it crosses.

    Reproduces the scores that its authors published. Departure: a similarity that is 0 between all
    items is not divided by its sum.
    """

    name = "sacmda"
    citation = "Shao, Liu and Yan 2018, Neuroinformatics 16:373"
    category = "network"
    fidelity = "verified"
    files = ()
    cost = 0.05

    def predict(self, data: TrainingData) -> Matrix:
        network = build_joint_network(
            _scale_to_unit_mean(data.mirna_similarity, data.mirna_similarity_mask),
            data.associations,
            _scale_to_unit_mean(data.disease_similarity, data.disease_similarity_mask),
        )
        return _sum_discounted_walks(network, len(data.mirnas))


def _scale_to_unit_mean(similarity: Matrix, mask: Matrix) -> Matrix:
    return similarity * ratio(remove_self_loops(mask).sum(), remove_self_loops(similarity).sum())


def _sum_discounted_walks(network: Matrix, mirna_count: int) -> Matrix:
    """Sum walks of two and three edges; each inner node divides by its sum of squared weights."""
    step = network * ratio(1.0, (network**2).sum(axis=1))
    last_step = network[:, mirna_count:]
    return step[:mirna_count] @ (last_step + step @ last_step)
