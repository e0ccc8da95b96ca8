"""NSEMDA: negative sample extraction."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.naive_bayes import MultinomialNB

from mdabench import Indices, Mask, Matrix, Predictor, TrainingData, ratio, require
from mdabench_methods.numerics.pairs import PairFeatures, cluster_samples, sample_pairs
from mdabench_methods.numerics.svr import PairKernel, fit_svr

_MIRNA_FEATURES, _DISEASE_FEATURES = 60, 40
_SPY_FRACTION = 0.1
_SPY_PERCENTILE = 15
_MAX_RELABELINGS = 100
_CLUSTER_COUNT = 30
_LOCAL_WEIGHT = 0.4


@dataclass(frozen=True)
class NSEMDA(Predictor):
    """A weighted support vector regression, with reliable negatives extracted from unknown pairs.

    Follows code that appears to be the authors', including two apparent mistakes:

    - It ranks all features together, and selects the first 60 and the 40 that follow as many ranks
      as there are miRNAs. The best 60 and 40 of each side seem intended.
    - An ambiguous pair's global weight as a positive grows with its similarity to the negatives.

    Departures:

    - All pairs share one min-max scale instead of having one each. On HMDD v2.0 this changes no
      feature by 1e-6, because nearly every pair's vector already spans 0 to 1.
    - The regression is solved on the grid, and not by LIBSVM.
    - If no pair is negative in both tests, all the sampled pairs are negatives.

    Attributes:
        c: The regression's C.
        gamma: The coefficient of its radial basis kernel.
        epsilon: The half-width of its tube.
    """

    name = "nsemda"
    citation = "Wang, Chen, Yin and Qu 2019, RNA Biol 16:257"
    category = "machine learning"
    fidelity = "from-code"
    stochastic = True
    files = ()
    cost = 1.2

    c: float = 1.0
    gamma: float = 0.01
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        require(self.c > 0, self, "c > 0")
        require(self.gamma > 0, self, "gamma > 0")
        require(0 <= self.epsilon < 0.5, self, "0 <= epsilon < 0.5")

    def predict(self, data: TrainingData) -> Matrix:
        known, unknown = sample_pairs(data, 2)
        if not len(unknown):
            return data.associations.copy()
        features = PairFeatures.from_similarities(data)
        first, rest = np.split(features.rank_features(known, unknown), [len(data.mirnas)])
        features = features.select_features(
            np.r_[first[:_MIRNA_FEATURES], rest[:_DISEASE_FEATURES]]
        )
        positives, negatives, ambiguous = _partition_pairs(features, known, unknown, data.rng)
        vectors = map(features.build_vectors, (positives, negatives, ambiguous))
        as_positive = _weight_ambiguous_pairs(*vectors, rng=data.rng)
        pairs = np.concatenate([positives, ambiguous, ambiguous, negatives])
        targets = (np.arange(len(pairs)) < len(positives) + len(ambiguous)).astype(float)
        weights = np.r_[
            np.ones(len(positives)), as_positive, 1 - as_positive, np.ones(len(negatives))
        ]
        # The effect of truncating the kernel grows with c.
        kernel = PairKernel.from_features(features, pairs, self.gamma, 1e-8 / max(self.c, 1))
        return fit_svr(kernel, targets, self.c * weights, self.epsilon)


def _partition_pairs(
    features: PairFeatures, known: Indices, unknown: Indices, rng: np.random.Generator
) -> tuple[Indices, Indices, Indices]:
    """Return positives, negatives, and the pairs on which the spy and Rocchio tests disagree."""
    positives, unlabeled = features.build_vectors(known), features.build_vectors(unknown)
    by_spies = _find_spy_negatives(positives, unlabeled, rng)
    to_positive, to_negative = _compute_rocchio_cosines(unlabeled, positives, [unlabeled])
    by_rocchio = (to_positive <= to_negative)[:, 0]
    if not (by_spies & by_rocchio).any():
        return known, unknown, unknown[:0]
    return (
        np.concatenate([known, unknown[~by_spies & ~by_rocchio]]),
        unknown[by_spies & by_rocchio],
        unknown[by_spies != by_rocchio],
    )


def _find_spy_negatives(positives: Matrix, unlabeled: Matrix, rng: np.random.Generator) -> Mask:
    """Hide some positives among the unlabeled, and mark what scores below nearly all of them."""
    spies = rng.permutation(len(positives))[: max(1, int(_SPY_FRACTION * len(positives)))]
    samples = np.vstack([positives, unlabeled], dtype=float)
    is_labeled = np.arange(len(samples)) < len(positives)
    is_labeled[spies] = False
    labels, probabilities = is_labeled, np.zeros(len(samples))
    for _ in range(_MAX_RELABELINGS):
        if labels.all() or not labels.any():
            break
        probabilities = MultinomialNB().fit(samples, labels).predict_proba(samples)[:, 1]
        previous, labels = labels, is_labeled | (probabilities > 0.5)
        if (labels == previous).all():
            break
    return probabilities[len(positives) :] < np.percentile(probabilities[spies], _SPY_PERCENTILE)


def _compute_rocchio_cosines(
    samples: Matrix, positives: Matrix, negative_clusters: list[Matrix]
) -> tuple[Matrix, Matrix]:
    """Return samples x clusters: the cosines with each positive and each negative prototype."""
    positive = _normalize_rows(positives).mean(axis=0)
    negative = np.array([_normalize_rows(cluster).mean(axis=0) for cluster in negative_clusters])
    directions = _normalize_rows(samples)
    return (
        directions @ _normalize_rows(16 * positive - 4 * negative).T,
        directions @ _normalize_rows(16 * negative - 4 * positive).T,
    )


def _normalize_rows(rows: Matrix) -> Matrix:
    return ratio(rows, np.linalg.norm(rows, axis=1, keepdims=True))


def _weight_ambiguous_pairs(
    positives: Matrix, negatives: Matrix, ambiguous: Matrix, *, rng: np.random.Generator
) -> Matrix:
    """Weight each ambiguous pair as a positive, by its cluster's vote and by its own cosines."""
    if not len(ambiguous):
        return np.zeros(0)
    fraction = len(negatives) / (len(negatives) + len(ambiguous))
    count = min(max(round(_CLUSTER_COUNT * fraction), 1), _CLUSTER_COUNT - 1)
    clusters = cluster_samples(negatives, count, rng)
    negative_clusters = [negatives[clusters == cluster] for cluster in range(clusters.max() + 1)]
    to_positive, to_negative = _compute_rocchio_cosines(ambiguous, positives, negative_clusters)
    clusters = cluster_samples(ambiguous, _CLUSTER_COUNT - count, rng)
    votes = np.bincount(clusters, to_positive.max(axis=1) > to_negative.max(axis=1))
    local = (votes / np.bincount(clusters))[clusters]
    overall = ratio(to_negative.sum(axis=1), (to_positive + to_negative).sum(axis=1), fill=0.5)
    return np.clip(_LOCAL_WEIGHT * local + (1 - _LOCAL_WEIGHT) * overall, 0, 1)
