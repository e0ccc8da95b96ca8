"""Numbered pairs: long tables whose cells are indices into name lists."""

from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mdabench.arrays import Matrix
from mdabench.formatting import quote_text
from mdabench.reading.cells import (
    EMPTY,
    MAX_HEADER_ROWS,
    CellGrid,
    build_categorical,
    has_fractions,
)
from mdabench.reading.headings import infer_role
from mdabench.reading.name_lists import MAX_TITLE_ROWS
from mdabench.reading.names import Vocabulary
from mdabench.reading.options import DISPLAY_NAMES, SIDES, DatasetOptions, ReadOptions, Side


def normalize_numbered_pairs(grid: CellGrid) -> tuple[CellGrid, list[int]] | None:
    """Return `grid` with one pair per row, and its two index columns and any label column.

    Returns None unless the grid holds two columns, or two rows, of nonnegative integers.
    """
    if grid.height in (2, 3) and grid.width > 4 and not np.isnan(grid.numbers[:, 1:]).any():
        grid = replace(  # An edge index, as graph libraries save it.
            CellGrid.from_arrays(grid.source_name, grid.codes.T, grid.numbers.T, grid.strings),
            encoding=grid.encoding,
        )
    grid = _drop_titles(grid)
    if not 2 <= grid.width <= 4 or grid.height < 2:
        return None
    if _has_default_header(grid):
        grid = grid.select_cells(slice(1, None))
    numbers = grid.numbers[int(np.isnan(grid.numbers[0]).any()) :]
    columns = list(range(grid.width))
    is_label = np.isin(numbers[:, -1], (-1, 0, 1)).all()
    if grid.width - is_label > 2 and (np.diff(numbers[:, 0]) == 1).all():
        columns.pop(0)  # Row numbers.
    indices = numbers[:, columns[:2]]
    if (
        len(columns) > 2 + is_label
        or has_fractions(indices)
        or not ((indices >= 0) & np.isfinite(indices)).all()
    ):
        return None
    return (grid, columns) if indices.max() > 1 else None


def _drop_titles(grid: CellGrid) -> CellGrid:
    """Drop the lines above the first row of only numbers, except for a header."""
    top = grid.select_cells(slice(MAX_HEADER_ROWS))
    is_number = ~np.isnan(top.numbers)
    start = int(
        ((is_number.sum(axis=1) > 1) & (is_number | (top.codes == EMPTY)).all(axis=1)).argmax()
    )
    # A line with a number, directly above, may be a damaged pair.
    if not start or is_number[start].sum() > 4 or is_number[start - 1].any():
        return grid
    body = grid.select_cells(slice(start - 1, None))
    return body.select_cells(columns=(grid.codes[start:] != EMPTY).any(axis=0))


def _has_default_header(grid: CellGrid) -> bool:
    """Return whether the first row is the header 0,1 that pandas writes, and not a pair."""
    start = int(grid.codes[0, 0] == EMPTY)
    first, rows = grid.numbers[0, start:], grid.numbers[1:, start:]
    if not np.array_equal(first, np.arange(len(first))):
        return False
    if start or len(first) > 2 or rows.min() >= 1:
        return True
    is_sorted = (np.lexsort(rows.T[::-1]) == np.arange(len(rows))).all()
    return bool(is_sorted and tuple(rows[0]) <= (0, 1))


