import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from mdabench_methods.mkrmda import MKRMDA
from tests.methods.literal_forms import literal_kronecker_rls, load_demo


def fit_mixture(kernels, residual_norm, s):
    def mix(logits):
        return sum(v * K for v, K in zip(softmax([0, *logits]), kernels, strict=True))

    def objective(logits):
        return residual_norm(mix(logits)) + s * np.sum(softmax([0, *logits]) ** 2)

    start = np.full(len(kernels) - 1, 0.1)
    return mix(minimize(objective, start, method="Nelder-Mead", tol=1e-10).x)


def literal_mkrmda(data, ridge, s):
    A = data.associations
    mirna_kernels = [data.mirna_similarity, data.mirna_kernel]
    disease_kernels = [
        data.disease_similarity_model1,
        data.disease_similarity_model2,
        data.disease_kernel,
    ]

    def residual_norm(P, F, Q):
        return np.linalg.norm(A - ridge / 2 * F - P @ F @ Q) / (2 * ridge * A.size)

    P, Q = sum(mirna_kernels) / 2, sum(disease_kernels) / 3
    F = literal_kronecker_rls(P, Q, A, ridge)
    Q = fit_mixture(disease_kernels, lambda Q: residual_norm(P, F, Q), s)
    F = literal_kronecker_rls(P, Q, A, ridge)
    P = fit_mixture(mirna_kernels, lambda P: residual_norm(P, F, Q), s)
    return literal_kronecker_rls(P, Q, A, ridge)


@pytest.mark.slow
@pytest.mark.parametrize(("ridge", "penalty"), [(1.0, 0.5), (2.0, 0.1)])
def test_equals_the_literal_equations(ridge, penalty):
    data = load_demo(24, 20)
    expected = literal_mkrmda(data, ridge, penalty)
    assert MKRMDA(ridge, penalty).predict(data) == pytest.approx(expected, abs=1e-6)
