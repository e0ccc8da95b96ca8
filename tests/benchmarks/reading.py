"""Reading and aligning 2 million scores, against pandas.read_csv on the same file."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mdabench
from mdabench.reading import read_scores
from tests.benchmarks.timing import Ratio, time_call

MIRNAS, DISEASES = 2000, 1000


def measure_ratios():
    rng = np.random.default_rng(0)
    mirnas = [f"hsa-mir-{number}" for number in range(MIRNAS)]
    kinds = ("Carcinoma, Type", "Neoplasms of Site", "Syndrome")
    diseases = [f"{kinds[number % 3]} {number}" for number in range(DISEASES)]
    associations = rng.random((MIRNAS, DISEASES)) < 0.01
    data = mdabench.TrainingData(tuple(mirnas), tuple(diseases), associations)
    matrix = pd.DataFrame(rng.random(associations.shape).round(8), mirnas, diseases)
    table = matrix.rename_axis(index="mirna", columns="disease").stack().reset_index(name="score")
    cases = [
        ("2 million rows of CSV", table, {}),
        ("2 million rows, tab-separated and shuffled", table.sample(frac=1), {"sep": "\t"}),
        ("2 million rows with decimal commas", table, {"sep": ";", "decimal": ","}),
        ("a labeled 2,000 x 1,000 matrix", matrix.reset_index(), {}),
    ]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "scores.txt"
        for description, frame, dialect in cases:
            frame.to_csv(path, index=False, **dialect)
            np.testing.assert_allclose(read_scores(path, data).values, matrix)
            readers = partial(read_scores, path, data), partial(pd.read_csv, path, **dialect)
            wall = [time_call(reader) for reader in readers]
            yield Ratio(f"Read and align {description}", "`pandas.read_csv`", *wall)
            # pandas parses on every core.
            processor = [time_call(reader, clock=time.process_time) for reader in readers]
            yield Ratio("The same, processor time", "`pandas.read_csv`", *processor)
