import numpy as np
import pytest
from scipy.linalg import polar

from mdabench_methods.sscmda_like import SSCMDALike
from tests.methods.literal_graphs import build_untied_case, literal_ward
from tests.methods.small_cases import integrate_similarities


def build_smoother(S):
    positive_part = (S + polar(S)[1]) / 2
    return positive_part @ np.linalg.inv(positive_part + np.eye(len(S)))


def score_clusters(A, H, S):
    return np.transpose([H @ A[:, cluster].max(axis=1) for cluster in literal_ward(S, 0.7)])


def test_equals_its_equations():
    A, SM, SD = integrate_similarities(data := build_untied_case(empty=True))
    Hm, Hd, rng = build_smoother(SM), build_smoother(SD), np.random.default_rng(data.seed)
    reliable = A == 0
    for _ in range(2):
        spies, Y = rng.choice(np.flatnonzero(A), round(0.1 * A.sum()), replace=False), A.copy()
        Y.flat[spies] = 0
        R = (Hm @ Y + Y @ Hd) / 2
        reliable &= R.flat[spies].min() > R
    assert reliable.any()
    Y = np.where(reliable, -1, A)
    clustered = score_clusters(A, Hm, SD) + score_clusters(A.T, Hd, SM).T
    expected = (Hm @ Y + Y @ Hd) / 2 * clustered / 2
    assert SSCMDALike(repeats=2, height=0.7).predict(data) == pytest.approx(expected, abs=1e-10)
