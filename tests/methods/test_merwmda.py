import numpy as np
import pytest

from mdabench_methods.merwmda import MERWMDA
from tests.methods.small_cases import build_random_case, build_training_data, join_graphs


def literal_merwmda(data):
    H = join_graphs(data.mirna_similarity_mask, data.associations, data.disease_similarity_mask)
    u = np.sqrt(abs(np.linalg.eigh(H)[1][:, -1]))
    T = H * u / (H @ u)[:, None]
    mass = H / H.sum(axis=1, keepdims=True)
    while abs(mass @ T - mass).sum(axis=1).max() > 1e-9:
        mass = mass @ T
    mirnas = len(data.mirnas)
    return ((mass + mass.T) / 2)[:mirnas, mirnas:]


def test_equals_the_iterated_walk():
    data = build_random_case()
    assert MERWMDA().predict(data) == pytest.approx(literal_merwmda(data))


def test_each_connected_component_has_its_own_walk():
    scores = MERWMDA().predict(build_training_data([[1, 0, 0], [0, 1, 1], [0, 0, 0]]))
    assert scores == pytest.approx(np.array([[1 / 2, 0, 0], [0, 3 / 8, 3 / 8], [0, 0, 0]]))
