"""Formats and layouts of score files."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import mdabench
from mdabench import MdabenchError
from tests.reading.examples import DISEASES, LONG, MATRIX, MIRNAS, SCORES, format_rows, list_rows

RANKS = (-MATRIX).rank().astype(int)
LONG_RANKS = LONG.groupby("disease")["score"].rank(ascending=False).astype(int)
LISTS = {disease: list(RANKS[disease].sort_values().index) for disease in DISEASES}


def join_audit(result):
    return " ".join(result.audit)


def assert_same_ranking(result):
    assert_array_equal(np.argsort(result.values, axis=0), np.argsort(SCORES, axis=0))


WRITERS = {
    "long.parquet": lambda path: LONG.to_parquet(path),
    "indexed.parquet": lambda path: LONG.set_index(["disease", "miRNA"]).to_parquet(path),
    "matrix.parquet": lambda path: MATRIX.T.to_parquet(path),
    "bare.parquet": lambda path: pd.DataFrame(SCORES).to_parquet(path),
    "matrix.npy": lambda path: np.save(path, SCORES.T.astype(np.float32)),
    "matrix.npz": lambda path: np.savez_compressed(path, SCORES),
    "matrix.mat": lambda path: scipy.io.savemat(path, {"F": SCORES, "alpha": 0.4, "by": "me"}),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"F": scipy.sparse.csc_array(SCORES)}),
    "savetxt.txt": lambda path: np.savetxt(path, SCORES),
    "aligned.txt": lambda path: np.savetxt(path, SCORES, fmt="%16.7e", header="my scores"),
    "numbered.csv": lambda path: pd.DataFrame(SCORES).to_csv(path),
    "r.csv": lambda path: pd.DataFrame(SCORES, range(1, 6), ["V1", "V2", "V3", "V4"]).to_csv(path),
    "r_matrix.tsv": lambda path: MATRIX.to_csv(path, sep="\t", index_label=False),
    "r_long.txt": lambda path: LONG.to_csv(path, sep=" ", index_label=False),
    "only_rows.csv": lambda path: MATRIX[::-1].to_csv(path, header=False),
    "only_columns.csv": lambda path: MATRIX.iloc[:, ::-1].to_csv(path, index=False),
    "names_last.csv": lambda path: MATRIX.assign(name=MIRNAS).to_csv(path, index=False),
    "remarks.csv": lambda path: MATRIX.assign(remark="checked").to_csv(path),
    "text.xls": lambda path: LONG.to_csv(path, sep="\t"),
    "one.zip": lambda path: LONG.to_csv(path),
    "merged.xlsx": lambda path: LONG.set_index(["miRNA", "disease"]).to_excel(path),
    "totals.csv": lambda path: LONG.pivot_table("score", "miRNA", "disease", margins=True).to_csv(
        path
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_file_format_is_read(read, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_allclose(read(tmp_path / name).values, SCORES, rtol=1e-6)


@pytest.mark.parametrize(
    "source",
    [
        SCORES,
        SCORES.T,
        SCORES.tolist(),
        scipy.sparse.csr_array(SCORES),
        pd.DataFrame(SCORES),
        MATRIX.iloc[::-1, ::-1],
        MATRIX.T,
        LONG.sample(frac=1, random_state=0),
        LONG.to_numpy(),
        LONG.astype({"miRNA": "category", "score": "Float64"}),
        LONG.pivot(index="miRNA", columns="disease"),
        MATRIX.stack(),
    ],
)
def test_in_memory_source_is_read(read, source):
    assert_allclose(read(source).values, SCORES)


@pytest.mark.parametrize("source", [lambda m: m, lambda m: m.to_csv(), lambda m: m.to_numpy()])
def test_unscored_row_and_column_keep_their_indices(read, source):
    gaps = MATRIX.copy()
    gaps.iloc[1], gaps.iloc[:, 3] = np.nan, np.nan
    assert_allclose(read(source(gaps)).values, gaps)


def test_assumed_order_is_audited(read):
    assert "assumed to be in the dataset's order" in join_audit(read(SCORES))
    assert "assumed" not in join_audit(read(MATRIX))


@pytest.mark.parametrize(
    "lines",
    [
        lambda names: "\n".join(names),
        lambda names: "".join(f"{n}\t{name}\r\n" for n, name in enumerate(names, 1)),
        lambda names: "".join(f"{n} {name}\n" for n, name in enumerate(names, 1)),
        lambda names: pd.Series(names).to_csv(),
        lambda names: pd.Series(names, name="name").to_csv(index=False),
        lambda names: format_rows([names]),
        lambda names: format_rows([["mirna", "remark"], *([name, "new"] for name in names)]),
    ],
)
def test_name_list_labels_matrix(read, save, lines):
    mirnas, diseases = save(lines(MIRNAS[::-1]), "m.txt"), save(lines(DISEASES[::-1]), "d.txt")
    result = read(SCORES[::-1, ::-1].T, mirna_names=mirnas, disease_names=diseases)
    assert_allclose(result.values, SCORES)


def test_name_list_does_not_override_matching_labels(read):
    assert_allclose(read(MATRIX, mirna_names=MIRNAS[::-1]).values, SCORES)


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_pairs_index_name_lists(read, first):
    rows = [[r + first, c + first, SCORES[r, c]] for r in range(5) for c in range(4)]
    names = {"mirna_names": MIRNAS, "disease_names": DISEASES}
    result = read(format_rows(rows), mirna_column=1, disease_column=2, **names)
    assert_allclose(result.values, SCORES)


@pytest.mark.parametrize(
    "text",
    [
        format_rows([[disease, *mirnas] for disease, mirnas in LISTS.items()], "\t"),
        pd.DataFrame(LISTS).to_csv(index=False),
        pd.DataFrame(LISTS, range(1, 6)).to_csv(index_label="rank"),
        format_rows([[disease, mirna] for disease in LISTS for mirna in LISTS[disease]]),
        LONG.drop(columns="score").assign(Rank=LONG_RANKS).to_csv(index=False),
    ],
)
def test_ranked_lists_preserve_ranking(read, text):
    assert_same_ranking(read(text))


def test_partial_ranked_list_leaves_other_pairs_unscored(read):
    result = read("Asthma\thsa-mir-1\thsa-mir-21\thsa-let-7a\nLymphoma, B-Cell\thsa-mir-12\n")
    assert_array_equal(result.values[:, 3], [-2, -3, np.nan, -1, np.nan])
    assert_array_equal(result.values[:, 0], [np.nan] * 4 + [-1])


@pytest.mark.parametrize("header", [True, False])
def test_files_per_disease_are_joined(read, save, tmp_path, header):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for disease, rows in LONG.groupby("disease"):
            text = rows[["miRNA", "score"]].assign(evidence="dbDEMC").to_csv(header=header)
            save(text, f"directory/{disease}.csv")
            archive.writestr(f"results/{disease.replace(' ', '_')}.txt", text)
        archive.writestr("__MACOSX/results/._Asthma.txt", b"\0\5")
    save("How these were made", "directory/README.md")

    assert_allclose(read(tmp_path / "directory").values, SCORES)
    assert_allclose(read(tmp_path / "all.zip").values, SCORES)


def test_ranked_lists_per_disease_are_joined(read, save, tmp_path):
    for disease, mirnas in LISTS.items():
        save("\n".join(mirnas), f"directory/{disease}.txt")
    assert_same_ranking(read(tmp_path / "directory"))


def test_overlapping_files_in_directory_are_rejected(read, save, tmp_path):
    save(LONG.to_csv(), "directory/first.csv")
    save(MATRIX.to_csv(), "directory/second.csv")
    with pytest.raises(MdabenchError, match=r"first\.csv and .*second\.csv both score"):
        read(tmp_path / "directory")


def test_disease_option_names_single_disease(read):
    result = read(MATRIX["Asthma"].to_csv(header=False), disease="asthma")
    assert_allclose(result.values[:, 3], SCORES[:, 3])


def test_sheet_option_selects_worksheets(read):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for disease in DISEASES:
        sheet = book.create_sheet(disease)
        for row in list_rows(LONG[LONG["disease"] == disease][["miRNA", "score"]]):
            sheet.append(row)
    book.save(stream)

    assert_allclose(read(stream.getvalue(), sheet="all").values, SCORES)
    assert (~np.isnan(read(stream.getvalue(), sheet="Asthma").values)).sum(axis=0).tolist() == [
        0,
        0,
        0,
        5,
    ]
    with pytest.raises(MdabenchError, match=r"several sheets.*sheet=NAME"):
        read(stream.getvalue())
    with pytest.raises(MdabenchError, match="Did you mean 'Asthma'"):
        read(stream.getvalue(), sheet="Astma")


def test_variable_option_selects_matlab_matrix(read, tmp_path):
    scipy.io.savemat(tmp_path / "two.mat", {"A": SCORES * 0, "F": SCORES})
    with pytest.raises(MdabenchError, match=r"A \(5, 4\), F \(5, 4\).*variable="):
        read(tmp_path / "two.mat")
    assert_allclose(read(tmp_path / "two.mat", variable="F").values, SCORES)


@pytest.mark.parametrize("header", [True, False])
def test_labels_and_row_numbers_are_never_the_score(read, header):
    table = LONG.assign(label=np.arange(20) % 2, causality=0)[
        ["label", "miRNA", "disease", "causality", "score"]
    ]
    assert_allclose(read(table.to_csv(header=header)).values, SCORES)


def test_custom_names_are_matched(read):
    data = mdabench.TrainingData(("a", "b", "c"), ("x y", "z"), np.eye(3, 2, dtype=bool))
    for text in ("z,a,0.5\nx y,b,0.25\n", ",b,a\nz,,0.5\nx y,0.25,\n"):
        assert_array_equal(read(text, data).values, [[np.nan, 0.5], [0.25, np.nan], [np.nan] * 2])


def test_unescaped_quotes_in_tab_separated_text_are_literal(read):
    notes = ['"Oncomirs are', *["plain"] * 17, 'so they say"', "plain"]
    text = "".join("\t".join(map(str, row)) + "\n" for row in list_rows(LONG.assign(note=notes)))
    assert_allclose(read(text).values, SCORES)


def test_repeated_headers_are_skipped(read):
    text = "".join(rows.to_csv(index=False) for _, rows in LONG.groupby("disease"))
    assert_allclose(read(text).values, SCORES)


def test_encoding_option_decodes_text(read):
    data = mdabench.TrainingData(MIRNAS, ("乳腺癌", "肺癌"), np.eye(5, 2, dtype=bool))
    result = read("肺癌,hsa-mir-21,0.5\n".encode("gbk"), data, encoding="gbk")
    assert result.values[0, 1] == 0.5


def test_wide_matrix_spanning_batches_is_read(read):
    values = np.random.default_rng(0).random((400, 300)).round(5)
    values[7, 250] = np.nan
    mirnas, diseases = [f"sim-mir-{n}" for n in range(400)], [f"Ailment {n}" for n in range(300)]
    data = mdabench.TrainingData(tuple(mirnas), tuple(diseases), values > 0.99)
    for dialect in ({}, {"sep": ";", "decimal": ",", "na_rep": "NA"}):
        text = "A title\n" + pd.DataFrame(values, mirnas, diseases).to_csv(**dialect)
        assert_array_equal(read(text, data).values, values)
