"""MMGCN: multi-view graph convolutions with channel attention."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import Matrix, TrainingData
from mdabench_neural.networks.layers import SimilarityEncoder, apply_linear
from mdabench_neural.networks.training import Adam, to_tensor
lazy from mdabench_neural.predictors import MMGCNLike

#: The hidden units of the attention network for each channel.
ATTENTION_EXPANSION = 5


class MultiViewEncoder(nn.Module):
    """The map from one side's similarities to its factors. Each convolution is one channel."""

    def __init__(self, similarities: Sequence[Matrix], dimension: int) -> None:
        super().__init__()
        features = torch.randn(len(similarities[0]), dimension)
        channel_count = 2 * len(similarities)
        self.views = nn.ModuleList(SimilarityEncoder(view, features) for view in similarities)
        self.attention = nn.Sequential(
            nn.Linear(channel_count, ATTENTION_EXPANSION * channel_count),
            nn.ReLU(),
            nn.Linear(ATTENTION_EXPANSION * channel_count, channel_count),
            nn.Sigmoid(),
        )
        self.projection = nn.Linear(channel_count * dimension, dimension // 2)

    def forward(self) -> Tensor:
        """Return the factors of each node."""
        channels = [channel for view in self.views for channel in view()]
        gates = self.attention(torch.stack([channel.mean() for channel in channels]))
        # Gating the projection's weights equals gating the channels, and is less work.
        weights = torch.unflatten(self.projection.weight, 1, (len(channels), -1)) * gates[:, None]
        factors: Tensor = self.projection.bias
        for channel, channel_weights in zip(channels, weights.unbind(1), strict=True):
            factors = factors + apply_linear(channel, channel_weights)
        return factors


def fit_mmgcn(config: MMGCNLike, data: TrainingData, device: torch.device) -> Tensor:
    """Train MMGCN.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The scores of the last epoch before its update, miRNAs x diseases.
    """
    mirna_views = data.integrated_mirna_similarity, data.sequence_similarity
    disease_views = data.disease_similarity, data.disease_kernel
    mirnas, diseases = encoders = nn.ModuleList(
        MultiViewEncoder(views, config.dimension) for views in (mirna_views, disease_views)
    ).to(device)
    targets = to_tensor(data.associations).to(device)
    optimizer = Adam(encoders.parameters(), config.learning_rate)
    for _ in range(config.epochs - 1):
        optimizer.apply_step(functional.mse_loss(apply_linear(mirnas(), diseases()), targets))
    return mirnas() @ diseases().T
