"""Long tables, with one pair per row: the header, the role of each column, and the names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mdabench.arrays import Mask
from mdabench.data.names import HUMAN, fold_name, standardize_mirna_name
from mdabench.exceptions import MdabenchError
from mdabench.formatting import format_count, format_list, quote_text
from mdabench.reading.cells import (
    EMPTY,
    MAX_HEADER_ROWS,
    MISSING,
    NUMBER,
    CellGrid,
    build_categorical,
)
from mdabench.reading.headings import TOTAL_LABEL, infer_role
from mdabench.reading.names import Vocabulary
from mdabench.reading.numbered_pairs import resolve_indices
from mdabench.reading.options import DISPLAY_NAMES, SIDES, ReadOptions, Side

#: A larger fraction of numeric rows without names indicates a wrongly inferred layout.
_MAX_SKIPPED_FRACTION = 0.05
#: miRBase's prefix for the folded names and NCBI taxonomy IDs of common species.
_SPECIES_PREFIXES = {
    name: prefix
    for prefix, names in {
        HUMAN: ("homosapiens", "hsapiens", "human", "hsa", "9606"),
        "mmu-": ("musmusculus", "mouse", "mmu", "10090"),
        "rno-": ("rattusnorvegicus", "rat", "rno", "10116"),
    }.items()
    for name in names
}


@dataclass(frozen=True, eq=False)
class LongTable:
    """A grid separated into its header and its data rows.

    Attributes:
        body: The data rows.
        sample: A sample of `body`, for inference.
        headings: The heading of each column, or "".
    """

    body: CellGrid
    sample: CellGrid
    headings: list[str]
    options: ReadOptions
    vocabulary: Vocabulary

    @classmethod
    def from_grid(cls, grid: CellGrid, options: ReadOptions, vocabulary: Vocabulary) -> LongTable:
        """Locate the header, and drop the title lines above it."""
        top = grid.select_cells(slice(MAX_HEADER_ROWS))
        has_mirna = top.match_strings(vocabulary.is_mirna).any(axis=1)
        first_row = int(has_mirna.argmax()) if has_mirna.any() else top.height
        requested = {fold_name(options.get_column(role) or "") for role in (*SIDES, "score")} - {""}
        preamble = top.select_cells(slice(first_row))
        is_heading = preamble.match_strings(lambda s: infer_role(s) or fold_name(s) in requested)
        string_counts = (preamble.codes >= 0).sum(axis=1)
        filled_counts = (top.codes != EMPTY).sum(axis=1)
        header_scores = is_heading.sum(axis=1) * (string_counts >= min(2, filled_counts[-1]))
        header_row, start = None, first_row if has_mirna.any() else 0
        if header_scores.any():
            header_row = first_row - 1 - int(header_scores[::-1].argmax())
            start = header_row + 1
        elif start and string_counts[-1] >= filled_counts[first_row] - 1:
            header_row = first_row - 1
        elif not has_mirna.any() and top.height > 1 and _has_numeric_body(top):
            header_row, start = 0, 1
        headings = [""] * grid.width if header_row is None else grid.get_row_texts(header_row)
        body = grid.select_cells(slice(start, None))
        if not body.height:
            raise grid.build_error("there are no rows under the header.", header_row)
        sample = body.sample_rows()
        # R writes no heading for its row names, which shifts the other headings to the left.
        if headings[0] and not headings[-1] and (sample.codes[:, -1] != EMPTY).all():
            column = int(sample.match_strings(vocabulary.is_mirna).sum(axis=0).argmax())
            if column and infer_role(headings[column - 1]) == "mirna":
                headings = ["", *headings[:-1]]
        return cls(body, sample, headings, options, vocabulary)

    def find_column(self, role: str) -> int | None:
        """Return the column to which an option, or else the header, assigns `role`."""
        if (choice := self.options.get_column(role)) is not None:
            return self._resolve_column(role, choice) if choice else None
        columns = self.list_columns(role)
        if role in SIDES and len(columns) > 1:  # As with disease_id beside disease_name.
            columns = [c for c in columns if fold_name(self.headings[c])[-2:] != "id"] or columns
        if len(columns) > 1:
            raise self.build_ambiguity_error(role, columns)
        return columns[0] if columns else None

    def list_columns(self, role: str | None) -> list[int]:
        """Return the columns whose heading has `role`."""
        return [column for column, text in enumerate(self.headings) if infer_role(text) == role]

    def list_majority_columns(self, mask: Mask) -> list[int]:
        """Return the columns in which `mask` covers most of the sample's filled cells."""
        is_filled = (self.sample.codes >= 0) | (self.sample.codes == NUMBER)
        return np.flatnonzero(2 * mask.sum(axis=0) > is_filled.sum(axis=0)).tolist()

    def list_numeric_columns(self) -> list[int]:
        """Return the columns that hold mostly numbers."""
        return self.list_majority_columns(self.sample.codes == NUMBER)

    def find_mirna_column(self) -> int:
        """Return the miRNA column, by option, heading or content."""
        if (column := self.find_column("mirna")) is not None:
            return column
        counts = self.sample.match_strings(self.vocabulary.is_mirna).sum(axis=0)
        if not counts.any():
            fields = format_list(list(map(quote_text, self.body.get_row_texts(0))), 4)
            problem = f"no column holds miRNA names; the line has {fields}."
            raise self.body.build_error(f"{problem} Set mirna_column and disease_column.", 0)
        if len(columns := np.flatnonzero(2 * counts > counts.max()).tolist()) > 1:
            raise self.build_ambiguity_error("mirna", columns)
        return columns[0]

    def find_disease_column(self) -> int | None:
        """Return the disease column, by option, heading or content; None for a single disease."""
        if (column := self.find_column("disease")) is not None or self.options.disease:
            return column
        unassigned = set(self.list_columns(None)) - {self.find_mirna_column()}
        columns = [c for c in self.list_majority_columns(self.sample.codes >= 0) if c in unassigned]
        for predicate in (self.vocabulary.is_disease, self.vocabulary.is_disease_like):
            counts = self.sample.select_cells(columns=columns).match_strings(predicate).sum(axis=0)
            if counts.any() and (2 * counts > counts.max()).sum() == 1:
                return columns[counts.argmax()]
        if self.vocabulary.is_disease(self.body.title):
            return None
        if len(columns) > 1:
            raise self.build_ambiguity_error("disease", columns)
        return columns[0] if columns else None

    def describe_column(self, column: int) -> str:
        """Return the number of a column, with its heading if it has one."""
        heading = f" ({quote_text(self.headings[column])})" if self.headings[column] else ""
        return f"column {self.body.column_numbers[column]}{heading}"

    def build_ambiguity_error(self, role: str, columns: list[int]) -> MdabenchError:
        """Return the error for a `role` that any of `columns` may have."""
        choices = [
            f"{self.describe_column(c)} has {quote_text(self.body.get_text(0, c))}" for c in columns
        ]
        return self.body.build_error(
            f"the {DISPLAY_NAMES.get(role, role)} column is ambiguous: {format_list(choices, 4)}. "
            f"Set {role}_column to its heading or number.",
            0,
        )

    def _resolve_column(self, role: str, choice: str) -> int:
        numbers = [str(number) for number in self.body.column_numbers]
        folded = [fold_name(heading) or heading for heading in self.headings]
        for keys, key in ((numbers, choice), (self.headings, choice), (folded, fold_name(choice))):
            if key and key in keys:
                return keys.index(key)
        columns = format_list([self.describe_column(column) for column in range(self.body.width)])
        raise self.body.build_error(f"{role}_column={choice} is not among its columns: {columns}.")


