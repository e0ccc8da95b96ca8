import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdabench
from tests.prediction.small_world import CATALOG, TREE, Stored, World

pytestmark = pytest.mark.slow

NSCLC = "Carcinoma, Non-Small-Cell Lung"
REPORTS = pd.DataFrame(
    [
        ("hsa-mir-21", "Lung Neoplasms", 20_000_001),
        ("hsa-mir-21", "Lung Neoplasms", 20_000_002),
        ("hsa-mir-21", "Lung Neoplasms", 20_000_003),
        ("hsa-mir-29a", NSCLC, 20_000_004),
        ("hsa-mir-1", "Early Lung Adenocarcinoma", 20_000_005),
        ("hsa-mir-2", "Carcinoma, Lung", 20_000_006),
        ("hsa-mir-3", "Neoplasms", 20_000_007),
        ("hsa-mir-4", "Non-Lung Cancer <b>", 20_000_008),
        ("hsa-mir-5", "Asthma", 20_000_009),
        ("hsa-mir-29", "Asthma", 20_000_010),
    ],
    columns=["mirna", "disease", "pmid"],
)
DATASET = mdabench.dataset_from_evidence("lung", REPORTS, None, CATALOG, TREE)
NEW_MIRNAS = {"hsa-mir-3", "hsa-mir-4", "hsa-mir-5"}


def predict(dataset=DATASET, **options):
    return mdabench.predict(dataset, Stored(), plugins=[World], **options)


def add_newest_evidence(mirnas, disease="Lung Neoplasms", screen=False):
    records = {"mirna": mirnas, "disease": disease, "source": "Newer", "year": 2024}
    table = pd.DataFrame(records).assign(pmid=pd.NA, screen=screen).astype({"pmid": "Int64"})
    return replace(DATASET, newest_evidence=table)


def test_default_list_excludes_subtypes_synonyms_and_family_labels():
    prediction = predict(disease="lung cancer")
    assert set(prediction.table["mirna"]) == NEW_MIRNAS
    assert list(prediction.table["rank"]) == [1, 2, 3]
    assert prediction.notes[0] == "'lung cancer' is read as Lung Neoplasms."
    assert "3 known in a subtype or a synonym, 1 with a family label" in prediction.notes[1]


def test_parent_disease_does_not_imply_its_subtype():
    assert "hsa-mir-21" in set(predict(disease="NSCLC").table["mirna"])


def test_mirna_and_all_pairs_lists_exclude_implied_pairs():
    implied = {"Lung Neoplasms", "Neoplasms", "Carcinoma, Lung", NSCLC}
    assert set(predict(mirna="miR-29a").table["disease"]) == set(DATASET.diseases) - implied
    table = predict().table
    assert set(table["mirna"][table["disease"] == "Lung Neoplasms"]) == NEW_MIRNAS


def test_include_implied_lists_every_pair_outside_training():
    table = predict(disease="Lung Neoplasms", include_implied=True).table.set_index("mirna")
    assert set(table.index) == set(DATASET.mirnas) - {"hsa-mir-21"}
    assert set(table.index[table["status"] == "implied"]) == {
        "hsa-mir-29a",
        "hsa-mir-1",
        "hsa-mir-2",
    }


def test_each_named_mirna_gets_a_status():
    names = pd.Series(["miR-21-5p", "mir-29a", None, "miR-4", "miR-29", "actin", "miR-4"])
    table = predict(disease="lung cancer", mirna=names, top=1).table.set_index("input")
    assert table["status"].to_dict() == {
        "miR-4": "candidate",
        "mir-29a": "implied",
        "miR-21-5p": "known",
        "miR-29": "unmatched",
        "actin": "unmatched",
    }
    ranks = predict(disease="lung cancer").table.set_index("mirna")["rank"]
    assert table["rank"].dropna().to_dict() == {"miR-4": ranks["hsa-mir-4"]}
    assert table.loc["miR-21-5p", "basis"].endswith("(PMID 20000003, 20000002, 20000001)")
    assert table.loc["mir-29a", "basis"] == f"{NSCLC} (PMID 20000004)"
    assert "'hsa-mir-29a' or 'hsa-mir-29b'" in table.loc["miR-29", "basis"]


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json", "html"])
def test_list_of_only_unmatched_names_renders(format):
    assert "unmatched" in predict(disease="Asthma", mirna="actin").render(format)


