import numpy as np
import pytest
from sklearn.linear_model import Lasso

from mdabench_methods.numerics.regression import solve_lasso
from mdabench_methods.snmda import SNMDA
from tests.methods.literal_forms import literal_propagation, load_demo
from tests.methods.literal_mdhgi import literal_sym
from tests.methods.small_cases import build_random_case


def fit_lasso(A, i, among):
    model = Lasso(0.01 / (2 * A.shape[1]), fit_intercept=False, tol=1e-10, max_iter=10**6)
    z = np.zeros(len(A))
    z[among] = model.fit(A[among].T, A[i]).coef_
    return z


def literal_side(A, S):
    others = ~np.eye(len(A), dtype=bool)
    C = abs(np.array([fit_lasso(A, i, fit_lasso(A, i, others[i]) > 1e-5) for i in range(len(A))]))
    R = (C + C.T) / 2
    return literal_propagation(literal_sym(np.where(S == 0, R, S + R / 2)), A, 0.5)


def test_equals_the_literal_equations():
    data = build_random_case(13, 13)
    A = data.associations
    assert np.linalg.matrix_rank(A) == 13, "otherwise the lasso's solution need not be unique"
    Fm = literal_side(A, data.mirna_similarity)
    Fd = literal_side(A.T, data.disease_similarity_model1)
    assert SNMDA(gap=1e-9).predict(data) == pytest.approx(Fm + Fd.T, abs=1e-4)


def test_each_code_is_within_the_gap_of_the_optimum():
    A = load_demo().associations
    others = ~np.eye(len(A), dtype=bool)
    exact = np.array([fit_lasso(A, i, others[i]) for i in range(len(A))])
    codes = solve_lasso(A, others, penalty=0.01, gap=0.01, step=0.2)
    actual, optimum = (((A - z @ A) ** 2).sum(1) + 0.01 * abs(z).sum(1) for z in (codes, exact))
    assert not codes.diagonal().any()
    assert (actual <= 1.01 * optimum).all()


@pytest.mark.slow
def test_single_precision_codes_are_within_the_gap_of_double_precision_ones():
    A = load_demo(170, 120).associations
    others = ~np.eye(len(A), dtype=bool)
    single, double = (solve_lasso(A, others, 0.01, gap, step=0.2) for gap in (0.01, 0.001))
    actual, optimum = (((A - z @ A) ** 2).sum(1) + 0.01 * abs(z).sum(1) for z in (single, double))
    assert np.array_equal(single, single.astype(np.float32))
    assert (actual <= 1.01 * optimum).all()


def test_merging_equal_profiles_leaves_the_codes_unchanged():
    A = load_demo().associations[np.r_[np.arange(30), 3, 3, 3, 7, 12, 12]]
    A[[20, 21]] = 0
    codes = solve_lasso(A, ~np.eye(len(A), dtype=bool), 0.01, 0.01, 0.2)
    codes = abs(solve_lasso(A, codes > 1e-5, 0.01, 0.01, 3.0))
    assert SNMDA()._build_similarity(A) == pytest.approx((codes + codes.T) / 2, abs=1e-9)
