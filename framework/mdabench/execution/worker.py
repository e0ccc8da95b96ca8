"""The host's side of a worker: whatever happens in the process, a task ends in a result."""

import concurrent.futures
import functools
import gc
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky

from mdabench.exceptions import MdabenchError
from mdabench.execution import fitting, watchdog
from mdabench.execution.fitting import CONFIG_FILE, LOG_FILE, RESULT_FILE, Request
from mdabench.execution.task import TaskResult

#: Time for starting Python and importing a plugin, which the timeout does not include.
LOAD_SECONDS = 300
#: Time after the timeout in which the worker writes its traceback.
GRACE_SECONDS = 0.1
POLL_SECONDS = 0.1
MAX_OUTPUT_BYTES = 100_000
#: How much of the output a traceback includes.
MAX_TRACEBACK_OUTPUT = 20_000
#: Size at which the log file is emptied, after it has been read.
MAX_LOG_BYTES = 2**24
_ENVIRONMENT = {
    # Floating-point sums depend on the thread count, and the order of a set on the hash seed.
    "BLIS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONSAFEPATH": "1",
    "PYTHONUNBUFFERED": "1",
    # loky would replace a process that has grown, and the watchdog would not know the new one.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
    # Importing pyarrow or calling torch.cuda.is_available() would otherwise prevent forking.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
}
#: The Windows flags CREATE_NEW_PROCESS_GROUP and CREATE_NO_WINDOW, which block Ctrl-C.
_DETACHED_FLAGS = 0x0000_0200 | 0x0800_0000
_WORKERS: weakref.WeakSet[Worker] = weakref.WeakSet()


class Worker:
    """A process that starts with the first request, and is replaced after each failure.

    Args:
        get_config: Function that returns the pickled `WorkerConfig`.
    """

    def __init__(self, get_config: Callable[[], bytes]) -> None:
        self.is_cancelled = False
        self._get_config = get_config
        self._process: WorkerProcess | None = None
        self._lock = threading.Lock()
        _WORKERS.add(self)

    def run(self, request: Request, on_output: Callable[[str], None] | None = None) -> TaskResult:
        """Run `request` and return its result. Pass what it prints to `on_output` as it arrives.

        Raises:
            concurrent.futures.CancelledError: If `cancel` has been called.
        """
        try:
            result = self._get_process().run(request, on_output)
        except fitting.RestartRequiredError:
            self.close()
            result = self._get_process().run(request, on_output)
        if self.is_cancelled:
            raise concurrent.futures.CancelledError
        if result.status in ("failed", "timeout"):
            if output := result.output[-MAX_TRACEBACK_OUTPUT:]:
                traceback = f"{result.traceback}\nThe worker's last output:\n{output}"
                result = replace(result, traceback=traceback.lstrip())
            self.close()
        return result

    def cancel(self) -> None:
        """Interrupt the current request and refuse further ones. Any thread may call this."""
        with self._lock:
            self.is_cancelled = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        """Stop the process and delete its temporary files."""
        with self._lock:
            if self._process:
                self._process.close()
            self._process = None

    def _get_process(self) -> WorkerProcess:
        if self._process and not self._process.is_alive():
            self.close()
        with self._lock:
            if self.is_cancelled:
                raise concurrent.futures.CancelledError
            self._process = self._process or WorkerProcess(self._get_config())
            return self._process


