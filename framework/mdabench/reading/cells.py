"""The grid of typed cells that every format is read into, and the parser of cell text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mdabench.arrays import Indices, Mask, Matrix
from mdabench.exceptions import MdabenchError
from mdabench.formatting import quote_text
from mdabench.reading.options import check_limits

#: Codes of the cells that hold no string. MISSING is an explicit marker, such as NA.
EMPTY, MISSING, NUMBER = -1, -2, -3
#: The number of non-empty rows that are searched for a header.
MAX_HEADER_ROWS = 50
#: The encodings that are tried although a file cannot declare them, with their display names.
GUESSED_ENCODINGS = {"cp1252": "Windows-1252", "gb2312": "GB2312"}
_PADDED_INTEGER = r"^0\d+$"
_SAMPLE_ROW_COUNT = 200
_BATCH_SIZE = 1 << 16
_SWAP_DECIMAL_MARKS = bytes.maketrans(b",.", b".,")
_GROUP_SEPARATORS = " \u00a0\u202f'\u2019"
_MISSING_MARKER = re.compile(
    r"[-+]?nan|<?n\.?/?a\.?>?|nat|null|none|missing|[-?.\u2013\u2014]+|#[a-z/0]+[!?]|#n/a"
)
_NUMERIC_KEYWORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
_NUMERIC_KEYWORDS |= {"infinity": np.inf, "-infinity": -np.inf}


@dataclass(frozen=True, eq=False)
class CellGrid:
    """A rectangular table in which each cell is empty, missing, a number or a string.

    Attributes:
        source_name: The file, with its sheet or archive member, for messages.
        codes: For each cell, its index in `strings`, or EMPTY, MISSING or NUMBER.
        numbers: For each cell, its numeric value or NaN. A zero-padded integer is a string, since
            it may be an ID, and has its value here too.
        strings: The strings that `codes` refers to.
        line_numbers: The 1-based line of each row in the file.
        column_numbers: The 1-based position of each column in the file.
        title: The name of the file or sheet, which may be a disease name.
        short_lines: The lines of a text file that have fewer fields than most.
        separator: The field separator of a text file.
        encoding: The character encoding of a text file.
        missing_markers: The spellings of the missing cells, for messages.
    """

    source_name: str
    codes: Indices
    numbers: Matrix
    strings: Sequence[str]
    line_numbers: Indices
    column_numbers: Indices
    title: str = ""
    short_lines: Sequence[int] = ()
    separator: str = ""
    encoding: str = ""
    missing_markers: Sequence[str] = ()

    @classmethod
    def from_arrays(
        cls, source_name: str, codes: Indices, numbers: Matrix, strings: Sequence[str] = ()
    ) -> CellGrid:
        """Build a grid whose rows and columns are numbered from 1."""
        line_numbers, column_numbers = (np.arange(1, size + 1) for size in codes.shape)
        return cls(source_name, codes, numbers, strings, line_numbers, column_numbers)

    @classmethod
    def from_numbers(cls, source_name: str, numbers: Matrix) -> CellGrid:
        """Build a grid of numbers, in which NaN is a missing cell."""
        codes = np.where(np.isnan(numbers), np.int32(MISSING), np.int32(NUMBER))
        return cls.from_arrays(source_name, codes, numbers)

    @property
    def height(self) -> int:
        return len(self.line_numbers)

    @property
    def width(self) -> int:
        return len(self.column_numbers)

    def select_cells(self, rows: Any = slice(None), columns: Any = slice(None)) -> CellGrid:
        """Return the subgrid at a slice, an index list or a mask for each axis."""
        rows, columns = _convert_to_slice(rows), _convert_to_slice(columns)
        return replace(
            self,
            codes=self.codes[rows][:, columns],
            numbers=self.numbers[rows][:, columns],
            line_numbers=self.line_numbers[rows],
            column_numbers=self.column_numbers[columns],
        )

    def sample_rows(self) -> CellGrid:
        """Return the first rows and evenly spaced later ones, for layout inference."""
        count = min(self.height, _SAMPLE_ROW_COUNT)
        spaced_rows = np.linspace(0, self.height - 1, count, dtype=int)
        return self.select_cells(np.union1d(np.arange(count), spaced_rows))

    def match_strings(self, predicate: Callable[[str], Any]) -> Mask:
        """Return the mask of the string cells that satisfy `predicate`."""
        matches = np.zeros(len(self.strings) - NUMBER, dtype=bool)
        for code in np.unique(self.codes[self.codes >= 0]).tolist():
            matches[code] = bool(predicate(self.strings[code]))
        return matches[self.codes]

    def get_text(self, row: int, column: int) -> str:
        """Return one cell as text; "" if it is empty or missing."""
        code = self.codes[row, column]
        if code == NUMBER:
            return f"{self.numbers[row, column]:.15g}"
        return self.strings[code] if code >= 0 else ""

    def get_row_texts(self, row: int) -> list[str]:
        """Return one row as text."""
        return [self.get_text(row, column) for column in range(self.width)]

    def get_column_texts(self, column: int) -> pd.Categorical:
        """Return one column as text, with NaN for empty and missing cells."""
        codes, strings = self.codes[:, column], list(self.strings)
        if (is_number := codes == NUMBER).any():
            indices, numbers = pd.factorize(self.numbers[is_number, column])
            codes = codes.copy()
            codes[is_number] = len(strings) + indices
            strings += [f"{number:.15g}" for number in numbers]
        return build_categorical(codes, strings)

    def require_numbers(self, remedy: str = "") -> Matrix:
        """Return `numbers`, or raise `MdabenchError` with `remedy` at the first string cell."""
        if self.codes.max(initial=EMPTY) >= 0 and (
            len(indices := np.argwhere((self.codes >= 0) & np.isnan(self.numbers)))
        ):
            row, column = indices[0].tolist()
            if re.fullmatch(r"[-+]?\d+([,.]\d+)+", self.get_text(row, column)):
                remedy = "If it is one, set decimal=comma or decimal=point."
            problem = f"{self.describe_cell(row, column)} is not a number. {remedy}"
            raise self.build_error(problem.strip(), row)
        return self.numbers

    def describe_cell(self, row: int, column: int) -> str:
        """Return the quoted text of a cell and its column number."""
        return f"{quote_text(self.get_text(row, column))} in column {self.column_numbers[column]}"

    def describe_encoding(self) -> list[str]:
        """Return the audit note that names the encoding; empty for a binary format."""
        is_guess = self.encoding in GUESSED_ENCODINGS.values()
        hint = ", a guess; if names are garbled, set encoding=NAME" if is_guess else ""
        return [f"Decoded as {self.encoding}{hint}."] if self.encoding else []

    def build_error(self, problem: str, row: int | None = None) -> MdabenchError:
        """Return an error that names the source and, if `row` is given, its line."""
        location = "" if row is None else f", line {self.line_numbers[row]}"
        return MdabenchError(f"{self.source_name}{location}: {problem}")


def build_categorical(codes: Indices, strings: Sequence[str]) -> pd.Categorical:
    """Return `strings` at `codes`, with NaN for negative codes and no unused category."""
    new_codes = np.full(len(strings) - NUMBER, -1, dtype=np.int32)
    new_codes[codes] = 0
    new_codes[NUMBER:] = -1
    used = np.flatnonzero(new_codes == 0).tolist()
    new_codes[used], names = pd.factorize(pd.Index([strings[code] for code in used], dtype="str"))
    return pd.Categorical.from_codes(new_codes[codes], pd.Index(names), validate=False)


def has_fractions(numbers: Matrix) -> bool:
    """Return whether any finite value is not an integer."""
    return bool((numbers > np.floor(numbers)).any())


def _convert_to_slice(selection: Any) -> Any:
    """Replace a contiguous mask with a slice, which selects without copying."""
    if not isinstance(selection, np.ndarray) or selection.dtype != bool or not selection.any():
        return selection
    start, count = int(selection.argmax()), int(np.count_nonzero(selection))
    return slice(start, start + count) if selection[start : start + count].all() else selection


def build_number_pattern(decimal_mark: str, thousands_mark: str = "") -> str:
    """Return the regular expression of a number with these marks."""
    integer = rf"(?:[1-9]\d{{0,2}}(?:[{thousands_mark}{_GROUP_SEPARATORS}]\d{{3}})+|\d+)"
    mantissa = rf"(?:{integer}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    return rf"^[-+{chr(0x2212)}]?{mantissa}(?:[eE][-+]?\d+)?%?$"


class CellParser:
    """Converter from the cell texts of one file to codes and numbers, on Arrow kernels."""

    def __init__(self, texts: pa.ChunkedArray, decimal: str | None) -> None:
        #: The code of each string, as the file spells it.
        self.string_codes: dict[str, int] = {}
        self.missing_markers: set[str] = set()
        # Without evidence for either mark, 1,234 stays a string and is rejected as a number.
        marks = {"comma": ",.", "point": ".,", None: (".", "")}
        self._decimal_mark, self._thousands_mark = marks[decimal or _infer_decimal_mark(texts)]
        self.codes, self.numbers = np.empty(len(texts), np.int32), np.empty(len(texts))
        for start in range(0, len(texts), _BATCH_SIZE):
            batch = pa.concat_arrays(texts.slice(start, _BATCH_SIZE).chunks)
            span = slice(start, start + _BATCH_SIZE)
            self.codes[span], self.numbers[span] = self._cast_batch(batch) or self._parse_batch(
                batch
            )

    def build_grid(self, source_name: str, codes: Indices, numbers: Matrix) -> CellGrid:
        """Return the grid of the reshaped results, with whitespace and enclosing quotes removed."""
        texts = (" ".join(text.split()) for text in self.string_codes)
        strings = [t[1:-1].strip() if len(t) > 2 and t[0] == t[-1] in "\"'" else t for t in texts]
        grid = CellGrid.from_arrays(source_name, codes, numbers, strings)
        return replace(grid, missing_markers=sorted(self.missing_markers))

    def _cast_batch(self, batch: pa.Array) -> tuple[Any, Matrix] | None:
        """Cast a batch of plain numbers; None if it holds anything else."""
        if self._decimal_mark == ",":
            validity, offsets, content = batch.buffers()
            swapped = pa.py_buffer(content.to_pybytes().translate(_SWAP_DECIMAL_MARKS))
            buffers = [validity, offsets, swapped]
            batch = pa.Array.from_buffers(batch.type, len(batch), buffers, offset=batch.offset)
        try:
            for part in (batch[:8], batch[-8:], batch):  # A failing cast is slow, so probe first.
                numbers = part.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return None
        may_be_padded = not has_fractions(numbers[:8]) and batch.buffers()[2].size > len(batch)
        if may_be_padded and pc.any(pc.match_substring_regex(batch, _PADDED_INTEGER)).as_py():
            return None
        if not np.isnan(numbers).any():
            return NUMBER, numbers
        is_empty = batch.is_null().to_numpy(zero_copy_only=False)
        return np.select([is_empty, np.isnan(numbers)], [EMPTY, MISSING], NUMBER), numbers

    def _parse_batch(self, batch: pa.Array) -> tuple[Indices, Any]:
        encoded = batch.dictionary_encode(null_encoding="encode")
        texts = pc.utf8_trim_whitespace(encoded.dictionary.fill_null(""))
        pattern = build_number_pattern(self._decimal_mark, self._thousands_mark)
        is_number = pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
        codes, numbers = np.full(len(texts), NUMBER, np.int32), np.full(len(texts), np.nan)
        if is_number.any():
            numbers[is_number] = self._parse_numbers(texts.filter(is_number))
            is_padded = pc.match_substring_regex(texts, _PADDED_INTEGER)
            is_number = is_number & ~is_padded.to_numpy(zero_copy_only=False)
        strings = texts.filter(~is_number).to_pylist()
        codes[~is_number] = [self.string_codes.get(s) or self._assign_code(s) for s in strings]
        for index in np.flatnonzero(~is_number & (codes == NUMBER)):
            numbers[index] = _NUMERIC_KEYWORDS[texts[index].as_py().lower()]
        indices = encoded.indices.to_numpy()
        return codes.take(indices), np.nan if np.isnan(numbers).all() else numbers.take(indices)

    def _assign_code(self, text: str) -> int:
        if text.lower() in _NUMERIC_KEYWORDS:
            return NUMBER
        if _MISSING_MARKER.fullmatch(text.lower()):
            self.missing_markers.add(text)
            return MISSING
        return self.string_codes.setdefault(text, len(self.string_codes)) if text else EMPTY

    def _parse_numbers(self, texts: pa.Array) -> Matrix:
        scale = np.where(pc.ends_with(texts, "%").to_numpy(zero_copy_only=False), 100, 1)
        content = texts.buffers()[2].to_pybytes().decode(errors="ignore")
        replacements = dict.fromkeys(f"{self._thousands_mark}{_GROUP_SEPARATORS}%", "")
        for old, new in (*replacements.items(), ("\u2212", "-"), (self._decimal_mark, ".")):
            if old != new and old in content:
                texts = pc.replace_substring(texts, old, new)
        return texts.cast(pa.float64()).to_numpy() / scale


def _infer_decimal_mark(texts: pa.ChunkedArray) -> str | None:
    """Return the mark under which more sampled cells are numbers; None for a tie."""
    starts = range(0, len(texts), max(100, len(texts) // 50))
    chunks = [chunk for start in starts for chunk in texts.slice(start, 100).chunks]
    sample = pc.utf8_trim_whitespace(pa.chunked_array(chunks, texts.type).drop_null())
    point_count, comma_count = (
        pc.sum(pc.match_substring_regex(sample, build_number_pattern(*marks)), min_count=0).as_py()
        for marks in (".,", ",.")
    )
    return None if point_count == comma_count else "point" if point_count > comma_count else "comma"


def parse_rows(
    source_name: str,
    rows: Mapping[int, Sequence[Any]],
    decimal: str | None,
    columns: Sequence[pa.ChunkedArray] = (),
) -> tuple[CellGrid, list[str]]:
    """Parse rows of any length, and regular columns that fill the row indices between them.

    Returns:
        The grid, and its strings exactly as the file spells them.
    """
    widths = np.array([len(row) for row in rows.values()], dtype=int)
    height = len(rows) + (len(columns[0]) if columns else 0)
    width = max(len(columns), int(widths.max(initial=0)))
    check_limits(source_name, cells=height * width, columns=width)
    ragged = pa.array([str(item) or None for row in rows.values() for item in row], pa.string())
    chunks = [chunk for column in columns for chunk in column.chunks]
    parser = CellParser(pa.chunked_array([*chunks, ragged]), decimal)

    def fill_grid(flat: Any, fill_value: float) -> Any:
        end = len(flat) - len(ragged)
        regular = flat[:end].reshape(len(columns), height - len(rows)).T
        if not rows:
            return regular
        grid = np.full((height, width), fill_value, flat.dtype, order="F")
        grid[np.delete(np.arange(height), list(rows)), : len(columns)] = regular
        row_indices, column_indices = np.nonzero(np.arange(width) < widths[:, None])
        grid[np.array(list(rows))[row_indices], column_indices] = flat[end:]
        return grid

    codes, numbers = fill_grid(parser.codes, EMPTY), fill_grid(parser.numbers, np.nan)
    return parser.build_grid(source_name, codes, numbers), [*parser.string_codes]
