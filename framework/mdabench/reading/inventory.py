"""The files of a data directory, each parsed and classified on its own."""

import contextlib
import hashlib
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from mdabench.arrays import Matrix
from mdabench.exceptions import MdabenchError
from mdabench.reading.cells import NUMBER, CellGrid, has_fractions
from mdabench.reading.formats import ALL_TABLES, IGNORED_FILE, FileContent, iter_grids
from mdabench.reading.headings import has_disease_keyword, infer_file_tags, infer_role
from mdabench.reading.matrices import LabeledMatrix
from mdabench.reading.name_lists import IDENTIFIER, NameList, load_name_list
from mdabench.reading.names import Vocabulary
from mdabench.reading.numbered_pairs import normalize_numbered_pairs
from mdabench.reading.options import (
    LIMITS,
    SIDES,
    DatasetOptions,
    ReadOptions,
    Side,
    check_limits,
    resolve_existing_path,
)

_NON_DATA_FILE = re.compile(
    r"(?i)\.(py[ci]?|ipynb|m|asv|r|rmd|jl|java|cpp|[ch]|cu|sh|bat|md|rst|tex|pdf|docx?|pptx?|html?"
    r"|png|jpe?g|gif|svg|eps|tiff?|fig|ya?ml|toml|cfg|ini|log|xml|iml|so|dll|exe|mex\w+|pth|ckpt)$"
    r"|(^|/)(__pycache__|venv|node_modules|site-packages)/|(^|/)requirements[^/]*$"
)
#: A directory may hold this many times the cells of one file.
_MAX_CELL_MULTIPLE = 4


