import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mdabench_methods.numerics.regression import fit_logistic
from mdabench_methods.rwbrmda import RWBRMDA
from tests.methods.literal_forms import literal_propagation
from tests.methods.small_cases import build_random_case, integrate_similarities


def test_equals_the_literal_equations():
    data = build_random_case(60, 6)
    A, SM, _ = integrate_similarities(data)
    R = literal_propagation(SM / SM.sum(0), SM / SM.sum(0), 0.9)
    neighbors = np.argsort(-R, axis=0)[:15].T
    scores = RWBRMDA().predict(data)
    for labels, actual in zip(A.T, scores.T, strict=True):
        X = [[1, R[N, i] @ labels[N], R[N, i] @ (1 - labels[N])] for i, N in enumerate(neighbors)]
        model = LogisticRegression(
            alpha=1e-8, fit_intercept=False, solver="newton-cholesky", tol=1e-12
        )
        assert actual == pytest.approx(model.fit(X, labels).predict_proba(X)[:, 1], abs=1e-6)


def test_separable_classes_keep_their_order():
    x = np.linspace(0, 1, 10)
    fitted = fit_logistic(np.column_stack([x**0, x])[None], (x > 0.8)[None] * 1.0)[0]
    assert fitted == pytest.approx([0] * 8 + [1] * 2, abs=1e-3)
    assert (np.diff(fitted[:9]) > 0).all()
