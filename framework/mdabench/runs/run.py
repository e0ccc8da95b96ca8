"""A finished run: everything that the leaderboard, the analyses and the report use."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mdabench.arrays import Matrix
from mdabench.data.dataset import LabelSet
from mdabench.evaluation.evaluator import Evaluator
from mdabench.evaluation.intervals import Estimate, Resampler, average_estimates, compare_estimates
from mdabench.evaluation.metrics import CLASSIFICATION_METRICS, Metric, build_metric_at_k
from mdabench.evaluation.ranking import Ranking
from mdabench.exceptions import MdabenchError, build_unknown_name_error, format_option
from mdabench.execution import get_or_compute
from mdabench.registry import Plugins, Registry, as_registry
from mdabench.runs import summaries
from mdabench.runs.leaderboard import Leaderboard, build_leaderboard, rank_predictors
from mdabench.runs.pairs import LazyMapping, PairLabels, ScoreFile
from mdabench.runs.records import FAILED_STATUSES, PredictorRecord, RunInfo, TableInfo
from mdabench.tables import Table

#: The columns that identify a fit.
FIT_KEY = ["predictor", "split", "repeat", "refit"]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The results of an experiment. It prints as its leaderboard.

    Attributes:
        info: The dataset, protocol, seed and library versions.
        split_pairs: The training pairs and label sets of each stored split, by name.
        rows: Each predictor's parameters, status and audit, by label.
        fits: The time and memory of each fit.
        metrics: A long table: predictor, split, repeat, refit, labels, metric and value.
        estimates: The sampling errors, by predictor and then by label set and metric.
        score_files: The scores on disk, by predictor and then by split. See `get_scores`.
        tables: The tables of analyses, by name.
        table_info: The analysis, title and notes of each of `tables`.
        directory: Where the run is saved, if it is.
        new_labels: The predictors that the creating call added to an existing directory.
    """

    info: RunInfo
    split_pairs: Mapping[str, PairLabels]
    rows: Mapping[str, PredictorRecord] = field(default_factory=dict)
    fits: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    estimates: Mapping[str, Mapping[tuple[str, str], Estimate]] = field(default_factory=dict)
    score_files: Mapping[str, Mapping[str, ScoreFile]] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    table_info: dict[str, TableInfo] = field(default_factory=dict)
    directory: Path | None = None
    new_labels: Collection[str] = ()

    @cached_property
    def splits(self) -> pd.DataFrame:
        """A record for each fit, with its metrics on the ranked label set, time and memory."""
        metrics = self.metrics
        is_ranked = metrics["labels"] == self.info.labels
        names = metrics["metric"].where(is_ranked, "auprc_" + metrics["labels"].astype(str))
        named = metrics.assign(name=names)
        selected = pd.concat([named[is_ranked], named[~is_ranked & (named["metric"] == "auprc")]])
        wide = selected.pivot(index=FIT_KEY, columns="name", values="value")
        columns = list(selected["name"].unique())
        table = self.fits.join(wide[columns], on=FIT_KEY) if len(wide) else self.fits
        return table[[*FIT_KEY, *columns, *self.fits.columns.drop(FIT_KEY)]]

    @cached_property
    def board(self) -> pd.DataFrame:
        """The columns of leaderboard.csv, with the best predictor first."""
        reference = self.info.reference
        gains = None
        if reference and reference in self.estimates:
            gains = self.compare_predictors(reference)
        estimates = {
            label: {
                metric: e for (labels, metric), e in items.items() if labels == self.info.labels
            }
            for label, items in self.estimates.items()
        }
        return rank_predictors(self.info, self.rows, self.splits, estimates, gains)

    @property
    def leaderboard(self) -> Leaderboard:
        """The leaderboard as a table that renders to any format."""
        return build_leaderboard(self.board, self.info, self.rows, self.metrics["metric"].unique())

    @property
    def fold_table(self) -> Table | None:
        """Each fold's metrics, with their mean and deviation; None without folds."""
        return summaries.build_fold_table(self)

    @property
    def negatives_table(self) -> Table | None:
        """The results on sampled negatives beside those on all pairs; None without samples."""
        return summaries.build_negatives_table(self)

    @property
    def ablation_table(self) -> Table | None:
        """The predictors that have labels of the user's, each against the first."""
        return summaries.build_ablation_table(self)

    @property
    def pairs(self) -> PairLabels:
        """The names, training pairs and label sets of the first split."""
        return next(iter(self.split_pairs.values()))

    @property
    def labels(self) -> LabelSet:
        """The label set that ranks the leaderboard, in the first split."""
        return self.pairs.label_sets[self.info.labels]

    @property
    def scores(self) -> Mapping[str, Matrix]:
        """Each predictor's scores in the first split, by label. They are read on access."""
        split = next(iter(self.split_pairs))
        return LazyMapping({label: f[split].load_scores for label, f in self.score_files.items()})

    @property
    def scored_labels(self) -> list[str]:
        """The predictors that have scores, in the order of the leaderboard."""
        return [label for label in self.board["predictor"] if self.rows[label].has_scores]

    @property
    def failed(self) -> bool:
        """Whether a predictor failed or timed out."""
        labels = self.new_labels or self.rows
        return any(self.rows[label].status in FAILED_STATUSES for label in labels)

    def get_scored_record(self, label: str) -> PredictorRecord:
        """Return the record of `label`; raise `MdabenchError` unless it has scores."""
        if label not in self.rows:
            raise build_unknown_name_error("predictor", label, self.rows)
        record = self.rows[label]
        if not record.has_scores:
            raise MdabenchError(
                f"'{label}' has no scores in this run ({record.status}): {record.reason}"
            )
        return record

    def get_scores(self, label: str, split: str) -> Matrix:
        """Return the miRNAs x diseases scores of `label` in `split`, with NaN where missing."""
        return self.score_files[self.get_scored_record(label).label][split].load_scores()

    def get_rankings(self, label: str, labels: str | None = None) -> list[Ranking]:
        """Return the ranking by `label` in each stored split, on the label set `labels`."""
        return [
            Ranking.from_scores(
                self.get_scores(label, split), pairs.label_sets[labels or self.info.labels]
            )
            for split, pairs in self.split_pairs.items()
        ]

    def get_estimate(self, label: str) -> Estimate:
        """Return the ranking metric of `label`, with its sampling error."""
        return self.estimates[self.get_scored_record(label).label][
            self.info.labels, self.info.metric
        ]

    def compare_predictors(self, reference: str) -> pd.DataFrame:
        """Return every other predictor minus `reference`, paired and with Holm's correction."""
        baseline = self.get_estimate(reference)
        others = (label for label in self.estimates if label != reference)
        return compare_estimates({label: self.get_estimate(label) - baseline for label in others})

    def with_labels(
        self, name: str | None, plugins: Plugins = (), *, metric: str | None = None
    ) -> Run:
        """Rank the same results on another label set or by another metric. Nothing is refitted.

        Args:
            name: One of the run's label sets. None keeps the current one.
            plugins: Additional plugins, for their metrics.
            metric: The metric that ranks. None keeps the current one.

        Returns:
            A run whose leaderboard is that of `name`.

        Raises:
            MdabenchError: If the label set or the metric is unknown or not applicable.
        """
        name = name or self.info.labels
        metric = (
            normalize_metric_name(metric, self.metrics["metric"]) if metric else self.info.metric
        )
        if (name, metric) == (self.info.labels, self.info.metric):
            return self
        info = replace(self.info, metric=metric)
        if name != info.labels:
            label_sets = [pairs.get_labels(name) for pairs in self.split_pairs.values()]
            counts = np.mean([(s.positives.sum(), s.candidates.sum()) for s in label_sets], axis=0)
            positives, candidates = round(counts[0] * info.splits), round(counts[1])
            info = replace(info, labels=name, positives=positives, candidates=candidates)
        run = replace(self, info=info)
        is_complete = all((name, info.metric) in items for items in self.estimates.values())
        return run if is_complete else run.evaluate_stored_scores(as_registry(plugins))

    def evaluate_stored_scores(self, registry: Registry) -> Run:
        """Return the run with its ranked label set evaluated again, from the stored scores."""
        name, stored_metrics = self.info.labels, self.metrics
        metrics = list_metrics(registry, self.info.metric)
        if not self.info.stores_score_matrices:
            check_metric(self.info.metric, stored_metrics["metric"].unique())
            return self
        if len(self.split_pairs) < self.info.splits:
            raise MdabenchError(
                f"This run has the scores of {len(self.split_pairs)} of its {self.info.splits} "
                f"splits, so it cannot be ranked by {self.info.metric}. Run it again."
            )
        check_metric(
            self.info.metric,
            [m.name for m in metrics if self.labels.sampled or not m.needs_sampled_negatives],
        )
        evaluator, estimates, records = create_evaluator(self, metrics, use_cache=False), {}, []
        repeats = self.fits.groupby("split")["repeat"].first()
        for label in self.score_files:
            by_metric: dict[str, list[Estimate]] = {}
            evaluator = replace(evaluator, threshold=self.rows[label].threshold)
            for split, pairs in self.split_pairs.items():
                scores, label_sets = self.get_scores(label, split), {name: pairs.label_sets[name]}
                for record in evaluator.evaluate_scores(scores, label_sets):
                    records.append((label, split, repeats[split], 1, *record[:3]))
                    if record.estimate:
                        by_metric.setdefault(record.metric, []).append(record.estimate)
            estimates[label] = {(name, m): average_estimates(e) for m, e in by_metric.items()}
        table = pd.concat([stored_metrics, pd.DataFrame(records, columns=stored_metrics.columns)])
        table = table.drop_duplicates([*FIT_KEY, "labels", "metric"], ignore_index=True)
        # Scores are stored for the first seed only, but a value is the mean over all fits.
        means = table.groupby(["predictor", "labels", "metric"])["value"].mean()
        estimates = {
            label: {
                **self.estimates[label],
                **{k: replace(e, value=means[label, *k]) for k, e in items.items()},
            }
            for label, items in estimates.items()
        }
        info = replace(self.info, interval_method=RunInfo.interval_method)
        return replace(self, info=info, metrics=table, estimates=estimates)

    def __repr__(self) -> str:
        return repr(self.leaderboard)

    def _repr_html_(self) -> str:
        return self.leaderboard._repr_html_()


