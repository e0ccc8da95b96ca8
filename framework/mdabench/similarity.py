"""Similarities between miRNAs or diseases, as functions of arrays and names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from rapidfuzz import process
lazy from rapidfuzz.distance import Indel
lazy from scipy import sparse

from mdabench.arrays import Indices, Matrix, ratio


@dataclass(frozen=True, eq=False)
class Similarity:
    """A square matrix, and the mask of its known cells.

    Attributes:
        values: The similarities, with 0 for an unknown one.
        mask: 1 where the value is known, and 0 elsewhere. A known value may itself be 0.
        name: The name that outputs show.
        trained_on: The release of associations that it was built from. "none" declares that it
            was built from no associations, and None is undeclared.
        notes: What was assumed in reading it.
        source: The user's file or array that it was read from; None for a built-in one.
        inputs_read: The inputs of `TrainingData` that it was computed from, for the leak rule.
    """

    values: Matrix
    mask: Matrix
    name: str = "own"
    trained_on: str | None = None
    notes: tuple[str, ...] = ()
    source: str | None = None
    inputs_read: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Matrix, name: str = "own", trained_on: str | None = None) -> Similarity:
        """Build a similarity from a matrix with NaN for unknown values.

        Args:
            values: A square matrix. An unknown diagonal element becomes 1.
            name: The name that outputs show.
            trained_on: The release of associations that it was built from.
        """
        filled = np.array(values, dtype=float)
        np.fill_diagonal(filled, np.nan_to_num(filled.diagonal(), nan=1.0))
        mask = ~np.isnan(filled)
        return cls(np.where(mask, filled, 0.0), mask.astype(float), name, trained_on)

    @classmethod
    def unknown(cls, size: int) -> Similarity:
        """Return the similarity of `size` items of which only the diagonal is known."""
        return cls(np.eye(size), np.eye(size), "none")

    def take(self, indices: Indices) -> Similarity:
        """Select rows and columns.

        Args:
            indices: The index of each item of the result; -1 adds a masked item.
        """
        index = np.ix_(indices, indices)
        values, mask = (np.pad(matrix, (0, 1))[index] for matrix in (self.values, self.mask))
        absent = np.flatnonzero(np.asarray(indices) < 0)
        values[absent, absent] = mask[absent, absent] = 1.0
        return replace(self, values=values, mask=mask)


def gaussian_kernel(profiles: Matrix) -> Matrix:
    """Compute exp(-squared distance between two rows / the rows' mean squared length).

    Args:
        profiles: A row for each item.

    Returns:
        A matrix of items x items.
    """
    kernel = profiles @ profiles.T
    lengths = kernel.diagonal().copy()
    kernel *= 2
    kernel -= lengths[:, None]
    kernel -= lengths
    kernel /= lengths.mean() or 1.0
    return np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)


def misim(associations: Matrix, disease_similarity: Matrix) -> Matrix:
    """Compute the functional similarity of miRNAs (MISIM) from their disease sets.

    Args:
        associations: miRNAs x diseases.
        disease_similarity: diseases x diseases.

    Returns:
        For each two miRNAs, the mean over both sets of each disease's highest similarity to the
        other set.
    """
    best_match = np.zeros(associations.shape)
    for mirna, profile in enumerate(associations > 0):
        best_match[mirna] = disease_similarity[profile].max(axis=0, initial=0.0)
    one_way = sparse.csr_array(associations, dtype=float) @ best_match.T
    degrees = associations.sum(axis=1)
    similarity = ratio(one_way + one_way.T, degrees[:, None] + degrees)
    np.fill_diagonal(similarity, 1.0)
    return similarity


def compute_sequence_similarity(sequences: Sequence[str | None]) -> Similarity:
    """Compute twice the longest common subsequence over the sum of the two lengths.

    Args:
        sequences: A sequence for each miRNA. A miRNA with None is masked.
    """
    texts = [sequence or "" for sequence in sequences]
    values = process.cdist(texts, texts, scorer=Indel.normalized_similarity, dtype=np.float64)
    absent = np.array([not text for text in texts])
    values[absent] = values[:, absent] = np.nan
    return Similarity.of(values, "sequence")
