import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from mdabench_methods.ease import EASE, RIDGES, select_ridge
from tests.methods.literal_forms import compute_auprc, load_demo
from tests.methods.small_cases import build_random_case


def regress_columns(A, ridge):
    """Predict each column by a ridge regression on all other columns."""
    predictions = np.zeros(A.shape)
    for j in range(A.shape[1]):
        X = np.delete(A, j, axis=1)
        predictions[:, j] = X @ np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ A[:, j])
    return predictions


def literal_ease(A, ridge):
    return (regress_columns(A, ridge) + regress_columns(A.T, ridge).T) / 2


def test_equals_one_regression_per_column_and_row():
    data = build_random_case(empty=True)
    assert EASE(3).predict(data) == pytest.approx(literal_ease(data.associations, 3), abs=1e-10)


def test_selects_ridge_on_validation_pairs_and_refits_on_all():
    data = load_demo()
    training, held_out = data.validation_split()
    candidates = training.associations == 0

    def evaluate_ridge(ridge):
        scores = literal_ease(training.associations, ridge).round(12)
        return average_precision_score(held_out[candidates], scores[candidates])

    ridge = max(RIDGES, key=evaluate_ridge)
    assert select_ridge(data) == ridge
    assert EASE().predict(data) == pytest.approx(literal_ease(data.associations, ridge), abs=1e-10)


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(("ridge", "expected"), [(100, 0.198), (300, 0.206)])
def test_auprc_equals_that_of_an_independent_program(hmdd2, ridge, expected):
    assert compute_auprc(EASE(ridge), hmdd2) == pytest.approx(expected, abs=0.001)
