"""A reading of LRSSLMDA: Laplacian-regularized sparse subspace learning on two feature views.

Chen and Huang 2017, PLoS Comput Biol 13:e1005912. A reconstruction from the abstract and from the
code of its parent, LRSSL. Its AUPRC is far above the published one, hence the name. The features
and the two weights are not checked against the paper. The scaling of the features to [0, 1], the
number of rounds and refreshing the graph weights every tenth round are chosen here.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import inv

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.linear_algebra import select_dtype
from mdabench_methods.numerics.neighbors import round_ties, select_neighbors
from mdabench_methods.numerics.node_features import compute_graph_features, count_in_bins
from mdabench_methods.numerics.similarities import compute_best_matches, compute_laplacian

_BIN_COUNT = 10
_FEATURE_NEIGHBOR_COUNT = 20
_ROUNDS_PER_REFRESH = 10
#: A lower trace means that the labels are constant along every edge, to rounding error.
_MIN_TRACE = 1e-12


@dataclass(frozen=True)
class LRSSLMDALike(Predictor):
    """Nonnegative projections of two views onto labels that are smooth on three graphs.

    Attributes:
        fit_weight: The weight of the projections' squared error.
        sparsity_weight: The weight of the squared column sums of the projections.
        neighbors: The number of nearest neighbors in each graph.
        rounds: The number of multiplicative updates.
    """

    name = "lrsslmda-like"
    citation = "Chen and Huang 2017, PLoS Comput Biol 13:e1005912"
    category = "machine learning"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 1.5

    fit_weight: float = 1.0
    sparsity_weight: float = 1.0
    neighbors: int = 10
    rounds: int = 300

    def __post_init__(self) -> None:
        require(self.fit_weight > 0, self, "fit_weight > 0")
        require(self.sparsity_weight >= 0, self, "sparsity_weight >= 0")
        require(self.neighbors >= 1, self, "neighbors >= 1")
        require(self.rounds >= 1, self, "rounds >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        mirnas, diseases = data.integrated_mirna_similarity, data.integrated_disease_similarity
        by_mirna = self._score_side(data.associations, mirnas, diseases, data.rng)
        by_disease = self._score_side(data.associations.T, diseases, mirnas, data.rng)
        return (by_mirna + by_disease.T) / 2

    def _score_side(
        self, A: Matrix, similarity: Matrix, column_similarity: Matrix, rng: np.random.Generator
    ) -> Matrix:
        views = build_views(A, similarity)
        best_matches = compute_best_matches(A, compute_best_matches(A, column_similarity).T)
        similarities = *map(_compute_cosines, views), best_matches
        graphs = (select_neighbors(S, self.neighbors, include_self=False) for S in similarities)
        dtype, m = select_dtype(similarity), self.fit_weight
        laplacians = np.array([compute_laplacian(np.maximum(g, g.T)) for g in graphs], dtype)
        X, split = np.hstack(views), views[0].shape[1]
        G, weights = rng.random((X.shape[1], A.shape[1])), np.full(3, 1 / 3)
        for start in range(0, self.rounds, _ROUNDS_PER_REFRESH):
            system = np.tensordot((weights**2).astype(dtype), laplacians, 1)
            system.flat[:: len(A) + 1] += 1 + 2 * m
            P = inv(system, assume_a="pos")
            self._update_projections(G, X, X.T @ P, A, split, self.rounds - start)
            Z = P @ (A + m * X @ G).astype(dtype)
            traces = np.tensordot(laplacians, Z @ Z.T).astype(float).clip(min=_MIN_TRACE)
            weights = 1 / traces / np.sum(1 / traces)
        return X * np.repeat(weights[:2], [split, len(G) - split]) @ G

    def _update_projections(
        self, G: Matrix, X: Matrix, smoothed: Matrix, A: Matrix, split: int, remaining: int
    ) -> None:
        """Update both views' rows of `G` in place until the next refresh; `smoothed` is X'P."""
        m = self.fit_weight
        target, coupling = m * smoothed @ A, m**2 * smoothed @ X
        hessian = m * X.T @ X - coupling + self.sparsity_weight
        positive, negative = hessian.clip(min=0), -hessian.clip(max=0)
        first, second = slice(split), slice(split, None)
        for _ in range(min(remaining, _ROUNDS_PER_REFRESH)):
            for p, q in ((first, second), (second, first)):
                R = target[p] + coupling[p, q] @ G[q]
                numerator = R.clip(min=0) + negative[p, p] @ G[p]
                G[p] *= np.sqrt(ratio(numerator, positive[p, p] @ G[p] - R.clip(max=0)))


def build_views(profiles: Matrix, similarity: Matrix) -> list[Matrix]:
    """Build the statistical features and the graph features, each column scaled to [0, 1]."""
    summaries = similarity.mean(axis=1), similarity.std(axis=1)
    quartiles = np.quantile(similarity, np.linspace(0, 1, 5), axis=1)
    histograms = count_in_bins(similarity, _BIN_COUNT)
    statistics = np.column_stack([profiles.sum(axis=1), *summaries, *quartiles, histograms])
    views = statistics, compute_graph_features(similarity, statistics, _FEATURE_NEIGHBOR_COUNT)
    # Without rounding, the scaling would magnify the rounding errors of a constant column.
    rounded = (np.apply_along_axis(round_ties, 0, view) for view in views)
    return [ratio(view - view.min(axis=0), np.ptp(view, axis=0)) for view in rounded]


def _compute_cosines(rows: Matrix) -> Matrix:
    directions = ratio(rows, np.linalg.norm(rows, axis=1, keepdims=True))
    return directions @ directions.T
