"""AGAEMD: a graph auto-encoder with node-level attention.

Attention has a hidden vector for every edge and head. Those vectors dominate time and memory, so
they are formed one head at a time, once for each undirected edge, and are never stored.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import Mask, Matrix, TrainingData, misim
from mdabench_neural.networks.layers import (
    NEGATIVE_SLOPE,
    LabeledPairs,
    apply_dropout,
    apply_linear,
    build_bipartite_graph,
    create_glorot_weights,
)
from mdabench_neural.networks.sparse import SparseMatrix
from mdabench_neural.networks.training import Adam
lazy from mdabench_neural.predictors import AGAEMD

#: The share of the training pairs that are targets of the loss instead of edges.
TARGET_FRACTION = 0.25


class AttributedGraph(nn.Module):
    """The input of the network: a bipartite graph and its node features.

    Attributes:
        mirna_count: The number of miRNA nodes.
        features: A row for each node: its similarities to its own side, and its edges.
        head_edges: The directed edges, in a diagonal block for each attention head.
        endpoints: The two nodes of each undirected edge.
        edge_indices: The undirected edge of each directed edge.
        offsets: The index of each node's first directed edge.
    """

    def __init__(self, pairs: Mask, disease_similarity: Matrix, head_count: int) -> None:
        super().__init__()
        mirna_similarity = misim(pairs.astype(float), disease_similarity)
        features = np.block([[mirna_similarity, pairs], [pairs.T, disease_similarity]])
        np.fill_diagonal(features, 0)
        adjacency = build_bipartite_graph(pairs)
        directed_edges = np.argwhere(adjacency)
        endpoints, edge_indices = np.unique(np.sort(directed_edges), axis=0, return_inverse=True)
        self.mirna_count = len(pairs)
        self.features = SparseMatrix(features)
        self.head_edges = SparseMatrix(adjacency, head_count)
        self.endpoints = nn.Buffer(torch.tensor(endpoints).contiguous())
        self.edge_indices = nn.Buffer(torch.tensor(edge_indices))
        self.offsets = nn.Buffer(self.head_edges.row_offsets[: len(adjacency)])

    def sum_endpoints(self, nodes: Tensor) -> Tensor:
        """Sum the vectors of the two nodes of each undirected edge.

        Args:
            nodes: A vector for each node.

        Returns:
            A vector for each undirected edge.
        """
        return functional.embedding_bag(self.endpoints, nodes.detach(), mode="sum")


class _EdgeLogits(torch.autograd.Function):
    """`query . leaky_relu(source + target)` for each head and directed edge."""

    @staticmethod
    def forward(context: Any, graph: AttributedGraph, heads: Tensor, queries: Tensor) -> Tensor:
        context.graph = graph
        context.save_for_backward(heads, queries)
        logits = [
            functional.leaky_relu_(graph.sum_endpoints(nodes), NEGATIVE_SLOPE) @ query
            for nodes, query in zip(heads, queries, strict=True)
        ]
        return torch.stack(logits).index_select(1, graph.edge_indices)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        # leaky_relu(x) = slope(x) * x, so both gradients follow from one quantity: each node's
        # sum of the slopes on its edges, weighted by the gradients of those edges.
        graph, (heads, queries) = context.graph, context.saved_tensors
        edge_gradients = gradient.new_zeros(len(heads), len(graph.endpoints))
        edge_gradients.index_add_(1, graph.edge_indices, gradient)
        node_gradients, query_gradients = torch.empty_like(heads), torch.empty_like(queries)
        for head, weights in enumerate(edge_gradients.index_select(1, graph.edge_indices)):
            slopes = graph.sum_endpoints(heads[head]).gt_(0).clamp_(min=NEGATIVE_SLOPE)
            slope_sums = functional.embedding_bag(
                graph.edge_indices, slopes, graph.offsets, mode="sum", per_sample_weights=weights
            )
            torch.mul(slope_sums, queries[head], out=node_gradients[head])
            torch.sum(slope_sums.mul_(heads[head]), dim=0, out=query_gradients[head])
        return None, node_gradients, query_gradients


class _MeanElu(torch.autograd.Function):
    """The mean of ELU over the first axis, by `exp`: the built-in ELU is slow on a CPU."""

    @staticmethod
    def forward(context: Any, heads: Tensor) -> Tensor:
        negative_parts = heads.clamp(max=0)
        positive_sum = heads.sum(dim=0) - negative_parts.sum(dim=0)
        derivatives = negative_parts.exp_()
        context.save_for_backward(derivatives)
        return (positive_sum + derivatives.sum(dim=0)) / len(heads) - 1

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (derivatives,) = context.saved_tensors
        return derivatives * (gradient / len(derivatives))


class AttentionLayer(nn.Module):
    """A multi-head attention layer without self-loops, which averages its heads."""

    def __init__(self, input_count: int, dimension: int, head_count: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(input_count)
        self.weight = create_glorot_weights(input_count, head_count * dimension)
        self.bias = nn.Parameter(torch.empty(head_count * dimension).uniform_(-bound, bound))
        self.queries = create_glorot_weights(head_count, dimension)

    def forward(self, graph: AttributedGraph, hidden: Tensor | None, dropout: float) -> Tensor:
        """Return the next embeddings from `hidden`, or from the graph's features if it is None."""
        if hidden is None:
            features = apply_dropout(graph.features.values, dropout)
            projected = graph.features.multiply(self.weight, features) + self.bias
        else:
            projected = apply_linear(apply_dropout(hidden, dropout), self.weight.T, self.bias)
        heads = projected.view(-1, *self.queries.shape).transpose(0, 1).contiguous()
        logits = _EdgeLogits.apply(graph, heads, self.queries)
        attention = apply_dropout(graph.head_edges.compute_softmax(logits.flatten()), dropout)
        messages = graph.head_edges.multiply(heads.flatten(0, 1), attention)
        return _MeanElu.apply(messages.view_as(heads))


