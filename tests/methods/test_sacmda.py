import numpy as np
import pytest

import mdabench
from mdabench_methods.sacmda import SACMDA
from tests.methods.small_cases import build_random_case, compute_max_relative_error, join_graphs


def literal_sacmda(data):
    def scaled(S, mask):
        off = 1 - np.eye(len(S))
        return S * (mask * off).sum() / (S * off).sum()

    Hm = scaled(data.mirna_similarity, data.mirna_similarity_mask)
    Hd = scaled(data.disease_similarity, data.disease_similarity_mask)
    G = join_graphs(Hm, data.associations, Hd)
    N = np.diag([1 / (row @ row) if row.any() else 0 for row in G])
    return (G @ N @ G + G @ N @ G @ N @ G)[: len(Hm), len(Hm) :]


@pytest.mark.parametrize("empty", [False, True])
def test_equals_the_literal_equations(empty):
    data = build_random_case(empty=empty)
    assert SACMDA().predict(data) == pytest.approx(literal_sacmda(data))


@pytest.mark.slow
@pytest.mark.real_data
def test_reproduces_the_authors_scores(hmdd2, beside_data):
    scores = SACMDA().predict(mdabench.training_data(hmdd2))
    assert compute_max_relative_error(scores, hmdd2, beside_data("samples/sacmda_all.xlsx")) < 5e-4
