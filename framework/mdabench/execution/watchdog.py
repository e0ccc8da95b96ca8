"""A script that kills a worker and its subprocesses when the host process has ended.

It is a separate process because a thread in the worker cannot run while a predictor holds the
GIL, and the host cannot clean up after SIGKILL. It runs without site-packages.
"""

import os
import sys
lazy import contextlib
lazy import shutil
lazy import signal
lazy import subprocess

TASKKILL_SECONDS = 10


def kill_process_tree(pid: int) -> None:
    """Kill the worker `pid` and its subprocesses. Do nothing if they have already ended."""
    if sys.platform == "win32":
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(pid)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=TASKKILL_SECONDS,
            )
        with contextlib.suppress(OSError):  # If taskkill failed, end at least the worker.
            os.kill(pid, signal.SIGTERM)
        return
    for kill in (os.kill, os.killpg):  # A worker that is still starting leads no group.
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    os.read(0, 1)  # Returns when the host's end of the pipe is closed.
    kill_process_tree(int(sys.argv[1]))
    shutil.rmtree(sys.argv[2], ignore_errors=True)
