"""Singular value shrinkage, and the low-rank representation (Liu, Lin and Yu 2010) built on it."""

import numpy as np
lazy from scipy.linalg import eigh, get_lapack_funcs
lazy from scipy.sparse import csr_array

from mdabench import Matrix
from mdabench_methods.numerics.linear_algebra import find_distinct_rows, select_dtype

_OVERSAMPLING = 20
#: Singular values above this fraction of the threshold are tracked.
_TRACKED_FRACTION = 0.6
#: The subspace is too small once its least singular value exceeds this fraction of the threshold.
_SATURATED_FRACTION = 0.75
_MAX_REFINEMENTS = 6
#: Relative to the largest singular value.
_MIN_SINGLE_PRECISION_THRESHOLD = 0.02

_INITIAL_PENALTY = 1e-4
_PENALTY_GROWTH = 1.1
_MAX_PENALTY = 1e10
#: Beyond this penalty, the threshold 1 / penalty is too small for single precision.
_MAX_SINGLE_PRECISION_PENALTY = 2e3
_FEASIBILITY_TOLERANCE = 1e-6
_LOOSE_FEASIBILITY_TOLERANCE = 5e-5
_STEP_TOLERANCE = 2e-6
_SHRINKAGE_TOLERANCE = 4e-4


class Shrinker:
    """Singular value shrinkage, U D V' -> U max(D - threshold, 0) V', of a solver's iterates.

    It tracks the leading right singular vectors from call to call by subspace iteration. It falls
    back on a full decomposition when the measured error stays too large or the subspace is too
    small.

    Attributes:
        tolerance: The error allowed; a hundredth of the threshold applies if that is smaller.
    """

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self._vectors: Matrix | None = None
        self._previous: Matrix | None = None
        self._norm = np.inf

    def __call__(self, matrix: Matrix | csr_array, threshold: float) -> Matrix:
        """Shrink the singular values of `matrix` by `threshold`."""
        if self._vectors is not None and 2 * len(self._vectors) < matrix.shape[0]:
            shrunk = self._update_subspace(matrix, threshold, self._vectors.astype(matrix.dtype))
            if shrunk is not None:
                return shrunk
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        if self._vectors is None and _is_spectral_norm_below(dense, threshold):
            return np.zeros_like(dense)
        return self._decompose_fully(dense, threshold)

    def _decompose_fully(self, matrix: Matrix, threshold: float) -> Matrix:
        squares, left = eigh(
            self._compute_gram(matrix, threshold), driver="evd", check_finite=False
        )
        values, left = _select_tracked(squares, left, threshold)
        self._norm = np.sqrt(squares[-1])
        self._vectors = ((left / values) @ matrix).astype(matrix.dtype)
        rank = np.count_nonzero(values > threshold)
        shrunk = left[:rank] * (values[:rank] - threshold)
        return shrunk.astype(matrix.dtype).T @ self._vectors[:rank]

    def _update_subspace(
        self, matrix: Matrix | csr_array, threshold: float, vectors: Matrix
    ) -> Matrix | None:
        tolerance = min(self.tolerance, threshold / 100)
        previous, self._previous = self._previous, vectors
        if previous is not None:  # Repeat the last change of the subspace, to save refinements.
            vectors = 2 * vectors - (vectors @ previous.T) @ previous
        basis = vectors @ matrix.T
        for _ in range(_MAX_REFINEMENTS):
            projected = basis @ matrix
            try:
                grams = (self._compute_gram(rows, threshold) for rows in (projected, basis))
                squares, rotation = eigh(*grams, check_finite=False)
            except np.linalg.LinAlgError:
                return None
            if not len(squares) or squares[0] > (_SATURATED_FRACTION * threshold) ** 2:
                return None
            self._norm = np.sqrt(squares[-1])
            tracked = _select_tracked(squares, rotation, threshold)
            values, rotation = (array.astype(matrix.dtype) for array in tracked)
            vectors = (rotation / values) @ projected
            # The two are equal for exact singular vectors.
            expected, basis = (rotation * values) @ basis, vectors @ matrix.T
            rank = np.count_nonzero(values > threshold)
            factors = 1 - threshold / values[:rank]
            if np.linalg.norm(factors * (basis - expected)[:rank]) < tolerance:
                self._vectors = vectors
                return (factors * basis[:rank]).T @ vectors[:rank]
            # Centering the rest of the spectrum on 0 about doubles the rate of convergence.
            basis -= (values[-1] / values) ** 2 / 2 * expected
        return None

    def _compute_gram(self, rows: Matrix, threshold: float) -> Matrix:
        """Use double precision for a small threshold: squaring doubles the range of the values."""
        if threshold < _MIN_SINGLE_PRECISION_THRESHOLD * self._norm:
            rows = rows.astype(float, copy=False)
        return rows @ rows.T


def _select_tracked(squares: Matrix, vectors: Matrix, threshold: float) -> tuple[Matrix, Matrix]:
    """Select the singular values to track, and their vectors as rows, from Gram eigenpairs."""
    values = np.sqrt(squares[::-1].clip(min=0))
    rank = np.sum(values > threshold)
    count = max(rank + _OVERSAMPLING, np.sum(values > _TRACKED_FRACTION * threshold))
    count = min(count, np.sum(values > 1e-3 * threshold))
    return values[:count, None], vectors[:, ::-1][:, :count].T


