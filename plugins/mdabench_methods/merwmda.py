"""MERWMDA: maximal-entropy random walk."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import eigh

from mdabench import Matrix, Predictor, TrainingData, ratio
from mdabench_methods.numerics.graphs import build_joint_network, find_components


@dataclass(frozen=True)
class MERWMDA(Predictor):
    """The stationary distribution of a maximal-entropy random walk on the joint network.

    Follows the authors' code, which uses where a similarity is available and never its value, and
    weights a node by the square root of the leading eigenvector, unlike the textbook walk.

    Departures: the walk has no restart, so its limit is computed directly instead of by iterating
    to 1e-6. Each connected component has its own walk, and a pair that no path joins scores 0.
    """

    name = "merwmda"
    citation = "Niu, Liu, Wang and Yan 2018, Math Biosci 306:1"
    category = "network"
    fidelity = "from-code"
    files = ()
    cost = 0.1

    def predict(self, data: TrainingData) -> Matrix:
        network = build_joint_network(
            data.mirna_similarity_mask, data.associations, data.disease_similarity_mask
        )
        mass, components = np.empty((2, len(network)))
        for component, nodes in enumerate(find_components(network)):
            components[nodes] = component
            mass[nodes] = _compute_stationary_distribution(network[np.ix_(nodes, nodes)])
        mirna_count = len(data.mirnas)
        connected = components[:mirna_count, None] == components[mirna_count:]
        return connected * (mass[:mirna_count, None] + mass[mirna_count:]) / 2


def _compute_stationary_distribution(network: Matrix) -> Matrix:
    _, leading = eigh(network, subset_by_index=[len(network) - 1] * 2)
    weights = np.sqrt(np.abs(leading[:, 0]))
    mass = weights * (network @ weights)
    return ratio(mass, mass.sum())
