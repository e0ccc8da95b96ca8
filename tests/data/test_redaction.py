import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench.data.redaction import mask_mirna_names


def hide_pair(records, mirna, disease):
    dataset = mdabench.dataset_from_evidence("table", records)
    index = dataset.mirnas.index(mirna) * dataset.shape[1] + dataset.diseases.index(disease)
    return mdabench.TrainingData.from_dataset(dataset).without(np.array([index])).evidence


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("miR-21 and miR-155 rise.", "miRNA rise."),
        ("Loss of miR-21, -155, and 34a/b in cells", "Loss of miRNA in cells"),
        ("MicroRNA 21-5p, or let-7a, binds", "miRNA, binds"),
        ("micro RNA\u201122 and hsa-miR?325 fall", "miRNA fall"),
        ("MIR21 or kshv-miR-K12-1", "miRNA or kshv-miRNA"),
        ("Bantam, not bantams", "miRNA, not bantams"),
        ("A platelet 3 marker in 21 patients", "A platelet 3 marker in 21 patients"),
    ],
)
def test_mirna_names_are_masked(text, expected):
    records = pd.DataFrame({"mirna": ["bantam"], "disease": ["d"], "description": [text]})
    masked = mask_mirna_names(records, ["bantam"])
    assert masked.to_numpy().tolist() == [["bantam", "d", expected]]


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("column", ["description", "title"])
def test_no_text_column_names_a_hidden_mirna(column, dtype):
    texts = pd.Series(["miR-1 and miR-2 rise", "Like miR-2, it falls", None, "miR-2"], dtype=dtype)
    records = pd.DataFrame(
        {"mirna": ["hsa-mir-1"] * 3 + ["hsa-mir-2"], "disease": "Asthma", "pmid": [1, 2, 3, 1]}
    ).assign(**{column: texts})
    evidence = hide_pair(records, "hsa-mir-2", "Asthma")
    assert evidence[column].fillna("-").tolist() == ["miRNA rise", "Like miRNA, it falls", "-"]
    assert evidence["pmid"].tolist() == [1, 2, 3]


PAPERS = pd.DataFrame(
    [
        ("m1", "Asthma", 100, "tissue", "Raised in asthma and HCC"),
        ("m1", "Hepatoma", 100, "tissue", "Raised in asthma and HCC"),
        ("m2", "Asthma", 100, "tissue", "Raised in asthma and HCC"),
        ("m2", "Hepatoma", 100, "tissue", "Raised in asthma and HCC"),
        ("m2", "Asthma", 200, "target", "Another paper"),
    ],
    columns=["mirna", "disease", "pmid", "category", "description"],
)


@pytest.mark.parametrize("records", [PAPERS, PAPERS.drop(columns="pmid")])
def test_text_that_may_name_a_hidden_disease_is_erased(records):
    evidence = hide_pair(records, "m2", "Hepatoma")
    assert evidence["description"].tolist() == [
        "[removed]",
        PAPERS["description"][1],
        "[removed]",
        "Another paper",
    ]
    assert evidence["category"].tolist() == ["tissue"] * 3 + ["target"]


def test_no_pmid_links_the_mirna_and_the_disease_of_a_hidden_pair():
    evidence = hide_pair(PAPERS, "m2", "Hepatoma")
    of_mirna = evidence["pmid"][evidence["mirna"] == "m2"]
    assert set(of_mirna).isdisjoint(evidence["pmid"][evidence["disease"] == "Hepatoma"])
    assert evidence["pmid"].tolist() == [101, 100, 101, 200]


def test_text_is_unchanged_when_nothing_is_hidden():
    data = mdabench.TrainingData.from_dataset(mdabench.dataset_from_evidence("table", PAPERS))
    assert data.without(np.array([], dtype=int)).evidence.equals(PAPERS)
