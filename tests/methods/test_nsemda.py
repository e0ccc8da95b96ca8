import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import cosine_similarity as cos
from sklearn.svm import SVR

import mdabench
from mdabench_methods.nsemda import NSEMDA
from mdabench_methods.numerics.pairs import PairFeatures
from tests.methods.literal_forms import load_demo
from tests.methods.literal_pairs import (
    build_pair_vectors,
    draw_pairs,
    rank_features,
    with_zero_in_every_vector,
)


def find_spy_negatives(P, U, rng):
    spies = rng.permutation(len(P))[: len(P) // 10]
    retained, mixed = np.delete(P, spies, axis=0), np.vstack([U, P[spies]])
    positive, previous = np.zeros(len(mixed), dtype=bool), None
    while not np.array_equal(positive, previous):
        joint = []
        for members in (mixed[~positive], np.vstack([retained, mixed[positive]])):
            counts = members.sum(0, dtype=float) + 1
            joint.append(np.log(len(members)) + mixed @ np.log(counts / counts.sum()))
        probability = 1 / (1 + np.exp(joint[0] - joint[1]))
        positive, previous = probability > 0.5, positive
    return probability[: len(U)] < np.percentile(probability[len(U) :], 15)


def build_prototype(own, other):
    first, second = ((S / np.linalg.norm(S, axis=1)[:, None]).mean(0) for S in (own, other))
    return 16 * first - 4 * second


def compute_ambiguous_weights(P, N, B, rng):
    h = round(30 * len(N) / (len(N) + len(B)))
    of_N, of_B = (
        KMeans(count, n_init=1, random_state=rng.integers(2**32)).fit_predict(S)
        for S, count in ((N, h), (B, 30 - h))
    )
    to_p = cos(B, [build_prototype(P, N[of_N == t]) for t in range(h)])
    to_n = cos(B, [build_prototype(N[of_N == t], P) for t in range(h)])
    loc = np.array([(to_p.max(1) > to_n.max(1))[of_B == group].mean() for group in of_B])
    return 0.4 * loc + 0.6 * to_n.sum(1) / (to_p + to_n).sum(1)


def literal_nsemda(data, rng, c=1.0, gamma=0.01, epsilon=0.1):
    X, nm = build_pair_vectors(data), len(data.mirnas)
    known, drawn = draw_pairs(data, rng, 2)
    ranks = rank_features(X, known, drawn)
    X = X[:, np.sort(np.r_[ranks[:60], ranks[nm : nm + 40]])].astype(np.float32)
    P, U = X[known], X[drawn]
    spy = find_spy_negatives(P, U, rng)
    rocchio = (cos(U, [build_prototype(P, U)]) <= cos(U, [build_prototype(U, P)])).ravel()
    P, N, B = np.vstack([P, U[~spy & ~rocchio]]), U[spy & rocchio], U[spy ^ rocchio]
    w = compute_ambiguous_weights(P, N, B, rng)
    return (
        SVR(C=c, gamma=gamma, epsilon=epsilon, tol=1e-6)
        .fit(
            np.vstack([P, B, N, B]),
            np.repeat([1, 0], [len(P) + len(B), len(N) + len(B)]),
            np.r_[np.ones(len(P)), w, np.ones(len(N)), 1 - w],
        )
        .predict(X)
    )


@pytest.mark.parametrize("parameters", [{}, {"c": 3.0, "gamma": 0.2, "epsilon": 0.02}])
@pytest.mark.slow
def test_equals_the_literal_steps_with_libsvm(parameters):
    data = with_zero_in_every_vector(load_demo(90, 60)).for_task(3)
    expected = literal_nsemda(data, np.random.default_rng(3), **parameters)
    assert NSEMDA(**parameters).predict(data).ravel() == pytest.approx(expected, abs=5e-3)


@pytest.mark.real_data
def test_shared_min_max_scale_equals_the_scale_of_each_pair(hmdd2):
    features = PairFeatures.from_similarities(mdabench.training_data(hmdd2))
    halves = features.mirnas, features.diseases
    assert np.minimum.outer(*(half.min(axis=1) for half in halves)).max() < 1e-6
    assert np.maximum.outer(*(half.max(axis=1) for half in halves)).min() == 1
