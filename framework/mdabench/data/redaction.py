"""Removal of hidden pairs from evidence, including the traces in the other records of their papers.

A sentence that reports one pair often names other pairs of its paper. A PMID that is shared by a
miRNA's and a disease's remaining records points to their hidden pair in the same way.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
lazy import pandas as pd

from mdabench.arrays import Mask
from mdabench.data.names import standardize_mirna_name

PLACEHOLDER = "miRNA"
REMOVED_TEXT = "[removed]"

_PREFIX = r"(?:mi(?:cr?o[- ]?rna|rna|rn|r)s?|\blet)"
# Exports often have a wrongly decoded character in place of the hyphen.
_GAP = r"(?:[^a-z0-9.,;:]{0,3}|-let-|-[a-z]+)"
_NUMBER = r"\d[a-z0-9]*(?:[-?\u2010-\u2015]\d[a-z0-9]*)*\*?"
_NAME = _PREFIX + _GAP + _NUMBER
# A list may omit the prefix: "miR-21, -155 and 34a/b".
_SEPARATOR = r"(?:\s*(?:[,;/~&+]|\band\b|\bor\b))+\s*"
_NAME_LIST = rf"{_NAME}(?:{_SEPARATOR}(?:(?:hsa-)?{_NAME}|[-\u2010-\u2015]?(?:{_NUMBER}|[b-i]\b)))*"
#: Columns whose values come from a fixed vocabulary.
_CODED_COLUMNS = ("category", "mesh")


def mask_mirna_names(evidence: pd.DataFrame, mirnas: Sequence[str]) -> pd.DataFrame:
    """Replace each miRNA name, or list of them, with a placeholder in every text column.

    All names are replaced, so that the result does not depend on which pairs are hidden.

    Args:
        evidence: The records. The columns mirna and disease are not changed.
        mirnas: The dataset's names. Those that do not follow miRBase are matched literally.
    """
    custom = sorted((name for name in mirnas if not standardize_mirna_name(name)), key=len)
    literals = [rf"(?<!\w)(?:{'|'.join(map(re.escape, custom[::-1]))})(?!\w)"] if custom else []
    pattern = re.compile("|".join([*literals, _NAME_LIST]), re.IGNORECASE)
    masked = evidence.copy()
    for column in _get_text_columns(evidence):
        texts = evidence[column].astype("str")
        replacements = {text: pattern.sub(PLACEHOLDER, text) for text in texts.dropna().unique()}
        masked[column] = texts.map(replacements).astype("str")
    return masked


def drop_records(evidence: pd.DataFrame, is_hidden: Mask) -> pd.DataFrame:
    """Drop the hidden records, and unlink the records of their papers for other diseases.

    Such a record loses its text, which may name the hidden disease. Its PMID is raised by a small
    number that differs between diseases, which preserves its date.

    Args:
        evidence: The records. Without PMIDs, records with the same text are of one paper.
        is_hidden: Whether each record reports a hidden pair.
    """
    columns = [name for name in _get_text_columns(evidence) if name not in _CODED_COLUMNS]
    remaining = evidence[~is_hidden].reset_index(drop=True)
    for link in ["pmid"] if "pmid" in evidence else columns:
        papers = pd.factorize(evidence[link])[0]
        related = np.flatnonzero(np.isin(papers, papers[is_hidden]) & (papers >= 0))
        keys = zip(
            papers[related].tolist(), evidence["disease"].iloc[related].tolist(), strict=True
        )
        diseases, hidden_diseases = (defaultdict[int, set[str]](set) for _ in range(2))
        records = dict(zip(related.tolist(), keys, strict=True))
        for index, (paper, disease) in records.items():
            (hidden_diseases if is_hidden[index] else diseases)[paper].add(disease)
        offsets = np.zeros(len(evidence), dtype=int)
        for index, (paper, disease) in records.items():
            if not is_hidden[index] and hidden_diseases[paper] != {disease}:
                offsets[index] = 1 + sorted(diseases[paper]).index(disease)
        if (offsets := offsets[~is_hidden]).any():
            for column in columns:
                remaining[column] = remaining[column].mask(offsets > 0, REMOVED_TEXT)
            if link == "pmid" and pd.api.types.is_numeric_dtype(remaining[link]):
                remaining[link] += offsets
    return remaining


def _get_text_columns(evidence: pd.DataFrame) -> list[str]:
    text_kinds = ("string", "categorical", "mixed", "mixed-integer")
    return [
        name
        for name in evidence.columns
        if name not in ("mirna", "disease", "pmid")
        and pd.api.types.infer_dtype(evidence[name]) in text_kinds
    ]
