"""MDHGI's equations as printed: the oracle of the fast version, and the baseline for timings."""

import numpy as np


def literal_mdhgi(data, alpha=0.4, edge_weight=1.0, noise_weight=0.1):
    P = literal_low_rank_part(data.associations, noise_weight)
    KM, KD = literal_kernel(P), literal_kernel(P.T)
    Wm = np.where(data.mirna_similarity_mask == 1, (data.mirna_similarity + KM) / 2, KM)
    Wd = np.where(data.disease_similarity_mask == 1, (data.disease_similarity + KD) / 2, KD)
    return literal_inference(edge_weight * literal_sym(Wm), edge_weight * literal_sym(Wd), P, alpha)


def literal_low_rank_part(A, noise_weight=0.1):
    size = A.shape[1]
    X, Y2 = np.zeros((size, size)), np.zeros((size, size))
    E, Y1 = np.zeros(A.shape), np.zeros(A.shape)
    gram = A.T @ A
    inverse = np.linalg.inv(gram + np.eye(size))
    m = 1e-4
    for _ in range(10_000):
        J = literal_shrink(X + Y2 / m, 1 / m)
        X = inverse @ (gram - A.T @ E + J + (A.T @ Y1 - Y2) / m)
        residual = A - A @ X
        E = residual + Y1 / m
        E *= np.maximum(1 - noise_weight / m / np.maximum(np.linalg.norm(E, axis=0), 1e-300), 0)
        Y1 = Y1 + m * (residual - E)
        Y2 = Y2 + m * (X - J)
        m = min(1.1 * m, 1e10)
        if max(np.linalg.norm(residual - E, np.inf), np.linalg.norm(X - J, np.inf)) < 1e-6:
            return A @ X
    raise AssertionError("the decomposition did not converge")


def literal_inference(Wm, Wd, start, alpha, tolerance=1e-6):
    F = start
    for _ in range(10_000):
        F, previous = alpha * Wm @ F @ Wd + (1 - alpha) * start, F
        if np.linalg.norm(F - previous, 1) < tolerance:
            return F
    raise AssertionError("the propagation did not converge")


def literal_shrink(X, threshold):
    U, d, Vt = np.linalg.svd(X, full_matrices=False)
    retained = d > threshold
    return (U[:, retained] * (d[retained] - threshold)) @ Vt[retained]


def literal_kernel(rows):
    squared_norms = (rows**2).sum(axis=1)
    distances = squared_norms[:, None] + squared_norms - 2 * rows @ rows.T
    return np.exp(-distances / (squared_norms.mean() or 1))


def literal_sym(S):
    sums = S.sum(axis=0)
    return S / np.sqrt(np.outer(sums, sums))
