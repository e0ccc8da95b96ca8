"""What every benchmark reports: a measurement as a ratio to a baseline from the same run."""

import statistics
import time
from dataclasses import dataclass

import mdabench
from tests.methods.literal_mdhgi import literal_mdhgi

LARGE = "demo[mirnas=1600,diseases=1200]"


@dataclass(frozen=True)
class Ratio:
    what: str
    baseline: str
    value: float
    baseline_value: float
    unit: str = "s"

    @property
    def ratio(self):
        return self.value / self.baseline_value


def time_call(function, repeats=3, clock=time.perf_counter):
    """Return the shortest time of several calls, in seconds: by default, wall time."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def time_literal_mdhgi():
    """Return the seconds of one fit of MDHGI's equations as written, on hmdd2 and one thread."""
    data = mdabench.training_data("hmdd2")
    return time_call(lambda: literal_mdhgi(data), repeats=1)


def compare_with_literal_mdhgi(what, measure, repeats=1):
    """Return the median seconds that `measure` returns, against the literal fits around it.

    The speed of a shared machine drifts within minutes, so no earlier baseline is reused.
    """
    before = time_literal_mdhgi()
    seconds = statistics.median(measure() for _ in range(repeats))
    return Ratio(what, "one literal MDHGI fit", seconds, (before + time_literal_mdhgi()) / 2)
