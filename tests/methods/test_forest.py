import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from mdabench import MdabenchError
from mdabench_methods.numerics import forest
from mdabench_methods.numerics.pairs import PairFeatures

DRAW_VALUES = {
    "distinct": lambda rng, shape: rng.random(shape),
    "tied": lambda rng, shape: rng.integers(3, size=shape) / 2,
    "mostly zero": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.1),
    "nearly equal": lambda rng, shape: 3e-7 * rng.random(shape) ** 4,
    "constant": lambda rng, shape: np.ones(shape),
}


def assert_equals_scikit_learn(values, counts=(6, 5), trees=4, share=0.3, leaf_size=2):
    rng = np.random.default_rng(0)
    features = PairFeatures(
        *(DRAW_VALUES[values](rng, s) for s in zip((25, 20), counts, strict=True))
    )
    pairs, labels = rng.permutation(500)[:200], rng.random(200) < 0.4
    expected = (
        RandomForestRegressor(trees, max_features=share, min_samples_leaf=leaf_size, random_state=7)
        .fit(features.build_vectors(pairs), labels)
        .predict(features.build_vectors(np.arange(500)))
    )
    actual = forest.predict_forest(
        features, pairs, labels, tree_count=trees, split_share=share, leaf_size=leaf_size, seed=7
    )
    assert actual.ravel() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("values", DRAW_VALUES)
@pytest.mark.parametrize("share", [0.01, 0.3, 1.0])
def test_equals_scikit_learn(values, share):
    assert_equals_scikit_learn(values, share=share)


@pytest.mark.parametrize("counts", [(4, 0), (0, 4)])
def test_one_side_may_have_no_feature(counts):
    assert_equals_scikit_learn("distinct", counts)


@pytest.mark.parametrize("leaf_size", [1, 60, 1000])
def test_leaf_size_equals_that_of_scikit_learn(leaf_size):
    assert_equals_scikit_learn("tied", leaf_size=leaf_size)


def test_batch_sizes_do_not_change_the_trees(monkeypatch):
    monkeypatch.setattr(forest, "_TREES_PER_BATCH", 3)
    monkeypatch.setattr(forest, "_VALUES_PER_STEP", 100)
    assert_equals_scikit_learn("mostly zero", trees=7)


def test_too_many_pairs_are_refused():
    features, pairs = PairFeatures(np.ones((2048, 1)), np.ones((1024, 1))), np.arange(2**21)
    with pytest.raises(MdabenchError, match="at most 2,097,151 pairs; got 2,097,152"):
        forest.predict_forest(
            features, pairs, pairs % 2 > 0, tree_count=1, split_share=1, leaf_size=1, seed=0
        )
