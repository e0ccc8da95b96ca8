"""A real scheduler and its workers, as separate processes that listen on loopback alone."""

import contextlib
import json
import subprocess
import sys

from tests.execution.support import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self._directory = directory
        self.workers = []

    def __enter__(self):
        file = self._directory / "scheduler.json"
        with contextlib.ExitStack() as until_started:
            until_started.callback(self.close)
            self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            until_started.pop_all()
        self.address = json.loads(file.read_text())["address"]
        return self

    def add_worker(self):
        log = self._directory / f"worker{len(self.workers)}.log"
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self._directory]
        self.workers.append(self._start("worker", self.address, *options, log=log.name))
        wait_until(lambda: "Registered to" in log.read_text())

    def _start(self, *arguments, log="scheduler.log"):
        with (self._directory / log).open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=self._directory,
                stdout=output,
                stderr=output,
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
