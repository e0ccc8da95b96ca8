"""Per-pair data of a run: each split's labels, and score matrices that are read on demand."""

import contextlib
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from mdabench.arrays import Mask, Matrix
from mdabench.data.dataset import CAUSAL, LabelSet
from mdabench.data.release import Release
from mdabench.exceptions import MdabenchError, build_unknown_name_error

_ROLES = ["excluded", "negative", "positive", "training"]
_TRUNCATED_BITS = 28


class LazyMapping[T](Mapping[str, T]):
    """A mapping whose values are loaded on each access."""

    def __init__(self, loaders: Mapping[str, Callable[[], T]]) -> None:
        self._loaders = loaders

    def __getitem__(self, key: str) -> T:
        return self._loaders[key]()

    def __contains__(self, key: object) -> bool:
        return key in self._loaders

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaders)

    def __len__(self) -> int:
        return len(self._loaders)


@dataclass(frozen=True, eq=False)
class PairLabels:
    """The role of each pair in one split, under every label set."""

    mirnas: Sequence[str]
    diseases: Sequence[str]
    training: Mask
    label_sets: Mapping[str, LabelSet]

    def get_labels(self, name: str) -> LabelSet:
        """Return the label set `name`, which must have positives and negatives."""
        if name not in self.label_sets:
            raise build_unknown_name_error("label set", name, self.label_sets)
        labels = self.label_sets[name]
        if not 0 < (positives := labels.positives.sum()) < labels.candidates.sum():
            raise MdabenchError(
                f"Label set '{name}' has no {'negative' if positives else 'positive'} among its "
                "candidates, so nothing can be ranked. Training pairs are never candidates."
            )
        return labels

    def get_causal_contrast(self) -> LabelSet | None:
        """Return the causal pairs among the default positives; None unless both kinds exist."""
        if CAUSAL not in self.label_sets:
            return None
        positives = next(iter(self.label_sets.values())).positives
        causal = positives & self.label_sets[CAUSAL].positives
        return LabelSet(causal, positives) if 0 < causal.sum() < positives.sum() else None

    def build_score_table(self, scores: Matrix) -> pa.Table:
        """Return mirna, disease and score for each pair, with null for NaN."""
        return pa.table(self._name_columns | {"score": pa.array(scores.ravel(), from_pandas=True)})

    def to_table(self, ranked_labels: str) -> pa.Table:
        """Return the content of pairs.parquet."""
        ranked = self.label_sets[ranked_labels]
        roles = ranked.candidates.astype(np.int8) + ranked.positives + np.int8(3) * self.training
        columns = {
            f"label_{name}": pa.array(labels.positives.ravel(), mask=~labels.candidates.ravel())
            for name, labels in self.label_sets.items()
        }
        role = pa.DictionaryArray.from_arrays(roles.ravel(), _ROLES)
        return pa.table(self._name_columns | {"role": role} | columns)

    @classmethod
    def from_table(cls, table: pa.Table, metadata: Mapping[str, Mapping[str, Any]]) -> PairLabels:
        """Invert `to_table`, given the other fields of each label set."""
        mirnas, diseases = (tuple(table[s].unique().to_pylist()) for s in ("mirna", "disease"))

        def to_matrix(column: Any) -> Mask:
            return np.asarray(column).reshape(len(mirnas), len(diseases))

        label_sets = {
            name: LabelSet(
                **{
                    **fields,
                    "release": fields.get("release") and Release(**fields["release"]),
                    "positives": to_matrix(table[f"label_{name}"].fill_null(False)),
                    "candidates": to_matrix(table[f"label_{name}"].is_valid()),
                }
            )
            for name, fields in metadata.items()
        }
        return cls(mirnas, diseases, to_matrix(table["role"].to_pandas() == "training"), label_sets)

    @cached_property
    def _name_columns(self) -> dict[str, pa.DictionaryArray]:
        rows, columns = np.indices(self.training.shape, dtype=np.int32).reshape(2, -1)
        return {
            "mirna": pa.DictionaryArray.from_arrays(rows, self.mirnas),
            "disease": pa.DictionaryArray.from_arrays(columns, self.diseases),
        }


@dataclass(frozen=True)
class ScoreFile:
    """A score matrix on disk: Parquet at a path, or the part of a spool at an offset."""

    location: Path | tuple[ScoreSpool, int]
    shape: tuple[int, ...]

    def load_scores(self) -> Matrix:
        if not isinstance(self.location, Path):
            spool, offset = self.location
            return spool.read_scores(offset, self.shape)
        try:
            scores = pq.ParquetFile(self.location).read(["score"])["score"]
            return scores.to_numpy().reshape(self.shape)
        except (OSError, ValueError, KeyError) as error:
            raise MdabenchError(f"The score file {self.location} is damaged ({error}).") from error


class ScoreSpool:
    """An anonymous temporary file of scores, which the system deletes even after a crash."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._size, self._error = 0, ""
        weakref.finalize(self, _close_quietly, self._file)

    def write_scores(self, scores: Matrix) -> ScoreFile:
        with self._lock:
            offset, values = self._size, np.ascontiguousarray(scores, dtype=float)
            self._size += values.nbytes
            try:
                self._file.seek(offset)
                self._file.write(values.data)
                self._file.flush()
            except OSError as error:  # The metrics do not need the scores, so the run continues.
                self._error = f"Cannot write in '{tempfile.gettempdir()}': {error.strerror}."
        return ScoreFile((self, offset), scores.shape)

    def read_scores(self, offset: int, shape: tuple[int, ...]) -> Matrix:
        if self._error:
            raise MdabenchError(f"{self._error} Set TMPDIR to another directory.")
        scores = np.empty(shape)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(scores.data)
        return scores


def _close_quietly(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # A full disk fails the final flush too.
        file.close()


def truncate_scores(scores: Matrix) -> Matrix:
    """Keep the precision of a float32, which compresses well, and the bits that a rank needs."""
    bits, inverse = np.unique(abs(scores.astype(float)).view(np.uint64), return_inverse=True)
    # A magnitude stays above the next smaller one if it keeps the first bit in which they differ.
    differences = bits ^ np.append(np.uint64(0), bits[:-1])
    shifts = np.log2(differences.clip(1, 2**_TRUNCATED_BITS)).astype(np.uint64)
    return np.copysign((bits >> shifts << shifts).view(float)[inverse], scores)
