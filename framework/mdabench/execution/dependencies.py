"""The code, files and library versions on which a cached result depends.

A dependency is a string `KIND:NAME`. Its state is a string that changes whenever it does.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from mdabench.plugin_files import PluginFile, find_module

#: Modification time and size of a file; None if it does not exist.
type FileStamp = tuple[int, int] | None

MISSING = "missing"
_CODE_SUFFIXES = (".py", ".so", ".pyd")
_SPAWN_EVENTS = frozenset(
    ["subprocess.Popen", "_posixsubprocess.fork_exec", "_winapi.CreateProcess", "os.system"]
)


class StateReader:
    """The state of dependencies on this machine. Each is read once, so use one per run.

    Attributes:
        stamps: The stamp that each file had before it was read.
    """

    def __init__(self) -> None:
        self.stamps: dict[str, FileStamp] = {}
        self._states: dict[str, str] = {}

    def read_states(self, dependencies: Iterable[str]) -> dict[str, str]:
        """Return the state of each of `dependencies`, in sorted order."""
        for dependency in (dependencies := sorted(dependencies)):
            if dependency not in self._states:
                self._states[dependency] = self._read_state(dependency)
        return {dependency: self._states[dependency] for dependency in dependencies}

    def _read_state(self, dependency: str) -> str:
        kind, _, name = dependency.partition(":")
        match kind:
            case "file":
                return self._digest_path(name)
            case "package":
                return " ".join(map(self._digest_path, _locate_module(name)))
            case "module":
                return " ".join(_locate_module(name))
            case "distribution":
                distribution = next(iter(metadata.distributions(name=name)), None)
                if distribution is None:
                    return MISSING
                return f"{distribution.version} {distribution.read_text('direct_url.json')}"
            case "working-directory":
                return str(Path.cwd())
        return f"{sys.version_info[:2]} {sys.platform} {platform.machine()}"

    def _digest_path(self, path: str) -> str:
        """Digest the content of a file, or the names and contents in a directory."""
        if os.path.isdir(path):  # noqa: PTH112
            names = sorted(set(os.listdir(path)) - {"__pycache__", ".git"})  # noqa: PTH208
            return digest_text([(name, self._digest_path(path + os.sep + name)) for name in names])
        self.stamps[path] = get_file_stamp(path)
        with contextlib.suppress(OSError):
            if (file_path := Path(path)).is_file():  # Reading a named pipe would block.
                with file_path.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
        return MISSING


class DependencyRecorder:
    """The libraries that a worker has imported, and the files that plugins have read in it.

    Attributes:
        stamps: The stamp that each file had when it was first opened for reading.
        modules: Names of modules that count as imported, besides those in `sys.modules`.
    """

    def __init__(self, temporary_directory: Path) -> None:
        self.stamps: dict[str, FileStamp] = {}
        self.modules: set[str] = set()
        self._written: set[str] = set()
        self._reader = StateReader()
        self._is_recording = self._has_hook = False
        own_paths = (temporary_directory, Path(__file__).parents[1], "/dev", "/proc", "/sys")
        self._ignored_paths = tuple(f"{path}{os.sep}" for path in own_paths)

    @contextlib.contextmanager
    def record_files(self) -> Iterator[None]:
        """Record the files that Python code opens inside the `with` block."""
        if not self._has_hook:
            self._ignored_paths += _index_distributions()[1]
            sys.addaudithook(self._handle_event)
        self._is_recording = self._has_hook = True
        try:
            yield
        finally:
            self._is_recording = False

    def _is_library_file(self, path: str) -> bool:
        """Return whether a version number or the digest of mdabench accounts for `path`."""
        return path.startswith(self._ignored_paths) or (
            path.startswith(_get_stdlib_directory()) and "-packages" not in path
        )

    def read_states(
        self,
        modules: Iterable[str],
        stamps: Mapping[str, FileStamp],
        expected: Iterable[str],
    ) -> dict[str, str]:
        """Return the state of everything that a fit used.

        Args:
            modules: Names of the modules that a fork of this process imported.
            stamps: The files that were read, as in `self.stamps`.
            expected: Further dependencies, whose state the host compares with its own.
        """
        dependencies = {*expected, *(f"file:{path}" for path in stamps)}
        if not all(path.endswith(_CODE_SUFFIXES) for path in stamps):
            dependencies.add("working-directory:")  # The path may have been relative.
        # Another import path may lead to another module of the same name.
        components = {part.removesuffix(".py") for path in stamps for part in path.split(os.sep)}  # noqa: PTH206
        distributions, imported = _index_distributions()[0], {*self.modules, *modules}
        for name in (*distributions, *components):
            if name in sys.modules or name in imported:
                dependencies.update(distributions.get(name, [f"module:{name}"]))
        states = self._reader.read_states(dependencies)
        for path, stamp in stamps.items():
            if not stamp == self._reader.stamps.get(path, stamp) == get_file_stamp(path):
                states[f"file:{path}"] = "modified during the run"
        return states

    def _handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_recording:
            return
        if event == "open" and not isinstance(arguments[0], int):
            is_new = arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
            self._record_file(os.fsdecode(arguments[0]), is_written=bool(is_new))
        elif event == "import" and arguments[1]:  # An extension module is not opened by Python.
            self._record_file(arguments[1])
        elif event in _SPAWN_EVENTS:
            # What a subprocess imports is unknown, so all code beside a plugin file counts.
            for module in list(sys.modules.values()):
                if type(module) is PluginFile:
                    directory = Path(module.__file__).parent
                    for path in (*directory.glob("*.py"), *directory.glob("*/*.py")):
                        self._record_file(str(path))

    def _record_file(self, path: str, is_written: bool = False) -> None:
        path = os.path.abspath(path)  # noqa: PTH100
        if is_written:
            self._written.add(path)
        if path in self._written or self._is_library_file(path):
            return
        if path.endswith(".pyc"):
            path = _resolve_bytecode(path)
        if not self._is_library_file(path):
            self.stamps.setdefault(path, get_file_stamp(path))


def get_file_stamp(path: str) -> FileStamp:
    """Return the modification time and size of `path`, or None if it does not exist."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError, ValueError:
        return None
    return status.st_mtime_ns, status.st_size


