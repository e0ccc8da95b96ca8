"""The two published MISIM matrices, aligned by name with any dataset."""

from collections.abc import Sequence

import numpy as np
lazy import pandas as pd

from mdabench import (
    Indices,
    InputUnavailable,
    Mask,
    Matrix,
    Similarity,
    SimilaritySource,
    TrainingData,
)
from mdabench_datasets import sources
from mdabench_datasets.references import load_mirbase


class Misim1(SimilaritySource):
    """MISIM 1.0 as published, built from HMDD v1.0."""

    name = "misim1"
    trained_on = sources.HMDD1.name
    fixed = True

    def compute(self, data: TrainingData) -> Similarity:
        """Return the published values for the miRNAs of `data`, masking the others."""
        names, published = sources.read_names("hmdd2/mirnas.txt"), self._read_published()
        indices = _find_rows(names, data.mirnas, published.mask.sum(axis=1) > 1)
        if (indices < 0).all():
            raise InputUnavailable(f"Similarity '{self.name}' covers none of the dataset's miRNAs.")
        return published.take(indices)

    def _read_published(self) -> Similarity:
        """Return the matrix for the miRNAs of HMDD v2.0."""
        return _read_misim1()


class Misim2(Misim1):
    """MISIM 2.0, built from HMDD v3.0, on the miRNAs that MISIM 1.0 covers."""

    name = "misim2"
    trained_on = sources.HMDD3.name

    def _read_published(self) -> Similarity:
        first, second = map(_read_part, ("part1", "part2"))
        values = np.where(np.isnan(first), second, first)
        return Similarity.of(np.where(_read_misim1().mask > 0, values, np.nan))


@sources.cache_parsed("hmdd2/misim1")
def _read_misim1() -> Similarity:
    values, mask = (sources.read_matrix(f"hmdd2/{name}.txt") for name in ("misim1", "misim1_mask"))
    return Similarity(values, mask)


def _read_part(part: str) -> Matrix:
    mirnas = sources.read_names("hmdd2/mirnas.txt")
    names = pd.read_csv(sources.fetch(f"misim2/{part}_names.csv"), index_col=0).iloc[:, 0].tolist()
    values = pd.read_csv(sources.fetch(f"misim2/{part}.csv"), index_col=0).to_numpy()
    return pd.DataFrame(values, names, names).reindex(index=mirnas, columns=mirnas).to_numpy()


def _find_rows(names: Sequence[str], mirnas: Sequence[str], has_values: Mask) -> Indices:
    """Return the index in `names` of each of `mirnas`, or -1.

    A former name that the dataset lacks stands in for a current name without values.
    """
    rows = {name: index for index, name in enumerate(names)}
    for name in sorted(set(names) - set(mirnas)):
        current = load_mirbase().get_current_name(name)
        if has_values[rows[name]] and not (current in rows and has_values[rows[current]]):
            rows[current] = rows[name]
    return np.array([rows.get(name, -1) for name in mirnas])
