import numpy as np
import pytest

from mdabench_methods.mclpmda import MCLPMDA
from tests.methods.literal_forms import literal_propagation, load_demo, with_mirna_similarity
from tests.methods.literal_mdhgi import literal_kernel, literal_sym


def literal_completion(D, rounds=1000, rank=None, tolerance=1e-8):
    observed = D != 0
    X = Z = np.zeros(D.shape)
    m = 0.3 / np.linalg.norm(D, 2)
    for _ in range(rounds):
        U, d, Vt = np.linalg.svd(np.where(observed, D + Z / m, X), full_matrices=False)
        X = U[:, :rank] @ np.diag(np.maximum(d[:rank] - 1 / m, 0)) @ Vt[:rank]
        R = np.where(observed, D - X, 0)
        Z = Z + m * R
        if np.linalg.norm(R) / np.linalg.norm(D) < tolerance:
            break
        m *= 1.1 + 2.5 * observed.mean()
    return X


def literal_side(S, A, rounds, alpha):
    U, d, _ = np.linalg.svd(literal_completion(A, rounds, rank=1, tolerance=0))
    G = d[0] * np.outer(U[:, 0], U[:, 0])
    W = S + abs(literal_completion(S)) + abs(G) + 2 * literal_kernel(A)
    return literal_propagation(literal_sym(W), A, alpha)


def build_asymmetric_case():
    rng = np.random.default_rng(0)
    values = rng.random((40, 40)) * (rng.random((40, 40)) < 0.3)
    values[:5] = values[:, :4] = 0
    np.fill_diagonal(values, 1)
    return with_mirna_similarity(load_demo(), values)


@pytest.mark.parametrize(
    ("data", "predictor", "a", "b"),
    [(load_demo(), MCLPMDA(), 0.05, 0.6), (build_asymmetric_case(), MCLPMDA(0.5, 0.3), 0.5, 0.3)],
)
def test_equals_the_literal_equations(data, predictor, a, b):
    A = data.associations
    by_mirna = literal_side(data.mirna_similarity, A, 6, a)
    by_disease = literal_side(data.disease_similarity_model1, A.T, 13, a)
    assert predictor.predict(data) == pytest.approx(b * by_mirna + (1 - b) * by_disease.T, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("is_symmetric", [True, False])
def test_equals_the_literal_equations_in_single_precision(is_symmetric):
    rng = np.random.default_rng(0)
    values = rng.random((150, 150)) * (rng.random((150, 150)) < 0.5)
    values = (values + values.T) / 2 if is_symmetric else values
    data = with_mirna_similarity(load_demo(150, 110), values)
    by_mirna = literal_side(data.mirna_similarity, data.associations, 6, 0.05)
    by_disease = literal_side(data.disease_similarity_model1, data.associations.T, 13, 0.05)
    expected = 0.6 * by_mirna + 0.4 * by_disease.T
    np.testing.assert_allclose(MCLPMDA().predict(data), expected, rtol=0, atol=1e-7)