def digest_text(value: object) -> str:
    """Return the SHA-256 of the representation of `value`."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _locate_module(name: str) -> list[str]:
    spec = find_module(name)
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []


@functools.cache
def _get_stdlib_directory() -> str:
    return sysconfig.get_path("stdlib") + os.sep


@functools.cache
def _index_distributions() -> tuple[dict[str, set[str]], tuple[str, ...]]:
    """Return the dependencies of each top-level module, and the paths of released libraries."""
    # metadata.packages_distributions() builds a path for every installed file, and takes seconds.
    dependencies: dict[str, set[str]] = {}
    library_paths = []
    for distribution in metadata.distributions():
        record = "\n" + (distribution.read_text("RECORD") or "")
        entries = set(re.findall(r"\n(\w[^/,\n]*/?)", record)) - {"__pycache__/"}
        names = re.findall(r"(?m)^([^-\n]+).*\.dist-info/$", "\n".join(entries))
        # An installation from a directory can change without a new version. Conda records the
        # directory in which it built a release.
        is_unreleased = "dir_info" in (distribution.read_text("direct_url.json") or "")
        if is_unreleased and "conda" not in (distribution.read_text("INSTALLER") or ""):
            continue
        for name in set(names) - {"mdabench"}:
            root = distribution.locate_file("")
            for entry in entries:
                library_paths.append(f"{root}/{entry}".replace("/", os.sep))
                module = re.split(r"[./]", entry)[0]
                dependencies.setdefault(module, set()).add(f"distribution:{name}")
    return dependencies, tuple(library_paths)


def _resolve_bytecode(bytecode: str) -> str:
    """Return the source path of `bytecode`, and delete the bytecode if it may be stale."""
    source = bytecode
    with contextlib.suppress(OSError, ValueError):
        source = importlib.util.source_from_cache(bytecode)
        # Python misses an edit that preserves both the size and the second of modification.
        modified = Path(source).stat().st_mtime
        if int(modified) <= Path(bytecode).stat().st_mtime < modified:
            Path(bytecode).unlink()
    return source
