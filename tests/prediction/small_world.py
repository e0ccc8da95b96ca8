"""A dataset small enough to check by eye, and scores that need no worker."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

import mdabench
from mdabench import MirnaRecord

HEADINGS = mdabench.DiseaseTree.from_numbers(
    [
        ("Neoplasms", "C04"),
        ("Lung Neoplasms", "C04.1"),
        ("Carcinoma, Non-Small-Cell Lung", "C04.1.1"),
        ("Liver Neoplasms", "C04.2"),
        ("Lung Diseases", "C08"),
        ("Asthma", "C08.1"),
        ("Bronchitis", "C08.2"),
    ]
)
TREE = replace(
    HEADINGS,
    entry_terms={
        "Carcinoma, Non-Small-Cell Lung": ["NSCLC"],
        "Asthma": ["BA", "Bronchial Asthma"],
        "Bronchitis": ["BA"],
    },
)
CATALOG = mdabench.MirnaCatalog(
    {
        "hsa-mir-21": MirnaRecord(mature_names=("hsa-miR-21-5p", "hsa-miR-21-3p")),
        "hsa-mir-29": MirnaRecord(family="mir-29", family_members=("hsa-mir-29a", "hsa-mir-29b")),
        "hsa-mir-900": MirnaRecord(),
        "hsa-mir-29a": MirnaRecord(family="mir-29"),
        "hsa-mir-29b": MirnaRecord(family="mir-29", mature_names=("hsa-miR-777-5p",)),
    },
    renamed={"hsa-mir-102": "hsa-mir-29b"},
)
REPORTS = pd.DataFrame(
    [
        ("hsa-mir-21", "Lung Neoplasms", 20_000_000),
        ("hsa-mir-21", "Lung Neoplasms", 24_000_000),
        ("hsa-mir-21", "Lung Neoplasms", 22_000_000),
        ("hsa-mir-29a", "Liver Neoplasms", 21_000_000),
        ("hsa-mir-29b", "Asthma", 23_000_000),
        ("hsa-mir-29a", "Asthma_", 25_000_000),
    ],
    columns=["mirna", "disease", "pmid"],
)
WORLD = replace(
    mdabench.dataset_from_evidence("world", REPORTS, None, CATALOG, TREE),
    disease_aliases={"Liver Neoplasms": ["Hepatoma", "Tumour"], "Lung Neoplasms": ["Tumour"]},
)


class World:
    """A plugin that takes the place of MeSH and miRBase."""

    @staticmethod
    @mdabench.hookimpl
    def mdabench_disease_tree():
        return TREE

    @staticmethod
    @mdabench.hookimpl
    def mdabench_mirna_catalog():
        return CATALOG


@dataclass(frozen=True, eq=False)
class Stored(mdabench.StoredScores):
    name = "stored"

    values: np.ndarray | None = field(default=None, repr=False)
    trained_on: str | None = field(default=None, repr=False)

    def read(self, data, split=None):
        noise = np.random.default_rng(0).random(data.associations.shape)
        return mdabench.AuditedScores(noise if self.values is None else self.values, ())