def _has_numeric_body(grid: CellGrid) -> bool:
    """Return whether the first row is all strings, above a column that is all numbers."""
    is_number = ~np.isnan(grid.numbers)
    return bool(not is_number[0].any() and is_number[1:].all(axis=0).any())


@dataclass(frozen=True, eq=False)
class PairRows:
    """The rows of a long table that name a miRNA and a disease, and the columns of the names."""

    grid: CellGrid
    mirnas: pd.Categorical
    diseases: pd.Categorical
    name_columns: list[int]
    notes: list[str]


def extract_pair_rows(table: LongTable, default_disease: str = "") -> PairRows:
    """Return the rows that name a pair. `default_disease` replaces a missing disease column."""
    mirna_column, disease_column = table.find_mirna_column(), table.find_disease_column()
    body = table.body
    notes: list[str] = []
    columns: dict[Side, int] = {"mirna": mirna_column}
    columns |= {} if disease_column is None else {"disease": disease_column}
    names = _read_name_columns(table, columns, notes)
    mirnas = names["mirna"]
    if disease_column is not None:
        diseases = names["disease"]
    elif disease := table.options.disease or default_disease:
        diseases = build_categorical(np.zeros(body.height, dtype=np.int8), [disease])
        if not table.options.disease:
            notes.append("With no disease column, the disease is the name of the file or sheet.")
    else:
        raise body.build_error("no column holds diseases. Set disease_column, or disease=NAME.")
    if not (is_pair := _mask_pairs(mirnas, diseases, table.vocabulary)).all():
        notes.append(_describe_skipped_rows(table, ~is_pair, list(columns.values())))
    if (species_column := _find_species_column(table, list(columns.values()))) is not None:
        mirnas, is_pair = _select_species(table, species_column, mirnas, is_pair, notes)
    if not is_pair.all():
        body = body.select_cells(is_pair)
        mirnas, diseases = (
            build_categorical(names.codes[is_pair], list(names.categories))
            for names in (mirnas, diseases)
        )
    if disease_column is None:
        return PairRows(body, mirnas, diseases, [mirna_column], notes)
    _check_unquoted_names(table, body, disease_column)
    return PairRows(body, mirnas, diseases, [mirna_column, disease_column], notes)


