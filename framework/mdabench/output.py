"""An output directory in which mdabench changes only the files that it wrote."""

import contextlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

lazy import filelock

from mdabench.exceptions import MdabenchError, format_option
from mdabench.filesystem import write_text_atomically
from mdabench.progress import logger

#: The bytes of a file, a function that writes it, or None to keep the existing file.
type Content = bytes | Callable[[Path], object] | None

_PREFIX = ".mdabench"
_LEDGER = f"{_PREFIX}-files.json"


class LedgerEntry(NamedTuple):
    """A file that mdabench wrote. Without a checksum, it is replaced even if it was edited."""

    group: str
    path: str
    checksum: int | None = None


class OutputDirectory:
    """A directory and a ledger of the files that mdabench wrote there, by intended name.

    If a user's file has the intended name, ours gets another one, which the ledger records.
    """

    def __init__(self, path: Path, reserved: Collection[str] = ()) -> None:
        self.path, self._reserved = path, reserved
        self.ledger: dict[str, LedgerEntry] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            entries = json.loads((path / _LEDGER).read_bytes())
            self.ledger = {name: LedgerEntry(*entry) for name, entry in entries.items()}

    def get_path(self, name: str) -> Path:
        """Return the path of the file with the intended `name`."""
        path = self.path / (self.ledger[name].path if name in self.ledger else name)
        if not path.parent.resolve().is_relative_to(self.path.resolve()):
            raise MdabenchError(f"'{path}' is outside the directory '{self.path}'.")
        return path

    def replace_group(
        self, group: str, files: Mapping[str, Content], essential: bool = False
    ) -> None:
        """Replace the files of `group` with `files`. A failure restores the previous state.

        Unless the group is `essential`, a file that another program has locked is skipped.
        """
        previous = [name for name, entry in self.ledger.items() if entry.group == group]
        ledger = dict(self.ledger)
        with (
            tempfile.TemporaryDirectory(prefix=_PREFIX, dir=self.path) as staging,
            contextlib.ExitStack() as rollback,
        ):
            changed = {name: content for name, content in files.items() if content is not None}
            staged = {name: Path(staging, str(index)) for index, name in enumerate(changed)}
            with ThreadPoolExecutor(2) as threads:
                checksums = threads.map(self._stage_file, changed.items(), staged.values())
                checksum_by_name = dict(zip(changed, checksums, strict=True))
            for index, name in enumerate([*(n for n in previous if n not in files), *changed]):
                try:
                    if self._is_owned(name):
                        _move_file(self.get_path(name), Path(staging, f"old{index}"), rollback)
                except PermissionError as error:
                    message = f"'{self.get_path(name)}' is read-only or open in another program."
                    if essential:
                        raise MdabenchError(message) from error
                    logger.warning("%s It is out of date: `mdabench report` rewrites it.", message)
                    continue
                ledger.pop(name, None)
                if name in changed:
                    target = self._choose_free_name(name)
                    _move_file(staged[name], self.path / target, rollback)
                    checksum = None if name in self._reserved else checksum_by_name[name]
                    ledger[name] = LedgerEntry(group, target, checksum)
            write_text_atomically(self.path / _LEDGER, json.dumps(ledger))
            rollback.pop_all()
        for parent in {self.get_path(name).parent for name in previous} - {self.path}:
            with contextlib.suppress(OSError):
                os.removedirs(parent)
        self.ledger = ledger

    def _stage_file(self, item: tuple[str, Content], path: Path) -> int:
        name, content = item
        try:
            content(path) if callable(content) else path.write_bytes(content or b"")
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise MdabenchError(f"Cannot write '{self.path / name}': {cause}.") from error
        return zlib.crc32(path.read_bytes())

    def _is_owned(self, name: str) -> bool:
        path = self.get_path(name)
        if name not in self.ledger or not path.is_file():
            return False
        checksum = self.ledger[name].checksum
        return checksum is None or checksum == zlib.crc32(path.read_bytes())

    def _choose_free_name(self, name: str) -> str:
        path, candidate = PurePosixPath(name), name
        for number in count(2):
            if not os.path.lexists(self.path / candidate):
                break
            candidate = str(path.with_stem(f"{path.stem}-{number}"))
        if candidate != name and name not in self.ledger:
            logger.warning("'%s' is your file, so ours is '%s'.", self.path / name, candidate)
        return candidate


def _move_file(source: Path, target: Path, rollback: contextlib.ExitStack) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
    rollback.callback(target.replace, source)


def is_unused(path: Path) -> bool:
    """Return whether `path` is absent, or a directory with at most a lock file."""
    if not path.is_dir():
        return not path.exists()
    return all(child.name.startswith(_PREFIX) for child in path.iterdir())


def check_writable(path: Path) -> None:
    """Raise `MdabenchError` unless the directory `path` can be created and written."""
    existing = next(p for p in (path.resolve(), *path.resolve().parents) if p.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        cause = (
            f"no write permission on '{existing}'"
            if existing.is_dir()
            else f"'{existing}' is a file"
        )
        raise MdabenchError(
            f"Output directory '{path}' is not writable: {cause}. Choose another "
            f"{format_option('out')}."
        )


@contextlib.contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Create `path` and lock it against other commands. The same thread may lock it again."""
    check_writable(path)
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path.resolve() / f"{_PREFIX}.lock", is_singleton=True)
    try:
        lock.acquire(timeout=1)
    except filelock.Timeout:
        logger.warning("Waiting for another command that is using '%s'.", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
