"""Pair vectors and their filter, written out for every pair."""

import numpy as np

from tests.methods.literal_forms import with_mirna_similarity
from tests.methods.small_cases import integrate_similarities


def build_pair_vectors(data):
    A, SM, SD = integrate_similarities(data)
    vectors = np.array([np.r_[SM[i], SD[j]] for i, j in np.ndindex(A.shape)])
    return (vectors - vectors.min(1, keepdims=True)) / np.ptp(vectors, axis=1, keepdims=True)


def draw_pairs(data, rng, per_known):
    P, unknown = np.flatnonzero(data.associations), np.flatnonzero(1 - data.associations)
    return P, rng.choice(unknown, per_known * len(P), replace=False)


def rank_features(X, P, U):
    p, u = X[P].sum(0), X[U].sum(0)
    return np.argsort(-(p + u) * np.log10(len(P) / p + len(U) / u), kind="stable")


def with_zero_in_every_vector(data):
    """Then scaling each vector, as the papers do, is the same as one scale for all."""
    _, SM, _ = integrate_similarities(data)
    return with_mirna_similarity(data, SM * (SM.min(axis=1, keepdims=True) < SM))
