import numpy as np
import pytest

from mdabench_methods import gimda
from tests.methods.literal_forms import with_mirna_similarity
from tests.methods.small_cases import build_random_case, integrate_similarities

#: All 23 codes of the program, with the repeated count "P QQ PP P".
CODES = """
P QP QQ P, Q PP QP Q, Q PQ QP P, P PQ QQ P, Q PQ PP Q, P PQ QP Q, Q PP QQ P, P PQ PQ Q, P QP QP Q,
Q PP PP Q, P PQ QP P, P QQ PP P, P PP QQ P, P PP QP Q, Q PQ PP P, P PP PQ Q, P PQ PQ P, Q QP PP P,
Q PP PP P, P PQ PP P, P PP PP Q, P QP PP P, P PP PP P
"""


def literal_side(P, A):
    Q = 1 - P
    counts = [P, Q * (P @ P.T), P * (P @ Q.T), P * (Q @ P.T), P * (P @ P.T)]
    for code in CODES.split(","):
        factors = [{"P": P, "Q": Q}[letter] for letter in "".join(code.split())]
        counts.append(np.einsum("ab,ae,be,af,bf,fe->ab", *factors))
    features = []
    for G in counts:
        G = G * (1 - np.eye(len(G)))
        features.append(np.array([row / (row.sum() or 1) for row in G]).T @ A)
    X = np.stack(features, axis=2)
    design = X[(A > 0) & X.any(axis=2)]
    return X @ np.linalg.pinv(design, rcond=1e-12) @ np.ones(len(design))


def literal_gimda(data):
    A, SM, SD = integrate_similarities(data)
    return (literal_side(SM, A) + literal_side(SD, A.T).T) / 2


def test_equals_the_sums_over_all_four_node_subgraphs():
    data = build_random_case(empty=True)
    assert gimda.GIMDA().predict(data) == pytest.approx(literal_gimda(data), abs=1e-6)


def test_cancellation_leaves_no_counts_at_isolated_or_identical_nodes():
    data = build_random_case()
    P = integrate_similarities(data)[1]
    P[2] = P[:, 2] = 0
    P[3:6] = P[:, 3:6] = 0
    P[3:6, 3:6] = P[2, 2] = P[3, 6] = P[6, 3] = 1
    data = with_mirna_similarity(data, P)
    assert gimda.GIMDA().predict(data) == pytest.approx(literal_gimda(data), abs=1e-6)


def test_single_precision_changes_scores_little(monkeypatch):
    data = build_random_case(30, 25)
    expected = gimda.GIMDA().predict(data)
    monkeypatch.setattr(gimda, "select_dtype", lambda matrix: np.float32)
    assert gimda.GIMDA().predict(data) == pytest.approx(expected, abs=1e-3)
