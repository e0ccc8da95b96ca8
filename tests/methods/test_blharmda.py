import numpy as np
import pytest

from mdabench_methods.blharmda import BLHARMDA
from tests.methods.small_cases import build_matrix, build_random_case, integrate_similarities


def literal_side(A, S, K):
    n = len(A)
    J = build_matrix(n, n, lambda a, b: A[a] @ A[b] / (np.maximum(A[a], A[b]).sum() or 1))
    rows = np.hstack([S, J])
    N = np.zeros((n, n))
    for a in range(n):
        N[a, np.argsort(np.linalg.norm(rows - rows[a], axis=1))[:K]] = 1
    Y = np.array([A[N[:, b] == 1].mean(axis=0) for b in range(n)])
    return N @ Y / K, (S + J) / (S + J).sum(axis=1, keepdims=True) @ A


@pytest.mark.parametrize("empty", [False, True])
def test_equals_the_literal_equations(empty):
    data = build_random_case(empty=empty)
    A, SM, SD = integrate_similarities(data)
    (Fm, Tm), (Fd, Td) = literal_side(A, SM, 4), literal_side(A.T, SD, 4)
    unobserved = build_matrix(*A.shape, lambda i, j: A[i].sum() == 0 or A[:, j].sum() == 0)
    expected = np.where(unobserved, Tm + Td.T, Fm + Fd.T) / 2
    assert BLHARMDA(neighbours=4).predict(data) == pytest.approx(expected)
