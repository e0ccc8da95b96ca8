import numpy as np
import pytest
from numpy.linalg import inv

from mdabench_methods.lfemda import LFEMDA
from tests.methods.literal_forms import load_demo


def literal_lfemda(A, Sm, Sd, seed, r=50, l0=6, l1=0.1, u=3, sweeps=301):
    rng, identity = np.random.default_rng(seed), np.eye(r)
    M, D = rng.random((r, len(Sm))), rng.random((r, len(Sd)))
    X, Y = M + rng.random(M.shape), D + rng.random(D.shape)
    for _ in range(sweeps):
        M = inv(D @ D.T + l1 * X @ X.T + (l0 + u) * identity) @ (D @ A.T + l1 * X @ Sm + u * X)
        D = inv(M @ M.T + l1 * Y @ Y.T + (l0 + u) * identity) @ (M @ A + l1 * Y @ Sd + u * Y)
        X = inv(l1 * M @ M.T + u * identity) @ (l1 * M @ Sm + u * M)
        Y = inv(l1 * D @ D.T + u * identity) @ (l1 * D @ Sd + u * D)
    return M.T @ D


@pytest.mark.slow
def test_equals_the_literal_equations():
    data = load_demo().start_task(seed=3)
    Sm, Sd = data.sequence_similarity, data.disease_similarity_model1
    expected = literal_lfemda(data.associations, Sm, Sd, seed=3)
    assert LFEMDA().predict(data) == pytest.approx(expected, abs=1e-8)
    assert data.inputs_read == {"disease_similarity"}


def test_the_functional_variant_needs_no_sequences():
    data = load_demo().for_task(seed=1)
    predictor = LFEMDA(8, 2.0, 0.5, 1.0, sweeps=5, mirna_input="functional")
    Sm, Sd = data.mirna_similarity, data.disease_similarity_model1
    expected = literal_lfemda(data.associations, Sm, Sd, 1, 8, 2.0, 0.5, 1.0, sweeps=5)
    assert predictor.predict(data) == pytest.approx(expected, abs=1e-8)
    assert (predictor.requires, LFEMDA().requires) == ((), ("sequences",))
