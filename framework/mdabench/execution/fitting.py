"""The code that runs inside a worker process.

Built-in predictors share the process. A fit of third-party code runs in a fork of it, so that no
state reaches the next fit. Where forking is unsafe, the worker is replaced after such a fit.
"""

import contextlib
import faulthandler
import functools
import gc
import importlib
import itertools
import mmap
import multiprocessing
import os
import pickle
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import psutil

from mdabench.arrays import Indices, Matrix, as_read_only
from mdabench.data.training import TrainingData
from mdabench.execution.dependencies import DependencyRecorder, FileStamp
from mdabench.execution.task import TaskResult, validate_scores
from mdabench.plugin_files import is_trusted, open_unbuffered, redirect_plugin_output

#: Files in a worker's temporary directory. Large messages do not go through loky's pipes,
#: where the host would wait for ever for the rest of a message from a killed worker.
CONFIG_FILE, RESULT_FILE, DEPENDENCIES_FILE, LOG_FILE = "config", "result", "dependencies", "log"
_FORK_STATE_FILE = "fork-state"
TEMPORARY_DIRECTORY_VARIABLES = ("TMPDIR", "TEMP", "TMP")
#: Time in which a forked fit may stop its threads and process pools after `predict` returns.
EXIT_SECONDS = 2
#: Prefixes of environment variables that libraries set on import, or read only after it.
_RUNTIME_VARIABLES = ("CUBLAS_", "CUDA_", "KMP_", "PYTHONHASHSEED", "TORCHINDUCTOR_", "TRITON_")


class RestartRequiredError(Exception):
    """The worker holds state from third-party code, so the request needs a new worker."""


@dataclass(frozen=True)
class WorkerConfig:
    """What each worker receives once.

    Attributes:
        data: The pickled `TrainingData`.
        is_trusted: Whether `data` contains no third-party code.
        has_cache: Whether to record dependencies.
        working_directory: The host's working directory.
        script_directory: The host's `sys.path[0]`, which a cluster's workers do not have.
    """

    data: bytes
    is_trusted: bool
    has_cache: bool
    working_directory: str
    script_directory: str


@dataclass(frozen=True, eq=False)
class Request:
    """A task as it is sent to a worker.

    Attributes:
        code: The pickled predictor and reducer.
        is_trusted: Whether `code` contains no third-party code.
        test_indices: As in `Task`.
        is_split_shared: Whether other tasks have the same `test_indices`.
        seed: As in `Task`.
        timeout: Limit for the fit in seconds, or None.
        dependencies: Dependencies whose state a remote worker reports for comparison.
    """

    code: bytes
    is_trusted: bool
    test_indices: Indices
    is_split_shared: bool
    seed: int
    timeout: float | None
    dependencies: frozenset[str]


def load_request(directory: Path, request: Request) -> TaskResult | None:
    """Load the data and import the code of `request`. Return a result only if that fails."""
    try:
        _get_fitter(directory).load(request)
    except RestartRequiredError:
        raise
    except BaseException as error:
        return TaskResult.from_exception(error, "could not be loaded in a worker: ")
    return None


def run_request(directory: Path, request: Request) -> tuple[int | None, bool]:
    """Run a loaded request, and write `RESULT_FILE` and `DEPENDENCIES_FILE`.

    Returns:
        The exit code of a fork that ended without a result, or None; and whether there are
        libraries for the next `load_request` to import.
    """
    fitter = _get_fitter(directory)
    return fitter.run(request), bool(fitter.pending_imports)


def read_pickle(path: Path) -> Any:
    """Read the pickle at the start of a file."""
    with path.open("rb") as file:
        return pickle.load(file)


def can_fork() -> bool:
    """Return whether a fork of this process is safe: on Linux, and with a single thread.

    CUDA, OpenMP, JAX and TensorFlow all start threads when they are initialized.
    """
    if sys.platform != "linux":
        return False
    for _ in range(5):  # The kernel lists a thread for a moment after it has been joined.
        if len(list(Path("/proc/self/task").iterdir())) == 1:
            return True
        time.sleep(0.005)
    return False


