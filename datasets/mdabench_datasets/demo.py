"""A seeded simulation with HMDD's traits. It needs no network, and says nothing about biology."""

from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

import mdabench
from mdabench import Dataset, DiseaseTree, Indices, Matrix, MirnaCatalog, MirnaRecord, Similarity

FIRST_PMID, CUTOFF, LAST_PMID = 17_000_000, 27_000_000, 30_000_000
TRAITS = 8
LNCRNA_COUNT = 20
REPORTS_PER_PAIR = 0.11


@dataclass(frozen=True)
class Demo(mdabench.DatasetSource):
    """The simulated dataset.

    Attributes:
        mirnas: The number of miRNAs.
        diseases: The number of diseases.
        seed: The seed of the simulation.
    """

    name = "demo"
    description = "Simulated, with made-up names; needs no download"

    mirnas: int = 200
    diseases: int = 150
    seed: int = 0

    def __post_init__(self) -> None:
        mdabench.require(min(self.mirnas, self.diseases) >= 10, self, "mirnas, diseases >= 10")
        mdabench.require(self.seed >= 0, self, "seed >= 0")
        mdabench.check_size(self.mirnas, self.diseases)

    def load(self) -> Dataset:
        rng = np.random.default_rng(self.seed)
        # Zero-padded, so that the sorted grid keeps the order of the simulation.
        mirnas = [f"sim-mir-{number + 1:04}" for number in range(self.mirnas)]
        diseases = [f"Simulated Disease {number + 1:04}" for number in range(self.diseases)]
        families = rng.integers(self.mirnas // 3, size=self.mirnas)
        mirna_traits = _simulate_traits(rng, families)
        tree, disease_traits = _simulate_tree(rng, diseases)
        reports = _simulate_reports(rng, mirna_traits, disease_traits)
        reports["mirna"] = np.array(mirnas)[reports["mirna"]]
        reports["disease"] = np.array(diseases)[reports["disease"]]
        training, test = mdabench.split_in_time(reports, CUTOFF)
        catalog = _simulate_catalog(rng, mirnas, families)
        # A generator of its own, so that the other inputs do not depend on the lncRNAs.
        lncrna_rng = np.random.default_rng([self.seed, 1])
        lncrna_traits = lncrna_rng.normal(size=(LNCRNA_COUNT, TRAITS))
        by_mirna = _simulate_links(lncrna_rng, mirnas, mirna_traits @ lncrna_traits.T)
        by_disease = _simulate_links(lncrna_rng, diseases, disease_traits @ lncrna_traits.T)
        catalog, tree = replace(catalog, lncrnas=by_mirna), replace(tree, lncrnas=by_disease)
        dataset = mdabench.dataset_from_evidence(self.name, training, test, catalog, tree)
        return replace(
            dataset,
            mirna_similarity=_simulate_similarity(rng, mirna_traits),
            simulated=True,
            confirmations={"later simulated papers": dataset.labels["all"].positives},
            notes=(),
            ordered=True,
        )


def _simulate_traits(rng: np.random.Generator, groups: Indices) -> Matrix:
    """Return latent traits that are correlated within a group."""
    shared = rng.normal(size=(groups.max() + 1, TRAITS))[groups]
    return 0.85 * shared + 0.5 * rng.normal(size=shared.shape)


def _simulate_tree(rng: np.random.Generator, diseases: list[str]) -> tuple[DiseaseTree, Matrix]:
    groups = rng.integers(len(diseases) // 5, size=len(diseases))
    entries = []
    for leaf, (disease, group) in enumerate(zip(diseases, groups, strict=True)):
        system = f"S{group // 4}"
        entries.append((f"Simulated System {group // 4 + 1}", system))
        entries.append((f"Simulated Group {group + 1}", f"{system}.{group}"))
        if rng.random() < 0.9:
            entries.append((disease, f"{system}.{group}.{leaf}"))
    traits = 0.7 * (_simulate_traits(rng, groups) + _simulate_traits(rng, groups // 4))
    return DiseaseTree.from_numbers(dict.fromkeys(entries)), traits


def _simulate_reports(
    rng: np.random.Generator, mirna_traits: Matrix, disease_traits: Matrix
) -> pd.DataFrame:
    """Draw dated reports by popularity times affinity, with more of them in later years."""
    shape = len(mirna_traits), len(disease_traits)
    affinity = mirna_traits @ disease_traits.T / np.sqrt(TRAITS)
    rates = np.exp(0.9 * affinity.clip(max=2.5)) * np.outer(
        *(_simulate_popularity(rng, n) for n in shape)
    )
    drawn = rng.choice(
        rates.size, round(REPORTS_PER_PAIR * rates.size), p=rates.ravel() / rates.sum()
    )
    rows, columns = np.unravel_index(drawn, shape)
    pmids = FIRST_PMID + (LAST_PMID - FIRST_PMID) * rng.random(len(drawn)) ** 0.6
    pmids[0] = LAST_PMID
    # One early report for each miRNA and each disease puts all of them on the grid.
    rows = np.concatenate([rows, np.arange(shape[0]), rates.argmax(axis=0)])
    columns = np.concatenate([columns, rates.argmax(axis=1), np.arange(shape[1])])
    pmids = np.concatenate([pmids, rng.uniform(FIRST_PMID, CUTOFF, sum(shape))])
    odds = 0.15 * np.exp(0.6 * affinity[rows, columns] + 0.7 * disease_traits[columns, 0])
    causal = rng.random(len(rows)) < odds / (1 + odds)
    reports = {"mirna": rows, "disease": columns, "pmid": pmids.astype(int), "causal": causal}
    return pd.DataFrame(reports).sort_values("pmid", kind="stable")


def _simulate_popularity(rng: np.random.Generator, count: int) -> Matrix:
    return rng.permutation(np.linspace(0.02, 1, count) ** -1.15)


def _simulate_catalog(
    rng: np.random.Generator, mirnas: list[str], families: Indices
) -> MirnaCatalog:
    letters = rng.integers(4, size=(families.max() + 1, 22))[families]
    mutated = rng.random(letters.shape) < 0.15
    letters[mutated] = rng.integers(4, size=mutated.sum())
    clusters = rng.integers(len(mirnas) // 2, size=len(mirnas))
    return MirnaCatalog(
        {
            name: MirnaRecord(
                "".join("ACGU"[letter] for letter in letters[row]),
                f"sim-family-{families[row] + 1}",
                f"sim-cluster-{clusters[row] + 1}" if clusters[row] % 2 else None,
                (name.replace("mir", "miR") + "-5p",),
            )
            for row, name in enumerate(mirnas)
        }
    )


def _simulate_links(
    rng: np.random.Generator, names: list[str], affinity: Matrix
) -> dict[str, list[str]]:
    """Link each name to the lncRNAs for which its noisy affinity is in the top 6%."""
    affinity = affinity + 2 * rng.normal(size=affinity.shape)
    linked = affinity > np.quantile(affinity, 0.94)
    return {
        name: [f"sim-lnc-{index + 1:02}" for index in np.flatnonzero(row)]
        for name, row in zip(names, linked, strict=True)
        if row.any()
    }


def _simulate_similarity(rng: np.random.Generator, traits: Matrix) -> Similarity:
    """Return a noisy kernel of the traits that, like MISIM, covers only some miRNAs."""
    values = mdabench.gaussian_kernel(traits + 0.6 * rng.normal(size=traits.shape))
    absent = rng.random(len(traits)) < 0.3
    values[absent] = values[:, absent] = np.nan
    return Similarity.of(values, "simulated")
