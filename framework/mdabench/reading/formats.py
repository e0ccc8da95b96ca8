"""Conversion of paths, DataFrames and arrays to cell grids. Magic bytes determine the format."""

import bz2
import gzip
import io
import lzma
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet
lazy from python_calamine import CalamineWorkbook, SheetTypeEnum

from mdabench.data.names import standardize_mirna_name
from mdabench.exceptions import MdabenchError, build_unknown_name_error
from mdabench.formatting import format_list, quote_text
from mdabench.reading.cells import EMPTY, NUMBER, CellGrid, CellParser, parse_rows
from mdabench.reading.options import (
    LIMITS,
    ReadOptions,
    check_limits,
    is_path,
    resolve_existing_path,
)
from mdabench.reading.text import read_text
from mdabench.reading.variables import build_pickle_error, load_npy, load_npz, load_variables

#: The value of the option `variable` or `sheet` that selects every table of a file.
ALL_TABLES = "*"
_PICKLE_MAGIC = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
IGNORED_FILE = re.compile(r"(?i)(^|/)(\.|~\$|__MACOSX|readme|licen[cs]e|thumbs\.db|desktop\.ini)")
_SUFFIXES = re.compile(r"(?i)(\.[a-z]{3,7})?(\.(gz|bz2|xz))?$")
_XLSX_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*>')
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
#: A worksheet without a miRNA and with fewer numbers than this holds notes.
_MIN_SHEET_NUMBERS = 10


@dataclass(frozen=True)
class FileContent:
    """A file or an archive member that is already in memory."""

    source_name: str
    content: bytes


def read_grid(
    source: Any, options: ReadOptions, is_match: Callable[[CellGrid], bool] | None = None
) -> CellGrid:
    """Return the only table of `source`, or of several variables the one that `is_match`."""
    if is_match and options.variable is None:
        grids = list(iter_grids(source, replace(options, variable=ALL_TABLES)))
        if len(matches := list(filter(is_match, grids)) if len(grids) > 1 else grids) == 1:
            return matches[0]
    first, *others = islice(iter_grids(source, options), 2)
    if others:
        raise MdabenchError(f"{source} holds several tables; expected one.")
    return first


def iter_grids(source: Any, options: ReadOptions) -> Iterator[CellGrid]:
    """Yield each table of a path, DataFrame or array, without its empty rows and columns."""
    if isinstance(source, CellGrid):
        grids = iter([source])
    elif isinstance(source, FileContent):
        grids = _read_content(source.source_name, source.content, options, is_member=True)
    elif is_path(source):
        grids = _read_path(resolve_existing_path(source), options)
    else:
        is_frame = isinstance(source, pd.Series | pd.DataFrame)
        grids = iter(
            [_convert_array("The DataFrame" if is_frame else "The array", source, options)]
        )
    cell_count = 0
    for grid in grids:
        cell_count += grid.codes.size
        check_limits(source if is_path(source) else grid.source_name, cells=cell_count)
        if not (is_filled := grid.codes != EMPTY).any():
            raise grid.build_error("the table is empty.")
        yield grid.select_cells(is_filled.any(axis=1), is_filled.any(axis=0))


def _read_path(path: Path, options: ReadOptions) -> Iterator[CellGrid]:
    try:
        if path.is_dir():
            paths = list(islice(path.rglob("*"), LIMITS["files"] + 1))
            check_limits(path, files=len(paths))
            sizes = {p.relative_to(path).as_posix(): p.stat().st_size for p in paths if p.is_file()}
            yield from _read_members(str(path), sizes, lambda n: (path / n).read_bytes(), options)
        else:
            check_limits(path, bytes=path.stat().st_size)
            with path.open("rb") as stream:  # A pipe has no size.
                content = stream.read() if path.is_file() else stream.read(LIMITS["bytes"] + 1)
            check_limits(path, bytes=len(content))
            yield from _read_content(str(path), content, options)
    except OSError as error:
        raise MdabenchError(f"{path} cannot be read: {error.strerror}.") from error


def _read_members(
    source_name: str, sizes: Mapping[str, int], read: Callable[[str], bytes], options: ReadOptions
) -> Iterator[CellGrid]:
    names = sorted(name for name, size in sizes.items() if size and not IGNORED_FILE.search(name))
    if not names:
        raise MdabenchError(f"{source_name} holds no table.")
    check_limits(source_name, bytes=sum(sizes[name] for name in names))
    for name in names:
        yield from _read_content(f"{source_name}/{name}", read(name), options, is_member=True)