def _read_name_columns(
    table: LongTable, columns: dict[Side, int], notes: list[str]
) -> dict[Side, pd.Categorical]:
    """Return the names in `columns`, looking up indices and IDs in the name lists."""
    vocabulary, names, index_columns = table.vocabulary, {}, {}
    numeric_columns = table.list_majority_columns(~np.isnan(table.sample.numbers))
    for side, column in columns.items():
        texts = table.body.get_column_texts(column)
        identifiers = vocabulary.identifiers.get(side, {})
        # Consecutive numbers in a list may be a row index that the pairs do not use.
        is_counter = [*identifiers] in (
            [str(n + b) for n in range(len(identifiers))] for b in (0, 1)
        )
        is_filled, distinct_count = texts.codes >= 0, len(texts.categories)
        if not is_counter and texts.categories.isin(identifiers).all():
            texts = build_categorical(texts.codes, [identifiers[key] for key in texts.categories])
        elif column in numeric_columns and side in vocabulary.name_lists:
            index_columns[side] = table.body.select_cells(columns=[column])
        # With merged spreadsheet cells, each name occurs once, in the first row of its block.
        elif (
            is_filled[0]
            and 1 < 2 * distinct_count <= len(texts)
            and is_filled.sum() == distinct_count
        ):
            notes.append(f"An empty {DISPLAY_NAMES[side]} cell was read as the name above it.")
            texts = texts[np.flatnonzero(is_filled)[is_filled.cumsum() - 1]]
        names[side] = texts
    if index_columns:
        names |= resolve_indices(index_columns, table.options, vocabulary)
        layout = " and ".join(
            f"{DISPLAY_NAMES[side]}s in {table.describe_column(columns[side])}"
            for side in index_columns
        )
        notes.append(f"Read as numbered pairs, counted from {vocabulary.first_index}: {layout}.")
    return names


def _mask_pairs(mirnas: pd.Categorical, diseases: pd.Categorical, vocabulary: Vocabulary) -> Mask:
    """Exclude totals, repeated headers and wrapped prose from a table of mostly miRNAs."""

    def mask_rows(predicate: Callable[[str], Any]) -> Mask:
        return np.array([*map(predicate, mirnas.categories), False], dtype=bool)[mirnas.codes]

    is_named = (mirnas.codes >= 0) & (diseases.codes >= 0)
    if all(map(vocabulary.is_mirna, mirnas.categories)):
        return is_named
    if 2 * (is_mirna := mask_rows(vocabulary.is_mirna)).sum() < len(mirnas):
        return is_named
    # A single word without a digit, such as bantam, is a name if its disease occurs elsewhere.
    is_word = mask_rows(lambda name: name.isalpha() and not TOTAL_LABEL.fullmatch(name))
    is_word &= np.isin(diseases.codes, diseases.codes[is_mirna])
    return is_named & (is_mirna | is_word | mask_rows(lambda name: any(map(str.isdigit, name))))


def _find_species_column(table: LongTable, name_columns: list[int]) -> int | None:
    column = table.find_column("species")
    if column is not None or table.options.species_column is not None:
        return column
    is_species = table.sample.match_strings(lambda text: fold_name(text) in _SPECIES_PREFIXES)
    return next((c for c in table.list_majority_columns(is_species) if c not in name_columns), None)


