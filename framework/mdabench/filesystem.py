"""Atomic writes and the cache directory."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a directory that replaces `target` on success."""
    target = target.resolve()
    staging = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}")
    staging.mkdir(parents=True)
    new, old = staging / "new", staging / "old"
    try:
        yield new
        if target.is_dir():
            target.rename(old)
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(staging)


def write_text_atomically(target: Path, text: str) -> None:
    with write_atomically(target) as path:
        path.write_text(text, encoding="utf-8", newline="\n")


def get_cache_directory() -> Path:
    """Return the directory of cached results and downloads: `MDABENCH_CACHE`, if it is set."""
    return Path(os.environ.get("MDABENCH_CACHE") or platformdirs.user_cache_dir("mdabench"))
