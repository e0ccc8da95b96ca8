"""MCLPMDA: matrix completion and label propagation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
lazy from scipy.linalg import eigh, svd

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.graphs import find_components, normalize_symmetric, propagate_labels
from mdabench_methods.numerics.linear_algebra import compute_leading_eigenpair, select_dtype

#: The authors' 1e-8 takes a third longer, and changes no score on HMDD by 1e-7.
_TOLERANCE = 1e-6
_MAX_ITERATIONS = 1000
_MIRNA_ITERATIONS = 6
_DISEASE_ITERATIONS = 13


@dataclass(frozen=True)
class MCLPMDA(Predictor):
    """Label propagation on each side, on a completed similarity plus terms from the associations.

    Follows the authors' prediction code; their cross-validation uses alpha = 0.01 and
    mirna_weight = 0.51. Their solver truncates the rank at the largest gap between singular values.
    For the associations that gives rank 1, as here. For the similarities it stalls at rank 1,
    unlike their stored result, so it is omitted. Every term is rebuilt from each training split,
    whereas their cross-validation reuses terms from the full data.

    Attributes:
        alpha: The fraction of a score that comes from the neighbors.
        mirna_weight: The weight of the propagation among miRNAs.
    """

    name = "mclpmda"
    citation = "Yu, Liang, Xiao, Li, Ding and Luo 2019, J Cell Mol Med 23:1427"
    category = "network"
    fidelity = "from-code"
    files = ()
    cost = 0.5

    alpha: float = 0.05
    mirna_weight: float = 0.6

    def __post_init__(self) -> None:
        require(0 < self.alpha < 1, self, "0 < alpha < 1")
        require(0 <= self.mirna_weight <= 1, self, "0 <= mirna_weight <= 1")

    def predict(self, data: TrainingData) -> Matrix:
        A = data.associations
        mirnas, diseases = _compute_rank_one_similarities(A)
        mirnas += 2 * data.mirna_kernel
        diseases += 2 * data.disease_kernel
        by_mirna = self._score_side(data.mirna_similarity, mirnas, A)
        by_disease = self._score_side(data.disease_similarity_model1, diseases, A.T)
        return self.mirna_weight * by_mirna + (1 - self.mirna_weight) * by_disease.T

    def _score_side(self, similarity: Matrix, from_associations: Matrix, labels: Matrix) -> Matrix:
        graph = similarity + np.abs(_complete_similarity(similarity)) + from_associations
        return propagate_labels(normalize_symmetric(graph), labels, self.alpha)


def _iter_completions(
    partial: Matrix, shrink: Callable[[Matrix, float], Matrix]
) -> Iterator[Matrix]:
    """Yield the iterates of the inexact augmented Lagrangian method; zeros are unobserved."""
    observed = np.flatnonzero(partial)
    values, multipliers = partial.take(observed), np.zeros(len(observed))
    X: Matrix = np.zeros(partial.shape)
    penalty = 0.3 / (np.sqrt(compute_leading_eigenpair(partial.T @ partial)[0]) or 1.0)
    while True:
        X = X.copy()
        X.put(observed, values + multipliers / penalty)
        X = shrink(X, 1 / penalty)
        yield X
        multipliers += penalty * (values - X.take(observed))
        penalty *= 1.1 + 2.5 * len(observed) / partial.size


def _complete_similarity(similarity: Matrix) -> Matrix:
    blocks = [np.ix_(nodes, nodes) for nodes in find_components(similarity) if len(nodes) > 1]
    is_symmetric = np.allclose(similarity, similarity.T, rtol=0, atol=1e-12)

    def shrink_blocks(matrix: Matrix, threshold: float) -> Matrix:
        """Shrink each connected component; an isolated node's entry is a singular value."""
        excess = np.diag(matrix.diagonal().clip(-threshold, threshold))
        for block in blocks:
            excess[block] = _clip_singular_values(matrix[block], threshold, is_symmetric)
        return matrix - excess

    observed = np.flatnonzero(similarity)
    values = similarity.take(observed)
    for X in islice(_iter_completions(similarity, shrink_blocks), _MAX_ITERATIONS):
        if np.linalg.norm(values - X.take(observed)) <= _TOLERANCE * np.linalg.norm(values):
            break
    return X


def _clip_singular_values(matrix: Matrix, limit: float, is_symmetric: bool) -> Matrix:
    """Return what shrinkage subtracts. Its rounding error vanishes with `limit`."""
    matrix, limit = matrix.astype(select_dtype(matrix)), float(limit)
    if is_symmetric:
        values, vectors = eigh(matrix, driver="evd", check_finite=False)
        return (vectors * values.clip(-limit, limit)) @ vectors.T
    left, values, right = svd(matrix, check_finite=False)
    return (left * values.clip(max=limit)) @ right


def _compute_rank_one_similarities(associations: Matrix) -> tuple[Matrix, Matrix]:
    """Return |h u u'| and |h v v'|, from the rank-1 completions h u v' of two iterations."""

    def shrink_to_rank_one(matrix: Matrix, threshold: float) -> Matrix:
        square, right = compute_leading_eigenpair(matrix.T @ matrix)
        scale = 1 - threshold / max(np.sqrt(square), threshold)
        return np.outer(scale * (matrix @ right), right)

    iterates = _iter_completions(associations, shrink_to_rank_one)
    early = next(islice(iterates, _MIRNA_ITERATIONS - 1, None))
    late = next(islice(iterates, _DISEASE_ITERATIONS - _MIRNA_ITERATIONS - 1, None))
    return _compare_rows(early), _compare_rows(late.T)


def _compare_rows(rank_one: Matrix) -> Matrix:
    norms = np.linalg.norm(rank_one, axis=1)
    return ratio(np.outer(norms, norms), np.linalg.norm(norms))
