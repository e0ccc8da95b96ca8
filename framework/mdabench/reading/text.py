"""Delimited text. Arrow tokenizes it; this module infers the separator and detects damage."""

import csv
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, islice
from statistics import median, mode

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from mdabench.data.names import standardize_mirna_name
from mdabench.exceptions import MdabenchError
from mdabench.reading.cells import (
    GUESSED_ENCODINGS,
    NUMBER,
    CellGrid,
    build_number_pattern,
    parse_rows,
)
from mdabench.reading.options import ReadOptions, check_limits

_SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "ampersand": "&", "bar": "|"}
_SEPARATORS |= {"spaces": " "}
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", **GUESSED_ENCODINGS}
_LINE_END = re.compile(r"\r\n?|\n")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_NUMBER = re.compile(f"{build_number_pattern('.', ',')}|{build_number_pattern(',', '.')}")
_TOKEN = re.compile(r'"[^"]*"|\S+')
# A zero-padded number is part of a name.
_VALUE = re.compile(r"(?i)(?!0\d)[-+]?(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?|nan?|inf)")
_BLOCK_SIZE = 1 << 20
_SAMPLE_LINE_COUNT = 100
_SAMPLE_LINE_LENGTH = 300
_MIN_MATRIX_WIDTH = 21
_is_mirna = functools.lru_cache(maxsize=1 << 16)(standardize_mirna_name)

type LineSplitter = Callable[[str], list[str]]


class _UnclosedQuoteError(MdabenchError):
    """A quoted field that extends over the following rows."""


