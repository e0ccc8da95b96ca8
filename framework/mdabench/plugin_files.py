"""Import of one-file plugins, and serialization of plugin code for worker processes."""

import contextlib
import functools
import hashlib
import importlib
import io
import os
import pickle
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from importlib import metadata
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO
lazy import ctypes
lazy import tomllib
lazy from multiprocessing.reduction import ForkingPickler

import cloudpickle

from mdabench.exceptions import MdabenchError

_TRUSTED_PACKAGES = sys.stdlib_module_names | {"joblib", "numpy", "pandas", "pyarrow", "scipy"}
_STREAM_NAMES = ("stdout", "stderr", "__stdout__", "__stderr__")
_REDIRECTION_LOCK = threading.RLock()


class PluginFile(ModuleType):
    """The module of a one-file plugin. Its name contains the digest of its path and source.

    Attributes:
        __source__: The source as it was loaded, which is what workers execute.
    """

    __file__: str
    __source__: bytes


def import_file(path: Path) -> ModuleType:
    """Import a Python file, and append its directory to `sys.path`.

    Raises:
        MdabenchError: If the file cannot be read, or raises an exception.
    """
    path = path.resolve()
    try:
        with redirect_plugin_output():
            return import_source(str(path), path.read_bytes())
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == str(path)]
        location = f"{path}, line {line_numbers[-1]}" if line_numbers else path
        raise MdabenchError(f"Cannot load {location}: {type(error).__name__}: {error}") from error


def import_source(filename: str, source: bytes) -> ModuleType:
    """Import `source` as the plugin file `filename`, which need not exist on this machine."""
    path = Path(filename)
    name = "mdabench_plugin_" + hashlib.sha256(bytes(path) + source).hexdigest()[:24]
    if name in sys.modules:
        return sys.modules[name]
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    _check_sibling_modules(path, source)
    module = sys.modules[name] = PluginFile(name)
    module.__file__, module.__source__ = filename, source
    # The processes of multiprocessing cannot import the module by name.
    ForkingPickler.reducer_override = staticmethod(_reduce_definition)  # type: ignore[method-assign, assignment]
    module.__spec__ = ModuleSpec(name, SourceFileLoader(name, filename), origin=filename)
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except BaseException:
        del sys.modules[name]
        raise
    cloudpickle.register_pickle_by_value(module)  # Nor can those of joblib.
    return module


@contextlib.contextmanager
def redirect_plugin_output() -> Iterator[None]:
    """Send standard output to standard error, also that of C code and subprocesses.

    Inside the `with` block, a plugin may close or replace either stream without lasting effect.
    """
    with _REDIRECTION_LOCK, contextlib.ExitStack() as stack:
        _flush_streams()
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):  # The process may have no such stream.
                stack.callback(os.close, original := os.dup(descriptor))
                stack.callback(os.dup2, original, descriptor)
        with contextlib.suppress(OSError):
            os.dup2(2, 1)
            for name in _STREAM_NAMES:
                stack.callback(setattr, sys, name, getattr(sys, name))
                setattr(sys, name, open_unbuffered(2))
        stack.callback(_flush_streams)
        yield


def open_unbuffered(descriptor: int) -> TextIO:
    """Open a UTF-8 stream on a file descriptor. Closing it does not close the descriptor."""
    file = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115
    return io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)


def read_manifest(path: Path) -> dict[str, Any]:
    """Read a TOML file.

    Raises:
        MdabenchError: If it is not valid TOML in UTF-8.
    """
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise MdabenchError(f"{path} is not valid TOML in UTF-8: {error}") from None


def serialize(value: object) -> tuple[bytes, bool]:
    """Pickle `value`, including the code that a worker could not import by name.

    Returns:
        The pickle, and whether it contains no third-party code.
    """
    stream = io.BytesIO()
    pickler = _Pickler(stream, pickle.HIGHEST_PROTOCOL)
    pickler.modules = set()
    pickler.dump(value)
    return stream.getvalue(), all(map(is_trusted, pickler.modules))


def is_built_in(module_name: str) -> bool:
    """Return whether a module belongs to the mdabench distribution."""
    return module_name.partition(".")[0] in _list_built_in_packages()


def is_trusted(module_name: str) -> bool:
    """Return whether code from a module may share a process with other fits.

    That is so for mdabench, Python and the core libraries. The conformance checks are excluded,
    because they test whether a predictor, even a built-in one, retains state.
    """
    if module_name == "mdabench.testing":
        return False
    return module_name.partition(".")[0] in _TRUSTED_PACKAGES or is_built_in(module_name)


def is_importable(definition: Any) -> bool:
    """Return whether the module and qualified name of a class or function resolve to it."""
    target: Any = sys.modules.get(definition.__module__)
    for name in getattr(definition, "__qualname__", "").split("."):
        target = getattr(target, name, None)
    return target is definition


def find_module(top_level_name: str) -> ModuleSpec | None:
    """Find a module as a new interpreter would, without consulting `sys.modules`."""
    specs = (finder.find_spec(top_level_name, None) for finder in sys.meta_path)
    return next(filter(None, specs), None)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    modules: set[str]

    def reducer_override(self, value: Any) -> Any:
        name = str(getattr(value, "__module__", "builtins"))
        # cloudpickle reduces a dynamic class or function with its own helper functions.
        if name not in self.modules and not name.startswith("cloudpickle"):
            self.modules.add(name)
            if name in sys.modules and not (is_trusted(name) or find_module(name.split(".")[0])):
                cloudpickle.register_pickle_by_value(sys.modules[name])
        reduced = _reduce_definition(value)
        return super().reducer_override(value) if reduced is NotImplemented else reduced


def _reduce_definition(value: Any) -> Any:
    """Reduce a class or function of a plugin file to its name and the file's source."""
    module = sys.modules.get(getattr(value, "__module__", "")) if callable(value) else None
    if isinstance(module, PluginFile) and is_importable(value):
        return _get_definition, (module.__file__, module.__source__, value.__qualname__)
    return NotImplemented


def _flush_streams() -> None:
    for name in _STREAM_NAMES:
        with contextlib.suppress(AttributeError, OSError, ValueError):  # None, or closed.
            getattr(sys, name).flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


def _get_definition(filename: str, source: bytes, qualified_name: str) -> Any:
    return functools.reduce(getattr, qualified_name.split("."), import_source(filename, source))


@functools.cache
def _list_built_in_packages() -> frozenset[str]:
    entry_points = metadata.distribution("mdabench").entry_points
    return frozenset(entry_point.module.partition(".")[0] for entry_point in entry_points)


def _check_sibling_modules(path: Path, source: bytes) -> None:
    """Raise ImportError if a module beside the plugin is shadowed, as by another plugin's."""
    importlib.invalidate_caches()
    names = set(map(bytes.decode, re.findall(rb"(?m)^\s*(?:from|import)\s+(\w+)", source)))
    for name in sorted(names - sys.stdlib_module_names - {path.stem, "mdabench"}):
        for sibling in (path.parent / f"{name}.py", path.parent / name / "__init__.py"):
            spec = sibling.is_file() and find_module(name)
            if spec and spec.origin and Path(spec.origin).resolve().parent != sibling.parent:
                raise ImportError(f"{sibling} is shadowed by {spec.origin}. Rename it.")
