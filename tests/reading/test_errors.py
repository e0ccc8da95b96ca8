"""Ambiguous, damaged and oversized files stop with the file, the line and the cause."""

import gzip
import io
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
import scipy.io
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mdabench
from mdabench import MdabenchError
from mdabench.reading.options import LIMITS
from tests.reading.examples import DISEASES, LONG, MATRIX, MIRNAS, SCORES, format_rows

TEXT = LONG.to_csv(index=False, sep="\t")
RANKS = LONG.groupby("disease")["score"].rank(ascending=False)
HEAD = "mirna,disease,score\nhsa-mir-1,Asthma,0.5\n"


def write_bytes(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def format_headerless(table):
    return table.to_csv(index=False, header=False)


CASES = {
    "empty": ("", "is empty"),
    "blank": ("\n \n", "is empty"),
    "only separators": (",,\n,,\n", "is empty"),
    "only a header": ("mirna,disease,score\n", "line 1: there are no rows"),
    "prose": ("Dear colleague\nplease find attached\n", "line 1: "),
    "a web page": ("<html>\n<body>Not found</body>\n</html>\n", "line 1: "),
    "binary": (bytes(range(256)) * 4, "binary data"),
    "zeros": (bytes(64), "binary data"),
    "cut in a long table": (TEXT[: TEXT.rindex("\t") - 2], "line 21: the file is truncated"),
    "cut in a matrix": (MATRIX.to_csv()[:-12], "line 6: the file is truncated"),
    "cut between rows": (format_rows(SCORES[:3].tolist()), "3 rows, but the dataset has 5"),
    "a short row": (MATRIX.to_csv().replace("1234.5,", ""), "line 3: it has fewer values"),
    "a long row": (MATRIX.to_csv().replace("1234.5", "1234,5"), "column 6 .* no heading"),
    "a word": (HEAD + "\nhsa-mir-21,Asthma,high\n", "line 4: 'high' in column 3 is not a number"),
    "a word after a line break": (
        HEAD + 'hsa-mir-12,"Ast\nhma",1\nhsa-mir-21,Asthma,x\n',
        "line 5",
    ),
    "words only": ("hsa-mir-1,Asthma,high\nhsa-mir-21,Asthma,low\n", "line 1: 'high'"),
    "a word in a matrix": (MATRIX.to_csv().replace("1234.5", "big"), "line 3: 'big' in column 4"),
    "no scores at all": (format_headerless(LONG[["miRNA", "disease"]]), "no column of scores"),
    "all missing": (LONG.assign(score="NA").to_csv(index=False), "every score is empty"),
    "only labels": (
        LONG.drop(columns="score").assign(label=1).to_csv(index=False),
        "no column holds",
    ),
    "two numeric columns": (
        format_headerless(LONG.assign(other=LONG["score"] * 2)),
        "line 1: .*score_column",
    ),
    "two score headings": (LONG.assign(probability=0.5).to_csv(index=False), "score_column"),
    "a heading over a class": (
        LONG.set_axis(["miRNA", "disease", "z"], axis=1).assign(prediction=1).to_csv(),
        "score_column",
    ),
    "two results": (
        TEXT + LONG.assign(score=0.5).to_csv(index=False, sep="\t"),
        "20 rows give a pair another",
    ),
    "unnamed ranks": (format_headerless(LONG.assign(score=RANKS)), "lower_is_better"),
    "a matrix of ranks": (MATRIX.rank().to_csv(), "lower_is_better"),
    "p-values": (LONG.rename(columns={"score": "p.value"}).to_csv(), "line 2: .*lower_is_better"),
    "rising with rank": (LONG.assign(rank=6 - RANKS).sort_values("disease").to_csv(), "lower_is"),
    "thousands or decimals": (
        "hsa-mir-1;Asthma;1,234\nhsa-mir-21;Asthma;987\n",
        "'1,234'.*decimal=",
    ),
    "unquoted decimal commas": (
        "mirna,disease,score\nhsa-mir-1,Asthma,3,52\n",
        "line 2: 3,52 is two",
    ),
    "unquoted commas, no header": (
        "hsa-mir-1,Asthma,0,52\nhsa-mir-21,Asthma,0,7\n",
        "score_column",
    ),
    "an unquoted name": (HEAD + "hsa-mir-21,Lymphoma, B-Cell,0.1\n", "line 3: 'B-Cell'"),
    "an unquoted name first": (
        "Asthma,hsa-mir-1,0.5\nAsthma,hsa-mir-12,0.2\nAsthma,hsa-mir-21,0.2\n"
        "Lymphoma, B-Cell,hsa-mir-21,0.1\n",
        "line 4: its miRNA is in another column",
    ),
    "an open quote": (HEAD + 'hsa-mir-21,"Asthma,1\nhsa-mir-12,Asthma,2\n', "line 3: a quote"),
    "another dataset": (
        format_headerless(LONG.assign(disease="Gout")),
        "only 0 of its 20 scores.*'Gout'",
    ),
    "only training pairs": ('hsa-mir-21,"Lymphoma, B-Cell",1\n', "only training pairs"),
    "another shape": (format_rows(np.full((7, 3), 0.5).tolist()), "7 x 3 numbers.*mirna_names"),
    "a pickle": (pickle.dumps(SCORES), "never loaded"),
    "pickled in npy": (write_bytes(lambda f: np.save(f, LONG.to_numpy())), "never loaded"),
    "a Git LFS pointer": ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "three dimensions": (
        write_bytes(lambda f: np.save(f, np.zeros((2, 5, 4)))),
        "must be a matrix",
    ),
    "MATLAB's HDF5": (b"MATLAB 7.3 MAT-file" + bytes(200), "corrupt or truncated"),
}


@pytest.mark.parametrize("case", CASES)
def test_invalid_score_file_is_rejected(read, case):
    content, message = CASES[case]
    with pytest.raises(MdabenchError, match=rf"file\.txt.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT.encode()),
        write_bytes(LONG.to_excel),
        write_bytes(LONG.to_parquet),
        write_bytes(lambda file: np.save(file, SCORES)),
        write_bytes(lambda file: scipy.io.savemat(file, {"F": SCORES})),
    ],
    ids=["gzip", "xlsx", "parquet", "npy", "mat"],
)
def test_truncated_binary_file_is_rejected(read, content):
    with pytest.raises(MdabenchError, match=r"file\.txt is corrupt or truncated"):
        read(content[:-40])


