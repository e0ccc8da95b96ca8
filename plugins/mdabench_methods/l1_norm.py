"""Semi-supervised learning on an L1-norm graph."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import cho_factor, cho_solve
lazy from scipy.spatial.distance import squareform

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import find_linked_nodes
from mdabench_methods.numerics.linear_algebra import find_distinct_rows
from mdabench_methods.numerics.neighbors import compute_squared_distances

_SMOOTHING = 2.2e-16
#: Below this squared distance, relative to the largest squared norm, rows count as fused.
_FUSED_DISTANCE = 1e-8
#: Rows within this distance become one row, as soon as that leaves at most this fraction of rows.
_MERGED_DISTANCE, _MERGED_FRACTION = 1e-7, 0.75


@dataclass(frozen=True)
class L1Norm(Predictor):
    """The mean over both sides of the Q that minimizes sum W(a,b) ||q_a - q_b|| / 2 + ||Q - Y||^2.

    The distances are not squared, so similar items fuse to one profile. Follows the authors' code,
    which reweights a least-squares problem until the objective stops decreasing. Here the weights
    have momentum and fused rows are merged, which reaches the same unique minimum sooner. W is the
    functional similarity or semantic model 1, with negative values as 0.

    Attributes:
        tolerance: It stops when a step without momentum lowers the objective by at most this.
    """

    name = "l1-norm"
    citation = "Liang, Yu, Wong and Luo 2018, J Transl Med, doi:10.1186/s12967-018-1741-y"
    category = "machine learning"
    fidelity = "from-code"
    files = ()
    cost = 0.5

    tolerance: float = 1e-6

    def __post_init__(self) -> None:
        require(self.tolerance > 0, self, "tolerance > 0")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = self._smooth_labels(data.mirna_similarity, data.associations)
        by_disease = self._smooth_labels(data.disease_similarity_model1, data.associations.T)
        return (by_mirna + by_disease.T) / 2

    def _smooth_labels(self, similarity: Matrix, labels: Matrix) -> Matrix:
        graph = (similarity + similarity.T).clip(min=0) / 2
        linked = find_linked_nodes(graph)
        scores = labels.copy()
        if len(linked):
            scores[linked] = _solve_merged(
                graph[np.ix_(linked, linked)], labels[linked], self.tolerance
            )
        return scores


def _solve_merged(graph: Matrix, labels: Matrix, tolerance: float) -> Matrix:
    """Merge equal items, which stay fused, and equal label columns; then minimize."""
    rows, row_inverse, counts = find_distinct_rows(np.hstack([graph, labels]))
    columns, column_inverse, column_counts = find_distinct_rows(labels.T)
    edges = squareform(graph[np.ix_(rows, rows)] * np.outer(counts, counts), checks=False)
    scale = np.sqrt(column_counts)
    scores = _solve_reweighted(
        edges, labels[np.ix_(rows, columns)] * scale, 1.0 * counts, tolerance
    )
    return (scores / scale)[np.ix_(row_inverse, column_inverse)]


def _solve_reweighted(
    edges: Matrix, labels: Matrix, counts: Matrix, tolerance: float, start: Matrix | float = 0.5
) -> Matrix:
    """Minimize the objective from the distances `start`.

    `edges` and the distances have one entry per unordered pair. A row stands for `counts` items.
    """

    def solve_weighted(weights: Matrix) -> tuple[Matrix, Matrix, float]:
        """Solve (Laplacian + C) Q = C Y. Return Q, the distances of its rows, and the objective."""
        system = squareform(-weights)
        np.fill_diagonal(system, counts - system.sum(axis=1))
        factor = cho_factor(system, check_finite=False)
        scores = cho_solve(factor, counts[:, None] * labels, check_finite=False)
        distances = np.sqrt(_compute_accurate_distances(scores) + _SMOOTHING)
        return scores, distances, edges @ distances + np.sum(counts @ (scores - labels) ** 2)

    _, previous, objective = solve_weighted(edges / (2 * start))
    extrapolated, streak = previous, 0
    while True:
        scores, distances, value = solve_weighted(edges / (2 * extrapolated))
        if objective - value > tolerance:
            streak += 1
            # The distance of a fusing pair decreases by a constant factor.
            extrapolated = distances * (distances / previous) ** (streak / (streak + 3))
            extrapolated = extrapolated.clip(min=np.sqrt(_SMOOTHING))
            previous, objective = distances, value
        elif streak:
            extrapolated, streak = previous, 0
        else:
            return scores
        distance_matrix = squareform(distances)
        anchors = (distance_matrix < _MERGED_DISTANCE).argmax(axis=1)
        first, groups = np.unique(anchors, return_inverse=True)
        if 1 < len(first) < _MERGED_FRACTION * len(labels):
            members = np.eye(len(first))[:, groups]
            merged_edges = squareform(members @ squareform(edges) @ members.T, checks=False)
            start = squareform(distance_matrix[np.ix_(first, first)])
            sizes = members @ counts
            means = (members * counts) @ labels / sizes[:, None]
            merged = _solve_reweighted(merged_edges, means, sizes, tolerance, start)
            # One unmerged step restores the small differences by which fused rows are ranked.
            squares = squareform(_compute_accurate_distances(merged))[np.ix_(groups, groups)]
            return solve_weighted(edges / (2 * np.sqrt(squareform(squares) + _SMOOTHING)))[0]


def _compute_accurate_distances(rows: Matrix) -> Matrix:
    """Compute condensed squared distances. Fused rows are recentered to avoid cancellation."""
    squares = compute_squared_distances(rows)
    anchors = (squares <= _FUSED_DISTANCE * np.vecdot(rows, rows).max()).argmax(axis=1)
    while (anchors != anchors[anchors]).any():
        anchors = anchors[anchors]
    for anchor in np.flatnonzero(np.bincount(anchors) > 1):
        fused = np.flatnonzero(anchors == anchor)
        squares[np.ix_(fused, fused)] = compute_squared_distances(rows[fused] - rows[anchor])
    return squareform(squares, checks=False).clip(min=0)