def normalize_metric_name(name: str, registered: Iterable[str]) -> str:
    """Return the column name of a metric that was typed as "AUROC" or "recall@20"."""
    spellings = {other.casefold(): other for other in set(registered)}
    return spellings.get(name.casefold()) or getattr(build_metric_at_k(name), "name", name)


def list_metrics(registry: Registry, ranking_metric: str | None) -> list[Metric]:
    """Return the registered metrics, and `ranking_metric` if it is one with a cutoff of its own."""
    extra = build_metric_at_k(ranking_metric or "")
    is_new = extra and extra.name not in registry.metrics
    return [*registry.metrics.values(), *([extra] if extra and is_new else [])]


def check_metric(name: str, available: Iterable[str]) -> None:
    """Raise `MdabenchError` unless the metric `name` can rank a run."""
    if name in (available := list(available)):
        return
    if name in CLASSIFICATION_METRICS:
        raise MdabenchError(
            f"{format_option('metric')} {name} needs sampled negatives, as under the protocol "
            "'kfold[negatives=1]'."
        )
    raise build_unknown_name_error("metric", name, available)


def create_resampler(run: Run, labels: str | None = None) -> Resampler:
    """Return the resampler for a label set of `run`, over all stored splits."""
    label_sets = [pairs.label_sets[labels or run.info.labels] for pairs in run.split_pairs.values()]
    positives = np.logical_or.reduce([each.positives for each in label_sets])
    candidates = np.logical_or.reduce([each.candidates for each in label_sets])
    return Resampler.from_labels(run.pairs.diseases, LabelSet(positives, candidates))


def create_evaluator(run: Run, metrics: Sequence[Metric], use_cache: bool) -> Evaluator:
    """Return an evaluator for the label sets of `run`."""
    resamplers = {name: create_resampler(run, name) for name in run.pairs.label_sets}
    evaluator = Evaluator(metrics, resamplers, run.info.labels, run.info.metric)
    return replace(evaluator, memoize=get_or_compute) if use_cache else evaluator