def test_several_mirnas_each_get_their_own_ranks():
    table = predict(mirna=["miR-5", "actin", "miR-21", "hsa-miR-21-3p"], top=2).table
    assert list(table["mirna"]) == ["hsa-mir-5"] * 2 + ["hsa-mir-21"] * 2 + [""]
    assert list(table["rank"].fillna(0)) == [1, 2, 1, 2, 0]
    assert table.iloc[-1][["input", "status"]].tolist() == ["actin", "unmatched"]


def test_newest_evidence_makes_pairs_known_even_off_the_grid():
    dataset = add_newest_evidence(["hsa-mir-3", "hsa-mir-900"])
    prediction = predict(dataset, disease="Lung Neoplasms")
    assert set(prediction.table["mirna"]) == NEW_MIRNAS - {"hsa-mir-3"}
    assert "1 known in newer data" in prediction.notes[0]
    table = predict(dataset, disease="Lung Neoplasms", mirna=["miR-3", "miR-900"]).table
    assert table[["status", "basis"]].to_numpy().tolist() == [["known", "Newer by 2024"]] * 2
    subtype = add_newest_evidence(["hsa-mir-4"], "Bronchitis")
    assert predict(subtype, disease="Lung Diseases", mirna="miR-4").table["status"][0] == "implied"


@pytest.mark.parametrize(("count", "expected"), [(1, "known"), (5, "candidate")])
def test_screen_is_marked_and_one_of_most_mirnas_excludes_nothing(count, expected):
    mirnas = [f"hsa-mir-{number}" for number in range(5, 5 - count, -1)]
    dataset = add_newest_evidence(mirnas, screen=True)
    record = predict(dataset, disease="Lung Neoplasms", mirna="miR-5").table.iloc[0]
    assert (record["status"], record["basis"]) == (expected, "Newer by 2024, probably a screen")


@pytest.mark.parametrize(("include_implied", "expected"), [(False, 0), (True, 1)])
def test_backtest_scores_the_kind_of_list_that_is_shown(include_implied, expected):
    later = pd.DataFrame({"mirna": ["hsa-mir-29a"], "disease": ["Lung Neoplasms"]})
    dataset = mdabench.dataset_from_evidence("lung", REPORTS, later, CATALOG, TREE)
    scores = Stored(dataset.labels["all"].positives.astype(float))
    options = {"disease": "Lung Neoplasms", "top": 1, "include_implied": include_implied}
    prediction = mdabench.predict(dataset, scores, plugins=[World], **options)
    assert prediction.backtest["stored"][0] == expected


def test_case_study_keeps_implied_pairs():
    dataset = replace(DATASET, confirmations={"all": np.ones(DATASET.shape, dtype=bool)})
    study = mdabench.case_study(dataset, "lung cancer", Stored(), plugins=[World])
    assert len(study.lists["stored"]) == len(DATASET.mirnas) - 1


def test_html_links_each_pmid_and_escapes_names():
    page = predict(disease="Lung Neoplasms", mirna=["miR-21", "<script>x</script>"]).render("html")
    links = re.findall(r'<a href="https://pubmed.ncbi.nlm.nih.gov/(\d+)/">\1</a>', page)
    assert links == ["20000003", "20000002", "20000001"]
    assert "<script>" not in page
    assert "<b>" not in predict(disease="Non-Lung Cancer <b>").render("html")
    assert "href" not in predict(replace(DATASET, simulated=True)).render("html")


def test_cli_combines_repeated_mirnas_with_a_spreadsheet_column(cli, tmp_path):
    path = tmp_path / "hits.csv"
    path.write_text("miRNA,log2FC\r\nsim-mir-0003,1.5\r\nsim-mir-0004,-2.0\r\n", "utf-8-sig")
    result = cli(
        *("predict", "demo[mirnas=20,diseases=15]", "-p", "degree", "--format", "csv"),
        *("--disease", "Simulated Disease 0003", "--mirna-list", str(path)),
        *("--mirna", "sim-mir-0001", "--mirna", "sim-mir-0002"),
    )
    table = pd.read_csv(io.StringIO(result.stdout))
    assert sorted(table["mirna"]) == [f"sim-mir-000{number}" for number in range(1, 5)]


def test_no_chance_is_stated_where_newer_data_settles_the_held_out_labels():
    dataset = mdabench.load_dataset("demo[mirnas=250,diseases=200]")
    degrees = Stored(np.outer(*(dataset.associations.sum(axis) + 0.5 for axis in (1, 0))))
    newest = dataset.evidence.assign(source="Newer", year=2024, screen=False)
    for evidence, expected in ((None, True), (newest, False)):
        prediction = mdabench.predict(replace(dataset, newest_evidence=evidence), degrees, top=5)
        assert prediction.table["chance"].notna().any() == expected
