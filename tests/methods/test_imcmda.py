import numpy as np
import pytest

from mdabench_methods.imcmda import IMCMDA
from tests.methods.literal_forms import load_demo


def literal_imcmda(data, rank, sweeps, seed):
    A, SM = data.associations, data.integrated_mirna_similarity
    SD = data.integrated_disease_similarity
    rng = np.random.default_rng(seed)
    H, W = rng.random((len(SM), rank)), rng.random((len(SD), rank))
    Z, P, Q = SM.T @ A @ SD, SM.T @ SM, SD.T @ SD
    for _ in range(sweeps):
        H = H * (Z @ W) / (P @ H @ W.T @ Q @ W + H)
        W = W * (Z.T @ H) / (Q @ W @ H.T @ P @ H + W)
    return SM @ H @ W.T @ SD.T


@pytest.mark.parametrize(("size", "rank", "sweeps"), [((40, 30), 100, 999), ((240, 180), 20, 200)])
@pytest.mark.slow
def test_equals_the_literal_equations(size, rank, sweeps):
    data = load_demo(*size)
    scores = IMCMDA(rank, sweeps).predict(data.for_task(seed=3))
    assert np.abs(scores - literal_imcmda(data, rank, sweeps, seed=3)).max() < 1e-4
