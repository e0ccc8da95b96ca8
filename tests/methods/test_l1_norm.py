from unittest import mock

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mdabench_methods import l1_norm
from mdabench_methods.l1_norm import L1Norm, _compute_accurate_distances, _solve_merged
from tests.methods.literal_forms import load_demo, with_mirna_similarity


def literal_side(W, Y, tolerance):
    W = W - np.diag(W.diagonal())
    V, previous = W, np.inf
    while True:
        Q = np.linalg.solve(np.diag(V.sum(axis=1)) - V + np.eye(len(V)), Y)
        squares = ((Q[:, None] - Q) ** 2).sum(axis=2)
        J = np.sum(W * np.sqrt(squares)) / 2 + np.sum((Q - Y) ** 2)
        if previous - J <= tolerance:
            return Q
        V, previous = W / (2 * np.sqrt(squares + 2.2e-16)), J


def literal_l1_norm(data, tolerance):
    by_mirna = literal_side(data.mirna_similarity, data.associations, tolerance)
    by_disease = literal_side(data.disease_similarity_model1, data.associations.T, tolerance)
    return (by_mirna + by_disease.T) / 2


@pytest.mark.parametrize("scale", [1, 0.3, 0])
def test_equals_the_literal_equations(scale):
    data = with_mirna_similarity(load_demo(), scale * load_demo().mirna_similarity)
    # The objective is quadratic near its minimum: a tolerance of 1e-6 leaves errors near 1e-3.
    assert L1Norm().predict(data) == pytest.approx(literal_l1_norm(data, 1e-6), abs=3e-3)


def test_converges_to_the_literal_minimum():
    data = load_demo()
    assert L1Norm(1e-11).predict(data) == pytest.approx(literal_l1_norm(data, 1e-11), abs=2e-5)


def test_distances_between_fused_rows_keep_their_relative_accuracy():
    rng = np.random.default_rng(0)
    rows = rng.random((4, 30))[rng.integers(4, size=25)] + 1e-9 * rng.random((25, 30))
    expected = pdist(rows, "sqeuclidean")
    np.testing.assert_allclose(_compute_accurate_distances(rows), expected, rtol=1e-6)


def test_merging_equal_items_leaves_the_minimum_unchanged():
    rows, columns = np.r_[np.arange(12), 3, 3, 7], np.r_[np.arange(10), 0, 0]
    W = 0.2 * load_demo().integrated_mirna_similarity[np.ix_(rows, rows)]
    Y = load_demo().associations[np.ix_(rows, columns)]
    assert _solve_merged(W, Y, 1e-11) == pytest.approx(literal_side(W, Y, 1e-11), abs=2e-5)


def test_merging_fused_rows_retains_the_minimum_and_the_order_within_it():
    rng = np.random.default_rng(0)
    groups, Y = np.arange(30) % 5, (rng.random((30, 8)) < 0.3).astype(float)
    W = np.where(groups[:, None] == groups, 3, 0.01) * rng.uniform(0.5, 1, (30, 30))
    W += W.T
    with mock.patch.object(l1_norm, "_solve_reweighted", wraps=l1_norm._solve_reweighted) as solve:
        actual, expected = _solve_merged(W, Y, 1e-11), literal_side(W, Y, 1e-11)
    assert len(solve.call_args.args[1]) == 5
    assert actual == pytest.approx(expected, abs=2e-5)
    # Fused rows differ by about 1e-9, and a ranking sees that.
    differences = ((each[5:] - each[:-5]).ravel() for each in (actual, expected))
    assert np.corrcoef(*differences)[0, 1] > 0.99