def test_options_resolve_ambiguity(read):
    two = LONG.assign(other=LONG["score"] * 2)
    assert_allclose(read(format_headerless(two), score_column=4).values, SCORES * 2)
    assert_allclose(read(two, score_column="Other").values, SCORES * 2)
    assert_allclose(read(MATRIX.rank(), lower_is_better="true").values, -MATRIX.rank())
    assert_allclose(read(MATRIX.rank(), lower_is_better=False).values, MATRIX.rank())
    for decimal, value in (("comma", 1.234), ("point", 1234)):
        assert read("hsa-mir-21;Asthma;1,234\n", decimal=decimal).values[0, 3] == value


@pytest.mark.parametrize(
    "heading", ["pvalue_adj", "adj.P.Val", "dissimilarity", "RMSE", "energy", "distance_score"]
)
def test_cost_heading_requires_direction(read, heading):
    table = LONG.rename(columns={"score": heading})
    with pytest.raises(MdabenchError, match="lower_is_better=true"):
        read(table)
    assert_allclose(read(table, lower_is_better=True).values, -SCORES)


def test_scores_that_rank_training_pairs_last_require_direction(read, demo):
    data = mdabench.training_data(demo)
    distances = np.random.default_rng(0).random(demo.shape) - 0.4 * demo.associations
    with pytest.raises(MdabenchError, match=r"far below chance \(AUROC 0.1.*lower_is_better"):
        read(distances, data)
    assert_allclose(read(distances, data, lower_is_better=True).values, -distances)
    assert_allclose(read(distances, data, lower_is_better=False).values, distances)
    masked = np.where(demo.associations, -1, distances)
    assert_allclose(read(masked, data).values, masked)