def _read_content(
    source_name: str, content: bytes, options: ReadOptions, is_member: bool = False
) -> Iterator[CellGrid]:
    title = _SUFFIXES.sub("", PurePosixPath(source_name.replace("\\", "/")).name, count=1)
    try:
        for grid in _parse_content(source_name, content, options, is_member):
            yield replace(grid, title=grid.title or title)
    except MdabenchError, MemoryError:
        raise
    except Exception as error:  # Each format's library has its own exception types.
        raise MdabenchError(f"{source_name} is corrupt or truncated: {error}") from error


def _parse_content(
    source_name: str, content: bytes, options: ReadOptions, is_member: bool
) -> Iterator[CellGrid]:
    for magic, open_stream in _DECOMPRESSORS.items():
        if content.startswith(magic):
            with open_stream(io.BytesIO(content)) as stream:
                # Seeking measures the uncompressed size without storing the content.
                check_limits(source_name, bytes=stream.seek(LIMITS["bytes"] + 1))
                stream.seek(0)
                content = stream.read()
    if content.startswith(_PICKLE_MAGIC):
        raise build_pickle_error(source_name)
    if content.startswith(b"version https://git-lfs"):
        raise MdabenchError(f"{source_name} is a Git LFS pointer. Run `git lfs pull` to fetch it.")
    if content.startswith((b"Rar!", b"7z\xbc\xaf")):
        raise MdabenchError(f"{source_name} is a RAR or 7z archive. Extract it first.")
    if content.startswith(b"PK\x03\x04"):
        yield from _read_zip(source_name, content, options, is_member)
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        yield from _read_workbook(source_name, content, options)
    elif content.startswith(b"\x93NUMPY"):
        yield _convert_array(source_name, load_npy(source_name, content), options)
    elif content.startswith(b"PAR1"):
        yield _read_parquet(source_name, content, options)
    elif (variables := load_variables(source_name, content)) is not None:
        yield from _convert_variables(source_name, variables, options)
    else:
        yield read_text(source_name, content, options)


def _convert_variables(
    source_name: str, variables: Mapping[str, Any], options: ReadOptions
) -> Iterator[CellGrid]:
    """Yield the variables that `options` selects; by default the only two-dimensional one."""
    if not variables:
        raise MdabenchError(
            f"{source_name} holds no matrix, data frame or list of names. Convert MATLAB's string "
            "and table objects with cellstr or table2cell."
        )
    names = [options.variable] if options.variable else list(variables)
    if options.variable == ALL_TABLES:
        names = list(variables)
    elif options.variable is None and len(names) > 1:
        names = [name for name in names if variables[name].ndim == 2]
        if len(names) != 1:
            listing = format_list([f"{name} {value.shape}" for name, value in variables.items()])
            raise MdabenchError(
                f"{source_name} has several variables: {listing}. "
                "Select one with PATH[variable=NAME]."
            )
    for name in names:
        if name not in variables:
            raise build_unknown_name_error(f"variable in {source_name}:", name, variables)
        label = f"{source_name}[variable={name}]" if len(variables) > 1 else source_name
        grid = _convert_array(label, variables[name], options)
        yield replace(grid, title=name) if len(variables) > 1 else grid


def _read_zip(
    source_name: str, content: bytes, options: ReadOptions, is_member: bool
) -> Iterator[CellGrid]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    check_limits(source_name, files=len(sizes), bytes=sum(sizes.values()))
    if "[Content_Types].xml" in sizes or "content.xml" in sizes:
        _check_sheet_extents(source_name, archive)
        yield from _read_workbook(source_name, content, options)
    elif all(name.endswith(".npy") for name in sizes):
        yield from _convert_variables(source_name, load_npz(source_name, content), options)
    elif any(name.endswith("/data.pkl") for name in sizes):  # Written by torch.save.
        raise build_pickle_error(source_name)
    elif is_member:
        raise MdabenchError(f"{source_name} is a nested archive. Extract it first.")
    else:
        yield from _read_members(source_name, sizes, archive.read, options)


