"""SNMFMDA: symmetric nonnegative matrix factorization."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.linear_algebra import (
    compute_spectrum,
    find_distinct_rows,
    select_dtype,
    solve_kronecker_rls,
)

_STEPS_PER_CHECK = 25
_MAX_STEPS = 2000


@dataclass(frozen=True)
class SNMFMDA(Predictor):
    """Kronecker least squares on the P P' with P >= 0 nearest to each integrated similarity S.

    A reconstruction: the abstract gives the two steps, but not the width of P, the solver or its
    stopping criterion. Here P is square. It starts at the positive part of the square root of S,
    which needs no random numbers, and takes accelerated projected gradient steps.

    Attributes:
        ridge: The regularization of the least squares.
        tolerance: It stops when 25 steps lower ||S - P P'|| by less than this fraction of ||S||.
    """

    name = "snmfmda"
    citation = "Zhao, Chen and Yin 2018, Front Genet 9:324"
    category = "score function"
    fidelity = "reconstruction"
    files = ()
    cost = 1.2

    ridge: float = 1.0
    tolerance: float = 1e-4

    def __post_init__(self) -> None:
        require(self.ridge > 0, self, "ridge > 0")
        require(0 < self.tolerance < 1, self, "0 < tolerance < 1")

    def predict(self, data: TrainingData) -> Matrix:
        mirnas = _factorize_symmetric(data.integrated_mirna_similarity, self.tolerance)
        diseases = _factorize_symmetric(data.integrated_disease_similarity, self.tolerance)
        kernels = compute_spectrum(mirnas @ mirnas.T), compute_spectrum(diseases @ diseases.T)
        return solve_kronecker_rls(*kernels, data.associations, self.ridge)


def _factorize_symmetric(similarity: Matrix, tolerance: float) -> Matrix:
    """Find a square P >= 0 that is a local minimum of ||S - P P'||."""
    similarity = (similarity + similarity.T) / 2
    # Equal rows stay equal in every iterate, so one row and column, scaled, replaces them.
    first, inverse, counts = find_distinct_rows(similarity)
    weights = np.sqrt(np.outer(counts, counts))
    merged = similarity[np.ix_(first, first)] * weights
    return (_fit_factor(merged, tolerance) / weights)[np.ix_(inverse, inverse)]


def _fit_factor(similarity: Matrix, tolerance: float) -> Matrix:
    values, vectors = compute_spectrum(similarity)
    if values[-1] <= 0:
        return np.zeros(similarity.shape)
    dtype = select_dtype(similarity)
    S = similarity.astype(dtype)
    root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T
    factor = extrapolated = root.clip(min=0).astype(dtype)
    # The curvature is at most 2 ||P P'|| + ||S - P P'||, and P P' is near the positive part of S.
    step = float(1 / (2.2 * values[-1] + abs(values[0])))
    residual, streak = np.inf, 0
    for iteration in range(_MAX_STEPS):
        if iteration % _STEPS_PER_CHECK == 0:
            previous, residual = residual, float(np.linalg.norm(factor @ factor.T - S))
            if previous - residual < tolerance * np.linalg.norm(values):
                break
        gradient = (extrapolated @ extrapolated.T - S) @ extrapolated
        updated = (extrapolated - step * gradient).clip(min=0)
        change = updated - factor
        streak = 0 if np.vdot(gradient, change) > 0 else streak + 1
        factor, extrapolated = updated, updated + streak / (streak + 3) * change
    return factor.astype(float)