def infer_index_columns(
    grid: CellGrid, columns: list[int], options: DatasetOptions, vocabulary: Vocabulary
) -> DatasetOptions:
    """Return `options` with the columns of normalized numbered pairs filled in."""
    numbers = [str(grid.column_numbers[column]) for column in columns]
    if len(columns) > 2 and options.label_column is None and options.causal_column is None:
        options = replace(options, label_column=numbers[2])
    if options.implies_long_table or set(SIDES) <= set(map(infer_role, grid.get_row_texts(0))):
        return options
    indices = grid.numbers[int(np.isnan(grid.numbers[0]).any()) :, columns[:2]]
    counts = [len(vocabulary.name_lists.get(side, ())) for side in SIDES]
    direct, swapped = (score_index_fit(indices, order) for order in (counts, counts[::-1]))
    is_mirna_first = vocabulary.is_mirna_first
    if options.rows:
        is_mirna_first = options.rows == "mirnas"
    elif direct != swapped and (is_mirna_first is None or min(direct, swapped) < 0):
        is_mirna_first = direct > swapped
    if is_mirna_first is None:
        raise grid.build_error(
            f"it holds numbered pairs up to {indices[:, 0].max():,.0f} and "
            f"{indices[:, 1].max():,.0f}, and either column may be the miRNAs. Set mirna_column "
            "and disease_column, and name the numbers with mirna_names and disease_names."
        )
    vocabulary.is_mirna_first = is_mirna_first
    mirna_column, disease_column = numbers[:2] if is_mirna_first else numbers[1::-1]
    return replace(options, mirna_column=mirna_column, disease_column=disease_column)


def score_index_fit(indices: Matrix, counts: list[int]) -> int:
    """Return how many of two index columns reach the end of their lists; -1 if one overflows.

    A count of 0 stands for an absent list.
    """
    score = 0
    for column, count, other_count in zip(indices.T, counts, counts[::-1], strict=True):
        offset = _infer_offset(column, count, other_count)
        if count and column.max() - offset > count:
            return -1
        score += bool(count) and column.max() - offset >= count - 1
    return score


def _infer_offset(indices: Matrix, count: int, other_count: int) -> int:
    """Return `other_count` if the nodes of this side are numbered after those of the other."""
    return other_count if indices.max() > count and indices.min() >= other_count else 0


def resolve_indices(
    columns: Mapping[Side, CellGrid], options: ReadOptions, vocabulary: Vocabulary
) -> dict[Side, pd.Categorical]:
    """Return the names for one column of indices on each side that has a name list."""
    indices, bases = {}, {}
    for side, cells in columns.items():
        count = len(vocabulary.name_lists[side])
        other_count = sum(map(len, vocabulary.name_lists.values())) - count
        numbers = cells.require_numbers()[:, 0]
        indices[side] = numbers - _infer_offset(numbers, count, other_count)
        allowed = (0, 1) if options.first_index is None else (options.first_index,)
        is_valid = {base: np.isin(indices[side] - base, np.arange(count)) for base in allowed}
        bases[side] = {base for base in allowed if is_valid[base].all()}
        if not bases[side]:
            row = int(max(is_valid.values(), key=np.sum).argmin())
            problem = f"is not an index of {side}_names, which has {count:,} names."
            raise cells.build_error(f"{cells.describe_cell(row, 0)} {problem}", row)
    names = {}
    for side, cells in columns.items():
        name_list = vocabulary.name_lists[side]
        own_base = {int(text) for text in [*vocabulary.identifiers[side]][:1] if text.isdecimal()}
        hints: list[Container[int | None]] = [
            *bases.values(),
            [vocabulary.first_index],
            [*own_base],
        ]
        for hint in hints:
            bases[side] = {base for base in bases[side] if base in hint} or bases[side]
        if len(bases[side]) > 1:
            raise cells.build_error(
                f"its {DISPLAY_NAMES[side]} numbers run from {indices[side].min():.0f} to "
                f"{indices[side].max():.0f} for {len(name_list)} names, so they may be 0-based or "
                "1-based. Set first_index=0 or first_index=1."
            )
        vocabulary.first_index = min(bases[side])
        codes = indices[side].astype(int) - vocabulary.first_index
        if (
            side in vocabulary.uncertain_headers
            and 0 < len(name_list) - 1 - codes.max() <= MAX_TITLE_ROWS
        ):
            raise cells.build_error(
                f"no pair has the last name of {side}_names, so its first line, "
                f"{quote_text(name_list[0])}, may be a heading. Set "
                f"{side}_names=PATH[header=true] or {side}_names=PATH[header=false], and "
                "remove any titles."
            )
        names[side] = build_categorical(codes, name_list)
    return names
