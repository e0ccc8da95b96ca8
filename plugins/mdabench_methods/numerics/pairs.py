"""Feature vectors of pairs: the miRNA's similarities followed by the disease's.

A pair is identified by its flat index in the miRNAs x diseases grid. The two halves are stored
separately, so that a model can score the grid without a vector being formed for each pair.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from sklearn.cluster import KMeans
lazy from sklearn.exceptions import ConvergenceWarning
lazy from threadpoolctl import threadpool_limits

from mdabench import Indices, Matrix, TrainingData, ratio

#: Replaces a feature sum of 0, whose rating would be infinite.
_MIN_FEATURE_SUM = 1e-12


@dataclass(frozen=True)
class PairFeatures:
    """The two halves of every pair's feature vector.

    Attributes:
        mirnas: miRNAs x miRNA features.
        diseases: Diseases x disease features.
    """

    mirnas: Matrix
    diseases: Matrix

    @classmethod
    def from_similarities(cls, data: TrainingData) -> Self:
        """Use the integrated similarities as features, min-max scaled together."""
        halves = data.integrated_mirna_similarity, data.integrated_disease_similarity
        low, high = min(map(np.min, halves)), max(map(np.max, halves))
        return cls(*(ratio(half - low, high - low) for half in halves))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of miRNAs and of diseases."""
        return len(self.mirnas), len(self.diseases)

    def build_vectors(self, pairs: Indices) -> Matrix:
        """Build the float32 feature vector of each of `pairs`."""
        rows, columns = np.unravel_index(pairs, self.shape)
        return np.hstack([self.mirnas[rows], self.diseases[columns]], dtype=np.float32)

    def rank_features(self, positives: Indices, negatives: Indices) -> Indices:
        """Return the feature indices, best first: frequent overall, and rare in one class."""
        p, u = map(self._sum_features, (positives, negatives))
        rating = (p + u) * np.log10(len(positives) / p + len(negatives) / u)
        return np.argsort(-rating, kind="stable")

    def select_features(self, indices: Indices) -> Self:
        """Return the features at `indices`, in their original order."""
        indices, split = np.unique(indices), self.mirnas.shape[1]
        mirnas, diseases = indices[indices < split], indices[indices >= split] - split
        return type(self)(self.mirnas[:, mirnas], self.diseases[:, diseases])

    def _sum_features(self, pairs: Indices) -> Matrix:
        rows, columns = np.unravel_index(pairs, self.shape)
        mirna_sums = np.bincount(rows, minlength=len(self.mirnas)) @ self.mirnas
        disease_sums = np.bincount(columns, minlength=len(self.diseases)) @ self.diseases
        return np.maximum(np.concatenate([mirna_sums, disease_sums]), _MIN_FEATURE_SUM)


def sample_pairs(data: TrainingData, unknown_per_known: int) -> tuple[Indices, Indices]:
    """Return all known pairs, and up to `unknown_per_known` times as many random unknown ones."""
    known, unknown = np.flatnonzero(data.associations), np.flatnonzero(data.associations == 0)
    count = min(unknown_per_known * len(known), len(unknown))
    return known, data.rng.choice(unknown, count, replace=False)


def cluster_samples(samples: Matrix, count: int, rng: np.random.Generator) -> Indices:
    """Assign each row to one of at most `count` k-means clusters, numbered without gaps."""
    model = KMeans(min(count, len(samples)), n_init=1, random_state=rng.integers(2**32))
    # Threads would sum in any order. The warning only reports too few distinct samples.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return np.unique(model.fit_predict(samples), return_inverse=True)[1]
