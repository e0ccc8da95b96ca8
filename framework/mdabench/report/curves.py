"""Precision-recall and ROC curves with a fixed number of points, so that folds can be averaged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdabench.arrays import Matrix, ratio
from mdabench.evaluation.ranking import Ranking

POINT_COUNT = 200
# Denser at low recall, where precision changes fastest.
_RECALLS = np.linspace(0, 1, POINT_COUNT) ** 2


class Curve(NamedTuple):
    """The points of a curve, and the exact area under it."""

    x: Matrix
    y: Matrix
    area: float


def compute_precision_recall(ranking: Ranking) -> Curve:
    """Return the step curve whose area is the average precision: tied scores give a flat step."""
    steps = ranking.steps
    indices = np.searchsorted(steps.hits / ranking.positives, _RECALLS)
    precisions = ratio(steps.hits[indices], steps.ranked[indices])
    return Curve(_RECALLS, precisions, ranking.average_precision())


def compute_roc(ranking: Ranking) -> Curve:
    """Return the ROC curve of `ranking`."""
    steps = ranking.steps
    hits = np.column_stack([steps.hits_above, steps.hits]).ravel()
    ranked = np.column_stack([steps.ranked_above, steps.ranked]).ravel()
    false_rates = ratio(ranked - hits, ranking.negatives)
    return _resample_roc(false_rates, hits / ranking.positives, ranking.auroc())


def compute_pairwise_roc(aurocs: Matrix) -> Curve:
    """Return the ROC curve of single test pairs, each at the false positive rate 1 - its AUROC."""
    false_rates = np.sort(1 - aurocs[~np.isnan(aurocs)])
    true_rates = np.repeat(np.linspace(0, 1, len(false_rates) + 1), 2)[1:-1]
    return _resample_roc(np.repeat(false_rates, 2), true_rates, float(1 - false_rates.mean()))


def average_curves(curves: Sequence[Curve]) -> Curve:
    """Return the pointwise mean of `curves`, whose area is the mean of their areas."""
    x, y, area = (np.mean(values, axis=0) for values in zip(*curves, strict=True))
    return Curve(x, y, float(area))


def _resample_roc(x: Matrix, y: Matrix, area: float) -> Curve:
    """Sample at equal steps of x + y, which preserves vertical and horizontal segments."""
    x, y = np.r_[0, x, 1], np.r_[0, y, 1]
    distances = np.linspace(0, 2, POINT_COUNT)
    return Curve(np.interp(distances, x + y, x), np.interp(distances, x + y, y), area)
