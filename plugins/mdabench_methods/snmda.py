"""SNMDA: sparse neighborhoods."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import (
    normalize_symmetric,
    propagate_labels,
    remove_self_loops,
)
from mdabench_methods.numerics.linear_algebra import find_distinct_rows
from mdabench_methods.numerics.regression import solve_lasso

_MIN_COEFFICIENT = 1e-5


@dataclass(frozen=True)
class SNMDA(Predictor):
    """Label propagation on similarities that are rebuilt from sparse neighborhoods.

    Follows the authors' code, which merges a similarity S with the rebuilt R as S + R/2, where
    (S + R)/2 may have been intended. Departures:

    - The lasso stops at the authors' duality gap of 1%, but their interior-point solver leaves
      many small coefficients there, and this one sets them to 0.
    - The diagonal of R is 0, as their equations give, although their stored matrices have ones.

    Attributes:
        sparsity: The weight of the L1 penalty.
        gap: The relative duality gap at which a lasso is solved.
        alpha: The fraction of a score that comes from the neighbors.
    """

    name = "snmda"
    citation = "Qu, Zhang, Liang, Ding and Luo 2018, J Cell Mol Med 22:5109"
    category = "network"
    fidelity = "from-code"
    files = ()
    cost = 1.4

    sparsity: float = 0.01
    gap: float = 0.01
    alpha: float = 0.5

    def __post_init__(self) -> None:
        require(self.sparsity >= 1e-4, self, "sparsity >= 0.0001")
        require(1e-9 <= self.gap < 1, self, "1e-9 <= gap < 1")
        require(0 < self.alpha < 1, self, "0 < alpha < 1")

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = self._score_side(data.associations, data.mirna_similarity)
        by_disease = self._score_side(data.associations.T, data.disease_similarity_model1)
        return by_mirna + by_disease.T

    def _score_side(self, profiles: Matrix, similarity: Matrix) -> Matrix:
        rebuilt = self._build_similarity(profiles)
        merged = np.where(similarity == 0, rebuilt, similarity + rebuilt / 2)
        return propagate_labels(normalize_symmetric(merged), profiles, self.alpha)

    def _build_similarity(self, profiles: Matrix) -> Matrix:
        """Encode each profile by all others, then by those that got a positive coefficient."""
        first, groups, counts = find_distinct_rows(profiles)
        # Equal profiles have equal coefficients, so one scaled row replaces all but the first.
        repeated = np.flatnonzero(counts > 1)
        scales = np.sqrt(np.r_[np.ones(len(first)), counts[repeated] - 1])
        rows = profiles[np.r_[first, first[repeated]]] * scales[:, None]
        support, penalties = ~np.eye(len(rows), dtype=bool), self.sparsity * scales
        support[len(first) :] = False
        codes = solve_lasso(rows, support, penalties, self.gap, 20 * self.sparsity) / scales
        codes = abs(solve_lasso(rows, codes > _MIN_COEFFICIENT, penalties, self.gap, 3.0)) / scales
        codes[repeated, repeated] = codes[repeated, np.arange(len(first), len(rows))]
        return remove_self_loops((codes + codes.T)[np.ix_(groups, groups)] / 2)
