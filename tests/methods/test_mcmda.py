import numpy as np
import pytest

from mdabench_methods.mcmda import MCMDA
from tests.methods.literal_forms import load_demo
from tests.methods.literal_mdhgi import literal_shrink


def literal_mcmda(A, threshold=5, step=1.5, rounds=500):
    Z = np.zeros(A.shape)
    for _ in range(rounds):
        X = literal_shrink(Z, threshold * np.sqrt(A.size))
        Z = Z + step * A * (1 - X)
        if np.linalg.norm(A * (1 - X)) / np.linalg.norm(A) < 1e-4:
            break
    return X


@pytest.mark.parametrize(
    ("size", "parameters"),
    [
        ((40, 30), {}),
        ((20, 30), {"threshold": 0.1, "step": 1.0}),
        ((40, 30), {"rounds": 3}),
        ((120, 90), {}),
    ],
)
@pytest.mark.slow
def test_equals_the_literal_equations(size, parameters):
    data = load_demo(*size)
    expected = literal_mcmda(data.associations, **parameters)
    assert np.abs(MCMDA(**parameters).predict(data) - expected).max() < 1e-4
