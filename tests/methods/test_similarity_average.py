import numpy as np
import pytest

from mdabench_baselines import SimilarityAverage
from tests.methods.small_cases import build_matrix, build_random_case, integrate_similarities


def test_equals_the_mean_of_two_weighted_averages():
    A, SM, SD = integrate_similarities(data := build_random_case(empty=True))

    def compute_score(i, j):
        return (np.average(A[:, j], weights=SM[i]) + np.average(A[i], weights=SD[j])) / 2

    expected = build_matrix(*A.shape, compute_score)
    assert SimilarityAverage().predict(data) == pytest.approx(expected, abs=1e-12)
