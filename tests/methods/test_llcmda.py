import numpy as np
import pytest

from mdabench_methods import llcmda
from mdabench_methods.llcmda import LLCMDA
from tests.methods.literal_forms import literal_propagation, load_demo
from tests.methods.literal_mdhgi import literal_kernel, literal_sym
from tests.methods.small_cases import build_random_case, build_training_data


def literal_side(A, S):
    K, Z = literal_kernel(A), np.zeros(S.shape)
    for i in range(len(A)):
        v = np.linalg.solve((A - A[i]) @ (A - A[i]).T + np.diag(K[i] ** 2), np.ones(len(A)))
        Z[:, i] = np.maximum(v / v.sum(), 0)
    return sum(literal_propagation(literal_sym(W), A, 0.5) for W in (S, (Z + Z.T) / 2))


@pytest.mark.parametrize(
    "build_case", [build_random_case, load_demo], ids=["distinct", "repeated profiles"]
)
def test_equals_the_literal_equations(build_case):
    data = build_case()
    A = data.associations
    Fm = literal_side(A, data.mirna_similarity)
    Fd = literal_side(A.T, data.disease_similarity_model1)
    assert LLCMDA().predict(data) == pytest.approx(Fm + Fd.T, abs=1e-6)


def test_a_hub_whose_penalties_vanish_leaves_the_system_solvable():
    known = np.eye(120, 100, dtype=bool)
    known[100] = known[101, :50] = known[102, 50:] = True
    assert np.isfinite(LLCMDA().predict(build_training_data(known))).all()


@pytest.mark.parametrize("max_iterations", [25, 2])
def test_batched_solver_equals_direct_solves(monkeypatch, max_iterations):
    monkeypatch.setattr(llcmda, "_MAX_ITERATIONS", max_iterations)
    data = load_demo(90, 60)
    A, penalties = data.associations, np.maximum(data.mirna_kernel**2, 1e-8)
    systems = (A - A[:, None]) @ (A - A[:, None]).mT + penalties[:, None] * np.eye(len(A))
    expected = np.linalg.solve(systems, np.ones(len(A)))
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(llcmda._encode_profiles(A, penalties), expected, rtol=0, atol=1e-6)
