"""A user's similarity and feature matrices, aligned with the miRNAs or diseases of a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdabench.arrays import Indices, Matrix
from mdabench.data.dataset import MAX_SIDE, Dataset, Feature
from mdabench.data.release import find_release
from mdabench.formatting import format_count, format_list, quote_text
from mdabench.progress import logger
from mdabench.reading.cells import NUMBER, CellGrid, has_fractions
from mdabench.reading.formats import read_grid
from mdabench.reading.matrices import LabeledMatrix
from mdabench.reading.names import MIN_MATCHED_FRACTION, Vocabulary
from mdabench.reading.options import (
    DISPLAY_NAMES,
    SIDES,
    Side,
    SimilarityOptions,
    check_limits,
    is_path,
)
from mdabench.registry import Registry
from mdabench.similarity import Similarity

_MAX_PAIR_TABLE_WIDTH = 8


def read_mirna_similarity(
    source: Any, dataset: Dataset, options: Mapping[str, Any], registry: Registry
) -> Similarity:
    """Read a miRNA similarity and align it with a dataset.

    Args:
        source: A path, a DataFrame or an array: a square matrix, or a table of two names and a
            value.
        dataset: The dataset whose miRNAs define the order.
        options: The attributes of `ReadOptions`, and `trained_on`.
        registry: The source of releases and miRBase.

    Returns:
        The similarity, masked where the source has no value.

    Raises:
        MdabenchError: If the source is not a similarity of these miRNAs.
    """
    return _read_and_log_similarity("mirna", source, dataset, options, registry)


def read_disease_similarity(
    source: Any, dataset: Dataset, options: Mapping[str, Any], registry: Registry
) -> Similarity:
    """Read a disease similarity and align it with a dataset.

    Args:
        source: A path, a DataFrame or an array, as for `read_mirna_similarity`.
        dataset: The dataset whose diseases define the order.
        options: The attributes of `ReadOptions`, and `trained_on`.
        registry: The source of releases and MeSH.

    Returns:
        The similarity, masked where the source has no value.

    Raises:
        MdabenchError: If the source is not a similarity of these diseases.
    """
    return _read_and_log_similarity("disease", source, dataset, options, registry)


def read_feature(
    name: str, source: Any, dataset: Dataset, options: Mapping[str, Any], registry: Registry
) -> Feature:
    """Read a further similarity view or a feature matrix, and align it with a dataset.

    Args:
        name: The key in `TrainingData.features`.
        source: A path, a DataFrame or an array, with miRNAs or diseases along one or both axes.
        dataset: The dataset whose names define the order.
        options: The attributes of `ReadOptions`, `trained_on`, and `side` ("mirna" or "disease")
            where neither labels nor shape determine it.
        registry: The source of releases, MeSH and miRBase.

    Returns:
        The feature, with one row per miRNA or disease and 0 where the source has no value.

    Raises:
        MdabenchError: If no axis of the source, or more than one side, fits the dataset.
    """
    settings = _parse_options(source, options)
    feature = load_feature(name, source, settings, Vocabulary(settings, dataset, registry))
    logger.warning("%s", " ".join(feature.notes))
    return feature


def _parse_options(source: Any, options: Mapping[str, Any]) -> SimilarityOptions:
    """Parse options. An array in memory was computed from the names of the loaded dataset."""
    return SimilarityOptions.from_settings(
        options if is_path(source) else {"order": "dataset", **options}
    )


def _read_and_log_similarity(
    side: Side, source: Any, dataset: Dataset, options: Mapping[str, Any], registry: Registry
) -> Similarity:
    settings = _parse_options(source, options)
    similarity = load_similarity(side, source, settings, Vocabulary(settings, dataset, registry))
    notes = list(similarity.notes)
    if not settings.trained_on:
        notes.append("Its release is undeclared; give it as FILE[trained_on=...].")
    logger.warning("%s", " ".join(notes))
    return replace(similarity, notes=(" ".join(notes),))


def load_similarity(
    side: Side, source: Any, options: SimilarityOptions, vocabulary: Vocabulary
) -> Similarity:
    """Return the similarity in `source`, with its audit notes."""
    _check_release(options, vocabulary)

    def is_similarity(grid: CellGrid) -> bool:
        return grid.height == grid.width and vocabulary.has_size(side, grid.height)

    grid = read_grid(source, options, is_similarity)
    matrix = read_square_matrix(grid, side, vocabulary)
    if not matrix.values.diagonal().any() and np.nanmax(matrix.values) > 1:
        raise grid.build_error(
            "with 0 on its diagonal and values above 1, it holds distances; expected similarities."
        )
    values, notes = align_square_matrix(matrix, side, vocabulary)
    name, origin = _describe_source(source, grid)
    summary = f"The {DISPLAY_NAMES[side]} similarity '{name}' {_describe_coverage(values, side)}."
    similarity = Similarity.of(values, name, options.trained_on)
    return replace(similarity, notes=(summary, *notes), source=origin)


def load_feature(
    name: str, source: Any, options: SimilarityOptions, vocabulary: Vocabulary
) -> Feature:
    """Return the similarity view or the feature matrix in `source`, with its audit notes."""
    _check_release(options, vocabulary)
    grid = read_grid(source, options)
    if pair_side := infer_pair_side(grid, vocabulary):
        matrix = read_square_matrix(grid, pair_side, vocabulary)
    else:
        matrix = LabeledMatrix.from_grid(grid, vocabulary)
    axes = [axis for axis in list_name_axes(matrix, vocabulary) if options.side in (None, axis[0])]
    shape = f"{matrix.grid.height:,} x {matrix.grid.width:,}"
    if not axes:
        sizes = [format_count(len(vocabulary.dataset_names[s]), DISPLAY_NAMES[s]) for s in SIDES]
        raise grid.build_error(
            f"it is {shape}, and no axis has the names or the number of the dataset's {sizes[0]} "
            f"or {sizes[1]}. Label its rows, or set mirna_names=PATH or disease_names=PATH."
        )
    side, axis = axes[0]
    if len({other_side for other_side, other_axis in axes if other_axis == axis}) > 1:
        raise grid.build_error(
            f"it is {shape}, which fits both sides. Set side=mirna or side=disease."
        )
    if is_view := (side, 1 - axis) in axes and matrix.grid.height == matrix.grid.width:
        values, notes = align_square_matrix(matrix, side, vocabulary)
    else:
        values, notes = align_rows(matrix, side, axis, vocabulary)
    kind = "similarity" if is_view else f"matrix of {format_count(values.shape[1], 'column')}"
    summary = f"The feature '{name}', a {kind}, {_describe_coverage(values, side)}."
    if missing_count := int(np.isnan(values).sum()):
        notes.append(f"{format_count(missing_count, 'missing value')} set to 0.")
    values = Similarity.of(values).values if is_view else np.nan_to_num(values)
    origin = _describe_source(source, grid)[1]
    return Feature(name, side, values, options.trained_on, origin, (summary, *notes))


def _check_release(options: SimilarityOptions, vocabulary: Vocabulary) -> None:
    if options.trained_on not in (None, "none"):
        find_release(options.trained_on, vocabulary.registry.releases.values())


def _describe_source(source: Any, grid: CellGrid) -> tuple[str, str]:
    """Return the short name of a matrix for the leaderboard, and its origin."""
    if is_path(source) or isinstance(source, CellGrid):
        return Path(grid.source_name).name, grid.source_name
    return "own", "DataFrame" if isinstance(source, pd.DataFrame) else "array"


def _describe_coverage(values: Matrix, side: Side) -> str:
    covered_count = int((~np.isnan(values)).any(axis=1).sum())
    return f"covers {covered_count:,} of {len(values):,} {DISPLAY_NAMES[side]}s"


def list_name_axes(matrix: LabeledMatrix, vocabulary: Vocabulary) -> list[tuple[Side, int]]:
    """Return each (side, axis) that fits, by labels if any are names and otherwise by size."""
    candidates = [(side, axis) for axis in (0, 1) for side in SIDES]
    labeled = [
        (side, axis)
        for side, axis in candidates
        if (labels := matrix.labels[axis])
        and sum(map(vocabulary.get_predicate(side), labels)) >= MIN_MATCHED_FRACTION * len(labels)
    ]
    height, width = matrix.values.shape
    is_square = labeled and height == width and not all(matrix.labels)
    if is_square and np.allclose(matrix.values, matrix.values.T, atol=1e-4, equal_nan=True):
        return [(labeled[0][0], 0), (labeled[0][0], 1)]  # The labels of one axis apply to both.
    return labeled or [(s, a) for s, a in candidates if vocabulary.has_size(s, (height, width)[a])]


def infer_pair_side(grid: CellGrid, vocabulary: Vocabulary) -> Side | None:
    """Return the side whose names fill both name columns of a table of similar pairs, if any."""
    sides = (side for side in SIDES if len(_list_name_columns(grid, side, vocabulary)) == 2)
    return next(sides, None)


def _list_name_columns(grid: CellGrid, side: Side, vocabulary: Vocabulary) -> list[int]:
    if grid.width > _MAX_PAIR_TABLE_WIDTH:
        return []
    sample = grid.sample_rows()
    name_counts = sample.match_strings(vocabulary.get_predicate(side)).sum(axis=0)
    return np.flatnonzero(2 * name_counts >= sample.height).tolist()


def read_square_matrix(grid: CellGrid, side: Side, vocabulary: Vocabulary) -> LabeledMatrix:
    """Return the square matrix in `grid`, pivoting a table of two names or indices and a value."""
    if len(name_columns := _list_name_columns(grid, side, vocabulary)) == 2:
        # Titles and the header are above the first name.
        has_name = grid.select_cells(columns=name_columns).match_strings(
            vocabulary.get_predicate(side)
        )
        body = grid.select_cells(slice(int(has_name.any(axis=1).argmax()), None))
        columns = [c for c in range(body.width) if has_fractions(body.numbers[:, c])]
        columns = columns or np.flatnonzero((body.codes == NUMBER).any(axis=0)).tolist()
        if len(columns) != 1:
            raise grid.build_error(f"expected one column of similarities; got {len(columns)}.")
        return _pivot_pairs(body.select_cells(columns=name_columns + columns), side, vocabulary)
    if grid.width == 3 and grid.height > 4:
        return _pivot_pairs(
            grid.select_cells(slice(int(grid.codes[0, 2] >= 0), None)), side, vocabulary
        )
    matrix = LabeledMatrix.from_grid(grid, vocabulary)
    if matrix.grid.height != matrix.grid.width:
        shape = f"{matrix.grid.height:,} x {matrix.grid.width:,}"
        raise grid.build_error(f"a similarity matrix must be square; got {shape}.")
    return matrix


def _pivot_pairs(grid: CellGrid, side: Side, vocabulary: Vocabulary) -> LabeledMatrix:
    pair_values = grid.select_cells(columns=[2]).require_numbers()[:, 0]
    indices, labels = grid.numbers[:, :2], None
    if np.isnan(indices).any():
        texts = pd.concat([pd.Series(grid.get_column_texts(c), dtype="str") for c in (0, 1)])
        codes, names = pd.factorize(texts.fillna(""))
        (rows, columns), size, labels = codes.reshape(2, -1), len(names), list(names)
    elif has_fractions(indices) or indices.min() < 0 or indices.max() > MAX_SIDE:
        raise grid.build_error(f"a similarity matrix must be square; got {grid.height:,} x 3.")
    else:
        base = 0 if indices.min() == 0 else vocabulary.first_index
        if base is None and not vocabulary.has_size(side, int(indices.max())):
            raise grid.build_error("its indices may be 0-based or 1-based. Set first_index.")
        rows, columns = (indices - (1 if base is None else base)).astype(int).T
        size = max(
            rows.max() + 1, columns.max() + 1, *map(len, vocabulary.list_orders(side, 0)[:1])
        )
    check_limits(grid.source_name, cells=int(size) ** 2)
    values = np.full((size, size), np.nan)
    values[rows, columns] = pair_values
    if (is_conflict := (values[rows, columns] != pair_values) & ~np.isnan(pair_values)).any():
        raise grid.build_error(
            "a later line gives this pair another value.", int(is_conflict.argmax())
        )
    return LabeledMatrix(CellGrid.from_numbers(grid.source_name, values), (labels, labels))


def align_square_matrix(
    matrix: LabeledMatrix, side: Side, vocabulary: Vocabulary
) -> tuple[Matrix, list[str]]:
    """Return a square matrix in the dataset's order, with NaN for absent cells, and notes."""
    notes: list[str] = []
    # The labels of one axis apply to both.
    columns = rows = _locate_names(matrix, side, int(bool(matrix.labels[1])), vocabulary, notes)
    if all(matrix.labels) and matrix.labels[0] != matrix.labels[1]:
        rows = _locate_names(matrix, side, 0, vocabulary, [])
    values = np.pad(matrix.values, (0, 1), constant_values=np.nan)[np.ix_(rows, columns)]
    values = np.where(np.isnan(values), values.T, values)
    if not np.allclose(values, values.T, atol=1e-4, equal_nan=True):
        notes.append("It is not symmetric.")
    return values, notes


