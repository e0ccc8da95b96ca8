import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.optimize import Bounds, minimize

from mdabench_methods.snmfmda import SNMFMDA, _factorize_symmetric, _fit_factor
from tests.methods.literal_forms import literal_kronecker_rls, load_demo


def fit_nearest_product(S):
    """P P' for the P >= 0 that a general-purpose optimizer finds."""

    def objective(flat):
        P = flat.reshape(S.shape)
        return np.sum((P @ P.T - S) ** 2), 4 * ((P @ P.T - S) @ P).ravel()

    start = sqrtm(S.astype(complex)).real.clip(min=0).ravel()
    result = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=Bounds(0), tol=1e-13)
    P = result.x.reshape(S.shape)
    return P @ P.T


def test_equals_the_literal_equations():
    data = load_demo(24, 20)
    P = fit_nearest_product(data.integrated_mirna_similarity)
    Q = fit_nearest_product(data.integrated_disease_similarity)
    expected = literal_kronecker_rls(P, Q, data.associations, 1)
    assert SNMFMDA(tolerance=1e-9).predict(data) == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_default_tolerance_gives_a_near_optimal_residual():
    S = load_demo().integrated_mirna_similarity
    P = _factorize_symmetric(S, SNMFMDA().tolerance)
    excess = np.linalg.norm(S - P @ P.T) - np.linalg.norm(S - fit_nearest_product(S))
    assert P.min() >= 0
    assert excess < 1e-3 * np.linalg.norm(S)


def test_merging_equal_rows_leaves_the_factor_unchanged():
    rows = np.r_[np.arange(20), 3, 3, 3, 7]
    S = load_demo().integrated_mirna_similarity[np.ix_(rows, rows)]
    assert _factorize_symmetric(S, 1e-4) == pytest.approx(_fit_factor(S, 1e-4), abs=1e-6)
