import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import NMF
from sklearn.ensemble import HistGradientBoostingClassifier

from mdabench_methods.egbmmda import EGBMMDA
from mdabench_methods.numerics.node_features import compute_centralities
from tests.methods.literal_graphs import (
    build_untied_case,
    literal_centralities,
    literal_graph_features,
)
from tests.methods.literal_pairs import draw_pairs
from tests.methods.small_cases import find_neighbors, integrate_similarities, join_graphs


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_centralities_equal_path_enumeration_on_a_disconnected_graph(convert):
    graph = np.triu(np.random.default_rng(3).random((16, 16)) < 0.25, 1).astype(float)
    graph[:3] = 0
    graph[0, 1] = 1
    graph += graph.T
    expected = literal_centralities(graph)
    assert compute_centralities(convert(graph)) == pytest.approx(expected, abs=1e-9)


def build_features(S, A, count):
    histograms = [np.histogram(row, 5, (0, 1))[0] for row in S]
    statistics = np.c_[A.sum(axis=1), S.mean(axis=1), histograms]
    return np.c_[statistics, literal_graph_features(S, statistics, count)]


@pytest.mark.slow
def test_equals_boosting_on_explicit_pair_vectors():
    A, SM, SD = integrate_similarities(data := build_untied_case())
    rng = np.random.default_rng(data.seed)
    pairs = np.concatenate(draw_pairs(data, rng, 1))
    seed = int(rng.integers(2**32))
    nmf = NMF(2, init="random", random_state=seed)
    latent = np.r_[nmf.fit_transform(A), nmf.components_.T]
    shared = np.c_[latent, literal_centralities(join_graphs(0 * SM, A, 0 * SD))]
    mirnas, diseases = build_features(SM, A, 3), build_features(SD, A.T, 3)
    vectors = np.float32(
        [
            np.r_[
                mirnas[i],
                shared[i],
                diseases[j],
                shared[len(A) + j],
                A[find_neighbors(SM, i, 3), j].mean(),
                A[i, find_neighbors(SD, j, 3)].mean(),
            ]
            for i, j in np.ndindex(A.shape)
        ]
    )
    model = HistGradientBoostingClassifier(
        max_iter=10,
        max_depth=6,
        max_leaf_nodes=64,
        learning_rate=0.3,
        l2_regularization=1,
        min_samples_leaf=4,
    ).fit(vectors[pairs], A.flat[pairs])
    actual = EGBMMDA(neighbors=3, rank=2).predict(data)
    assert actual.ravel() == pytest.approx(model.predict_proba(vectors)[:, 1], abs=1e-9)
