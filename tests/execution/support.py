"""Running a few tasks, and predictors that misbehave in one way each."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

import mdabench
from mdabench.execution import ExecutionConfig, execute_tasks
from mdabench.execution.task import Task
from mdabench.testing import sample_data

NO_INDICES = np.empty(0, dtype=int)
DATA = sample_data()
PAIRS = np.flatnonzero(DATA.associations)


def run_tasks(tasks, data=DATA, jobs=1, **settings):
    """In the order of `tasks`, which may be bare predictors."""
    tasks = [task if isinstance(task, Task) else Task(task, NO_INDICES, 0) for task in tasks]
    results = dict(execute_tasks(data, tasks, ExecutionConfig(jobs, **settings)))
    return [results[position] for position in range(len(tasks))]


def make_loocv_tasks(predictors, count):
    return [Task(one, PAIRS[n : n + 1], n) for n in range(count) for one in predictors]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (results := condition()):
        assert time.monotonic() < deadline, "condition not met before the timeout"
        time.sleep(0.02)
    return results


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def read_pids(directory):
    """The process behind each `record_pid`."""
    return [int(path.stem) for path in Path(directory).glob("*.pid*")]


def read_worker_pids(directory):
    """Return the distinct workers in which `record_pid` was called."""
    return {path.read_text() for path in Path(directory).glob("*.pid*")} - {""}


def record_pid(directory, pid=None):
    worker = str(os.getpgid(0) if os.name == "posix" else os.getpid())
    Path(directory, f"{pid or os.getpid()}.pid{uuid.uuid4().hex}").write_text(worker)


@dataclass(frozen=True)
class Valid(mdabench.Predictor):
    name = "valid"
    #: A directory that gets a file for each fit.
    pid_directory: str = ""
    delay: float = 0.0

    def predict(self, data):
        if self.pid_directory:
            record_pid(self.pid_directory)
        time.sleep(self.delay)
        noise = data.rng.random(data.associations.shape)
        return data.integrated_mirna_similarity @ data.associations + noise


@dataclass(frozen=True)
class FunctionPredictor(mdabench.Predictor):
    """Any function as a predictor."""

    name = "calls"
    function: object

    def predict(self, data):
        return self.function(data)


@dataclass(frozen=True)
class Hanging(mdabench.Predictor):
    """Starts a child, then waits in C, where no Python thread or signal handler can run."""

    name = "hangs"
    pid_directory: str

    def predict(self, data):
        child = subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(300)"])
        record_pid(self.pid_directory, child.pid)
        record_pid(self.pid_directory)
        ctypes.PyDLL(None).sleep(300)


def raise_error(data):
    print("about to fail")
    raise ZeroDivisionError("on\ntwo lines")


def raise_segfault(data):
    ctypes.string_at(0)


def crash_with_live_child(data):
    if os.fork() == 0:
        time.sleep(300)
    os.abort()


def kill_self(data):
    """The kernel ends a process that takes too much memory with this signal."""
    os.kill(os.getpid(), signal.SIGKILL)


def raise_interrupt(data):
    raise KeyboardInterrupt


class Unpicklable(Valid):
    def __init__(self):
        object.__setattr__(self, "lock", threading.Lock())
