import numpy as np
import pytest

from mdabench_methods.ndamda_like import NDAMDALike
from tests.methods.small_cases import build_matrix, build_random_case, integrate_similarities


def literal_side(A, S, floor):
    R = 1 / np.maximum(S, floor)
    Q = build_matrix(len(S), len(S), lambda a, b: R[a, b] / np.sqrt(R[a].mean() * R[b].mean()))
    C = build_matrix(*A.shape, lambda i, j: Q[i].mean() - Q[i] @ A[:, j] / (A[:, j].sum() or 1))
    return build_matrix(*A.shape, lambda i, j: A[C[:, j] >= C[i, j], j].mean())


@pytest.mark.parametrize(("empty", "floor"), [(False, 0.001), (True, 0.3)])
def test_equals_the_literal_equations(empty, floor):
    data = build_random_case(empty=empty)
    A, SM, SD = integrate_similarities(data)
    expected = (literal_side(A, SM, floor) + literal_side(A.T, SD, floor).T) / 2
    assert NDAMDALike(floor).predict(data) == pytest.approx(expected)
