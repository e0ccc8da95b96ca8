"""Name lists and numbered pairs: any layout with any list reads back as the same table."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mdabench import MdabenchError
from mdabench.reading import read_name_list
from tests.reading.examples import DISEASES, MIRNAS, PAIRS, format_rows, list_pairs

ADJACENCY = np.array([[int((m, d) in PAIRS) for d in DISEASES] for m in MIRNAS])
INDICES = np.argwhere(ADJACENCY)
NAMES = {"mirna_names": MIRNAS, "disease_names": DISEASES}


def save_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def save_cells(path, names):
    scipy.io.savemat(path.with_suffix(".mat"), {"names": np.array(names, object)[:, None]})
    return path.with_suffix(".mat")


def save_json(path, names):
    return save_lines(path.with_suffix(".json"), [json.dumps({n: i for i, n in enumerate(names)})])


def save_csv(path, rows, separator=","):
    return save_lines(path, [format_rows(rows, separator)])


LIST_WRITERS = {
    "lines": save_lines,
    "heading V1": lambda path, names: save_lines(path, ["V1", *names]),
    "heading x, quoted": lambda path, names: save_lines(path, [f'"{n}"' for n in ["x", *names]]),
    "heading node_name": lambda path, names: save_lines(path, ["node_name", *names]),
    "MATLAB quotes": lambda path, names: save_lines(path, [f"'{name}'" for name in names]),
    "pandas": lambda path, names: save_lines(path, [pd.Series(names).to_csv()]),
    "name and id": lambda path, names: save_csv(
        path, [["name", "id"], *([name, n] for n, name in enumerate(names))]
    ),
    "unquoted name and id": lambda path, names: save_lines(
        path, [f"{name},{n}" for n, name in enumerate(names)]
    ),
    "unquoted id and name": lambda path, names: save_lines(
        path, ["id,name", *(f"{n},{name}" for n, name in enumerate(names, 1))]
    ),
    "titles and a footnote": lambda path, names: save_csv(
        path, [["Table S1: diseases"], ["Rows", "7"], ["no", "term"], *enumerate(names, 1), ["End"]]
    ),
    "sep line": lambda path, names: save_csv(path, [["sep="], *enumerate(names)], "\t"),
    "decimal commas": lambda path, names: save_lines(
        path, [f"{n};{name};0,{9 - n}" for n, name in enumerate(names)]
    ),
    "unsorted numbers": lambda path, names: save_csv(
        path, sorted(enumerate(names, 1), key=lambda row: row[1]), "\t"
    ),
    "accessions and remarks": lambda path, names: save_csv(
        path, [["accession", "name", "source"], *([f"X{n}7", x, "db"] for n, x in enumerate(names))]
    ),
    "MATLAB cells": save_cells,
    "JSON": save_json,
}


def save_sparse(path, matrix):
    scipy.sparse.save_npz(path.with_suffix(".npz"), scipy.sparse.csr_array(matrix))
    return path.with_suffix(".npz")


def save_version_4(path, matrix):
    scipy.io.savemat(path.with_suffix(".mat"), {"Y": matrix.astype(float)}, format="4")
    return path.with_suffix(".mat")


def list_labeled_cells(matrix):
    return [[row, column, value] for (row, column), value in np.ndenumerate(matrix)]


TABLE_WRITERS = {
    "matrix": lambda path, matrix: save_csv(path, matrix.tolist()),
    "transposed": lambda path, matrix: save_csv(path, matrix.T.tolist(), " "),
    "pandas matrix": lambda path, matrix: save_lines(path, [pd.DataFrame(matrix).to_csv()]),
    "signs": lambda path, matrix: save_csv(path, (2 * matrix - 1).tolist()),
    "sparse": save_sparse,
    "MATLAB 4": save_version_4,
    "0-based pairs": lambda path, matrix: save_csv(path, np.argwhere(matrix).tolist(), "\t"),
    "1-based pairs, diseases first": lambda path, matrix: save_csv(
        path, (np.argwhere(matrix.T) + 1).tolist(), " "
    ),
    "pairs under a header": lambda path, matrix: save_csv(
        path, [["src", "dst"], *np.argwhere(matrix).tolist()]
    ),
    "pandas pairs": lambda path, matrix: save_lines(
        path, [pd.DataFrame(np.argwhere(matrix) + 1).to_csv(index=False)]
    ),
    "pandas pairs with an index": lambda path, matrix: save_lines(
        path, [pd.DataFrame(np.argwhere(matrix)).to_csv()]
    ),
    "pairs under titles": lambda path, matrix: save_csv(
        path, [["Pairs"], ["Rows", "20"], ["src", "dst"], *np.argwhere(matrix).tolist()]
    ),
    "edge index": lambda path, matrix: save_csv(path, np.argwhere(matrix).T.tolist(), " "),
    "joint node numbers": lambda path, matrix: save_csv(
        path, (np.argwhere(matrix) + np.array([0, len(matrix)])).tolist()
    ),
    "labeled pairs": lambda path, matrix: save_csv(path, list_labeled_cells(matrix)),
}
DISEASE_POOL = (*DISEASES, "Psoriasis", "Hearing Loss", "Leukemia, Myeloid, Acute", "Obesity")


@st.composite
def draw_table(draw):
    """Names in any order, and a matrix with a pair in each row and each column."""
    numbers = draw(st.lists(st.integers(100, 900), min_size=7, max_size=9, unique=True))
    diseases = draw(st.lists(st.sampled_from(DISEASE_POOL), min_size=4, max_size=5, unique=True))
    matrix = np.random.default_rng(draw(st.integers(0, 99))).random((len(numbers), len(diseases)))
    matrix = (matrix < 0.2) | (
        np.arange(len(numbers))[:, None] % len(diseases) == range(len(diseases))
    )
    return [f"hsa-mir-{number}" for number in numbers], diseases, matrix.astype(int)


def assert_round_trip(load, directory, table, layout, mirna_form, disease_form):
    mirnas, diseases, matrix = table
    dataset = load(
        TABLE_WRITERS[layout](directory / "table.txt", matrix),
        mirna_names=LIST_WRITERS[mirna_form](directory / "m.txt", mirnas),
        disease_names=LIST_WRITERS[disease_form](directory / "d.txt", diseases),
    )
    assert (list(dataset.mirnas), list(dataset.diseases)) == (list(mirnas), list(diseases))
    np.testing.assert_array_equal(dataset.associations, matrix)


@pytest.mark.slow
@pytest.mark.parametrize("layout", TABLE_WRITERS)
@given(draw_table(), st.sampled_from(list(LIST_WRITERS)), st.sampled_from(list(LIST_WRITERS)))
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_layout_with_any_name_list_round_trips(load, tmp_path, layout, table, first, second):
    assert_round_trip(load, tmp_path, table, layout, first, second)


@pytest.mark.parametrize("form", LIST_WRITERS)
def test_name_list_form_indexes_numbered_pairs(load, tmp_path, form):
    assert_round_trip(load, tmp_path, (MIRNAS, DISEASES, ADJACENCY), "0-based pairs", form, form)


def test_unrecognized_heading_is_questioned(load, save):
    names = {"mirna_names": MIRNAS, "disease_names": save("\n".join(["Krankheit", *DISEASES]), "d")}
    names["rows"] = "mirnas"
    for table in (INDICES, INDICES + 1, ADJACENCY):
        with pytest.raises(MdabenchError, match=r"'Krankheit'.*header=true"):
            load(table, **names)
    names["disease_names"] = f"{names['disease_names']}[header=true]"
    assert list_pairs(load(INDICES, **names)) == PAIRS


def test_index_base_is_inferred_from_the_other_side_or_set_by_option(load):
    mirnas, diseases = [*MIRNAS, "hsa-mir-7"], [*DISEASES, "Gout"]
    assert list_pairs(load(INDICES + 1, mirna_names=mirnas, disease_names=DISEASES)) == PAIRS
    names = {"mirna_names": mirnas, "disease_names": diseases}
    with pytest.raises(MdabenchError, match="first_index=0 or first_index=1"):
        load(INDICES + 1, **names)
    assert list_pairs(load(INDICES + 1, first_index=1, **names)) == PAIRS


def test_test_pairs_inherit_the_columns_and_the_index_base(load):
    names = {"mirna_names": MIRNAS, "disease_names": DISEASES}
    dataset = load(INDICES[:, ::-1], "1,2\n3,2\n", **names)
    expected = {(MIRNAS[2], DISEASES[1]), (MIRNAS[2], DISEASES[3])}
    assert list_pairs(dataset, dataset.labels["all"].positives) == expected


def test_ambiguous_index_columns_are_rejected(load):
    with pytest.raises(MdabenchError, match="either column may be the miRNAs"):
        load("1,2\n2,3\n3,1\n", mirna_names=MIRNAS[:3], disease_names=DISEASES[:3])


def test_index_beyond_the_list_is_rejected(load):
    names = {"mirna_names": MIRNAS, "disease_names": DISEASES}
    with pytest.raises(MdabenchError, match=r"line 3: '8' in column 1 is not an index"):
        load("1,1\n5,4\n8,2\n", mirna_column=1, disease_column=2, **names)


def test_damaged_first_pair_is_not_dropped_as_a_title(load):
    with pytest.raises(MdabenchError, match="line 2"):
        load("src,dst\n1,x1\n5,4\n2,2\n3,1\n", mirna_column=1, disease_column=2, **NAMES)


def test_pairs_of_identifiers_are_looked_up(load, save):
    mirnas = save(format_rows([f"MI{n:04}", name] for n, name in enumerate(MIRNAS)), "m.csv")
    diseases = save(format_rows([7 * n + 10, name] for n, name in enumerate(DISEASES)), "d.csv")
    text = format_rows([["mirna", "disease"], *([f"MI{r:04}", 7 * c + 10] for r, c in INDICES)])
    assert list_pairs(load(text, mirna_names=mirnas, disease_names=diseases)) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(MIRNAS),
        ", ".join(MIRNAS),
        "miRNA;log2FC\r\n" + "".join(f"{name};-1,{n}\r\n" for n, name in enumerate(MIRNAS)),
        "Upregulated in tumors\r\n\r\n" + "\r\n".join(MIRNAS),
        "Table S1: results\n" + format_rows([["ID", "logFC"], *([m, 1.5] for m in MIRNAS)]),
        format_rows(
            [["rank", "Gene", "p"], *([9 - n, m, "0,1"] for n, m in enumerate(MIRNAS))], ";"
        ),
    ],
)
def test_spreadsheet_column_is_read_in_file_order(save, text):
    assert read_name_list(save(text.encode("utf-8-sig"))) == list(MIRNAS)


def test_workbook_column_is_read(tmp_path):
    pd.DataFrame({"fold change": 2.0, "probe": MIRNAS}).to_excel(tmp_path / "list.xlsx")
    assert read_name_list(tmp_path / "list.xlsx") == list(MIRNAS)


@pytest.mark.parametrize("text", ["hsa-mir-21", "miRNA\nhsa-mir-21\n"])
def test_single_name_is_read(save, text):
    assert read_name_list(save(text)) == ["hsa-mir-21"]
