import hashlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mdabench
from mdabench import MdabenchError
from mdabench.reading import read_mirna_similarity
from tests.reading.examples import DISEASES, EVIDENCE, MIRNAS, PAIRS, format_rows, list_pairs

NEW = ("hsa-mir-1", "Lymphoma, B-Cell")
ADJACENCY = pd.DataFrame(
    [[int((m, d) in PAIRS) for d in DISEASES] for m in MIRNAS], MIRNAS, DISEASES
)
SIMILARITY = pd.DataFrame(
    1 / (1 + abs(np.subtract.outer([0, 1, 3, 7, 15], [0, 1, 3, 7, 15]))), MIRNAS, MIRNAS
)


def list_positives(dataset, labels="all"):
    return list_pairs(dataset, dataset.labels[labels].positives)


def test_dataset_without_test_pairs_has_no_labels(load, tmp_path):
    dataset = load(EVIDENCE.to_csv())

    assert (dataset.name, list_pairs(dataset), dataset.labels) == ("pairs.txt", PAIRS, {})
    checksum = hashlib.sha256((tmp_path / "pairs.txt").read_bytes()).hexdigest()
    assert list(dataset.checksums.values()) == [checksum]
    assert dataset.annotations.mirna_records[dataset.mirnas.index("hsa-mir-21")].sequence == "UAGC"
    assert sum(map(bool, dataset.annotations.disease_terms)) == 3


def test_spelling_variant_of_training_pair_is_not_positive(load):
    test = [
        ["hsa-miR-21-5p", "LYMPHOMA B CELL"],
        ["let-7a-2", "Sjogrens syndrome"],
        ["hsa-mir-999", "Lymphoma, B-Cell"],
        ["hsa-mir-1-1", "lymphoma, b-cell"],
        ["hsa-mir-1-2", "Lymphoma, B-Cell"],
        ["hsa-mir-77", "Asthma"],
        ["hsa-mir-1", "Gout"],
    ]
    dataset = load(EVIDENCE, format_rows(test))

    assert list_positives(dataset) == {NEW}
    assert "Of 6 test pairs, 1 are kept; 3 are training pairs, and 2 name" in " ".join(
        dataset.notes
    )


def test_spelling_variants_are_merged(load):
    rows = [["hsa-miR-21-5p", "asthma"], ["MIR21", "Asthma"], ["hsa-mir-999", "Asthma"]]
    dataset = load(format_rows(rows))
    assert (dataset.mirnas, dataset.diseases) == (("hsa-mir-12", "hsa-mir-21"), ("Asthma",))


def test_empty_test_set_is_rejected(load):
    with pytest.raises(MdabenchError, match=r"Nothing is left to test on.* 6 are training pairs"):
        load(EVIDENCE, EVIDENCE)


def test_duplicate_disease_columns_share_training_pairs(registry):
    associations = np.array([[1, 0], [0, 0]], bool)
    dataset = mdabench.Dataset("twins", MIRNAS[:2], ("Gout", "Gout_"), associations)
    test = pd.DataFrame({"mirna": MIRNAS[:2], "disease": "Gout_"})
    assert list_positives(mdabench.load_dataset(dataset, test, plugins=registry)) == {
        (MIRNAS[1], "Gout_")
    }


def test_hmdd4_export_is_loaded(load):
    text = (
        "code\tPMID\tmiRNA\tdisease\tdescription\r\n"
        'genetics_GWAS\t20000001\thsa-mir-21\tAsthma\t"Alarmins, such as miR-21; rise\r\n'
        "other\t20000002\thsa-mir-1\tGout\tIt binds the 3' end\r\n"
        'other\t30000003\thsa-mir-21\tGout\tA so-called "sponge"\r\n'
    )
    dataset = load(text.encode("utf-8-sig"), cutoff=25_000_000)

    assert list_positives(dataset) == {("hsa-mir-21", "Gout")}
    assert list(dataset.evidence["category"]) == ["genetics_GWAS", "other"]
    assert dataset.name == "pairs.txt[cutoff=25000000]"


