import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mdabench_methods.mirai import MiRAI
from mdabench_methods.numerics.svd import compute_truncated_svd
from tests.methods.small_cases import build_matrix, build_random_case


@pytest.mark.parametrize("rank", [5, 400])
def test_equals_cosines_in_a_full_decomposition(rank):
    data = build_random_case()
    A, clusters, size = data.associations, data.clusters, len(data.mirnas)
    diseases = build_matrix(*A.shape, lambda i, j: data.disease_similarity[j, A[i] > 0].max())
    neighbors = build_matrix(size, size, lambda a, b: a != b and (clusters[a] or "") == clusters[b])
    families = build_matrix(size, 4, lambda i, group: data.families[i] == f"f{group}")
    U, D, Vt = np.linalg.svd(np.c_[diseases, neighbors, families], full_matrices=False)
    expected = 1 - cdist((U * D)[:, :rank], Vt.T[: A.shape[1], :rank], "cosine")
    assert MiRAI(rank).predict(data) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("rank", "expected"), [(1, [3]), (2, [2, 2, 3]), (9, [1, 2, 2, 3])])
def test_truncation_includes_tied_and_omits_zero_singular_values(rank, expected):
    assert compute_truncated_svd(np.diag([2.0, 0, 3, 2, 1]), rank)[1] == pytest.approx(expected)
