"""One table, saved as people, Windows and spreadsheets save it, always reads the same."""

import csv
import gzip
import io
import unicodedata

import numpy as np
import openpyxl
import pytest

from mdabench import fold_name
from tests.reading.examples import (
    EVIDENCE,
    LONG,
    MATRIX,
    PAIRS,
    SCORES,
    format_rows,
    list_pairs,
    list_rows,
)


def format_decimal_comma(number):
    return str(number).replace(".", ",")


def build_grouped_formatter(thousands, mark):
    return lambda number: f"{number:,}".translate(str.maketrans({",": thousands, ".": mark}))


def build_workbook(rows, margin=0):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [[]] * margin + rows:
        book.active.append([None] * margin + row)
    book.create_sheet("Notes").append(["Written on a Monday"])
    book.save(stream)
    return stream.getvalue()


def join_rows(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def quote_row(row):
    return [f'"{item}"' if isinstance(item, str) else item for item in row]


DIALECTS = {
    "commas": format_rows,
    "tabs": lambda rows: format_rows(rows, "\t"),
    "semicolons": lambda rows: format_rows(rows, ";"),
    "ampersands": lambda rows: format_rows(rows, "&"),
    "bars": lambda rows: format_rows(rows, "|"),
    "double colons": lambda rows: join_rows(rows, "::"),
    "spaces and quotes": lambda rows: format_rows(rows, " ", quoting=csv.QUOTE_NONNUMERIC),
    "runs of spaces": lambda rows: join_rows(map(quote_row, rows), "   "),
    "a space after each comma": lambda rows: join_rows(map(quote_row, rows), ", "),
    "spaces around values": lambda rows: join_rows(rows, " ; "),
    "everything quoted": lambda rows: format_rows(rows, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda rows: format_rows(rows, ";", format_decimal_comma),
    "decimal commas and tabs": lambda rows: format_rows(rows, "\t", format_decimal_comma),
    "quoted decimal commas": lambda rows: format_rows(rows, ",", format_decimal_comma),
    "thousands commas": lambda rows: format_rows(rows, ",", build_grouped_formatter(",", ".")),
    "thousands points": lambda rows: format_rows(rows, ";", build_grouped_formatter(".", ",")),
    "thousands spaces": lambda rows: format_rows(rows, ";", build_grouped_formatter("\u00a0", ",")),
    "exponents": lambda rows: format_rows(rows, number="{:.6E}".format),
    "percentages": lambda rows: format_rows(rows, number="{:.2%}".format),
    "minus signs": lambda rows: format_rows(rows, number=lambda x: str(x).replace("-", "\u2212")),
    "CRLF": lambda rows: format_rows(rows, end="\r\n"),
    "CR": lambda rows: format_rows(rows, end="\r"),
    "doubled CR": lambda rows: format_rows(rows, end="\r\r\n"),
    "no last line end": lambda rows: format_rows(rows).rstrip(),
    "byte-order mark": lambda rows: format_rows(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: format_rows(rows, "\t", end="\r\n").encode("utf-16"),
    "Windows-1252": lambda rows: format_rows(rows).replace("'", "\u2019").encode("cp1252"),
    "decomposed accents": lambda rows: unicodedata.normalize("NFD", format_rows(rows)),
    "no-break spaces": lambda rows: format_rows(rows).replace(" ", "\u00a0"),
    "upper case": lambda rows: format_rows(rows).upper(),
    "title": lambda rows: "Table S2: results of 2024, by disease\n\n" + format_rows(rows),
    "padded title": lambda rows: format_rows([["Results"] + [""] * (len(rows[0]) - 1), *rows], ";"),
    "export details": lambda rows: "Exported,2024-03-01\nRows,20\n\n" + format_rows(rows),
    "comments": lambda rows: "# miRNA scores\n# version 2\n" + format_rows(rows, "\t"),
    "sep line": lambda rows: "sep=;\n" + format_rows(rows, ";"),
    "empty rows": lambda rows: format_rows([[], *rows[:3], [], ["  "], *rows[3:], [], []]),
    "rows of separators": lambda rows: format_rows(
        [*rows, [""] * len(rows[0]), [""] * len(rows[0])]
    ),
    "trailing separators": lambda rows: format_rows([[*row, ""] for row in rows]),
    "footnote": lambda rows: format_rows([*rows, [], ["Source: our own work"]]),
    "numbered rows": lambda rows: format_rows([[n or "", *row] for n, row in enumerate(rows)]),
    "gzip": lambda rows: gzip.compress(format_rows(rows).encode()),
    "xlsx": build_workbook,
    "xlsx with a title and a margin": lambda rows: build_workbook(
        [["Results"], [], *rows], margin=2
    ),
}
SCORE_LAYOUTS = {
    "long": list_rows(LONG),
    "long, reversed": [row[::-1] for row in list_rows(LONG)],
    "long, no header": list_rows(LONG[["disease", "miRNA", "score"]])[1:],
    "matrix": list_rows(MATRIX.reset_index(names="")),
    "matrix, diseases in rows": list_rows(MATRIX.T.reset_index(names="disease")),
}
ASSOCIATION_LAYOUTS = {
    "header": list_rows(EVIDENCE),
    "no header": list_rows(EVIDENCE)[1:],
    "two columns": list_rows(EVIDENCE[["disease", "miRNA"]]),
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("layout", SCORE_LAYOUTS)
def test_scores_are_invariant_to_dialect(read, layout, dialect):
    np.testing.assert_allclose(read(DIALECTS[dialect](SCORE_LAYOUTS[layout])).values, SCORES)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("layout", ASSOCIATION_LAYOUTS)
def test_associations_are_invariant_to_dialect(load, layout, dialect):
    dataset = load(DIALECTS[dialect](ASSOCIATION_LAYOUTS[layout]))

    assert {(m, fold_name(d)) for m, d in list_pairs(dataset)} == {
        (m, fold_name(d)) for m, d in PAIRS
    }
    if layout != "two columns":
        assert list(dataset.evidence["pmid"]) == list(EVIDENCE["PMID"])


@pytest.mark.parametrize("dialect", sorted(set(DIALECTS) - {"numbered rows"}))
def test_unlabeled_matrix_is_invariant_to_dialect(read, dialect):
    np.testing.assert_allclose(read(DIALECTS[dialect](SCORES.tolist())).values, SCORES)


@pytest.mark.parametrize("layout", ["long", "long, no header", "matrix, diseases in rows"])
def test_space_separated_names_keep_their_spaces(read, layout):
    np.testing.assert_allclose(read(join_rows(SCORE_LAYOUTS[layout], " ")).values, SCORES)
