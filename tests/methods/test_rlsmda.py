import numpy as np
import pytest

from mdabench_methods.rlsmda import RLSMDA
from tests.methods.literal_forms import load_demo, with_mirna_similarity


@pytest.mark.parametrize(
    ("predictor", "e", "w"), [(RLSMDA(), 1, 0.9), (RLSMDA(ridge=3, mirna_weight=0.2), 3, 0.2)]
)
def test_equals_the_literal_equations(predictor, e, w):
    data = load_demo()
    A, FS, S1 = data.associations, data.mirna_similarity, data.disease_similarity_model1
    Fm = FS @ np.linalg.inv(FS + e * np.eye(len(FS))) @ A
    Fd = S1 @ np.linalg.inv(S1 + e * np.eye(len(S1))) @ A.T
    assert predictor.predict(data) == pytest.approx(w * Fm + (1 - w) * Fd.T, abs=1e-10)


def test_scores_stay_bounded_when_the_ridge_cancels_an_eigenvalue():
    data = with_mirna_similarity(load_demo(), 1 - np.eye(40))
    assert np.abs(RLSMDA().predict(data)).max() < 2
