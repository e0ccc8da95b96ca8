"""The result cache: a directory of arrays by key, which concurrent processes may share."""

import contextlib
import functools
import io
import json
import math
import os
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdabench.data.training import TrainingData
from mdabench.exceptions import MdabenchError
from mdabench.execution.dependencies import StateReader, digest_text, get_file_stamp
from mdabench.execution.task import Task, TaskResult
from mdabench.filesystem import get_cache_directory
lazy from mdabench.execution import keys

DEFAULT_LIMIT_GB = 5.0
#: The disk space that a small file occupies.
BLOCK_BYTES = 4096
_STORED_FIELDS = ("seconds", "peak_mb", "output", "dependencies")


@dataclass(frozen=True)
class CacheInfo:
    """The location and size of the result cache.

    Attributes:
        directory: Directory of the cached results.
        entries: Number of cached results.
        bytes: Their total size.
        limit_bytes: Size above which the least recently used results are deleted.
    """

    directory: Path
    entries: int
    bytes: int
    limit_bytes: int

    def __str__(self) -> str:
        return (
            f"{self.entries:,} result{'s' * (self.entries != 1)}, {self.bytes / 1e6:,.1f} MB "
            f"of at most {self.limit_bytes / 1e6:,.0f} MB, in {self.directory}"
        )


def cache_info() -> CacheInfo:
    """Describe the result cache.

    Returns:
        Its directory, number of entries, size and size limit.
    """
    store = ArrayStore()
    sizes = [size for _, size, _ in store.list_entries()]
    return CacheInfo(store.directory, len(sizes), sum(sizes), store.limit_bytes)


def clear_cache() -> CacheInfo:
    """Delete all cached results. Downloaded data is not deleted.

    Returns:
        The description of the cache before the deletion.

    Raises:
        MdabenchError: If the cache directory is not writable.
    """
    info, store = cache_info(), ArrayStore()
    store.evict_entries(0)
    if not all(os.access(path.parent, os.W_OK) for _, _, path in store.list_entries()):
        raise MdabenchError(f"Cannot delete the files in {info.directory}: no write permission.")
    return info


def get_or_compute(
    key_parts: Iterable[object], compute: Callable[[], NDArray[Any]]
) -> NDArray[Any]:
    """Return the result of `compute`, from the cache if it was stored under the same key.

    Args:
        key_parts: Picklable values that determine the result. A module-level class or function
            of mdabench stands for its code. If there is third-party code among them, nothing is
            cached, because only a worker can record the modules and files that such code reads.
        compute: Function that returns a numeric array.
    """
    try:
        value_hash = keys.hash_value(list(key_parts))
    except keys.UncacheableError:
        return compute()
    if not value_hash.is_trusted:
        return compute()
    files = {name for name in value_hash.dependencies if name.startswith("file:")}
    environment = _digest_environment(value_hash.dependencies - files)
    key = digest_text([value_hash.digest, environment, StateReader().read_states(files)])
    store = ArrayStore()
    if entry := store.load(key):
        return entry[0]
    array = compute()
    store.save(key, array, {})
    return array


@functools.cache
def _digest_environment(dependencies: frozenset[str]) -> str:
    """Digest `dependencies` and the versions of all libraries, once: a process imports once."""
    versions = {path.name for entry in sys.path for path in Path(entry).glob("*.*-info")}
    return digest_text([StateReader().read_states(dependencies), sorted(versions)])


