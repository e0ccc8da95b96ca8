"""The queries on a run that all parts of the report share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mdabench.arrays import Matrix
from mdabench.data.dataset import LabelSet
from mdabench.evaluation.ranking import Ranking
from mdabench.report.figures import Header, shorten_text
from mdabench.runs.records import MARKS, RunInfo
from mdabench.runs.run import Run
from mdabench.tables import Column, Table

SELF_REPORTED = "self-reported"
METRIC_TITLES = {
    "auprc": "AUPRC",
    "auprc_trapezoid": "Trapezoid AUPRC",
    "macro_auprc": "Macro AUPRC",
    "auroc": "AUROC",
    "local_auroc": "Local AUROC",
    "precision_at_100": "Top 100",
    "precision_at_500": "Top 500",
    "precision_at_1000": "Top 1,000",
    "recall_at_10": "Recall@10",
    "recall_at_50": "Recall@50",
    "ndcg_at_10": "NDCG@10",
    "ndcg_at_50": "NDCG@50",
    "mrr": "MRR",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "MCC",
    "precision_at_5pct": "Top 5%",
    "coverage": "Coverage",
}


@dataclass(frozen=True, eq=False)
class RunView:
    """A run, and the labels of the predictors that its figures show: by default, all."""

    run: Run
    selection: Sequence[str] = ()

    @property
    def info(self) -> RunInfo:
        return self.run.info

    @property
    def metric(self) -> str:
        return self.info.metric

    @property
    def metric_title(self) -> str:
        return get_metric_title(self.metric)

    @property
    def estimate_columns(self) -> list[str]:
        """The leaderboard's columns with the ranking metric and its bounds."""
        return [self.metric, *get_interval_keys(self.metric)]

    @cached_property
    def metrics(self) -> list[str]:
        """The names of the metrics that have values, those of plugins included."""
        return list(filter(self.has_values, self.run.metrics["metric"].unique()))

    @cached_property
    def records(self) -> pd.DataFrame:
        """The leaderboard by label, best first, with each verdict against the reference."""
        records = self.run.board.set_index("predictor", drop=False).rename_axis(None)
        records["verdict"] = ""
        if self.reference:
            verdicts = self.run.compare_predictors(self.reference)["verdict"]
            records["verdict"] = mask_unranked(verdicts, records["status"])
        return records

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self.records.loc[self.run.scored_labels]

    @cached_property
    def ranked(self) -> pd.DataFrame:
        return self.records[self.records["status"] == "ok"]

    @cached_property
    def plotted(self) -> pd.DataFrame:
        return self.scored[self.scored.index.isin(self.selection or self.scored.index)]

    @cached_property
    def reference(self) -> str | None:
        """The predictor that the others are compared with, if it has scores."""
        return self.info.reference if self.info.reference in self.run.scored_labels else None

    @cached_property
    def label_columns(self) -> dict[str, str]:
        """The leaderboard's column for each label set that has values, the ranking set first."""
        others = {name: f"auprc_{name}" for name in self.run.pairs.label_sets}
        return {self.info.labels: "auprc"} | {
            name: column
            for name, column in others.items()
            if name != self.info.labels and self.has_values(column)
        }

    @property
    def samples_negatives(self) -> bool:
        """Whether the protocol evaluates each fit on several samples of negatives."""
        label_sets = self.run.pairs.label_sets.values()
        return self.info.cross_validated and any(labels.sampled for labels in label_sets)

    def has_values(self, column: str) -> bool:
        return column in self.records and bool(self.records[column].notna().any())

    def select_best(self, values: pd.Series, count: int) -> list[str]:
        """Return the `count` ranked predictors with the highest `values`."""
        ranked = values[values.index.isin(self.ranked.index)].dropna()
        return list(ranked.sort_values(ascending=False, kind="stable").index[:count])

    def add_reference(self, labels: list[str]) -> list[str]:
        return list(dict.fromkeys([*labels, *filter(None, [self.reference])]))

    def get_curve_id(self, label: str) -> str:
        return f"curve-{self.records.index.get_loc(label)}"

    def get_marks(self, labels: Iterable[str]) -> list[str]:
        """Return the marks that any of `labels` has."""
        records = [self.run.rows[label] for label in labels if label in self.run.rows]
        return [mark for mark in MARKS if any(mark in record.marks for record in records)]

    def is_self_reported(self, label: str) -> bool:
        return bool(self.run.rows[label].origin.get("self_reported"))

    def format_suffix(self, label: str) -> str:
        """Return the text that follows a label: its marks, and its status if it is not ranked."""
        if (record := self.run.rows.get(label)) is None:
            return ""
        letters = "".join(MARKS[mark][0] for mark in record.marks)
        status = record.status if record.has_scores and record.status != "ok" else ""
        flags = ", ".join(
            filter(None, [letters, status, SELF_REPORTED * self.is_self_reported(label)])
        )
        return f" ({flags})" if flags else ""

    def format_label(self, label: str, width: float = 10_000) -> str:
        """Return `label` with its suffix, shortened to fit `width` points."""
        suffix = self.format_suffix(label)
        return shorten_text(label, width, reserved=len(suffix)) + suffix

    def describe_curves(self) -> str:
        """Return what the curves are computed from, if that is not obvious."""
        split_count = len(self.run.split_pairs)
        details = [f"mean of {split_count} splits"] if split_count > 1 else []
        if split_count == 1 < self.info.splits:
            details.append("first split only")
        if (self.run.fits["refit"] > 1).any():
            details.append("first seed only")
        return "; ".join(details)

    def build_header(
        self, title: str, predictors: Iterable[str], detail: str = "", labels: str = ""
    ) -> Header:
        """Return the header of a figure that names `predictors`, on the label set `labels`."""
        info, labels = self.info, labels or self.info.labels
        source = [info.dataset, *[info.protocol] * info.cross_validated]
        if not info.cross_validated or len(self.run.pairs.label_sets) > 1:
            source.append(f"labels '{labels}'")
        subtitle = "; ".join(filter(None, [", ".join(source), detail]))
        marks = "; ".join(f"({MARKS[mark][0]}) {mark}" for mark in self.get_marks(predictors))
        return Header(title, subtitle, marks, info.simulated)


def get_metric_title(metric: str) -> str:
    """Return the heading for `metric`."""
    return METRIC_TITLES.get(metric, metric)


def get_interval_keys(column: str) -> tuple[str, str]:
    """Return the names of the columns with the bounds of `column`."""
    return f"{column}_low", f"{column}_high"


def mask_unranked(verdicts: pd.Series, statuses: pd.Series) -> pd.Series:
    """Return `verdicts`, with the status in place of the verdict of an unranked predictor."""
    return verdicts.where(statuses.reindex(verdicts.index) == "ok", statuses)


def build_predictor_table(
    title: str, records: pd.DataFrame, columns: Sequence[Column], notes: Sequence[str] = ()
) -> Table:
    """Return a table that starts with the column `predictor` of `records`."""
    return Table(records, title, notes, columns=[Column("Predictor", "predictor"), *columns])


def rank_pooled(scores: Matrix, labels: LabelSet) -> Ranking:
    """Return the ranking without disease indices, which is faster to build and suits curves."""
    values = scores[labels.candidates]
    values[np.isnan(values)] = -np.inf
    return Ranking(values, labels.positives[labels.candidates])


def compute_prevalence(label_sets: Iterable[LabelSet]) -> float:
    """Return the mean precision of a random order over the splits' `label_sets`."""
    shares = [np.count_nonzero(s.positives) / np.count_nonzero(s.candidates) for s in label_sets]
    return float(np.mean(shares))
