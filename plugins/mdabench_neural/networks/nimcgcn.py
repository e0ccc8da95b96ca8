"""NIMCGCN: neural inductive matrix completion with graph convolutions."""

import numpy as np
import torch
from torch import Tensor, nn

from mdabench import Matrix, TrainingData
from mdabench_neural.networks.layers import Linear, SimilarityEncoder, apply_linear
from mdabench_neural.networks.training import Adam, to_tensor
lazy from mdabench_neural.predictors import NIMCGCN


class FactorEncoder(nn.Module):
    """The map from one side's similarity to its non-negative factors."""

    def __init__(self, similarity: Matrix, dimension: int) -> None:
        super().__init__()
        self.convolutions = SimilarityEncoder(similarity, torch.randn(len(similarity), dimension))
        self.projections = nn.ModuleList(
            Linear(dimension // inputs, dimension // outputs)
            for inputs, outputs in ((1, 1), (1, 2), (2, 4))
        )

    def forward(self) -> Tensor:
        """Return the factors of each node."""
        _, hidden = self.convolutions()
        for projection in self.projections:
            hidden = projection(hidden).relu_()
        return hidden


def fit_nimcgcn(config: NIMCGCN, data: TrainingData, device: torch.device) -> Tensor:
    """Train NIMCGCN.

    Args:
        config: The hyperparameters.
        data: The training data.
        device: The device to train on.

    Returns:
        The scores, miRNAs x diseases.
    """
    disease_similarity = np.where(
        data.disease_similarity_mask > 0, data.disease_similarity_model1, data.disease_kernel
    )
    mirnas, diseases = encoders = nn.ModuleList(
        FactorEncoder(similarity, config.dimension)
        for similarity in (data.integrated_mirna_similarity, disease_similarity)
    ).to(device)
    targets = to_tensor(data.associations).to(device)
    weights = torch.where(targets > 0, 1 - config.negative_weight, config.negative_weight)
    optimizer = Adam(encoders.parameters(), config.learning_rate)
    for _ in range(config.epochs):
        errors = apply_linear(mirnas(), diseases()) - targets
        optimizer.apply_step((weights * errors * errors).sum())
    return mirnas() @ diseases().T