@dataclass(frozen=True, eq=False)
class DirectoryEntry:
    """One table of a directory, classified without regard to the others.

    Attributes:
        path: The path relative to the directory, with the variable or sheet if there are several.
        kind: "binary", "square" or "matrix" for a matrix; "numbered", "named" or "identifiers"
            for pairs; "triples" for two indices and a value; "names" for a name list.
        side: The side that a name list, a square matrix or triples describe. For a binary matrix,
            "mirna" if an axis is labeled with miRNAs.
        tags: What the file name implies; see `infer_file_tags`.
        indices: The two columns of numbered pairs.
        error: Why the file could not be read.
    """

    path: str
    kind: Literal[
        "binary",
        "square",
        "matrix",
        "numbered",
        "named",
        "identifiers",
        "triples",
        "names",
        "other",
    ]
    side: Side | None = None
    grid: CellGrid | None = None
    tags: list[str] = field(default_factory=list)
    matrix: LabeledMatrix | None = None
    indices: Matrix = field(default_factory=lambda: np.zeros((1, 2)))
    names: NameList = field(default_factory=lambda: NameList([]))
    error: str = ""
    checksum: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a matrix, or the largest indices of numbered pairs."""
        return (
            self.matrix.values.shape if self.matrix else tuple(map(int, self.indices.max(axis=0)))
        )

    @cached_property
    def text_columns(self) -> list[set[str]]:
        """The distinct texts of the first columns, below a possible header."""
        body = self.grid.select_cells(slice(1, None), slice(8)) if self.grid else None
        return [set(body.get_column_texts(c).categories) for c in range(body.width)] if body else []


def list_entries(path: Path, options: DatasetOptions) -> list[DirectoryEntry]:
    """Parse and classify each data file under `path`. An unreadable file gets an `error`."""
    path = resolve_existing_path(path)
    settings = ReadOptions(encoding=options.encoding, variable=ALL_TABLES, sheet=ALL_TABLES)
    vocabulary, entries, cell_count = Vocabulary(ReadOptions()), [], 0
    for name, file in _iter_files(path):
        if isinstance(file, MdabenchError):
            entries.append(DirectoryEntry(name, "other", error=str(file)))
            continue
        stem, checksum = PurePosixPath(name).stem, hashlib.sha256(file.content).hexdigest()
        try:
            grids = list(iter_grids(file, settings))
        except MdabenchError as error:
            # Unquoted commas and quotes make a list of diseases an invalid table.
            entry = DirectoryEntry(name, "other", tags=infer_file_tags(stem), error=str(error))
            entries.append(replace(_classify_list(entry, file, vocabulary), checksum=checksum))
            continue
        for grid in grids:
            cell_count += grid.codes.size
            check_limits(path, cells=cell_count // _MAX_CELL_MULTIPLE)
            label = name + grid.source_name.removeprefix(file.source_name)
            tags = infer_file_tags(grid.title if len(grids) > 1 else stem)
            entry = DirectoryEntry(label, "other", grid=grid, tags=tags, checksum=checksum)
            entries.append(
                _classify_grid(entry, grid, file if grid.separator else grid, vocabulary)
            )
    return [part for entry in entries for part in _split_node_list(entry, vocabulary)]


def _iter_files(path: Path) -> Iterator[tuple[str, FileContent | MdabenchError]]:
    """Yield each possible data file by relative path, with zip archives expanded."""
    files = {path.name: path}
    if path.is_dir():
        paths = list(islice(path.rglob("*"), LIMITS["files"] + 1))
        check_limits(path, files=len(paths))
        files = {p.relative_to(path).as_posix(): p for p in paths if p.is_file()}
        files = {name: files[name] for name in _select_data_files(files)}
    for name, file in files.items():
        try:
            check_limits(file, bytes=file.stat().st_size)
            if file.suffix.lower() != ".zip":
                yield name, FileContent(str(file), file.read_bytes())
                continue
            with zipfile.ZipFile(file) as archive:
                sizes = {m.filename: m.file_size for m in archive.infolist() if m.file_size}
                members = _select_data_files(sizes)
                check_limits(file, files=len(members), bytes=sum(sizes[m] for m in members))
                for member in members:
                    content = FileContent(f"{file}/{member}", archive.read(member))
                    yield f"{name}/{member}" if path.is_dir() else member, content
        except MdabenchError as error:
            yield name, error
        except Exception as error:  # zipfile raises the exceptions of each decompressor.
            yield name, MdabenchError(f"{file} cannot be read: {error}.")


def _select_data_files(names: Collection[str]) -> list[str]:
    """Sort relative paths, without code, documents, and the runs and exports of mdabench."""
    markers = (name for name in names if name.endswith(("/run.json", "/export.json")))
    outputs = tuple(marker.rpartition("/")[0] + "/" for marker in markers)
    return sorted(
        name
        for name in names
        if not (
            IGNORED_FILE.search(name) or _NON_DATA_FILE.search(name) or name.startswith(outputs)
        )
    )


def _classify_grid(
    entry: DirectoryEntry, grid: CellGrid, source: FileContent | CellGrid, vocabulary: Vocabulary
) -> DirectoryEntry:
    named_sides = [side for side in SIDES if side in entry.tags]
    side = named_sides[0] if len(named_sides) == 1 and "other entity" not in entry.tags else None
    roles = list(map(infer_role, grid.get_row_texts(0)))
    if pairs := normalize_numbered_pairs(grid):
        indices = pairs[0].numbers[:, pairs[1][:2]]
        return replace(entry, kind="numbered", indices=indices[~np.isnan(indices).any(axis=1)])
    if set(roles) >= set(SIDES) and grid.height > 1:
        indices = grid.numbers[1:, [roles.index(role) for role in SIDES]]
        if not np.isfinite(indices).all():
            return replace(entry, kind="named")
        return replace(entry, kind="numbered", indices=indices)
    sample = grid.sample_rows()
    is_number = sample.codes == NUMBER
    is_triples = grid.width == 3 and grid.height > 4 and is_number[1:].all()
    if is_triples and side and not has_fractions(grid.numbers[:, :2]):
        return replace(entry, kind="triples", side=side)
    string_columns = 2 * (sample.codes >= 0).sum(axis=0) > sample.height
    if is_number.any(axis=0).sum() > 2 and string_columns.sum() < 2:
        with contextlib.suppress(MdabenchError):
            return _classify_matrix(
                entry, LabeledMatrix.from_grid(grid, vocabulary), side, vocabulary
            )
    mirna_counts = sample.match_strings(vocabulary.is_mirna).sum(axis=0)
    has_mirnas = 2 * mirna_counts.max() >= sample.height
    is_identifier = 2 * sample.match_strings(IDENTIFIER.fullmatch).sum(axis=0) > sample.height
    if not has_mirnas and is_identifier.sum() == 2:
        columns = (grid.get_column_texts(c) for c in np.flatnonzero(is_identifier).tolist())
        if all(len(texts.categories) < 0.8 * len(texts) for texts in columns):
            return replace(entry, kind="identifiers")
    if has_mirnas and string_columns.sum() > 1:
        # In a list with further columns, such as sequences, few miRNAs repeat.
        names = grid.get_column_texts(int(mirna_counts.argmax()))
        has_diseases = 10 * sample.match_strings(has_disease_keyword).sum() > sample.height
        if has_diseases or len(names.categories) < 0.8 * len(names):
            is_similarity = (2 * mirna_counts >= sample.height).sum() > 1 and not has_diseases
            return replace(entry, kind="other" if is_similarity else "named")
    return _classify_list(entry, source, vocabulary) if grid.strings else entry


def _classify_matrix(
    entry: DirectoryEntry, matrix: LabeledMatrix, side: Side | None, vocabulary: Vocabulary
) -> DirectoryEntry:
    values = np.nan_to_num(matrix.values)
    is_square = values.shape[0] == values.shape[1]
    is_binary = np.isin(values, (-1, 0, 1)).all() and values.any()
    mirna_axis_count = sum(any(map(vocabulary.is_mirna, labels or ())) for labels in matrix.labels)
    if is_binary and mirna_axis_count < 2 and not (is_square and np.array_equal(values, values.T)):
        return replace(
            entry, kind="binary", matrix=matrix, side="mirna" if mirna_axis_count else None
        )
    return replace(entry, kind="square" if is_square else "matrix", matrix=matrix, side=side)


def _classify_list(
    entry: DirectoryEntry, source: FileContent | CellGrid, vocabulary: Vocabulary
) -> DirectoryEntry:
    try:
        name_list = load_name_list(source, None)
    except MdabenchError:
        return entry
    names = name_list.names
    named_sides = [side for side in SIDES if side in entry.tags]
    side = named_sides[0] if len(named_sides) == 1 else None
    if 2 * len(set(names)) <= len(names) or len(names) < 2:
        return entry
    if 2 * sum(map(vocabulary.is_mirna, names)) > len(names):
        side = "mirna"
    elif "other entity" in entry.tags or _is_sequence_list(names):
        return entry
    elif _is_disease_list(names):
        side = "disease"
    elif side == "disease" and not any(" " in name or name.isalpha() for name in names):
        side = None  # A list of IDs is used only if no list of names fits.
    return replace(entry, kind="names", side=side, names=name_list, error="")


def _split_node_list(entry: DirectoryEntry, vocabulary: Vocabulary) -> list[DirectoryEntry]:
    """Split the list of a graph's nodes, with the miRNAs before or after the diseases."""
    names = entry.names.names
    is_mirna = np.array([vocabulary.is_mirna(name) for name in names], dtype=bool)
    others = list(compress(names, ~is_mirna))
    if not is_mirna.any() or not others or not _is_disease_list(others):
        return [entry]
    boundaries = np.flatnonzero(np.diff(is_mirna)).tolist()
    if len(boundaries) > 1:
        return [replace(entry, kind="other", side=None)]
    parts = NameList(names[: boundaries[0] + 1]), NameList(names[boundaries[0] + 1 :])
    sides = SIDES if is_mirna[0] else SIDES[::-1]
    return [replace(entry, side=s, names=part) for s, part in zip(sides, parts, strict=True)]


def _is_disease_list(names: list[str]) -> bool:
    return 5 * sum(map(has_disease_keyword, names)) >= len(names)


def _is_sequence_list(names: list[str]) -> bool:
    return 3 * sum(bool(re.fullmatch(r"(?i)[acgut]{15,}", name)) for name in names) > len(names)