def _select_species(
    table: LongTable, column: int, mirnas: pd.Categorical, is_pair: Mask, notes: list[str]
) -> tuple[pd.Categorical, Mask]:
    """Keep only the human rows or, if there are none, give each miRNA its species prefix."""
    species = pd.Series(table.body.get_column_texts(column), dtype="str")
    # A cell may list several species, or a strain in parentheses.
    prefixes_by_text = {
        text: {_SPECIES_PREFIXES.get(fold_name(part), "") for part in re.split(r"[,;/(]", text)}
        for text in species.dropna().unique()
    }
    is_human = species.isin([text for text, p in prefixes_by_text.items() if HUMAN in p]).to_numpy()
    is_other = is_pair & species.notna().to_numpy() & ~is_human
    if not is_other.any():
        return mirnas, is_pair
    if (is_pair & is_human).any():
        counts = [
            f"{quote_text(str(t))} ({n:,})" for t, n in species[is_other].value_counts().items()
        ]
        skipped = format_count(int(is_other.sum()), "row")
        notes.append(f"Skipped {skipped} of other species than human: {format_list(counts, 4)}.")
        return mirnas, is_pair & ~is_other
    names = np.asarray(mirnas, dtype=object)
    for row in np.flatnonzero(is_other).tolist():
        name = standardize_mirna_name(names[row]) or ""
        if name.startswith(HUMAN) and not names[row].lower().startswith("hsa"):
            if not (prefix := max(prefixes_by_text[species[row]])):
                raise table.body.build_error(
                    f"{quote_text(names[row])} would be read as human, but the species is "
                    f"{table.body.describe_cell(row, column)}. Add miRBase's species prefix to "
                    "the names, or set species_column=none.",
                    row,
                )
            names[row] = prefix + name.removeprefix(HUMAN)
    notes.append(f"miRNAs without a prefix take the species in {table.describe_column(column)}.")
    return pd.Categorical(names), is_pair


def _describe_skipped_rows(table: LongTable, is_skipped: Mask, name_columns: list[int]) -> str:
    row_count, rows = table.body.height, table.body.select_cells(is_skipped)
    is_mirna = rows.match_strings(table.vocabulary.is_mirna)
    if (is_shifted := is_mirna.any(axis=1) & ~is_mirna[:, table.find_mirna_column()]).any():
        problem = "its miRNA is in another column. Quote names that contain the separator."
        raise rows.build_error(problem, int(is_shifted.argmax()))
    # Repeated headers and comments may be numerous, but they hold no numbers.
    numeric_count = (rows.codes == NUMBER).any(axis=1).sum()
    if (
        rows.height > min(row_count - 1, row_count / 2 + 1)
        or numeric_count > 3 + _MAX_SKIPPED_FRACTION * row_count
    ):
        problem = f"it lacks a miRNA or a disease, as {rows.height:,} of {row_count:,} rows do."
        raise rows.build_error(f"{problem} Check the separator and the columns.", 0)
    lines = format_list([str(number) for number in rows.line_numbers], 5)
    note = f"Skipped {format_count(rows.height, 'line')} without a miRNA and a disease: {lines}."
    if rows.missing_markers and (rows.codes[:, name_columns] == MISSING).any():
        note += f" Read as missing: {format_list(list(map(quote_text, rows.missing_markers)))}."
    return note


def _check_unquoted_names(table: LongTable, body: CellGrid, disease_column: int) -> None:
    """Reject an unquoted "Lymphoma, B-Cell", which spans two comma-separated fields."""
    next_column = disease_column + 1
    if body.separator != "," or table.options.disease_column or table.headings[-1]:
        return
    if next_column in (body.width, table.find_mirna_column()):
        return
    is_long, has_string = body.codes[:, -1] != EMPTY, body.codes[:, next_column] >= 0
    if (has_string & ~is_long).any() or (is_long.all() and not any(table.headings)):
        return
    if has_string.any():
        row = int(has_string.argmax())
        first, second = (quote_text(body.get_text(row, c)) for c in (disease_column, next_column))
        raise body.build_error(
            f"{second} follows {first} in a separate field. Quote names that contain commas or, "
            "if the name is complete, set disease_column.",
            row,
        )
