import numpy as np
import pytest

from mdabench_methods.hgimda import HGIMDA
from tests.methods.literal_forms import compute_auprc, load_demo, with_mirna_similarity
from tests.methods.literal_mdhgi import literal_inference, literal_kernel, literal_sym


def literal_hgimda(data, alpha=0.4, merge="replace"):
    A = data.associations
    share = {"replace": 1, "average": 0.5}[merge]
    graphs = [
        literal_sym(share * mask * S + (1 - share * mask) * literal_kernel(profiles))
        for S, mask, profiles in [
            (data.mirna_similarity, data.mirna_similarity_mask, A),
            (data.disease_similarity, data.disease_similarity_mask, A.T),
        ]
    ]
    return literal_inference(*graphs, A, alpha)


@pytest.mark.parametrize("size", [(40, 30), (240, 180)])
@pytest.mark.parametrize("parameters", [{}, {"merge": "average"}, {"alpha": 0.95}])
def test_equals_the_literal_equations(size, parameters):
    data = load_demo(*size)
    assert (
        np.abs(HGIMDA(**parameters).predict(data) - literal_hgimda(data, **parameters)).max() < 1e-5
    )


def test_a_similarity_need_not_be_symmetric():
    data = with_mirna_similarity(load_demo(), np.random.default_rng(0).random((40, 40)))
    assert HGIMDA().predict(data) == pytest.approx(literal_hgimda(data), abs=1e-6)


@pytest.mark.real_data
@pytest.mark.parametrize(("merge", "expected"), [("replace", 0.187), ("average", 0.211)])
def test_auprc(hmdd2, merge, expected):
    assert compute_auprc(HGIMDA(merge=merge), hmdd2) == pytest.approx(expected, abs=0.001)
