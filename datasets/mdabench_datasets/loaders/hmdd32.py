"""HMDD v3.2, split in time: the benchmark that needs no mapping between releases."""

from dataclasses import dataclass, replace

lazy import pandas as pd

import mdabench
from mdabench import Dataset, DatasetSource
from mdabench_datasets import sources
from mdabench_datasets.loaders.tables import add_newest_evidence, build_annotated, read_hmdd32
from mdabench_datasets.references import REFERENCE_FILES

DEFAULT_CUTOFF = 27_000_000
CITATION = "Huang et al. 2019, Nucleic Acids Res 47:D1013 (HMDD v3)"
_FILES = ("hmdd32/", *REFERENCE_FILES)
_EXPORT = "samples/hmdd32_export.xlsx"


@dataclass(frozen=True)
class Hmdd32(DatasetSource):
    """HMDD v3.2, trained on earlier papers and tested on later ones.

    Attributes:
        cutoff: The last PMID or year to train on. By default, `holdout` uses 27,000,000, and
            cross-validation and `predict` use all pairs.
        until: The last PMID or year to test on.
    """

    name = "hmdd32"
    description = "HMDD v3.2, trained on papers up to a PMID or year and tested on later ones"
    recommended = True

    cutoff: int | None = None
    until: int | None = None

    def load(self) -> Dataset:
        """Return the split in time."""
        if self == Hmdd32():
            return _add_sentences(_load_default_split()).with_all_pairs(_load_all_pairs)
        cutoff = DEFAULT_CUTOFF if self.cutoff is None else self.cutoff
        return _add_sentences(_build(cutoff, self.until))

    def load_for_prediction(self) -> Dataset:
        """Return all pairs and the newest evidence, unless `cutoff` or `until` is given."""
        if self != Hmdd32():
            return self.load()
        return _add_sentences(_load_with_newest_evidence())


@sources.cache_parsed(*_FILES)
def _load_default_split() -> Dataset:
    return _build(DEFAULT_CUTOFF)


@sources.cache_parsed(*_FILES)
def _load_unsplit() -> Dataset:
    return replace(_build(None), release=sources.HMDD32)


@sources.cache_parsed("timely/", *_FILES)
def _load_with_newest_evidence() -> Dataset:
    return add_newest_evidence(_load_unsplit())


def _load_all_pairs() -> Dataset:
    return _add_sentences(_load_unsplit())


def _build(cutoff: int | None, until: int | None = None) -> Dataset:
    """Build the dataset. Its evidence has the column row, for `_add_sentences`."""
    training, test = read_hmdd32().reset_index(names="row"), None
    if cutoff is not None:
        training, test = mdabench.split_in_time(training, cutoff, until)
    dataset = build_annotated(Hmdd32.name, training, test)
    later = (
        {f"{sources.HMDD32.name}, later papers": dataset.labels["all"].positives} if cutoff else {}
    )
    return replace(
        dataset,
        confirmations=later,
        checksums=sources.get_checksums(*_FILES),
        citations=(CITATION,),
    )


def _add_sentences(dataset: Dataset) -> Dataset:
    """Replace the column row with description. The dataset is usable without that file."""
    assert dataset.evidence is not None
    evidence, rows = dataset.evidence.drop(columns="row"), dataset.evidence["row"].to_numpy()
    try:
        sentences = _read_sentences()
    except mdabench.DataUnreachable as error:
        note = f"The evidence has no description, and predictors that need it are skipped: {error}"
        return replace(dataset, evidence=evidence, notes=[*dataset.notes, note])
    return replace(
        dataset,
        evidence=evidence.assign(description=sentences.array.take(rows)),
        checksums={**dataset.checksums, **sources.get_checksums(_EXPORT)},
    )


@sources.cache_parsed(_EXPORT)
def _read_sentences() -> pd.Series:
    """Read the sentence of each record of `read_hmdd32`, from HMDD's export in the same order."""
    header, *rows = sources.read_worksheet(_EXPORT)
    column = header.index("description")
    return pd.Series([str(row[column]) for row in rows], dtype="str")
