"""Extraction of scored pairs from a grid: a matrix, a long table or ranked lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mdabench.arrays import Indices, Matrix
from mdabench.formatting import quote_text
from mdabench.reading.cells import EMPTY, NUMBER, CellGrid, build_categorical, has_fractions
from mdabench.reading.headings import infer_role
from mdabench.reading.long_tables import LongTable, PairRows, extract_pair_rows
from mdabench.reading.matrices import LabeledMatrix, is_matrix
from mdabench.reading.names import Vocabulary
from mdabench.reading.options import ReadOptions

_WITHIN_DISEASE_NOTE = (
    "best first. Ranks are comparable only within a disease, so prefer macro_auprc and local_auroc"
)


@dataclass(frozen=True, eq=False)
class PairScores:
    """A value for each pair, with the names as the file spells them.

    Attributes:
        values: One value per pair; NaN where the file has none.
        is_ranking: Whether the values are negated ranks.
        within_disease: Whether the values are comparable only within a disease.
    """

    mirnas: pd.Categorical
    diseases: pd.Categorical
    values: Matrix
    notes: list[str]
    is_ranking: bool = False
    within_disease: bool = False

    @classmethod
    def from_matrix(
        cls, values: Matrix, rows: Sequence[str], columns: Sequence[str], notes: list[str]
    ) -> PairScores:
        """Flatten a matrix with the names `rows` and `columns`."""
        row_codes, column_codes = np.indices(values.shape, dtype=np.int32).reshape(2, -1)
        names = build_categorical(row_codes, rows), build_categorical(column_codes, columns)
        return cls(*names, values.ravel(), notes)


def extract_scores(grid: CellGrid, options: ReadOptions, vocabulary: Vocabulary) -> PairScores:
    """Infer the layout of `grid` and return its scored pairs."""
    has_mirna_lists = (grid.sample_rows().match_strings(vocabulary.is_mirna).sum(axis=1) > 1).any()
    may_be_ranked = has_mirna_lists and not options.implies_long_table
    if may_be_ranked and (scores := _extract_ranked_lists(grid, vocabulary)):
        return scores
    if is_matrix(grid, options, vocabulary):
        matrix = LabeledMatrix.from_grid(grid, vocabulary)
        return PairScores.from_matrix(*matrix.resolve_axes(options, vocabulary))
    return _extract_long_scores(LongTable.from_grid(grid, options, vocabulary))


def _extract_long_scores(table: LongTable) -> PairScores:
    rows = extract_pair_rows(table, default_disease=table.body.title)
    if (column := _find_score_column(table, rows)) is None:
        return _rank_by_row_order(rows)
    _check_unquoted_decimals(table, rows.grid, column)
    values = rows.grid.select_cells(columns=slice(column, column + 1)).require_numbers()[:, 0]
    note = f"Read as a long table, with scores from {table.describe_column(column)}."
    role = infer_role(table.headings[column])
    if table.options.lower_is_better is None:
        if role == "rank":
            notes = [f"{note} They are ranks, so lower is better.", *rows.notes]
            return PairScores(rows.mirnas, rows.diseases, -values, notes, is_ranking=True)
        if role == "cost" or _is_increasing_with_rank(table, rows, values):
            raise rows.grid.build_error(
                f"lower values of {table.describe_column(column)}, such as "
                f"{rows.grid.get_text(0, column)}, appear to be better. "
                "Set lower_is_better=true or lower_is_better=false.",
                0,
            )
    return PairScores(rows.mirnas, rows.diseases, values, [note, *rows.notes])


def _find_score_column(table: LongTable, rows: PairRows) -> int | None:
    """Return the score column, or None for a table that has only names."""
    if table.options.score_column is not None:
        return table.find_column("score")
    grid, score_headed = rows.grid, table.list_columns("score")
    other_columns = [column for column in range(grid.width) if column not in rows.name_columns]
    numeric_candidates = {
        column
        for column in set(table.list_numeric_columns()).intersection(other_columns)
        if (role := infer_role(table.headings[column])) in (None, "cost", "score")
        or (role == "label" and has_fractions(grid.numbers[:, column]))
    }
    candidates = sorted(numeric_candidates.union(score_headed))
    if len(candidates) < 2 and (columns := candidates or table.list_columns("rank")):
        return columns[0]
    if candidates:
        # Labels and counters are excluded only in favor of a column that cannot be either.
        columns = [column for column in candidates if not _is_label_or_counter(grid, column)]
        if not columns and len(score_headed) == 1:
            return score_headed[0]
        columns = [column for column in columns if column in score_headed or not score_headed]
        if len(columns) == 1 and (score_headed or has_fractions(grid.numbers[:, columns[0]])):
            return columns[0]
        raise table.build_ambiguity_error("score", candidates)
    if not other_columns:
        return None
    if not table.headings[last := other_columns[-1]]:
        grid.select_cells(columns=[last]).require_numbers("For a ranking, set score_column=none.")
    raise grid.build_error(
        f"no column holds scores; {table.describe_column(last)} has "
        f"{quote_text(grid.get_text(0, last))}. Set score_column to a heading or a number, or to "
        "none if the rows are in ranked order.",
        0,
    )


def _is_label_or_counter(grid: CellGrid, column: int) -> bool:
    values = grid.numbers[~np.isnan(grid.numbers[:, column]), column]
    if np.isin(values, (-1, 0, 1)).all():
        return True
    if has_fractions(values):
        return False
    is_counter = values[0] in (0, 1) and ((np.diff(values) == 1) | (values[1:] == values[0])).all()
    return bool(is_counter or (column == 0 and len(np.unique(values)) == len(values)))


def _is_increasing_with_rank(table: LongTable, rows: PairRows, values: Matrix) -> bool:
    for column in table.list_columns("rank"):
        is_same_disease = rows.diseases.codes[1:] == rows.diseases.codes[:-1]
        agreement = np.sign(np.diff(rows.grid.numbers[:, column]) * np.diff(values))
        if np.nansum(agreement[is_same_disease]) > 0:
            return True
    return False


def _check_unquoted_decimals(table: LongTable, grid: CellGrid, column: int) -> None:
    """Reject an unquoted 0,52, which spans two comma-separated fields."""
    has_extra_column = table.headings[column] and not table.headings[-1]
    if grid.separator != "," or not has_extra_column or table.options.score_column:
        return
    is_long = grid.codes[:, -1] != EMPTY
    is_integer = not has_fractions(grid.numbers[is_long, column])
    if is_long.any() and is_integer and (grid.codes[is_long, column + 1] == NUMBER).all():
        row = int(is_long.argmax())
        raise grid.build_error(
            f"{grid.get_text(row, column)},{grid.get_text(row, column + 1)} is two fields, one "
            "more than the header has. Quote decimal commas or, for integers, set score_column.",
            row,
        )


def _extract_ranked_lists(grid: CellGrid, vocabulary: Vocabulary) -> PairScores | None:
    """Read one row or column per disease: its name, then miRNAs. None for any other layout."""
    is_mirna = grid.match_strings(vocabulary.is_mirna)
    first_row, first_column = (int(is_mirna.any(axis=axis).argmax()) for axis in (1, 0))
    codes = grid.codes[first_row:, first_column:]
    if 2 * is_mirna.sum() <= (codes != EMPTY).sum() + (codes < EMPTY).sum():
        return None
    layouts = {}
    if first_column:
        layouts["row"] = grid.codes[first_row:, first_column - 1], codes
    if first_row:
        layouts["column"] = grid.codes[first_row - 1, first_column:], codes.T

    def count_diseases(layout: str) -> tuple[int, int]:
        names = {grid.strings[code] for code in layouts[layout][0] if code >= 0}
        return sum(map(vocabulary.is_disease, names)), len(names)

    if not layouts or not count_diseases(layout := max(layouts, key=count_diseases))[1]:
        raise grid.build_error("it lists miRNAs, but no disease before or above them.", first_row)
    diseases, lists = layouts[layout]
    if 2 * len(np.unique(diseases[diseases >= 0])) <= (diseases >= 0).sum():
        return None  # A long table with two columns of miRNA names.
    list_indices, ranks = np.nonzero((lists >= 0) & (diseases >= 0)[:, None])
    return PairScores(
        build_categorical(lists[list_indices, ranks], grid.strings),
        build_categorical(diseases[list_indices], grid.strings),
        -1.0 - ranks,
        [f"Read as ranked lists, a {layout} for each disease, {_WITHIN_DISEASE_NOTE}."],
        is_ranking=True,
        within_disease=True,
    )


def _rank_by_row_order(rows: PairRows) -> PairScores:
    """Rank within each disease if its rows are contiguous, and globally otherwise."""
    mirnas, diseases = rows.mirnas, rows.diseases
    is_grouped = _is_contiguous(diseases)
    ranks: Indices = np.arange(len(diseases))
    if is_grouped:
        ranks = pd.Series(ranks).groupby(diseases.codes).cumcount().to_numpy()
    has_repeats = len(diseases.categories) > 1 and len(mirnas.categories) < len(mirnas)
    has_fixed_order = is_grouped and (pd.Series(ranks).groupby(mirnas.codes).nunique() == 1).all()
    groups = pd.Series(mirnas, dtype="str").groupby(diseases.codes)
    is_alphabetical = len(mirnas) > 5 and groups.is_monotonic_increasing.all()
    if is_alphabetical or (has_repeats and (has_fixed_order or _is_contiguous(mirnas))):
        raise rows.grid.build_error(
            "it has no column of scores, and its rows are ordered by miRNA name, not by rank."
        )
    scope = (
        f"for each disease, {_WITHIN_DISEASE_NOTE}" if is_grouped else "of all pairs, best first"
    )
    notes = [f"With no column of scores, assumed to be a ranked list {scope}.", *rows.notes]
    return PairScores(mirnas, diseases, -1.0 - ranks, notes, True, is_grouped)


def _is_contiguous(names: pd.Categorical) -> bool:
    return int(np.count_nonzero(np.diff(names.codes))) + 1 == len(names.categories)
