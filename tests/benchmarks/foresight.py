"""foresight against MDHGI's equations written literally, its memory, and `predict`."""

from dataclasses import replace
from functools import partial

from threadpoolctl import threadpool_limits

import mdabench
from mdabench_foresight import Foresight
from tests.benchmarks.processes import measure_command
from tests.benchmarks.timing import Ratio, time_call, time_literal_mdhgi
from tests.methods.literal_mdhgi import literal_mdhgi


def measure_ratios():
    with threadpool_limits(1):
        hmdd32 = mdabench.training_data("hmdd32")
        unit, literal = time_literal_mdhgi(), time_call(partial(literal_mdhgi, hmdd32), 1)
        baseline = "one literal MDHGI fit on hmdd2"
        for task in ("forecast", "missing-pairs"):
            seconds = time_call(partial(Foresight().predict, replace(hmdd32, task=task)), 2)
            yield Ratio(
                f"foresight on hmdd32, {task}", "one literal MDHGI fit on it", seconds, literal
            )
        name = "demo[mirnas=1600,diseases=1200]"
        seconds = time_call(partial(Foresight().predict, mdabench.training_data(name)), 2)
        yield Ratio(f"foresight on {name}", baseline, seconds, unit)
    for name, limit in (("hmdd32", 2000), ("hmdd2", 500)):
        peak_mb = measure_command("run", name, "-p", "foresight", "--no-cache").largest_mb
        yield Ratio(f"foresight on {name}, largest process", "the limit", peak_mb, limit, "MB")
    seconds = measure_command("predict", "--all", "--no-cache").seconds
    yield Ratio("`predict --all`, uncached", baseline, seconds, unit)
