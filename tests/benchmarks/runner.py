"""What the runner adds to a task, and how much it sends."""

import pickle
import time
from dataclasses import replace
from unittest import mock

import numpy as np

import mdabench
from mdabench.execution import ExecutionConfig, Task, execute_tasks, worker
from mdabench.plugin_files import serialize
from mdabench_baselines import Degree
from tests.benchmarks.timing import Ratio, time_call

TASKS = 300
LIMIT_MS = 10
CLEAN_STATE_LIMIT_MS = 25


class ThirdPartyDegree(Degree):
    """The same predictor, but not built in, so that each fit runs in a fork."""


def measure_ratios():
    data, degree = mdabench.training_data("hmdd2"), Degree()
    pairs = np.flatnonzero(data.associations)
    tasks = [Task(degree, pairs[n : n + 1], n) for n in range(TASKS)]
    in_a_loop = time_call(
        lambda: [degree.predict(data.without(t.test_indices)).shape for t in tasks]
    )

    for what, cache in (("without the cache", False), ("writing the cache", True)):
        added = _measure_seconds_per_task(data, tasks, cache) - in_a_loop / TASKS
        yield Ratio(f"The runner, a task on `hmdd2`, {what}", "limit", 1e3 * added, LIMIT_MS, "ms")
    cached = _measure_seconds_per_task(data, tasks, cache=True)
    yield Ratio("The same, reading the cache", "limit", 1e3 * cached, LIMIT_MS, "ms")

    third_party = ThirdPartyDegree()
    forked_tasks = [replace(task, predictor=third_party) for task in tasks]
    forked, shared = (_measure_seconds_per_task(data, x, False) for x in (forked_tasks, tasks))
    what = "Clean state for a third-party predictor, a fit on `hmdd2`"
    yield Ratio(what, "limit", 1e3 * (forked - shared), CLEAN_STATE_LIMIT_MS, "ms")

    with (
        mock.patch.object(worker, "WorkerProcess", wraps=worker.WorkerProcess) as starts,
        mock.patch.object(
            worker.Worker, "run", autospec=True, side_effect=worker.Worker.run
        ) as runs,
    ):
        _measure_seconds_per_task(data, tasks, cache=False)
    sent = sum(len(call.args[0]) for call in starts.call_args_list)
    sent += sum(len(pickle.dumps(call.args[1])) for call in runs.call_args_list)
    what = f"Sent to a worker for {TASKS} tasks"
    yield Ratio(what, "the dataset once", sent / 1e6, len(serialize(data)[0]) / 1e6, "MB")


def _measure_seconds_per_task(data, tasks, cache):
    """Measure from the first result to the last, which excludes the start of the worker."""
    times = [
        time.perf_counter() for _ in execute_tasks(data, tasks, ExecutionConfig(1, cache=cache))
    ]
    return (times[-1] - times[0]) / (len(times) - 1)
