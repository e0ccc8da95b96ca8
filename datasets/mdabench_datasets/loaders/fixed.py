"""The two matrices from HMDD v3.2 that recent papers cross-validate on, exactly as published."""

from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

import mdabench
from mdabench import Dataset, DatasetSource, Mask, Matrix, Similarity
from mdabench_datasets import sources
from mdabench_datasets.loaders.hmdd32 import CITATION
from mdabench_datasets.references import REFERENCE_FILES, load_mesh, load_mirbase


@dataclass(frozen=True)
class Hmdd32With853(DatasetSource):
    """The 853 x 591 matrix of MMGCN, with its semantic similarity."""

    name = "hmdd32-853"
    description = "HMDD v3.2 as the fixed 853 x 591 matrix of MMGCN, for cross-validation"

    def load(self) -> Dataset:
        """Return the matrix, without held-out labels."""
        mirnas, diseases = (
            pd.read_csv(sources.fetch(f"hmdd32_853/{name}_name.csv")).iloc[:, 0].tolist()
            for name in ("miR", "dis")
        )
        pairs, semantic = (
            sources.read_matrix(f"hmdd32_853/{name}.csv", ",") for name in ("m_d", "d_d_s")
        )
        citation = "Tang et al. 2021, Brief Bioinform 22(6) (MMGCN's matrix)"
        return _build(self.name, mirnas, diseases, pairs > 0, semantic, citation)


@dataclass(frozen=True)
class Hmdd32With788(DatasetSource):
    """The 788 x 374 matrix of MINIMDA, with its semantic similarity."""

    name = "hmdd32-788"
    description = "HMDD v3.2 as the fixed 788 x 374 matrix of MINIMDA, for cross-validation"

    def load(self) -> Dataset:
        """Return the matrix, without held-out labels. A repeated disease name gains a `_`."""
        mirnas, diseases, pairs = sources.read_grid("hmdd32_788")
        diseases = [
            name + "_" * diseases[:index].count(name) for index, name in enumerate(diseases)
        ]
        semantic = sources.read_matrix("hmdd32_788/semantic.txt")
        citation = "Lou et al. 2022, Brief Bioinform 23:bbac159 (MINIMDA's matrix)"
        return _build(self.name, mirnas, diseases, pairs, semantic, citation)


def _build(
    name: str, mirnas: list[str], diseases: list[str], pairs: Mask, semantic: Matrix, citation: str
) -> Dataset:
    annotations = mdabench.annotate(mirnas, diseases, load_mirbase(), load_mesh())
    similarity = Similarity(semantic, np.ones_like(semantic), "semantic")
    return Dataset(
        name,
        mirnas,
        diseases,
        pairs,
        annotations=replace(annotations, disease_similarities=(similarity,)),
        release=sources.HMDD32,
        checksums=sources.get_checksums(name.replace("-", "_"), *REFERENCE_FILES),
        citations=(CITATION, citation),
    )