def test_mir2disease_export_is_loaded(load):
    text = (
        "hsa-let-7f-2\tkidney cancer\tup-regulated\tmicroarray\t2007\tA made-up title about\n"
        "the cancer.\n"
        "hsa-miR-21\tlung cancer\tdown-regulated\tNorthern blot, qRT-PCR etc\t2008\tA title.\n"
        "hsa-miR-21\tkidney cancer\tup-regulated\tmicroarray\t2009\tOne more title.\n"
    )
    dataset = load(text, cutoff=2008)

    assert list_positives(dataset) == {("hsa-mir-21", "kidney cancer")}
    assert "Skipped 1 line without a miRNA and a disease: 2." in " ".join(dataset.notes)


def test_diseases_with_same_mesh_term_are_merged(load):
    text = (
        "mirna,disease,mesh_name,causality,year\n"
        "hsa-mir-21,Wheeze,Asthma,yes,2010\nhsa-mir-1,Sicca,C1.2,no,2010\n"
        "hsa-mir-12,Sicca,,no,2010\nhsa-mir-21,Bronchial Asthma,Asthma,yes,2015\n"
        "hsa-mir-1,Bronchial Asthma,Asthma,yes,2015\nhsa-mir-21,sicca,,no,2016\n"
    )
    dataset = load(text, cutoff=2012)

    assert dataset.annotations.disease_terms == ("Asthma", "Sjogren's Syndrome")
    assert list_positives(dataset) == {
        ("hsa-mir-1", "Asthma"),
        ("hsa-mir-21", "Sjogren's Syndrome"),
    }
    assert list_positives(dataset, "causal") == {("hsa-mir-1", "Asthma")}
    assert list_positives(load(text, cutoff=2012, until=2015)) == {("hsa-mir-1", "Asthma")}


def test_unreachable_reference_data_is_an_error_that_names_the_option(load, offline):
    with pytest.raises(mdabench.DataUnreachable, match="disease_similarity=none"):
        load(EVIDENCE, plugins=offline)
    with pytest.raises(mdabench.DataUnreachable, match="mirbase=false"):
        load(EVIDENCE, plugins=offline, disease_similarity="none")
    table = EVIDENCE.assign(mesh="Asthma")
    with pytest.raises(mdabench.DataUnreachable, match="mesh_column=none"):
        load(table, plugins=offline)
    options = {"mesh_column": "none", "disease_similarity": "none", "mirbase": False}
    assert list_pairs(load(table, plugins=offline, **options)) == PAIRS


def test_unneeded_reference_data_is_not_fetched(load, offline):
    dataset = load(
        "mirna,disease\nmirna_1,a\nmirna_2,b\n", plugins=offline, disease_similarity="none"
    )
    assert (dataset.mirnas, list(dataset.notes)) == (("mirna_1", "mirna_2"), [])


def test_rows_labeled_zero_are_skipped(load):
    table = (
        ADJACENCY.rename_axis(index="mirna", columns="disease").stack().reset_index(name="label")
    )
    assert list_pairs(load(table)) == PAIRS
    format_headerless = table.to_csv(index=False, header=False)
    with pytest.raises(MdabenchError, match=r"line 2: .*label_column=3"):
        load(format_headerless)
    assert list_pairs(load(format_headerless, label_column=3)) == PAIRS


def test_unrelated_columns_are_ignored(load):
    table = EVIDENCE.assign(date="3/4/19", association="up", score=0.5, remark="miR-21 is up")
    dataset = load(table)
    assert list_pairs(dataset) == PAIRS
    assert "column 6 ('score') is ignored" in " ".join(dataset.notes)


