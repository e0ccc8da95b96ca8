"""A small dataset with awkward names, and its scores and associations in the usual layouts."""

import csv
import io

import numpy as np
import pandas as pd

import mdabench

MIRNAS = ("hsa-mir-21", "hsa-let-7a", "hsa-mir-125b", "hsa-mir-1", "hsa-mir-12")
DISEASES = ("Lymphoma, B-Cell", "Sjögren's Syndrome", "Diabetes Mellitus, Type 2", "Asthma")
TRAINING = np.eye(5, 4, dtype=bool)
DATA = mdabench.TrainingData(MIRNAS, DISEASES, TRAINING)
SCORES = np.random.default_rng(0).normal(size=(5, 4)).round(4)
SCORES[1, 2] = 1234.5

MATRIX = pd.DataFrame(SCORES, MIRNAS, DISEASES)
LONG = MATRIX.rename_axis(index="miRNA", columns="disease").stack().reset_index(name="score")
PAIRS = {(MIRNAS[row], DISEASES[row % 4]) for row in range(5)} | {(MIRNAS[0], DISEASES[3])}
EVIDENCE = pd.DataFrame(sorted(PAIRS), columns=["miRNA", "disease"]).assign(
    PMID=20_000_000 + 1_000_000 * np.arange(6)
)

TREE = mdabench.DiseaseTree.from_numbers(
    [
        ("Immune System Diseases", "C1"),
        ("Lymphoma, B-Cell", "C1.1"),
        ("Sjogren's Syndrome", "C1.2"),
        ("Asthma", "C2"),
    ]
)
CATALOG = mdabench.MirnaCatalog(
    {"hsa-mir-21": mdabench.MirnaRecord("UAGC", "mir-21")}, {"hsa-mir-999": "hsa-mir-12"}
)


def list_rows(frame):
    return [list(frame.columns), *map(list, frame.itertuples(index=False))]


def format_rows(rows, separator=",", number=str, end="\n", **dialect):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator=end, **dialect)
    writer.writerows([number(x) if isinstance(x, float) else x for x in row] for row in rows)
    return stream.getvalue()


def list_pairs(dataset, marked=None):
    rows, columns = np.nonzero(dataset.associations if marked is None else marked)
    return {(dataset.mirnas[r], dataset.diseases[c]) for r, c in zip(rows, columns, strict=True)}
