from dataclasses import replace

import pandas as pd
import pytest

import mdabench
from mdabench import DiseaseTree, MirnaCatalog, MirnaRecord
from mdabench.data import identity

TREE = replace(
    DiseaseTree.from_numbers(
        [
            ("Neoplasms", "C04"),
            ("Breast Neoplasms", "C04.1"),
            ("Carcinoma, Hepatocellular", "C04.2"),
            ("Leukemia", "C04.3"),
            ("Triple Negative Breast Neoplasms", "C04.1.1"),
            ("Alzheimer Disease", "C10"),
            ("Dermatitis, Atopic", "C17"),
            ("Heart Failure", "C14.1"),
            ("Heart Diseases", "C14"),
        ]
    ),
    entry_terms={
        "Carcinoma, Hepatocellular": ["Hepatoma", "HCC"],
        "Triple Negative Breast Neoplasms": ["TNBC"],
        "Alzheimer Disease": ["AD"],
        "Dermatitis, Atopic": ["AD"],
    },
    descriptors={"D001943": "Breast Neoplasms"},
    corrections={("heartfailure", "heartdiseases"): "Heart Failure"},
)
CATALOG = MirnaCatalog(
    {
        "hsa-mir-203a": MirnaRecord("ACGU"),
        "hsa-mir-29": MirnaRecord(family_members=("hsa-mir-29a", "hsa-mir-29b")),
    },
    {"hsa-mir-203": "hsa-mir-203a"},
)


def build(training, test=None, **options):
    tables = (
        rows and pd.DataFrame(rows, columns=["mirna", "disease", "mesh"][: len(rows[0])])
        for rows in (training, test)
    )
    return mdabench.build_dataset("table", *tables, CATALOG, TREE, **options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hepatocellular carcinomas", "Carcinoma, Hepatocellular"),
        ("Hepatoma", "Carcinoma, Hepatocellular"),
        ("hepatocellular carcinoma (HCC)", "Carcinoma, Hepatocellular"),
        ("HCC (hepatoma)", "Carcinoma, Hepatocellular"),
        ("Cancer of the breast", "Breast Neoplasms"),
        ("breast tumour", "Breast Neoplasms"),
        ("Alzheimer\u2019s disease (AD)", "Alzheimer Disease"),
        ("leukaemia", "Leukemia"),
        ("Heart Disease [unspecific]", "Heart Diseases"),
        ("Breast cancer (HER2+)", None),
        ("Breast cancer (TNBC)", None),
        ("Breast cancer (basal)", None),
        ("AD", None),
        ("()", None),
        ("", None),
    ],
)
def test_find_term(name, expected):
    assert TREE.find_term(name) == expected


def test_ambiguous_abbreviation_lists_its_terms():
    assert TREE.find_terms("ad") == ["Alzheimer Disease", "Dermatitis, Atopic"]


def test_descendants_are_found_at_any_depth():
    assert "Triple Negative Breast Neoplasms" in TREE.get_descendants("Neoplasms")
    assert TREE.get_descendants("Heart Diseases") == {"Heart Failure"}


def test_former_names_and_synonyms_are_not_discoveries():
    dataset = build(
        [("miR-203", "Hepatoma"), ("hsa-miR-203a-3p", "HCC"), ("miR-21", "breast cancer")],
        [("hsa-mir-203a", "Hepatocellular Carcinoma"), ("MIR203", "Breast Neoplasms")],
    )
    assert dataset.mirnas == ("hsa-mir-203a", "hsa-mir-21")
    assert dataset.diseases == ("HCC", "breast cancer")
    assert dataset.labels["all"].positives.tolist() == [[False, True], [False, False]]
    assert dataset.labels["all"].dropped == 1
    audit = "\n".join(dataset.notes)
    assert "1 miRNA name by a former miRBase name: 'miR-203' is 'hsa-mir-203a'" in audit
    assert "1 disease name by MeSH term: 'Hepatoma' is 'HCC'" in audit
    assert "3 miRNA names and 3 disease names are spellings of 2 miRNAs and 2 diseases" in audit


