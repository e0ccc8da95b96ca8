import numpy as np
import pytest

import mdabench
from mdabench.data.sampling import sample_negative_pairs


def compute_distances(training, pair, others):
    degrees = np.log1p(training.sum(axis=1)), np.log1p(training.sum(axis=0))
    indices = zip(*(np.unravel_index(x, training.shape) for x in (pair, others)), strict=True)
    return sum(abs(side[a] - side[b]) for side, (a, b) in zip(degrees, indices, strict=True))


@pytest.mark.parametrize("sampling", ["uniform", "degree-matched"])
@pytest.mark.parametrize("ratio", [0.5, 1, 2.5])
def test_negatives_are_distinct_unknown_and_seeded(demo, sampling, ratio):
    data = mdabench.training_data(demo)
    first, again, other = (data.for_task(s).sample_negatives(ratio, sampling) for s in (1, 1, 2))
    assert len(set(first)) == len(first) == round(ratio * demo.associations.sum())
    assert not demo.associations.flat[first].any()
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(5))
def test_degree_matching_equals_exhaustive_search(demo, seed):
    rng = np.random.default_rng(seed)
    training = demo.associations
    pool = ~training & (rng.random(training.shape) < 0.1)
    pair = rng.choice(np.flatnonzero(training))
    positives = (np.arange(training.size) == pair).reshape(training.shape)
    negatives = sample_negative_pairs(positives, pool, 30, "degree-matched", rng, training)
    expected = np.sort(compute_distances(training, pair, np.flatnonzero(pool)))[:30]
    assert np.sort(compute_distances(training, pair, negatives)) == pytest.approx(expected)


def test_small_pool_is_returned_whole():
    positives = np.array([[True, True], [True, False]])
    rng = np.random.default_rng(0)
    assert sample_negative_pairs(positives, ~positives, 1, "uniform", rng).tolist() == [3]


@pytest.mark.parametrize(
    ("ratio", "sampling", "message"),
    [(0, "uniform", "got 0"), (np.nan, "uniform", "got nan"), (1, "hard", "got 'hard'")],
)
def test_invalid_parameters_are_rejected(demo, ratio, sampling, message):
    with pytest.raises(mdabench.MdabenchError, match=message):
        mdabench.training_data(demo).sample_negatives(ratio, sampling)
