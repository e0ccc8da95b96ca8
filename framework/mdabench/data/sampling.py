"""Sampling of negatives: unknown pairs that stand in for absent associations."""

import math
from typing import Literal, get_args

import numpy as np

from mdabench.arrays import Indices, Mask
from mdabench.exceptions import MdabenchError

Sampling = Literal["uniform", "degree-matched"]
_TIE_TOLERANCE = 1e-12


def sample_negative_pairs(
    positives: Mask,
    pool: Mask,
    ratio: float,
    sampling: Sampling,
    rng: np.random.Generator,
    training: Mask | None = None,
) -> Indices:
    """Draw negatives for `positives` from `pool`, without replacement.

    With "degree-matched", the positives take turns in random order. Each takes the remaining pair
    whose miRNA degree and disease degree are nearest to its own, by the sum of the absolute
    differences of log(1 + degree). Ties are broken at random.

    Args:
        positives: The pairs that need negatives, miRNAs x diseases.
        pool: The pairs that may be drawn. A positive is never drawn.
        ratio: The number of negatives for each positive. A smaller pool is returned whole.
        sampling: "uniform" or "degree-matched".
        rng: The source of random numbers.
        training: The pairs that degrees are counted on; by default, `positives`.

    Returns:
        The flat indices of the negatives, in ascending order.

    Raises:
        MdabenchError: If `ratio` is not positive and finite, or `sampling` is unknown.
    """
    if not 0 < ratio < math.inf:
        raise MdabenchError(f"ratio must be a positive finite number; got {ratio}.")
    if sampling not in get_args(Sampling):
        raise MdabenchError(f"sampling must be 'uniform' or 'degree-matched'; got {sampling!r}.")
    targets, candidates = np.flatnonzero(positives), np.flatnonzero(pool & ~positives)
    count = max(round(ratio * len(targets)), min(len(targets), 1))
    if count >= len(candidates):
        return candidates
    if sampling == "uniform":
        return np.sort(rng.choice(candidates, count, replace=False))
    targets = np.resize(rng.permutation(targets), count)
    return np.sort(
        _match_degrees(targets, candidates, positives if training is None else training, rng)
    )


def _match_degrees(
    targets: Indices, candidates: Indices, training: Mask, rng: np.random.Generator
) -> Indices:
    """Return a candidate for each target. Pairs with equal degrees form one bin."""
    row_degrees, row_bins = np.unique(np.log1p(training.sum(axis=1)), return_inverse=True)
    column_degrees, column_bins = np.unique(np.log1p(training.sum(axis=0)), return_inverse=True)
    bins = (row_bins[:, None] * len(column_degrees) + column_bins).ravel()
    candidates = rng.permutation(candidates)
    candidates = candidates[np.argsort(bins[candidates], kind="stable")]
    remaining = np.bincount(bins[candidates], minlength=len(row_degrees) * len(column_degrees))
    starts = np.cumsum(remaining) - remaining

    def find_nearest_bins(origin: int) -> list[int]:
        row, column = divmod(origin, len(column_degrees))
        distances = np.add.outer(
            abs(row_degrees - row_degrees[row]), abs(column_degrees - column_degrees[column])
        ).ravel()
        distances[remaining == 0] = np.inf
        return np.flatnonzero(distances <= distances.min() + _TIE_TOLERANCE).tolist()

    nearest: dict[int, list[int]] = {}
    matches = []
    for origin in bins[targets].tolist():
        tied = [index for index in nearest.get(origin, [origin]) if remaining[index]]
        tied = nearest[origin] = tied or find_nearest_bins(origin)
        chosen = tied[0]
        if len(tied) > 1:
            chosen = rng.choice(tied, p=remaining[tied] / remaining[tied].sum())
        remaining[chosen] -= 1
        matches.append(starts[chosen] + remaining[chosen])
    return candidates[matches]
