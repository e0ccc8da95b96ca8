import numpy as np
import pytest
from scipy.special import expit

from mdabench_methods.nrlmfmda_like import NRLMFMDALike
from tests.methods.literal_graphs import build_untied_case
from tests.methods.small_cases import build_matrix, find_neighbors, integrate_similarities


def build_laplacian(S):
    N = build_matrix(*S.shape, lambda a, b: S[a, b] * (b in find_neighbors(S, a, 5)))
    return (np.diag(N.sum(axis=0) + N.sum(axis=1)) - N - N.T) / 2


def fill_vectors(U, S, A):
    for a in np.flatnonzero(A.sum(axis=1) == 0):
        nearest = [b for b in find_neighbors(S, a, len(S)) if A[b].any()][:5]
        U[a] = np.average(U[nearest], axis=0, weights=S[a, nearest])
    return U


def test_equals_its_equations():
    A, SM, SD = integrate_similarities(data := build_untied_case(empty=True))
    rng = np.random.default_rng(data.seed)
    U, V = (rng.normal(0, 0.5, (size, 4)) for size in A.shape)
    Lm, Ld, u_squares, v_squares = build_laplacian(SM), build_laplacian(SD), 0, 0
    for _ in range(100):
        gradient = (5 * A - (1 + 4 * A) * expit(U @ V.T)) @ V - 2 * U - 4 * Lm @ U
        U = U + 0.5 * gradient / np.sqrt(u_squares := u_squares + gradient**2)
        gradient = (5 * A - (1 + 4 * A) * expit(U @ V.T)).T @ U - 2 * V - Ld @ V
        V = V + 0.5 * gradient / np.sqrt(v_squares := v_squares + gradient**2)
    expected = expit(fill_vectors(U, SM, A) @ fill_vectors(V, SD, A.T).T)
    assert NRLMFMDALike(rank=4).predict(data) == pytest.approx(expected, abs=1e-9)
