"""The model's inputs: dated reports, and similarities that use no association."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy import pandas as pd
lazy from scipy import sparse

import mdabench
from mdabench import Indices, Mask, Matrix

MIRNA_AXIS, DISEASE_AXIS = 0, 1
#: Later dates are clipped to this quantile, so that a mistyped date cannot age the other reports.
LATEST_DATE_QUANTILE = 0.99
#: Longer intervals between consecutive reports are clipped to this value.
MAX_GAP_YEARS = 1.0


@dataclass(frozen=True, eq=False)
class Reports:
    """The training evidence: one array entry for each pair in each paper, oldest first."""

    shape: tuple[int, int]
    rows: Indices
    columns: Indices
    #: Years before the latest report; all 0 for undated evidence.
    ages: Matrix
    paper_indices: Indices
    is_causal: Mask
    #: Screens of body fluids and association studies of variants cannot show a cause.
    is_circulating: Mask
    is_genetic: Mask
    #: Indices into the sorted distinct sentences of the evidence; -1 for no sentence.
    sentence_indices: Indices

    @classmethod
    def from_evidence(
        cls, evidence: pd.DataFrame, mirnas: Sequence[str], diseases: Sequence[str]
    ) -> Self:
        """Build the reports in an order that is independent of the row order of `evidence`."""
        table = evidence.reindex(columns=["pmid", "year", "causal", "category", "description"])
        pmids, years = (table[name].astype(float).to_numpy() for name in ("pmid", "year"))
        category = table["category"].astype("string").str.casefold().fillna("")
        rows, columns = mdabench.locate_pairs(evidence, mirnas, diseases)
        reports = pd.DataFrame(
            {
                "date": _estimate_dates(pmids, years),
                "pmid": pmids,
                "row": rows,
                "column": columns,
                "causal": table["causal"].astype("boolean").fillna(False).astype(bool),
                "circulating": category.str.contains("circulat").astype(bool),
                "genetic": category.str.contains("gwas").astype(bool),
                "sentence": pd.factorize(table["description"], sort=True)[0],
            }
        )
        reports = reports.sort_values(list(reports.columns))
        # Each row without a PMID counts as a separate paper.
        reports["pmid"] = reports["pmid"].where(reports["pmid"].notna(), -1 - np.arange(len(rows)))
        reports = reports.groupby(["pmid", "row", "column"], sort=False).max().reset_index()
        return cls(
            (len(mirnas), len(diseases)),
            reports["row"].to_numpy(),
            reports["column"].to_numpy(),
            _compute_ages(reports["date"].to_numpy()),
            pd.factorize(reports["pmid"])[0],
            *(reports[key].to_numpy() for key in ("causal", "circulating", "genetic", "sentence")),
        )

    def select_reports(self, mask: Mask) -> Self:
        """Return the reports in `mask`, with ages relative to the latest of them."""
        arrays = {field.name: getattr(self, field.name)[mask] for field in fields(self)[1:]}
        return replace(self, **arrays | {"ages": arrays["ages"] - arrays["ages"].min()})

    @cached_property
    def pair_indices(self) -> Indices:
        """Flat indices into the association matrix."""
        return np.ravel_multi_index((self.rows, self.columns), self.shape)

    @cached_property
    def shares(self) -> Matrix:
        """1 / (the paper's report count), so that a screen of 50 miRNAs counts as one study."""
        return 1 / np.bincount(self.paper_indices)[self.paper_indices]

    @cached_property
    def is_first(self) -> Mask:
        """Whether each report is the earliest of its pair."""
        mask = np.zeros(len(self.rows), dtype=bool)
        mask[np.unique(self.pair_indices, return_index=True)[1]] = True
        return mask

    @cached_property
    def associations(self) -> Matrix:
        """1 for each reported pair, miRNAs x diseases."""
        return self.sum_by_pair().clip(max=1)

    @property
    def has_papers(self) -> bool:
        """Whether the paper identifiers distinguish some reports from others by paper size."""
        return bool(np.ptp(self.shares))

    def mark_papers(self, axis: int) -> sparse.csr_array:
        """Return the 0/1 matrix of papers x miRNAs, or of papers x diseases."""
        indices = self.paper_indices, (self.rows, self.columns)[axis]
        shape = self.paper_indices.max() + 1, self.shape[axis]
        return sparse.csr_array((np.ones(len(self.rows), bool), indices), shape).astype(np.float32)

    def compute_decay(self, half_life: float) -> Matrix:
        """Return each report's exponential decay factor for `half_life` in years."""
        return 0.5 ** (self.ages / half_life)

    def sum_by_axis(self, axis: int, weights: Any) -> Matrix:
        """Sum `weights` by miRNA (a column vector) or by disease (a row vector)."""
        sums = np.bincount((self.rows, self.columns)[axis], weights, self.shape[axis])
        return np.expand_dims(sums.astype(np.float32), 1 - axis)

    def sum_by_pair(self, weights: Any = None) -> Matrix:
        """Sum `weights` into a miRNAs x diseases matrix; None counts the reports."""
        sums = np.bincount(self.pair_indices, weights, self.shape[0] * self.shape[1])
        return sums.astype(np.float32).reshape(self.shape)


def _estimate_dates(pmids: Matrix, years: Matrix) -> Matrix:
    """Give undated reports the oldest date, and drop all dates if at least half are missing."""
    dates = np.where(np.isnan(pmids), years + 0.5, mdabench.pmid_year(pmids))
    is_undated = np.isnan(dates)
    if is_undated.mean() >= 0.5:
        return np.zeros(len(dates))
    return np.where(is_undated, np.nanmin(dates), dates)


def _compute_ages(dates: Matrix) -> Matrix:
    dates = np.minimum(dates, np.quantile(dates, LATEST_DATE_QUANTILE, method="lower"))
    elapsed = np.cumsum(np.diff(dates, prepend=dates[0]).clip(max=MAX_GAP_YEARS))
    return elapsed[-1] - elapsed


@dataclass(frozen=True, eq=False)
class Similarities:
    """Similarity matrices that use no association, each with a zero diagonal."""

    disease_mesh: Matrix
    #: Shared words also relate the diseases that MeSH lacks.
    disease_name: Matrix
    mirna_family: Matrix
    mirna_cluster: Matrix

    @cached_property
    def mirna_group(self) -> Matrix:
        """1 for the same family, plus 1 for the same genomic cluster."""
        return self.mirna_family + self.mirna_cluster

    @classmethod
    def from_data(cls, data: mdabench.TrainingData) -> Self:
        """Build the matrices from the annotations and disease names of `data`."""
        return cls(
            clear_diagonal(data.disease_similarity.clip(0, 1)),
            clear_diagonal(mdabench.name_similarity(data.diseases)),
            _match_groups(data.families),
            _match_groups(data.clusters),
        )


def clear_diagonal(similarity: Matrix | Mask) -> Matrix:
    """Return a float32 copy of `similarity` with a zero diagonal."""
    result = similarity.astype(np.float32)
    np.fill_diagonal(result, 0)
    return result


def _match_groups(groups: Sequence[str | None]) -> Matrix:
    labels = np.array([group or "" for group in groups])
    codes = np.unique(labels, return_inverse=True)[1]
    return clear_diagonal((codes[:, None] == codes) & (labels != ""))
