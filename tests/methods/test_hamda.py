import numpy as np
import pytest

from mdabench_methods.hamda import HAMDA
from tests.methods.literal_mdhgi import literal_kernel
from tests.methods.small_cases import build_matrix, build_random_case, integrate_similarities


def literal_hamda(data, w, mix):
    A, SM, _ = integrate_similarities(data)
    SD = np.where(data.disease_similarity_mask, data.disease_similarity_model1, literal_kernel(A.T))
    k, c = A.sum(1), A.sum(0)

    def weight(a, b):
        if not k[a] * k[b]:
            return 0
        H = SD[np.ix_(A[a] == 1, A[b] == 1)].mean()
        shared = sum(1 / c[j] for j in np.flatnonzero(A[a] * A[b]))
        return (w * SM[a, b] + (1 - w) * H) * shared / (k[a] ** (1 - mix) * k[b] ** mix)

    return build_matrix(len(A), len(A), weight) @ A


@pytest.mark.parametrize("empty", [False, True])
def test_equals_the_literal_equations(empty):
    data = build_random_case(empty=empty)
    assert HAMDA().predict(data) == pytest.approx(literal_hamda(data, 0.7, 0.8))
    assert HAMDA(0.2, 0.0).predict(data) == pytest.approx(literal_hamda(data, 0.2, 0))
