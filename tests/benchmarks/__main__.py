"""Print the table of docs/speed.md: `python -m tests.benchmarks [AREA...]`, on an idle machine."""

import importlib
import os
import sys
import tempfile

AREAS = [
    "methods",
    "runs",
    "metrics",
    "runner",
    "reading",
    "ensemble",
    "foresight",
    "report",
    "commands",
    "neural",
]


def main(areas):
    # Before NumPy loads: every baseline is one thread.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    print("| What | Measured | Baseline | Ratio |\n|---|--:|---|--:|")
    for area in areas:
        with tempfile.TemporaryDirectory() as os.environ["MDABENCH_CACHE"]:
            for ratio in importlib.import_module(f"tests.benchmarks.{area}").measure_ratios():
                print(format_row(ratio), flush=True)


def format_row(ratio):
    value, baseline = (
        f"{format_number(n)} {ratio.unit}" for n in (ratio.value, ratio.baseline_value)
    )
    cells = ratio.what, value, f"{ratio.baseline}: {baseline}", format_number(ratio.ratio)
    return f"| {' | '.join(cells)} |"


def format_number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main(sys.argv[1:] or AREAS)
