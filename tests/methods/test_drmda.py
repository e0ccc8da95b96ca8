import numpy as np
import pytest
from scipy.special import expit, rel_entr
from sklearn.svm import SVC

from mdabench_methods.drmda import DRMDA
from mdabench_methods.numerics import svc
from tests.methods.literal_pairs import draw_pairs
from tests.methods.small_cases import build_random_case, integrate_similarities


def literal_autoencoder(X, samples, width, epochs, rng):
    """Return the hidden values of `X`. Adam follows the loss's central differences."""
    size, count = X.shape[1], X.shape[1] * width

    def encode_samples(theta, batch):
        return expit(batch @ theta[:count].reshape(size, width) + theta[2 * count : -size])

    def compute_loss(theta, batch):
        hidden = encode_samples(theta, batch)
        output = expit(hidden @ theta[count : 2 * count].reshape(size, width).T + theta[-size:])
        divergences = rel_entr(0.05, hidden.mean(0)) + rel_entr(0.95, 1 - hidden.mean(0))
        error = ((output - batch) ** 2).sum(axis=1).mean() / 2
        return error + 0.02 / 2 * (theta[: 2 * count] ** 2).sum() + 0.1 * divergences.sum()

    limit = np.sqrt(6 / (size + width))
    theta = np.r_[rng.uniform(-limit, limit, 2 * count), np.zeros(width + size)]
    first = second = 0
    for step in range(1, epochs + 1):
        batch = X[rng.permutation(samples)]
        gradient = np.array(
            [
                (compute_loss(theta + h, batch) - compute_loss(theta - h, batch)) / 2e-5
                for h in 1e-5 * np.eye(len(theta))
            ]
        )
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        theta -= 1e-3 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
    return encode_samples(theta, X)


@pytest.mark.slow
def test_equals_numerical_gradient_descent_and_libsvm():
    A, SM, SD = integrate_similarities(data := build_random_case(10, 8))
    rng = np.random.default_rng(data.seed)
    pairs = np.concatenate(draw_pairs(data, rng, 1))
    X = np.array([np.r_[SM[i], SD[j]] for i, j in np.ndindex(A.shape)])
    for width in (4, 3):
        X = literal_autoencoder(X, pairs, width, 15, rng)
    model = SVC(C=300, gamma=1 / 3, tol=1e-7).fit(X[pairs], A.flat[pairs])
    actual = DRMDA(4, 3, weight_decay=0.02, epochs=15, batch_size=len(pairs), c=300).predict(data)
    assert actual.ravel() == pytest.approx(model.decision_function(X), abs=2e-3)


@pytest.mark.parametrize(("max_rank", "gamma", "tolerance"), [(250, 1, 1e-3), (80, 1 / 8, 0.02)])
def test_classifier_equals_libsvm(monkeypatch, max_rank, gamma, tolerance):
    monkeypatch.setattr(svc, "_MAX_RANK", max_rank)
    rng = np.random.default_rng(0)
    X = rng.random((300, 8))
    signs = np.sign(X[:, 0] * X[:, 1] - 0.3 + rng.normal(0, 0.1, len(X)))[:200]
    expected = SVC(C=2, gamma=gamma, tol=1e-7).fit(X[:200], signs).decision_function(X)
    actual = svc.fit_svc(X[:200], signs, 2, gamma).compute_decisions(X)
    assert actual == pytest.approx(expected, abs=tolerance)
