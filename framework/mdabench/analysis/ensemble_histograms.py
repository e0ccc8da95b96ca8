"""Upper bounds and estimates of the auprc or AUROC of weighted sums, from histograms of scores."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
lazy from scipy.sparse import csr_array

from mdabench.analysis.ensemble_scores import SplitCandidates, sum_weighted
from mdabench.arrays import Indices, Matrix, ratio

#: Each positive's term of a metric, from the positives at or above it, the negatives above it, and
#: the number of negatives. It must not decrease with the first, nor increase with the second.
type Term = Callable[[Matrix, Matrix, Matrix], Matrix]

TERMS: dict[str, Term] = {
    "auprc": lambda hits, ahead, _: hits / (hits + ahead + 1e-30),
    "auroc": lambda _, ahead, negatives: 1 - ahead / np.maximum(negatives, 1),
}
#: Estimates use at most this many negatives and positives of each split.
SAMPLE_SIZES = (8000, 4000)

# Scores are rescaled to the range from _FLOOR to 1. The leading bits of the float32 odds
# score / (_POLE - score) are the index of a bin, so bins are narrowest at both ends of the range.
_FLOOR, _POLE, _CEILING = 2.0**-12, 1 + 2.0**-10, 1 + 2.0**-13
# Ten times the relative error of a float32 sum of 20 positive terms.
_ROUNDING = 1.2e-5
# The number of scores that are computed at once; they should fit in the processor's cache.
_BATCH_SCORES = 2**18
# Each member's negatives are divided into this many levels.
_LEVELS = 48
# With fewer negatives or weighted sums than these, merging takes longer than it saves.
_MERGE_MINIMUMS = (20_000, 16)
#: The stages of a bound, each tighter and slower than the previous one: the fraction of negatives
#: that is not merged, and how often the number of bins is doubled.
STAGES = ((0.15, 0), (0.4, 1), (1.0, 3))


@dataclass(frozen=True, eq=False)
class Points:
    """Candidates of one class. A point may stand for several candidates."""

    #: Predictors x points.
    scores: Matrix
    #: Searches x points: the number of candidates that each search may use.
    counts: Indices
    _repeated: dict[int, Indices] = field(default_factory=dict)

    @cached_property
    def totals(self) -> Matrix:
        """The number of candidates in each search."""
        return self.counts.sum(axis=1).astype(np.float32)

    def repeat_counts(self, row_count: int) -> Indices:
        """Return `counts`, repeated for each of `row_count` weighted sums."""
        if row_count not in self._repeated:
            self._repeated[row_count] = np.tile(self.counts, row_count)
        return self._repeated[row_count]


#: Negatives and positives.
type Sample = tuple[Points, Points]


class _Binning:
    """Bins in descending order of score, with 2**`bits` for each doubling of the odds."""

    def __init__(self, bits: int) -> None:
        self._shift = 23 - bits
        extremes = np.array([_FLOOR * 0.99, _CEILING], dtype=np.float32)
        lowest, self._highest = map(int, self._truncate_odds(extremes))
        self.size = self._highest - lowest + 1

    def assign_bins(self, rescaled: Matrix) -> Indices:
        bins = self._truncate_odds(rescaled)
        # `count_scores` writes at these indices unchecked.
        return np.subtract(self._highest, bins, out=bins).clip(0, self.size - 1, out=bins)

    def count_scores(self, rescaled: Matrix, points: Points) -> Indices:
        """Return a histogram for each search and each row of `rescaled`, a sum on `points`."""
        row_count, point_count = rescaled.shape
        bins, shape = self.assign_bins(rescaled).ravel(), (row_count, self.size)
        starts = point_count * np.arange(row_count + 1, dtype=np.int32)
        histograms = np.empty((len(points.counts), *shape), dtype=np.int32)
        # A sparse matrix adds its duplicate entries twice as fast as `np.bincount`.
        matrix = csr_array((bins, bins, starts), shape)
        for histogram, counts in zip(histograms, points.repeat_counts(row_count), strict=True):
            matrix.data = counts
            matrix.toarray(out=histogram)
        return histograms

    def split_batches(self, row_count: int, point_count: int) -> Iterator[slice]:
        """Divide `row_count` weighted sums into batches."""
        size = max(1, _BATCH_SCORES // max(point_count, 2 * self.size))
        return (slice(start, start + size) for start in range(0, row_count, size))

    def _truncate_odds(self, rescaled: Matrix) -> Indices:
        odds = np.float32(_POLE) - rescaled
        bits = np.divide(rescaled, odds, out=odds).view(np.int32)
        bits >>= self._shift
        return bits


class SplitHistograms:
    """Bounds and estimates for weighted sums of `scores`, predictors x candidates, of one split."""

    def __init__(self, scores: Matrix, split: SplitCandidates, term: Term) -> None:
        positive, self._term = split.ranking.positive, term
        self._minimums, self._ranges = scores.min(axis=1), np.ptp(scores, axis=1)
        self._positives = np.ascontiguousarray(scores[:, positive])
        negatives = np.flatnonzero(~positive)
        negatives = negatives[np.argsort(split.folds[negatives], kind="stable")]
        self._positive_folds, self._negative_folds = split.folds[positive], split.folds[negatives]
        # The number of bins grows with the square root of the number of candidates.
        bits = min(int(math.log2(len(positive)) / 2), 8)
        self._binnings = [_Binning(bits + extra) for _, extra in STAGES]
        self._sample_binning = _Binning(min(bits, 7))
        self._negatives = split.allocate_array((len(scores), len(negatives)), np.float32)
        self._levels = split.allocate_array(self._negatives.shape, np.uint8)
        for member, values in enumerate(scores):
            self._negatives[member] = _rescale_scores(
                values[negatives], self._minimums[member], self._ranges[member]
            )
            self._levels[member] = _assign_levels(self._negatives[member], self._binnings[-1])

    def compute_bounds(
        self, members: Sequence[int], weights: Matrix, folds: Sequence[int], stage: int
    ) -> Matrix:
        """Return upper bounds, `folds` x rows of `weights`; NaN where there is no positive.

        Each positive is ranked ahead of the negatives in its bin, and tied with the positives.
        """
        binning, indices = self._binnings[stage], list(members)
        positives = _exclude_folds(self._positives[indices], self._positive_folds, folds)
        negatives = _exclude_folds(self._negatives[indices], self._negative_folds, folds)
        shares, bounds = self._compute_shares(members, weights), []
        unmerged, sizes = STAGES[stage][0], (len(self._negative_folds), len(weights))
        if unmerged < 1 and np.greater_equal(sizes, _MERGE_MINIMUMS).all():
            negatives = self._merge_negatives(indices, negatives, shares.mean(axis=0), unmerged)
        for batch in binning.split_batches(len(weights), negatives.scores.shape[1]):
            rescaled = self._combine_positives(indices, weights[batch], positives.scores)
            counts, hits, ahead, _ = _accumulate_counts(
                binning.count_scores(shares[batch] @ negatives.scores, negatives),
                binning.count_scores(rescaled, positives),
            )
            bounds.append(self._average_terms(counts, hits, ahead, negatives))
        return np.hstack(bounds)

    def draw_sample(self, members: Sequence[int], weights: Sequence[float], fold: int) -> Sample:
        """Sample the candidates outside `fold`, most densely at the top of a weighted sum."""
        shares = self._compute_shares(members, np.array([weights]))[0]

        def draw_points(scores: Matrix, folds: Indices, size: int, exponent: float) -> Points:
            indices = np.flatnonzero(folds != fold)
            edges = np.arange(len(indices) + 1)
            if len(indices) > size:
                combined = sum_weighted(shares, (scores[member] for member in members))
                indices = indices[np.argsort(-combined[indices])]
                edges = np.unique((len(indices) * np.linspace(0, 1, size) ** exponent).astype(int))
            middles = indices[(edges[:-1] + edges[1:]) // 2]
            return Points(scores.take(middles, axis=1), np.diff([edges]).astype(np.int32))

        positives = _rescale_scores(self._positives, self._minimums[:, None], self._ranges[:, None])
        return (
            draw_points(self._negatives, self._negative_folds, SAMPLE_SIZES[0], 3),
            draw_points(positives, self._positive_folds, SAMPLE_SIZES[1], 1.5),
        )

    def estimate_metric(self, sample: Sample, members: Sequence[int], weights: Matrix) -> Matrix:
        """Return an estimate for each row of `weights`; NaN if `sample` has no positive."""
        binning, shares = self._sample_binning, self._compute_shares(members, weights)
        classes = [Points(points.scores[list(members)], points.counts) for points in sample]
        estimates = []
        for batch in binning.split_batches(len(weights), classes[0].scores.shape[1]):
            counts, hits, ahead, tied = _accumulate_counts(
                *(binning.count_scores(shares[batch] @ p.scores, p) for p in classes)
            )
            # Each positive is in the middle of its bin.
            hits, ahead = hits.astype(float) - (counts - 1) / 2, ahead.astype(float) + tied / 2
            estimates.append(self._average_terms(counts, hits, ahead, classes[0]))
        return np.hstack(estimates)[0]

    def _average_terms(
        self, counts: Matrix, hits: Matrix, ahead: Matrix, negatives: Points
    ) -> Matrix:
        terms = self._term(hits, ahead, negatives.totals[:, None, None])
        return ratio(np.vecdot(counts, terms), counts.sum(axis=2), np.nan)

    def _compute_shares(self, members: Sequence[int], weights: Matrix) -> Matrix:
        """Return the weights of the rescaled scores that give the same ranking."""
        shares = weights * self._ranges[list(members)]
        return ratio(shares, shares.sum(axis=1, keepdims=True), 1 / len(members)).astype(np.float32)

    def _merge_negatives(
        self, members: list[int], negatives: Points, shares: Matrix, unmerged: float
    ) -> Points:
        """Merge the negatives that have the same level under each of `members`.

        A merged point takes the lowest score of each member, which can only move negatives down.
        The fraction `unmerged`, at the top of the sum by `shares`, is left as it is.
        """
        keys = np.zeros(len(self._negative_folds), dtype=np.intp)
        for member in members:
            keys *= _LEVELS
            keys += self._levels[member]
        sums, cell_count = shares @ negatives.scores, _LEVELS ** len(members)
        top = np.flatnonzero(sums > np.quantile(sums[::16], 1 - unmerged))
        keys[top] = cell_count + np.arange(len(top))
        scores = np.ones((len(members), cell_count + len(top)), dtype=np.float32)
        for minimums, values in zip(scores, negatives.scores, strict=True):
            np.minimum.at(minimums, keys, values)
        counts = np.zeros((len(negatives.counts), scores.shape[1]), dtype=np.int32)
        for totals, values in zip(counts, negatives.counts, strict=True):
            np.add.at(totals, keys, values)
        occupied = np.flatnonzero(counts.any(axis=0))
        return Points(scores.take(occupied, axis=1), counts.take(occupied, axis=1))

    def _combine_positives(self, members: list[int], weights: Matrix, scores: Matrix) -> Matrix:
        """Return rescaled sums, with the ties of the exact ones and no lower than those."""
        sums = sum_weighted(weights.T[..., None], scores)
        minimum, width = (weights @ a[members, None] for a in (self._minimums, self._ranges))
        # The margins exceed the rounding errors of the float64 and of the float32 sums.
        margin = 1e-15 * (weights @ abs(self._minimums[members, None]))
        rescaled = _rescale_scores(sums, minimum - margin, width)
        rescaled *= 1 + _ROUNDING
        rescaled[width[:, 0] == 0] = 1
        return rescaled


def _exclude_folds(scores: Matrix, own_folds: Indices, folds: Sequence[int]) -> Points:
    return Points(scores, np.array([own_folds != fold for fold in folds], dtype=np.int32))


def _accumulate_counts(negatives: Indices, positives: Indices) -> list[Matrix]:
    """Describe the bins that hold a positive in any histogram.

    Returns:
        The positives in each bin, and in or above it; the negatives above it, and in it.
    """
    occupied = np.flatnonzero(positives.any(axis=(0, 1)))
    counts, tied = positives.take(occupied, axis=2), negatives.take(occupied, axis=2)
    ahead = negatives.cumsum(axis=2, dtype=np.int32).take(occupied, axis=2) - tied
    hits = counts.cumsum(axis=2, dtype=np.int32)
    return [array.astype(np.float32) for array in (counts, hits, ahead, tied)]


def _rescale_scores(values: Matrix, minimum: Matrix, width: Matrix) -> Matrix:
    """Map `values` to float32 in the range from _FLOOR to 1, in the same order."""
    shifted = values - minimum
    shifted /= np.where(width > 0, width, 1.0) / (1 - _FLOOR)
    shifted += _FLOOR
    return shifted.astype(np.float32).clip(_FLOOR, 1)


def _assign_levels(rescaled: Matrix, binning: _Binning) -> Indices:
    """Return each score's index among _LEVELS quantile ranges, which are narrowest at the top."""
    bins = binning.assign_bins(rescaled)
    counts = np.bincount(bins)
    share_above = (counts.cumsum() - counts) / max(len(bins), 1)
    return (share_above**0.4 * _LEVELS).astype(np.uint8).take(bins)
