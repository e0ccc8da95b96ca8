import numpy as np
import pytest

from mdabench_methods.hnmda_like import HNMDALike
from tests.methods.literal_forms import literal_propagation
from tests.methods.small_cases import build_random_case, integrate_similarities


def build_features(S):
    Q = np.log(1 + len(S) * literal_propagation(S / S.sum(axis=0), np.eye(len(S)), 0.5))
    U, D, _ = np.linalg.svd(Q)
    return U[:, :6] * np.sqrt(D[:6])


def solve_ridge(X, A, other):
    design = np.kron(X, other)
    solution = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ A.ravel())
    return solution.reshape(X.shape[1], -1)


def test_converges_to_the_optimum_of_explicit_ridge_regressions():
    A, SM, SD = integrate_similarities(data := build_random_case(empty=True))
    X, Y, H = build_features(SM), build_features(SD), np.random.default_rng(5).random((6, 2))
    for _ in range(300):
        W = solve_ridge(X, A, Y @ H)
        H = solve_ridge(Y, A.T, X @ W)
    actual = HNMDALike(features=6, rank=2, rounds=300).predict(data)
    assert actual == pytest.approx(X @ W @ H.T @ Y.T, abs=1e-6)
