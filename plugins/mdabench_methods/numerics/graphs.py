"""Construction and normalization of similarity graphs, and label propagation on them."""

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from mdabench import Indices, Matrix, ratio
from mdabench_methods.numerics.linear_algebra import select_dtype

_WALK_TOLERANCE = 1e-6


def build_joint_network(mirna_graph: Matrix, associations: Matrix, disease_graph: Matrix) -> Matrix:
    """Build the adjacency matrix of the miRNAs followed by the diseases, without self-loops."""
    blocks = [[mirna_graph, associations], [associations.T, disease_graph]]
    return remove_self_loops(np.block(blocks))


def remove_self_loops(graph: Matrix) -> Matrix:
    """Return a copy of `graph` with a zero diagonal."""
    return np.where(np.eye(len(graph), dtype=bool), 0.0, graph)


def apply_threshold(similarity: Matrix, threshold: float) -> Matrix:
    """Return a copy of `similarity` in which the entries below `threshold` are 0."""
    return np.where(similarity >= threshold, similarity, 0.0)


def average_with_kernel(similarity: Matrix, mask: Matrix, kernel: Matrix) -> Matrix:
    """Return the mean of `similarity` and `kernel` where `mask` is set, and `kernel` elsewhere."""
    return np.where(mask > 0, (similarity + kernel) / 2, kernel)


def find_linked_nodes(graph: Matrix) -> Indices:
    """Find the indices of the nodes that have an edge to or from another node."""
    edges = (graph != 0) & ~np.eye(len(graph), dtype=bool)
    return np.flatnonzero(edges.any(axis=0) | edges.any(axis=1))


def find_components(graph: Matrix) -> list[Indices]:
    """Find the node indices of each weakly connected component."""
    count, labels = connected_components(graph != 0, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]


def normalize_symmetric(graph: Matrix) -> Matrix:
    """Return D^-1/2 `graph` D^-1/2 for the absolute column sums D. Zero columns stay zero."""
    scale = ratio(1.0, np.sqrt(np.abs(graph).sum(axis=0)))
    return graph * scale[:, None] * scale


def normalize_columns(graph: Matrix) -> Matrix:
    """Scale each column to an absolute sum of 1. Zero columns stay zero."""
    return graph * ratio(1.0, np.abs(graph).sum(axis=0))


def propagate_labels(graph: Matrix, labels: Matrix, alpha: float) -> Matrix:
    """Return the fixed point of X <- `alpha` `graph` X + (1 - `alpha`) `labels`."""
    return np.linalg.solve(np.eye(len(graph)) - alpha * graph, (1 - alpha) * labels)


def sum_walks(mirna_graph: Matrix, disease_graph: Matrix, start: Matrix, decay: float) -> Matrix:
    """Compute the fixed point of F <- decay L F R + start on the heterogeneous graph.

    It is the sum over k of decay^k L^k start R^k. Squaring L and R doubles the number of terms
    (Smith's method), and decay^k bounds the remainder because no eigenvalue exceeds 1.

    Args:
        mirna_graph: The miRNA similarity; L is its symmetric normalization.
        disease_graph: The disease similarity; R is its symmetric normalization.
        start: The initial scores, miRNAs x diseases.
        decay: The weight of one step, below 1.

    Returns:
        F, miRNAs x diseases.
    """
    dtype = select_dtype(start)
    left, right = (normalize_symmetric(g).astype(dtype) for g in (mirna_graph, disease_graph))
    total = start.astype(dtype)
    while True:
        total += decay * (left @ total @ right)
        decay *= decay
        if decay < _WALK_TOLERANCE:
            return total.astype(float)
        left, right = left @ left, right @ right
