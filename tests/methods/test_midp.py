import numpy as np
import pytest

from mdabench_methods.midp import MIDP
from tests.methods.small_cases import build_random_case


def test_equals_the_fixed_point_of_each_walk():
    data = build_random_case(empty=True)
    A, identity = data.associations, np.eye(len(data.mirnas))
    W = np.array([row / (row.sum() or 1) for row in data.mirna_similarity * (1 - identity)])
    expected = np.zeros(A.shape)
    for j in np.flatnonzero(A.any(axis=0)):
        x, r = A[:, j] / A[:, j].sum(), np.where(A[:, j] == 1, 0.4, 0.1)
        expected[:, j] = np.linalg.solve(identity - W.T @ np.diag(r) + np.outer(x, r), x)
    assert MIDP().predict(data) == pytest.approx(expected, abs=1e-9)
