"""Inputs and textbook building blocks for the literal forms of the methods."""

from dataclasses import replace
from functools import cache

import numpy as np
lazy from sklearn.metrics import average_precision_score

import mdabench


@cache
def load_demo(mirnas=40, diseases=30):
    return mdabench.training_data(f"demo[mirnas={mirnas},diseases={diseases}]")


def with_empty_row_and_column(data):
    hidden = np.zeros(data.associations.shape, dtype=bool)
    hidden[1] = hidden[:, 2] = True
    return data.without(np.flatnonzero(hidden))


def with_mirna_similarity(data, values):
    return replace(data, _mirna_similarity=mdabench.Similarity.of(values), _derived={})


def literal_propagation(W, Y, alpha):
    X = Y
    for _ in range(300):
        X = alpha * W @ X + (1 - alpha) * Y
    return X


def literal_kronecker_rls(P, Q, A, ridge):
    """Kernel ridge regression with the kernel on pairs written out in full."""
    K = np.kron((P + P.T) / 2, (Q + Q.T) / 2)
    return (K @ np.linalg.solve(K + ridge * np.eye(len(K)), A.ravel())).reshape(A.shape)


def compute_auprc(predictor, dataset):
    candidates = ~dataset.associations
    scores = predictor.predict(mdabench.training_data(dataset))
    return average_precision_score(dataset.labels["all"].positives[candidates], scores[candidates])
