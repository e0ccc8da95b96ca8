import numpy as np
import pytest

from mdabench_methods.grmda import GRMDA
from tests.methods.literal_forms import load_demo, with_mirna_similarity


def compute_factors(matrix, rank):
    U, d, Vt = np.linalg.svd(matrix)
    return U[:, :rank] * np.sqrt(d[:rank]), Vt[:rank].T * np.sqrt(d[:rank])


def literal_grmda(data, association_rank, mirna_rank, disease_rank):
    Am, Ad = compute_factors(data.associations, association_rank)
    Em, _ = compute_factors(data.integrated_mirna_similarity, mirna_rank)
    Ed, _ = compute_factors(data.integrated_disease_similarity, disease_rank)
    Bm, Bd = np.linalg.lstsq(Em, Am)[0], np.linalg.lstsq(Ed, Ad)[0]
    return (Em @ Bm) @ (Ed @ Bd).T


def test_equals_the_literal_equations():
    expected = literal_grmda(load_demo(), 8, 12, 5)
    assert GRMDA(8, 12, 5).predict(load_demo()) == pytest.approx(expected, abs=1e-8)


def test_default_ranks_are_half_the_sides_of_a_small_dataset():
    expected = literal_grmda(load_demo(40, 30), 15, 20, 15)
    assert GRMDA().predict(load_demo(40, 30)) == pytest.approx(expected, abs=1e-8)


def test_truncation_includes_tied_singular_values():
    data = with_mirna_similarity(load_demo(), np.eye(40))
    assert GRMDA(8, 3, 5).predict(data) == pytest.approx(literal_grmda(data, 8, 40, 5), abs=1e-8)


def test_full_ranks_return_the_training_pairs():
    data = load_demo()
    assert GRMDA(99, 99, 99).predict(data) == pytest.approx(data.associations, abs=1e-6)
