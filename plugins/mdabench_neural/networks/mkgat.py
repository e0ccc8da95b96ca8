"""MKGAT: kernels from graph attention, and dual Laplacian-regularized least squares."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import TrainingData
from mdabench_neural.networks.layers import (
    NEGATIVE_SLOPE,
    build_bipartite_graph,
    create_glorot_weights,
    fill_similarities,
)
from mdabench_neural.networks.sparse import SparseMatrix
from mdabench_neural.networks.training import Adam, to_tensor
lazy from mdabench_neural.predictors import MKGAT

LAYER_COUNT = 3


class AttentionLayer(nn.Module):
    """A graph attention layer with one head."""

    def __init__(self, input_count: int, output_count: int) -> None:
        super().__init__()
        self.weight = create_glorot_weights(input_count, output_count)
        self.target_query = create_glorot_weights(output_count, 1)
        self.source_query = create_glorot_weights(output_count, 1)
        self.bias = nn.Parameter(torch.zeros(output_count))

    def forward(self, graph: SparseMatrix, hidden: Tensor) -> Tensor:
        """Return the next embeddings."""
        projected = hidden @ self.weight
        targets = (projected @ self.target_query).flatten().index_select(0, graph.rows)
        sources = (projected @ self.source_query).flatten().index_select(0, graph.columns)
        attention = graph.compute_softmax(functional.leaky_relu(targets + sources, NEGATIVE_SLOPE))
        return functional.relu(graph.multiply(projected, attention) + self.bias)


def compute_embedding_kernel(embeddings: Tensor, gamma: float) -> Tensor:
    """Compute the Gaussian kernel of embeddings that are each rescaled to run from 0 to 1.

    Args:
        embeddings: A vector for each node. A constant vector is rescaled to zeros.
        gamma: The factor on the squared distance, relative to the mean squared length.

    Returns:
        The kernel, nodes x nodes.
    """
    shifted = embeddings - embeddings.amin(dim=1, keepdim=True)
    ranges = shifted.amax(dim=1, keepdim=True)
    rescaled = shifted / torch.where(ranges > 0, ranges, 1)
    lengths = rescaled.square().sum(dim=1)
    distances = torch.addmm(lengths[:, None] + lengths, rescaled, rescaled.T, alpha=-2)
    return (distances * (-gamma / torch.where(lengths.any(), lengths.mean(), 1))).exp()


class KernelRegression(nn.Module):
    """One side's combination of kernels, and its least-squares coefficients."""

    def __init__(self, similarity: Tensor, target_count: int, regularization: float) -> None:
        super().__init__()
        self.regularization = regularization
        self.similarity = nn.Buffer(similarity)
        self.kernel_weights = nn.Parameter(torch.ones(LAYER_COUNT + 1))
        self.coefficients = nn.Buffer(torch.randn(len(similarity), target_count).double())

    def forward(self, kernels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the normalized combined kernel and its Laplacian, in double precision."""
        stacked = torch.stack([*kernels, self.similarity])
        combined = torch.tensordot(self.kernel_weights, stacked, dims=1).double()
        scales = combined.sum(dim=0).abs().rsqrt()
        identity = torch.eye(len(combined), dtype=combined.dtype, device=combined.device)
        return (combined / combined.diagonal()).abs(), identity - scales[
            :, None
        ] * combined * scales

    def compute_penalty(self, laplacian: Tensor) -> Tensor:
        """Compute the Laplacian penalty on the coefficients.

        Args:
            laplacian: The Laplacian of the combined kernel.

        Returns:
            The scalar penalty.
        """
        return self.regularization * (laplacian * (self.coefficients @ self.coefficients.T)).sum()

    @torch.no_grad()
    def update_coefficients(self, kernel: Tensor, laplacian: Tensor, targets: Tensor) -> None:
        """Solve for the coefficients.

        Args:
            kernel: The normalized combined kernel.
            laplacian: Its Laplacian.
            targets: Twice the associations, less the other side's prediction.
        """
        system = torch.addmm(laplacian, kernel, kernel, beta=self.regularization)
        self.coefficients = torch.linalg.solve(system, kernel @ targets)


class MultiKernelNetwork(nn.Module):
    """The network."""

    def __init__(self, config: MKGAT, data: TrainingData) -> None:
        super().__init__()
        associations = data.associations
        mirna_count, disease_count = associations.shape
        mirnas, diseases = fill_similarities(data)
        features = np.block([[mirnas, associations], [associations.T, diseases]])
        widths = [len(features), *(config.dimension // 2**index for index in range(LAYER_COUNT))]
        self.gamma = config.gamma
        self.features = nn.Buffer(to_tensor(features))
        self.graph = SparseMatrix(build_bipartite_graph(associations) + np.eye(len(features)))
        self.layers = nn.ModuleList(AttentionLayer(*sizes) for sizes in pairwise(widths))
        self.mirnas = KernelRegression(
            to_tensor(mirnas), disease_count, config.mirna_regularization
        )
        self.diseases = KernelRegression(
            to_tensor(diseases), mirna_count, config.disease_regularization
        )

    def forward(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the kernel and the Laplacian of the miRNAs, then those of the diseases."""
        hidden, mirna_count = self.features, len(self.mirnas.similarity)
        mirna_kernels, disease_kernels = [], []
        for layer in self.layers:
            hidden = layer(self.graph, hidden)
            mirna_kernels.append(compute_embedding_kernel(hidden[:mirna_count], self.gamma))
            disease_kernels.append(compute_embedding_kernel(hidden[mirna_count:], self.gamma))
        return *self.mirnas(mirna_kernels), *self.diseases(disease_kernels)


def fit_mkgat(config: MKGAT, data: TrainingData, device: torch.device) -> Tensor:
    """Train MKGAT, alternating least squares with gradient steps on the kernels.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The scores, miRNAs x diseases.
    """
    network = MultiKernelNetwork(config, data).to(device)
    mirnas, diseases = network.mirnas, network.diseases
    targets = torch.tensor(data.associations, device=device)
    optimizer = Adam(network.parameters(), config.learning_rate)
    for _ in range(config.epochs):
        mirna_kernel, mirna_laplacian, disease_kernel, disease_laplacian = network()
        disease_scores = (disease_kernel @ diseases.coefficients).T
        scores = (mirna_kernel @ mirnas.coefficients + disease_scores) / 2
        optimizer.apply_step(
            (targets - scores).square().sum()
            + mirnas.compute_penalty(mirna_laplacian)
            + diseases.compute_penalty(disease_laplacian)
        )
        mirnas.update_coefficients(mirna_kernel, mirna_laplacian, 2 * targets - disease_scores)
        residuals = 2 * targets - mirna_kernel @ mirnas.coefficients
        diseases.update_coefficients(disease_kernel, disease_laplacian, residuals.T)
    mirna_kernel, _, disease_kernel, _ = network()
    return (mirna_kernel @ mirnas.coefficients + (disease_kernel @ diseases.coefficients).T) / 2
