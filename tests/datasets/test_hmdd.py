import numpy as np
import pytest

import mdabench
from mdabench_datasets import sources
from mdabench_datasets.loaders import hmdd32 as hmdd32_loader
from mdabench_datasets.loaders.tables import read_hmdd32
from mdabench_datasets.references import load_mesh, load_mirbase

pytestmark = [pytest.mark.real_data, pytest.mark.slow]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("all", (8969, 1305, 184_155)),
        ("causal", (3044, 614, 178_230)),
        ("dbdemc", (10_628, 777, 20_071)),
        ("strict", (5459, 1042, 134_570)),
    ],
)
def test_hmdd2_label_sets(hmdd2, name, counts):
    labels = hmdd2.labels[name]
    assert (labels.positives.sum(), labels.dropped, labels.candidates.sum()) == counts


def test_hmdd2_evidence_gives_exactly_the_training_pairs(hmdd2):
    assert (hmdd2.shape, hmdd2.associations.sum()) == ((495, 383), 5430)
    marked = mdabench.mark_pairs(hmdd2.evidence, hmdd2.mirnas, hmdd2.diseases)
    assert np.array_equal(marked, hmdd2.associations)
    assert len(set(mdabench.twin_groups(hmdd2.diseases))) == 380


def test_hmdd2_leaderboard_matches_reference_values(hmdd2):
    table = mdabench.run(hmdd2, "mdhgi").board.set_index("predictor")
    columns = ["auprc", "auroc", "macro_auprc", "auprc_causal", "auprc_dbdemc"]
    expected = [[0.2032, 0.7655, 0.3199, 0.1130, 0.6832], [0.1708, 0.7077, 0.2127, 0.0836, 0.6539]]
    assert table.loc[["degree", "mdhgi"], columns].to_numpy() == pytest.approx(
        np.array(expected), abs=5e-4
    )
    mdhgi = table.loc["mdhgi"]
    assert mdhgi["auprc_trapezoid"] == pytest.approx(0.1707, abs=5e-4)
    precisions = mdhgi[[f"precision_at_{k}" for k in (100, 500, 1000, "5pct")]].tolist()
    assert precisions == pytest.approx([60 / 100, 255 / 500, 444 / 1000, 2152 / 9207], abs=5e-4)


def test_hmdd32(hmdd32):
    assert (hmdd32.shape, hmdd32.associations.sum()) == ((790, 657), 11_858)
    assert [labels.positives.sum() for labels in hmdd32.labels.values()] == [3563, 918]
    assert hmdd32.labels["all"].candidates.sum() == 507_172
    assert hmdd32.evidence["pmid"].max() <= 27_000_000
    assert mdabench.run(hmdd32, "degree").board["auprc"][0] == pytest.approx(0.1134, abs=5e-4)


def test_hmdd32_uses_all_pairs_for_prediction_unless_cutoff_is_given():
    whole = mdabench.load_dataset("hmdd32", for_prediction=True)
    assert (whole.shape, whole.associations.sum()) == ((1015, 826), 16_145)
    cut = mdabench.load_dataset("hmdd32[cutoff=24000000]", for_prediction=True)
    assert cut.evidence["pmid"].max() <= 24_000_000


def test_hmdd1():
    dataset = mdabench.load_dataset("hmdd1")
    assert (dataset.shape, dataset.associations.sum()) == ((271, 137), 1395)


def test_mesh_similarity_agrees_with_the_published_matrix(hmdd2):
    ours, _ = load_mesh().similarities(hmdd2.annotations.disease_terms)
    published = hmdd2.annotations.disease_similarities[0]
    both = (ours.mask * published.mask > 0) & ~np.eye(383, dtype=bool)
    assert np.corrcoef(ours.values[both], published.values[both])[0, 1] > 0.85


