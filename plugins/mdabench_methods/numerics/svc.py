"""A radial basis support vector classifier on a low-rank factor of the kernel matrix.

A wide kernel has few significant eigenvalues, so a few hundred landmark samples represent it
(Fine and Scheinberg 2001), and training and prediction are linear in the number of samples.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Indices, Matrix

#: The largest error allowed in an entry of the kernel matrix, until `_MAX_RANK` is reached.
_KERNEL_TOLERANCE = 1e-6
_MAX_RANK = 250
_GAP_TOLERANCE = 1e-6
_MAX_NEWTON_STEPS = 100
#: Each step aims at this fraction of the current duality gap.
_CENTERING = 0.15


@dataclass(frozen=True)
class KernelClassifier:
    """The decision function: the sum of coefficient x exp(-gamma |x - landmark|^2), plus b."""

    landmarks: Matrix
    coefficients: Matrix
    intercept: float
    gamma: float

    def compute_decisions(self, samples: Matrix) -> Matrix:
        """Compute the decision value of each row of `samples`."""
        samples = samples.astype(float)
        exponents = samples @ (2 * self.gamma * self.landmarks.T)
        exponents -= self.gamma * np.vecdot(samples, samples)[:, None]
        exponents -= self.gamma * np.vecdot(self.landmarks, self.landmarks)
        return np.exp(exponents, out=exponents) @ self.coefficients + self.intercept


def fit_svc(samples: Matrix, signs: Matrix, c: float, gamma: float) -> KernelClassifier:
    """Fit a soft-margin support vector classifier.

    Args:
        samples: A row for each sample.
        signs: Each sample's class, 1 or -1. Both must occur.
        c: The weight of the hinge loss.
        gamma: The kernel's inverse squared width.

    Returns:
        The fitted classifier.
    """
    samples = samples.astype(float)
    factor, pivots = _factorize_kernel(samples, gamma)
    design = np.column_stack([factor, np.ones(len(signs))]) * signs[:, None]
    weights = _minimize_hinge_loss(design, c)
    coefficients = np.linalg.solve(factor[pivots].T, weights[:-1])
    return KernelClassifier(samples[pivots], coefficients, weights[-1], gamma)


def _factorize_kernel(samples: Matrix, gamma: float) -> tuple[Matrix, Indices]:
    """Return the pivoted Cholesky factor, samples x rank, and the pivots."""
    factor, residuals = np.empty((_MAX_RANK, len(samples))), np.ones(len(samples))
    norms = np.vecdot(samples, samples)
    pivots: list[int] = []
    while (rank := len(pivots)) < _MAX_RANK and residuals.max() > _KERNEL_TOLERANCE:
        pivots.append(pivot := int(residuals.argmax()))
        column = np.exp(gamma * (2 * (samples @ samples[pivot]) - norms - norms[pivot]))
        factor[rank] = (column - factor[:rank, pivot] @ factor[:rank]) / np.sqrt(residuals[pivot])
        residuals -= factor[rank] ** 2
    return factor[:rank].T, np.array(pivots)


def _minimize_hinge_loss(design: Matrix, c: float) -> Matrix:
    """Minimize |w[:-1]|^2 / 2 + c sum(max(0, 1 - design w)) by a primal-dual interior point method.

    The constraints are design w + loss - surplus = 1; `alpha` and `beta` = c - `alpha` are the
    multipliers of surplus >= 0 and loss >= 0.
    """
    penalized = np.append(np.ones(design.shape[1] - 1), 0.0)
    weights = np.zeros(design.shape[1])
    state = np.outer([c / 2, c / 2, 1.0, 2.0], np.ones(len(design)))
    alpha, beta, surplus, loss = state
    for _ in range(_MAX_NEWTON_STEPS):
        gap = np.mean(alpha * surplus + beta * loss) / 2
        if gap < _GAP_TOLERANCE * c:
            break
        target = _CENTERING * gap
        scales = 1 / (surplus / alpha + loss / beta)
        residual = 1 - design @ weights + target / alpha - target / beta
        scaled = design * np.sqrt(scales)[:, None]
        weight_step = np.linalg.solve(
            scaled.T @ scaled + np.diag(penalized),
            (alpha + scales * residual) @ design - penalized * weights,
        )
        alpha_step = scales * (residual - design @ weight_step)
        surplus_step = (target - surplus * alpha_step) / alpha - surplus
        loss_step = (target + loss * alpha_step) / beta - loss
        step = np.stack([alpha_step, -alpha_step, surplus_step, loss_step])
        length = 1 / max(1, (-step / state).max() / 0.99)
        weights += length * weight_step
        state += length * step
    return weights
