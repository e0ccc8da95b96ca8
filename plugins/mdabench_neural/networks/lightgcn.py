"""LightGCN: linear propagation of trained embeddings, with a pairwise ranking loss."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import Indices, Mask, TrainingData, average_precision
from mdabench_neural.networks.layers import build_bipartite_graph, normalize_graph
from mdabench_neural.networks.sparse import SparseMatrix
from mdabench_neural.networks.training import Adam
lazy from mdabench_neural.predictors import LightGCN

INITIAL_DEVIATION = 0.1
#: The number of epochs between two evaluations on the validation pairs.
VALIDATION_INTERVAL = 10


def generate_triples(associations: Mask, rng: np.random.Generator) -> Iterator[Indices]:
    """Generate each epoch's triples of a disease, one of its miRNAs, and another miRNA.

    Args:
        associations: The training pairs. An epoch draws as many diseases, uniformly, and
            discards those that have no miRNA or every miRNA.
        rng: The random generator.

    Yields:
        Node indices, 3 x triples.
    """
    mirna_count, disease_count = associations.shape
    degrees = associations.sum(axis=0)
    # Each column lists a disease's positive miRNAs and then its negative miRNAs.
    mirnas = np.argsort(~associations, axis=0, kind="stable")
    while True:
        diseases = rng.integers(disease_count, size=degrees.sum())
        diseases = diseases[(degrees[diseases] > 0) & (degrees[diseases] < mirna_count)]
        positives = mirnas[rng.integers(degrees[diseases]), diseases]
        negatives = mirnas[rng.integers(degrees[diseases], mirna_count), diseases]
        yield np.stack([mirna_count + diseases, positives, negatives])


class PropagatedEmbeddings(nn.Module):
    """The network."""

    def __init__(self, config: LightGCN, associations: Mask) -> None:
        super().__init__()
        self.config, self.mirna_count = config, len(associations)
        self.graph = SparseMatrix(normalize_graph(build_bipartite_graph(associations)))
        self.embeddings = nn.Parameter(
            INITIAL_DEVIATION * torch.randn(sum(associations.shape), config.dimension)
        )

    def forward(self) -> Tensor:
        """Return the mean of the embeddings after 0 to `layers` propagation steps."""
        total: Tensor = self.embeddings
        for _ in range(self.config.layers):
            total = self.embeddings + self.graph.multiply(total)
        return total / (self.config.layers + 1)

    def compute_loss(self, triples: Tensor) -> Tensor:
        """Compute the regularized Bayesian personalized ranking loss.

        Args:
            triples: The node indices of a batch, 3 x triples.

        Returns:
            The scalar loss.
        """
        propagated = self()
        diseases, positives, negatives = (propagated.index_select(0, nodes) for nodes in triples)
        margins = (diseases * (negatives - positives)).sum(dim=1)
        lengths = self.embeddings.square().sum(dim=1).index_select(0, triples.flatten())
        penalty = self.config.weight_decay * lengths.sum() / 2
        return (functional.softplus(margins).sum() + penalty) / len(margins)

    def compute_scores(self) -> Tensor:
        """Return the scores, miRNAs x diseases."""
        propagated = self().detach()
        return propagated[: self.mirna_count] @ propagated[self.mirna_count :].T


def _train_epochs(
    config: LightGCN, data: TrainingData, device: torch.device, epoch_count: int
) -> Iterator[PropagatedEmbeddings]:
    """Train a new network, and yield it after each epoch."""
    associations = data.associations > 0
    network = PropagatedEmbeddings(config, associations).to(device)
    optimizer = Adam(network.parameters(), config.learning_rate)
    for _, triples in zip(
        range(epoch_count), generate_triples(associations, data.rng), strict=False
    ):
        for start in range(0, triples.shape[1], config.batch_size):
            batch = torch.tensor(triples[:, start : start + config.batch_size], device=device)
            optimizer.apply_step(network.compute_loss(batch))
        yield network


def select_epoch_count(config: LightGCN, data: TrainingData, device: torch.device) -> int:
    """Select the number of epochs by average precision on a held-out fifth of the training pairs.

    Args:
        config: The hyperparameters. `epochs` is the upper limit.
        data: The training data.
        device: The device to train on.

    Returns:
        A multiple of `VALIDATION_INTERVAL`, or `config.epochs`.
    """
    training, validation_pairs = data.validation_split()
    candidates = training.associations == 0
    precisions = {
        epoch: average_precision(
            validation_pairs[candidates], network.compute_scores().cpu().numpy()[candidates]
        )
        for epoch, network in enumerate(_train_epochs(config, training, device, config.epochs), 1)
        if epoch % VALIDATION_INTERVAL == 0 or epoch == config.epochs
    }
    return max(precisions, key=precisions.__getitem__)


def fit_lightgcn(config: LightGCN, data: TrainingData, device: torch.device) -> Tensor:
    """Train LightGCN.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The scores, miRNAs x diseases.
    """
    epochs = select_epoch_count(config, data, device) if config.select_epochs else config.epochs
    *_, network = _train_epochs(config, data, device, epochs)
    return network.compute_scores()
