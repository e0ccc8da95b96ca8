import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from mdabench_methods.lrsslmda_like import LRSSLMDALike
from tests.methods.literal_graphs import build_untied_case, literal_graph_features
from tests.methods.small_cases import build_matrix, integrate_similarities


def build_laplacian(S, count):
    """Tied neighbors share the ranks up to `count`."""
    S = np.where(np.eye(len(S)), -np.inf, S)
    first, last = (rankdata(-S, method, axis=1) for method in ("min", "max"))
    graph = np.clip((count + 1 - first) / (last + 1 - first), 0, 1)
    graph = np.maximum(graph, graph.T)
    return np.diag(graph.sum(axis=1)) - graph


def literal_side(A, S, column_similarity, rng, m, penalty, count, rounds):
    rows = [
        np.r_[a.sum(), s.mean(), s.std(), np.percentile(s, [0, 25, 50, 75, 100]),
              np.histogram(s, 10, (0, 1))[0]]
        for a, s in zip(A, S, strict=True)
    ]  # fmt: skip
    views = np.array(rows), literal_graph_features(S, np.array(rows), 20)
    X = [(v - v.min(0)) / np.where(np.ptp(v, 0) > 1e-9, np.ptp(v, 0), np.inf) for v in views]
    best = build_matrix(*S.shape, lambda a, b: column_similarity[A[a] > 0][:, A[b] > 0].max())
    L = [build_laplacian(M, count) for M in (*(1 - cdist(x, x, "cosine") for x in X), best)]
    G, w = [rng.random((x.shape[1], A.shape[1])) for x in X], np.ones(3) / 3
    for index in range(rounds):
        P = np.linalg.inv(sum(w[n] ** 2 * L[n] for n in range(3)) + (1 + 2 * m) * np.eye(len(A)))
        for p, q in ((0, 1), (1, 0)):
            H = m * X[p].T @ X[p] - m**2 * X[p].T @ P @ X[p] + penalty
            R = m * X[p].T @ P @ (A + m * X[q] @ G[q])
            numerator = np.maximum(R, 0) + np.maximum(-H, 0) @ G[p]
            G[p] *= np.sqrt(numerator / (np.maximum(-R, 0) + np.maximum(H, 0) @ G[p]))
        if index % 10 == 9 or index == rounds - 1:
            Z = P @ (A + m * X[0] @ G[0] + m * X[1] @ G[1])
            w = np.array([1 / np.trace(Z.T @ laplacian @ Z) for laplacian in L])
            w /= w.sum()
    return w[0] * X[0] @ G[0] + w[1] * X[1] @ G[1]


def test_equals_its_equations():
    A, SM, SD = integrate_similarities(data := build_untied_case())
    rng, settings = np.random.default_rng(data.seed), (0.7, 0.4, 3, 25)
    sides = literal_side(A, SM, SD, rng, *settings), literal_side(A.T, SD, SM, rng, *settings)
    expected = (sides[0] + sides[1].T) / 2
    assert LRSSLMDALike(*settings).predict(data) == pytest.approx(expected, abs=1e-7)
