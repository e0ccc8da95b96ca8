"""Scheduling of tasks: each result comes from the cache, a local worker or a cluster."""

import collections
import contextlib
import functools
import pickle
import queue
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

from mdabench.data.training import TrainingData
from mdabench.exceptions import MdabenchError
from mdabench.execution.cache import ResultCache, get_code_identity
from mdabench.execution.task import ExecutionConfig, Task, TaskResult, count_usable_cores
from mdabench.plugin_files import serialize
from mdabench.progress import logger
lazy from mdabench.execution import cluster, fitting, worker

#: Workers pause while this many bytes of scores are waiting for the caller.
BACKLOG_BYTES = 256 * 2**20
POLL_SECONDS = 0.2


def execute_tasks(
    data: TrainingData, tasks: Sequence[Task], config: ExecutionConfig
) -> Generator[tuple[int, TaskResult]]:
    """Run tasks in worker processes, or load their results from the cache.

    Workers continue while the caller processes a result. Closing the generator stops them.
    After a failure or a timeout, the predictor's remaining tasks get the same result.

    Args:
        data: The training data, from which each task's `test_indices` are removed.
        tasks: The tasks to run.
        config: Where and how to run them.

    Yields:
        The index of a task in `tasks` and its result, in order of completion.

    Raises:
        MdabenchError: If `data` cannot be pickled, or the cluster fails.
    """
    with contextlib.closing(_TaskExecutor(data, tasks, config)) as executor:
        for _ in tasks:
            yield executor.wait_for_result()


