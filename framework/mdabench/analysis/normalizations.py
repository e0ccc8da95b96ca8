"""Normalizations that put predictors' scores on one scale before they are added."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd
lazy from scipy.special import expit

from mdabench.arrays import Matrix, ratio
from mdabench.exceptions import MdabenchError


@dataclass(frozen=True)
class Normalization:
    """A way to put predictors' scores on one scale.

    Attributes:
        name: The name for `ensemble --normalization`.
        compute: A function from one predictor's flat candidate scores to as many finite numbers.
        description: One line for `mdabench plugins`.
    """

    name: str
    compute: Callable[[Matrix], Matrix]
    description: str = ""

    def __call__(self, scores: Matrix) -> Matrix:
        """Normalize `scores`, after replacing each NaN with their minimum."""
        missing = np.isnan(scores)
        filled = np.where(missing, 0.0 if missing.all() else np.nanmin(scores), scores)
        try:
            scaled = np.asarray(self.compute(filled), dtype=float)
        except Exception as error:
            raise MdabenchError(f"Normalization '{self.name}' failed: {error!r}.") from error
        if scaled.shape != scores.shape or not np.isfinite(scaled).all():
            raise MdabenchError(
                f"Normalization '{self.name}' must give one finite number for each score."
            )
        return scaled


def scale_to_unit_range(scores: Matrix) -> Matrix:
    return ratio(scores - scores.min(), np.ptp(scores))


def standardize_scores(scores: Matrix) -> Matrix:
    # Scaled first, so that the variance of extreme scores neither overflows nor underflows.
    scaled = scale_to_unit_range(scores)
    return ratio(scaled - scaled.mean(), scaled.std())


def apply_sigmoid(scores: Matrix) -> Matrix:
    return expit(scores)


def rank_scores(scores: Matrix) -> Matrix:
    return pd.Series(scores).rank(pct=True).to_numpy()


BUILT_IN_NORMALIZATIONS = (
    Normalization("max-min", scale_to_unit_range, "From 0 at the lowest score to 1 at the highest"),
    Normalization("z-score", standardize_scores, "Standard deviations from the mean"),
    Normalization("sigmoid", apply_sigmoid, "1 / (1 + exp(-score))"),
    Normalization("none", np.asarray, "The scores as they are"),
    Normalization("rank", rank_scores, "Rank over the number of candidates; ties share theirs"),
)
