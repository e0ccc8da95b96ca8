"""Features from text: disease definitions, and the sentences of the evidence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy import pandas as pd
lazy from scipy import sparse

import mdabench
from mdabench import Indices, Matrix
from mdabench_foresight.encoder import embed_texts
from mdabench_foresight.features import (
    SUPPORT_PENALTY,
    Feature,
    compute_excess,
    compute_support_terms,
)
from mdabench_foresight.inputs import DISEASE_AXIS, MIRNA_AXIS, Reports, clear_diagonal

DISEASE_TOKENS, SENTENCE_TOKENS = 96, 48
#: The log-odds added where a sentence about a disease names the miRNA.
MENTION_WEIGHT = 0.5

_MIRNA_NAME = re.compile(r"(?i)\b(?:hsa-)?(?:mi(?:cro)?-?r(?:na)?s?|let)[- ]?\d[\w*-]*")
#: A name with the numbers that follow it, as in "miR-21, -155 and -210" or "miR-143/145".
_MIRNA_LIST = re.compile(
    r"\b(let|mi(?:cro)?-?r(?:na)?s?)[- ]?(\d[\w*-]*(?:(?:/-?|,? (?:and |or )?-|,-)\d[\w*-]*)*)"
)


@dataclass(frozen=True, eq=False)
class TextInputs:
    """The embeddings of the diseases and sentences, and the miRNAs that each sentence names."""

    disease_vectors: Matrix
    #: Indexed by `Reports.sentence_indices`. The last row stands for a missing sentence.
    sentence_vectors: Matrix
    mentions: sparse.csr_array

    @classmethod
    def from_data(cls, data: mdabench.TrainingData) -> Self:
        """Embed the texts of `data`."""
        definitions = [
            f"{' '.join(reversed(name.split(', ')))}. {note or ''}"
            for name, note in zip(data.diseases, data.scope_notes, strict=True)
        ]
        disease_vectors = _center_rows(embed_texts(definitions, DISEASE_TOKENS))
        column = data.evidence.reindex(columns=["description"])["description"]
        sentences = [str(sentence) for sentence in pd.factorize(column, sort=True)[1]]
        # Without the names, a vector describes the subject of a study and not its miRNA.
        masked = [_MIRNA_NAME.sub("miRNA", sentence) for sentence in sentences]
        vectors = embed_texts([*masked, ""], SENTENCE_TOKENS)
        mirna_indices = {name.removeprefix("hsa-"): row for row, name in enumerate(data.mirnas)}
        mentions = sparse.lil_array((len(vectors), len(data.mirnas)), dtype=np.float32)
        for index, sentence in enumerate(sentences):
            for name in find_mirna_names(sentence) & mirna_indices.keys():
                mentions[index, mirna_indices[name]] = 1
        return cls(disease_vectors, vectors, mentions.tocsr())

    def generate_features(self, reports: Reports) -> Iterator[Feature]:
        """Yield the support from diseases with similar text, topic matches, and mentions."""
        has_sentence = reports.sentence_indices >= 0
        decay = reports.compute_decay(3) * has_sentence
        used_indices = np.unique(reports.sentence_indices[has_sentence])
        mean = self.sentence_vectors[used_indices].sum(axis=0) / max(len(used_indices), 1)
        vectors = self.sentence_vectors - mean

        weights = self._sum_by_sentence(reports, DISEASE_AXIS, decay * reports.shares)
        topics = weights @ vectors / np.sqrt(weights.sum(axis=1) + 1)[:, None]
        diseases = _normalize_rows(topics + self.disease_vectors)
        weights = self._sum_by_sentence(reports, MIRNA_AXIS, decay * np.sqrt(reports.shares))
        mirnas = weights @ vectors / (weights.sum(axis=1) + 3)[:, None]

        observed, expected, unexplored = compute_support_terms(reports)
        centered = _center_rows(diseases)
        similarity = clear_diagonal(2 * (centered @ centered.T).clip(0) ** 2)
        excess = compute_excess(observed @ similarity, expected @ similarity)
        yield Feature("diseases: text", unexplored * excess, 0.9, SUPPORT_PENALTY)
        matches = mirnas @ diseases.T
        matches *= 0.3 * unexplored / (matches.std() + 1e-6)
        yield Feature("topic match", matches, 0.25, SUPPORT_PENALTY)
        mentions = self._sum_by_sentence(reports, DISEASE_AXIS, has_sentence) @ self.mentions
        yield Feature("mentioned", mentions.toarray().T.clip(max=1), MENTION_WEIGHT, 1e6)

    def _sum_by_sentence(
        self, reports: Reports, axis: int, weights: Matrix | mdabench.Mask
    ) -> sparse.csr_array:
        sentence_count = len(self.sentence_vectors)
        indices: tuple[Indices, Indices] = (
            (reports.rows, reports.columns)[axis],
            reports.sentence_indices % sentence_count,
        )
        shape = reports.shape[axis], sentence_count
        return sparse.csr_array((weights.astype(np.float32), indices), shape)


def find_mirna_names(sentence: str) -> set[str]:
    """Return the miRNA stems in `sentence`, in lower case and without a species prefix."""
    return {
        f"{'let' if prefix == 'let' else 'mir'}-{number}"
        for prefix, numbers in _MIRNA_LIST.findall(sentence.lower())
        for number in re.findall(r"(?:^|[/ ,]-?)(\d+[a-z]{0,2})(?![a-z\d])(?<![35]p)", numbers)
    }


def _normalize_rows(vectors: Matrix) -> Matrix:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)


def _center_rows(vectors: Matrix) -> Matrix:
    return _normalize_rows(vectors - vectors.mean(axis=0))
