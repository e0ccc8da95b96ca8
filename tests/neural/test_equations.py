"""Each predictor, trained for a few epochs, against its literal equations."""

import copy

import numpy as np
import pytest

import mdabench
from mdabench_neural import predictors

pytest.importorskip("torch")


from mdabench_neural.networks import (
    agaemd,
    gaemda,
    layers,
    lightgcn,
    minimda,
    mkgat,
    mmgcn,
    nimcgcn,
)
from tests.neural import literal_networks as literal

SETTINGS = {"epochs": 4, "learning_rate": 0.02, "dimension": 16, "device": "cpu"}


@pytest.fixture
def data(demo):
    """A miRNA and a disease have no training pair."""
    full = mdabench.training_data(demo)
    emptied = np.zeros(full.associations.shape, dtype=bool)
    emptied[3] = emptied[:, 5] = True
    return full.without(np.flatnonzero(emptied & (full.associations > 0)))


@pytest.fixture
def record_calls(monkeypatch):
    """Record a copy of the arguments and the result after each call of a function or method."""

    def record(owner, name="__init__"):
        calls, original = [], getattr(owner, name)

        def call_original(*arguments):
            result = original(*arguments)
            calls.append((*copy.deepcopy(arguments), result))
            return result

        monkeypatch.setattr(owner, name, call_original)
        return calls

    return record


@pytest.fixture(autouse=True)
def replace_dropout(monkeypatch):
    for module in (gaemda, agaemd):
        monkeypatch.setattr(module, "apply_dropout", lambda values, rate: values * (1 - rate))


def sample_negatives(data, ratio):
    negatives = np.zeros(data.associations.shape)
    negatives.flat[data.for_task(data.seed).sample_negatives(ratio, "uniform")] = 1
    return literal.to_double(negatives)


def assert_initial_bound(weights, bound):
    assert 0.9 * bound < weights.abs().max() <= bound


def assert_scores_equal(actual, expected):
    expected = expected.detach().numpy()
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4 * np.ptp(expected))


@pytest.mark.slow
def test_nimcgcn_matches_its_equations(data, record_calls):
    encoders, convolutions = map(record_calls, (nimcgcn.FactorEncoder, layers.SimilarityEncoder))
    config = predictors.NIMCGCN(**SETTINGS | {"dimension": 32, "learning_rate": 0.005})
    scores = config.predict(data)
    initial, features = [call[0] for call in encoders], [call[2] for call in convolutions]
    assert [layer.out_features for layer in initial[0].projections] == [32, 16, 8]
    assert_scores_equal(scores, literal.train_nimcgcn(config, data, initial, features))


def test_mmgcn_matches_its_equations(data, record_calls):
    encoders, convolutions = map(record_calls, (mmgcn.MultiViewEncoder, layers.SimilarityEncoder))
    config = predictors.MMGCNLike(**SETTINGS)
    scores = config.predict(data)
    initial, features = [call[0] for call in encoders], [call[2] for call in convolutions[::2]]
    assert_scores_equal(scores, literal.train_mmgcn(config, data, initial, features))


def test_gaemda_matches_its_equations(data, record_calls):
    networks = record_calls(gaemda.GraphAutoEncoder)
    config = predictors.GAEMDA(**SETTINGS, dropout=0.3)
    scores = config.predict(data)
    for name, weights in networks[0][0].named_parameters():
        if not name.endswith("bias"):
            assert_initial_bound(weights, (2 * 2**0.5 / sum(weights.shape)) ** 0.5)
    expected = literal.train_gaemda(config, data, networks[0][0], sample_negatives(data, 1))
    assert_scores_equal(scores, expected)


@pytest.mark.slow
def test_agaemd_matches_its_equations(data, record_calls):
    networks = record_calls(agaemd.AttentionAutoEncoder)
    config = predictors.AGAEMD(**SETTINGS, dropout=0.3, heads=3, weight_decay=1e-4)
    scores = config.predict(data)
    targets, negatives = (
        literal.to_double(data.validation_split(0.25)[1]),
        sample_negatives(data, 0.25),
    )
    assert targets.sum() == negatives.sum()
    for name, weights in networks[0][0].named_parameters():
        if not name.endswith("bias"):
            assert_initial_bound(weights, (6 / sum(weights.shape)) ** 0.5)
    expected = literal.train_agaemd(config, data, networks[0][0], targets, negatives)
    assert_scores_equal(scores, expected)


@pytest.mark.slow
def test_minimda_matches_its_equations(data, record_calls):
    networks = record_calls(minimda.MixedOrderNetwork)
    graph_calls = record_calls(minimda, "build_neighbor_graph")
    config = predictors.MINIMDA(**SETTINGS, neighbors=4, weight_decay=0.5)
    scores = config.predict(data)
    graphs, negatives = [call[-1] for call in graph_calls], sample_negatives(data, 1)
    expected = literal.train_minimda(config, data, networks[0][0], graphs, negatives)
    assert_scores_equal(scores, expected)


@pytest.mark.slow
def test_mkgat_matches_its_equations(data, record_calls):
    networks = record_calls(mkgat.MultiKernelNetwork)
    config = predictors.MKGAT(**SETTINGS | {"dimension": 64, "learning_rate": 0.002}, gamma=0.5)
    scores = config.predict(data)
    assert_scores_equal(scores, literal.train_mkgat(config, data, networks[0][0]))


@pytest.mark.slow
def test_lightgcn_matches_its_equations(data, record_calls):
    networks = record_calls(lightgcn.PropagatedEmbeddings)
    loss_calls = record_calls(lightgcn.PropagatedEmbeddings, "compute_loss")
    config = predictors.LightGCN(**SETTINGS, batch_size=100, weight_decay=0.01)
    scores = config.predict(data)
    batches = [call[1] for call in loss_calls]
    assert len(batches) > config.epochs
    assert_scores_equal(scores, literal.train_lightgcn(config, data, networks[0][0], batches))
