import numpy as np
import pytest

import mdabench
from mdabench_methods.icfmda import ICFMDA
from tests.methods.small_cases import build_matrix, build_random_case, compute_max_relative_error


def literal_weights(A, S):
    k, c = (np.where(degrees == 0, 0.1, degrees) for degrees in (A.sum(1), A.sum(0)))

    def significance(a, b):
        return (a != b) * (A[a] * A[b] / c).sum() / (k[a] * (k[b] - A[a] @ A[b] + 1))

    V = build_matrix(len(A), len(A), significance)
    return S / S.sum() + V / V.sum()


@pytest.mark.parametrize("empty", [False, True])
def test_equals_the_literal_equations(empty):
    data = build_random_case(empty=empty)
    A = data.associations
    Tm = literal_weights(A, data.mirna_similarity)
    Td = literal_weights(A.T, data.disease_similarity)
    assert ICFMDA().predict(data) == pytest.approx(Tm @ A + A @ Td.T)


@pytest.mark.slow
@pytest.mark.real_data
def test_reproduces_the_authors_scores(hmdd2, beside_data):
    scores = ICFMDA().predict(mdabench.training_data(hmdd2))
    assert compute_max_relative_error(scores, hmdd2, beside_data("samples/icfmda_all.xlsx")) < 1e-5
