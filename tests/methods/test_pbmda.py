import numpy as np
import pytest

from mdabench_methods.pbmda import PBMDA
from tests.methods.small_cases import build_random_case, integrate_similarities, join_graphs


def literal_pbmda(data, threshold=0.5, length=3, decay=2.26):
    A, SM, SD = integrate_similarities(data)
    G = join_graphs(SM * (threshold <= SM), A, SD * (threshold <= SD))
    F = np.zeros(G.shape)

    def search(path, weight):
        for node in set(np.flatnonzero(G[path[-1]])) - set(path):
            F[path[0], node] += (weight * G[path[-1], node]) ** (decay * len(path))
            if len(path) < length:
                search([*path, node], weight * G[path[-1], node])

    for mirna in range(len(A)):
        search([mirna], 1)
    return F[: len(A), len(A) :]


@pytest.mark.parametrize("parameters", [{}, {"length": 2}, {"threshold": 0.2, "decay": 0.5}])
def test_equals_a_depth_first_search(parameters):
    data = build_random_case(empty=True)
    assert PBMDA(**parameters).predict(data) == pytest.approx(literal_pbmda(data, **parameters))
