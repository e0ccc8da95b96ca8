"""Similarities derived from profiles, and operations on a similarity matrix."""

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage

from mdabench import Indices, Mask, Matrix, ratio
from mdabench_methods.numerics.graphs import normalize_columns
from mdabench_methods.numerics.neighbors import round_ties


def normalize_rows(matrix: Matrix) -> Matrix:
    """Scale each row to an absolute sum of 1. Zero rows stay zero."""
    return normalize_columns(matrix.T).T


def compute_laplacian(graph: Matrix) -> Matrix:
    """Compute the degree matrix of `graph` minus `graph`."""
    return np.diag(graph.sum(axis=1)) - graph


def compute_jaccard(profiles: Matrix) -> Matrix:
    """Compute the Jaccard index of every two 0/1 rows; that of two empty rows is 0."""
    intersections, sizes = profiles @ profiles.T, profiles.sum(axis=1)
    return ratio(intersections, sizes[:, None] + sizes - intersections)


def compute_best_matches(profiles: Matrix | Mask, similarity: Matrix) -> Matrix:
    """Compute, for each profile, the maximum of 0 and the rows of `similarity` that it marks."""
    similarity = np.ascontiguousarray(similarity)
    return np.array([similarity[members].max(axis=0, initial=0.0) for members in profiles > 0])


def cluster_by_ward(similarity: Matrix, height: float) -> Indices:
    """Cluster by Ward's linkage on the distance 1 - `similarity`.

    The items enter in the order of their total distance, so that their order in `similarity`
    does not decide between tied merges.

    Args:
        similarity: A square matrix; its symmetric part is used.
        height: The linkage distance at which the tree is cut.

    Returns:
        The cluster index of each item, from 0 and without gaps.
    """
    clusters = np.zeros(len(similarity), dtype=np.intp)
    if len(similarity) > 1:
        distances = (1 - (similarity + similarity.T) / 2).clip(min=0).round(12)
        order = np.argsort(round_ties(distances.sum(axis=1)), kind="stable")
        condensed = distances[np.ix_(order, order)][np.triu_indices(len(order), 1)]
        clusters[order] = fcluster(linkage(condensed, "ward"), height, "distance") - 1
    return clusters
