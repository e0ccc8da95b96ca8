"""Support vector regression on pairs, without a samples x samples kernel matrix.

The radial basis kernel of two pairs is that of their miRNAs times that of their diseases, so its
product with a vector is two matrix products on the grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdabench import Indices, Matrix, MdabenchError
from mdabench_methods.numerics.neighbors import compute_squared_distances
from mdabench_methods.numerics.pairs import PairFeatures

#: For the root mean square of the primal and of the dual residual.
_TOLERANCE = 1e-4
_STEP = 0.2
_RELAXATION = 1.6
_MAX_ITERATIONS = 10_000
_PRECONDITIONER_RANK = 200
_POWER_ITERATIONS = 10
_SAMPLES_PER_BLOCK = 5000


@dataclass(frozen=True)
class PairKernel:
    """The Kronecker product of two kernels L L' and R R', restricted to sampled pairs.

    Attributes:
        left: L, the miRNA kernel's eigenvectors times the roots of the descending eigenvalues.
        right: R, the same for the diseases.
        pairs: The flat grid index of each sample.
    """

    left: Matrix
    right: Matrix
    pairs: Indices

    @classmethod
    def from_features(
        cls, features: PairFeatures, pairs: Indices, gamma: float, cutoff: float = 1e-8
    ) -> Self:
        """Build the kernel exp(-`gamma` |x - y|^2), truncated at a relative eigenvalue `cutoff`."""
        distances = map(compute_squared_distances, (features.mirnas, features.diseases))
        left, right = (_factorize_kernel(np.exp(-gamma * side), cutoff) for side in distances)
        return cls(left, right, pairs)

    def project_samples(self, values: Matrix) -> Matrix:
        """Return L' V R, where V is the grid on which one value per sample is summed."""
        grid = np.bincount(self.pairs, values, len(self.left) * len(self.right))
        return np.linalg.multi_dot([self.left.T, grid.reshape(len(self.left), -1), self.right])

    def expand_weights(self, weights: Matrix) -> Matrix:
        """Return the grid L `weights` R'."""
        return np.linalg.multi_dot([self.left, weights, self.right.T])

    def predict_grid(self, coefficients: Matrix) -> Matrix:
        """Evaluate the kernel expansion with one coefficient per sample at every pair."""
        return self.expand_weights(self.project_samples(coefficients))

    def __matmul__(self, coefficients: Matrix) -> Matrix:
        return self.predict_grid(coefficients).take(self.pairs)


def fit_svr(kernel: PairKernel, targets: Matrix, costs: Matrix, epsilon: float) -> Matrix:
    """Fit an epsilon-insensitive support vector regression.

    The dual problem is to minimize b'Kb / 2 - targets'b + epsilon |b|_1 with sum(b) = 0 and
    |b| <= costs. ADMM (Boyd et al. 2011) gives the quadratic term and the sum to one copy of b,
    and the rest to another. The first copy takes one preconditioned step per iteration.

    Args:
        kernel: K.
        targets: One value per sample.
        costs: C times each sample's weight.
        epsilon: The half-width of the tube.

    Returns:
        The fitted function, miRNAs x diseases.

    Raises:
        MdabenchError: The solver does not converge.
    """
    preconditioner = _Preconditioner(kernel, _STEP)
    per_intercept = preconditioner.solve_system(np.ones(len(targets)))
    smooth = bounded = multiplier = np.zeros(len(targets))
    for _ in range(_MAX_ITERATIONS):
        coupling = _STEP * (bounded - multiplier - smooth)
        smooth = smooth + preconditioner.solve_system(targets - kernel @ smooth + coupling)
        intercept = smooth.sum() / per_intercept.sum()
        smooth -= intercept * per_intercept
        relaxed = bounded + _RELAXATION * (smooth - bounded) + multiplier
        shrunk = relaxed - np.clip(relaxed, -epsilon / _STEP, epsilon / _STEP)
        previous, bounded = bounded, np.clip(shrunk, -costs, costs)
        multiplier = relaxed - bounded
        residuals = smooth - bounded, preconditioner.diagonal * (bounded - previous)
        if max(np.mean(residual**2) for residual in residuals) < _TOLERANCE**2:
            return kernel.predict_grid(smooth) + intercept
    raise MdabenchError(
        f"The support vector regression did not converge in {_MAX_ITERATIONS} iterations. "
        "Lower c or gamma."
    )


class _Preconditioner:
    """B B' + s I, a close upper bound of K + shift I.

    The columns of B are the leading products of a miRNA and a disease eigenvector, at the samples;
    s is the shift plus the largest eigenvalue of K - B B'.
    """

    def __init__(self, kernel: PairKernel, shift: float) -> None:
        self.kernel = kernel
        roots = np.outer(*(np.linalg.norm(side, axis=0) for side in (kernel.left, kernel.right)))
        order = np.argsort(-roots, None)
        self.leading = rows, columns = np.unravel_index(order[:_PRECONDITIONER_RANK], roots.shape)
        left, right = kernel.left[:, : rows.max() + 1], kernel.right[:, : columns.max() + 1]
        self.basis = PairKernel(left, right, kernel.pairs)
        self.diagonal = shift + self._estimate_remainder()
        gram = self._compute_gram()
        self.core = np.linalg.inv(gram + self.diagonal * np.eye(len(gram)))

    def solve_system(self, vector: Matrix) -> Matrix:
        """Apply the inverse by the Woodbury identity."""
        correction = self._expand_weights(self.core @ self._project_vector(vector))
        return (vector - correction) / self.diagonal

    def _project_vector(self, vector: Matrix) -> Matrix:
        return self.basis.project_samples(vector)[self.leading]

    def _expand_weights(self, weights: Matrix) -> Matrix:
        core = np.zeros((self.basis.left.shape[1], self.basis.right.shape[1]))
        core[self.leading] = weights
        return self.basis.expand_weights(core).take(self.kernel.pairs)

    def _compute_gram(self) -> Matrix:
        left, right = self.basis.left[:, self.leading[0]], self.basis.right[:, self.leading[1]]
        pairs = self.kernel.pairs
        gram = np.zeros((left.shape[1],) * 2)
        for block in np.array_split(pairs, len(pairs) // _SAMPLES_PER_BLOCK + 1):
            basis = left[block // len(right)] * right[block % len(right)]
            gram += basis.T @ basis
        return gram

    def _estimate_remainder(self) -> float:
        vector: Matrix = np.sin(1.0 + np.arange(len(self.kernel.pairs)))
        for _ in range(_POWER_ITERATIONS):
            vector = vector / (np.linalg.norm(vector) or 1.0)
            vector = self.kernel @ vector - self._expand_weights(self._project_vector(vector))
        return 1.2 * float(np.linalg.norm(vector))


def _factorize_kernel(kernel: Matrix, cutoff: float) -> Matrix:
    """Return L with L L' = `kernel`, without the columns of negligible eigenvalues."""
    values, vectors = np.linalg.eigh(kernel)
    retained = np.flatnonzero(values > cutoff * values[-1])[::-1]
    return vectors[:, retained] * np.sqrt(values[retained])