def test_pmids_are_parsed_from_text(load):
    text = "mirna;disease;PubMed ID\nmiR-1;a;PMID 21000000, 20000000\nmiR-2;b;2.2e7\nmiR-3;b;\n"
    assert load(text).evidence["pmid"].tolist() == [20_000_000, 22_000_000, pd.NA]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("mirna,disease,pmid\nmiR-1,a,soon\n", {}, "line 2: 'soon' in column 3 is not a PMID"),
        ("mirna,disease,causal\nmiR-1,a,maybe\n", {}, "line 2: 'maybe'"),
        (
            "mirna,disease\nmiR-1,Gout\nmiR-2,Lymphoma, B-Cell\n",
            {},
            "line 3: 'B-Cell' follows",
        ),
        ("miR-1,up,a\nmiR-2,down,b\n", {}, "disease_column"),
        ("miR-1\nmiR-2\n", {}, "no column holds diseases"),
        (EVIDENCE.drop(columns="disease"), {}, "holds 0 and 1"),
        ("a,b\nc,d\n", {}, "no column holds miRNA names"),
        (EVIDENCE.assign(mesh="D001249"), {}, "'D001249'.*mesh_column=none"),
        (EVIDENCE.drop(columns="PMID"), {"cutoff": 2015}, "no such column"),
        (EVIDENCE, {"until": 2015}, "requires a cutoff"),
        (EVIDENCE, {"cutoff": 22_000_000, "test": EVIDENCE}, "not both"),
        (EVIDENCE, {"release": "soon"}, "Unknown release"),
        (EVIDENCE, {"mirna_similarity": SIMILARITY.to_numpy()}, "gives them no order"),
        (ADJACENCY / 2, {}, "holds 0 and 1, not 0.5"),
        (ADJACENCY.to_numpy(), {}, "rows=mirnas"),
    ],
)
def test_invalid_association_table_is_rejected(load, source, options, message):
    with pytest.raises(MdabenchError, match=message):
        load(source, **options)


def test_cutoff_overrides_declared_release(load):
    assert load(EVIDENCE, release="hmdd4").release.name == "HMDD v4.0"
    assert (
        load(
            EVIDENCE.assign(miRNA=[*MIRNAS[:2]] * 3), release="hmdd4", cutoff=24_000_000
        ).release.year
        < 2015
    )


@pytest.mark.parametrize(
    "source",
    [
        ADJACENCY,
        ADJACENCY.T.to_csv(),
        ADJACENCY.astype(bool).to_csv(sep=";"),
        ADJACENCY.replace(0, "").to_csv(),
    ],
)
def test_matrix_order_is_preserved(load, source):
    dataset = load(source)
    assert (dataset.mirnas, dataset.diseases, list_pairs(dataset)) == (MIRNAS, DISEASES, PAIRS)


def test_numbered_pairs_keep_the_order_of_their_lists(load):
    text, columns = (
        format_rows((np.argwhere(ADJACENCY) + 1).tolist()),
        {"mirna_column": 1, "disease_column": 2},
    )
    dataset = load(text, mirna_names=MIRNAS, disease_names=DISEASES, **columns)
    assert (dataset.mirnas, dataset.diseases, list_pairs(dataset)) == (MIRNAS, DISEASES, PAIRS)
    assert load("10,1\n2,1\n1,2\n", **columns).mirnas == ("1", "2", "10")


def test_arrays_are_loaded(load):
    training, test = ADJACENCY.to_numpy().copy(), np.zeros((5, 4))
    training[4], test[4, 0] = 0, 1
    dataset = load(training, test, rows="mirnas", mirna_similarity=SIMILARITY.to_numpy())

    assert (dataset.associations == training).all()
    assert (dataset.labels["all"].positives == test).all()
    assert_allclose(dataset.mirna_similarity.values, SIMILARITY)
    named = load(training.T, mirna_names=MIRNAS, disease_names=DISEASES)
    assert (named.mirnas, named.diseases) == (MIRNAS, DISEASES)


def test_own_similarities_are_aligned_by_name(load, save):
    diseases = pd.DataFrame([[1, 0.25], [0.25, 1]], *[["asthma", "LYMPHOMA, B-CELL"]] * 2)
    dataset = load(
        EVIDENCE,
        mirna_similarity=save(SIMILARITY.iloc[:, ::-1].to_csv(sep=";", decimal=","), "m.csv"),
        disease_similarity=diseases,
        disease_similarity_trained_on=2019,
    )
    order = list(dataset.mirnas)
    assert_allclose(dataset.mirna_similarity.values, SIMILARITY.loc[order, order])
    (similarity,) = dataset.annotations.disease_similarities
    assert (
        similarity.values[0, 2],
        similarity.mask[0, 2],
        similarity.mask[0, 1],
        similarity.trained_on,
    ) == (
        0.25,
        1,
        0,
        "2019",
    )