def align_rows(
    matrix: LabeledMatrix, side: Side, axis: int, vocabulary: Vocabulary
) -> tuple[Matrix, list[str]]:
    """Return the vectors along `axis` in the dataset's order, NaN for absent ones, and notes."""
    notes: list[str] = []
    rows = _locate_names(matrix, side, axis, vocabulary, notes)
    values = matrix.values.T if axis else matrix.values
    return np.pad(values, ((0, 1), (0, 0)), constant_values=np.nan)[rows], notes


def _locate_names(
    matrix: LabeledMatrix, side: Side, axis: int, vocabulary: Vocabulary, notes: list[str]
) -> Indices:
    """Return the index along `axis` of each dataset name, or -1."""
    if (has_infinity := np.isinf(matrix.values).any(axis=1)).any():
        raise matrix.grid.build_error("its values must be finite.", int(has_infinity.argmax()))
    notes += matrix.grid.describe_encoding() if matrix.grid.encoding != "ASCII" else []
    names = matrix.get_axis_names(axis, side, vocabulary, notes)
    dataset_names, noun = vocabulary.dataset_names[side], DISPLAY_NAMES[side]
    matches = vocabulary.match_names(side, names)
    notes += matches.notes
    order = np.argsort(matches.levels, kind="stable")
    order = order[matches.positions[order] >= 0]
    positions, first, counts = np.unique(
        matches.positions[order], return_index=True, return_counts=True
    )
    if len(positions) < MIN_MATCHED_FRACTION * min(len(dataset_names), len(names)):
        problem = f"only {len(positions):,} of its {noun}s match. {' '.join(notes)}"
        raise matrix.grid.build_error(problem)
    if merged := _quote_names(dataset_names, positions[counts > 1]):
        notes.append(
            f"It has several rows for {format_count(len(merged), f'merged {noun}')}, of which the "
            f"first most exactly named one is used: {format_list(merged, 3)}."
        )
    indices = np.full(len(dataset_names), -1)
    indices[positions] = order[first]
    return indices


def _quote_names(names: Sequence[str], indices: Indices) -> list[str]:
    return [quote_text(names[index]) for index in indices.tolist()]
