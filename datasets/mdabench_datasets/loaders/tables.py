"""The evidence tables of HMDD v3.2 and Timely-MDA, which several datasets draw on."""

import pickle
from dataclasses import replace
from typing import Any

lazy import pandas as pd

import mdabench
from mdabench import Dataset
from mdabench_datasets import sources
from mdabench_datasets.references import REFERENCE_FILES, load_mesh, load_mirbase, read_hairpins

TIMELY = "Timely-MDA"
#: The last year of each part of Timely-MDA's split.
TIMELY_PERIODS = {"train": 2018, "val": 2020, "test": 2024}
#: A paper that reports this many miRNAs for one disease counts as a screen.
SCREEN_PAPER_SIZE = 20
#: Timely-MDA names no papers. This many further miRNAs for a disease in one period imply a screen.
SCREEN_PERIOD_SIZE = 100
_NPY_HEADER_BYTES = 128


@sources.cache_parsed("hmdd32/")
def read_hmdd32() -> pd.DataFrame:
    """Read the 35,547 records of HMDD v3.2, with names as published."""
    table = pd.read_csv(sources.fetch("hmdd32/evidence.csv"))
    return pd.DataFrame(
        {
            "mirna": table["mir"].str.strip(),
            "disease": table["disease"].str.strip(),
            "pmid": table["pmid"],
            "causal": table["causality"] == "yes",
            "category": table["category"],
            "mesh": table["mesh_name"].str.strip(),
        }
    )


class _InertArray:
    """The stand-in for NumPy's classes in unpickling. It only stores the state that it is given."""

    def __init__(self, *arguments: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class RestrictedUnpickler(pickle.Unpickler):
    """An unpickler for a NumPy array of plain Python values. It imports and executes nothing."""

    def find_class(self, module: str, name: str) -> type:
        """Return an inert class for NumPy's three array globals, and reject any other."""
        allowed = ("numpy.core.multiarray._reconstruct", "numpy.ndarray", "numpy.dtype")
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"The global {module}.{name} is not allowed.")
        return _InertArray


@sources.cache_parsed("timely/", *REFERENCE_FILES)
def read_timely() -> pd.DataFrame:
    """Read Timely-MDA's pairs: mirna, disease, the period's last year, and is_positive."""
    with sources.fetch("timely/train_val_test_timely.npy").open("rb") as stream:
        stream.seek(_NPY_HEADER_BYTES)
        parts = RestrictedUnpickler(stream).load().state[-1][0]
    mirnas = {
        hairpin["Accession"]: mdabench.mirna_stem(hairpin["ID"]) for hairpin in read_hairpins()
    }
    diseases = load_mesh().descriptors
    records = [
        (mirnas[accession], diseases[descriptor], year, sign == "posi")
        for part, year in TIMELY_PERIODS.items()
        for sign in ("posi", "nega")
        for accession, descriptor in parts[part][sign]
    ]
    # The loci of one miRNA repeat its pairs.
    table = pd.DataFrame(records, columns=["mirna", "disease", "year", "is_positive"])
    return table.drop_duplicates(ignore_index=True)


@sources.cache_parsed("hmdd32/", "timely/", *REFERENCE_FILES)
def _read_newest_evidence() -> pd.DataFrame:
    """Join the records of HMDD v3.2 with the further pairs of Timely-MDA."""
    sides = ["mirna", "disease"]
    hmdd = build_annotated(sources.HMDD32.name, read_hmdd32(), None)
    assert hmdd.evidence is not None
    papers = hmdd.evidence[[*sides, "pmid"]].drop_duplicates()
    papers = papers.assign(
        source=sources.HMDD32.name,
        year=mdabench.pmid_year(papers["pmid"]).astype(int),
        screen=papers.groupby(["pmid", "disease"])["mirna"].transform("size") >= SCREEN_PAPER_SIZE,
    )
    timely = read_timely().query("is_positive").drop(columns="is_positive")
    timely = mdabench.match_pairs(timely, hmdd, load_mirbase(), load_mesh()).drop_duplicates(sides)
    timely = timely.merge(papers[sides].drop_duplicates(), how="left_anti")
    sizes = timely.groupby(["year", "disease"])["mirna"].transform("size")
    timely = timely.assign(source=TIMELY, screen=sizes >= SCREEN_PERIOD_SIZE)
    return pd.concat([papers, timely], ignore_index=True).astype({"pmid": "Int64"})


def add_newest_evidence(dataset: Dataset) -> Dataset:
    """Return `dataset` for `predict`: with `newest_evidence`, and without the audit of names."""
    table = mdabench.match_pairs(_read_newest_evidence(), dataset, load_mirbase(), load_mesh())
    return replace(dataset, newest_evidence=table, notes=())


def build_annotated(name: str, training: pd.DataFrame, test: pd.DataFrame | None) -> Dataset:
    """Build a dataset with MeSH and miRBase, without the notes on single test names."""
    dataset = mdabench.build_dataset(name, training, test, load_mirbase(), load_mesh())
    notes = [note for note in dataset.notes if not note.startswith("Test pairs")]
    return replace(dataset, notes=notes, ordered=True)
