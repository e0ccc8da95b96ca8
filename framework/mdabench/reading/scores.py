"""Alignment of a score source with a dataset's grid, and the audit of the result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from mdabench.arrays import Indices, Matrix
from mdabench.data.training import TrainingData
from mdabench.exceptions import MdabenchError
from mdabench.formatting import format_count, quote_text
from mdabench.predictor import AuditedScores
from mdabench.reading.cells import has_fractions
from mdabench.reading.formats import iter_grids
from mdabench.reading.names import MIN_MATCHED_FRACTION, NameMatches, Vocabulary
from mdabench.reading.options import ReadOptions, is_path
from mdabench.reading.score_layouts import PairScores, extract_scores
from mdabench.registry import Plugins

#: If a larger fraction of the rows rescores a pair, the file holds several folds or methods.
_MAX_CONFLICT_FRACTION = 0.4
#: The direction is questioned if the training pairs have a lower AUROC than this, and are at
#: least `_MIN_REVERSAL_Z_SCORE` standard errors below chance.
_MAX_REVERSED_AUROC = 0.35
_MIN_REVERSAL_Z_SCORE = 3.5


def read_scores(
    source: Any, data: TrainingData, *, plugins: Plugins = (), **options: Any
) -> AuditedScores:
    """Read scores in any supported format and layout, and align them with a dataset.

    Args:
        source: A path, a DataFrame or an array.
        data: The training data that defines the grid.
        plugins: Further plugins, or a registry, to load miRBase from.
        **options: The attributes of `ReadOptions`.

    Returns:
        The miRNAs x diseases matrix, with NaN for unscored pairs, and the audit.

    Raises:
        MdabenchError: If the source is unreadable or ambiguous, or does not match `data`.
    """
    settings = ReadOptions.from_settings(options)
    if not is_path(source):  # An array in memory was computed from the names of `data`.
        settings = replace(settings, order="dataset")
    vocabulary = Vocabulary(settings, data, plugins)
    parts = {}
    for grid in iter_grids(source, settings):
        part = extract_scores(grid, settings, vocabulary)
        parts[grid.source_name] = replace(part, notes=[*grid.describe_encoding(), *part.notes])
    source_name = str(source) if len(parts) > 1 and is_path(source) else next(iter(parts))
    scores = _apply_direction(source_name, _join_parts(parts), settings)
    is_assumed = settings.lower_is_better is None and not scores.is_ranking
    return _align_scores(source_name, scores, data, vocabulary, is_assumed)


def _join_parts(parts_by_name: Mapping[str, PairScores]) -> PairScores:
    names, parts = list(parts_by_name), list(parts_by_name.values())
    if len(parts) == 1:
        return parts[0]
    mirnas = union_categoricals([part.mirnas for part in parts])
    diseases = union_categoricals([part.diseases for part in parts])
    origins = np.repeat(np.arange(len(parts)), [len(part.values) for part in parts])
    groups = pd.Series(origins).groupby([mirnas.codes, diseases.codes])
    first_origins = groups.transform("first").to_numpy()
    if (is_repeated := first_origins != origins).any():
        row = int(is_repeated.argmax())
        mirna, disease = quote_text(str(mirnas[row])), quote_text(str(diseases[row]))
        raise MdabenchError(
            f"{names[first_origins[row]]} and {names[origins[row]]} both score {mirna} for "
            f"{disease}. They are read as parts of one result; pass only one of them."
        )
    names_by_kind = {part.is_ranking: name for name, part in reversed(dict(parts_by_name).items())}
    if len(names_by_kind) > 1:
        raise MdabenchError(
            f"{names_by_kind[False]} has scores, but {names_by_kind[True]} has only a ranking."
        )
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    notes = [f"Joined {len(parts):,} files or sheets.", *notes[:10]]
    values = np.concatenate([part.values for part in parts])
    return PairScores(mirnas, diseases, values, notes, parts[0].is_ranking, parts[0].is_ranking)


def _apply_direction(source_name: str, scores: PairScores, options: ReadOptions) -> PairScores:
    """Return `scores` such that a higher value means a more likely association."""
    if scores.is_ranking or options.lower_is_better is False:
        return scores
    if options.lower_is_better:
        return replace(scores, values=-scores.values, notes=[*scores.notes, "Lower is better."])
    if max_rank := _infer_max_rank(scores):
        raise MdabenchError(
            f"{source_name}: its values are integers up to {max_rank:,}, like ranks. Set "
            "lower_is_better=true if 1 is the best, or lower_is_better=false if they are scores."
        )
    return scores


def _infer_max_rank(scores: PairScores) -> int:
    """Return 0 unless the values are small integers that rarely repeat in a row or column."""
    # The mean rank of tied pairs may end in .5.
    if has_fractions(scores.values[:: len(scores.values) // 1000 + 1].clip(-1e9, 1e9) * 2):
        return 0
    is_finite = np.isfinite(scores.values)
    values = scores.values[is_finite]
    # A list of the top candidates may skip some ranks.
    if not len(values) or values.min() < 0 or not 3 <= values.max() <= 10 * len(values):
        return 0
    for names in (scores.diseases, scores.mirnas):
        distinct_counts = pd.Series(values).groupby(names.codes[is_finite]).nunique()
        if distinct_counts.sum() > 0.8 * len(values) and len(distinct_counts) < len(values):
            return int(values.max())
    return 0


def _align_scores(
    source_name: str,
    scores: PairScores,
    data: TrainingData,
    vocabulary: Vocabulary,
    checks_direction: bool,
) -> AuditedScores:
    rows = vocabulary.match_names("mirna", list(scores.mirnas.categories))
    columns = vocabulary.match_names("disease", list(scores.diseases.categories))
    is_training = data.associations > 0
    matrix, matched_count, duplicate_count = _fill_matrix(scores, rows, columns, is_training.shape)
    is_scored = ~np.isnan(matrix)
    candidate_scores = matrix[is_scored & ~is_training]
    candidate_scores.sort()
    covered_count, training_count = len(candidate_scores), int(np.count_nonzero(is_training))
    candidate_count = is_training.size - training_count
    missing_count = int(np.count_nonzero(np.isnan(scores.values)))
    audit = [*scores.notes, *vocabulary.notes, *rows.notes, *columns.notes]
    if not (score_count := len(scores.values) - missing_count):
        raise MdabenchError(f"{source_name}: every score is empty or missing.")
    if (
        matched_count < MIN_MATCHED_FRACTION * score_count
        and covered_count < MIN_MATCHED_FRACTION * candidate_count
    ):
        raise MdabenchError(
            f"{source_name}: only {matched_count:,} of its {score_count:,} scores name a miRNA "
            f"and a disease of the dataset. {' '.join(audit)} Check the dataset and the columns, "
            "or set aliases=PATH; for a file of one disease, set disease=NAME."
        )
    if not covered_count:
        raise MdabenchError(f"{source_name}: it scores only training pairs, which are not ranked.")
    if duplicate_count > _MAX_CONFLICT_FRACTION * matched_count:
        _check_single_result(source_name, scores)
    if checks_direction:
        _check_direction(source_name, matrix[is_scored & is_training], candidate_scores)
    if missing_count:
        audit.append(f"The file leaves {format_count(missing_count, 'score')} empty or missing.")
    if duplicate_count:
        audit.append(
            f"{format_count(duplicate_count, 'duplicate')} dropped: for each pair the most exact "
            "name counts, then the best score."
        )
    uncovered_count = candidate_count - covered_count
    remainder = f"; the other {uncovered_count:,} rank last" if uncovered_count else ""
    audit += [
        *_clip_infinities(matrix),
        f"Covers {covered_count:,} of {candidate_count:,} candidate pairs "
        f"({_format_fraction(covered_count, candidate_count)}){remainder}.",
        _describe_ties(candidate_scores),
        f"Holds {np.count_nonzero(is_scored) - covered_count:,} of {training_count:,} training "
        "pairs; none is ranked.",
    ]
    return AuditedScores(matrix, audit, scores.within_disease)


def _fill_matrix(
    scores: PairScores, rows: NameMatches, columns: NameMatches, shape: tuple[int, ...]
) -> tuple[Matrix, int, int]:
    """Return the aligned matrix, the number of matched values, and the number of duplicates."""
    size = shape[0] * shape[1]
    row_codes, column_codes, values = scores.mirnas.codes, scores.diseases.codes, scores.values
    # An unmatched name makes the flat index negative.
    row_offsets = np.where(rows.positions < 0, -size, rows.positions * shape[1]).astype(np.int32)
    column_offsets = np.where(columns.positions < 0, -size, columns.positions).astype(np.int32)
    indices: Indices = row_offsets[row_codes] + column_offsets[column_codes]
    if not (is_matched := (indices >= 0) & ~np.isnan(values)).all():
        indices, values = indices[is_matched], values[is_matched]
        row_codes, column_codes = row_codes[is_matched], column_codes[is_matched]
    matrix = np.full(size, np.nan)
    matrix[indices] = values
    if duplicate_count := len(indices) - (size - int(np.count_nonzero(np.isnan(matrix)))):
        levels = rows.levels[row_codes] + columns.levels[column_codes]
        best_levels = np.full(size, np.iinfo(np.int8).max, dtype=np.int8)
        np.minimum.at(best_levels, indices, levels)
        is_best = levels == best_levels[indices]
        matrix[indices] = -np.inf
        np.maximum.at(matrix, indices[is_best], values[is_best])
    return matrix.reshape(shape), len(indices), duplicate_count


def _check_direction(source_name: str, training_scores: Matrix, sorted_scores: Matrix) -> None:
    """Reject scores that rank the training pairs far below the candidates, `sorted_scores`."""
    count = len(training_scores)
    # Many programs overwrite the training pairs with one low value, which shows no direction.
    if not count or 2 * np.unique(training_scores, return_counts=True)[1].max() > count:
        return
    lower_counts = np.searchsorted(sorted_scores, training_scores, "left")
    upper_counts = np.searchsorted(sorted_scores, training_scores, "right")
    auroc = (lower_counts + upper_counts).mean() / (2 * len(sorted_scores))
    standard_error = np.sqrt((1 / count + 1 / len(sorted_scores)) / 12)
    if auroc < min(_MAX_REVERSED_AUROC, 0.5 - _MIN_REVERSAL_Z_SCORE * standard_error):
        raise MdabenchError(
            f"{source_name}: it ranks its {count:,} training pairs far below chance (AUROC "
            f"{auroc:.2f}), so lower values appear to be better. Set lower_is_better=true or "
            "lower_is_better=false."
        )


def _check_single_result(source_name: str, scores: PairScores) -> None:
    columns = {"mirna": scores.mirnas, "disease": scores.diseases, "score": scores.values}
    distinct_rows = pd.DataFrame(columns).dropna().drop_duplicates()
    conflicts = distinct_rows[distinct_rows.duplicated(["mirna", "disease"])]
    if len(conflicts) > _MAX_CONFLICT_FRACTION * len(distinct_rows):
        mirna, disease = (quote_text(name) for name in conflicts.iloc[0, :2])
        raise MdabenchError(
            f"{source_name}: {len(conflicts):,} rows give a pair another score, as for {mirna} "
            f"and {disease}. If it holds several methods, folds or runs, save each separately."
        )


def _clip_infinities(matrix: Matrix) -> list[str]:
    """Replace infinite scores in place, preserving their ranks, and return a note on them."""
    if not (infinite_count := int(np.isinf(matrix).sum())):
        return []
    finite = matrix[np.isfinite(matrix)] if np.isfinite(matrix).any() else np.zeros(1)
    margin = 1e-3 * (np.abs(finite).max() or 1)
    np.clip(matrix, finite.min() - margin, finite.max() + margin, out=matrix)
    return [f"{format_count(infinite_count, 'infinite score')} put just beyond the finite ones."]


def _describe_ties(values: Matrix) -> str:
    """Describe the ties among sorted values."""
    if not (is_equal := values[1:] == values[:-1]).any():
        return "No ties."
    tied_count = int(np.count_nonzero(np.append(is_equal, False) | np.append(False, is_equal)))
    distinct = format_count(len(values) - int(np.count_nonzero(is_equal)), "distinct value")
    fraction = _format_fraction(tied_count, len(values))
    return f"{fraction} of its candidates are tied, among {distinct}."


def _format_fraction(count: int, total: int) -> str:
    """Format a percentage without rounding it to 0% or 100%."""
    return "100%" if count == total else f"{np.clip(count / total, 0.001, 0.999):.1%}"
