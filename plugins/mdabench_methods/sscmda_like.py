"""A reading of SSCMDA: regularized least squares with spies and super-clusters.

Zhao, Xie, Liu, Wang, Yan and Chen 2018, Oncotarget 9:1826. A reconstruction that was not checked
against the paper. Its AUPRC is far above the published one, hence the name. Setting the negative
eigenvalues of the similarities to 0 and the number of repeats are chosen here. The authors' pruning
of the clusters' labels is omitted.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse import csr_array

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.linear_algebra import compute_spectrum
from mdabench_methods.numerics.similarities import cluster_by_ward

#: Scores that differ by less are tied.
_TOLERANCE = 1e-10


@dataclass(frozen=True)
class SSCMDALike(Predictor):
    """Least squares with reliable negatives, times least squares on clusters.

    Attributes:
        spy_fraction: The fraction of the known pairs that each repeat hides.
        repeats: The number of repeats in which a reliable negative must score below every spy.
        height: The distance at which each Ward tree is cut.
    """

    name = "sscmda-like"
    citation = "Zhao, Xie, Liu, Wang, Yan and Chen 2018, Oncotarget 9:1826"
    category = "machine learning"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 0.15

    spy_fraction: float = 0.1
    repeats: int = 30
    height: float = 1.1

    def __post_init__(self) -> None:
        require(0 < self.spy_fraction < 1, self, "0 < spy_fraction < 1")
        require(self.repeats >= 1, self, "repeats >= 1")
        require(self.height >= 0, self, "height >= 0")

    def predict(self, data: TrainingData) -> Matrix:
        A = data.associations
        SM, SD = data.integrated_mirna_similarity, data.integrated_disease_similarity
        Hm, Hd = compute_smoother(SM), compute_smoother(SD)

        def smooth_labels(labels: Matrix) -> Matrix:
            sparse = csr_array(labels)
            return (Hm @ sparse + sparse @ Hd) / 2

        scores, pairs, negatives = smooth_labels(A), np.flatnonzero(A), A == 0
        spy_count = round(self.spy_fraction * len(pairs))
        for _ in range(self.repeats):
            spies = np.zeros(A.shape)
            spies.flat[data.rng.choice(pairs, spy_count, replace=False)] = 1
            remaining = scores - smooth_labels(spies)
            negatives &= remaining < min(remaining[spies > 0], default=-np.inf) - _TOLERANCE
        by_disease = self._score_clusters(A, Hm, SD)
        by_mirna = self._score_clusters(A.T, Hd, SM).T
        return smooth_labels(A - negatives) * (by_disease + by_mirna) / 2

    def _score_clusters(self, profiles: Matrix, smoother: Matrix, similarity: Matrix) -> Matrix:
        """Smooth each row's links to clusters of columns, and give a column its cluster's score."""
        clusters = cluster_by_ward(similarity, self.height)
        labels = (profiles @ np.eye(clusters.max() + 1)[clusters]).clip(max=1)
        return (smoother @ labels)[:, clusters]


def compute_smoother(similarity: Matrix) -> Matrix:
    """Compute S (S + I)^-1 for the positive semidefinite part S of `similarity`."""
    values, vectors = compute_spectrum(similarity)
    return (vectors * (1 - 1 / (1 + values.clip(min=0)))) @ vectors.T
