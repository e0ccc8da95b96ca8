"""The neural predictors as the host runs them."""

from dataclasses import replace

import numpy as np
import pytest

import mdabench
from mdabench.testing import CHECKS, sample_data
from mdabench_neural import mdabench_predictors

torch = pytest.importorskip("torch")

SMALL = [predictor(epochs=3, dimension=16, device="cpu") for predictor in mdabench_predictors()]
each_predictor = pytest.mark.parametrize("predictor", SMALL, ids=lambda predictor: predictor.name)
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(scope="module")
def data(demo):
    return mdabench.training_data(demo)


@pytest.mark.slow
@each_predictor
@pytest.mark.parametrize("check_name", CHECKS)
def test_predictor_passes_conformance_check(predictor, check_name):
    """`mdabench.check` runs the same functions, but imports PyTorch again for each predictor."""
    CHECKS[check_name](predictor, sample_data())


@pytest.mark.slow
def test_predictors_run_on_demo_and_rank_better_than_chance(demo):
    specs = [
        f"{predictor.name}[epochs=30,dimension=32,learning_rate=0.01,device=cpu]"
        for predictor in SMALL
    ]
    table = mdabench.run(demo, specs, jobs=1).board.set_index("predictor")
    assert len(table) == len(SMALL) + 1
    assert set(table["status"]) == {"ok"}
    assert table["auroc"].min() > 0.55, table["auroc"]


@pytest.mark.slow
@each_predictor
def test_scores_depend_on_the_seed_and_not_on_global_state(predictor, data):
    torch.manual_seed(1)
    scores = predictor.predict(data.for_task(7))
    state = torch.manual_seed(2).get_state()
    with torch.no_grad():
        np.testing.assert_array_equal(predictor.predict(data.for_task(7)), scores)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.array_equal(predictor.predict(data.for_task(8)), scores)


@pytest.mark.slow
@each_predictor
@pytest.mark.parametrize(
    "associations",
    [[[1, 0, 0], [0, 0, 0]], [[1, 1], [1, 1]], [[1], [0], [1]], [[1, 0, 1]]],
    ids=["one-pair", "no-unknown-pair", "one-disease", "one-mirna"],
)
def test_degenerate_associations_give_finite_scores(predictor, associations):
    mirna_count, disease_count = np.shape(associations)
    dataset = mdabench.Dataset(
        "degenerate",
        [f"mir-{index}" for index in range(mirna_count)],
        [f"Disease {index}" for index in range(disease_count)],
        np.array(associations),
    )
    data = mdabench.training_data(dataset)
    if predictor.name == "minimda" and min(dataset.shape) == 1:
        with pytest.raises(mdabench.InputUnavailable, match="at least 2 miRNAs and 2 diseases"):
            predictor.predict(data)
        return
    scores = predictor.predict(data)
    assert scores.shape == dataset.shape
    assert np.isfinite(scores).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "predictor", [p for p in SMALL if hasattr(p, "sampling")], ids=lambda p: p.name
)
def test_sampling_changes_the_training_negatives(predictor, data):
    matched = replace(predictor, sampling="degree-matched").predict(data.for_task(0))
    assert not np.allclose(matched, predictor.predict(data.for_task(0)))


def test_cuda_without_a_device_is_an_error(data, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(mdabench.MdabenchError, match="no CUDA device"):
        replace(SMALL[0], device="cuda").predict(data)


@pytest.mark.parametrize(
    ("device", "has_cuda", "expected"),
    [("auto", False, False), ("auto", True, True), ("cpu", True, False), ("cuda", False, True)],
)
def test_predictor_is_exclusive_only_on_a_gpu(monkeypatch, device, has_cuda, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    assert replace(SMALL[0], device=device).exclusive is expected


@pytest.mark.gpu
@requires_cuda
@each_predictor
def test_gpu_is_the_default_and_is_deterministic(predictor, data):
    default = type(predictor)(epochs=10)
    allocation_count = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    scores = default.predict(data.for_task(0))
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocation_count
    np.testing.assert_array_equal(default.predict(data.for_task(0)), scores)
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.gpu
@requires_cuda
@each_predictor
def test_gpu_scores_equal_cpu_scores_without_dropout(predictor, data):
    predictor = replace(
        predictor, epochs=10, **{"dropout": 0.0} if hasattr(predictor, "dropout") else {}
    )
    expected = predictor.predict(data.for_task(0))
    actual = replace(predictor, device="cuda").predict(data.for_task(0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3 * np.ptp(expected))
