"""Data directories in the layouts that papers' repositories use."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

import mdabench
from mdabench import MdabenchError
from mdabench.reading import scan_data_directory

RNG = np.random.default_rng(0)
MIRNAS = [f"hsa-mir-{number}" for number in RNG.permutation(np.arange(100, 112))]
DISEASES = ["Psoriasis", "Lymphoma, B-Cell", "Asthma", "Glioma", "Obesity", "Melanoma", "Gout"]
ADJACENCY = ((RNG.random((12, 7)) < 0.2) | (np.arange(12)[:, None] % 7 == range(7))).astype(int)
INDICES = np.argwhere(ADJACENCY)


def draw_similarity(size):
    values = RNG.random((size, size))
    return np.where(np.eye(size), 1, (values + values.T) / 2).round(4)


FUNCTIONAL, SEQUENCE, SEMANTIC, KERNEL = map(draw_similarity, (12, 12, 7, 7))
CORE = {"m_d.csv": ADJACENCY, "mirna_name.txt": MIRNAS, "disease_name.txt": DISEASES}


@pytest.fixture
def write_directory(tmp_path):
    def write_files(files):
        for name, content in files.items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            elif isinstance(content, list):
                path.write_text("\n".join(content))
            elif isinstance(content, dict):
                scipy.io.savemat(path, content)
            elif path.suffix == ".npy":
                np.save(path, content)
            elif path.suffix == ".xlsx":
                pd.DataFrame(content).to_excel(path, header=False, index=False)
            elif isinstance(content, pd.DataFrame):
                content.to_csv(path)
            else:
                np.savetxt(path, content, "%g", "," if path.suffix == ".csv" else "\t")
        return tmp_path / "data"

    return write_files


LAYOUTS = {
    "views by letter": CORE
    | {"m_m_f.csv": FUNCTIONAL, "m_m_s.csv": SEQUENCE, "d_d_s.csv": SEMANTIC, "d_d_g.csv": KERNEL},
    "uninformative names": {
        "a.txt": ADJACENCY.T,
        "b.txt": DISEASES,
        "c.txt": MIRNAS,
        "e.npy": FUNCTIONAL,
        "h.npy": SEMANTIC,
    },
    "numbered workbooks": {
        "knowndiseasemirnainteraction.txt": INDICES + 1,
        "miRNA number.xlsx": np.array(list(enumerate(MIRNAS, 1)), object),
        "disease number.xlsx": np.array(list(enumerate(DISEASES, 1)), object),
        "miRNA functional similarity matrix.txt": FUNCTIONAL,
        "disease semantic similarity matrix 1.txt": SEMANTIC,
    },
    "labeled matrices": {
        "adjacency.csv": pd.DataFrame(ADJACENCY.T, DISEASES, MIRNAS),
        "first.csv": pd.DataFrame(FUNCTIONAL, MIRNAS, MIRNAS).iloc[::-1, ::-1],
        "second.csv": pd.DataFrame(SEMANTIC, DISEASES, DISEASES).iloc[::-1, ::-1],
    },
    "named pairs": {
        "edges.csv": pd.DataFrame(
            {"source": np.take(MIRNAS, INDICES[:, 0]), "target": np.take(DISEASES, INDICES[:, 1])}
        ),
        "mirnas.txt": MIRNAS,
        "diseases.txt": DISEASES,
        "SM.txt": FUNCTIONAL,
        "SD.txt": SEMANTIC,
    },
    "one MATLAB file": {
        "HMDD.mat": {
            "interaction": ADJACENCY,
            "FS": FUNCTIONAL,
            "SS": SEMANTIC,
            "alpha": 0.5,
            "miRNA_name": np.array(MIRNAS, object),
            "disease_name": np.array(DISEASES, object),
        }
    },
    "graph nodes and edges": {
        "AllNode.txt": MIRNAS + DISEASES,
        "AllEdge.csv": INDICES + np.array([0, 12]),
        "M_FSM.txt": FUNCTIONAL,
        "M_GSM.txt": SEQUENCE,
        "D_SSM.txt": SEMANTIC,
        "D_GSM.txt": KERNEL,
    },
    "disease nodes first": {
        "nodes.txt": DISEASES + MIRNAS,
        "edges.txt": INDICES[:, ::-1] + np.array([1, 8]),
        "SM.txt": FUNCTIONAL,
        "family.txt": np.eye(12),
        "SD.txt": SEMANTIC,
    },
    "pairs of IDs": {
        "links.tsv": [f"MI{row:04}\tMESH:D{column:03}" for row, column in INDICES],
        "mirnas.tsv": [f"MI{n:04}\t{name}" for n, name in enumerate(MIRNAS)],
        "diseases.tsv": [f"MESH:D{n:03}\t{name}" for n, name in enumerate(DISEASES)],
        "SM.txt": FUNCTIONAL,
        "SD.txt": SEMANTIC,
    },
    "indices with further columns": {
        "links.csv": pd.DataFrame(INDICES + 1, columns=["miRNA", "disease"]).assign(source="HMDD"),
        "mirnas.txt": MIRNAS,
        "diseases.txt": DISEASES,
        "SM.txt": FUNCTIONAL,
        "SD.txt": SEMANTIC,
    },
    "a whole repository": {f"data/{name}": content for name, content in CORE.items()}
    | {
        "data/all_pairs.txt": INDICES,
        "data/folds/train_1.txt": INDICES[3:],
        "data/negative_samples.txt": np.argwhere(ADJACENCY == 0),
        "data/lncRNA_name.txt": [f"LINC{n}" for n in range(7)],
        "data/miRNA_lncRNA.csv": (RNG.random((12, 7)) < 0.3).astype(int),
        "data/miRNA_sim.csv": FUNCTIONAL,
        "data/miRNA_GIP.csv": SEQUENCE,
        "data/disease_sim.csv": SEMANTIC,
        "data/graph.pkl": pickle.dumps(1),
        "results/scores.csv": RNG.random((12, 7)),
        "out/run.json": ["{}"],
        "out/mirnas.csv": sorted(MIRNAS),
        "out/fold-1/associations.csv": ADJACENCY[::-1],
        "main.py": ["import torch"],
        "README.md": ["# Method"],
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_directory_layout_is_loaded(load, write_directory, layout):
    dataset = load(write_directory(LAYOUTS[layout]))

    assert (list(dataset.mirnas), list(dataset.diseases)) == (MIRNAS, DISEASES)
    assert_array_equal(dataset.associations, ADJACENCY)
    assert_allclose(dataset.mirna_similarity.values, FUNCTIONAL)
    assert_allclose(dataset.annotations.disease_similarities[0].values, SEMANTIC)
    assert (dataset.mirna_similarity.trained_on, bool(dataset.mirna_similarity.source)) == (
        None,
        True,
    )


def test_zip_archive_is_loaded_as_a_directory(load, write_directory, tmp_path):
    directory = write_directory(LAYOUTS["a whole repository"])
    shutil.make_archive(tmp_path / "repository", "zip", directory)
    assert_array_equal(load(tmp_path / "repository.zip").associations, ADJACENCY)


def test_notes_state_each_role_and_other_matrices_become_features(load, write_directory):
    embedding = RNG.random((7, 3)).round(3)
    files = LAYOUTS["views by letter"] | {"embedding.npy": embedding, "loss.csv": np.ones((9, 9))}
    dataset = load(write_directory(files), trained_on="none")
    notes = " ".join(dataset.notes)

    for phrase in ("associations from m_d.csv", "miRNA names from mirna_name.txt", "1 file: loss"):
        assert phrase in notes
    assert {name: f.side for name, f in dataset.features.items()} == {
        "d_d_g": "disease",
        "embedding": "disease",
        "m_m_s": "mirna",
    }
    assert_allclose(dataset.features["m_m_s"].values, SEQUENCE)
    assert_allclose(dataset.features["embedding"].values, embedding)
    assert dataset.features["embedding"].trained_on == dataset.mirna_similarity.trained_on == "none"


def test_mask_file_marks_unknown_similarities(load, write_directory):
    mask = np.ones((7, 7))
    mask[0, 1:] = mask[1:, 0] = 0
    files = {"semantic1.txt": SEMANTIC, "semantic2.txt": KERNEL, "semantic_weight.txt": mask}
    first, second = load(write_directory(CORE | files)).annotations.disease_similarities

    assert_array_equal(first.mask, mask)
    assert_allclose(second.values, KERNEL * mask)


def test_default_similarity_is_not_guessed_among_views(load, write_directory):
    directory = write_directory(CORE | {"view_a.txt": FUNCTIONAL, "view_b.txt": SEQUENCE})
    dataset = load(directory)

    assert (dataset.mirna_similarity, set(dataset.features)) == (
        "misim-train",
        {"view_a", "view_b"},
    )
    assert "set mirna_similarity=FILE" in " ".join(dataset.notes)
    dataset = load(directory, mirna_similarity="view_b.txt")
    assert_allclose(dataset.mirna_similarity.values, SEQUENCE)
    assert set(dataset.features) == {"view_a"}


@pytest.mark.parametrize(
    "files",
    [
        {"A.csv": ADJACENCY.T, "mirna_sim.csv": FUNCTIONAL, "dis_sim.csv": SEMANTIC},
        {"disease_miRNA.csv": ADJACENCY.T},
        {"pairs.txt": INDICES[:, ::-1] + 1, "SM.txt": FUNCTIONAL, "SD.txt": SEMANTIC},
    ],
)
def test_file_names_orient_a_directory_without_name_lists(load, write_directory, files):
    assert_array_equal(load(write_directory(files)).associations, ADJACENCY)


@pytest.mark.parametrize(
    ("files", "message", "option"),
    [
        ({"A.csv": ADJACENCY}, "rows=mirnas", {"rows": "mirnas"}),
        (CORE | {"m_d_v2.csv": ADJACENCY[::-1]}, "m_d_v2.csv", {"associations": "m_d.csv"}),
        (CORE | {"sorted.txt": sorted(MIRNAS)}, "sorted.txt", {"mirna_names": "mirna_name.txt"}),
    ],
)
def test_ambiguous_directory_requires_an_option(load, write_directory, files, message, option):
    directory = write_directory(files)
    with pytest.raises(MdabenchError, match=message):
        load(directory)
    assert_array_equal(load(directory, **option).associations, ADJACENCY)


def test_much_longer_name_list_is_not_applied_to_numbered_pairs(load, write_directory):
    mirnas = [f"hsa-mir-{number}" for number in range(1, 40)]
    dataset = load(write_directory({"m_d.txt": INDICES, "mirnas.txt": mirnas}))

    assert set(dataset.mirnas).isdisjoint(mirnas)
    assert "Not used, 1 file: mirnas.txt (a list of other names)." in dataset.notes


def test_directory_without_associations_is_rejected(load, write_directory):
    with pytest.raises(MdabenchError, match=r"no association data.*pickled"):
        load(write_directory({"sim.csv": SEMANTIC, "graph.pkl": pickle.dumps(1)}))


def test_unlabeled_files_follow_the_grid_before_merging(load, read, write_directory, save):
    mirnas, diseases = [f"{MIRNAS[1]}-2", *MIRNAS[1:]], [*DISEASES[:6], "Glioma"]
    files = {"mirna_name.txt": mirnas, "disease_name.txt": diseases, "semantic.csv": SEMANTIC}
    directory = write_directory(CORE | files)
    merged, unmerged = load(directory), load(directory, merge=False)
    scores = RNG.random((12, 7)).round(3)
    text = pd.DataFrame(scores).to_csv(header=False, index=False)

    assert merged.shape == (11, 6)
    assert "Merged 1 repeated disease name, uniting the pairs: 'Glioma'" in " ".join(merged.notes)
    assert_allclose(merged.annotations.disease_similarities[0].values, SEMANTIC[:6, :6])
    assert_allclose(read(text, mdabench.training_data(merged)).values[1:, :3], scores[2:, :3])
    assert (list(unmerged.mirnas), unmerged.diseases[-1]) == (mirnas, "Glioma_")
    assert_array_equal(unmerged.associations, ADJACENCY)
    assert_allclose(unmerged.annotations.disease_similarities[0].values, SEMANTIC)
    assert_allclose(read(text, mdabench.training_data(unmerged)).values, scores)


def test_scan_aligns_each_matrix_with_the_associations(write_directory):
    files = LAYOUTS["labeled matrices"] | {"graph.pkl": pickle.dumps(1)}
    directory = scan_data_directory(write_directory(files), {})
    records = {file.path: file for file in directory.files}

    assert (list(directory.mirnas), list(directory.diseases)) == (MIRNAS, DISEASES)
    assert_array_equal(directory.associations, ADJACENCY)
    assert {path: (file.role, file.side) for path, file in records.items()} == {
        "adjacency.csv": ("associations", None),
        "first.csv": ("similarity", "mirna"),
        "second.csv": ("similarity", "disease"),
        "graph.pkl": ("other", None),
    }
    assert_allclose(records["first.csv"].values, FUNCTIONAL)
    assert "pickled" in records["graph.pkl"].detail


@pytest.mark.slow
@pytest.mark.real_data
def test_hmdd2_directory_equals_the_dataset(hmdd2, beside_data):
    dataset = mdabench.load_dataset(beside_data("data/hmdd2"), merge=False)

    assert_array_equal(dataset.associations, hmdd2.associations)
    models = [dataset.mirna_similarity, *dataset.annotations.disease_similarities]
    expected = [mdabench.training_data(hmdd2, "misim1").mirna_similarity]
    expected += [model.values for model in hmdd2.annotations.disease_similarities]
    for model, values in zip(models, expected, strict=True):
        assert_allclose(model.values, values)


@pytest.mark.slow
@pytest.mark.real_data
def test_hmdd32_table_equals_the_dataset(hmdd32, beside_data):
    dataset = mdabench.load_dataset(beside_data("data/hmdd32/evidence.csv"), cutoff=27_000_000)

    assert (dataset.mirnas, dataset.diseases) == (hmdd32.mirnas, hmdd32.diseases)
    assert_array_equal(dataset.associations, hmdd32.associations)
    assert list(dataset.labels) == list(hmdd32.labels)
    for name, labels in dataset.labels.items():
        assert_array_equal(labels.positives, hmdd32.labels[name].positives)
        assert_array_equal(labels.candidates, hmdd32.labels[name].candidates)
    data, expected = map(mdabench.training_data, (dataset, hmdd32))
    assert_array_equal(data.disease_similarity, expected.disease_similarity)
    assert data.sequences == expected.sequences
    columns = list(data.evidence)  # The built-in dataset adds sentences from another file.
    pd.testing.assert_frame_equal(data.evidence, expected.evidence[columns], check_dtype=False)