class ResultCache:
    """The cached results of tasks on one dataset.

    The key covers what is known before a fit. The entry lists the libraries and files that the
    worker then used, and is valid while they are unchanged.
    """

    def __init__(self, data: TrainingData, tasks: Sequence[Task]) -> None:
        self._store, self._reader = ArrayStore(), StateReader()
        self._prefixes: dict[tuple[int, int], tuple[str, frozenset[str]]] = {}
        hash_data = functools.cache(lambda: keys.hash_value(data.start_task(0)))
        for identity, task in {get_code_identity(task): task for task in tasks}.items():
            with contextlib.suppress(keys.UncacheableError):
                code_hash, data_hash = keys.hash_value((task.predictor, task.reducer)), hash_data()
                dependencies = code_hash.dependencies | data_hash.dependencies
                states = self._reader.read_states(dependencies)
                prefix = digest_text([code_hash.digest, data_hash.digest, states])
                self._prefixes[identity] = prefix, dependencies
        self._stamps = self._reader.stamps.copy()

    def get_dependencies(self, task: Task) -> frozenset[str] | None:
        """Return the dependencies in the key of `task`, or None if it is not cacheable."""
        return self._prefixes.get(get_code_identity(task), (None, None))[1]

    def load(self, task: Task) -> TaskResult | None:
        """Return the cached result of `task`, or None if there is no valid one."""
        key = self._compute_key(task)
        if key is None or (entry := self._store.load(key)) is None:
            return None
        values, fields = entry
        fields["inputs_read"] = frozenset(fields["inputs_read"])
        result = TaskResult("ok", values, cached=True, **fields)
        return None if self.find_mismatch(result) else result

    def save(self, task: Task, result: TaskResult) -> None:
        """Store `result`, unless a file in its key has been modified since the run started."""
        key = self._compute_key(task)
        if key is None or result.values is None:
            return
        if all(get_file_stamp(path) == stamp for path, stamp in self._stamps.items()):
            fields = {name: getattr(result, name) for name in _STORED_FIELDS}
            self._store.save(key, result.values, fields | {"inputs_read": list(result.inputs_read)})

    def find_mismatch(self, result: TaskResult) -> str | None:
        """Return a dependency of `result` whose state on this machine is different, if any."""
        states = self._reader.read_states(result.dependencies)
        return next((name for name in states if states[name] != result.dependencies[name]), None)

    def _compute_key(self, task: Task) -> str | None:
        prefix, _ = self._prefixes.get(get_code_identity(task), (None, None))
        return prefix and digest_text([prefix, task.test_indices.tolist(), int(task.seed)])


def get_code_identity(task: Task) -> tuple[int, int]:
    """Return a value that is equal for tasks that differ only in split and seed."""
    # Each access to a bound method creates a new object, but all have the same hash.
    reducer: Any = task.reducer
    is_method = hasattr(reducer, "__func__")
    return id(task.predictor), hash(reducer) if is_method else id(reducer)


class ArrayStore:
    """Files that each contain a checksum, a line of JSON and an array in NumPy's format."""

    def __init__(self) -> None:
        self.directory = get_cache_directory() / "results"
        self.limit_bytes = _read_size_limit()

    def load(self, key: str) -> tuple[NDArray[Any], dict[str, Any]] | None:
        """Return the array and fields stored under `key`, or None if missing or corrupt."""
        path = self._get_path(key)
        try:
            stream = io.BytesIO(content := path.read_bytes())
        except OSError:
            return None
        if stream.read(4) != _compute_checksum(key, memoryview(content)[4:]):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        fields = json.loads(stream.readline())
        return np.load(stream), fields

    def save(self, key: str, array: NDArray[Any], fields: Mapping[str, Any]) -> None:
        """Store an entry atomically. On a full or read-only disk, do nothing."""
        stream = io.BytesIO()
        stream.write(json.dumps(fields).encode() + b"\n")
        np.save(stream, array, allow_pickle=False)
        content = stream.getbuffer()
        path = self._get_path(key)
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with temporary_path.open("wb") as file:
                    file.writelines([_compute_checksum(key, content), content])
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)
        # Listing is slow, so it happens at random: about once per 1% of the limit written.
        if int(key[-8:], 16) / 16**8 * self.limit_bytes < 100 * max(len(content), BLOCK_BYTES):
            self.evict_entries(self.limit_bytes)

    def list_entries(self) -> Iterator[tuple[float, int, Path]]:
        """Yield the time of last use, the size and the path of each entry."""
        for path in self.directory.glob("??/" + "[0-9a-f]" * 62 + "*"):
            with contextlib.suppress(OSError):  # Another process may have just deleted it.
                status = path.stat()
                yield status.st_mtime, max(status.st_size, BLOCK_BYTES), path

    def evict_entries(self, limit_bytes: int) -> None:
        """Delete the least recently used entries until the rest fit in `limit_bytes`."""
        total_bytes = 0
        for _, size, path in sorted(self.list_entries(), reverse=True):
            total_bytes += size
            if total_bytes > limit_bytes:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _get_path(self, key: str) -> Path:
        return self.directory / key[:2] / key[2:]


def _compute_checksum(key: str, content: memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)


def _read_size_limit() -> int:
    text = os.environ.get("MDABENCH_CACHE_GB") or DEFAULT_LIMIT_GB
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * 1e9)
    raise MdabenchError(f"MDABENCH_CACHE_GB must be a number of gigabytes; got '{text}'.")