def _is_spectral_norm_below(matrix: Matrix, threshold: float) -> bool:
    """Test whether threshold^2 I - M M' is positive definite."""
    if np.linalg.norm(matrix) <= threshold:
        return True
    margin = -(matrix @ matrix.T)
    margin.flat[:: len(margin) + 1] += threshold**2
    cholesky = get_lapack_funcs("potrf", (margin,))
    return cholesky(margin.T, overwrite_a=True, clean=False)[1] == 0


def compute_low_rank_part(associations: Matrix, noise_weight: float) -> Matrix:
    """Minimize ||X||_* + noise_weight ||E||_2,1 subject to A = A X + E.

    The solver is the inexact augmented Lagrangian method. Its penalty grows so fast that the
    iterates stall short of the optimum, so the result depends on the schedule. Every iteration of
    it is run, until the published criterion holds, or until the constraints nearly hold and no
    entry of A X changes by 2e-6.

    Args:
        associations: A, a 0/1 matrix.
        noise_weight: The weight of the sum of the column norms of E.

    Returns:
        A X.
    """
    if not associations.any():
        return np.zeros(associations.shape)
    problem = _ReducedProblem(associations)
    return problem.restore_matrix(problem.values * _solve_representation(problem, noise_weight))


class _ReducedProblem:
    """The 0/1 matrix A with its equal columns merged, as U D V' at its exact rank.

    Equal columns stay equal in every iterate, so one column, scaled by the square root of their
    number, replaces them. X, J and Y2 stay in the span of V, and E and Y1 in that of U. In those
    coordinates A is D V', and multiplying by it scales the rows by D.
    """

    def __init__(self, associations: Matrix) -> None:
        first, self._inverse, counts = find_distinct_rows(associations.T)
        self.weights = np.sqrt(counts)
        merged = associations[:, first] * self.weights
        squares, right = np.linalg.eigh(merged.T @ merged)
        nonzero = squares > squares[-1] * len(squares) * np.finfo(float).eps
        self.values = np.sqrt(squares[nonzero])[:, None]
        self.right = right[:, nonzero]
        self._left = merged @ self.right / self.values.T

    def restore_matrix(self, coordinates: Matrix) -> Matrix:
        """Convert coordinates in the span of U to a full matrix."""
        return (self._left @ coordinates / self.weights)[:, self._inverse]

    def is_feasible(self, residual: Matrix, gap: Matrix) -> bool:
        """Test the published criterion: absolute row sums of A - A X - E and X - J below 1e-6."""
        if np.linalg.norm(gap) >= _FEASIBILITY_TOLERANCE * np.sqrt(len(self._inverse)):
            return False
        gap_sums = np.abs(self.right @ gap) @ self.weights / self.weights
        residual_sums = np.abs(self.restore_matrix(residual)).sum(axis=1)
        return bool(max(gap_sums.max(), residual_sums.max()) < _FEASIBILITY_TOLERANCE)

    def has_stalled(self, residual: Matrix, gap: Matrix, X: Matrix, previous: Matrix) -> bool:
        """Test the last step; later ones shrink by a tenth each, and total about ten times it."""
        if max(np.linalg.norm(gap), np.linalg.norm(residual)) > _LOOSE_FEASIBILITY_TOLERANCE:
            return False
        step = self.restore_matrix(self.values * (X - previous))
        return bool(np.abs(step).max() < _STEP_TOLERANCE)


def _solve_representation(problem: _ReducedProblem, noise_weight: float) -> Matrix:
    """Return X. The multipliers Y1 and Y2 are stored divided by the penalty."""
    exact = problem.values, problem.values * problem.right.T, noise_weight * problem.weights
    dtype = select_dtype(problem.right)
    D, A, noise_cost = (np.ascontiguousarray(array, dtype) for array in exact)
    X, E, Y1, Y2 = np.zeros((4, *A.shape), dtype)
    shrink = Shrinker(_SHRINKAGE_TOLERANCE)
    penalty = _INITIAL_PENALTY
    while penalty < _MAX_PENALTY:
        if penalty > _MAX_SINGLE_PRECISION_PENALTY and X.dtype == np.float32:
            D, A, noise_cost = (np.ascontiguousarray(array) for array in exact)
            X, E, Y1, Y2 = (array.astype(float) for array in (X, E, Y1, Y2))
        J = shrink(X + Y2, 1 / penalty)
        target = A + Y1
        previous, X = X, (D * (target - E) + J - Y2) / (D * D + 1)
        target -= D * X
        E = _shrink_columns(target, noise_cost / penalty)
        target -= E
        residual, gap = target - Y1, X - J
        if problem.is_feasible(residual, gap) or problem.has_stalled(residual, gap, X, previous):
            break
        Y1, Y2 = target / _PENALTY_GROWTH, (Y2 + gap) / _PENALTY_GROWTH
        penalty *= _PENALTY_GROWTH
    return X


def _shrink_columns(matrix: Matrix, thresholds: Matrix) -> Matrix:
    norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return matrix * (1 - thresholds / np.maximum(norms, thresholds))
