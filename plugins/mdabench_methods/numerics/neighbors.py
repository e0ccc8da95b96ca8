"""Nearest neighbors and groups. Tied items share their ranks, so row order has no effect."""

from collections.abc import Sequence

import numpy as np

from mdabench import Indices, Matrix

_TIE_DIGITS = 10


def compute_squared_distances(rows: Matrix) -> Matrix:
    """Compute the squared Euclidean distance between every two rows."""
    gram = rows @ rows.T
    squared_norms = gram.diagonal()
    return squared_norms[:, None] + squared_norms - 2 * gram


def round_ties(values: Matrix) -> Matrix:
    """Scale `values` to at most 1, and equalize those that differ only by rounding error."""
    return np.round(values / (np.abs(values).max() or 1.0), _TIE_DIGITS)


def compute_rank_bounds(similarity: Matrix) -> tuple[Indices, Indices]:
    """Count, for each entry, the greater entries of its row, and the greater or equal ones."""
    greater, greater_or_equal = np.empty((2, *similarity.shape), dtype=np.intp)
    for row, values in enumerate(-similarity):
        order = np.argsort(values)
        ordered = values[order]
        greater[row, order] = ordered.searchsorted(ordered, "left")
        greater_or_equal[row, order] = ordered.searchsorted(ordered, "right")
    return greater, greater_or_equal


def select_neighbors(
    similarity: Matrix, count: int, *, include_self: bool, decay: float = 1.0
) -> Matrix:
    """Select each row's most similar items.

    Args:
        similarity: A square matrix, in which greater means nearer.
        count: The number of neighbors; all items are selected if there are fewer.
        include_self: Whether an item can be its own neighbor.
        decay: The weight of each rank relative to the previous one.

    Returns:
        Weights 1, decay, decay^2, ... on each row's neighbors and 0 elsewhere. Tied items get the
        mean weight of their ranks.
    """
    distances = -round_ties(similarity)
    if not include_self:
        np.fill_diagonal(distances, np.inf)
    ranks = np.arange(len(distances))
    count = min(count, len(ranks) - (not include_self))
    totals = np.append(0.0, np.where(ranks < count, decay**ranks, 0.0).cumsum())
    weights = np.zeros(distances.shape)
    for row, values in enumerate(distances):
        ordered = np.sort(values)
        nearest = np.flatnonzero(values <= ordered[count - 1])
        first, last = (ordered.searchsorted(values[nearest], side) for side in ("left", "right"))
        weights[row, nearest] = (totals[last] - totals[first]) / (last - first)
    return weights


def average_within_groups(associations: Matrix, groups: Sequence[str | None]) -> Matrix:
    """Replace each row by the mean row of its family or cluster, or by 0 if it has none."""
    means = np.zeros(associations.shape)
    names = np.array([group or "" for group in groups])
    for group in set(filter(None, groups)):
        members = names == group
        means[members] = associations[members].mean(axis=0)
    return means
