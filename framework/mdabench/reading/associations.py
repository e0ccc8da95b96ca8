"""A user's associations as an evidence table, with the names as the file spells them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mdabench.arrays import Mask, Matrix
from mdabench.data.dataset import MAX_SIDE
from mdabench.data.names import fold_name
from mdabench.formatting import format_count, format_list, quote_text
from mdabench.reading.cells import EMPTY, MISSING, CellGrid
from mdabench.reading.formats import read_grid
from mdabench.reading.long_tables import LongTable, extract_pair_rows
from mdabench.reading.matrices import LabeledMatrix, is_matrix
from mdabench.reading.names import Vocabulary, get_name_key
from mdabench.reading.numbered_pairs import infer_index_columns, normalize_numbered_pairs
from mdabench.reading.options import DISPLAY_NAMES, SIDES, DatasetOptions, Side

_FLAG_VALUES = dict.fromkeys(("yes", "y", "t", "causal", "positive"), 1.0)
_FLAG_VALUES |= dict.fromkeys(("no", "n", "f", "noncausal", "non-causal", "negative"), 0.0)
_FLAG_VALUES |= {"unknown": np.nan}
#: Headings that determine a role only if the column's content fits it.
_GENERIC_HEADINGS = ("class", "association", "date")
#: The pattern of a date within text, and the range that identifies a column without a heading.
_DATE_FORMATS = {
    "pmid": (re.compile(r"\d{5,9}"), 100_000, 99_999_999),
    "year": (re.compile(r"\b(?:19|20)\d\d\b"), 1990, 2099),
}


@dataclass(frozen=True, eq=False)
class AssociationTable:
    """The associations of one source.

    Attributes:
        evidence: The columns mirna and disease, and any optional ones.
        notes: Audit sentences, each prefixed with `source_name`.
        axes: For each side that has a given order, its names, including those without a pair.
        first_index: The base of numbered pairs.
    """

    source_name: str
    evidence: pd.DataFrame
    notes: list[str]
    axes: dict[Side, Sequence[str]]
    first_index: int | None

    @property
    def sparse_order(self) -> dict[str, Sequence[str]]:
        """For each side that is numbered without a name list, all numbers up to the largest."""
        numbers = {
            side: [int(name) for name in names]
            for side, names in self.axes.items()
            if all(name.isdecimal() and name == str(int(name)) for name in names)
        }
        first = min(1, *map(min, numbers.values())) if numbers else 0
        return {
            side: [str(number) for number in range(first, values[-1] + 1)]
            for side, values in numbers.items()
            if values == sorted(values) and values[-1] <= MAX_SIDE
        }


type _Content = tuple[pd.DataFrame, list[str], dict[Side, Sequence[str]]]


def read_associations(
    source: Any, options: DatasetOptions, vocabulary: Vocabulary
) -> AssociationTable:
    """Read a binary matrix or a long table of associations."""
    grid = read_grid(source, options)
    # With `association_values`, small integers are cells of a matrix.
    if pairs := not options.association_values and normalize_numbered_pairs(grid):
        grid, options = pairs[0], infer_index_columns(*pairs, options, vocabulary)
    if not pairs and is_matrix(grid, options, vocabulary, allow_single_disease=False):
        evidence, notes, axes = _read_matrix(grid, options, vocabulary)
    else:
        evidence, notes, axes = _read_long_table(LongTable.from_grid(grid, options, vocabulary))
    if evidence.empty:
        raise grid.build_error("it holds no association.")
    if grid.encoding != "ASCII":
        notes = [*grid.describe_encoding(), *notes]
    notes = [*vocabulary.notes, *(f"{grid.source_name}: {note}" for note in notes)]
    return AssociationTable(grid.source_name, evidence, notes, axes, vocabulary.first_index)


def _read_matrix(grid: CellGrid, options: DatasetOptions, vocabulary: Vocabulary) -> _Content:
    matrix = LabeledMatrix.from_grid(grid, vocabulary)
    if not vocabulary.dataset_names["mirna"] and (
        options.rows or any(matrix.labels) or vocabulary.name_lists
    ):
        sides = SIDES if matrix.has_mirna_rows(options, vocabulary) else SIDES[::-1]
        for side, size, labels in zip(sides, matrix.values.shape, matrix.labels, strict=True):
            if not labels and side not in vocabulary.name_lists:
                vocabulary.name_lists[side] = build_placeholder_names(side, size)
    values, mirnas, diseases, notes = matrix.resolve_axes(options, vocabulary)
    values = np.nan_to_num(values)
    # A matrix of only 1 and -1 has no other way to mark the absence of an association.
    is_binary = np.isin(values, (0, 1)).all() or np.isin(values, (-1, 1)).all()
    if not is_binary and not options.association_values:
        row, column = np.argwhere(~np.isin(np.nan_to_num(matrix.values), (0, 1)))[0].tolist()
        raise matrix.grid.build_error(
            f"an association matrix holds 0 and 1, not {matrix.grid.get_text(row, column)}. Set "
            "association_values=nonzero to count every other value than 0 as an association, or "
            "association_values=positive to count only positive values.",
            row,
        )
    rows, columns = np.nonzero(
        values != 0 if options.association_values == "nonzero" else values > 0
    )
    evidence = pd.DataFrame({"mirna": np.take(mirnas, rows), "disease": np.take(diseases, columns)})
    return evidence.astype("str"), notes, {"mirna": mirnas, "disease": diseases}


def build_placeholder_names(side: Side, count: int) -> list[str]:
    """Return the names "miRNA 1", "miRNA 2" and so on, for an axis that has none."""
    return [f"{DISPLAY_NAMES[side]} {number + 1}" for number in range(count)]


def _read_long_table(table: LongTable) -> _Content:
    rows = extract_pair_rows(table)
    notes = list(rows.notes)
    columns_by_role: dict[str, int] = dict(zip(SIDES, rows.name_columns, strict=False))
    evidence = pd.DataFrame({"mirna": rows.mirnas, "disease": rows.diseases}).astype("str")
    evidence = evidence.assign(**_read_optional_columns(table, rows.grid, columns_by_role))
    unused_columns = sorted(set(range(rows.grid.width)) - set(columns_by_role.values()))
    if "label" not in columns_by_role and table.options.get_column("label") is None:
        _check_unassigned_flags(table, unused_columns)
    if not any(table.headings) and not (table.options.mirna_column and len(columns_by_role) == 2):
        roles = ", ".join(
            f"{rows.grid.column_numbers[column]} {DISPLAY_NAMES.get(role, role)}"
            for role, column in columns_by_role.items()
        )
        notes.insert(0, f"It has no header; its columns were read as {roles}.")
    for column in sorted(set(table.list_columns("score")).intersection(unused_columns)):
        notes.append(f"Each row is an association; {table.describe_column(column)} is ignored.")
    unusual = [quote_text(n) for n in rows.mirnas.categories if not table.vocabulary.is_mirna(n)]
    if 0 < 2 * len(unusual) < len(rows.mirnas.categories):
        notes.append(f"Read as miRNAs, although not in miRBase's format: {format_list(unusual)}.")
    if "label" in evidence:
        labels = evidence.pop("label")
        if skipped_count := int((~labels).sum()):
            notes.append(f"Skipped {format_count(skipped_count, 'row')} not labeled 1 or yes.")
        evidence = evidence[labels].reset_index(drop=True)
    axes: dict[Side, Sequence[str]] = {}
    for side in SIDES:
        names, name_list = evidence[side].unique(), table.vocabulary.name_lists.get(side, [])
        listed_names = set(name_list)
        spellings = {get_name_key(side, name): name for name in reversed(name_list)}
        renames = {
            n: n if n in listed_names else spellings.get(get_name_key(side, n)) for n in names
        }
        if name_list and all(renames.values()):
            axes[side], evidence[side] = name_list, evidence[side].map(renames)
        elif all(name.isdecimal() and name == str(int(name)) for name in names):
            axes[side] = sorted(names, key=int)
    return evidence, notes, axes


def _read_optional_columns(
    table: LongTable, grid: CellGrid, columns_by_role: dict[str, int]
) -> dict[str, Any]:
    """Return the optional columns of `grid` by role, and add them to `columns_by_role`."""
    values: dict[str, Any] = {}
    for role in ("pmid", "year", "causal", "label", "mesh", "category", "description"):
        column = _find_optional_column(table, role, set(columns_by_role.values()))
        if column is None or np.isin(grid.codes[:, column], (EMPTY, MISSING)).all():
            continue
        cells = grid.select_cells(columns=[column])
        if fold_name(table.headings[column]) in _GENERIC_HEADINGS and not _has_role(cells, role):
            continue
        columns_by_role[role] = column
        if role in _DATE_FORMATS:
            values[role] = pd.Series(_parse_dates(cells, role)).astype("Int64")
        elif role in ("causal", "label"):
            flags = _parse_flags(cells)
            _check_cells(cells, ~np.isin(np.nan_to_num(flags), (-1, 0, 1)), "yes, no, 1 or 0", role)
            values[role] = flags > 0
        else:
            values[role] = pd.Series(cells.get_column_texts(0)).astype("str")
    return values


def _find_optional_column(table: LongTable, role: str, used_columns: set[int]) -> int | None:
    if role in ("category", "description"):
        return next((c for c in table.list_columns(role) if c not in used_columns), None)
    column = table.find_column(role)
    if column is not None or table.options.get_column(role) == "" or role not in _DATE_FORMATS:
        return column
    _, low, high = _DATE_FORMATS[role]
    numbers = table.sample.numbers
    columns = table.list_majority_columns((numbers >= low) & (numbers <= high) & (numbers % 1 == 0))
    # A column of row numbers also passes through the range of years, but starts at 0 or 1.
    columns = [
        c for c in columns if not (table.headings[c] or c in used_columns or numbers[0, c] <= 1)
    ]
    if len(columns) > 1:
        raise table.build_ambiguity_error(role, columns)
    return columns[0] if columns else None


def _has_role(cells: CellGrid, role: str) -> bool:
    is_valid = (
        _DATE_FORMATS[role][0].search
        if role in _DATE_FORMATS
        else lambda text: text.lower() in _FLAG_VALUES
    )
    return bool(cells.match_strings(is_valid).any() or np.isin(cells.numbers, (0, 1)).any())


def _parse_dates(cells: CellGrid, role: str) -> Matrix:
    """Parse a column of PMIDs or years. Of several in one cell, the earliest is used."""
    pattern, _, high = _DATE_FORMATS[role]
    dates = _convert_strings(cells, lambda text: min(map(float, pattern.findall(text)), default=-1))
    is_invalid = (dates < (1900 if role == "year" else 1)) | (dates > high) | (dates > dates // 1)
    _check_cells(cells, is_invalid, f"a {DISPLAY_NAMES.get(role, role)}", role)
    return dates


def _parse_flags(cells: CellGrid) -> Matrix:
    """Parse a column of yes and no; any other string becomes 2."""
    return _convert_strings(cells, lambda text: _FLAG_VALUES.get(text.lower(), 2))


def _convert_strings(cells: CellGrid, convert: Callable[[str], float]) -> Matrix:
    codes, values = cells.codes[:, 0], cells.numbers[:, 0].copy()
    distinct_codes, indices = np.unique(codes[codes >= 0], return_inverse=True)
    values[codes >= 0] = np.array(
        [convert(cells.strings[code]) for code in distinct_codes.tolist()]
    )[indices]
    return values


def _check_cells(cells: CellGrid, is_invalid: Mask, expected: str, role: str) -> None:
    if is_invalid.any():
        row = int(is_invalid.argmax())
        problem = f"{cells.describe_cell(row, 0)} is not {expected}."
        raise cells.build_error(f"{problem} Correct it, or set {role}_column=none.", row)


def _check_unassigned_flags(table: LongTable, columns: Sequence[int]) -> None:
    """Reject a binary column without a role, since it may mark rows as non-associations."""
    for column in columns:
        flags = _parse_flags(table.body.select_cells(columns=[column]))
        filled = flags[~np.isnan(flags)]
        if len(filled) > 2 and set(np.unique(filled)) in ({0, 1}, {-1, 1}):
            row = int((flags < 1).argmax())
            raise table.body.build_error(
                f"{table.describe_column(column)} has "
                f"{quote_text(table.body.get_text(row, column))}, which may mean no association. "
                f"Set label_column={table.body.column_numbers[column]} to keep the rows with 1 or "
                "yes, causal_column if it is causality, or label_column=none.",
                row,
            )