def test_decimal_mark_is_inferred_from_other_cells(read):
    result = read("hsa-mir-21;Asthma;1.234\nhsa-let-7a;Asthma;1,234\nhsa-mir-12;Asthma;0,5\n")
    assert result.values[[0, 1, 4], 3].tolist() == [1234, 1.234, 0.5]


def test_unlabeled_square_matrix_requires_rows_option(read):
    data = mdabench.TrainingData(MIRNAS[:4], DISEASES, np.eye(4, dtype=bool))
    with pytest.raises(MdabenchError, match="rows=mirnas or rows=diseases"):
        read(SCORES[:4], data)
    assert_allclose(read(SCORES[:4], data, rows="diseases").values, SCORES[:4].T)


def test_mistyped_paths_and_options_get_suggestions(read, save, tmp_path):
    save(TEXT, "scores.tsv")
    with pytest.raises(MdabenchError, match=r"does not exist\. Did you mean .*scores\.tsv"):
        read(tmp_path / "score.tsv")
    with pytest.raises(MdabenchError, match="Did you mean 'lower_is_better'"):
        read(TEXT, lower_better=True)
    with pytest.raises(MdabenchError, match=r"score_column=9 is not among .*column 3 \('score'\)"):
        read(TEXT, score_column=9)


@pytest.mark.slow
@given(
    st.lists(
        st.sampled_from(
            [*',,\t; \n\n"', "hsa-mir-1", "Asthma", "0.5", "2", "NA", "score", "mirna", "disease"]
        )
    )
)
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_arbitrary_text_raises_only_mdabench_error(read, load, tokens):
    for reader in (read, load):
        try:
            reader("".join(tokens))
        except MdabenchError as error:
            assert ".txt" in str(error)
            assert "corrupt" not in str(error)


def write_oversized_files(directory):
    megabyte = gzip.compress(b"0,1\n" * 250_000)
    (directory / "unpacked.gz").write_bytes(megabyte * (LIMITS["bytes"] // 10**6 + 1))
    (directory / "cells.csv").write_text("hsa-mir-1,Asthma,1\n" * 10_000 + "," * 10_000 + "\n")
    (directory / "columns.csv").write_text("1," * 300_000)
    with (directory / "bytes.csv").open("wb") as sparse:
        sparse.truncate(LIMITS["bytes"] + 1)
    with zipfile.ZipFile(directory / "unpacked.zip", "w") as archive:
        archive.writestr("scores.csv", "1")
        archive.filelist[0].file_size = LIMITS["bytes"] + 1
    with (directory / "shape.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**4)}
        np.lib.format.write_array_header_1_0(file, header)
    scipy.io.savemat(directory / "sparse.mat", {"F": scipy.sparse.csc_array((10**5, 10**4))})
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(directory / "far.xlsx")


MEMORY_CAPPED_SCRIPT = """
import pathlib, resource, sys
import mdabench, psutil, scipy.io
from mdabench.reading import read_scores
data = mdabench.TrainingData(("hsa-mir-1",), ("Asthma",), None)
cap = psutil.Process().memory_info().data + 400_000_000
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_scores(path, data)
    except mdabench.MdabenchError as error:
        print(error)
"""


@pytest.mark.slow
def test_oversized_files_are_refused_under_a_memory_cap(tmp_path):
    write_oversized_files(tmp_path)
    process = subprocess.run(
        [sys.executable, "-c", MEMORY_CAPPED_SCRIPT, tmp_path], capture_output=True, text=True
    )

    assert process.returncode == 0, process.stderr
    for path, line in zip(sorted(tmp_path.iterdir()), process.stdout.splitlines(), strict=True):
        assert path.name in line
        assert "exceeds the limit" in line
