"""Each command against its Python call, with quick predictors so that the host's work shows."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import mdabench
from tests.benchmarks.processes import measure_command
from tests.benchmarks.timing import Ratio, time_call

DATASET, DISEASE = "hmdd32", "Lymphoma"
PREDICTORS = ["icfmda", "hamda", "hgimda", "pbmda"]


def measure_ratios():
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        for arguments, call in list_commands(directory):
            seconds = []
            for function in (partial(measure_command, *arguments), call):
                shutil.rmtree(directory / "new", ignore_errors=True)
                seconds.append(time_call(function, repeats=1))
            yield Ratio(f"`{arguments[0]}` on `{DATASET}`", "from Python", *seconds)
        suite = partial(measure_command, "suite", "demo", "--out", directory / "site")
        first, second = suite().seconds, suite().seconds
        yield Ratio("`suite demo`, unchanged", "its first run", second, first)


def list_commands(directory):
    out, new, paper = directory / "out", directory / "new", directory / "paper"
    data = mdabench.training_data(DATASET)
    paper.mkdir()
    for name in ("associations", "mirna_kernel", "disease_kernel", "disease_similarity"):
        np.savetxt(paper / f"{name}.txt", getattr(data, name), fmt="%.4g")
    run = ["run", DATASET, *(f"-p{name}" for name in PREDICTORS), "--no-cache", "--out", out]
    swap = ["swap", DATASET, "-picfmda", "--no-cache"]
    cases = ["cases", DATASET, "--disease", DISEASE, "-picfmda", "--forget", "--no-cache"]
    return [
        (run, lambda: mdabench.run(DATASET, PREDICTORS, out=out, cache=False)),
        (["leaderboard", out], lambda: repr(mdabench.leaderboard(out))),
        (["compare", out, "icfmda"], lambda: repr(mdabench.compare(out, "icfmda"))),
        (["report", out], lambda: mdabench.write_report(out)),
        (["ensemble", out], lambda: mdabench.ensemble(out)),
        (["analyze", out], lambda: mdabench.analyze(out)),
        (swap, lambda: mdabench.swap(DATASET, "icfmda", cache=False)),
        (["export", DATASET, "--out", new], lambda: mdabench.export(DATASET, new)),
        (["audit", paper, "--claim", "auroc=0.96"], lambda: mdabench.audit(paper, "auroc=0.96")),
        (["diseases", DISEASE], lambda: mdabench.search_diseases(DISEASE)),
        (cases, lambda: mdabench.case_study(DATASET, DISEASE, "icfmda", forget=True, cache=False)),
    ]
