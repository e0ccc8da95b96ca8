import numpy as np
import pytest
from scipy.spatial.distance import jaccard

from mdabench_methods.rknnmda_like import RKNNMDALike
from tests.methods.literal_graphs import build_untied_case
from tests.methods.small_cases import find_neighbors, integrate_similarities


def literal_side(S, A, count):
    F = np.zeros(A.shape)
    for i, profile in enumerate(A):
        distances = [round(jaccard(profile, other), 12) for other in A]
        for rank, other in enumerate(
            sorted(find_neighbors(S, i, count), key=distances.__getitem__)
        ):
            F[i] += 2.0 ** -(rank + 1) * A[other]
    return F


@pytest.mark.parametrize("count", [4, 20])
def test_equals_its_equations(count):
    A, SM, SD = integrate_similarities(data := build_untied_case(empty=True))
    expected = literal_side(SM, A, count) + literal_side(SD, A.T, count).T
    assert RKNNMDALike(count).predict(data) == pytest.approx(expected, abs=1e-12)
