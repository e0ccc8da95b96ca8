"""A dataset: training pairs, the labels that test them, and the provenance of both."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NoReturn

import numpy as np
lazy import pandas as pd

from mdabench.arrays import Indices, Mask, Matrix
from mdabench.data.annotations import Annotations
from mdabench.data.names import fold_name
from mdabench.data.release import Release
from mdabench.exceptions import MdabenchError
from mdabench.similarity import Similarity

MAX_PAIRS = 50_000_000
MAX_SIDE = 10_000
#: The name of the label set, if a dataset has it, whose positives have causal evidence.
CAUSAL = "causal"
#: The miRNA similarity that is rebuilt from each split's training pairs, and so cannot leak.
REBUILT_SIMILARITY = "misim-train"


@dataclass(frozen=True, eq=False)
class LabelSet:
    """The pairs that are ranked, and the positives among them.

    Attributes:
        positives: The true associations among the candidates, miRNAs x diseases.
        candidates: The pairs that are ranked, miRNAs x diseases.
        description: The origin of the labels.
        dropped: The number of labeled pairs that were excluded as training pairs.
        citations: The publications to cite for these labels, if not the dataset's.
        release: When these labels were known, if not at `Dataset.labels_release`.
        borrowed: For each disease whose positives nearly all come from other diseases, through a
            loose name mapping, the names of those diseases.
        sampled: Whether the negatives are a sample of the unknown pairs.
    """

    positives: Mask
    candidates: Mask
    description: str = ""
    dropped: int = 0
    citations: Sequence[str] = ()
    release: Release | None = None
    borrowed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    sampled: bool = False

    @classmethod
    def beyond(
        cls, training: Mask, labelled: Mask, within: Mask | bool = True, description: str = ""
    ) -> LabelSet:
        """Return labels whose candidates exclude the training pairs.

        Args:
            training: The training pairs.
            labelled: The true associations, which may include training pairs.
            within: The pairs that may be candidates; it broadcasts over rows or columns.
            description: The origin of the labels.
        """
        candidates = ~training & within
        return cls(labelled & candidates, candidates, description, int((labelled & training).sum()))

    def restricted(self, within: Mask) -> LabelSet:
        """Return the same labels on fewer candidates.

        Args:
            within: The pairs that stay candidates; it broadcasts over rows or columns.
        """
        return replace(
            self, positives=self.positives & within, candidates=self.candidates & within, dropped=0
        )


@dataclass(frozen=True, eq=False)
class Feature:
    """A further input matrix: a similarity view, an embedding or an expression profile.

    Attributes:
        name: Its key in `TrainingData.features`.
        side: Whether its rows are the dataset's miRNAs or its diseases.
        values: A row for each miRNA or disease, in the dataset's order.
        trained_on: The release of associations that it was built from. "none" declares that it
            was built from no associations, and None is undeclared.
        source: The user's file or array that it was read from; None for a built-in one.
        notes: What was assumed in reading it.
    """

    name: str
    side: Literal["mirna", "disease"]
    values: Matrix
    trained_on: str | None = None
    source: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Training pairs, the labels that test them, and the provenance of both.

    Attributes:
        name: The name that outputs show.
        mirnas: The row names.
        diseases: The column names.
        associations: The training pairs, miRNAs x diseases.
        labels: The held-out label sets. The first is the default; with none, the default protocol
            is `kfold`.
        evidence: A row for each report of a training pair: mirna, disease, and any of pmid, year,
            causal, category and description.
        annotations: Reference data on the miRNAs and diseases.
        mirna_similarity: The default miRNA similarity, or the name of a registered one.
        release: When the training pairs were known.
        labels_release: When the labels were known.
        simulated: Whether the data is simulated.
        disease_aliases: The other names of each disease.
        confirmations: The pairs that other databases list, by database. Never trained on.
        checksums: The checksum of each source file.
        citations: The publications to cite for the data.
        notes: What was merged, dropped or assumed in loading.
        features: Further input matrices, by name.
        ordered: Whether rows and columns have a published or a given order, which a matrix without
            labels may be assumed to follow.
        source_order: For "mirna" or "disease", if the source gives that side an order, the
            dataset's name for each of its entries. Entries that were merged repeat a name.
        newest_evidence: For `predict`, the pairs of the newest data at hand, which may be later
            than the training pairs or off the grid: mirna, disease, source, pmid, year, and screen
            (whether a high-throughput screen is probably the only support). Never trained on.

    Raises:
        MdabenchError: If the fields are inconsistent, or test pairs are on the training side.
    """

    name: str
    mirnas: Sequence[str]
    diseases: Sequence[str]
    associations: Mask
    labels: Mapping[str, LabelSet] = field(default_factory=dict)
    evidence: pd.DataFrame | None = None
    annotations: Annotations = field(default_factory=Annotations)
    mirna_similarity: Similarity | str = REBUILT_SIMILARITY
    release: Release | None = None
    labels_release: Release | None = None
    simulated: bool = False
    disease_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    confirmations: Mapping[str, Mask] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    citations: Sequence[str] = ()
    notes: Sequence[str] = ()
    features: Mapping[str, Feature] = field(default_factory=dict)
    ordered: bool = True
    source_order: Mapping[str, Sequence[str]] = field(default_factory=dict)
    newest_evidence: pd.DataFrame | None = None
    _all_pairs: tuple[Dataset, Callable[[], Dataset]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "mirnas", tuple(self.mirnas))
        object.__setattr__(self, "diseases", tuple(self.diseases))
        object.__setattr__(self, "associations", np.asarray(self.associations, dtype=bool))
        check_size(*self.shape)
        if self.associations.shape != self.shape:
            self._raise_invalid(
                f"associations has the shape {self.associations.shape}; the names give {self.shape}"
            )
        if (len(set(self.mirnas)), len(set(self.diseases))) != self.shape:
            self._raise_invalid("a miRNA or a disease is named twice")
        if not self.associations.any():
            self._raise_invalid("it has no training pair")
        for name, labels in self.labels.items():
            if (labels.candidates & self.associations).any():
                self._raise_invalid(f"label set '{name}' has training pairs among its candidates")
        for name, feature in self.features.items():
            row_count = len(self.mirnas if feature.side == "mirna" else self.diseases)
            if len(feature.values) != row_count:
                self._raise_invalid(
                    f"feature '{name}' has {len(feature.values)} rows; expected {row_count}"
                )
        if self.evidence is not None:
            reported = mark_pairs(self.evidence, self.mirnas, self.diseases)
            if (reported & ~self.associations).any():
                self._raise_invalid("its evidence mentions pairs that are not training pairs")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of miRNAs and diseases."""
        return len(self.mirnas), len(self.diseases)

    def for_cross_validation(self) -> Dataset:
        """Return the dataset whose training pairs the cross-validation protocols split.

        Returns:
            This dataset, unless a default cutoff holds pairs out and its inputs have not been
            replaced since loading. Then the result has all pairs, on a larger grid, so read
            similarities and features after this call.
        """
        if self._all_pairs is None:
            return self
        original, load = self._all_pairs
        inputs = ("associations", "evidence", "annotations", "mirna_similarity", "features")
        if any(getattr(self, name) is not getattr(original, name) for name in inputs):
            return self
        return replace(load(), name=self.name)

    def with_all_pairs(self, load: Callable[[], Dataset]) -> Dataset:
        """Return this dataset, with another one for cross-validation.

        Args:
            load: A function that returns the dataset without a cutoff.
        """
        return replace(self, _all_pairs=(self, load))

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}{' (simulated)' * self.simulated}: {self.shape[0]} miRNAs x "
            f"{self.shape[1]} diseases, {self.associations.sum():,} training pairs>"
        )

    def _raise_invalid(self, reason: str) -> NoReturn:
        raise MdabenchError(f"Dataset '{self.name}' cannot be used: {reason}.")


class DatasetSource(ABC):
    """A named dataset. A subclass is a frozen dataclass, whose fields are its parameters.

    Attributes:
        name: The name that selects it.
        description: One line for `mdabench list`.
        recommended: Whether `predict` and `diseases` use it when no dataset is named.
    """

    name: str
    description: str = ""
    recommended: bool = False

    @abstractmethod
    def load(self) -> Dataset:
        """Return the dataset for a benchmark."""

    def load_for_prediction(self) -> Dataset:
        """Return the dataset that `predict` trains on. Override it to hold out no pairs."""
        return self.load()


def check_size(mirnas: int, diseases: int) -> None:
    """Check the size of a grid before it is allocated.

    Args:
        mirnas: The number of rows.
        diseases: The number of columns.

    Raises:
        MdabenchError: If a side exceeds 10,000 or the grid exceeds 50 million pairs.
    """
    if mirnas * diseases > MAX_PAIRS or max(mirnas, diseases) > MAX_SIDE:
        raise MdabenchError(
            f"{mirnas:,} miRNAs x {diseases:,} diseases is past the limit of {MAX_SIDE:,} on a "
            f"side and {MAX_PAIRS:,} pairs."
        )


def twin_groups(diseases: Sequence[str]) -> Indices:
    """Group the columns whose names differ only in case, accents or punctuation.

    Args:
        diseases: The column names.

    Returns:
        A group number for each column.
    """
    return np.unique([fold_name(name) or name for name in diseases], return_inverse=True)[1]


def locate_pairs(
    table: pd.DataFrame, mirnas: Sequence[str], diseases: Sequence[str]
) -> tuple[Indices, Indices]:
    """Locate a table's pairs on a grid, by exact name.

    Args:
        table: A table with the columns mirna and disease.
        mirnas: The row names.
        diseases: The column names.

    Returns:
        The row index and the column index of each record, with -1 for an unknown name.
    """

    def locate_names(side: str, names: Sequence[str]) -> Indices:
        codes, distinct = pd.factorize(table[side], use_na_sentinel=False)
        return pd.Index(names).get_indexer(distinct)[codes]

    return locate_names("mirna", mirnas), locate_names("disease", diseases)


def mark_pairs(table: pd.DataFrame, mirnas: Sequence[str], diseases: Sequence[str]) -> Mask:
    """Convert a table of pairs to a Boolean matrix.

    Args:
        table: A table with the columns mirna and disease. Unknown names are ignored.
        mirnas: The row names.
        diseases: The column names.

    Returns:
        A mask of the table's pairs, miRNAs x diseases.
    """
    rows, columns = locate_pairs(table, mirnas, diseases)
    on_grid = (rows >= 0) & (columns >= 0)
    pairs = np.zeros((len(mirnas), len(diseases)), dtype=bool)
    pairs[rows[on_grid], columns[on_grid]] = True
    return pairs
