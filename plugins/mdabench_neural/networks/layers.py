"""The graphs, layers and loss that several networks share."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import Indices, Mask, Matrix, TrainingData, ratio
from mdabench_neural.networks.sparse import SparseMatrix
from mdabench_neural.networks.training import to_tensor

#: The negative slope of every leaky ReLU.
NEGATIVE_SLOPE = 0.2


def build_bipartite_graph(pairs: Matrix | Mask) -> Matrix:
    """Build the adjacency matrix that has an undirected edge for each pair.

    Args:
        pairs: The pairs, miRNAs x diseases.

    Returns:
        The matrix, nodes x nodes.
    """
    mirna_count, disease_count = pairs.shape
    graph = np.pad(pairs.astype(float), ((0, disease_count), (mirna_count, 0)))
    return graph + graph.T


def normalize_graph(graph: Matrix) -> Matrix:
    """Divide each edge weight by the geometric mean of the degrees of its two nodes.

    Args:
        graph: The adjacency matrix.

    Returns:
        The normalized matrix, in which a node without edges has a zero row.
    """
    roots = np.sqrt(np.abs(graph).sum(axis=0))
    return ratio(graph, np.outer(roots, roots))


def fill_similarities(data: TrainingData) -> tuple[Matrix, Matrix]:
    """Fill the zeros of both similarities from the Gaussian kernels, ignoring the masks.

    Args:
        data: The training data.

    Returns:
        The miRNA similarity and the disease similarity.
    """
    return (
        np.where(data.mirna_similarity > 0, data.mirna_similarity, data.mirna_kernel),
        np.where(data.disease_similarity > 0, data.disease_similarity, data.disease_kernel),
    )


def create_glorot_weights(row_count: int, column_count: int) -> nn.Parameter:
    """Create a weight matrix with Glorot's uniform initialization.

    Args:
        row_count: The number of rows.
        column_count: The number of columns.

    Returns:
        The trainable matrix.
    """
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(row_count, column_count)))


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `inputs @ weight.T + bias`.

    On a CPU it uses oneDNN, which on AMD processors is faster than PyTorch's default library.

    Args:
        inputs: A matrix, samples x inputs.
        weight: A matrix, outputs x inputs.
        bias: A value for each output.

    Returns:
        A matrix, samples x outputs.
    """
    if inputs.is_cpu and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return functional.linear(inputs.to_mkldnn(), weight.contiguous(), bias).to_dense()
    return functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    """A linear layer for matrices, computed by `apply_linear`."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the affine map of each row."""
        return apply_linear(inputs, self.weight, self.bias)


def apply_dropout(values: Tensor, probability: float) -> Tensor:
    """Zero each value with a probability, and rescale the rest to preserve the expectation.

    Each value consumes 16 random bits, which on a CPU is many times faster than `torch.dropout`.

    Args:
        values: The input.
        probability: The dropout probability, which is rounded down to a multiple of 2^-16.

    Returns:
        A tensor of the same shape.
    """
    if not probability:
        return values
    words = values.new_empty(math.ceil(values.numel() / 4), dtype=torch.int64)
    draws = words.random_(-(2**63), None).view(torch.int16)[: values.numel()]
    cutoff = int(probability * 2**16)
    mask = draws.to(values.dtype).ge_(cutoff - 2**15).mul_(2**16 / (2**16 - cutoff))
    return values * mask.view(values.shape)


class SimilarityEncoder(nn.Module):
    """Two graph convolutions of fixed node features over a similarity graph.

    Attributes:
        graph: The normalized similarity, without additional self-loops.
        smoothed_features: The product of `graph` and the features, which is constant.
        layers: The affine map of each convolution.
    """

    def __init__(self, similarity: Matrix, features: Tensor) -> None:
        super().__init__()
        dimension = features.shape[1]
        self.graph = nn.Buffer(to_tensor(normalize_graph(similarity)))
        self.smoothed_features = nn.Buffer(self.graph @ features)
        self.layers = nn.ModuleList(Linear(dimension, dimension) for _ in range(2))
        for parameter in self.parameters():
            (nn.init.xavier_uniform_ if parameter.ndim == 2 else nn.init.zeros_)(parameter)

    def forward(self) -> tuple[Tensor, Tensor]:
        """Return the output of each convolution."""
        first = self.layers[0](self.smoothed_features).relu_()
        return first, self.layers[1](apply_linear(self.graph, first.T)).relu_()


class LabeledPairs(SparseMatrix):
    """The positive and negative pairs of a binary cross-entropy loss.

    Attributes:
        mask: Which pairs are labeled, miRNAs x diseases.
        labels: 1 for each positive pair and 0 for each negative pair, in row-major order.
    """

    def __init__(self, positives: Mask, negative_indices: Indices) -> None:
        mask = positives.copy()
        mask.flat[negative_indices] = True
        super().__init__(mask)
        self.mask = mask
        self.labels = nn.Buffer(to_tensor(positives[mask]))

    def compute_loss(self, mirna_factors: Tensor, disease_factors: Tensor) -> Tensor:
        """Compute the mean cross-entropy of the logits `mirna_factors @ disease_factors.T`.

        Args:
            mirna_factors: A vector for each miRNA.
            disease_factors: A vector for each disease.

        Returns:
            The scalar loss.
        """
        logits = self.sample_product(mirna_factors, disease_factors)
        return functional.binary_cross_entropy_with_logits(logits, self.labels)
