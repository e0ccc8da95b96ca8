import pytest

from mdabench_methods.hdmp import HDMP
from tests.methods.small_cases import (
    build_matrix,
    build_random_case,
    compute_group_fraction,
    find_neighbors,
)


@pytest.mark.parametrize(("count", "p", "q"), [(20, 4, 4), (5, 2, 7)])
def test_equals_the_literal_equations(count, p, q):
    data = build_random_case()
    A, FS = data.associations, data.mirna_similarity

    def weight(b, j):
        f, g = (
            compute_group_fraction(A, groups, b, j) for groups in (data.families, data.clusters)
        )
        return A[b, j] * (1 + f / p) * (1 + g / q)

    def score(i, j):
        return sum(FS[i, b] * weight(b, j) for b in find_neighbors(FS, i, count))

    assert HDMP(count, p, q).predict(data) == pytest.approx(build_matrix(*A.shape, score))
