"""MINIMDA: mixed-order neighborhoods in the similarity graphs and the association graph."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import InputUnavailable, Matrix, TrainingData
from mdabench_neural.networks.layers import (
    LabeledPairs,
    Linear,
    build_bipartite_graph,
    create_glorot_weights,
    normalize_graph,
)
from mdabench_neural.networks.sparse import SparseMatrix
from mdabench_neural.networks.training import Adam, to_tensor
lazy from mdabench_neural.predictors import MINIMDA

LAYER_COUNT = 2
MAX_POWER = 4
#: Similarities that agree to this many decimals are tied.
TIE_DECIMALS = 10


def build_neighbor_graph(
    similarity: Matrix, neighbor_count: int, rng: np.random.Generator
) -> Matrix:
    """Link each node to itself and, in both directions, to its most similar nodes.

    Args:
        similarity: The similarity. A pair whose similarity is not positive is never linked.
        neighbor_count: The number of neighbors that each node selects.
        rng: The generator that breaks ties, independently in each row.

    Returns:
        The binary adjacency matrix.
    """
    identity = np.eye(len(similarity), dtype=bool)
    distances = np.where(identity, np.inf, -similarity.round(TIE_DECIMALS))
    neighbors = np.lexsort((rng.random(distances.shape), distances))[:, :neighbor_count]
    selected = np.zeros_like(identity)
    np.put_along_axis(selected, neighbors, True, axis=1)
    return ((selected | selected.T) & (similarity > 0) | identity).astype(float)


class MixedOrderEncoder(nn.Module):
    """Convolutions that sum the powers of a graph. Only their batch normalization is trained."""

    def __init__(self, graph: Matrix, input_count: int, dimension: int) -> None:
        super().__init__()
        self.graph = SparseMatrix(normalize_graph(graph))
        self.first_weight, self.second_weight = (
            nn.Buffer(create_glorot_weights(size, dimension).detach())
            for size in (input_count, dimension)
        )
        self.first_norm, self.second_norm = (nn.BatchNorm1d(dimension) for _ in range(LAYER_COUNT))

    def sum_powers(self, features: Tensor) -> Tensor:
        """Multiply features by the sum of the graph's powers from 0 to `MAX_POWER`.

        Args:
            features: A vector for each node.

        Returns:
            A tensor of the same shape.
        """
        total = features
        for _ in range(MAX_POWER):
            total = features + self.graph.multiply(total)
        return total

    def forward(self, mixed_features: Tensor) -> Tensor:
        """Return the embeddings, given `sum_powers(features @ first_weight)`."""
        hidden = functional.relu(self.first_norm(mixed_features))
        return functional.relu(self.second_norm(self.sum_powers(hidden @ self.second_weight)))


class SimilarityBranch(MixedOrderEncoder):
    """The encoder of one similarity, and its projection to features of the association graph."""

    def __init__(self, similarity: Matrix, config: MINIMDA, rng: np.random.Generator) -> None:
        graph = build_neighbor_graph(similarity, config.neighbors, rng)
        super().__init__(graph, len(similarity), config.dimension)
        self.similarity = nn.Buffer(to_tensor(similarity))
        self.mixed_features = nn.Buffer(self.sum_powers(self.similarity @ self.first_weight))
        self.projection = Linear(len(similarity), config.dimension, bias=False)


class MixedOrderNetwork(nn.Module):
    """The network. Its decoder is linear, so a logit is a miRNA term plus a disease term."""

    def __init__(self, config: MINIMDA, data: TrainingData) -> None:
        super().__init__()
        dimension = config.dimension
        self.mirnas = SimilarityBranch(data.integrated_mirna_similarity, config, data.rng)
        self.diseases = SimilarityBranch(data.integrated_disease_similarity, config, data.rng)
        self.associations = MixedOrderEncoder(
            build_bipartite_graph(data.associations), dimension, dimension
        )
        self.hidden = nn.Linear(4 * dimension, dimension)
        self.output = nn.Linear(dimension, 1)

    def forward(self) -> tuple[Tensor, Tensor]:
        """Return two columns for each side, whose dot products are the logits."""
        branches, encoder = (self.mirnas, self.diseases), self.associations
        features = torch.cat([branch.projection(branch.similarity) for branch in branches])
        embeddings = encoder(encoder.sum_powers(features @ encoder.first_weight))
        mirna_terms, disease_terms = (
            torch.cat([branch(branch.mixed_features), side], dim=1) @ weights.T
            for branch, side, weights in zip(
                branches,
                embeddings.split([len(branch.similarity) for branch in branches]),
                (self.output.weight @ self.hidden.weight).chunk(2, dim=1),
                strict=True,
            )
        )
        return (
            functional.pad(mirna_terms + self.output(self.hidden.bias), (0, 1), value=1.0),
            functional.pad(disease_terms, (1, 0), value=1.0),
        )


def fit_minimda(config: MINIMDA, data: TrainingData, device: torch.device) -> Tensor:
    """Train MINIMDA.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The logits, miRNAs x diseases.

    Raises:
        InputUnavailable: If there is only one miRNA or only one disease.
    """
    if min(data.associations.shape) < 2:
        raise InputUnavailable(
            "needs at least 2 miRNAs and 2 diseases for batch normalization; got "
            f"{len(data.mirnas)} and {len(data.diseases)}"
        )
    negatives = data.sample_negatives(1, config.sampling)
    pairs = LabeledPairs(data.associations > 0, negatives).to(device)
    network = MixedOrderNetwork(config, data).to(device)
    optimizer = Adam(
        network.parameters(), config.learning_rate, config.weight_decay, decoupled=True
    )
    for _ in range(config.epochs):
        optimizer.apply_step(pairs.compute_loss(*network()))
    mirnas, diseases = network.eval()()
    return mirnas @ diseases.T
