"""The inputs of a predictor. `TrainingData` holds no reference to test labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from mdabench.arrays import Indices, Mask, Matrix, as_read_only
from mdabench.data.annotations import Annotations
from mdabench.data.dataset import Dataset, Feature, locate_pairs
from mdabench.data.redaction import drop_records, mask_mirna_names
from mdabench.data.sampling import Sampling, sample_negative_pairs
from mdabench.exceptions import InputUnavailable
from mdabench.similarity import Similarity, compute_sequence_similarity, gaussian_kernel

TaskKind = Literal["forecast", "missing-pairs", "new-disease", "new-mirna"]
FEATURE_PREFIX = "feature:"


class ValidationSplit(NamedTuple):
    """A split of the training pairs.

    Attributes:
        training: The data without the held-out pairs.
        held_out: The held-out pairs, miRNAs x diseases.
    """

    training: TrainingData
    held_out: Mask


@dataclass(frozen=True, eq=False, repr=False)
class TrainingData:
    """The read-only inputs of one fit.

    Derived inputs are computed on first use, once for all predictors of a split.

    Attributes:
        mirnas: The row names.
        diseases: The column names.
        seed: The seed of this fit.
        inputs_read: The inputs under the leak rule that were read, through this object or one
            derived from it: "mirna_similarity", "disease_similarity", "lncrna_disease" and
            "feature:NAME".
        task: What the scores are tested on: later reports ("forecast"), known pairs hidden at
            random ("missing-pairs"), or whole columns ("new-disease") or rows ("new-mirna").
        disease_aliases: The other names of each disease.
        ordered: As `Dataset.ordered`.
        source_order: As `Dataset.source_order`.
    """

    mirnas: tuple[str, ...]
    diseases: tuple[str, ...]
    _known: Mask
    _evidence: pd.DataFrame | None = None
    _annotations: Annotations = field(default_factory=Annotations)
    #: A fixed matrix, or the function that rebuilds it from a split's training pairs.
    _mirna_similarity: Similarity | Callable[[TrainingData], Similarity] | None = None
    seed: int = 0
    inputs_read: set[str] = field(default_factory=set)
    _derived: dict[str, Any] = field(default_factory=dict)
    task: TaskKind = "forecast"
    _features: Mapping[str, Feature] = field(default_factory=dict)
    disease_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ordered: bool = True
    source_order: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        similarity: Similarity | Callable[[TrainingData], Similarity] | None = None,
        task: TaskKind = "forecast",
    ) -> Self:
        """Return the training side of a dataset.

        Args:
            dataset: The dataset. Its labels reach only a similarity that has `sees_test_pairs`.
            similarity: The miRNA similarity: a matrix, a `SimilaritySource`, or None for none.
            task: The kind of test that the scores will get.
        """
        data = cls(
            tuple(dataset.mirnas),
            tuple(dataset.diseases),
            dataset.associations.copy(),
            dataset.evidence,
            dataset.annotations,
            task=task,
            _features=dict(dataset.features),
            disease_aliases=dict(dataset.disease_aliases),
            ordered=dataset.ordered,
            source_order=dict(dataset.source_order),
        )
        if callable(similarity) and getattr(similarity, "sees_test_pairs", False):
            default_labels = [labels.positives for labels in dataset.labels.values()][:1]
            all_pairs = np.any([dataset.associations, *default_labels], axis=0)
            similarity = similarity(replace(data, _known=all_pairs, _derived={}))
        elif callable(similarity) and getattr(similarity, "fixed", False):
            no_evidence = None if dataset.evidence is None else dataset.evidence.iloc[:0].copy()
            no_pairs = np.zeros_like(dataset.associations)
            similarity = similarity(replace(data, _known=no_pairs, _evidence=no_evidence))
        return replace(data, _mirna_similarity=similarity, inputs_read=set(), _derived={})

    @property
    def associations(self) -> Matrix:
        """1.0 for a training pair and 0.0 otherwise, miRNAs x diseases."""
        return self._get_array("associations", lambda: self._known.astype(float))

    @property
    def mirna_similarity(self) -> Matrix:
        """The run's miRNA similarity, with 0 where it is unknown."""
        return as_read_only(self._get_mirna_model().values)

    @property
    def mirna_similarity_mask(self) -> Matrix:
        """1 where the miRNA similarity is known, and 0 elsewhere."""
        return as_read_only(self._get_mirna_model().mask)

    @property
    def disease_similarity(self) -> Matrix:
        """The mean of the two semantic models."""
        first, second = self.disease_similarity_model1, self.disease_similarity_model2
        return self._get_array("disease_similarity", lambda: (first + second) / 2)

    @property
    def disease_similarity_model1(self) -> Matrix:
        """The semantic similarity in which an ancestor's weight decays with its distance."""
        return as_read_only(self._get_disease_models()[0].values)

    @property
    def disease_similarity_model2(self) -> Matrix:
        """The semantic similarity in which an ancestor's weight grows with its rarity."""
        return as_read_only(self._get_disease_models()[-1].values)

    @property
    def disease_similarity_mask(self) -> Matrix:
        """1 where the disease similarity is known, and 0 elsewhere."""
        return as_read_only(self._get_disease_models()[0].mask)

    @property
    def mirna_kernel(self) -> Matrix:
        """The Gaussian kernel of the rows of `associations`."""
        return self._get_array("mirna_kernel", lambda: gaussian_kernel(self.associations))

    @property
    def disease_kernel(self) -> Matrix:
        """The Gaussian kernel of the columns of `associations`."""
        return self._get_array("disease_kernel", lambda: gaussian_kernel(self.associations.T))

    @property
    def integrated_mirna_similarity(self) -> Matrix:
        """The miRNA similarity where it is known, and the Gaussian kernel elsewhere."""
        return np.where(self.mirna_similarity_mask > 0, self.mirna_similarity, self.mirna_kernel)

    @property
    def integrated_disease_similarity(self) -> Matrix:
        """The disease similarity where it is known, and the Gaussian kernel elsewhere."""
        available = self.disease_similarity_mask > 0
        return np.where(available, self.disease_similarity, self.disease_kernel)

    @property
    def sequences(self) -> tuple[str | None, ...]:
        """Each miRNA's mature sequence, or None."""
        return self._get_record_field("sequence")

    @property
    def families(self) -> tuple[str | None, ...]:
        """Each miRNA's family, or None."""
        return self._get_record_field("family")

    @property
    def clusters(self) -> tuple[str | None, ...]:
        """Each miRNA's genomic cluster, or None."""
        return self._get_record_field("cluster")

    @property
    def sequence_similarity(self) -> Matrix:
        """The similarity of the mature sequences."""
        return self._get_array(
            "sequence_similarity", lambda: compute_sequence_similarity(self.sequences).values
        )

    @property
    def scope_notes(self) -> tuple[str | None, ...]:
        """Each disease's definition in MeSH, or None."""
        return tuple(map(self._annotations.scope_notes.get, self.diseases))

    @property
    def lncrnas(self) -> tuple[str, ...]:
        """The lncRNAs that are linked to a miRNA or a disease of the dataset."""
        return self._annotations.lncrna_links.lncrnas

    @property
    def mirna_lncrna(self) -> Matrix:
        """1.0 where a miRNA interacts with a lncRNA, miRNAs x `lncrnas`."""
        return self._mark_lncrnas(self._annotations.lncrna_links.by_mirna, self.mirnas)

    @property
    def lncrna_disease(self) -> Matrix:
        """1.0 where a lncRNA is associated with a disease, `lncrnas` x diseases."""
        self.inputs_read.add("lncrna_disease")
        return self._mark_lncrnas(self._annotations.lncrna_links.by_disease, self.diseases).T

    @property
    def features(self) -> Mapping[str, Matrix]:
        """The further input matrices by name. Each has a row for each miRNA, or each disease."""
        return _FeatureView(self)

    @property
    def feature_sides(self) -> Mapping[str, str]:
        """Whether the rows of each feature are miRNAs ("mirna") or diseases ("disease")."""
        return {name: feature.side for name, feature in self._features.items()}

    @property
    def evidence(self) -> pd.DataFrame:
        """A row for each report of a training pair: mirna, disease and any further columns."""
        if self._evidence is not None:
            return self._evidence.copy()
        rows, columns = np.nonzero(self._known)
        return pd.DataFrame(
            {"mirna": np.array(self.mirnas)[rows], "disease": np.array(self.diseases)[columns]}
        )

    @cached_property
    def rng(self) -> np.random.Generator:
        """A random number generator made from `seed`."""
        return np.random.default_rng(self.seed)

    def sample_negatives(self, ratio: float = 1.0, sampling: Sampling = "uniform") -> Indices:
        """Draw training negatives from the unknown pairs, without replacement.

        Each call draws a new sample; `seed` determines the sequence of samples.

        Args:
            ratio: The number of negatives for each training pair.
            sampling: "uniform", or "degree-matched" for pairs whose miRNA and disease have about
                as many training pairs as those of a positive.

        Returns:
            Flat indices into `associations`, in ascending order.

        Raises:
            MdabenchError: If `ratio` is not positive, or `sampling` is unknown.
        """
        return sample_negative_pairs(self._known, ~self._known, ratio, sampling, self.rng)

    def validation_split(self, fraction: float = 0.2) -> ValidationSplit:
        """Hold out random training pairs, for early stopping and tuning.

        Args:
            fraction: The share of the training pairs to hold out.

        Returns:
            The remaining data, whose `task` is "missing-pairs", and the held-out pairs.
        """
        pairs = np.flatnonzero(self._known)
        count = max(1, round(fraction * len(pairs)))
        held_out = np.random.default_rng([self.seed, 1]).permutation(pairs)[:count]
        training = replace(self.without(held_out), task="missing-pairs")
        return ValidationSplit(training, self._known & ~training._known)

    def missing(self, inputs: Iterable[str]) -> list[str]:
        """Return those of `inputs` that the dataset lacks.

        Args:
            inputs: Names of attributes, of columns of the evidence, or of features ("NAME" or
                "feature:NAME").
        """
        return [name for name in inputs if not self._has_input(name)]

    def require(self, *inputs: str) -> None:
        """Skip the predictor unless the dataset has all of `inputs`.

        Args:
            inputs: Names, as for `missing`.

        Raises:
            InputUnavailable: If the dataset lacks one.
        """
        if missing := self.missing(inputs):
            raise InputUnavailable(f"needs {' and '.join(missing)}, which the dataset lacks")

    def without(self, hidden: Indices) -> TrainingData:
        """Return the data without some training pairs, their evidence and all derived from them.

        In the text of the remaining evidence, every miRNA name becomes "miRNA". A record whose
        paper reports a hidden pair of another disease loses its text, and gets a neighboring PMID.

        Args:
            hidden: Flat indices into `associations`.
        """
        if not len(hidden):
            return self
        remaining = self._known.copy()
        remaining.flat[hidden] = False
        evidence = self._evidence
        if evidence is not None:
            indices = self._get_or_compute(
                "evidence_indices", lambda: locate_pairs(self.evidence, self.mirnas, self.diseases)
            )
            masked = self._get_or_compute(
                "masked_evidence", lambda: mask_mirna_names(self.evidence, self.mirnas)
            )
            evidence = drop_records(masked, ~remaining[indices])
        return replace(self, _known=remaining, _evidence=evidence, _derived={})

    def reorder(self, rows: Indices, columns: Indices) -> TrainingData:
        """Return the same data with permuted miRNAs and diseases, and the evidence reversed.

        Args:
            rows: The current index of each miRNA of the result.
            columns: The current index of each disease of the result.
        """
        similarity = self._mirna_similarity
        if isinstance(similarity, Similarity):
            similarity = similarity.take(rows)
        order = {"mirna": rows, "disease": columns}
        features = {}
        for name, feature in self._features.items():
            values = feature.values[order[feature.side]]
            is_square = values.shape == (len(values),) * 2
            values = values[:, order[feature.side]] if is_square else values
            features[name] = replace(feature, values=values)
        evidence = self._evidence
        return replace(
            self,
            mirnas=tuple(self.mirnas[row] for row in rows),
            diseases=tuple(self.diseases[column] for column in columns),
            _known=self._known[np.ix_(rows, columns)],
            _evidence=None if evidence is None else evidence[::-1].reset_index(drop=True),
            _annotations=self._annotations.reorder(rows, columns),
            _mirna_similarity=similarity,
            _features=features,
            source_order={},
            _derived={},
        )

    def for_task(self, seed: int) -> TrainingData:
        """Return the same data with another seed, and the same `inputs_read`.

        Args:
            seed: The seed of the result.
        """
        return replace(self, seed=seed)

    def start_task(self, seed: int) -> TrainingData:
        """Return the data for a new fit, with an empty `inputs_read`. For the host only.

        Args:
            seed: The seed of the fit.
        """
        return replace(self, seed=seed, inputs_read=set())

    def mark_all_inputs_read(self) -> None:
        """Add the similarities, the features and "unobserved" to `inputs_read`.

        The host calls this when reads cannot be observed, as in a subprocess.
        """
        self.inputs_read.update(["mirna_similarity", "disease_similarity", "unobserved"])
        self.inputs_read.update(FEATURE_PREFIX + name for name in self._features)

    def __copy__(self) -> Self:
        return replace(self)

    def __getstate__(self) -> dict[str, Any]:
        # Reads of an unpickled or deep copy cannot reach `inputs_read`.
        self.mark_all_inputs_read()
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"_derived": {}, "inputs_read": set()}

    def __repr__(self) -> str:
        return f"<TrainingData {self._known.shape}, {self._known.sum():,} pairs>"

    def _has_input(self, name: str) -> bool:
        if name.removeprefix(FEATURE_PREFIX) in self._features:
            return True
        match name:
            case "sequences" | "families" | "clusters" | "scope_notes" | "features":
                return any(getattr(self, name))
            case "lncrnas" | "mirna_lncrna" | "lncrna_disease":
                return bool(self.lncrnas)
            case "disease_similarity":
                return bool(self._annotations.disease_similarities)
            case "evidence":
                return self._evidence is not None
        return hasattr(type(self), name) or (self._evidence is not None and name in self._evidence)

    def _get_or_compute[T](self, key: str, compute: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def _get_array(self, key: str, compute: Callable[[], Matrix]) -> Matrix:
        return as_read_only(self._get_or_compute(key, lambda: as_read_only(compute())))

    def _get_record_field(self, name: str) -> tuple[str | None, ...]:
        records = self._annotations.mirna_records
        return tuple(getattr(record, name) for record in records) or (None,) * len(self.mirnas)

    def _mark_lncrnas(self, links: Mapping[str, Sequence[str]], names: Sequence[str]) -> Matrix:
        lncrnas = self.lncrnas
        rows = [[lncrna in links.get(name, ()) for lncrna in lncrnas] for name in names]
        return as_read_only(np.array(rows, dtype=float))

    def _get_mirna_model(self) -> Similarity:
        source = self._mirna_similarity or Similarity.unknown(len(self.mirnas))
        if isinstance(source, Similarity):
            model = source
        else:
            model = self._get_or_compute("mirna_similarity", lambda: source(self.start_task(0)))
        self.inputs_read.update(["mirna_similarity", *model.inputs_read])
        return model

    def _get_disease_models(self) -> tuple[Similarity, ...]:
        self.inputs_read.add("disease_similarity")
        return self._annotations.disease_similarities or (Similarity.unknown(len(self.diseases)),)


@dataclass(frozen=True, eq=False)
class _FeatureView(Mapping[str, Matrix]):
    """The feature matrices of a `TrainingData`, with each read recorded in `inputs_read`."""

    _data: TrainingData

    def __getitem__(self, name: str) -> Matrix:
        values = self._data._features[name].values
        self._data.inputs_read.add(FEATURE_PREFIX + name)
        # A copy, because compiled code can write through a read-only flag.
        return as_read_only(values.copy())

    def __contains__(self, name: object) -> bool:
        return name in self._data._features

    def __iter__(self) -> Iterator[str]:
        return iter(self._data._features)

    def __len__(self) -> int:
        return len(self._data._features)