def _read_workbook(source_name: str, content: bytes, options: ReadOptions) -> list[CellGrid]:
    """Return the selected sheet, the only sheet with a table, or each with `sheet=all`."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    reads_all = options.sheet == "all" and "all" not in names
    if options.sheet not in (None, ALL_TABLES) and not reads_all:
        choices = {str(n): name for n, name in enumerate(names, 1)} | {name: name for name in names}
        if options.sheet not in choices:
            raise build_unknown_name_error(f"sheet of {source_name}:", options.sheet, names)
        names = [choices[options.sheet]]
    sheets = []
    for name in names:
        worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if rows := worksheet.to_python(skip_empty_area=False):
            grid, _ = parse_rows(source_name, dict(enumerate(rows)), options.decimal)
            sheets.append(replace(grid, title=name))
            check_limits(source_name, cells=sum(sheet.codes.size for sheet in sheets))
    if not sheets:
        raise MdabenchError(f"{source_name} is empty.")
    if len(sheets) == 1:
        return sheets if options.sheet not in (None, ALL_TABLES) else [replace(sheets[0], title="")]
    tables = [
        replace(sheet, source_name=f"{source_name}, sheet {quote_text(sheet.title)}")
        for sheet in sheets
        if options.sheet == ALL_TABLES
        or any(map(standardize_mirna_name, sheet.strings))
        or (sheet.codes == NUMBER).sum() >= _MIN_SHEET_NUMBERS
    ]
    if len(tables) == 1 or (reads_all and tables) or options.sheet == ALL_TABLES:
        return tables
    titles = format_list([quote_text(sheet.title) for sheet in sheets])
    raise MdabenchError(
        f"{source_name} has several sheets: {titles}. "
        "Select one with sheet=NAME, or set sheet=all if each holds one disease."
    )


def _check_sheet_extents(source_name: str, archive: zipfile.ZipFile) -> None:
    """Check each sheet's bounding rectangle, which calamine allocates in full."""
    for member in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        height = width = 0
        with archive.open(member) as stream:
            while block := stream.read(1 << 22):
                if references := _XLSX_CELL.findall(block):
                    letters = max({column for column, _ in references}, key=lambda c: (len(c), c))
                    number = sum((c - ord("@")) * 26**n for n, c in enumerate(letters[::-1]))
                    height, width = max(height, int(references[-1][1])), max(width, number)
                    check_limits(source_name, cells=height * width)


def _read_parquet(source_name: str, content: bytes, options: ReadOptions) -> CellGrid:
    metadata = parquet.read_metadata(pa.BufferReader(content))
    size = sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))
    width = metadata.num_columns
    check_limits(source_name, cells=metadata.num_rows * width, columns=width, bytes=size)
    frame = parquet.read_table(pa.BufferReader(content)).to_pandas()
    return _convert_frame(source_name, frame, options)


def _convert_array(source_name: str, source: Any, options: ReadOptions) -> CellGrid:
    if isinstance(source, pd.Series | pd.DataFrame):
        return _convert_frame(source_name, pd.DataFrame(source), options)
    if hasattr(source, "toarray"):
        check_limits(source_name, cells=math.prod(source.shape))
        source = source.toarray()
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise MdabenchError(f"{source_name} has rows of different lengths.") from error
    if array.dtype.names or (array.ndim in (1, 2) and array.dtype.kind in "OUS"):
        return _convert_frame(source_name, pd.DataFrame(array), options)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise MdabenchError(
            f"{source_name} must be a matrix of real numbers; got {array.dtype} of shape "
            f"{array.shape}."
        )
    check_limits(source_name, cells=array.size, columns=array.shape[1])
    return CellGrid.from_numbers(source_name, array.astype(float))


def _convert_frame(source_name: str, frame: pd.DataFrame, options: ReadOptions) -> CellGrid:
    """Put the column labels in the first row and a non-integer index in the first columns."""
    check_limits(source_name, cells=frame.size, columns=frame.shape[1])
    # `pivot` puts the name of the values above the diseases, so the last level is the label.
    labels = frame.columns.get_level_values(-1)
    headings = [] if labels.dtype.kind in "iu" else [str(label) for label in labels]
    columns = [frame.iloc[:, index] for index in range(frame.shape[1])]
    if frame.index.dtype.kind not in "iu":
        names = [str(name or "") for name in frame.index.names]
        headings = names + (headings or [""] * len(columns)) if headings or any(names) else []
        columns = [pd.Series(frame.index.get_level_values(n)) for n in range(len(names))] + columns
    text_indices = [n for n, column in enumerate(columns) if column.dtype.kind not in "biuf"]
    texts = [headings, *(columns[index].astype("str") for index in text_indices)]
    chunks = [c for t in texts for c in pa.chunked_array([pa.array(t, pa.large_string())]).chunks]
    parser = CellParser(pa.chunked_array(chunks, pa.large_string()), options.decimal)
    start = int(bool(headings))
    numbers = np.empty((start + len(frame), len(columns)), order="F")
    for index in set(range(len(columns))) - set(text_indices):
        numbers[start:, index] = columns[index].to_numpy(float, na_value=np.nan)
    codes = CellGrid.from_numbers(source_name, numbers).codes
    for cells, flat in ((codes, parser.codes), (numbers, parser.numbers)):
        cells[:start] = flat[: len(headings)].reshape(start, len(columns))
        cells[start:, text_indices] = flat[len(headings) :].reshape(len(text_indices), len(frame)).T
    return parser.build_grid(source_name, codes, numbers)
