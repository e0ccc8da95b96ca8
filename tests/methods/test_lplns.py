import numpy as np
import pytest
from scipy.optimize import minimize

from mdabench_methods.lplns import LPLNS
from tests.methods.literal_forms import literal_propagation
from tests.methods.small_cases import build_random_case, find_neighbors


def literal_estimate(A, S):
    P = np.full(A.shape, np.nan)
    for i in range(len(A)):
        neighbors = find_neighbors(S, i, 5)
        if total := S[i, neighbors].sum():
            P[i] = sum(0.5**t * S[i, b] * A[b] for t, b in enumerate(neighbors)) / total
    return P


def literal_weights(P, count):
    W = np.zeros((len(P), len(P)))
    for i, x in enumerate(P):
        neighbors = find_neighbors(-np.linalg.norm(P[:, None] - P, axis=2), i, count)
        G = (x - P[neighbors]) @ (x - P[neighbors]).T + np.eye(count)
        W[i, neighbors] = minimize(
            lambda w, G=G: w @ G @ w,
            np.full(count, 1 / count),
            bounds=[(0, None)] * count,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-14,
        ).x
    return W


@pytest.mark.parametrize("empty", [False, True])
def test_equals_the_literal_equations(empty):
    data = build_random_case(empty=empty)
    A = data.associations
    Pm = literal_estimate(A, data.mirna_similarity)
    P = np.fmax(A, (Pm + literal_estimate(A.T, data.disease_similarity_model1).T) / 2)
    Fm = literal_propagation(literal_weights(P, 9), A, 0.5)
    Fd = literal_propagation(literal_weights(P.T, 6), A.T, 0.5)
    scores = LPLNS(mirna_neighbours=9, disease_neighbours=6).predict(data)
    assert scores == pytest.approx((Fm + Fd.T) / 2, abs=1e-6)