class Schedule:
    """The order of tasks. A slot finishes one split, slow tasks first, before it takes another.

    Exclusive tasks all go to slot 0, so that one process at a time uses the GPU.

    Attributes:
        split_sizes: The number of tasks for the bytes of each distinct `test_indices`.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._costs = [task.predictor.cost for task in tasks]
        splits: dict[bytes, list[int]] = {}
        for index, task in enumerate(tasks):
            splits.setdefault(task.test_indices.tobytes(), []).append(index)
        self.split_sizes = {split: len(indices) for split, indices in splits.items()}
        self._exclusive = collections.deque[int]()
        self._pending = collections.deque[collections.deque[int]]()
        for indices in splits.values():
            indices.sort(key=lambda index: -self._costs[index])
            self._exclusive.extend(i for i in indices if tasks[i].predictor.exclusive)
            if shared := [i for i in indices if not tasks[i].predictor.exclusive]:
                self._pending.append(collections.deque(shared))
        self._active: dict[int, collections.deque[int]] = {}
        self._lock = threading.Lock()

    def get_next_index(self, slot: int) -> int | None:
        """Remove and return the index of the next task for `slot`, or None if there is none."""
        with self._lock:
            if slot == 0 and self._exclusive:
                return self._exclusive.popleft()
            if not self._active.get(slot):
                self._active[slot] = self._select_split()
            return self._active[slot].popleft() if self._active[slot] else None

    def _select_split(self) -> collections.deque[int]:
        if self._pending:
            return self._pending.popleft()
        unfinished = filter(None, self._active.values())
        return max(unfinished, key=lambda split: self._costs[split[0]], default=collections.deque())


class _LocalPool:
    """One worker per slot, created on first use. `cluster.ClusterPool` has the same methods."""

    def __init__(self, get_config: Callable[[], bytes], jobs: int) -> None:
        self._get_config, self._jobs = get_config, jobs
        self._workers: dict[int, worker.Worker] = {}
        self._lock = threading.Lock()
        self._is_cancelled = False

    def count_slots(self) -> int:
        return self._jobs

    def run(
        self, slot: int, request: fitting.Request, on_output: Callable[[str], None] | None
    ) -> TaskResult:
        with self._lock:
            if slot not in self._workers:
                self._workers[slot] = worker.Worker(self._get_config)
                self._workers[slot].is_cancelled = self._is_cancelled
        return self._workers[slot].run(request, on_output)

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
        for slot_worker in list(self._workers.values()):
            slot_worker.cancel()

    def close(self) -> None:
        for slot_worker in self._workers.values():
            slot_worker.close()


class _TaskExecutor:
    """One thread per slot of the pool, which resolves tasks and queues their results."""

    def __init__(self, data: TrainingData, tasks: Sequence[Task], config: ExecutionConfig) -> None:
        self._data, self._tasks, self._config = data, tasks, config
        self._timeout = config.timeout_seconds
        self._schedule = Schedule(tasks)
        self._cache = ResultCache(data, tasks if config.cache else ())
        get_config = functools.cache(self._serialize_worker_config)
        self._pool = (
            cluster.ClusterPool(get_config, config)
            if config.scheduler
            else _LocalPool(get_config, config.jobs or count_usable_cores())
        )
        self._code: dict[tuple[int, int], tuple[bytes, bool]] = {}
        self._failures: dict[int, TaskResult] = {}
        self._mismatches: set[str] = set()
        self._threads: list[threading.Thread] = []
        self._results = queue.SimpleQueue[tuple[int, TaskResult] | BaseException]()
        result_bytes = 8 * len(data.mirnas) * len(data.diseases)
        self._backlog = threading.Semaphore(max(1, BACKLOG_BYTES // result_bytes))
        self._is_closed = False

    def wait_for_result(self) -> tuple[int, TaskResult]:
        while True:
            for slot in range(len(self._threads), min(self._pool.count_slots(), len(self._tasks))):
                thread = threading.Thread(target=self._serve_slot, args=(slot,), daemon=True)
                thread.start()
                self._threads.append(thread)
            with contextlib.suppress(queue.Empty):
                result = self._results.get(timeout=POLL_SECONDS)
                if isinstance(result, BaseException):
                    raise result
                self._backlog.release()
                return result

    def close(self) -> None:
        if sys.is_finalizing():  # Daemon threads are frozen; the watchdogs clean up.
            return
        self._is_closed = True
        self._backlog.release(len(self._threads) + 1)
        self._pool.cancel()
        for thread in self._threads:
            thread.join()
        self._pool.close()

    def _serve_slot(self, slot: int) -> None:
        try:
            while not self._is_closed:
                if (index := self._schedule.get_next_index(slot)) is None:
                    return
                task = self._tasks[index]
                result = self._failures.get(id(task.predictor)) or self._cache.load(task)
                if result is None:
                    result = self._compute_result(slot, task)
                    self._record_result(task, result)
                self._backlog.acquire()
                self._results.put((index, result))
        except BaseException as error:
            self._results.put(error)

    def _compute_result(self, slot: int, task: Task) -> TaskResult:
        identity = get_code_identity(task)
        try:
            if identity not in self._code:
                requires = task.predictor.requires
                self._data.require(*([requires] if isinstance(requires, str) else requires))
                self._code[identity] = serialize((task.predictor, task.reducer))
        except Exception as error:
            return TaskResult.from_exception(error, "cannot be sent to a worker: ")
        # A local worker has the same packages and files as the host.
        dependencies = (self._config.scheduler and self._cache.get_dependencies(task)) or ()
        request = fitting.Request(
            *self._code[identity],
            task.test_indices,
            self._schedule.split_sizes[task.test_indices.tobytes()] > 1,
            task.seed,
            self._timeout,
            frozenset(dependencies),
        )
        on_output = functools.partial(_print_output, task) if self._config.verbose else None
        return self._pool.run(slot, request, on_output)

    def _record_result(self, task: Task, result: TaskResult) -> None:
        if result.status in ("failed", "timeout"):
            self._failures.setdefault(id(task.predictor), result)
        elif self._cache.get_dependencies(task) is None:
            return
        elif (mismatch := self._cache.find_mismatch(result)) is None:
            self._cache.save(task, result)
        elif self._config.scheduler and task.predictor.name not in self._mismatches:
            self._mismatches.add(task.predictor.name)
            logger.warning(
                "The results of %s are not cached: a worker and this machine differ in %s.",
                task.predictor.name,
                mismatch.replace(":", " ", 1).strip(),
            )

    def _serialize_worker_config(self) -> bytes:
        try:
            data, is_trusted = serialize(self._data.start_task(0))
        except Exception as error:
            raise MdabenchError(
                f"The dataset or its similarity cannot be sent to a worker: {error}. "
                "Open files and connections inside `compute`; do not store them on the object."
            ) from error
        directories = str(Path.cwd()), str(Path(sys.path[0]).resolve())
        return pickle.dumps(
            fitting.WorkerConfig(data, is_trusted, self._config.cache, *directories)
        )


def _print_output(task: Task, text: str) -> None:
    if lines := [f"[{task.predictor.name}] {line}\n" for line in text.splitlines() if line]:
        sys.stderr.write("".join(lines))
        sys.stderr.flush()
