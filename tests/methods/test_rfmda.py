import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from mdabench_methods.rfmda import RFMDA
from tests.methods.literal_forms import load_demo
from tests.methods.literal_pairs import (
    build_pair_vectors,
    draw_pairs,
    rank_features,
    with_zero_in_every_vector,
)


@pytest.mark.parametrize("features", [100, 30, 1])
def test_equals_the_forest_prediction_for_every_pair(features):
    data = with_zero_in_every_vector(load_demo(80, 60)).for_task(3)
    rng, X = np.random.default_rng(3), build_pair_vectors(data)
    P, U = draw_pairs(data, rng, 1)
    X = X[:, np.sort(rank_features(X, P, U)[:features])]
    forest = RandomForestRegressor(
        20, max_features=0.2, min_samples_leaf=10, random_state=rng.integers(2**32)
    ).fit(X[np.r_[P, U]], np.r_[np.ones(len(P)), np.zeros(len(U))])
    assert RFMDA(features, trees=20).predict(data).ravel() == pytest.approx(forest.predict(X))
