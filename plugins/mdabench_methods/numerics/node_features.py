"""Features of a node from its similarities and its centrality (SimBoost; He et al. 2017)."""

from typing import Any

import numpy as np

from mdabench import Matrix, ratio
from mdabench_methods.numerics.graphs import remove_self_loops
from mdabench_methods.numerics.neighbors import select_neighbors

_DAMPING = 0.85
_POWER_TOLERANCE = 1e-12
_MAX_POWER_ITERATIONS = 1000


def count_in_bins(similarity: Matrix, bin_count: int) -> Matrix:
    """Count the entries of each row in `bin_count` equal bins of [0, 1]."""
    bins = (similarity * bin_count).round(10).astype(int).clip(0, bin_count - 1)
    return np.column_stack([(bins == index).sum(axis=1, dtype=float) for index in range(bin_count)])


def compute_graph_features(similarity: Matrix, statistics: Matrix, neighbor_count: int) -> Matrix:
    """Compute the features of each node in the graph of above-average similarities.

    Args:
        similarity: A square matrix.
        statistics: Features to average over each node's nearest neighbors.
        neighbor_count: The number of nearest neighbors.

    Returns:
        A row for each node: its degree, its `neighbor_count` largest similarities, the mean of
        its neighbors' `statistics`, the mean of those times the similarity, and its centralities.
    """
    symmetric = (similarity + similarity.T) / 2
    graph = remove_self_loops((symmetric > symmetric.mean()).astype(float))
    others = similarity[~np.eye(len(graph), dtype=bool)].reshape(len(graph), -1)
    largest = -np.sort(-others, axis=1)[:, :neighbor_count]
    weights = select_neighbors(similarity, neighbor_count, include_self=False)
    weights /= max(largest.shape[1], 1)
    means = weights @ statistics, (weights * similarity) @ statistics
    return np.column_stack([graph.sum(axis=1), largest, *means, compute_centralities(graph)])


def compute_centralities(graph: Any) -> Matrix:
    """Compute four centralities of each node of an undirected graph.

    Args:
        graph: The 0/1 adjacency matrix, dense or sparse.

    Returns:
        The columns betweenness, closeness (1 over the sum of the distances to the reachable
        nodes), eigenvector centrality and PageRank.
    """
    degrees = graph.sum(axis=1)
    eigenvector = pagerank = np.full(len(degrees), 1 / len(degrees))
    for _ in range(_MAX_POWER_ITERATIONS):
        previous = np.stack([eigenvector, pagerank])
        # Adding the identity makes the iteration converge on a bipartite graph too.
        eigenvector = graph @ eigenvector + eigenvector
        eigenvector /= eigenvector.sum()
        pagerank = _DAMPING * (graph @ ratio(pagerank, degrees))
        pagerank += (1 - pagerank.sum()) / len(degrees)
        if np.abs(previous - [eigenvector, pagerank]).sum() < _POWER_TOLERANCE:
            break
    path_centralities = _compute_path_centralities(graph)
    return np.column_stack([*path_centralities, eigenvector / eigenvector.max(), pagerank])


def _compute_path_centralities(graph: Any) -> tuple[Matrix, Matrix]:
    """Return betweenness and closeness by Brandes's algorithm, with a column for each source."""
    path_counts = np.eye(graph.shape[0])
    distances = np.zeros(graph.shape, dtype=np.int32)
    frontier, depth = path_counts, 0
    while (frontier := (graph @ frontier) * (path_counts == 0)).any():
        depth += 1
        path_counts += frontier
        distances[frontier > 0] = depth
    reciprocals, dependencies = ratio(1.0, path_counts), np.zeros(graph.shape)
    for level in range(depth, 1, -1):
        successors = (1 + dependencies) * reciprocals * (distances == level)
        dependencies += (graph @ successors) * path_counts * (distances == level - 1)
    return dependencies.sum(axis=1) / 2, ratio(1.0, distances.sum(axis=0))
