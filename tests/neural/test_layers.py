"""The parts that the comparison with the literal equations takes as given."""

import numpy as np
import pytest

import mdabench
from mdabench_neural.predictors import AGAEMD, LightGCN

pytest.importorskip("torch")

import torch

from mdabench_neural.networks import layers, lightgcn, minimda, mkgat
from mdabench_neural.networks.sparse import SparseMatrix


@pytest.mark.parametrize("probability", [0.0, 0.1, 0.6, 0.7])
def test_dropout_zeroes_its_share_and_preserves_the_mean(probability):
    torch.manual_seed(0)
    values = layers.apply_dropout(torch.ones(100_001, 4), probability)
    assert (values == 0).float().mean(dim=0) == pytest.approx([probability] * 4, abs=0.006)
    assert values.max() == pytest.approx(1 / (1 - probability), rel=1e-4)


def test_sparse_product_and_gradients_equal_dense_ones_after_dropout():
    torch.manual_seed(0)
    pattern = torch.rand(7, 5) < 0.5
    pattern[2] = pattern[-1] = pattern[:, 0] = False
    values = layers.apply_dropout(torch.randn(int(pattern.sum())), 0.5).requires_grad_()
    dense, weights = torch.randn(5, 3, requires_grad=True), torch.randn(7, 3)
    actual = SparseMatrix(pattern.numpy()).multiply(dense, values)
    expected = torch.zeros(7, 5).masked_scatter(pattern, values) @ dense
    assert torch.allclose(actual, expected, atol=1e-6)
    gradients = [
        torch.autograd.grad((weights * p).sum(), (values, dense)) for p in (actual, expected)
    ]
    assert all(torch.allclose(*pair, atol=1e-6) for pair in zip(*gradients, strict=True))


def test_softmax_does_not_overflow():
    graph = SparseMatrix(np.array([[1, 1], [0, 0], [1, 1]]))
    weights = graph.compute_softmax(torch.tensor([1000.0, 1000.0, -1000.0, -2000.0]))
    assert weights.tolist() == [0.5, 0.5, 1.0, 0.0]


def test_neighbor_graph_is_symmetric_and_omits_zero_similarities():
    similarity = np.array([[1, 0.9, 0.5, 0], [0.9, 1, 0.2, 0], [0.5, 0.2, 1, 0], [0, 0, 0, 1]])
    graph = minimda.build_neighbor_graph(similarity, 1, np.random.default_rng(0))
    assert graph.tolist() == [[1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]]


def test_tied_neighbors_are_not_selected_by_index():
    graph = minimda.build_neighbor_graph(np.ones((200, 200)), 3, np.random.default_rng(0))
    assert 4 <= graph.sum(axis=0).min() <= graph.sum(axis=0).max() < 20


def test_embedding_kernel_and_gradient_are_finite_for_constant_embeddings():
    for rows in ([[0.0, 0.0], [0.0, 0.0]], [[2.0, 2.0], [0.0, 1.0]]):
        embeddings = torch.tensor(rows, requires_grad=True)
        kernel = mkgat.compute_embedding_kernel(embeddings, 1.0)
        assert kernel.diagonal().tolist() == [1, 1]
        assert torch.autograd.grad(kernel.sum(), embeddings)[0].isfinite().all()


def test_triples_sample_diseases_uniformly_with_valid_mirnas():
    associations = np.random.default_rng(0).random((2000, 4)) < [0.0, 0.05, 0.5, 1.0]
    nodes, positives, negatives = next(
        lightgcn.generate_triples(associations, np.random.default_rng(1))
    )
    diseases = nodes - len(associations)
    assert associations[positives, diseases].all()
    assert not associations[negatives, diseases].any()
    shares = np.bincount(diseases, minlength=4) / associations.sum()
    assert shares == pytest.approx([0, 0.25, 0.25, 0], abs=0.03)


def test_lightgcn_refits_for_the_epoch_count_with_the_best_validation_precision(demo, monkeypatch):
    data, precisions, positive_counts, pair_counts = (
        mdabench.training_data(demo),
        [0.1, 0.3, 0.2],
        [],
        [],
    )
    generate_triples = lightgcn.generate_triples

    def get_precision(positives, scores):
        positive_counts.append(positives.sum())
        return precisions.pop(0)

    def record_epochs(associations, rng):
        for triples in generate_triples(associations, rng):
            pair_counts.append(associations.sum())
            yield triples

    monkeypatch.setattr(lightgcn, "average_precision", get_precision)
    monkeypatch.setattr(lightgcn, "generate_triples", record_epochs)
    LightGCN(epochs=25, dimension=4, select_epochs=True).predict(data)
    total = data.associations.sum()
    assert positive_counts == [round(total / 5)] * 3
    assert pair_counts == [total - round(total / 5)] * 25 + [total] * 20


@pytest.mark.slow
def test_agaemd_stops_after_consecutive_epochs_without_a_lower_loss(demo, monkeypatch):
    losses = [5.0, 4.0, 4.5, 4.5, 3.0, 3.0, 3.5, 3.5, 1.0, 0.5]
    monkeypatch.setattr(
        layers.LabeledPairs,
        "compute_loss",
        lambda pairs, mirnas, diseases: 0 * mirnas.sum() + losses.pop(0),
    )
    AGAEMD(dimension=4, early_stopping_epochs=3).predict(mdabench.training_data(demo))
    assert losses == [1.0, 0.5]
