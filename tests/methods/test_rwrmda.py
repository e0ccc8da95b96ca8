import pytest

from mdabench_methods.rwrmda import RWRMDA
from tests.methods.literal_forms import literal_propagation
from tests.methods.small_cases import build_random_case


@pytest.mark.parametrize("restart", [0.9, 0.2])
def test_equals_the_iterated_walk(restart):
    data = build_random_case()
    A, FS = data.associations, data.mirna_similarity
    expected = literal_propagation(FS / FS.sum(0), A / A.sum(0), 1 - restart)
    assert RWRMDA(restart).predict(data) == pytest.approx(expected)


def test_a_disease_without_mirnas_scores_zero():
    assert not RWRMDA().predict(build_random_case(empty=True))[:, 0].any()
