"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

lazy from rich import progress
lazy from rich.console import Console

logger = logging.getLogger("mdabench")
_FIRST_LINE_SECONDS = 30.0


def track_progress[T](items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield `items`, and report the progress towards `total`."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield from _log_progress(items, total, description)
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "left:",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
    ) as bar:
        yield from bar.track(items, total, description=description)


def _log_progress[T](items: Iterable[T], total: int, description: str) -> Iterator[T]:
    start, next_line = time.monotonic(), _FIRST_LINE_SECONDS
    for done, item in enumerate(items, start=1):
        elapsed = time.monotonic() - start
        if elapsed > next_line and done < total:
            left = timedelta(seconds=round(elapsed / done * (total - done)))
            logger.info("%s: %d of %d, about %s left.", description, done, total, left)
            next_line = 2 * elapsed
        yield item
