import numpy as np
import pytest

from mdabench import TrainingData
from mdabench_methods.wbsmda import WBSMDA
from tests.methods.literal_forms import load_demo, with_empty_row_and_column


def literal_ratio(similarities, known, own_index):
    others = [b for b in range(len(known)) if b != own_index and not known[b]]
    within = max(similarities[known == 1], default=0)
    return within / max([*similarities[others], 1e-12])


def literal_wbsmda(data):
    A, SM = data.associations, data.integrated_mirna_similarity
    SD = data.integrated_disease_similarity
    F = np.zeros(A.shape)
    for i, j in np.ndindex(A.shape):
        mirna, disease = literal_ratio(SM[i], A[:, j], i), literal_ratio(SD[j], A[i], j)
        F[i, j] = disease if not A[:, j].any() else mirna if not A[i].any() else mirna * disease
    return F


@pytest.mark.parametrize("data", [load_demo(), with_empty_row_and_column(load_demo())])
def test_equals_the_literal_equations(data):
    assert WBSMDA().predict(data) == pytest.approx(literal_wbsmda(data))


def test_a_disease_known_for_every_mirna_has_no_between_score():
    known = np.array([[True, True], [True, False], [True, False]])
    data = TrainingData(("a", "b", "c"), ("x", "y"), known)
    assert WBSMDA().predict(data) == pytest.approx(literal_wbsmda(data))
