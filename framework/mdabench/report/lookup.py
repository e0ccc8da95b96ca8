"""The top candidates of each disease and each miRNA, packed for the page's script."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from mdabench.arrays import Indices, Matrix
from mdabench.data.dataset import LabelSet
from mdabench.escaping import escape_control_characters
from mdabench.report.view import RunView
from mdabench.runs.records import WITHIN_DISEASE

LIST_LENGTH = 20
#: The number of candidates in all lists together. Each takes 4 bytes of the page.
MAX_ENTRIES = 700_000


def build_lookup_data(view: RunView) -> dict[str, Any] | None:
    """Return the data of lookup.js, or None if the run has no score matrix."""
    if not view.info.stores_score_matrices or view.scored.empty:
        return None
    pairs = view.run.pairs
    capacity = max(1, MAX_ENTRIES // (LIST_LENGTH * sum(pairs.training.shape)))
    names = {"mirna": pairs.mirnas, "disease": pairs.diseases}
    # A sample of negatives has the positives of the full label set, so it confirms nothing more.
    label_sets = {name: pairs.label_sets[name] for name in view.label_columns}
    label_sets = {name: s for name, s in label_sets.items() if not s.sampled} or label_sets
    return {
        "length": LIST_LENGTH,
        "names": {side: list(map(escape_control_characters, names[side])) for side in names},
        "aliases": {
            side: [view.info.aliases.get(side, {}).get(name, ()) for name in names[side]]
            for side in names
        },
        "start": int(pairs.training.sum(axis=0).argmax()),
        "labelSets": [_pack_labels(*item, pairs.diseases) for item in label_sets.items()],
        "predictors": [_pack_predictor(view, label) for label in view.scored.index[:capacity]],
    }


def select_top_candidates(scores: Matrix) -> tuple[Indices, Indices, Indices]:
    """Select the best scores of each row of `scores`, where minus infinity is no score.

    Returns:
        The column indices, their ranks, and the size of each row's omitted tie. Equal scores
        share a rank. A tie that crosses the end of the list is omitted whole, since any choice
        from it would be arbitrary. Rank 0 marks an unused entry.
    """
    count = LIST_LENGTH + 1
    if (shortfall := count - scores.shape[1]) > 0:
        scores = np.pad(scores, [(0, 0), (0, shortfall)], constant_values=-np.inf)
    selected = np.sort(np.argpartition(scores, -count)[:, -count:])
    order = np.argsort(-np.take_along_axis(scores, selected, 1), kind="stable")
    columns = np.take_along_axis(selected, order, 1)
    best, cutoff = np.split(np.take_along_axis(scores, columns, 1), [LIST_LENGTH], axis=1)
    starts_tie = np.c_[np.ones(len(best), bool), best[:, 1:] != best[:, :-1]]
    ranks = np.maximum.accumulate(starts_tie * np.arange(1, count), axis=1)
    is_cut = ((best[:, -1:] == cutoff) & (cutoff > -np.inf)).ravel()
    tie_sizes = np.zeros(len(scores), int)
    tie_sizes[is_cut] = (scores[is_cut] == cutoff[is_cut]).sum(axis=1)
    return columns[:, :-1], ranks * (best > cutoff), tie_sizes


def _pack_labels(name: str, labels: LabelSet, diseases: Sequence[str]) -> dict[str, Any]:
    return {
        "name": name,
        "positives": np.flatnonzero(labels.positives).tolist(),
        # A label set says nothing on a disease for which it has no positive.
        "disease": np.flatnonzero(labels.positives.any(axis=0)).tolist(),
        "mirna": np.flatnonzero(labels.candidates.any(axis=1)).tolist(),
        "borrowed": {i: labels.borrowed[d] for i, d in enumerate(diseases) if d in labels.borrowed},
    }


def _pack_predictor(view: RunView, label: str) -> dict[str, Any]:
    scores = view.run.scores[label]
    scores = np.where(view.run.pairs.training | np.isnan(scores), -np.inf, scores)
    return {
        "name": view.format_label(label),
        "disease": _pack_lists(np.ascontiguousarray(scores.T)),
        "mirna": None if WITHIN_DISEASE in view.run.rows[label].marks else _pack_lists(scores),
    }


def _pack_lists(scores: Matrix) -> dict[str, Any]:
    """Pack each candidate into three bytes: the high and low byte of its index, and its rank."""
    columns, ranks, tie_sizes = select_top_candidates(scores)
    entries = np.stack([columns >> 8, columns & 255, ranks], axis=-1).astype(np.uint8)
    return {"entries": base64.b64encode(entries.tobytes()).decode(), "ties": tie_sizes.tolist()}
