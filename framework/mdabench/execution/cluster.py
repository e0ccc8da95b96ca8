"""Execution on a Dask cluster.

Dask can neither interrupt a task nor survive its segfault, so each Dask thread passes its tasks
to an ordinary worker process.
"""

import concurrent.futures
import multiprocessing
import os
import signal
import threading
import time
import uuid
import warnings
import weakref
from collections.abc import Callable
from typing import Any

from mdabench.exceptions import MdabenchError, format_option
from mdabench.execution.fitting import Request
from mdabench.execution.task import MAX_JOBS, ExecutionConfig, TaskResult, parse_duration
from mdabench.execution.worker import Worker, describe_exit_code
from mdabench.progress import logger

try:
    import distributed
except ImportError:
    raise MdabenchError(
        f"{format_option('scheduler')} requires Dask. In mdabench's source directory, run: "
        "pip install '.[cluster]'"
    ) from None

CONNECT_SECONDS = 10
POLL_SECONDS = 0.5
#: The environment variable for how long to wait after the last worker has left.
WAIT_VARIABLE, DEFAULT_WAIT = "MDABENCH_WORKER_WAIT", "2m"
#: One task is queued behind each running one, so that no thread idles during a round trip.
TASKS_PER_THREAD = 2
#: Dask drops a worker's copy of a `_RemotePool` whenever it has no task, and soon resends it.
LINGER_SECONDS = 3
#: Time in which a terminated Dask worker exits, so that the scheduler reassigns its tasks.
RETRY_SECONDS = 1


class ClusterPool:
    """A Dask client that connects for the first uncached task, and grows as workers join.

    Args:
        get_config: Function that returns the pickled `WorkerConfig`.
        config: The scheduler, and the maximum number of concurrent tasks.
    """

    def __init__(self, get_config: Callable[[], bytes], config: ExecutionConfig) -> None:
        self._get_config, self._scheduler = get_config, config.scheduler
        self._address = getattr(config.scheduler, "scheduler_address", config.scheduler)
        self._max_wait = parse_duration(os.environ.get(WAIT_VARIABLE, DEFAULT_WAIT), WAIT_VARIABLE)
        self._deadline: float | None = None
        self._max_slots = config.jobs or MAX_JOBS
        self._option = format_option("scheduler")
        self._client: Any = None
        self._remote_pool: Any = None
        self._thread_count, self._count_time = 0, 0.0
        self._is_cancelled = self._has_had_workers = False
        self._lock = threading.Lock()

    def count_slots(self) -> int:
        """Return the number of tasks that should be in progress.

        Raises:
            MdabenchError: If the last worker has left, and no other has joined in time.
        """
        if self._remote_pool is not None and time.monotonic() > self._count_time + POLL_SECONDS:
            self._update_thread_count()
        return max(1, min(self._max_slots, TASKS_PER_THREAD * self._thread_count))

    def run(
        self, slot: int, request: Request, on_output: Callable[[str], None] | None
    ) -> TaskResult:
        """Run `request` on any worker, and then pass its output to `on_output`."""
        with self._lock:
            if self._remote_pool is None and not self._is_cancelled:
                self._connect()
        try:
            future = self._client.submit(_RemotePool.run, self._remote_pool, request, pure=False)
            result: TaskResult = future.result()
        except distributed.KilledWorker as error:
            reason = "every Dask worker that ran it died, most likely for lack of memory"
            return TaskResult("failed", reason=reason, traceback=str(error))
        except (Exception, concurrent.futures.CancelledError) as error:
            raise self._build_error(error) from error
        self._has_had_workers = True
        if on_output:
            on_output(result.output)
        return result

    def cancel(self) -> None:
        """Make every call of `run` return."""
        with self._lock:
            self._is_cancelled = True
            self.close()

    def close(self) -> None:
        """Disconnect from the scheduler."""
        if self._client is not None:
            self._client.close()

    def _connect(self) -> None:
        try:
            self._client = distributed.Client(
                self._scheduler, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, TypeError, ValueError, RuntimeError) as error:
            raise MdabenchError(
                f"Cannot reach a Dask scheduler at {self._address} ({error}). Start one with "
                f"`dask scheduler`, or omit {self._option}."
            ) from None
        self._update_thread_count()
        if not self._thread_count:
            logger.warning("Waiting for workers. Start one with `dask worker %s`.", self._address)
        # A task, unlike scattered data, is recomputed when the worker that holds it dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            arguments = uuid.uuid4().hex, self._get_config()
            self._remote_pool = self._client.submit(_RemotePool, *arguments, pure=False)

    def _update_thread_count(self) -> None:
        try:
            self._thread_count = sum(self._client.nthreads().values())
        except Exception as error:
            # One lost connection is not fatal while the client's main connection is open.
            if self._client.status != "running":
                raise self._build_error(error) from error
        self._count_time = time.monotonic()
        if self._thread_count or not self._has_had_workers:
            self._deadline = None
            self._has_had_workers |= bool(self._thread_count)
        elif self._deadline is None:
            self._deadline = self._count_time + self._max_wait
            logger.warning(
                "The last Dask worker has left. Waiting %g s for another.", self._max_wait
            )
        elif self._count_time > self._deadline:
            raise MdabenchError(
                f"The Dask cluster at {self._address} has had no worker for {self._max_wait:g} s. "
                "Start workers and run the command again to resume. To wait longer, set "
                f"{WAIT_VARIABLE}, for example to 12h."
            )

    def _build_error(self, error: BaseException) -> MdabenchError:
        return MdabenchError(
            f"The Dask cluster at {self._address} failed: {type(error).__name__}: {error}\n"
            "Check that it is running, with the same mdabench on the scheduler and every worker. "
            "Run the command again to resume."
        )