@functools.cache
def _get_fitter(directory: Path) -> _Fitter:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    log = os.open(directory / LOG_FILE, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.stdout, sys.stderr = open_unbuffered(1), open_unbuffered(2)
    # Undo the settings that were meant for loky alone.
    multiprocessing.set_start_method(None, force=True)
    del os.environ["PYTHONSAFEPATH"]
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    fitter = _Fitter(directory)
    gc.freeze()
    gc.enable()
    return fitter


class _Fitter:
    """The state of a worker. It retains the last split, whose derived inputs can be reused."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        config: WorkerConfig = read_pickle(directory / CONFIG_FILE)
        (directory / CONFIG_FILE).unlink()
        with contextlib.suppress(OSError):  # A cluster need not share the file system.
            os.chdir(config.working_directory)
        sys.path.append(config.script_directory)
        self._recorder = DependencyRecorder(directory)
        self._has_cache, self._is_data_trusted = config.has_cache, config.is_trusted
        with self._record_files(config.is_trusted), redirect_plugin_output():
            self._data: TrainingData = pickle.loads(config.data)
        self._split, self._test_indices = self._data, np.empty(0, dtype=int)
        self.pending_imports: list[str] = []
        self._has_predictor_state = self._has_similarity_state = False
        self._current_data: TrainingData | None = None
        if sys.platform != "win32":
            os.register_at_fork(before=self._mark_inputs_read)

    def load(self, request: Request) -> None:
        self._require_clean_state(request)
        is_built_in = request.is_trusted and not self.pending_imports
        with self._record_files(is_built_in), redirect_plugin_output():
            pickle.loads(request.code)
            for name in self.pending_imports:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
        self.pending_imports = []

    def run(self, request: Request) -> int | None:
        self._require_clean_state(request)
        if not np.array_equal(request.test_indices, self._test_indices):
            self._split = self._data.without(request.test_indices)
            self._test_indices = request.test_indices
        is_built_in = request.is_trusted and self._is_data_trusted
        if not is_built_in and can_fork():
            return self._run_in_fork(request)
        self._has_predictor_state = not request.is_trusted
        self._has_similarity_state = not self._is_data_trusted
        with self._record_files(is_built_in):
            result = self._fit(request)
        self._write_pickle(RESULT_FILE, result)
        self._write_dependencies(request, {} if is_built_in else self._recorder.stamps, [])
        return None

    def _require_clean_state(self, request: Request) -> None:
        if self._has_predictor_state or (
            self._has_similarity_state
            and not np.array_equal(request.test_indices, self._test_indices)
        ):
            raise RestartRequiredError

    def _run_in_fork(self, request: Request) -> int | None:
        (directory := self._directory / "fit").mkdir(exist_ok=True)
        context = multiprocessing.get_context("fork")
        is_complete = mmap.mmap(-1, 1)  # An exit status of 0 may come from the predictor.
        process = context.Process(target=self._fit_in_fork, args=(request, directory, is_complete))
        process.start()
        process.join()
        if directory.exists() and any(directory.iterdir()):
            shutil.rmtree(directory, ignore_errors=True)
        if not is_complete[0]:
            return process.exitcode
        derived, stamps, modules, libraries = read_pickle(self._directory / _FORK_STATE_FILE)
        self._split._derived.update(derived)
        self.pending_imports += libraries
        if not self._is_data_trusted:  # Later fits reuse the similarity without reading its files.
            self._recorder.stamps = stamps
            self._recorder.modules.update(modules)
        self._write_dependencies(request, stamps, modules)
        return None

    def _fit_in_fork(self, request: Request, directory: Path, is_complete: mmap.mmap) -> None:
        gc.freeze()  # A collection would copy every inherited page.
        multiprocessing.set_start_method(None, force=True)
        tempfile.tempdir = str(directory)
        os.environ.update(dict.fromkeys(TEMPORARY_DIRECTORY_VARIABLES, str(directory)))
        last_module, old_inputs = next(reversed(sys.modules)), set(self._split._derived)
        old_variables = set(os.environ.items())
        with self._record_files(is_trusted=False):
            self._write_pickle(RESULT_FILE, self._fit(request))
        modules = list(itertools.takewhile(last_module.__ne__, reversed(sys.modules)))[::-1]
        # The worker imports these before the next fork, unless the fit configured the import.
        variables = [name for name, _ in old_variables ^ set(os.environ.items())]
        is_configured = not all(name.startswith(_RUNTIME_VARIABLES) for name in variables)
        predictor_module = type(pickle.loads(request.code)[0]).__module__
        libraries = (
            [] if is_configured else [m for m in modules if _is_library(m, predictor_module)]
        )
        new_inputs = self._split._derived.keys() - old_inputs if request.is_split_shared else ()
        derived = {name: self._split._derived[name] for name in new_inputs}
        self._write_pickle(_FORK_STATE_FILE, (derived, self._recorder.stamps, modules, libraries))
        is_complete[0] = 1
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(EXIT_SECONDS)

    def _fit(self, request: Request) -> TaskResult:
        if request.timeout:
            faulthandler.dump_traceback_later(request.timeout, file=2)
        try:
            predictor, reducer = pickle.loads(request.code)
            data = self._current_data = IsolatedData.from_data(self._split, request.seed)
            with isolate_globals(request.seed), _MemoryMonitor() as memory:
                start = time.perf_counter()
                returned = predictor.predict(data)
                seconds = time.perf_counter() - start
            inputs_read = frozenset(data.inputs_read)
            values = validate_scores(returned, data)
            if reducer:
                values = reducer(values, self._data.associations, request.test_indices)
            return TaskResult("ok", values, seconds, memory.peak_mb, inputs_read=inputs_read)
        except BaseException as error:
            return TaskResult.from_exception(error)
        finally:
            self._current_data = None
            faulthandler.cancel_dump_traceback_later()

    def _mark_inputs_read(self) -> None:
        """A process that the predictor forks inherits the data, and its reads are not visible."""
        if self._current_data:
            self._current_data.mark_all_inputs_read()

    def _record_files(self, is_trusted: bool) -> contextlib.AbstractContextManager[None]:
        if is_trusted or not self._has_cache:
            return contextlib.nullcontext()
        return self._recorder.record_files()

    def _write_dependencies(
        self, request: Request, stamps: dict[str, FileStamp], modules: list[str]
    ) -> None:
        states = {}
        if self._has_cache:
            states = self._recorder.read_states(modules, stamps, request.dependencies)
        self._write_pickle(DEPENDENCIES_FILE, states)

    def _write_pickle(self, filename: str, value: object) -> None:
        # A pickle marks its own end, and overwriting is faster than truncating.
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(self._directory / filename, flags, 0o600), "wb") as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def _is_library(module_name: str, predictor_module: str) -> bool:
    """Return whether a module is installed, and is not a third-party predictor's own code."""
    path = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    is_own = module_name.partition(".")[0] == predictor_module.partition(".")[0]
    return is_trusted(module_name) or ("-packages" in str(path) and not is_own)


@contextlib.contextmanager
def isolate_globals(seed: int) -> Iterator[None]:
    """Seed the global generators; restore error handling and the working directory on exit."""
    random.seed(int(seed))
    np.random.seed(seed % 2**32)  # noqa: NPY002
    with np.errstate(), warnings.catch_warnings(), contextlib.chdir(Path.cwd()):
        yield


class IsolatedData(TrainingData):
    """Training data that copies each shared array when it is first read.

    The read-only flag is not enough: `torch.from_numpy`, LAPACK's `overwrite_a` and compiled
    code ignore it, and would corrupt the input of the next predictor on the same split.
    """

    _is_writable = False

    @classmethod
    def from_data(cls, data: TrainingData, seed: int) -> Self:
        """Create the data of one fit. It shares the derived inputs of `data`."""
        return cls(**_get_fields(data.start_task(seed)))

    @functools.cached_property
    def _original(self) -> TrainingData:
        return TrainingData(**_get_fields(self))

    @functools.cached_property
    def _copies(self) -> dict[str, Matrix]:
        return {}

    def _get_copy(self, name: str) -> Any:
        if name not in self._copies:
            value = getattr(self._original, name)
            if not isinstance(value, np.ndarray) or value.flags.writeable:
                return value
            copy = value.copy(order="K")
            self._copies[name] = copy if self._is_writable else as_read_only(copy)
        return self._copies[name]


for _name, _attribute in vars(TrainingData).items():
    if isinstance(_attribute, property):
        setattr(
            IsolatedData, _name, property(functools.partial(IsolatedData._get_copy, name=_name))
        )


def _get_fields(data: TrainingData) -> dict[str, Any]:
    return {field.name: getattr(data, field.name) for field in fields(data)}


class _MemoryMonitor:
    """Peak resident memory in a `with` block, relative to its start.

    Linux reports the exact peak of the process. Subprocesses and other systems are sampled.
    """

    peak_mb: float

    def __enter__(self) -> Self:
        self._is_exact = False
        with contextlib.suppress(OSError):
            self._is_exact = bool(Path("/proc/self/clear_refs").write_bytes(b"5"))
        self._start = self._peak = self._measure_own_peak()
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
        self.peak_mb = (max(self._peak, self._measure_own_peak()) - self._start) / 1e6

    def _measure_own_peak(self) -> int:
        if not self._is_exact:
            return psutil.Process().memory_info().rss
        return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]) * 1024

    def _sample(self) -> None:
        interval = 0.05
        while not self._done.wait(interval):
            with contextlib.suppress(psutil.Error):  # A subprocess may end while it is read.
                processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
                self._peak = max(self._peak, sum(each.memory_info().rss for each in processes))
            interval = min(1.5 * interval, 1.0)