def test_mirbase():
    catalog = load_mirbase()
    first, second = catalog.records["hsa-mir-17"], catalog.records["hsa-mir-20a"]
    assert first.family == second.family is not None and first.cluster == second.cluster is not None
    assert catalog.records["hsa-mir-21"].mature_names == ("hsa-miR-21-5p", "hsa-miR-21-3p")
    assert catalog.renamed["hsa-mir-320"] == "hsa-mir-320a"


def test_published_misim_is_refused_where_it_covers_nothing(demo):
    with pytest.raises(mdabench.InputUnavailable, match="covers none"):
        mdabench.training_data(demo, "misim1")


def test_hmdd2_has_exactly_the_published_lncrna_links(hmdd2):
    data = mdabench.training_data(hmdd2)
    assert (data.mirna_lncrna.shape, data.lncrna_disease.shape) == ((495, 34), (34, 383))
    assert (data.mirna_lncrna.sum(), data.lncrna_disease.sum()) == (704, 182)
    assert data.mirna_lncrna[139, data.lncrnas.index("XIST")] == 1


def compute_degree_auprc(dataset, name="all"):
    labels, pairs = dataset.labels[name], dataset.associations
    scores = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)).astype(float)
    return mdabench.average_precision(
        labels.positives[labels.candidates], scores[labels.candidates]
    )


def test_hmdd32_cross_validates_on_all_pairs_unless_cutoff_is_given(hmdd32):
    assert hmdd32.for_cross_validation().associations.sum() == 16_145
    by_year = mdabench.load_dataset("hmdd32[cutoff=2015]")
    assert by_year.for_cross_validation() is by_year
    assert 2015.9 < by_year.release.year < 2016


def test_hmdd32_sentences_belong_to_their_records(hmdd32):
    rows = sources.read_worksheet("samples/hmdd32_export.xlsx")[1:]
    assert [int(row[3]) for row in rows] == read_hmdd32()["pmid"].tolist()
    published = {(int(row[3]), str(row[4])) for row in rows}
    assert set(hmdd32.evidence[["pmid", "description"]].itertuples(index=False)) <= published


def test_hmdd32_loads_without_its_sentences(monkeypatch):
    def fail():
        raise mdabench.DataUnreachable("No connection.")

    monkeypatch.setattr(hmdd32_loader, "_read_sentences", fail)
    dataset = mdabench.load_dataset("hmdd32")
    assert list(dataset.evidence) == ["mirna", "disease", "pmid", "causal", "category"]
    assert "no description" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("Vascular Disease [unspecific]", "Vascular Diseases"),
        ("Heart Diseases [unspecific]", "Heart Diseases"),
        ("Acute Myocardial Infarction", "Myocardial Infarction"),
    ],
)
def test_hmdd32_wrong_mesh_names_are_corrected(hmdd32, name, term):
    assert name in hmdd32.disease_aliases[term]
    assert set(load_mesh().corrections.values()) <= set(load_mesh().numbers)


def test_hmdd2_names_the_source_of_borrowed_labels(hmdd2):
    borrowed = hmdd2.labels["all"].borrowed
    assert borrowed["Aging"] == ["Colorectal Carcinoma"] and "Breast Neoplasms" not in borrowed
    assert not hmdd2.disease_aliases["Aging"]


def test_timely():
    dataset = mdabench.load_dataset("timely")
    labels = dataset.labels["all"]
    assert (dataset.shape, dataset.associations.sum()) == ((1685, 1240), 45_496)
    assert (labels.positives.sum(), labels.candidates.sum()) == (15_170, 2_043_904)
    assert set(dataset.evidence["year"]) == {2018, 2020}
    assert compute_degree_auprc(dataset) == pytest.approx(0.107, abs=5e-4)
    assert dataset.labels["published"].candidates.sum() == 25_111
    assert dataset.for_cross_validation().associations.sum() == 62_277


def test_timely_development_split_ends_in_2020():
    assert int(mdabench.load_dataset("timely[cutoff=2018]").labels_release.year) == 2020
    with pytest.raises(mdabench.MdabenchError, match="2018 or 2020"):
        mdabench.load_dataset("timely[cutoff=2019]")


