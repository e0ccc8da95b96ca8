"""Whole runs through the command line, on two cores."""

import tempfile
from pathlib import Path

import mdabench
from tests.benchmarks.processes import measure_command
from tests.benchmarks.timing import LARGE, Ratio, compare_with_literal_mdhgi

#: A fixed set, so that timings stay comparable when methods are added.
CORE = """
    blharmda foresight grmda hamda hdmp hgimda icfmda imcmda l1-norm lfemda llcmda lplns maxflow
    mclpmda mcmda mdhgi merwmda mkrmda ndamda-like nsemda pbmda random rfmda rlsmda rwbrmda rwrmda
    sacmda snmda snmfmda wbsmda
""".split()  # noqa: SIM905
CORE_OPTIONS = [f"-p{name}" for name in CORE]
ALPHAS = "|".join(str(step / 125) for step in range(1, 120))


def time_command(description, *arguments, repeats=1):
    """Yield the ratio of a command's time, and return the usage of its last run."""
    usages = []

    def measure_seconds():
        usages.append(measure_command(*arguments))
        return usages[-1].seconds

    yield compare_with_literal_mdhgi(description, measure_seconds, repeats)
    return usages[-1]


def measure_ratios():
    with tempfile.TemporaryDirectory() as temporary:
        out = Path(temporary)
        yield from time_command("`run hmdd2`, every default predictor", "run", "hmdd2")
        core = ["run", "hmdd2", *CORE_OPTIONS]
        yield from time_command("`run hmdd2`, 31 predictors, cached", *core, repeats=5)
        yield from time_command("The same with `--out`", *core, "--out", out / "hmdd2")
        ensemble = ["ensemble", out / "hmdd2", "--normalization", "all"]
        yield from time_command("`ensemble --normalization all` of those", *ensemble)
        kfold = [*core, "--protocol", "kfold"]
        yield from time_command("`run hmdd2 --protocol kfold`, 31 predictors", *kfold)
        hmdd32 = ["run", "hmdd32", *CORE_OPTIONS]
        yield from time_command("`run hmdd32`, 31 predictors", *hmdd32)
        measure_command(*hmdd32, "--out", out / "hmdd32")
        size = sum(path.stat().st_size for path in (out / "hmdd32").rglob("*") if path.is_file())
        rows, columns = mdabench.load_dataset("hmdd32").shape
        raw_size = 8 * rows * columns * (len(CORE) + 1)
        yield Ratio(
            "Its run directory",
            "its scores as 64-bit floats",
            size / 1e6,
            raw_size / 1e6,
            unit="MB",
        )
        mdabench.run("hmdd2", f"hgimda[alpha={ALPHAS}]", out=out / "grid", cache=False)
        yield from time_command("`ensemble` of a grid of 120 on `hmdd2`", "ensemble", out / "grid")
    large = ["run", LARGE, *CORE_OPTIONS, "--no-cache"]
    yield from time_command(f"`run '{LARGE}'`, 31 predictors", *large)
    without_forest = [argument for argument in large if argument != "-prfmda"]
    yield from time_command(
        "The same without `rfmda`, which a default run skips there", *without_forest
    )
    usage = yield from time_command("`run timely`, every default predictor", "run", "timely")
    yield Ratio(
        "Its memory, all processes",
        "its largest process",
        usage.total_mb,
        usage.largest_mb,
        unit="MB",
    )
    measure_command("predict", "--disease", "Asthma")
    predict = ["predict", "--disease", "lung cancer"]
    yield from time_command("`predict` for a disease, uncached", *predict, "--no-cache", repeats=3)
    yield from time_command("`predict` for a disease, cached", *predict, repeats=5)
