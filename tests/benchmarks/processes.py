"""The wall time and memory of a whole command, workers included."""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass

import psutil

MDABENCH = (sys.executable, "-m", "mdabench")


@dataclass
class Usage:
    seconds: float = 0.0
    #: Peak resident megabytes: of the command itself, of its largest process, and of all at once.
    host_mb: float = 0.0
    largest_mb: float = 0.0
    total_mb: float = 0.0


def measure_command(*arguments):
    return measure_process(*MDABENCH, *arguments)


def measure_process(*command):
    usage, finished = Usage(), threading.Event()
    with tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=messages
        )
        threading.Thread(
            target=_sample_memory, args=(psutil.Process(process.pid), usage, finished)
        ).start()
        status = process.wait()
        usage.seconds = time.perf_counter() - start
        finished.set()
        messages.seek(0)
        assert status == 0, messages.read().decode()
    return usage


def _sample_memory(process, usage, finished):
    while not finished.wait(0.2):
        with contextlib.suppress(psutil.Error):
            sizes = [
                p.memory_info().rss / 1e6 for p in (process, *process.children(recursive=True))
            ]
            usage.host_mb = max(usage.host_mb, sizes[0])
            usage.largest_mb = max(usage.largest_mb, *sizes)
            usage.total_mb = max(usage.total_mb, sum(sizes))
