"""No state reaches a fit from an earlier one, and every read of an input is recorded."""

import copy
import gc
import multiprocessing
import os
import sys
from dataclasses import replace

import joblib
import numpy as np
import pytest

from mdabench.execution import Task
from mdabench_baselines import Degree
from tests.execution.markers import requires_linux
from tests.execution.plugins import load_plugin
from tests.execution.support import (
    DATA,
    NO_INDICES,
    FunctionPredictor,
    make_loocv_tasks,
    read_pids,
    read_worker_pids,
    record_pid,
    run_tasks,
)

pytestmark = pytest.mark.slow

#: A running thread prevents forking, so the worker behaves as on Windows and macOS.
PREVENT_FORK = """
import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
STATEFUL = """
import functools, os, pathlib, tempfile
import numpy, stateful_sibling

GLOBAL = []

@functools.lru_cache
def get_cached_list():
    return []

def count_earlier_fits(predictor):
    lists = [GLOBAL, stateful_sibling.GLOBAL, get_cached_list()]
    lists += [vars(owner).setdefault("fits", []) for owner in (predictor, numpy)]
    marker = pathlib.Path(tempfile.gettempdir(), "marker")
    count = sum(map(len, lists)) + marker.exists() + ("FITTED" in os.environ)
    count += hasattr(type(predictor), "is_fitted")
    for fits in lists:
        fits.append(1)
    marker.touch()
    os.environ["FITTED"] = type(predictor).is_fitted = "yes"
    return count
"""
MEMOIZED_SIMILARITY = """
MEMO = {}

class Memoized(mdabench.SimilaritySource):
    name = "memoized"

    def compute(self, data):
        return MEMO.setdefault(data.mirnas, data.mirna_kernel)
"""
with_and_without_fork = pytest.mark.parametrize("head", ["", PREVENT_FORK], ids=["fork", "restart"])


@with_and_without_fork
def test_each_fit_starts_from_clean_state(head, tmp_path):
    (tmp_path / "stateful_sibling.py").write_text("GLOBAL = []")
    predictor = load_plugin(tmp_path, head=head + STATEFUL, term="count_earlier_fits(self)")
    results = run_tasks(make_loocv_tasks([replace(predictor, scale=0)], 3))
    assert [result.values.max() for result in results] == [0, 0, 0]


@with_and_without_fork
def test_similarity_state_does_not_reach_the_next_split(head, tmp_path):
    module = sys.modules[load_plugin(tmp_path, head=head + MEMOIZED_SIMILARITY).__module__]
    tasks = make_loocv_tasks([Degree(), module.Mine()], 2)
    results = run_tasks(tasks, replace(DATA, _mirna_similarity=module.Memoized()))
    for task, result in zip(tasks[1::2], results[1::2], strict=True):
        split = DATA.without(task.test_indices)
        np.testing.assert_allclose(result.values, split.mirna_kernel @ split.associations)


@requires_linux
def test_forks_share_one_worker_that_imports_their_libraries(tmp_path):
    def report_import(data):
        record_pid(tmp_path)
        was_imported = "tabulate" in sys.modules
        __import__("tabulate")
        return np.full(data.associations.shape, was_imported)

    def configure_import(data):
        os.environ["LIBRARY_BACKEND"] = "other"
        return report_import(data)

    configuring, plain = FunctionPredictor(configure_import), FunctionPredictor(report_import)
    results = run_tasks([configuring, configuring, plain, plain])
    assert [result.values.max() for result in results] == [0, 0, 0, 1]
    assert (len(set(read_pids(tmp_path))), len(read_worker_pids(tmp_path))) == (4, 1)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@requires_linux
def test_torch_is_imported_once_for_later_fits(device, tmp_path):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")

    def train(data):
        record_pid(tmp_path)
        print("torch" in sys.modules, end="")
        import torch

        torch.manual_seed(data.seed)
        weights = torch.randn(data.associations.shape, device=device, requires_grad=True)
        optimizer = torch.optim.Adam([weights])
        (weights**2).sum().backward()
        optimizer.step()
        return weights.detach().cpu().numpy()

    results = run_tasks([Task(FunctionPredictor(train), NO_INDICES, 0)] * 3)
    assert [result.output for result in results] == ["False", "True", "True"]
    assert len({result.values.tobytes() for result in results}) == 1
    assert len(read_worker_pids(tmp_path)) == 1


@requires_linux
def test_indirect_reads_of_an_input_are_recorded():
    def compute_scores(data):
        return data.mirna_similarity @ data.associations

    def read_in_fork(data):
        process = multiprocessing.get_context("fork").Process(target=compute_scores, args=(data,))
        process.start()
        process.join()
        return data.associations

    readers = [
        lambda data: compute_scores(data.for_task(1)),
        lambda data: compute_scores(data.validation_split().training),
        lambda data: compute_scores(copy.deepcopy(data)),
        lambda data: joblib.Parallel(2)([joblib.delayed(compute_scores)(data)])[0],
        read_in_fork,
    ]
    *results, independent = run_tasks(map(FunctionPredictor, [*readers, lambda d: d.associations]))
    assert ["mirna_similarity" in result.inputs_read for result in results] == [True] * 5
    assert (independent.status, independent.inputs_read) == ("ok", set())


def test_garbage_collection_is_enabled_in_a_fit():
    predictor = FunctionPredictor(lambda data: np.full(data.associations.shape, gc.isenabled()))
    [result] = run_tasks([Task(predictor, NO_INDICES, 0)])
    assert result.values.all()
