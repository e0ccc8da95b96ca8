"""MKRMDA: multiple kernel learning with Kronecker regularized least squares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import minimize

from mdabench import Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.linear_algebra import compute_spectrum, solve_kronecker_rls


@dataclass(frozen=True)
class MKRMDA(Predictor):
    """Kronecker least squares on weighted sums of kernels, with one pass to learn the weights.

    Follows code that appears to be the authors', although its owner is not established. As there,
    the residual that determines the weights is not squared. It is so small beside their penalty
    that they stay nearly equal.

    Attributes:
        ridge: The regularization of the least squares.
        weight_penalty: How strongly the kernels' weights are regularized toward equality.
    """

    name = "mkrmda"
    citation = "Chen, Niu, Wang and Yan 2017, J Transl Med, doi:10.1186/s12967-017-1340-3"
    category = "machine learning"
    fidelity = "from-code"
    files = ()
    cost = 0.2

    ridge: float = 1.0
    weight_penalty: float = 0.5

    def __post_init__(self) -> None:
        require(self.ridge > 0, self, "ridge > 0")
        require(self.weight_penalty > 0, self, "weight_penalty > 0")

    def predict(self, data: TrainingData) -> Matrix:
        A = data.associations
        mirna_kernels = [data.mirna_similarity, data.mirna_kernel]
        semantic_models = data.disease_similarity_model1, data.disease_similarity_model2
        disease_kernels = [*semantic_models, data.disease_kernel]
        P, Q = np.mean(mirna_kernels, axis=0), np.mean(disease_kernels, axis=0)
        mirnas = compute_spectrum(P)
        F = solve_kronecker_rls(mirnas, compute_spectrum(Q), A, self.ridge)

        PF = P @ F
        Q = self._combine_kernels(disease_kernels, [PF @ K for K in disease_kernels], A, F)
        diseases = compute_spectrum(Q)
        F = solve_kronecker_rls(mirnas, diseases, A, self.ridge)

        FQ = F @ Q
        P = self._combine_kernels(mirna_kernels, [K @ FQ for K in mirna_kernels], A, F)
        return solve_kronecker_rls(compute_spectrum(P), diseases, A, self.ridge)

    def _combine_kernels(
        self, kernels: Sequence[Matrix], fits: Sequence[Matrix], A: Matrix, F: Matrix
    ) -> Matrix:
        """Return the optimal weighted sum; `fits` holds P F Q with each kernel in turn."""
        target = A - self.ridge / 2 * F
        residuals = np.array([(target - fit).ravel() for fit in fits])
        residuals /= 2 * self.ridge * A.size * self.weight_penalty
        return np.tensordot(_fit_weights(residuals @ residuals.T), kernels, axes=1)


def _fit_weights(gram: Matrix) -> Matrix:
    """Find the v >= 0 with sum 1 that minimizes sqrt(v' gram v) + v'v."""

    def evaluate_objective(weights: Matrix) -> tuple[float, Matrix]:
        residual = float(np.abs(weights @ gram @ weights)) ** 0.5
        return residual + float(weights @ weights), ratio(gram @ weights, residual) + 2 * weights

    return minimize(
        evaluate_objective,
        np.full(len(gram), 1 / len(gram)),
        method="SLSQP",
        jac=True,
        bounds=[(0, 1)] * len(gram),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-15,
    ).x