class AttentionAutoEncoder(nn.Module):
    """The network. A node's embedding joins its projected features and every layer's output."""

    def __init__(self, node_count: int, config: AGAEMD) -> None:
        super().__init__()
        self.projection = nn.Linear(node_count, config.dimension)
        nn.init.xavier_uniform_(self.projection.weight)
        self.layers = nn.ModuleList(
            AttentionLayer(input_count, config.dimension, config.heads)
            for input_count in [node_count, *[config.dimension] * (config.layers - 1)]
        )

    def forward(self, graph: AttributedGraph, dropout: float = 0.0) -> tuple[Tensor, Tensor]:
        """Return the miRNA embeddings and the disease embeddings."""
        outputs = [graph.features.multiply(self.projection.weight.T) + self.projection.bias]
        hidden = None
        for layer in self.layers:
            hidden = layer(graph, hidden, dropout)
            outputs.append(hidden)
        embeddings = apply_dropout(torch.cat(outputs, dim=1), dropout)
        return embeddings[: graph.mirna_count], embeddings[graph.mirna_count :]


def fit_agaemd(config: AGAEMD, data: TrainingData, device: torch.device) -> Tensor:
    """Train AGAEMD on a part of the graph, and predict from the whole graph.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The logits, miRNAs x diseases.
    """
    associations, similarity = data.associations > 0, data.disease_similarity_model1
    _, targets = data.validation_split(TARGET_FRACTION)
    negatives = data.sample_negatives(TARGET_FRACTION, config.sampling)
    pairs = LabeledPairs(targets, negatives).to(device)
    graph = AttributedGraph(associations & ~targets, similarity, config.heads).to(device)
    network = AttentionAutoEncoder(sum(associations.shape), config).to(device)
    optimizer = Adam(network.parameters(), config.learning_rate, config.weight_decay)
    best_loss, best_epoch = math.inf, 0
    for epoch in range(config.epochs):
        loss = pairs.compute_loss(*network(graph, config.dropout))
        optimizer.apply_step(loss)
        if (loss_value := loss.item()) < best_loss:
            best_loss, best_epoch = loss_value, epoch
        if epoch - best_epoch >= config.early_stopping_epochs:
            break
    mirnas, diseases = network(AttributedGraph(associations, similarity, config.heads).to(device))
    return mirnas @ diseases.T
