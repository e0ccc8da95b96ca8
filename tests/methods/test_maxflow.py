"""Only the total of a maximum flow is unique, so a linear program verifies the scores."""

import numpy as np
import pytest
from scipy.optimize import linprog

from mdabench_methods.maxflow import MaxFlow
from tests.methods.small_cases import (
    build_matrix,
    build_random_case,
    build_training_data,
    compute_group_fraction,
    join_graphs,
)


def literal_capacities(data, y):
    A, FS, SS = data.associations, data.mirna_similarity, data.disease_similarity

    def pair(b, j):
        f, g = (
            compute_group_fraction(A, groups, b, j) for groups in (data.families, data.clusters)
        )
        return A[b, j] * y * (1 + f / 3 + g / 5)

    return np.round(
        1000 * join_graphs(FS * (FS >= 0.4), build_matrix(*A.shape, pair), SS * (SS >= 0.1))
    )


def solve_max_flow(capacities, start, sink_capacities):
    """From node `start`, with at most `sink_capacities[node]` leaving for the sink at each node."""
    nodes, (tails, heads) = np.eye(len(capacities)), np.nonzero(capacities)
    balance = np.hstack([nodes[:, heads] - nodes[:, tails], -nodes, nodes[:, [start]]])
    limits = [
        *capacities[tails, heads],
        *np.pad(sink_capacities, (0, len(nodes) - len(sink_capacities))),
        1e9,
    ]
    total = -np.eye(len(limits))[-1]
    bounds = [(0, limit) for limit in limits]
    return -linprog(total, A_eq=balance, b_eq=np.zeros(len(nodes)), bounds=bounds).fun


@pytest.mark.parametrize("y", [10_000, 2])
def test_the_scores_are_a_maximum_flow(y):
    data = build_random_case(empty=True)
    A, capacities = data.associations, literal_capacities(data, y)
    scores = MaxFlow(pair_capacity=y).predict(data)
    assert not scores[A == 1].any()
    for j, flows in enumerate(scores.T):
        maximum = solve_max_flow(capacities, len(A) + j, 1e9 * (1 - A[:, j]))
        assert flows.sum() == pytest.approx(maximum, abs=0.5)
        assert solve_max_flow(capacities, len(A) + j, flows) == pytest.approx(maximum, abs=0.5)


def test_huge_capacities_do_not_overflow():
    scores = MaxFlow(pair_capacity=1e12).predict(build_training_data([[1, 1], [0, 1]]))
    assert scores.tolist() == [[0, 0], [1e9, 0]]
