import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import mdabench
from mdabench.execution import ExecutionConfig, execute_tasks, executor
from mdabench.execution.task import Task
from tests.execution import support
from tests.execution.markers import requires_linux, requires_posix
from tests.execution.support import (
    DATA,
    NO_INDICES,
    FunctionPredictor,
    Valid,
    is_running,
    make_loocv_tasks,
    read_pids,
    read_worker_pids,
    run_tasks,
    wait_until,
)

pytestmark = pytest.mark.slow

SCRIPT = """
import mdabench

SHIFT = 2

class Mine(mdabench.Predictor):
    name = "mine"
    files = ()

    def predict(self, data):
        return data.mirna_kernel @ data.associations + SHIFT

print("started")
for _ in range(2):
    leaderboard = mdabench.run("demo[mirnas=60,diseases=45]", [Mine], jobs=1).splits
    print(leaderboard.set_index("predictor").cached["mine"])
"""


def test_scores_are_bit_identical_for_any_number_of_workers(monkeypatch):
    def use_global_state(data):
        order = [data.mirnas.index(name) for name in set(data.mirnas)]
        return data.associations[order] + np.random.rand(*data.associations.shape)  # noqa: NPY002

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    tasks = make_loocv_tasks([Valid(), FunctionPredictor(use_global_state)], 6)
    for one, two in zip(run_tasks(tasks, jobs=1), run_tasks(tasks, jobs=2), strict=True):
        assert one.values.tobytes() == two.values.tobytes()


@requires_linux
def test_worker_has_one_blas_thread_and_leads_its_own_group(monkeypatch):
    def inspect(data):
        import os

        import threadpoolctl

        assert os.getpgid(0) == os.getppid()  # The fit runs in a fork of the worker.
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
        return data.associations

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    assert run_tasks([FunctionPredictor(inspect)])[0].reason == ""


def test_test_pairs_are_removed_from_training_and_passed_to_reducer():
    def reducer(scores, known, test_indices):
        return np.array([scores.flat[test_indices[0]], known.flat[test_indices[0]], scores.sum()])

    task = Task(FunctionPredictor(lambda data: data.associations), support.PAIRS[:1], 0, reducer)
    assert run_tasks([task])[0].values.tolist() == [0, 1, len(support.PAIRS) - 1]


@requires_linux
def test_derived_inputs_are_computed_once_for_each_split(tmp_path):
    class Counted(mdabench.SimilaritySource):
        name = "counted"

        def compute(self, data):
            support.record_pid(tmp_path)
            return data.mirna_kernel

    predictors = [Valid(), FunctionPredictor(lambda data: data.associations), Valid()]
    results = run_tasks(make_loocv_tasks(predictors, 4), replace(DATA, _mirna_similarity=Counted()))
    assert len(read_pids(tmp_path)) == 4
    assert [len(result.inputs_read) for result in results] == [1, 0, 1] * 4


@requires_linux
def test_peak_memory_is_of_each_task_and_counts_child_processes():
    def allocate(data):
        return data.associations * np.ones(25_000_000).sum()

    def allocate_in_subprocess(data):
        code = "import time; cached = b'x' * 200_000_000; time.sleep(1.5)"
        subprocess.run([sys.executable, "-Sc", code], check=True)
        return data.associations

    large, small, child = (
        o.peak_mb
        for o in run_tasks(
            [FunctionPredictor(allocate), Valid(), FunctionPredictor(allocate_in_subprocess)]
        )
    )
    assert 190 < large < 250
    assert small < 30
    assert child > 190


@requires_linux
def test_workers_run_ahead_up_to_the_backlog_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "BACKLOG_BYTES", 5 * DATA.associations.nbytes)
    tasks = make_loocv_tasks([Valid(str(tmp_path))], 30)
    with closing(execute_tasks(DATA, tasks, ExecutionConfig(1))) as results:
        next(results)
        wait_until(lambda: len(read_pids(tmp_path)) >= 7)
        time.sleep(0.3)
        assert len(read_pids(tmp_path)) == 7
        assert len(list(results)) == 29
    assert len(read_worker_pids(tmp_path)) == 1


@requires_posix
def test_closing_the_generator_stops_every_worker(tmp_path):
    tasks = [
        Task(one, NO_INDICES, 0) for one in (Valid(str(tmp_path)), support.Hanging(str(tmp_path)))
    ]
    results = execute_tasks(DATA, tasks, ExecutionConfig(2))
    next(results)
    wait_until(lambda: len(read_pids(tmp_path)) == 3)
    results.close()
    wait_until(lambda: not any(map(is_running, read_pids(tmp_path))), seconds=5)


def test_python_can_exit_with_the_generator_still_open(tmp_path, pytestconfig):
    code = (
        "from tests.execution.support import *;"
        f"tasks = make_loocv_tasks([Valid({str(tmp_path)!r}, 0.2)], 99);"
        "results = execute_tasks(DATA, tasks, ExecutionConfig(1)); next(results)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath, timeout=60, check=True)
    wait_until(lambda: not any(map(is_running, read_pids(tmp_path))))


@requires_linux
def test_exclusive_tasks_share_one_process(tmp_path):
    class OnAGpu(Valid):
        exclusive = True

    run_tasks(make_loocv_tasks([OnAGpu(str(tmp_path), 0.05)], 6), jobs=3)
    assert len(read_worker_pids(tmp_path)) == 1


@pytest.mark.parametrize("arguments", [["script.py"], ["-c", SCRIPT]], ids=["script", "python -c"])
def test_class_in_main_needs_no_guard_and_is_never_cached(arguments, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["started", "False", "False"], done.stderr


def test_module_that_was_loaded_from_a_path_is_sent_whole(tmp_path, monkeypatch):
    module = type(sys)("not_on_the_path")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(SCRIPT.partition("print")[0], vars(module))
    assert run_tasks([module.Mine()])[0].values.min() >= 2
