"""The time that the report adds to a run, and its growth with the data."""

import subprocess
import sys
import tempfile
from pathlib import Path

import mdabench
from mdabench.runs.storage import write_run
from tests.benchmarks.processes import measure_command
from tests.benchmarks.timing import LARGE, Ratio
from tests.report.helpers import copy_predictor

# A new process, so that importing matplotlib counts.
SCRIPT = """
import sys, time, mdabench
run = mdabench.load_run(sys.argv[1])
run.board
start = time.perf_counter()
mdabench.write_report(run)
print(time.perf_counter() - start)
"""


def time_report(directory):
    command = [sys.executable, "-c", SCRIPT, directory]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def measure_ratios():
    with tempfile.TemporaryDirectory() as out:
        total = measure_command("run", "hmdd2", "-j", 2, "--no-cache", "--out", out).seconds
        report = time_report(out)
        yield Ratio("The report of `hmdd2`", "the rest of the run", report, total - report)
        megabytes = Path(out, "report.html").stat().st_size / 1e6
        yield Ratio("Its page", "limit", megabytes, 5, "MB")
    small, large = map(time_copies, ("demo[mirnas=495,diseases=383]", LARGE))
    yield Ratio("The report of 36 predictors on ten times the pairs", "once", large, small)


def time_copies(dataset):
    """The report's work does not depend on how scores were made, so one fit serves as all 36."""
    run = copy_predictor(mdabench.run(dataset, "random"), [f"m{n}" for n in range(36)], "random")
    with tempfile.TemporaryDirectory() as out:
        write_run(run, Path(out))
        return time_report(out)
