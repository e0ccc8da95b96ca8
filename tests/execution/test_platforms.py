"""The Windows and macOS branches, with the platform and its system calls mocked."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from mdabench.execution import fitting, watchdog, worker
from tests.execution.support import FunctionPredictor, run_tasks

WINDOWS = SimpleNamespace(platform="win32", executable=sys.executable)


@pytest.mark.parametrize(
    "taskkill",
    [mock.Mock(), FileNotFoundError(), subprocess.TimeoutExpired("taskkill", 10)],
    ids=["error status", "missing", "hang"],
)
def test_worker_is_terminated_when_taskkill_fails(taskkill, monkeypatch):
    monkeypatch.setattr(watchdog, "sys", WINDOWS)
    with (
        mock.patch("subprocess.run", side_effect=[taskkill]) as run,
        mock.patch("os.kill") as kill,
    ):
        watchdog.kill_process_tree(1234)
    assert run.call_args.args[0] == ["taskkill", "/F", "/T", "/PID", "1234"]
    assert run.call_args.kwargs["timeout"] > 0
    kill.assert_called_once_with(1234, signal.SIGTERM)


def test_ctrl_c_reaches_neither_worker_nor_watchdog_on_windows(monkeypatch):
    executor = mock.Mock(_processes={1234: mock.Mock(pid=1234)})
    monkeypatch.setattr(worker, "sys", WINDOWS)
    monkeypatch.setattr(worker, "_register_exit_handler", lambda: None)
    with (
        mock.patch("loky.ProcessPoolExecutor", return_value=executor),
        mock.patch("subprocess.Popen") as popen,
        mock.patch.object(watchdog, "kill_process_tree"),
    ):
        worker.WorkerProcess(b"").close()
    assert executor.submit.mock_calls == [
        mock.call(signal.signal, signal.SIGINT, signal.SIG_IGN),
        mock.call(gc.disable),
    ]
    create_new_process_group = 0x200
    assert popen.call_args.kwargs["creationflags"] & create_new_process_group


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_only_linux_forks(platform, monkeypatch):
    monkeypatch.setattr(fitting, "sys", SimpleNamespace(platform=platform))
    assert not fitting.can_fork()


def test_windows_crash_code_is_described():
    assert worker.describe_exit_code(0xC0000005).endswith("Windows exception 0xC0000005")


@pytest.mark.slow
def test_every_temporary_directory_variable_is_redirected():
    def print_directories(data):
        print(tempfile.gettempdir(), *map(os.getenv, ["TMPDIR", "TEMP", "TMP"]), sep="\n")
        return np.zeros(data.associations.shape)

    [result] = run_tasks([FunctionPredictor(print_directories)])
    [directory] = set(result.output.splitlines())
    assert not os.path.exists(directory)  # noqa: PTH110
