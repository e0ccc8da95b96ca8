"""GAEMDA: a graph auto-encoder with a bilinear decoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import Mask, TrainingData, ratio
from mdabench_neural.networks.layers import (
    NEGATIVE_SLOPE,
    LabeledPairs,
    Linear,
    apply_dropout,
    apply_linear,
    fill_similarities,
)
from mdabench_neural.networks.sparse import SparseMatrix
from mdabench_neural.networks.training import Adam, to_tensor
lazy from mdabench_neural.predictors import GAEMDA

LAYER_COUNT = 2


def _create_linear(input_count: int, output_count: int, *, bias: bool) -> Linear:
    """Create a layer with the authors' initialization."""
    layer = Linear(input_count, output_count, bias)
    bound = math.sqrt(2 * math.sqrt(2) / (input_count + output_count))
    nn.init.uniform_(layer.weight, -bound, bound)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class GraphAutoEncoder(nn.Module):
    """The network. Each list has the miRNAs' item and then the diseases' item."""

    def __init__(self, data: TrainingData, edges: Mask, dimension: int) -> None:
        super().__init__()
        self.mirna_features, self.disease_features = (
            nn.Buffer(to_tensor(similarity)) for similarity in fill_similarities(data)
        )
        self.mirna_edges, self.disease_edges = (
            SparseMatrix(ratio(side, side.sum(axis=1, keepdims=True)))
            for side in (edges.astype(float), edges.T.astype(float))
        )
        self.projections = nn.ModuleList(
            _create_linear(node_count, dimension, bias=False) for node_count in edges.shape
        )
        self.layers = nn.ModuleList(
            nn.ModuleList(_create_linear(2 * dimension, dimension, bias=True) for _ in edges.shape)
            for _ in range(LAYER_COUNT)
        )
        self.decoder = _create_linear(dimension, dimension, bias=False)

    def forward(self, dropout: float = 0.0) -> tuple[Tensor, Tensor, Tensor]:
        """Return the miRNA embeddings, and the disease embeddings under each decoder direction."""
        features = self.mirna_features, self.disease_features
        hidden = [
            apply_dropout(projection(side), dropout)
            for projection, side in zip(self.projections, features, strict=True)
        ]
        for layer in self.layers:
            means = self.mirna_edges.multiply(hidden[1]), self.disease_edges.multiply(hidden[0])
            outputs = [
                linear(torch.cat([own, mean], dim=1))
                for linear, own, mean in zip(layer.children(), hidden, means, strict=True)
            ]
            hidden = [
                apply_dropout(functional.leaky_relu_(output, NEGATIVE_SLOPE), dropout)
                for output in outputs
            ]
        mirnas, diseases = hidden
        return mirnas, self.decoder(diseases), apply_linear(diseases, self.decoder.weight.T)


def fit_gaemda(config: GAEMDA, data: TrainingData, device: torch.device) -> Tensor:
    """Train GAEMDA.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The mean logits of both decoder directions, miRNAs x diseases.
    """
    negatives = data.sample_negatives(1, config.sampling)
    pairs = LabeledPairs(data.associations > 0, negatives).to(device)
    network = GraphAutoEncoder(data, pairs.mask, config.dimension).to(device)
    optimizer = Adam(network.parameters(), config.learning_rate, config.weight_decay)
    for _ in range(config.epochs):
        mirnas, first, second = network(config.dropout)
        loss = pairs.compute_loss(mirnas, first) + pairs.compute_loss(mirnas, second)
        optimizer.apply_step(loss / 2)
    mirnas, first, second = network()
    return mirnas @ (first + second).T / 2
