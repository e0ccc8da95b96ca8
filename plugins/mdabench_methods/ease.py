"""EASE: ridge regression of each column of the associations on the other columns.

Steck 2019, WWW: a recommender that was not published for this task. It follows RecBole's code. The
paper regresses in one direction; here the scores are the mean of both. Unless `ridge` is given, it
is selected on a random fifth of the training pairs, and the model is then fitted to all of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, average_precision, require
from mdabench_methods.numerics.linear_algebra import compute_spectrum

RIDGES = (10, 30, 100, 300, 1000, 3000, 10_000)


@dataclass(frozen=True)
class EASE(Predictor):
    """A linear autoencoder with a zero diagonal, in closed form.

    Attributes:
        ridge: The weight of the squared coefficients; None selects one of `RIDGES`.
    """

    name = "ease"
    citation = "Steck 2019, WWW"
    category = "machine learning"
    fidelity = "from-code"
    stochastic = True
    files = ()
    cost = 0.3

    ridge: float | None = None

    def __post_init__(self) -> None:
        require(self.ridge is None or self.ridge > 0, self, "ridge > 0")

    def predict(self, data: TrainingData) -> Matrix:
        return next(iter_scores(data.associations, [self.ridge or select_ridge(data)]))


def select_ridge(data: TrainingData) -> float:
    """Select the one of `RIDGES` with the best average precision on a validation split."""
    training, held_out = data.validation_split()
    if not held_out.any():
        return RIDGES[0]
    candidates = training.associations == 0
    precisions = [
        average_precision(held_out[candidates], scores[candidates])
        for scores in iter_scores(training.associations, RIDGES)
    ]
    return RIDGES[np.argmax(precisions)]


def iter_scores(associations: Matrix, ridges: Sequence[float]) -> Iterator[Matrix]:
    """Yield the mean of the regressions on the columns and on the rows, for each of `ridges`."""
    sides = _iter_regressions(associations, ridges), _iter_regressions(associations.T, ridges)
    # Rounding keeps the scores of equal rows and columns tied.
    return (((columns + rows.T) / 2).round(12) for columns, rows in zip(*sides, strict=True))


def _iter_regressions(profiles: Matrix, ridges: Sequence[float]) -> Iterator[Matrix]:
    """Yield A - A P / diag(P), with P = (A'A + ridge I)^-1 from one eigendecomposition."""
    values, vectors = compute_spectrum(profiles.T @ profiles)
    rotated = profiles @ vectors
    for ridge in ridges:
        scaled = vectors / (values.clip(min=0) + ridge)
        yield profiles - rotated @ scaled.T / np.vecdot(scaled, vectors)
