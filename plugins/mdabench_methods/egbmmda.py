"""EGBMMDA: gradient-boosted trees on statistical, graph and factorization features.

Chen, Huang, Xie and Zhao 2018, Cell Death Dis 9:3. A reconstruction: the features follow SimBoost's
code, and were not checked against the paper. The authors' boosting parameters are not known, so
XGBoost's defaults apply. scikit-learn's histogram boosting, with at least 4 pairs in a leaf,
replaces XGBoost.
"""

import warnings
from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse import block_array, csr_array
lazy from sklearn.decomposition import non_negative_factorization
lazy from sklearn.ensemble import HistGradientBoostingClassifier
lazy from sklearn.exceptions import ConvergenceWarning

from mdabench import Indices, Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.neighbors import select_neighbors
from mdabench_methods.numerics.node_features import (
    compute_centralities,
    compute_graph_features,
    count_in_bins,
)
from mdabench_methods.numerics.pairs import PairFeatures, sample_pairs
from mdabench_methods.numerics.similarities import normalize_rows

_BIN_COUNT = 5
_PAIRS_PER_BLOCK = 20_000


@dataclass(frozen=True)
class EGBMMDA(Predictor):
    """Boosted trees, trained on the known pairs and as many random unknown pairs.

    Attributes:
        neighbors: The number of nearest neighbors that the graph features describe.
        rank: The rank of the nonnegative factorization of the associations.
        trees: The number of boosting rounds.
        depth: The maximum depth of a tree.
        learning_rate: The weight of each tree.
    """

    name = "egbmmda"
    citation = "Chen, Huang, Xie and Zhao 2018, Cell Death Dis 9:3"
    category = "machine learning"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 2.0

    neighbors: int = 10
    rank: int = 20
    trees: int = 10
    depth: int = 6
    learning_rate: float = 0.3

    def __post_init__(self) -> None:
        for count in ("neighbors", "rank", "trees", "depth"):
            require(getattr(self, count) >= 1, self, f"{count} >= 1")
        require(self.learning_rate > 0, self, "learning_rate > 0")

    def predict(self, data: TrainingData) -> Matrix:
        associations = data.associations
        positives, negatives = sample_pairs(data, 1)
        if not len(negatives):
            return associations.copy()
        seed = int(data.rng.integers(2**32))
        shared = np.split(self._compute_bipartite_features(associations, seed), [len(associations)])
        mirnas, by_mirna = self._describe_side(data.integrated_mirna_similarity, associations)
        diseases, by_disease = self._describe_side(
            data.integrated_disease_similarity, associations.T
        )
        features = PairFeatures(np.hstack([mirnas, shared[0]]), np.hstack([diseases, shared[1]]))
        neighbor_means = np.stack([by_mirna, by_disease.T], axis=2, dtype=np.float32).reshape(-1, 2)

        def build_vectors(pairs: Indices) -> Matrix:
            return np.hstack([features.build_vectors(pairs), neighbor_means[pairs]])

        pairs = np.concatenate([positives, negatives])
        model = HistGradientBoostingClassifier(
            learning_rate=self.learning_rate,
            max_iter=self.trees,
            max_leaf_nodes=None,
            max_depth=self.depth,
            min_samples_leaf=4,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=seed,
        ).fit(build_vectors(pairs), associations.flat[pairs])
        blocks = np.array_split(
            np.arange(associations.size), associations.size // _PAIRS_PER_BLOCK + 1
        )
        scores = [model.predict_proba(build_vectors(block))[:, 1] for block in blocks]
        return np.concatenate(scores).reshape(associations.shape)

    def _describe_side(self, similarity: Matrix, profiles: Matrix) -> tuple[Matrix, Matrix]:
        """Return each row's similarity features, and the mean profile of its nearest neighbors."""
        statistics = np.column_stack(
            [profiles.sum(axis=1), similarity.mean(axis=1), count_in_bins(similarity, _BIN_COUNT)]
        )
        graph_features = compute_graph_features(similarity, statistics, self.neighbors)
        weights = normalize_rows(select_neighbors(similarity, self.neighbors, include_self=False))
        return np.hstack([statistics, graph_features]), weights @ profiles

    def _compute_bipartite_features(self, associations: Matrix, seed: int) -> Matrix:
        """Return the latent vector and the centralities of each miRNA, then of each disease."""
        sparse = csr_array(associations)
        # The features do not need the exact optimum.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            W, H, _ = non_negative_factorization(
                sparse, n_components=self.rank, init="random", random_state=seed
            )
        graph = block_array([[None, sparse], [sparse.T, None]], format="csr")
        return np.hstack([np.vstack([W, H.T]), compute_centralities(graph)])
