import numpy as np
import pytest

from mdabench_methods.numerics.linear_algebra import compute_leading_eigenpair

RANDOM = np.random.default_rng(0).normal(size=(120, 120))
MATRICES = {
    "indefinite": RANDOM + RANDOM.T - 5 * np.eye(120),
    "zero": np.zeros((120, 120)),
    "identity": np.eye(120),
    "rank one": np.ones((120, 120)),
    "bipartite": np.kron([[0.0, 1], [1, 0]], np.ones((60, 60))),
    "1 x 1": np.array([[2.0]]),
}


@pytest.mark.parametrize("matrix", MATRICES.values(), ids=MATRICES)
def test_leading_eigenpair_equals_the_dense_solution(matrix):
    value, vector = compute_leading_eigenpair(matrix)
    assert value == pytest.approx(np.linalg.eigvalsh(matrix)[-1])
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert matrix @ vector == pytest.approx(value * vector, abs=1e-10)
