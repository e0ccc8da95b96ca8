"""A paper's data directory: which file holds the associations, the names and the similarities."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from rapidfuzz.distance import Prefix

from mdabench.arrays import Mask, Matrix
from mdabench.data.dataset import Dataset, check_size, mark_pairs
from mdabench.exceptions import MdabenchError, build_unknown_name_error, format_option
from mdabench.formatting import format_count, format_list
from mdabench.reading.associations import (
    AssociationTable,
    build_placeholder_names,
    read_associations,
)
from mdabench.reading.cells import CellGrid, has_fractions
from mdabench.reading.inventory import DirectoryEntry, list_entries
from mdabench.reading.name_lists import NameList, load_name_list
from mdabench.reading.names import Vocabulary, get_name_key
from mdabench.reading.numbered_pairs import score_index_fit
from mdabench.reading.options import (
    DISPLAY_NAMES,
    FILE_OPTIONS,
    SIDES,
    DatasetOptions,
    ReadOptions,
    Side,
)
from mdabench.reading.similarities import (
    align_rows,
    align_square_matrix,
    infer_pair_side,
    list_name_axes,
    read_square_matrix,
)
from mdabench.specs import split_source

type FileRole = Literal["associations", "names", "similarity", "mask", "features", "other"]
_ASSOCIATION_KINDS = ("binary", "numbered", "named", "identifiers")
#: Numbered pairs that end before this fraction of a name list do not refer to it.
_MIN_INDEX_RANGE = 0.75
_ROLE_ORDER = get_args(FileRole.__value__)


@dataclass(frozen=True, eq=False)
class DataFile:
    """One file of a data directory, or one variable or sheet of it.

    Attributes:
        path: The path relative to the directory.
        role: What it was identified as.
        side: Whether it describes miRNAs or diseases.
        values: For a matrix, its values in the order of the association matrix; NaN where it has
            none.
        mask: For a default similarity, the file that marks its known cells with 1.
        detail: For the role "other", why it is not used.
        is_default: Whether it serves as the dataset's similarity on its side.
        grid: Its parsed cells.
        checksum: The SHA-256 of the file.
    """

    path: str
    role: FileRole
    side: Side | None = None
    values: Matrix | None = None
    mask: DataFile | None = None
    detail: str = ""
    is_default: bool = False
    grid: CellGrid | None = None
    checksum: str = ""


@dataclass(frozen=True, eq=False)
class DataDirectory:
    """The content of a data directory, with no name merged.

    Attributes:
        associations: The association matrix, miRNAs x diseases.
        mirnas: Its row names. A repeated name has a trailing underscore.
        diseases: Its column names, likewise.
        files: A record for each data file.
        notes: Sentences that state which file has which role.
        options: The options with which the association file is read.
    """

    associations: Mask
    mirnas: Sequence[str]
    diseases: Sequence[str]
    files: list[DataFile]
    notes: list[str]
    options: DatasetOptions


@dataclass(frozen=True, eq=False)
class _Interpretation:
    """An association file with a name list, or at least a size, for each side."""

    entry: DirectoryEntry
    lists: dict[Side, DirectoryEntry]
    #: Higher is more plausible: the evidence for the association file, then for its lists.
    score: tuple[int, ...]


def scan_data_directory(
    path: str | Path, options: Mapping[str, Any] | None = None
) -> DataDirectory:
    """Identify the files of a data directory by shape, content and name.

    Args:
        path: A directory, a zip archive, or a file with several variables.
        options: The attributes of `DatasetOptions`. `associations`, `mirna_names`,
            `disease_names` and `rows` override what is inferred.

    Returns:
        The unmerged association matrix, its names, and a record for each file.

    Raises:
        MdabenchError: If no file, or more than one, can be the associations or a name list.
    """
    return scan_directory(Path(path), DatasetOptions.from_settings(options or {}))


def scan_directory(path: Path, options: DatasetOptions) -> DataDirectory:
    """Implement `scan_data_directory` for parsed options."""
    entries = list_entries(path, options)
    options = _resolve_member_paths(path, options)
    selected, options, table = _select_associations(path, entries, options)
    mirnas, diseases = (table.axes.get(s) or sorted(table.evidence[s].unique()) for s in SIDES)
    check_size(len(mirnas), len(diseases))
    associations = mark_pairs(table.evidence, mirnas, diseases)
    order = {str(side): names for side, names in table.axes.items()} | table.sparse_order
    grid = Dataset(path.name, mirnas, diseases, associations, ordered=False, source_order=order)
    vocabulary = Vocabulary(ReadOptions(aliases=options.aliases, mirbase=False), grid)
    vocabulary.first_index = table.first_index
    sides_by_list = {entry: side for side, entry in selected.lists.items()}
    files = []
    for entry in entries:
        file = DataFile(entry.path, "other", detail=entry.error)
        if entry is selected.entry:
            file = DataFile(entry.path, "associations", values=associations.astype(float))
        elif entry in sides_by_list:
            file = DataFile(entry.path, "names", sides_by_list[entry])
        elif entry.grid:
            try:
                file = _align_entry(entry, entry.grid, vocabulary)
            except MdabenchError as error:
                file = replace(file, detail=str(error))
        files.append(replace(file, grid=entry.grid, checksum=entry.checksum))
    for side in SIDES:
        _mark_defaults(side, files, entries)
    return DataDirectory(
        associations, mirnas, diseases, files, _describe_files(path, files), options
    )


def _resolve_member_paths(path: Path, options: DatasetOptions) -> DatasetOptions:
    """Let the file options name files relative to the directory."""
    paths: dict[str, Any] = {}
    for key in FILE_OPTIONS:
        value = getattr(options, key)
        if isinstance(value, str) and (path / split_source(value)[0]).is_file():
            paths[key] = str(path / value)
    return replace(options, **paths)


def _select_associations(
    path: Path, entries: Sequence[DirectoryEntry], options: DatasetOptions
) -> tuple[_Interpretation, DatasetOptions, AssociationTable]:
    """Return the most plausible association file, the options that read it, and its content."""
    candidates = [entry for entry in entries if entry.kind in _ASSOCIATION_KINDS]
    if options.associations:
        candidates = [_find_entry(path, entries, options.associations)]
    if not candidates:
        errors = [entry.error for entry in entries if entry.error]
        raise MdabenchError(
            f"{path} has no association data: no matrix of 0 and 1, no numbered pairs and no table "
            f"of miRNAs and diseases among {format_list([e.path for e in entries]) or 'no files'}. "
            "Name the file with associations=FILE." + "".join(f" {error}" for error in errors[:3])
        )
    readings = [r for entry in candidates for r in _iter_interpretations(entry, entries, options)]
    best_score = max(reading.score[:3] for reading in readings)
    results = []
    for entry in dict.fromkeys(r.entry for r in readings if r.score[:3] == best_score):
        reading = _select_lists(path, [r for r in readings if r.entry is entry])
        settings = _complete_options(reading, entries, options)
        unmerged = replace(settings, merge=False)
        results.append(
            (reading, settings, read_associations(entry.grid, unmerged, Vocabulary(unmerged)))
        )
    pair_sets = [set(table.evidence[list(SIDES)].itertuples(index=False)) for *_, table in results]
    largest = max(range(len(results)), key=lambda n: (len(pair_sets[n]), len(results[n][2].axes)))
    # Other files are copies of the associations, or folds that were drawn from them.
    if all(
        pairs == pair_sets[largest]
        or ("split" in reading.entry.tags and pairs < pair_sets[largest])
        for (reading, *_), pairs in zip(results, pair_sets, strict=True)
    ):
        return results[largest]
    listing = [
        f"{r.entry.path} ({len(pairs):,} pairs)"
        for (r, *_), pairs in zip(results, pair_sets, strict=True)
    ]
    example = min((r.entry.path for r, *_ in results), key=lambda name: "test" in name.lower())
    raise MdabenchError(
        f"{path} has several different sets of associations: {format_list(listing, 6)}. Select "
        f"one, as in '{path}[associations={example}]'. Pass any held-out pairs with "
        f"{format_option('test')}."
    )


def _find_entry(path: Path, entries: Sequence[DirectoryEntry], name: str) -> DirectoryEntry:
    for entry in entries:
        if Path(name) in (Path(entry.path), path / entry.path):
            if entry.grid is None:
                raise MdabenchError(entry.error)
            return entry
    raise build_unknown_name_error(f"file in {path}:", name, [entry.path for entry in entries])


def _iter_interpretations(
    entry: DirectoryEntry, entries: Sequence[DirectoryEntry], options: DatasetOptions
) -> Iterator[_Interpretation]:
    """Yield each combination of name lists that is consistent with an association file."""
    choices: list[list[DirectoryEntry | None]] = []
    for side in SIDES:
        if (source := getattr(options, f"{side}_names")) is not None:
            choices.append(
                [DirectoryEntry("", "names", names=load_name_list(source, side), side=side)]
            )
        else:
            sides = (side, None) if side == "disease" else (side,)
            choices.append([None, *(e for e in entries if e.kind == "names" and e.side in sides)])
    square_sizes = {e.shape[0] for e in entries if e.kind == "square"}
    is_relevant = not {"other entity", "negative"} & set(entry.tags)
    has_reading = False
    for combination in product(*choices):
        lists = {side: e for side, e in zip(SIDES, combination, strict=True) if e}
        if (fit := _score_list_fit(entry, lists)) < 0:
            continue
        if entry.kind == "named":
            evidence = 2  # Such a table often lists the confirmations of a case study.
        elif entry.kind == "identifiers":
            evidence = 5 if len(lists) == 2 else 0
        elif entry.matrix and all(entry.matrix.labels) and entry.side:
            evidence = 5
        else:
            square_count = sum(
                bool({n, n + (entry.kind == "numbered")} & square_sizes) for n in entry.shape
            )
            evidence = max(3 * (len(lists) == 2) + fit, 3 * (square_count == 2))
        parent = Path(entry.path).parent
        list_score = (
            fit,
            sum(e.side is not None for e in lists.values()),
            sum(Path(e.path).parent == parent for e in lists.values()),
        )
        has_reading = True
        yield _Interpretation(entry, lists, (True, is_relevant, evidence, *list_score))
    if not has_reading:  # Reading it with the user's lists reports the mismatch.
        yield _Interpretation(entry, {}, (False, is_relevant, 0))


def _score_list_fit(entry: DirectoryEntry, lists: Mapping[Side, DirectoryEntry]) -> int:
    """Return how many of `lists` fit an association file exactly; -1 if one contradicts it."""
    counts = [len(lists[side].names.names) if side in lists else 0 for side in SIDES]
    if entry.kind == "numbered":
        identifiers = [set(e.names.identifiers) for e in lists.values()]
        columns = [{f"{number:.0f}" for number in np.unique(c)} for c in entry.indices.T]
        fit = max(score_index_fit(entry.indices, order) for order in (counts, counts[::-1]))
        if fit < 0:
            return len(lists) if all(any(c <= ids for c in columns) for ids in identifiers) else -1
        lengths = sorted((len(e.names.names) for e in lists.values() if e.path), reverse=True)
        maxima = sorted(entry.shape, reverse=True)
        is_short = any(m + 1 < _MIN_INDEX_RANGE * n for m, n in zip(maxima, lengths, strict=False))
        # A list of unknown content counts only if the largest index confirms its length.
        is_unconfirmed = fit < len(lists) and any(e.side is None for e in lists.values())
        return -1 if is_short or is_unconfirmed else fit
    if entry.kind in ("named", "identifiers"):
        for side, name_list in lists.items():
            keys = {
                get_name_key(side, n) for n in name_list.names.names + name_list.names.identifiers
            }
            if not any(all(get_name_key(side, n) in keys for n in c) for c in entry.text_columns):
                return -1
        return len(lists)
    orders = (entry.shape, entry.shape[::-1])
    is_consistent = any(all(c in (0, n) for c, n in zip(counts, o, strict=True)) for o in orders)
    return len(lists) if is_consistent else -1


def _select_lists(path: Path, readings: Sequence[_Interpretation]) -> _Interpretation:
    best = max(readings, key=lambda reading: reading.score)
    for side, entry in best.lists.items():
        ties = {r.lists[side] for r in readings if r.score == best.score and side in r.lists}
        if len({tuple(get_name_key(side, name) for name in e.names.names) for e in ties}) > 1:
            raise MdabenchError(
                f"{path} has several different lists of {DISPLAY_NAMES[side]}s that fit "
                f"{best.entry.path}: {format_list(sorted(e.path for e in ties))}. Select one, as "
                f"in '{path}[{side}_names={entry.path}]'."
            )
    return best


def _complete_options(
    reading: _Interpretation, entries: Sequence[DirectoryEntry], options: DatasetOptions
) -> DatasetOptions:
    """Add the name lists to `options`, or else the orientation that the file names imply."""
    entry = reading.entry
    lists: dict[str, Any] = {f"{side}_names": e.names for side, e in reading.lists.items()}
    options = replace(options, **lists)
    if entry.kind in ("named", "identifiers") or entry.side or options.implies_long_table:
        return options
    counts = [len(reading.lists[s].names.names) if s in reading.lists else 0 for s in SIDES]
    slack = int(entry.kind == "numbered")
    for index, side in enumerate(SIDES):
        # A square matrix that is named after a side gives its size.
        sizes = {e.shape[0] for e in entries if e.kind == "square" and e.side == side}
        fitting = [size for size in sizes if any(0 <= size - n <= slack for n in entry.shape)]
        counts[index] = counts[index] or min(fitting or (sizes if slack else ()), default=0)
    if entry.kind == "numbered":
        direct, swapped = (score_index_fit(entry.indices, c) for c in (counts, counts[::-1]))
    else:
        direct, swapped = (int(np.equal(entry.shape, c).sum()) for c in (counts, counts[::-1]))
    named_sides = [tag for tag in entry.tags if tag in SIDES]
    if not options.rows and (direct != swapped or len(named_sides) == 2):
        is_direct = direct > swapped if direct != swapped else named_sides[0] == "mirna"
        options = replace(options, rows="mirnas" if is_direct else "diseases")
    if entry.kind == "numbered" and max(direct, swapped) >= 0:
        lists = {
            f"{side}_names": NameList(build_placeholder_names(side, count))
            for side, count in zip(SIDES, counts, strict=True)
            if count and side not in reading.lists
        }
        options = replace(options, **lists)
    return options


def _align_entry(entry: DirectoryEntry, grid: CellGrid, vocabulary: Vocabulary) -> DataFile:
    """Return the record of a file that is neither the associations nor one of their name lists."""
    if side := infer_pair_side(grid, vocabulary) or (entry.kind == "triples" and entry.side):
        matrix = read_square_matrix(grid, side, vocabulary)
        return DataFile(
            entry.path, "similarity", side, align_square_matrix(matrix, side, vocabulary)[0]
        )
    if entry.matrix is None:
        details = {"names": "a list of other names", "named": "another table of pairs"}
        details["numbered"] = "other numbered pairs"
        return DataFile(entry.path, "other", detail=details.get(entry.kind, "not a matrix"))
    axes, is_square = list_name_axes(entry.matrix, vocabulary), entry.shape[0] == entry.shape[1]
    sides = list(dict.fromkeys(side for side, _ in axes))
    if is_square and len(sides) > 1 and entry.kind == "square" and entry.side:
        sides = [entry.side]  # There are as many miRNAs as diseases.
    if len(sides) != 1:
        reason = "fits both sides" if sides else "fits neither side"
        return DataFile(
            entry.path, "other", detail=f"{entry.shape[0]} x {entry.shape[1]}, {reason}"
        )
    side = sides[0]
    if not is_square or {(side, 0), (side, 1)} - set(axes):
        values, _ = align_rows(entry.matrix, side, axes[0][1], vocabulary)
        return DataFile(entry.path, "features", side, values)
    values, _ = align_square_matrix(entry.matrix, side, vocabulary)
    is_mask = "mask" in entry.tags and np.isin(np.nan_to_num(values), (0, 1)).all()
    return DataFile(entry.path, "mask" if is_mask else "similarity", side, values)


def _mark_defaults(side: Side, files: list[DataFile], entries: Sequence[DirectoryEntry]) -> None:
    """Mark the similarity of `side` that predictors get by default, and attach its mask."""
    views = [
        index
        for index, (file, entry) in enumerate(zip(files, entries, strict=True))
        if (file.role, file.side) == ("similarity", side)
        and not {"kernel", "other entity"} & set(entry.tags)
        and _is_graded(np.nan_to_num(np.asarray(file.values)))
    ]
    expected, other = ("functional", "semantic")[:: 1 if side == "mirna" else -1]
    scores = {n: (expected in entries[n].tags, other not in entries[n].tags) for n in views}
    best = max(scores.values(), default=None)
    views = [n for n in views if scores[n] == best or not (best and best[0])]
    # Semantic models 1 and 2 have one name and two numbers.
    stems = {re.sub(r"\d", "", files[index].path) for index in views}
    if len(stems) > 1 or len(views) > (2 if side == "disease" else 1):
        return
    masks = [file for file in files if (file.role, file.side) == ("mask", side)]
    for index in views:
        path = files[index].path
        mask = max(masks, key=lambda file: Prefix.similarity(file.path, path), default=None)
        files[index] = replace(files[index], is_default=True, mask=mask)


def _is_graded(values: Matrix) -> bool:
    """Return whether `values` are similarities, as opposed to distances, counts or memberships."""
    return bool(values.max() <= 1.001 and has_fractions(values))


def _describe_files(path: Path, files: Sequence[DataFile]) -> list[str]:
    paths_by_role: dict[str, list[str]] = {}
    for file in sorted(
        files, key=lambda f: (_ROLE_ORDER.index(f.role), not f.is_default, f.side != "mirna")
    ):
        noun = f"{DISPLAY_NAMES[file.side]} " if file.side else ""
        label = f"{noun}{file.role}"
        if file.role == "similarity" and not file.is_default:
            label = f"further {noun}similarities"
        reason = textwrap.shorten(file.detail.removeprefix(f"{path / file.path}").lstrip(":, "), 70)
        entry = f"{file.path} ({reason.rstrip('.')})" if reason else file.path
        paths_by_role.setdefault(label, []).append(entry)
    unused = paths_by_role.pop("other", [])
    roles = "; ".join(
        f"{role} from {format_list(paths, 6)}" for role, paths in paths_by_role.items()
    )
    notes = [f"Read {path}: {roles}."]
    if unused:
        notes.append(f"Not used, {format_count(len(unused), 'file')}: {format_list(unused, 6)}.")
    return notes
