"""Eigendecomposition, the Kronecker solver, and the choice of floating-point precision."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse.linalg import eigsh

from mdabench import Indices, Matrix, ratio

_MAX_DOUBLE_PRECISION_SIZE = 20_000
_MIN_LANCZOS_SIZE = 100


class Spectrum(NamedTuple):
    """Eigenvalues in ascending order, and the eigenvectors as columns."""

    values: Matrix
    vectors: Matrix


def select_dtype(matrix: Matrix) -> type[np.floating[Any]]:
    """Select float32, which is twice as fast, unless `matrix` is too small to benefit."""
    return np.float32 if matrix.size > _MAX_DOUBLE_PRECISION_SIZE else np.float64


def compute_spectrum(similarity: Matrix) -> Spectrum:
    """Compute the eigendecomposition of the symmetric part of `similarity`."""
    return Spectrum(*np.linalg.eigh((similarity + similarity.T) / 2))


def compute_leading_eigenpair(symmetric: Matrix) -> tuple[float, Matrix]:
    """Compute the largest eigenvalue of a symmetric matrix, and its eigenvector."""
    if len(symmetric) < _MIN_LANCZOS_SIZE or not symmetric.any():
        values, vectors = np.linalg.eigh(symmetric)
    else:
        values, vectors = eigsh(symmetric, 1, which="LA", rng=0)
    return values[-1], vectors[:, -1]


def find_distinct_rows(matrix: Matrix) -> tuple[Indices, Indices, Indices]:
    """Return the first indices, inverse and counts of `np.unique`, comparing rows as bytes."""
    rows = np.ascontiguousarray(matrix).view(f"V{matrix.shape[1] * matrix.itemsize}").ravel()
    return np.unique(rows, return_index=True, return_inverse=True, return_counts=True)[1:]


def solve_kronecker_rls(
    mirnas: Spectrum, diseases: Spectrum, labels: Matrix, ridge: float
) -> Matrix:
    """Return K (K + `ridge` I)^-1 `labels` for the Kronecker product K of the two kernels."""
    values = np.outer(mirnas.values, diseases.values)
    rotated = mirnas.vectors.T @ labels @ diseases.vectors
    return mirnas.vectors @ (ratio(values, values + ridge) * rotated) @ diseases.vectors.T