def read_text(source_name: str, content: bytes, options: ReadOptions) -> CellGrid:
    """Decode and parse delimited text; raise `MdabenchError` if it is binary, empty or damaged."""
    # Names and numbers are not prose to score an encoding by, so the first valid one is used.
    decoded = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=[options.encoding] if options.encoding else list(_ENCODINGS),
        preemptive_behaviour=False,
    ).best()
    if decoded is None:
        raise MdabenchError(
            f"{source_name} is binary data of an unknown format, or text that is not in "
            f"{options.encoding or ' or '.join(_ENCODINGS.values())}. For text, set encoding=NAME."
        )
    text = str(decoded)
    if control := _CONTROL_CHARACTER.search(text, 0, _BLOCK_SIZE // 10):
        line_number = len(_LINE_END.findall(text, 0, control.start())) + 1
        raise MdabenchError(f"{source_name}, line {line_number}: this is binary data, not a table.")
    lines = (match[0] for match in re.finditer(r"[^\r\n]+", text[:_BLOCK_SIZE]))
    if not (sample := list(islice(filter(str.strip, lines), _SAMPLE_LINE_COUNT))):
        raise MdabenchError(f"{source_name} is empty.")
    utf8 = content if decoded.encoding == "utf_8" else text.encode()
    if not options.separator and all("::" in line for line in sample[1:] or sample):
        # The separator of MovieLens, which recommender code reuses. Arrow takes one character.
        utf8, sample = utf8.replace(b"::", b"\t"), [line.replace("::", "\t") for line in sample]
    separator = _SEPARATORS[options.separator] if options.separator else _infer_separator(sample)
    parse = functools.partial(_parse_text, source_name, utf8, sample, separator, options.decimal)
    try:
        grid = parse(has_quoting=True)
    except _UnclosedQuoteError:
        if separator != "\t":
            raise
        grid = parse(has_quoting=False)  # Database exports do not escape the quotes in prose.
    encoding = options.encoding or _ENCODINGS[decoded.encoding]
    return replace(grid, encoding="ASCII" if content.isascii() else encoding)


def _parse_text(
    source_name: str,
    content: bytes,
    sample: Sequence[str],
    separator: str,
    decimal: str | None,
    has_quoting: bool,
) -> CellGrid:
    split_line = _build_line_splitter(separator, sample, has_quoting)
    columns: list[pa.ChunkedArray] = []
    try:
        widths = [len(split_line(line)) for line in sample]
        width = mode(reversed(widths))
        _check_text_size(source_name, content, separator, width)
        if separator == " " and widths != [line.count(" ") + 1 for line in sample]:
            lines = _LINE_END.split(content.decode("utf-8-sig").rstrip())
            rows = dict(enumerate(map(split_line, lines)))
        else:
            columns, rows = _read_columns(content, separator, width, split_line, has_quoting)
    except (pa.ArrowInvalid, csv.Error) as error:
        problem = "a quote is never closed, or a line is too long."
        raise _UnclosedQuoteError(f"{source_name}: {problem}") from error
    grid, raw_strings = parse_rows(source_name, rows, decimal, columns)
    grid = _count_multiline_fields(grid, raw_strings, separator)
    short_rows = [row for row, fields in rows.items() if 0 < len(fields) < width]
    if grid.height - 1 in short_rows[:5] and not content.endswith((b"\r", b"\n")):
        raise grid.build_error(
            f"the file is truncated after {len(rows[short_rows[-1]])} of {width} fields. "
            "If it is complete, end it with a line break.",
            -1,
        )
    return replace(grid, short_lines=grid.line_numbers[short_rows].tolist(), separator=separator)


def _check_text_size(source_name: str, content: bytes, separator: str, width: int) -> None:
    blocks = np.split(np.frombuffer(content, np.uint8), range(0, len(content), _BLOCK_SIZE))
    line_count, separator_count = (
        sum(int(np.count_nonzero(block == ord(character))) for block in blocks)
        for character in ("\n" if b"\n" in content else "\r", separator)
    )
    cell_count = max(line_count * width, separator_count * (separator != " "))
    check_limits(source_name, columns=width, cells=cell_count)


def _read_columns(
    content: bytes, separator: str, width: int, split_line: LineSplitter, has_quoting: bool
) -> tuple[list[pa.ChunkedArray], dict[int, list[str]]]:
    """Return the columns of the rows that have `width` fields, and the other rows by index."""
    irregular_lines = {}

    def record_irregular_row(row: arrow_csv.InvalidRow) -> str:
        irregular_lines[row.number - 1] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(
            column_names=names, use_threads=False, block_size=max(_BLOCK_SIZE, width << 14)
        ),
        arrow_csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if has_quoting else False,
            newlines_in_values=has_quoting,
            ignore_empty_lines=False,
            invalid_row_handler=record_irregular_row,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    rows = {row: split_line(line) for row, line in irregular_lines.items()}
    if width >= _MIN_MATRIX_WIDTH and len(table):
        # Without the header row, the columns of a matrix are numeric and are cast directly.
        first_row = next(row for row in count() if row not in rows)
        rows[first_row] = [column[0].as_py() or "" for column in table.columns]
        table = table.slice(1)
    return table.columns, rows


def _count_multiline_fields(grid: CellGrid, raw_strings: Sequence[str], separator: str) -> CellGrid:
    """Correct the line numbers after fields with line breaks; reject a field that holds rows."""
    continuations = {
        code: _LINE_END.split(text)[1:]
        for code, text in enumerate(raw_strings)
        if "\n" in text or "\r" in text
    }
    if not continuations:
        return grid
    break_counts = np.zeros(len(raw_strings) - NUMBER, dtype=np.int32)
    break_counts[list(continuations)] = [len(lines) for lines in continuations.values()]
    row_breaks = break_counts[grid.codes].sum(axis=1)
    grid = replace(grid, line_numbers=grid.line_numbers + row_breaks.cumsum() - row_breaks)
    for code, lines in continuations.items():
        rows = [line.split(separator) for line in lines if separator in line]
        if any(separator == "\t" or any(map(_is_mirna, fields)) for fields in rows):
            row = int(np.argwhere(grid.codes == code)[0, 0])
            raise _UnclosedQuoteError(*grid.build_error("a quote is never closed.", row).args)
    return grid


def _infer_separator(lines: Sequence[str]) -> str:
    """Return the separator that isolates the most miRNA names, then the most numbers."""
    prefixes = [line[:_SAMPLE_LINE_LENGTH] for line in lines]

    def score_separator(separator: str) -> tuple[float, ...]:
        rows = [[field.strip() for field in _split_fields(separator, line)] for line in prefixes]
        mirna_count = sum(any(map(_is_mirna, row)) for row in rows)
        # Prose has spaces and punctuation around miRNA names, but no tabs.
        priority = {"\t": 2, " ": 0}.get(separator, 1) if mirna_count else 0
        # An unsplit line does not count: 10,1 is a pair, not a decimal number.
        digit_count = median(
            sum(len(field) for field in row if len(row) > 1 and _NUMBER.match(field))
            for row in rows
        )
        splits_most_lines = 2 * sum(len(row) > 1 for row in rows) >= len(rows)
        return mirna_count, priority, digit_count, splits_most_lines

    candidates = [s for s in _SEPARATORS.values() if s == "\t" or any(s in p for p in prefixes)]
    return max(candidates, key=score_separator) if len(candidates) > 1 else "\t"


def _split_fields(separator: str, line: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _build_line_splitter(separator: str, sample: Sequence[str], has_quoting: bool) -> LineSplitter:
    if not has_quoting:
        return lambda line: line.split(separator)
    if separator != " ":
        return functools.partial(_split_fields, separator)
    counts = sorted(_count_trailing_values(_TOKEN.findall(line)) for line in sample)
    typical_count = counts[len(counts) // 2]
    # A name may end in one or two numbers; a line with far fewer values is a title.
    value_count = min(n for n in counts if n >= max(typical_count - 2, min(typical_count, 1)))
    return functools.partial(_split_at_spaces, value_count)


def _count_trailing_values(tokens: Sequence[str]) -> int:
    offsets = (n for n, token in enumerate(reversed(tokens)) if not _VALUE.fullmatch(token))
    return next(offsets, len(tokens))


def _split_at_spaces(value_count: int, line: str) -> list[str]:
    """Split a line that ends in `value_count` numbers, keeping multi-word names in one field."""
    tokens = _TOKEN.findall(line) if '"' in line else line.split()
    if not tokens or not _VALUE.fullmatch(tokens[-1]):
        value_count = 0
    if not value_count and not any(map(_is_mirna, tokens)):
        return [token.strip('"') for token in tokens if token != "#"]  # A header line.
    end = max(len(tokens) - value_count, 0)
    fields: list[str] = []
    is_in_name = False
    for token in tokens[:end]:
        is_value = _VALUE.fullmatch(token) and not (is_in_name and token.isdigit())
        is_field = bool(token[0] == '"' or is_value or _is_mirna(token))
        if is_in_name and not is_field:
            fields[-1] += f" {token}"
        else:
            fields.append(token.strip('"'))
        is_in_name = not is_field
    return fields + tokens[end:]
