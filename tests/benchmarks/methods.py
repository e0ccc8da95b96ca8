"""The published methods against MDHGI's equations written literally, on one thread."""

from functools import partial

from threadpoolctl import threadpool_limits

import mdabench
from mdabench_methods import mdabench_predictors
from mdabench_methods.mdhgi import MDHGI
from tests.benchmarks.timing import Ratio, time_call
from tests.methods.literal_mdhgi import literal_mdhgi


def measure_ratios():
    with threadpool_limits(1):
        data = mdabench.training_data("hmdd2")
        standard = _compare_with_literal("hmdd2", data)
        other = _compare_with_literal("hmdd1", mdabench.training_data("hmdd1"))
        seconds = {
            method.name: time_call(lambda method=method: method().predict(data.for_task(0)), 2)
            for method in mdabench_predictors()
        }
    slowest = max(seconds, key=seconds.get)
    against_one_fit = partial(
        Ratio, baseline="one literal MDHGI fit", baseline_value=standard.baseline_value
    )
    yield standard
    yield other
    yield against_one_fit(f"The slowest method on `hmdd2` (`{slowest}`)", value=seconds[slowest])
    yield against_one_fit(
        f"All {len(seconds)} methods on `hmdd2`, one core", value=sum(seconds.values())
    )


def _compare_with_literal(name, data):
    fast = time_call(lambda: MDHGI().predict(data))
    literal = time_call(lambda: literal_mdhgi(data), 1)
    return Ratio(f"`mdhgi` on `{name}`", "its literal equations", fast, literal)