class _IdleWorkers:
    """The idle worker processes of one run in one Dask worker, closed on garbage collection."""

    def __init__(self) -> None:
        self.workers: list[Worker] = []
        weakref.finalize(self, _close_workers, self.workers)


_IDLE_WORKERS = weakref.WeakValueDictionary[str, _IdleWorkers]()


class _RemotePool:
    """The data of one run. Dask copies it to each worker, and drops it when the client leaves."""

    def __init__(self, run_id: str, config: bytes) -> None:
        self._run_id, self._config = run_id, config
        self._idle = _IDLE_WORKERS.setdefault(run_id, _IdleWorkers())
        weakref.finalize(self, _extend_lifetime, self._idle).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _RemotePool, (self._run_id, self._config)

    def run(self, request: Request) -> TaskResult:
        # Dask's nanny starts daemonic processes, which multiprocessing forbids to have children.
        multiprocessing.current_process().daemon = False
        try:
            worker = self._idle.workers.pop()
        except IndexError:
            worker = Worker(self._config.__bytes__)
        dask_worker = distributed.get_worker()
        dask_task = dask_worker.state.tasks[dask_worker.get_current_task()]
        try:
            with concurrent.futures.ThreadPoolExecutor(1) as executor:
                future = executor.submit(_run_with_retry, worker, request)
                while not concurrent.futures.wait([future], POLL_SECONDS).done:
                    if dask_task.state == "cancelled":  # Dask marks it, but cannot stop it.
                        worker.cancel()
            return future.result()
        finally:
            if worker.is_cancelled:
                worker.close()
            else:
                self._idle.workers.append(worker)


def _run_with_retry(worker: Worker, request: Request) -> TaskResult:
    """A batch system sends SIGTERM to every process of an expiring job: not a failed fit."""
    result = worker.run(request)
    if result.reason != describe_exit_code(-signal.SIGTERM):
        return result
    time.sleep(RETRY_SECONDS)
    return worker.run(request)


def _extend_lifetime(idle: _IdleWorkers) -> None:
    timer = threading.Timer(LINGER_SECONDS, lambda: idle)
    timer.daemon = True
    timer.start()


def _close_workers(workers: list[Worker]) -> None:
    for worker in workers:
        worker.close()
