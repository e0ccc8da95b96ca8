"""Small random inputs whose similarities never tie, so that a literal form may simply sort."""

import numpy as np
lazy import pandas as pd
lazy from python_calamine import CalamineWorkbook

import mdabench
from tests.methods.literal_mdhgi import literal_kernel


def build_training_data(known, mirna_similarity=None, disease_similarities=(), records=()):
    mirnas, diseases = np.shape(known)
    dataset = mdabench.Dataset(
        "small",
        [f"mir-{number}" for number in range(mirnas)],
        [f"disease {number}" for number in range(diseases)],
        np.ones((mirnas, diseases)),
        annotations=mdabench.Annotations(disease_similarities, mirna_records=records),
        mirna_similarity=mirna_similarity or mdabench.Similarity.unknown(mirnas),
    )
    # A dataset needs a pair, but a split of it may have none.
    return mdabench.training_data(dataset).without(np.flatnonzero(np.logical_not(known)))


def build_random_case(mirnas=14, diseases=11, *, empty=False):
    """The last miRNA and disease have no similarity. With `empty`, the first have no pairs."""
    rng = np.random.default_rng(0)
    known = rng.random((mirnas, diseases)) < 0.3
    known[np.arange(mirnas), 1 + np.arange(mirnas) % (diseases - 1)] = known[1, 0] = True
    if empty:
        known[0] = known[:, 0] = False
    records = tuple(
        mdabench.MirnaRecord(None, f"f{n % 4}" if n % 5 else None, f"c{n // 3}" if n > 3 else None)
        for n in range(mirnas)
    )
    models = draw_similarity(rng, diseases), draw_similarity(rng, diseases)
    return build_training_data(known, draw_similarity(rng, mirnas), models, records)


def draw_similarity(rng, size):
    values = np.triu(rng.random((size, size)), 1)
    values += values.T + np.eye(size)
    values[-1] = values[:, -1] = np.nan
    return mdabench.Similarity.of(values)


def integrate_similarities(data):
    A = data.associations
    SM = np.where(data.mirna_similarity_mask == 1, data.mirna_similarity, literal_kernel(A))
    SD = np.where(data.disease_similarity_mask == 1, data.disease_similarity, literal_kernel(A.T))
    return A, SM, SD


def build_matrix(rows, columns, entry):
    return np.array([[entry(a, b) for b in range(columns)] for a in range(rows)], dtype=float)


def join_graphs(mirna_graph, A, disease_graph):
    G = np.block([[mirna_graph, A], [A.T, disease_graph]])
    return G * (1 - np.eye(len(G)))


def find_neighbors(S, item, count):
    return sorted(set(range(len(S))) - {item}, key=lambda other: -S[item, other])[:count]


def compute_group_fraction(A, groups, mirna, disease):
    members = [other for other, group in enumerate(groups) if group and group == groups[mirna]]
    return A[members, disease].mean() if members else 0


def compute_max_relative_error(scores, dataset, path):
    """Compare with an authors' sheet of disease, miRNA and score, except duplicate names."""
    cells = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    sheet = pd.DataFrame(cells.to_python(), columns=["disease", "mirna", "score"])
    folded = pd.Series([mdabench.fold_name(name) for name in dataset.diseases])
    column_of = {name: column for column, name in folded.drop_duplicates(keep=False).items()}
    names = {name: column_of.get(mdabench.fold_name(name)) for name in set(sheet.disease)}
    sheet = sheet.assign(column=sheet.disease.map(names)).dropna(subset="column")
    rows = pd.Index(dataset.mirnas).get_indexer(sheet.mirna.str.strip())
    assert len(sheet) > 180_000 and rows.min() >= 0
    actual, expected = scores[rows, sheet.column.astype(int)], sheet.score.to_numpy()
    return mdabench.ratio(abs(actual - expected), np.maximum(actual, expected)).max()