@pytest.mark.parametrize(
    "text",
    [
        SIMILARITY.to_csv(header=False, index=False),
        SIMILARITY.iloc[::-1, ::-1].to_csv(index=False),
        SIMILARITY.iloc[::-1, ::-1].to_csv(header=False),
        SIMILARITY.where(np.tri(5, dtype=bool)).to_csv(),
    ],
)
def test_similarity_layout_is_read(load, save, registry, text):
    result = read_mirna_similarity(save(text), load(ADJACENCY), {"trained_on": "hmdd2"}, registry)
    assert_allclose(result.values, SIMILARITY)
    assert result.trained_on == "hmdd2"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SIMILARITY.iloc[1:], "must be square"),
        (1 / SIMILARITY - 1, "distances"),
        (np.eye(3), "3 rows, but the dataset has 5"),
        (pd.DataFrame(np.eye(4), DISEASES, DISEASES), "only 0 of its miRNAs match"),
    ],
)
def test_invalid_similarity_is_rejected(load, registry, source, message):
    with pytest.raises(MdabenchError, match=message):
        read_mirna_similarity(source, load(ADJACENCY), {}, registry)


@pytest.mark.parametrize("names", [["MIR901HG", "LIN99"], ["kshv-miR-K12-1", "kshv-miR-K12-2"]])
def test_other_rna_names_are_neither_merged_nor_renamed(load, names):
    dataset = load(format_rows([["rna", "disease"], *([n, "Gout"] for n in names)]), mirna_column=1)
    assert set(dataset.mirnas) == set(names)


def test_leading_zeros_of_identifiers_are_kept(load):
    dataset = load("mirna,disease\nmiR-1,0000901\nmiR-1,901\nmiR-2,0000902\n")
    assert set(dataset.diseases) == {"0000901", "901", "0000902"}
    dataset = load("007,01\n7,02\n007,1\n", mirna_column=1, disease_column=2)
    assert list_pairs(dataset) == {("007", "01"), ("7", "02"), ("007", "1")}


def test_skipped_missing_markers_are_quoted_and_words_are_names(load):
    dataset = load(EVIDENCE.iloc[:, :2].to_csv(index=False) + "bantam,Asthma\nhsa-mir-1,None\n")
    assert list_pairs(dataset) == PAIRS | {("bantam", "Asthma")}
    assert "Read as missing: 'None'." in " ".join(dataset.notes)


@pytest.mark.parametrize("header", ["mirna,disease,organism\n", ""])
def test_other_species_are_skipped_and_counted(load, header):
    dataset = load(f"{header}miR-1,Glioma,Homo sapiens\nmiR-2,Glioma,human\nmiR-1,Melanoma,Mouse\n")
    assert list_pairs(dataset) == {("hsa-mir-1", "Glioma"), ("hsa-mir-2", "Glioma")}
    assert "Skipped 1 row of other species than human: 'Mouse' (1)." in " ".join(dataset.notes)


def test_table_without_human_rows_keeps_its_species(load):
    text = "mirna,disease,species\nmiR-1,Gout,Mus musculus\nmiR-1,Gout,{}\n"
    assert load(text.format("rat")).mirnas == ("mmu-mir-1", "rno-mir-1")
    with pytest.raises(MdabenchError, match=r"line 3: .*'Sus scrofa'.*species_column=none"):
        load(text.format("Sus scrofa"))


def test_signed_matrix_requires_association_values(load):
    signed = ADJACENCY * [1, 1, 1, -1]
    with pytest.raises(MdabenchError, match=r"not -1.*association_values=nonzero"):
        load(signed)
    assert list_pairs(load(signed, association_values="nonzero")) == PAIRS
    positive_pairs = {pair for pair in PAIRS if pair[1] != DISEASES[3]}
    assert list_pairs(load(signed, association_values="positive")) == positive_pairs
