"""Score files and exports as their authors published them."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import mdabench
from mdabench.reading import read_scores

pytestmark = pytest.mark.real_data

DUPLICATES = ("Glioblastoma", "Osteosarcoma", "Stomach Neoplasms")
ALIASES = {f"{name}-{n + 1}": name + "_" * n for name in DUPLICATES for n in range(2)}


@pytest.fixture
def sample(hmdd2, beside_data):
    data = mdabench.training_data(hmdd2)
    return lambda name, **options: read_scores(beside_data(f"samples/{name}"), data, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "auprc"),
    [
        ("icfmda_all.xlsx", {}, 0.229),
        ("sacmda_all.xlsx", {}, 0.203),
        ("epmda_unlabelled.csv", {}, 0.149),
        ("mclpmda_matrix.txt", {}, 0.181),
        ("mclpmda_matrix.txt", {"aliases": ALIASES}, 0.196),
    ],
)
def test_published_scores_have_expected_auprc(hmdd2, sample, name, options, auprc):
    labels = hmdd2.labels["all"]
    scores = np.nan_to_num(sample(name, **options).values, nan=-1e9)[labels.candidates]
    result = average_precision_score(labels.positives[labels.candidates], scores)
    assert result == pytest.approx(auprc, abs=0.002)


@pytest.mark.parametrize("name", ["mclpmda_matrix.txt", "mclpmda_ranked.txt"])
def test_numbered_duplicate_diseases_are_reported(sample, name):
    (note,) = (note for note in sample(name).audit if note.startswith("6 unmatched disease"))
    assert all(alias in note for alias in ALIASES)


@pytest.mark.parametrize(
    ("name", "disease", "count"),
    [("icfmda_breast.txt", "Breast Neoplasms", 293), ("sacmda_adenoma.xls", "Adenoma", 493)],
)
def test_single_disease_file_fills_one_column(hmdd2, sample, name, disease, count):
    scored = ~np.isnan(sample(name).values)
    assert scored.sum() == scored[:, hmdd2.diseases.index(disease)].sum() == count


@pytest.mark.slow
def test_both_forms_of_amvml_agree(hmdd2, sample, beside_data):
    lists = {
        f"{side}_names": beside_data(f"samples/amvml_{side}s.txt") for side in ("mirna", "disease")
    }
    matrix = sample("amvml_matrix.mat", **lists).values[~hmdd2.associations]
    zipped = sample("amvml_per_disease.zip").values[~hmdd2.associations]

    assert 0.8 < np.isfinite(matrix).mean() < 0.85
    np.testing.assert_allclose(zipped, matrix, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rows", "date"),
    [("hmdd32_export.xlsx", 35_547, "pmid"), ("mir2disease_export.txt", 2_877, "year")],
)
def test_database_export_is_loaded(beside_data, name, rows, date):
    evidence = mdabench.load_dataset(beside_data(f"samples/{name}")).evidence
    assert len(evidence) == rows
    assert evidence[date].notna().mean() > 0.99
