"""Matrices: distinguishing them from long tables, and inferring their labels and orientation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from mdabench.arrays import Mask, Matrix
from mdabench.formatting import format_count, quote_text
from mdabench.reading.cells import EMPTY, MAX_HEADER_ROWS, NUMBER, CellGrid
from mdabench.reading.headings import TOTAL_LABEL, infer_role
from mdabench.reading.long_tables import LongTable
from mdabench.reading.names import Vocabulary, get_name_key
from mdabench.reading.options import DISPLAY_NAMES, SIDES, ReadOptions, Side

#: The default labels of pandas, R, MATLAB and spreadsheets.
_DEFAULT_LABEL = re.compile(r"(?:V|X|Var|Column ?)?(\d+)")
#: A table for one disease may have a rank, a score and a label beside the miRNAs.
_MAX_SINGLE_DISEASE_COLUMNS = 3


def is_matrix(
    grid: CellGrid, options: ReadOptions, vocabulary: Vocabulary, allow_single_disease: bool = True
) -> bool:
    """Return whether `grid` is a matrix, as opposed to a long table."""
    sample = grid.sample_rows()
    top_rows = (sample.get_row_texts(row) for row in range(min(sample.height, MAX_HEADER_ROWS)))
    if options.implies_long_table or (
        sample.width < 100 and any(set(SIDES) <= set(map(infer_role, row)) for row in top_rows)
    ):
        return False
    is_mirna = sample.match_strings(vocabulary.is_mirna)
    has_mirna = is_mirna.any(axis=1)
    if options.rows or (has_mirna.sum() == 1 and is_mirna.sum() > 1):
        return True
    if (sample.match_strings(vocabulary.is_disease).sum(axis=1)[~has_mirna] > 1).any():
        return True
    rows = sample.select_cells(has_mirna) if has_mirna.any() else sample
    if (2 * (rows.codes >= 0).sum(axis=0) > rows.height).sum() > 1:
        return False
    numeric_count = int((rows.codes == NUMBER).any(axis=0).sum())
    if not has_mirna.any() or (numeric_count and not allow_single_disease):
        return True
    table = LongTable.from_grid(grid, options, vocabulary)
    if any(map(vocabulary.is_disease, table.headings)):
        return True
    if table.list_columns("score") or vocabulary.is_disease(grid.title):
        return False
    return numeric_count > (1 if vocabulary.name_lists else _MAX_SINGLE_DISEASE_COLUMNS)


@dataclass(frozen=True, eq=False)
class LabeledMatrix:
    """The numeric part of a grid, without titles, footnotes and totals.

    Attributes:
        grid: The cells of the values.
        labels: The row labels and the column labels; None for an unlabeled axis.
        corner: The heading above the row labels.
    """

    grid: CellGrid
    labels: tuple[list[str] | None, list[str] | None]
    corner: str = ""

    @property
    def values(self) -> Matrix:
        return self.grid.numbers

    @classmethod
    def from_grid(cls, grid: CellGrid, vocabulary: Vocabulary) -> LabeledMatrix:
        """Separate the values from the labels; raise `MdabenchError` for a malformed matrix."""
        header_row, start = _find_header(grid, vocabulary)
        body = _drop_footer(grid.select_cells(slice(start, None)), vocabulary)
        headings = [""] * grid.width if header_row is None else grid.get_row_texts(header_row)
        is_used = (body.codes != EMPTY).any(axis=0) | np.array([bool(text) for text in headings])
        body, headings = body.select_cells(columns=is_used), list(compress(headings, is_used))
        if not (body.codes == NUMBER).any():
            line = quote_text(" ".join(grid.get_row_texts(0)).strip())
            raise grid.build_error(f"expected miRNA names or rows of numbers; got {line}.", 0)
        if headings[0] and not headings[-1] and body.codes[0, -1] < 0:
            headings = ["", *headings[:-1]]  # R writes no heading for its row names.
        # After a lost field, the remaining values of a line may be in the wrong columns.
        is_short = np.isin(body.line_numbers, body.short_lines) & (body.codes[:, -1] == EMPTY)
        if is_short.any():
            problem = "it has fewer values than the other rows of the matrix."
            raise body.build_error(problem, int(is_short.argmax()))
        label_column, is_value = _classify_columns(body, headings, vocabulary)
        row_labels, corner = [], ""
        if label_column is not None:
            row_labels = [body.get_text(row, label_column) for row in range(body.height)]
            corner = headings[label_column]
        body, headings = body.select_cells(columns=is_value), list(compress(headings, is_value))
        body.require_numbers()
        if any(headings) and not all(headings):
            number = body.column_numbers[headings.index("")]
            raise grid.build_error(f"column {number} of the matrix has no heading.", header_row)
        rows, columns = (
            x if any(x) and not _is_counter(x) else None for x in (row_labels, headings)
        )
        return cls(body, (rows, columns), corner)

    def get_axis_names(
        self, axis: int, side: Side, vocabulary: Vocabulary, notes: list[str]
    ) -> Sequence[str]:
        """Return the names along `axis`: its labels, else the name list, else a given order."""
        size, noun = self.values.shape[axis], DISPLAY_NAMES[side]
        labels, name_list = self.labels[axis], vocabulary.name_lists.get(side, [])
        identifiers = vocabulary.identifiers.get(side, {})
        if labels and identifiers.keys() >= set(labels):
            return [identifiers[label] for label in labels]
        # A list replaces labels such as m1 and m2, but never the same names in another order.
        keys = {get_name_key(side, name) for name in name_list}
        if labels and (not keys or any(get_name_key(side, label) in keys for label in labels)):
            return vocabulary.resolve_repeats(side, labels)
        orders = vocabulary.list_orders(side, size)
        for names in orders:
            if len(names) == size:
                if not name_list:
                    order = "dataset's order"
                    if list(names) != list(vocabulary.dataset_names[side]):
                        order = "order of the dataset's source, before merging"
                    notes.append(f"It names no {noun}s, so they were assumed to be in the {order}.")
                return names
        remedy = f"list its {noun}s in order with {side}_names=PATH"
        if not orders and len(vocabulary.dataset_names[side]) == size:
            raise self.grid.build_error(
                f"it names no {noun}s, and a table of pairs gives them no order. Label it, or "
                "list the names in its order with mirna_names=PATH and disease_names=PATH. If it "
                "follows the sorted names that `mdabench export` writes, set order=dataset."
            )
        count = len(orders[0] if orders else vocabulary.dataset_names[side])
        origin = f"{side}_names" if name_list else "the dataset"
        expected = f"{origin} has {count:,} {noun}s" if count else "no names for them"
        if name_list and count == size + 1:
            remedy = (
                f"and {quote_text(name_list[0])} is a heading, set {side}_names=PATH[header=true]"
            )
        raise self.grid.build_error(
            f"it has {size:,} {('rows', 'columns')[axis]}, but {expected}. If the file is "
            f"complete, {remedy}."
        )

    def has_mirna_rows(self, options: ReadOptions, vocabulary: Vocabulary) -> bool:
        """Return whether the rows are miRNAs, by option, labels or shape."""
        if options.rows:
            return options.rows == "mirnas"
        for predicate, sign in ((vocabulary.is_mirna, 1), (vocabulary.is_disease_like, -1)):
            row_count, column_count = (sum(map(predicate, labels or ())) for labels in self.labels)
            if row_count and column_count and sign > 0:
                raise self.grid.build_error("both its rows and its columns are miRNAs.")
            if row_count != column_count:
                return sign * (row_count - column_count) > 0
        if (corner_role := infer_role(self.corner)) in SIDES:
            return corner_role == "mirna"
        shape = self.values.shape
        direct, transposed = (
            sum(map(vocabulary.has_size, sides, shape)) for sides in (SIDES, SIDES[::-1])
        )
        sizes = [len(vocabulary.name_lists.get(s) or vocabulary.dataset_names[s]) for s in SIDES]
        if direct != transposed:
            return direct > transposed
        if direct or all(self.labels):
            raise self.grid.build_error(
                f"the orientation of this {shape[0]:,} x {shape[1]:,} matrix is ambiguous. "
                "Set rows=mirnas or rows=diseases."
            )
        expected = f"; expected {sizes[0]:,} miRNAs x {sizes[1]:,} diseases" if all(sizes) else ""
        alternative = "" if any(sizes) else " Or set rows=mirnas or rows=diseases to number them."
        raise self.grid.build_error(
            f"it is {shape[0]:,} x {shape[1]:,} numbers without names{expected}. If the file is "
            f"complete, set mirna_names=PATH and disease_names=PATH.{alternative}"
        )

    def resolve_axes(
        self, options: ReadOptions, vocabulary: Vocabulary
    ) -> tuple[Matrix, Sequence[str], Sequence[str], list[str]]:
        """Return the values as miRNAs x diseases, the names on both sides, and audit notes."""
        sides = SIDES if self.has_mirna_rows(options, vocabulary) else SIDES[::-1]
        rows, columns = map(format_count, self.values.shape, map(DISPLAY_NAMES.__getitem__, sides))
        notes = [f"Read as a matrix of {rows} in rows and {columns} in columns."]
        names = {s: self.get_axis_names(axis, s, vocabulary, notes) for axis, s in enumerate(sides)}
        values = self.values if sides == SIDES else self.values.T
        return values, names["mirna"], names["disease"], notes


def _find_header(grid: CellGrid, vocabulary: Vocabulary) -> tuple[int | None, int]:
    """Return the row of column labels, if any, and the first row of values."""
    top = grid.select_cells(slice(MAX_HEADER_ROWS))
    codes = top.codes[:, min(1, top.width - 1) :]
    string_counts, value_counts = (codes >= 0).sum(axis=1), (codes < EMPTY).sum(axis=1)
    has_mirna = top.select_cells(columns=slice(2)).match_strings(vocabulary.is_mirna).any(axis=1)
    is_data = (2 * value_counts > codes.shape[1]) | (has_mirna & (codes == NUMBER).any(axis=1))
    first_row = int(is_data.argmax()) if is_data.any() else top.height
    if first_row < top.height - 1 and _is_counter([*filter(None, top.get_row_texts(first_row))]):
        return first_row, first_row + 1
    if first_row:
        row = first_row - 1 - int(string_counts[:first_row][::-1].argmax())
        name_count = top.select_cells([row]).match_strings(vocabulary.is_name).sum()
        if name_count > 1 or string_counts[row] >= max(codes.shape[1] - 1, 1):
            return row, row + 1
    return None, first_row if is_data.any() else 0


def _drop_footer(body: CellGrid, vocabulary: Vocabulary) -> CellGrid:
    end = body.height
    while end:
        label, *values = [text for text in body.get_row_texts(end - 1) if text] or [""]
        is_name = vocabulary.is_mirna(label) or vocabulary.is_disease_like(label)
        is_footnote = not values and not is_name and body.codes[end - 1].max() >= 0
        if not is_footnote and not TOTAL_LABEL.fullmatch(label):
            break
        end -= 1
    return body.select_cells(slice(end))


def _classify_columns(
    body: CellGrid, headings: Sequence[str], vocabulary: Vocabulary
) -> tuple[int | None, Mask]:
    """Return the label column and the mask of value columns: no row numbers, remarks or totals."""
    is_value = np.array([not TOTAL_LABEL.fullmatch(heading) for heading in headings])
    first_column = [body.get_text(row, 0) for row in range(body.height)]
    is_value[0] &= body.width == 1 or not _is_counter(first_column)
    number_counts = (body.codes == NUMBER).sum(axis=0)
    columns = np.flatnonzero(is_value & ((body.codes >= 0).sum(axis=0) > number_counts)).tolist()
    name_counts = body.select_cells(columns=columns).match_strings(vocabulary.is_name).sum(axis=0)
    if not columns or (not name_counts.any() and is_value[: columns[0]].any()):
        return None, is_value
    for column in columns:
        is_value[column] = number_counts[column] or vocabulary.is_name(headings[column])
    label_column = columns[name_counts.argmax()]
    is_value[label_column] = False
    return label_column, is_value


def _is_counter(labels: Sequence[str]) -> bool:
    """Return whether `labels` are consecutive default labels that start at 0 or 1."""
    if len(labels) < 3 or not _DEFAULT_LABEL.fullmatch(labels[0]):
        return False
    numbers = [int(match[1]) if (match := _DEFAULT_LABEL.fullmatch(x)) else -1 for x in labels]
    return numbers in (list(range(len(labels))), list(range(1, len(labels) + 1)))
