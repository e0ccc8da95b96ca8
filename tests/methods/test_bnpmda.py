import numpy as np
import pytest

from mdabench_methods.bnpmda import BNPMDA
from tests.methods.literal_graphs import build_untied_case, literal_ward
from tests.methods.small_cases import integrate_similarities


def literal_side(A, S, height):
    R, F = np.zeros((2, *A.shape))
    for i, row in enumerate(A):
        columns = np.flatnonzero(row)
        for j, cluster in zip(columns, literal_ward(S[columns][:, columns], height), strict=True):
            R[i, j] = len(cluster) / len(columns)
    for i, j in np.argwhere(A):
        resource = R[i, j] / (R[i][A[i] > 0].mean() * R[:, j][A[:, j] > 0].mean())
        for other in np.flatnonzero(A[:, j]):
            F[i] += resource * R[other, j] / R[:, j].sum() * R[other] / R[other].sum()
    return F


@pytest.mark.parametrize("height", [0.4, 1.1])
def test_equals_its_equations(height):
    A, SM, SD = integrate_similarities(data := build_untied_case(empty=True))
    expected = (literal_side(A, SD, height) + literal_side(A.T, SM, height).T) / 2
    assert BNPMDA(height).predict(data) == pytest.approx(expected, abs=1e-12)
