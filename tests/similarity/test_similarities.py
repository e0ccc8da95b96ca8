import math

import numpy as np
import pytest

import mdabench
from mdabench import DiseaseTree, Similarity
from mdabench.similarity import compute_sequence_similarity

TREE = DiseaseTree.from_numbers(
    [
        ("root", "A"),
        ("left", "A.1"),
        ("leaf", "A.1.1"),
        ("leaf", "A.2"),
        ("other", "A.3"),
        ("far", "B"),
    ]
)


def test_gaussian_kernel_follows_its_definition():
    profiles = (np.random.default_rng(0).random((6, 9)) < 0.4) * 1.0
    bandwidth = (profiles**2).sum(axis=1).mean()
    expected = [[math.exp(-((a - b) ** 2).sum() / bandwidth) for b in profiles] for a in profiles]
    assert mdabench.gaussian_kernel(profiles) == pytest.approx(np.array(expected))
    assert (mdabench.gaussian_kernel(np.zeros((2, 3))) == 1).all()


def test_semantic_model_1_takes_the_shortest_distance():
    model1, _ = TREE.similarities(["leaf", "other", "left", "far"])
    assert model1.values[0, 1] == pytest.approx((0.5 + 0.5) / (2 + 1.5))
    assert model1.values[0, 2] == pytest.approx((0.5 + 1 + 0.5 + 0.5) / (2 + 1.5))
    assert (model1.values[0, 3], model1.mask[0, 3]) == (0, 1)


def test_semantic_model_2_weighs_terms_by_rarity():
    _, model2 = TREE.similarities(["leaf", "other", "left", "far"])
    root, left, own = -math.log(3 / 4), -math.log(2 / 4), -math.log(1 / 4)
    assert model2.values[0, 2] == pytest.approx(2 * (root + left) / (2 * (root + left) + own))


def test_a_disease_without_a_term_is_masked():
    for model in TREE.similarities(["leaf", None, "left"]):
        assert model.mask[1].tolist() == model.values[1].tolist() == [0, 1, 0]


def test_misim_follows_its_definition():
    rng = np.random.default_rng(0)
    associations, diseases = rng.random((5, 7)) < 0.5, mdabench.gaussian_kernel(rng.random((7, 3)))
    associations[4] = False
    similarity = mdabench.misim(associations * 1.0, diseases)
    block = diseases[np.ix_(associations[0], associations[1])]
    best_matches = block.max(axis=0).sum() + block.max(axis=1).sum()
    assert similarity[0, 1] == similarity[1, 0] == pytest.approx(best_matches / sum(block.shape))
    assert similarity[4].tolist() == [0, 0, 0, 0, 1]


def test_sequence_similarity_is_the_shared_subsequence():
    similarity = compute_sequence_similarity(["ACGU", "AGUUUU", None, None])
    assert similarity.values[0, 1] == pytest.approx(2 * 3 / 10)
    assert similarity.mask[2].tolist() == similarity.values[2].tolist() == [0, 0, 1, 0]


def test_take_masks_items_that_are_not_covered():
    taken = Similarity.of(np.array([[1, 0.3], [0.3, 1]])).take([1, -1, 0])
    assert taken.values.tolist() == [[1, 0, 0.3], [0, 1, 0], [0.3, 0, 1]]
    assert taken.mask.tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 1]]
