"""Name lists: the files that name the axes of a matrix or the indices of numbered pairs."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Any

import numpy as np

from mdabench.data.names import fold_name, standardize_mirna_name
from mdabench.exceptions import MdabenchError
from mdabench.reading.cells import EMPTY, CellGrid
from mdabench.reading.formats import FileContent, read_grid
from mdabench.reading.headings import has_disease_keyword
from mdabench.reading.options import NameListOptions, Side, is_path
from mdabench.specs import split_source

_NAME_WORD = r"names?|symbols?|terms?|headings?|labels?"
_SIDE_WORD = r"mi(cro)?rnas?|mirs?|dis|diseases?|phenotypes?|conditions?"
_OTHER_WORD = r"ids?|index|idx|no|num|number|list|of|all|human|hsa|mature|mesh|node|entity|[mdx]"
_HEADING = re.compile(f"({_NAME_WORD}|{_SIDE_WORD}|{_OTHER_WORD})+")
#: The headings that R, MATLAB, pandas and spreadsheets generate.
_DEFAULT_HEADING = re.compile(r"(v|x|var|col|column|unnamed|field)[01]?|0")
IDENTIFIER = re.compile(r"(?:[A-Za-z]+[:_]?){0,2}\d+")
_MIN_REGULAR_ROWS = 20
MAX_TITLE_ROWS = 3
_MAX_UNNUMBERED_ROWS = 6
_TITLE = re.compile(r"(?i)[:#=]|\b(table|list|names?|hmdd)\b")
_LEADING_NUMBER = re.compile(r"(?P<number>\d+)[.,;:&| ]+(?P<name>.+)")
_TRAILING_NUMBER = re.compile(r"(?P<name>.+?)[,;:&| ]+(?P<number>\d+)")


@dataclass(frozen=True)
class NameList:
    """The names of one axis, in order.

    Attributes:
        names: The names, which may repeat.
        identifiers: The number or ID beside each name; empty if the list has none.
        may_have_header: Whether the first name could be an unrecognized heading.
        notes: Audit sentences.
    """

    names: list[str]
    identifiers: list[str] = field(default_factory=list)
    may_have_header: bool = False
    notes: Sequence[str] = ()


def read_name_list(path: str | os.PathLike[str]) -> list[str]:
    """Read a column of miRNA names from a text file or a spreadsheet.

    Titles, a heading, row numbers, other columns and empty cells are ignored. The names may also
    be on one line.

    Args:
        path: The file, optionally with bracketed options such as `[mirna_column=2]`.

    Returns:
        The names as the file spells them, in its order.

    Raises:
        MdabenchError: If the file is unreadable or holds no name.
    """
    return [name for name in load_name_list(path, "mirna", sort=False).names if name]


def load_name_list(source: Any, side: Side | None, sort: bool = True) -> NameList:
    """Return the name list of a file or a sequence. With `sort`, line numbers define the order."""
    if isinstance(source, NameList):
        return source
    if not (is_path(source) or isinstance(source, CellGrid | FileContent)):
        return NameList([str(name) for name in source])
    source, settings = split_source(source)
    options = NameListOptions.from_settings(settings)
    grid = _read_list_grid(source, side, options)
    rows = [grid.get_row_texts(row) for row in range(grid.height)]
    rows = [[name] for name in rows[0]] if grid.height == 1 else rows
    rows = _split_numbers([row[0].rstrip(",;") for row in rows]) if len(rows[0]) == 1 else rows
    numbered_rows = _find_numbered_rows(rows)
    if numbered_rows:  # The line above them may be a header.
        rows = rows[max(numbered_rows.start - 1, 0) : numbered_rows.stop]
    column = _find_name_column(grid, rows, options.get_column(side or ""))
    if options.header is not None:
        start = int(options.header)
    elif numbered_rows and rows[0][column] != "0":
        start = min(numbered_rows.start, 1)
    else:
        start = _count_header_rows(rows, column)
    if side is None and start > MAX_TITLE_ROWS:  # The diseases of a list of graph nodes.
        start = int(_is_heading(rows[0][column]))
    if not any(names := [row[column] for row in rows[start:]]):
        raise grid.build_error("it holds no name.")
    # pandas writes its index before any ID column of the data, so the last one is used.
    others = [[row[c] for row in rows[start:]] for c in range(len(rows[0])) if c != column]
    identifiers = next((texts for texts in others[::-1] if _is_identifier_column(texts)), [])
    if sort and identifiers and all(map(str.isdecimal, identifiers)):
        order = np.argsort(numbers := [int(text) for text in identifiers]).tolist()
        if max(numbers) - min(numbers) < len(numbers):
            names, identifiers = [names[i] for i in order], [identifiers[i] for i in order]
    may_have_header = not (start or identifiers or _is_name(names[0]) or options.header is not None)
    notes = [] if grid.encoding == "ASCII" else grid.describe_encoding()
    return NameList(
        names, identifiers, may_have_header, [f"{grid.source_name}: {n}" for n in notes]
    )


def _read_list_grid(source: Any, side: Side | None, options: NameListOptions) -> CellGrid:
    """Split at commas only if the lines are records, since disease names contain commas."""

    def is_list(grid: CellGrid) -> bool:
        return bool(grid.strings) and _has_mirnas(grid) == (side == "mirna")

    grid = read_grid(source, replace(options, separator=options.separator or "tab"), is_list)
    if options.separator or not grid.separator or grid.width > 1:
        return grid
    if grid.height == 1:
        return read_grid(source, options)
    candidates = []
    for separator in ("comma", "semicolon"):
        with contextlib.suppress(MdabenchError):  # Whole lines are still valid names.
            candidates.append(read_grid(source, replace(options, separator=separator)))
    tables = [table for table in candidates if table.width > 1]
    regular_tables = [table for table in tables if (table.codes[1:] != EMPTY).all()]

    def list_evidence(table: CellGrid) -> list[bool]:
        headings = table.get_row_texts(0)
        columns = (list(table.get_column_texts(c).astype(str))[1:] for c in range(table.width))
        return [
            _has_mirnas(table.select_cells((table.codes != EMPTY).sum(axis=1) > 1)),
            bool(headings[-1]) and any(_HEADING.fullmatch(fold_name(text)) for text in headings),
            table in regular_tables and any(map(_is_identifier_column, columns)),
        ]

    # Semicolons win a tie, since the commas may be decimal marks.
    if tables and any(list_evidence(best := max(reversed(tables), key=list_evidence))):
        return best
    # In a long list of diseases, the number of commas varies.
    return regular_tables[0] if regular_tables and grid.height >= _MIN_REGULAR_ROWS else grid


def _has_mirnas(grid: CellGrid) -> bool:
    return bool(2 * grid.match_strings(standardize_mirna_name).any(axis=1).sum() > grid.height)


def _split_numbers(lines: Sequence[str]) -> list[list[str]]:
    """Separate the number that starts or ends each line, if the lines are numbered."""
    for pattern in (_LEADING_NUMBER, _TRAILING_NUMBER):
        matches = zip(lines, map(pattern.fullmatch, lines), strict=True)
        rows = [[m["name"].strip("\"'"), m["number"]] if m else [line, ""] for line, m in matches]
        # In "Disease 1" and "Disease 2", the number is part of the name.
        if _find_numbered_rows(rows) and 2 * len({name for name, _ in rows}) > len(rows):
            return rows
    return [[line] for line in lines]


def _find_numbered_rows(rows: Sequence[Sequence[str]]) -> range:
    """Return the rows that have distinct numbers in one column, if only titles and notes do not."""
    for texts in zip(*rows, strict=True) if len(rows[0]) > 1 else ():
        groups = groupby(range(len(rows)), key=[*map(str.isdecimal, texts)].__getitem__)
        run = max((list(group) for is_number, group in groups if is_number), key=len, default=[])
        is_complete = len(rows) - len(run) <= min(len(run), _MAX_UNNUMBERED_ROWS)
        if not is_complete or not _is_identifier_column([texts[row] for row in run]):
            continue
        if not any(map(_is_name, chain(*rows[: run[0]], *rows[run[-1] + 1 :]))):
            return range(run[0], run[-1] + 1)
    return range(0)


def _is_name(text: str) -> bool:
    is_disease = has_disease_keyword(text) and not (_is_heading(text) or _TITLE.search(text))
    return bool(is_disease or standardize_mirna_name(text))


def _is_identifier_column(texts: Sequence[Any]) -> bool:
    is_identifier = (IDENTIFIER.fullmatch(str(t)) and not standardize_mirna_name(t) for t in texts)
    return len(set(texts)) == len(texts) > 1 and all(is_identifier)


def _find_name_column(grid: CellGrid, rows: Sequence[Sequence[str]], choice: str | None) -> int:
    columns = list(zip(*rows, strict=True))
    if choice:
        for column, texts in enumerate(columns):
            if fold_name(choice) in (str(column + 1), fold_name(texts[0])):
                return column
        raise grid.build_error(f"it has no column {choice!r}.")

    def score_column(column: int) -> tuple[float, ...]:
        heading, *texts = columns[column]
        key = fold_name(heading)
        return (
            sum(bool(standardize_mirna_name(text)) for text in columns[column]),
            2 * sum(any(map(str.isalpha, text)) for text in texts) > len(texts),
            not _is_identifier_column(texts),
            bool(_HEADING.fullmatch(key) and re.search(f"({_NAME_WORD}|{_SIDE_WORD})$", key)),
            2 * len(set(texts)) > len(texts),
            sum(map(has_disease_keyword, texts)),
        )

    return max(range(len(columns)), key=score_column)


def _count_header_rows(rows: Sequence[Sequence[str]], column: int) -> int:
    names = [row[column] for row in rows]
    is_mirna = [bool(standardize_mirna_name(name)) for name in names]
    if 2 * sum(is_mirna) >= len(names):
        # Above the first miRNA, only a single word with a digit may be another RNA's name.
        is_name = (re.fullmatch(r"\S*\d\S*", n) and not _is_heading(n) for n in names)
        return min(is_mirna.index(True), next((r for r, x in enumerate(is_name) if x), len(names)))
    if len(rows) < 2:
        return 0
    # "x1" and "0" are names if "x2" and "1" follow, and "d" is one if "e" follows.
    shapes = [re.sub(r"\d+", "0", name) if len(name) > 1 else "0" for name in names[:2]]
    has_identifier_heading = any(
        _is_identifier_column(texts[1:]) and not IDENTIFIER.fullmatch(texts[0])
        for index, texts in enumerate(zip(*rows, strict=True))
        if index != column
    )
    return int(has_identifier_heading or (_is_heading(names[0]) and shapes[0] != shapes[1]))


def _is_heading(text: str) -> bool:
    key = fold_name(re.sub(r"[(\[].*", "", text))
    return bool(len(key) < 40 and (_HEADING.fullmatch(key) or _DEFAULT_HEADING.fullmatch(key)))