class WorkerProcess:
    """A single-process loky executor with a process group, a watchdog and a temporary directory."""

    def __init__(self, config: bytes) -> None:
        self._directory = Path(tempfile.mkdtemp(prefix="mdabench-"))
        try:
            (self._directory / CONFIG_FILE).write_bytes(config)
        except OSError as error:
            shutil.rmtree(self._directory, ignore_errors=True)
            raise MdabenchError(
                f"Cannot write a worker's files in {self._directory.parent}: {error.strerror}. "
                "Set TMPDIR to a directory with free space."
            ) from error
        self._log = _LogReader(self._directory / LOG_FILE)
        self._loaded_code: set[bytes] = set()
        temporary = dict.fromkeys(fitting.TEMPORARY_DIRECTORY_VARIABLES, str(self._directory))
        self._executor = loky.ProcessPoolExecutor(1, env=_ENVIRONMENT | temporary)
        # The host alone reacts to Ctrl-C.
        if is_windows := sys.platform == "win32":
            self._executor.submit(signal.signal, signal.SIGINT, signal.SIG_IGN)
        else:  # The process inherits this thread's signal mask until it has its own session.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            self._executor.submit(os.setsid)
        # Collections during its imports would free nothing. It enables them before any fit.
        self._executor.submit(gc.disable)
        [self._process] = self._executor._processes.values()
        self._watchdog = subprocess.Popen(
            [sys.executable, "-IS", watchdog.__file__, str(self._process.pid), self._directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=_DETACHED_FLAGS if is_windows else 0,
        )
        _register_exit_handler()

    def run(self, request: Request, on_output: Callable[[str], None] | None) -> TaskResult:
        """Run `request`, and convert a timeout or the end of the process to a result."""
        self._log.reset(None)
        timeout, start = request.timeout, time.monotonic()
        try:
            if request.code not in self._loaded_code:
                if failure := self._call(fitting.load_request, request, LOAD_SECONDS):
                    return replace(failure, output=self._log.read_output())
                self._loaded_code.add(request.code)
            self._log.reset(on_output)
            start = time.monotonic()
            result = self._fit(request)
        except TimeoutError:
            reason = f"ran past the timeout of {timeout:g} s"
            result = TaskResult("timeout", seconds=time.monotonic() - start, reason=reason)
        except concurrent.futures.BrokenExecutor:
            self._stop()
            result = _build_crash_result(self._process.exitcode)
        except fitting.RestartRequiredError:
            raise
        except Exception as error:  # For example, no disk space for the result.
            result = TaskResult.from_exception(error, "its worker failed: ")
        return replace(result, output=self._log.read_output())

    def is_alive(self) -> bool:
        """Return whether the process is running."""
        return self._process.is_alive()

    def kill(self) -> None:
        """Kill the process and its subprocesses."""
        watchdog.kill_process_tree(self._process.pid)

    def close(self) -> None:
        """Stop the process and its watchdog, and delete the temporary directory."""
        self._stop()
        self._log.close()
        shutil.rmtree(self._directory, ignore_errors=True)
        with self._watchdog:
            self._watchdog.kill()

    def _fit(self, request: Request) -> TaskResult:
        exit_code, has_imports = self._call(fitting.run_request, request, GRACE_SECONDS)
        if has_imports:
            self._loaded_code.clear()
        if exit_code is not None:
            return _build_crash_result(exit_code)
        dependencies = fitting.read_pickle(self._directory / fitting.DEPENDENCIES_FILE)
        return replace(
            fitting.read_pickle(self._directory / RESULT_FILE), dependencies=dependencies
        )

    def _stop(self) -> None:
        self.kill()
        self._process.join()
        # loky's thread sleeps for 0.1 s when a process is killed, and then ends by itself.
        self._executor.shutdown(wait=False, kill_workers=True)

    def _call(self, function: Callable[..., Any], request: Request, extra_seconds: float) -> Any:
        deadline = request.timeout and time.monotonic() + request.timeout + extra_seconds
        future = self._executor.submit(function, self._directory, request)
        while not concurrent.futures.wait([future], POLL_SECONDS).done:
            self._log.poll()
            if deadline and time.monotonic() > deadline:
                raise TimeoutError
            # loky misses a crash while a forked subprocess still holds the worker's pipes.
            if not self.is_alive():
                raise concurrent.futures.BrokenExecutor
        return future.result()


class _LogReader:
    """An incremental reader of a worker's log that retains the end of the current fit's output."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("w+b", buffering=0)
        self.reset(None)

    def reset(self, on_output: Callable[[str], None] | None) -> None:
        self._file.seek(0, os.SEEK_END)
        self._on_output, self._tail, self._incomplete_line, self._size = on_output, b"", b"", 0

    def poll(self) -> None:
        chunk = self._file.readall()
        if self._file.tell() > MAX_LOG_BYTES:
            self._file.truncate(self._file.seek(0))
        self._size += len(chunk)
        self._tail = (self._tail + chunk)[-MAX_OUTPUT_BYTES:]
        if self._on_output:
            text = self._incomplete_line[-MAX_OUTPUT_BYTES:] + chunk
            end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
            self._on_output(text[:end].decode(errors="replace"))
            self._incomplete_line = text[end:]

    def read_output(self) -> str:
        self.poll()
        if self._on_output:
            self._on_output(self._incomplete_line.decode(errors="replace"))
        omitted = self._size - len(self._tail)
        header = f"[{omitted:,} earlier bytes omitted]\n" if omitted else ""
        return header + self._tail.decode(errors="replace").replace("\r\n", "\n")

    def close(self) -> None:
        self._file.close()


def _build_crash_result(exit_code: int) -> TaskResult:
    reason = describe_exit_code(exit_code)
    return TaskResult("failed", reason=reason, traceback=f"The predictor {reason}.\n")


def describe_exit_code(exit_code: int) -> str:
    """Describe why a worker ended, given its exit status or negated signal number."""
    if exit_code >= 0xC000_0000:
        return f"crashed its worker: Windows exception 0x{exit_code:X}"
    if exit_code >= 0:
        return f"ended its worker with exit status {exit_code}"
    if exit_code == -9:
        return "was killed (SIGKILL), most likely for lack of memory; try fewer jobs"
    return f"crashed its worker: {signal.strsignal(-exit_code)} (signal {-exit_code})"


@functools.cache
def _register_exit_handler() -> None:
    """Cancel running fits at exit. Handlers run in reverse order, and loky's waits for them."""

    def cancel_workers() -> None:
        for worker in list(_WORKERS):
            worker.cancel()

    threading._register_atexit(cancel_workers)  # type: ignore[attr-defined]
