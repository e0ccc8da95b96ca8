"""Name matching, duplicates and the audit."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mdabench
from mdabench import MdabenchError
from mdabench.data.names import fold_name, mirna_stem, standardize_mirna_name
from mdabench.reading import read_scores
from tests.reading.examples import DATA, LONG, MIRNAS, SCORES, format_rows

DUPLICATES = mdabench.TrainingData(MIRNAS, ("Bone Cancer", "Bone Cancer_"), np.zeros((5, 2), bool))


@pytest.mark.parametrize(
    ("spelling", "row"),
    [
        ("HSA-MIR-21", 0),
        ("hsa-miR-21-5p", 0),
        ("miR-21*", 0),
        ("MIR21", 0),
        ("microRNA-21", 0),
        ("hsa.let.7a.2", 1),
        ("hsa_miR_125b_1_3p", 2),
        ("hsa\u2011mir\u2011125b", 2),
        ("hsa-mir-1-2", 3),
        ("hsa-miR-999-3p", 4),
    ],
)
def test_mirna_spelling_variant_is_matched(read, spelling, row):
    values = read(f"{spelling}\tBone Cancer\t0.5\n", DUPLICATES).values
    assert np.argwhere(values == 0.5).tolist() == [[row, 0]]


@pytest.mark.parametrize("other", ["mmu-mir-21", "hsa-mir-125", "hsa-mir-21-92", "hsa-let-7"])
def test_different_mirna_is_unmatched(read, other):
    result = read(f"hsa-mir-1\tBone Cancer\t0.1\n{other}\tBone Cancer\t0.5\n", DUPLICATES)
    assert np.nansum(result.values) == 0.1
    assert f"1 unmatched miRNA name: '{other}'" in " ".join(result.audit)


def test_name_normalization_preserves_identity():
    assert fold_name("SJÖGREN\u2019S  syndrome") == fold_name("Sjogrens Syndrome")
    assert fold_name("HER2+ Cancer") != fold_name("HER2- Cancer")
    assert mirna_stem("hsa-mir-1302-11") == "hsa-mir-1302"
    assert standardize_mirna_name("ebv-miR-BART1-5p") == "ebv-mir-bart1-5p"
    assert not any(
        map(standardize_mirna_name, ["miRNA", "miRNA 1", "mirna_1", "miR-21 is up", "Linitis"])
    )


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name.replace(" ", "_")])
def test_duplicate_disease_columns_are_distinguished(read, spell):
    rows = [["hsa-mir-21", spell("Bone Cancer_"), 0.2], ["hsa-mir-21", spell("Bone Cancer"), 0.1]]
    assert read(format_rows(rows), DUPLICATES).values[0].tolist() == [0.1, 0.2]


def test_similar_name_is_suggested_and_matched_only_by_alias(read, save):
    table = LONG.replace({"disease": {"Asthma": "Asthma-1"}})
    result = read(table)
    assert np.isnan(result.values[:, 3]).all()
    assert "1 unmatched disease name: 'Asthma-1' (similar to 'Asthma')." in result.audit
    for aliases in ({"Asthma-1": "Asthma"}, save("from,to\nasthma-1,Asthma\n", "aliases.csv")):
        assert_allclose(read(table, aliases=aliases).values, SCORES)
    with pytest.raises(MdabenchError, match="line 2: 'a' is already an alias of 'b'"):
        read(table, aliases=save("a\tb\na\tc\n", "aliases.tsv"))


@pytest.mark.parametrize("order", [1, -1])
def test_duplicates_resolve_by_match_level_then_score(read, order):
    scores = {"hsa-mir-21": 0.1, "hsa-mir-21-3p": 0.9, "hsa-let-7a-1": 0.3, "hsa-let-7a-2": 0.4}
    text = format_rows([[name, "Asthma", score] for name, score in scores.items()][::order])
    result = read(text)
    assert result.values[:2, 3].tolist() == [0.1, 0.4]
    assert any(note.startswith("2 duplicates dropped") for note in result.audit)
    assert read(text, lower_is_better=True).values[:2, 3].tolist() == [-0.1, -0.3]


def test_audit_reports_missing_values_coverage_and_ties(read):
    scores = ["0.5", "0.5", "#DIV/0!", "0.7", "-Inf"]
    result = read(
        format_rows([[m, "Asthma", score] for m, score in zip(MIRNAS, scores, strict=True)])
    )

    assert np.isnan(result.values[2, 3])
    assert -np.inf < result.values[4, 3] < 0.5
    assert result.audit[2:] == [
        "The file leaves 1 score empty or missing.",
        "1 infinite score put just beyond the finite ones.",
        "Covers 3 of 16 candidate pairs (18.8%); the other 13 rank last.",
        "66.7% of its candidates are tied, among 2 distinct values.",
        "Holds 1 of 4 training pairs; none is ranked.",
    ]


def test_mirbase_is_loaded_only_for_unmatched_names(offline):
    table = LONG.replace("hsa-mir-12", "hsa-mir-999")

    assert_allclose(read_scores(LONG, DATA, plugins=offline).values, SCORES)
    with pytest.raises(mdabench.DataUnreachable, match="mirbase=false"):
        read_scores(table, DATA, plugins=offline)
    assert np.isnan(read_scores(table, DATA, plugins=offline, mirbase=False).values[4]).all()


def test_disease_alias_of_the_dataset_is_matched(read):
    data = replace(DATA, disease_aliases={"Asthma": ["Wheeze"]})
    result = read(LONG.replace("Asthma", "wheeze"), data)

    assert_allclose(result.values, SCORES)
    assert "Matched 1 disease name by a synonym: 'wheeze' is 'Asthma'." in result.audit


@pytest.mark.parametrize(
    ("encoding", "disease", "note"),
    [
        ("utf-8", "Sjögren Syndrome", "Decoded as UTF-8."),
        ("utf-16", "Sjögren Syndrome", "Decoded as UTF-16."),
        ("cp1252", "Sjögren Syndrome", "Decoded as Windows-1252, a guess; .*encoding=NAME"),
        ("gbk", "β-Thalassemia", "Decoded as GB2312, a guess; .*encoding=NAME"),
    ],
)
def test_audit_names_the_encoding(read, encoding, disease, note):
    data = mdabench.TrainingData(MIRNAS, (disease,), np.zeros((5, 1), bool))
    result = read(f"hsa-mir-21,{disease},0.5\n".encode(encoding), data)

    assert result.values[0, 0] == 0.5
    assert re.match(note, result.audit[0])


def test_control_characters_in_names_are_escaped(read):
    result = read(LONG.replace("Asthma", "\x1b[2JGout"))
    assert "\x1b" not in " ".join(result.audit)
