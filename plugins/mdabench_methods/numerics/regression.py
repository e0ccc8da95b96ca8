"""Batched solvers for many small lasso and logistic regression problems."""

import numpy as np
lazy from scipy.special import expit

from mdabench import Indices, Mask, Matrix
from mdabench_methods.numerics.linear_algebra import select_dtype

_RELAXATION = 1.8
_ITERATIONS_PER_CHECK = 20
_MAX_CHECKS = 1000
#: Single precision cannot certify a smaller product of the relative gap and the penalty.
_MIN_SINGLE_PRECISION_GAP = 5e-5

#: Without a ridge, the likelihood of separable classes has no maximum.
_LOGISTIC_RIDGE = 1e-8
_NEWTON_TOLERANCE = 1e-12
_MAX_NEWTON_STEPS = 200
_MAX_STEP_HALVINGS = 30


def solve_lasso(
    rows: Matrix, support: Mask, penalty: float | Matrix, gap: float, step: float
) -> Matrix:
    """Minimize |x_i - z X|^2 + penalty |z|_1 for every row x_i of X.

    With the alternating direction method of multipliers (ADMM; Boyd et al. 2011), all problems
    share one inverse, and an iteration is one matrix product. Equal rows get equal coefficients.

    Args:
        rows: X.
        support: Row i marks the coefficients of problem i that may be nonzero.
        penalty: The weight of the L1 norm, or of each of its terms.
        gap: The relative duality gap at which a problem is solved.
        step: The ADMM penalty parameter, which sets the rate of convergence.

    Returns:
        One row z per problem; the last iterate if 20,000 iterations do not reach `gap`.
    """
    dtype = select_dtype(rows) if gap * np.min(penalty) >= _MIN_SINGLE_PRECISION_GAP else np.float64
    penalties = np.full(len(rows), penalty, dtype)
    identity = np.eye(len(rows), dtype=dtype)
    inverse = np.linalg.inv(rows @ rows.T / step + identity).astype(dtype)
    rows, codes = rows.astype(dtype), np.zeros(identity.shape)
    unsolved = np.flatnonzero(support.any(axis=1) & rows.any(axis=1))
    state = np.zeros((len(unsolved), len(rows)), dtype)
    for _ in range(_MAX_CHECKS):
        if not len(unsolved):
            break
        upper = np.where(support[unsolved], penalties / (2 * step), np.inf)
        lower, ridge_codes = -upper, identity[unsolved] - inverse[unsolved]
        for _ in range(_ITERATIONS_PER_CHECK):
            multiplier = np.maximum(np.minimum(state, upper), lower)
            sparse = state - multiplier
            center = sparse - multiplier
            smooth = center @ inverse + ridge_codes
            state += _RELAXATION * (smooth - sparse)
        codes[unsolved] = sparse
        residuals = rows[unsolved] - sparse @ rows
        primal = np.vecdot(residuals, residuals) + abs(sparse) @ penalties
        # The optimality of `smooth` gives its residuals' inner products with the rows.
        dual = _compute_dual_bound(step * (smooth - center), smooth, unsolved, support, penalties)
        is_unsolved = primal > (1 + gap) * dual
        unsolved, state = unsolved[is_unsolved], state[is_unsolved]
    return codes


def _compute_dual_bound(
    products: Matrix, codes: Matrix, problems: Indices, support: Mask, penalties: Matrix
) -> Matrix:
    """Evaluate the dual objective at the residuals R of `codes`, made feasible, given R X'."""
    scale = 1 / np.maximum(2 * abs(products * support[problems] / penalties).max(axis=1), 1)
    with_target = products[np.arange(len(problems)), problems]
    squared_norms = with_target - np.vecdot(products, codes)
    return scale * (2 * with_target - scale * squared_norms)


def fit_logistic(features: Matrix, labels: Matrix) -> Matrix:
    """Fit one logistic regression per problem by Newton's method, with a ridge of 1e-8.

    Args:
        features: Problems x samples x terms.
        labels: Problems x samples, 0 or 1.

    Returns:
        The fitted probabilities, problems x samples.
    """
    coefficients = np.zeros((len(features), features.shape[2], 1))
    unsolved = np.arange(len(features))
    for _ in range(_MAX_NEWTON_STEPS):
        if not len(unsolved):
            break
        coefficients[unsolved], decrement = _apply_newton_step(
            features[unsolved], labels[unsolved, :, None], coefficients[unsolved]
        )
        unsolved = unsolved[decrement > _NEWTON_TOLERANCE]
    return expit(features @ coefficients)[..., 0]


def _apply_newton_step(features: Matrix, labels: Matrix, start: Matrix) -> tuple[Matrix, Matrix]:
    """Return the next coefficients, and the squared Newton decrement."""
    fitted = expit(features @ start)
    gradient = features.mT @ (fitted - labels) + _LOGISTIC_RIDGE * start
    hessian = features.mT @ (features * (fitted * (1 - fitted)))
    step = np.linalg.solve(hessian + _LOGISTIC_RIDGE * np.eye(features.shape[2]), gradient)
    decrement = (gradient * step).sum(axis=(1, 2))
    max_loss = _compute_loss(features, labels, start) * (1 + _NEWTON_TOLERANCE) + _NEWTON_TOLERANCE
    rejected = np.arange(len(step))
    for _ in range(_MAX_STEP_HALVINGS):
        loss = _compute_loss(features[rejected], labels[rejected], (start - step)[rejected])
        rejected = rejected[loss > max_loss[rejected]]
        if not len(rejected):
            break
        step[rejected] /= 2
    return start - step, decrement


def _compute_loss(features: Matrix, labels: Matrix, coefficients: Matrix) -> Matrix:
    losses = np.logaddexp(0, (1 - 2 * labels) * (features @ coefficients))
    return losses.sum(axis=(1, 2)) + _LOGISTIC_RIDGE / 2 * (coefficients**2).sum(axis=(1, 2))