@pytest.mark.parametrize(
    "names",
    [
        ["ebv-miR-BHRF1-1", "ebv-miR-BHRF1-2", "kshv-miR-K12-1", "kshv-miR-K12-2"],
        ["LIN28B", "LIN99", "LINC00901", "MIR17HG", "MIR4435-2HG", "MIRLET7BHG"],
        ["0000901", "901", "miR001", "miR01"],
        ["hsa-mir-17", "hsa-mir-17-92", "mmu-mir-17"],
        ["hsa-mir-29", "hsa-mir-29a"],
    ],
)
def test_distinct_names_are_neither_merged_nor_renamed(names):
    assert build([(name, "Leukemia") for name in names]).mirnas == tuple(names)


def test_family_label_has_members():
    assert CATALOG.get_family_members("miR-29-3p") == ("hsa-mir-29a", "hsa-mir-29b")
    assert CATALOG.get_family_members("miR-203") == CATALOG.get_family_members("x") == ()


@pytest.mark.parametrize("value", ["Breast Neoplasms", "C04.1", "D001943", "MESH:D001943"])
def test_declared_term_names_the_disease(value):
    dataset = build([("m1", "Mammary growth", value), ("m2", "breast cancer", None)])
    assert dataset.diseases == dataset.annotations.disease_terms == ("Breast Neoplasms",)
    assert dataset.disease_aliases == {"Breast Neoplasms": ["Mammary growth", "breast cancer"]}


def test_known_wrong_annotation_is_corrected():
    dataset = build([("m1", "Heart Failure", "Heart Diseases"), ("m1", "Other", "Heart Diseases")])
    assert dataset.diseases == ("Heart Diseases", "Heart Failure")


def test_grid_keeps_its_order_and_records_merged_entries():
    grid = (["miR-9", "miR-203", "miR-203a"], ["Leukemia", "HCC", "Hepatoma"])
    merged = build([("miR-203", "Hepatoma")], grid=grid)
    assert merged.mirnas == ("hsa-mir-9", "hsa-mir-203a") and merged.ordered
    assert merged.source_order["disease"] == ["Leukemia", "Hepatoma", "Hepatoma"]
    unmerged = build([("miR-203", "Hepatoma")], grid=grid, merge=False)
    assert (list(unmerged.mirnas), list(unmerged.diseases)) == grid
    assert unmerged.annotations.mirna_records[1].sequence == "ACGU"
    assert not build([("miR-203", "Hepatoma")], grid=(grid[0], None)).ordered


def test_exact_name_wins_and_an_ambiguous_name_is_unmatched():
    mirnas = ["hsa-mir-203", "hsa-mir-203a", "hsa-mir-7-1", "hsa-mir-7-2"]
    queries = ["miR-203a-3p", "miR-203", "miR-7", "miR-7-2"]
    assert identity.match_mirnas(queries, mirnas, CATALOG).tolist() == [1, 0, -1, 3]
    diseases = ["Leukemia", "Leukemia_", "Hepatoma", "HCC"]
    queries = ["Leukemia_", "leukaemia", "hcc", "Hepatocellular Carcinoma"]
    assert identity.match_diseases(queries, diseases, TREE).tolist() == [1, 0, 3, -1]


def test_empty_test_set_is_rejected():
    with pytest.raises(mdabench.MdabenchError, match=r"Nothing is left.*near 'Leukemia'"):
        build([("m1", "Leukemia")], [("m1", "Leukemai")])


def test_categorical_columns_declare_only_their_own_terms():
    table = pd.DataFrame({"mirna": "m1", "disease": ["a", "b"], "mesh": ["Leukemia", None]})
    dataset = mdabench.build_dataset("table", table.astype("category"), None, CATALOG, TREE)
    assert dataset.diseases == ("Leukemia", "b")
