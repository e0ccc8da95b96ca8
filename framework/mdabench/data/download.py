"""Pinned files of third-party data: download, verification, and a cache of their parsed form."""

import contextlib
import functools
import hashlib
import itertools
import logging
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from time import sleep
from typing import Literal
from urllib.parse import quote, urlsplit

lazy import requests
lazy import urllib3

from mdabench.exceptions import MdabenchError
from mdabench.filesystem import get_cache_directory, write_atomically

DATA_VARIABLE = "MDABENCH_DATA"
MIRROR_VARIABLE = "MDABENCH_MIRROR"
#: The timeouts for connecting, and for each read.
TIMEOUT_SECONDS = (10.0, 30.0)
#: The delay before each retry, unless the server asks for a longer one.
RETRY_DELAY_SECONDS = (1.0, 2.0, 4.0, 8.0)
_MAX_RETRY_AFTER_SECONDS = 60

_logger = logging.getLogger("mdabench")


class DataUnreachable(MdabenchError):
    """A file that is not on this machine and cannot be downloaded."""


class _DownloadError(Exception):
    """One failed attempt. `retry_after` is None if a retry cannot help."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


@dataclass(frozen=True)
class RemoteFile:
    """A file with a pinned URL and checksum.

    Attributes:
        name: Its path inside a data directory.
        url: Its upstream address.
        checksum: The hexadecimal digest of its content.
        algorithm: The algorithm of `checksum`.
        optional: Whether `data fetch` omits it by default.
    """

    name: str
    url: str
    checksum: str
    algorithm: Literal["sha256", "git-blob-sha1"] = "sha256"
    optional: bool = False

    def local(self) -> Path | None:
        """Return its path in MDABENCH_DATA, in the cache or beside MDABENCH_DATA; else None."""
        directories = [get_download_directory()]
        if variable := os.environ.get(DATA_VARIABLE):
            data_directory = Path(variable).expanduser()
            directories = [data_directory, *directories, data_directory.absolute().parent]
        paths = (directory / self.name for directory in directories)
        return next((path for path in paths if path.is_file()), None)

    def fetch(self, directory: Path | None = None) -> Path:
        """Return the path of the verified file, downloading it if necessary.

        Args:
            directory: A data directory to put a copy in.

        Raises:
            DataUnreachable: If the download fails, after retries where they can help.
            MdabenchError: If the local file has the wrong checksum.
        """
        target = None if directory is None else directory / self.name
        path = target if target and target.is_file() else self.local()
        if path is None:
            return self._download(target or get_download_directory() / self.name)
        if not self.matches(path):
            raise MdabenchError(
                f"{path} has the wrong checksum: it is damaged, or another version. "
                "Delete it, then run `mdabench data fetch` to get it again."
            )
        if target is None or target == path:
            return path
        with write_atomically(target) as partial:
            shutil.copyfile(path, partial)
        return target

    def matches(self, path: Path) -> bool:
        """Return whether the file at `path` has the pinned checksum."""
        return self._compute_checksum(path.read_bytes()) == self.checksum

    def _compute_checksum(self, content: bytes) -> str:
        if self.algorithm == "sha256":
            return hashlib.sha256(content).hexdigest()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()

    def _download(self, target: Path) -> Path:
        urls = [self.url]
        if mirror := os.environ.get(MIRROR_VARIABLE, "").rstrip("/"):
            # A mirror has the paths of the upstream host, or those of a data directory.
            urls = [mirror + urlsplit(self.url).path, f"{mirror}/{quote(self.name)}"]
        failures = {}
        for url in urls:
            try:
                content = self._request_with_retries(url)
            except _DownloadError as error:
                failures[url] = error
                if error.retry_after is not None:
                    break
            else:
                with write_atomically(target) as partial:
                    partial.write_bytes(content)
                return target
        raise DataUnreachable(self._describe_failures(failures))

    def _request_with_retries(self, url: str) -> bytes:
        _logger.info("Downloading %s", self.name)
        for delay in RETRY_DELAY_SECONDS:
            try:
                return self._request(url)
            except _DownloadError as error:
                if error.retry_after is None:
                    raise
                seconds = max(delay, min(error.retry_after, _MAX_RETRY_AFTER_SECONDS))
                _logger.warning("%s: %s. Retrying in %g s.", self.name, error, seconds)
                sleep(seconds)
        return self._request(url)

    def _request(self, url: str) -> bytes:
        try:
            response = requests.get(url, timeout=TIMEOUT_SECONDS)
        except requests.Timeout as error:
            raise _DownloadError("the request timed out", 0) from error
        except (requests.exceptions.SSLError, requests.exceptions.ProxyError) as error:
            raise _DownloadError(type(error).__name__) from error
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            reason = getattr(error.args[0], "reason", None)
            if isinstance(reason, urllib3.exceptions.NewConnectionError):
                raise _DownloadError("no connection to the host") from error
            raise _DownloadError("the connection was interrupted", 0) from error
        except requests.RequestException as error:
            raise _DownloadError(str(error)) from error
        if response.status_code == 429 or response.status_code >= 500:
            header = response.headers.get("Retry-After", "")
            raise _DownloadError(
                f"HTTP {response.status_code}", int(header) if header.isdecimal() else 0
            )
        if not response.ok:
            raise _DownloadError(f"HTTP {response.status_code}")
        if self._compute_checksum(response.content) != self.checksum:
            # Without a declared length, an interrupted response looks complete.
            is_complete = "Content-Length" in response.headers
            raise _DownloadError("wrong checksum; discarded", None if is_complete else 0)
        return response.content

    def _describe_failures(self, failures: dict[str, _DownloadError]) -> str:
        directory = os.environ.get(DATA_VARIABLE)
        absence = f"is not in {DATA_VARIABLE} ({directory}) and " if directory else ""
        attempts = " or ".join(f"{url} ({error})" for url, error in failures.items())
        is_transient = any(error.retry_after is not None for error in failures.values())
        retry = f"It failed {len(RETRY_DELAY_SECONDS) + 1} times; try again later. " * is_transient
        return (
            f"{self.name} {absence}cannot be downloaded from {attempts}. {retry}"
            f"To use another host, set {MIRROR_VARIABLE} to its base URL. To work offline, run "
            f"`mdabench data fetch DIR` elsewhere, copy DIR here and set {DATA_VARIABLE}=DIR."
        )


def get_download_directory() -> Path:
    """Return the directory that downloads are stored in."""
    return get_cache_directory() / "data"


def cache_on_disk[T](files: Iterable[RemoteFile]) -> Callable[[Callable[[], T]], Callable[[], T]]:
    """Return a decorator that caches the result of a function that parses pinned files.

    Every call verifies `files`. The result is computed again after a change to their checksums, to
    the function's package or to mdabench's data layer.

    Args:
        files: All files that the function reads. The function takes no argument.
    """
    files = list(files)

    def decorate(parse: Callable[[], T]) -> Callable[[], T]:
        @functools.wraps(parse)
        def load() -> T:
            for file in files:
                file.fetch()
            key = [file.checksum for file in files], _hash_code(parse.__module__.partition(".")[0])
            path = get_cache_directory() / "parsed" / f"{parse.__module__}.{parse.__name__}.pickle"
            # An absent, truncated or outdated entry can raise any exception.
            with contextlib.suppress(Exception), path.open("rb") as stream:
                if pickle.load(stream) == key:
                    return pickle.load(stream)
            result = parse()
            with contextlib.suppress(OSError), write_atomically(path) as partial:
                partial.write_bytes(pickle.dumps(key) + pickle.dumps(result))
            return result

        return load

    return decorate


@functools.cache
def _hash_code(package: str) -> str:
    """Hash the source of `package` and of the data layer."""
    main_file, data_directory = Path(sys.modules[package].__file__ or ""), Path(__file__).parent
    paths = itertools.chain(
        main_file.parent.rglob("*") if main_file.stem == "__init__" else [main_file],
        data_directory.iterdir(),
        [data_directory.with_name("similarity.py")],
    )
    sources = (path.read_bytes() for path in sorted(paths) if path.suffix in (".py", ".toml"))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
