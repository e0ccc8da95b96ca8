"""Cache keys: the hash of a value's pickle, and the packages and files that it only names."""

import hashlib
import os
import pickle
import sys
from pathlib import Path
from types import FunctionType, MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mdabench.data.similarity_sources import SimilaritySource
from mdabench.plugin_files import PluginFile, find_module, is_built_in, is_importable, is_trusted
from mdabench.predictor import Predictor

_PLAIN_TYPES = frozenset([str, int, float, bool, tuple, list, dict])


class UncacheableError(Exception):
    """Something that determines a result cannot be represented in its key."""


class ValueHash(NamedTuple):
    """The hash of a value.

    Attributes:
        digest: Hash of its content and of the names of its classes and functions.
        dependencies: The packages and files that it refers to.
        is_trusted: Whether it contains no third-party code.
    """

    digest: str
    dependencies: frozenset[str]
    is_trusted: bool


def hash_value(value: object) -> ValueHash:
    """Hash `value` and list its dependencies.

    Raises:
        UncacheableError: If it cannot be pickled, contains code that is not importable, or
            contains a plugin whose `files` are undeclared or missing.
    """
    hasher = _Hasher()
    try:
        digest = hasher.compute_digest(value)
    except UncacheableError:
        raise
    except Exception as error:  # A third-party object may raise anything, or refer to itself.
        raise UncacheableError(f"hashing it raised {type(error).__name__}: {error}") from error
    for name in hasher.modules:
        is_plugin_file = isinstance(sys.modules.get(name), PluginFile)  # Named by its digest.
        package = name.partition(".")[0]
        if is_built_in(name):
            hasher.dependencies.add(f"package:{package}")
        elif not (is_trusted(name) or is_plugin_file):
            if name == "__main__" or not find_module(package):
                raise UncacheableError(f"it has code in {name}, which is not on the import path")
            if name in hasher.plugin_modules:
                hasher.dependencies.add(f"package:{package}")
    return ValueHash(digest, frozenset(hasher.dependencies), all(map(is_trusted, hasher.modules)))


class _Hasher:
    """Digests of pickles, and the modules and files that all of them refer to."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.plugin_modules: set[str] = set()
        self.dependencies = {"platform:", "package:mdabench"}

    def compute_digest(self, value: object) -> str:
        digest = hashlib.sha256()
        pickler = pickle.Pickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
        pickler.fast = True  # No memo, so that equal values hash equally whether shared or copied.
        pickler.persistent_id = self._visit_value  # type: ignore[method-assign]
        pickler.dump(value)
        return digest.hexdigest()

    def _visit_value(self, value: Any) -> object:
        """Record what `value` refers to. Return a substitute if its own pickle is not suitable."""
        if (kind := type(value)) in _PLAIN_TYPES:
            return None
        if kind in (set, frozenset):  # The order of the items differs between processes.
            return kind, sorted(map(self.compute_digest, value))
        if kind is MappingProxyType:
            return dict(value)
        if isinstance(value, np.ndarray):  # Its pickle has its flags, and lacks its attributes.
            array = np.asarray(value)
            content = array.tolist() if array.dtype.hasobject else array.tobytes()
            return kind, value.dtype, value.shape, content, getattr(value, "__dict__", None)
        if isinstance(value, type | FunctionType) or hasattr(value, "__wrapped__"):
            if not is_importable(value):
                raise UncacheableError(f"{value.__qualname__} is not at the top level of a module")
            self.modules.add(value.__module__)
        elif isinstance(value, Predictor | SimilaritySource):
            self.plugin_modules.add(kind.__module__)
            self._add_declared_files(value)
        elif isinstance(value, Path) and value.is_file():
            self.dependencies.add(f"file:{value.absolute()}")
        return None

    def _add_declared_files(self, plugin: Predictor | SimilaritySource) -> None:
        files = getattr(plugin, "files", None)
        if files is None and (isinstance(plugin, Predictor) or not is_built_in(plugin.__module__)):
            raise UncacheableError("it does not declare `files`")
        for file in [files] if isinstance(files, str | os.PathLike) else files or ():
            if not os.access(path := Path(file).expanduser().absolute(), os.R_OK):
                raise UncacheableError(f"its file {path} is missing or unreadable")
            self.dependencies.add(f"file:{path}")
