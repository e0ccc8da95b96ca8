"""The known pairs near each candidate. They come from the data, whatever the predictor."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdabench.arrays import Indices, Mask, Matrix
from mdabench.data.dataset import Dataset, locate_pairs, twin_groups
from mdabench.data.names import name_similarity

SEPARATOR = "; "
#: The most related pairs that are listed on each axis, and the most PMIDs for each.
MAX_CITATIONS, MAX_PMIDS = 3, 2
#: The least semantic similarity, and the least name similarity, of related diseases.
MIN_SEMANTIC_SIMILARITY, MIN_NAME_SIMILARITY = 0.25, 0.5


class Citation(NamedTuple):
    """A disease, a miRNA or a database, and the PMIDs behind a known pair, latest first."""

    name: str
    pmids: tuple[int, ...] = ()

    def __str__(self) -> str:
        pmids = ", ".join(map(str, self.pmids))
        return f"{self.name} (PMID {pmids})" if pmids else self.name


def collect_evidence(dataset: Dataset, rows: Indices, columns: Indices) -> pd.DataFrame:
    """Return a record for each pair. Each cell is a tuple of names or of `Citation`s."""
    mirnas, diseases, associations = dataset.mirnas, dataset.diseases, dataset.associations
    pmids = _collect_pmids(dataset, rows, columns)
    records = dataset.annotations.mirna_records
    mature_names = _as_objects([record.mature_names for record in records] or [()] * len(mirnas))
    databases = list(dataset.confirmations)
    is_listed = np.array([pairs[rows, columns] for pairs in dataset.confirmations.values()])
    indices = np.where(
        is_listed.reshape(len(databases), len(rows)).T, np.arange(len(databases)), -1
    )
    return pd.DataFrame(
        {
            "mature_names": mature_names[rows],
            "related_diseases": _find_related(
                associations,
                _compute_disease_relatedness(dataset),
                (rows, columns),
                lambda row, column: Citation(diseases[column], pmids.get((row, column), ())),
            ),
            "related_mirnas": _find_related(
                associations.T,
                _compute_mirna_relatedness(dataset),
                (columns, rows),
                lambda column, row: Citation(mirnas[row], pmids.get((row, column), ())),
            ),
            "confirmed_by": _select_items(databases, indices),
        }
    )


def format_evidence(evidence: pd.DataFrame) -> pd.DataFrame:
    """Return `evidence` with each tuple joined into text."""
    texts = {}
    for name, column in evidence.items():
        codes, cells = pd.factorize(column)
        texts[name] = _as_objects([SEPARATOR.join(map(str, cell)) for cell in cells])[codes]
    return pd.DataFrame(texts)


def _compute_disease_relatedness(dataset: Dataset) -> Matrix:
    """Relate diseases by MeSH or by shared words, since many have no MeSH term; 0 if unrelated."""
    names = name_similarity(dataset.diseases) - MIN_NAME_SIMILARITY + MIN_SEMANTIC_SIMILARITY
    models = dataset.annotations.disease_similarities[:1]
    relatedness = np.max([names, *(model.values for model in models)], axis=0)
    twins = twin_groups(dataset.diseases)
    return relatedness * (relatedness >= MIN_SEMANTIC_SIMILARITY) + (twins[:, None] == twins)


def _compute_mirna_relatedness(dataset: Dataset) -> Matrix:
    """Weight a family, whose members share targets, above a genomic cluster."""
    relatedness = np.zeros((len(dataset.mirnas),) * 2)
    if records := dataset.annotations.mirna_records:
        for attribute, weight in (("family", 2), ("cluster", 1)):
            groups = pd.factorize(pd.Series([getattr(r, attribute) for r in records]))[0]
            relatedness += weight * ((groups[:, None] == groups) & (groups >= 0))
    return relatedness


def _collect_pmids(
    dataset: Dataset, rows: Indices, columns: Indices
) -> dict[tuple[int, int], tuple[int, ...]]:
    """Return the latest PMIDs of each known pair that lies in one of `rows` or `columns`."""
    evidence, pmids = dataset.evidence, dict[tuple[int, int], tuple[int, ...]]()
    if evidence is not None and "pmid" in evidence:
        reports = np.c_[
            np.transpose(locate_pairs(evidence, dataset.mirnas, dataset.diseases)),
            evidence["pmid"].fillna(0).to_numpy(dtype=int),
        ]
        is_relevant = np.isin(reports[:, 0], rows) | np.isin(reports[:, 1], columns)
        reports = reports[is_relevant & (reports[:, 2] > 0)]
        for row, column, pmid in reports[np.argsort(-reports[:, 2])].tolist():
            latest = pmids.get((row, column), ())
            if len(latest) < MAX_PMIDS and pmid not in latest:
                pmids[row, column] = (*latest, pmid)
    return pmids


def _find_related(
    associations: Mask,
    relatedness: Matrix,
    pairs: tuple[Indices, Indices],
    cite: Callable[[int, int], Citation],
) -> NDArray[np.object_]:
    """For each pair, cite the known pairs of its row whose columns are the most related."""
    rows, columns = pairs
    np.fill_diagonal(relatedness, 0)
    result = np.empty(len(rows), dtype=object)
    by_row = np.argsort(rows)
    for group in filter(len, np.split(by_row, np.flatnonzero(np.diff(rows[by_row])) + 1)):
        row = int(rows[group[0]])
        partners = np.flatnonzero(associations[row] & relatedness[columns[group]].any(axis=0))
        cited = sorted(((cite(row, p), p) for p in partners.tolist()), key=lambda c: str(c[0]))
        partners = np.array([partner for _, partner in cited], dtype=int)
        values = relatedness[np.ix_(partners, columns[group])]
        best = np.argsort(-values, axis=0, kind="stable")[:MAX_CITATIONS]
        indices = np.where(np.take_along_axis(values, best, axis=0) > 0, best, -1)
        result[group] = _select_items([citation for citation, _ in cited], indices.T)
    return result


def _select_items(items: Sequence[Any], indices: Indices) -> NDArray[np.object_]:
    """Return a tuple of `items` for each row of `indices`, skipping negative indices."""
    result = np.empty(len(indices), dtype=object)
    result.fill(())
    nonempty = (indices >= 0).any(axis=1)
    rows = indices[nonempty].tolist()
    result[nonempty] = _as_objects([tuple([items[i] for i in row if i >= 0]) for row in rows])
    return result


def _as_objects(items: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items))
