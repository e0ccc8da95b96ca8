"""LLCMDA: locality-constrained linear coding."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import cho_factor, cho_solve

from mdabench import Indices, Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.graphs import normalize_symmetric, propagate_labels
from mdabench_methods.numerics.linear_algebra import find_distinct_rows

#: Relative to the diagonal entry that it is added to.
_MIN_PENALTY = 1e-12
_BATCH_SIZE = 32
_MAX_ITERATIONS = 25
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class LLCMDA(Predictor):
    """Label propagation on the similarities, and on graphs rebuilt by linear coding of profiles.

    Follows the authors' code, which penalizes a coefficient by the similarity of two items and
    not, as is usual, by their distance. Departures:

    - Their stored disease penalty is a copy of the miRNA kernel, of the wrong size. The disease
      kernel is used.
    - They solve singular systems by a pseudo-inverse. Here each penalty exceeds rounding error.

    Attributes:
        alpha: The fraction of a score that comes from the neighbors.
    """

    name = "llcmda"
    citation = "Qu, Zhang, Lyu and Liang 2018, Front Genet 9:576"
    category = "network"
    fidelity = "from-code"
    files = ()
    cost = 0.4

    alpha: float = 0.5

    def __post_init__(self) -> None:
        require(0 < self.alpha < 1, self, "0 < alpha < 1")

    def predict(self, data: TrainingData) -> Matrix:
        A = data.associations
        by_mirna = self._score_side(A, data.mirna_similarity, data.mirna_kernel)
        by_disease = self._score_side(A.T, data.disease_similarity_model1, data.disease_kernel)
        return by_mirna + by_disease.T

    def _score_side(self, profiles: Matrix, similarity: Matrix, kernel: Matrix) -> Matrix:
        codes = np.maximum(_encode_profiles(profiles, kernel**2), 0)
        given, rebuilt = (
            propagate_labels(normalize_symmetric(graph), profiles, self.alpha)
            for graph in (similarity, (codes + codes.T) / 2)
        )
        return given + rebuilt


def _encode_profiles(profiles: Matrix, penalties: Matrix) -> Matrix:
    """Find each v with sum 1 that minimizes |x_i - v X|^2 + sum(penalties_i v^2).

    Equal profiles get equal coefficients, so they act as one profile with a divided penalty.
    """
    first, inverse, counts = find_distinct_rows(profiles)
    distinct = profiles[first]
    gram = distinct @ distinct.T
    min_penalties = _MIN_PENALTY * np.maximum(gram.diagonal(), 1)
    penalties = np.maximum(penalties[np.ix_(first, first)], min_penalties) / counts
    codes = np.empty(gram.shape)
    # Items of similar degree have similar penalties.
    order = np.argsort(gram.diagonal(), kind="stable")
    for batch in np.array_split(order, len(order) // _BATCH_SIZE + 1):
        codes[batch] = _solve_batch(gram, batch, penalties[batch])
    return (codes / counts)[np.ix_(inverse, inverse)]


def _solve_batch(gram: Matrix, items: Indices, penalties: Matrix) -> Matrix:
    """Solve the systems of `items` by conjugate gradients, projected onto sum(v) = 1.

    The preconditioner is the system of their mean penalty, which is exact for a single item. Items
    that do not converge are solved singly.
    """
    mean_penalty = np.exp(np.log(penalties).mean(axis=0))
    system = gram.copy()
    system.flat[:: len(gram) + 1] += mean_penalty
    factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    normal = cho_solve(factor, np.ones(len(gram)), check_finite=False)
    normal /= normal.sum()
    codes = np.zeros(penalties.shape)
    codes[np.arange(len(items)), items] = 1
    active, excess, residual = np.arange(len(items)), penalties - mean_penalty, -penalties * codes
    direction, image = np.zeros((2, *codes.shape))
    previous = np.ones((len(items), 1))
    # Where the preconditioner's penalty is too large, a step understates the error by that ratio.
    tolerances = _TOLERANCE * (penalties / mean_penalty).min(axis=1)
    for _ in range(_MAX_ITERATIONS):
        residual -= (residual @ normal)[:, None]
        solution = cho_solve(factor, residual.T, check_finite=False).T
        energy = np.vecdot(residual, solution, keepdims=True)
        direction = solution + ratio(energy, previous) * direction
        # The product of the preconditioner and `solution` is `residual`, so `gram` is not needed.
        image = residual + excess * solution + ratio(energy, previous) * image
        step = ratio(energy, np.vecdot(direction, image, keepdims=True))
        codes[active] += step * direction
        unsolved = np.abs(solution).max(axis=1) > tolerances[active]
        if len(items) == 1 or not unsolved.any():
            return codes
        state = active, excess, residual - step * image, direction, image, energy
        active, excess, residual, direction, image, previous = (array[unsolved] for array in state)
    for row in active:
        codes[row] = _solve_batch(gram, items[[row]], penalties[[row]])[0]
    return codes
