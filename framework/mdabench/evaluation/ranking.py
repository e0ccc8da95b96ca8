"""Candidate pairs in order of score. No measure depends on the order of tied pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdabench.arrays import Indices, Mask, Matrix, ratio
from mdabench.data.dataset import LabelSet


class Steps(NamedTuple):
    """Cumulative counts at each of a sequence of score thresholds."""

    thresholds: Matrix
    #: The positives, and all candidates, that score at least the threshold.
    hits: Indices
    ranked: Indices
    #: The same counts strictly above the threshold.
    hits_above: Indices
    ranked_above: Indices

    @property
    def negatives_ahead(self) -> Matrix:
        """The negatives above the threshold, plus half of those at it."""
        return (self.ranked - self.hits + self.ranked_above - self.hits_above) / 2


@dataclass(frozen=True, eq=False)
class Ranking:
    """The scores and labels of the candidate pairs, as flat arrays of equal length.

    Attributes:
        scores: Each candidate's score; minus infinity if it is missing.
        positive: Whether each candidate is a positive.
        diseases: Each candidate's column index, in ascending order.
        mirnas: Each candidate's row index.
        threshold: The predictor's declared decision threshold, if any.
    """

    scores: Matrix
    positive: Mask
    diseases: Indices | None = None
    mirnas: Indices | None = None
    threshold: float | None = None

    @classmethod
    def from_scores(
        cls, scores: Matrix, labels: LabelSet, threshold: float | None = None
    ) -> Ranking:
        """Build the ranking of `labels` from miRNAs x diseases scores, with NaN for missing."""
        diseases, mirnas = np.divmod(np.flatnonzero(labels.candidates.T), len(scores))
        indices = mirnas * scores.shape[1] + diseases
        values = np.fmax(scores.take(indices), -np.inf)
        return cls(values, labels.positives.take(indices), diseases, mirnas, threshold)

    def select_candidates(self, mask: Mask) -> Ranking:
        """Return the ranking of the candidates in `mask`."""
        diseases, mirnas = (a if a is None else a[mask] for a in (self.diseases, self.mirnas))
        return Ranking(self.scores[mask], self.positive[mask], diseases, mirnas, self.threshold)

    @cached_property
    def positives(self) -> int:
        """The number of positives."""
        return int(np.count_nonzero(self.positive))

    @property
    def negatives(self) -> int:
        """The number of negatives."""
        return len(self.scores) - self.positives

    @property
    def has_both_classes(self) -> bool:
        """Whether there is a positive and a negative."""
        return bool(self.positives and self.negatives)

    @cached_property
    def steps(self) -> Steps:
        """The counts at each distinct score of a positive, from the highest down."""
        thresholds, tied = np.unique(self.scores[self.positive], return_counts=True)
        ranked, ranked_above = _count_at_least(self._sorted_scores, thresholds)
        hits = np.cumsum(tied[::-1])
        return Steps(thresholds[::-1], hits, ranked[::-1], hits - tied[::-1], ranked_above[::-1])

    @cached_property
    def within_diseases(self) -> DiseaseRankings:
        """The rank of each positive among the candidates of its own disease."""
        return DiseaseRankings(self)

    def average_precision(self) -> float:
        """Return the mean precision at the positives."""
        return self._average_over_positives(np.divide(self.steps.hits, self.steps.ranked))

    def trapezoid_area(self) -> float:
        """Return the area under the linearly interpolated precision-recall curve from (0, 1)."""
        steps = self.steps
        before = ratio(steps.hits_above, steps.ranked_above, fill=1.0)
        return self._average_over_positives((before + steps.hits / steps.ranked) / 2)

    def auroc(self) -> float:
        """Return the probability that a positive outscores a negative."""
        error_rates = ratio(self.steps.negatives_ahead, self.negatives, fill=np.nan)
        return self._average_over_positives(1 - error_rates)

    def precision_at(self, k: int) -> float:
        """Return the expected precision of the top `k` if ties are broken at random."""
        k = min(k, len(self.scores))
        if k < 1:
            return np.nan
        cutoff, values = self._sorted_scores[-k], self.scores[self.positive]
        ranked, above = _count_at_least(self._sorted_scores, cutoff)
        tied_share = (k - above) / (ranked - above)
        return float(((values > cutoff).sum() + (values == cutoff).sum() * tied_share) / k)

    @cached_property
    def _sorted_scores(self) -> Matrix:
        return np.sort(self.scores)

    def _average_over_positives(self, values: Matrix) -> float:
        tied = self.steps.hits - self.steps.hits_above
        return float((tied * values).sum() / self.positives) if self.positives else np.nan


class DiseaseRankings:
    """The rankings within each disease that has a positive, as counts for each positive."""

    def __init__(self, ranking: Ranking) -> None:
        diseases = ranking.diseases
        if diseases is None:
            diseases = np.zeros(len(ranking.scores), dtype=int)
        #: The column indices, and each positive's position among them.
        self.diseases, self.owners, self.positives = np.unique(
            diseases[ranking.positive], return_inverse=True, return_counts=True
        )
        starts, ends = np.searchsorted(diseases, [self.diseases, self.diseases + 1])
        self.candidates = ends - starts
        thresholds = ranking.scores[ranking.positive]
        counts = np.empty((4, len(thresholds)), dtype=int)
        offsets = np.cumsum([0, *self.positives]).tolist()
        for start, end, first, last in zip(starts, ends, offsets, offsets[1:], strict=False):
            own = thresholds[first:last]
            own.sort()
            counts[::2, first:last] = _count_at_least(own, own)
            counts[1::2, first:last] = _count_at_least(np.sort(ranking.scores[start:end]), own)
        #: One step for each positive, by disease and then by ascending score.
        self.steps = Steps(thresholds, *counts)

    def average_by_disease(self, values: Matrix) -> Matrix:
        """Return each disease's mean of `values`, which has one entry for each positive."""
        return np.bincount(self.owners, values, len(self.diseases)) / self.positives

    def compute_auprcs(self) -> Matrix:
        """Return each disease's average precision."""
        return self.average_by_disease(np.divide(self.steps.hits, self.steps.ranked))

    def compute_aurocs(self) -> Matrix:
        """Return each disease's AUROC; NaN for a disease without negatives."""
        ahead = self.average_by_disease(self.steps.negatives_ahead)
        return 1 - ratio(ahead, self.candidates - self.positives, fill=np.nan)


def _count_at_least(ascending: Matrix, thresholds: Matrix) -> tuple[Indices, Indices]:
    """Return how many values are at least, and strictly above, each threshold."""
    size = len(ascending)
    return size - ascending.searchsorted(thresholds), size - ascending.searchsorted(
        thresholds, "right"
    )


def average_precision(positive: Mask, scores: Matrix) -> float:
    """Compute average precision, equal to scikit-learn's `average_precision_score`.

    Args:
        positive: A flat array of labels.
        scores: A flat array of scores, without NaN.

    Returns:
        The average precision; NaN if there is no positive.
    """
    return Ranking(np.asarray(scores), np.asarray(positive, dtype=bool)).average_precision()