def test_newest_evidence_distinguishes_screens():
    dataset = mdabench.load_dataset("hmdd32", for_prediction=True)
    newest = dataset.newest_evidence
    parkinson = newest[newest["disease"] == "Parkinson Disease"]
    assert parkinson["mirna"].nunique() > 1600
    assert 30 < parkinson["mirna"][~parkinson["screen"]].nunique() < 200
    assert newest["year"].max() == 2024 and dataset.evidence["pmid"].max() < 31_000_000
    assert mdabench.load_dataset("hmdd32[cutoff=2015]", for_prediction=True).newest_evidence is None


@pytest.mark.parametrize(
    ("name", "shape", "pair_count", "twin_count"),
    [("hmdd32-853", (853, 591), 12_446, 0), ("hmdd32-788", (788, 374), 8968, 1)],
)
def test_fixed_matrices_are_as_published(name, shape, pair_count, twin_count):
    dataset = mdabench.load_dataset(name)
    assert (dataset.shape, dataset.associations.sum(), dataset.labels) == (shape, pair_count, {})
    assert len(set(mdabench.twin_groups(dataset.diseases))) == shape[1] - twin_count


def test_mirbase_tells_renames_from_family_labels():
    catalog = load_mirbase()
    for former, current in [("203", "203a"), ("451", "451a"), ("124a", "124"), ("92", "92a")]:
        assert catalog.get_current_name(f"miR-{former}") == f"hsa-mir-{current}"
    for label in ["hsa-mir-29", "hsa-mir-30", "hsa-mir-34", "hsa-mir-181", "hsa-let-7"]:
        assert catalog.get_current_name(label) == label
        assert f"{label}a" in catalog.get_family_members(label)
    assert not catalog.get_family_members("hsa-mir-122")


@pytest.mark.parametrize(
    ("name", "seed"),
    [("mir-21", "AGCUUAU"), ("mir-124", "AAGGCAC"), ("mir-143", "GAGAUGA"), ("mir-1", "GGAAUGU")],
)
def test_sequence_is_the_guide_strand(name, seed):
    assert load_mirbase().records[f"hsa-{name}"].sequence[1:8] == seed


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("NSCLC", "Carcinoma, Non-Small-Cell Lung"),
        ("ALS", "Amyotrophic Lateral Sclerosis"),
        ("type 2 diabetes", "Diabetes Mellitus, Type 2"),
        ("gastric cancer (stomach cancer)", "Stomach Neoplasms"),
        ("Alzheimer's", "Alzheimer Disease"),
    ],
)
def test_mesh_resolves_common_names(name, term):
    assert load_mesh().find_term(name) == term


def test_published_misim_follows_renamed_mirnas(hmdd2, hmdd32):
    values = [
        mdabench.training_data(dataset, "misim1").mirna_similarity[
            dataset.mirnas.index(name), dataset.mirnas.index("hsa-mir-21")
        ]
        for dataset, name in [(hmdd2, "hsa-mir-203"), (hmdd32, "hsa-mir-203a")]
    ]
    assert values[0] == values[1] > 0


def test_hmdd32_equals_its_source_file_read_as_a_table(hmdd32):
    table = mdabench.load_dataset(f"{sources.fetch('hmdd32/evidence.csv')}[cutoff=27000000]")
    assert (table.mirnas, table.diseases) == (hmdd32.mirnas, hmdd32.diseases)
    assert np.array_equal(table.associations, hmdd32.associations)
    assert list(table.labels) == list(hmdd32.labels)
    for name, labels in hmdd32.labels.items():
        assert np.array_equal(table.labels[name].positives, labels.positives)
        assert np.array_equal(table.labels[name].candidates, labels.candidates)
    first, second = (
        mdabench.run(dataset, "icfmda", jobs=1).board[["predictor", "auprc", "auroc"]]
        for dataset in (table, hmdd32)
    )
    assert first.equals(second)
